//! What came, went, grew and shrank between two versions of a program.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::Explainer;
use super::pairing::Pairing;
use crate::Error;
use crate::explain::graph::Node;
use crate::explain::{Change, Difference, Label, Resized, Size};
use crate::ir::Unit;

pub struct Comparison {
    pub difference: Difference,
    /// For each symbol of the new version, what it took in the old one. `None` if it is new.
    pub old_sizes: Vec<Option<Size>>,
}

impl Explainer<'_> {
    /// What came, went, grew and shrank since `old`. Symbols are paired by kind and name, without
    /// Rust's hashes and compilers' suffixes. Those that have only a number go by what refers to them.
    pub fn diff_from(&self, old: &Explainer<'_>) -> Result<Difference, Error> {
        Ok(self.compare(old)?.difference)
    }

    pub(crate) fn compare(&self, old: &Explainer<'_>) -> Result<Comparison, Error> {
        let (unit, before, now) = (self.unit(), old.whole_size(), self.whole_size());
        let (old_image, new_image) = (old.image(), self.image());
        if unit != old.unit() || before.flash.is_some() != now.flash.is_some() {
            return Err(Error::new("the two programs' sizes are in different units"));
        }
        let Pairing { pairs, unpaired: [went, came] } = Pairing::new([old, self]);
        let mut old_sizes: Vec<_> = self.sizes().iter().copied().map(Some).collect();
        for &[before, node] in &pairs {
            old_sizes[node as usize] = Some(old.sizes()[before as usize]);
        }
        for &node in came.iter().filter(|&&node| self.is_listed(node)) {
            old_sizes[node as usize] = None;
        }
        let changed = pairs.into_iter().filter_map(|[before, node]| {
            let (old, new) = (old.sizes()[before as usize], self.sizes()[node as usize]);
            (old != new).then(|| Resized { what: self.symbol(node), old, new })
        });
        let difference = Difference {
            unit,
            old: before,
            new: now,
            now_live: self.changes(&came),
            now_dead: old.changes(&went),
            changed: largest_first(changed.collect(), unit),
            remainders: largest_first(self.resized_remainders(old), unit),
            old_image,
            new_image,
        };
        Ok(Comparison { difference, old_sizes })
    }

    fn resized_remainders(&self, old: &Explainer<'_>) -> Vec<Resized<Label>> {
        let (nothing, mut by_name) = (self.total(0..0), BTreeMap::<_, [Size; 2]>::new());
        for (side, remainders) in [old.remainders(), self.remainders()].into_iter().enumerate() {
            for remainder in remainders {
                by_name.entry(remainder.name).or_insert([nothing; 2])[side] = remainder.size;
            }
        }
        let resized = by_name.into_iter().filter(|(_, [old, new])| old != new);
        resized.map(|(name, [old, new])| Resized { what: Label { name }, old, new }).collect()
    }

    /// Blames each of `only_here`, which is sorted, on the reference by which its shortest chain
    /// last leaves what both versions have.
    fn changes(&self, only_here: &[Node]) -> Vec<Change> {
        let tree = self.graph().avoiding(|_| false);
        let (mut heads, mut by_head) = (FxHashMap::default(), BTreeMap::<_, Vec<_>>::new());
        for &node in tree.order.iter().filter(|node| only_here.binary_search(node).is_ok()) {
            let inherited = tree.found_by(node).and_then(|link| heads.get(&link.from).copied());
            let head = inherited.unwrap_or(node);
            heads.insert(node, head);
            by_head.entry(head).or_default().push(node);
        }
        let mut stepper = self.stepper();
        let change = |(head, nodes): (Node, Vec<Node>)| {
            let (items, total) = self.weighed(nodes);
            Change { cause: stepper.reference(head, tree.found_by(head)), items, total }
        };
        let mut changes: Vec<_> = by_head.into_iter().map(change).collect();
        changes.retain(|change| !change.items.is_empty());
        let unit = self.unit();
        changes.sort_by_key(|change| Reverse(change.total.rank(unit)));
        changes
    }
}

fn largest_first<T>(mut all: Vec<Resized<T>>, unit: Unit) -> Vec<Resized<T>> {
    all.sort_by_key(|Resized { old, new, .. }| {
        Reverse((old.rank(unit).0.abs_diff(new.rank(unit).0), old.data.abs_diff(new.data)))
    });
    all
}
