//! The rows of a program's relations, and the choice between deriving them afresh and
//! maintaining them.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::error::Error;
use super::evaluate::Evaluation;
use super::grounding::Grounding;
use super::program::Program;
use super::proof::{self, Proof};
use super::relation::{GroundAtom, Origin, PerRelation, Relation};
use super::rows::Rows;
use super::rule::RuleStats;
use super::store::{Stop, Store, no_rows};
use super::strata::Stratum;
use super::support::Supports;
use super::table::Table;
use super::value::{Column, Texts};

/// Building the supports and all indices costs several reruns. After this many reruns for small
/// batches, more are likely enough to pay for it.
const RERUNS_BEFORE_MAINTAINING: u32 = 12;
/// A batch is small if it has at most this many rows, or a quarter as many as are given.
const SMALL_BATCH: u64 = 1024;
/// Keeps row ids within 32 bits.
const HIGHEST_LIMIT: u64 = 1 << 31;

#[derive(Clone, Debug)]
enum State {
    New,
    Current,
    Failed(Error),
}

/// A change to the rows, for [`Engine::suppose`].
#[derive(Clone, Default)]
pub(crate) struct Hypothesis {
    /// The symbols that no given row may mention.
    pub gone: FxHashSet<u32>,
    /// The rows that do not hold, whether they are given or derived.
    pub retracted: FxHashSet<GroundAtom>,
    /// Further given rows.
    pub added: Vec<GroundAtom>,
}

/// Runs a [`Program`]. Every answer is as of the last [`Self::run`], and means nothing if that
/// one failed.
#[derive(Clone, Debug)]
pub(crate) struct Engine {
    program: Arc<Program>,
    texts: Texts,
    store: Store,
    inserted: PerRelation<Rows>,
    removed: PerRelation<Rows>,
    /// The rows in `inserted` and `removed` together.
    pending: u64,
    tuple_limit: u64,
    state: State,
    small_reruns: u32,
}

impl Engine {
    /// Rules may derive `tuple_limit` rows in all. The host's rows do not count.
    pub fn new(program: Arc<Program>, tuple_limit: u64) -> Self {
        let mut engine = Self::empty(Arc::clone(&program), tuple_limit);
        (0..program.texts.len()).for_each(|number| _ = engine.text(program.texts.get(number)));
        engine
    }

    fn empty(program: Arc<Program>, tuple_limit: u64) -> Self {
        Self {
            texts: Texts::default(),
            store: Store::new(&program),
            inserted: no_rows(&program),
            removed: no_rows(&program),
            pending: 0,
            tuple_limit: tuple_limit.min(HIGHEST_LIMIT),
            state: State::New,
            small_reruns: 0,
            program,
        }
    }

    pub fn program(&self) -> &Arc<Program> {
        &self.program
    }

    /// The number that stands for `text` in a column of text.
    pub fn text(&mut self, text: &str) -> u32 {
        let (known, number) = (self.texts.len(), self.texts.number(text));
        for glob in (0..self.program.text_globs.len()).filter(|_| number == known) {
            if self.program.text_globs[glob].is_match(text) {
                self.insert(self.program.text_matching, &[number, glob as u32]);
            }
        }
        number
    }

    /// The cell that stands for `value` in a column of integers.
    pub fn integer(&mut self, value: i64) -> u32 {
        self.store.join.integers.cell(value)
    }

    pub fn integer_of(&self, cell: u32) -> i64 {
        self.store.join.integers.value(cell)
    }

    pub fn text_of(&self, number: u32) -> &str {
        self.texts.get(number)
    }

    /// Supplies a row of a given relation. The host must not be supplying it already.
    #[inline]
    pub fn insert(&mut self, relation: Relation, row: &[u32]) {
        let input = self.note_change(relation, row);
        self.inserted[input].extend([row]);
    }

    /// Withdraws a row that the host has supplied.
    pub fn remove(&mut self, relation: Relation, row: &[u32]) {
        let input = self.note_change(relation, row);
        self.removed[input].extend([row]);
    }

    #[inline]
    fn note_change(&mut self, relation: Relation, row: &[u32]) -> Relation {
        let info = &self.program.relations[relation];
        assert_eq!(row.len(), info.columns.len(), "the width of a row of `{}`", info.name);
        self.pending += 1;
        info.input.expect("the host changes only given relations")
    }

    /// Brings every relation up to date with the rows inserted and removed so far.
    ///
    /// Fails past the tuple limit, or if a computation has no result. A later call can succeed again.
    pub fn run(&mut self) -> Result<(), Error> {
        match &self.state {
            State::Failed(error) if self.pending == 0 => return Err(error.clone()),
            State::Current => self.store.flips.iter_mut().for_each(Rows::clear),
            State::New | State::Failed(_) => {}
        }
        let outcome = match self.state {
            State::Current if self.pending == 0 => Ok(()),
            State::Current => self.update(),
            State::New | State::Failed(_) => self.rerun(true),
        };
        self.pending = 0;
        let outcome = outcome.map_err(|stop| self.describe(stop));
        self.state = outcome.clone().map_or_else(State::Failed, |()| State::Current);
        outcome
    }

    fn describe(&self, stop: Stop) -> Error {
        let (Stop::Limit(id) | Stop::Undefined(id, _) | Stop::Diverges(id, _)) = stop;
        let rule = self.program.rule(id);
        let text = rule.text.split_whitespace().collect::<Vec<_>>().join(" ");
        match stop {
            Stop::Limit(_) => {
                let limit = self.tuple_limit;
                let message =
                    format!("the rules derive more than the limit of {limit} tuples, at `{text}`");
                Error { is_limit: true, ..rule.error(message) }
            }
            Stop::Undefined(_, undefined) => rule.error(format!("{undefined}, at `{text}`")),
            Stop::Diverges(_, cycle) => {
                let name = self.program.name(self.program.rules[id].head.relation);
                let message = format!(
                    "`{name}` would count for ever, so bound its number or leave out cycles: this rule goes round one"
                );
                Error { cycle, ..rule.error(message) }
            }
        }
    }

    /// Builds the supports and indices that maintenance needs: now, or in the next
    /// [`Self::run`] if there is no result yet.
    pub fn expect_changes(&mut self) {
        if self.store.supports.is_some() {
            return;
        }
        self.store.supports = Some(Supports::new(&self.program));
        if matches!(self.state, State::Current) {
            self.derive(None).expect("the same rows gave a result before");
        }
    }

    fn update(&mut self) -> Result<(), Stop> {
        let is_small = self.pending <= SMALL_BATCH || self.pending <= self.given_rows() / 4;
        if is_small && self.store.supports.is_some() {
            // Insertion comes before deletion, so only a rerun can tell whether an error is real.
            let fits = self.maintain().is_ok() && self.store.room >= 0;
            return if fits { Ok(()) } else { self.rerun(true) };
        }
        self.small_reruns += u32::from(is_small);
        let starts_maintaining = is_small && self.small_reruns > RERUNS_BEFORE_MAINTAINING;
        if starts_maintaining {
            self.store.supports = Some(Supports::new(&self.program));
        }
        self.rerun(starts_maintaining)
    }

    fn given_rows(&self) -> u64 {
        let inputs = self.program.relations.iter().filter_map(|relation| relation.input);
        inputs.map(|input| self.store.tables[input].len()).sum()
    }

    fn maintain(&mut self) -> Result<(), Stop> {
        let (program, store) = (&*self.program, &mut self.store);
        for input in program.relations.iter().filter_map(|relation| relation.input) {
            let (inserted, removed) = (&mut self.inserted[input], &mut self.removed[input]);
            if inserted.is_empty() && removed.is_empty() {
                continue;
            }
            let (table, flips) = (&mut store.tables[input], &mut store.flips[input]);
            flips.extend(inserted.iter().chain(removed.iter()));
            inserted.clear();
            removed.clear();
            flips.cancel_pairs();
            store.room -= copies(program, input, table);
            flips.iter().for_each(|row| table.flip(row));
            store.room += copies(program, input, table);
        }
        for stratum in &program.strata {
            if reads_any(stratum, |input| !store.flips[input].is_empty()) {
                Evaluation::new(program, stratum, store).maintain()?;
            }
        }
        Ok(())
    }

    /// Derives afresh either everything, or the strata that the pending rows affect.
    fn rerun(&mut self, everything: bool) -> Result<(), Stop> {
        let flips_logged: Vec<Relation> =
            self.store.flips.indices().filter(|&r| !self.store.flips[r].is_empty()).collect();
        let touched = self.program.relations.indices().map(|input| self.reload(input)).collect();
        self.derive((!everything).then_some(&touched))?;
        // An attempt that failed has left its flips in the log.
        for relation in flips_logged {
            self.store.flips[relation].cancel_pairs();
        }
        Ok(())
    }

    /// Applies the pending rows of `input` without an index, and says whether there were any.
    fn reload(&mut self, input: Relation) -> bool {
        let (mut rows, removed) = (self.inserted[input].take(), self.removed[input].take());
        if rows.is_empty() && removed.is_empty() {
            return false;
        }
        let table = &mut self.store.tables[input];
        if !table.is_empty() || !removed.is_empty() {
            let mut removals = FxHashMap::<&[u32], u32>::default();
            removed.iter().for_each(|row| *removals.entry(row).or_default() += 1);
            let inserted = rows.take();
            rows.extend(table.iter().chain(inserted.iter()).filter(|row| {
                let owed = removals.get_mut(*row).filter(|count| **count > 0);
                owed.map(|count| *count -= 1).is_none()
            }));
        }
        *table = Table::new(rows, &self.program.relations[input].keys);
        true
    }

    fn derive(&mut self, touched: Option<&PerRelation<bool>>) -> Result<(), Stop> {
        let (program, store) = (&*self.program, &mut self.store);
        let tables = store.tables.iter_enumerated();
        let copied: i64 = tables.map(|(relation, table)| copies(program, relation, table)).sum();
        store.room = self.tuple_limit as i64 + copied;
        for stratum in &program.strata {
            let is_current = touched.is_some_and(|touched| {
                !reads_any(stratum, |input| touched[input] || !store.flips[input].is_empty())
            });
            let size = store.weight_of(program, stratum);
            if is_current && size <= store.room {
                store.room -= size;
            } else {
                Evaluation::new(program, stratum, store).rerun()?;
            }
        }
        if let Some(supports) = &store.supports {
            supports.build_indices();
            store.tables.iter().for_each(Table::build_indices);
        }
        Ok(())
    }

    pub fn contains(&self, relation: Relation, row: &[u32]) -> bool {
        self.store.tables[relation].contains(row)
    }

    /// The order depends on the history of changes.
    pub fn rows(&self, relation: Relation) -> impl Iterator<Item = &[u32]> {
        self.store.tables[relation].iter()
    }

    /// The rows of a derived relation that came or went between the last two successful calls of
    /// [`Self::run`]. After the first, that is all of them. Empty if no rule derives `relation`.
    pub fn changed(&self, relation: Relation) -> impl Iterator<Item = &[u32]> {
        let is_derived = self.program.is_derived(relation);
        self.store.flips[relation].iter().take_while(move |_| is_derived)
    }

    /// Whether the host supplies this row, as opposed to a rule deriving it.
    pub fn is_supplied(&self, relation: Relation, row: &[u32]) -> bool {
        self.program.relations[relation].input.is_some_and(|input| self.contains(input, row))
    }

    /// A derivation of least height, if the row is there. Equal rows give equal proofs.
    pub fn proof(&self, relation: Relation, row: &[u32]) -> Option<Proof> {
        let is_sound = matches!(self.state, State::Current) && self.contains(relation, row);
        is_sound.then(|| proof::prove(&self.program, &self.store, relation, row))?
    }

    /// The ground instances of the rules for `goal`, a set of symbols. Where there is a choice
    /// between instances, the symbols with the lower `rank` win.
    pub fn ground(&self, goal: Relation, rank: impl Fn(u32) -> u32) -> Grounding<'_> {
        Grounding::new(&self.program, &self.store, goal, &rank)
    }

    /// What would hold of `goal`, and of the relations that it depends on, after a change. The
    /// copy only answers questions about those.
    pub fn suppose(&self, goal: Relation, change: &Hypothesis) -> Result<Self, Error> {
        let (program, mut copy) = (&*self.program, Self::empty(Arc::clone(&self.program), 0));
        let is_needed = program.dependencies(&[goal]);
        copy.store.join.integers = self.store.join.integers.clone();
        copy.store.retracted = change.retracted.clone();
        copy.store.room = (self.tuple_limit + self.given_rows()) as i64;
        for (relation, info) in program.relations.iter_enumerated().filter(|it| is_needed[it.0]) {
            let Some(input) = info.input else { continue };
            let stays = |row: &&[u32]| {
                let mut cells = info.columns.iter().zip(*row);
                !cells.any(|(&column, cell)| column == Column::Symbol && change.gone.contains(cell))
                    && !change.retracted.contains(&(relation, (*row).into()))
            };
            let added = change.added.iter().filter(|it| it.0 == relation).map(|it| &it.1[..]);
            let added = added.filter(|row| !self.contains(input, row));
            copy.inserted[input].extend(self.rows(input).filter(stays).chain(added));
            copy.reload(input);
        }
        for stratum in program.strata.iter().filter(|stratum| is_needed[stratum.relations[0]]) {
            let outcome = Evaluation::new(program, stratum, &mut copy.store).rerun();
            outcome.map_err(|stop| self.describe(stop))?;
        }
        Ok(copy)
    }

    /// For a copy that should count only its own work.
    pub fn reset_stats(&mut self) {
        for stats in &mut self.store.stats {
            (stats.time, stats.rounds, stats.tuples) = Default::default();
        }
    }

    /// The cost of each written rule since the engine was made.
    pub fn stats(&self) -> Vec<RuleStats> {
        self.store
            .stats
            .iter()
            .filter(|stats| self.program.is_written(stats.rule))
            .copied()
            .collect()
    }
}

fn reads_any(stratum: &Stratum, wanted: impl Fn(Relation) -> bool) -> bool {
    stratum.inputs.iter().any(|&(input, _)| wanted(input))
}

/// How many of the host's rows in `table` are copied by a rule, which the limit must not count.
fn copies(program: &Program, relation: Relation, table: &Table) -> i64 {
    match program.relations[relation].origin {
        Origin::Supplied => table.len() as i64,
        _ => 0,
    }
}
