//! Buffers, allocations, and the operations that read and write them.

use super::operations::Meaning;
use super::{Lowering, REPLACEABLE};
use crate::formats::mlir::layout::{self, names_shared_buffer};
use crate::formats::mlir::table::Role;
use crate::formats::mlir::text::{array_items, first_token, number, tokens, unquoted};
use crate::formats::mlir::tree::Op;
use crate::formats::mlir::types;
use crate::ir::{
    Constant, Def, Effects, OpFlags, OpId, Opcode, Span, Type, ValueFlags, ValueId, Width,
};

impl Lowering<'_, '_> {
    /// `None` for any other operation, and for one whose operands do not fit its role.
    pub(super) fn memory(&mut self, op: &Op) -> Option<Meaning> {
        let (count, results) = (self.operands.len(), op.results.len());
        let reads =
            Meaning::gives(Opcode::Read(Width::UNKNOWN), Type::UNKNOWN, ValueFlags::empty());
        Some(match op.role {
            Role::Buffer => {
                self.local(types::sole_element(self.last_type(op), self.context.aliases))
            }
            Role::Alloca if count == 1 => self.alloca(op),
            // Another thread's stores may be what it reads, so its buffer must count as escaping.
            Role::Load if self.touches_shared_buffer(op) => Meaning::PURE,
            Role::View if count > 0 => self.view(op),
            Role::Marker if count > 0 => Meaning::writes(Opcode::Marker),
            Role::Linalg => self.linalg(op),
            Role::Load | Role::Store | Role::Fill | Role::Transfer(_) if self.is_ordered(op) => {
                Meaning::other(Effects::WRITE)
            }
            Role::Load if count > 0 && results == 1 => match self.accessed_type(op, 0) {
                Some(ty) => Meaning::gives(Opcode::Load(layout::width(ty)), ty, REPLACEABLE),
                None => reads,
            },
            Role::Load if count > 0 => reads,
            Role::Store if count > 1 => self.store(op),
            Role::Fill if count > 0 => Meaning::writes(Opcode::Write(Width::UNKNOWN)),
            Role::Transfer(target) if count > 1 && self.touches_shared_buffer(op) => {
                self.read_operand(op, 1 - usize::from(target));
                self.writes_to(target.into(), Opcode::Write(Width::UNKNOWN))
            }
            Role::Transfer(target) if count > 1 => {
                self.writes_to(target.into(), Opcode::Transfer(Width::UNKNOWN))
            }
            _ => return None,
        })
    }

    /// An operation without regions that a file describes.
    pub(super) fn as_described(&mut self, op: &Op) -> Meaning {
        let (description, effects) = (self.description(op), self.own_effects(op));
        let count = self.operands.len();
        let exists = |position: &u8| usize::from(*position) < count;
        let (target, opcode) = match (&description.writes[..], description.frees) {
            _ if effects.is_empty() => (None, Opcode::Other),
            // A result could point into what it writes.
            _ if effects != Effects::WRITE
                || !description.effects.is_empty()
                || !op.results.is_empty() =>
            {
                return Meaning::other(effects);
            }
            (&[target], None) if exists(&target) => (Some(target), Opcode::Write(Width::UNKNOWN)),
            (&[], Some(target)) if exists(&target) => (Some(target), Opcode::Marker),
            _ => return Meaning::other(effects),
        };
        let written = target.map(|target| self.operands[usize::from(target)]);
        for position in description.reads.iter().copied().filter(exists) {
            self.read_operand(op, position.into());
        }
        match written {
            Some(written) => self.written_first(written, opcode),
            None if description.allocates
                && op.results.len() == 1
                && !self.touches_shared_buffer(op) =>
            {
                self.local(Type::UNKNOWN)
            }
            None => Meaning::PURE,
        }
    }

    /// Nothing says what a buffer holds that a described operation allocates.
    pub(super) fn fill_new_buffer(&mut self, local: OpId, span: Span) {
        if let Some(buffer) = self.builder.body().ops[local].results.first() {
            self.write_implicitly(buffer, span);
        }
    }

    pub(super) fn write_implicitly(&mut self, buffer: ValueId, span: Span) {
        let write = self.builder.op(Opcode::Write(Width::UNKNOWN), Effects::WRITE, &[buffer], span);
        self.builder.flag_op(write, OpFlags::IMPLICIT);
    }

    /// Puts what a buffer holds in the place of that buffer among [`Self::operands`].
    pub(super) fn read_operand(&mut self, op: &Op, position: usize) {
        // Another thread's stores may be what it reads, so its buffer must count as escaping.
        let opcode = if self.touches_shared_buffer(op) {
            Opcode::Other
        } else {
            Opcode::Read(Width::UNKNOWN)
        };
        let read = self.builder.op(opcode, Effects::empty(), &[self.operands[position]], op.span);
        self.builder.flag_op(read, OpFlags::IMPLICIT);
        self.operands[position] = self.builder.result(read, Type::UNKNOWN, ValueFlags::empty());
    }

    fn written_first(&mut self, buffer: ValueId, opcode: Opcode) -> Meaning {
        self.operands.retain(|&operand| operand != buffer);
        self.operands.insert(0, buffer);
        Meaning::writes(opcode)
    }

    /// The part of an operation that has the types of its operands.
    fn typed_part(&self, op: &Op) -> &[u8] {
        self.text.get(if op.is_generic { op.parts.types } else { op.head() })
    }

    fn touches_shared_buffer(&self, op: &Op) -> bool {
        !op.is_llvm(self.text) && names_shared_buffer(self.typed_part(op), self.context.aliases)
    }

    fn writes_to(&mut self, target: usize, opcode: Opcode) -> Meaning {
        self.operands.swap(0, target);
        Meaning::writes(opcode)
    }

    fn local(&mut self, holds: Type) -> Meaning {
        // A first operand would be taken for what it holds at first.
        if holds != Type::UNKNOWN && !self.operands.is_empty() {
            self.operands.insert(0, self.builder.opaque(Type::UNKNOWN));
        }
        Meaning { opcode: Opcode::Local(holds), ..Meaning::PURE }
    }

    fn alloca(&mut self, op: &Op) -> Meaning {
        let mut words = tokens(self.text.get(self.between_name_and_types(op)));
        if words.any(|word| unquoted(word) == b"inalloca") {
            return Meaning::other(Effects::WRITE);
        }
        // This address space is the workgroup's on every GPU.
        if tokens(self.last_type(op)).skip(1).eq([&b"<"[..], b"3", b">"]) {
            return Meaning::PURE;
        }
        let element = if op.is_generic {
            self.attribute(op, "elem_type")
        } else {
            self.element_after_count(op)
        };
        let count = self.literal_at(op.uses.start as usize);
        let sole = element.filter(|_| count == Some(&Constant::Int(1)));
        self.local(sole.map_or(Type::UNKNOWN, |element| self.described(element)))
    }

    /// The `i32` of `%count x i32`.
    fn element_after_count(&self, op: &Op) -> Option<&[u8]> {
        let start = self.syntax.values.uses[op.uses.start as usize].span.end;
        let mut cursor = self.text.cursor(Span { start, end: op.span.end });
        cursor.eat_word(b"x").then(|| cursor.ty().ok())?.map(|ty| self.text.get(ty.whole))
    }

    /// The constant that a use names.
    pub(super) fn literal_at(&self, used: usize) -> Option<&Constant> {
        let (values, body) = (&self.syntax.values, self.builder.body());
        let value = values.defs[values.uses.get(used)?.def? as usize].value?;
        let Def::Result(op) = body.values[value].def else { return None };
        (body.ops[op].opcode == Opcode::Copy).then_some(())?;
        let Def::Constant(id) = body.values[body.operands(op)[0]].def else { return None };
        Some(&body.constants[id])
    }

    fn between_name_and_types(&self, op: &Op) -> Span {
        let head = op.head();
        Span { end: op.parts.types.start.max(head.start), ..head }
    }

    /// Whether an access is volatile or atomic.
    pub(super) fn is_ordered(&self, op: &Op) -> bool {
        let mut words = tokens(self.text.get(self.between_name_and_types(op))).map(unquoted);
        while let Some(word) = words.next().filter(|_| op.is_llvm(self.text)) {
            match word {
                b"volatile" | b"volatile_" | b"atomic" => return true,
                b"ordering" | b"isVolatile" if !matches!(words.nth(1), Some(b"0" | b"false")) => {
                    return true;
                }
                _ => {}
            }
        }
        false
    }

    /// The type of an access, once the operand at `address` points to exactly what it covers.
    fn accessed_type(&mut self, op: &Op, address: usize) -> Option<Type> {
        let ty = match (op.is_llvm(self.text), op.role) {
            // Another thread may write between two operations of this one.
            _ if self.surroundings.is_concurrent => Type::UNKNOWN,
            (true, Role::Load) => self.described(self.last_type(op)),
            (true, _) => self.described(self.first_type(op, 0)),
            (false, _) => self.address_element(op, address).unwrap_or_else(|| {
                types::sole_element(self.first_type(op, address), self.context.aliases)
            }),
        };
        (ty != Type::UNKNOWN).then_some(ty)
    }

    fn store(&mut self, op: &Op) -> Meaning {
        let Some(ty) = self.accessed_type(op, 1) else {
            return self.writes_to(1, Opcode::Write(Width::UNKNOWN));
        };
        // Many custom forms leave their result's type unsaid, but a store says it.
        if let Some(def) = self.syntax.values.uses[op.uses.start as usize].def {
            match self.syntax.values.defs[def as usize].value {
                Some(value) => self.learn_type(value, ty),
                None if let Some(forward) = self.forwards.get_mut(&(def as usize)) => {
                    forward.1 = ty
                }
                None => {}
            }
        }
        self.writes_to(1, Opcode::Store(layout::width(ty)))
    }

    pub(super) fn has_buffers(&self, op: &Op) -> bool {
        let is_buffer = |token| first_token(self.context.aliases.resolve(token)) == b"memref";
        tokens(self.typed_part(op)).any(is_buffer)
    }

    /// A `linalg` operation whose region is implied.
    pub(super) fn linalg(&mut self, op: &Op) -> Meaning {
        let effects = self.own_effects(op);
        let outputs = self.linalg_outputs(op).filter(|_| effects == Effects::WRITE);
        match outputs.as_deref() {
            Some(&[output]) if op.results.is_empty() => {
                self.written_first(output, Opcode::Write(Width::UNKNOWN))
            }
            _ => Meaning::other(effects),
        }
    }

    /// Makes a `linalg` operation on buffers read all its operands, and gives those that it writes.
    pub(super) fn linalg_outputs(&mut self, op: &Op) -> Option<Vec<ValueId>> {
        let name = self.text.get(op.name);
        (self.has_buffers(op) && !name.ends_with(b"pack")).then_some(())?;
        let (count, inputs) = if op.is_generic {
            let count = self.text.items(op.parts.operands).count();
            let sizes = self.attribute(op, "operandSegmentSizes").and_then(array_items);
            let inputs = match sizes {
                Some(mut sizes) => number(sizes.next()?)?,
                None if name == b"linalg.generic" => return None,
                None if name == b"linalg.reduce" => count / 2,
                None => count.checked_sub(1)?,
            };
            (count, inputs)
        } else {
            let outs =
                self.text.tokens(op.head()).find(|&token| self.text.get(token) == b"outs")?;
            let uses = &self.syntax.values.uses[op.uses.range()];
            (uses.len(), uses.partition_point(|used| used.span.start < outs.start))
        };
        let outputs = self.operands.get(inputs..count)?.to_vec();
        (0..count).for_each(|position| self.read_operand(op, position));
        Some(outputs)
    }
}
