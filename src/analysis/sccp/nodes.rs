//! The graph that SCCP runs on. Each node computes a lattice value from those of others.
//!
//! Most values of a body are plainly overdefined and get no node, so the graph is far smaller.

use std::iter::zip;

use super::arithmetic::Arithmetic;
use super::lattice::Lattice;
use crate::analysis::graph::lists::{Lists, NONE};
use crate::analysis::interprocedural::{LatticeKey, lookup};
use crate::ir::Constant;

/// A node's position in its graph.
pub type NodeId = u32;
/// The first two nodes of every graph hold the ends of the lattice.
pub const BOTTOM: NodeId = 0;
pub const OVERDEFINED: NodeId = 1;

/// Every node is monotone, which makes the fixpoint independent of the order of work.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Node {
    Fixed(Lattice),
    /// An argument, result or global, whose value the interprocedural solver supplies.
    Input,
    /// A phi: the join of all the nodes that list it as a user.
    Join,
    /// The value, once the block or edge `control` may run.
    Guard {
        control: NodeId,
        value: NodeId,
    },
    Compute(Arithmetic, [NodeId; 2]),
    Select([NodeId; 3]),
    /// The position of the edge that a terminator takes.
    Pick(NodeId, Box<Cases>),
    /// Whether the edge at this position may be taken.
    Taken {
        pick: NodeId,
        position: u32,
    },
    /// The value, which the IR promises is not null.
    NonNull(NodeId),
    /// The value as [another file](Lattice::in_another_file) sees it.
    WithoutAddress(NodeId),
    /// Gives a value to an argument, result or global.
    Output(LatticeKey, NodeId),
}

/// The edge for each constant. `None` stands for an edge that the terminator cannot be cut down to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cases {
    pub listed: Vec<(Constant, Option<u32>)>,
    pub otherwise: Option<u32>,
}

impl Node {
    pub fn inputs(&self) -> impl Iterator<Item = NodeId> + use<> {
        let (ids, count) = match *self {
            Self::Fixed(_) | Self::Input | Self::Join => ([0; 3], 0),
            Self::Pick(id, _)
            | Self::Taken { pick: id, .. }
            | Self::NonNull(id)
            | Self::WithoutAddress(id)
            | Self::Output(_, id) => ([id; 3], 1),
            Self::Guard { control: a, value: b } | Self::Compute(_, [a, b]) => ([a, b, 0], 2),
            Self::Select(ids) => (ids, 3),
        };
        ids.into_iter().take(count)
    }

    fn inputs_mut(&mut self) -> [Option<&mut NodeId>; 3] {
        match self {
            Self::Fixed(_) | Self::Input | Self::Join => [None, None, None],
            Self::Pick(id, _)
            | Self::Taken { pick: id, .. }
            | Self::NonNull(id)
            | Self::WithoutAddress(id)
            | Self::Output(_, id) => [Some(id), None, None],
            Self::Guard { control: a, value: b } | Self::Compute(_, [a, b]) => {
                [Some(a), Some(b), None]
            }
            Self::Select(ids) => ids.each_mut().map(Some),
        }
    }

    pub fn evaluate<'a>(&self, read: impl Fn(NodeId) -> &'a Lattice) -> Lattice {
        use Lattice::{Bottom, Constant as Known, Overdefined};
        match self {
            Self::Fixed(value) => value.clone(),
            Self::Input | Self::Join => Bottom,
            Self::Output(_, id) => read(*id).clone(),
            Self::NonNull(id) => match read(*id) {
                value @ (Bottom | Lattice::Address(_)) => value.clone(),
                _ => Lattice::NON_NULL,
            },
            Self::WithoutAddress(id) => read(*id).in_another_file(),
            Self::Guard { control, value } => {
                read(if *read(*control) == Bottom { BOTTOM } else { *value }).clone()
            }
            Self::Compute(arithmetic, [a, b]) => {
                let (a, b, absorbing) = (read(*a), read(*b), arithmetic.absorbing());
                match (a, b) {
                    _ if absorbing.is_some()
                        && [a, b].iter().any(|x| x.constant() == absorbing.as_ref()) =>
                    {
                        absorbing.into()
                    }
                    _ if let Some((a, b)) = a.constant().zip(b.constant()) => {
                        arithmetic.fold(a, b).into()
                    }
                    (Overdefined, Bottom) | (Bottom, Overdefined) if absorbing.is_some() => Bottom,
                    (Overdefined, _) | (_, Overdefined) => Overdefined,
                    _ => Bottom,
                }
            }
            Self::Select([condition, chosen, other]) => match read(*condition) {
                Bottom => Bottom,
                Known(Constant::Int(0)) => read(*other).clone(),
                Known(Constant::Int(_)) => read(*chosen).clone(),
                _ => {
                    let mut either = read(*chosen).clone();
                    either.join(read(*other));
                    either
                }
            },
            Self::Pick(key, cases) => match read(*key) {
                Bottom => Bottom,
                Known(key @ (Constant::Int(_) | Constant::Wide(_))) => {
                    let position = cases
                        .listed
                        .iter()
                        .find(|case| case.0 == *key)
                        .map_or(cases.otherwise, |case| case.1);
                    position.map(|position| Constant::Int(position.into())).into()
                }
                _ => Overdefined,
            },
            Self::Taken { pick, position } => match read(*pick) {
                Overdefined => Overdefined,
                Known(Constant::Int(picked)) if *picked == u64::from(*position) => Overdefined,
                _ => Bottom,
            },
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SccpGraph {
    pub(super) nodes: Vec<Node>,
    pub(super) users: Lists<NodeId>,
    /// Sorted.
    pub(super) inputs: Vec<(LatticeKey, NodeId)>,
}

impl SccpGraph {
    pub fn inputs(&self) -> &[(LatticeKey, NodeId)] {
        &self.inputs
    }

    pub fn input(&self, key: LatticeKey) -> Option<NodeId> {
        lookup(&self.inputs, key).copied()
    }

    pub fn outputs(&self) -> impl Iterator<Item = LatticeKey> {
        self.nodes.iter().filter_map(|node| match node {
            Node::Output(key, _) => Some(*key),
            _ => None,
        })
    }
}

/// Makes nodes, and evaluates at once those whose inputs are all fixed.
pub struct NodeList {
    nodes: Vec<Node>,
    connections: Vec<(NodeId, NodeId)>,
    inputs: rustc_hash::FxHashMap<LatticeKey, NodeId>,
}

impl Default for NodeList {
    fn default() -> Self {
        let nodes = vec![Node::Fixed(Lattice::Bottom), Node::Fixed(Lattice::Overdefined)];
        Self { nodes, connections: Vec::new(), inputs: Default::default() }
    }
}

impl NodeList {
    fn push(&mut self, node: Node) -> NodeId {
        let id = self.nodes.len() as NodeId;
        self.connections.extend(node.inputs().map(|input| (input, id)));
        self.nodes.push(node);
        id
    }

    fn as_fixed(&self, id: NodeId) -> Option<&Lattice> {
        match &self.nodes[id as usize] {
            Node::Fixed(value) => Some(value),
            _ => None,
        }
    }

    pub fn fixed(&mut self, value: Lattice) -> NodeId {
        match value {
            Lattice::Bottom => BOTTOM,
            Lattice::Overdefined => OVERDEFINED,
            _ => self.push(Node::Fixed(value)),
        }
    }

    pub fn input(&mut self, key: LatticeKey) -> NodeId {
        let next = self.nodes.len() as NodeId;
        let id = *self.inputs.entry(key).or_insert(next);
        if id == next {
            self.push(Node::Input);
        }
        id
    }

    pub fn output(&mut self, key: LatticeKey, id: NodeId) {
        if id != BOTTOM {
            self.push(Node::Output(key, id));
        }
    }

    pub fn add(&mut self, node: Node) -> NodeId {
        if node.inputs().all(|id| self.as_fixed(id).is_some()) {
            let value = node.evaluate(|id| self.as_fixed(id).unwrap_or(&Lattice::Bottom));
            self.fixed(value)
        } else {
            self.push(node)
        }
    }

    pub fn guard(&mut self, control: NodeId, value: NodeId) -> NodeId {
        match (control, value) {
            (OVERDEFINED, id) | (id, OVERDEFINED) => id,
            (BOTTOM, _) | (_, BOTTOM) => BOTTOM,
            _ => self.push(Node::Guard { control, value }),
        }
    }

    /// Empties `ids`. With `is_open`, the result is [`OVERDEFINED`] or takes further inputs through [`NodeList::connect`].
    pub fn join(&mut self, ids: &mut Vec<NodeId>, is_open: bool) -> NodeId {
        ids.retain(|&id| id != BOTTOM);
        ids.dedup();
        let mut fixed = Lattice::Bottom;
        ids.iter().filter_map(|&id| self.as_fixed(id)).for_each(|value| _ = fixed.join(value));
        let join = match ids[..] {
            _ if fixed == Lattice::Overdefined => OVERDEFINED,
            [] if !is_open => BOTTOM,
            [id] if !is_open => id,
            _ => {
                let join = self.push(Node::Join);
                ids.iter().for_each(|&id| self.connect(id, join));
                join
            }
        };
        ids.clear();
        join
    }

    pub fn connect(&mut self, id: NodeId, join: NodeId) {
        if join != OVERDEFINED {
            self.connections.push((id, join));
        }
    }

    /// Keeps the inputs, and the nodes that some output depends on. The nodes get new ids.
    pub fn without_idle_nodes(mut self) -> Self {
        let sources = self.connections.iter().map(|&(id, user)| (user, id));
        let sources = Lists::new(self.nodes.len(), sources);
        let is_end =
            |id: &NodeId| matches!(self.nodes[*id as usize], Node::Input | Node::Output(..));
        let ends = (0..self.nodes.len() as NodeId).filter(is_end);
        let mut pending: Vec<_> = [BOTTOM, OVERDEFINED].into_iter().chain(ends).collect();
        let mut numbers = vec![NONE; self.nodes.len()];
        while let Some(id) = pending.pop() {
            if std::mem::replace(&mut numbers[id as usize], 0) == NONE {
                pending.extend(sources.get(id));
            }
        }
        let kept = numbers.iter_mut().filter(|number| **number != NONE);
        let count = kept.zip(0..).map(|(number, next)| *number = next).count();
        let renumber = |id: &mut NodeId| *id = numbers[*id as usize];
        let mut nodes = Vec::with_capacity(count);
        for (mut node, _) in zip(self.nodes, &numbers).filter(|(_, number)| **number != NONE) {
            node.inputs_mut().into_iter().flatten().for_each(renumber);
            nodes.push(node);
        }
        self.inputs.values_mut().for_each(renumber);
        self.connections.retain_mut(|(id, user)| {
            [id, &mut *user].into_iter().for_each(renumber);
            *user != NONE
        });
        Self { nodes, ..self }
    }

    pub fn finish(self) -> SccpGraph {
        let mut inputs: Vec<_> = self.inputs.into_iter().collect();
        inputs.sort_unstable();
        SccpGraph {
            users: Lists::new(self.nodes.len(), self.connections.iter().copied()),
            nodes: self.nodes,
            inputs,
        }
    }
}
