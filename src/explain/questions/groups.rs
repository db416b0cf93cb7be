//! What groups of symbols take and keep alive.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::Explainer;
use crate::analysis::map_all;
use crate::explain::graph::{Node, Retention};
use crate::explain::{Grouping, Ranking, Share, Size, Sizes};
use crate::ir::{Kind, Linkage};
use crate::names::{self, Dotted};

impl Grouping {
    /// Such groups divide up the program's bytes, so they rank by their own size.
    pub(crate) fn is_by_place(self) -> bool {
        matches!(self, Self::File | Self::Library | Self::Section)
    }
}

impl Explainer<'_> {
    /// Like [`Explainer::top`], for groups of symbols. In a linked program, the bytes that are in
    /// no live symbol get items too, so that all items add up to the image.
    pub fn top_by(&self, grouping: Grouping, limit: usize) -> Ranking<Share> {
        let shares = self.shares(grouping, &Retention::new(self.graph(), self.sizes()));
        let items = shares.into_iter().take(limit).map(|(share, _)| share).collect();
        Ranking { remainders: Vec::new(), ..self.ranking(items) }
    }

    /// All the groups in the order of their rank, each with its symbols.
    pub(super) fn shares(
        &self,
        grouping: Grouping,
        retention: &Retention,
    ) -> Vec<(Share, Vec<Node>)> {
        let own_groups = self.groups(grouping);
        let mut group_of: Vec<_> = own_groups.iter().map(Option::as_deref).collect();
        let mut groups = BTreeMap::<_, (Vec<_>, Size)>::new();
        for &node in retention.preorder() {
            // A string or table that the compiler named belongs with whatever alone keeps it.
            let header = self.header(node);
            let may_follow = header.kind != Kind::Function
                && header.linkage == Linkage::Private
                && grouping != Grouping::Section;
            if let Some(keeper) = retention.dominator(node).filter(|_| may_follow) {
                group_of[node as usize] = group_of[node as usize].or(group_of[keeper as usize]);
            }
            let has_no_place = self.sizes()[node as usize].bytes() == 0
                && (header.kind == Kind::Declaration || group_of[node as usize].is_none());
            let is_left_out = self.is_spare_copy(node) || grouping.is_by_place() && has_no_place;
            if self.is_listed(node) && !is_left_out {
                let name = || if grouping == Grouping::Generic { &*header.name } else { "" };
                groups
                    .entry(group_of[node as usize].unwrap_or_else(name))
                    .or_default()
                    .0
                    .push(node);
            }
        }
        let leftovers = self.leftovers();
        for leftover in &leftovers {
            let is_by_section = grouping == Grouping::Section;
            let name = if is_by_section { &*leftover.section.name } else { &leftover.name };
            let (_, size) = groups.entry(name).or_default();
            *size = *size + leftover.size;
        }

        let unit = self.unit();
        let share = |(group, (nodes, leftover)): (&str, (Vec<Node>, Size))| {
            let own = nodes.iter().fold(leftover, |sum, &node| sum + self.sizes()[node as usize]);
            let retained = retention.of_any(&nodes) + leftover;
            let rank = if grouping.is_by_place() { own } else { retained }.rank(unit);
            let sizes = Sizes::new(own, retained);
            (Reverse(rank), (Share { group: group.to_owned(), symbols: nodes.len(), sizes }, nodes))
        };
        let mut shares: Vec<_> = groups.into_iter().map(share).collect();
        shares.sort_by_key(|&(rank, _)| rank);
        shares.into_iter().map(|(_, share)| share).collect()
    }

    /// `None` for a symbol that says nothing about its group.
    fn groups(&self, grouping: Grouping) -> Vec<Option<String>> {
        let is_by_name = !matches!(grouping, Grouping::File | Grouping::Section);
        let packages = if is_by_name { self.packages() } else { FxHashSet::default() };
        let is_linked = self.image().is_some() && self.measured.is_none();
        let group = |node: Node| {
            let (id, input) = (self.id(node), self.snapshot.file_name(self.file_of(node)));
            let by_name = |grouping| group_by_name(&self.header(node).name, grouping, &packages);
            match grouping {
                Grouping::Section => Some(self.section(self.section_of(node)?)?.name.to_string()),
                Grouping::File => self.snapshot.source_file(id).or_else(|| {
                    // With debug info, a string has no file of its own but its function has.
                    let header = self.header(node);
                    let follows =
                        header.kind != Kind::Function && header.linkage == Linkage::Private;
                    (!is_linked && !follows).then(|| input.to_owned())
                }),
                Grouping::Library => (self.snapshot.library(id))
                    .or_else(|| Some(input.strip_suffix(')')?.rsplit_once('(')?.0.to_owned()))
                    .or_else(|| by_name(Grouping::Crate).filter(|name| !name.starts_with('{')))
                    .or_else(|| {
                        Some(self.snapshot.source_file(id)?.rsplit_once(['/', '\\'])?.0.to_owned())
                    }),
                _ => by_name(grouping),
            }
        };
        map_all(&self.ids, |&id| self.is_live(self.nodes[id]).then(|| group(self.nodes[id]))?)
    }

    /// The packages of Go and Zig. Only functions show them, since C has dots in other names too.
    fn packages(&self) -> FxHashSet<String> {
        let functions =
            self.all().map(|node| self.header(node)).filter(|it| it.kind == Kind::Function);
        let paths = functions.filter_map(|header| Dotted::parse(names::original(&header.name)));
        paths.map(|path| path.package().to_owned()).collect()
    }
}

fn group_by_name(name: &str, grouping: Grouping, packages: &FxHashSet<String>) -> Option<String> {
    let dotted = Dotted::parse(names::original(name)).or_else(|| Dotted::parse(name));
    if let Some(path) = dotted.filter(|path| packages.contains(path.package())) {
        return Some(
            match grouping {
                Grouping::Namespace => path.namespace(),
                Grouping::Generic => path.whole(),
                _ => path.package(),
            }
            .to_owned(),
        );
    }
    let path = Some(names::path(name)).filter(|path| path.contains("::") || path != name)?;
    // A virtual table or thunk belongs where its class does, and a closure where its function does.
    let owner = [" for ", " to "].iter().find_map(|word| path.split_once(word));
    let owner = owner.map_or(&*path, |(_, owner)| owner);
    let function = ["::{closure", "::{{"].iter().find_map(|closure| owner.split_once(closure));
    let function = function.map_or(owner, |(function, _)| function);
    match grouping {
        Grouping::Generic => Some(&*path),
        Grouping::Namespace => function.rsplit_once("::").map(|(outer, _)| outer),
        _ => owner.split_once("::").map(|(first, _)| first),
    }
    .map(str::to_owned)
}
