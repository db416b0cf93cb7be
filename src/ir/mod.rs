//! The neutral model that every format lowers to, and the removal plan that every writer applies.
//!
//! Nothing here knows a file format, salsa or Datalog.

mod address;
mod arguments;
mod body;
mod builder;
mod constant;
mod ids;
mod names;
mod opcode;
mod plan;
mod print;
mod removals;
mod restriction;
mod sections;
mod source;
mod symbol;
pub mod verify;

pub use address::{Field, Offset, Width};
pub use arguments::{ArgumentValue, CallArgument};
pub use body::{
    Block, BlockFlags, Body, BodyFlags, Def, Edge, EdgeFlags, Op, OpFlags, Owner, Span, Spans,
    SymbolUse, UseKind, Value, ValueFlags,
};
pub use builder::{Builder, Lowered};
pub use constant::{Constant, Type};
pub use ids::{Array, BlockId, ConstantId, EdgeId, OpId, Run, Slot, SymbolId, UseId, ValueId};
pub use names::{Namer, Names};
pub use opcode::{Binary, Cast, Effects, FloatTest, IntTest, Libcalls, Opcode, Overflow};
pub use plan::{BlockFate, Exit, Operand, Plan, Reason};
pub use print::Listing;
pub use removals::Removal;
pub use restriction::Restriction;
pub use sections::{Section, Sections, Storage};
pub use source::{BYTE_ORDER_MARK, Origin, SourcePosition, Unit};
pub use symbol::{
    Exactness, Export, Header, ImpliedBy, Key, Kind, LinkFlags, Linkage, Rooting, Routine,
};
