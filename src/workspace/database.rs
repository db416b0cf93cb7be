//! The salsa database: each symbol's text is an input, and its body and first state are queries.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use bytes::Bytes;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use salsa::{EventKind, IngredientIndex, Setter};

use super::stats::QueryStats;
use crate::analysis::{FunctionState, Level, PARALLEL_FROM};
use crate::formats::{ParseError, Parsed, Reader};
use crate::ir::{Body, Header};
use crate::link::Links;

/// How often each query ran, and how often its old result was found to hold. Threads count apart,
/// or they would wait for each other.
type Counts = Arc<[Tally; 16]>;

#[derive(Default)]
#[repr(align(128))]
struct Tally(Mutex<FxHashMap<IngredientIndex, (u64, u64)>>);

impl Tally {
    fn lock(&self) -> MutexGuard<'_, FxHashMap<IngredientIndex, (u64, u64)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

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
        Self::counting_in(Counts::default())
    }
}

impl Database {
    fn counting_in(counts: Counts) -> Self {
        let shared = counts.clone();
        let count = move |event: salsa::Event| {
            let (query, run, reused) = match event.kind {
                EventKind::WillExecute { database_key } => (database_key, 1, 0),
                EventKind::DidValidateMemoizedValue { database_key } => (database_key, 0, 1),
                _ => return,
            };
            let mut counts =
                shared[rayon::current_thread_index().unwrap_or(0) % shared.len()].lock();
            let counts = counts.entry(query.ingredient_index()).or_default();
            *counts = (counts.0 + run, counts.1 + reused);
        };
        Self { storage: salsa::Storage::new(Some(Box::new(count))), counts }
    }

    /// An empty database whose work counts as this one's.
    pub fn scratch(&self) -> Self {
        Self::counting_in(self.counts.clone())
    }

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
        let mut totals = BTreeMap::<_, (u64, u64)>::new();
        for (query, (run, reused)) in self.counts.iter().flat_map(|tally| tally.lock().clone()) {
            let name = salsa::Database::ingredient_debug_name(self, query).into_owned();
            let total = totals.entry(name).or_default();
            *total = (total.0 + run, total.1 + reused);
        }
        totals.into_iter().map(|(name, (run, reused))| QueryStats { name, run, reused }).collect()
    }
}

#[derive(Clone)]
pub enum Contents {
    /// The reader is held weakly, or each save would keep its whole file in memory for as long as
    /// one of the symbols that it changed stays the same.
    Text(Weak<dyn Reader>, Arc<Header>, Bytes),
    /// A reading that is at hand, such as an earlier one that the format has adjusted.
    Read(Arc<Parsed>),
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
    pub fn updated(
        self,
        database: &mut Database,
        source: Source,
        links: Arc<Links>,
        level: Level,
    ) -> Self {
        if self.source(database) != source {
            self.set_source(database).to(source);
        }
        if *self.links(database) != links {
            self.set_links(database).to(links);
        }
        if self.level(database) != level {
            self.set_level(database).to(level);
        }
        self
    }
}

#[salsa::tracked(returns(ref), no_eq)]
pub fn read(database: &dyn salsa::Database, source: Source) -> Result<Arc<Parsed>, ParseError> {
    match source.contents(database) {
        Contents::Text(reader, header, text) => {
            let reader =
                reader.upgrade().ok_or_else(|| ParseError::new(0, "the file has been replaced"))?;
            reader.read(header, text).map(Arc::new)
        }
        Contents::Read(parsed) => Ok(parsed.clone()),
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

/// The function's graph, plan and summary, before any interprocedural fact.
#[salsa::tracked(returns(ref), no_eq)]
pub fn plan(database: &dyn salsa::Database, symbol: Linked) -> Arc<FunctionState> {
    let (body, links) = (body(database, symbol).clone(), symbol.links(database).clone());
    Arc::new(FunctionState::new(body, links, symbol.level(database)))
}
