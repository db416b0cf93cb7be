//! Syntax trees of rules.
//!
//! An atom holds only terms: the parser replaces an expression or aggregate in it by a variable of
//! its own, whose name starts with `#`. A variable that is local to an aggregate gets `#` and a
//! number after its name.

use std::fmt;

use super::error::Error;
use super::expression::{Aggregator, Comparison};

/// A file of rules.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Source<'a> {
    pub file: &'a str,
    pub text: &'a str,
}

/// The built-in relation between a glob and the symbols or texts that fit it.
pub(super) const MATCHES: &str = "matches";

#[derive(Clone, Copy, Debug)]
pub(super) struct Position<'a> {
    pub file: &'a str,
    pub line: u32,
    pub column: u32,
}

impl Position<'_> {
    pub fn error(self, message: impl Into<String>) -> Error {
        Error::new(self.file, self.line, self.column, message.into())
    }
}

#[derive(Clone, Debug)]
pub(super) enum Value {
    Variable(String),
    Wildcard,
    String(String),
    Integer(i64),
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(name) => match name.split('#').next() {
                Some("") | None => f.write_str("the computed value"),
                Some(written) => write!(f, "`{written}`"),
            },
            Self::Wildcard => f.write_str("`_`"),
            Self::String(text) => write!(f, "{text:?}"),
            Self::Integer(number) => write!(f, "{number}"),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Term<'a> {
    pub value: Value,
    pub at: Position<'a>,
}

impl Term<'_> {
    pub fn variable(&self) -> Option<&str> {
        match &self.value {
            Value::Variable(name) => Some(name),
            _ => None,
        }
    }
}

/// Identifies a relation: its name, and whether it hides a built-in one.
pub(super) type Name<'a> = (&'a str, bool);

#[derive(Clone, Debug)]
pub(super) struct Atom<'a> {
    pub name: &'a str,
    pub terms: Vec<Term<'a>>,
    pub negated: bool,
    /// It means a user's relation that hides a built-in one of the same name.
    pub shadows: bool,
    pub at: Position<'a>,
}

impl<'a> Atom<'a> {
    pub fn relation(&self) -> Name<'a> {
        (self.name, self.shadows)
    }
}

/// A condition other than an atom.
#[derive(Clone, Debug)]
pub(super) enum Constraint<'a> {
    Comparison(Comparison<Term<'a>>),
    Aggregate(Aggregate<'a>),
}

/// `result = aggregator value : { body }`
#[derive(Clone, Debug)]
pub(super) struct Aggregate<'a> {
    pub aggregator: Aggregator,
    pub result: Term<'a>,
    /// An equation in `body` defines it.
    pub value: Term<'a>,
    pub body: Body<'a>,
    /// The occurrences in `body` of variables from outside it. They choose the group.
    pub inputs: Vec<Term<'a>>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Body<'a> {
    pub atoms: Vec<Atom<'a>>,
    /// In the order of the text.
    pub constraints: Vec<Constraint<'a>>,
}

impl<'a> Body<'a> {
    pub fn comparisons(&self) -> impl Iterator<Item = &Comparison<Term<'a>>> {
        self.constraints.iter().filter_map(|constraint| match constraint {
            Constraint::Comparison(comparison) => Some(comparison),
            Constraint::Aggregate(_) => None,
        })
    }

    pub fn aggregates(&self) -> impl Iterator<Item = &Aggregate<'a>> {
        self.constraints.iter().filter_map(|constraint| match constraint {
            Constraint::Aggregate(aggregate) => Some(aggregate),
            Constraint::Comparison(_) => None,
        })
    }

    /// Those outside its aggregates.
    pub fn terms(&self) -> impl Iterator<Item = &Term<'a>> {
        let compared = self.comparisons().flat_map(Comparison::terms);
        compared.chain(self.atoms.iter().flat_map(|atom| &atom.terms))
    }

    /// Visits the atoms in its aggregates too.
    pub fn for_each_atom(&mut self, visit: &mut impl FnMut(&mut Atom<'a>)) {
        self.atoms.iter_mut().for_each(&mut *visit);
        for constraint in &mut self.constraints {
            if let Constraint::Aggregate(aggregate) = constraint {
                aggregate.body.for_each_atom(visit);
            }
        }
    }

    /// Renames each variable that is not in `outer` by appending `suffix`, and those local to the
    /// aggregates by suffixes of their own. Returns the occurrences of the variables in `outer`.
    pub fn resolve_scopes(&mut self, outer: &[(String, String)], suffix: &str) -> Vec<Term<'a>> {
        let mut visible = outer.to_vec();
        let mut inputs = Vec::new();
        let mut rename = |term: &Term<'a>| {
            let Some(name) = term.variable().filter(|name| !name.starts_with('#')) else {
                return term.clone();
            };
            let known = visible.iter().position(|(written, _)| written == name);
            let position = known.unwrap_or_else(|| {
                visible.push((name.to_owned(), format!("{name}{suffix}")));
                visible.len() - 1
            });
            let renamed = Term { value: Value::Variable(visible[position].1.clone()), at: term.at };
            inputs.push(renamed.clone());
            renamed
        };
        for term in self.atoms.iter_mut().flat_map(|atom| &mut atom.terms) {
            *term = rename(term);
        }
        for constraint in &mut self.constraints {
            if let Constraint::Comparison(Comparison { sides, .. }) = constraint {
                *sides = sides.each_ref().map(|side| side.map(&mut |term| rename(term)));
            }
        }
        for (number, constraint) in self.constraints.iter_mut().enumerate() {
            if let Constraint::Aggregate(Aggregate { body, inputs: own, .. }) = constraint {
                *own = body.resolve_scopes(&visible, &format!("{suffix}#{number}"));
                inputs.extend(own.iter().cloned());
            }
        }
        inputs.retain(|term| outer.iter().any(|(_, name)| term.variable() == Some(name)));
        inputs
    }
}

/// A rule, or a fact if it has no conditions.
#[derive(Clone, Debug)]
pub(super) struct Clause<'a> {
    pub head: Atom<'a>,
    pub body: Body<'a>,
    pub text: &'a str,
}
