//! A symbol as the analysis has left it so far.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use super::links::{Learned, Links};
use super::local::Due;
use super::values::addresses;
use super::view::View;
use super::{Level, Summary, local};
use crate::ir::{Body, Plan};

static NO_EDITS: LazyLock<Arc<Plan>> = LazyLock::new(Arc::default);

/// Nothing more can go from the body by what is `learned`.
#[derive(Clone)]
pub struct Draft {
    pub body: Arc<Body>,
    pub links: Arc<Links>,
    pub plan: Arc<Plan>,
    pub summary: Arc<Summary>,
    pub learned: Option<Box<Learned>>,
}

impl Draft {
    pub fn without_code(body: Arc<Body>, links: Arc<Links>) -> Self {
        let plan = NO_EDITS.clone();
        let summary = Arc::new(Summary::new(&View::new(&body, &links, Learned::NOTHING, &plan)));
        Self { body, links, plan, summary, learned: None }
    }

    /// No more than it takes to tell which symbols are reached.
    pub fn without_body(&self) -> Self {
        let (targets, namesakes, keeps) = Default::default();
        let links = Links { targets, namesakes, keeps, initial: None, ..*self.links };
        Self {
            body: Body::empty(),
            links: Arc::new(links),
            plan: NO_EDITS.clone(),
            summary: self.summary.clone(),
            learned: None,
        }
    }

    pub fn learned(&self) -> &Learned {
        self.learned.as_deref().unwrap_or(Learned::NOTHING)
    }

    pub fn view(&self) -> View<'_> {
        View::new(&self.body, &self.links, self.learned(), &self.plan)
    }

    pub fn has_code_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.plan, &other.plan)
            && Arc::ptr_eq(&self.links, &other.links)
            && Arc::ptr_eq(&self.body, &other.body)
    }

    /// The draft with other knowledge, by which nothing more can go.
    pub fn knowing(&self, learned: Learned) -> Self {
        let Self { body, links, plan, summary, .. } = self;
        Self {
            body: body.clone(),
            links: links.clone(),
            plan: plan.clone(),
            summary: summary.clone(),
            learned: Some(Box::new(learned)),
        }
    }

    /// Removes all that can go now.
    pub fn simplified(mut self, due: Due) -> Self {
        let mut view = self.view();
        if !self.learned().unneeded.is_empty() {
            local::drop_unneeded(&mut view);
        }
        addresses::fold(&mut view);
        let pointers = local::simplify(&mut view, Level::All, due);
        if view.plan.edits() == self.plan.edits() {
            return self;
        }
        let lifted = self.body.with_restrictions_lifted(&view.plan);
        if self.knows_its_callers() {
            view.edit().specialise();
        }
        let (summary, plan) = (Summary::with_pointers(&view, &pointers), view.plan.into_owned());
        if summary != *self.summary {
            self.summary = Arc::new(summary);
        }
        self.plan = Arc::new(plan);
        match lifted {
            Some(body) => Self { body: Arc::new(body), ..self }.simplified(Due::all()),
            None => self,
        }
    }

    fn knows_its_callers(&self) -> bool {
        let own = self.links.own.id;
        self.learned()
            .constants
            .iter()
            .any(|&((symbol, port), _)| symbol == own && port.is_inward())
            || self.learned().unneeded.iter().any(|&(symbol, _)| symbol == own)
    }

    /// The plan to write.
    pub fn finished(&self, level: Level) -> Cow<'_, Plan> {
        if level == Level::Functions {
            Cow::Borrowed(&self.plan)
        } else {
            local::finish(self.view())
        }
    }
}
