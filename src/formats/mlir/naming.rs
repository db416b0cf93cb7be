//! The key and name of each symbol, from the scopes round it.

use bytes::Bytes;

use super::aliases::Aliases;
use super::definition::Definition;
use super::key;
use super::pieces::{Content, Piece};
use super::references::{assembly_of_module, references};
use super::table::Symbol;
use super::text::{Text, unescaped};
use crate::ir::{Header, Key, Kind, Rooting, Span};

/// The name of a run of operations that define no symbol.
const LOOSE: &str = "<module>";

/// A symbol table, while its members get their keys.
#[derive(Clone, Default)]
pub(super) struct Scope {
    prefix: Key,
    /// What its members' names start with.
    name: String,
    nameless: usize,
}

impl Scope {
    pub fn new(prefix: Key, name: String) -> Self {
        Self { prefix, name, nameless: 0 }
    }

    pub fn header(&mut self, name: &[u8]) -> Header {
        let mut key = self.prefix.clone();
        if name.is_empty() {
            key::push_ordinal(&mut key, self.nameless);
            self.nameless += 1;
            return Header::new(key, format!("{}{LOOSE}", self.name), Kind::Loose);
        }
        key::push_name(&mut key, name);
        let name = format!("{}{}", self.name, String::from_utf8_lossy(&unescaped(name)));
        Header::new(key, name, Kind::Loose)
    }

    fn loose(&mut self) -> Header {
        let rooting = Rooting::Needed("it is an operation of the module itself");
        Header { rooting, ..self.header(b"") }
    }
}

/// Gives each symbol its key and name.
pub(super) struct Naming<'a> {
    text: &'a Bytes,
    /// Whether `// -----` starts a file of its own.
    honours_separators: bool,
    pub aliases: Vec<Aliases>,
    top: Scope,
    open: Vec<Scope>,
    /// The first name to be defined twice as an alias.
    pub repeated_alias: Option<Span>,
}

impl<'a> Naming<'a> {
    pub fn run(
        text: &'a Bytes,
        pieces: &[Piece],
        honours_separators: bool,
    ) -> (Self, Vec<Option<Header>>) {
        let (top, open, aliases) = (Scope::default(), Vec::new(), vec![Aliases::default()]);
        let mut naming =
            Self { text, honours_separators, aliases, top, open, repeated_alias: None };
        let mut headers = Vec::with_capacity(pieces.len());
        for part in pieces.split_inclusive(|piece| matches!(piece.content, Content::Separator)) {
            let is_wrapped = is_one_module(part);
            let is_whole = honours_separators || part.len() == pieces.len();
            headers.extend(part.iter().map(|piece| naming.header(piece, is_wrapped, is_whole)));
        }
        (naming, headers)
    }

    fn scope(&mut self) -> &mut Scope {
        self.open.last_mut().unwrap_or(&mut self.top)
    }

    fn header(&mut self, piece: &Piece, is_wrapped: bool, is_whole: bool) -> Option<Header> {
        let text = Text(self.text);
        match &piece.content {
            Content::Separator if self.honours_separators => {
                self.top = Scope { prefix: key::of_part(self.aliases.len()), ..Scope::default() };
                self.aliases.push(Aliases::default());
                None
            }
            Content::Filler | Content::Separator => None,
            &Content::Alias { name, value } => {
                let slice = |span: Span| self.text.slice(span.range());
                if !self.aliases.last_mut()?.define(slice(name), slice(value)) {
                    self.repeated_alias.get_or_insert(name);
                }
                None
            }
            Content::Loose => Some(self.scope().loose()),
            Content::Closing => {
                // The generic form has a module's attributes here.
                let text = text.get(piece.span);
                let mentions = assembly_of_module(text).next().is_some()
                    || !references(text, self.aliases.last()?).is_empty();
                let mut scope = self.open.pop()?;
                mentions.then(|| scope.loose())
            }
            Content::Symbol(definition) if definition.symbol.is_scope() => {
                Some(self.enter(definition, is_wrapped && self.open.is_empty(), is_whole))
            }
            Content::Symbol(definition) => Some(self.scope().header(text.get(definition.name))),
        }
    }

    /// A module that wraps the whole file is the top of the file, and lends no name to its members.
    fn enter(&mut self, definition: &Definition, is_wrapper: bool, is_whole: bool) -> Header {
        let name = Text(self.text).get(definition.name);
        let mut inner = Scope { name: self.scope().name.clone(), ..Scope::default() };
        let mut header = self.scope().header(if is_wrapper && is_whole { b"" } else { name });
        if is_wrapper && is_whole {
            inner = self.top.clone();
        } else {
            inner.prefix = header.key.clone();
            key::enter(&mut inner.prefix);
        }
        if is_wrapper {
            header.rooting = Rooting::Needed("it is the module of the file");
        } else if !name.is_empty() {
            inner.name = format!("{}::", header.name);
        }
        self.open.push(inner);
        header
    }
}

fn is_one_module(part: &[Piece]) -> bool {
    let (mut depth, mut count) = (0, 0);
    for piece in part {
        match &piece.content {
            Content::Symbol(definition) if definition.symbol.is_scope() => {
                if depth == 0 {
                    count += if definition.symbol == Symbol::Module { 1 } else { 2 };
                }
                depth += 1;
            }
            Content::Closing => depth -= 1,
            Content::Symbol(_) | Content::Loose if depth == 0 => return false,
            _ => {}
        }
    }
    count == 1
}
