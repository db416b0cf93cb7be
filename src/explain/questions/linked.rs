//! Gives the symbols of the IR the sizes that they have in a linked program.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Explainer;
use crate::explain::graph::Node;
use crate::ir::{Kind, Linkage, Sections};
use crate::names;

/// The symbol table of a linked program.
#[derive(Default)]
pub struct SymbolTable {
    pub symbols: Vec<TableEntry>,
    pub sections: Sections,
    /// Each size is the distance to the next symbol, so it may hold data that has no name.
    pub sizes_are_bounds: bool,
}

#[derive(Default)]
pub struct TableEntry {
    pub name: String,
    pub size: u64,
    /// The position of its section, and its address.
    pub place: Option<(usize, u64)>,
    /// For a private symbol, the source file that the table lists it under.
    pub file: Option<String>,
}

/// The bytes and the section of each symbol of the IR that the program has.
pub struct Measured {
    symbols: FxHashMap<Node, (u64, Option<usize>)>,
    pub sections: Sections,
}

impl Measured {
    pub fn has(&self, node: Node) -> bool {
        self.symbols.contains_key(&node)
    }

    pub fn bytes(&self, node: Node) -> u64 {
        self.symbols.get(&node).map_or(0, |&(bytes, _)| bytes)
    }

    pub fn section_of(&self, node: Node) -> Option<usize> {
        self.symbols.get(&node)?.1
    }
}

impl Explainer<'_> {
    /// Takes sizes in bytes from the linked program, by raw name. A symbol that is not among them
    /// was inlined or dropped, and has size 0. Private namesakes in several inputs share their bytes.
    #[must_use]
    pub fn with_sizes(self, sizes: impl IntoIterator<Item = (String, u64)>) -> Self {
        let (definitions, mut symbols) = (self.definitions_by_name(), FxHashMap::default());
        for (name, bytes) in sizes {
            let nodes = definitions.get(&*name).map_or(&[][..], |nodes| nodes);
            symbols.extend(nodes.iter().map(|&node| (node, (bytes / nodes.len() as u64, None))));
        }
        self.with_measured(Measured { symbols, sections: Sections::default() })
    }

    #[must_use]
    pub(crate) fn with_symbol_table(self, table: SymbolTable) -> Self {
        let definitions = self.definitions_by_name();
        // The compiler and the linker may add suffixes after the IR was written.
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for entry in &table.symbols {
            let mut spellings = [&*entry.name].into_iter().chain(names::originals(&entry.name));
            if let Some(name) = spellings.find(|name| definitions.contains_key(name)) {
                by_name.entry(name).or_default().push(entry);
            }
        }
        let pair = |(name, entries)| self.pair_namesakes(definitions[name].clone(), entries);
        let mut pairs: Vec<_> = by_name.into_iter().flat_map(pair).collect();
        pairs.sort_by_key(|&(node, _)| (!self.is_live(node), node));

        let (mut symbols, mut counted) = (FxHashMap::default(), FxHashSet::default());
        for (node, entry) in pairs {
            // Symbols that the linker has folded into one share an address.
            let is_first = entry.size > 0 && entry.place.is_none_or(|place| counted.insert(place));
            let in_ir = self.snapshot.size(self.id(node)).data;
            let is_bounded =
                table.sizes_are_bounds && self.header(node).kind == Kind::Global && in_ir > 0;
            let size = if is_bounded { entry.size.min(in_ir) } else { entry.size };
            let section = entry.place.map(|(section, _)| section);
            let (bytes, own_section) = symbols.entry(node).or_insert((0_u64, section));
            if is_first && *own_section == section {
                *bytes = bytes.saturating_add(size);
            }
        }
        self.with_measured(Measured { symbols, sections: table.sections })
    }

    fn with_measured(self, measured: Measured) -> Self {
        Self { measured: Some(measured), sizes: Default::default(), ..self }
    }

    fn definitions_by_name(&self) -> FxHashMap<&str, Vec<Node>> {
        let mut by_name = FxHashMap::<_, Vec<_>>::default();
        for node in self.all().filter(|&node| !self.is_spare_copy(node)) {
            let header = self.header(node);
            if matches!(header.kind, Kind::Function | Kind::Global)
                && !self.stands_for_another(node)
            {
                by_name.entry(&*header.name).or_default().push(node);
            }
        }
        by_name
    }

    /// Pairs by source file where the table has that, and the rest by their order in size.
    fn pair_namesakes<'t>(
        &self,
        mut nodes: Vec<Node>,
        mut entries: Vec<&'t TableEntry>,
    ) -> Vec<(Node, &'t TableEntry)> {
        entries.sort_by_key(|entry| Reverse(entry.size));
        let mut pairs = Vec::new();
        if nodes.len() > 1 {
            let in_ir = |node| Reverse(self.snapshot.size(self.id(node)));
            nodes.sort_by_cached_key(|&node| (!self.is_live(node), in_ir(node)));
            let mut by_file = FxHashMap::<_, Vec<_>>::default();
            for &node in nodes.iter().filter(|&&node| self.header(node).linkage == Linkage::Private)
            {
                by_file.entry(self.unit_name(node)).or_default().push(node);
            }
            entries.retain(|&entry| {
                let in_file = entry.file.as_deref().and_then(|file| by_file.get(stem(file)));
                let Some(&[only]) = in_file.map(Vec::as_slice) else { return true };
                pairs.push((only, entry));
                false
            });
            let taken: FxHashSet<_> = pairs.iter().map(|&(node, _)| node).collect();
            nodes.retain(|node| !taken.contains(node));
        }
        // What is left over is a part that was split off, such as `parse.cold`.
        let takers = nodes.iter().chain(nodes.first().into_iter().cycle());
        pairs.extend(takers.copied().zip(entries));
        pairs
    }

    /// The name of a symbol's translation unit, without folders and extensions.
    pub(super) fn unit_name(&self, node: Node) -> String {
        let input = self.snapshot.file_name(self.file_of(node));
        let is_merged = self.snapshot.file_count() == 1;
        let source = is_merged.then(|| self.snapshot.source_file(self.id(node))).flatten();
        stem(source.as_deref().unwrap_or(input)).to_owned()
    }
}

/// `scan` for `src/scan.c`, `scan.c.o` and `lib.a(scan.o)`.
fn stem(path: &str) -> &str {
    let file = path.rsplit(['/', '\\', '(']).next().unwrap_or(path);
    file.split('.').next().unwrap_or(file)
}
