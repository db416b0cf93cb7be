//! JavaScript reduced to how values flow: for each function, a set of constraints in no order.

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::names::{Name, Names, Pattern};
use crate::formats::script::Script;

index_vec::define_index_type! {
    /// A variable, a literal or the value of an expression.
    pub struct Var = u32;
}

index_vec::define_index_type! {
    pub struct FunctionId = u32;
}

index_vec::define_index_type! {
    /// A position among the scripts.
    pub struct FileId = u32;
}

#[derive(Default)]
pub struct Program {
    pub names: Names,
    pub places: IndexVec<Var, Place>,
    pub functions: IndexVec<FunctionId, Function>,
    pub files: IndexVec<FileId, File>,
    pub by_name: FxHashMap<String, FileId>,
    /// The `K` and `_open` of each `Module._open = exports.K`, as Emscripten writes it.
    pub aliases: Vec<(Name, Name)>,
}

pub struct File {
    pub script: Script,
    /// Its top-level code, whose parameters are CommonJS's `module` and `exports`.
    pub function: FunctionId,
    pub syntax: ModuleSyntax,
    /// The variables that are global if it runs in a `<script>` element.
    pub top_level: Vec<TopLevel>,
    /// It names something that wasm-bindgen makes for its own use.
    pub names_bindgen: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ModuleSyntax {
    Es,
    CommonJs,
    None,
}

pub struct TopLevel {
    pub name: Name,
    pub var: Var,
    pub is_function: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Local(FunctionId, u32),
    GlobalObject,
    /// A number, a boolean, `null` or `undefined`.
    Scalar,
    Text(Name),
    /// A value of the host's.
    Unknown,
}

pub struct Function {
    pub file: FileId,
    pub kind: FunctionKind,
    /// Its own name, or that of the variable or property that it is assigned to.
    pub name: Option<Name>,
    pub at: u32,
    pub params: Vec<Var>,
    /// The first parameter that it makes the name of a property from.
    pub key_param: Option<usize>,
    pub rest: Option<Var>,
    /// These two are present if it uses them.
    pub arguments: Option<Var>,
    pub this: Option<Var>,
    /// What a call gives, which may be a promise or a generator.
    pub result: Option<Var>,
    pub is_strict: bool,
    pub locals: u32,
    pub constraints: Vec<Constraint>,
    /// How many constraints it has, with those of the functions inside it.
    pub size: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FunctionKind {
    File,
    Plain,
    Arrow,
    /// The body of a `for…in` or `for…of`, as a function of the loop's variable.
    LoopBody,
}

pub struct Constraint {
    /// An offset into the file.
    pub at: u32,
    pub op: Op,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Accessor {
    Get,
    Set,
}

#[derive(Clone, Copy)]
pub enum Callee {
    Function { function: Var, this: Option<Var> },
    Method { object: Var, key: Var },
    New(Var),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    Plain,
    /// An array or an iterator.
    List,
    Set,
    Map,
    Promise,
}

/// A `key` is a variable that holds the names of properties, most often as a literal.
pub enum Op {
    Copy {
        from: Var,
        to: Var,
    },
    Object(Shape, Var),
    Closure(FunctionId, Var),
    Load {
        object: Var,
        key: Var,
        to: Var,
    },
    Store {
        object: Var,
        key: Var,
        value: Var,
    },
    /// `object` gets all the properties of `from`.
    Spread {
        object: Var,
        from: Var,
    },
    /// An accessor that `is_own` also runs when the object is printed or copied.
    Define {
        object: Var,
        key: Var,
        accessor: Accessor,
        function: Var,
        is_own: bool,
    },
    /// `spread` holds the arguments whose positions are not known.
    Call {
        callee: Callee,
        arguments: Box<[Var]>,
        spread: Option<Var>,
        to: Var,
    },
    /// The names of an object's properties.
    Keys {
        object: Var,
        to: Var,
    },
    /// A sum or a template. With `is_exact`, it is made of the operand and the affixes alone.
    Concat {
        operand: Var,
        affixes: Pattern,
        is_exact: bool,
        to: Var,
    },
    Await {
        value: Var,
        to: Var,
    },
    /// The namespace of a module.
    Import {
        specifier: Name,
        to: Var,
    },
    /// The same for a module whose name is computed.
    ImportAny(Var),
    /// The value is looked at, so it matters whether it is there.
    Inspect(Var),
    /// Code that cannot be followed may do anything with the value.
    Escape(Var),
    /// The code breaks an assumption.
    Warn(&'static str),
}
