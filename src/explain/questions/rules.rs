//! The rows of relations.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Explainer;
use crate::analysis::module::Facts;
use crate::analysis::{map_all, rules};
use crate::datalog::{self, Engine, Program, Relation};
use crate::explain::graph::Node;
use crate::explain::{Column, Table, Value};
use crate::ir::{Kind, Linkage, SymbolId, UseKind};
use crate::names::Patterns;
use crate::{Error, Position};

impl Explainer<'_> {
    /// A warning for each name or glob in the user's rules that fits no symbol.
    pub(crate) fn unmatched_in_rules(&self) -> Vec<Error> {
        self.unmatched(self.snapshot.solver().first_facts(), 0)
    }

    /// Of the patterns from the position `first` on.
    fn unmatched(&self, facts: &Facts, first: usize) -> Vec<Error> {
        // Each suggestion takes a pass over all names.
        const SUGGESTIONS: usize = 5;
        let patterns = facts.program.patterns();
        let mut is_matched = vec![false; patterns.len()];
        facts
            .engine
            .rows(facts.program.matching())
            .for_each(|row| is_matched[row[1] as usize] = true);
        let unmatched = patterns.iter().zip(is_matched).skip(first).filter(|(_, fits)| !fits);
        let warning = |(count, (pattern, _)): (usize, (&datalog::Pattern, bool))| {
            let headers =
                self.all().map(|node| self.header(node)).take_while(|_| count < SUGGESTIONS);
            Error::not_found(
                "no symbol matches",
                &pattern.text,
                headers.map(|header| &*header.name),
            )
            .in_file(&pattern.file)
            .at(Position::Text { line: pattern.line, column: pattern.column })
        };
        unmatched.enumerate().map(warning).collect()
    }

    /// The rows that fit an atom such as `calls("main", g)`, or all those of a relation's bare
    /// name. With `prove`, also the derivation of the first.
    pub fn query(&self, atom: &str, prove: bool) -> Result<Table, Error> {
        let (program, query) = rules::with_query(self.snapshot.rule_files(), atom)?;
        let facts = self.final_facts(Arc::new(program))?;
        let names: Vec<_> = self.all().map(|node| self.raw_name(node)).collect();
        let rows = self.sorted_rows(&facts.engine, query.answers, &names);
        let mut proof = Vec::new();
        if let Some(found) =
            rows.first().filter(|_| prove).and_then(|(_, row)| facts.engine.proof(query.asked, row))
        {
            self.append_proof(&facts.engine, &found, &mut proof);
        }
        let in_files = self.snapshot.solver().first_facts().program.patterns().len();
        let warnings = self.unmatched(&facts, in_files);
        let warnings = warnings.iter().map(Error::to_string).collect();
        Ok(Table {
            proof,
            warnings,
            variables: query.variables,
            ..table(&facts.program, query.asked, rows)
        })
    }

    /// Every relation. So that joins work, a symbol whose name an earlier one has taken is written
    /// with `#` and a number after it; the relation `name` has the plain name.
    pub fn relations(&self) -> Result<Vec<Table>, Error> {
        let facts = self.final_facts(rules::with_user_rules(self.snapshot.rule_files())?)?;
        let names = self.distinct_names();
        let whole = |relation| {
            table(&facts.program, relation, self.sorted_rows(&facts.engine, relation, &names))
        };
        Ok(facts.program.relations().map(whole).collect())
    }

    fn final_facts(&self, program: Arc<Program>) -> Result<Facts, Error> {
        let patterns = program.patterns().iter();
        let patterns = Patterns::new(patterns.map(|pattern| (&*pattern.text, pattern.is_glob)));
        let mut facts = Facts::new(program, self.snapshot.tuple_limit());
        let nodes: Vec<_> = self.all().collect();
        let matches = map_all(&nodes, |&node| patterns.matching(&self.header(node).name));
        self.snapshot.solver().state_final_facts(&mut facts);
        for (node, matches) in nodes.into_iter().zip(matches) {
            facts.describe(self.id(node), self.header(node), &matches, true);
            // A function may have left its group before it died.
            let references = self.first_state(node).summary.references.iter();
            for &(kind, to) in references.filter(|_| !self.is_live(node)) {
                if kind == UseKind::Member && self.is_live(self.nodes[to]) {
                    facts.engine.remove(rules::MEMBER, &[self.id(node).raw(), to.raw()]);
                }
            }
        }
        facts.run()?;
        Ok(facts)
    }

    /// Definitions have the first claim to a name.
    fn distinct_names(&self) -> Vec<Arc<str>> {
        let mut nodes: Vec<_> = self.all().collect();
        nodes.sort_by_key(|&node| {
            (self.header(node).kind == Kind::Group, self.header(node).linkage == Linkage::Elsewhere)
        });
        let mut names = vec![Arc::default(); nodes.len()];
        let mut claims = FxHashMap::from_iter([(String::new(), 1)]);
        for node in nodes {
            let mut name = self.header(node).name.to_string();
            while let Some(count) = claims.get_mut(&name) {
                *count += 1;
                name = format!("{name}#{count}");
            }
            claims.insert(name.clone(), 1);
            names[node as usize] = name.into();
        }
        names
    }

    fn sorted_rows<'e>(
        &self,
        engine: &'e Engine,
        relation: Relation,
        names: &[Arc<str>],
    ) -> Vec<(Vec<Value>, &'e [u32])> {
        let name = |node: Node| names[node as usize].clone();
        let spelt = |row| (self.values(engine, relation, row, &name), row);
        let mut rows: Vec<_> = engine.rows(relation).map(spelt).collect();
        rows.sort_unstable();
        rows
    }

    pub(super) fn raw_name(&self, node: Node) -> Arc<str> {
        Arc::from(&*self.header(node).name)
    }

    pub(super) fn values(
        &self,
        engine: &Engine,
        relation: Relation,
        row: &[u32],
        name: &dyn Fn(Node) -> Arc<str>,
    ) -> Vec<Value> {
        let cells = engine.program().columns(relation).iter().zip(row);
        cells.map(|(&column, &cell)| self.value(engine, column, cell, name)).collect()
    }

    pub(super) fn value(
        &self,
        engine: &Engine,
        column: datalog::Column,
        cell: u32,
        name: &dyn Fn(Node) -> Arc<str>,
    ) -> Value {
        match column {
            datalog::Column::Symbol => Value::Symbol(name(self.nodes[SymbolId::from_raw(cell)])),
            datalog::Column::Text => Value::Text(engine.text_of(cell).to_owned()),
            datalog::Column::Integer => {
                let number = engine.integer_of(cell);
                number.try_into().map_or(Value::WideInteger(number), Value::Integer)
            }
        }
    }
}

fn table(program: &Program, relation: Relation, rows: Vec<(Vec<Value>, &[u32])>) -> Table {
    let columns = program.columns(relation).iter().map(|column| match column {
        datalog::Column::Symbol => Column::Symbol,
        datalog::Column::Text => Column::Text,
        datalog::Column::Integer => Column::Integer,
    });
    Table {
        relation: program.name(relation).to_owned(),
        columns: columns.collect(),
        rows: rows.into_iter().map(|(values, _)| values).collect(),
        variables: Vec::new(),
        proof: Vec::new(),
        warnings: Vec::new(),
    }
}
