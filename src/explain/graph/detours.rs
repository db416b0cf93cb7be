//! Several different chains to one node.

use rustc_hash::FxHashSet;

use super::{Chain, Graph, Link, Node};

/// How many links may be walked for each link of the graph, which keeps the search linear where
/// nearly every detour would pass through a node twice.
const EFFORT: usize = 64;

impl Graph {
    /// `first`, and up to `more` other chains to its end, shortest first. Each is the shortest
    /// through some link or root that those before it lack.
    pub fn detours(
        &self,
        first: Chain,
        more: usize,
        is_avoided: impl Fn(Node) -> bool,
    ) -> Vec<Chain> {
        let end = first.links.last().map_or(first.start, |link| link.to);
        let roots = self.roots().filter(|&root| !is_avoided(root));
        let ahead = self.forwards(roots, |link| link.from != end && !is_avoided(link.to));
        let behind = self.backwards(&[end], &is_avoided, |_| Vec::new());
        let length = |link: &Link| Some(ahead.depth(link.from)? + 1 + behind.depth(link.to)?);

        let links = self.links().iter();
        let through_links = links.filter_map(|link| Some((length(link)?, link.from, Some(*link))));
        let from_roots = self.roots().filter_map(|root| Some((behind.depth(root)?, root, None)));
        let mut candidates: Vec<_> = through_links.chain(from_roots).collect();
        // Among equally long ones, those that differ near the end tell the most.
        candidates.sort_by_key(|&(length, from, _)| (length, behind.depth(from)));

        let mut shown: FxHashSet<_> = pieces(&first).collect();
        let (mut chains, mut effort) = (vec![first], EFFORT * (candidates.len() + self.nodes));
        for (length, from, link) in candidates {
            if chains.len() > more || effort < length as usize {
                break;
            }
            let is_new = !shown.contains(&(from, link));
            let Some(mut chain) = is_new.then(|| ahead.chain_to(from)).flatten() else { continue };
            effort -= length as usize;
            chain.links.extend(link);
            chain.links.extend(behind.links_from(link.map_or(from, |link| link.to)));
            let mut passed = FxHashSet::from_iter([chain.start]);
            if chain.links.iter().all(|link| passed.insert(link.to)) {
                shown.extend(pieces(&chain));
                chains.push(chain);
            }
        }
        chains
    }
}

fn pieces(chain: &Chain) -> impl Iterator<Item = (Node, Option<Link>)> {
    chain.links.iter().map(|&link| (link.from, Some(link))).chain([(chain.start, None)])
}
