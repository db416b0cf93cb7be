//! What is known about the calls of a body that has no operations, such as machine code.

use super::Slot;

/// A constant that a call passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallArgument {
    /// The offset of the call, as its symbol use or its indirect call gives it.
    pub at: u32,
    /// From 0.
    pub position: u32,
    pub value: ArgumentValue,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentValue {
    Integer(u64),
    /// The start of a symbol that the body names.
    Address(Slot),
}
