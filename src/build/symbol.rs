//! The things that a program is made of.

use std::sync::Arc;

use super::lower::Ids;
use super::op::signature;
use super::{Effect, Type};
use crate::formats::built::{Definition, Listing};
use crate::formats::ron::header::{self as ron_header, Namespace};
use crate::formats::ron::origins::Origins;
use crate::formats::ron::{Module, Tree};
use crate::ir::{self, Builder, Header, Key, Kind, Linkage, Lowered, Width};
use crate::{Error, ErrorKind};

/// A function or a variable that has been checked. [`Function::finish`](super::Function::finish)
/// gives one that has a body. Functions and variables share their names.
#[derive(Clone)]
pub struct Symbol {
    pub(super) definition: Arc<Definition>,
    pub(super) origin: Arc<Origin>,
}

/// What a symbol was made from, which its edits refer to.
pub(super) enum Origin {
    Function(Ids),
    Ron(Box<Tree>),
    Data,
}

pub(super) fn key(name: &str) -> Key {
    Namespace::Function.key(name)
}

/// That of a declaration.
pub(super) fn header(name: &str, kind: Kind, ty: ir::Type) -> Header {
    Header { ty, linkage: Linkage::Elsewhere, ..Header::new(key(name), name, kind) }
}

pub(super) fn fault(name: &str, problem: &str) -> Error {
    Error::new(format!("`{name}`: {problem}")).of_kind(ErrorKind::Input)
}

impl Symbol {
    pub(super) fn new(definition: Definition, origin: Origin) -> Self {
        Self { definition: Arc::new(definition), origin: Arc::new(origin) }
    }

    fn without_code(header: Header, lowered: Lowered) -> Self {
        let listing = Listing::new(&header.name);
        Self::new(Definition::new(header, lowered, Origins::default(), listing), Origin::Data)
    }

    /// A function that is defined elsewhere, and has at most these effects.
    pub fn external_function(
        name: &str,
        parameters: &[Type],
        results: &[Type],
        effects: &[Effect],
    ) -> Self {
        let ty = signature(parameters.iter().copied(), results.iter().copied());
        let header =
            Header { effects: ron_header::effects(effects), ..header(name, Kind::Declaration, ty) };
        Self::without_code(header, Lowered::default())
    }

    /// A variable that outside code may read and write.
    pub fn external_variable(name: &str) -> Self {
        Self::without_code(header(name, Kind::Declaration, ir::Type::UNKNOWN), Lowered::default())
    }

    /// A variable that only its own program can use. It starts as these bits, if it is an integer
    /// or a float, and otherwise as something that holds the address of no symbol.
    pub fn variable(name: &str, ty: Type, bits: u64) -> Self {
        let (ty, mut builder) =
            (if ty.is_valid() { ty } else { Type::Other(u32::MAX) }, Builder::default());
        if let Some(constant) = ty.constant(bits) {
            let value = builder.constant(ty.lowered(), constant);
            builder.initialize(0, Width::UNKNOWN, value);
        }
        let header = ron_header::defined(header(name, Kind::Global, ty.lowered()), false);
        Self::without_code(header, builder.finish())
    }

    /// The items of a tree. A function among them that changes gets one edit,
    /// [`Edit::ReplaceItem`](super::Edit::ReplaceItem).
    pub fn from_ron(module: Module) -> Result<Vec<Self>, Error> {
        let symbol = |item: crate::ron::Item| {
            let name = item.name().to_owned();
            let (tree, definition) =
                Tree::lower(item, module.version).map_err(|error| fault(&name, &error.message))?;
            Ok(Self::new(definition, Origin::Ron(Box::new(tree))))
        };
        module.items.into_iter().map(symbol).collect()
    }
}

impl std::fmt::Debug for Symbol {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Symbol").field(&self.definition.header.name).finish()
    }
}
