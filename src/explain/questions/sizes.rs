//! What each symbol, or group of them, keeps alive.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Explainer, cached};
use crate::analysis::map_all;
use crate::explain::graph::{Node, Retention};
use crate::explain::{Freed, Grouping, LiveSymbol, Ranking, Retained, Share, Size, Sizes};
use crate::ir::{Kind, Linkage, Unit};
use crate::names;

impl Explainer<'_> {
    /// Takes sizes in bytes from the linked program, by raw name. A symbol that is not among them
    /// was inlined or dropped, and has size 0. Namesakes in several inputs share their bytes.
    #[must_use]
    pub fn with_sizes(self, sizes: impl IntoIterator<Item = (String, u64)>) -> Self {
        Self { measured: Some(sizes.into_iter().collect()), sizes: Default::default(), ..self }
    }

    /// The live symbols that alone keep the most code alive.
    pub fn top(&self, limit: usize) -> Ranking<Retained> {
        let retention = Retention::new(self.graph(), self.sizes());
        let mut nodes = retention.preorder().to_vec();
        nodes.retain(|&node| self.header(node).kind != Kind::Group);
        nodes.sort_unstable_by_key(|&node| (Reverse(retention.of(node)), node));
        let item = |node: Node| Retained {
            symbol: self.symbol(node),
            sizes: Sizes::new(self.sizes()[node as usize], retention.of(node)),
        };
        self.ranking(nodes.into_iter().take(limit).map(item).collect())
    }

    /// Like [`Explainer::top`], for groups of symbols.
    pub fn top_by(&self, grouping: Grouping, limit: usize) -> Ranking<Share> {
        let retention = Retention::new(self.graph(), self.sizes());
        let paths = map_all(&self.ids, |&id| names::path(&self.snapshot.header(id).name));
        let mut group_of: Vec<_> = paths.iter().map(|path| group_name(path, grouping)).collect();
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for &node in retention.preorder() {
            // A string or table that the compiler named belongs with whatever alone keeps it.
            let is_nameless = self.header(node).kind != Kind::Function
                && self.header(node).linkage == Linkage::Private
                && !paths[node as usize].contains("::");
            if let Some(keeper) = retention.dominator(node).filter(|_| is_nameless) {
                group_of[node as usize] = group_of[keeper as usize];
            }
            if self.is_listed(node) {
                groups.entry(group_of[node as usize]).or_default().push(node);
            }
        }
        let share = |(group, nodes): (&str, Vec<Node>)| Share {
            group: group.to_owned(),
            symbols: nodes.len(),
            sizes: Sizes::new(self.total(nodes.iter().copied()), retention.of_any(&nodes)),
        };
        let mut shares: Vec<_> = groups.into_iter().map(share).collect();
        shares.sort_by_key(|Share { sizes, .. }| {
            Reverse((sizes.retained_size, sizes.retained_data_size))
        });
        shares.truncate(limit);
        self.ranking(shares)
    }

    /// Every live symbol, largest retained size first, with its dominator and its shortest chain.
    pub fn live_symbols(&self) -> Ranking<LiveSymbol> {
        let (graph, sizes) = (self.graph(), self.sizes());
        let (retention, tree) = (Retention::new(graph, sizes), graph.avoiding(|_| false));
        // The sort is stable, so a symbol comes after its dominator.
        let mut nodes = tree.order.clone();
        nodes.sort_by_key(|&node| Reverse(retention.of(node)));
        let mut positions = vec![0; self.ids.len()];
        nodes.iter().enumerate().for_each(|(position, &node)| positions[node as usize] = position);

        let parent = |node: Node| tree.found_by(node).map(|link| link.from);
        let families: Vec<_> = tree.order.chunk_by(|&a, &b| parent(a) == parent(b)).collect();
        let items = map_all(&families, |family| {
            let mut stepper = self.stepper();
            let item = |&node: &Node| LiveSymbol {
                step: stepper.arrival(node, tree.found_by(node)),
                parent: parent(node).map(|parent| positions[parent as usize]),
                dominator: retention.dominator(node).map(|above| positions[above as usize]),
                definition: self.locator(node).definition(),
                sizes: Sizes::new(sizes[node as usize], retention.of(node)),
            };
            family.iter().map(item).collect::<Vec<_>>()
        });
        let mut items: Vec<_> = tree.order.iter().zip(items.into_iter().flatten()).collect();
        items.sort_by_cached_key(|&(&node, _)| positions[node as usize]);
        self.ranking(items.into_iter().map(|(_, item)| item).collect())
    }

    fn ranking<T>(&self, items: Vec<T>) -> Ranking<T> {
        Ranking { unit: self.unit(), total: self.live_size(), items }
    }

    pub(super) fn unit(&self) -> Unit {
        if self.measured.is_some() { Unit::Bytes } else { self.snapshot.unit() }
    }

    pub(super) fn sizes(&self) -> &[Size] {
        cached::<Vec<_>>(&self.sizes, || map_all(&self.ids, |&id| self.measure(self.nodes[id])))
    }

    fn measure(&self, node: Node) -> Size {
        let header = self.header(node);
        let measured = self.measured.as_ref().map(|sizes| sizes.get(&*header.name).copied());
        let share = |bytes: Option<u64>| {
            let namesakes = self.snapshot.symbols_named(&header.name).iter();
            let copies =
                namesakes.filter(|&&id| self.snapshot.header(id).kind == header.kind).count();
            bytes.unwrap_or_default() / copies.max(1) as u64
        };
        let (code, data) = match (measured.map(share), header.kind) {
            (None, _) => return self.snapshot.size(self.id(node)),
            (Some(bytes), Kind::Function) => (bytes, 0),
            (Some(bytes), Kind::Global) => (0, bytes),
            (Some(_), _) => (0, 0),
        };
        Size { code, data, functions: u64::from(header.kind == Kind::Function) }
    }

    pub(super) fn total(&self, nodes: impl Iterator<Item = Node>) -> Size {
        nodes.map(|node| self.sizes()[node as usize]).sum()
    }

    pub(super) fn live_size(&self) -> Size {
        self.total(self.all().filter(|&node| self.is_live(node)))
    }

    /// Largest first, and their total.
    pub(super) fn weighed(&self, mut nodes: Vec<Node>) -> (Vec<Freed>, Size) {
        let size = |node: Node| self.sizes()[node as usize];
        nodes.retain(|&node| self.is_listed(node));
        nodes.sort_unstable_by_key(|&node| (Reverse(size(node)), node));
        let items = map_all(&nodes, |&node| Freed { symbol: self.symbol(node), size: size(node) });
        (items, self.total(nodes.into_iter()))
    }
}

fn group_name(path: &str, grouping: Grouping) -> &str {
    // A virtual table or thunk belongs where its class does, and a closure where its function does.
    let owner = [" for ", " to "].iter().find_map(|word| path.split_once(word));
    let owner = owner.map_or(path, |(_, owner)| owner);
    let function = ["::{closure", "::{{"].iter().find_map(|closure| owner.split_once(closure));
    let function = function.map_or(owner, |(function, _)| function);
    match grouping {
        Grouping::Crate => owner.split_once("::").map_or("", |(first, _)| first),
        Grouping::Namespace => function.rsplit_once("::").map_or("", |(outer, _)| outer),
        Grouping::Generic => path,
    }
}
