//! The TOML of a description file.

use serde::Deserialize;
use toml::Spanned;

use super::{Description, Form};
use crate::formats::ParseError;
use crate::formats::mlir::table::{Role, Symbol};
use crate::ir::Effects;

/// Operations that share a description.
pub(super) struct Group {
    /// In full.
    pub names: Vec<String>,
    pub role: Role,
    pub description: Description,
    /// Where the names stand in the file.
    pub at: usize,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct File {
    dialect: String,
    #[serde(default)]
    syntax: Form,
    #[serde(default)]
    names_symbols: bool,
    #[serde(default)]
    operations: Vec<Operations>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Operations {
    names: Spanned<String>,
    kind: Option<Kind>,
    syntax: Option<Form>,
    effects: Option<Vec<Effect>>,
    #[serde(default)]
    reads: Vec<u8>,
    #[serde(default)]
    writes: Vec<u8>,
    frees: Option<u8>,
    #[serde(default)]
    allocates: bool,
    #[serde(default)]
    pure_on_tensors: bool,
    #[serde(default)]
    effect_if: Vec<String>,
    #[serde(default)]
    keywords: Vec<String>,
    #[serde(default)]
    default_dialect: bool,
    #[serde(default)]
    names_symbols: bool,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Constant,
    View,
    Linalg,
    Function,
    Symbol,
    Call,
    Return,
    Jump,
    Branch,
    Terminator,
    Condition,
    If,
    Switch,
    For,
    While,
    Loop,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Effect {
    Write,
    Trap,
    Unwind,
    Diverge,
}

pub(super) fn parse(text: &str) -> Result<Vec<Group>, ParseError> {
    let mut file: File = toml::from_str(text).map_err(|error| {
        ParseError::new(error.span().map_or(0, |span| span.start), error.message())
    })?;
    let operations = std::mem::take(&mut file.operations);
    operations.into_iter().map(|operations| operations.group(&file)).collect()
}

impl Operations {
    fn group(self, file: &File) -> Result<Group, ParseError> {
        let (role, at) = (self.kind.map_or(Role::Plain, Kind::role), self.names.span().start);
        let names = self.names.get_ref().split_whitespace();
        let names: Vec<_> = names.map(|name| format!("{}.{name}", file.dialect)).collect();
        let uses_memory = !(self.reads.is_empty() && self.writes.is_empty())
            || self.frees.is_some()
            || self.allocates;
        let has_effects = self.effects.is_some() || !self.effect_if.is_empty();
        let is_loop = matches!(role, Role::While | Role::Loop);
        let prefix = format!("{0}.{0}.", file.dialect);
        let problem = match role {
            _ if names.iter().any(|name| name.starts_with(&prefix)) => {
                Some("write the names without their dialect")
            }
            Role::Plain => None,
            _ if uses_memory => Some("a `kind` says what memory they use: give one or the other"),
            _ if has_effects && !role.opens_regions() => {
                Some("this `kind` says what effects they have: give one or the other")
            }
            _ => None,
        };
        if let Some(problem) = problem {
            return Err(ParseError::new(at, problem));
        }
        let effects = match &self.effects {
            Some(effects) => effects.iter().map(|effect| effect.flag()).collect(),
            None if is_loop => Effects::DIVERGE,
            None if role == Role::Plain && !uses_memory => Effects::all(),
            None => Effects::empty(),
        };
        let has_own_form =
            matches!(role, Role::Plain | Role::Symbol(Symbol::Described)) || role.opens_regions();
        let description = Description {
            form: if has_own_form { self.syntax.unwrap_or(file.syntax) } else { Form::Typed },
            effects,
            reads: self.reads,
            writes: self.writes,
            frees: self.frees,
            allocates: self.allocates,
            is_pure_on_tensors: self.pure_on_tensors,
            effect_if: self.effect_if,
            keywords: self.keywords,
            names_symbols: self.names_symbols || file.names_symbols,
            default_dialect: self.default_dialect.then(|| file.dialect.clone()),
        };
        Ok(Group { names, role, description, at })
    }
}

impl Kind {
    fn role(self) -> Role {
        match self {
            Self::Constant => Role::Constant,
            Self::View => Role::View,
            Self::Linalg => Role::Linalg,
            Self::Function => Role::Symbol(Symbol::Function),
            Self::Symbol => Role::Symbol(Symbol::Described),
            Self::Call => Role::Call,
            Self::Return => Role::Return,
            Self::Jump => Role::Jump,
            Self::Branch => Role::Branch,
            Self::Terminator => Role::Yield,
            Self::Condition => Role::Condition,
            Self::If => Role::If,
            Self::Switch => Role::IndexSwitch,
            Self::For => Role::For,
            Self::While => Role::While,
            Self::Loop => Role::Loop,
        }
    }
}

impl Effect {
    fn flag(self) -> Effects {
        match self {
            Self::Write => Effects::WRITE,
            Self::Trap => Effects::TRAP,
            Self::Unwind => Effects::UNWIND,
            Self::Diverge => Effects::DIVERGE,
        }
    }
}
