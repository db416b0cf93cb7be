//! JavaScript and TypeScript, read to learn which exports of a WebAssembly module are used.
//!
//! `lower` reduces each file to constraints on how values flow, and `solve` finds the calls from
//! those. `graph` makes symbols of the result, which join the module's own. The usual rules then
//! reach from the app into the module, and back through its imports. Nothing here is ever written.

mod constraints;
mod graph;
mod lower;
mod names;
mod parse;
mod solve;
mod warnings;

use rustc_hash::FxHashMap;

pub use self::constraints::Program;
#[cfg(feature = "cli")]
pub use self::parse::{Request, requests};
use super::script::{Export, Interface, Role, Script, Usage, is_bindgen_name};
use crate::Error;

impl Program {
    pub fn read(scripts: &[Script]) -> Result<Self, Error> {
        let longest = scripts.iter().map(|script| script.contents.len()).max().unwrap_or(0);
        parse::with_stack_for(longest, || {
            let mut program = Self::default();
            for script in scripts {
                program.by_name.insert(script.name.clone(), program.files.next_idx());
                parse::parse(script, |tree, scopes| {
                    lower::lower(&mut program, script, tree, scopes)
                })?;
            }
            Ok(program)
        })
    }

    /// With an app, all code that uses the module is at hand.
    pub fn has_app(&self) -> bool {
        self.files.iter().any(|file| file.script.role == Role::App)
    }

    /// For each export, the name that it has in the C source, if Emscripten's glue tells.
    fn aliases(&self, interface: &Interface) -> Vec<Option<&str>> {
        let named = self
            .aliases
            .iter()
            .rev()
            .map(|&(export, alias)| (&self.names[export], &self.names[alias][1..]));
        let aliases: FxHashMap<_, _> = named.collect();
        let alias = |export: &Export| aliases.get(&*export.name).copied();
        interface
            .exports
            .iter()
            .map(|export| alias(export).filter(|_| export.is_function))
            .collect()
    }

    pub fn usage(&self, interface: &Interface) -> Usage {
        graph::usage(self, interface, &solve::solve(self, interface))
    }
}

impl std::fmt::Debug for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.files.iter().map(|file| &file.script.name)).finish()
    }
}
