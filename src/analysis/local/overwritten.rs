//! Dead store elimination in straight-line code, for memory that memory SSA does not cover:
//! globals, locals that escape, and buffers. It is the local part of LLVM's DSE.

use std::ops::Range;

use super::function_graph::FunctionGraph;
use super::pointers::{Base, Local, LocalId, accessed_type};
use crate::analysis::view::View;
use crate::ir::{
    BlockId, Def, Effects, Offset, OpFlags, OpId, Opcode, Reason, SymbolId, Type, ValueId,
};
use crate::link::TargetFlags;

/// How many stores are watched at a time, and how many offsets are followed to find an object.
const WINDOW: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Object {
    Local(LocalId),
    /// A variable that no other name stands for.
    Global(SymbolId),
    /// Whatever this value points to, which may be any object that escapes.
    Pointee(ValueId),
}

/// What an operation accesses.
struct Location {
    object: Object,
    offset: Offset,
    bytes: Option<Range<i64>>,
    ty: Type,
}

impl Location {
    fn covers(&self, other: &Self) -> bool {
        let has_same_type = self.offset.as_exact().is_some()
            && self.offset == other.offset
            && self.ty.matches(other.ty);
        let bytes = self.bytes.as_ref().zip(other.bytes.as_ref());
        let is_wider = bytes.is_some_and(|(own, its)| own.start <= its.start && its.end <= own.end);
        self.object == other.object && (has_same_type || is_wider)
    }

    fn may_overlap(&self, other: &Self) -> bool {
        if self.object != other.object {
            return [self, other].iter().any(|it| matches!(it.object, Object::Pointee(_)));
        }
        let bytes = self.bytes.as_ref().zip(other.bytes.as_ref());
        bytes.is_none_or(|(own, its)| own.start < its.end && its.start < own.end)
    }
}

/// Removes the stores that another overwrites before anything can read them, or see that they are
/// missing. Says whether there were any.
pub fn remove(view: &mut View<'_>, graph: &FunctionGraph) -> bool {
    let mut scan = Scan { view, graph, watched: Vec::new(), dead: Vec::new() };
    // A jump to a block that has no other predecessor is no border, since the two will be merged.
    let successor = |block: BlockId| {
        let edges = view.edges(block);
        let target = view.target(edges.first().filter(|_| edges.len() == 1)?);
        (graph.cfg.incoming(target).len() == 1).then_some(target)
    };
    for &first in &graph.cfg.order {
        if !matches!(graph.cfg.incoming(first), [(from, _)] if view.edges(*from).len() == 1) {
            scan.watched.clear();
            for block in std::iter::successors(Some(first), |&block| successor(block)) {
                view.ops(block).chain(view.terminator(block)).for_each(|op| scan.visit(op));
            }
        }
    }
    let dead = scan.dead;
    dead.iter().for_each(|&store| view.edit().remove(store, Reason::DeadStore));
    !dead.is_empty()
}

struct Scan<'a> {
    view: &'a View<'a>,
    graph: &'a FunctionGraph,
    /// The stores that nothing has seen so far.
    watched: Vec<(OpId, Location)>,
    dead: Vec<OpId>,
}

impl Scan<'_> {
    fn visit(&mut self, op: OpId) {
        use Opcode::*;
        let (opcode, effects) = (self.view.body.ops[op].opcode, self.view.body.ops[op].effects);
        match opcode {
            _ if self.view.is_fixed(op) => self.watched.clear(),
            Store(_) | Write(_) | Transfer(_) if effects == Effects::WRITE => {
                if matches!(opcode, Transfer(_)) {
                    self.read(op, 1);
                }
                self.write(op);
            }
            _ if self.watched.is_empty() => {}
            _ if !self.view.effects(op).is_empty() => self.watched.clear(),
            Load(_) | Read(_) => self.read(op, 0),
            Note | Copy | Binary(..) | Compare(_) | CompareFloats(_) | Cast(..) | Reinterpret
            | Select | Local(_) | Offset(_) | Element(_) | Jump => {}
            Other if self.view.body.ops[op].flags.contains(OpFlags::NO_READ) => {}
            // The IR does not say whether any other operation reads memory.
            _ => self.watched.clear(),
        }
    }

    fn read(&mut self, op: OpId, position: usize) {
        if let Some(read) = self.location(op, position) {
            self.watched.retain(|(_, stored)| !read.may_overlap(stored));
        }
    }

    fn write(&mut self, op: OpId) {
        let Some(written) = self.location(op, 0) else { return };
        let covered = self.watched.extract_if(.., |(_, stored)| written.covers(stored));
        self.dead.extend(covered.map(|(store, _)| store));
        if self.watched.len() == WINDOW {
            self.watched.remove(0);
        }
        self.watched.push((op, written));
    }

    /// `None` for a scalar local that does not escape, which memory SSA covers in full.
    fn location(&self, op: OpId, position: usize) -> Option<Location> {
        let (view, pointers) = (self.view, &self.graph.pointers);
        let address = view.operand(op, position)?;
        let known = pointers.of(address).and_then(|pointer| {
            let object = match pointer.base {
                Base::Local(local) => Object::Local(local),
                Base::Symbol(address) => {
                    let is_distinct = TargetFlags::GLOBAL | TargetFlags::EXACT;
                    Object::Global(view.symbol(address).filter(|it| it.is(is_distinct))?.id)
                }
            };
            Some((object, pointer.offset))
        });
        let (object, offset) = known.unwrap_or_else(|| self.pointee(address));
        let is_covered = |local: &Local| !local.escapes && local.holds != Type::UNKNOWN;
        if matches!(object, Object::Local(local) if is_covered(&pointers.locals[local])) {
            return None;
        }
        let bytes = offset.bytes_of(view.width(op));
        Some(Location { object, offset, bytes, ty: accessed_type(view, op) })
    }

    /// The value that an address is a constant distance from.
    fn pointee(&self, mut address: ValueId) -> (Object, Offset) {
        let (view, mut offset) = (self.view, Offset::ZERO);
        for _ in 0..WINDOW {
            let Def::Result(op) = view.body.values[address].def else { break };
            let is_step =
                matches!(view.body.ops[op].opcode, Opcode::Offset(_) | Opcode::Element(_));
            let step = view.displacement(op);
            match view.operand(op, 0).filter(|_| is_step && step.as_exact().is_some()) {
                Some(base) => (address, offset) = (base, offset + step),
                None => break,
            }
        }
        (Object::Pointee(address), offset)
    }
}
