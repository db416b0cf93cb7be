//! The WebAssembly module as JavaScript sees it.
//!
//! Any instantiation may be of this module or of another, so it counts as both.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Solver;
use super::exposure::ESCAPED;
use super::modules::base_name;
use super::values::{
    Access, Action, Call, Context, Lookup, Node, ObjectId, ObjectKind, Selector, Site, SiteId,
    Value, Vertex,
};
use crate::formats::js::constraints::{FileId, Program, Shape};
use crate::formats::js::names::{Name, Names, Pattern};
use crate::formats::js::{is_bindgen_name, warnings};
use crate::formats::script::Interface;
use crate::ir::UseKind;

/// How a module starts in Base64.
const EMBEDDED_MODULE: &str = "AGFzbQ";

pub struct Instance<'p> {
    interface: &'p Interface,
    /// Both the instance, and the pair of it and its module.
    pub object: ObjectId,
    exports: ObjectId,
    /// The name of each export.
    names: Vec<Name>,
    fields: FxHashSet<Name>,
    /// By their names, and by those that Emscripten gives them.
    by_name: FxHashMap<Name, u32>,
    /// The names that may come to select an export.
    selecting: FxHashSet<Name>,
    imported_fields: FxHashSet<Name>,
    /// How many names there are before any is computed.
    pub given_names: usize,
    pub is_bindgen: bool,
    /// Some code goes through the names of the exports.
    pub is_listed: bool,
    /// The scripts name several modules.
    has_company: bool,
    /// Each with its import object.
    instantiations: Vec<(SiteId, Node)>,
    offered: usize,
    /// The lookups by a computed name, with the objects that they look in.
    computed: Vec<(Access, ObjectId)>,
    /// Each export whose name may be printed, with where.
    shown: Vec<(SiteId, u32)>,
    /// Lists of properties, with the objects that they list.
    listings: Vec<(ObjectId, Node)>,
}

impl<'p> Instance<'p> {
    pub fn new(
        program: &Program,
        interface: &'p Interface,
        names: &mut Names,
        object: ObjectId,
        exports: ObjectId,
    ) -> Self {
        let files = names.texts().filter(|text| text.ends_with(".wasm")).map(base_name);
        let has_company = files.collect::<FxHashSet<_>>().len() > 1
            || names.texts().any(|text| text.contains(EMBEDDED_MODULE));
        let export_names: Vec<_> =
            interface.exports.iter().map(|it| names.intern(&it.name)).collect();
        let (mut by_name, mut selecting) = (FxHashMap::default(), FxHashSet::default());
        for ((export, alias), position) in
            interface.exports.iter().zip(program.aliases(interface)).zip(0..)
        {
            for text in [&*export.name].into_iter().chain(alias) {
                by_name.entry(names.intern(&format!("_{text}"))).or_insert(position);
                selecting.insert(names.intern(text));
            }
        }
        by_name.extend(export_names.iter().copied().zip(0..));
        selecting.extend(by_name.keys());
        Self {
            interface,
            object,
            exports,
            fields: export_names.iter().map(|&name| names.field(name)).collect(),
            names: export_names,
            by_name,
            selecting,
            imported_fields: interface.imports.iter().map(|it| names.intern(&it.field)).collect(),
            given_names: names.count(),
            is_bindgen: interface.is_bindgens(),
            is_listed: false,
            has_company,
            instantiations: Vec::new(),
            offered: 0,
            computed: Vec::new(),
            shown: Vec::new(),
            listings: Vec::new(),
        }
    }

    pub fn has_field(&self, name: Name) -> bool {
        self.fields.contains(&name)
    }

    pub fn export_named(&self, name: Name) -> Option<u32> {
        self.by_name.get(&name).copied()
    }

    pub fn is_named(&self, name: Name) -> bool {
        self.selecting.contains(&name)
    }
}

impl Solver<'_> {
    pub fn create_instance(&mut self) {
        let (object, exports) = (self.instance.object, self.instance.exports);
        self.add_to_field(object, Name::INSTANCE, Value::Object(object));
        self.add_to_field(object, Name::MODULE, Value::Unknown);
        self.add_to_field(object, Name::EXPORTS, Value::Object(exports));
        for export in 0..self.instance.names.len() {
            let name = self.field_name(Selector::Name(self.instance.names[export]));
            self.add_to_field(exports, name, Value::Export(export as u32));
        }
    }

    pub fn read_export(&mut self, site: SiteId, export: u32) {
        let context = match self.owner(self.sites.get(site).vertex) {
            Vertex::Frame(frame) => self.frames[frame].context,
            _ => Context::Shared,
        };
        if context != Context::Wrapper && context != Context::StandsFor(export) {
            self.edge(site, Vertex::Property(export), UseKind::Requires, None);
        }
    }

    pub fn use_export(&mut self, site: SiteId, export: u32, kind: UseKind) {
        self.edge(site, Vertex::Export(export), kind, Some(Vertex::Property(export)));
    }

    pub fn call_export(&mut self, call: &Call, export: u32) {
        self.use_export(call.site, export, UseKind::Call);
        if self.instance.interface.exports[export as usize].passes_references {
            self.call_unknown(&Call { this: None, ..call.clone() });
        } else {
            self.add(call.to, Value::Scalar);
        }
    }

    /// Glue may be handed the exports by code that is not given, so any object may be they.
    pub fn maybe_exports(&mut self, site: SiteId, selector: Selector) -> Vec<Value> {
        let exports = match selector {
            _ if !self.is_glue => Vec::new(),
            Selector::Name(Name::EXPORTS) => return vec![Value::Object(self.instance.exports)],
            Selector::Name(name) => Vec::from_iter(self.instance.export_named(name)),
            Selector::Pattern(Pattern::ANY) => Vec::new(),
            Selector::Pattern(pattern) => (self.instance.names.iter().zip(0..))
                .filter_map(|(&name, export)| self.names.fits(name, pattern).then_some(export))
                .collect(),
        };
        exports.iter().for_each(|&export| self.read_export(site, export));
        exports.into_iter().map(Value::Export).collect()
    }

    pub fn instantiate(&mut self, site: SiteId, imports: Node) {
        if self.instance.instantiations.contains(&(site, imports)) {
            return;
        }
        self.instance.instantiations.push((site, imports));
        for (import, position) in self.instance.interface.imports.iter().zip(0..) {
            let (namespace, provided) = (self.new_node(), self.new_node());
            let (module, field) =
                (self.names.intern(&import.module), self.names.intern(&import.field));
            self.get(site, imports, module, namespace);
            self.get(site, namespace, field, provided);
            let site = self.sites.intern(Site { vertex: Vertex::Import(position), place: None });
            if import.passes_references {
                let call = self.host_call(site, None);
                self.call(provided, call);
            } else {
                let (spread, to) = (Some(self.constant(Value::Scalar)), self.temporary(site, 0));
                let (this, arguments) = (None, [].into());
                self.call(provided, Call { site, this, arguments, spread, to, is_new: false });
            }
        }
    }

    /// `import … from "./module.wasm"`, whose own imports are scripts.
    pub fn import_module(&mut self, site: SiteId, from: FileId, to: Node) {
        let program = self.program;
        let imports = self.allocate(site, 2, ObjectKind::Data(Shape::Plain));
        let resolved = program.files[from].script.module_imports.iter();
        let mut namespaces: Vec<_> = resolved
            .filter_map(|(module, name)| Some((&**module, *program.by_name.get(name)?)))
            .collect();
        let modules: FxHashSet<_> =
            self.instance.interface.imports.iter().map(|it| &*it.module).collect();
        let modules =
            modules.into_iter().filter(|&it| namespaces.iter().all(|known| known.0 != it));
        let guessed: Vec<_> =
            modules.flat_map(|it| self.files_called(it).map(move |file| (it, file))).collect();
        namespaces.extend(guessed);
        for (module, file) in namespaces {
            let module = self.names.intern(module);
            let namespace = self.field(imports, module);
            self.import_file(site, file, false, namespace);
        }
        let imports = self.constant(Value::Object(imports));
        self.instantiate(site, imports);
        self.add(to, Value::Object(self.instance.exports));
        self.import_loader(site, to);
    }

    /// A bundler may make the import of a module a function that instantiates it.
    pub fn import_loader(&mut self, site: SiteId, to: Node) {
        let namespace = self.allocate(site, 3, ObjectKind::Data(Shape::Plain));
        let loader = self.field(namespace, Name::DEFAULT);
        self.add_host(loader, "a loader");
        self.add(to, Value::Object(namespace));
    }

    pub fn start_wasi(&mut self, call: &Call, instance: Node) {
        let exports = self.property(call.site, 3, instance, Name::EXPORTS);
        let entry = self.temporary(call.site, 4);
        for name in ["_start", "_initialize"] {
            let name = self.names.intern(name);
            self.get(call.site, exports, name, entry);
        }
        self.call_back(call.site, entry, &[], call.to);
    }

    /// Lets other modules call what the import objects hold. False if there are no new ones.
    pub fn offer_imports(&mut self) -> bool {
        let all = self.instance.instantiations.clone();
        let files = all.iter().filter_map(|&(site, _)| Some(self.sites.get(site).place?.0));
        let is_shared = self.instance.has_company || files.collect::<FxHashSet<_>>().len() > 1;
        for &(site, imports) in &all {
            self.access(site, imports, Selector::ALL, Action::Offer { namespace: None, is_shared });
        }
        std::mem::replace(&mut self.instance.offered, all.len()) < all.len()
    }

    pub fn offer(
        &mut self,
        site: SiteId,
        namespace: Option<Name>,
        is_shared: bool,
        name: Name,
        value: Value,
    ) {
        let Some(namespace) = namespace else {
            let action = Action::Offer { namespace: Some(name), is_shared };
            return self.begin(Access { site, selector: Selector::ALL, action }, value);
        };
        // wasm-bindgen passes all that its glue exports, the wrappers too.
        let namespace = &self.names[namespace];
        let is_wrapper = (is_bindgen_name(namespace) || namespace.ends_with("_bg.js"))
            && !is_bindgen_name(&self.names[name]);
        let is_ours_alone = !is_shared && self.instance.imported_fields.contains(&name);
        if !is_wrapper && !is_ours_alone {
            self.expose(site, ESCAPED, value);
        }
    }

    pub fn note_computed(&mut self, lookup: Lookup, object: ObjectId) {
        if let Action::Get(_) | Action::Call(_) = lookup.access.action {
            self.instance.computed.push((lookup.access, object));
        }
    }

    /// The text may be an export's name, or be made from one in the frame for that name.
    pub fn note_exposed_text(&mut self, site: SiteId, text: Name) {
        let name = match self.sites.get(site).vertex {
            Vertex::Frame(frame)
                if let Context::Argument(_, Value::Text(name) | Value::Entry(name, _)) =
                    self.frames[frame].context
                    && self.names[text].contains(&self.names[name]) =>
            {
                name
            }
            _ => text,
        };
        self.instance.shown.extend(self.instance.export_named(name).map(|export| (site, export)));
    }

    pub fn note_listing(&mut self, list: ObjectId, listed: Node) {
        self.instance.listings.push((list, listed));
    }

    pub fn keep_all(&mut self, warning: &str) {
        let site = self.start_site();
        self.roots[0].1 = "no export can be ruled out";
        self.warn(site, warning);
        for export in 0..self.instance.names.len() as u32 {
            self.edge(site, Vertex::Export(export), UseKind::Requires, None);
        }
    }

    /// What can only be said once nothing changes any more.
    pub fn check_instance(&mut self) {
        self.keep_listed_exports();
        self.report_computed_names();
        let interface = self.instance.interface;
        let calls_one = self.edges.iter().any(|edge| {
            matches!(edge.to, Vertex::Export(export) if interface.exports[export as usize].is_optional)
        });
        if self.is_glue || calls_one {
        } else if self.instance.instantiations.is_empty() {
            self.keep_all(warnings::NOT_INSTANTIATED);
        } else {
            self.keep_all(warnings::NOTHING_CALLED);
        }
    }

    /// A list of the exports must stay whole if it is printed, counted or handed on.
    fn keep_listed_exports(&mut self) {
        if self.instance.is_listed && !self.is_glue {
            for (site, export) in std::mem::take(&mut self.instance.shown) {
                self.edge(site, Vertex::Export(export), UseKind::Requires, None);
            }
        }
        let exports = Value::Object(self.instance.exports);
        let listings = std::mem::take(&mut self.instance.listings);
        let is_observed = |&(list, listed): &(ObjectId, Node)| {
            self.nodes[listed].values.contains(&exports)
                && (self.fields.contains_key(&(list, Name::LENGTH))
                    || [ESCAPED, super::Exposure::Shown]
                        .iter()
                        .any(|&how| self.exposed.contains(&(list, how))))
        };
        if !self.is_glue && listings.iter().any(is_observed) {
            self.keep_all(warnings::EXPORTS_LISTED);
        }
    }

    /// Warns where a computed name may be that of several exports, or of functions that use them.
    /// For each pattern in a file, that is the place where it fits the most.
    fn report_computed_names(&mut self) {
        let mut used = FxHashSet::default();
        let mut users = FxHashSet::default();
        for edge in &self.edges {
            if let Vertex::Export(export) = edge.to {
                used.insert(export);
                if let Vertex::Frame(frame) = edge.from.vertex {
                    let frame = &self.frames[frame];
                    users.insert(ObjectKind::Closure(frame.function, frame.parent));
                }
            }
        }
        let leads_to_export = |value: &Value| match *value {
            Value::Export(export) => used.contains(&export),
            Value::Object(object) => users.contains(&self.objects[object].kind),
            _ => false,
        };
        let mut found = FxHashMap::default();
        for &(Access { site, selector, action }, object) in &self.instance.computed {
            let Selector::Pattern(pattern) = selector else { continue };
            if matches!(action, Action::Get(to) if !self.nodes[to].has_listeners()) {
                continue;
            }
            let fitting = self.objects[object].fields.iter().filter(|&&(name, field)| {
                !self.names.is_hidden(name)
                    && self.names.fits(name, pattern)
                    && self.nodes[field].values.iter().any(leads_to_export)
            });
            if let (count @ 2.., Some((file, _))) = (fitting.count(), self.sites.get(site).place) {
                let widest = found.entry((file, pattern)).or_insert((count, site));
                *widest = if count > widest.0 { (count, site) } else { *widest };
            }
        }
        for ((_, Pattern { prefix, suffix }), (count, site)) in found {
            let name = [&self.names[prefix], "*", &self.names[suffix]].concat();
            self.warn(site, warnings::computed_name(&name, count));
        }
    }
}
