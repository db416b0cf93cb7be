//! Validates a component, and works out which symbols its definitions and its modules' imports use.

use std::ops::Range;

use bytes::Bytes;
use rustc_hash::{FxHashMap, FxHashSet};
use wasm_encoder::ComponentSectionId as Id;
use wasmparser::{
    CanonicalFunction, ComponentAlias, ComponentExport, ComponentExternalKind, ComponentImport,
    ComponentInstance, ComponentOuterAliasKind, ComponentTypeRef, Encoding, FromReader, Instance,
    InstantiationArg, Parser, Payload, SectionLimited, Validator,
};

use super::indices::renumbered;
use super::{Component, Definition, FEATURES, Piece, Role, Sort, Spaces};
use crate::formats::wasm::layout::{Layout, Place, each, narrow};
use crate::formats::wasm::module::Module;
use crate::formats::wasm::space::{Qualified, Space, Symbol};
use crate::formats::{Detail, ParseError};
use crate::ir::{Kind, UseKind};

const TYPE: Role = Role::Needed("the types and values of a component always stay");
const INSTANTIATED: Role = Role::Needed("the component instantiates it");

/// The payloads of a component, without those inside its modules.
fn outline(file: &[u8]) -> impl Iterator<Item = wasmparser::Result<Payload<'_>>> {
    let (mut parser, mut is_in_module) = (Parser::new(0), false);
    parser.set_features(FEATURES);
    parser.parse_all(file).filter(move |payload| {
        let is_shown = !is_in_module || payload.is_err();
        is_in_module = match payload {
            Ok(Payload::ModuleSection { .. }) => true,
            Ok(Payload::End(_)) => false,
            _ => is_in_module,
        };
        is_shown
    })
}

/// Validates all but the function bodies.
pub(super) fn validate(file: &[u8]) -> wasmparser::Result<()> {
    let (mut parser, mut validator) = (Parser::new(0), Validator::new_with_features(FEATURES));
    parser.set_features(FEATURES);
    parser.parse_all(file).try_for_each(|payload| validator.payload(&payload?).map(drop))
}

/// What a core instance exports, by name.
type Provided<'a> = FxHashMap<&'a str, Qualified>;

enum CoreInstance<'a> {
    /// Of the module with this number.
    Of(usize),
    /// Of a module that is not in the file, or not known to be.
    Foreign,
    FromExports(Provided<'a>),
}

/// A component that has begun and not ended.
#[derive(Default)]
struct Scope<'a> {
    number: usize,
    spaces: Spaces,
    /// For each index of a module, its number if it is defined here.
    modules: Vec<Option<usize>>,
    /// For each index of a component, whether instantiating it may run code.
    components: Vec<bool>,
    core_instances: Vec<CoreInstance<'a>>,
    runs_code: bool,
}

impl Scope<'_> {
    /// Takes up an index for something that is defined elsewhere.
    fn add_foreign(&mut self, kind: ComponentExternalKind) -> Option<Sort> {
        match kind {
            ComponentExternalKind::Func => return Some(Sort::Function),
            ComponentExternalKind::Instance => return Some(Sort::Instance),
            ComponentExternalKind::Module => self.modules.push(None),
            ComponentExternalKind::Component => self.components.push(true),
            ComponentExternalKind::Type | ComponentExternalKind::Value => {}
        }
        None
    }
}

struct Reader<'a> {
    file: &'a Bytes,
    component: Component,
    layouts: Vec<Layout>,
    /// For each module, the position of each export by its name.
    exports: Vec<FxHashMap<Box<str>, u32>>,
    scope: Scope<'a>,
    /// Those around `scope`, outermost first.
    outer: Vec<Scope<'a>>,
    /// The instances from which a type is aliased.
    type_sources: FxHashSet<Qualified>,
    /// Where the last section ended.
    done: usize,
}

/// What an entry of a section defines.
struct Described {
    sort: Option<Sort>,
    /// `None` if it goes by its sort and index.
    name: Option<String>,
    kind: Kind,
    role: Role,
}

impl Described {
    /// Only an item of one of the sorts can go.
    fn new(sort: Option<Sort>, name: Option<String>) -> Self {
        Self { sort, name, kind: Kind::Alias, role: sort.map_or(TYPE, |_| Role::Optional) }
    }
}

impl Component {
    pub fn parse(file: &Bytes, detail: Detail) -> Result<(Vec<Module>, Self), ParseError> {
        validate(file)?;
        let (component, layouts, exports, scope, outer, type_sources) = Default::default();
        let mut reader =
            Reader { file, component, layouts, exports, scope, outer, type_sources, done: 0 };
        outline(file).try_for_each(|payload| reader.payload(payload?))?;
        reader.keep_used_exports();
        let modules = reader.layouts.into_iter().map(|layout| Module::new(layout, detail, None));
        Ok((modules.collect(), reader.component))
    }
}

impl<'a> Reader<'a> {
    fn payload(&mut self, payload: Payload<'a>) -> Result<(), ParseError> {
        let whole = self.done..payload.as_section().map_or(self.done, |it| it.1.end as usize);
        self.done = whole.end;
        match payload {
            Payload::Version { encoding: Encoding::Component, range, .. } => {
                self.open();
                self.done = range.end as usize;
            }
            Payload::End(_) => self.close(),
            Payload::ComponentSection { .. } => {}
            Payload::ModuleSection { unchecked_range, .. } => {
                self.module(narrow(unchecked_range))?
            }
            Payload::InstanceSection(all) => {
                self.section(Id::CoreInstance, whole, all, Self::core_instance)?
            }
            Payload::ComponentInstanceSection(all) => {
                self.section(Id::Instance, whole, all, Self::instance)?
            }
            Payload::ComponentAliasSection(all) => {
                self.section(Id::Alias, whole, all, Self::alias)?
            }
            Payload::ComponentImportSection(all) => {
                self.section(Id::Import, whole, all, Self::import)?
            }
            Payload::ComponentExportSection(all) => {
                self.section(Id::Export, whole, all, Self::export)?
            }
            Payload::ComponentTypeSection(all) => self.section(Id::Type, whole, all, |_, _| {
                Described::new(None, Some("resource type".into()))
            })?,
            Payload::ComponentCanonicalSection(all) => {
                self.section(Id::CanonicalFunction, whole, all, |_, function| {
                    let is_lifted = matches!(function, CanonicalFunction::Lift { .. });
                    let sort = if is_lifted { Sort::Function } else { Sort::Core(Space::Function) };
                    Described::new(Some(sort), None)
                })?
            }
            Payload::ComponentStartSection { range, .. } => {
                let (first, name) = (self.component.definitions.len(), "start section".into());
                let role = Role::Needed("it calls the start function");
                let start = Described { sort: None, name: Some(name), kind: Kind::Loose, role };
                self.scope.runs_code = true;
                self.define(Id::Start, narrow(range), start)?;
                let members = first..first + 1;
                self.component.pieces.push(Piece::Definitions { id: Id::Start, whole, members });
            }
            Payload::CustomSection(custom) => {
                let (name, data) = (custom.name().into(), custom.data_offset() as usize);
                self.component.pieces.push(Piece::Custom { name, whole, data });
            }
            _ => self.component.pieces.push(Piece::Other(whole)),
        }
        Ok(())
    }

    fn open(&mut self) {
        let number = self.component.spaces.len();
        let outer = std::mem::replace(&mut self.scope, Scope { number, ..Scope::default() });
        self.outer.extend((number > 0).then_some(outer));
        self.component.spaces.push(Spaces::default());
        self.component.pieces.push(Piece::Open { scope: number });
    }

    fn close(&mut self) {
        let ended = std::mem::replace(&mut self.scope, self.outer.pop().unwrap_or_default());
        self.scope.components.push(ended.runs_code);
        self.component.spaces[ended.number] = ended.spaces;
        self.component.pieces.push(Piece::Close);
    }

    fn module(&mut self, range: Range<usize>) -> Result<(), ParseError> {
        let (number, start) = (self.layouts.len(), range.start);
        let mut layout =
            Layout::parse(self.file.slice(range)).map_err(|error| error.moved_by(start))?;
        layout.place = Place { number: number as u32, start, is_open: false };
        self.exports.push(layout.exports.iter().map(|it| it.name.clone()).zip(0..).collect());
        self.layouts.push(layout);
        self.scope.modules.push(Some(number));
        self.component.pieces.push(Piece::Module(number));
        Ok(())
    }

    fn section<T: FromReader<'a>>(
        &mut self,
        id: Id,
        whole: Range<usize>,
        section: SectionLimited<'a, T>,
        describe: fn(&mut Self, T) -> Described,
    ) -> Result<(), ParseError> {
        let (first, mut entries) = (self.component.definitions.len(), Vec::new());
        each(section, |entry, range| entries.push((entry, range)))?;
        for (entry, range) in entries {
            let described = describe(self, entry);
            self.define(id, range, described)?;
        }
        let members = first..self.component.definitions.len();
        self.component.pieces.push(Piece::Definitions { id, whole, members });
        Ok(())
    }

    fn define(&mut self, id: Id, range: Range<usize>, it: Described) -> Result<(), ParseError> {
        let (own, Described { sort, name, kind, mut role }) = (self.in_hand(), it);
        if role != Role::Filler {
            let found = renumbered(id, &self.file[range.clone()], |sort, index| {
                self.link(own, UseKind::Requires, self.item(sort, index));
                Some(index)
            });
            found.map_err(|error| error.moved_by(range.start))?;
        }
        if role == TYPE && !self.component.links.contains_key(&own) {
            role = Role::Filler;
        }
        let index = sort.map_or(0, |sort| {
            let space = self.scope.spaces.entry(sort).or_default();
            space.push(self.component.definitions.len() as u32);
            space.len() - 1
        });
        let name = name.unwrap_or_else(|| match sort {
            Some(Sort::Core(space)) => format!("canon core {}[{index}]", space.keyword()),
            Some(Sort::Function) => format!("canon lift func[{index}]"),
            _ => format!("instance[{index}]"),
        });
        self.component.definitions.push(Definition { range, name: name.into(), kind, role });
        Ok(())
    }

    /// The definition that is being read.
    fn in_hand(&self) -> Qualified {
        Qualified::definition(self.component.definitions.len() as u32)
    }

    fn item(&self, sort: Sort, index: u32) -> Qualified {
        Qualified::definition(self.scope.spaces[&sort][index as usize])
    }

    fn link(&mut self, user: Qualified, kind: UseKind, used: Qualified) {
        self.component.links.entry(user).or_default().push((kind, used));
    }

    fn provided(&self, instance: u32, name: &str) -> Option<Qualified> {
        match &self.scope.core_instances[instance as usize] {
            &CoreInstance::Of(module) => {
                Some(Symbol::Export(*self.exports[module].get(name)?).of(module as u32))
            }
            CoreInstance::Foreign => None,
            CoreInstance::FromExports(exports) => exports.get(name).copied(),
        }
    }

    fn all_provided(&self, instance: u32) -> Vec<Qualified> {
        match &self.scope.core_instances[instance as usize] {
            &CoreInstance::Of(module) => {
                let positions = 0..self.exports[module].len() as u32;
                positions.map(|position| Symbol::Export(position).of(module as u32)).collect()
            }
            CoreInstance::Foreign => Vec::new(),
            CoreInstance::FromExports(exports) => exports.values().copied().collect(),
        }
    }

    /// Something else may now instantiate the module at this index, and use any of its exports.
    fn hand_out(&mut self, kind: ComponentExternalKind, index: u32) {
        if kind == ComponentExternalKind::Module
            && let Some(module) = self.scope.modules[index as usize]
        {
            self.layouts[module].place.is_open = true;
        }
    }

    fn core_instance(&mut self, instance: Instance<'a>) -> Described {
        let name = format!("core instance[{}]", self.scope.core_instances.len());
        let (instance, role) = match instance {
            Instance::FromExports(exports) => {
                let item =
                    |it: &wasmparser::Export<'_>| self.item(Sort::Core(it.kind.into()), it.index);
                let provided = exports.iter().map(|export| (export.name, item(export)));
                (CoreInstance::FromExports(provided.collect()), Role::Filler)
            }
            Instance::Instantiate { module_index, args } => {
                self.scope.runs_code = true;
                if let Some(module) = self.scope.modules[module_index as usize] {
                    self.supply_imports(module, &args);
                    (CoreInstance::Of(module), Role::Filler)
                } else {
                    for used in
                        args.iter().flat_map(|it| self.all_provided(it.index)).collect::<Vec<_>>()
                    {
                        self.link(self.in_hand(), UseKind::Requires, used);
                    }
                    (CoreInstance::Foreign, INSTANTIATED)
                }
            }
        };
        self.scope.core_instances.push(instance);
        Described { role, ..Described::new(None, Some(name)) }
    }

    fn supply_imports(&mut self, module: usize, arguments: &[InstantiationArg<'_>]) {
        let instances: FxHashMap<_, _> = arguments.iter().map(|it| (it.name, it.index)).collect();
        let (layout, number) = (&self.layouts[module], module as u32);
        let imports = layout.entries.iter().filter(|entry| entry.imported).zip(&layout.imports);
        let supplied = imports.filter_map(|(entry, import)| {
            let (instance, field) = import.names(&layout.binary)?;
            Some((entry.space, entry.index, self.provided(*instances.get(instance)?, field)?))
        });
        for (space, index, provider) in supplied.collect::<Vec<_>>() {
            let kind = if space == Space::Function { UseKind::Call } else { UseKind::Requires };
            self.link(Symbol::Item(space, index).of(number), kind, provider);
        }
    }

    fn instance(&mut self, instance: ComponentInstance<'a>) -> Described {
        let mut described = Described::new(Some(Sort::Instance), None);
        match instance {
            ComponentInstance::Instantiate { component_index, args } => {
                args.iter().for_each(|argument| self.hand_out(argument.kind, argument.index));
                if self.scope.components[component_index as usize] {
                    (self.scope.runs_code, described.role) = (true, INSTANTIATED);
                }
            }
            ComponentInstance::FromExports(exports) => {
                exports.iter().for_each(|export| self.hand_out(export.kind, export.index));
            }
        }
        described
    }

    fn alias(&mut self, alias: ComponentAlias<'a>) -> Described {
        match alias {
            ComponentAlias::CoreInstanceExport { kind, instance_index, name } => {
                if let Some(provider) = self.provided(instance_index, name) {
                    self.link(self.in_hand(), UseKind::Requires, provider);
                }
                let name = format!("core instance[{instance_index}]#{name}");
                Described::new(Some(Sort::Core(kind.into())), Some(name))
            }
            ComponentAlias::InstanceExport { kind, instance_index, name } => {
                let instance = self.scope.spaces[&Sort::Instance][instance_index as usize];
                if kind == ComponentExternalKind::Type {
                    self.type_sources.insert(Qualified::definition(instance));
                }
                let name = format!("{}#{name}", self.component.definitions[instance as usize].name);
                Described::new(self.scope.add_foreign(kind), Some(name))
            }
            ComponentAlias::Outer { kind, count, index } => {
                if kind == ComponentOuterAliasKind::CoreModule {
                    let scope = self.outer.iter().chain([&self.scope]).nth_back(count as usize);
                    if let Some(module) = scope.and_then(|scope| scope.modules[index as usize]) {
                        self.layouts[module].place.is_open = true;
                    }
                    self.scope.add_foreign(ComponentExternalKind::Module);
                } else if kind == ComponentOuterAliasKind::Component {
                    self.scope.add_foreign(ComponentExternalKind::Component);
                }
                Described::new(None, None)
            }
        }
    }

    fn import(&mut self, import: ComponentImport<'a>) -> Described {
        let sort = self.scope.add_foreign(match import.ty {
            ComponentTypeRef::Module(_) => ComponentExternalKind::Module,
            ComponentTypeRef::Func(_) => ComponentExternalKind::Func,
            ComponentTypeRef::Value(_) => ComponentExternalKind::Value,
            ComponentTypeRef::Type(_) => ComponentExternalKind::Type,
            ComponentTypeRef::Instance(_) => ComponentExternalKind::Instance,
            ComponentTypeRef::Component(_) => ComponentExternalKind::Component,
        });
        Described { kind: Kind::Import, ..Described::new(sort, Some(import.name.name.into())) }
    }

    fn export(&mut self, export: ComponentExport<'a>) -> Described {
        self.hand_out(export.kind, export.index);
        let sort = self.scope.add_foreign(export.kind);
        let role = match sort {
            None => TYPE,
            Some(_) if self.outer.is_empty() => Role::Export,
            Some(_) => Role::Needed("a nested component keeps its exports"),
        };
        Described { role, ..Described::new(sort, Some(export.name.name.into())) }
    }

    /// An exported instance gives its types their public names, which other exports may need.
    fn keep_used_exports(&mut self) {
        let Component { definitions, links, .. } = &mut self.component;
        let used: FxHashSet<_> = links.values().flatten().map(|&(_, used)| used).collect();
        for (own, definition) in (0..).map(Qualified::definition).zip(definitions) {
            if definition.role != Role::Export {
                continue;
            }
            if links[&own].iter().any(|(_, exported)| self.type_sources.contains(exported)) {
                definition.role = Role::Needed("it names types that the component uses");
            } else if used.contains(&own) {
                definition.role = Role::UsedExport;
            }
        }
    }
}
