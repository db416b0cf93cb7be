//! What linking tells a body about the symbols that it names.

use bitflags::bitflags;

use crate::ir::{Array, Effects, Libcalls, Routine, Slot, SymbolId, Type};

/// A body's names, resolved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Links {
    pub own: Target,
    pub is_root: bool,
    /// It may have uses that no mention shows, or its body may not be the one that runs.
    pub is_open: bool,
    /// `None` for an optional name that no symbol has.
    pub targets: Array<Slot, Option<Target>>,
    /// Sorted. What else a name keeps alive: its declaration, and conflicting definitions.
    pub namesakes: Box<[(Slot, SymbolId)]>,
    /// Sorted. What stays with the symbol although the body does not mention it: its copies in other
    /// files, what a name such as `__real_f` or `__start_NAME` leads to, and what a user's rules add.
    pub keeps: Box<[SymbolId]>,
    /// The program's own support routines that the body's operations may be lowered to calls of.
    pub libcalls: Box<[(Libcalls, SymbolId)]>,
}

impl Links {
    /// Every symbol that the body may refer to, sorted and each once.
    pub fn symbols(&self) -> Vec<SymbolId> {
        let targets = self.targets.iter().flatten().map(|target| target.id);
        let mut symbols: Vec<_> = targets.chain(self.namesakes.iter().map(|&(_, id)| id)).collect();
        symbols.extend(&self.keeps);
        symbols.extend(self.libcalls.iter().map(|&(_, id)| id));
        symbols.sort_unstable();
        symbols.dedup();
        symbols
    }

    /// What remains of use once the body is gone.
    pub fn without_targets(&self) -> Self {
        let namesakes = self.symbols().into_iter().map(|id| (Slot::new(0), id)).collect();
        Self { targets: Array::default(), namesakes, ..self.clone() }
    }

    pub fn namesakes_of(&self, slot: Slot) -> impl Iterator<Item = SymbolId> {
        let from = self.namesakes.partition_point(|&(other, _)| other < slot);
        self.namesakes[from..]
            .iter()
            .take_while(move |&&(other, _)| other == slot)
            .map(|&(_, id)| id)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub id: SymbolId,
    pub ty: Type,
    pub effects: Effects,
    /// Known only if no input defines or wraps the name.
    pub routine: Routine,
    pub flags: TargetFlags,
}

impl Target {
    pub fn is(&self, flags: TargetFlags) -> bool {
        self.flags.contains(flags)
    }
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct TargetFlags: u16 {
        /// Its definition is the one that will be used.
        const EXACT = 1;
        const GLOBAL = 2;
        const IMMUTABLE = 4;
        const NON_NULL = 8;
        const RETURNS_TWICE = 16;
        /// It is defined in another file, which relies on its declaration staying true.
        const FOREIGN = 32;
        const PORTABLE = 64;
        /// It is known to be open without a look at its body.
        const OPEN = 128;
        /// See [`Header::holds_pointers`](crate::ir::Header::holds_pointers).
        const HOLDS_POINTERS = 256;
        /// Other files may have copies of its definition.
        const WEAK = 512;
        const NEVER_RETURNS = 1024;
    }
}
