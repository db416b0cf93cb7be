//! What the rest of a program sees of an item.

use super::{Effect, Item};
use crate::ir::{Effects, Exactness, Header, Key, Kind, Linkage, Rooting, Type};

pub(super) const INTEGER: Type = Type::int(64);

/// The first byte of a key. Keeping the two apart makes a load of a function a missing symbol.
#[derive(Clone, Copy)]
pub(crate) enum Namespace {
    Function,
    Global,
}

impl Namespace {
    pub fn key(self, name: &str) -> Key {
        [self as u8].into_iter().chain(name.bytes()).collect()
    }
}

pub(crate) fn spell(key: &[u8]) -> String {
    let kind = if key.first() == Some(&(Namespace::Global as u8)) { "global" } else { "function" };
    format!("{kind} {:?}", String::from_utf8_lossy(key.get(1..).unwrap_or_default()))
}

pub(super) fn signature(parameters: usize) -> Type {
    Type::described(("function", parameters))
}

pub(crate) fn effects(declared: &[Effect]) -> Effects {
    let flag = |effect: &Effect| match effect {
        Effect::Write => Effects::WRITE,
        Effect::Trap => Effects::TRAP,
        Effect::Diverge => Effects::DIVERGE,
        Effect::Read => Effects::empty(),
        Effect::Unwind => Effects::UNWIND,
    };
    declared.iter().map(flag).collect()
}

pub(super) fn header(item: &Item) -> Header {
    let name = item.name();
    let named = |namespace: Namespace, kind, ty| Header {
        ty,
        linkage: Linkage::Elsewhere,
        ..Header::new(namespace.key(name), name, kind)
    };
    match item {
        Item::Function { parameters, exported, .. } => {
            let header = named(Namespace::Function, Kind::Function, signature(parameters.len()));
            defined(header, *exported || name == "main")
        }
        Item::Global { exported, .. } => {
            defined(named(Namespace::Global, Kind::Global, INTEGER), *exported)
        }
        Item::ExternalFunction { parameters, effects: declared, .. } => Header {
            effects: effects(declared),
            ..named(Namespace::Function, Kind::Declaration, signature(parameters.len()))
        },
        Item::ExternalGlobal { .. } => named(Namespace::Global, Kind::Declaration, INTEGER),
    }
}

pub(crate) fn defined(header: Header, visible: bool) -> Header {
    let (linkage, rooting) = match visible {
        true => (Linkage::Strong, Rooting::Visible),
        false => (Linkage::Private, Rooting::IfChosen),
    };
    Header { linkage, rooting, exactness: Exactness::Always, ..header }
}
