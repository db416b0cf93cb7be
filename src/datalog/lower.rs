//! Syntax trees to rules over numbered slots, with names and globs turned into joins.

use rustc_hash::{FxHashMap, FxHashSet};

use super::index::Key;
use super::plan::Plans;
use super::program::{
    Atom, Comparison, Origin, Pattern, PerRelation, PerRule, Program, Relation, RelationInfo, Rule,
    RuleInfo, Slot, Texts,
};
use super::schema::{MATCHES, Schema, Scope};
use super::syntax::{self, Clause, Name, Position, Term, Value};
use super::{Column, Error, Layers, Source};

/// The head of the query's rule. No rule can spell it.
const ANSWERS: &str = "?";

/// Gives a program that has neither strata nor plans yet.
pub(super) fn lower<'a>(
    Layers { given, built_in, reserved, user }: Layers<'a>,
    query: Option<Source<'a>>,
) -> Result<Program, Error> {
    let (mut clauses, mut users) = (read(built_in)?, read(user)?);
    let mut schema = Schema::new(given);
    for clause in &clauses {
        schema.declare(&clause.head)?;
    }
    let built_in_relations = schema.names.len();
    let shadowed: FxHashSet<&str> = (users.iter().map(|clause| clause.head.name))
        .filter(|name| !reserved.contains(name) && schema.names.contains(&(name, false)))
        .collect();
    for clause in &mut users {
        for atom in clause.body.iter_mut().chain([&mut clause.head]) {
            atom.shadows = shadowed.contains(atom.name);
        }
        schema.declare(&clause.head)?;
    }
    clauses.extend(users);
    if let Some(query) = query {
        let clause = query_clause(query, &schema, &shadowed)?;
        schema.declare(&clause.head)?;
        clauses.push(clause);
    }
    let scopes: Vec<Scope> =
        clauses.iter().map(|clause| schema.check(clause)).collect::<Result<_, _>>()?;

    let mut lowering = Lowering::new(&schema, given.len());
    for (clause, scope) in clauses.iter().zip(&scopes) {
        lowering.clause(clause, scope);
    }
    for relation in (0..given.len()).map(Relation::given) {
        lowering.separate_input(relation);
    }
    let mut program = lowering.program;
    program.built_in_relations = built_in_relations;
    for info in &mut program.relations[..Relation::new(built_in_relations)] {
        info.is_shadowed = shadowed.contains(info.name.as_str());
    }
    Ok(program)
}

fn read<'a>(sources: &[Source<'a>]) -> Result<Vec<Clause<'a>>, Error> {
    let files = sources.iter().map(|&source| syntax::clauses(source));
    Ok(files.collect::<Result<Vec<_>, _>>()?.concat())
}

/// `calls("main", g)` becomes `?(a, b) :- calls(a, b), a = "main", b = g.`
fn query_clause<'a>(
    query: Source<'a>,
    schema: &Schema<'_>,
    shadowed: &FxHashSet<&str>,
) -> Result<Clause<'a>, Error> {
    let mut atom = syntax::question(query)?;
    atom.shadows = shadowed.contains(atom.name);
    if atom.name == MATCHES {
        return Err(atom.at.error("`matches` can only be used in a rule"));
    }
    if atom.terms.is_empty() {
        atom.terms = vec![Term { value: Value::Wildcard, at: atom.at }; schema.arity(&atom)?];
    }
    let mut comparisons = Vec::new();
    for (column, term) in atom.terms.iter_mut().enumerate() {
        if term.variable().is_none() {
            let value = Value::Variable(format!("column {}", column + 1));
            let written = std::mem::replace(term, Term { value, at: term.at });
            if !matches!(written.value, Value::Wildcard) {
                comparisons
                    .push(syntax::Comparison { sides: [term.clone(), written], equal: true });
            }
        }
    }
    let head = syntax::Atom { name: ANSWERS, ..atom.clone() };
    Ok(Clause { head, body: vec![atom], comparisons, text: query.text })
}

/// A rule under construction.
#[derive(Default)]
struct Draft<'c> {
    info: RuleInfo,
    variables: FxHashMap<&'c str, Slot>,
    slot_count: usize,
    constants: Vec<(Slot, u32)>,
    body: Vec<Atom>,
    comparisons: Vec<Comparison>,
}

impl<'c> Draft<'c> {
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
        self.body.push(whole_atom(relation, slots.clone()));
        slots
    }
}

fn whole_atom(relation: Relation, slots: Vec<Slot>) -> Atom {
    let columns = (0..slots.len()).collect();
    Atom { relation, columns, slots, negated: false, recursive: false }
}

struct Lowering<'s> {
    schema: &'s Schema<'s>,
    program: Program,
    relations: FxHashMap<Name<'s>, Relation>,
    patterns: FxHashMap<(String, bool), u32>,
}

impl<'s> Lowering<'s> {
    fn new(schema: &'s Schema<'s>, given: usize) -> Self {
        let program = Program {
            relations: PerRelation::new(),
            rules: PerRule::new(),
            strata: Vec::new(),
            texts: Texts::default(),
            patterns: Vec::new(),
            matching: Relation::new(given),
            most_slots: 0,
            built_in_relations: 0,
        };
        let mut lowering = Self {
            schema,
            program,
            relations: FxHashMap::default(),
            patterns: FxHashMap::default(),
        };
        for &name in &schema.names {
            let origin = match name.0 {
                MATCHES => Origin::Matching,
                ANSWERS => Origin::Answers,
                _ => Origin::Written,
            };
            let relation = lowering.add_relation(name.0.to_owned(), schema.columns(name), origin);
            lowering.relations.insert(name, relation);
            lowering.program.relations[relation].input = (relation <= given).then_some(relation);
        }
        lowering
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

    fn add_rule(&mut self, head: Atom, draft: Draft<'_>) {
        let Draft { info, slot_count, constants, body, comparisons, .. } = draft;
        for atom in &body {
            self.program.relations[atom.relation].is_read = true;
        }
        self.program.relations[head.relation].rules.push(self.program.rules.next_idx());
        let plans = Plans::default();
        self.program.rules.push(Rule {
            info,
            head,
            body,
            comparisons,
            constants,
            slot_count,
            plans,
        });
    }

    /// Keeps the host's rows apart from those that rules add, so that either can go alone.
    fn separate_input(&mut self, relation: Relation) {
        let Some(&first) = self.program.relations[relation].rules.first() else {
            return;
        };
        let input = self.add_twin(relation, Origin::Supplied);
        self.program.relations[relation].input = Some(input);
        let mut draft = Draft { info: self.program.rule(first).clone(), ..Draft::default() };
        let slots = draft.read_all(input, self.program.columns(input).len());
        self.add_rule(whole_atom(relation, slots), draft);
    }

    fn clause(&mut self, clause: &Clause<'_>, scope: &Scope) {
        let Position { file, line, column } = clause.head.at;
        let text = clause.text.replace("\r\n", "\n");
        let info = RuleInfo { file: file.to_owned(), line, column, text };
        let mut draft = Draft { info, ..Draft::default() };
        for atom in &clause.body {
            let atom = if atom.negated {
                self.negated_atom(atom, &mut draft)
            } else {
                self.atom(atom, &mut draft)
            };
            draft.body.push(atom);
        }
        for comparison in &clause.comparisons {
            self.comparison(comparison, scope, &mut draft);
        }
        let head = self.atom(&clause.head, &mut draft);
        self.add_rule(head, draft);
    }

    fn atom<'c>(&mut self, atom: &'c syntax::Atom<'_>, draft: &mut Draft<'c>) -> Atom {
        let relation = self.relations[&atom.relation()];
        let terms = atom.terms.iter().zip(self.schema.columns(atom.relation()));
        whole_atom(relation, terms.map(|(term, column)| self.term(term, column, draft)).collect())
    }

    fn negated_atom<'c>(&mut self, atom: &'c syntax::Atom<'_>, draft: &mut Draft<'c>) -> Atom {
        let mut lowered =
            Atom { negated: true, ..whole_atom(self.relations[&atom.relation()], Vec::new()) };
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
                    lowered.slots.push(self.term(term, types[column], draft));
                }
            }
        }
        if !patterns.is_empty() {
            lowered.relation = self.selection(lowered.relation, patterns, &draft.info);
        }
        lowered
    }

    fn selection(
        &mut self,
        of: Relation,
        patterns: Vec<(usize, u32)>,
        info: &RuleInfo,
    ) -> Relation {
        let mut draft = Draft { info: info.clone(), ..Draft::default() };
        let slots = draft.read_all(of, self.program.columns(of).len());
        for &(column, pattern) in &patterns {
            self.require_match(slots[column], pattern, true, &mut draft);
        }
        let selection = self.add_twin(of, Origin::Selection { of, patterns });
        self.add_rule(whole_atom(selection, slots), draft);
        selection
    }

    fn comparison<'c>(
        &mut self,
        written: &'c syntax::Comparison<'_>,
        scope: &Scope,
        draft: &mut Draft<'c>,
    ) {
        let syntax::Comparison { sides: [left, right], equal } = written;
        for (one, other) in [(left, right), (right, left)] {
            if let (Value::Variable(variable), Value::String(name)) = (&one.value, &other.value)
                && self.schema.variable(scope, variable) == Column::Symbol
            {
                let pattern = self.pattern(name, false, other.at);
                return self.require_match(draft.variable(variable), pattern, *equal, draft);
            }
        }
        let sides = [left, right].map(|side| self.term(side, Column::Text, draft));
        draft.comparisons.push(Comparison { sides, equal: *equal });
    }

    fn term<'c>(&mut self, term: &'c Term<'_>, column: Column, draft: &mut Draft<'c>) -> Slot {
        match (&term.value, column) {
            (Value::Variable(name), _) => draft.variable(name),
            (Value::Wildcard, _) => draft.fresh(),
            (Value::Integer(number), _) => draft.constant(*number),
            (Value::String(text), Column::Text) => draft.constant(self.program.texts.number(text)),
            // Only `matches` has a string in a column of integers.
            (Value::String(glob), Column::Integer) => {
                draft.constant(self.pattern(glob, true, term.at))
            }
            (Value::String(name), Column::Symbol) => {
                let (symbol, pattern) = (draft.fresh(), self.pattern(name, false, term.at));
                self.require_match(symbol, pattern, true, draft);
                symbol
            }
        }
    }

    fn require_match(&self, symbol: Slot, pattern: u32, fits: bool, draft: &mut Draft<'_>) {
        let atom = whole_atom(self.program.matching, vec![symbol, draft.constant(pattern)]);
        draft.body.push(Atom { negated: !fits, ..atom });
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
