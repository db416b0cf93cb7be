//! The models of built-in functions.

use super::Solver;
use super::host::{HostId, Model};
use super::values::{
    Action, Call, CallId, Listener, Node, ObjectId, ObjectKind, Selector, SiteId, Value,
};
use crate::formats::js::constraints::{Accessor, Shape};
use crate::formats::js::names::{Name, Pattern};
use crate::formats::js::warnings;

impl Solver<'_> {
    /// An object of this shape, as the result of the call.
    pub fn make(&mut self, call: &Call, shape: Shape) -> ObjectId {
        let object = self.allocate(call.site, 0, ObjectKind::Data(shape));
        self.add(call.to, Value::Object(object));
        object
    }

    /// The node for the contents of an object that the call makes.
    pub fn make_field(&mut self, call: &Call, shape: Shape, name: Name) -> Node {
        let object = self.make(call, shape);
        self.field(object, name)
    }

    /// A property of each object in a node, in the temporary for `role`.
    pub fn property(&mut self, site: SiteId, role: u8, object: Node, name: Name) -> Node {
        let to = self.temporary(site, role);
        self.get(site, object, name, to);
        to
    }

    /// The hidden fields in which an object of its shape keeps what it is given.
    pub fn contents(&self, object: ObjectId) -> &'static [Name] {
        match self.objects[object].kind {
            ObjectKind::Data(Shape::List | Shape::Set) => &[Name::INDEX],
            ObjectKind::Data(Shape::Map) => &[Name::MAP_KEYS, Name::MAP_VALUES],
            _ => &[],
        }
    }

    pub fn expose_host(&mut self, site: SiteId, host: HostId) {
        if host.path().starts_with("WebAssembly") {
            let instance = self.constant(Value::Object(self.instance.object));
            self.escape(site, instance);
        }
    }

    pub fn call_host(&mut self, id: CallId, host: HostId) {
        let call = &self.calls.get(id);
        let (site, to, scalar) = (call.site, call.to, self.constant(Value::Scalar));
        let [first, second, third] = [0, 1, 2].map(|at| call.argument(at).unwrap_or(scalar));
        match host.model() {
            // A subclass calls it on an object that is already there.
            Model::Array
            | Model::Collection(_)
            | Model::Promise
            | Model::Construct(_)
            | Model::Instance
                if !call.is_new && call.this.is_some() && host.path() != "Array.of" =>
            {
                self.expose_host(site, host);
                self.call_unknown(call);
            }
            Model::Unknown | Model::Global | Model::ImplicitKey => self.call_unknown(call),
            Model::Symbol => self.add(to, Value::Text(Name::SYMBOL)),
            Model::SharedSymbol => self.add(to, Value::Text(Name::IMPLICIT)),
            Model::Test => self.test(call),
            Model::Print => {
                call.arguments_from(0).for_each(|argument| self.show(site, argument));
                if host.path() == "JSON.stringify" && call.arguments.len() > 1 && second != scalar {
                    self.call_unknown(call);
                }
                self.add(to, Value::Texts(Pattern::ANY));
            }
            Model::Identity => {
                self.flow(first, to);
                if host.path() == "Object" {
                    self.make(call, Shape::Plain);
                }
            }
            Model::Assign => {
                for source in call.arguments_from(1) {
                    self.access(site, source, Selector::ALL, Action::CopyTo(first));
                }
                self.flow(first, to);
            }
            Model::Create => {
                let object = Value::Object(self.make(call, Shape::Plain));
                let object = self.constant(object);
                self.access(site, object, Selector::Name(Name::PARENT), Action::Set(first));
                self.define_all(site, object, second);
            }
            Model::DefineProperty => {
                let value = self.described(site, third);
                self.access_by_key(site, first, second, Action::Define(value));
                self.flow(first, to);
            }
            Model::DefineProperties => {
                self.define_all(site, first, second);
                self.flow(first, to);
            }
            Model::Describe => {
                let descriptor = self.make(call, Shape::Plain);
                self.access_by_key(site, first, second, Action::Describe(descriptor));
            }
            Model::GetPrototype => self.get(site, first, Name::PARENT, to),
            Model::SetPrototype => {
                self.access(site, first, Selector::Name(Name::PARENT), Action::Set(second));
                self.flow(first, to);
            }
            Model::Keys => self.listing(call, first, Action::Keys),
            Model::Values => self.listing(call, first, Action::Get),
            Model::Entries => self.listing(call, first, Action::Entries),
            Model::FromEntries => {
                let pairs = self.property(site, 3, first, Name::INDEX);
                let values = self.make_field(call, Shape::Plain, Name::ANY);
                self.get(site, pairs, Name::SECOND, values);
            }
            Model::Has => self.has(call, first, second),
            Model::Get => self.access_by_key(site, first, second, Action::Get(to)),
            Model::Set => self.access_by_key(site, first, second, Action::Set(third)),
            Model::Apply => self.apply(call, first, second, third),
            Model::Array => {
                let elements = self.make_field(call, Shape::List, Name::INDEX);
                call.arguments_from(0).for_each(|argument| self.flow(argument, elements));
            }
            Model::ArrayFrom => {
                let given = self.property(site, 3, first, Name::INDEX);
                let elements = self.make_field(call, Shape::List, Name::INDEX);
                self.flow(given, elements);
                let arguments = [given, scalar].into();
                self.call(
                    second,
                    Call {
                        this: Some(third),
                        arguments,
                        spread: None,
                        to: elements,
                        ..call.clone()
                    },
                );
            }
            Model::Collection(shape) => {
                let (object, given) =
                    (self.make(call, shape), self.property(site, 3, first, Name::INDEX));
                let given = match shape {
                    Shape::Map => self.property(site, 4, given, Name::INDEX),
                    _ => given,
                };
                self.contents(object)
                    .iter()
                    .for_each(|&name| self.flow_to_field(given, object, name));
            }
            Model::Promise => {
                let result = self.make_field(call, Shape::Promise, Name::RESULT);
                let arguments = [self.constant(Value::Resolver(result)), self.unknown()];
                let discarded = self.temporary(site, 0);
                self.call_back(site, first, &arguments, discarded);
            }
            Model::Resolve | Model::Race | Model::All => self.promise_of(call, host.model(), first),
            Model::Evaluate => {
                self.warn(site, warnings::GENERATED_CODE);
                let global = self.constant(Value::Object(self.global));
                self.escape(site, global);
                self.call_unknown(call);
            }
            Model::Require => _ = self.listen(first, Listener::Require(id)),
            Model::CreateRequire => self.add_host(to, "require"),
            Model::Instantiate | Model::Instance | Model::Load => {
                let is_promised = host.model() != Model::Instance;
                let to = if is_promised {
                    self.make_field(call, Shape::Promise, Name::RESULT)
                } else {
                    to
                };
                self.add(to, Value::Object(self.instance.object));
                self.instantiate(site, if host.model() == Model::Load { first } else { second });
            }
            Model::Construct(path) => {
                call.arguments_from(0).for_each(|argument| self.escape(site, argument));
                self.add_host(to, path);
            }
            Model::Wrap | Model::CallByName => {
                let (key, module) = (self.temporary(site, 3), self.unknown());
                let affixes = Pattern { prefix: self.names.intern("_"), suffix: Name::EMPTY };
                self.listen(first, Listener::Concat(affixes, true, key));
                let action =
                    if host.model() == Model::Wrap { Action::Get(to) } else { Action::Call(id) };
                self.access_by_key(site, module, key, action);
            }
            Model::Foreign => self.call_unknown(&Call { this: None, ..call.clone() }),
            Model::Register => self.escape(site, second),
            Model::StartWasi => self.start_wasi(call, first),
        }
    }

    pub fn add_host(&mut self, to: Node, path: &str) {
        self.add(to, HostId::named(path).map_or(Value::Unknown, Value::Host));
    }

    pub fn test(&mut self, call: &Call) {
        call.arguments_from(0).for_each(|argument| self.inspect(call.site, argument));
        self.add(call.to, Value::Scalar);
    }

    pub fn has(&mut self, call: &Call, object: Node, key: Node) {
        // In a loop over properties, it asks only about those that are there.
        if !self.is_in_loop(call.site) {
            let found = self.temporary(call.site, 3);
            self.access_by_key(call.site, object, key, Action::Get(found));
            self.inspect(call.site, found);
        }
        self.add(call.to, Value::Scalar);
    }

    pub fn apply(&mut self, call: &Call, function: Node, this: Node, list: Node) {
        let spread = Some(self.property(call.site, 5, list, Name::INDEX));
        self.call(
            function,
            Call { this: Some(this), arguments: [].into(), spread, ..call.clone() },
        );
    }

    fn listing(&mut self, call: &Call, object: Node, action: fn(Node) -> Action) {
        let list = self.make(call, Shape::List);
        let items = self.field(list, Name::INDEX);
        self.access(call.site, object, Selector::ALL, action(items));
        self.note_listing(list, object);
    }

    /// What property descriptors put into their fields.
    fn described(&mut self, site: SiteId, descriptor: Node) -> Node {
        let value = self.property(site, 6, descriptor, Name::VALUE);
        for (role, name, accessor) in [(7, Name::GET, Accessor::Get), (8, Name::SET, Accessor::Set)]
        {
            let functions = self.property(site, role, descriptor, name);
            self.listen(functions, Listener::Accessor(accessor, value));
        }
        value
    }

    fn define_all(&mut self, site: SiteId, object: Node, descriptors: Node) {
        let (descriptor, keys) = (self.temporary(site, 3), self.temporary(site, 4));
        self.access(site, descriptors, Selector::ALL, Action::Get(descriptor));
        self.access(site, descriptors, Selector::ALL, Action::Keys(keys));
        let value = self.described(site, descriptor);
        self.access_by_key(site, object, keys, Action::Define(value));
    }

    fn promise_of(&mut self, call: &Call, model: Model, given: Node) {
        let mut to = self.make_field(call, Shape::Promise, Name::RESULT);
        if model == Model::All {
            let list = self.allocate(call.site, 0, ObjectKind::Data(Shape::List));
            self.add(to, Value::Object(list));
            to = self.field(list, Name::INDEX);
        }
        let awaited = if model == Model::Resolve {
            given
        } else {
            self.property(call.site, 3, given, Name::INDEX)
        };
        self.listen(awaited, Listener::Await(call.site, to));
    }
}
