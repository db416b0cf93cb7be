//! Finds the induction variables of a recursive rule, such as `n` in
//! `depth(g, n + 1) :- depth(f, n), calls(f, g).`

use super::expression::{Expression, Operator, Slot};
use super::relation::{PerRelation, RelationInfo};
use super::rule::{Constraint, Counters, Rule};
use super::value::Column;

/// Sets the [`Counters`] of the recursive conditions.
pub(super) fn mark(rule: &mut Rule, relations: &PerRelation<RelationInfo>) {
    for position in 0..rule.body.len() {
        let (atom, mut counters) = (&rule.body[position], Counters::default());
        for (column, &slot) in atom.slots.iter().enumerate().filter(|_| atom.recursive) {
            if relations[atom.relation].columns[column] == Column::Integer
                && let Some(in_head) = column_in_head(rule, slot)
                // Columns that change places could come back to values that they had.
                && 1 << in_head > counters.in_head
            {
                counters.in_condition |= 1 << column;
                counters.in_head |= 1 << in_head;
            }
        }
        rule.body[position].counters = counters;
    }
}

/// Follows a value through equations that only add to it, as long as nothing else uses it.
fn column_in_head(rule: &Rule, mut slot: Slot) -> Option<usize> {
    let mut unused: Vec<_> = rule.constraints.iter().collect();
    while rule.occurrences(slot) == 2 {
        if let Some(column) = rule.head.slots.iter().position(|&other| other == slot) {
            return Some(column);
        }
        let (position, next) = unused.iter().enumerate().find_map(|(position, constraint)| {
            let Constraint::Comparison(equation) = constraint else { return None };
            let (&next, _) = equation.assignments().find(|(_, value)| is_addend(slot, value))?;
            Some((position, next))
        })?;
        unused.remove(position);
        slot = next;
    }
    None
}

fn is_addend(slot: Slot, expression: &Expression<Slot>) -> bool {
    match expression {
        Expression::Term(term) => *term == slot,
        Expression::Binary(Operator::Add, sides) => sides.iter().any(|side| is_addend(slot, side)),
        Expression::Binary(Operator::Subtract, sides) => is_addend(slot, &sides[0]),
        Expression::Binary(..) => false,
    }
}
