//! How scripts use a module: the part of their call graph that can lead to an export.

use super::Script;
use crate::ir::{Origin, SourcePosition, UseKind};
use crate::{Error, Position};

/// A position among the scripts, and an offset into that one.
pub type Place = (usize, u32);

#[derive(Default)]
pub struct Usage {
    /// With an app, all code that uses the module is at hand.
    pub has_app: bool,
    pub symbols: Vec<Symbol>,
    /// What each imported function calls.
    pub imports: Vec<Vec<Use>>,
    /// For each export, the name that it has in the C source, if Emscripten's glue tells.
    pub aliases: Vec<Option<Box<str>>>,
    pub warnings: Vec<Error>,
    pub scripts: Vec<Script>,
}

/// A function, the top level of a file, or what stands between them and an export.
pub struct Symbol {
    pub name: String,
    /// Why it is a root.
    pub root: Option<&'static str>,
    pub uses: Vec<Use>,
    pub place: Option<Place>,
}

pub struct Use {
    pub target: Target,
    pub kind: UseKind,
    /// A symbol that has to be live too.
    pub guard: Option<u32>,
    pub place: Option<Place>,
}

#[derive(Clone, Copy)]
pub enum Target {
    Symbol(u32),
    Export(u32),
}

impl Usage {
    /// The positions of the exports that something may use.
    pub fn exports(&self) -> impl Iterator<Item = u32> {
        let uses = self.symbols.iter().map(|it| &it.uses).chain(&self.imports).flatten();
        uses.filter_map(|it| if let Target::Export(at) = it.target { Some(at) } else { None })
    }

    /// Where a symbol is defined, or where it has the use at this position.
    pub fn origin(&self, symbol: u32, position: Option<usize>) -> Origin {
        let symbol = &self.symbols[symbol as usize];
        let place = position.and_then(|it| symbol.uses.get(it)?.place).or(symbol.place);
        let frame = place.and_then(|(file, at)| {
            let Script { name, contents, .. } = &self.scripts[file];
            let Position::Text { line, column } = Position::in_text([&contents[..]], at as usize)
            else {
                return None;
            };
            Some(SourcePosition { file: name.clone(), line, column, function: None })
        });
        Origin { id: None, frames: frame.into_iter().collect() }
    }

    pub fn file_of(&self, symbol: u32) -> Option<&str> {
        self.symbols[symbol as usize].place.map(|(file, _)| &*self.scripts[file].name)
    }
}
