//! Syntax trees to rules over numbered slots, with names and globs turned into joins.

use globset::{GlobBuilder, GlobMatcher, GlobSetBuilder};
use rustc_hash::{FxHashMap, FxHashSet};

use super::error::Error;
use super::expression::{Comparator, Comparison, Expression, Slot};
use super::index::Key;
use super::plan::Plans;
use super::relation::{Origin, PerRelation, PerRule, Relation, RelationInfo};
use super::rule::{Aggregate, Atom, Constraint, Rule, RuleInfo};
use super::schema::{Schema, Scope};
use super::syntax::{self, Body, Clause, MATCHES, Name, Position, Source, Term, Value};
use super::value::{Column, Integers, Texts};
use super::{parser, query, safety};

/// Built-in rules, and a user's rules that extend them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layers<'a> {
    pub given: &'a [(&'a str, &'a [Column])],
    pub built_in: &'a [Source<'a>],
    /// The built-in relations that a user's rules add to. A user's rule for any other name defines
    /// a new relation, which hides the built-in one from the user's rules and queries alone.
    pub reserved: &'a [&'a str],
    pub user: &'a [Source<'a>],
}

/// A name or glob that a rule mentions. The host says which symbols fit, in `Program::matching`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Pattern {
    pub text: String,
    pub is_glob: bool,
    /// Where it is first written.
    pub file: String,
    pub line: u32,
    pub column: u32,
}

/// Where the answers to a query are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Query {
    /// The relation that a query of one atom names, or else `answers`.
    pub asked: Relation,
    /// Holds the whole rows of `asked` that fit the atom, or else the values of `variables`.
    pub answers: Relation,
    /// Empty for a query of one atom.
    pub variables: Vec<String>,
}

/// A program that has neither strata nor plans yet. `Program` describes the fields.
pub(super) struct Lowered {
    pub relations: PerRelation<RelationInfo>,
    pub rules: PerRule<Rule>,
    pub texts: Texts,
    pub integers: Integers,
    pub patterns: Vec<Pattern>,
    pub matching: Relation,
    pub text_globs: Vec<GlobMatcher>,
    pub text_matching: Relation,
    pub built_in_relations: usize,
    pub query: Option<Query>,
}

pub(super) fn lower<'a>(
    Layers { given, built_in, reserved, user }: Layers<'a>,
    query: Option<Source<'a>>,
) -> Result<Lowered, Error> {
    let (mut clauses, mut users) = (read(built_in)?, read(user)?);
    let mut schema = Schema::new(given);
    clauses.iter().try_for_each(|clause| schema.declare(&clause.head))?;
    let built_in_relations = schema.names.len();
    let shadowed: FxHashSet<&str> = (users.iter().map(|clause| clause.head.name))
        .filter(|name| !reserved.contains(name) && schema.names.contains(&(name, false)))
        .collect();
    let mut resolve = |atom: &mut syntax::Atom<'_>| atom.shadows = shadowed.contains(atom.name);
    for clause in &mut users {
        resolve(&mut clause.head);
        clause.body.for_each_atom(&mut resolve);
        schema.declare(&clause.head)?;
    }
    clauses.extend(users);
    let mut variables = None;
    if let Some(source) = query {
        let mut body = parser::query(source)?;
        body.for_each_atom(&mut resolve);
        let clause;
        (clause, variables) = query::clause(source, body, &schema)?;
        schema.declare(&clause.head)?;
        clauses.push(clause);
    }

    let scopes = schema.check(&clauses)?;
    let mut lowering = Lowering::new(&schema, given.len(), built_in_relations);
    for (clause, scope) in clauses.iter().zip(&scopes) {
        let is_test = |atom: &syntax::Atom<'_>| schema.matches_text(atom, scope);
        safety::check(&clause.head.terms, &clause.body, FxHashSet::default(), &is_test)?;
        lowering.clause(clause, scope)?;
    }
    if query.is_some() {
        lowering.finish_query(variables);
    }
    for relation in (0..given.len()).map(Relation::given) {
        lowering.separate_input(relation);
    }
    let mut program = lowering.program;
    for info in &mut program.relations[..Relation::new(built_in_relations)] {
        info.is_shadowed = shadowed.contains(info.name.as_str());
    }
    Ok(program)
}

fn read<'a>(sources: &[Source<'a>]) -> Result<Vec<Clause<'a>>, Error> {
    let files = sources.iter().map(|&source| parser::clauses(source));
    Ok(files.collect::<Result<Vec<_>, _>>()?.concat())
}

fn compile_glob(text: &str) -> Result<GlobMatcher, String> {
    // `compile_matcher` panics on a glob that is too long or too deep. A set reports the latter.
    if text.len() > 1024 {
        return Err("it is longer than 1,024 bytes".into());
    }
    let glob = GlobBuilder::new(text).backslash_escape(true).build();
    let glob = glob.map_err(|error| error.kind().to_string())?;
    GlobSetBuilder::new().add(glob.clone()).build().map_err(|_| "it nests too deep")?;
    Ok(glob.compile_matcher())
}

/// A rule under construction.
#[derive(Default)]
struct RuleBuilder<'c> {
    info: RuleInfo,
    variables: FxHashMap<&'c str, Slot>,
    slot_count: usize,
    constants: Vec<(Slot, u32)>,
    body: Vec<Atom>,
    constraints: Vec<Constraint>,
}

impl<'c> RuleBuilder<'c> {
    fn fresh(&mut self) -> Slot {
        self.slot_count += 1;
        self.slot_count - 1
    }

    fn constant(&mut self, value: u32) -> Slot {
        let slot = self.fresh();
        self.constants.push((slot, value));
        slot
    }

    fn variable(&mut self, name: &'c str) -> Slot {
        if let Some(&slot) = self.variables.get(name) {
            return slot;
        }
        let slot = self.fresh();
        self.variables.insert(name, slot);
        slot
    }

    /// Makes the rule read every row of `relation`, and returns the slots of its columns.
    fn read_all(&mut self, relation: Relation, arity: usize) -> Vec<Slot> {
        let slots: Vec<Slot> = (0..arity).map(|_| self.fresh()).collect();
        self.body.push(Atom::new(relation, slots.clone()));
        slots
    }
}

struct Lowering<'s> {
    schema: &'s Schema<'s>,
    program: Lowered,
    relations: FxHashMap<Name<'s>, Relation>,
    patterns: FxHashMap<(String, bool), u32>,
    aggregates: u32,
}

impl<'s> Lowering<'s> {
    fn new(schema: &'s Schema<'s>, given: usize, built_in_relations: usize) -> Self {
        let program = Lowered {
            relations: PerRelation::new(),
            rules: PerRule::new(),
            texts: Texts::default(),
            integers: Integers::default(),
            patterns: Vec::new(),
            matching: Relation::new(given),
            text_globs: Vec::new(),
            text_matching: Relation::new(schema.names.len()),
            built_in_relations,
            query: None,
        };
        let (relations, patterns) = Default::default();
        let mut lowering = Self { schema, program, relations, patterns, aggregates: 0 };
        for &name in &schema.names {
            let origin = if name.0 == MATCHES { Origin::Matching } else { Origin::Written };
            let relation = lowering.add_relation(name.0.to_owned(), schema.columns(name), origin);
            lowering.relations.insert(name, relation);
            lowering.program.relations[relation].input = (relation <= given).then_some(relation);
        }
        let columns = vec![Column::Text, Column::Integer];
        let text_matching = lowering.add_relation(MATCHES.to_owned(), columns, Origin::Matching);
        lowering.program.relations[text_matching].input = Some(text_matching);
        lowering
    }

    /// `variables` is `None` for a query of one atom.
    fn finish_query(&mut self, variables: Option<Vec<String>>) {
        let answers = self.relations[&(query::ANSWERS, false)];
        let info = &mut self.program.relations[answers];
        info.name = "query".to_owned();
        let asked = match variables {
            Some(_) => answers,
            None => {
                info.origin = Origin::Answers;
                self.program.rules[info.rules[0]].body[0].relation
            }
        };
        self.program.query =
            Some(Query { asked, answers, variables: variables.unwrap_or_default() });
    }

    fn add_relation(&mut self, name: String, columns: Vec<Column>, origin: Origin) -> Relation {
        let keys = vec![Key::new((0..columns.len()).collect(), &columns)];
        let rules = Vec::new();
        let info = RelationInfo {
            name,
            columns,
            origin,
            input: None,
            rules,
            is_read: false,
            is_shadowed: false,
            keys,
        };
        self.program.relations.push(info)
    }

    fn add_twin(&mut self, of: Relation, origin: Origin) -> Relation {
        let RelationInfo { name, columns, .. } = &self.program.relations[of];
        self.add_relation(name.clone(), columns.clone(), origin)
    }

    fn add_rule(&mut self, head: Atom, rule: RuleBuilder<'_>) {
        let RuleBuilder { info, slot_count, constants, body, constraints, .. } = rule;
        let rule =
            Rule { info, head, body, constraints, constants, slot_count, plans: Plans::default() };
        for atom in rule.body.iter().chain(rule.aggregated_atoms()) {
            self.program.relations[atom.relation].is_read = true;
        }
        self.program.relations[rule.head.relation].rules.push(self.program.rules.next_idx());
        self.program.rules.push(rule);
    }

    /// Keeps the host's rows apart from those that rules add, so that either can go alone.
    fn separate_input(&mut self, relation: Relation) {
        let Some(&first) = self.program.relations[relation].rules.first() else {
            return;
        };
        let input = self.add_twin(relation, Origin::Supplied);
        self.program.relations[relation].input = Some(input);
        let mut rule =
            RuleBuilder { info: self.program.rules[first].info.clone(), ..RuleBuilder::default() };
        let slots = rule.read_all(input, self.program.relations[input].columns.len());
        self.add_rule(Atom::new(relation, slots), rule);
    }

    fn clause(&mut self, clause: &Clause<'_>, scope: &Scope) -> Result<(), Error> {
        let Position { file, line, column } = clause.head.at;
        let text = clause.text.replace("\r\n", "\n");
        let info = RuleInfo { file: file.to_owned(), line, column, text };
        let mut rule = RuleBuilder { info, ..RuleBuilder::default() };
        self.body(&clause.body, scope, &mut rule)?;
        let head = self.atom(&clause.head, &mut rule);
        self.add_rule(head, rule);
        Ok(())
    }

    fn body<'c>(
        &mut self,
        body: &'c Body<'_>,
        scope: &Scope,
        rule: &mut RuleBuilder<'c>,
    ) -> Result<(), Error> {
        for atom in &body.atoms {
            let atom = if self.schema.matches_text(atom, scope) {
                self.text_match(atom, rule)?
            } else if atom.negated {
                self.negated_atom(atom, rule)
            } else {
                self.atom(atom, rule)
            };
            rule.body.push(atom);
        }
        for constraint in &body.constraints {
            match constraint {
                syntax::Constraint::Comparison(it) => self.comparison(it, scope, rule),
                syntax::Constraint::Aggregate(it) => self.aggregate(it, scope, rule)?,
            }
        }
        Ok(())
    }

    fn aggregate<'c>(
        &mut self,
        written: &'c syntax::Aggregate<'_>,
        scope: &Scope,
        rule: &mut RuleBuilder<'c>,
    ) -> Result<(), Error> {
        let outer = (std::mem::take(&mut rule.body), std::mem::take(&mut rule.constraints));
        self.body(&written.body, scope, rule)?;
        self.aggregates += 1;
        let number = self.aggregates;
        let mut slot = |term| self.term(term, Column::Integer, rule);
        let (value, result) = (slot(&written.value), slot(&written.result));
        let inputs = written.inputs.iter().map(slot).collect();
        let body = std::mem::replace(&mut rule.body, outer.0);
        let constraints = std::mem::replace(&mut rule.constraints, outer.1);
        let aggregator = written.aggregator;
        let aggregate = Aggregate { number, aggregator, inputs, value, result, body, constraints };
        rule.constraints.push(Constraint::Aggregate(aggregate));
        Ok(())
    }

    fn text_match<'c>(
        &mut self,
        atom: &'c syntax::Atom<'_>,
        rule: &mut RuleBuilder<'c>,
    ) -> Result<Atom, Error> {
        let [text, Term { value: Value::String(glob), at }] = &atom.terms[..] else {
            unreachable!("the schema has checked the arguments of `matches`")
        };
        let glob = compile_glob(glob).map_err(|why| at.error(format!("this is no glob: {why}")))?;
        let number = rule.constant(self.program.text_globs.len() as u32);
        self.program.text_globs.push(glob);
        let slots = vec![self.term(text, Column::Text, rule), number];
        Ok(Atom { negated: atom.negated, ..Atom::new(self.program.text_matching, slots) })
    }

    fn atom<'c>(&mut self, atom: &'c syntax::Atom<'_>, rule: &mut RuleBuilder<'c>) -> Atom {
        let relation = self.relations[&atom.relation()];
        let terms = atom.terms.iter().zip(self.schema.columns(atom.relation()));
        Atom::new(relation, terms.map(|(term, column)| self.term(term, column, rule)).collect())
    }

    fn negated_atom<'c>(&mut self, atom: &'c syntax::Atom<'_>, rule: &mut RuleBuilder<'c>) -> Atom {
        let mut lowered =
            Atom { negated: true, ..Atom::new(self.relations[&atom.relation()], Vec::new()) };
        let mut patterns = Vec::new();
        let types = self.schema.columns(atom.relation());
        for (column, term) in atom.terms.iter().enumerate() {
            match (&term.value, types[column]) {
                (Value::Wildcard, _) => {}
                (Value::String(name), Column::Symbol) => {
                    patterns.push((column, self.pattern(name, false, term.at)));
                }
                _ => {
                    lowered.columns.push(column);
                    lowered.slots.push(self.term(term, types[column], rule));
                }
            }
        }
        if !patterns.is_empty() {
            lowered.relation = self.selection(lowered.relation, patterns, &rule.info);
        }
        lowered
    }

    fn selection(
        &mut self,
        of: Relation,
        patterns: Vec<(usize, u32)>,
        info: &RuleInfo,
    ) -> Relation {
        let mut rule = RuleBuilder { info: info.clone(), ..RuleBuilder::default() };
        let slots = rule.read_all(of, self.program.relations[of].columns.len());
        for &(column, pattern) in &patterns {
            self.require_match(slots[column], pattern, true, &mut rule);
        }
        let selection = self.add_twin(of, Origin::Selection { of, patterns });
        self.add_rule(Atom::new(selection, slots), rule);
        selection
    }

    fn comparison<'c>(
        &mut self,
        written: &'c Comparison<Term<'_>>,
        scope: &Scope,
        rule: &mut RuleBuilder<'c>,
    ) {
        let comparator = written.comparator;
        for [one, other] in written.as_equality().into_iter().flat_map(|[a, b]| [[a, b], [b, a]]) {
            if let (Value::Variable(variable), Value::String(name)) = (&one.value, &other.value)
                && self.schema.variable(scope, variable) == Column::Symbol
            {
                let (pattern, fits) =
                    (self.pattern(name, false, other.at), comparator == Comparator::Equal);
                return self.require_match(rule.variable(variable), pattern, fits, rule);
            }
        }
        let lower = |side: &'c Expression<Term<'_>>| {
            side.map(&mut |term| self.term(term, Column::Text, rule))
        };
        let sides = written.sides.each_ref().map(lower);
        rule.constraints.push(Constraint::Comparison(Comparison { sides, comparator }));
    }

    fn term<'c>(&mut self, term: &'c Term<'_>, column: Column, rule: &mut RuleBuilder<'c>) -> Slot {
        match (&term.value, column) {
            (Value::Variable(name), _) => rule.variable(name),
            (Value::Wildcard, _) => rule.fresh(),
            (Value::Integer(number), _) => rule.constant(self.program.integers.cell(*number)),
            (Value::String(text), Column::Text) => rule.constant(self.program.texts.number(text)),
            // Only `matches` has a string in a column of integers.
            (Value::String(glob), Column::Integer | Column::Site) => {
                rule.constant(self.pattern(glob, true, term.at))
            }
            (Value::String(name), Column::Symbol) => {
                let (symbol, pattern) = (rule.fresh(), self.pattern(name, false, term.at));
                self.require_match(symbol, pattern, true, rule);
                symbol
            }
        }
    }

    fn require_match(&self, symbol: Slot, pattern: u32, fits: bool, rule: &mut RuleBuilder<'_>) {
        let atom = Atom::new(self.program.matching, vec![symbol, rule.constant(pattern)]);
        rule.body.push(Atom { negated: !fits, ..atom });
    }

    fn pattern(&mut self, text: &str, is_glob: bool, at: Position<'_>) -> u32 {
        let patterns = &mut self.program.patterns;
        *self.patterns.entry((text.to_owned(), is_glob)).or_insert_with(|| {
            let Position { file, line, column } = at;
            patterns.push(Pattern {
                text: text.to_owned(),
                is_glob,
                file: file.to_owned(),
                line,
                column,
            });
            patterns.len() as u32 - 1
        })
    }
}
