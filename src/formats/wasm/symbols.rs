//! Cuts a module into symbols, and says what the rest of the program may know about each.

use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use wasm_encoder::SectionId;

use super::component::Component;
use super::fragment::number_len;
use super::layout::{self, Entry, Layout};
use super::objects::Object;
use super::operators::Class;
use super::segments::Mode;
use super::space::{PerSpace, Space, Symbol};
use super::{Module, Wasm, exports};
use crate::formats::Chunk;
use crate::ir::{Exactness, Export, Header, Kind, Rooting, Type};

/// How a call and its callee describe their signature.
pub(super) fn signature(layout: &Layout, ty: u32) -> Type {
    Type::described(("func", layout.types[ty as usize].canonical))
}

pub(super) fn chunks(wasm: &Wasm) -> Vec<Chunk> {
    let own = wasm.component.iter().flat_map(Component::symbols);
    let mut symbols: Vec<_> = own.map(|(range, header)| (range, Arc::new(header))).collect();
    for module in &wasm.modules {
        let (describer, start) = (Describer::new(module), module.layout.place.start);
        let placed = placed(module).into_par_iter().with_min_len(1024);
        symbols.par_extend(placed.map(|(symbol, range)| {
            (start + range.start..start + range.end, Arc::new(describer.header(symbol)))
        }));
    }
    symbols.sort_by_key(|(range, _)| range.start);
    let (mut chunks, mut done) = (Vec::with_capacity(symbols.len() + 32), 0);
    let filler = |len| (len > 0).then_some(Chunk { len, header: None });
    for (range, header) in symbols {
        chunks.extend(filler(range.start - done));
        chunks.push(Chunk { len: range.len(), header: Some(header) });
        done = range.end;
    }
    chunks.extend(filler(wasm.binary.len() - done));
    chunks
}

/// Each symbol with its bytes. A segment that is cut into objects keeps only those before the first.
fn placed(module: &Module) -> Vec<(Symbol, Range<usize>)> {
    let (layout, objects) = (&module.layout, &module.relocations.objects);
    let mut placed = Vec::with_capacity(layout.entries.len() + objects.0.len() + 1);
    for entry in &layout.entries {
        let own = if entry.space == Space::Data { objects.of_segment(entry.index) } else { 0..0 };
        let end = objects.0[own.clone()].first().map_or(entry.range.end, |first| first.range.start);
        placed.push((Symbol::Item(entry.space, entry.index), entry.range.start..end));
        placed.extend(own.map(|at| (Symbol::Object(at as u32), objects.0[at].range.clone())));
    }
    placed.extend(layout.section(SectionId::Start).map(|it| (Symbol::Start, it.contents.clone())));
    let nowhere = layout.binary.len()..layout.binary.len();
    placed.extend(module.exports.symbols().map(|symbol| match symbol {
        Symbol::Export(position) if layout.is_in_component() => {
            let head = &layout.exports[position as usize].head;
            (symbol, head.start..head.end + number_len(&layout.binary[head.end..]))
        }
        _ => (symbol, nowhere.clone()),
    }));
    let textless = (module.tables.symbols())
        .chain((0..layout.memories.len() as u32).map(Symbol::Contents))
        .chain(layout.references.symbols())
        .chain((0..module.usage.symbols.len() as u32).map(Symbol::Script));
    placed.extend(textless.map(|symbol| (symbol, nowhere.clone())));
    placed
}

/// The exports, in the order of their section.
fn exports<'m>(module: &'m Module) -> Vec<Export> {
    let Module { layout, usage, .. } = module;
    let convention = |name| exports::convention(name, usage.has_app);
    let describe = |(position, export): (u32, &'m layout::Export)| {
        let alias = usage.aliases.get(position as usize).and_then(Option::as_deref);
        let stays = match export.space {
            Space::Function => convention(&export.name).or_else(|| convention(alias?)),
            Space::Table if usage.has_app => None,
            _ => Some("it is not a function"),
        };
        let alias = alias.filter(|&alias| alias != &*export.name).map(Box::from);
        let on_demand = module.exports.holder(layout, position) == Symbol::Export(position);
        Export { name: export.name.clone(), alias, stays, on_demand }
    };
    (0..).zip(&layout.exports).map(describe).collect()
}

struct Describer<'a> {
    module: &'a Module,
    names: PerSpace<Vec<Option<&'a str>>>,
    exports: Vec<Export>,
    /// Positions in `exports`, by the symbol that holds them.
    held: FxHashMap<Symbol, Vec<u32>>,
    /// The position of each item's first export.
    first_export: FxHashMap<Symbol, u32>,
    /// The canonical types that have subtypes.
    supertypes: FxHashSet<u32>,
}

impl<'a> Describer<'a> {
    fn new(module: &'a Module) -> Self {
        let layout = &module.layout;
        let (mut held, mut first_export) =
            (FxHashMap::<_, Vec<_>>::default(), FxHashMap::default());
        for (position, export) in (0..).zip(&layout.exports) {
            // The host does not see the exports of a component's modules.
            if !layout.is_in_component() {
                held.entry(module.exports.holder(layout, position)).or_default().push(position);
            }
            first_export.entry(Symbol::Item(export.space, export.index)).or_insert(position);
        }
        let (names, exports) = (super::names::read(layout), exports(module));
        let supertypes = layout.types.iter().filter_map(|ty| ty.supertype);
        let supertypes = supertypes.map(|ty| layout.types[ty as usize].canonical).collect();
        Self { module, names, exports, held, first_export, supertypes }
    }

    fn header(&self, symbol: Symbol) -> Header {
        let (layout, objects) = (&self.module.layout, &self.module.relocations.objects);
        let (name, kind) = match symbol {
            Symbol::Item(space, index) => {
                let entry = layout.entry(space, index);
                (self.name(entry), kind(entry))
            }
            Symbol::Object(object) => (self.object_name(&objects.0[object as usize]), Kind::Global),
            Symbol::Export(position) if layout.is_in_component() => {
                (self.qualified(self.export_name(position)), Kind::Alias)
            }
            Symbol::Export(position) => (self.export_name(position), Kind::Dispatch),
            Symbol::Script(at) => {
                (self.module.usage.symbols[at as usize].name[..].into(), Kind::Dispatch)
            }
            Symbol::Start => (self.qualified(symbol), Kind::Loose),
            _ => (self.qualified(symbol), Kind::Dispatch),
        };
        let mut header = Header::new(symbol.of(layout.place.number).key(), name, kind);
        let held = self.held.get(&symbol).into_iter().flatten();
        header.exports = held.map(|&position| self.exports[position as usize].clone()).collect();
        header.rooting = self.need(symbol).map_or(Rooting::Never, Rooting::Needed);
        match symbol {
            Symbol::Item(space, index) => self.describe_item(space, index, &mut header),
            Symbol::Slots(_) => (header.immutable, header.exactness) = (true, Exactness::Always),
            // A call that accepts subtypes has no one signature.
            Symbol::Callees(ty) | Symbol::Targets { ty, .. } if !self.supertypes.contains(&ty) => {
                header.ty = signature(layout, ty);
            }
            Symbol::SharedReferences => header.pinned = true,
            _ => {}
        }
        header
    }

    fn describe_item(&self, space: Space, index: u32, header: &mut Header) {
        let layout = &self.module.layout;
        header.pinned = layout.entry(space, index).imported;
        header.exactness = if header.pinned { Exactness::Never } else { Exactness::Always };
        match space {
            Space::Function => {
                header.ty = signature(layout, layout.functions[index as usize]);
                (header.non_null, header.portable) = (true, true);
            }
            Space::Global => {
                let ty = &layout.globals[index as usize].ty;
                header.ty = Class::from(ty.content_type).ty();
                header.immutable = !ty.mutable;
            }
            _ => {}
        }
    }

    fn name(&self, entry: &Entry) -> Box<str> {
        let (layout, symbol) = (&self.module.layout, Symbol::Item(entry.space, entry.index));
        let export = || self.first_export.get(&symbol).map(|&at| &self.exports[at as usize]);
        let import = || layout.import(entry)?.names(&layout.binary);
        match self.names[entry.space][entry.index as usize] {
            // Types are often named like the functions that have them.
            Some(name) if entry.space == Space::Type => format!("type[{name}]").into(),
            _ if entry.space == Space::Data && layout.is_in_run(entry.index) => {
                format!("data[{}..]", entry.index).into()
            }
            Some(name) => name.into(),
            None => (export().map(|export| export.alias.as_ref().unwrap_or(&export.name).clone()))
                .or_else(|| import().map(|(module, field)| format!("{module}.{field}").into()))
                .unwrap_or_else(|| self.qualified(symbol)),
        }
    }

    /// For a name that other modules of a component are likely to have too.
    fn qualified(&self, name: impl Display) -> Box<str> {
        let layout = &self.module.layout;
        if layout.is_in_component() {
            format!("{name} in module[{}]", layout.place.number).into()
        } else {
            name.to_string().into()
        }
    }

    fn object_name(&self, object: &Object) -> Box<str> {
        object.name.clone().unwrap_or_else(|| {
            let layout = &self.module.layout;
            let offset = object.range.start - layout.data[object.segment as usize].bytes.start;
            format!("{}+{offset:#x}", self.name(layout.entry(Space::Data, object.segment))).into()
        })
    }

    fn export_name(&self, position: u32) -> Box<str> {
        let reason = self.module.exports.demand(position).map(|reason| format!(" ({reason})"));
        let Export { name, alias, .. } = &self.exports[position as usize];
        format!("export `{}`{}", alias.as_ref().unwrap_or(name), reason.unwrap_or_default()).into()
    }

    /// Why instantiating the module needs the symbol.
    fn need(&self, symbol: Symbol) -> Option<&'static str> {
        let layout = &self.module.layout;
        match symbol {
            Symbol::Start => Some("it calls the start function"),
            Symbol::Script(at) => self.module.usage.symbols[at as usize].root,
            Symbol::Export(_) => {
                layout.place.is_open.then_some("the component hands the module on")
            }
            Symbol::Entries(table) => (layout.entry(Space::Table, table).imported
                && !self.module.tables.segments(table).is_empty())
            .then_some("the table is imported"),
            Symbol::Contents(memory) => (layout.entry(Space::Memory, memory).imported
                && !layout.memories[memory as usize].segments.is_empty())
            .then_some("the memory is imported"),
            Symbol::Item(Space::Data, index) => {
                let data = &layout.data[index as usize];
                (data.memory.is_some() && !data.fits)
                    .then_some("it may not fit its memory, which traps at the start")
            }
            Symbol::Item(Space::Element, index) => {
                let segment = &layout.segments[index as usize];
                let Mode::Active { table, offset } = segment.mode else { return None };
                let end = offset.and_then(|offset| offset.checked_add(segment.len.into()));
                let fits = end.is_some_and(|end| end <= layout.tables[table as usize]);
                (!fits).then_some("it may not fit its table, which traps at the start")
            }
            _ => None,
        }
    }
}

fn kind(entry: &Entry) -> Kind {
    match entry.space {
        _ if entry.imported => Kind::Import,
        Space::Type => Kind::Type,
        Space::Function => Kind::Function,
        Space::Table => Kind::Table,
        Space::Memory => Kind::Memory,
        Space::Global => Kind::Global,
        Space::Tag => Kind::Tag,
        Space::Element | Space::Data => Kind::Segment,
    }
}
