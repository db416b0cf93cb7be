//! The instructions that neither call nor branch, and what all have in common.

use super::super::cursor::Parse;
use super::super::syntax::Target;
use super::super::types::{Class, Ty};
use super::Reader;
use super::locals::Definition;
use crate::formats::ParseError;
use crate::formats::llvm_rules::Attributes;
use crate::ir::{
    Binary, Cast, EdgeFlags, Effects, FloatTest, IntTest, Libcalls, Offset, OpFlags, OpId, Opcode,
    Overflow, Span, Type, ValueFlags,
};

/// An instruction without its operands and edges, which are in the scratch buffers.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub opcode: Opcode,
    pub effects: Effects,
    pub flags: OpFlags,
    /// [`Type::UNKNOWN`] until a use tells it.
    pub result: Option<Type>,
    pub non_null: bool,
    pub flow: Flow,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    Continues,
    Ends,
    /// An `invoke`, whose labels start at this offset.
    Catches(u32),
}

impl Shape {
    pub fn new(opcode: Opcode, effects: Effects) -> Self {
        let (flags, flow) = (OpFlags::empty(), Flow::Continues);
        Self { opcode, effects, flags, result: None, non_null: false, flow }
    }

    pub fn pure(opcode: Opcode, result: Type) -> Self {
        Self::new(opcode, Effects::empty()).giving(result)
    }

    pub fn giving(self, result: Type) -> Self {
        Self { result: Some(result), ..self }
    }

    pub fn fixed(self) -> Self {
        Self { flags: self.flags | OpFlags::FIXED, ..self }
    }

    pub fn ending(self) -> Self {
        Self { flow: Flow::Ends, ..self }
    }
}

type Parser<'t> = fn(&mut Reader<'t>) -> Parse<Shape>;

/// How to read what follows an instruction's keyword.
pub(super) enum Form<'t> {
    Phi,
    Binary(Option<Binary>),
    Cast(Option<Cast>),
    /// It changes the type, and leaves the bits.
    Reinterpret,
    Other(Parser<'t>),
}

impl Form<'_> {
    #[inline]
    pub fn of(keyword: &[u8]) -> Option<Self> {
        let integer = |operation| Some(Self::Binary(Some(operation)));
        Some(Self::Other(match keyword {
            b"phi" => return Some(Self::Phi),
            b"add" => return integer(Binary::Add),
            b"sub" => return integer(Binary::Sub),
            b"mul" => return integer(Binary::Mul),
            b"sdiv" => return integer(Binary::DivSigned),
            b"udiv" => return integer(Binary::DivUnsigned),
            b"srem" => return integer(Binary::RemSigned),
            b"urem" => return integer(Binary::RemUnsigned),
            b"and" => return integer(Binary::And),
            b"or" => return integer(Binary::Or),
            b"xor" => return integer(Binary::Xor),
            b"shl" => return integer(Binary::ShiftLeft),
            b"ashr" => return integer(Binary::ShiftRightSigned),
            b"lshr" => return integer(Binary::ShiftRightUnsigned),
            b"fadd" | b"fsub" | b"fmul" | b"fdiv" => return Some(Self::Binary(None)),
            b"frem" => Reader::float_remainder,
            b"trunc" | b"zext" => return Some(Self::Cast(Some(Cast::Unsigned))),
            b"sext" => return Some(Self::Cast(Some(Cast::Signed))),
            b"fptrunc" | b"fpext" | b"fptoui" | b"fptosi" | b"uitofp" | b"sitofp"
            | b"addrspacecast" => return Some(Self::Cast(None)),
            b"bitcast" | b"ptrtoint" | b"ptrtoaddr" | b"inttoptr" => {
                return Some(Self::Reinterpret);
            }
            b"icmp" => Reader::compare_integers,
            b"fcmp" => Reader::compare_floats,
            b"select" => Reader::select,
            b"fneg" => Reader::negate,
            b"freeze" | b"extractelement" | b"insertelement" | b"shufflevector"
            | b"extractvalue" | b"insertvalue" => Reader::rearrange,
            b"alloca" => Reader::alloca,
            b"getelementptr" => Reader::offset,
            b"load" => Reader::load,
            b"store" => Reader::store,
            b"cmpxchg" | b"atomicrmw" => Reader::update,
            b"fence" => Reader::fence,
            b"va_arg" => Reader::variadic_argument,
            b"call" => Reader::call,
            b"tail" => Reader::tail_call,
            b"notail" => Reader::marked_call,
            b"musttail" => Reader::must_tail_call,
            b"invoke" => Reader::invoke,
            b"callbr" => Reader::call_branch,
            b"br" => Reader::branch,
            b"switch" => Reader::switch,
            b"indirectbr" => Reader::indirect_branch,
            b"ret" => Reader::ret,
            b"unreachable" => Reader::unreachable,
            b"resume" => Reader::resume,
            b"landingpad" => Reader::landing_pad,
            b"catchpad" | b"cleanuppad" => Reader::funclet_pad,
            b"catchswitch" => Reader::catch_switch,
            b"catchret" | b"cleanupret" => Reader::funclet_return,
            _ => return None,
        }))
    }
}

impl<'t> Reader<'t> {
    /// Reads an instruction, and tells whether it ends its block.
    pub(super) fn instruction(&mut self) -> Parse<bool> {
        let start = self.cursor.at;
        self.instruction_start = start;
        let mut name = None;
        if self.cursor.peek() == b'%' {
            name = Some(self.cursor.name()?);
            self.cursor.expect(b'=')?;
        }
        let definition = self.announce(name, start);
        let keyword = self.cursor.word();
        let form = Form::of(keyword);
        if form.is_none() && (keyword.is_empty() || { self.cursor }.label().is_some()) {
            return Err(self.cursor.expected("an instruction: the block has no terminator yet"));
        }
        self.cursor.pass(keyword);
        let shape = match form {
            Some(Form::Phi) => return self.phi(definition).map(|()| false),
            Some(Form::Binary(operation)) => self.binary(operation),
            Some(Form::Cast(cast)) => self.cast(cast),
            Some(Form::Reinterpret) => self.reinterpret(),
            Some(Form::Other(parser)) => parser(self),
            None => self.unknown(keyword, definition.name.is_some()),
        }?;
        if !self.trailer()? && self.has_debug_info && matches!(shape.opcode, Opcode::Call(_)) {
            self.out.calls_without_location.push(self.out.builder.body().ops.next_idx());
        }
        self.emit(shape, definition).map(|()| shape.flow != Flow::Continues)
    }

    fn emit(&mut self, shape: Shape, definition: Definition<'t>) -> Parse<()> {
        let span = self.cursor.since(definition.at);
        let op = self.add_op(shape, span);
        match shape.result {
            Some(ty) => {
                let is_ordered =
                    matches!(shape.opcode, Opcode::Load(_)) && !shape.effects.is_empty();
                let mut flags = ValueFlags::empty();
                flags.set(ValueFlags::FOLD | ValueFlags::COPY, !is_ordered);
                flags.set(ValueFlags::NON_NULL, shape.non_null);
                let value = self.out.builder.result(op, ty, flags);
                self.define_value(definition, value)?;
            }
            None if definition.name.is_some() => {
                return Err(ParseError::new(
                    definition.at,
                    "this instruction has no result to name",
                ));
            }
            None => {}
        }
        if let Flow::Catches(labels) = shape.flow {
            let mut catch = Shape::new(Opcode::Catch, Effects::empty()).ending();
            catch.flags = OpFlags::IMPLICIT;
            self.add_op(catch, Span { start: labels, ..span });
        }
        if shape.flow != Flow::Continues {
            for (target, flags) in self.out.edges.drain(..) {
                self.out.builder.edge(target, &[], flags);
            }
        }
        Ok(())
    }

    #[inline]
    fn add_op(&mut self, shape: Shape, span: Span) -> OpId {
        let (builder, operands) = (&mut self.out.builder, &mut self.out.operands);
        let op = match shape.flow {
            Flow::Ends => builder.terminate(shape.opcode, shape.effects, operands, span),
            _ => builder.op(shape.opcode, shape.effects, operands, span),
        };
        builder.flag_op(op, shape.flags);
        builder.may_lower_to(op, std::mem::take(&mut self.libcalls));
        operands.clear();
        op
    }

    /// Passes the words before a type.
    #[inline]
    pub(super) fn skip_flags(&mut self) -> Parse<()> {
        while let Some(flag) = self.cursor.modifier() {
            self.cursor.pass_attribute(flag)?;
        }
        Ok(())
    }

    /// `None` if there is a flag of unknown meaning.
    fn overflow(&mut self) -> Option<Overflow> {
        let mut overflow = Some(Overflow::empty());
        while let Some(word) = self.cursor.modifier() {
            self.cursor.pass(word);
            overflow = match word {
                b"nsw" | b"nneg" => overflow.map(|flags| flags | Overflow::SIGNED),
                b"nuw" => overflow.map(|flags| flags | Overflow::UNSIGNED),
                b"exact" | b"disjoint" => overflow.map(|flags| flags | Overflow::EXACT),
                _ => None,
            };
        }
        overflow
    }

    fn pair(&mut self) -> Parse<Ty> {
        let ty = self.typed_operand()?;
        self.cursor.expect(b',')?;
        self.operand(ty).map(|()| ty)
    }

    fn binary(&mut self, operation: Option<Binary>) -> Parse<Shape> {
        let (overflow, ty) = (self.overflow(), self.pair()?);
        let known = operation.zip(overflow).filter(|_| ty.class == Class::Int);
        Ok(Shape::pure(known.map_or(Opcode::Other, |(a, b)| Opcode::Binary(a, b)), ty.id))
    }

    fn float_remainder(&mut self) -> Parse<Shape> {
        self.libcalls |= Libcalls::MATHS;
        self.binary(None)
    }

    fn conversion(&mut self) -> Parse<(Ty, Ty)> {
        let from = self.typed_operand()?;
        self.cursor.expect_keyword("to")?;
        let to = self.cursor.ty()?;
        self.libcalls |= to.libcalls;
        Ok((from, to))
    }

    fn cast(&mut self, cast: Option<Cast>) -> Parse<Shape> {
        let (overflow, (from, to)) = (self.overflow(), self.conversion()?);
        let known =
            cast.zip(overflow).filter(|_| (from.class, to.class) == (Class::Int, Class::Int));
        Ok(Shape::pure(known.map_or(Opcode::Other, |(a, b)| Opcode::Cast(a, b)), to.id))
    }

    fn reinterpret(&mut self) -> Parse<Shape> {
        let (from, to) = self.conversion()?;
        let keeps_address = from.is_pointer() && to.is_pointer();
        Ok(Shape::pure(
            if keeps_address { Opcode::Offset(Offset::UNKNOWN) } else { Opcode::Reinterpret },
            to.id,
        ))
    }

    /// The last word before the type.
    fn predicate(&mut self) -> &'t [u8] {
        let mut predicate = &[][..];
        while let Some(word) = self.cursor.modifier() {
            self.cursor.pass(word);
            predicate = word;
        }
        predicate
    }

    fn comparison(opcode: Option<Opcode>) -> Shape {
        opcode.map_or(Shape::pure(Opcode::Other, Type::UNKNOWN), |op| Shape::pure(op, Ty::BOOL.id))
    }

    fn compare_integers(&mut self) -> Parse<Shape> {
        let (test, ty) = (int_test(self.predicate()), self.pair()?);
        let is_scalar = matches!(ty.class, Class::Int | Class::Pointer | Class::FarPointer);
        let null_is_valid = self.attributes.contains(Attributes::NULL_IS_VALID) && ty.is_pointer();
        Ok(Self::comparison(test.filter(|_| is_scalar && !null_is_valid).map(Opcode::Compare)))
    }

    fn compare_floats(&mut self) -> Parse<Shape> {
        let (test, ty) = (float_test(self.predicate()), self.pair()?);
        let is_plain =
            ty.class == Class::Float && !self.attributes.contains(Attributes::STRICT_FLOATS);
        Ok(Self::comparison(test.filter(|_| is_plain).map(Opcode::CompareFloats)))
    }

    fn select(&mut self) -> Parse<Shape> {
        self.skip_flags()?;
        let is_scalar = self.typed_operand()?.class == Class::Int;
        self.cursor.expect(b',')?;
        self.typed_operand()?;
        self.cursor.expect(b',')?;
        let ty = self.typed_operand()?;
        Ok(Shape::pure(if is_scalar { Opcode::Select } else { Opcode::Other }, ty.id))
    }

    fn negate(&mut self) -> Parse<Shape> {
        self.skip_flags()?;
        self.typed_operand().map(|ty| Shape::pure(Opcode::Other, ty.id))
    }

    /// It takes an aggregate or a vector apart, or puts one together.
    fn rearrange(&mut self) -> Parse<Shape> {
        self.skip_flags()?;
        self.typed_operand()?;
        self.further_operands().map(|()| Shape::pure(Opcode::Reinterpret, Type::UNKNOWN))
    }

    /// An instruction of a later LLVM. It takes the rest of its line, does anything, and uses
    /// all that it names.
    fn unknown(&mut self, keyword: &[u8], is_named: bool) -> Parse<Shape> {
        self.out.syntax.unknown.get_or_insert((self.cursor.end - keyword.len()) as u32);
        self.out.syntax.contextual = true;
        self.libcalls = Libcalls::all();
        let mut depth = 0_usize;
        while depth > 0 || !self.cursor.starts_line() && self.cursor.peek() != b'}' {
            match self.cursor.peek() {
                b'(' | b'[' | b'{' | b'<' => depth += 1,
                b')' | b']' | b'}' | b'>' => depth = depth.saturating_sub(1),
                _ => {
                    self.unknown_token()?;
                    continue;
                }
            }
            self.cursor.advance(self.cursor.at + 1);
        }
        let ends = self.cursor.peek() == b'}' || { self.cursor }.label().is_some();
        let opcode = match (self.out.edges.is_empty(), ends) {
            (false, _) => Opcode::Choice,
            (true, true) => Opcode::Stop,
            (true, false) => Opcode::Other,
        };
        let mut shape = Shape::new(opcode, Effects::all()).fixed();
        shape.result = is_named.then_some(Type::UNKNOWN);
        // It might return to the caller, which is more than the graph can say.
        self.frozen |= opcode == Opcode::Stop;
        Ok(if opcode == Opcode::Other { shape } else { shape.ending() })
    }

    fn unknown_token(&mut self) -> Parse<()> {
        match self.cursor.peek() {
            b'%' if self.module.types.contains_key(&{ self.cursor }.name()?.into_owned()) => {
                // A value may have the same name, and would then be used unseen.
                self.frozen = true;
                self.cursor.skip()
            }
            b'%' => self.use_value(Type::UNKNOWN, Target::Use).map(|v| self.out.operands.push(v)),
            b'@' => self.operand(Ty::UNKNOWN),
            _ if self.cursor.word() == b"label" => self.edge(EdgeFlags::empty()),
            _ => self.cursor.skip(),
        }
    }
}

fn int_test(predicate: &[u8]) -> Option<IntTest> {
    Some(match predicate {
        b"eq" => IntTest::Equal,
        b"ne" => IntTest::NotEqual,
        b"slt" => IntTest::LessSigned,
        b"ult" => IntTest::LessUnsigned,
        b"sle" => IntTest::AtMostSigned,
        b"ule" => IntTest::AtMostUnsigned,
        b"sgt" => IntTest::GreaterSigned,
        b"ugt" => IntTest::GreaterUnsigned,
        b"sge" => IntTest::AtLeastSigned,
        b"uge" => IntTest::AtLeastUnsigned,
        _ => return None,
    })
}

fn float_test(predicate: &[u8]) -> Option<FloatTest> {
    // In the order of LLVM's own numbers, whose bits are those of `FloatTest`.
    const PREDICATES: &str = "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true";
    let number = PREDICATES.split(' ').position(|name| name.as_bytes() == predicate)?;
    FloatTest::from_bits(number as u8)
}
