//! The salsa database: each symbol's text is an input, and its body, plan and summary are queries.

use std::borrow::Cow;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use bytes::Bytes;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use salsa::{EventKind, IngredientIndex, Setter};

use super::stats::QueryStats;
use crate::analysis::links::{Learned, Links};
use crate::analysis::view::View;
use crate::analysis::{Draft, Level, PARALLEL_FROM, Summary, local};
use crate::formats::{Fault, Module, Parsed};
use crate::ir::{Body, Header, Plan};

/// How often each query ran, and how often its old result was found to hold.
type Counts = Arc<Mutex<FxHashMap<IngredientIndex, (u64, u64)>>>;

#[salsa::db]
#[derive(Clone)]
pub struct Database {
    storage: salsa::Storage<Self>,
    counts: Counts,
}

#[salsa::db]
impl salsa::Database for Database {}

impl Default for Database {
    fn default() -> Self {
        let counts = Counts::default();
        let shared = counts.clone();
        let count = move |event: salsa::Event| {
            let (query, run, reused) = match event.kind {
                EventKind::WillExecute { database_key } => (database_key, 1, 0),
                EventKind::DidValidateMemoizedValue { database_key } => (database_key, 0, 1),
                _ => return,
            };
            let mut counts = shared.lock().unwrap_or_else(PoisonError::into_inner);
            let counts = counts.entry(query.ingredient_index()).or_default();
            *counts = (counts.0 + run, counts.1 + reused);
        };
        Self { storage: salsa::Storage::new(Some(Box::new(count))), counts }
    }
}

impl Database {
    /// Maps `items` in order, on all cores if there are enough of them.
    pub fn map_all<T: Sync, U: Send>(
        &self,
        items: &[T],
        map: impl Fn(&Self, &T) -> U + Sync + Send,
    ) -> Vec<U> {
        if items.len() < PARALLEL_FROM {
            return items.iter().map(|item| map(self, item)).collect();
        }
        items
            .par_iter()
            .with_max_len(64)
            .map_with(self.clone(), |database, item| map(database, item))
            .collect()
    }

    pub fn query_stats(&self) -> Vec<QueryStats> {
        let counts = self.counts.lock().unwrap_or_else(PoisonError::into_inner);
        let name = |query| salsa::Database::ingredient_debug_name(self, query).into_owned();
        let mut stats: Vec<_> = counts
            .iter()
            .map(|(&query, &(run, reused))| QueryStats { name: name(query), run, reused })
            .collect();
        stats.sort_by(|a, b| a.name.cmp(&b.name));
        stats
    }
}

#[derive(Clone)]
pub enum Contents {
    /// The module is held weakly, or each save would keep its whole file in memory for as long as
    /// one of the symbols that it changed stays the same.
    Text(Weak<dyn Module>, Arc<Header>, Bytes),
    /// An earlier reading that the format has adjusted.
    Adjusted(Arc<Parsed>),
}

/// A text that is, or may become, a symbol's. An edit is tried in a spare one, so that a broken
/// edit leaves the symbol as it was.
#[salsa::input]
pub struct Source {
    #[returns(ref)]
    pub contents: Contents,
}

/// Salsa never frees an input, so those no longer in use are used again.
#[derive(Default)]
pub struct SpareSources(pub Vec<Source>);

impl SpareSources {
    pub fn take(&mut self, database: &mut Database, contents: Contents) -> Source {
        let Some(spare) = self.0.pop() else { return Source::new(database, contents) };
        spare.set_contents(database).to(contents);
        spare
    }
}

#[salsa::input]
pub struct Linked {
    #[returns(copy)]
    source: Source,
    #[returns(ref)]
    links: Arc<Links>,
    #[returns(copy)]
    level: Level,
}

impl Linked {
    /// Setters do not compare, so this does.
    pub fn update(self, database: &mut Database, source: Source, links: Links, level: Level) {
        if self.source(database) != source {
            self.set_source(database).to(source);
        }
        if **self.links(database) != links {
            self.set_links(database).to(Arc::new(links));
        }
        if self.level(database) != level {
            self.set_level(database).to(level);
        }
    }

    /// The symbol's first draft, unless `old` still is that.
    pub fn draft(self, database: &Database, old: Option<&Draft>) -> Option<Draft> {
        let (plan, summary) = (plan(database, self), summary(database, self));
        old.is_none_or(|old| !Arc::ptr_eq(&old.plan, plan)).then(|| Draft {
            body: body(database, self).clone(),
            links: self.links(database).clone(),
            plan: plan.clone(),
            summary: summary.clone(),
            learned: Learned::default(),
        })
    }
}

#[salsa::tracked(returns(ref), no_eq)]
pub fn read(database: &dyn salsa::Database, source: Source) -> Result<Arc<Parsed>, Fault> {
    match source.contents(database) {
        Contents::Text(module, header, text) => {
            let module =
                module.upgrade().ok_or_else(|| Fault::new(0, "the file has been replaced"))?;
            module.read(header, text).map(Arc::new)
        }
        Contents::Adjusted(parsed) => Ok(parsed.clone()),
    }
}

/// Equal when only positions, comments or the spelling of names differ, which spares the rest.
#[salsa::tracked(returns(ref))]
fn body(database: &dyn salsa::Database, symbol: Linked) -> Arc<Body> {
    read(database, symbol.source(database))
        .as_ref()
        .map(|parsed| parsed.lowered.body.clone())
        .unwrap_or_default()
}

/// The function's facts and liveness, applied until nothing more can go.
#[salsa::tracked(returns(ref), no_eq)]
fn plan(database: &dyn salsa::Database, symbol: Linked) -> Arc<Plan> {
    let (body, links) = (body(database, symbol), symbol.links(database));
    let mut view =
        View { body, links, learned: Learned::NOTHING, plan: Cow::Owned(Plan::new(body)) };
    local::simplify(&mut view, symbol.level(database), local::Due::all());
    Arc::new(view.plan.into_owned())
}

#[salsa::tracked(returns(ref))]
fn summary(database: &dyn salsa::Database, symbol: Linked) -> Arc<Summary> {
    let view = View::new(
        body(database, symbol),
        symbol.links(database),
        Learned::NOTHING,
        plan(database, symbol),
    );
    Arc::new(Summary::new(&view))
}
