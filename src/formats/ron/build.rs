//! How a compiler makes the tree in memory.

use super::{BasicBlock, Effect, Item, Mention, Module, Op, Position, text};

impl Module {
    /// A module of version 1.
    pub fn new(items: impl IntoIterator<Item = Item>) -> Self {
        Self { version: 1, items: items.into_iter().collect() }
    }

    /// The same items under another version, up to [`VERSION`](super::VERSION).
    #[must_use]
    pub fn with_version(self, version: u32) -> Self {
        Self { version, ..self }
    }

    /// The text of a `.ron` file.
    pub fn to_ron(&self) -> String {
        let items: String = (self.items.iter())
            .map(|item| format!("    {},\n", text::print(item, "\n    ", text::Dialect::empty())))
            .collect();
        format!("Module(version: {}, items: [\n{items}])\n", self.version)
    }
}

impl Item {
    /// A function that only its own module can call.
    pub fn function(name: impl Into<String>, parameters: &[&str], body: Vec<Op>) -> Self {
        let (name, parameters) = (name.into(), owned(parameters));
        Self::Function { name, parameters, exported: false, id: None, at: None, body }
    }

    /// A global that only its own module can use.
    pub fn global(name: impl Into<String>, value: i64) -> Self {
        Self::Global { name: name.into(), value, exported: false, id: None, at: None }
    }

    /// A function that is defined elsewhere, and has at most these effects.
    pub fn external_function(
        name: impl Into<String>,
        parameters: &[&str],
        effects: Vec<Effect>,
    ) -> Self {
        let (name, parameters) = (name.into(), owned(parameters));
        Self::ExternalFunction { name, parameters, effects, id: None, at: None }
    }

    /// A global that is defined elsewhere.
    pub fn external_global(name: impl Into<String>) -> Self {
        Self::ExternalGlobal { name: name.into(), id: None, at: None }
    }

    /// Marks a definition as exported. An external item stays as it is.
    #[must_use]
    pub fn exported(mut self) -> Self {
        if let Self::Function { exported, .. } | Self::Global { exported, .. } = &mut self {
            *exported = true;
        }
        self
    }

    /// Gives it its author's id.
    #[must_use]
    pub fn with_id(mut self, id: u64) -> Self {
        *self.origin_mut().0 = Some(id);
        self
    }

    /// Gives it a source position.
    #[must_use]
    pub fn at(mut self, position: Position) -> Self {
        *self.origin_mut().1 = Some(position);
        self
    }

    /// The name that operations know it by.
    pub fn name(&self) -> &str {
        match self {
            Self::Function { name, .. }
            | Self::Global { name, .. }
            | Self::ExternalFunction { name, .. }
            | Self::ExternalGlobal { name, .. } => name,
        }
    }

    /// The text of this item alone, to add it to a module or to replace its namesake.
    pub fn to_ron(&self) -> String {
        text::print(self, "\n", text::Dialect::empty())
    }

    pub(super) fn origin(&self) -> (Option<u64>, Option<&Position>) {
        match self {
            Self::Function { id, at, .. }
            | Self::Global { id, at, .. }
            | Self::ExternalFunction { id, at, .. }
            | Self::ExternalGlobal { id, at, .. } => (*id, at.as_ref()),
        }
    }

    fn origin_mut(&mut self) -> (&mut Option<u64>, &mut Option<Position>) {
        match self {
            Self::Function { id, at, .. }
            | Self::Global { id, at, .. }
            | Self::ExternalFunction { id, at, .. }
            | Self::ExternalGlobal { id, at, .. } => (id, at),
        }
    }
}

fn owned(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.to_owned()).collect()
}

impl Op {
    /// An [`Op::Load`].
    pub fn load(name: impl Into<String>) -> Self {
        Self::Load(name.into())
    }

    /// An [`Op::Store`].
    pub fn store(name: impl Into<String>, value: Self) -> Self {
        Self::Store(name.into(), Box::new(value))
    }

    /// An [`Op::Call`].
    pub fn call(function: impl Into<String>, arguments: Vec<Self>) -> Self {
        Self::Call(function.into(), arguments)
    }

    /// An [`Op::Generic`].
    pub fn generic(
        name: impl Into<String>,
        operands: Vec<Self>,
        effects: Vec<Effect>,
        mentions: Vec<Mention>,
    ) -> Self {
        Self::Generic { name: name.into(), operands, effects, mentions }
    }

    /// Wraps it in an [`Op::Id`].
    #[must_use]
    pub fn with_id(self, id: u64) -> Self {
        Self::Id(id, Box::new(self))
    }

    /// Wraps it in an [`Op::At`].
    #[must_use]
    pub fn at(self, position: Position) -> Self {
        Self::At(position, Box::new(self))
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $variant:ident,)*) => {$(
        impl std::ops::$operator for Op {
            type Output = Self;

            fn $method(self, right: Self) -> Self {
                Self::$variant(Box::new(self), Box::new(right))
            }
        }
    )*};
}

operators! {
    Add add Add,
    Sub sub Sub,
    Mul mul Mul,
    Div div Div,
    Rem rem Rem,
    BitAnd bitand And,
    BitOr bitor Or,
    BitXor bitxor Xor,
    Shl shl Shl,
    Shr shr Shr,
}

impl BasicBlock {
    /// A member of an [`Op::Blocks`].
    pub fn new(label: impl Into<String>, body: Vec<Op>) -> Self {
        Self { label: label.into(), body }
    }
}

impl Position {
    /// Lines and columns count from 1. A column of 0 is unknown.
    pub fn new(file: impl Into<String>, line: u32, column: u32) -> Self {
        Self { file: file.into(), line, column }
    }
}
