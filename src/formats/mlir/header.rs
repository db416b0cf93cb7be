//! What a definition says about its symbol.

use memchr::memmem;

use super::aliases::Aliases;
use super::attributes;
use super::definition::Definition;
use super::lexer::Result;
use super::pieces::{Content, Piece};
use super::table::Symbol;
use super::text::{Text, first_token, in_angles, is_empty, tokens, unescaped, unquoted};
use super::types;
use crate::formats::llvm_rules::{
    Attributes, Declared, LinkageName, implied_by_lowering, implied_use,
};
use crate::ir::{Exactness, Header, ImpliedBy, Key, Kind, Linkage, Rooting};

/// What a file says about all its symbols.
#[derive(Clone, Copy, Default)]
pub(super) struct ModuleFlags {
    /// It has the flag `SemanticInterposition`.
    allows_interposition: bool,
    /// Its data layout may put functions in an address space where zero is an address like any other.
    has_program_address_space: bool,
}

impl ModuleFlags {
    pub fn new(text: Text<'_>, pieces: &[Piece]) -> Self {
        let mut flags = Self::default();
        let is_member =
            |piece: &&Piece| matches!(&piece.content, Content::Symbol(it) if !it.symbol.is_scope());
        for piece in pieces.iter().filter(|piece| !is_member(piece)) {
            let holds = |part: &[u8]| memmem::find(text.get(piece.span), part).is_some();
            let names_space = |field: &[u8]| matches!(field, [b'P', b'1'..=b'9', ..]);
            let mut fields = text.get(piece.span).split(|byte| matches!(byte, b'"' | b'-'));
            flags.allows_interposition |= holds(b"\"SemanticInterposition\"");
            flags.has_program_address_space |= holds(b"dlti.program_memory_space")
                || holds(b"data_layout") && fields.any(names_space);
        }
        flags
    }
}

/// A definition, with all that is needed to understand it.
pub(super) struct Defined<'a> {
    pub text: Text<'a>,
    pub aliases: &'a Aliases,
    pub definition: &'a Definition,
    pub flags: ModuleFlags,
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
            Symbol::Described => {
                header.kind =
                    if self.definition.has_region { Kind::Function } else { Kind::Global };
                self.by_visibility(header);
                (header.exactness, header.pinned, header.non_null) =
                    (Exactness::Never, true, false);
            }
            Symbol::LlvmFunction => {
                self.by_linkage(header, Some(self.function_attributes()));
                self.answer_lowered_calls(header);
            }
            Symbol::LlvmGlobal => self.llvm_global(header),
            Symbol::LlvmAlias | Symbol::LlvmResolver => {
                (header.kind, header.pinned) = (Kind::Alias, true);
                self.by_linkage(header, None);
            }
        }
        header.non_null &= !(symbol.is_function() && self.flags.has_program_address_space);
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

    fn function_attributes(&self) -> Attributes {
        let is_llvm = self.definition.symbol == Symbol::LlvmFunction;
        attributes::of_function(&self.definition.parts, self.text, self.aliases, is_llvm)
    }

    /// A function outside the `llvm` dialect is also bound by what it will be once it is lowered.
    fn function(&self, header: &mut Header) {
        let mut lowered = Header::new(Key::new(), "", header.kind);
        self.by_linkage(&mut lowered, Some(self.function_attributes()));
        self.by_visibility(header);
        header.returns_twice = lowered.returns_twice;
        if lowered.exactness == Exactness::Never && header.kind == Kind::Function {
            (header.exactness, header.pinned) = (Exactness::Never, true);
        }
        if let Rooting::Implied(ImpliedBy::Placement, _) = lowered.rooting {
            (header.rooting, header.pinned) = (lowered.rooting, true);
        } else if self.is_public() {
            self.answer_lowered_calls(header);
        }
    }

    /// Lowering turns operations into calls, as of `malloc`, which a function of that name answers.
    fn answer_lowered_calls(&self, header: &mut Header) {
        let name = self.own_name();
        let by_linker = || implied_use(&name).filter(|_| header.linkage != Linkage::Private);
        if header.linkage != Linkage::Elsewhere
            && let Some(rooting) = implied_by_lowering(&name).or_else(by_linker)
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

    fn buffer(&self, header: &mut Header) {
        let (ty, initial) = self.definition.contents(self.text, self.aliases);
        header.kind = if initial.is_some() { Kind::Global } else { Kind::Declaration };
        header.ty = types::sole_element(ty, self.aliases);
        header.immutable = self.definition.says(self.text, "constant");
        self.by_visibility(header);
    }

    fn llvm_global(&self, header: &mut Header) {
        let (ty, value) = self.definition.contents(self.text, self.aliases);
        let has_body = self.definition.has_body(self.text);
        header.ty = types::described(ty, self.aliases);
        header.immutable = self.definition.says(self.text, "constant");
        header.pinned = self.definition.says(self.text, "externally_initialized");
        // Any other linkage makes it a definition, whose value is undefined.
        let may_be_elsewhere =
            matches!(self.linkage(), LinkageName::External | LinkageName::ExternWeak);
        let is_declaration = value.is_none() && !has_body && may_be_elsewhere;
        header.kind = if is_declaration { Kind::Declaration } else { Kind::Global };
        self.by_linkage(header, None);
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
        let section = self.definition.lowered_attribute(self.text, self.aliases, "section");
        let section = section.map(unescaped);
        let declared = Declared {
            linkage: self.linkage(),
            interposable: self.flags.allows_interposition && !is_bound(),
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
