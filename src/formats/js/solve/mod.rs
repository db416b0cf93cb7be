//! Works out which function calls which, and which of them use the module's exports.
//!
//! This is Andersen's points-to analysis, with fields and with the call graph built on the way.
//! A function that makes a property's name from an argument is analysed once for each name, as in
//! Sridharan and others' correlation tracking, so that a loop which copies properties keeps them
//! apart. What reaches code that has no model *escapes*: it counts as used in every way.
//!
//! It assumes that the module calls all its imports. The rules then decide what is really live.

mod calls;
mod exposure;
mod host;
mod instance;
mod library;
mod methods;
mod modules;
mod nodes;
mod properties;
mod values;

use std::collections::VecDeque;

use index_vec::IndexVec;
use rustc_hash::{FxHashMap, FxHashSet};

use self::instance::Instance;
use self::nodes::NodeData;
use self::values::{
    Access, AccessId, Action, Call, CallId, Interner, Listener, Lookup, LookupId, Node, Object,
    ObjectId, ObjectKind, Selector, SiteId, Value,
};
pub use self::values::{Context, Exposure, Frame, FrameId, Site, Vertex};
use super::constraints::{Accessor, Callee, FileId, FunctionKind, Op, Place, Program, Shape, Var};
use super::names::{Name, Names};
use super::warnings;
use crate::formats::script::Interface;
use crate::ir::UseKind;

/// How often a value may be handed on before the solver gives up, and all exports stay.
const MAX_STEPS: usize = 8_000_000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Edge {
    pub from: Site,
    pub to: Vertex,
    pub kind: UseKind,
    /// It keeps nothing alive unless this is live too.
    pub guard: Option<Vertex>,
}

pub struct Solution {
    pub frames: IndexVec<FrameId, Frame>,
    /// The name that each frame is the copy for, if any.
    pub frame_keys: FxHashMap<FrameId, String>,
    pub roots: Vec<(Vertex, &'static str)>,
    pub edges: Vec<Edge>,
    pub warnings: Vec<(Option<(FileId, u32)>, String)>,
}

struct Solver<'p> {
    program: &'p Program,
    /// The program's names, and those that it computes.
    names: Names,
    /// No app is given, so the scripts' own exports are in use.
    is_glue: bool,
    instance: Instance<'p>,
    global: ObjectId,
    /// What `this` may be in a function that has escaped.
    receivers: Node,
    /// The `module` and the top-level code of each file that has been loaded.
    modules: FxHashMap<FileId, (ObjectId, ObjectId)>,

    nodes: IndexVec<Node, NodeData>,
    objects: IndexVec<ObjectId, Object>,
    frames: IndexVec<FrameId, Frame>,
    sites: Interner<SiteId, Site>,
    calls: Interner<CallId, Call>,
    accesses: Interner<AccessId, Access>,
    lookups: Interner<LookupId, Lookup>,

    constants: FxHashMap<Value, Node>,
    fields: FxHashMap<(ObjectId, Name), Node>,
    frame_ids: FxHashMap<(ObjectId, Context), FrameId>,
    temporaries: FxHashMap<(SiteId, u8), Node>,
    allocations: FxHashMap<(SiteId, u8, ObjectKind), ObjectId>,
    /// By the getter and its receiver.
    getter_results: FxHashMap<(Node, Value), Node>,
    gathered: FxHashMap<(Node, Name), Node>,
    exposed: FxHashSet<(ObjectId, Exposure)>,
    /// The values of the nodes that have too many to search.
    members: FxHashSet<(Node, Value)>,
    listening: FxHashSet<(Node, Listener)>,

    pending_nodes: VecDeque<Node>,
    pending_frames: VecDeque<FrameId>,
    steps: usize,
    /// How many constraints have been copied for the frames of single names.
    copied: usize,

    roots: Vec<(Vertex, &'static str)>,
    edges: Vec<Edge>,
    edge_set: FxHashSet<Edge>,
    warnings: Vec<(Option<(FileId, u32)>, String)>,
}

pub fn solve(program: &Program, interface: &Interface) -> Solution {
    let mut solver = Solver::new(program, interface);
    solver.add(solver.receivers, Value::Unknown);
    solver.create_instance();
    solver.start_scripts();
    while solver.run() && solver.offer_imports() {}
    if solver.steps > MAX_STEPS {
        solver.keep_all(warnings::TOO_COMPLEX);
    } else {
        solver.check_instance();
    }
    let key = |(id, frame): (FrameId, &Frame)| match frame.context {
        Context::Argument(_, Value::Text(name) | Value::Entry(name, _)) => {
            Some((id, solver.names[name].to_owned())).filter(|_| !solver.names.is_hidden(name))
        }
        _ => None,
    };
    let frame_keys = solver.frames.iter_enumerated().filter_map(key).collect();
    let Solver { frames, roots, edges, warnings, .. } = solver;
    Solution { frames, frame_keys, roots, edges, warnings }
}

impl<'p> Solver<'p> {
    fn new(program: &'p Program, interface: &'p Interface) -> Self {
        let (mut names, mut objects) = (program.names.clone(), IndexVec::new());
        let mut object = |kind| objects.push(Object::new(kind));
        let (global, exports) =
            (object(ObjectKind::Data(Shape::Plain)), object(ObjectKind::Exports));
        let mut nodes = IndexVec::new();
        let instance = object(ObjectKind::Data(Shape::Plain));
        Self {
            program,
            instance: Instance::new(program, interface, &mut names, instance, exports),
            names,
            is_glue: !program.has_app(),
            global,
            modules: FxHashMap::default(),
            receivers: nodes.push(NodeData::default()),
            nodes,
            objects,
            frames: IndexVec::new(),
            sites: Interner::default(),
            calls: Interner::default(),
            accesses: Interner::default(),
            lookups: Interner::default(),
            constants: FxHashMap::default(),
            fields: FxHashMap::default(),
            frame_ids: FxHashMap::default(),
            temporaries: FxHashMap::default(),
            allocations: FxHashMap::default(),
            getter_results: FxHashMap::default(),
            gathered: FxHashMap::default(),
            exposed: FxHashSet::default(),
            members: FxHashSet::default(),
            listening: FxHashSet::default(),
            pending_nodes: VecDeque::new(),
            pending_frames: VecDeque::new(),
            steps: 0,
            copied: 0,
            roots: vec![(Vertex::Start, "too much flows through one place to tell what it uses")],
            edges: Vec::new(),
            edge_set: FxHashSet::default(),
            warnings: Vec::new(),
        }
    }

    /// False if it gave up.
    fn run(&mut self) -> bool {
        while self.steps <= MAX_STEPS {
            if let Some(frame) = self.pending_frames.pop_front() {
                let function = &self.program.functions[self.frames[frame].function];
                for constraint in &function.constraints {
                    let place = Some((function.file, constraint.at));
                    self.constrain(
                        frame,
                        Site { vertex: Vertex::Frame(frame), place },
                        &constraint.op,
                    );
                }
            } else if let Some(node) = self.pending_nodes.pop_front() {
                self.propagate(node);
            } else {
                return true;
            }
        }
        false
    }

    fn node(&mut self, mut frame: FrameId, var: Var) -> Node {
        let value = match self.program.places[var] {
            Place::Local(function, position) => {
                while self.frames[frame].function != function {
                    // An invalid program may name a variable from outside its scope.
                    let Some(parent) = self.frames[frame].parent else { return self.unknown() };
                    frame = parent;
                }
                return self.frames[frame].first_node + position as usize;
            }
            Place::GlobalObject => Value::Object(self.global),
            Place::Scalar => Value::Scalar,
            Place::Text(name) => Value::Text(name),
            Place::Unknown => Value::Unknown,
        };
        self.constant(value)
    }

    fn constrain(&mut self, frame: FrameId, site: Site, op: &Op) {
        let site = self.sites.intern(site);
        macro_rules! nodes {
            ($($var:ident),*) => { $(let $var = self.node(frame, $var);)* };
        }
        match *op {
            Op::Copy { from, to } => {
                nodes!(from, to);
                self.flow(from, to);
            }
            Op::Object(shape, to) => {
                nodes!(to);
                let object = self.new_object(ObjectKind::Data(shape));
                self.add(to, Value::Object(object));
            }
            Op::Closure(function, to) => {
                nodes!(to);
                let closure = self.new_object(ObjectKind::Closure(function, Some(frame)));
                self.nodes[to].is_closure = true;
                self.add(to, Value::Object(closure));
            }
            Op::Load { object, key, to } => {
                nodes!(object, key, to);
                self.access_by_key(site, object, key, Action::Get(to));
            }
            Op::Store { object, key, value } => {
                nodes!(object, key, value);
                self.access_by_key(site, object, key, Action::Set(value));
            }
            Op::Spread { object, from } => {
                nodes!(object, from);
                self.access(site, from, Selector::ALL, Action::CopyTo(object));
            }
            Op::Define { object, key, accessor, function, is_own } => {
                nodes!(object, key, function);
                let value = self.constant(Value::Accessor { accessor, function, is_own });
                self.access_by_key(site, object, key, Action::Define(value));
            }
            Op::Call { callee, ref arguments, spread, to } => {
                nodes!(to);
                let arguments = arguments.iter().map(|&var| self.node(frame, var)).collect();
                let spread = spread.map(|var| self.node(frame, var));
                let call = Call { site, this: None, arguments, spread, to, is_new: false };
                match callee {
                    Callee::Function { function, this } => {
                        nodes!(function);
                        let this = this.map(|var| self.node(frame, var));
                        self.call(function, Call { this, ..call });
                    }
                    Callee::New(function) => {
                        nodes!(function);
                        self.call(function, Call { is_new: true, ..call });
                    }
                    Callee::Method { object, key } => {
                        nodes!(object, key);
                        let call = self.calls.intern(call);
                        self.access_by_key(site, object, key, Action::Call(call));
                    }
                }
            }
            Op::Keys { object, to } => {
                nodes!(object, to);
                self.access(site, object, Selector::ALL, Action::Keys(to));
            }
            Op::Concat { operand, affixes, is_exact, to } => {
                nodes!(operand, to);
                self.inspect(site, operand);
                self.listen(operand, Listener::Concat(affixes, is_exact, to));
            }
            Op::Await { value, to } => {
                nodes!(value, to);
                self.listen(value, Listener::Await(site, to));
            }
            Op::Import { specifier, to } => {
                nodes!(to);
                self.import(site, specifier, false, to);
            }
            Op::ImportAny(to) => {
                nodes!(to);
                self.import_any(site, false, to);
            }
            Op::Warn(message) => self.warn(site, message),
            Op::Inspect(value) => {
                nodes!(value);
                self.inspect(site, value);
            }
            Op::Escape(value) => {
                nodes!(value);
                self.escape(site, value);
            }
        }
    }

    fn react(&mut self, node: Node, listener: Listener, value: Value) {
        match listener {
            Listener::Flow(to) => self.add(to, value),
            Listener::Access(access) => self.begin(self.accesses.get(access), value),
            Listener::Key(object, access) => self.key(object, self.accesses.get(access), value),
            Listener::Field(lookup, object, name) | Listener::Presence(lookup, object, name) => {
                self.found(lookup, object, name, node, value)
            }
            Listener::Setter(object, name) => {
                if let Value::Accessor { accessor: Accessor::Set, function, .. } = value {
                    self.add_to_field(object, Name::SETTERS, Value::Entry(name, function));
                }
            }
            Listener::Assign(lookup) => self.assign(lookup, value),
            Listener::Parent(lookup) => self.look_in(lookup, value),
            Listener::Call(call) => self.invoke(call, value),
            Listener::Argument(call, closure, position) => {
                self.enter_for(call, closure, position, value);
            }
            Listener::Receiver(call, method) => self.method(&self.calls.get(call), method, value),
            Listener::Require(call) => self.require(&self.calls.get(call), value),
            Listener::Concat(affixes, is_exact, to) => self.concat(affixes, is_exact, to, value),
            Listener::Await(site, to) => self.settle(site, to, value),
            Listener::Inspect(site) => {
                if let Value::Export(export) = value {
                    self.use_export(site, export, UseKind::Address);
                }
            }
            Listener::Expose(site, exposure) => self.expose(site, exposure, value),
            Listener::Publish(site, name) => self.publish(site, name, value),
            Listener::Accessor(accessor, to) => {
                let function = self.constant(value);
                self.add(to, Value::Accessor { accessor, function, is_own: true });
            }
        }
    }

    /// The body of a loop is live or dead with its function.
    fn owner(&self, mut vertex: Vertex) -> Vertex {
        while let Vertex::Frame(frame) = vertex
            && let Frame { function, parent: Some(parent), .. } = self.frames[frame]
            && self.program.functions[function].kind == FunctionKind::LoopBody
        {
            vertex = Vertex::Frame(parent);
        }
        vertex
    }

    fn edge(&mut self, site: SiteId, to: Vertex, kind: UseKind, guard: Option<Vertex>) {
        let Site { vertex, place } = self.sites.get(site);
        let (from, to) = (Site { vertex: self.owner(vertex), place }, self.owner(to));
        let guard = guard.map(|guard| self.owner(guard)).filter(|&guard| guard != from.vertex);
        let edge = Edge { from, to, kind, guard };
        if from.vertex != to && self.edge_set.insert(edge) {
            self.edges.push(edge);
        }
    }

    fn warn(&mut self, site: SiteId, message: impl Into<String>) {
        self.warnings.push((self.sites.get(site).place, message.into()));
    }

    fn start_site(&mut self) -> SiteId {
        self.sites.intern(Site { vertex: Vertex::Start, place: None })
    }
}
