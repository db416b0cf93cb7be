//! How one symbol moves addresses about, whatever the order of its operations.

use crate::ir::{Offset, OpId, SymbolId, Type, Width};

/// A value that may be an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable(u32);

impl Variable {
    const SYMBOL: u32 = 1 << 31;

    pub fn of(symbol: SymbolId) -> Self {
        Self(symbol.raw() | Self::SYMBOL)
    }

    /// The variable of a body that has this index among the body's own.
    pub fn local(index: u32) -> Self {
        Self(index)
    }

    /// Its number in the program, where symbols come first and its body's variables start at `first`.
    pub fn number(self, first: u32) -> u32 {
        if self.0 & Self::SYMBOL == 0 { first + self.0 } else { self.0 & !Self::SYMBOL }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constraint {
    /// The first may be the second plus the offset.
    Equal(Variable, Variable, Offset),
    Load {
        address: Variable,
        width: Width,
        value: Variable,
    },
    Store {
        address: Variable,
        width: Width,
        value: Variable,
    },
    /// Any part of the object is looked at, but no address is taken from it.
    Inspect(Variable),
    /// The function's result, at position 0, or one of its arguments.
    Pass {
        function: Variable,
        position: u32,
        value: Variable,
    },
    /// The first is computed from the second.
    Derive(Variable, Variable),
    /// A number that could be the address of a device.
    Number(Variable),
    /// Outside code gets the address, or gave it.
    HandOut(Variable),
    /// The value is turned into text, from which a program that parses numbers may get it back.
    Print(Variable),
    /// The function runs when the program ends.
    Register(Variable),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndirectCall {
    pub op: OpId,
    pub callee: Variable,
    pub signature: Type,
}

/// An entry of a table that can go if nothing reads it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TableSlot {
    pub offset: u32,
    pub width: Width,
    pub target: SymbolId,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Constraints {
    pub variables: u32,
    pub list: Vec<Constraint>,
    pub calls: Vec<IndirectCall>,
    /// Only those whose targets the table refers to in no other way.
    pub slots: Vec<TableSlot>,
    /// As far as is known: a declaration may be either.
    pub is_function: bool,
    pub parses_numbers: bool,
}
