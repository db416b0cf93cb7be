//! One stored derivation, its support, for each derived row. The supports are well founded: they
//! form no cycle, so a row whose support still holds does not depend on itself.

use super::index::Key;
use super::join::Tables;
use super::program::Program;
use super::relation::{PerRelation, PerRule, Relation, RuleId};
use super::rows::{RowId, Rows, project};
use super::rule::{Atom, Rule};
use super::strata::{Stratum, Use};
use super::table::Table;

/// A row of a relation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Fact {
    pub relation: Relation,
    pub row: RowId,
}

impl Fact {
    /// The row that `atom` stands for in a derivation that holds.
    pub fn of(atom: &Atom, slots: &[u32], tables: &Tables) -> Self {
        let row = tables[atom.relation].find(atom.values(slots));
        Self {
            relation: atom.relation,
            row: row.expect("a derivation mentions only rows that exist"),
        }
    }
}

/// Never less than the rank of a premise in the same stratum, so that a row of lower rank cannot
/// depend on this one.
pub(super) type Rank = u64;

/// How far a new row ranks above its premises. A repair can then rank other rows in between.
const RANK_GAP: Rank = 1 << 32;

#[derive(Clone, Copy, Debug, Default)]
struct Support {
    /// A rule and a row of its derivations. None between losing a support and finding another.
    derivation: Option<(RuleId, RowId)>,
    rank: Rank,
}

#[derive(Clone, Debug)]
pub(super) struct Supports {
    of: PerRelation<Vec<Support>>,
    /// The slots of the derivations in use, with one index for each condition of the rule.
    derivations: PerRule<Table>,
}

fn no_derivations(program: &Program, rule: &Rule) -> Table {
    let key = |atom: &Atom| {
        Key::new(atom.columns.clone(), program.columns(atom.relation)).moved_to(atom.slots.clone())
    };
    Table::new(Rows::new(rule.slot_count), &rule.body.iter().map(key).collect::<Vec<_>>())
}

impl Supports {
    pub fn new(program: &Program) -> Self {
        Self {
            of: program.relations.iter().map(|_| Vec::new()).collect(),
            derivations: program.rules.iter().map(|rule| no_derivations(program, rule)).collect(),
        }
    }

    pub fn build_indices(&self) {
        self.derivations.iter().for_each(Table::build_indices);
    }

    pub fn forget(&mut self, program: &Program, stratum: &Stratum) {
        for &relation in &stratum.relations {
            self.of[relation].clear();
        }
        for &rule in &stratum.rules {
            self.derivations[rule] = no_derivations(program, &program.rules[rule]);
        }
    }

    fn get(&self, fact: Fact) -> Support {
        self.of[fact.relation][fact.row as usize]
    }

    fn get_mut(&mut self, fact: Fact) -> &mut Support {
        &mut self.of[fact.relation][fact.row as usize]
    }

    pub fn rank(&self, fact: Fact) -> Rank {
        self.get(fact).rank
    }

    pub fn lower_rank(&mut self, fact: Fact, rank: Rank) {
        self.get_mut(fact).rank = rank;
    }

    /// The rule and slots that support `fact`, unless it has lost them.
    pub fn derivation(&self, fact: Fact) -> Option<(RuleId, &[u32])> {
        let (rule, row) = self.get(fact).derivation?;
        Some((rule, self.derivations[rule].row(row)))
    }

    /// Supports a new row by the derivation that found it.
    pub fn record(
        &mut self,
        program: &Program,
        tables: &Tables,
        row: RowId,
        id: RuleId,
        slots: &[u32],
    ) {
        let rule = &program.rules[id];
        let ranks = rule.recursive_atoms().map(|atom| self.rank(Fact::of(atom, slots, tables)));
        let rank = ranks.max().unwrap_or(0).saturating_add(RANK_GAP);
        let fact = Fact { relation: rule.head.relation, row };
        let supports = &mut self.of[fact.relation];
        supports.resize(supports.len().max(row as usize + 1), Support::default());
        supports[row as usize].rank = rank;
        self.attach(fact, id, &slots[..rule.slot_count]);
    }

    pub fn attach(&mut self, fact: Fact, rule: RuleId, slots: &[u32]) {
        let row = self.derivations[rule].add(slots.iter().copied());
        self.get_mut(fact).derivation = Some((rule, row));
    }

    /// Takes the support from each fact in whose derivation the condition `used` stands for `row`,
    /// and reports the fact with its rank.
    pub fn detach_dependants(
        &mut self,
        program: &Program,
        tables: &Tables,
        used: Use,
        row: &[u32],
        mut report: impl FnMut(Rank, Fact),
    ) {
        let rule = &program.rules[used.rule];
        let key = project(row, &rule.body[used.atom].columns);
        while let Some(derivation) = self.derivations[used.rule].index(used.atom).first(key.clone())
        {
            let fact = Fact::of(&rule.head, self.derivations[used.rule].row(derivation), tables);
            self.derivations[used.rule].remove(derivation);
            self.get_mut(fact).derivation = None;
            report(self.rank(fact), fact);
        }
    }
}
