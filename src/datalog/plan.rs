//! Turns a rule into nested loops over indices, once for each place where a join can start.

use std::cmp::Reverse;

use super::index::Key;
use super::program::{Atom, Comparison, PerRelation, Relation, RelationInfo, Rule, Slot};

#[derive(Debug, Default)]
pub(super) struct Plans {
    /// Finds every derivation.
    pub whole: Plan,
    /// For each condition, finds the derivations that agree with a row of its relation.
    pub from_atom: Vec<Plan>,
    /// Finds the derivations of one row of the head.
    pub from_head: Plan,
}

#[derive(Debug, Default)]
pub(super) struct Plan {
    /// Takes in the row that the join starts from.
    pub start: Intake,
    pub loops: Vec<Loop>,
    /// How many of the loops it takes to fix the head. The rest only look for a witness.
    pub head_depth: usize,
    /// Several loops fix the head, and each choice of their rows gives another row of it.
    pub is_product: bool,
}

#[derive(Debug)]
pub(super) struct Loop {
    pub lookup: Lookup,
    pub intake: Intake,
}

/// The rows of a relation that agree with some slots.
#[derive(Debug)]
pub(super) struct Lookup {
    pub relation: Relation,
    /// A position in the relation's keys, or none to take every row.
    pub index: Option<usize>,
    pub key: Vec<Slot>,
}

/// What to do with a row: copy columns to slots, compare others with slots, then run the checks.
#[derive(Debug, Default)]
pub(super) struct Intake {
    pub bind: Vec<(usize, Slot)>,
    pub compare: Vec<(usize, Slot)>,
    pub checks: Vec<Check>,
}

#[derive(Debug)]
pub(super) enum Check {
    Exists { lookup: Lookup, wanted: bool },
    Compare(Comparison),
    Assign { from: Slot, to: Slot },
}

/// Adds the indices that the plans need to `relations`.
pub(super) fn plan(rule: &Rule, relations: &mut PerRelation<RelationInfo>) -> Plans {
    let mut plan = |start, known| Planner::new(rule, known, relations).plan(start);
    let atoms = rule.body.iter().enumerate();
    Plans {
        whole: plan(None, None),
        // That one row has gone does not prove a negated atom with a `_`, so it is still checked.
        from_atom: atoms
            .map(|(at, atom)| plan(Some(atom), (!atom.negated).then_some(at)))
            .collect(),
        from_head: plan(Some(&rule.head), None),
    }
}

struct Planner<'a> {
    rule: &'a Rule,
    relations: &'a mut PerRelation<RelationInfo>,
    bound: Vec<bool>,
    atoms: Vec<&'a Atom>,
    comparisons: Vec<Comparison>,
}

impl<'a> Planner<'a> {
    fn new(
        rule: &'a Rule,
        known: Option<usize>,
        relations: &'a mut PerRelation<RelationInfo>,
    ) -> Self {
        let mut bound = vec![false; rule.slot_count];
        for &(slot, _) in &rule.constants {
            bound[slot] = true;
        }
        let mut atoms: Vec<&Atom> = rule.body.iter().collect();
        if let Some(known) = known {
            atoms.remove(known);
        }
        Self { rule, relations, bound, atoms, comparisons: rule.comparisons.clone() }
    }

    fn plan(mut self, start: Option<&Atom>) -> Plan {
        let mut plan =
            Plan { start: self.intake(start.into_iter().flat_map(cells)), ..Plan::default() };
        while let Some(atom) = self.take_best_atom() {
            if !self.is_bound(&self.rule.head) {
                plan.head_depth += 1;
            }
            let lookup = self.lookup(atom);
            let open: Vec<_> = cells(atom).filter(|&(_, slot)| !self.bound[slot]).collect();
            plan.loops.push(Loop { lookup, intake: self.intake(open.into_iter()) });
        }
        let mut bound = plan.loops[..plan.head_depth].iter().flat_map(|it| &it.intake.bind);
        plan.is_product =
            plan.head_depth > 1 && bound.all(|(_, slot)| self.rule.head.slots.contains(slot));
        plan
    }

    fn is_bound(&self, atom: &Atom) -> bool {
        atom.slots.iter().all(|&slot| self.bound[slot])
    }

    /// Prefers the longest key, and variables in it to constants, which select the same rows each
    /// time. With no key it scans the widest atom: that often turns the others into mere checks.
    /// Fixing the head early leaves the remaining loops only a witness to find.
    fn take_best_atom(&mut self) -> Option<&'a Atom> {
        let is_constant = |slot| self.rule.constants.iter().any(|&(constant, _)| constant == slot);
        let positive = self.atoms.iter().enumerate().filter(|(_, atom)| !atom.negated);
        let (best, _) = positive.min_by_key(|(_, atom)| {
            let (key, open): (Vec<Slot>, Vec<Slot>) =
                atom.slots.iter().partition(|&&slot| self.bound[slot]);
            let variables = key.iter().filter(|&&slot| !is_constant(slot)).count();
            let scan_width = if key.is_empty() { open.len() } else { 0 };
            let fixes_head = open.iter().any(|slot| self.rule.head.slots.contains(slot));
            Reverse((variables, key.len(), !atom.recursive, scan_width, fixes_head))
        })?;
        Some(self.atoms.remove(best))
    }

    fn lookup(&mut self, atom: &Atom) -> Lookup {
        let (columns, key): (Vec<_>, Vec<_>) =
            cells(atom).filter(|&(_, slot)| self.bound[slot]).unzip();
        let RelationInfo { keys, columns: types, .. } = &mut self.relations[atom.relation];
        let index = (!key.is_empty()).then(|| {
            keys.iter().position(|key| key.columns == columns).unwrap_or_else(|| {
                keys.push(Key::new(columns, types));
                keys.len() - 1
            })
        });
        Lookup { relation: atom.relation, index, key }
    }

    fn intake(&mut self, cells: impl Iterator<Item = (usize, Slot)>) -> Intake {
        let mut intake = Intake::default();
        for (column, slot) in cells {
            let was_bound = std::mem::replace(&mut self.bound[slot], true);
            let list = if was_bound { &mut intake.compare } else { &mut intake.bind };
            list.push((column, slot));
        }
        while let Some(check) = self.take_comparison() {
            intake.checks.push(check);
        }
        while let Some(ready) = self.atoms.iter().position(|atom| self.is_bound(atom)) {
            let atom = self.atoms.remove(ready);
            intake.checks.push(Check::Exists { lookup: self.lookup(atom), wanted: !atom.negated });
        }
        intake
    }

    fn take_comparison(&mut self) -> Option<Check> {
        let (ready, check) =
            self.comparisons.iter().enumerate().find_map(|(at, &comparison)| {
                let [left, right] = comparison.sides;
                match (self.bound[left], self.bound[right], comparison.equal) {
                    (true, true, _) => Some((at, Check::Compare(comparison))),
                    (true, false, true) => Some((at, Check::Assign { from: left, to: right })),
                    (false, true, true) => Some((at, Check::Assign { from: right, to: left })),
                    _ => None,
                }
            })?;
        for side in self.comparisons.remove(ready).sides {
            self.bound[side] = true;
        }
        Some(check)
    }
}

fn cells(atom: &Atom) -> impl Iterator<Item = (usize, Slot)> {
    atom.columns.iter().copied().zip(atom.slots.iter().copied())
}
