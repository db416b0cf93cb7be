//! Cuts an object's sections into symbols, and describes each to the linker.
//!
//! A section with one symbol is that symbol. One with several is a [`Kind::Group`] of them, since
//! the linker takes it whole, and the group owns the bytes that none of them does.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::parse::{Home, Object};
use crate::formats::elf::file::MAX_SECTION_BYTES;
use crate::formats::elf::symbols::{Binding, Symbol, SymbolType};
use crate::formats::platform;
use crate::ir::{Header, ImpliedBy, Key, Kind, LinkFlags, Linkage, Rooting, UseKind};

/// So few bytes after a section's only variable are padding.
const MAX_PADDING: u64 = 15;

/// Compilers make these, and only relocations lead to them.
const GENERATED_SECTIONS: &str = ".gcc_except_table .ARM.extab .gnu.linkonce .tm_clone_table .toc
    .opd .got .got2 .srodata .lrodata .ldata .lbss .literal .progmem .constdata";

pub struct Node {
    pub header: Header,
    /// A position in the image.
    pub section: Option<usize>,
    /// Empty if it has no bytes of its own, or if they are not in one piece.
    pub addresses: Range<u64>,
    pub size: u64,
    pub is_thumb: bool,
    pub edges: Vec<Edge>,
    pub indirect_calls: Vec<u32>,
}

pub struct Edge {
    pub to: usize,
    pub kind: UseKind,
    /// From the start of the node.
    pub at: u32,
}

/// The nodes of one section.
#[derive(Default)]
pub struct Cut {
    /// The one that stands for all of it. A table that only describes other sections has none.
    pub whole: Option<usize>,
    /// Those that own bytes, in order.
    pub pieces: Vec<usize>,
}

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    /// By position in the image.
    pub cuts: Vec<Cut>,
    /// The node of each symbol that has one, by its index.
    pub named: Vec<Option<usize>>,
    by_key: FxHashMap<Key, usize>,
    /// How often each key has been asked for again.
    repeats: FxHashMap<Key, usize>,
}

impl Graph {
    pub fn new(object: &Object<'_>) -> Self {
        let mut graph = Self { named: vec![None; object.symbols.len()], ..Self::default() };
        let (mut by_section, mut others) = (vec![Vec::new(); object.sections.len()], Vec::new());
        for (index, entry) in object.symbols.iter().enumerate().filter(|(_, it)| it.is_named) {
            match entry.home {
                Home::Section(position) => by_section[position].push(index),
                _ if entry.symbol.binding != Binding::Local => others.push(index),
                _ => {}
            }
        }
        for (position, symbols) in by_section.into_iter().enumerate() {
            let cut = graph.cut(object, position, symbols);
            graph.cuts.push(cut);
        }
        others.sort_by_key(|&index| object.symbols[index].home == Home::Undefined);
        others.into_iter().for_each(|index| graph.add_unplaced(object, index));
        for group in &object.groups {
            let members = group.sections.iter().filter_map(|&section| graph.cuts[section].whole);
            if let members @ [_, _, ..] = &members.collect::<Vec<_>>()[..] {
                let header =
                    local(&group.signature, Kind::Group, comdat(object, group.sections[0]));
                let group = graph.add(header);
                members.iter().for_each(|&member| graph.connect(member, group, UseKind::Member));
            }
        }
        graph
    }

    pub fn connect(&mut self, from: usize, to: usize, kind: UseKind) {
        self.nodes[from].edges.push(Edge { to, kind, at: 0 });
    }

    /// The node that owns an address of a section.
    pub fn owner(&self, section: usize, address: u64) -> Option<usize> {
        let Cut { whole, pieces } = &self.cuts[section];
        let before = pieces.partition_point(|&piece| self.nodes[piece].addresses.start <= address);
        let piece = pieces[..before].last().filter(|&&it| address < self.nodes[it].addresses.end);
        piece.copied().or(*whole)
    }

    /// A name that is taken already, as two statics' may be, gets a key that only this file knows.
    fn add(&mut self, mut header: Header) -> usize {
        while self.by_key.contains_key(&header.key) {
            let count = self.repeats.entry(header.key.clone()).or_default();
            *count += 1;
            header.key.extend(format!("\0{count}").bytes());
            if !header.link_flags.contains(LinkFlags::COMDAT) {
                (header.linkage, header.link_flags) =
                    (Linkage::Private, header.link_flags - LinkFlags::REPLACEABLE);
            }
        }
        self.by_key.insert(header.key.clone(), self.nodes.len());
        let (section, addresses, size, is_thumb, edges, indirect_calls) = Default::default();
        self.nodes.push(Node { header, section, addresses, size, is_thumb, edges, indirect_calls });
        self.nodes.len() - 1
    }

    fn add_to_section(
        &mut self,
        object: &Object<'_>,
        position: usize,
        mut header: Header,
    ) -> usize {
        place(&mut header, object, position);
        let node = self.add(header);
        self.nodes[node].section = Some(position);
        node
    }

    fn own(&mut self, node: usize, addresses: Range<u64>, cut: &mut Cut) {
        self.nodes[node].size = addresses.end - addresses.start;
        self.nodes[node].addresses = addresses;
        cut.pieces.push(node);
    }

    fn cut(&mut self, object: &Object<'_>, position: usize, mut symbols: Vec<usize>) -> Cut {
        let (section, input) = (&object.image.sections[position], &object.sections[position]);
        let (all, comdat) = (section.addresses.clone(), comdat(object, position));
        let symbol = |index: usize| &object.symbols[index].symbol;
        let is_local_label =
            |it: &Symbol<'_>| (it.kind, it.binding) == (SymbolType::Label, Binding::Local);
        symbols.retain(|&it| !is_local_label(symbol(it)) || symbol(it).address == all.start);
        let is_table = [".eh_frame", ".sframe"].contains(&&*section.name)
            || section.name.starts_with(".ARM.exidx")
            || input.is_note && input.relocations.is_empty();
        let mut cut = Cut::default();
        if is_table && symbols.is_empty() {
            return cut;
        }
        // Of the names for one place, one that cannot be overridden owns the bytes.
        symbols.sort_by_cached_key(|&index| {
            let it = symbol(index);
            let (is_weak, is_local) = (it.binding == Binding::Weak, it.binding == Binding::Local);
            (it.address, it.kind == SymbolType::Label, is_weak, is_local, it.rank())
        });
        let kind_of = |kind: SymbolType| match kind {
            SymbolType::Function | SymbolType::Label if input.is_code => Kind::Function,
            _ => Kind::Global,
        };
        let fills_section = |only: &Symbol<'_>| {
            let rest = (all.end - all.start).saturating_sub(only.size);
            only.address == all.start && (input.is_code || only.size == 0 || rest <= MAX_PADDING)
        };
        let header = match symbols[..] {
            [] => local(&section.name, kind_of(SymbolType::Label), comdat),
            [only] if fills_section(symbol(only)) => {
                defined(symbol(only), kind_of(symbol(only).kind), comdat)
            }
            _ => local(&section.name, Kind::Group, comdat),
        };
        let is_group = header.kind == Kind::Group;
        let whole = *cut.whole.insert(self.add_to_section(object, position, header));
        if !is_group {
            symbols.iter().for_each(|&only| self.named[only] = Some(whole));
            self.nodes[whole].is_thumb = symbols.iter().any(|&only| symbol(only).is_thumb);
            self.own(whole, all, &mut cut);
            return cut;
        }

        // The last piece, and the end that its symbol states.
        let mut last: Option<(usize, u64)> = None;
        for index in symbols {
            let it = symbol(index);
            let owner = last.filter(|&(piece, stated_end)| {
                it.address == self.nodes[piece].addresses.start
                    || it.kind == SymbolType::Label && it.address < stated_end
            });
            let kind = if owner.is_some() { Kind::Alias } else { kind_of(it.kind) };
            let node = self.add_to_section(object, position, defined(it, kind, comdat));
            self.named[index] = Some(node);
            self.connect(node, whole, UseKind::Member);
            if let Some((owner, _)) = owner {
                if !self.may_be_overridden(owner) {
                    self.connect(node, owner, UseKind::Address);
                }
                continue;
            }
            if let Some((before, _)) = last {
                let before = &mut self.nodes[before];
                before.addresses.end = before.addresses.end.min(it.address);
                before.size = before.addresses.end - before.addresses.start;
            }
            let stated_end = it.address.saturating_add(it.size).min(all.end);
            self.nodes[node].is_thumb = it.is_thumb;
            self.own(node, it.address..if it.size == 0 { all.end } else { stated_end }, &mut cut);
            last = Some((node, stated_end));
        }
        let owned: u64 = cut.pieces.iter().map(|&piece| self.nodes[piece].size).sum();
        self.nodes[whole].size = all.end - all.start - owned;
        cut
    }

    /// Whether the node's name may lead to other bytes than its own.
    pub fn may_be_overridden(&self, node: usize) -> bool {
        let Header { linkage, link_flags, .. } = self.nodes[node].header;
        linkage == Linkage::Weak && !link_flags.contains(LinkFlags::COMDAT)
    }

    fn add_unplaced(&mut self, object: &Object<'_>, index: usize) {
        let (symbol, home) = (&object.symbols[index].symbol, object.symbols[index].home);
        let is_function = symbol.kind == SymbolType::Function;
        let mut header =
            defined(symbol, if is_function { Kind::Function } else { Kind::Global }, None);
        if home == Home::Undefined {
            self.named[index] = self.by_key.get(&header.key).copied();
            if self.named[index].is_some() || symbol.name == "_GLOBAL_OFFSET_TABLE_" {
                return;
            }
            header = Header::new(header.key, header.name, Kind::Declaration);
            header.linkage = Linkage::Elsewhere;
            header.link_flags.set(LinkFlags::WEAK_REFERENCE, symbol.binding == Binding::Weak);
        } else if home == Home::Common {
            (header.linkage, header.section) = (Linkage::Weak, Some("COMMON".into()));
            header.link_flags |= LinkFlags::REPLACEABLE | LinkFlags::COMDAT;
        }
        let node = self.add(header);
        self.nodes[node].size =
            if home == Home::Common { symbol.size.min(MAX_SECTION_BYTES) } else { 0 };
        self.named[index] = Some(node);
    }
}

/// The name by which the linker takes only one copy of a section.
fn comdat<'a>(object: &'a Object<'_>, position: usize) -> Option<&'a str> {
    let name = &*object.image.sections[position].name;
    let group = object.sections[position].group.map(|group| &object.groups[group]);
    let signature = group.filter(|group| group.is_comdat).map(|group| &*group.signature);
    signature.or(name.starts_with(".gnu.linkonce.").then_some(name))
}

/// What is local to a comdat has a copy in each file that has the comdat, so those share a key.
fn local(name: &str, kind: Kind, comdat: Option<&str>) -> Header {
    let key = format!("\0{}\0{kind}\0{name}", comdat.unwrap_or_default());
    let mut header = Header::new(key.as_bytes().into(), name, kind);
    if comdat.is_some() {
        header.linkage = Linkage::Weak;
        header.link_flags = LinkFlags::COMDAT;
    }
    header
}

fn defined(symbol: &Symbol<'_>, kind: Kind, comdat: Option<&str>) -> Header {
    if symbol.binding == Binding::Local {
        return Header { rooting: Rooting::IfChosen, ..local(&symbol.name, kind, comdat) };
    }
    let mut header = Header::new(symbol.name.as_bytes().into(), &*symbol.name, kind);
    let is_weak = symbol.binding == Binding::Weak || comdat.is_some();
    header.linkage = if is_weak { Linkage::Weak } else { Linkage::Strong };
    header.link_flags.set(LinkFlags::REPLACEABLE, is_weak);
    header.link_flags.set(LinkFlags::COMDAT, comdat.is_some());
    header.rooting = platform::implied_use(&symbol.name).unwrap_or(Rooting::Visible);
    header
}

/// Adds what follows from a symbol's section.
fn place(header: &mut Header, object: &Object<'_>, position: usize) {
    let (name, input) = (&object.image.sections[position].name, &object.sections[position]);
    header.section = Some(name.clone());
    // The bounds of a section whose name is an identifier have names, which say if it is walked.
    let may_be_walked = || {
        !input.is_code
            && input.describes.is_none()
            && name.contains(|it: char| !it.is_ascii_alphanumeric() && it != '_')
            && !GENERATED_SECTIONS.split_ascii_whitespace().any(|start| name.starts_with(start))
            && platform::may_walk_section(name.as_bytes())
    };
    let (by, reason) = if platform::runs_section(name.as_bytes()) {
        header.link_flags |= LinkFlags::CONSTRUCTOR;
        (ImpliedBy::Placement, "the platform runs its section")
    } else if input.is_retained {
        (ImpliedBy::Placement, "its section is marked as retained")
    } else if input.is_note && input.group.is_none() {
        (ImpliedBy::Placement, "it is a note, which the linker keeps")
    } else if may_be_walked() && !matches!(header.rooting, Rooting::Implied(..)) {
        (ImpliedBy::Section, "the platform may walk its section")
    } else {
        return;
    };
    header.rooting = Rooting::Implied(by, reason);
}
