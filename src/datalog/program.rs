//! A checked and planned set of rules.

use globset::GlobMatcher;

use super::error::Error;
use super::lower::{self, Layers, Lowered, Pattern, Query};
use super::relation::{Origin, PerRelation, PerRule, Relation, RelationInfo, RuleId};
use super::rule::{Atom, Rule, RuleInfo};
use super::strata::{self, Stratum};
use super::syntax::Source;
use super::value::{Column, Integers, Texts};
use super::{counters, planner};

#[derive(Debug)]
pub(crate) struct Program {
    pub(super) relations: PerRelation<RelationInfo>,
    pub(super) rules: PerRule<Rule>,
    /// Each stratum reads only those before it.
    pub(super) strata: Vec<Stratum>,
    /// The constants of the rules.
    pub(super) texts: Texts,
    pub(super) integers: Integers,
    patterns: Vec<Pattern>,
    matching: Relation,
    /// The globs that `matches` tries on text, and the relation of (text, position of a glob).
    pub(super) text_globs: Vec<GlobMatcher>,
    pub(super) text_matching: Relation,
    pub(super) most_slots: usize,
    /// How many relations come before those that a user's rules define.
    built_in_relations: usize,
}

impl Program {
    /// Reads `sources` as one set of rules over the relations that the host supplies.
    pub fn parse(sources: &[Source<'_>], given: &[(&str, &[Column])]) -> Result<Self, Error> {
        Self::parse_layers(Layers { given, built_in: sources, reserved: &[], user: &[] })
    }

    pub fn parse_layers(layers: Layers<'_>) -> Result<Self, Error> {
        Self::plan(lower::lower(layers, None)?)
    }

    /// Like [`Self::parse_layers`], with one more rule that collects the answers to `query`: some
    /// conditions, or the bare name of a relation. Its errors cite the file `query`. Only the rules
    /// that the answers depend on will run.
    pub fn parse_with_query(layers: Layers<'_>, query: &str) -> Result<(Self, Query), Error> {
        let mut lowered = lower::lower(layers, Some(Source { file: "query", text: query }))?;
        let query = lowered.query.take().expect("the query became a rule");
        let mut program = Self::plan(lowered)?;
        program.restrict_to(&[query.answers]);
        Ok((program, query))
    }

    fn plan(lowered: Lowered) -> Result<Self, Error> {
        let Lowered { mut relations, mut rules, .. } = lowered;
        let strata = strata::stratify(&relations, &mut rules)?;
        for rule in &mut rules {
            counters::mark(rule, &relations);
            rule.plans = planner::plan(rule, &mut relations);
        }
        Ok(Self {
            most_slots: rules.iter().map(|rule| rule.slot_count).max().unwrap_or(0),
            relations,
            rules,
            strata,
            texts: lowered.texts,
            integers: lowered.integers,
            patterns: lowered.patterns,
            matching: lowered.matching,
            text_globs: lowered.text_globs,
            text_matching: lowered.text_matching,
            built_in_relations: lowered.built_in_relations,
        })
    }

    /// Leaves out the rules that none of `goals` depends on. Their relations stay empty.
    pub fn restrict_to(&mut self, goals: &[Relation]) {
        let is_needed = self.dependencies(goals);
        self.strata.retain(|stratum| is_needed[stratum.relations[0]]);
    }

    /// Whether each relation is among `goals`, or one of them depends on it.
    pub(super) fn dependencies(&self, goals: &[Relation]) -> PerRelation<bool> {
        let mut is_needed = index_vec::index_vec![false; self.relations.len()];
        goals.iter().for_each(|&goal| is_needed[goal] = true);
        for stratum in self.strata.iter().rev() {
            if stratum.relations.iter().any(|&relation| is_needed[relation]) {
                stratum.relations.iter().for_each(|&relation| is_needed[relation] = true);
                stratum.inputs.iter().for_each(|&(input, _)| is_needed[input] = true);
            }
        }
        is_needed
    }

    /// Whether a rule that will run reads `relation`.
    pub fn needs(&self, relation: Relation) -> bool {
        self.strata.iter().any(|stratum| stratum.inputs.iter().any(|input| input.0 == relation))
    }

    /// The heads of the rules that will run and that read `relation`.
    pub fn concluded_from(&self, relation: Relation) -> impl Iterator<Item = Relation> {
        let rules = self.strata.iter().flat_map(|stratum| &stratum.rules);
        let reading = rules.filter(move |&&id| {
            let mut atoms = self.rules[id].body.iter().chain(self.rules[id].aggregated_atoms());
            atoms.any(|atom| atom.relation == relation)
        });
        reading.map(|&id| self.rules[id].head.relation)
    }

    /// For each relation, a rule behind it that reads one that `is_marked`, with that one.
    pub fn trace(
        &self,
        is_marked: impl Fn(Relation) -> bool,
    ) -> index_vec::IndexVec<Relation, Option<(RuleId, Relation)>> {
        let mut marks = index_vec::index_vec![None; self.relations.len()];
        for stratum in &self.strata {
            let own = stratum.rules.iter().find_map(|&id| {
                let rule = &self.rules[id];
                let mut atoms = rule.body.iter().chain(rule.aggregated_atoms());
                Some((id, atoms.find(|atom| is_marked(atom.relation))?.relation))
            });
            let mark = own.or_else(|| stratum.inputs.iter().find_map(|&(input, _)| marks[input]));
            stratum.relations.iter().for_each(|&relation| marks[relation] = mark);
        }
        marks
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

    /// Whether `relation` only says what fits a name or glob.
    pub fn is_matching(&self, relation: Relation) -> bool {
        self.relations[relation].origin == Origin::Matching
    }

    /// The facts written for a relation with one column of text.
    pub fn text_facts(&self, relation: Relation) -> Vec<String> {
        if self.columns(relation) != [Column::Text] {
            return Vec::new();
        }
        let rules = self.relations[relation].rules.iter().map(|&rule| &self.rules[rule]);
        rules
            .filter(|rule| rule.body.is_empty() && rule.constraints.is_empty())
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

    pub fn is_derived(&self, relation: Relation) -> bool {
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
