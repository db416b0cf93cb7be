//! The references of an object's symbols.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::parse::{Home, Object};
use super::relocations::Relocation;
use super::symbols::{Edge, Graph};
use crate::formats::elf::code;
use crate::formats::elf::references::Use;
use crate::ir::{Kind, UseKind};

/// The relocation of a call lies less than this far into its instruction.
const CALL_BYTES: u64 = 4;

pub fn add_all(object: &Object<'_>, graph: &mut Graph) {
    let mut edges = Edges { object, graph };
    for (position, section) in object.image.sections.iter().enumerate() {
        match &*section.name {
            ".eh_frame" => edges.follow_unwind_records(position),
            _ => edges.follow_relocations(position),
        }
        edges.decode(position);
    }
}

struct Edges<'a> {
    object: &'a Object<'a>,
    graph: &'a mut Graph,
}

impl<'a> Edges<'a> {
    fn relocations(&self, section: usize, addresses: Range<u64>) -> &'a [Relocation] {
        let all = &self.object.sections[section].relocations;
        let rest = &all[all.partition_point(|it| it.address < addresses.start)..];
        &rest[..rest.partition_point(|it| it.address < addresses.end)]
    }

    /// The node that owns the bytes, of this object, that a relocation points to.
    fn place_of(&self, relocation: &Relocation) -> Option<usize> {
        let entry = &self.object.symbols[relocation.symbol];
        let Home::Section(section) = entry.home else { return None };
        match relocation.offset {
            Some(it) => self.graph.owner(section, entry.symbol.address.wrapping_add_signed(it)),
            // Only the symbol of a section itself has no name.
            None if entry.symbol.name.is_empty() => self.graph.cuts[section].whole,
            None => self.graph.owner(section, entry.symbol.address),
        }
    }

    fn target(&self, relocation: &Relocation) -> Option<usize> {
        self.graph.named[relocation.symbol].or_else(|| self.as_place(self.place_of(relocation)?))
    }

    /// The node by which to refer to the bytes of another, and not to its name.
    fn as_place(&self, node: usize) -> Option<usize> {
        let section = self.graph.nodes[node].section.filter(|_| self.graph.may_be_overridden(node));
        section.map_or(Some(node), |section| self.graph.cuts[section].whole)
    }

    fn add(&mut self, from: usize, address: u64, to: usize, kind: UseKind) {
        let node = &mut self.graph.nodes[from];
        let at = if node.addresses.contains(&address) { address - node.addresses.start } else { 0 };
        node.edges.push(Edge { to, kind, at: at as u32 });
    }

    fn require(&mut self, from: usize, to: usize) {
        if from != to {
            self.graph.connect(from, to, UseKind::Requires);
        }
    }

    fn follow_relocations(&mut self, position: usize) {
        let section = &self.object.sections[position];
        let described = section.describes.and_then(|other| self.graph.cuts[other].whole);
        if let (Some(described), Some(whole)) = (described, self.graph.cuts[position].whole) {
            self.require(described, whole);
        }
        for relocation in &section.relocations {
            let Some(to) = self.target(relocation) else { continue };
            let kind = if relocation.is_call { UseKind::Call } else { UseKind::Address };
            match (self.graph.owner(position, relocation.address), described) {
                // A label within the function.
                (Some(from), _) if from == to && self.graph.named[relocation.symbol].is_none() => {}
                (Some(from), _) => self.add(from, relocation.address, to, kind),
                (None, Some(from)) if self.graph.nodes[to].section != section.describes => {
                    self.require(from, to);
                }
                _ => {}
            }
        }
    }

    /// A frame description entry keeps nothing by itself. The function that it describes needs the
    /// exception table that it names, and the personality routine of its common entry.
    fn follow_unwind_records(&mut self, position: usize) {
        let image = &self.object.image;
        let Range { mut start, end } = image.sections[position].addresses;
        let mut personalities = FxHashMap::default();
        while start + 8 <= end
            && let Some(length @ 4..) = image.unsigned_at(start, 4)
            && let Some(to_common_entry) = image.unsigned_at(start + 4, 4)
        {
            let relocations = self.relocations(position, start..start + 4 + length);
            if to_common_entry == 0 {
                personalities.insert(start, relocations.first());
            } else if let [first, others @ ..] = relocations
                && let Some(function) = self.place_of(first)
            {
                let personality = personalities.get(&(start + 4).wrapping_sub(to_common_entry));
                for relocation in others.iter().chain(personality.copied().flatten()) {
                    let is_apart = |&to: &usize| {
                        self.graph.nodes[to].section != self.graph.nodes[function].section
                    };
                    if let Some(to) = self.target(relocation).filter(is_apart) {
                        self.require(function, to);
                    }
                }
            }
            start += 4 + length;
        }
    }

    /// Finds the calls that have no relocation: indirect ones, and those within a section.
    fn decode(&mut self, position: usize) {
        for piece in self.graph.cuts[position].pieces.clone() {
            let node = &self.graph.nodes[piece];
            if node.header.kind != Kind::Function {
                continue;
            }
            let start = node.addresses.start;
            let mut scan = code::scan(&self.object.image, node.addresses.clone(), node.is_thumb);
            let is_relocated = |this: &Self, at: u32| {
                let address = start + u64::from(at);
                this.relocations(position, address..address + CALL_BYTES)
                    .iter()
                    .any(|it| it.is_call)
            };
            scan.indirect_calls.retain(|&at| !is_relocated(self, at));
            self.graph.nodes[piece].indirect_calls = scan.indirect_calls;
            for call in scan.references.iter().filter(|it| it.kind == Use::Call) {
                let target = self.object.image.without_mode(call.target);
                let callee = self.graph.owner(position, target).filter(|&it| {
                    self.graph.nodes[it].addresses.start == target && !is_relocated(self, call.at)
                });
                if let Some(callee) = callee.and_then(|callee| self.as_place(callee)) {
                    self.add(piece, start + u64::from(call.at), callee, UseKind::Call);
                }
            }
        }
    }
}
