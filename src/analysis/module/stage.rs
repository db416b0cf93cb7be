//! One whole-program analysis, between the function states that it reads and those that it improves.

use std::sync::Arc;

use super::table::{Entry, SymbolUsers, Table};
use crate::analysis::parallel::map_all;
use crate::analysis::state::FunctionState;
use crate::datalog::Error;
use crate::ir::SymbolId;

/// A summary-based analysis. Its conclusions depend on the present summaries alone, never on the
/// changes that led to them.
pub trait Analysis: Clone + Sync {
    /// What it needs to know of one symbol.
    type Summary: PartialEq + Send + Sync;

    fn summarise(state: &FunctionState) -> Arc<Self::Summary>;

    /// Whether the two states are sure to have equal summaries.
    fn has_same_summary(old: &FunctionState, new: &FunctionState) -> bool {
        old.has_code_of(new)
    }

    /// Brings the conclusions up to date. `changed` holds the former summaries of the symbols whose
    /// summaries differ. Returns the symbols that a changed conclusion concerns.
    fn solve(
        &mut self,
        changed: &[Entry<Self::Summary>],
        summaries: &Table<Self::Summary>,
        users: &SymbolUsers,
    ) -> Result<Vec<SymbolId>, Error>;

    /// Simplifies a symbol by the conclusions. `None` if it is dead.
    fn apply(
        &self,
        state: &Arc<FunctionState>,
        summaries: &Table<Self::Summary>,
    ) -> Option<Arc<FunctionState>>;
}

pub struct Stage<A: Analysis> {
    pub analysis: A,
    pub input: Table<FunctionState>,
    pub output: Table<FunctionState>,
    pub summaries: Table<A::Summary>,
}

impl<A: Analysis> Clone for Stage<A> {
    fn clone(&self) -> Self {
        let (input, output) = (self.input.clone(), self.output.clone());
        Self { analysis: self.analysis.clone(), input, output, summaries: self.summaries.clone() }
    }
}

impl<A: Analysis> Stage<A> {
    pub fn new(analysis: A) -> Self {
        Self {
            analysis,
            input: Table::default(),
            output: Table::default(),
            summaries: Table::default(),
        }
    }

    /// Takes changes to the input, each symbol once, and returns the changes to the output.
    pub fn advance(
        &mut self,
        mut changes: Vec<Entry<FunctionState>>,
        users: &SymbolUsers,
    ) -> Result<Vec<Entry<FunctionState>>, Error> {
        changes.retain(|(symbol, state)| !self.input.has_same(*symbol, state.as_ref()));
        let new_summaries =
            map_all(&changes, |(symbol, state)| self.summary_of(*symbol, state.as_deref()?));

        let (mut stale, mut changed) = (Vec::with_capacity(changes.len()), Vec::new());
        for ((symbol, state), summary) in changes.into_iter().zip(new_summaries) {
            self.input.replace(symbol, state);
            stale.push(symbol);
            if !self.summaries.has_same(symbol, summary.as_ref()) {
                changed.push((symbol, self.summaries.replace(symbol, summary)));
            }
        }
        stale.extend(self.analysis.solve(&changed, &self.summaries, users)?);
        stale.sort_unstable();
        stale.dedup();

        let mut applied = map_all(&stale, |&symbol| {
            (
                symbol,
                self.input
                    .get(symbol)
                    .and_then(|state| self.analysis.apply(state, &self.summaries)),
            )
        });
        applied.retain(|(symbol, state)| !self.output.has_same(*symbol, state.as_ref()));
        for (symbol, state) in &applied {
            self.output.replace(*symbol, state.clone());
        }
        Ok(applied)
    }

    /// If the new summary equals the old, this gives the old, so that pointers tell what changed.
    fn summary_of(&self, symbol: SymbolId, state: &FunctionState) -> Option<Arc<A::Summary>> {
        let old = self.summaries.get(symbol);
        if self.input.get(symbol).is_some_and(|old| A::has_same_summary(old, state)) {
            return old.cloned();
        }
        let new = A::summarise(state);
        Some(old.filter(|&old| *old == new).cloned().unwrap_or(new))
    }
}
