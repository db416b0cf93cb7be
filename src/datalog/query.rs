//! A query as a rule.

use super::error::Error;
use super::expression::{Comparison, Expression};
use super::schema::Schema;
use super::syntax::{Atom, Body, Clause, Constraint, MATCHES, Position, Source, Term, Value};

/// The head of the query's rule. No rule can spell it.
pub(super) const ANSWERS: &str = "?";

/// A query of one atom gives whole rows: `calls("main", g)` becomes
/// `?(a, g) :- calls(a, g), a = "main".` Any other gives the values of its variables, which are
/// returned in the order of the text.
pub(super) fn clause<'a>(
    source: Source<'a>,
    mut body: Body<'a>,
    schema: &Schema<'_>,
) -> Result<(Clause<'a>, Option<Vec<String>>), Error> {
    let (terms, variables) = match &mut body.atoms[..] {
        [atom] if body.constraints.is_empty() && !atom.negated && atom.name != MATCHES => {
            if atom.terms.is_empty() {
                atom.terms =
                    vec![Term { value: Value::Wildcard, at: atom.at }; schema.arity(atom)?];
            }
            body.constraints = name_all_columns(atom);
            (atom.terms.clone(), None)
        }
        _ => {
            let is_written =
                |term: &&Term<'_>| term.variable().is_some_and(|it| !it.starts_with('#'));
            let mut terms: Vec<_> = body.terms().filter(is_written).cloned().collect();
            terms.sort_by_key(|term| (term.at.line, term.at.column));
            let mut names = Vec::new();
            terms.retain(|term| {
                let new = term.variable().map(str::to_owned).filter(|name| !names.contains(name));
                new.map(|name| names.push(name)).is_some()
            });
            (terms, Some(names))
        }
    };
    let at = Position { file: source.file, line: 1, column: 1 };
    if terms.len() > u64::BITS as usize {
        return Err(at.error("a query may have at most 64 variables"));
    }
    let head = Atom { name: ANSWERS, terms, negated: false, shadows: false, at };
    Ok((Clause { head, body, text: source.text }, variables))
}

/// Replaces each constant and `_` by a variable, and returns the equations for the constants.
fn name_all_columns<'a>(atom: &mut Atom<'a>) -> Vec<Constraint<'a>> {
    let mut equations = Vec::new();
    for (column, term) in atom.terms.iter_mut().enumerate().filter(|it| it.1.variable().is_none()) {
        let value = Value::Variable(format!("column {}", column + 1));
        let written = std::mem::replace(term, Term { value, at: term.at });
        if !matches!(written.value, Value::Wildcard) {
            let equation = Comparison::equation(term.clone(), Expression::Term(written));
            equations.push(Constraint::Comparison(equation));
        }
    }
    equations
}
