//! Rule text to syntax trees.

use std::fmt;

use super::{Error, Source};

/// The most conditions in a rule, and the most columns in an atom. Planning is cubic in them.
const MAX_ITEMS: usize = 64;

#[derive(Clone, Copy, Debug)]
pub(super) struct Position<'a> {
    pub file: &'a str,
    pub line: u32,
    pub column: u32,
}

impl Position<'_> {
    pub fn error(self, message: impl Into<String>) -> Error {
        Error {
            file: self.file.to_owned(),
            line: self.line,
            column: self.column,
            message: message.into(),
            is_limit: false,
        }
    }
}

#[derive(Clone, Debug)]
pub(super) enum Value {
    Variable(String),
    Wildcard,
    String(String),
    Integer(u32),
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(name) => write!(f, "`{name}`"),
            Self::Wildcard => f.write_str("`_`"),
            Self::String(text) => write!(f, "{text:?}"),
            Self::Integer(number) => write!(f, "{number}"),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Term<'a> {
    pub value: Value,
    pub at: Position<'a>,
}

impl Term<'_> {
    pub fn variable(&self) -> Option<&str> {
        match &self.value {
            Value::Variable(name) => Some(name),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Atom<'a> {
    pub name: &'a str,
    pub terms: Vec<Term<'a>>,
    pub negated: bool,
    /// It means a user's relation that hides a built-in one of the same name.
    pub shadows: bool,
    pub at: Position<'a>,
}

/// Identifies a relation: its name, and whether it hides a built-in one.
pub(super) type Name<'a> = (&'a str, bool);

impl<'a> Atom<'a> {
    pub fn relation(&self) -> Name<'a> {
        (self.name, self.shadows)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Comparison<'a> {
    pub sides: [Term<'a>; 2],
    pub equal: bool,
}

/// A rule, or a fact if it has no conditions.
#[derive(Clone, Debug)]
pub(super) struct Clause<'a> {
    pub head: Atom<'a>,
    pub body: Vec<Atom<'a>>,
    pub comparisons: Vec<Comparison<'a>>,
    pub text: &'a str,
}

pub(super) fn clauses(source: Source<'_>) -> Result<Vec<Clause<'_>>, Error> {
    let mut parser = Parser::new(source);
    let mut clauses = Vec::new();
    while !parser.rest.is_empty() {
        clauses.push(parser.clause()?);
    }
    Ok(clauses)
}

/// Reads a lone atom. A bare name gives an atom without terms.
pub(super) fn question(source: Source<'_>) -> Result<Atom<'_>, Error> {
    let mut parser = Parser::new(source);
    let mut atom = parser.relation_name()?;
    if parser.rest.starts_with('(') {
        atom.terms = parser.terms()?;
    }
    parser.eat(".");
    if parser.rest.is_empty() { Ok(atom) } else { Err(parser.expected("the end of the query")) }
}

/// Always rests at the start of a token, or at the end.
#[derive(Clone)]
struct Parser<'a> {
    rest: &'a str,
    at: Position<'a>,
}

impl<'a> Parser<'a> {
    fn new(Source { file, text }: Source<'a>) -> Self {
        let mut parser = Self {
            rest: text.trim_start_matches('\u{feff}'),
            at: Position { file, line: 1, column: 1 },
        };
        parser.take(0);
        parser
    }

    /// Consumes a token of `length` bytes, and the spaces and comments after it.
    fn take(&mut self, length: usize) -> &'a str {
        let (token, after) = self.rest.split_at(length);
        let mut after = after.trim_start();
        while after.starts_with("//") {
            after = after.trim_start_matches(|c| c != '\n').trim_start();
        }
        for c in self.rest[..self.rest.len() - after.len()].chars() {
            (self.at.line, self.at.column) = match c {
                '\n' => (self.at.line.saturating_add(1), 1),
                _ => (self.at.line, self.at.column.saturating_add(1)),
            };
        }
        self.rest = after;
        token
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.rest.starts_with(token);
        if found {
            self.take(token.len());
        }
        found
    }

    fn expected(&self, what: &str) -> Error {
        self.at.error(match self.rest.chars().next() {
            Some(found) => format!("expected {what}, found {found:?}"),
            None => format!("expected {what}, found the end of the text"),
        })
    }

    fn word(&mut self) -> &'a str {
        let end = self.rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        self.take(end.unwrap_or(self.rest.len()))
    }

    fn clause(&mut self) -> Result<Clause<'a>, Error> {
        let start = self.rest;
        let mut clause =
            Clause { head: self.atom()?, body: Vec::new(), comparisons: Vec::new(), text: "" };
        let mut next = "`:-` or `.`";
        let mut more = self.eat(":-");
        while more {
            self.condition(&mut clause)?;
            next = "`,` or `.`";
            more = self.eat(",");
        }
        let length = start.len() - self.rest.len() + 1;
        if !self.eat(".") {
            return Err(self.expected(next));
        }
        clause.text = &start[..length];
        Ok(clause)
    }

    fn condition(&mut self, clause: &mut Clause<'a>) -> Result<(), Error> {
        if clause.body.len() + clause.comparisons.len() == MAX_ITEMS {
            return Err(self.at.error(format!("a rule may have at most {MAX_ITEMS} conditions")));
        }
        let negated = self.eat("!");
        let mut ahead = self.clone();
        if negated || (!ahead.word().is_empty() && ahead.eat("(")) {
            clause.body.push(Atom { negated, ..self.atom()? });
            return Ok(());
        }
        let left = self.term("a condition")?;
        let equal = self.eat("=");
        if !equal && !self.eat("!=") {
            return Err(self.expected("`(`, `=` or `!=`"));
        }
        let sides = [left, self.term("a variable or a constant")?];
        clause.comparisons.push(Comparison { sides, equal });
        Ok(())
    }

    fn relation_name(&mut self) -> Result<Atom<'a>, Error> {
        if !self.rest.starts_with(|c: char| c.is_ascii_alphabetic()) {
            return Err(self.expected("the name of a relation"));
        }
        Ok(Atom {
            at: self.at,
            name: self.word(),
            terms: Vec::new(),
            negated: false,
            shadows: false,
        })
    }

    fn atom(&mut self) -> Result<Atom<'a>, Error> {
        let name = self.relation_name()?;
        Ok(Atom { terms: self.terms()?, ..name })
    }

    fn terms(&mut self) -> Result<Vec<Term<'a>>, Error> {
        if !self.eat("(") {
            return Err(self.expected("`(`"));
        }
        let mut terms = Vec::new();
        while !self.eat(")") {
            if !terms.is_empty() && !self.eat(",") {
                return Err(self.expected("`,` or `)`"));
            }
            if terms.len() == MAX_ITEMS {
                return Err(self
                    .at
                    .error(format!("a relation may have at most {MAX_ITEMS} columns")));
            }
            terms.push(self.term("a variable or a constant")?);
        }
        Ok(terms)
    }

    fn term(&mut self, what: &str) -> Result<Term<'a>, Error> {
        let at = self.at;
        let value = match self.rest.chars().next() {
            Some('"') => Value::String(self.string()?),
            Some('0'..='9' | '-') => match self.word().parse() {
                Ok(number) => Value::Integer(number),
                Err(_) => {
                    return Err(at.error(format!("expected an integer from 0 to {}", u32::MAX)));
                }
            },
            Some('a'..='z' | '_') => match self.word() {
                "_" => Value::Wildcard,
                name => Value::Variable(name.to_owned()),
            },
            Some('A'..='Z') => {
                return Err(at.error("a variable starts in lower case, and a name goes in quotes"));
            }
            _ => return Err(self.expected(what)),
        };
        Ok(Term { value, at })
    }

    /// Only `\"` and `\\` are escapes. Any other backslash stays, for globs to use.
    fn string(&mut self) -> Result<String, Error> {
        let mut text = String::new();
        let mut chars = self.rest.char_indices().skip(1).peekable();
        while let Some((offset, c)) = chars.next_if(|&(_, c)| c != '\n') {
            match c {
                '"' => {
                    self.take(offset + 1);
                    return Ok(text);
                }
                '\\' => {
                    let escaped = chars.next_if(|&(_, c)| c == '"' || c == '\\');
                    text.push(escaped.map_or('\\', |(_, c)| c));
                }
                _ => text.push(c),
            }
        }
        Err(self.at.error("this string has no closing quote"))
    }
}
