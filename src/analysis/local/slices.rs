//! Cuts each local that does not escape into the slices that its reads cover, as LLVM's SROA does.
//!
//! Memory SSA then treats each slice as a variable of its own, so a write to a field that no read
//! overlaps is seen by nothing.

use std::ops::Range;

use super::pointers::{Access, Base, LocalId, Pointers, Use, accessed_type};
use crate::analysis::graph::lists::Lists;
use crate::analysis::view::View;
use crate::ir::{OpId, Opcode, Type};

/// A local whose slices times its writes exceed this stays in one piece, since each write may
/// touch every slice.
const MAX_SLICES_TIMES_WRITES: usize = 1 << 14;

/// Stands for an access whose offset or width is unknown.
const ANYWHERE: Range<i64> = i64::MIN..i64::MAX;

/// One access to one slice.
#[derive(Clone, Copy)]
pub struct Event {
    pub op: OpId,
    pub slice: u32,
    pub kind: EventKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EventKind {
    /// Gives exactly the slice's value.
    Load,
    /// Any other read.
    Read,
    /// Gives the slice an operand as its value.
    Store,
    /// Overwrites all of it with something unknown.
    Clobber,
    /// Writes a part, and so passes the rest on.
    Update,
}

impl EventKind {
    pub fn reads(self) -> bool {
        matches!(self, Self::Load | Self::Read)
    }
}

#[derive(Default)]
pub struct Slices {
    pub count: usize,
    /// In the order of their operations. A transfer reads before it writes.
    pub events: Vec<Event>,
    /// The reads without one of which a local would be cut up otherwise, or a partial write would
    /// no longer pass anything on.
    pub decisive_reads: Vec<OpId>,
}

struct Slice {
    bytes: Range<i64>,
    /// Of the loads that cover it exactly.
    ty: Type,
}

impl Slices {
    pub fn new(view: &View<'_>, pointers: &Pointers) -> Self {
        let mut this = Self::default();
        if pointers.locals.iter().all(|local| local.escapes) {
            return this;
        }
        let access = |found: Use| match (found.pointer.base, found.access) {
            (Base::Local(local), Access::Read | Access::Write) => {
                (!pointers.locals[local].escapes).then_some((local.raw(), found))
            }
            _ => None,
        };
        let accesses: Vec<_> = pointers.uses(view).filter_map(access).collect();
        let by_local = Lists::new(pointers.locals.len(), accesses.iter().copied());
        this.events.reserve(accesses.len() + pointers.locals.len());
        let mut slices = Vec::new();
        for local in pointers.locals.indices() {
            this.add_local(
                &Accesses { view, pointers, local, all: by_local.get(local.raw()) },
                &mut slices,
            );
        }
        this.events.sort_unstable_by_key(|event| (event.op, !event.kind.reads(), event.slice));
        this
    }

    fn add_local(&mut self, accesses: &Accesses<'_>, slices: &mut Vec<Slice>) {
        let mut is_regular = accesses.cut_up(slices);
        if slices.is_empty() {
            return;
        }
        let first = self.count as u32;
        self.count += slices.len();
        let (op, kind) = accesses.creation(slices);
        self.events.extend((first..self.count as u32).map(|slice| Event { op, slice, kind }));
        for found in accesses.all {
            let bytes = accesses.bytes(found);
            let from = slices.partition_point(|slice| slice.bytes.end <= bytes.start);
            let touched = slices[from..].iter().take_while(|slice| slice.bytes.start < bytes.end);
            for (slice, id) in touched.zip(first + from as u32..) {
                let kind = accesses.kind(found, &bytes, slice);
                is_regular &= kind != EventKind::Update;
                self.events.push(Event { op: found.op, slice: id, kind });
            }
        }
        self.decisive_reads.extend(accesses.reads().filter(|_| !is_regular).map(|read| read.op));
    }
}

/// The reads and writes of one local.
struct Accesses<'a> {
    view: &'a View<'a>,
    pointers: &'a Pointers,
    local: LocalId,
    all: &'a [Use],
}

impl Accesses<'_> {
    fn reads(&self) -> impl Iterator<Item = &Use> {
        self.all.iter().filter(|found| found.access == Access::Read)
    }

    fn bytes(&self, found: &Use) -> Range<i64> {
        found.bytes(self.view).filter(|bytes| !bytes.is_empty()).unwrap_or(ANYWHERE)
    }

    /// The type of a load or store that is known to cover exactly `bytes`.
    fn exact_type(&self, found: &Use, bytes: &Range<i64>) -> Type {
        let is_exact = *bytes != ANYWHERE || self.pointers.is_whole(self.view, found.op);
        if is_exact { accessed_type(self.view, found.op) } else { Type::UNKNOWN }
    }

    /// Merges the reads that overlap. Says whether all reads of each slice are alike.
    fn cut_up(&self, slices: &mut Vec<Slice>) -> bool {
        slices.clear();
        for read in self.reads() {
            let bytes = self.bytes(read);
            let ty = self.exact_type(read, &bytes);
            if slices.last().is_none_or(|last| (&last.bytes, last.ty) != (&bytes, ty)) {
                slices.push(Slice { bytes, ty });
            }
        }
        // The widest read comes first, and of those a load.
        slices.sort_by_key(|it| (it.bytes.start, !it.bytes.end, it.ty == Type::UNKNOWN));
        let mut is_regular = true;
        slices.dedup_by(|next, merged| {
            let overlaps = next.bytes.start < merged.bytes.end;
            is_regular &= !overlaps || (&next.bytes, next.ty) == (&merged.bytes, merged.ty);
            if overlaps && next.bytes.end > merged.bytes.end {
                (merged.bytes.end, merged.ty) = (next.bytes.end, Type::UNKNOWN);
            }
            overlaps
        });
        let is_wide = |found: &&Use| {
            !matches!(self.view.body.ops[found.op].opcode, Opcode::Load(_) | Opcode::Store(_))
                || self.bytes(found) == ANYWHERE
        };
        if slices.len() > 1
            && slices.len() * self.all.iter().filter(is_wide).count() > MAX_SLICES_TIMES_WRITES
        {
            *slices = vec![Slice { bytes: ANYWHERE, ty: Type::UNKNOWN }];
            return false;
        }
        is_regular
    }

    /// A local may start with an operand of the operation that makes it.
    fn creation(&self, slices: &[Slice]) -> (OpId, EventKind) {
        let local = &self.pointers.locals[self.local];
        let initial = self.view.operand(local.op, 0).map(|value| self.view.body.values[value].ty);
        let is_stored = initial.is_some_and(|ty| ty.matches(local.holds))
            && matches!(slices, [only] if only.ty.matches(local.holds));
        (local.op, if is_stored { EventKind::Store } else { EventKind::Clobber })
    }

    fn kind(&self, found: &Use, bytes: &Range<i64>, slice: &Slice) -> EventKind {
        let is_exact = *bytes == slice.bytes && self.exact_type(found, bytes).matches(slice.ty);
        let covers = || {
            let is_within = bytes.start <= slice.bytes.start && slice.bytes.end <= bytes.end;
            *bytes != ANYWHERE && is_within || self.pointers.is_whole(self.view, found.op)
        };
        match found.access {
            Access::Read if is_exact => EventKind::Load,
            Access::Read => EventKind::Read,
            _ if is_exact => EventKind::Store,
            _ if covers() => EventKind::Clobber,
            _ => EventKind::Update,
        }
    }
}
