//! Sets of values that only grow, and tell their listeners when they do.

use smallvec::SmallVec;

use super::Solver;
use super::values::{Listener, Node, Object, ObjectId, ObjectKind, SiteId, Value};
use crate::formats::js::constraints::Shape;
use crate::formats::js::names::{Name, Pattern};

/// With more objects, all those in a node escape, and further strings count as any string.
const MAX_OBJECTS: u32 = 64;
const MAX_TEXTS: u32 = 32;
/// Up to this many values, searching is quicker than hashing.
const SEARCHED: usize = 8;

#[derive(Default)]
pub struct NodeData {
    pub values: SmallVec<[Value; 1]>,
    /// Each with the number of values that it has seen.
    listeners: SmallVec<[(Listener, u32); 1]>,
    /// The listeners before this one have seen all values.
    first_behind: u32,
    objects: u32,
    texts: u32,
    has_overflowed: bool,
    is_pending: bool,
    /// It lists an object's properties, so it may hold any number of names.
    pub is_listing: bool,
    /// It holds one name and nothing else.
    pub is_name: bool,
    /// It holds a function literal and nothing else.
    pub is_closure: bool,
}

impl NodeData {
    pub fn has_listeners(&self) -> bool {
        !self.listeners.is_empty()
    }
}

impl Solver<'_> {
    pub fn new_node(&mut self) -> Node {
        self.nodes.push(NodeData::default())
    }

    /// Nothing may be added to the result.
    pub fn constant(&mut self, value: Value) -> Node {
        if let Some(&node) = self.constants.get(&value) {
            return node;
        }
        let node = self.new_node();
        self.nodes[node].values.push(value);
        self.nodes[node].is_name = matches!(value, Value::Text(_));
        self.constants.insert(value, node);
        node
    }

    pub fn unknown(&mut self) -> Node {
        self.constant(Value::Unknown)
    }

    /// A node for the model of a built-in function. `role` tells apart those of one site.
    pub fn temporary(&mut self, site: SiteId, role: u8) -> Node {
        *self
            .temporaries
            .entry((site, role))
            .or_insert_with(|| self.nodes.push(NodeData::default()))
    }

    pub fn new_object(&mut self, kind: ObjectKind) -> ObjectId {
        let object = self.objects.push(Object::new(kind));
        if kind == ObjectKind::Data(Shape::Map) {
            // Iterating over a map gives pairs.
            let pair = self.new_object(ObjectKind::Data(Shape::List));
            self.add_to_field(object, Name::INDEX, Value::Object(pair));
            for part in [Name::MAP_KEYS, Name::MAP_VALUES] {
                let part = self.field(object, part);
                self.flow_to_field(part, pair, Name::INDEX);
            }
        }
        object
    }

    /// The object that a built-in function makes at this site.
    pub fn allocate(&mut self, site: SiteId, role: u8, kind: ObjectKind) -> ObjectId {
        if let Some(&object) = self.allocations.get(&(site, role, kind)) {
            return object;
        }
        let object = self.new_object(kind);
        self.allocations.insert((site, role, kind), object);
        object
    }

    pub fn add(&mut self, node: Node, value: Value) {
        let value = if self.is_lost(value) { Value::Unknown } else { value };
        let data = &mut self.nodes[node];
        let is_there = match data.values.len() <= SEARCHED {
            true => data.values.contains(&value),
            false => self.members.contains(&(node, value)),
        };
        if is_there {
            return;
        }
        match value {
            Value::Texts(Pattern::ANY) | Value::Scalar | Value::Unknown | Value::Export(_) => {}
            Value::Text(_) | Value::Entry(..) if data.is_listing => {}
            Value::Text(_) | Value::Texts(_) if data.texts == MAX_TEXTS => {
                return self.add(node, Value::Texts(Pattern::ANY));
            }
            Value::Text(_) | Value::Texts(_) => data.texts += 1,
            _ if data.objects == MAX_OBJECTS => {
                let earlier =
                    if data.has_overflowed { SmallVec::new() } else { data.values.clone() };
                data.has_overflowed = true;
                earlier.into_iter().chain([value]).for_each(|value| self.lose(value));
                return self.add(node, Value::Unknown);
            }
            _ => data.objects += 1,
        }
        data.values.push(value);
        if data.values.len() > SEARCHED {
            let first_new =
                if data.values.len() == SEARCHED + 1 { 0 } else { data.values.len() - 1 };
            self.members.extend(data.values[first_new..].iter().map(|&value| (node, value)));
        }
        data.first_behind = 0;
        self.schedule(node);
    }

    fn is_lost(&self, value: Value) -> bool {
        matches!(value, Value::Object(object) if self.objects[object].is_lost)
    }

    /// Stops following a value.
    fn lose(&mut self, value: Value) {
        if let Value::Text(_) | Value::Export(_) = value {
            return;
        }
        let (site, lost) = (self.start_site(), self.constant(value));
        self.escape(site, lost);
        if let Value::Object(object) = value {
            self.objects[object].is_lost = object != self.global;
        }
    }

    /// False if the listener is there already.
    pub fn listen(&mut self, node: Node, listener: Listener) -> bool {
        self.steps += 1;
        let is_new = self.listening.insert((node, listener));
        if is_new {
            self.nodes[node].listeners.push((listener, 0));
            self.schedule(node);
        }
        is_new
    }

    pub fn flow(&mut self, from: Node, to: Node) {
        self.listen(from, Listener::Flow(to));
    }

    fn schedule(&mut self, node: Node) {
        let data = &mut self.nodes[node];
        if !data.is_pending && !data.values.is_empty() && !data.listeners.is_empty() {
            data.is_pending = true;
            self.pending_nodes.push_back(node);
        }
    }

    pub fn propagate(&mut self, node: Node) {
        let data = &mut self.nodes[node];
        let (listeners, values) = (data.listeners.len(), data.values.len());
        data.is_pending = false;
        for position in
            std::mem::replace(&mut data.first_behind, listeners as u32) as usize..listeners
        {
            let (listener, seen) = &mut self.nodes[node].listeners[position];
            let (listener, seen) = (*listener, std::mem::replace(seen, values as u32));
            let new = seen as usize..if let Listener::Presence(..) = listener { 1 } else { values };
            self.steps += new.len();
            for value in new {
                self.react(node, listener, self.nodes[node].values[value]);
            }
        }
    }

    /// What an operand makes of a sum or a template.
    pub fn concat(&mut self, affixes: Pattern, is_exact: bool, to: Node, operand: Value) {
        let sum = match operand {
            Value::Scalar if affixes == Pattern::ANY => Value::Scalar,
            // A computed name is not extended again, or a loop would make names without end.
            Value::Text(name)
                if is_exact
                    && name.index() < self.instance.given_names
                    && !self.names.is_hidden(name) =>
            {
                let text =
                    [affixes.prefix, name, affixes.suffix].map(|it| &self.names[it]).concat();
                Value::Text(self.names.intern(&text))
            }
            _ => Value::Texts(affixes),
        };
        self.add(to, sum);
    }
}
