//! Checks that a rule is range restricted: each variable gets its values from a positive atom,
//! directly or through equations and aggregates.

use rustc_hash::FxHashSet;

use super::error::Error;
use super::expression::Comparison;
use super::syntax::{Atom, Body, Term, Value};

/// `bound` holds the variables that have values already. `is_test` picks the positive atoms that
/// give none.
pub(super) fn check<'b>(
    head: &'b [Term<'_>],
    body: &'b Body<'_>,
    mut bound: FxHashSet<&'b str>,
    is_test: &impl Fn(&Atom<'_>) -> bool,
) -> Result<(), Error> {
    let compared = body.comparisons().flat_map(Comparison::terms);
    if let Some(term) = head.iter().chain(compared).find(|it| matches!(it.value, Value::Wildcard)) {
        return Err(term.at.error("`_` cannot stand in a head or a comparison"));
    }
    let positive = body.atoms.iter().filter(|atom| !atom.negated && !is_test(atom));
    bound.extend(positive.flat_map(|atom| &atom.terms).filter_map(Term::variable));
    let is_bound = |term: &Term<'_>, bound: &FxHashSet<&str>| {
        term.variable().is_none_or(|name| bound.contains(name))
    };
    for _ in &body.constraints {
        let equations = body.comparisons().flat_map(Comparison::assignments);
        let equations = equations.map(|(target, value)| (target, value.terms()));
        let aggregates = body.aggregates().map(|it| (&it.result, it.inputs.iter().collect()));
        for (target, inputs) in equations.chain(aggregates) {
            if inputs.iter().all(|term| is_bound(term, &bound)) {
                bound.extend(target.variable());
            }
        }
    }

    let mut inputs = body.aggregates().flat_map(|aggregate| &aggregate.inputs);
    if let Some(Term { value, at }) = inputs.find(|term| !is_bound(term, &bound)) {
        return Err(at.error(format!(
            "{value} is also used outside the aggregate, so a condition outside it must bind it"
        )));
    }
    let unbound = head.iter().chain(body.terms()).filter(|term| !is_bound(term, &bound));
    // A variable that nothing computes is the cause, and those computed from it only follow.
    let is_computed = |term: &&Term<'_>| {
        let mut equations = body.comparisons().flat_map(Comparison::assignments);
        equations.any(|(target, value)| {
            target.variable() == term.variable()
                && (value.as_term().is_none()
                    || target.variable().is_some_and(|name| name.starts_with('#')))
        })
    };
    if let Some(Term { value, at }) = unbound.min_by_key(is_computed) {
        let others = if body.atoms.iter().any(is_test) { ", other than `matches`" } else { "" };
        let cure = format!("it must occur in a condition without `!`{others}");
        return Err(at.error(format!("{value} is unbound: {cure}")));
    }
    body.aggregates().try_for_each(|aggregate| check(&[], &aggregate.body, bound.clone(), is_test))
}
