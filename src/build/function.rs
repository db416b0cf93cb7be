//! A function as its compiler describes it, before it is checked.

use std::ops::Range;
use std::sync::Arc;

use super::{Op, Position, Symbol, Type, lower, verify};
use crate::Error;

/// A function in SSA form with block parameters, described from its entry on.
///
/// Blocks, operations and values each have ids of your choice, which are unique within the function.
/// An id may be used before it is defined. Nothing is checked until [`Function::finish`].
#[derive(Clone, Debug)]
pub struct Function {
    pub(super) name: String,
    pub(super) results: Vec<Type>,
    pub(super) is_exported: bool,
    pub(super) position: Option<Arc<Position>>,
    pub(super) blocks: Vec<BlockRecord>,
    pub(super) ops: Vec<OpRecord>,
    pub(super) edges: Vec<EdgeRecord>,
    /// Every parameter and result, in order.
    pub(super) values: Vec<(u64, Type)>,
    /// Every operand and edge argument, in order.
    pub(super) uses: Vec<u64>,
    next_position: Option<Arc<Position>>,
}

#[derive(Clone, Debug)]
pub(super) struct BlockRecord {
    pub id: u64,
    pub parameters: Range<usize>,
    pub ops: Range<usize>,
}

#[derive(Clone, Debug)]
pub(super) struct OpRecord {
    pub id: u64,
    pub op: Op,
    pub operands: Range<usize>,
    pub results: Range<usize>,
    pub edges: Range<usize>,
    pub position: Option<Arc<Position>>,
}

#[derive(Clone, Debug)]
pub(super) struct EdgeRecord {
    pub target: u64,
    pub arguments: Range<usize>,
}

fn append<T: Copy>(list: &mut Vec<T>, items: &[T]) -> Range<usize> {
    list.extend_from_slice(items);
    list.len() - items.len()..list.len()
}

impl Function {
    /// A function that only its own program can call, with the types of its results.
    pub fn new(name: impl Into<String>, results: &[Type]) -> Self {
        Self {
            name: name.into(),
            results: results.to_vec(),
            is_exported: false,
            position: None,
            blocks: Vec::new(),
            ops: Vec::new(),
            edges: Vec::new(),
            values: Vec::new(),
            uses: Vec::new(),
            next_position: None,
        }
    }

    /// Lets outside code call it, which makes it a root.
    #[must_use]
    pub fn exported(self) -> Self {
        Self { is_exported: true, ..self }
    }

    /// Gives the operations from here on a source position. Before the first block, it is also the
    /// function's own.
    pub fn at(&mut self, position: Position) {
        self.next_position = Some(Arc::new(position));
        if self.blocks.is_empty() {
            self.position = self.next_position.clone();
        }
    }

    /// Starts a block. The first is the entry: it has the function's parameters, and no edge leads to it.
    pub fn block(&mut self, id: u64, parameters: &[(u64, Type)]) {
        let (parameters, next) = (append(&mut self.values, parameters), self.ops.len());
        self.blocks.push(BlockRecord { id, parameters, ops: next..next });
    }

    /// Adds an operation to the last block.
    pub fn op(&mut self, id: u64, op: Op, operands: &[u64], results: &[(u64, Type)]) {
        let (operands, results) =
            (append(&mut self.uses, operands), append(&mut self.values, results));
        let (edges, position) = (self.edges.len()..self.edges.len(), self.next_position.clone());
        self.ops.push(OpRecord { id, op, operands, results, edges, position });
        self.blocks.last_mut().into_iter().for_each(|block| block.ops.end += 1);
    }

    /// Gives the last operation its next edge, with a value for each parameter of the target.
    pub fn edge(&mut self, target: u64, arguments: &[u64]) {
        self.edges.push(EdgeRecord { target, arguments: append(&mut self.uses, arguments) });
        self.ops.last_mut().into_iter().for_each(|op| op.edges.end += 1);
    }

    /// Checks the ids, the types, the terminators, and that each definition dominates its uses.
    pub fn finish(self) -> Result<Symbol, Error> {
        let resolved =
            verify::verify(&self).map_err(|problem| super::symbol::fault(&self.name, &problem))?;
        Ok(lower::lower(&self, &resolved))
    }

    pub(super) fn types(&self, values: Range<usize>) -> impl Iterator<Item = Type> + Clone {
        self.values[values].iter().map(|&(_, ty)| ty)
    }
}
