//! The tables of what the language and the host provide. All that is not listed is unknown code.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::values::{ObjectId, ObjectKind, Value};
use crate::formats::js::constraints::Shape;
use crate::formats::js::names::Name;

/// What a call of a built-in function does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Model {
    /// It is unknown code, but some of its properties are listed.
    Unknown,
    /// It is another name for the global object.
    Global,
    /// It is a symbol that the language knows.
    ImplicitKey,
    Symbol,
    SharedSymbol,
    /// It gives a number or a boolean, and keeps nothing.
    Test,
    /// It prints or serialises its arguments, and calls any function among them.
    Print,
    Identity,
    Assign,
    Create,
    DefineProperty,
    DefineProperties,
    Describe,
    GetPrototype,
    SetPrototype,
    Keys,
    Values,
    Entries,
    FromEntries,
    Has,
    Get,
    Set,
    Apply,
    Array,
    ArrayFrom,
    Collection(Shape),
    Promise,
    Resolve,
    Race,
    All,
    Evaluate,
    Require,
    CreateRequire,
    Instantiate,
    Instance,
    /// The function that a bundler makes of a module, which takes only the imports.
    Load,
    /// It makes an object of the host's with this path, and hands on its arguments.
    Construct(&'static str),
    Register,
    /// An export of another module, which is unknown code that ignores its receiver.
    Foreign,
    /// Emscripten's `cwrap`, which gives the export of a name.
    Wrap,
    /// Emscripten's `ccall`, which calls it.
    CallByName,
    StartWasi,
}

/// A path that ends in `*` stands for all other properties.
const HOSTS: &[(&str, Model)] = &[
    ("", Model::Unknown),
    ("globalThis", Model::Global),
    ("global", Model::Global),
    ("self", Model::Global),
    ("window", Model::Global),
    ("Array", Model::Array),
    ("Array.from", Model::ArrayFrom),
    ("Array.isArray", Model::Test),
    ("Array.of", Model::Array),
    ("Array.prototype", Model::Unknown),
    ("BigInt", Model::Test),
    ("Boolean", Model::Test),
    ("FinalizationRegistry", Model::Construct("a registry")),
    ("Function", Model::Evaluate),
    ("Function.prototype", Model::Unknown),
    ("JSON", Model::Unknown),
    ("JSON.stringify", Model::Print),
    ("Map", Model::Collection(Shape::Map)),
    ("Math", Model::Unknown),
    ("Math.*", Model::Test),
    ("Number", Model::Test),
    ("Number.*", Model::Test),
    ("Object", Model::Identity),
    ("Object.assign", Model::Assign),
    ("Object.create", Model::Create),
    ("Object.defineProperties", Model::DefineProperties),
    ("Object.defineProperty", Model::DefineProperty),
    ("Object.entries", Model::Entries),
    ("Object.freeze", Model::Identity),
    ("Object.fromEntries", Model::FromEntries),
    ("Object.getOwnPropertyDescriptor", Model::Describe),
    ("Object.getOwnPropertyNames", Model::Keys),
    ("Object.getOwnPropertySymbols", Model::Keys),
    ("Object.getPrototypeOf", Model::GetPrototype),
    ("Object.hasOwn", Model::Has),
    ("Object.is", Model::Test),
    ("Object.isExtensible", Model::Test),
    ("Object.isFrozen", Model::Test),
    ("Object.keys", Model::Keys),
    ("Object.preventExtensions", Model::Identity),
    ("Object.prototype", Model::Unknown),
    ("Object.seal", Model::Identity),
    ("Object.setPrototypeOf", Model::SetPrototype),
    ("Object.values", Model::Values),
    ("Promise", Model::Promise),
    ("Promise.all", Model::All),
    ("Promise.any", Model::Race),
    ("Promise.race", Model::Race),
    ("Promise.resolve", Model::Resolve),
    ("Reflect", Model::Unknown),
    ("Reflect.apply", Model::Apply),
    ("Reflect.defineProperty", Model::DefineProperty),
    ("Reflect.get", Model::Get),
    ("Reflect.getPrototypeOf", Model::GetPrototype),
    ("Reflect.has", Model::Has),
    ("Reflect.ownKeys", Model::Keys),
    ("Reflect.set", Model::Set),
    ("Set", Model::Collection(Shape::Set)),
    ("String", Model::Print),
    ("Symbol", Model::Symbol),
    ("Symbol.*", Model::ImplicitKey),
    ("Symbol.for", Model::SharedSymbol),
    ("WeakMap", Model::Collection(Shape::Map)),
    ("WeakSet", Model::Collection(Shape::Set)),
    ("WebAssembly", Model::Unknown),
    ("WebAssembly.Instance", Model::Instance),
    ("WebAssembly.instantiate", Model::Instantiate),
    ("WebAssembly.instantiateStreaming", Model::Instantiate),
    ("console", Model::Unknown),
    ("console.*", Model::Print),
    ("eval", Model::Evaluate),
    ("isFinite", Model::Test),
    ("isNaN", Model::Test),
    ("parseFloat", Model::Test),
    ("parseInt", Model::Test),
    ("require", Model::Require),
    ("node:module", Model::Unknown),
    ("node:module.createRequire", Model::CreateRequire),
    ("node:vm", Model::Unknown),
    ("node:vm.*", Model::Evaluate),
    ("node:wasi", Model::Unknown),
    ("node:wasi.WASI", Model::Construct("a WASI")),
    ("a Module.ccall", Model::CallByName),
    ("a Module.cwrap", Model::Wrap),
    ("a foreign export", Model::Foreign),
    ("a loader", Model::Load),
    ("a registry", Model::Unknown),
    ("a registry.register", Model::Register),
    ("a registry.unregister", Model::Test),
    ("a WASI", Model::Unknown),
    ("a WASI.initialize", Model::StartWasi),
    ("a WASI.start", Model::StartWasi),
];

static BY_PATH: LazyLock<FxHashMap<&str, HostId>> =
    LazyLock::new(|| HOSTS.iter().zip(0..).map(|(&(path, _), id)| (path, HostId(id))).collect());

/// A position in the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct HostId(u8);

impl HostId {
    /// What the global object has from the host.
    pub fn global() -> Self {
        Self(0)
    }

    pub fn named(path: &str) -> Option<Self> {
        BY_PATH.get(path).copied()
    }

    pub fn path(self) -> &'static str {
        HOSTS[usize::from(self.0)].0
    }

    pub fn model(self) -> Model {
        HOSTS[usize::from(self.0)].1
    }

    pub fn property(self, name: &str, global: ObjectId) -> Value {
        let kind = match self.path() {
            "Array.prototype" => Some(ObjectKind::Data(Shape::List)),
            "Object.prototype" => Some(ObjectKind::Data(Shape::Plain)),
            path if path.starts_with("node:") && name == "default" => return Value::Host(self),
            _ => None,
        };
        if let Some(kind) = kind {
            // It ends a chain of prototypes, and has nothing but its methods.
            let other =
                if Method::is_unmodelled(kind, name) { Value::Unknown } else { Value::Scalar };
            return Method::of(kind, name).map_or(other, Value::Method);
        }
        let found = match self.path() {
            "" => Self::named(name),
            path => Self::named(&format!("{path}.{name}")).or(Self::named(&format!("{path}.*"))),
        };
        match found.map(|host| (host, host.model())) {
            Some((_, Model::Global)) => Value::Object(global),
            Some((_, Model::ImplicitKey)) => Value::Text(Name::IMPLICIT),
            Some((host, _)) => Value::Host(host),
            None => Value::Unknown,
        }
    }
}

/// What a call of a built-in method does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Method {
    Call,
    Apply,
    Bind,
    HasOwn,
    /// It gives a string, a number or a boolean.
    Text,
    /// It gives its receiver, or a copy with no other contents.
    Same,
    Test,
    Join,
    Take,
    Insert,
    /// It calls a function with each element, and gives at most one of them.
    Search,
    Filter,
    Map,
    Reduce,
    Sort,
    Concat,
    Pairs,
    Next,
    Throw,
    MapGet,
    MapSet,
    MapKeys,
    MapValues,
    Then,
    Catch,
}

impl Method {
    pub fn of_functions(name: &str) -> Option<Self> {
        match name {
            "call" => Some(Self::Call),
            "apply" => Some(Self::Apply),
            "bind" => Some(Self::Bind),
            _ => None,
        }
    }

    pub fn of_promises(name: &str) -> Option<Self> {
        match name {
            "then" => Some(Self::Then),
            "catch" | "finally" => Some(Self::Catch),
            _ => None,
        }
    }

    /// Whether the language gives such objects a method of this name that has no model.
    pub fn is_unmodelled(kind: ObjectKind, name: &str) -> bool {
        match name {
            "__defineGetter__" | "__defineSetter__" | "__lookupGetter__" | "__lookupSetter__" => {
                true
            }
            "flat" | "flatMap" | "findLastIndex" | "toSpliced" | "with" => {
                kind == ObjectKind::Data(Shape::List)
            }
            _ => false,
        }
    }

    pub fn of(kind: ObjectKind, name: &str) -> Option<Self> {
        use ObjectKind::Data;
        use Shape::{List, Map, Promise, Set};
        Some(match (kind, name) {
            (Data(List), "join" | "toString") => Self::Join,
            (_, "hasOwnProperty" | "propertyIsEnumerable") => Self::HasOwn,
            (_, "toString" | "toLocaleString" | "isPrototypeOf") => Self::Text,
            (_, "valueOf") => Self::Same,
            (ObjectKind::Closure(..) | ObjectKind::Bound(..), _) => Self::of_functions(name)?,
            (Data(Promise), _) => Self::of_promises(name)?,
            (Data(Map), "get") => Self::MapGet,
            (Data(Map), "set") => Self::MapSet,
            (Data(Map), "keys") => Self::MapKeys,
            (Data(Map), "values") => Self::MapValues,
            (Data(Map), "entries") | (Data(List | Set | Map), "\0implicit") => Self::Same,
            (Data(Set | Map), "has" | "delete" | "clear") => Self::Test,
            (Data(List | Set | Map), "forEach") => Self::Search,
            (Data(List | Set | Map), "next" | "return") => Self::Next,
            (Data(List | Set), "keys" | "values") => Self::Same,
            (Data(List | Set), "entries") => Self::Pairs,
            (Data(Set), "add") => Self::Insert,
            (Data(List), _) => match name {
                "slice" | "reverse" | "toReversed" | "copyWithin" | "toArray" => Self::Same,
                "includes" | "indexOf" | "lastIndexOf" => Self::Test,
                "pop" | "shift" | "at" => Self::Take,
                "push" | "unshift" | "fill" | "splice" => Self::Insert,
                "some" | "every" | "find" | "findLast" | "findIndex" => Self::Search,
                "filter" => Self::Filter,
                "map" => Self::Map,
                "reduce" | "reduceRight" => Self::Reduce,
                "sort" | "toSorted" => Self::Sort,
                "concat" => Self::Concat,
                "throw" => Self::Throw,
                _ => return None,
            },
            _ => return None,
        })
    }
}

/// What a property of an object that is not known may be, going by its name alone.
pub fn anywhere(name: &str, is_glue: bool) -> Option<HostId> {
    match name {
        "WebAssembly" => HostId::named(name),
        "ccall" | "cwrap" if is_glue => HostId::named(&format!("a Module.{name}")),
        _ => None,
    }
}

pub fn string_method(name: &str) -> Value {
    match name {
        "split" | "match" | "matchAll" | "replace" | "replaceAll" => Value::Unknown,
        _ => Value::Method(Method::Text),
    }
}
