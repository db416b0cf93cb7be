//! Which relations exist, what their columns hold, and whether each rule is well formed.

use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::syntax::{Atom, Clause, Name, Term, Value};
use super::{Column, Error};

/// The built-in relation between symbols and globs.
pub(super) const MATCHES: &str = "matches";

/// An unknown in type inference.
type TypeId = usize;

/// What is known of a type. A string constant may be text or name a symbol.
#[derive(Clone, Copy, PartialEq)]
enum Known {
    Nothing,
    String,
    Column(Column),
}

impl Known {
    fn meet(self, other: Self) -> Option<Self> {
        match (self, other) {
            (Self::Nothing, known) | (known, Self::Nothing) => Some(known),
            (Self::String, known) | (known, Self::String) => {
                (known != Self::Column(Column::Integer)).then_some(known)
            }
            _ => (self == other).then_some(self),
        }
    }

    fn describe(self) -> &'static str {
        match self {
            Self::Nothing => "anything",
            Self::String => "a string",
            Self::Column(Column::Symbol) => "a symbol",
            Self::Column(Column::Text) => "text",
            Self::Column(Column::Integer) => "an integer",
        }
    }
}

/// The types of one clause's variables.
#[derive(Default)]
pub(super) struct Scope(FxHashMap<String, TypeId>);

pub(super) struct Schema<'a> {
    /// The given relations, `matches`, then the heads in order of appearance.
    pub names: Vec<Name<'a>>,
    columns: FxHashMap<Name<'a>, Vec<TypeId>>,
    classes: UnionFind<TypeId>,
    known: Vec<Known>,
}

impl<'a> Schema<'a> {
    pub fn new(given: &[(&'a str, &[Column])]) -> Self {
        let mut schema = Self {
            names: Vec::new(),
            columns: FxHashMap::default(),
            classes: UnionFind::new_empty(),
            known: Vec::new(),
        };
        let matches = (MATCHES, &[Column::Symbol, Column::Integer][..]);
        for &(name, columns) in given.iter().chain([&matches]) {
            schema.add((name, false), columns.iter().map(|&column| Known::Column(column)));
        }
        schema
    }

    fn add(&mut self, name: Name<'a>, columns: impl Iterator<Item = Known>) {
        let columns = columns.map(|known| self.fresh(known)).collect();
        self.columns.insert(name, columns);
        self.names.push(name);
    }

    fn fresh(&mut self, known: Known) -> TypeId {
        self.known.push(known);
        self.classes.new_set()
    }

    pub fn declare(&mut self, head: &Atom<'a>) -> Result<(), Error> {
        if head.name == MATCHES {
            return Err(head.at.error("`matches` is built in, and no rule can add to it"));
        }
        if !self.columns.contains_key(&head.relation()) {
            self.add(head.relation(), head.terms.iter().map(|_| Known::Nothing));
        }
        Ok(())
    }

    pub fn arity(&self, atom: &Atom<'_>) -> Result<usize, Error> {
        if let Some(columns) = self.columns.get(&atom.relation()) {
            return Ok(columns.len());
        }
        let likeness = |name: &&str| strsim::jaro_winkler(name, atom.name);
        let names = self.names.iter().map(|name| name.0).filter(|name| likeness(name) > 0.8);
        let hint = names
            .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
            .map_or_else(String::new, |name| format!("; did you mean `{name}`?"));
        Err(atom.at.error(format!("unknown relation `{}`{hint}", atom.name)))
    }

    /// Checks a clause and learns from it. Every head must have been declared.
    pub fn check(&mut self, clause: &Clause<'_>) -> Result<Scope, Error> {
        let mut scope = Scope::default();
        for atom in clause.body.iter().chain([&clause.head]) {
            self.check_atom(atom, &mut scope)?;
        }
        for comparison in &clause.comparisons {
            let [left, right] = &comparison.sides;
            let wanted = self.type_of(left, &mut scope);
            self.unify(right, wanted, &mut scope, || format!("{} is", left.value))?;
        }
        check_bound(clause)?;
        Ok(scope)
    }

    fn check_atom(&mut self, atom: &Atom<'_>, scope: &mut Scope) -> Result<(), Error> {
        let (name, arity, found) = (atom.name, self.arity(atom)?, atom.terms.len());
        if arity != found {
            let plural = if arity == 1 { "" } else { "s" };
            return Err(atom.at.error(format!("`{name}` has {arity} column{plural}, not {found}")));
        }
        for (column, term) in atom.terms.iter().enumerate() {
            if (name, column) != (MATCHES, 1) {
                let place = || format!("column {} of `{name}` holds", column + 1);
                self.unify(term, self.columns[&atom.relation()][column], scope, place)?;
            } else if !matches!(term.value, Value::String(_)) {
                return Err(term.at.error("`matches` takes a glob in quotes here"));
            }
        }
        Ok(())
    }

    fn type_of(&mut self, term: &Term<'_>, scope: &mut Scope) -> TypeId {
        match &term.value {
            Value::Variable(name) => {
                *scope.0.entry(name.clone()).or_insert_with(|| self.fresh(Known::Nothing))
            }
            Value::Wildcard => self.fresh(Known::Nothing),
            Value::String(_) => self.fresh(Known::String),
            Value::Integer(_) => self.fresh(Known::Column(Column::Integer)),
        }
    }

    fn unify(
        &mut self,
        term: &Term<'_>,
        wanted: TypeId,
        scope: &mut Scope,
        place: impl FnOnce() -> String,
    ) -> Result<(), Error> {
        let found = self.type_of(term, scope);
        let [is, needs] = [found, wanted].map(|id| self.known[self.classes.find_mut(id)]);
        let both = is.meet(needs).ok_or_else(|| {
            let (is, needs) = (is.describe(), needs.describe());
            term.at.error(format!("{} is {is}, but {} {needs}", term.value, place()))
        })?;
        self.classes.union(found, wanted);
        self.known[self.classes.find_mut(found)] = both;
        Ok(())
    }

    /// Strings that never meet a symbol are text.
    fn resolve(&self, id: TypeId) -> Column {
        match self.known[self.classes.find(id)] {
            Known::Column(column) => column,
            Known::Nothing | Known::String => Column::Text,
        }
    }

    pub fn columns(&self, name: Name<'_>) -> Vec<Column> {
        self.columns[&name].iter().map(|&id| self.resolve(id)).collect()
    }

    pub fn variable(&self, scope: &Scope, name: &str) -> Column {
        self.resolve(scope.0[name])
    }
}

/// Every variable must get its values from a positive atom, directly or through `=`.
fn check_bound(clause: &Clause<'_>) -> Result<(), Error> {
    let positive = clause.body.iter().filter(|atom| !atom.negated);
    let mut bound: FxHashSet<&str> =
        positive.flat_map(|atom| &atom.terms).filter_map(Term::variable).collect();
    let is_bound = |term: &Term<'_>, bound: &FxHashSet<&str>| {
        term.variable().is_none_or(|name| bound.contains(name))
    };
    for _ in &clause.comparisons {
        for equation in clause.comparisons.iter().filter(|comparison| comparison.equal) {
            if equation.sides.iter().any(|side| is_bound(side, &bound)) {
                bound.extend(equation.sides.iter().filter_map(Term::variable));
            }
        }
    }
    let compared = clause.comparisons.iter().flat_map(|comparison| &comparison.sides);
    let needing_values = clause.head.terms.iter().chain(compared);
    if let Some(term) = needing_values.clone().find(|term| matches!(term.value, Value::Wildcard)) {
        return Err(term.at.error("`_` cannot stand in a head or a comparison"));
    }
    let mut terms = needing_values.chain(clause.body.iter().flat_map(|atom| &atom.terms));
    match terms.find(|term| !is_bound(term, &bound)) {
        Some(Term { value, at }) => {
            Err(at.error(format!("{value} is unbound: it must occur in a condition without `!`")))
        }
        None => Ok(()),
    }
}
