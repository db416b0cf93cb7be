//! Which live symbol of one version of a program is which in another.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Explainer;
use crate::analysis::map_all;
use crate::explain::graph::Node;
use crate::names::{demangled, is_numbered, original};

/// The old version's first, then the new one's.
type Both<T> = [T; 2];

pub struct Pairing {
    pub pairs: Vec<Both<Node>>,
    /// The symbols that only one version has, sorted.
    pub unpaired: Both<Vec<Node>>,
}

impl Pairing {
    pub fn new<'a>(versions: Both<&'a Explainer<'a>>) -> Self {
        let [old, new] = versions.map(|version| -> (Vec<_>, Vec<_>) {
            let counts = |&node: &Node| {
                version.is_live(node)
                    && !version.is_spare_copy(node)
                    && !version.stands_for_another(node)
            };
            version.all().filter(counts).partition(|&node| is_numbered(&version.header(node).name))
        });
        let mut this = Self { pairs: Vec::new(), unpaired: [old.1, new.1] };

        // From the surest sign to the least sure. A suffix may be given to another copy next time.
        let raw = |version: &'a Explainer<'a>, node| &*version.header(node).name;
        let size = |version: &Explainer<'_>, node: Node| version.sizes()[node as usize];
        let plain = |version, node| Some(raw(version, node)).filter(|&name| original(name) == name);
        let stable = |version, node| {
            let name = original(raw(version, node));
            demangled(name).map_or(Cow::Borrowed(name), Cow::Owned)
        };
        this.pair_by(versions, |version, node| Some((raw(version, node), size(version, node))));
        this.pair_by(versions, |version, node| {
            Some((plain(version, node)?, version.unit_name(node)))
        });
        this.pair_by(versions, plain);
        this.pair_by(versions, |version, node| Some((stable(version, node), size(version, node))));
        this.pair_by(versions, |version, node| Some(raw(version, node)));
        this.pair_by(versions, |version, node| Some(stable(version, node)));
        this.pair_by_holders(versions, [old.0, new.0].map(FxHashSet::from_iter));
        this
    }

    /// Pairs off, in order, the symbols that have the same kind and key.
    fn pair_by<'a, K: Eq + Hash + Send>(
        &mut self,
        versions: Both<&'a Explainer<'a>>,
        key: impl Fn(&'a Explainer<'a>, Node) -> Option<K> + Sync,
    ) {
        let [old, new] = [0, 1].map(|side| {
            let version = versions[side];
            map_all(&self.unpaired[side], |&node| {
                Some((version.header(node).kind, key(version, node)?))
            })
        });
        let mut waiting = FxHashMap::<_, VecDeque<_>>::default();
        for (key, &node) in old.into_iter().zip(&self.unpaired[0]) {
            key.into_iter().for_each(|key| waiting.entry(key).or_default().push_back(node));
        }
        let start = self.pairs.len();
        let pair =
            |(key, &node): (Option<_>, &Node)| Some([waiting.get_mut(&key?)?.pop_front()?, node]);
        self.pairs.extend(new.into_iter().zip(&self.unpaired[1]).filter_map(pair));
        for (side, unpaired) in self.unpaired.iter_mut().enumerate() {
            let taken: FxHashSet<_> = self.pairs[start..].iter().map(|pair| pair[side]).collect();
            unpaired.retain(|node| !taken.contains(node));
        }
    }

    /// A symbol that has only a number is known by what refers to it. Those of equal size are paired
    /// first, so that one new string does not make all its neighbours look changed.
    fn pair_by_holders<'a>(
        &mut self,
        versions: Both<&'a Explainer<'a>>,
        mut numbered: Both<FxHashSet<Node>>,
    ) {
        // `None` stands for the holder of the roots.
        let holders = self.pairs.iter().copied().map(Some).chain([None]);
        let (mut by_size, mut by_order) = (VecDeque::from_iter(holders), VecDeque::new());
        while let Some((holders, is_by_size)) = (by_size.pop_front().map(|holders| (holders, true)))
            .or_else(|| by_order.pop_front().map(|holders| (holders, false)))
        {
            let unpaired = [0, 1].map(|side| {
                let graph = versions[side].graph();
                let mut held: Vec<_> = match holders {
                    Some(holders) => {
                        graph.outgoing(holders[side]).iter().map(|link| link.to).collect()
                    }
                    None => graph.roots().collect(),
                };
                held.retain(|node| numbered[side].contains(node));
                held
            });
            if unpaired.iter().any(Vec::is_empty) {
                continue;
            }
            let mut held = Self { pairs: Vec::new(), unpaired };
            held.pair_by(versions, |version, node| {
                Some(is_by_size.then(|| version.sizes()[node as usize]))
            });
            by_order.extend(is_by_size.then_some(holders));
            for pair in held.pairs {
                numbered
                    .iter_mut()
                    .zip(pair)
                    .for_each(|(numbered, node)| _ = numbered.remove(&node));
                by_size.push_back(Some(pair));
                self.pairs.push(pair);
            }
        }
        for (unpaired, numbered) in self.unpaired.iter_mut().zip(numbered) {
            unpaired.extend(numbered);
            unpaired.sort_unstable();
        }
    }
}
