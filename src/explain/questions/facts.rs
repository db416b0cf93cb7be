//! Runs a question's rules on the finished analysis. A relation that describes the program is
//! worked out only if a rule reads it.

use std::sync::Arc;

use super::Explainer;
use crate::analysis::module::Facts;
use crate::analysis::module::calls::{Likelihood, PossibleCall};
use crate::analysis::{map_all, rules};
use crate::datalog::{Engine, Program, Relation};
use crate::explain::graph::{Node, Retention};
use crate::explain::{Size, is_in_library};
use crate::ir::{Kind, SourcePosition, UseKind};
use crate::names::{self, Patterns};
use crate::{Error, ErrorKind};

/// A value of a row, before the engine has a number for it.
pub enum Cell {
    Symbol(Node),
    Site(usize),
    Integer(i64),
    Text(String),
}

impl Cell {
    fn count(count: u64) -> Self {
        Self::Integer(count.try_into().unwrap_or(i64::MAX))
    }
}

/// What the pointer analysis and the functions' demands gave the last engine.
const CARRIED_OVER: [Relation; 7] = [
    rules::PASSES,
    rules::HANDS_OUT,
    rules::IS_ABSOLUTE,
    rules::LEADS_TO,
    rules::READS,
    rules::HAS_SLOT,
    rules::HOLDS,
];

impl Explainer<'_> {
    /// Dead symbols have the facts of their first states. `also` chooses relations to work out
    /// although no rule reads them.
    pub(super) fn solve(
        &self,
        program: Arc<Program>,
        also: impl Fn(Relation) -> bool,
    ) -> Result<Facts, Error> {
        let mut facts = Facts::new(program.clone(), self.snapshot.tuple_limit());
        self.state_analysis(&mut facts);
        for relation in rules::descriptive().filter(|&it| program.needs(it) || also(it)) {
            for row in self.description(relation)? {
                self.state(&mut facts.engine, relation, row);
            }
        }
        let reach = rules::derived(&program, "reach");
        if also(rules::MAY_CALL) || program.concluded_from(rules::MAY_CALL).any(|it| it != reach) {
            self.state_possible_calls(&mut facts.engine)?;
        }
        facts.run().map_err(|error| error.naming(|cell| self.symbol(self.node_of(cell))))?;
        Ok(facts)
    }

    fn state_analysis(&self, facts: &mut Facts) {
        let patterns = facts.program.patterns().iter();
        let patterns = Patterns::new(patterns.map(|pattern| (&*pattern.text, pattern.is_glob)));
        let matches = self.each(|node| patterns.matching_any(self.header(node).own_names()));
        self.snapshot.solver().state_final_facts(facts);
        for (node, matches) in self.all().zip(matches) {
            facts.describe(self.id(node), self.header(node), &matches, true);
            // A function may have left its group before it died.
            let references = self.first_state(node).summary.references.iter();
            for &(kind, to) in references.filter(|_| !self.is_live(node)) {
                if kind == UseKind::Member && self.is_live(self.nodes[to]) {
                    facts.engine.remove(rules::MEMBER, &[self.id(node).raw(), to.raw()]);
                }
            }
        }
        let last = self.engine();
        // What the user's rules added is in the final states only if a later engine has had it.
        let additions = rules::roots_and_uses().filter(|_| !self.has_later_engine());
        for relation in additions.chain(CARRIED_OVER) {
            let is_carried = CARRIED_OVER.contains(&relation);
            let is_missing = !facts.program.is_derived(relation);
            let rows = last.rows(relation).filter(|_| is_missing);
            for row in rows.filter(|row| is_carried || self.is_added(relation, row)) {
                facts.engine.insert(relation, row);
            }
        }
    }

    fn state(&self, engine: &mut Engine, relation: Relation, row: Vec<Cell>) {
        let number = |cell| match cell {
            Cell::Symbol(node) => self.id(node).raw(),
            Cell::Site(site) => site as u32,
            Cell::Integer(value) => engine.integer(value),
            Cell::Text(text) => engine.text(&text),
        };
        let row: Vec<_> = row.into_iter().map(number).collect();
        engine.insert(relation, &row);
    }

    fn state_possible_calls(&self, engine: &mut Engine) -> Result<(), Error> {
        let possible = self.possible_calls()?;
        let mut count = 0;
        for calls in possible.calls.chunk_by(|a, b| a.caller == b.caller) {
            let caller = calls[0].caller;
            let stated = &self.state_of(self.nodes[caller]).summary.references;
            let targets = self.targets_of(calls.iter())?;
            self.count_rows(&mut count, targets.len(), "may_call")?;
            for target in targets.into_iter().map(|target| self.id(target)) {
                if stated.binary_search(&(UseKind::MayCall, target)).is_err() {
                    engine.insert(rules::MAY_CALL, &[caller.raw(), target.raw()]);
                }
            }
        }
        Ok(())
    }

    /// What the pointers allow any of these calls to enter, sorted.
    pub(super) fn targets_of<'c>(
        &self,
        calls: impl Iterator<Item = &'c PossibleCall>,
    ) -> Result<Vec<Node>, Error> {
        let all_sets = &self.possible_calls()?.sets;
        let calls = calls.filter(|call| call.likelihood == Likelihood::Possible);
        let sets = sorted(calls.map(|call| call.targets as usize));
        Ok(sorted(sets.into_iter().flat_map(|set| &all_sets[set]).map(|&id| self.nodes[id])))
    }

    /// For the relations that may have a row for each pair of functions.
    pub(super) fn count_rows(&self, count: &mut u64, more: usize, name: &str) -> Result<(), Error> {
        *count += more as u64;
        let limit = self.snapshot.tuple_limit();
        let message = || format!("`{name}` has more than the limit of {limit} tuples");
        if *count > limit { Err(Error::new(message()).of_kind(ErrorKind::Limit)) } else { Ok(()) }
    }

    fn description(&self, relation: Relation) -> Result<Vec<Vec<Cell>>, Error> {
        let text = |text: Option<String>| Vec::from_iter(text.map(|it| vec![Cell::Text(it)]));
        let count = |count: Option<u64>| Vec::from_iter(count.map(|it| vec![Cell::count(it)]));
        let holds = |holds: bool| Vec::from_iter(holds.then(Vec::new));
        let (snapshot, sizes) = (self.snapshot, self.sizes());
        let size = |part: fn(Size) -> Option<u64>| self.rows(|it| count(part(sizes[it as usize])));
        let retained = |part: fn(Size) -> u64| {
            let retention = Retention::new(self.graph(), sizes);
            self.rows(|node| count(self.is_live(node).then(|| part(retention.of(node)))))
        };
        Ok(match relation {
            rules::SIZE => size(|size| Some(size.code)),
            rules::DATA_SIZE => size(|size| Some(size.data)),
            rules::FLASH => size(|size| size.flash),
            rules::RAM => size(|size| size.ram),
            rules::RETAINED_SIZE => retained(|size| size.code),
            rules::RETAINED_DATA_SIZE => retained(|size| size.data),
            rules::STACK_FRAME => self.rows(|node| count(snapshot.stack_frame(self.id(node)))),
            rules::POSITION => self.rows(|node| count(Some(node.into()))),
            rules::STRING => self.rows(|node| text(snapshot.string(self.id(node)))),
            rules::SECTION => self.rows(|node| text(self.section_name(node))),
            rules::GENERIC => self.rows(|node| text(names::generic(&self.header(node).name))),
            rules::SOURCE => self.rows(|node| Vec::from_iter(self.source_of(node).map(place))),
            rules::IS_OWN => {
                let is_own = self.ownership();
                self.rows(|node| holds(is_own[node as usize]))
            }
            rules::IS_MUTABLE => self.rows(|node| {
                let (header, ram) = (self.header(node), sizes[node as usize].ram);
                holds(header.kind == Kind::Global && !header.immutable && ram != Some(0))
            }),
            rules::EXPORT => self.rows(|node| {
                let dropped = &snapshot.standing(self.id(node)).dropped_exports;
                let exports = self.header(node).exports.iter().zip(0..);
                let kept = exports.filter(|(_, at)| self.is_live(node) && !dropped.contains(at));
                kept.map(|(export, _)| vec![Cell::Text(export.name.to_string())]).collect()
            }),
            rules::USES_SYMBOL => self.rows(|node| {
                let summary = &self.state_of(node).summary;
                let plain = summary.references.iter().filter(|it| it.0 != UseKind::Member);
                let used = plain.map(|it| it.1).chain(summary.guarded.iter().map(|it| it.0));
                sorted(used).into_iter().map(|id| vec![Cell::Symbol(self.nodes[id])]).collect()
            }),
            _ => self.description_of_calls(relation)?,
        })
    }

    /// Each row that `rest` gives for a symbol, with that symbol in front.
    fn rows(&self, rest: impl Fn(Node) -> Vec<Vec<Cell>> + Sync) -> Vec<Vec<Cell>> {
        let rows_of = |node| {
            let mut rows = rest(node);
            rows.iter_mut().for_each(|row| row.insert(0, Cell::Symbol(node)));
            rows
        };
        self.each(rows_of).into_iter().flatten().collect()
    }

    pub(super) fn each<T: Send>(&self, work: impl Fn(Node) -> T + Sync) -> Vec<T> {
        map_all(&self.ids, |&id| work(self.nodes[id]))
    }

    fn section_name(&self, node: Node) -> Option<String> {
        let placed = self.section_of(node).and_then(|id| self.section(id)).map(|it| &it.name);
        placed.or(self.header(node).section.as_ref()).map(|name| name.to_string())
    }

    fn source_of(&self, node: Node) -> Option<SourcePosition> {
        let is_defined = !matches!(self.header(node).kind, Kind::Declaration | Kind::Dispatch);
        is_defined.then(|| self.snapshot.origin(self.id(node), None).frames.pop())?
    }

    /// Whether each symbol is in source that the user can edit. If debug info shows no such
    /// source at all, names have to tell.
    pub(super) fn ownership(&self) -> Vec<bool> {
        let by_source = self.each(|node| Some(!is_in_library(&self.source_of(node)?.file)));
        let goes_by_name = !by_source.contains(&Some(true));
        self.each(|node| {
            let header = self.header(node);
            by_source[node as usize].unwrap_or_else(|| {
                goes_by_name && header.kind == Kind::Function && !names::is_reserved(&header.name)
            })
        })
    }
}

pub fn place(source: SourcePosition) -> Vec<Cell> {
    vec![Cell::Text(source.file), Cell::Integer(source.line.into())]
}

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<_> = items.collect();
    items.sort_unstable();
    items.dedup();
    items
}
