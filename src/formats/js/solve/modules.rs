//! Loading files: the entry points, `import` and `require`.

use super::Solver;
use super::host::HostId;
use super::values::{
    Call, Context, Listener, Node, ObjectId, ObjectKind, Site, SiteId, Value, Vertex,
};
use crate::formats::js::constraints::{File, FileId, ModuleSyntax, Shape};
use crate::formats::js::names::Name;
use crate::formats::js::warnings;
use crate::formats::script::Role;
use crate::ir::UseKind;

pub fn base_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

impl Solver<'_> {
    pub fn start_scripts(&mut self) {
        let (program, plain) = (self.program, ObjectKind::Data(Shape::Plain));
        // The variables of `<script>` elements stand between the global object and the host.
        let variables = self.new_object(plain);
        self.add_to_field(self.global, Name::PARENT, Value::Object(variables));
        self.add_to_field(variables, Name::PARENT, Value::Host(HostId::global()));

        let is_entry = |id: &FileId| program.files[*id].script.role != Role::Imported;
        let entries: Vec<_> = program.files.indices().filter(is_entry).collect();
        for &id in &entries {
            let (file, (module, closure)) = (&program.files[id], self.load_file(id));
            let frame = self.frame(closure, Context::Shared);
            let is_app = file.script.role == Role::App;
            self.roots.push((
                Vertex::Frame(frame),
                if is_app { "--app names it" } else { "--glue names it" },
            ));
            let site =
                self.sites.intern(Site { vertex: Vertex::Frame(frame), place: Some((id, 0)) });
            let exports = self.field(module, Name::EXPORTS);
            if is_app || self.is_glue {
                self.listen(exports, Listener::Publish(site, Name::DEFAULT));
            }
            if file.syntax == ModuleSyntax::Es {
                continue;
            }
            let is_global = self.may_be_in_script_element(id);
            // The page, or the app that is not given, may call the functions by their names.
            let is_public = match self.is_glue {
                true => !self.is_bindgens(id),
                false => is_app && file.syntax == ModuleSyntax::None,
            };
            for declared in &file.top_level {
                let var = self.node(frame, declared.var);
                if is_global {
                    self.flow_to_field(var, variables, declared.name);
                    for holder in [variables, self.global] {
                        let field = self.field(holder, declared.name);
                        self.flow(field, var);
                    }
                }
                if is_public && declared.is_function {
                    self.listen(var, Listener::Publish(site, declared.name));
                }
            }
        }
    }

    /// A file that looks for CommonJS may do without it, if another entry point is to use it.
    fn may_be_in_script_element(&self, file: FileId) -> bool {
        let (files, is_entry) = (&self.program.files, |it: &File| it.script.role != Role::Imported);
        match files[file].syntax {
            ModuleSyntax::Es => false,
            ModuleSyntax::CommonJs => {
                is_entry(&files[file]) && files.iter().filter(|it| is_entry(it)).count() > 1
            }
            ModuleSyntax::None => true,
        }
    }

    pub fn is_bindgens(&self, file: FileId) -> bool {
        self.instance.is_bindgen && self.program.files[file].names_bindgen
    }

    /// Gives its `module`, and its top-level code as a closure.
    fn load_file(&mut self, id: FileId) -> (ObjectId, ObjectId) {
        if let Some(&loaded) = self.modules.get(&id) {
            return loaded;
        }
        let file = &self.program.files[id];
        let [module, exports] = [(); 2].map(|()| self.new_object(ObjectKind::Data(Shape::Plain)));
        let closure = self.new_object(ObjectKind::Closure(file.function, None));
        self.modules.insert(id, (module, closure));
        self.add_to_field(module, Name::EXPORTS, Value::Object(exports));
        let require = self.names.intern("require");
        let require = self.field(module, require);
        self.add_host(require, "require");

        let (frame, function) =
            (self.frame(closure, Context::Shared), &self.program.functions[file.function]);
        let is_global = self.may_be_in_script_element(id);
        let params = function.params.iter().copied().zip([module, exports]);
        let receivers = [exports].into_iter().chain(is_global.then_some(self.global));
        for (var, object) in params.chain(receivers.filter_map(|it| Some((function.this?, it)))) {
            let node = self.node(frame, var);
            self.add(node, Value::Object(object));
        }
        (module, closure)
    }

    pub fn require(&mut self, call: &Call, specifier: Value) {
        match specifier {
            Value::Text(specifier) => self.import(call.site, specifier, true, call.to),
            Value::Scalar => {}
            _ => self.import_any(call.site, true, call.to),
        }
    }

    /// In the app's own code, a computed name may be that of any script that was given.
    pub fn import_any(&mut self, site: SiteId, is_require: bool, to: Node) {
        self.add(to, Value::Unknown);
        let (program, Some((from, _))) = (self.program, self.sites.get(site).place) else { return };
        if self.is_glue {
            return;
        }
        self.warn(site, warnings::COMPUTED_IMPORT);
        if !program.files[from].script.is_in_package() {
            let others = program.files.indices().filter(|&file| file != from);
            others.for_each(|file| self.import_file(site, file, is_require, to));
        }
    }

    pub fn import(&mut self, site: SiteId, specifier: Name, is_require: bool, to: Node) {
        let Some((from, _)) = self.sites.get(site).place else {
            return self.add(to, Value::Unknown);
        };
        let (program, specifier) = (self.program, self.names.shared(specifier));
        let script = &program.files[from].script;
        let targets = script.imports.iter().filter(|(asked, _)| **asked == *specifier);
        let mut targets: Vec<_> = targets.map(|(_, name)| name.as_str()).collect();
        if targets.is_empty() {
            if script.role != Role::Glue && !specifier.starts_with("node:") {
                self.warn(site, warnings::missing_import(&specifier));
            }
            targets.push(&specifier);
            // Only glue gets here with a file's name, and it may be any that is called so.
            let called = self.files_called(&specifier).filter(|_| script.role == Role::Glue);
            targets.extend(called.map(|file| program.files[file].script.name.as_str()));
        }
        for target in targets {
            if let Some(&file) = program.by_name.get(target) {
                self.import_file(site, file, is_require, to);
            } else if target.ends_with(".wasm") {
                self.import_module(site, from, to);
            } else if target.ends_with(".wasm?init") {
                self.import_loader(site, to);
            } else {
                self.add_host(to, &format!("node:{}", target.trim_start_matches("node:")));
            }
        }
    }

    pub fn files_called<'s>(&'s self, specifier: &'s str) -> impl Iterator<Item = FileId> + 's {
        let wanted = base_name(specifier);
        self.program.files.indices().filter(move |&file| {
            let name = base_name(&self.program.files[file].script.name);
            name == wanted || name.rsplit_once('.').is_some_and(|(stem, _)| stem == wanted)
        })
    }

    pub fn import_file(&mut self, site: SiteId, file: FileId, is_require: bool, to: Node) {
        let (module, closure) = self.load_file(file);
        let frame = self.frame(closure, Context::Shared);
        self.edge(site, Vertex::Frame(frame), UseKind::Requires, None);
        let exports = self.field(module, Name::EXPORTS);
        if is_require || self.program.files[file].syntax == ModuleSyntax::Es {
            return self.flow(exports, to);
        }
        let own = self.sites.intern(Site { vertex: Vertex::Frame(frame), place: None });
        let namespace = self.allocate(own, 0, ObjectKind::Data(Shape::Plain));
        self.flow_to_field(exports, namespace, Name::DEFAULT);
        self.flow_to_field(exports, namespace, Name::PARENT);
        self.add(to, Value::Object(namespace));
    }
}
