//! The answers about the functions of the source, each of which may have become many symbols.

use std::collections::BTreeMap;
use std::path::Path;

use rustc_hash::FxHashSet;

use super::Explainer;
use crate::analysis::map_all;
use crate::explain::graph::{Node, Retention};
use crate::explain::survey::{Definition, Usage};
use crate::explain::{DeadReason, Search, Why};
use crate::ir::{Kind, SourcePosition};
use crate::names;

/// What one input says of a function.
struct Compiled {
    /// `None` if the linker discarded it.
    node: Option<Node>,
    input: usize,
    source: SourcePosition,
    name: String,
}

impl Explainer<'_> {
    /// By source file, in the order of the lines. `identify` is given the name of an input and a
    /// path that it records, since one file may go by several paths.
    pub(crate) fn source_functions<File: Ord>(
        &self,
        mut identify: impl FnMut(&str, &str) -> Option<File>,
    ) -> BTreeMap<File, Vec<Definition>> {
        let mut files = BTreeMap::<File, Vec<Compiled>>::new();
        for compiled in self.compiled_functions() {
            let file = identify(self.snapshot.file_name(compiled.input), &compiled.source.file);
            if let Some(file) = file {
                files.entry(file).or_default().push(compiled);
            }
        }
        let retention = Retention::new(self.graph(), self.sizes());
        let inlined = self.inlined_in_used_code();
        let define = |(file, mut all): (File, Vec<Compiled>)| {
            let key = |it: &Compiled| (it.source.line, names::word(&it.name).to_owned());
            all.sort_by_cached_key(key);
            let same = all.chunk_by(|a, b| key(a) == key(b));
            (file, same.filter_map(|same| self.definition(same, &retention, &inlined)).collect())
        };
        files.into_iter().map(define).collect()
    }

    /// About the symbol with the shortest chain. The definition may be of an earlier state.
    pub(crate) fn why_defined(&self, definition: &Definition) -> Option<Why> {
        let place =
            |it: &SourcePosition| (it.line, Path::new(&it.file).file_name().map(ToOwned::to_owned));
        let named = definition.symbols.iter().flat_map(|name| self.snapshot.symbols_named(name));
        let mut nodes: Vec<_> = named.map(|&id| self.nodes[id]).collect();
        nodes.retain(|&node| {
            self.function_source(node).is_some_and(|it| place(&it) == place(&definition.source))
        });
        let search = Search::default();
        let found = (!nodes.is_empty()).then(|| self.explanation(nodes, None, &search));
        Some(found?.ok()?.nearest)
    }

    fn function_source(&self, node: Node) -> Option<SourcePosition> {
        let is_function = self.header(node).kind == Kind::Function;
        is_function.then(|| self.snapshot.origin(self.id(node), None).frames.pop())?
    }

    fn compiled_functions(&self) -> Vec<Compiled> {
        let compiled = |node: Option<Node>, input, source: SourcePosition| {
            let raw = source.function.as_deref().or(node.map(|node| &*self.header(node).name))?;
            Some(Compiled { node, input, name: plain_name(raw), source })
        };
        let kept = map_all(&self.ids, |&id| {
            let node = self.nodes[id];
            compiled(Some(node), self.file_of(node), self.function_source(node)?)
        });
        let discarded = (0..self.snapshot.file_count()).flat_map(|input| {
            map_all(&self.snapshot.discarded(input), |it| compiled(None, input, it.clone()))
        });
        kept.into_iter().chain(discarded).flatten().collect()
    }

    /// One instance of a generic function may be dead while another lives on without a symbol.
    fn inlined_in_used_code(&self) -> FxHashSet<String> {
        let is_used =
            |&node: &Node| self.is_live(node) || !self.labels().reason(node).is_unused_in_source();
        let hosts = map_all(&self.ids, |&id| self.snapshot.inlined(id));
        let hosts =
            self.all().zip(hosts).filter(|(node, names)| !names.is_empty() && is_used(node));
        let raw: FxHashSet<_> = hosts.flat_map(|(_, names)| names).collect();
        map_all(&Vec::from_iter(raw), |name| plain_name(name)).into_iter().collect()
    }

    fn definition(
        &self,
        same: &[Compiled],
        retention: &Retention,
        inlined: &FxHashSet<String>,
    ) -> Option<Definition> {
        let nodes: Vec<_> = same.iter().filter_map(|it| it.node).collect();
        let mut live: Vec<_> = nodes.iter().copied().filter(|&node| self.is_live(node)).collect();
        retention.sort(&mut live);
        let reasons = nodes.iter().map(|&node| self.labels().reason(node));
        let usage = if live.is_empty() {
            let is_inlined = same.iter().any(|it| inlined.contains(&it.name));
            let reasons = reasons.chain(is_inlined.then_some(DeadReason::Inlined));
            reasons.min_by_key(|it| it.is_unused_in_source()).map_or(Usage::Discarded, Usage::Dead)
        } else {
            Usage::Live { own: self.total(live.iter().copied()), retained: retention.of_any(&live) }
        };
        // A linker also discards a function that it folds into another, and leaves the name.
        let mut raw_names = same.iter().filter_map(|it| it.source.function.as_deref());
        if nodes.is_empty() && raw_names.any(|name| !self.snapshot.symbols_named(name).is_empty()) {
            return None;
        }
        let Compiled { name, source, .. } = same.first()?;
        Some(Definition {
            name: name.clone(),
            word: names::word(name).into(),
            source: source.clone(),
            symbols: nodes.iter().map(|&node| self.header(node).name.to_string()).collect(),
            inputs: same.iter().map(|it| self.snapshot.file_name(it.input).into()).collect(),
            usage,
        })
    }
}

fn plain_name(raw: &str) -> String {
    names::path(names::original(raw))
}
