//! The outline of an operation that defines a symbol: all of it but its region.

use globset::GlobSet;

use super::aliases::Aliases;
use super::extent::{
    DefaultDialect, Parts, is_alias_definition, is_closing, is_unfinished, may_hold_operation,
    operation_at, skip_operation,
};
use super::lexer::{Cursor, Result, starts_word};
use super::table::Symbol;
use super::text::{Text, in_angles, is_empty};
use super::types;
use crate::formats::ParseError;
use crate::ir::{Span, Type};

/// The words that may start a line within a definition.
const CLAUSES: &[&[u8]] =
    &[b"attributes", b"comdat", b"vscale_range", b"workgroup", b"private", b"kernel", b"loc"];

#[derive(Clone, Copy)]
pub(super) struct Definition {
    pub symbol: Symbol,
    pub is_generic: bool,
    /// What stands between the operation's name and the symbol's, in the custom form.
    pub keywords: Span,
    /// With its sigil or quotes. A module may have none.
    pub name: Span,
    /// In the custom form, `operands` are a function's parameters or an LLVM global's value, and
    /// `types` start at the arrow.
    pub parts: Parts,
    /// The whole `comdat(...)` of the custom form.
    pub comdat: Span,
    /// What follows the `=` of a `memref.global`.
    pub initial: Span,
    /// From the opening brace, once [`Self::tail`] has been read.
    pub region: Span,
    pub has_region: bool,
}

impl Definition {
    /// For a cursor at the end of the operation's name.
    fn new(cursor: &Cursor<'_>, symbol: Symbol, is_generic: bool) -> Self {
        let none = Span::default();
        Self {
            symbol,
            is_generic,
            keywords: cursor.since(cursor.end()),
            name: none,
            parts: Parts::default(),
            comdat: none,
            initial: none,
            region: none,
            has_region: false,
        }
    }

    /// Reads the rest of a [`Symbol::Described`] that began at `start`. `None` if it has no name, or
    /// if its end is in doubt.
    pub fn described(
        cursor: &mut Cursor<'_>,
        start: usize,
        is_generic: bool,
        keywords: &[String],
    ) -> Result<Option<Self>> {
        let (text, mut it) =
            (Text(cursor.text()), Self::new(cursor, Symbol::Described, is_generic));
        let (parts, extent) = skip_operation(cursor, start, is_generic)?;
        (it.parts, it.has_region) = (parts, extent.has_regions);
        let mut rest = text.cursor(cursor.since(it.keywords.start as usize));
        if is_generic {
            it.name = parts.attribute(text, "sym_name").unwrap_or_default();
        } else if extent.is_doubtful
            || may_hold_operation(rest, keywords, &GlobSet::empty(), DefaultDialect::Standard)
            || it.custom_name(&mut rest).is_err()
        {
            return Ok(None);
        }
        Ok(Some(it).filter(|it| !is_empty(it.name)))
    }

    /// Reads from the end of the operation's name to the brace of its region, if it has one.
    pub fn head(cursor: &mut Cursor<'_>, symbol: Symbol, is_generic: bool) -> Result<Self> {
        let mut definition = Self::new(cursor, symbol, is_generic);
        if is_generic {
            definition.parts.generic_head(cursor)?;
            definition.has_region = cursor.eat(b'(');
        } else {
            definition.custom_name(cursor)?;
            definition.custom_clauses(cursor)?;
        }
        if (definition.has_region || symbol.is_scope()) && cursor.peek() != b'{' {
            return Err(cursor.expected("`{`"));
        }
        definition.region.start = cursor.start() as u32;
        Ok(definition)
    }

    /// Reads on from the end of the region.
    pub fn tail(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        self.region.end = if self.has_region { cursor.end() as u32 } else { self.region.start };
        if !self.is_generic {
            self.parts.location = cursor.location()?;
            return Ok(());
        }
        if self.has_region {
            cursor.expect(b')')?;
        }
        self.parts.generic_tail(cursor)?;
        let name = self.parts.attribute(Text(cursor.text()), "sym_name");
        self.name = name.unwrap_or_default();
        if name.is_none() && self.symbol != Symbol::Module {
            return Err(ParseError::new(self.keywords.start as usize, "expected a `sym_name`"));
        }
        Ok(())
    }

    /// Reads a whole definition, skipping its region.
    pub fn skim(cursor: &mut Cursor<'_>, symbol: Symbol, is_generic: bool) -> Result<Self> {
        let mut definition = Self::head(cursor, symbol, is_generic)?;
        if definition.has_region {
            cursor.region()?;
        }
        definition.tail(cursor)?;
        Ok(definition)
    }

    fn custom_name(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        if self.symbol == Symbol::Module && cursor.peek() != b'@' {
            return Ok(());
        }
        while cursor.peek() == b'"' || starts_word(cursor.peek()) {
            self.keywords.end = cursor.token()?.end;
        }
        if cursor.peek() != b'@' {
            return Err(cursor.expected("a symbol's name"));
        }
        self.name = cursor.token()?;
        if self.symbol.is_function() && cursor.peek() != b'(' {
            return Err(cursor.expected("`(`"));
        }
        self.parts.operands = cursor.optional(b'(')?;
        Ok(())
    }

    fn custom_clauses(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        while !is_closing(cursor) {
            let start = cursor.start();
            if cursor.eat_arrow() {
                self.parts.outputs = cursor.result_types()?;
                self.parts.types = cursor.since(start);
            } else if cursor.eat(b':') {
                self.parts.outputs = cursor.ty()?.whole;
            } else if cursor.eat(b'=') {
                let value = cursor.token()?;
                cursor.optional(b'<')?;
                self.initial = cursor.since(value.start as usize);
            } else if cursor.eat(b',') {
                if is_closing(cursor) || operation_at(*cursor).is_some() {
                    return Err(cursor.expected("more of the definition after `,`"));
                }
            } else if cursor.eat_word(b"attributes") {
                self.parts.attributes = cursor.optional(b'{')?;
            } else if cursor.eat_word(b"comdat") {
                cursor.optional(b'(')?;
                self.comdat = cursor.since(start);
            } else if cursor.peek() == b'{' && !self.expects_region() {
                self.parts.attributes = cursor.group()?;
            } else if cursor.peek() == b'{' {
                self.has_region = true;
                break;
            } else if Self::ends_here(cursor) {
                break;
            } else {
                cursor.checked_group()?;
            }
        }
        Ok(())
    }

    fn expects_region(&self) -> bool {
        match self.symbol {
            Symbol::LlvmGlobal | Symbol::LlvmAlias => !is_empty(self.parts.outputs),
            symbol => symbol.is_function() || symbol.is_scope(),
        }
    }

    fn ends_here(cursor: &mut Cursor<'_>) -> bool {
        let word = cursor.peek_word();
        !is_unfinished(cursor)
            && (word == b"loc"
                || matches!(cursor.peek(), b'%' | b'^')
                || operation_at(*cursor).is_some()
                || is_alias_definition(*cursor)
                || !word.is_empty() && !CLAUSES.contains(&word) && cursor.is_at_new_line())
    }

    /// Whether the region holds anything.
    pub fn has_body(&self, text: Text<'_>) -> bool {
        text.tokens(self.region).nth(2).is_some()
    }

    /// The value of an attribute, behind any alias.
    pub fn attribute<'a>(
        &self,
        text: Text<'a>,
        aliases: &'a Aliases,
        name: &str,
    ) -> Option<&'a [u8]> {
        self.parts.attribute(text, name).map(|value| aliases.resolve(text.get(value)))
    }

    /// An attribute of the `llvm` dialect, which other dialects write with or without its prefix.
    pub fn lowered_attribute<'a>(
        &self,
        text: Text<'a>,
        aliases: &'a Aliases,
        name: &str,
    ) -> Option<&'a [u8]> {
        let mut entries = self.parts.entries(text);
        let is_wanted = |own: &[u8]| own.strip_prefix(b"llvm.").unwrap_or(own) == name.as_bytes();
        entries.find(|entry| is_wanted(entry.name)).map(|it| aliases.resolve(text.get(it.value)))
    }

    /// Whether it has a keyword in the custom form, or a unit attribute of that name.
    pub fn says(&self, text: Text<'_>, word: &str) -> bool {
        text.has_token(self.keywords, word.as_bytes()) || self.parts.attribute(text, word).is_some()
    }

    /// A global's type and its initial value, if it has one outside a region.
    pub fn contents<'a>(
        &self,
        text: Text<'a>,
        aliases: &'a Aliases,
    ) -> (&'a [u8], Option<&'a [u8]>) {
        let piece = |custom: Span, name| match text.get(custom).trim_ascii() {
            custom if self.is_generic || custom.is_empty() => self.attribute(text, aliases, name),
            custom => Some(aliases.resolve(custom)),
        };
        let (ty, value) = match self.symbol {
            Symbol::Buffer => ("type", piece(self.initial, "initial_value")),
            _ => ("global_type", piece(text.inside(self.parts.operands), "value")),
        };
        (piece(self.parts.outputs, ty).unwrap_or_default(), value)
    }

    /// The lists of a function's parameters and results.
    pub fn signature<'a>(&self, text: Text<'a>, aliases: &'a Aliases) -> Result<Signature<'a>> {
        if !self.is_generic {
            let (params, results) = (self.parts.operands, self.parts.outputs);
            return Ok(Signature { text, params, results, is_in_place: true });
        }
        let malformed = || ParseError::new(self.name.start as usize, "expected a `function_type`");
        let written = self.parts.attribute(text, "function_type").ok_or_else(malformed)?;
        let resolved = aliases.resolve(text.get(written));
        let is_in_place = resolved == text.get(written);
        let (text, span) =
            if is_in_place { (text, written) } else { (Text(resolved), Text(resolved).all()) };
        let mut cursor = text.cursor(span);
        let (params, results) = if in_angles(resolved).is_some() {
            let lists = cursor.token().and_then(|_| cursor.expect(b'<')).and_then(|()| {
                let results = cursor.result_types()?;
                Ok((cursor.optional(b'(')?, results))
            });
            lists.map_err(|_| malformed())?
        } else {
            cursor.ty().map(|ty| (ty.inputs, ty.outputs)).map_err(|_| malformed())?
        };
        Ok(Signature { text, params, results, is_in_place })
    }
}

pub(super) struct Signature<'a> {
    pub text: Text<'a>,
    pub params: Span,
    pub results: Span,
    /// It is in the function's own text, and not behind an alias.
    pub is_in_place: bool,
}

impl<'a> Signature<'a> {
    /// Each parameter's text from its type on.
    pub fn params(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let text = self.text;
        text.items(self.params).filter(move |&item| text.get(item) != b"...").map(move |item| {
            let mut cursor = text.cursor(item);
            if cursor.peek() == b'%' {
                cursor.sigil_name();
                cursor.eat(b':');
            }
            &text.0[cursor.start()..item.end as usize]
        })
    }

    pub fn results(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let text = self.text;
        text.items(self.results).map(move |item| text.get(item)).filter(|ty| !types::is_void(ty))
    }

    pub fn is_variadic(&self) -> bool {
        self.text.get(self.text.inside(self.params)).trim_ascii_end().ends_with(b"...")
    }

    pub fn ty(&self, aliases: &Aliases) -> Type {
        let scalar = |text| types::scalar(text, aliases);
        types::signature(self.params().map(scalar), self.results().map(scalar), self.is_variadic())
    }
}
