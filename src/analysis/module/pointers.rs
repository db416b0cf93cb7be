//! Keeps the pointer analysis of a round's input current.
//!
//! Merged classes cannot be taken apart again, so a change to any symbol's constraints has all of
//! them solved afresh. Most edits leave the constraints equal.

use std::sync::Arc;

use super::table::{Entry, SymbolUsers, Table};
use crate::analysis::local::pointers::Pointers;
use crate::analysis::parallel::map_all;
use crate::analysis::points_to::{Constraints, Interest, PointsTo};
use crate::analysis::state::FunctionState;

#[derive(Clone, Default)]
pub struct PointerAnalysis {
    states: Table<FunctionState>,
    constraints: Table<Constraints>,
    solution: Option<Arc<PointsTo>>,
}

impl PointerAnalysis {
    pub fn catch_up(&mut self, states: &Table<FunctionState>) {
        self.update(&states.changes_from(&self.states));
    }

    pub fn update(&mut self, changes: &[Entry<FunctionState>]) {
        let all = map_all(changes, |(symbol, state)| {
            let (state, old) = (state.as_deref()?, self.constraints.get(*symbol));
            if self.states.get(*symbol).is_some_and(|old| old.has_code_of(state)) {
                return old.cloned();
            }
            let new = match &state.graph {
                Some(graph) => Constraints::new(&state.view(), &graph.pointers),
                None => Constraints::new(&state.view(), &Pointers::new(&state.view())),
            };
            Some(old.filter(|&old| **old == new).cloned().unwrap_or_else(|| Arc::new(new)))
        });
        for ((symbol, state), constraints) in changes.iter().zip(all) {
            self.states.replace(*symbol, state.clone());
            if !self.constraints.has_same(*symbol, constraints.as_ref()) {
                self.constraints.replace(*symbol, constraints);
                self.solution = None;
            }
        }
    }

    pub fn solution(&mut self, users: &SymbolUsers, interest: Interest) -> Arc<PointsTo> {
        let solve = || {
            let all: Vec<_> = self.constraints.iter().map(|(id, it)| (id, &**it)).collect();
            let symbols = all.last().map_or(0, |(last, _)| last.index() + 1).max(users.bound());
            Arc::new(PointsTo::new(&all, symbols, interest))
        };
        self.solution.get_or_insert_with(solve).clone()
    }
}
