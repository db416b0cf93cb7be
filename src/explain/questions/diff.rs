//! What is live in one version of a program and not in another.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::Explainer;
use crate::Error;
use crate::analysis::map_all;
use crate::explain::graph::Node;
use crate::explain::{Change, Difference};
use crate::ir::Kind;
use crate::names::demangled;

impl Explainer<'_> {
    /// What came alive and what died since `old`. Symbols are paired by kind and raw name, and
    /// those left over by demangled name, so a changed Rust hash makes no difference.
    pub fn diff_from(&self, old: &Explainer<'_>) -> Result<Difference, Error> {
        if self.unit() != old.unit() {
            return Err(Error::new("the two programs' sizes are in different units"));
        }
        let (mut came, mut went) = (self.live_nodes(), old.live_nodes());
        for spell in [raw, readable] {
            let (new_names, old_names) = (self.names(&came, spell), old.names(&went, spell));
            came = unpaired(came, &new_names, &old_names);
            went = unpaired(went, &old_names, &new_names);
        }
        Ok(Difference {
            unit: self.unit(),
            old: old.live_size(),
            new: self.live_size(),
            now_live: self.changes(&came),
            now_dead: old.changes(&went),
        })
    }

    fn live_nodes(&self) -> Vec<Node> {
        self.all().filter(|&node| self.is_live(node)).collect()
    }

    fn names(&self, nodes: &[Node], spell: fn(&str) -> Cow<'_, str>) -> Vec<Name<'_>> {
        map_all(nodes, |&node| (self.header(node).kind, spell(&self.header(node).name)))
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
        changes.sort_by_key(|change| Reverse(change.total));
        changes
    }
}

type Name<'a> = (Kind, Cow<'a, str>);

fn raw(name: &str) -> Cow<'_, str> {
    name.into()
}

fn readable(name: &str) -> Cow<'_, str> {
    demangled(name).map_or(name.into(), Cow::Owned)
}

/// The nodes that are left once each of `others` has taken the first one of its name.
fn unpaired<'a>(nodes: Vec<Node>, names: &[Name<'a>], others: &[Name<'a>]) -> Vec<Node> {
    let (mut spare, mut left) = (FxHashMap::<_, usize>::default(), Vec::new());
    others.iter().for_each(|name| *spare.entry(name).or_default() += 1);
    for (node, name) in nodes.into_iter().zip(names) {
        match spare.get_mut(name) {
            Some(count) if *count > 0 => *count -= 1,
            _ => left.push(node),
        }
    }
    left
}
