//! Values that reach code which is not seen.

use super::Solver;
use super::host::HostId;
use super::values::{
    Access, Action, Call, Context, Exposure, Listener, Node, ObjectId, ObjectKind, Selector, Site,
    SiteId, Value, Vertex,
};
use crate::formats::js::constraints::{Accessor, FunctionKind};
use crate::formats::js::names::Name;
use crate::formats::js::{is_bindgen_name, warnings};
use crate::ir::UseKind;

pub const ESCAPED: Exposure = Exposure::Escaped(Context::Shared);

/// With these, an app reaches Emscripten's exports by their names, which it lists with `--root`.
const CALLERS_BY_NAME: [&str; 4] = ["ccall", "cwrap", "getCFunc", "createExportWrapper"];

impl Solver<'_> {
    pub fn escape(&mut self, site: SiteId, node: Node) {
        self.listen(node, Listener::Expose(site, ESCAPED));
    }

    pub fn show(&mut self, site: SiteId, node: Node) {
        self.listen(node, Listener::Expose(site, Exposure::Shown));
    }

    pub fn inspect(&mut self, site: SiteId, node: Node) {
        self.listen(node, Listener::Inspect(site));
    }

    pub fn expose(&mut self, site: SiteId, exposure: Exposure, value: Value) {
        match (value, exposure) {
            (Value::Export(export), _) => self.use_export(site, export, UseKind::Address),
            (Value::Text(text), _) => self.note_exposed_text(site, text),
            (Value::Object(object), _) => self.expose_object(site, exposure, object),
            (Value::Entry(_, node), _)
            | (Value::Accessor { function: node, .. }, Exposure::Escaped(_)) => {
                self.listen(node, Listener::Expose(site, exposure));
            }
            (Value::Resolver(result), Exposure::Escaped(_)) => self.add(result, Value::Unknown),
            (Value::Host(host), Exposure::Escaped(_)) => self.expose_host(site, host),
            _ => {}
        }
    }

    fn expose_object(&mut self, site: SiteId, exposure: Exposure, object: ObjectId) {
        let (kind, vertex) = (self.objects[object].kind, Vertex::Exposed(object, exposure));
        match (kind, exposure) {
            (ObjectKind::Closure(..) | ObjectKind::Bound(..), Exposure::Shown) => return,
            // Other glue finds them again by their names.
            (ObjectKind::Exports, _) if self.is_glue => return,
            (ObjectKind::Exports, _) => self.warn(site, warnings::EXPORTS_ESCAPE),
            _ => {}
        }
        self.edge(site, vertex, UseKind::Address, None);
        if !self.exposed.insert((object, exposure)) {
            return;
        }
        let site = self.sites.intern(Site { vertex, ..self.sites.get(site) });
        let access = Access { site, selector: Selector::ALL, action: Action::Expose(exposure) };
        self.begin(access, Value::Object(object));
        let Exposure::Escaped(context) = exposure else { return };
        if kind != ObjectKind::Exports {
            self.add_to_field(object, Name::ANY, Value::Unknown);
        }
        match kind {
            ObjectKind::Closure(function, _) => {
                let is_plain = self.program.functions[function].kind == FunctionKind::Plain;
                if is_plain && !matches!(context, Context::StandsFor(_)) {
                    self.field(object, Name::PROTOTYPE);
                }
                let call = self.host_call(site, None);
                self.enter(&call, object, context, None);
            }
            ObjectKind::Bound(..) => self.call_from_host(site, Value::Object(object), None),
            // The host may put values into a collection, and settle a promise with what it likes.
            ObjectKind::Data(_) | ObjectKind::Exports => {
                for name in self.contents(object) {
                    self.add_to_field(object, *name, Value::Unknown);
                }
            }
        }
    }

    pub fn expose_field(
        &mut self,
        site: SiteId,
        exposure: Exposure,
        receiver: Value,
        name: Name,
        value: Value,
    ) {
        match (exposure, value) {
            (Exposure::Escaped(_), _) => self.publish(site, name, value),
            (_, Value::Accessor { accessor: Accessor::Get, function, is_own: true }) => {
                let (this, to) = (Some(self.constant(receiver)), self.temporary(site, 2));
                self.show(site, to);
                let arguments = [].into();
                self.call(
                    function,
                    Call { site, this, arguments, spread: None, to, is_new: false },
                );
            }
            // A method under a key of the host's may say how to print the object.
            (_, Value::Object(object))
                if name == Name::ANY
                    && matches!(self.objects[object].kind, ObjectKind::Closure(..)) =>
            {
                self.expose(site, ESCAPED, value);
            }
            _ => self.expose(site, exposure, value),
        }
    }

    /// Lets a value escape under a name. In glue, `--root` decides about what stands for an export.
    pub fn publish(&mut self, site: SiteId, name: Name, value: Value) {
        let (text, export) = (&self.names[name], self.instance.export_named(name));
        let context = match (export, value) {
            _ if !self.is_glue => Context::Shared,
            _ if CALLERS_BY_NAME.contains(&text) => return,
            (Some(own), Value::Export(export)) if own == export => return,
            (_, Value::Accessor { function, .. }) => {
                self.listen(function, Listener::Publish(site, name));
                return;
            }
            _ if self.is_in_bindgens_glue(value) && !is_bindgen_name(text) => Context::Wrapper,
            (Some(export), _) if text.starts_with('_') => Context::StandsFor(export),
            _ => Context::Shared,
        };
        self.expose(site, Exposure::Escaped(context), value);
    }

    fn is_in_bindgens_glue(&self, value: Value) -> bool {
        let Value::Object(object) = value else { return false };
        matches!(self.objects[object].kind, ObjectKind::Closure(function, _)
            if self.is_bindgens(self.program.functions[function].file))
    }

    pub fn store_in_host(&mut self, site: SiteId, holder: Value, name: Name, value: Node) {
        // The global object keeps its own fields. A page may call the app's, and the host calls
        // event handlers.
        let file = self.sites.get(site).place.map(|(file, _)| &self.program.files[file]);
        let is_private = holder == Value::Host(HostId::global())
            && file.is_some_and(|file| file.script.is_in_package())
            && !self.names[name].starts_with("on");
        if !is_private {
            self.listen(value, Listener::Publish(site, name));
        }
    }
}
