//! Chains as a Graphviz graph.

use std::io::{self, Write};

use rustc_hash::{FxHashMap, FxHashSet};

use super::text::place;
use crate::Kind;
use crate::explain::{Explanation, Step, Symbol};

/// Graphviz refuses very long strings.
const MAX_LABEL_CHARS: usize = 200;

pub fn write(out: &mut dyn Write, found: &Explanation) -> io::Result<()> {
    writeln!(out, "digraph why {{\n  node [shape=box];")?;
    let mut drawing = Drawing { out, nodes: FxHashMap::default(), edges: FxHashSet::default() };
    for why in [&found.nearest].into_iter().chain(&found.others) {
        drawing.node(&why.symbol, if why.dead.is_some() { "dashed" } else { "bold" })?;
    }
    for site in &found.sites {
        drawing.chain(&site.symbol, &site.path)?;
    }
    for why in [&found.nearest].into_iter().chain(&found.others).filter(|_| found.sites.is_empty())
    {
        for path in [&why.path].into_iter().chain(&why.other_paths) {
            path.split_first().map_or(Ok(()), |(root, rest)| drawing.chain(&root.symbol, rest))?;
        }
    }
    writeln!(out, "}}")
}

struct Drawing<'a> {
    out: &'a mut dyn Write,
    nodes: FxHashMap<(&'a str, Kind), usize>,
    edges: FxHashSet<String>,
}

impl<'a> Drawing<'a> {
    fn node(&mut self, symbol: &'a Symbol, style: &str) -> io::Result<usize> {
        let next = self.nodes.len();
        let number = *self.nodes.entry((&symbol.name, symbol.kind)).or_insert(next);
        if number == next {
            writeln!(
                self.out,
                "  n{number} [label=\"{}\", style={style}];",
                label(&symbol.to_string())
            )?;
        }
        Ok(number)
    }

    fn edge(&mut self, edge: String) -> io::Result<()> {
        if self.edges.insert(edge.clone()) { writeln!(self.out, "  {edge};") } else { Ok(()) }
    }

    fn chain(&mut self, start: &'a Symbol, steps: &'a [Step]) -> io::Result<()> {
        let mut from = self.node(start, "rounded")?;
        for step in steps {
            let (to, place) = (self.node(&step.symbol, "solid")?, label(&place(&step.location)));
            self.edge(format!("n{from} -> n{to} [label=\"{}\\n{place}\"]", step.edge))?;
            for premise in &step.premises {
                let beside = self.node(&premise.symbol, "solid")?;
                self.edge(format!(
                    "n{beside} -> n{to} [label=\"{}\", style=dashed]",
                    premise.role
                ))?;
            }
            from = to;
        }
        Ok(())
    }
}

/// Graphviz reads backslashes and HTML entities inside a quoted label.
fn label(text: &str) -> String {
    let text: String = text.chars().take(MAX_LABEL_CHARS).collect();
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}
