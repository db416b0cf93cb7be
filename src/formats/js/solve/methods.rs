//! The models of the methods of functions, collections and promises.

use super::Solver;
use super::host::Method;
use super::values::{Call, Listener, Node, ObjectId, ObjectKind, Value};
use crate::formats::js::constraints::Shape;
use crate::formats::js::names::{Name, Pattern};

impl Solver<'_> {
    pub fn method(&mut self, call: &Call, method: Method, receiver: Value) {
        let (this, scalar) = (self.constant(receiver), self.constant(Value::Scalar));
        let [first, second] = [0, 1].map(|at| call.argument(at).unwrap_or(scalar));
        match (method, receiver) {
            (Method::Call, _) => {
                let arguments = call.arguments.get(1..).unwrap_or_default().into();
                self.call(this, Call { this: Some(first), arguments, ..call.clone() });
            }
            (Method::Apply, _) => self.apply(call, this, first, second),
            (Method::Bind, _) => self.bind(&Call { this: Some(this), ..call.clone() }, receiver),
            (Method::HasOwn, _) => self.has(call, this, first),
            (Method::Text, _) => {
                self.inspect(call.site, this);
                self.add(call.to, Value::Texts(Pattern::ANY));
            }
            (Method::Same, _) => self.add(call.to, receiver),
            (Method::Test, _) => self.test(call),
            (Method::Join, _) => {
                self.show(call.site, this);
                self.add(call.to, Value::Texts(Pattern::ANY));
            }
            (Method::Then | Method::Catch, Value::Object(promise))
                if self.objects[promise].kind == ObjectKind::Data(Shape::Promise) =>
            {
                let result = self.field(promise, Name::RESULT);
                self.then(call, method, result, first, second);
            }
            (Method::Then | Method::Catch, _) => {
                self.escape(call.site, this);
                let result = self.unknown();
                self.then(call, method, result, first, second);
            }
            (_, Value::Object(object)) => self.collection_method(call, method, object),
            (_, Value::Scalar) => {}
            _ => self.call_unknown(&Call { this: Some(this), ..call.clone() }),
        }
    }

    fn then(&mut self, call: &Call, method: Method, value: Node, first: Node, second: Node) {
        let (site, error) = (call.site, self.unknown());
        let (returned, next) =
            (self.temporary(site, 9), self.make_field(call, Shape::Promise, Name::RESULT));
        self.listen(returned, Listener::Await(site, next));
        let on_error = if method == Method::Then { second } else { first };
        self.call_back(site, on_error, &[error], returned);
        if method == Method::Then {
            self.call_back(site, first, &[value], returned);
        }
        if method == Method::Catch || !self.nodes[first].is_closure {
            self.flow(value, next);
        }
    }

    fn collection_method(&mut self, call: &Call, method: Method, object: ObjectId) {
        let (site, to, receiver) = (call.site, call.to, Value::Object(object));
        let (this, scalar) = (self.constant(receiver), self.constant(Value::Scalar));
        let [first, second] = [0, 1].map(|at| call.argument(at).unwrap_or(scalar));
        let items = self.temporary(site, 10);
        self.get(site, this, Name::INDEX, items);
        let (values, keys) = match self.objects[object].kind {
            ObjectKind::Data(Shape::Map) => {
                (self.field(object, Name::MAP_VALUES), self.field(object, Name::MAP_KEYS))
            }
            ObjectKind::Data(Shape::Set) => (items, items),
            _ => (items, scalar),
        };
        let for_each = |to| Call {
            this: Some(second),
            arguments: [values, keys, this].into(),
            spread: None,
            to,
            ..call.clone()
        };
        match method {
            Method::Take | Method::MapGet => self.flow(values, to),
            Method::Insert => {
                call.arguments_from(0).for_each(|it| self.flow_to_field(it, object, Name::INDEX));
                self.add(to, receiver);
                self.add(to, Value::Scalar);
            }
            Method::Search | Method::Filter => {
                let verdict = self.temporary(site, 11);
                self.inspect(site, verdict);
                self.call(first, for_each(verdict));
                self.flow(if method == Method::Filter { this } else { values }, to);
                self.add(to, Value::Scalar);
            }
            Method::Map => {
                let results = self.make_field(call, Shape::List, Name::INDEX);
                self.call(first, for_each(results));
            }
            Method::Reduce => {
                self.flow(call.argument(1).unwrap_or(items), to);
                self.call_back(site, first, &[to, items, scalar, this], to);
            }
            Method::Sort => {
                let discarded = self.temporary(site, 0);
                self.call_back(site, first, &[items, items], discarded);
                self.add(to, receiver);
            }
            Method::Concat => {
                let all = self.make_field(call, Shape::List, Name::INDEX);
                self.flow(items, all);
                for argument in call.arguments_from(0) {
                    self.flow(argument, all);
                    self.get(site, argument, Name::INDEX, all);
                }
            }
            Method::Pairs => {
                let pairs = self.make_field(call, Shape::List, Name::INDEX);
                let pair = self.allocate(site, 1, ObjectKind::Data(Shape::List));
                self.add(pairs, Value::Object(pair));
                [keys, values].into_iter().for_each(|it| self.flow_to_field(it, pair, Name::INDEX));
            }
            Method::Next | Method::Throw => {
                match method {
                    Method::Next => self.flow_to_field(first, object, Name::SENT),
                    _ => self.escape(site, first),
                }
                let step = self.make(call, Shape::Plain);
                self.flow_to_field(items, step, Name::VALUE);
                // The generator may be asynchronous.
                let promised = self.make_field(call, Shape::Promise, Name::RESULT);
                self.add(promised, Value::Object(step));
            }
            Method::MapSet => {
                self.flow_to_field(first, object, Name::MAP_KEYS);
                self.flow_to_field(second, object, Name::MAP_VALUES);
                self.add(to, receiver);
            }
            Method::MapKeys | Method::MapValues => {
                let listed = self.make_field(call, Shape::List, Name::INDEX);
                self.flow(if method == Method::MapKeys { keys } else { values }, listed);
            }
            _ => self.call_unknown(call),
        }
    }
}
