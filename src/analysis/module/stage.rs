//! One module-wide fixpoint, between the drafts that it reads and the drafts that it improves.

use std::sync::Arc;

use super::table::{Entry, Mentioners, Table};
use crate::analysis::{Draft, map_all};
use crate::datalog::Error;
use crate::ir::SymbolId;

/// What a stage works out. Its conclusions depend on the present facts alone, never on earlier ones.
pub trait Phase: Clone + Sync {
    /// What it needs to know of one symbol.
    type Facts: PartialEq + Send + Sync;

    fn facts(draft: &Draft) -> Arc<Self::Facts>;

    /// Whether the two drafts are sure to have equal facts.
    fn has_same_facts(old: &Draft, new: &Draft) -> bool {
        old.has_code_of(new)
    }

    /// `changed` holds the former facts of the symbols whose facts differ. Returns the symbols
    /// that may now be taught something else.
    fn update(
        &mut self,
        changed: &[Entry<Self::Facts>],
        facts: &Table<Self::Facts>,
        mentioners: &Mentioners,
    ) -> Result<Vec<SymbolId>, Error>;

    /// `None` if the symbol is dead.
    fn teach(&self, draft: &Arc<Draft>, facts: &Table<Self::Facts>) -> Option<Arc<Draft>>;
}

pub struct Stage<P: Phase> {
    pub phase: P,
    pub input: Table<Draft>,
    pub output: Table<Draft>,
    pub facts: Table<P::Facts>,
}

impl<P: Phase> Clone for Stage<P> {
    fn clone(&self) -> Self {
        Self {
            phase: self.phase.clone(),
            input: self.input.clone(),
            output: self.output.clone(),
            facts: self.facts.clone(),
        }
    }
}

impl<P: Phase> Stage<P> {
    pub fn new(phase: P) -> Self {
        Self { phase, input: Table::default(), output: Table::default(), facts: Table::default() }
    }

    /// Takes changes to the input, each symbol once, and returns the changes to the output.
    pub fn advance(
        &mut self,
        mut changes: Vec<Entry<Draft>>,
        mentioners: &Mentioners,
    ) -> Result<Vec<Entry<Draft>>, Error> {
        changes.retain(|(symbol, draft)| !self.input.holds(*symbol, draft.as_ref()));
        let new_facts =
            map_all(&changes, |(symbol, draft)| self.facts_of(*symbol, draft.as_deref()?));

        let (mut stale, mut changed) = (Vec::with_capacity(changes.len()), Vec::new());
        for ((symbol, draft), facts) in changes.into_iter().zip(new_facts) {
            self.input.replace(symbol, draft);
            stale.push(symbol);
            if !self.facts.holds(symbol, facts.as_ref()) {
                changed.push((symbol, self.facts.replace(symbol, facts)));
            }
        }
        stale.extend(self.phase.update(&changed, &self.facts, mentioners)?);
        stale.sort_unstable();
        stale.dedup();

        let mut taught = map_all(&stale, |&symbol| {
            (symbol, self.input.get(symbol).and_then(|draft| self.phase.teach(draft, &self.facts)))
        });
        taught.retain(|(symbol, draft)| !self.output.holds(*symbol, draft.as_ref()));
        for (symbol, draft) in &taught {
            self.output.replace(*symbol, draft.clone());
        }
        Ok(taught)
    }

    /// The very facts that the symbol has, if they are equal to its new ones.
    fn facts_of(&self, symbol: SymbolId, draft: &Draft) -> Option<Arc<P::Facts>> {
        let old = self.facts.get(symbol);
        if self.input.get(symbol).is_some_and(|old| P::has_same_facts(old, draft)) {
            return old.cloned();
        }
        let new = P::facts(draft);
        Some(old.filter(|&old| *old == new).cloned().unwrap_or(new))
    }
}

/// `known` with the entries of `news`, or `None` if it has them all. Both are sorted by `key`.
pub fn extended<T: Clone, K: Ord>(
    known: &[T],
    news: impl Iterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Option<Vec<T>> {
    let mut all: Vec<_> =
        news.filter(|new| known.binary_search_by_key(&key(new), &key).is_err()).collect();
    (!all.is_empty()).then(|| {
        all.extend_from_slice(known);
        all.sort_unstable_by_key(key);
        all
    })
}
