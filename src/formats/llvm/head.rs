//! A function without its body, or a whole global variable, alias or ifunc.

use smallvec::SmallVec;

use super::attributes::{Passing, Prefix};
use super::constants::{Literal, starts_constant};
use super::cursor::{Cursor, Name, Parse};
use super::types::{Signature, Ty};
use crate::formats::llvm_rules::{Attributes, Declared, LinkageName, routine};
use crate::ir::{Header, Key, Kind, Span, Type};

pub(super) struct Parameter {
    pub ty: Ty,
    pub passing: Passing,
    /// Where its `%` is, if it has a name.
    pub name: Option<u32>,
}

pub(super) struct Comdat<'t> {
    pub name: Name<'t>,
    /// From the end of the token before it.
    pub span: Span,
}

/// A variable's type and initialiser.
#[derive(Clone, Copy)]
pub(super) struct Contents {
    pub type_at: usize,
    pub value: Span,
    pub names_globals: bool,
}

pub(super) struct Head<'t> {
    pub kind: Kind,
    pub name: Name<'t>,
    pub name_at: usize,
    pub prefix: Prefix<'t>,
    /// A function's result, or what a variable holds.
    pub ty: Ty,
    pub parameters: SmallVec<[Parameter; 6]>,
    /// `Some` for a function: the attributes that are written in place.
    pub attributes: Option<Attributes>,
    /// The number of each attribute group, and where it is named.
    pub groups: SmallVec<[(u32, u32); 1]>,
    pub contents: Option<Contents>,
    pub immutable: bool,
    pub is_externally_initialized: bool,
    /// A variable's `unnamed_addr`, from the end of the token before it.
    pub unnamed_address: Option<Span>,
    /// What an alias stands for.
    pub aliasee: Option<(Ty, Span)>,
    /// The other constants that name globals: a resolver, a personality, prefix data.
    pub constants: SmallVec<[Span; 1]>,
    pub comdat: Option<Comdat<'t>>,
    /// The name of each attachment, and its node.
    pub attachments: SmallVec<[(&'t [u8], Span); 1]>,
    signature: Option<Type>,
    pub section: Option<&'t [u8]>,
    other_address_space: bool,
    thread_local: bool,
    pinned: bool,
}

/// Whether a word starts something at the top level of a module.
fn starts_entity(word: &[u8]) -> bool {
    matches!(
        word,
        b"define"
            | b"declare"
            | b"attributes"
            | b"module"
            | b"target"
            | b"source_filename"
            | b"deplibs"
            | b"uselistorder"
            | b"uselistorder_bb"
    )
}

impl<'t> Head<'t> {
    /// The cursor is at `define`, `declare` or `@`, and is left at the body or the next entity.
    pub fn parse(cursor: &mut Cursor<'t>) -> Parse<Self> {
        let mut head = Self {
            kind: Kind::Declaration,
            name: Name::Number(0),
            name_at: cursor.at,
            prefix: Prefix::default(),
            ty: Ty::UNKNOWN,
            parameters: SmallVec::new(),
            attributes: None,
            groups: SmallVec::new(),
            aliasee: None,
            constants: SmallVec::new(),
            comdat: None,
            attachments: SmallVec::new(),
            signature: None,
            section: None,
            other_address_space: false,
            thread_local: false,
            pinned: false,
            immutable: false,
            is_externally_initialized: false,
            unnamed_address: None,
            contents: None,
        };
        if cursor.peek() == b'@' { head.variable(cursor) } else { head.function(cursor) }?;
        while head.trailer(cursor)? {}
        Ok(head)
    }

    fn function(&mut self, cursor: &mut Cursor<'t>) -> Parse<()> {
        if cursor.take_word() == b"define" {
            self.kind = Kind::Function;
        }
        while cursor.peek() == b'!' {
            self.attachments.push(cursor.attachment()?);
        }
        self.attributes = Some(Attributes::empty());
        self.prefix = cursor.prefix()?;
        self.ty = cursor.ty()?;
        if cursor.peek() != b'@' {
            return Err(cursor.expected("the name of a function"));
        }
        (self.name_at, self.name) = (cursor.at, cursor.name()?);
        let mut signature = Signature::new(self.prefix.convention, self.ty);
        self.pinned = cursor.list(|cursor| {
            let (ty, passing) = (cursor.ty()?, cursor.passing()?);
            let name = (cursor.peek() == b'%').then_some(cursor.at as u32);
            if name.is_some() {
                cursor.name()?;
            }
            signature.add(ty);
            self.parameters.push(Parameter { ty, passing, name });
            Ok(())
        })?;
        self.signature = Some(signature.finish(self.pinned));
        Ok(())
    }

    fn variable(&mut self, cursor: &mut Cursor<'t>) -> Parse<()> {
        self.name = cursor.name()?;
        cursor.expect(b'=')?;
        loop {
            match cursor.word() {
                b"global" | b"constant" => return self.contents(cursor),
                b"alias" | b"ifunc" => {
                    let start = cursor.at;
                    self.aliasee(cursor)?;
                    let words = &cursor.text[start..cursor.end];
                    self.other_address_space |= memchr::memmem::find(words, b"addrspace").is_some();
                    return Ok(());
                }
                b"" => return Err(cursor.expected("`global`, `constant`, `alias` or `ifunc`")),
                word => {
                    self.other_address_space |= word == b"addrspace";
                    self.thread_local |= word == b"thread_local";
                    self.is_externally_initialized |= word == b"externally_initialized";
                    let before = cursor.end;
                    self.prefix.add(word, cursor)?;
                    if word == b"unnamed_addr" {
                        self.unnamed_address = Some(cursor.since(before));
                    }
                }
            }
        }
    }

    fn contents(&mut self, cursor: &mut Cursor<'t>) -> Parse<()> {
        self.immutable = cursor.take_word() == b"constant";
        let type_at = cursor.at;
        self.ty = cursor.ty()?;
        if !matches!(self.prefix.linkage, Some(LinkageName::External | LinkageName::ExternWeak)) {
            self.kind = Kind::Global;
            let start = cursor.at;
            let names_globals = matches!(cursor.constant(Ty::UNKNOWN)?, Literal::NamesGlobals);
            self.contents = Some(Contents { type_at, value: cursor.since(start), names_globals });
        }
        Ok(())
    }

    fn aliasee(&mut self, cursor: &mut Cursor<'t>) -> Parse<()> {
        let is_alias = cursor.take_word() == b"alias";
        (self.kind, self.pinned) = (Kind::Alias, !is_alias);
        cursor.ty()?;
        cursor.skip_arguments()?;
        cursor.expect(b',')?;
        let ty = if starts_constant(cursor.word()) { Ty::POINTER } else { cursor.ty()? };
        self.constant(ty, cursor)?;
        if is_alias {
            self.aliasee = self.constants.pop().map(|constant| (ty, constant));
            self.pinned = self.aliasee.is_none();
        }
        Ok(())
    }

    fn constant(&mut self, ty: Ty, cursor: &mut Cursor<'t>) -> Parse<()> {
        let start = cursor.at;
        if let Literal::NamesGlobals = cursor.constant(ty)? {
            self.constants.push(cursor.since(start));
        }
        Ok(())
    }

    /// One of the properties that follow the parameters or the initialiser, if there is one.
    fn trailer(&mut self, cursor: &mut Cursor<'t>) -> Parse<bool> {
        let before = cursor.end;
        let promised = self.attributes.is_none() && cursor.eat(b',');
        let continues = promised || self.kind == Kind::Function && !starts_entity(cursor.word());
        let at = cursor.at as u32;
        if let Some(group) = cursor.numbered(b'#') {
            self.groups.push((group, at));
            return Ok(true);
        }
        match cursor.word() {
            b"" if cursor.peek() == b'!' && continues => {
                self.attachments.push(cursor.attachment()?)
            }
            word @ (b"section" | b"partition" | b"gc" | b"code_model") => {
                cursor.pass(word);
                let text = cursor.string()?;
                self.section = if word == b"section" { Some(text) } else { self.section };
            }
            word @ (b"prefix" | b"prologue" | b"personality") => {
                cursor.pass(word);
                // Prefix data is read through the function's address.
                self.pinned |= word == b"prefix";
                if word == b"prologue" {
                    self.attributes = self.attributes.map(|known| known | Attributes::HIDES_CODE);
                }
                let ty = cursor.ty()?;
                self.constant(ty, cursor)?;
            }
            b"comdat" => self.comdat(before, cursor)?,
            b"addrspace" => {
                self.other_address_space = true;
                cursor.pass_attribute(b"addrspace")?;
            }
            _ if continues && cursor.peek() != b'{'
                || cursor.at_function_attribute(starts_entity) =>
            {
                let attribute = cursor.function_attribute()?;
                self.attributes = self.attributes.map(|attributes| attributes | attribute);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn comdat(&mut self, before: usize, cursor: &mut Cursor<'t>) -> Parse<()> {
        cursor.take_word();
        let mut name = self.name.clone();
        if cursor.eat(b'(') {
            name = cursor.name()?;
            cursor.expect(b')')?;
        }
        // The linker may take this copy of the group for all of them, so it must stay complete.
        self.pinned |= name != self.name;
        self.comdat = Some(Comdat { name, span: cursor.since(before) });
        Ok(())
    }

    pub fn is_local(&self) -> bool {
        self.prefix.linkage.is_some_and(LinkageName::is_local)
    }

    /// The header as far as this text tells it, and the rest of what it depends on.
    pub fn partial_header(&self) -> (Header, Declared<'t>) {
        let key = Key::from_slice(&self.name.global_key());
        let mut header = Header::new(key, String::from_utf8_lossy(&self.name.plain()), self.kind);
        header.ty = self.signature.unwrap_or(self.ty.id);
        header.pinned = self.pinned || self.is_externally_initialized;
        header.immutable = self.immutable;
        let is_declared = self.kind == Kind::Declaration
            || self.prefix.linkage == Some(LinkageName::AvailableExternally);
        if is_declared && self.attributes.is_some() {
            header.routine =
                routine(&header.name, self.parameters.iter().map(|it| it.ty.is_pointer()));
        }
        let is_absolute = self.attachments.iter().any(|(name, _)| *name == b"absolute_symbol");
        let declared = Declared {
            linkage: self.prefix.linkage.unwrap_or_default(),
            interposable: !self.prefix.bound_locally,
            section: self.section,
            other_address_space: self.other_address_space || is_absolute,
            thread_local: self.thread_local,
            in_comdat: self.comdat.is_some(),
            attributes: self.attributes,
        };
        (header, declared)
    }
}

impl<'t> Cursor<'t> {
    /// Parameters or arguments in parentheses. Tells whether they end in `...`.
    #[inline]
    pub fn list(&mut self, mut item: impl FnMut(&mut Self) -> Parse<()>) -> Parse<bool> {
        self.expect(b'(')?;
        while !self.eat(b')') {
            if self.ellipsis()? {
                return Ok(true);
            }
            item(self)?;
            if self.peek() != b')' {
                self.expect(b',')?;
            }
        }
        Ok(false)
    }

    /// The `...)` that ends a variadic list, if that comes next.
    #[inline]
    pub fn ellipsis(&mut self) -> Parse<bool> {
        if self.peek() != b'.' || !self.text[self.at..].starts_with(b"...") {
            return Ok(false);
        }
        self.advance(self.at + 3);
        self.expect(b')').map(|()| true)
    }
}
