//! Validates a function body and, in the same pass, boils it down to what lowering needs.

use std::mem;
use std::ops::Range;

use wasmparser::{
    BlockType, Catch, FrameKind, FrameStack, FuncValidator, FuncValidatorAllocations, Operator,
    Result, ValType, ValidatorResources, VisitOperator, VisitSimdOperator,
};

use super::layout::Layout;
use super::operators::{self, Class, Facts, Immediate, Role};
use super::sites::{Scanner, Site};
use super::space::Space;
use crate::ir::{Effects, Opcode, Run};

/// A position in [`Code::locals`].
pub(super) type LocalId = u32;

#[derive(Clone, Copy, Debug)]
pub(super) enum Instruction {
    /// Nothing is known of its results.
    Plain {
        operands: u32,
        results: u8,
        effects: Effects,
        role: Role,
    },
    Constant(Class, u64),
    Compute {
        opcode: Opcode,
        operands: u8,
        result: Class,
        effects: Effects,
    },
    IsZero(Class),
    Select,
    Drop,
    Nop,
    LocalGet(LocalId),
    LocalSet(LocalId),
    LocalTee(LocalId),
    GlobalGet(u32),
    GlobalSet(u32),
    Call {
        callee: Callee,
        ty: u32,
        tail: bool,
    },
    Open(Construct, BlockType),
    Close(Closer),
    Br(u32),
    BrIf(u32),
    /// Positions in [`Code::labels`], the default first.
    BrTable(Run<usize>),
    BrOn(u32, ReferenceTest),
    Return,
    Unreachable,
    Throw {
        operands: u32,
        effects: Effects,
    },
    Rethrow(u32),
}

impl Instruction {
    pub fn role(self) -> Role {
        if let Self::Plain { role, .. } = self { role } else { Role::None }
    }

    /// Whether control never goes on to the next instruction.
    pub fn leaves(self) -> bool {
        matches!(
            self,
            Self::Br(_)
                | Self::BrTable(_)
                | Self::Return
                | Self::Unreachable
                | Self::Throw { .. }
                | Self::Rethrow(_)
                | Self::Call { tail: true, .. }
        )
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Callee {
    Function(u32),
    /// An operand gives its slot.
    Table,
    /// An operand refers to it.
    Reference,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Construct {
    Function,
    Block,
    Loop,
    If,
    Try,
    /// With a position in [`Code::catches`].
    TryTable(u32),
}

/// What ends one arm of a construct.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Closer {
    Else,
    /// With the tag, unless it catches all.
    Catch(Option<u32>),
    Delegate(u32),
    End,
}

impl Closer {
    pub fn is_last(self) -> bool {
        matches!(self, Self::Delegate(_) | Self::End)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ReferenceTest {
    Null,
    NonNull,
    Cast,
}

impl ReferenceTest {
    /// The operands and results of a branch to a label that takes `carried` values.
    pub fn arity(self, carried: usize) -> (usize, usize) {
        match self {
            Self::Null => (carried + 1, carried + 1),
            Self::NonNull => (carried, carried - 1),
            Self::Cast => (carried, carried),
        }
    }
}

/// The clauses of a `try_table`.
pub(super) struct Catches {
    /// Positions in [`Code::labels`].
    pub labels: Range<usize>,
    pub catch_all: bool,
}

/// A parameter or local that some instruction names.
pub(super) struct Local {
    pub index: u32,
    pub ty: ValType,
    /// The position of the last instruction that sets it.
    pub last_set: Option<u32>,
}

/// A body, decoded. Its buffers serve one body after another.
#[derive(Default)]
pub(super) struct Code {
    pub instructions: Vec<Instruction>,
    /// Where each instruction starts, and where the last one ends.
    pub starts: Vec<u32>,
    /// Unless asked for all, it leaves out the loads and stores of a sole memory after the first load.
    pub sites: Vec<Site>,
    pub labels: Vec<u32>,
    pub catches: Vec<Catches>,
    pub locals: Vec<Local>,
    /// With the parameters.
    pub declared_locals: u32,
    /// Some of its uses show only when it is lowered.
    pub moves_references: bool,
    local_ids: Vec<Option<LocalId>>,
    allocations: FuncValidatorAllocations,
}

/// How many sites to record.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sites {
    /// Enough to renumber the body as a whole.
    Enough,
    /// Enough for any part of it.
    All,
}

impl Code {
    /// `entry` is the function's entry in the code section, with its size.
    pub fn decode(
        &mut self,
        layout: &Layout,
        function: u32,
        entry: &[u8],
        sites: Sites,
    ) -> Result<()> {
        self.clear();
        let validator = layout.validator(function).into_validator(mem::take(&mut self.allocations));
        let mut decoder =
            Decoder { layout, entry, code: self, validator, at: 0, sites, memory_known: false };
        decoder.body()?;
        self.allocations = decoder.validator.into_allocations();
        Ok(())
    }

    pub fn range(&self, instruction: usize) -> Range<usize> {
        self.starts[instruction] as usize..self.starts[instruction + 1] as usize
    }

    fn clear(&mut self) {
        self.locals.drain(..).for_each(|local| self.local_ids[local.index as usize] = None);
        self.instructions.clear();
        self.starts.clear();
        self.sites.clear();
        self.labels.clear();
        self.catches.clear();
        self.moves_references = false;
    }
}

struct Decoder<'a> {
    layout: &'a Layout,
    entry: &'a [u8],
    code: &'a mut Code,
    validator: FuncValidator<&'a ValidatorResources>,
    at: u64,
    sites: Sites,
    /// Further loads and stores need no sites.
    memory_known: bool,
}

impl Decoder<'_> {
    fn body(&mut self) -> Result<()> {
        let mut reader = super::reader_at(self.entry, 0).read_reader()?;
        let declarations = reader.original_position() as usize;
        self.validator.read_locals(&mut reader)?;
        Scanner::new(self.entry, declarations, &mut self.code.sites)
            .each(|scanner| scanner.reader.read_var_u32().and_then(|_| scanner.ty()))?;
        self.code.declared_locals = self.validator.len_locals();
        while !reader.eof() {
            self.at = reader.original_position();
            reader.visit_operator(self)??;
        }
        self.code.starts.push(self.entry.len() as u32);
        reader.finish_expression(self)
    }

    /// Inlined into the method for one operator, it and all that it asks fold to a few instructions.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn record(&mut self, operator: &Operator<'_>) -> Result<()> {
        let facts = operators::facts(operator);
        let accesses_memory = matches!(facts.immediates, [Immediate::Memarg, ..]);
        if !(facts.immediates.is_empty() || accesses_memory && self.memory_known) {
            self.scan(facts.immediates)?;
            self.memory_known |= accesses_memory
                && operators::role(operator, facts) == Role::ReadsMemory
                && self.sites == Sites::Enough
                && self.layout.count(Space::Memory) == 1;
        }
        let instruction = self.instruction(operator, facts)?;
        self.code.instructions.push(instruction);
        self.code.starts.push(self.at as u32);
        Ok(())
    }

    #[inline(never)]
    fn record_rare(&mut self, operator: &Operator<'_>) -> Result<()> {
        self.record(operator)
    }

    fn scan(&mut self, immediates: &[Immediate]) -> Result<()> {
        Scanner::new(self.entry, self.at as usize, &mut self.code.sites).instruction(immediates)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn instruction(&mut self, operator: &Operator<'_>, facts: &Facts) -> Result<Instruction> {
        use Operator as O;
        let layout = self.layout;
        let call = |callee, ty, tail| Instruction::Call { callee, ty, tail };
        let direct = |f: u32, tail| call(Callee::Function(f), layout.functions[f as usize], tail);
        Ok(match *operator {
            O::LocalGet { local_index } => Instruction::LocalGet(self.local(local_index, false)),
            O::LocalSet { local_index } => Instruction::LocalSet(self.local(local_index, true)),
            O::LocalTee { local_index } => Instruction::LocalTee(self.local(local_index, true)),
            O::GlobalGet { global_index } => {
                self.code.moves_references |= layout.references.value(global_index).is_some();
                Instruction::GlobalGet(global_index)
            }
            O::GlobalSet { global_index } => Instruction::GlobalSet(global_index),
            O::I32Eqz => Instruction::IsZero(Class::I32),
            O::I64Eqz => Instruction::IsZero(Class::I64),
            O::RefIsNull => Instruction::IsZero(Class::Reference),
            O::Select | O::TypedSelect { .. } => Instruction::Select,
            O::Drop => Instruction::Drop,
            O::Nop => Instruction::Nop,

            O::Call { function_index } => direct(function_index, false),
            O::ReturnCall { function_index } => direct(function_index, true),
            O::CallIndirect { type_index, .. } => call(Callee::Table, type_index, false),
            O::ReturnCallIndirect { type_index, .. } => call(Callee::Table, type_index, true),
            O::CallRef { type_index } => call(Callee::Reference, type_index, false),
            O::ReturnCallRef { type_index } => call(Callee::Reference, type_index, true),

            O::Block { blockty } => Instruction::Open(Construct::Block, blockty),
            O::Loop { blockty } => Instruction::Open(Construct::Loop, blockty),
            O::If { blockty } => Instruction::Open(Construct::If, blockty),
            O::Try { blockty } => Instruction::Open(Construct::Try, blockty),
            O::TryTable { ref try_table } => {
                Instruction::Open(self.try_table(&try_table.catches), try_table.ty)
            }
            O::Else => Instruction::Close(Closer::Else),
            O::Catch { tag_index } => Instruction::Close(Closer::Catch(Some(tag_index))),
            O::CatchAll => Instruction::Close(Closer::Catch(None)),
            O::Delegate { relative_depth } => Instruction::Close(Closer::Delegate(relative_depth)),
            O::End => Instruction::Close(Closer::End),

            O::Br { relative_depth } => Instruction::Br(relative_depth),
            O::BrIf { relative_depth } => Instruction::BrIf(relative_depth),
            O::BrTable { ref targets } => {
                let start = self.code.labels.len();
                for label in [Ok(targets.default())].into_iter().chain(targets.targets()) {
                    self.code.labels.push(label?);
                }
                Instruction::BrTable(Run::new(start..self.code.labels.len()))
            }
            O::BrOnNull { relative_depth } => {
                Instruction::BrOn(relative_depth, ReferenceTest::Null)
            }
            O::BrOnNonNull { relative_depth } => {
                Instruction::BrOn(relative_depth, ReferenceTest::NonNull)
            }
            O::BrOnCast { relative_depth, .. } | O::BrOnCastFail { relative_depth, .. } => {
                Instruction::BrOn(relative_depth, ReferenceTest::Cast)
            }
            O::Return => Instruction::Return,
            O::Unreachable => Instruction::Unreachable,
            O::Throw { tag_index } => Instruction::Throw {
                operands: layout.tag_arity(tag_index) as u32,
                effects: Effects::UNWIND,
            },
            O::ThrowRef => {
                Instruction::Throw { operands: 1, effects: Effects::UNWIND | Effects::TRAP }
            }
            O::Rethrow { relative_depth } => Instruction::Rethrow(relative_depth),
            _ => self.straight(operator, facts),
        })
    }

    /// Any operator that only takes operands and gives results.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn straight(&mut self, operator: &Operator<'_>, facts: &Facts) -> Instruction {
        if let Some((class, bits)) = operators::constant(operator) {
            return Instruction::Constant(class, bits);
        }
        let effects = operators::effects(operator, facts);
        if let Some((opcode, result)) = operators::meaning(operator) {
            return Instruction::Compute { opcode, operands: facts.operands, result, effects };
        }
        let (operands, results) = match *operator {
            Operator::StructNew { struct_type_index } => {
                (self.layout.types[struct_type_index as usize].params.len() as u32, 1)
            }
            Operator::ArrayNewFixed { array_size, .. } => (array_size, 1),
            _ => (facts.operands.into(), facts.results),
        };
        let role = operators::role(operator, facts);
        self.code.moves_references |= matches!(role, Role::TakesReference | Role::Converts);
        Instruction::Plain { operands, results, effects, role }
    }

    fn try_table(&mut self, catches: &[Catch]) -> Construct {
        let (start, mut catch_all) = (self.code.labels.len(), false);
        self.code.labels.extend(catches.iter().map(|catch| match *catch {
            Catch::One { label, .. } | Catch::OneRef { label, .. } => label,
            Catch::All { label } | Catch::AllRef { label } => {
                catch_all = true;
                label
            }
        }));
        self.code.catches.push(Catches { labels: start..self.code.labels.len(), catch_all });
        Construct::TryTable(self.code.catches.len() as u32 - 1)
    }

    #[inline]
    fn local(&mut self, index: u32, set: bool) -> LocalId {
        let Code { local_ids, locals, instructions, .. } = &mut *self.code;
        if local_ids.len() <= index as usize {
            local_ids.resize(index as usize + 1, None);
        }
        let id = *local_ids[index as usize].get_or_insert_with(|| {
            let ty = self.validator.get_local_type(index).expect("the instruction is valid");
            locals.push(Local { index, ty, last_set: None });
            locals.len() as LocalId - 1
        });
        if set {
            locals[id as usize].last_set = Some(instructions.len() as u32);
        }
        id
    }
}

impl FrameStack for Decoder<'_> {
    fn current_frame(&self) -> Option<FrameKind> {
        self.validator.get_control_frame(0).map(|frame| frame.kind)
    }
}

#[rustfmt::skip]
macro_rules! recorder {
    (mvp) => { Self::record };
    ($other:ident) => { Self::record_rare };
}

macro_rules! validate_and_record {
    ($visitor:ident $(@$proposal:ident $op:ident $({ $($arg:ident: $ty:ty),* })? => $visit:ident $arity:tt)*) => {$(
        #[allow(clippy::clone_on_copy, reason = "only some immediates are `Copy`")]
        fn $visit(&mut self $($(, $arg: $ty)*)?) -> Result<()> {
            self.validator.$visitor(self.at).$visit($($($arg.clone()),*)?)?;
            recorder!($proposal)(self, &Operator::$op $({ $($arg),* })?)
        }
    )*};
}

macro_rules! scalar_operators {
    ($($operators:tt)*) => { validate_and_record!(visitor $($operators)*); };
}

macro_rules! vector_operators {
    ($($operators:tt)*) => { validate_and_record!(simd_visitor $($operators)*); };
}

impl<'a> VisitOperator<'a> for Decoder<'_> {
    type Output = Result<()>;

    fn simd_visitor(&mut self) -> Option<&mut dyn VisitSimdOperator<'a, Output = Result<()>>> {
        Some(self)
    }

    wasmparser::for_each_visit_operator!(scalar_operators);
}

impl<'a> VisitSimdOperator<'a> for Decoder<'_> {
    wasmparser::for_each_visit_simd_operator!(vector_operators);
}
