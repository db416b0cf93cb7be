//! Source positions from `loc(...)` and its aliases.

use super::aliases::Aliases;
use super::lexer::Cursor;
use super::text::{Text, first_token, in_angles, items, number, unescaped};
use crate::formats::SourcePosition;

/// Aliases may repeat each other or form a ring, so only this many locations are looked at.
const MOST_LOCATIONS: usize = 256;

/// The positions in a `loc(...)`, innermost first.
pub(super) fn frames(location: &[u8], aliases: &Aliases) -> Vec<SourcePosition> {
    let mut reader = Frames { aliases, frames: Vec::new(), budget: MOST_LOCATIONS };
    reader.location(&mut Cursor::new(location, 0));
    reader.frames
}

struct Frames<'a> {
    aliases: &'a Aliases,
    frames: Vec<SourcePosition>,
    budget: usize,
}

impl Frames<'_> {
    fn location(&mut self, cursor: &mut Cursor<'_>) -> Option<()> {
        self.budget = self.budget.checked_sub(1)?;
        let token = cursor.token().ok()?;
        match cursor.get(token) {
            b"loc" => self.parenthesised(cursor),
            b"callsite" => {
                let mut rest = *cursor;
                cursor.group().ok()?;
                rest.eat(b'(');
                self.location(&mut rest)?;
                rest.eat_word(b"at").then_some(())?;
                self.location(&mut rest)
            }
            b"fused" => self.fused(cursor),
            file @ [b'"', ..] if cursor.peek() == b':' => self.position(file, cursor),
            [b'"', ..] if cursor.peek() == b'(' => self.parenthesised(cursor),
            alias @ [b'#', ..] => self.location(&mut Cursor::new(self.aliases.resolve(alias), 0)),
            _ => Some(()),
        }
    }

    fn parenthesised(&mut self, cursor: &mut Cursor<'_>) -> Option<()> {
        cursor.eat(b'(').then_some(())?;
        self.location(cursor)?;
        cursor.eat(b')').then_some(())
    }

    /// The first of the fused locations that names a file stands for all.
    fn fused(&mut self, cursor: &mut Cursor<'_>) -> Option<()> {
        let (text, scope) = (Text(cursor.text()), cursor.optional(b'<').ok()?);
        let (mut list, known) = (*cursor, self.frames.len());
        cursor.group().ok()?;
        while self.frames.len() == known && (list.eat(b'[') || list.eat(b',')) {
            self.location(&mut list)?;
        }
        let function = self.subprogram(text.get(text.inside(scope)));
        if let Some(frame) = self.frames[known..].last_mut().filter(|_| function.is_some()) {
            frame.function = function;
        }
        Some(())
    }

    /// The name of the function that a scope of the `llvm` dialect's debug info lies in.
    fn subprogram(&self, scope: &[u8]) -> Option<String> {
        let mut scope = self.aliases.resolve(scope.trim_ascii());
        for _ in 0..MOST_LOCATIONS {
            let fields = in_angles(scope)?;
            let field = |name: &str| {
                let value = items(fields).find(|field| first_token(field) == name.as_bytes())?;
                Some(value.splitn(2, |&byte| byte == b'=').nth(1)?.trim_ascii())
            };
            if first_token(scope) == b"#llvm.di_subprogram" {
                let name = field("linkageName").or_else(|| field("name"))?;
                return Some(String::from_utf8_lossy(&unescaped(name)).into());
            }
            scope = self.aliases.resolve(field("scope")?);
        }
        None
    }

    fn position(&mut self, file: &[u8], cursor: &mut Cursor<'_>) -> Option<()> {
        let next = |cursor: &mut Cursor<'_>| {
            cursor.eat(b':').then_some(())?;
            cursor.token().ok().and_then(|token| number(cursor.get(token)))
        };
        let (line, column) = (next(cursor)?, next(cursor).unwrap_or(0));
        if cursor.eat_word(b"to") {
            if cursor.peek() != b':' {
                cursor.token().ok()?;
            }
            next(cursor);
        }
        if line > 0 {
            let file = String::from_utf8_lossy(&unescaped(file)).into();
            self.frames.push(SourcePosition { file, line, column, function: None });
        }
        Some(())
    }
}
