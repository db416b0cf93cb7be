//! The worklist of SCCP: raises the values of one function's nodes until nothing changes.

use smallvec::{SmallVec, smallvec};

use super::lattice::Lattice;
use super::nodes::{Node, NodeId, SccpGraph};
use crate::analysis::interprocedural::LatticeKey;

type Risen = SmallVec<[NodeId; 32]>;

/// The values of a graph's nodes, for the inputs so far.
pub struct SccpState(Vec<Lattice>);

impl SccpState {
    /// `output` hears of each rise of an output.
    pub fn new(graph: &SccpGraph, output: &mut impl FnMut(LatticeKey, &Lattice)) -> Self {
        let mut solved = Self(vec![Lattice::Bottom; graph.nodes.len()]);
        let mut risen = Risen::new();
        for (node, id) in graph.nodes.iter().zip(0..) {
            if let Node::Fixed(value) = node {
                solved.0[id as usize] = value.clone();
                risen.push(id);
            }
        }
        solved.propagate(graph, risen, output);
        solved
    }

    pub fn get(&self, id: NodeId) -> &Lattice {
        &self.0[id as usize]
    }

    pub fn raise(
        &mut self,
        graph: &SccpGraph,
        input: NodeId,
        value: &Lattice,
        output: &mut impl FnMut(LatticeKey, &Lattice),
    ) {
        if self.0[input as usize].join(value) {
            self.propagate(graph, smallvec![input], output);
        }
    }

    fn propagate(
        &mut self,
        graph: &SccpGraph,
        mut risen: Risen,
        output: &mut impl FnMut(LatticeKey, &Lattice),
    ) {
        while let Some(id) = risen.pop() {
            for &user in graph.users.get(id) {
                let node = &graph.nodes[user as usize];
                let value = match node {
                    _ if *self.get(user) == Lattice::Overdefined => continue,
                    Node::Join => self.get(id).clone(),
                    _ => node.evaluate(|id| self.get(id)),
                };
                if self.0[user as usize].join(&value) {
                    match node {
                        Node::Output(key, _) => output(*key, self.get(user)),
                        _ => risen.push(user),
                    }
                }
            }
        }
    }
}
