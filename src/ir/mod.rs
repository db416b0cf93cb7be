//! The neutral model that every format lowers to, and the removal plan that every writer applies.
//!
//! Nothing here knows a file format, salsa or Datalog.

mod body;
mod builder;
mod constant;
mod ids;
mod names;
mod opcode;
mod plan;
mod removals;
mod source;
mod symbol;

pub use body::{
    Block, BlockFlags, Body, BodyFlags, Def, Edge, EdgeFlags, Mention, MentionKind, Op, OpFlags,
    Owner, Span, Spans, Value, ValueFlags,
};
pub use builder::{Builder, Lowered};
pub use constant::{Constant, Type};
pub use ids::{Array, BlockId, ConstantId, EdgeId, MentionId, OpId, Run, Slot, SymbolId, ValueId};
pub use names::{Namer, Names};
pub use opcode::{Binary, Cast, Effects, FloatTest, IntTest, Opcode, Overflow};
pub use plan::{BlockFate, Exit, Operand, Plan, Reason};
pub use removals::Removal;
pub use source::{SourcePosition, Unit};
pub use symbol::{Exactness, Export, Header, Key, Kind, Linkage, Rooting};
