//! Calls, and the frames that they enter.

use super::Solver;
use super::nodes::NodeData;
use super::values::{
    Action, Call, CallId, Context, Frame, FrameId, Listener, Node, ObjectId, ObjectKind, Selector,
    SiteId, Value, Vertex,
};
use crate::formats::js::constraints::{FunctionId, FunctionKind, Shape};
use crate::formats::js::names::Name;
use crate::ir::UseKind;

/// A function with more constraints than this is not copied for each name.
const MAX_COPIED_SIZE: usize = 600;
/// Nor is any, once this many have been copied in all.
const MAX_COPIED: usize = 300_000;
/// Arguments that `bind` has put further back than this lose their positions.
const MAX_POSITIONS: usize = 24;

/// The roles of the temporaries that hold what `bind` was given, one for each position.
const BOUND_ARGUMENTS: u8 = 128;

impl Solver<'_> {
    pub fn call(&mut self, callee: Node, call: Call) {
        let call = self.calls.intern(call);
        self.listen(callee, Listener::Call(call));
    }

    /// A call without a receiver, as a built-in function makes it.
    pub fn call_back(&mut self, site: SiteId, callee: Node, arguments: &[Node], to: Node) {
        let arguments = arguments.into();
        self.call(callee, Call { site, this: None, arguments, spread: None, to, is_new: false });
    }

    /// A call with any arguments, whose result escapes.
    pub fn host_call(&mut self, site: SiteId, this: Option<Node>) -> Call {
        let (to, unknown) = (self.temporary(site, 1), self.unknown());
        self.escape(site, to);
        let this = this.or(Some(self.receivers));
        Call { site, this, arguments: [].into(), spread: Some(unknown), to, is_new: false }
    }

    pub fn call_from_host(&mut self, site: SiteId, callee: Value, this: Option<Node>) {
        let (callee, call) = (self.constant(callee), self.host_call(site, this));
        self.call(callee, call);
    }

    pub fn call_unknown(&mut self, call: &Call) {
        call.arguments_from(0).chain(call.this).for_each(|node| self.escape(call.site, node));
        self.add(call.to, Value::Unknown);
    }

    pub fn invoke(&mut self, id: CallId, callee: Value) {
        let call = self.calls.get(id);
        match callee {
            Value::Object(object) => match self.objects[object].kind {
                ObjectKind::Closure(function, _) => self.invoke_closure(call, object, function),
                ObjectKind::Bound(site, count) => self.invoke_bound(call, object, site, count),
                _ => {}
            },
            // A global function gets no receiver that is worth having.
            Value::Unknown
                if call.this == self.constants.get(&Value::Object(self.global)).copied() =>
            {
                self.call_unknown(&Call { this: None, ..call });
            }
            Value::Unknown => self.call_unknown(&call),
            Value::Export(export) => self.call_export(&call, export),
            Value::Host(host) => self.call_host(id, host),
            Value::Method(method) => {
                let this = call.this.unwrap_or_else(|| self.constant(Value::Scalar));
                self.listen(this, Listener::Receiver(id, method));
            }
            Value::Resolver(result) => {
                if let Some(value) = call.argument(0) {
                    self.listen(value, Listener::Await(call.site, result));
                }
            }
            _ => {}
        }
    }

    fn invoke_closure(&mut self, mut call: Call, closure: ObjectId, function: FunctionId) {
        if call.is_new {
            let instances = self.field(closure, Name::PROTOTYPE);
            self.flow(instances, call.to);
            call.this = Some(instances);
        }
        let function = &self.program.functions[function];
        let named = call.arguments.iter().position(|&it| self.nodes[it].is_name);
        let position = function.key_param.or(named).filter(|&it| it < function.params.len());
        let argument = position.and_then(|it| Some((u8::try_from(it).ok()?, call.argument(it)?)));
        let Some((position, argument)) = argument.filter(|_| function.size <= MAX_COPIED_SIZE)
        else {
            self.enter(&call, closure, Context::Shared, None);
            return;
        };
        // The function runs even if the argument is `undefined`, which is not a value here.
        if !self.nodes[argument].is_name {
            self.enter(&call, closure, Context::Shared, Some(position));
        }
        let call = self.calls.intern(call);
        self.listen(argument, Listener::Argument(call, closure, position));
    }

    pub fn enter_for(&mut self, call: CallId, closure: ObjectId, position: u8, value: Value) {
        let ObjectKind::Closure(function, _) = self.objects[closure].kind else { return };
        let (function, own) =
            (&self.program.functions[function], Context::Argument(position, value));
        let is_worthwhile = match value {
            Value::Text(name) => function.key_param.is_some() || self.instance.is_named(name),
            Value::Entry(..) => true,
            _ => false,
        };
        let is_copied = self.frame_ids.contains_key(&(closure, own));
        let gets_copy = is_copied || is_worthwhile && self.copied < MAX_COPIED;
        if gets_copy && !is_copied {
            self.copied += function.size;
        }
        let context = if gets_copy { own } else { Context::Shared };
        let frame = self.enter(&self.calls.get(call), closure, context, Some(position));
        let param = self.node(frame, function.params[usize::from(position)]);
        self.add(param, value);
    }

    /// Passes all arguments but the one at `except`.
    pub fn enter(
        &mut self,
        call: &Call,
        closure: ObjectId,
        context: Context,
        except: Option<u8>,
    ) -> FrameId {
        let frame = self.frame(closure, context);
        let Frame { function, parent, .. } = self.frames[frame];
        let function = &self.program.functions[function];
        // A helper that calls what it is given keeps only the closures that live code makes.
        let maker = parent.filter(|&maker| !self.is_within(call.site, maker));
        self.edge(call.site, Vertex::Frame(frame), UseKind::Call, maker.map(Vertex::Frame));
        for (position, &param) in function.params.iter().enumerate() {
            let is_passed = except.map(usize::from) != Some(position);
            if let Some(argument) = call.argument(position).filter(|_| is_passed) {
                let param = self.node(frame, param);
                self.flow(argument, param);
            }
        }
        let lists = [(function.rest, function.params.len()), (function.arguments, 0)];
        for (list, first) in lists.into_iter().filter_map(|(var, first)| Some((var?, first))) {
            let list = self.node(frame, list);
            let Some(&Value::Object(list)) = self.nodes[list].values.first() else { continue };
            call.arguments_from(first).for_each(|it| self.flow_to_field(it, list, Name::INDEX));
        }
        if let Some(this) = function.this.map(|this| self.node(frame, this)) {
            match call.this {
                Some(receiver) => self.flow(receiver, this),
                None if !function.is_strict => self.add(this, Value::Object(self.global)),
                None => {}
            }
        }
        if let Some(result) = function.result.map(|result| self.node(frame, result)) {
            self.flow(result, call.to);
        }
        frame
    }

    /// Whether a frame has certainly run when this site does, or is a file's and not worth asking.
    fn is_within(&self, site: SiteId, outer: FrameId) -> bool {
        let Vertex::Frame(frame) = self.sites.get(site).vertex else {
            return self.frames[outer].parent.is_none();
        };
        let mut enclosing = std::iter::successors(Some(frame), |&it| self.frames[it].parent);
        self.frames[outer].parent.is_none() || enclosing.any(|frame| frame == outer)
    }

    pub fn frame(&mut self, closure: ObjectId, context: Context) -> FrameId {
        if let Some(&frame) = self.frame_ids.get(&(closure, context)) {
            return frame;
        }
        let ObjectKind::Closure(id, parent) = self.objects[closure].kind else {
            unreachable!("only a closure is entered");
        };
        let (function, first_node) = (&self.program.functions[id], self.nodes.next_idx());
        self.steps += function.locals as usize;
        self.nodes.extend((0..function.locals).map(|_| NodeData::default()));
        let frame = self.frames.push(Frame { function: id, parent, context, first_node });
        self.frame_ids.insert((closure, context), frame);
        self.pending_frames.push_back(frame);
        for list in function.rest.into_iter().chain(function.arguments) {
            let (list, object) =
                (self.node(frame, list), self.new_object(ObjectKind::Data(Shape::List)));
            self.add(list, Value::Object(object));
        }
        frame
    }

    pub fn bind(&mut self, call: &Call, function: Value) {
        let count = call.arguments.len().saturating_sub(1);
        if call.spread.is_some() || count > MAX_POSITIONS {
            return self.call_unknown(call);
        }
        let bound = self.allocate(call.site, 0, ObjectKind::Bound(call.site, count as u8));
        self.add_to_field(bound, Name::BOUND_FUNCTION, function);
        for (position, &argument) in (0..).zip(call.arguments.iter()) {
            let slot = match position {
                0 => self.field(bound, Name::BOUND_THIS),
                _ => self.temporary(call.site, BOUND_ARGUMENTS + position - 1),
            };
            self.flow(argument, slot);
        }
        self.add(call.to, Value::Object(bound));
    }

    fn invoke_bound(&mut self, call: Call, bound: ObjectId, site: SiteId, count: u8) {
        let leading = (0..count).map(|position| self.temporary(site, BOUND_ARGUMENTS + position));
        let arguments = leading.chain(call.arguments.iter().copied()).collect();
        let this = Some(self.field(bound, Name::BOUND_THIS));
        let (function, call) =
            (self.field(bound, Name::BOUND_FUNCTION), Call { this, arguments, ..call });
        if count > 0 && call.arguments.len() > MAX_POSITIONS {
            self.escape(call.site, function);
            return self.call_unknown(&call);
        }
        self.call(function, call);
    }

    /// Gives `to` what awaiting the value gives.
    pub fn settle(&mut self, site: SiteId, to: Node, value: Value) {
        let Value::Object(object) = value else { return self.add(to, value) };
        if self.objects[object].kind == ObjectKind::Data(Shape::Promise) {
            let result = self.field(object, Name::RESULT);
            return self.flow(result, to);
        }
        self.add(to, value);
        if self.objects[object].kind == ObjectKind::Data(Shape::Plain) {
            let arguments = [self.constant(Value::Resolver(to)), self.unknown()].into();
            let to = self.temporary(site, 0);
            let call = Call { site, this: None, arguments, spread: None, to, is_new: false };
            let (thenable, call) = (self.constant(value), self.calls.intern(call));
            self.access(site, thenable, Selector::Name(Name::THEN), Action::Call(call));
        }
    }

    pub fn is_in_loop(&self, site: SiteId) -> bool {
        matches!(self.sites.get(site).vertex, Vertex::Frame(frame)
            if self.program.functions[self.frames[frame].function].kind == FunctionKind::LoopBody)
    }
}
