//! What the rest of a program needs to know about a symbol, without reading its body.

use std::fmt;

use bitflags::bitflags;
use serde::Serialize;
use smallvec::SmallVec;

use super::{Effects, Libcalls, Type};

/// A symbol's identity within its file: bytes of the reader's choosing, made of scope, namespace
/// and name (or ordinal), never of a position. Symbols of different files link by equal keys.
pub type Key = SmallVec<[u8; 24]>;

/// What sort of thing a symbol is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// A function with a body.
    Function,
    /// A variable or constant with a definition.
    Global,
    /// Another name for a symbol, or a resolver that picks one.
    Alias,
    /// A function or variable that is defined elsewhere.
    Declaration,
    /// A WebAssembly import.
    Import,
    /// A WebAssembly table.
    Table,
    /// A WebAssembly memory.
    Memory,
    /// A WebAssembly exception tag.
    Tag,
    /// A WebAssembly type, or a recursion group of them.
    Type,
    /// A WebAssembly data or element segment.
    Segment,
    /// Symbols that the linker keeps or drops together: a comdat.
    Group,
    /// A nested module, or any other symbol that holds symbols.
    Scope,
    /// Module-level code without a name of its own, such as assembly text.
    Loose,
    /// Stands for the targets of indirect calls. It has no text, and is never listed as removed.
    Dispatch,
}

impl Kind {
    /// The name used in JSON and on the command line.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Function => "function",
            Self::Global => "global",
            Self::Alias => "alias",
            Self::Declaration => "declaration",
            Self::Import => "import",
            Self::Table => "table",
            Self::Memory => "memory",
            Self::Tag => "tag",
            Self::Type => "type",
            Self::Segment => "segment",
            Self::Group => "group",
            Self::Scope => "scope",
            Self::Loose => "loose",
            Self::Dispatch => "dispatch",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// How a symbol meets those of the same name in other files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    /// It does not: only its own file can name it.
    Private,
    /// It is the definition. A second one is a conflict.
    Strong,
    /// It gives way to a strong definition, and the linker picks among weak ones.
    Weak,
    /// It stands for a definition elsewhere, even if it carries a copy of the body.
    Elsewhere,
}

bitflags! {
    /// What else the linker needs to know about a symbol.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct LinkFlags: u8 {
        /// A declaration that needs no definition, and so loads no archive member.
        const WEAK_REFERENCE = 1;
        /// A weak definition that can give way to a declaration once another overrides it.
        const REPLACEABLE = 2;
        /// It has code run at start-up or exit, merely by being linked.
        const CONSTRUCTOR = 4;
        /// A native definition of which the linker keeps one copy and never looks at the others.
        const COMDAT = 8;
        /// It runs when the program exits.
        const DESTRUCTOR = 16;
    }
}

/// Whether a symbol is a root by itself. Its [`Export`]s may also make it one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rooting {
    /// Not even `--root` can name it.
    Never,
    /// Only if `--root` names it.
    IfChosen,
    /// Unless `--root` names others, or `--drop-root` names it.
    Visible,
    /// Unless `--drop-root` names it, since something may use it without a mention. With the reason.
    Implied(ImpliedBy, &'static str),
    /// Always, for this reason: "the platform runs it", say.
    Needed(&'static str),
}

/// What may use a symbol without a mention.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImpliedBy {
    /// Compiling IR may add a reference to its name, which loads an archive member.
    CodeGenerator,
    /// The same, but a local symbol of its name need not stay, since the library's will do.
    Optimizer,
    /// The runtime leaves its name undefined, which loads an archive member.
    Runtime,
    /// The runtime has a definition of its own, or needs none, but uses this one if it is linked.
    Replacement,
    /// Start-up code may walk its section. A linker script can rule that out.
    Section,
    /// The platform runs it because of its section or its attributes.
    Placement,
}

/// A name under which the host sees a symbol, and which can go while the symbol stays.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Export {
    pub name: Box<str>,
    /// Another name that chooses it, such as the one that minifying replaced.
    pub alias: Option<Box<str>>,
    /// Why it stays although `--root` names others. `--drop-root` still removes it.
    pub stays: Option<&'static str>,
    /// It also stays for as long as something else keeps its symbol alive, which then stands for
    /// the export alone. `--drop-root` still removes it.
    pub on_demand: bool,
}

/// Whether the definition in the file is the one that will run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exactness {
    Always,
    /// When `--root` has closed the world and the symbol is no root.
    InClosedWorld,
    Never,
}

/// What a library function that the program only declares is known to do with pointers.
/// A known one calls nothing that it is given, but for [`Routine::AtExit`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Routine {
    /// It may keep, follow and call whatever it is given.
    #[default]
    Unknown,
    /// It gives a new block.
    Allocate,
    /// It gives a block with the contents of the one in its first argument.
    Reallocate,
    /// It ends the block in its first argument.
    Free,
    /// It copies from its second argument to its first, which it may return.
    Copy,
    /// It reads and writes only text and numbers. Its result may point into its first argument.
    Inspect,
    /// Like [`Routine::Inspect`], but it may call hooks that the program has given the library.
    Print,
    /// Like [`Routine::Print`], but into a buffer, from which an address may be read back.
    Format,
    /// It turns text into numbers, and so may give back an address that was printed.
    Parse,
    /// It gives the library a hook, which other routines may then call.
    Install,
    /// It may link up its arguments and all that they lead to, as a container's routines do.
    Rearrange,
    /// It has its first argument called at the program's end, with the second if there is one.
    AtExit,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    pub key: Key,
    /// As users write it: unescaped, without a sigil, not demangled.
    pub name: Box<str>,
    /// Other names for the same bytes of native code or data, such as those of folded functions.
    pub aliases: Box<[Box<str>]>,
    pub kind: Kind,
    pub linkage: Linkage,
    pub link_flags: LinkFlags,
    /// The section that it is placed in, if that is stated.
    pub section: Option<Box<str>>,
    pub rooting: Rooting,
    pub exports: Box<[Export]>,
    pub exactness: Exactness,
    /// A function's signature, calling convention included, or the type that a global holds.
    pub ty: Type,
    /// The most that a call may do, by the declaration's promises.
    pub effects: Effects,
    /// It may be used in ways that no mention shows, or takes arguments that it does not name.
    /// Its parameters and contents are then neither known nor dropped.
    pub pinned: bool,
    /// Only for a declaration.
    pub routine: Routine,
    /// A declaration that may call functions of the program. An intrinsic does not.
    pub calls_back: bool,
    /// The family of a support routine that is no root, although its use is implied, because the
    /// operations that may need it say so.
    pub libcall: Libcalls,
    /// It is declared never to return, though it may unwind.
    pub never_returns: bool,
    /// Like `setjmp`.
    pub returns_twice: bool,
    /// Its address is certainly not null.
    pub non_null: bool,
    /// Its address means the same, and can be written, in every function of its file.
    pub portable: bool,
    /// A variable in which a leak checker looks for pointers to heap blocks.
    pub holds_pointers: bool,
    /// A global that nothing may write.
    pub immutable: bool,
}

impl Header {
    /// Its own name, its aliases, and the names of its exports.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let exports =
            self.exports.iter().flat_map(|export| [Some(&*export.name), export.alias.as_deref()]);
        self.own_names().chain(exports.flatten())
    }

    /// Whether it is a global, or a constant table that a reader has made up.
    pub fn holds_data(&self) -> bool {
        self.kind == Kind::Global || self.kind == Kind::Dispatch && self.immutable
    }

    /// Its own name and its aliases.
    pub fn own_names(&self) -> impl Iterator<Item = &str> {
        [&self.name].into_iter().chain(&self.aliases).map(|name| &**name)
    }

    /// A private symbol that is no root, and about which nothing may be assumed.
    pub fn new(key: Key, name: impl Into<Box<str>>, kind: Kind) -> Self {
        Self {
            key,
            name: name.into(),
            aliases: Box::default(),
            kind,
            linkage: Linkage::Private,
            link_flags: LinkFlags::empty(),
            section: None,
            rooting: Rooting::Never,
            exports: Box::default(),
            exactness: Exactness::Never,
            ty: Type::UNKNOWN,
            effects: Effects::all(),
            pinned: false,
            routine: Routine::Unknown,
            calls_back: true,
            libcall: Libcalls::empty(),
            never_returns: false,
            returns_twice: false,
            non_null: false,
            portable: false,
            holds_pointers: false,
            immutable: false,
        }
    }
}
