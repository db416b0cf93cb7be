//! Calls, direct and indirect.

use std::ops::Range;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::{Lowering, REPLACEABLE};
use crate::formats::llvm_rules::Attributes;
use crate::formats::mlir::attributes::{llvm_attribute, without_promises};
use crate::formats::mlir::text::{is_empty, tokens};
use crate::formats::mlir::tree::Op;
use crate::formats::mlir::types;
use crate::ir::{OpFlags, Opcode, Owner, Restriction, Span, Type, UseKind, ValueFlags};

/// What the attributes and keywords of a call say.
#[derive(Default)]
struct Site {
    callee: Option<u32>,
    attributes: Attributes,
    is_variadic: bool,
    /// It is promised not to grow the stack.
    is_tail: bool,
    /// The writer could not change its arguments.
    is_fixed: bool,
}

impl Lowering<'_, '_> {
    pub(super) fn is_well_formed_call(&self, op: &Op) -> bool {
        !op.hides_regions
            && !is_empty(op.parts.operands)
            && op.parts.operands.end <= op.parts.inputs.start
            && (op.results.is_empty() || op.results.len() == op.result_types(self.text).count())
    }

    /// Lowers a call of [`Self::operands`].
    pub(super) fn call(&mut self, op: &mut Op, references: Range<usize>) {
        let site = self.site(op);
        let is_callee = |&reference: &usize| match site.callee {
            Some(at) => self.mentions.offset(reference) == at,
            None => !op.is_generic && self.mentions.offset(reference) < op.parts.operands.start,
        };
        let callee = references.clone().find(is_callee);
        let (mut signature, mut named) = (Type::UNKNOWN, None);
        if let Some(callee) = callee {
            let params = self.text.items(op.parts.inputs).take(self.operands.len());
            let params = params.map(|ty| self.scalar(self.text.get(ty)));
            let results = op.result_types(self.text).map(|ty| self.scalar(ty));
            signature = types::signature(params, results, site.is_variadic);
            let (slot, at) =
                (self.mentions.required(self.builder, callee), self.mentions.offset(callee));
            self.operands.insert(0, self.builder.symbol(Type::UNKNOWN, slot, at as usize));
            named = Some((slot, at as usize));
        } else if self.operands.is_empty() {
            self.fill_with_unknowns(1);
        }
        let id = self.builder.op(
            Opcode::Call(signature),
            site.attributes.effects(),
            &self.operands,
            op.span,
        );
        op.id = Some(id);
        // What the call promises of its arguments must stay true.
        let describes_arguments =
            site.attributes.intersects(Attributes::FIXES_SIGNATURE | Attributes::ARGUMENT_MEMORY);
        if let Some((slot, at)) = named.filter(|_| describes_arguments) {
            self.builder.symbol_use(Owner::Op(id), UseKind::Pin, slot, at);
        }

        let has_other_types =
            callee.is_some() && self.text.items(op.parts.inputs).count() != self.typed_operands(op);
        let is_pinned = op.results.len() > 1 && self.is_pinned(op.results);
        let mut flags = OpFlags::empty();
        flags.set(OpFlags::FIXED, site.is_fixed || site.is_tail || is_pinned || has_other_types);
        flags.set(OpFlags::RETURNS_TWICE, site.attributes.contains(Attributes::RETURNS_TWICE));
        self.builder.flag_op(id, flags);
        self.tail_calls.extend(site.is_tail.then_some(id));
        if op.results.len() > 1 {
            self.restrict_if_pinned(op.results, Restriction::Fix(id));
        }

        let wanted = if site.is_tail { ValueFlags::empty() } else { REPLACEABLE };
        for (position, ty) in op.result_types(self.text).enumerate() {
            self.result(id, self.scalar(ty), wanted, op.results.get(position));
        }
        self.mention_all(references.filter(|&reference| Some(reference) != callee), Owner::Op(id));
    }

    /// How many operands have a type among the call's inputs.
    fn typed_operands(&self, op: &Op) -> usize {
        if op.is_generic { op.uses.len() } else { op.own_uses().len() }
    }

    fn site(&self, op: &Op) -> Site {
        static RETURNED: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(b"llvm.returned"));
        let (text, is_llvm, mut site) = (self.text, op.is_llvm(self.text), Site::default());
        let aliases = self.context.aliases;
        let mut tail_words = Vec::new();
        for entry in op.parts.entries(text) {
            let value = text.get(entry.value);
            match entry.name {
                b"callee" => site.callee = Some(entry.value.start),
                b"var_callee_type" => site.is_variadic = true,
                b"TailCallKind" | b"CConv" => tail_words.extend(tokens(aliases.resolve(value))),
                b"arg_attrs" | b"res_attrs" => {
                    site.is_fixed |= value.starts_with(b"#") || self.mentions.any_in(entry.value)
                }
                b"op_bundle_tags" => site.is_fixed |= value != b"[]",
                // It may have an entry for each result.
                name if name.ends_with(b"sharding") => site.is_fixed = true,
                name if is_llvm => site.attributes |= llvm_attribute(name, value, aliases),
                name => site.attributes |= without_promises(llvm_attribute(name, value, aliases)),
            }
        }
        if is_llvm {
            if !op.is_generic {
                site.is_fixed |= op.has_bundles(text);
                let keywords = Span { end: op.parts.operands.start, ..op.head() };
                tail_words.extend(tokens(text.get(keywords)));
                let clauses = Span { start: op.parts.operands.end, end: op.parts.inputs.start };
                site.is_variadic |= text.has_token(clauses, b"vararg");
            }
            site.is_tail = is_guaranteed_tail_call(&tail_words);
            // Even a callee that writes no memory may raise floating-point flags.
            if self.attributes.contains(Attributes::STRICT_FLOATS) {
                site.attributes -= Attributes::NO_WRITE;
                site.is_fixed = true;
            }
            site.is_fixed |= RETURNED.find(text.get(op.span)).is_some();
        }
        site
    }
}

/// By a call's kind and convention. All but the first two conventions need `-tailcallopt` for it.
fn is_guaranteed_tail_call(words: &[&[u8]]) -> bool {
    const CONVENTIONS: [&[u8]; 6] =
        [b"tailcc", b"swifttailcc", b"fastcc", b"cc_10", b"cc_11", b"x86_regcallcc"];
    words.contains(&&b"musttail"[..])
        || words.contains(&&b"tail"[..]) && words.iter().any(|word| CONVENTIONS.contains(word))
}
