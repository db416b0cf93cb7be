//! A union-find of addresses, in which each member knows its distance in bytes from its class's root.
//!
//! A class stands for all the objects that its members may point into, laid over each other. Each
//! of its fields holds addresses of one class, so merging two classes merges their fields too.

use std::ops::Range;

use num_integer::gcd;

use crate::ir::{Offset, Width};

/// A class with more fields than this gets a single one, which bounds the cost of a merge.
const MAX_FIELDS: usize = 4096;

/// An address. The root of a class also names the class.
pub type Node = u32;

#[derive(Clone, Copy)]
struct Link {
    parent: Node,
    distance: i64,
}

#[derive(Default)]
pub struct Class {
    /// Offsets that differ by a multiple of this are the same field. 0 if no two are.
    stride: i64,
    /// Sorted and disjoint, each with what it holds.
    fields: Vec<(Range<i64>, Node)>,
    /// The result and the parameters of the functions in the class.
    signature: Vec<Option<Node>>,
    /// Addresses that arithmetic may have turned into this one. They join the class only once it is
    /// used as a pointer, since most are plain numbers.
    sources: Vec<Node>,
    is_used: bool,
    has_number: bool,
}

impl Class {
    /// The addresses that code can get at once it has one of this class.
    pub fn successors(&self) -> impl Iterator<Item = Node> {
        let held = self.fields.iter().map(|field| field.1);
        held.chain(self.signature.iter().flatten().copied()).chain(self.sources.iter().copied())
    }

    /// Whether a plain number is used as such an address, as a device register's is.
    pub fn is_absolute(&self) -> bool {
        self.is_used && self.has_number
    }

    /// Whether it stands for data as well as functions, so that it has lost track of both.
    pub fn holds_data(&self) -> bool {
        self.stride != 0 || !self.fields.is_empty()
    }

    /// The starts of the fields that an access at this distance from the root overlaps.
    pub fn fields_at(&self, distance: i64, width: Width) -> impl Iterator<Item = i64> {
        let pieces = self.pieces(distance..distance + length(width));
        pieces.flat_map(|bytes| &self.fields[self.overlapping(&bytes)]).map(|field| field.0.start)
    }

    /// A range of bytes modulo the stride, which may cut it in two.
    fn pieces(&self, bytes: Range<i64>) -> impl Iterator<Item = Range<i64>> + use<> {
        let pieces = match self.stride {
            0 => [bytes, 0..0],
            stride => {
                let start = bytes.start.rem_euclid(stride);
                let end = start + (bytes.end - bytes.start).min(stride);
                [start..end.min(stride), 0..end - stride]
            }
        };
        pieces.into_iter().filter(|piece| !piece.is_empty())
    }

    fn overlapping(&self, bytes: &Range<i64>) -> Range<usize> {
        let first = self.fields.partition_point(|field| field.0.end <= bytes.start);
        first..first + self.fields[first..].partition_point(|field| field.0.start < bytes.end)
    }

    fn add_field(&mut self, bytes: Range<i64>, held: Node, merges: &mut Vec<Merge>) {
        for mut bytes in self.pieces(bytes) {
            let overlapping = self.overlapping(&bytes);
            for (other, its) in &self.fields[overlapping.clone()] {
                bytes = bytes.start.min(other.start)..bytes.end.max(other.end);
                merges.push((held, *its, Offset::ZERO));
            }
            self.fields.splice(overlapping, [(bytes, held)]);
        }
        if self.fields.len() > MAX_FIELDS {
            self.repeat_every(1, merges);
        }
    }

    fn repeat_every(&mut self, stride: i64, merges: &mut Vec<Merge>) {
        let stride = gcd(self.stride, stride);
        if std::mem::replace(&mut self.stride, stride) != stride {
            for (bytes, held) in std::mem::take(&mut self.fields) {
                self.add_field(bytes, held, merges);
            }
        }
    }

    fn add_to_signature(&mut self, position: usize, value: Node, merges: &mut Vec<Merge>) {
        if self.signature.len() <= position {
            self.signature.resize(position + 1, None);
        }
        merges.extend(self.signature[position].replace(value).map(|it| (it, value, Offset::ZERO)));
    }

    /// Takes in a class whose root lies `distance` bytes from this one's.
    fn absorb(&mut self, mut other: Self, distance: i64, merges: &mut Vec<Merge>) {
        self.repeat_every(other.stride, merges);
        for (bytes, held) in other.fields {
            self.add_field(bytes.start + distance..bytes.end + distance, held, merges);
        }
        for (position, value) in other.signature.into_iter().enumerate() {
            value.into_iter().for_each(|value| self.add_to_signature(position, value, merges));
        }
        self.sources.append(&mut other.sources);
        self.is_used |= other.is_used;
        self.has_number |= other.has_number;
    }

    fn size(&self) -> usize {
        1 + self.fields.len() + self.signature.len() + self.sources.len()
    }
}

/// The first address is the second plus the offset.
type Merge = (Node, Node, Offset);

#[derive(Default)]
pub struct Classes {
    links: Vec<Link>,
    /// By root. Most classes are never more than a root.
    classes: Vec<Option<Box<Class>>>,
    merges: Vec<Merge>,
}

impl Classes {
    pub fn new(nodes: usize) -> Self {
        let links = (0..nodes as Node).map(|parent| Link { parent, distance: 0 }).collect();
        let classes = std::iter::repeat_with(|| None).take(nodes).collect();
        Self { links, classes, merges: Vec::new() }
    }

    /// The root of an address's class, and the address's distance from it.
    pub fn find(&mut self, mut node: Node) -> (Node, i64) {
        let mut total = 0;
        loop {
            let Link { parent, distance } = self.links[node as usize];
            if parent == node {
                return (node, total);
            }
            let above = self.links[parent as usize];
            let halved = Link { parent: above.parent, distance: distance + above.distance };
            self.links[node as usize] = halved;
            (node, total) = (halved.parent, total + halved.distance);
        }
    }

    pub fn class(&self, root: Node) -> Option<&Class> {
        self.classes[root as usize].as_deref()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Node, &Class)> {
        self.classes.iter().zip(0..).filter_map(|(class, root)| Some((root, class.as_deref()?)))
    }

    /// `address` may be `base` plus the offset.
    pub fn merge(&mut self, address: Node, base: Node, offset: Offset) {
        self.merges.push((address, base, offset));
        self.run_merges();
    }

    /// `value` is loaded from, or stored to, `address`.
    pub fn access(&mut self, address: Node, width: Width, value: Node) {
        self.change(address, |class, distance, merges| {
            class.is_used = true;
            class.repeat_every(width.bytes().is_none().into(), merges);
            let end = distance + length(width);
            class.add_field(distance..end, value, merges);
        });
    }

    /// Position 0 is the result, and the parameters follow.
    pub fn pass(&mut self, function: Node, position: u32, value: Node) {
        self.change(function, |class, _, merges| {
            class.add_to_signature(position as usize, value, merges)
        });
    }

    pub fn derive(&mut self, result: Node, source: Node) {
        self.change(result, |class, _, _| class.sources.push(source));
    }

    pub fn mark_used(&mut self, address: Node) {
        self.change(address, |class, _, _| class.is_used = true);
    }

    pub fn mark_number(&mut self, value: Node) {
        self.change(value, |class, _, _| class.has_number = true);
    }

    fn change(&mut self, node: Node, change: impl FnOnce(&mut Class, i64, &mut Vec<Merge>)) {
        let (root, distance) = self.find(node);
        change(self.classes[root as usize].get_or_insert_default(), distance, &mut self.merges);
        self.join_sources(root);
        self.run_merges();
    }

    fn join_sources(&mut self, root: Node) {
        if let Some(class) = self.classes[root as usize].as_mut().filter(|class| class.is_used) {
            self.merges.extend(class.sources.drain(..).map(|it| (root, it, Offset::UNKNOWN)));
        }
    }

    fn run_merges(&mut self) {
        while let Some((address, base, offset)) = self.merges.pop() {
            let ((mut from, own), (mut to, its)) = (self.find(address), self.find(base));
            let mut distance = its + i64::from(offset.bytes) - own;
            let mut stride = i64::from(offset.stride);
            if from == to {
                stride = gcd(stride, distance);
            } else {
                let size = |root: Node| self.class(root).map_or(0, Class::size);
                if size(from) > size(to) {
                    (from, to, distance) = (to, from, -distance);
                }
                self.links[from as usize] = Link { parent: to, distance };
                if let Some(smaller) = self.classes[from as usize].take() {
                    let larger = self.classes[to as usize].get_or_insert_default();
                    larger.absorb(*smaller, distance, &mut self.merges);
                    self.join_sources(to);
                }
            }
            if stride != 0 {
                let class = self.classes[to as usize].get_or_insert_default();
                class.repeat_every(stride, &mut self.merges);
            }
        }
    }
}

/// An access of unknown width has made its class a single field, which one byte overlaps.
fn length(width: Width) -> i64 {
    width.bytes().unwrap_or(1).max(1).into()
}
