//! The outside of a body: its parameters, and what may change about its signature.

use super::{Ending, Lowering};
use crate::formats::ParseError;
use crate::formats::llvm_rules::{Attributes, catches_faults};
use crate::formats::mlir::attributes;
use crate::formats::mlir::definition::Definition;
use crate::formats::mlir::lexer::Result;
use crate::formats::mlir::table::Symbol;
use crate::formats::mlir::text::{items, tokens, unescaped};
use crate::formats::mlir::tree::{Op, Region};
use crate::ir::{
    BlockFlags, BodyFlags, Builder, Effects, OpFlags, Opcode, Owner, Restriction, Span, Type,
    ValueFlags,
};

impl Lowering<'_, '_> {
    pub fn function(&mut self, definition: &Definition, region: &mut Region) -> Result<()> {
        let (text, aliases) = (self.text, self.context.aliases);
        let is_llvm = definition.symbol == Symbol::LlvmFunction;
        self.attributes = attributes::of_function(&definition.parts, text, aliases, is_llvm);
        self.follow_attributes(definition);
        let signature = definition.signature(text, aliases)?;
        let (count, args) = (signature.params().count(), region.blocks[0].args);
        // A kernel's further arguments are its buffers.
        if args.len() < count || args.len() > count && definition.symbol != Symbol::GpuFunction {
            let message = format!("expected {count} named arguments, as in the function's type");
            return Err(ParseError::new(region.span.start as usize, message));
        }
        // The writer cannot edit an alias, and no operation owns a reference in a signature.
        let is_fixed = |list: Span| text.get(list).starts_with(b"#") || self.mentions.any_in(list);
        let lists = ["arg_attrs", "res_attrs", "function_type"]
            .map(|name| definition.parts.attribute(text, name).unwrap_or_default());
        self.has_fixed_signature = !signature.is_in_place
            || lists.into_iter().any(is_fixed)
            || self.mentions.any_in(definition.parts.operands)
            || self.mentions.any_in(definition.parts.outputs)
            || self.attributes.contains(Attributes::FIXES_SIGNATURE);

        let entry = self.builder.block(BlockFlags::empty());
        self.start(entry);
        let mut listed =
            items(definition.attribute(text, aliases, "arg_attrs").unwrap_or_default());
        let mut params = Vec::with_capacity(count);
        for (param, def) in signature.params().zip(args.range()) {
            let mut flags = ValueFlags::DROP | ValueFlags::FOLD;
            for word in
                tokens(param).chain(tokens(aliases.resolve(listed.next().unwrap_or_default())))
            {
                flags |= self.parameter_attribute(word);
            }
            let ty = self.described(text.get(self.syntax.values.defs[def].ty));
            let promises = self.attributes.contains(Attributes::ARGUMENT_MEMORY);
            flags.set(ValueFlags::ARGUMENT_MEMORY, promises && !ty.is_number());
            params.push(self.param(ty, flags, [Some(def), None]));
        }
        if args.len() > count {
            self.implicit(Effects::empty(), &[], args.skip(count), definition.name);
        }

        let results = signature.results().count();
        self.region(region, Ending::Return(results))?;
        self.impose_pins();
        let mut flags = self.attributes.body_flags();
        flags.set(BodyFlags::DROP_RESULTS, !self.has_fixed_signature);
        if self.is_frozen {
            flags |= BodyFlags::FROZEN;
        }
        for &param in params.iter().filter(|_| self.has_fixed_signature) {
            self.builder.value_mut(param).flags -= ValueFlags::DROP;
        }
        for &call in &self.tail_calls {
            self.builder.restrict(call, Restriction::KeepResults);
            for &param in &params {
                self.builder.restrict(call, Restriction::Value(param, ValueFlags::DROP));
            }
        }
        self.builder.describe(results, flags);
        // No pointer is given a width, so the largest will do for any target.
        self.builder.follow_pointers(64);
        self.declare_unseen_calls();
        Ok(())
    }

    fn declare_unseen_calls(&mut self) {
        self.unseen_calls.iter().for_each(|&at| self.builder.indirect_call(at as usize));
    }

    fn follow_attributes(&mut self, definition: &Definition) {
        let (text, parts) = (self.text, &definition.parts);
        let personality = definition.lowered_attribute(text, self.context.aliases, "personality");
        self.is_frozen |= personality.is_some_and(|name| catches_faults(&unescaped(name)));
        if self.attributes.contains(Attributes::NAMES_SYMBOLS) {
            let all = parts.entries(text).filter(|entry| entry.name != b"sym_name");
            for token in all.flat_map(|entry| text.tokens(entry.value)) {
                if text.get(token)[0] == b'"' {
                    self.mentions.assembly(self.builder, text, token, Owner::Symbol);
                }
            }
        }
    }

    fn parameter_attribute(&mut self, word: &[u8]) -> ValueFlags {
        let Some(word) = word.strip_prefix(b"llvm.") else { return ValueFlags::empty() };
        self.has_fixed_signature |= matches!(word, b"returned" | b"inalloca" | b"preallocated");
        match word {
            b"byval" | b"inalloca" | b"preallocated" | b"swifterror" => ValueFlags::OPAQUE,
            _ => ValueFlags::empty(),
        }
    }

    pub fn loose(&mut self, region: &mut Region) -> Result<()> {
        // A new name here could clash with one in another run.
        self.replaceable = ValueFlags::empty();
        for def in &mut self.syntax.values.defs {
            if self.context.is_shared(self.text.get(def.name)) {
                (def.is_pinned, def.is_used) = (true, true);
            }
        }
        let holds_shared = |op: &Op| !op.regions.is_empty() && self.names_shared_value(op);
        if region.blocks[0].ops.iter().any(holds_shared) {
            self.builder.describe(0, BodyFlags::FROZEN);
        }
        let entry = self.builder.block(BlockFlags::empty());
        self.start(entry);
        if !region.blocks[0].args.is_empty() {
            return Err(ParseError::new(
                region.blocks[0].label.start as usize,
                "expected an operation",
            ));
        }
        self.region(region, Ending::Module)?;
        self.impose_pins();
        self.declare_unseen_calls();
        Ok(())
    }

    /// Whether an operation of a module defines or uses a value that another run of them names too.
    pub(super) fn names_shared_value(&self, op: &Op) -> bool {
        let mut names = tokens(self.text.get(op.span)).filter(|token| token[0] == b'%');
        !self.context.module.sharing.is_empty() && names.any(|name| self.context.is_shared(name))
    }
}

/// The body of a function of which nothing is known but its numbers of parameters and results.
pub fn impenetrable(builder: &mut Builder, (params, results): (usize, usize), span: Span) {
    let entry = builder.block(BlockFlags::empty());
    builder.start(entry);
    let params: Vec<_> =
        (0..params).map(|_| builder.param(Type::UNKNOWN, ValueFlags::empty())).collect();
    let op = builder.op(Opcode::Other, Effects::all(), &params, span);
    let values: Vec<_> =
        (0..results).map(|_| builder.result(op, Type::UNKNOWN, ValueFlags::empty())).collect();
    let end = builder.terminate(Opcode::Return, Effects::empty(), &values, span);
    builder.flag_op(end, OpFlags::FIXED | OpFlags::IMPLICIT);
    builder.describe(results, BodyFlags::FROZEN);
    builder.indirect_call(span.start as usize);
}
