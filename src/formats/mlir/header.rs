//! What a definition says about its symbol.

use super::aliases::Aliases;
use super::definition::Definition;
use super::extent::Parts;
use super::lexer::Result;
use super::table::Symbol;
use super::text::{Text, first_token, in_angles, is_empty, items, tokens, unescaped, unquoted};
use super::types;
use crate::formats::llvm_rules::{Attributes, Declared, LinkageName, implied_use};
use crate::ir::{Constant, Exactness, Header, Kind, Linkage, Rooting};

/// A definition, with all that is needed to understand it.
pub(super) struct Defined<'a> {
    pub text: Text<'a>,
    pub aliases: &'a Aliases,
    pub definition: &'a Definition,
    /// The module has the flag `SemanticInterposition`.
    pub allows_interposition: bool,
}

impl Defined<'_> {
    /// Fills in a header that has its key and name.
    pub fn describe(&self, header: &mut Header) -> Result<()> {
        let symbol = self.definition.symbol;
        if symbol.is_function() {
            let signature = self.definition.signature(self.text, self.aliases)?;
            let has_body = self.definition.has_body(self.text);
            header.kind = if has_body { Kind::Function } else { Kind::Declaration };
            header.ty = signature.ty(self.aliases);
            header.pinned = signature.is_variadic() || symbol == Symbol::GpuFunction;
        }
        match symbol {
            Symbol::Module | Symbol::GpuModule => self.scope(header),
            Symbol::Comdat => header.kind = Kind::Scope,
            Symbol::Selector => header.kind = Kind::Group,
            Symbol::Function | Symbol::GpuFunction => self.function(header),
            Symbol::Buffer => self.buffer(header),
            Symbol::LlvmFunction => {
                let attributes = llvm_attributes(&self.definition.parts, self.text, self.aliases);
                self.by_linkage(header, Some(attributes));
            }
            Symbol::LlvmGlobal => self.llvm_global(header),
            Symbol::LlvmAlias | Symbol::LlvmResolver => {
                header.kind = Kind::Alias;
                self.by_linkage(header, None);
            }
        }
        Ok(())
    }

    fn attribute(&self, name: &str) -> Option<&[u8]> {
        self.definition.attribute(self.text, self.aliases, name)
    }

    fn keywords(&self) -> impl Iterator<Item = &[u8]> {
        tokens(self.text.get(self.definition.keywords))
    }

    fn is_public(&self) -> bool {
        let mut words = self.keywords().chain(self.attribute("sym_visibility"));
        !words.any(|word| matches!(unquoted(word), b"private" | b"nested"))
    }

    fn scope(&self, header: &mut Header) {
        header.kind = Kind::Scope;
        header.rooting = match self.is_public() {
            _ if is_empty(self.definition.name) => Rooting::Needed("a module without a name stays"),
            true => Rooting::Visible,
            false => Rooting::IfChosen,
        };
    }

    /// Lowering turns operations into calls, as of `malloc`, which a public namesake then answers.
    fn function(&self, header: &mut Header) {
        self.by_visibility(header);
        if header.kind == Kind::Function
            && self.is_public()
            && let Some(rooting) = implied_use(&self.own_name())
        {
            (header.rooting, header.pinned) = (rooting, true);
        }
    }

    /// LLVM's rules go by the name without its scopes.
    fn own_name(&self) -> Box<str> {
        String::from_utf8_lossy(&unescaped(self.text.get(self.definition.name))).into()
    }

    fn by_visibility(&self, header: &mut Header) {
        let is_public = self.is_public();
        header.rooting = if is_public { Rooting::Visible } else { Rooting::IfChosen };
        header.non_null = true;
        (header.linkage, header.exactness) = match header.kind {
            Kind::Declaration => (Linkage::Elsewhere, Exactness::Never),
            // A linkage that takes effect on lowering may let the linker pick another body.
            _ if self.attribute("llvm.linkage").is_some() => (Linkage::Weak, Exactness::Never),
            _ if is_public => (Linkage::Strong, Exactness::Always),
            _ => (Linkage::Private, Exactness::Always),
        };
        // Code that is generated later calls it.
        header.pinned |= self.attribute("llvm.emit_c_interface").is_some();
    }

    /// The text of a piece that the generic form has as an attribute.
    fn piece(&self, custom: crate::ir::Span, name: &str) -> Option<&[u8]> {
        let custom = self.text.get(custom).trim_ascii();
        let is_written = !self.definition.is_generic && !custom.is_empty();
        if is_written { Some(self.aliases.resolve(custom)) } else { self.attribute(name) }
    }

    fn buffer(&self, header: &mut Header) {
        let initial = self.piece(self.definition.initial, "initial_value");
        let ty = self.piece(self.definition.parts.outputs, "type").unwrap_or_default();
        header.kind = if initial.is_some() { Kind::Global } else { Kind::Declaration };
        header.ty = types::sole_element(ty, self.aliases);
        header.immutable = self.definition.says(self.text, "constant");
        let dense =
            initial.filter(|value| types::is_scalar(header.ty) && first_token(value) == b"dense");
        let literal = dense.and_then(in_angles);
        header.initial = literal.and_then(|text| types::constant(text.trim_ascii(), header.ty));
        self.by_visibility(header);
    }

    fn llvm_global(&self, header: &mut Header) {
        let parts = &self.definition.parts;
        let value = self.piece(self.text.inside(parts.operands), "value");
        let has_body = self.definition.has_body(self.text);
        let ty = self.piece(parts.outputs, "global_type").unwrap_or_default();
        header.ty = types::described(ty, self.aliases);
        header.immutable = self.definition.says(self.text, "constant");
        header.pinned = self.definition.says(self.text, "externally_initialized");
        // Any other linkage makes it a definition, whose value is undefined.
        let may_be_elsewhere =
            matches!(self.linkage(), LinkageName::External | LinkageName::ExternWeak);
        let is_declaration = value.is_none() && !has_body && may_be_elsewhere;
        header.kind = if is_declaration { Kind::Declaration } else { Kind::Global };
        if types::is_scalar(header.ty) && !header.pinned {
            header.initial = match value {
                Some(value) => types::attribute(value, header.ty, self.aliases),
                None => self.zero_from_region(header),
            };
        }
        self.by_linkage(header, None);
    }

    fn zero_from_region(&self, header: &Header) -> Option<Constant> {
        let names = tokens(self.text.get(self.definition.region)).map(unquoted);
        let mut names = names.filter(|name| name.starts_with(b"llvm."));
        let is_zero = names.next()? == b"llvm.mlir.zero" && names.next()? == b"llvm.return";
        types::zero(header.ty).filter(|_| is_zero)
    }

    fn linkage(&self) -> LinkageName {
        let written = self.attribute("linkage").and_then(in_angles).map(<[u8]>::trim_ascii);
        self.keywords()
            .chain(written.map(unquoted))
            .find_map(LinkageName::parse)
            .unwrap_or_default()
    }

    fn by_linkage(&self, header: &mut Header, attributes: Option<Attributes>) {
        let is_set = |name| self.attribute(name).is_some_and(|value| first_token(value) != b"0");
        let is_bound = || {
            self.keywords().any(|word| matches!(word, b"hidden" | b"protected"))
                || is_set("visibility_")
                || is_set("dso_local")
        };
        let section = self.attribute("section").map(unescaped);
        let declared = Declared {
            linkage: self.linkage(),
            interposable: self.allows_interposition && !is_bound(),
            section: section.as_deref(),
            other_address_space: is_set("addr_space"),
            thread_local: ["thread_local", "thread_local_"]
                .into_iter()
                .any(|word| self.definition.says(self.text, word)),
            in_comdat: !is_empty(self.definition.comdat) || self.attribute("comdat").is_some(),
            attributes,
        };
        let name = std::mem::replace(&mut header.name, self.own_name());
        declared.describe(header);
        header.name = name;
    }
}

/// The attributes of a function in the `llvm` dialect.
pub(super) fn llvm_attributes(parts: &Parts, text: Text<'_>, aliases: &Aliases) -> Attributes {
    parts
        .entries(text)
        .map(|entry| llvm_attribute(entry.name, text.get(entry.value), aliases))
        .collect()
}

/// One attribute of a function or a call in the `llvm` dialect.
pub(super) fn llvm_attribute(name: &[u8], value: &[u8], aliases: &Aliases) -> Attributes {
    let value = || aliases.resolve(value);
    match name {
        b"no_unwind" => Attributes::NO_UNWIND,
        b"will_return" => Attributes::WILL_RETURN,
        b"memory_effects" | b"memory" if value().starts_with(b"#llvm") => {
            Attributes::memory(tokens(value()))
        }
        b"instrument_function_entry" | b"instrument_function_exit" => {
            Attributes::HIDES_CODE | Attributes::NAMES_SYMBOLS
        }
        b"passthrough" => items(value()).map(passed_through).collect(),
        _ => Attributes::named(name),
    }
}

/// From `"name"` or `["name", "value"]`.
fn passed_through(item: &[u8]) -> Attributes {
    let mut strings = tokens(item).filter(|token| token[0] == b'"').map(unquoted);
    Attributes::valued(strings.next().unwrap_or_default(), strings.next().unwrap_or_default())
}
