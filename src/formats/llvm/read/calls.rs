//! Calls, `invoke` and `callbr`, and the intrinsics and assembly that they may stand for.

use super::super::attributes::Passing;
use super::super::cursor::{Cursor, Name, Parse, unescape};
use super::super::types::{Class, Signature, Ty};
use super::Reader;
use super::instructions::{Flow, Form, Shape};
use crate::formats::llvm_rules::{Attributes, Intrinsic};
use crate::ir::{Constant, Def, EdgeFlags, Effects, OpFlags, Opcode, Slot, Type, UseKind, Width};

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
        self.any_call(true)
    }

    pub(super) fn marked_call(&mut self) -> Parse<Shape> {
        self.cursor.expect_keyword("call")?;
        // With `-tailcallopt`. The other conventions that promise it are never changed.
        let may_jump = { self.cursor }.prefix()?.convention == b"fastcc";
        self.call().map(|shape| Shape { may_jump, ..shape })
    }

    /// Both prototypes must match, and the result must be returned.
    pub(super) fn must_tail_call(&mut self) -> Parse<Shape> {
        self.fixed_signature = true;
        self.out.syntax.restricting.push(self.out.builder.body().ops.next_idx());
        self.cursor.expect_keyword("call")?;
        self.any_call(false).map(Shape::fixed)
    }

    pub(super) fn invoke(&mut self) -> Parse<Shape> {
        let shape = self.any_call(true)?;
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
        let callee = self.callee(knows_intrinsics)?;
        let passing = prefix.result | self.arguments(&callee, &mut signature)?;
        let attributes = self.call_attributes()?;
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
        if passing.contains(Passing::RIGID) || attributes.contains(Attributes::FIXES_SIGNATURE) {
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
        shape.result = (result.class != Class::Void).then_some(result.id);
        shape.non_null = prefix.result.contains(Passing::NON_NULL) && result.is_pointer();
        Ok(shape)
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
        self.mention_assembly(self.current_op(), text, at);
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
            Callee::Intrinsic(Intrinsic::NamesSymbol) => self.mention_by_string(self.cursor),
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
    fn mention_by_string(&mut self, mut argument: Cursor<'_>) {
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
                    self.mention_by_attributes(self.current_op(), own, at)?;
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
            Intrinsic::Fill if operands > 1 && self.ends_in_false() => {
                shape(Opcode::Write(Width::UNKNOWN))
            }
            Intrinsic::Transfer if operands > 2 && self.ends_in_false() => {
                shape(Opcode::Transfer(Width::UNKNOWN))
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

    /// Whether the last operand, which says if an access is volatile, is `false`.
    fn ends_in_false(&self) -> bool {
        let body = self.out.builder.body();
        let last = self.out.operands.last().and_then(|&value| body.values.get(value));
        last.is_some_and(|value| {
            value.ty == Ty::BOOL.id
                && matches!(value.def, Def::Constant(id) if body.constants[id] == Constant::Int(0))
        })
    }
}
