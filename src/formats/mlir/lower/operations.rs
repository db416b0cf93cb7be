//! Operations that neither end a block nor have regions that become blocks.

use std::ops::Range;

use super::{Ending, Lowering, REPLACEABLE};
use crate::formats::llvm_rules::{Attributes, Intrinsic};
use crate::formats::mlir::dialects::DescriptionId;
use crate::formats::mlir::table::Role;
use crate::formats::mlir::text::{first_token, is_empty, number, tokens, unquoted};
use crate::formats::mlir::tree::Op;
use crate::formats::mlir::types;
use crate::ir::{
    BlockFlags, Constant, Effects, FloatTest, IntTest, OpFlags, OpId, Opcode, Overflow, Owner,
    Type, UseKind, ValueFlags,
};

/// In the order of their numbers, on which `arith` and `llvm` agree.
const INT_TESTS: [(&str, IntTest); 10] = [
    ("eq", IntTest::Equal),
    ("ne", IntTest::NotEqual),
    ("slt", IntTest::LessSigned),
    ("sle", IntTest::AtMostSigned),
    ("sgt", IntTest::GreaterSigned),
    ("sge", IntTest::AtLeastSigned),
    ("ult", IntTest::LessUnsigned),
    ("ule", IntTest::AtMostUnsigned),
    ("ugt", IntTest::GreaterUnsigned),
    ("uge", IntTest::AtLeastUnsigned),
];

/// In the order of their numbers, each with the bits of its [`FloatTest`].
#[rustfmt::skip]
const FLOAT_TESTS: [(&str, u8); 16] = [
    ("false", 0), ("oeq", 1), ("ogt", 2), ("oge", 3), ("olt", 4), ("ole", 5), ("one", 6), ("ord", 7),
    ("ueq", 9), ("ugt", 10), ("uge", 11), ("ult", 12), ("ule", 13), ("une", 14), ("uno", 8),
    ("true", 15),
];

/// What an operation on [`Lowering::operands`] does.
#[derive(Clone, Copy)]
pub(super) struct Meaning {
    pub opcode: Opcode,
    pub effects: Effects,
    pub flags: OpFlags,
    /// Of its result.
    pub ty: Type,
    pub value: ValueFlags,
}

impl Meaning {
    pub const PURE: Self = Self::other(Effects::empty());
    pub const UNKNOWN: Self = Self::other(Effects::all());

    pub const fn other(effects: Effects) -> Self {
        let (flags, value) = (OpFlags::empty(), ValueFlags::empty());
        Self { opcode: Opcode::Other, effects, flags, ty: Type::UNKNOWN, value }
    }

    pub fn gives(opcode: Opcode, ty: Type, value: ValueFlags) -> Self {
        Self { opcode, ty, value, ..Self::PURE }
    }

    pub fn writes(opcode: Opcode) -> Self {
        Self { opcode, ..Self::other(Effects::WRITE) }
    }
}

impl Lowering<'_, '_> {
    pub(super) fn operation(&mut self, op: &mut Op, is_last: bool, ending: Ending) {
        if !op.regions.is_empty() {
            let contents = self.flatten_regions(op);
            self.gather(op.uses);
            self.operands.extend(contents.held);
            let meaning = Meaning::other(self.own_effects(op) | contents.effects);
            self.emit(op, self.in_place(op, meaning, is_last, ending), contents.references);
            return;
        }
        let mut references = self.mentions.take(op.span.end);
        if op.role == Role::Debug && op.results.is_empty() {
            return;
        }
        self.gather(op.uses);
        if op.role == Role::Part && matches!(ending, Ending::Gather(..)) && op.results.is_empty() {
            let note = self.note(op.span);
            self.mention_all(references, Owner::Op(note));
            return self.yielded.extend(&self.operands);
        }
        if op.role == Role::Call && ending != Ending::Module && self.is_well_formed_call(op) {
            return self.call(op, references);
        }
        let meaning = self.meaning(op, &mut references);
        let meaning = self.in_place(op, meaning, is_last, ending);
        let id = self.emit(op, meaning, references);
        if op.role == Role::Plain && matches!(meaning.opcode, Opcode::Local(_)) {
            self.fill_new_buffer(id, op.span);
        }
    }

    /// What an operation means where it stands.
    fn in_place(&self, op: &Op, mut meaning: Meaning, is_last: bool, ending: Ending) -> Meaning {
        let may_terminate = is_last
            && match ending {
                Ending::Return(_) => true,
                Ending::Gather(..) => op.results.is_empty() && meaning.effects.is_empty(),
                _ => false,
            };
        let may_define_symbol = op.role == Role::Unknown
            && op.results.is_empty()
            && (!op.regions.is_empty() || ending == Ending::Module);
        if may_terminate || may_define_symbol {
            meaning = Meaning::other(meaning.effects | Effects::WRITE);
        }
        if ending == Ending::Module {
            (meaning.opcode, meaning.value) = (Opcode::Other, ValueFlags::empty());
            meaning.flags.set(OpFlags::FIXED, self.names_shared_value(op));
        }
        meaning
    }

    pub(super) fn emit(
        &mut self,
        op: &mut Op,
        meaning: Meaning,
        references: impl IntoIterator<Item = usize>,
    ) -> OpId {
        let id = self.builder.op(meaning.opcode, meaning.effects, &self.operands, op.span);
        self.builder.flag_op(id, meaning.flags);
        op.id = Some(id);
        for def in op.results.range() {
            self.result(id, meaning.ty, meaning.value, Some(def));
        }
        self.mention_all(references, Owner::Op(id));
        // A count that became 1 would show a second run what the local holds.
        let has_count =
            op.role == Role::Alloca && self.literal_at(op.uses.start as usize).is_none();
        let may_bind_names = op.hides_regions || !op.is_generic && !op.regions.is_empty();
        if may_bind_names || op.is_doubtful || op.may_hold_another || has_count {
            self.pin_used(op.uses, id);
        }
        if self.may_hold_assembly(op) {
            let text = self.text;
            for string in op.own_tokens(text).filter(|&token| text.get(token)[0] == b'"') {
                self.mentions.assembly(self.builder, text, string, Owner::Op(id));
            }
        }
        if meaning.effects == Effects::all() && self.may_call_unseen(op) {
            self.unseen_calls.push(op.span.start);
        }
        id
    }

    fn may_hold_assembly(&self, op: &Op) -> bool {
        let dialects = &self.context.module.dialects;
        let holds = |token| {
            let entry = dialects.find(unquoted(token));
            entry.role == Role::Assembly || dialects.description(entry.description).names_symbols
        };
        let hides_operations = op.hides_regions || op.is_doubtful || op.may_hold_another;
        op.role == Role::Assembly
            || self.description(op).names_symbols
            || hides_operations && tokens(self.text.get(op.span)).any(holds)
    }

    /// Whether an operation that is not lowered as a call may make one, to a function that it does
    /// not name.
    fn may_call_unseen(&self, op: &Op) -> bool {
        match op.role {
            _ if op.hides_regions || op.is_doubtful => true,
            Role::Call | Role::Invoke => !self.mentions.any_in(op.head()),
            Role::Unknown => op.description == DescriptionId::UNKNOWN && !op.is_llvm(self.text),
            _ => op.role == Role::Plain && self.own_effects(op) == Effects::all(),
        }
    }

    pub(super) fn mention_all(
        &mut self,
        references: impl IntoIterator<Item = usize>,
        owner: Owner,
    ) {
        for reference in references {
            self.mentions.add(self.builder, reference, owner, UseKind::Address);
        }
    }

    fn meaning(&mut self, op: &Op, references: &mut Range<usize>) -> Meaning {
        if op.hides_regions && op.role != Role::Linalg || op.is_doubtful || op.may_hold_another {
            return Meaning::UNKNOWN;
        }
        let has_one_result = op.results.len() == 1;
        let meaning = match op.role {
            Role::Pure => Some(Meaning::PURE),
            Role::Effect(effects) => Some(Meaning::other(effects)),
            Role::Constant | Role::Zero | Role::Undefined
                if has_one_result && op.uses.is_empty() =>
            {
                Some(self.constant(op))
            }
            Role::Address if has_one_result && references.len() == 1 => {
                let (at, ty) =
                    (self.mentions.offset(references.start), self.scalar(self.last_type(op)));
                let slot = self.mentions.required(self.builder, references.start);
                references.start += 1;
                self.operands.insert(0, self.builder.symbol(ty, slot, at as usize));
                Some(Meaning::gives(Opcode::Copy, ty, ValueFlags::empty()))
            }
            Role::Binary(_)
            | Role::Compare
            | Role::CompareFloats
            | Role::Cast(_)
            | Role::Select => {
                self.computation(op).filter(|_| has_one_result).or(Some(Meaning::PURE))
            }
            Role::Constant | Role::Zero | Role::Undefined | Role::Address => Some(Meaning::PURE),
            Role::Regions(regions) if regions.is_linalg => Some(self.linalg(op)),
            Role::Regions(_) => Some(Meaning::other(self.own_effects(op))),
            Role::Plain => Some(self.as_described(op)),
            Role::NamedIntrinsic => self.named_intrinsic(op),
            Role::LandingPad | Role::BlockTag => Some(self.anchor(op)),
            Role::Unknown if op.is_llvm(self.text) => {
                self.intrinsic(self.text.get(op.name).strip_prefix(b"llvm.intr."))
            }
            Role::Unknown => None,
            _ => self.memory(op),
        };
        meaning.unwrap_or_else(|| match op.role {
            Role::Unknown => Meaning::other(self.own_effects(op)),
            _ => Meaning::UNKNOWN,
        })
    }

    /// An operation that marks its block as a place to which control arrives in some other way.
    fn anchor(&mut self, op: &Op) -> Meaning {
        self.builder.flag_block(self.current, BlockFlags::PINNED);
        // The writer keeps a tag even if its block goes.
        let implicit = if op.role == Role::BlockTag { OpFlags::IMPLICIT } else { OpFlags::empty() };
        Meaning { flags: OpFlags::FIXED | implicit, ..Meaning::PURE }
    }

    fn named_intrinsic(&mut self, op: &Op) -> Option<Meaning> {
        let name =
            self.attribute(op, "intrin").unwrap_or_else(|| first_token(self.text.get(op.head())));
        self.intrinsic(unquoted(name).strip_prefix(b"llvm."))
    }

    fn intrinsic(&mut self, name: Option<&[u8]>) -> Option<Meaning> {
        let intrinsic = Intrinsic::of(name?)?;
        self.is_frozen |= matches!(intrinsic, Intrinsic::Rigid | Intrinsic::ReturnsTwice);
        Some(Meaning::other(intrinsic.effects()))
    }

    fn constant(&mut self, op: &Op) -> Meaning {
        let def = &self.syntax.values.defs[op.results.start as usize];
        self.operands.clear();
        // It stands in for a value that is gone, so it may not go in turn.
        if def.is_debugged && !def.is_used {
            return Meaning { opcode: Opcode::Note, flags: OpFlags::IMPLICIT, ..Meaning::PURE };
        }
        let Some((ty, constant)) = self.literal(op).filter(|_| !self.replaceable.is_empty()) else {
            return Meaning::PURE;
        };
        self.operands.push(self.builder.constant(ty, constant));
        Meaning::gives(Opcode::Copy, ty, ValueFlags::empty())
    }

    fn literal(&self, op: &Op) -> Option<(Type, Constant)> {
        let (aliases, written) = (self.context.aliases, self.scalar(self.last_type(op)));
        if op.role != Role::Constant {
            let is_known =
                op.role == Role::Zero && !self.attributes.contains(Attributes::NULL_IS_VALID);
            return types::zero(written).filter(|_| is_known).map(|zero| (written, zero));
        }
        if op.is_generic || op.is_llvm(self.text) {
            let value = match op.is_generic {
                true => self.attribute(op, "value")?,
                false => self.text.get(self.text.inside(op.parts.operands)),
            };
            return Some((written, types::attribute(value, written, aliases)?));
        }
        let mut cursor = self.text.cursor(op.head());
        cursor.optional(b'{').ok()?;
        let end = if is_empty(op.parts.location) { op.span.end } else { op.parts.location.start };
        let value = self.text.0.get(cursor.start()..end as usize)?.trim_ascii_end();
        let is_index = self.text.get(op.name) == b"index.constant";
        let ty = if is_index { Type::INDEX } else { types::of_attribute(value, aliases) };
        Some((ty, types::attribute(value, ty, aliases)?))
    }

    /// An operation that can be folded, unless it works on vectors or the like.
    fn computation(&self, op: &Op) -> Option<Meaning> {
        // The custom forms of the `index` dialect leave their types out.
        let scalar = |text: &[u8]| if text.is_empty() { Type::INDEX } else { self.scalar(text) };
        let integer = |ty: Type| ty.int_width().map(|_| ty);
        let (result, operand) = (|| scalar(self.last_type(op)), || scalar(self.first_type(op, 0)));
        let truth = || types::is_scalar(operand()).then_some(Type::int(1));
        let (opcode, ty) = match (op.role, self.operands.len()) {
            (Role::Binary(binary), 2) => {
                (Opcode::Binary(binary, Overflow::empty()), integer(result())?)
            }
            (Role::Compare, 2) => (Opcode::Compare(self.predicate(op, &INT_TESTS)?), truth()?),
            (Role::CompareFloats, 2) if !self.attributes.contains(Attributes::STRICT_FLOATS) => {
                let test = FloatTest::from_bits_truncate(self.predicate(op, &FLOAT_TESTS)?);
                (Opcode::CompareFloats(test), truth()?)
            }
            (Role::Cast(cast), 1) => {
                let ty = integer(operand()).and(integer(result()))?;
                return Some(Meaning::gives(
                    Opcode::Cast(cast, Overflow::empty()),
                    ty,
                    ValueFlags::FOLD,
                ));
            }
            (Role::Select, 3) => (Opcode::Select, self.described(self.last_type(op))),
            _ => return None,
        };
        Some(Meaning::gives(opcode, ty, REPLACEABLE))
    }

    fn predicate<T: Copy>(&self, op: &Op, tests: &[(&str, T)]) -> Option<T> {
        let written = match op.is_generic {
            true => self.attribute(op, "predicate").or_else(|| self.attribute(op, "pred"))?,
            false => first_token(self.text.get(op.head())),
        };
        if let Some(position) = number::<usize>(first_token(written)) {
            return tests.get(position).map(|test| test.1);
        }
        tokens(written).map(unquoted).find_map(|word| {
            let word = word.strip_prefix(b"_").unwrap_or(word);
            tests.iter().find(|test| test.0.as_bytes() == word).map(|test| test.1)
        })
    }
}
