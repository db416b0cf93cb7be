//! Calls, `invoke` and `callbr`, and the intrinsics and assembly that they may stand for.

use super::super::attributes::Passing;
use super::super::cursor::{Cursor, Name, Parse, unescape};
use super::super::types::{Class, Signature, Ty};
use super::Reader;
use super::instructions::{Flow, Form, Shape};
use crate::formats::llvm_rules::{Attributes, Intrinsic, assembly_defines_symbol, is_maths};
use crate::ir::{
    Constant, Def, EdgeFlags, Effects, Libcalls, OpFlags, Opcode, Slot, Type, UseKind, ValueId,
    Width,
};

enum Callee {
    /// It is operand 0.
    Value,
    Assembly {
        has_effects: bool,
    },
    /// It is no operand.
    Intrinsic(Intrinsic),
}

impl Reader<'_> {
    pub(super) fn call(&mut self) -> Parse<Shape> {
        let mut shape = self.any_call(true)?;
        let is_plain = !shape.flags.intersects(OpFlags::FIXED | OpFlags::RETURNS_TWICE);
        if is_plain && matches!(shape.opcode, Opcode::Call(_)) {
            shape.flags |= OpFlags::MAY_END_BLOCK;
        }
        Ok(shape)
    }

    pub(super) fn marked_call(&mut self) -> Parse<Shape> {
        self.cursor.expect_keyword("call")?;
        self.call()
    }

    /// With `-tailcallopt`, `fastcc` promises a jump. Calls of the other conventions that promise
    /// one are never changed.
    pub(super) fn tail_call(&mut self) -> Parse<Shape> {
        self.cursor.expect_keyword("call")?;
        if { self.cursor }.prefix()?.convention == b"fastcc" {
            self.out.tail_calls.push(self.out.builder.body().ops.next_idx());
        }
        self.call()
    }

    pub(super) fn must_tail_call(&mut self) -> Parse<Shape> {
        self.out.must_tail_calls.push(self.out.builder.body().ops.next_idx());
        self.cursor.expect_keyword("call")?;
        self.any_call(false).map(Shape::fixed)
    }

    pub(super) fn invoke(&mut self) -> Parse<Shape> {
        let shape = self.call()?;
        self.frozen |= self.module.catches_faults;
        let flow = Flow::Catches(self.cursor.at as u32);
        self.cursor.expect_keyword("to")?;
        self.edge(EdgeFlags::ALONE | EdgeFlags::LABEL)?;
        self.cursor.expect_keyword("unwind")?;
        self.edge(EdgeFlags::empty())?;
        Ok(Shape { flow, ..shape })
    }

    pub(super) fn call_branch(&mut self) -> Parse<Shape> {
        let shape = self.any_call(false)?;
        self.cursor.expect_keyword("to")?;
        self.edge(EdgeFlags::empty())?;
        self.edge_list()?;
        Ok(Shape { opcode: Opcode::Choice, effects: Effects::all(), ..shape }.fixed().ending())
    }

    fn any_call(&mut self, knows_intrinsics: bool) -> Parse<Shape> {
        let prefix = self.cursor.prefix()?;
        let result = self.cursor.ty()?;
        let mut signature = Signature::new(prefix.convention, result);
        let mut stated = None;
        if self.cursor.peek() == b'(' {
            let variadic = self.cursor.list(|cursor| cursor.ty().map(|ty| signature.add(ty)))?;
            stated = Some(signature.finish(variadic));
        }
        let may_be_operator = match self.cursor.text[self.cursor.at..] {
            [b'@', first, second, ..] => first == b'"' || [first, second] == *b"_Z",
            _ => true,
        };
        let (callee_at, callee) = (self.cursor.at, self.callee(knows_intrinsics)?);
        let passing = prefix.result | self.arguments(&callee, &mut signature)?;
        let attributes = self.call_attributes()?;
        self.note_libcalls(result, callee_at);
        let opcode = Opcode::Call(stated.unwrap_or_else(|| signature.finish(false)));
        let mut shape = match callee {
            Callee::Value => Shape::new(opcode, attributes.effects()),
            Callee::Assembly { has_effects: false } => {
                Shape::new(Opcode::Other, attributes.effects())
            }
            Callee::Assembly { has_effects: true } => {
                Shape::new(Opcode::Other, attributes.effects() | !Effects::UNWIND)
            }
            Callee::Intrinsic(intrinsic) => self.intrinsic(intrinsic),
        };
        if self.cursor.peek() == b'[' {
            self.bundles()?;
            let opcode = if shape.opcode == opcode { opcode } else { Opcode::Other };
            shape = Shape::new(opcode, shape.effects | Effects::WRITE).fixed();
        }
        let describes_arguments = shape.opcode == opcode
            && attributes.intersects(Attributes::FIXES_SIGNATURE | Attributes::ARGUMENT_MEMORY);
        if passing.contains(Passing::RIGID)
            || describes_arguments && !self.pin_signature(self.out.operands[0], callee_at)
        {
            shape = shape.fixed();
        }
        // Even a callee that writes no memory may raise floating-point flags.
        if attributes.contains(Attributes::STRICT_FLOATS) && !matches!(callee, Callee::Intrinsic(_))
        {
            shape = Shape { effects: shape.effects | Effects::WRITE, ..shape }.fixed();
        }
        if attributes.contains(Attributes::RETURNS_TWICE) {
            shape.flags |= OpFlags::RETURNS_TWICE;
        }
        if self.may_be_builtin(attributes, may_be_operator) && shape.opcode == opcode {
            shape.flags |= OpFlags::BUILTIN;
        }
        shape.result = (result.class != Class::Void).then_some(result.id);
        shape.non_null = prefix.result.contains(Passing::NON_NULL) && result.is_pointer();
        Ok(shape)
    }

    /// Works out the support routines that a call may be turned into. Passing a value needs none.
    fn note_libcalls(&mut self, result: Ty, callee_at: usize) {
        let by_types = self.libcalls | result.libcalls;
        let has_floats = by_types.contains(Libcalls::FLOAT);
        let mut callee = Cursor::new(self.cursor.text, callee_at);
        let is_worth_a_look = has_floats || matches!(callee.byte(callee_at + 1), b'l' | b'"');
        let name = (callee.peek() == b'@' && is_worth_a_look).then(|| callee.name().ok()).flatten();
        self.libcalls = match name.as_ref().map(Name::plain).as_deref() {
            Some([b'l', b'l', b'v', b'm', b'.', name @ ..]) => {
                by_types | Intrinsic::libcalls(name, has_floats)
            }
            _ if !has_floats => Libcalls::empty(),
            Some(name) if !str::from_utf8(name).is_ok_and(is_maths) => Libcalls::empty(),
            // The optimiser may find out that an indirect call is one of `pow`.
            _ => Libcalls::FLOAT | Libcalls::MATHS,
        };
    }

    /// Keeps the callee's signature for as long as the current call stays. Fails unless the callee
    /// is a symbol.
    pub(super) fn pin_signature(&mut self, callee: ValueId, at: usize) -> bool {
        let (body, owner) = (self.out.builder.body(), self.current_op());
        let Some(Def::Symbol(id)) = body.values.get(callee).map(|it| it.def) else { return false };
        let slot = body.symbol_uses[id].slot;
        self.out.builder.symbol_use(owner, UseKind::Pin, slot, at);
        true
    }

    /// A call of `operator new` by its name has to be made, and one that `new` stands for need not.
    fn may_be_builtin(&self, call: Attributes, may_be_operator: bool) -> bool {
        !(call | self.attributes).contains(Attributes::NO_BUILTIN)
            && (call.contains(Attributes::BUILTIN) || !may_be_operator)
    }

    fn callee(&mut self, knows_intrinsics: bool) -> Parse<Callee> {
        if self.cursor.keyword("asm") {
            return self.inline_assembly();
        }
        let at = self.cursor.at;
        if knows_intrinsics && let Some((intrinsic, slot)) = self.eat_intrinsic()? {
            self.out.builder.symbol_use(self.current_op(), UseKind::Call, slot, at);
            return Ok(Callee::Intrinsic(intrinsic));
        }
        self.operand(Ty::UNKNOWN).map(|()| Callee::Value)
    }

    fn eat_intrinsic(&mut self) -> Parse<Option<(Intrinsic, Slot)>> {
        let mut ahead = self.cursor;
        if !matches!(ahead.text[ahead.at..], [b'@', b'l', b'l', ..] | [b'@', b'"', b'l', ..]) {
            return Ok(None);
        }
        let name = ahead.name()?;
        let Name::Text(text) = &name else { return Ok(None) };
        let Some(intrinsic) = text.strip_prefix(b"llvm.").and_then(Intrinsic::of) else {
            return Ok(None);
        };
        self.cursor = ahead;
        Ok(Some((intrinsic, self.slot(&name))))
    }

    fn inline_assembly(&mut self) -> Parse<Callee> {
        let mut has_effects = false;
        while !self.cursor.word().is_empty() {
            has_effects |= matches!(self.cursor.take_word(), b"sideeffect" | b"unwind");
        }
        let (at, text) = (self.cursor.at, self.cursor.string()?);
        self.use_names_in_assembly(self.current_op(), text, at);
        // Other code may use that symbol whether or not control ever gets here.
        self.frozen |= assembly_defines_symbol(&unescape(text));
        self.cursor.expect(b',')?;
        self.cursor.string()?;
        Ok(Callee::Assembly { has_effects })
    }

    fn arguments(&mut self, callee: &Callee, signature: &mut Signature) -> Parse<Passing> {
        let mut passing = Passing::empty();
        match callee {
            Callee::Intrinsic(Intrinsic::Debug) => {
                return self.debug_operands(Self::debug_operand).map(|()| passing);
            }
            Callee::Intrinsic(Intrinsic::NamesSymbol) => self.use_by_string(self.cursor),
            _ => {}
        }
        self.cursor.expect(b'(')?;
        while !self.cursor.eat(b')') && !self.cursor.ellipsis()? {
            let ty = self.cursor.ty()?;
            signature.add(ty);
            if ty.class != Class::Metadata {
                passing |= self.cursor.passing()?;
            }
            self.operand(ty)?;
            if self.cursor.peek() != b')' {
                self.cursor.expect(b',')?;
            }
        }
        Ok(passing)
    }

    /// The argument of `llvm.reloc.none`: a string, or a node that holds one.
    fn use_by_string(&mut self, mut argument: Cursor<'_>) {
        let _ = argument.eat(b'(') && argument.keyword("metadata");
        self.out.syntax.contextual = true;
        let in_node =
            || self.module.metadata().node(argument)?.operands().next()?.metadata_string();
        if let Some(name) = argument.metadata_string().or_else(in_node) {
            let slot = self.out.builder.slot(&unescape(name), false);
            self.out.builder.symbol_use(self.current_op(), UseKind::Assembly, slot, argument.at);
        }
    }

    fn call_attributes(&mut self) -> Parse<Attributes> {
        let mut attributes = Attributes::empty();
        loop {
            let at = self.cursor.at;
            if let Some(number) = self.cursor.numbered(b'#') {
                attributes |= self.group(self.current_op(), number, at)?;
            } else if self.cursor.at_function_attribute(|w| w == b"to" || Form::of(w).is_some()) {
                let attribute = self.cursor.function_attribute()?;
                if attribute.contains(Attributes::NAMES_SYMBOLS) {
                    let own = Cursor::new(&self.cursor.text[..self.cursor.end], at);
                    self.use_by_attributes(self.current_op(), own, at)?;
                }
                attributes |= attribute;
            } else {
                return Ok(attributes);
            }
        }
    }

    fn bundles(&mut self) -> Parse<()> {
        self.items(b'[', b']', |reader| {
            reader.cursor.string()?;
            reader.items(b'(', b')', |reader| reader.typed_operand().map(drop))
        })
    }

    fn intrinsic(&mut self, intrinsic: Intrinsic) -> Shape {
        let shape = |opcode| Shape::new(opcode, intrinsic.effects());
        let operands = self.out.operands.len();
        match intrinsic {
            Intrinsic::Debug => Shape { flags: OpFlags::IMPLICIT, ..shape(Opcode::Note) },
            Intrinsic::Lifetime if operands > 0 => {
                self.out.operands.reverse();
                shape(Opcode::Marker)
            }
            Intrinsic::Fill if operands > 2 && self.ends_in_false() => {
                self.bulk_access(Opcode::Write)
            }
            Intrinsic::Transfer if operands > 2 && self.ends_in_false() => {
                self.bulk_access(Opcode::Transfer)
            }
            Intrinsic::Rigid => {
                self.frozen = true;
                shape(Opcode::Other).fixed()
            }
            Intrinsic::Fixed => shape(Opcode::Other).fixed(),
            Intrinsic::ReturnsTwice => {
                let callee = self.placeholder(self.cursor.at);
                self.out.operands.insert(0, callee);
                Shape { flags: OpFlags::RETURNS_TWICE, ..shape(Opcode::Call(Type::UNKNOWN)) }
                    .fixed()
            }
            _ => shape(Opcode::Other),
        }
    }

    /// `llvm.memset` or `llvm.memcpy`, whose length may yet turn out to be constant.
    fn bulk_access(&self, opcode: fn(Width) -> Opcode) -> Shape {
        let (width, flags) = match self.integer(self.out.operands[2]) {
            Some((_, bytes)) => (Width::new(bytes), OpFlags::empty()),
            None => (Width::UNKNOWN, OpFlags::SIZED),
        };
        Shape { flags, ..Shape::new(opcode(width), Effects::WRITE) }
    }

    /// Whether the last operand, which says if an access is volatile, is `false`.
    fn ends_in_false(&self) -> bool {
        self.out.operands.last().and_then(|&last| self.integer(last)) == Some((Ty::BOOL.id, 0))
    }

    /// The type and the bits of an operand that is a literal integer.
    fn integer(&self, operand: ValueId) -> Option<(Type, u64)> {
        let body = self.out.builder.body();
        let value = body.values.get(operand)?;
        let Def::Constant(id) = value.def else { return None };
        if let Constant::Int(bits) = body.constants[id] { Some((value.ty, bits)) } else { None }
    }
}
