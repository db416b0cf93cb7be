//! The rows of relations, and how rules derive them.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use serde::{Serialize, Serializer};

use crate::names::{demangled, printable};

/// A rule as written. It displays as `file:line: text`, on one line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Citation {
    /// The name of its rule file.
    pub file: String,
    /// From 1.
    pub line: u32,
    /// The rule itself.
    pub text: String,
}

impl fmt::Display for Citation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.text.lines().map(str::trim).collect::<Vec<_>>().join(" ");
        write!(f, "{}:{}: {}", printable(&self.file), self.line, printable(&text))
    }
}

/// One cell of a row. A symbol displays demangled.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Value {
    /// A symbol's raw name, which all its rows share.
    #[serde(serialize_with = "as_text")]
    Symbol(Arc<str>),
    /// A string.
    Text(String),
    /// A number from 0 to `u32::MAX`.
    Integer(u32),
    /// Any other number.
    WideInteger(i64),
}

impl Value {
    /// The number, whatever its width.
    pub fn as_integer(&self) -> Option<i64> {
        match *self {
            Self::Integer(number) => Some(number.into()),
            Self::WideInteger(number) => Some(number),
            Self::Symbol(_) | Self::Text(_) => None,
        }
    }

    fn sort_key(&self) -> (Option<i64>, u8, &str) {
        match self {
            Self::Symbol(name) => (None, 0, name),
            Self::Text(text) => (None, 1, text),
            Self::Integer(_) => (self.as_integer(), 2, ""),
            Self::WideInteger(_) => (self.as_integer(), 3, ""),
        }
    }
}

/// Numbers compare by value, whatever their widths.
impl Ord for Value {
    fn cmp(&self, other: &Self) -> Ordering {
        self.sort_key().cmp(&other.sort_key())
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

fn as_text<S: Serializer>(text: &str, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(text)
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Symbol(name) => f.pad(&printable(demangled(name).as_deref().unwrap_or(name))),
            Self::Text(text) => f.pad(&printable(text)),
            Self::Integer(number) => number.fmt(f),
            Self::WideInteger(number) => number.fmt(f),
        }
    }
}

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Column {
    /// Symbols.
    Symbol,
    /// Strings.
    Text,
    /// Numbers.
    Integer,
}

/// Rows of one relation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Table {
    /// The relation's name, or `query` for a query of several conditions.
    pub relation: String,
    /// Its columns.
    pub columns: Vec<Column>,
    /// For a query of several conditions, the variable in each column.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub variables: Vec<String>,
    /// Sorted.
    pub rows: Vec<Vec<Value>>,
    /// The derivation of the first row, if it was asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub proof: Vec<Inference>,
    /// What is doubtful about the query.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// One step of a proof, which lists each step after its premises and the conclusion last.
/// It displays as its row.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Inference {
    /// The relation that gains a row.
    pub relation: String,
    /// The row.
    pub row: Vec<Value>,
    /// `None` for a fact of the program.
    pub rule: Option<Citation>,
    /// The positions in the proof of the rows that meet the rule's conditions, in the rule's order.
    pub premises: Vec<usize>,
    /// The rule's negated conditions, such as `calls(main, _)`, which no row meets.
    pub absent: Vec<String>,
}

impl fmt::Display for Inference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cells: Vec<_> = self.row.iter().map(Value::to_string).collect();
        write!(f, "{}({})", self.relation, cells.join(", "))
    }
}
