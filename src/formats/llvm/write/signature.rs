//! Edits the head of a function and its calls alike: both are words, a type, a name and a list.

use super::super::attributes::{Passing, Prefix, is_exposure};
use super::super::cursor::{Cursor, Parse};
use super::super::types::Ty;
use super::splice::Splicer;
use crate::formats::llvm_rules::LinkageName;
use crate::ir::Span;

#[derive(Clone, Copy, Default)]
pub(super) struct Change {
    pub drops_result: bool,
    pub internalises: bool,
}

impl Change {
    /// Edits from after `define`, `call` or `invoke` to the end of the list, and leaves the cursor there.
    pub fn apply(
        self,
        out: &mut Splicer<'_>,
        cursor: &mut Cursor<'_>,
        drops: impl Fn(usize) -> bool,
    ) -> Parse<()> {
        self.edit_prefix(out, cursor)?;
        let start = cursor.at;
        cursor.ty()?;
        if self.drops_result {
            out.replace(cursor.since(start), "void");
        }
        if cursor.peek() == b'(' {
            // A call that is not variadic need not state its type.
            let start = cursor.end;
            cursor.group()?;
            out.cut(cursor.since(start));
        }
        if cursor.peek() == b'%' { cursor.skip() } else { cursor.constant(Ty::UNKNOWN).map(drop) }?;
        self.edit_list(out, cursor, drops)
    }

    /// Edits the words before the type.
    pub fn edit_prefix(self, out: &mut Splicer<'_>, cursor: &mut Cursor<'_>) -> Parse<()> {
        let mut prefix = Prefix::default();
        if self.internalises {
            out.replace(Span::new(cursor.end, cursor.end), " internal");
        }
        while let Some(word) = cursor.modifier() {
            let start = cursor.at;
            prefix.add(word, cursor)?;
            if self.drops_result && Passing::named(word).is_some()
                || self.internalises && (is_exposure(word) || LinkageName::parse(word).is_some())
            {
                out.cut(Span::new(start, cursor.at));
            }
        }
        cursor.prefix().map(drop)
    }

    fn edit_list(
        self,
        out: &mut Splicer<'_>,
        cursor: &mut Cursor<'_>,
        drops: impl Fn(usize) -> bool,
    ) -> Parse<()> {
        cursor.expect(b'(')?;
        let (mut position, mut previous_end, mut any_stays) = (0, cursor.end, false);
        while !cursor.eat(b')') {
            let (start, goes) = (cursor.at, drops(position));
            while !matches!(cursor.peek(), b',' | b')') {
                let (before, is_returned) = (cursor.end, cursor.word() == b"returned");
                cursor.skip()?;
                if is_returned && self.drops_result && !goes {
                    out.cut(cursor.since(before));
                }
            }
            let end = cursor.end;
            let next = if cursor.eat(b',') { cursor.at } else { end };
            if goes {
                out.cut(if any_stays {
                    Span::new(previous_end, end)
                } else {
                    Span::new(start, next)
                });
            }
            (position, previous_end, any_stays) = (position + 1, end, any_stays || !goes);
        }
        Ok(())
    }
}
