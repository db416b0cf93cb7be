//! Reading, writing and listing properties.
//!
//! A lookup finds a name in an object and in all its prototypes: nothing is shadowed.

use super::Solver;
use super::host::{self, HostId, Method};
use super::values::{
    Access, Action, Call, Listener, Lookup, LookupId, Node, ObjectId, ObjectKind, Selector, SiteId,
    Value,
};
use crate::formats::js::constraints::{Accessor, FunctionKind, Shape};
use crate::formats::js::names::{Name, Pattern};
use crate::ir::UseKind;

impl Solver<'_> {
    pub fn field(&mut self, object: ObjectId, name: Name) -> Node {
        if let Some(&node) = self.fields.get(&(object, name)) {
            return node;
        }
        let node = self.new_node();
        self.fields.insert((object, name), node);
        self.objects[object].fields.push((name, node));
        for position in 0..self.objects[object].watchers.len() {
            self.watch(self.objects[object].watchers[position], object, name, node);
        }
        if let (Name::PROTOTYPE, ObjectKind::Closure(function, _)) =
            (name, self.objects[object].kind)
            && self.program.functions[function].kind == FunctionKind::Plain
        {
            let prototype = self.new_object(ObjectKind::Data(Shape::Plain));
            self.add_to_field(prototype, Name::CONSTRUCTOR, Value::Object(object));
            self.add(node, Value::Object(prototype));
        }
        node
    }

    pub fn add_to_field(&mut self, object: ObjectId, name: Name, value: Value) {
        let field = self.field(object, name);
        self.add(field, value);
    }

    pub fn flow_to_field(&mut self, from: Node, object: ObjectId, name: Name) {
        let field = self.field(object, name);
        self.flow(from, field);
    }

    pub fn access(&mut self, site: SiteId, object: Node, selector: Selector, action: Action) {
        let access = self.accesses.intern(Access { site, selector, action });
        self.listen(object, Listener::Access(access));
    }

    pub fn get(&mut self, site: SiteId, object: Node, name: Name, to: Node) {
        self.access(site, object, Selector::Name(name), Action::Get(to));
    }

    pub fn access_by_key(&mut self, site: SiteId, object: Node, key: Node, action: Action) {
        let access = Access { site, selector: Selector::Name(Name::INDEX), action };
        if let (true, &[name]) = (self.nodes[key].is_name, &self.nodes[key].values[..]) {
            return self.key(object, access, name);
        }
        // Numbers are not followed everywhere, so any key may be one.
        let access = self.accesses.intern(access);
        self.listen(object, Listener::Access(access));
        self.listen(key, Listener::Key(object, access));
    }

    pub fn key(&mut self, object: Node, Access { site, action, .. }: Access, key: Value) {
        let selector = match key {
            Value::Scalar => Selector::Name(Name::INDEX),
            Value::Text(name) => Selector::Name(name),
            Value::Texts(pattern) => Selector::Pattern(pattern),
            _ => Selector::ALL,
        };
        self.access(site, object, selector, action);
    }

    /// The field that a selector writes to, and the only one but [`Name::ANY`] that a name reads.
    pub fn field_name(&self, selector: Selector) -> Name {
        match selector {
            Selector::Name(name) if ["true", "false"].contains(&&self.names[name]) => Name::INDEX,
            Selector::Name(name) => self.names.field(name),
            Selector::Pattern(_) => Name::ANY,
        }
    }

    pub fn begin(&mut self, access: Access, receiver: Value) {
        let name = self.field_name(access.selector);
        match (access.action, receiver) {
            (Action::Define(value), _) if !matches!(receiver, Value::Object(object) if object != self.global) =>
            {
                return self.begin(Access { action: Action::Set(value), ..access }, receiver);
            }
            (Action::Set(value) | Action::Define(value), Value::Object(object)) => {
                self.flow_to_field(value, object, name);
                let is_implicit = name == Name::IMPLICIT
                    || ["toString", "valueOf", "toJSON"].contains(&&self.names[name]);
                if is_implicit {
                    self.flow_to_field(value, object, Name::IMPLICIT);
                }
                if is_implicit || name == Name::PARENT {
                    self.call_implicit(access.site, object);
                }
                if let Action::Define(_) = access.action {
                    self.listen(value, Listener::Setter(object, name));
                }
                let is_hidden =
                    name == Name::PARENT || name != Name::ANY && self.names.is_hidden(name);
                if is_hidden || access.action == Action::Define(value) {
                    return;
                }
            }
            // An instance is one object with its prototype.
            (Action::Get(to), _) if name == Name::PARENT => self.add(to, receiver),
            _ => {}
        }
        if let Value::Object(_) = receiver {
            let lookup = self.lookups.intern(Lookup { access, receiver });
            return self.look_in(lookup, receiver);
        }
        // All strings have the same properties.
        let is_text = matches!(receiver, Value::Text(_) | Value::Texts(_));
        let receiver = if is_text { Value::Texts(Pattern::ANY) } else { receiver };
        self.look_in_host(Lookup { access, receiver }, receiver);
    }

    pub fn call_implicit(&mut self, site: SiteId, object: ObjectId) {
        let selector = Selector::Name(Name::IMPLICIT);
        self.begin(Access { site, selector, action: Action::CallImplicit }, Value::Object(object));
    }

    /// Goes on with a lookup in its receiver or in a prototype.
    pub fn look_in(&mut self, id: LookupId, holder: Value) {
        let lookup @ Lookup { access: Access { selector, action, .. }, .. } = self.lookups.get(id);
        let Value::Object(object) = holder else { return self.look_in_host(lookup, holder) };
        let parent = self.field(object, Name::PARENT);
        if !self.listen(parent, Listener::Parent(id)) {
            return;
        }
        if let Action::Set(_) = action {
            let setters = self.field(object, Name::SETTERS);
            self.listen(setters, Listener::Assign(id));
            return;
        }
        if let Selector::Pattern(_) = selector {
            self.objects[object].watchers.push(id);
            for position in 0..self.objects[object].fields.len() {
                let (name, node) = self.objects[object].fields[position];
                self.watch(id, object, name, node);
            }
            return self.note_computed(lookup, object);
        }
        let name = self.field_name(selector);
        // Code that is not seen is trusted to leave the built-in objects in their places.
        let is_built_in = object == self.global && HostId::named(&self.names[name]).is_some();
        let has_any = action != Action::CallImplicit && !is_built_in;
        for name in [name].into_iter().chain(has_any.then_some(Name::ANY)) {
            let field = self.field(object, name);
            self.listen(field, Listener::Field(id, object, name));
        }
        if let Some(value) = self.built_in(lookup, object, name) {
            self.deliver(lookup, name, value);
        }
    }

    fn watch(&mut self, lookup: LookupId, object: ObjectId, name: Name, field: Node) {
        let Access { selector, action, .. } = self.lookups.get(lookup).access;
        let fits = match (selector, action) {
            (_, Action::Expose(_)) => name != Name::PARENT,
            (Selector::Pattern(pattern), _) => self.names.fits(name, pattern),
            (Selector::Name(_), _) => false,
        };
        if fits {
            let listener =
                if let Action::Keys(_) = action { Listener::Presence } else { Listener::Field };
            self.listen(field, listener(lookup, object, name));
        }
    }

    /// A property that the object has from the language.
    fn built_in(&self, lookup: Lookup, object: ObjectId, name: Name) -> Option<Value> {
        let is_call = match lookup.access.action {
            Action::Get(_) => false,
            Action::Call(_) => true,
            _ => return None,
        };
        let (kind, text) = (self.objects[object].kind, &self.names[name]);
        if let Some(method) = Method::of(kind, text) {
            return Some(Value::Method(method));
        }
        match (kind, text) {
            _ if Method::is_unmodelled(kind, text) => Some(Value::Unknown),
            (_, "length" | "size") => Some(Value::Scalar),
            (ObjectKind::Closure(..) | ObjectKind::Bound(..), "name") => {
                Some(Value::Texts(Pattern::ANY))
            }
            // It may be an export of another module.
            (ObjectKind::Exports, _) => {
                let is_foreign =
                    ![Name::THEN, Name::INDEX].contains(&name) && !self.instance.has_field(name);
                HostId::named("a foreign export").filter(|_| is_foreign).map(Value::Host)
            }
            (ObjectKind::Data(Shape::Plain) | ObjectKind::Closure(..), _) => None,
            _ => (name == Name::CONSTRUCTOR || is_call && name != Name::INDEX)
                .then_some(Value::Unknown),
        }
    }

    fn look_in_host(&mut self, lookup: Lookup, holder: Value) {
        let Access { site, selector, action } = lookup.access;
        let name = self.field_name(selector);
        if let Value::Export(export) = holder {
            self.use_export(site, export, UseKind::Address);
        }
        let is_foreign = matches!(holder, Value::Unknown | Value::Host(_));
        if let Some(host) = host::anywhere(&self.names[name], self.is_glue).filter(|_| is_foreign)
            && matches!(action, Action::Get(_) | Action::Call(_))
        {
            self.deliver(lookup, name, Value::Host(host));
        }
        let text = &self.names[name];
        let is_scalar = matches!(holder, Value::Scalar | Value::Text(_) | Value::Texts(_));
        let found = match (holder, action) {
            (_, Action::CallImplicit | Action::Expose(_) | Action::Offer { .. }) => return,
            (_, Action::Set(_)) if is_scalar => return,
            (_, Action::Set(value)) => return self.store_in_host(site, holder, name, value),
            (Value::Entry(key, value), Action::Get(to)) if name == Name::INDEX => {
                if selector != Selector::Name(Name::SECOND) {
                    self.add(to, Value::Text(key));
                }
                if selector != Selector::Name(Name::FIRST) {
                    self.flow(value, to);
                }
                return;
            }
            (Value::Entry(_, value), _) => {
                self.escape(site, value);
                Value::Unknown
            }
            (Value::Scalar, Action::Get(_)) => Value::Scalar,
            (Value::Scalar, Action::Call(_)) if text.starts_with("to") => {
                Value::Method(Method::Text)
            }
            (Value::Scalar, _) => return,
            (_, Action::Call(_)) if is_scalar => host::string_method(text),
            (_, Action::Get(_)) if is_scalar && name == Name::LENGTH => Value::Scalar,
            (_, Action::Get(_)) if is_scalar => Value::Texts(Pattern::ANY),
            _ if is_scalar => return,
            (Value::Unknown, Action::Call(_)) if let Some(method) = Method::of_promises(text) => {
                Value::Method(method)
            }
            (Value::Unknown, _) => {
                for value in self.maybe_exports(site, selector) {
                    self.deliver(lookup, name, value);
                }
                Value::Unknown
            }
            _ if let Some(method) = Method::of_functions(text) => Value::Method(method),
            (Value::Host(host), Action::Get(_) | Action::Call(_)) if name == Name::ANY => {
                self.expose_host(site, host);
                Value::Unknown
            }
            (Value::Host(host), _) => host.property(text, self.global),
            _ => Value::Unknown,
        };
        // A function such as `WebAssembly.compile` does nothing with its receiver.
        if let (Value::Host(_), Value::Unknown, Action::Call(call)) =
            (lookup.receiver, found, action)
        {
            return self.call_unknown(&Call { this: None, ..self.calls.get(call) });
        }
        let is_named = matches!(selector, Selector::Name(_));
        self.deliver(lookup, if is_named { name } else { Name::ANY }, found);
    }

    /// Calls a setter, if an assignment may be to its name.
    pub fn assign(&mut self, id: LookupId, setter: Value) {
        let Lookup { access: Access { site, selector, action }, receiver } = self.lookups.get(id);
        let Action::Set(value) = action else { return };
        let Value::Entry(name, setter) = setter else { return self.escape(site, value) };
        let fits = match selector {
            Selector::Name(_) => name == Name::ANY || name == self.field_name(selector),
            Selector::Pattern(pattern) => self.names.fits(name, pattern),
        };
        if fits {
            let (this, to) = (Some(self.constant(receiver)), self.temporary(site, 0));
            let arguments = [value].into();
            self.call(setter, Call { site, this, arguments, spread: None, to, is_new: false });
        }
    }

    /// A field that a lookup concerns has got a value.
    pub fn found(&mut self, id: LookupId, object: ObjectId, name: Name, field: Node, value: Value) {
        let lookup @ Lookup { access: Access { site, action, .. }, receiver } =
            self.lookups.get(id);
        if let (Value::Export(export), ObjectKind::Exports) = (value, self.objects[object].kind) {
            self.instance.is_listed |= matches!(action, Action::Keys(_) | Action::Entries(_));
            if !matches!(action, Action::Keys(_)) {
                self.read_export(site, export);
            }
        }
        if let (Action::Get(to), true) = (action, self.nodes[field].is_listing) {
            self.nodes[to].is_listing = true;
        }
        // What the program has stored may be a function of its own that had escaped, which then
        // needs its receiver. One of the host's has no use for it.
        if let (Action::Call(call), Value::Unknown, false) = (action, value, name == Name::ANY) {
            self.add(self.receivers, receiver);
            return self.call_unknown(&Call { this: None, ..self.calls.get(call) });
        }
        let Value::Accessor { accessor, function, is_own } = value else {
            return self.deliver(lookup, name, value);
        };
        let (this, discarded) = (Some(self.constant(receiver)), self.temporary(site, 0));
        let call =
            Call { site, this, arguments: [].into(), spread: None, to: discarded, is_new: false };
        let to = match (accessor, action) {
            (_, Action::Describe(descriptor)) => {
                let name = if accessor == Accessor::Get { Name::GET } else { Name::SET };
                return self.flow_to_field(function, descriptor, name);
            }
            (_, Action::Keys(_) | Action::Expose(_)) => return self.deliver(lookup, name, value),
            (Accessor::Set, _) => return,
            (_, Action::CopyTo(_) | Action::Entries(_)) if !is_own => return,
            (_, Action::Get(to)) => to,
            _ => {
                // The getter's results go on as though they stood in the field.
                let new = || self.nodes.push(Default::default());
                let results = *self.getter_results.entry((function, receiver)).or_insert_with(new);
                self.listen(results, Listener::Field(id, object, name));
                results
            }
        };
        self.call(function, Call { to, ..call });
    }

    /// Does what an access is for, with the value of the property `name`.
    fn deliver(&mut self, Lookup { access, receiver }: Lookup, name: Name, value: Value) {
        let site = access.site;
        match access.action {
            Action::Get(to) => self.add(to, value),
            Action::Call(call) => {
                let this = Some(self.constant(receiver));
                let call = self.calls.intern(Call { this, ..self.calls.get(call) });
                let callee = self.constant(value);
                self.listen(callee, Listener::Call(call));
            }
            Action::Set(_) | Action::Define(_) => {}
            Action::Keys(to) | Action::Entries(to) => self.list(access, to, name, value),
            Action::CopyTo(object) => {
                let selector = if name == Name::ANY { Selector::ALL } else { Selector::Name(name) };
                let values = self.gather(object, name, value);
                self.access(site, object, selector, Action::Set(values));
            }
            Action::Describe(descriptor) => self.add_to_field(descriptor, Name::VALUE, value),
            Action::CallImplicit => {
                let (Value::Object(object), Value::Object(_) | Value::Export(_)) =
                    (receiver, value)
                else {
                    return;
                };
                let this = self.constant(receiver);
                self.call_from_host(site, value, Some(this));
                // It may be the method that gives an iterator.
                self.add_to_field(object, Name::INDEX, Value::Unknown);
            }
            Action::Expose(exposure) => self.expose_field(site, exposure, receiver, name, value),
            Action::Offer { namespace, is_shared } => {
                self.offer(site, namespace, is_shared, name, value);
            }
        }
    }

    /// The node for all values that go to `to` under one name.
    fn gather(&mut self, to: Node, name: Name, value: Value) -> Node {
        let new = || self.nodes.push(Default::default());
        let values = *self.gathered.entry((to, name)).or_insert_with(new);
        self.add(values, value);
        values
    }

    fn list(&mut self, access: Access, to: Node, name: Name, value: Value) {
        self.nodes[to].is_listing = true;
        let is_named = !matches!(name, Name::ANY | Name::INDEX);
        let key = if is_named { Value::Text(name) } else { Value::Texts(Pattern::ANY) };
        let item = match access.action {
            Action::Keys(_) => key,
            _ if is_named => Value::Entry(name, self.gather(to, name, value)),
            _ => {
                let pair = self.allocate(access.site, 1, ObjectKind::Data(Shape::List));
                self.add_to_field(pair, Name::INDEX, key);
                self.add_to_field(pair, Name::INDEX, value);
                Value::Object(pair)
            }
        };
        self.add(to, item);
    }
}
