//! Items that a compiler hands over as trees, with no text in between.

use super::place::Numbering;
use super::text::height;
use super::{Item, chunks, header, lower, prune};
use crate::formats::ParseError;
use crate::formats::built::{Definition, Listing};
use crate::formats::stack::with_stack;
use crate::ir::Plan;

/// An item, with the version of its module.
pub(crate) struct Tree {
    item: Item,
    version: u32,
    /// The number of the item's own place.
    root: usize,
}

impl Tree {
    pub fn lower(item: Item, version: u32) -> Result<(Self, Definition), ParseError> {
        chunks::version_problem(version).map_or(Ok(()), |it| Err(ParseError::new(0, it)))?;
        let mut listing = Listing::new(item.name());
        let root = listing.end();
        let (lowered, origins) = with_stack(height(&item), || {
            let numbering = Numbering::starting_at(root);
            let lowered = lower::lower(&item, version, numbering.root());
            listing.add_blank_lines(numbering.count());
            lowered
        })?;
        let definition = Definition::new(header::header(&item), lowered, origins, listing);
        Ok((Self { item, version, root }, definition))
    }

    /// `None` if the plan changes nothing in the tree.
    pub fn pruned(&self, plan: &Plan) -> Option<Item> {
        with_stack(height(&self.item), || {
            // Lowering it again gives its places the numbers that they had.
            let numbering = Numbering::starting_at(self.root);
            let (lowered, _) = lower::lower(&self.item, self.version, numbering.root()).ok()?;
            let mut item = self.item.clone();
            prune::prune(&mut item, numbering.root(), &lowered, plan).then_some(item)
        })
    }
}
