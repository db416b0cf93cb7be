//! Orders the conditions of a rule greedily, once for each place where a join can start.
//!
//! A test that cannot fail runs as soon as its slots are bound. Arithmetic and aggregates can fail,
//! so they wait for the atoms and then run in the order of the text, which lets any other condition
//! guard a division. An equation goes earlier only if it gives a key to an atom that has none.

use std::cmp::Reverse;

use super::expression::{Comparator, Comparison, Expression, Slot};
use super::index::Key;
use super::plan::{AggregatePlan, Arithmetic, Check, Intake, Lookup, Loop, Plan, Plans};
use super::relation::{PerRelation, RelationInfo};
use super::rule::{Aggregate, Atom, Constraint, Rule};

/// Adds the indices that the plans need to `relations`.
pub(super) fn plan(rule: &Rule, relations: &mut PerRelation<RelationInfo>) -> Plans {
    let mut bound = vec![false; rule.slot_count];
    rule.constants.iter().for_each(|&(slot, _)| bound[slot] = true);
    let mut plan = |start, known: Option<usize>| {
        let mut atoms: Vec<&Atom> = rule.body.iter().collect();
        known.map(|known| atoms.remove(known));
        let constraints = rule.constraints.iter().collect();
        Planner { rule, relations, bound: bound.clone(), atoms, constraints }.plan(start)
    };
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
    /// The conditions that have no place in the plan yet.
    atoms: Vec<&'a Atom>,
    constraints: Vec<&'a Constraint>,
}

impl<'a> Planner<'a> {
    fn plan(mut self, start: Option<&Atom>) -> Plan {
        let mut plan =
            Plan { start: self.intake(start.into_iter().flat_map(cells)), ..Plan::default() };
        while let Some(best) = self.best_atom() {
            // Whether arithmetic fails must not depend on which witness comes first.
            if !self.are_bound(&self.rule.head.slots) || self.rule.computes() {
                plan.head_depth += 1;
            }
            let atom = self.atoms.remove(best);
            let lookup = self.lookup(atom);
            let open: Vec<_> = cells(atom).filter(|&(_, slot)| !self.bound[slot]).collect();
            plan.loops.push(Loop { lookup, intake: self.intake(open.into_iter()) });
        }
        let mut bound = plan.loops[..plan.head_depth].iter().flat_map(|it| &it.intake.bind);
        plan.is_product =
            plan.head_depth > 1 && bound.all(|(_, slot)| self.rule.head.slots.contains(slot));
        plan
    }

    fn are_bound<'s>(&self, slots: impl IntoIterator<Item = &'s Slot>) -> bool {
        slots.into_iter().all(|&slot| self.bound[slot])
    }

    fn variables_in_key(&self, atom: &Atom) -> usize {
        let is_constant = |slot| self.rule.constants.iter().any(|&(constant, _)| constant == slot);
        atom.slots.iter().filter(|&&slot| self.bound[slot] && !is_constant(slot)).count()
    }

    /// Prefers the longest key, and variables in it to constants, which select the same rows each
    /// time. With no key it scans the widest atom: that often turns the others into mere checks.
    /// Fixing the head early leaves the remaining loops only a witness to find.
    fn best_atom(&self) -> Option<usize> {
        let positive = self.atoms.iter().enumerate().filter(|(_, atom)| !atom.negated);
        let (best, _) = positive.min_by_key(|(_, atom)| {
            let (key, open): (Vec<Slot>, Vec<Slot>) =
                atom.slots.iter().partition(|&&slot| self.bound[slot]);
            let scan_width = if key.is_empty() { open.len() } else { 0 };
            let fixes_head = open.iter().any(|slot| self.rule.head.slots.contains(slot));
            let can_wait = open.iter().any(|&slot| self.is_computed(slot));
            let variables = self.variables_in_key(atom);
            Reverse((variables, !can_wait, key.len(), !atom.recursive, scan_width, fixes_head))
        })?;
        Some(best)
    }

    /// Whether arithmetic that is still to be planned could give `slot` its value.
    fn is_computed(&self, slot: Slot) -> bool {
        self.constraints.iter().any(|constraint| match constraint {
            Constraint::Comparison(it) => {
                it.has_arithmetic() && it.assignments().any(|(&to, _)| to == slot)
            }
            Constraint::Aggregate(_) => false,
        })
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
        while let Some(check) = self.take_test().or_else(|| self.take_computation()) {
            intake.checks.push(check);
        }
        intake
    }

    fn take_test(&mut self) -> Option<Check> {
        let is_ready = |it: &&Constraint| !it.computes() && self.is_ready(it);
        if let Some(ready) = self.constraints.iter().position(is_ready) {
            return Some(self.take_constraint(ready));
        }
        let ready = self.atoms.iter().position(|atom| self.are_bound(&atom.slots))?;
        let atom = self.atoms.remove(ready);
        Some(Check::Exists { lookup: self.lookup(atom), wanted: !atom.negated })
    }

    fn take_computation(&mut self) -> Option<Check> {
        let next_atom = self.best_atom().map(|best| self.atoms[best]);
        let gives_key = |constraint: &Constraint, atom: &Atom| {
            matches!(constraint, Constraint::Comparison(it)
                if self.assignment(it).is_some_and(|(to, _)| atom.slots.contains(&to)))
                && self.variables_in_key(atom) == 0
        };
        let is_due = |it: &&Constraint| {
            self.is_ready(it) && next_atom.is_none_or(|atom| gives_key(it, atom))
        };
        let due = self.constraints.iter().position(is_due)?;
        Some(self.take_constraint(due))
    }

    fn is_ready(&self, constraint: &Constraint) -> bool {
        match constraint {
            Constraint::Comparison(it) => {
                self.are_bound(it.terms()) || self.assignment(it).is_some()
            }
            Constraint::Aggregate(aggregate) => self.are_bound(&aggregate.inputs),
        }
    }

    /// The unbound slot that an equation can give a value now, and that value.
    fn assignment<'c>(
        &self,
        equation: &'c Comparison<Slot>,
    ) -> Option<(Slot, &'c Expression<Slot>)> {
        let is_result = |slot| {
            self.constraints
                .iter()
                .any(|it| matches!(it, Constraint::Aggregate(it) if it.result == slot))
        };
        let mut readings = equation.assignments().map(|(&to, value)| (to, value));
        readings
            .find(|&(to, value)| !self.bound[to] && !is_result(to) && self.are_bound(value.terms()))
    }

    fn take_constraint(&mut self, position: usize) -> Check {
        let comparison = match self.constraints.remove(position) {
            Constraint::Comparison(comparison) => comparison,
            Constraint::Aggregate(aggregate) => return self.aggregate(aggregate),
        };
        let arithmetic = |check| Check::Arithmetic(Box::new(check));
        if let Some((to, value)) = self.assignment(comparison) {
            self.bound[to] = true;
            return match value.as_term() {
                Some(&from) => Check::Copy { from, to },
                None => arithmetic(Arithmetic::Assign { value: value.clone(), to }),
            };
        }
        match comparison.as_equality() {
            Some([&left, &right]) => Check::Equal {
                sides: [left, right],
                wanted: comparison.comparator == Comparator::Equal,
            },
            None => arithmetic(Arithmetic::Compare(comparison.clone())),
        }
    }

    fn aggregate(&mut self, aggregate: &'a Aggregate) -> Check {
        let inner = Planner {
            rule: self.rule,
            relations: self.relations,
            bound: self.bound.clone(),
            atoms: aggregate.body.iter().collect(),
            constraints: aggregate.constraints.iter().collect(),
        };
        let &Aggregate { number, aggregator, value, result: to, .. } = aggregate;
        let (plan, inputs) = (inner.plan(None), aggregate.inputs.clone());
        self.bound[to] = true;
        let plan = AggregatePlan { number, inputs, aggregator, plan, value, to };
        Check::Arithmetic(Box::new(Arithmetic::Aggregate(plan)))
    }
}

fn cells(atom: &Atom) -> impl Iterator<Item = (usize, Slot)> {
    atom.columns.iter().copied().zip(atom.slots.iter().copied())
}
