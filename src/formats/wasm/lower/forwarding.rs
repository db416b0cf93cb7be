//! Finds the writes of locals that need not go through memory: store-to-load forwarding, as in
//! LLVM's EarlyCSE. A read takes the value of a write that dominates it with no other between.
//! Only the remaining reads need the analysis's memory SSA.

use super::nesting::{Nesting, Place};
use crate::formats::wasm::decode::{Code, Construct, Instruction, Local};

#[derive(Clone, Copy, Default)]
struct Accesses {
    latest_write: Option<Place>,
    /// The position of that write, while nothing has read it.
    unread: Option<usize>,
    stored_until: Option<usize>,
    /// A read in the outermost loop in hand cannot be forwarded.
    is_loaded_in_loop: bool,
    is_written_again: bool,
}

/// For each local, the position after which all its writes can be forwarded. `None` if its first
/// value can be too. A write that nothing reads remains a store, to be reported as a dead one.
pub(super) fn stored_until(code: &Code, params: usize) -> Vec<Option<usize>> {
    let mut nesting = Nesting::default();
    nesting.open(Construct::Function);
    let first = |local: &Local| Accesses {
        latest_write: ((local.index as usize) < params).then(|| nesting.place()),
        ..Accesses::default()
    };
    let mut all: Vec<_> = code.locals.iter().map(first).collect();
    let mut loaded_in_loop = Vec::new();
    for (at, &instruction) in code.instructions.iter().enumerate() {
        match instruction {
            Instruction::Open(construct, _) => nesting.open(construct),
            Instruction::Close(closer) if !closer.is_last() => nesting.next_arm(),
            Instruction::Close(_) => {
                nesting.close();
                if nesting.innermost_loop() == 0 {
                    for id in loaded_in_loop.drain(..) {
                        let local: &mut Accesses = &mut all[id];
                        (local.stored_until, local.is_loaded_in_loop) = (Some(at), false);
                    }
                }
            }
            Instruction::LocalSet(id) | Instruction::LocalTee(id) => {
                let local = &mut all[id as usize];
                local.stored_until = local.stored_until.max(local.unread.replace(at));
                local.is_written_again = local.latest_write.replace(nesting.place()).is_some();
            }
            Instruction::LocalGet(id) => {
                let (id, local) = (id as usize, &mut all[id as usize]);
                local.unread = None;
                if !local
                    .latest_write
                    .is_some_and(|it| nesting.still_holds(&code.locals[id], it, at))
                {
                    local.stored_until = Some(at);
                    if nesting.innermost_loop() > 0
                        && !std::mem::replace(&mut local.is_loaded_in_loop, true)
                    {
                        loaded_in_loop.push(id);
                    }
                }
            }
            _ => {}
        }
    }
    // Which writes a local without a default needs depends on the nesting, and pruning changes that.
    let until = |(accesses, local): (&Accesses, &Local)| {
        let keeps_all = accesses.is_written_again && !local.ty.is_defaultable();
        if keeps_all { Some(usize::MAX) } else { accesses.stored_until.max(accesses.unread) }
    };
    all.iter().zip(&code.locals).map(until).collect()
}
