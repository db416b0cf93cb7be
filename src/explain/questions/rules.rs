//! The rows of relations.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Explainer;
use crate::analysis::module::Facts;
use crate::analysis::rules;
use crate::datalog::{self, Engine, Program, Query, Relation};
use crate::explain::graph::Node;
use crate::explain::{Column, Finding, Table, Value};
use crate::ir::{Kind, Linkage};
use crate::{Error, Position};

/// The relations that some inputs cannot show, with what it takes.
const NEEDS: [(Relation, &str); 10] = [
    (rules::SOURCE, "debug info"),
    (rules::SITE_SOURCE, "debug info"),
    (rules::STACK_FRAME, "native code with `.stack_sizes` or unwind tables"),
    (rules::FLASH, "native code"),
    (rules::RAM, "native code"),
    (rules::SECTION, "a binary, or IR that names sections"),
    (rules::STRING, "strings in LLVM IR, MLIR or native code"),
    (rules::ARGUMENT, "a call that is passed a symbol's address, which WebAssembly does not show"),
    (
        rules::INTEGER_ARGUMENT,
        "a call that is passed a constant, and for WebAssembly the level `all`",
    ),
    (rules::FLOWS, "a call that is passed a result, in IR or in WebAssembly at the level `all`"),
];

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
        let (facts, query, warnings) = self.ask(atom)?;
        let rows =
            self.sorted_rows(&facts.engine, query.answers, &self.each(|it| self.raw_name(it)));
        let mut proof = Vec::new();
        if let Some(found) =
            rows.first().filter(|_| prove).and_then(|(_, row)| facts.engine.proof(query.asked, row))
        {
            self.append_proof(&facts.engine, &found, &mut proof);
        }
        let variables = query.variables;
        Ok(Table { proof, warnings, variables, ..table(&facts.program, query.asked, rows) })
    }

    /// The rows of a query, each with its place, and what is doubtful about it.
    pub(super) fn findings(&self, atom: &str) -> Result<(Vec<Finding>, Vec<String>), Error> {
        let (facts, query, warnings) = self.ask(atom)?;
        let rows =
            self.sorted_rows(&facts.engine, query.answers, &self.each(|it| self.raw_name(it)));
        let (columns, mut stepper) = (facts.program.columns(query.answers), self.stepper());
        let finding = |(row, cells): (Vec<Value>, &[u32])| {
            let of = |wanted| {
                columns.iter().zip(cells).filter(move |it| *it.0 == wanted).map(|it| *it.1)
            };
            let site = of(datalog::Column::Site).next().map(|it| self.site_location(it).clone());
            let mut symbols = of(datalog::Column::Symbol).map(|cell| self.node_of(cell));
            let location = site.or_else(|| {
                let first = symbols.next()?;
                let link = symbols.find_map(|other| self.graph().link(first, other));
                Some(link.map_or_else(
                    || self.locator(first).definition(),
                    |it| stepper.step(it).location,
                ))
            });
            Finding { row, location }
        };
        Ok((rows.into_iter().map(finding).collect(), warnings))
    }

    fn ask(&self, atom: &str) -> Result<(Facts, Query, Vec<String>), Error> {
        let (program, query) = rules::with_query(self.snapshot.rule_files(), atom)?;
        let facts = self.solve(Arc::new(program), |_| false)?;
        let in_files = self.first_engine().program().patterns().len();
        let mut warnings: Vec<_> =
            self.unmatched(&facts, in_files).iter().map(Error::to_string).collect();
        for (relation, needs) in NEEDS {
            if facts.program.needs(relation) && facts.engine.rows(relation).next().is_none() {
                warnings.push(format!(
                    "`{}` has no rows: it needs {needs}",
                    facts.program.name(relation)
                ));
            }
        }
        Ok((facts, query, warnings))
    }

    /// Every relation, but `flows` and `indirect_target` only if a rule reads them. So that joins work, a symbol whose name an earlier one has taken is written
    /// with `#` and a number after it; the relation `name` has the plain name.
    pub fn relations(&self) -> Result<Vec<Table>, Error> {
        let program = Arc::new(rules::with_user_rules(self.snapshot.rule_files())?);
        let may_be_vast = [rules::INDIRECT_TARGET, rules::FLOWS];
        let is_listed = |it: Relation| program.needs(it) || !may_be_vast.contains(&it);
        let facts = self.solve(program.clone(), is_listed)?;
        let names = self.distinct_names();
        let whole = |relation| {
            table(&facts.program, relation, self.sorted_rows(&facts.engine, relation, &names))
        };
        Ok(program.relations().filter(|&it| is_listed(it)).map(whole).collect())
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
            datalog::Column::Symbol => Value::Symbol(name(self.node_of(cell))),
            datalog::Column::Site => Value::Text(format!("{}#{cell}", self.site_location(cell))),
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
        datalog::Column::Text | datalog::Column::Site => Column::Text,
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
