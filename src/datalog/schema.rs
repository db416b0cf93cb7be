//! Which relations exist, and what their columns hold: type inference by unification.

use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use super::error::Error;
use super::expression::Comparison;
use super::syntax::{Atom, Body, Clause, MATCHES, Name, Term, Value};
use super::value::Column;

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
                (!matches!(known, Self::Column(Column::Integer | Column::Site))).then_some(known)
            }
            _ => (self == other).then_some(self),
        }
    }

    fn describe(self) -> &'static str {
        match self {
            Self::Nothing => "anything",
            Self::String => "a string",
            Self::Column(Column::Symbol) => "a symbol",
            Self::Column(Column::Site) => "a call site",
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
    /// The types of the first arguments of `matches`.
    matched: Vec<TypeId>,
}

impl<'a> Schema<'a> {
    pub fn new(given: &[(&'a str, &[Column])]) -> Self {
        let mut schema = Self {
            names: Vec::new(),
            columns: FxHashMap::default(),
            classes: UnionFind::new_empty(),
            known: Vec::new(),
            matched: Vec::new(),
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

    /// Checks the types of all clauses, and returns their scopes. Every head must be declared.
    pub fn check(&mut self, clauses: &[Clause<'_>]) -> Result<Vec<Scope>, Error> {
        let mut scopes = Vec::new();
        for clause in clauses {
            let mut scope = Scope::default();
            self.check_body(&clause.body, Some(&clause.head), &mut scope)?;
            scopes.push(scope);
        }
        // What `matches` takes is a symbol, unless something shows it to be text.
        for matched in std::mem::take(&mut self.matched) {
            let known = &mut self.known[self.classes.find_mut(matched)];
            *known = known.meet(Known::Column(Column::Symbol)).unwrap_or(*known);
        }
        Ok(scopes)
    }

    fn check_body(
        &mut self,
        body: &Body<'_>,
        head: Option<&Atom<'_>>,
        scope: &mut Scope,
    ) -> Result<(), Error> {
        for aggregate in body.aggregates() {
            for term in [&aggregate.result, &aggregate.value] {
                self.require_integer(term, scope)?;
            }
        }
        for atom in body.atoms.iter().chain(head) {
            self.check_atom(atom, scope)?;
        }
        for aggregate in body.aggregates() {
            self.check_body(&aggregate.body, None, scope)?;
        }
        body.comparisons().try_for_each(|comparison| self.check_comparison(comparison, scope))
    }

    fn check_comparison(
        &mut self,
        comparison: &Comparison<Term<'_>>,
        scope: &mut Scope,
    ) -> Result<(), Error> {
        let Some([left, right]) = comparison.as_equality() else {
            return comparison.terms().try_for_each(|term| self.require_integer(term, scope));
        };
        let wanted = self.type_of(left, scope);
        self.unify(right, wanted, scope, || format!("{} is", left.value))
    }

    fn require_integer(&mut self, term: &Term<'_>, scope: &mut Scope) -> Result<(), Error> {
        let integer = self.fresh(Known::Column(Column::Integer));
        self.unify(term, integer, scope, || "arithmetic and order need".into())
    }

    fn check_atom(&mut self, atom: &Atom<'_>, scope: &mut Scope) -> Result<(), Error> {
        let (name, arity, found) = (atom.name, self.arity(atom)?, atom.terms.len());
        if arity != found {
            let plural = if arity == 1 { "" } else { "s" };
            return Err(atom.at.error(format!("`{name}` has {arity} column{plural}, not {found}")));
        }
        if let (MATCHES, [subject, glob]) = (name, &atom.terms[..]) {
            if !matches!(glob.value, Value::String(_)) {
                return Err(glob.at.error("`matches` takes a glob in quotes here"));
            }
            let string = self.fresh(Known::String);
            self.matched.push(string);
            return self.unify(subject, string, scope, || "`matches` takes a symbol or".into());
        }
        for (column, term) in atom.terms.iter().enumerate() {
            let place = || format!("column {} of `{name}` holds", column + 1);
            self.unify(term, self.columns[&atom.relation()][column], scope, place)?;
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

    /// Whether this is a `matches` on text, which only tests a value and does not give one.
    pub fn matches_text(&self, atom: &Atom<'_>, scope: &Scope) -> bool {
        let is_text = |name| self.variable(scope, name) == Column::Text;
        atom.name == MATCHES && atom.terms[0].variable().is_some_and(is_text)
    }
}
