//! What the solver computes with: abstract values, and the operations that wait for them.

use std::rc::Rc;

use index_vec::{Idx, IndexVec};
use rustc_hash::FxHashMap;

use super::host::{HostId, Method};
use crate::formats::js::constraints::{Accessor, FileId, FunctionId, Shape};
use crate::formats::js::names::{Name, Pattern};

index_vec::define_index_type! {
    /// A set of values: a variable of one frame, or a field of one object.
    pub struct Node = u32;
}
index_vec::define_index_type! { pub struct ObjectId = u32; }
index_vec::define_index_type! { pub struct FrameId = u32; }
index_vec::define_index_type! { pub struct CallId = u32; }
index_vec::define_index_type! { pub struct AccessId = u32; }
index_vec::define_index_type! { pub struct LookupId = u32; }
index_vec::define_index_type! { pub struct SiteId = u32; }

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Scalar,
    /// Anything of the host's, and anything that has escaped.
    Unknown,
    Text(Name),
    Texts(Pattern),
    Object(ObjectId),
    /// The module's export at this position.
    Export(u32),
    Host(HostId),
    /// A method of arrays, promises and the like, apart from its receiver.
    Method(Method),
    /// A pair from `Object.entries`, or a setter with its name.
    Entry(Name, Node),
    /// Only in a field. One that `is_own` also runs when its object is printed or copied.
    Accessor {
        accessor: Accessor,
        function: Node,
        is_own: bool,
    },
    /// The `resolve` of a promise whose result is in this node.
    Resolver(Node),
}

/// All objects that one place in one frame makes.
pub struct Object {
    pub kind: ObjectKind,
    pub fields: Vec<(Name, Node)>,
    /// The lookups by a pattern, which also concern fields that come later.
    pub watchers: Vec<LookupId>,
    /// It has escaped whatever else is live, so [`Value::Unknown`] can stand for it.
    pub is_lost: bool,
}

impl Object {
    pub fn new(kind: ObjectKind) -> Self {
        Self { kind, fields: Vec::new(), watchers: Vec::new(), is_lost: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ObjectKind {
    Data(Shape),
    Closure(FunctionId, Option<FrameId>),
    /// From `bind`, with this many leading arguments in the temporaries of this site.
    Bound(SiteId, u8),
    Exports,
}

/// One copy of a function's variables.
pub struct Frame {
    pub function: FunctionId,
    /// The frame that made the closure.
    pub parent: Option<FrameId>,
    pub context: Context,
    pub first_node: Node,
}

/// What tells apart the frames of one closure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Context {
    Shared,
    /// The calls that have this name at this position.
    Argument(u8, Value),
    /// Glue hands it to the app in the place of this export, which `--root` decides about.
    StandsFor(u32),
    /// It is a wrapper of wasm-bindgen's that the app may call. `--root` decides about its export.
    Wrapper,
}

/// Something that is live or dead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Vertex {
    /// Answers for all that the solver has stopped following.
    Start,
    Frame(FrameId),
    Exposed(ObjectId, Exposure),
    /// An export's name, which is live if live code reads it from the module.
    Property(u32),
    Import(u32),
    Export(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Exposure {
    /// Code that is not seen has it, and may call its functions in this context.
    Escaped(Context),
    /// Its contents are printed.
    Shown,
}

/// Where something is done, and what has to be live for that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub vertex: Vertex,
    pub place: Option<(FileId, u32)>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Call {
    pub site: SiteId,
    pub this: Option<Node>,
    pub arguments: Rc<[Node]>,
    /// The arguments whose positions are not known.
    pub spread: Option<Node>,
    pub to: Node,
    pub is_new: bool,
}

impl Call {
    pub fn argument(&self, position: usize) -> Option<Node> {
        self.arguments.get(position).copied().or(self.spread)
    }

    pub fn arguments_from(&self, position: usize) -> impl Iterator<Item = Node> {
        self.arguments.iter().skip(position).copied().chain(self.spread)
    }
}

/// Something that is done to properties of each object in a node.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Access {
    pub site: SiteId,
    pub selector: Selector,
    pub action: Action,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Selector {
    Name(Name),
    Pattern(Pattern),
}

impl Selector {
    pub const ALL: Self = Self::Pattern(Pattern::ANY);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Action {
    Get(Node),
    Call(CallId),
    Set(Node),
    /// The same without calling a setter.
    Define(Node),
    Keys(Node),
    Entries(Node),
    CopyTo(Node),
    /// Fills in a property descriptor.
    Describe(ObjectId),
    /// Calls what the language may call by itself.
    CallImplicit,
    Expose(Exposure),
    /// Gives other modules the namespaces of an import object, or the functions of one namespace.
    Offer {
        namespace: Option<Name>,
        is_shared: bool,
    },
}

/// An access to one value, on its way up the chain of prototypes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Lookup {
    pub access: Access,
    pub receiver: Value,
}

/// What happens to each value of a node.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Listener {
    Flow(Node),
    Access(AccessId),
    /// The values are keys, for an access to this node's objects.
    Key(Node, AccessId),
    Field(LookupId, ObjectId, Name),
    /// The same for only the first value.
    Presence(LookupId, ObjectId, Name),
    Parent(LookupId),
    /// The values are defined as this property, and may be setters.
    Setter(ObjectId, Name),
    /// The values are the setters that an assignment may call.
    Assign(LookupId),
    Call(CallId),
    /// The values are the argument at this position, which picks the closure's frame.
    Argument(CallId, ObjectId, u8),
    Receiver(CallId, Method),
    Require(CallId),
    Concat(Pattern, bool, Node),
    Await(SiteId, Node),
    Inspect(SiteId),
    Expose(SiteId, Exposure),
    /// The values escape under this name.
    Publish(SiteId, Name),
    /// The values are the `get` or `set` of a descriptor.
    Accessor(Accessor, Node),
}

/// Gives equal things one id, which is what makes the solver stop.
pub struct Interner<I: Idx, T> {
    items: IndexVec<I, T>,
    ids: FxHashMap<T, I>,
}

impl<I: Idx, T> Default for Interner<I, T> {
    fn default() -> Self {
        Self { items: IndexVec::new(), ids: FxHashMap::default() }
    }
}

impl<I: Idx, T: Clone + Eq + std::hash::Hash> Interner<I, T> {
    pub fn intern(&mut self, item: T) -> I {
        *self.ids.entry(item).or_insert_with_key(|item| self.items.push(item.clone()))
    }

    pub fn get(&self, id: I) -> T {
        self.items[id].clone()
    }
}
