//! Finds the names in an expression of a linker script. Precedence does not matter for that.

use super::cursor::{Cursor, Parse};
use crate::ErrorKind;

const MAX_NESTING: usize = 256;

/// The longer of two that start alike comes first.
const OPERATORS: [&str; 18] = [
    "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "<", ">", "&", "|", "^", "+", "-", "*", "/",
    "%",
];

const FUNCTIONS: &str = "ABSOLUTE ADDR ALIGN ALIGNOF ASSERT BLOCK CONSTANT DATA_SEGMENT_ALIGN
    DATA_SEGMENT_END DATA_SEGMENT_RELRO_END DEFINED LENGTH LOADADDR LOG2CEIL MAX MIN NEXT ORIGIN
    SEGMENT_START SIZEOF";

/// What some expressions mention.
#[derive(Default)]
pub struct Mentions {
    pub symbols: Vec<String>,
    /// The symbols under `DEFINED`.
    pub tested: Vec<String>,
    /// The output sections whose addresses are taken.
    pub sections: Vec<String>,
    /// How often `.`, the location counter, is read.
    pub locations: usize,
}

impl Mentions {
    pub fn expression(&mut self, cursor: &mut Cursor) -> Parse {
        self.nested(cursor, 0)
    }

    /// An expression in parentheses.
    pub fn argument(&mut self, cursor: &mut Cursor) -> Parse {
        cursor.expect("(")?;
        self.expression(cursor)?;
        cursor.expect(")")
    }

    /// What follows `ASSERT`.
    pub fn assertion(&mut self, cursor: &mut Cursor) -> Parse {
        self.arguments("ASSERT", cursor, 0)
    }

    fn nested(&mut self, cursor: &mut Cursor, depth: usize) -> Parse {
        if depth > MAX_NESTING {
            let error = cursor.error("an expression is nested deeper than the limit of 256 levels");
            return Err(error.of_kind(ErrorKind::Limit));
        }
        loop {
            while cursor.eat_any(&["-", "+", "~", "!"])? {}
            self.operand(cursor, depth + 1)?;
            if cursor.eat("?")? {
                self.nested(cursor, depth + 1)?;
                cursor.expect(":")?;
            } else if cursor.is_at("/DISCARD/") || !cursor.eat_any(&OPERATORS)? {
                return Ok(());
            }
        }
    }

    fn operand(&mut self, cursor: &mut Cursor, depth: usize) -> Parse {
        if cursor.eat("(")? {
            self.nested(cursor, depth)?;
            return cursor.expect(")");
        } else if let Some(function) = cursor.keyword(FUNCTIONS)? {
            return self.arguments(function, cursor, depth);
        }
        let word = cursor.symbol()?.ok_or_else(|| cursor.expected("an expression"))?;
        match &*word {
            "." => self.locations += 1,
            "SIZEOF_HEADERS" | "sizeof_headers" => {}
            _ if word.starts_with(|first: char| first.is_ascii_digit()) => {}
            _ => self.symbols.push(word),
        }
        Ok(())
    }

    fn arguments(&mut self, function: &str, cursor: &mut Cursor, depth: usize) -> Parse {
        cursor.expect("(")?;
        match function {
            "DEFINED" => self.tested.push(cursor.name("a symbol")?),
            "ADDR" | "LOADADDR" => self.sections.push(cursor.name("a section")?),
            "ALIGNOF" | "CONSTANT" | "LENGTH" | "ORIGIN" | "SEGMENT_START" | "SIZEOF" => {
                cursor.name("a name")?;
            }
            _ => self.nested(cursor, depth)?,
        }
        if cursor.eat(",")? {
            match function {
                "ASSERT" => _ = cursor.pattern("a message")?,
                _ => self.nested(cursor, depth)?,
            }
        }
        cursor.expect(")")
    }
}
