//! Symbols that are analysed together, and stay analysed while they are replaced.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::symbol::Origin;
use super::{Edit, Symbol, SymbolEdits, edits};
use crate::analysis::map_all;
use crate::formats::built::{Definitions, PREAMBLE};
use crate::formats::ron::header::Namespace;
use crate::ir::{Key, Rooting, verify};
use crate::{Error, ErrorKind, Explainer, Options, Workspace};

/// A whole program, analysed. Each name that a function uses must be among its symbols.
pub struct Program {
    workspace: Workspace,
    definitions: Arc<Definitions>,
    members: BTreeMap<Key, (Symbol, SymbolEdits)>,
}

impl Program {
    /// The roots are the exported functions, unless the options name others.
    pub fn new(symbols: impl IntoIterator<Item = Symbol>, options: Options) -> Result<Self, Error> {
        let (symbols, definitions) = (Vec::from_iter(symbols), Arc::<Definitions>::default());
        let mut listings = PREAMBLE.to_vec();
        for symbol in &symbols {
            definitions.insert(&symbol.definition);
            listings.extend_from_slice(symbol.definition.listing());
        }
        let workspace =
            Workspace::of_built(definitions.clone(), listings, options).map_err(unplaced)?;
        let edits = map_all(&symbols, |symbol| edits_of(&workspace, symbol));
        let member = |(symbol, edits): (Symbol, Result<_, Error>)| {
            Ok((symbol.definition.header.key.clone(), (symbol, edits?)))
        };
        let members = symbols.into_iter().zip(edits).map(member).collect::<Result<_, Error>>()?;
        Ok(Self { workspace, definitions, members })
    }

    /// The symbols that have any edits, by name.
    pub fn edits(&self) -> impl Iterator<Item = &SymbolEdits> {
        self.members.values().map(|(_, edits)| edits).filter(|it| !it.edits.is_empty())
    }

    /// Adds a symbol, or replaces the one of its name. Gives all the edits of each symbol whose
    /// edits have changed, which may now be none. After an error the program is as it was.
    pub fn update(&mut self, symbol: Symbol) -> Result<Vec<SymbolEdits>, Error> {
        let (definition, key) = (symbol.definition.clone(), symbol.definition.header.key.clone());
        if self.members.get(&key).is_some_and(|(old, _)| Arc::ptr_eq(&old.definition, &definition))
        {
            return Ok(Vec::new());
        }
        self.definitions.insert(&definition);
        let changed = self.workspace.set_built(&key, definition.listing());
        let mut changed =
            changed.inspect_err(|_| self.definitions.remove(&definition)).map_err(unplaced)?;
        let before = self.take(&key).unwrap_or_else(|| with_edits(&symbol, Vec::new()));
        self.members.insert(key.clone(), (symbol, before));
        changed.push(key);
        self.refresh(changed)
    }

    /// Removes a symbol that no other uses, and gives what [`Program::update`] does.
    pub fn remove(&mut self, name: &str) -> Result<Vec<SymbolEdits>, Error> {
        let keys = [Namespace::Function, Namespace::Global].map(|namespace| namespace.key(name));
        let key = keys.iter().find(|key| self.members.contains_key(*key)).ok_or_else(|| {
            Error::not_found(
                "no symbol is named",
                name,
                self.members.values().map(|it| &*it.1.name),
            )
        })?;
        let changed = self.workspace.set_built(key, b"").map_err(unplaced)?;
        self.take(key);
        self.refresh(changed)
    }

    /// The way to ask why code is live. Of a location, only the id and the source position mean anything.
    pub fn explain(&self) -> Explainer<'_> {
        self.workspace.explain()
    }

    fn take(&mut self, key: &Key) -> Option<SymbolEdits> {
        let (symbol, edits) = self.members.remove(key)?;
        self.definitions.remove(&symbol.definition);
        Some(edits)
    }

    fn refresh(&mut self, mut keys: Vec<Key>) -> Result<Vec<SymbolEdits>, Error> {
        keys.sort_unstable();
        keys.dedup();
        let mut changed = Vec::new();
        for key in keys {
            let Some((symbol, before)) = self.members.get_mut(&key) else { continue };
            let now = edits_of(&self.workspace, symbol)?;
            if now.edits != before.edits {
                changed.push(now.clone());
            }
            *before = now;
        }
        Ok(changed)
    }
}

fn with_edits(symbol: &Symbol, edits: Vec<Edit>) -> SymbolEdits {
    let header = &symbol.definition.header;
    SymbolEdits { name: header.name.to_string(), kind: header.kind, edits }
}

fn edits_of(workspace: &Workspace, symbol: &Symbol) -> Result<SymbolEdits, Error> {
    let header = &symbol.definition.header;
    let Some(state) = workspace.built_state(&header.key) else {
        return Ok(with_edits(symbol, vec![Edit::RemoveSymbol]));
    };
    let plan = state.final_plan();
    verify::plan(&state.body, &plan).map_err(|_| {
        Error::new(format!(
            "`{}` would lose something that it uses, which is a fault in whylive",
            header.name
        ))
    })?;
    let edits = match &*symbol.origin {
        _ if plan.is_empty() => Vec::new(),
        Origin::Function(ids) => {
            let mut edits = edits::of_function(&state.body, &plan, ids);
            let was_exported = header.rooting == Rooting::Visible;
            edits.extend((was_exported && plan.is_specialised()).then_some(Edit::MakePrivate));
            edits
        }
        Origin::Ron(tree) => {
            Vec::from_iter(tree.pruned(&plan).map(|item| Edit::ReplaceItem(item.into())))
        }
        Origin::Data => Vec::new(),
    };
    Ok(with_edits(symbol, edits))
}

/// A place in the listing of the symbols would mean nothing to their compiler.
fn unplaced(mut error: Error) -> Error {
    if error.kind() == ErrorKind::Input {
        (error.file, error.position) = (None, None);
    }
    error
}
