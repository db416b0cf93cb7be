//! A symbol between two steps of the analysis.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use super::interprocedural::InterproceduralFacts;
use super::level::Level;
use super::local::function_graph::FunctionGraph;
use super::local::pointers::Pointers;
use super::local::simplify::{PendingPasses, simplify};
use super::local::summary::Summary;
use super::local::{clean, signatures};
use super::view::View;
use crate::ir::{Body, BodyFlags, Constant, Plan, verify};
use crate::link::{Links, TargetFlags};

static NO_EDITS: LazyLock<Arc<Plan>> = LazyLock::new(Arc::default);

/// A body and its plan, fully simplified under some interprocedural facts. A symbol without code,
/// such as a global, has a state too.
#[derive(Clone)]
pub struct FunctionState {
    /// As read, less the restrictions that have lapsed.
    pub body: Arc<Body>,
    pub links: Arc<Links>,
    pub level: Level,
    pub plan: Arc<Plan>,
    /// Kept only at the level `all`, and only for a body that may be changed.
    pub graph: Option<FunctionGraph>,
    pub summary: Arc<Summary>,
    known: Option<Arc<InterproceduralFacts>>,
}

impl FunctionState {
    /// Simplifies a body by what its callees' declarations say.
    pub fn new(body: Arc<Body>, links: Arc<Links>, level: Level) -> Self {
        static NO_SUMMARY: LazyLock<Arc<Summary>> = LazyLock::new(Arc::default);
        let (plan, summary) = (NO_EDITS.clone(), NO_SUMMARY.clone());
        let state = Self { body, links, level, plan, graph: None, summary, known: None };
        state.simplified(PendingPasses::all(), true)
    }

    /// No more than it takes to tell which symbols are reached.
    pub fn without_body(&self) -> Self {
        let links = Arc::new(self.links.without_targets());
        Self { body: Body::empty(), links, plan: NO_EDITS.clone(), graph: None, ..self.clone() }
    }

    pub fn known(&self) -> &InterproceduralFacts {
        self.known.as_deref().unwrap_or(InterproceduralFacts::NONE)
    }

    pub fn view(&self) -> View<'_> {
        let Self { body, links, level, plan, .. } = self;
        View { body, links, level: *level, known: self.known(), plan: Cow::Borrowed(plan) }
    }

    /// The body before any plan.
    pub fn view_as_read(&self) -> View<'_> {
        View { known: InterproceduralFacts::NONE, plan: Cow::Borrowed(&NO_EDITS), ..self.view() }
    }

    /// Whether all that is worked out from the one state's code holds for the other.
    pub fn has_code_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.plan, &other.plan)
            && Arc::ptr_eq(&self.links, &other.links)
            && Arc::ptr_eq(&self.body, &other.body)
    }

    /// The same code under other facts. The caller simplifies it if they may change anything.
    pub fn knowing(&self, known: InterproceduralFacts) -> Self {
        Self { known: Some(Arc::new(known)), ..self.clone() }
    }

    /// Removes all that can go now. With `is_new`, the facts change what operations do, so the
    /// code counts as changed even if nothing goes.
    pub fn simplified(mut self, pending: PendingPasses, is_new: bool) -> Self {
        let graph = self.graph.take();
        let mut view = self.view();
        let is_frozen = self.body.flags.contains(BodyFlags::FROZEN);
        let can_change = self.level > Level::Functions && self.body.has_code() && !is_frozen;
        let graph = can_change.then(|| {
            if !view.known.unneeded.is_empty() {
                signatures::drop_unneeded(&mut view);
            }
            simplify(&mut view, graph, pending)
        });
        for &literal in self.known().dead_slots.iter().filter(|&&it| self.plan.folded(it).is_none())
        {
            view.edit().fold(literal, Constant::Null);
        }
        let is_edited = view.plan.edits() != self.plan.edits();
        if is_edited && self.relies_on_its_users() {
            view.edit().specialise();
        }
        if is_edited || is_new {
            let summary = match &graph {
                Some(graph) => Summary::new(&view, &graph.pointers, Some(&graph.cfg)),
                None => Summary::new(&view, &Pointers::new(&view), None),
            };
            if is_edited || self.known.is_some() {
                self.plan = Arc::new(view.plan.into_owned());
            }
            if summary != *self.summary {
                self.summary = Arc::new(summary);
            }
        }
        debug_assert_eq!(verify::body(&self.body), Ok(()));
        match self.body.with_restrictions_lifted(&self.plan) {
            Some(body) => {
                Self { body: Arc::new(body), ..self }.simplified(PendingPasses::all(), true)
            }
            None => Self { graph: graph.filter(|_| self.level == Level::All), ..self },
        }
    }

    fn relies_on_its_users(&self) -> bool {
        let (own, known) = (self.links.own.id, self.known());
        known.constants.iter().any(|&((symbol, part), _)| symbol == own && part.is_input())
            || known.unneeded.iter().any(|&(symbol, _)| symbol == own)
            || !known.dead_slots.is_empty() && self.links.own.is(TargetFlags::WEAK)
    }

    /// The plan to write.
    pub fn final_plan(&self) -> Cow<'_, Plan> {
        match self.level {
            Level::Functions => Cow::Borrowed(&self.plan),
            _ => clean::finish(self.view()),
        }
    }
}
