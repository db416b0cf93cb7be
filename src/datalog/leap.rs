//! The bridge to datafrog: leapjoins whose leaper is a planned rule.

use std::cell::RefCell;

use datafrog::{Iteration, Leapers, Variable};

/// A datafrog iteration over sets of numbers. Its variables are indistinct: the rules test each
/// result against their own set, which costs less than datafrog's search of its sorted batches.
pub(super) struct Fixpoint {
    iteration: Iteration,
    variables: Vec<Variable<u32>>,
    found: RefCell<Vec<u32>>,
}

impl Fixpoint {
    pub fn new(variables: usize) -> Self {
        let mut iteration = Iteration::new();
        let variables = (0..variables).map(|_| iteration.variable_indistinct("")).collect();
        Self { iteration, variables, found: RefCell::default() }
    }

    pub fn seed(&self, variable: usize, values: Vec<u32>) {
        self.variables[variable].insert(values.into());
    }

    /// Makes the last round's results recent, and says whether there were any.
    pub fn next_round(&mut self) -> bool {
        // Nothing reads the stable batches, so spare datafrog the merging of them.
        for variable in &self.variables {
            variable.recent.borrow_mut().elements.clear();
        }
        self.iteration.changed()
    }

    pub fn recent(&self, variable: usize) -> usize {
        self.variables[variable].recent.borrow().len()
    }

    /// Adds to `target` what `extend` appends for each recent value of `source`.
    #[inline]
    pub fn leap(&self, source: usize, target: usize, extend: impl FnMut(u32, &mut Vec<u32>)) {
        let leaper = Extension { extend, found: &self.found };
        self.variables[target].from_leapjoin(&self.variables[source], leaper, |_, ()| {
            self.found.borrow_mut().pop().expect("one value was found for each proposal")
        });
    }
}

/// A leaper must propose references that outlive the join, and these values are computed during
/// it. So it proposes a unit for each, and the values wait in `found`.
struct Extension<'a, F> {
    extend: F,
    found: &'a RefCell<Vec<u32>>,
}

impl<'leap, F: FnMut(u32, &mut Vec<u32>)> Leapers<'leap, u32, ()> for Extension<'_, F> {
    #[inline]
    fn for_each_count(&mut self, &source: &u32, mut report: impl FnMut(usize, usize)) {
        let mut found = self.found.borrow_mut();
        (self.extend)(source, &mut found);
        report(0, found.len());
    }

    #[inline]
    fn propose(&mut self, _: &u32, _: usize, proposals: &mut Vec<&'leap ()>) {
        let mut found = self.found.borrow_mut();
        // They are popped, and ascending ids should reach datafrog's sort still ascending.
        found.reverse();
        proposals.resize(found.len(), &());
    }

    fn intersect(&mut self, _: &u32, _: usize, _: &mut Vec<&'leap ()>) {}
}
