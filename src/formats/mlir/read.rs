//! Reads one chunk that has a header.

use std::cell::RefCell;

use super::aliases::Aliases;
use super::definition::Definition;
use super::extent::{DefaultDialect, operation_name};
use super::lexer::{Cursor, Result};
use super::lower::{self, Lowering};
use super::mentions::Mentions;
use super::parse::{ForeignRegions, Parser};
use super::references::assembly_of_module;
use super::table::{Role, Symbol};
use super::text::{Text, holds};
use super::tree::Syntax;
use super::{Mlir, initializer, key};
use crate::formats::stack::with_stack;
use crate::formats::{ParseError, Parsed};
use crate::ir::{Builder, Header, Kind, Owner, Span, UseKind};

thread_local! {
    static BUILDER: RefCell<Builder> = RefCell::default();
}

/// What is fixed while one symbol is read.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub module: &'a Mlir,
    pub aliases: &'a Aliases,
    pub text: Text<'a>,
    /// Of the keys in the symbol's scope.
    pub prefix: &'a [u8],
}

impl Context<'_> {
    /// Whether another run of loose operations holds the name of a value too.
    pub fn is_shared(&self, name: &[u8]) -> bool {
        self.module.sharing.holds(self.prefix, name)
    }
}

pub(super) fn read(module: &Mlir, header: &Header, text: &[u8]) -> Result<Parsed> {
    let (aliases, prefix) = (module.aliases(&header.key), key::prefix(&header.key));
    let context = Context { module, aliases, text: Text(text), prefix };
    // The attributes of a module may name its members, and its siblings too.
    let mut inside = header.key.clone();
    key::enter(&mut inside);
    let from = if header.kind == Kind::Scope { &inside } else { prefix };
    let mentions = Mentions::new(context.text, aliases, from);
    BUILDER.with_borrow_mut(|builder| {
        builder.clear();
        let mut reader = Reader { context, builder, mentions };
        let syntax = reader.symbol(header.kind)?;
        let divider = module.sharing.divider(&header.key).map(|key| &key[..]);
        for required in key::scope(prefix).into_iter().chain(divider) {
            let slot = builder.slot(required, false);
            builder.symbol_use(
                Owner::Symbol,
                UseKind::Requires,
                slot,
                Cursor::new(text, 0).start(),
            );
        }
        Ok(Parsed { lowered: builder.finish(), syntax: Box::new(syntax) })
    })
}

struct Reader<'a> {
    context: Context<'a>,
    builder: &'a mut Builder,
    mentions: Mentions<'a>,
}

impl<'a> Reader<'a> {
    fn symbol(&mut self, kind: Kind) -> Result<Syntax> {
        let text = self.context.text;
        let mut cursor = Cursor::new(text.0, 0);
        let syntax = match kind {
            Kind::Loose if cursor.peek() == b'}' => Syntax::default(),
            Kind::Loose => return self.loose(cursor),
            _ => {
                let (start, dialects) = (cursor, &self.context.module.dialects);
                let (_, entry, is_generic) =
                    operation_name(&mut cursor, dialects, DefaultDialect::Standard)?;
                let Role::Symbol(symbol) = entry.role else {
                    return Err(ParseError::new(0, "expected a definition"));
                };
                if symbol == Symbol::Described {
                    let description = dialects.description(entry.description);
                    return self.described(start, kind, is_generic, description.names_symbols);
                }
                let definition = match kind {
                    Kind::Scope | Kind::Function => {
                        Definition::head(&mut cursor, symbol, is_generic)?
                    }
                    _ => Definition::skim(&mut cursor, symbol, is_generic)?,
                };
                if kind == Kind::Function {
                    return self.function(cursor, definition);
                }
                if kind == Kind::Global {
                    initializer::read(&definition, text, self.context.aliases, self.builder);
                }
                Syntax { definition: Some(definition), ..Syntax::default() }
            }
        };
        self.own_mentions(syntax.definition.as_ref(), u32::MAX);
        if matches!(kind, Kind::Scope | Kind::Loose) {
            for string in assembly_of_module(text.0) {
                self.mentions.assembly(self.builder, text, string, Owner::Symbol);
            }
        }
        Ok(syntax)
    }

    /// Gives the symbol itself the references up to an offset.
    fn own_mentions(&mut self, definition: Option<&Definition>, until: u32) {
        let mut comdat = None;
        for reference in self.mentions.take(until) {
            let (at, mut kind) = (self.mentions.offset(reference), UseKind::Address);
            if let Some(definition) = definition {
                let parts = &definition.parts;
                if holds(definition.name, at) {
                    continue;
                }
                let find =
                    || parts.attribute(self.context.text, "comdat").unwrap_or(definition.comdat);
                if holds(*comdat.get_or_insert_with(find), at) {
                    kind = UseKind::Member;
                }
            }
            self.mentions.add(self.builder, reference, Owner::Symbol, kind);
        }
    }

    fn lowering<'s>(&'s mut self, syntax: &'s mut Syntax) -> Lowering<'s, 'a> {
        Lowering::new(self.context, self.builder, &mut self.mentions, syntax)
    }

    /// Reads a body with as many of its regions as make sense. With an error comes the unknown
    /// operation that may be its cause.
    fn parsed(
        &mut self,
        cursor: Cursor<'a>,
        read: impl Fn(&mut Self, &mut Parser<'a>) -> Result<Syntax>,
    ) -> std::result::Result<Syntax, (ParseError, Option<Span>)> {
        let module = self.context.module;
        let mut parser = Parser::new(cursor, module, ForeignRegions::Read);
        let mut result = read(self, &mut parser);
        if result.is_err() && parser.has_read_foreign_regions {
            self.start_over();
            parser = Parser::new(cursor, module, ForeignRegions::Search);
            result = read(self, &mut parser);
        }
        result.map_err(|error| (error, parser.doubt))
    }

    fn start_over(&mut self) {
        self.builder.clear();
        self.mentions.rewind();
    }

    fn described(
        &mut self,
        cursor: Cursor<'a>,
        kind: Kind,
        is_generic: bool,
        names_symbols: bool,
    ) -> Result<Syntax> {
        if !is_generic {
            self.mentions.skip_own_name();
        }
        if kind == Kind::Function {
            return self.loose(cursor);
        }
        self.own_mentions(None, u32::MAX);
        if names_symbols {
            self.mention_strings();
        }
        Ok(Syntax::default())
    }

    fn mention_strings(&mut self) {
        let text = self.context.text;
        for string in text.tokens(text.all()).filter(|&token| text.get(token)[0] == b'"') {
            self.mentions.assembly(self.builder, text, string, Owner::Symbol);
        }
    }

    fn function(&mut self, cursor: Cursor<'a>, head: Definition) -> Result<Syntax> {
        let parsed = self.parsed(cursor, |this, parser| this.understood_function(parser, head));
        parsed.or_else(|(error, doubt)| {
            let doubt = doubt.ok_or(error)?;
            let (mut cursor, mut definition) = (cursor, head);
            cursor.region()?;
            definition.tail(&mut cursor)?;
            self.kept_whole(Some(definition), doubt)
        })
    }

    fn understood_function(
        &mut self,
        parser: &mut Parser<'a>,
        mut definition: Definition,
    ) -> Result<Syntax> {
        let mut region = parser.function(&definition)?;
        definition.tail(&mut parser.cursor)?;
        let values = parser.finish(|_| false)?;
        let mut syntax = Syntax {
            definition: Some(definition),
            values,
            depth: parser.deepest,
            ..Syntax::default()
        };
        self.own_mentions(Some(&definition), region.span.start);
        with_stack(syntax.depth, || self.lowering(&mut syntax).function(&definition, &mut region))?;
        self.own_mentions(Some(&definition), u32::MAX);
        Ok(Syntax { region, ..syntax })
    }

    fn loose(&mut self, cursor: Cursor<'a>) -> Result<Syntax> {
        let parsed = self.parsed(cursor, |this, parser| {
            let mut region = parser.loose()?;
            let values = parser.finish(|name| this.context.is_shared(name))?;
            let mut syntax = Syntax { values, depth: parser.deepest, ..Syntax::default() };
            with_stack(syntax.depth, || this.lowering(&mut syntax).loose(&mut region))?;
            Ok(Syntax { region, ..syntax })
        });
        parsed.or_else(|(error, doubt)| self.kept_whole(None, doubt.ok_or(error)?))
    }

    fn kept_whole(&mut self, definition: Option<Definition>, doubt: Span) -> Result<Syntax> {
        let Context { text, aliases, .. } = self.context;
        self.start_over();
        self.own_mentions(definition.as_ref(), u32::MAX);
        let signature =
            definition.map(|definition| definition.signature(text, aliases)).transpose()?;
        let counts = signature.map(|lists| (lists.params().count(), lists.results().count()));
        lower::impenetrable(self.builder, counts.unwrap_or_default(), doubt);
        // Any string in there may be assembly.
        self.mention_strings();
        Ok(Syntax { definition, doubt: Some(doubt), ..Syntax::default() })
    }
}
