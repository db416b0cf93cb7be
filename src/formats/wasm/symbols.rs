//! Cuts a module into symbols, and says what the rest of the program may know about each.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::glue::{Glue, Treatment};
use super::layout::{self, Entry, Layout};
use super::operators::{self, Class};
use super::segments::Mode;
use super::space::{PerSpace, Space, Symbol};
use super::tables::Tables;
use crate::formats::{Chunk, Reading};
use crate::ir::{Exactness, Export, Header, Kind, Rooting, Type};

/// How a call and its callee describe their signature.
pub(super) fn signature(layout: &Layout, ty: u32) -> Type {
    Type::described(("func", layout.types[ty as usize].canonical))
}

pub(super) fn chunks(layout: &Layout, tables: &Tables, reading: &Reading) -> Vec<Chunk> {
    let names = super::names::read(layout);
    let describer = Describer { layout, tables, names, exports: exports(layout, reading) };
    let headers = layout.entries.par_iter().with_min_len(1024);
    let headers: Vec<_> = headers.map(|entry| Arc::new(describer.item(entry))).collect();
    let (mut chunks, mut done) = (Vec::with_capacity(layout.entries.len() + 32), 0);
    let filler = |len| (len > 0).then_some(Chunk { len, header: None });
    for (entry, header) in layout.entries.iter().zip(headers) {
        chunks.extend(filler(entry.range.start - done));
        chunks.push(Chunk { len: entry.range.len(), header: Some(header) });
        done = entry.range.end;
    }
    chunks.extend(filler(layout.binary.len() - done));
    let dispatches = tables.dispatches().map(|symbol| Arc::new(describer.dispatch(symbol)));
    chunks.extend(dispatches.map(|header| Chunk { len: 0, header: Some(header) }));
    chunks
}

/// The symbol that holds an export. An exported table shows the host its entries too.
fn exported(export: &layout::Export) -> Symbol {
    match export.space {
        Space::Table => Symbol::Entries(export.index),
        space => Symbol::Item(space, export.index),
    }
}

fn exports(layout: &Layout, reading: &Reading) -> FxHashMap<Symbol, Vec<Export>> {
    let glue = reading.glue.as_deref().map(Glue::new);
    let mut exports = FxHashMap::<_, Vec<_>>::default();
    exports.reserve(layout.exports.len());
    for export in &layout.exports {
        let Treatment { alias, needed } =
            glue.as_ref().map(|glue| glue.treatment(&export.name)).unwrap_or_default();
        let is_toolchains = |name: &str| name.starts_with("__") || name == "_initialize";
        let stays = if export.space != Space::Function {
            Some("it is not a function")
        } else if is_toolchains(&export.name) || alias.is_some_and(is_toolchains) {
            Some("the toolchain needs it")
        } else {
            needed.then_some("the glue uses it")
        };
        let alias = alias.filter(|&alias| alias != &*export.name).map(Box::from);
        let held = exports.entry(exported(export)).or_insert_with(|| Vec::with_capacity(1));
        held.push(Export { name: export.name.clone(), alias, stays });
    }
    exports
}

struct Describer<'a> {
    layout: &'a Layout,
    tables: &'a Tables,
    names: PerSpace<Vec<Option<&'a str>>>,
    exports: FxHashMap<Symbol, Vec<Export>>,
}

impl Describer<'_> {
    fn item(&self, entry: &Entry) -> Header {
        let (layout, &Entry { space, index, imported, .. }) = (self.layout, entry);
        let symbol = Symbol::Item(space, index);
        let mut header = Header::new(symbol.key(), self.name(entry), kind(entry));
        header.exports = self.exports_of(symbol);
        header.rooting = self.need(entry).map_or(Rooting::Never, Rooting::Needed);
        header.exactness = if imported { Exactness::Never } else { Exactness::Always };
        header.pinned = imported;
        match space {
            Space::Function => {
                header.ty = signature(layout, layout.functions[index as usize]);
                header.pinned |= self.tables.pins(index);
            }
            Space::Global => {
                let global = &layout.globals[index as usize];
                let class = Class::from(global.ty.content_type);
                header.ty = class.ty();
                header.immutable = !global.ty.mutable;
                header.initial = global.initial.and_then(|bits| operators::known(class, bits));
            }
            _ => {}
        }
        header
    }

    fn exports_of(&self, symbol: Symbol) -> Box<[Export]> {
        self.exports.get(&symbol).map_or_else(Box::default, |exports| exports[..].into())
    }

    fn dispatch(&self, symbol: Symbol) -> Header {
        let mut header = Header::new(symbol.key(), symbol.to_string(), Kind::Dispatch);
        header.exports = self.exports_of(symbol);
        if let Symbol::Entries(table) = symbol
            && self.layout.entry(Space::Table, table).imported
            && !self.tables.segments(table).is_empty()
        {
            header.rooting = Rooting::Needed("the table is imported");
        }
        header
    }

    fn name(&self, entry: &Entry) -> Box<str> {
        let symbol = Symbol::Item(entry.space, entry.index);
        let holder =
            if entry.space == Space::Table { Symbol::Entries(entry.index) } else { symbol };
        let export = || self.exports.get(&holder)?.first();
        let import = || self.layout.import(entry)?.names(&self.layout.binary);
        match self.names[entry.space][entry.index as usize] {
            // Types are often named like the functions that have them.
            Some(name) if entry.space == Space::Type => format!("type[{name}]").into(),
            _ if entry.space == Space::Data && self.is_run(entry) => {
                format!("data[{}..]", entry.index).into()
            }
            Some(name) => name.into(),
            None => (export().map(|export| export.alias.as_ref().unwrap_or(&export.name).clone()))
                .or_else(|| import().map(|(module, field)| format!("{module}.{field}").into()))
                .unwrap_or_else(|| symbol.to_string().into()),
        }
    }

    fn is_run(&self, data: &Entry) -> bool {
        let next = data.index + 1;
        (next as usize) < self.layout.count(Space::Data)
            && self.layout.entry(Space::Data, next).index == data.index
    }

    /// Why instantiating the module needs the item.
    fn need(&self, entry: &Entry) -> Option<&'static str> {
        let layout = self.layout;
        match entry.space {
            Space::Function => {
                (layout.start == Some(entry.index)).then_some("it is the start function")
            }
            Space::Data => layout.is_active[entry.index as usize]
                .then_some("it is copied into memory at the start"),
            Space::Element => {
                let segment = &layout.segments[entry.index as usize];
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
