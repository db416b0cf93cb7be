//! Whether a program still needs a file that it has lost.

use super::Explainer;
use crate::explain::Symbol;
use crate::explain::graph::Node;
use crate::ir::{Key, Kind, Linkage};
use rustc_hash::FxHashMap;

impl Explainer<'_> {
    /// A live symbol that one of the `lost` inputs of `old` defined, and that nothing defines as
    /// strongly now. It comes with the name of that input.
    pub(crate) fn still_needed<'n>(
        &self,
        old: &Explainer<'_>,
        lost: &[&'n str],
    ) -> Option<(&'n str, Symbol)> {
        let mut strongest = FxHashMap::<&Key, u8>::default();
        for node in self.all().filter(|&node| self.is_live(node)) {
            if let Some(strength) = self.strength(node) {
                let known = strongest.entry(&self.header(node).key).or_default();
                *known = strength.max(*known);
            }
        }
        let files =
            lost.iter().filter_map(|&name| Some((old.snapshot.file_named(name).ok()?, name)));
        let files: FxHashMap<_, _> = files.collect();
        old.all().find_map(|node| {
            let name = files.get(&old.file_of(node))?;
            let is_weaker = *strongest.get(&old.header(node).key)? < old.strength(node)?;
            is_weaker.then(|| (*name, old.symbol(node)))
        })
    }

    /// `None` for what no other file can name.
    fn strength(&self, node: Node) -> Option<u8> {
        let header = self.header(node);
        match header.linkage {
            _ if header.kind == Kind::Group => None,
            Linkage::Elsewhere => Some(0),
            Linkage::Weak => Some(1),
            Linkage::Strong => Some(2),
            _ => None,
        }
    }
}
