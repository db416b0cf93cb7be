//! A checked and planned set of rules.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::index::Key;
use super::plan::Plans;
use super::strata::Stratum;
use super::{Column, Error, Layers, Source, lower, plan, strata};

index_vec::define_index_type! {
    /// A relation of one [`Program`].
    pub(crate) struct Relation = u32;
}

index_vec::define_index_type! {
    /// A rule or fact of one [`Program`].
    pub(crate) struct RuleId = u32;
}

pub(super) type PerRelation<T> = index_vec::IndexVec<Relation, T>;
pub(super) type PerRule<T> = index_vec::IndexVec<RuleId, T>;

impl Relation {
    /// The relation at this position in the `given` argument of [`Program::parse`].
    pub const fn given(position: usize) -> Self {
        Self::from_usize_unchecked(position)
    }
}

/// A name or glob that a rule mentions. The host says which symbols fit, in [`Program::matching`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Pattern {
    pub text: String,
    pub is_glob: bool,
    /// Where it is first written.
    pub file: String,
    pub line: u32,
    pub column: u32,
}

/// A rule as written.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct RuleInfo {
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub text: String,
}

impl RuleInfo {
    pub(super) fn error(&self, message: String) -> Error {
        Error {
            file: self.file.clone(),
            line: self.line,
            column: self.column,
            message,
            is_limit: false,
        }
    }
}

/// The outcome of [`Program::parse_with_query`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Query {
    /// The relation that the query names.
    pub asked: Relation,
    /// Holds the whole rows of `asked` that fit the query.
    pub answers: Relation,
}

/// A numbered variable or constant of a rule.
pub(super) type Slot = usize;

#[derive(Clone, Debug)]
pub(super) struct Atom {
    pub relation: Relation,
    /// The columns that `slots` stand in: all of them, but for the `_` of a negated atom.
    pub columns: Vec<usize>,
    pub slots: Vec<Slot>,
    pub negated: bool,
    /// Whether this is a condition in the same stratum as the head.
    pub recursive: bool,
}

impl Atom {
    pub fn values<'a>(&'a self, slots: &'a [u32]) -> impl Iterator<Item = u32> + Clone + 'a {
        super::rows::project(slots, &self.slots)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Comparison {
    pub sides: [Slot; 2],
    pub equal: bool,
}

#[derive(Debug)]
pub(super) struct Rule {
    pub info: RuleInfo,
    pub head: Atom,
    pub body: Vec<Atom>,
    pub comparisons: Vec<Comparison>,
    pub constants: Vec<(Slot, u32)>,
    pub slot_count: usize,
    pub plans: Plans,
}

impl Rule {
    pub fn recursive_atoms(&self) -> impl Iterator<Item = &Atom> {
        self.body.iter().filter(|atom| atom.recursive)
    }
}

/// Why a relation exists.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    Written,
    Matching,
    /// The host's share of a relation to which rules add. A rule copies it over.
    Supplied,
    Answers,
    /// The rows of `of` whose symbols fit these (column, pattern) pairs. `!calls(f, "exit")`
    /// means that `f` calls no symbol of that name, which only such a relation can say.
    Selection {
        of: Relation,
        patterns: Vec<(usize, u32)>,
    },
}

#[derive(Debug)]
pub(super) struct RelationInfo {
    pub name: String,
    pub columns: Vec<Column>,
    pub origin: Origin,
    /// Where the host's rows go, if it supplies any.
    pub input: Option<Relation>,
    pub rules: Vec<RuleId>,
    pub is_read: bool,
    /// It is built in, and a user's relation has taken its name.
    pub is_shadowed: bool,
    /// The indices that plans refer to by position. The first covers the whole row.
    pub keys: Vec<Key>,
}

/// Numbers strings in order of arrival.
#[derive(Clone, Debug, Default)]
pub(super) struct Texts {
    numbers: FxHashMap<Arc<str>, u32>,
    texts: Vec<Arc<str>>,
}

impl Texts {
    pub fn number(&mut self, text: &str) -> u32 {
        if let Some(&number) = self.numbers.get(text) {
            return number;
        }
        let (number, text) = (self.texts.len() as u32, Arc::<str>::from(text));
        self.numbers.insert(Arc::clone(&text), number);
        self.texts.push(text);
        number
    }

    pub fn get(&self, number: u32) -> &str {
        &self.texts[number as usize]
    }
}

#[derive(Debug)]
pub(crate) struct Program {
    pub(super) relations: PerRelation<RelationInfo>,
    pub(super) rules: PerRule<Rule>,
    /// Each stratum reads only those before it.
    pub(super) strata: Vec<Stratum>,
    pub(super) texts: Texts,
    pub(super) patterns: Vec<Pattern>,
    pub(super) matching: Relation,
    pub(super) most_slots: usize,
    /// How many relations come before those that a user's rules define.
    pub(super) built_in_relations: usize,
}

impl Program {
    /// Reads `sources` as one set of rules over the relations that the host supplies.
    pub fn parse(sources: &[Source<'_>], given: &[(&str, &[Column])]) -> Result<Self, Error> {
        Self::parse_layers(Layers { given, built_in: sources, reserved: &[], user: &[] })
    }

    pub fn parse_layers(layers: Layers<'_>) -> Result<Self, Error> {
        lower::lower(layers, None)?.finish()
    }

    /// Like [`Self::parse_layers`], with one more rule that collects the rows that fit `query`: an atom
    /// such as `calls("main", g)`, or the bare name of a relation. Its errors cite the file `query`.
    pub fn parse_with_query(layers: Layers<'_>, query: &str) -> Result<(Self, Query), Error> {
        let query = Source { file: "query", text: query };
        let program = lower::lower(layers, Some(query))?;
        let rule = program
            .rules
            .iter()
            .find(|rule| program.relations[rule.head.relation].origin == Origin::Answers);
        let rule = rule.expect("the query became a rule");
        let query = Query { asked: rule.body[0].relation, answers: rule.head.relation };
        Ok((program.finish()?, query))
    }

    fn finish(mut self) -> Result<Self, Error> {
        self.strata = strata::stratify(&self.relations, &mut self.rules)?;
        for rule in &mut self.rules {
            rule.plans = plan::plan(rule, &mut self.relations);
            self.most_slots = self.most_slots.max(rule.slot_count);
        }
        Ok(self)
    }

    /// The built-in relation of this name, even if it is shadowed, or else the user's.
    pub fn relation(&self, name: &str) -> Option<Relation> {
        self.relations.position(|info| info.origin == Origin::Written && info.name == name)
    }

    /// The relations that a user can name: the given ones, then those that the rules define.
    pub fn relations(&self) -> impl Iterator<Item = Relation> {
        let is_visible = |info: &RelationInfo| info.origin == Origin::Written && !info.is_shadowed;
        self.relations.indices().filter(move |&relation| is_visible(&self.relations[relation]))
    }

    /// Whether `relation` is given, or defined by the built-in rules.
    pub fn is_built_in(&self, relation: Relation) -> bool {
        relation < self.built_in_relations
    }

    pub fn name(&self, relation: Relation) -> &str {
        &self.relations[relation].name
    }

    pub fn columns(&self, relation: Relation) -> &[Column] {
        &self.relations[relation].columns
    }

    /// Whether the body of a rule, or the query, mentions `relation`.
    pub fn reads(&self, relation: Relation) -> bool {
        self.relations[relation].is_read
    }

    pub fn patterns(&self) -> &[Pattern] {
        &self.patterns
    }

    /// The relation of (symbol, position in [`Self::patterns`]) that the host supplies.
    pub fn matching(&self) -> Relation {
        self.matching
    }

    /// The facts written for a relation with one column of text.
    pub fn text_facts(&self, relation: Relation) -> Vec<String> {
        if self.columns(relation) != [Column::Text] {
            return Vec::new();
        }
        let rules = self.relations[relation].rules.iter().map(|&rule| &self.rules[rule]);
        rules
            .filter(|rule| rule.body.is_empty() && rule.comparisons.is_empty())
            .flat_map(|fact| &fact.constants)
            .map(|&(_, text)| self.texts.get(text).to_owned())
            .collect()
    }

    pub fn rule(&self, rule: RuleId) -> &RuleInfo {
        &self.rules[rule].info
    }

    /// The rules that someone wrote, in order, each with the relation that it adds to.
    pub fn written_rules(&self) -> impl Iterator<Item = (&RuleInfo, Relation)> {
        let written = self.rules.iter_enumerated().filter(|&(id, _)| self.is_written(id));
        written.map(|(_, rule)| (&rule.info, rule.head.relation))
    }

    pub(super) fn is_derived(&self, relation: Relation) -> bool {
        !self.relations[relation].rules.is_empty()
    }

    /// Whether someone wrote the rule, rather than the engine adding it.
    pub(super) fn is_written(&self, rule: RuleId) -> bool {
        let Rule { head, body, .. } = &self.rules[rule];
        let origin = |atom: &Atom| &self.relations[atom.relation].origin;
        *origin(head) == Origin::Written
            && body.iter().all(|atom| *origin(atom) != Origin::Supplied)
    }
}
