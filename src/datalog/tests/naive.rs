//! The meaning of a generated program, straight from its syntax: try every value for every
//! variable. It shares only the parser with the engine.

use std::collections::BTreeMap;

use super::super::expression::{Comparator, Comparison};
use super::super::parser;
use super::super::proof::Step;
use super::super::syntax::{Atom, Clause, Term, Value};
use super::super::{Absence, Cell, Proof};
use super::generate::{TEXTS, domain, variables};
use super::{Column, NAMES, Program, Relation, Set, Supply, fits_glob, source};

/// For each relation, its rows with the least height of a proof.
type Model = BTreeMap<Relation, BTreeMap<Vec<u32>, usize>>;
type Assignment<'a> = [(&'a str, u32)];

pub(super) struct Naive<'a> {
    program: &'a Program,
    clauses: Vec<Clause<'a>>,
    given: Model,
    model: Model,
}

fn type_of(variable: &str) -> Column {
    let mut types = [Column::Symbol, Column::Integer, Column::Text].into_iter();
    types.find(|&column| variables(column).contains(&variable)).unwrap()
}

fn all_rows(columns: impl Iterator<Item = Column>) -> Vec<Vec<u32>> {
    columns.fold(vec![Vec::new()], |rows, column| {
        let longer =
            |row: Vec<u32>| domain(column).iter().map(move |&value| [&row[..], &[value]].concat());
        rows.into_iter().flat_map(longer).collect()
    })
}

fn assignments<'a>(clause: &'a Clause<'_>) -> impl Iterator<Item = Vec<(&'a str, u32)>> {
    let mut names: Vec<&str> = clause.body.terms().filter_map(Term::variable).collect();
    names.sort_unstable();
    names.dedup();
    let rows = all_rows(names.iter().map(|name| type_of(name)));
    rows.into_iter().map(move |row| names.iter().copied().zip(row).collect())
}

fn value_of(variable: &str, assignment: &Assignment<'_>) -> u32 {
    assignment.iter().find(|entry| entry.0 == variable).unwrap().1
}

fn term_fits(term: &Term<'_>, column: Column, value: u32, assignment: &Assignment<'_>) -> bool {
    match &term.value {
        Value::Wildcard => true,
        Value::Variable(name) => value_of(name, assignment) == value,
        Value::Integer(number) => *number == i64::from(value),
        Value::String(name) if column == Column::Symbol => NAMES[value as usize] == name,
        Value::String(text) => TEXTS[value as usize] == text,
    }
}

impl<'a> Naive<'a> {
    pub fn new(program: &'a Program, text: &'a str, levels: &[u32], supply: &Supply) -> Self {
        let mut given: Model =
            program.relations().map(|relation| (relation, BTreeMap::new())).collect();
        for (relation, row) in &supply.0 {
            given.entry(*relation).or_default().insert(row.clone(), 0);
        }
        let clauses = parser::clauses(source(text)).unwrap();
        let mut naive = Self { program, clauses, model: given.clone(), given };
        for level in 0..=*levels.iter().max().unwrap() {
            naive.model = naive.close(naive.model.clone(), |clause| levels[clause] == level);
        }
        // With the negations decided, one run over all levels gives the heights.
        naive.model = naive.close(naive.given.clone(), |_| true);
        naive
    }

    pub fn snapshot(&self) -> Vec<Set> {
        self.model.values().map(|rows| rows.keys().cloned().collect()).collect()
    }

    fn close(&self, mut known: Model, is_active: impl Fn(usize) -> bool) -> Model {
        for height in 1.. {
            let before = known.clone();
            for (_, clause) in self.clauses.iter().enumerate().filter(|(at, _)| is_active(*at)) {
                let head = self.relation(&clause.head);
                let rows = all_rows(self.program.columns(head).iter().copied());
                for assignment in assignments(clause).filter(|a| self.holds(clause, a, &before)) {
                    for row in rows.iter().filter(|row| self.fits(&clause.head, row, &assignment)) {
                        known.entry(head).or_default().entry(row.clone()).or_insert(height);
                    }
                }
            }
            if known == before {
                break;
            }
        }
        known
    }

    fn relation(&self, atom: &Atom<'_>) -> Relation {
        self.program.relation(atom.name).unwrap()
    }

    fn fits(&self, atom: &Atom<'_>, row: &[u32], assignment: &Assignment<'_>) -> bool {
        let mut cells = atom.terms.iter().zip(self.program.columns(self.relation(atom))).zip(row);
        cells.all(|((term, &column), &value)| term_fits(term, column, value, assignment))
    }

    fn holds(&self, clause: &Clause<'_>, assignment: &Assignment<'_>, known: &Model) -> bool {
        let is_met = |atom: &Atom<'_>| match &atom.terms[..] {
            [symbol, Term { value: Value::String(glob), .. }] if atom.name == "matches" => {
                fits_glob(glob, value_of(symbol.variable().unwrap(), assignment))
            }
            _ => {
                let model = if atom.negated { &self.model } else { known };
                model[&self.relation(atom)].keys().any(|row| self.fits(atom, row, assignment))
            }
        };
        let compares = |comparison: &Comparison<Term<'_>>| {
            let [left, right] = comparison.as_equality().unwrap();
            let (name, other) = left
                .variable()
                .map_or_else(|| (right.variable().unwrap(), left), |name| (name, right));
            term_fits(other, type_of(name), value_of(name, assignment), assignment)
                == (comparison.comparator == Comparator::Equal)
        };
        clause.body.comparisons().all(compares)
            && clause.body.atoms.iter().all(|atom| is_met(atom) != atom.negated)
    }

    /// Checks each step against its rule, and that no proof is lower.
    pub fn check(&self, proof: &Proof, relation: Relation, row: &[u32]) {
        let mut heights: Vec<usize> = Vec::new();
        for step in &proof.steps {
            let above_premises = step.premises.iter().map(|&premise| heights[premise] + 1).max();
            heights.push(above_premises.unwrap_or(usize::from(step.rule.is_some())));
            assert!(self.is_valid(step, proof), "{step:?} in {proof:?}");
        }
        let conclusion = proof.steps.last().unwrap();
        assert_eq!((conclusion.relation, &conclusion.row[..]), (relation, row));
        assert_eq!(heights.last(), self.model[&relation].get(row));
    }

    fn is_valid(&self, step: &Step, proof: &Proof) -> bool {
        let matching = self.program.matching();
        let Some(rule) = step.rule else {
            return step.relation == matching || self.given[&step.relation].contains_key(&step.row);
        };
        let clause = &self.clauses[self.program.rule(rule).line as usize - 1];
        let atoms = |negated| {
            clause
                .body
                .atoms
                .iter()
                .filter(move |atom| atom.negated == negated && atom.name != "matches")
        };
        let premises = step.premises.iter().map(|&premise| &proof.steps[premise]);
        let premises: Vec<&Step> =
            premises.filter(|premise| premise.relation != matching).collect();
        let absences: Vec<&Absence> =
            step.negated.iter().filter(|absence| absence.relation != matching).collect();
        let is_instance = |assignment: Vec<(&str, u32)>| {
            let shows = |(atom, step): (&Atom<'_>, &Step)| {
                self.relation(atom) == step.relation && self.fits(atom, &step.row, &assignment)
            };
            shows((&clause.head, step))
                && atoms(false).zip(premises.iter().copied()).all(shows)
                && atoms(true)
                    .zip(&absences)
                    .all(|(atom, absence)| self.states(absence, atom, &assignment))
                && self.holds(clause, &assignment, &self.model)
        };
        (atoms(false).count(), atoms(true).count()) == (premises.len(), absences.len())
            && assignments(clause).any(is_instance)
    }

    fn states(&self, absence: &Absence, atom: &Atom<'_>, assignment: &Assignment<'_>) -> bool {
        let agrees = |(term, cell): (&Term<'_>, &Cell)| match (&term.value, *cell) {
            (Value::Wildcard, cell) => cell == Cell::Any,
            (Value::String(name), Cell::Named(at)) => {
                self.program.patterns()[at as usize].text == *name
            }
            (_, Cell::Value(value)) => term_fits(term, Column::Text, value, assignment),
            _ => false,
        };
        absence.relation == self.relation(atom) && atom.terms.iter().zip(&absence.cells).all(agrees)
    }
}
