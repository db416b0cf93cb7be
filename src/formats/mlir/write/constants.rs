//! The operations that define folded values, since MLIR has no literal operands.
//!
//! A constant takes the place of the operation that it replaces only where its block has other
//! work. Anywhere else it could keep a branch alive, so it goes to the top of the function.

use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::fates::Planned;
use super::names::Names;
use crate::formats::KeyOf;
use crate::formats::mlir::key;
use crate::formats::mlir::types::{spell_number, spell_type};
use crate::ir::{Body, Constant, Def, OpFlags, Type, ValueId};

/// The dialect and form to write a constant in.
#[derive(Clone, Copy)]
pub(super) struct Style {
    pub is_llvm: bool,
    pub is_generic: bool,
}

pub(super) struct Constants<'a> {
    pub in_place: FxHashSet<ValueId>,
    /// In the order of their first uses.
    pub at_top: Vec<ValueId>,
    pub names: FxHashMap<ValueId, Vec<u8>>,
    key_of: KeyOf<'a>,
}

impl<'a> Constants<'a> {
    pub fn new(planned: Planned<'_>, names: &mut Names<'_>, key_of: KeyOf<'a>) -> Self {
        let Planned { body, plan, .. } = planned;
        let mut constants = Self {
            in_place: FxHashSet::default(),
            at_top: Vec::new(),
            names: FxHashMap::default(),
            key_of,
        };
        let (mut needed, mut seen) = (Vec::new(), FxHashSet::default());
        plan.for_each_use(body, |value| {
            if plan.folded(value).is_some() && seen.insert(value) {
                needed.push(value);
            }
        });
        if needed.is_empty() {
            return constants;
        }
        let mut is_busy = FixedBitSet::with_capacity(body.blocks.len());
        is_busy.insert(Body::ENTRY.index());
        for (block, ops) in body.blocks.iter_enumerated().map(|(id, block)| (id, block.ops)) {
            let works =
                |op| plan.removal(op).is_none() && !body.ops[op].flags.contains(OpFlags::IMPLICIT);
            if ops.iter().any(works) {
                is_busy.insert(block.index());
            }
        }
        for value in needed {
            if let Def::Result(op) = body.values[value].def
                && plan.removal(op).is_some()
                && body.ops[op].results.len() == 1
                && is_busy.contains(body.ops[op].block.index())
                && !planned.is_invoke(op)
            {
                constants.in_place.insert(value);
            } else {
                let name = names.inherit(value).unwrap_or_else(|| names.fresh(b"%cst"));
                constants.names.insert(value, name);
                constants.at_top.push(value);
            }
        }
        constants
    }

    /// Whether the output defines a value, as it was or as a constant.
    pub fn is_defined(&self, planned: Planned<'_>, value: ValueId) -> bool {
        !planned.plan.is_gone(planned.body, value)
            || self.names.contains_key(&value)
            || self.in_place.contains(&value)
    }

    pub fn definition(&self, style: Style, name: &[u8], constant: &Constant, ty: Type) -> Vec<u8> {
        let &Constant::Address(symbol) = constant else {
            return style.constant(name, constant, ty);
        };
        let (symbol, ty) = (key::reference(&(self.key_of)(symbol)), spell_type(ty));
        let text = if style.is_generic {
            format!(" = \"llvm.mlir.addressof\"() <{{global_name = {symbol}}}> : () -> {ty}")
        } else {
            format!(" = llvm.mlir.addressof {symbol} : {ty}")
        };
        [name, text.as_bytes()].concat()
    }
}

impl Style {
    pub fn constant(self, name: &[u8], constant: &Constant, ty: Type) -> Vec<u8> {
        let spelled = spell_type(ty);
        if *constant == Constant::Null {
            return self.nullary(name, "llvm.mlir.zero", spelled.as_bytes());
        }
        let number = spell_number(constant, ty);
        let value = if ty == Type::int(1) { number } else { format!("{number} : {spelled}") };
        let is_llvm = self.is_llvm && ty != Type::INDEX;
        let op = if is_llvm { "llvm.mlir.constant" } else { "arith.constant" };
        let text = match (self.is_generic, is_llvm) {
            (true, _) => format!(" = \"{op}\"() <{{value = {value}}}> : () -> {spelled}"),
            (false, true) => format!(" = {op}({value}) : {spelled}"),
            (false, false) => format!(" = {op} {value}"),
        };
        [name, text.as_bytes()].concat()
    }

    /// An operation with one result and nothing else.
    pub fn nullary(self, name: &[u8], op: &str, ty: &[u8]) -> Vec<u8> {
        let text =
            if self.is_generic { format!(" = \"{op}\"() : () -> ") } else { format!(" = {op} : ") };
        [name, text.as_bytes(), ty].concat()
    }
}
