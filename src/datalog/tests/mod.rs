//! A small host for the tests: a few given relations, and five symbols with names.

mod arithmetic;
mod dialect;
mod generate;
mod graphs;
mod local;
mod naive;
mod numeric;
mod random;

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Column::{Integer, Symbol, Text};
use super::{Column, Engine, Error, Program, Relation, Source};

type Set = BTreeSet<Vec<u32>>;

const GIVEN: &[(&str, &[Column])] = &[
    ("root", &[Symbol]),
    ("calls", &[Symbol, Symbol]),
    ("feeds", &[Symbol, Integer, Symbol, Integer]),
    ("kind", &[Symbol, Text]),
    ("never", &[Symbol, Integer, Text]),
];
const ROOT: Relation = Relation::given(0);
const CALLS: Relation = Relation::given(1);

/// Two symbols share a name.
const NAMES: [&str; 5] = ["a", "b", "a", "c", "d"];

fn source(text: &str) -> Source<'_> {
    Source { file: "test.dl", text }
}

fn parse(text: &str) -> Result<Program, Error> {
    Program::parse(&[source(text)], GIVEN)
}

fn fits_glob(glob: &str, symbol: u32) -> bool {
    // The tests' globs are all character classes.
    glob.contains(NAMES[symbol as usize])
}

/// An engine that has been told which symbols fit the program's patterns.
fn host(program: impl Into<Arc<Program>>, tuple_limit: u64) -> Engine {
    let program = program.into();
    let mut engine = Engine::new(Arc::clone(&program), tuple_limit);
    for (number, pattern) in (0..).zip(program.patterns()) {
        for (symbol, name) in (0..).zip(NAMES) {
            if name == pattern.text || pattern.is_glob && fits_glob(&pattern.text, symbol) {
                engine.insert(program.matching(), &[symbol, number]);
            }
        }
    }
    engine
}

fn engine(rules: &str) -> Engine {
    host(parse(rules).unwrap(), u64::MAX)
}

/// Also checks that no row comes twice.
fn set<'a>(rows: impl Iterator<Item = &'a [u32]>) -> Set {
    let mut set = Set::new();
    for row in rows {
        assert!(set.insert(row.to_vec()), "{row:?} is listed twice");
    }
    set
}

fn named(engine: &Engine, name: &str) -> Relation {
    engine.program().relation(name).unwrap()
}

fn sorted_rows(engine: &Engine, name: &str) -> Vec<Vec<u32>> {
    set(engine.rows(named(engine, name))).into_iter().collect()
}

/// The rows of every relation, in the order of [`Program::relations`].
fn snapshot(engine: &Engine) -> Vec<Set> {
    engine.program().relations().map(|relation| set(engine.rows(relation))).collect()
}

fn assert_changed_since(engine: &Engine, before: &[Set], context: &str) {
    let program = engine.program();
    for ((relation, old), new) in program.relations().zip(before).zip(snapshot(engine)) {
        let expected = if program.is_derived(relation) { old ^ &new } else { Set::new() };
        assert_eq!(
            set(engine.changed(relation)),
            expected,
            "{}: {context}",
            program.name(relation)
        );
    }
}

/// The rows that a test is supplying.
#[derive(Default)]
struct Supply(BTreeSet<(Relation, Vec<u32>)>);

impl Supply {
    fn flip(&mut self, engine: &mut Engine, relation: Relation, row: &[u32]) {
        if self.0.insert((relation, row.to_vec())) {
            engine.insert(relation, row);
        } else {
            self.0.remove(&(relation, row.to_vec()));
            engine.remove(relation, row);
        }
    }

    fn load(&self, mut engine: Engine) -> Engine {
        for (relation, row) in &self.0 {
            engine.insert(*relation, row);
        }
        engine
    }
}
