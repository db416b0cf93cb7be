//! The JavaScript around a WebAssembly module.

mod interface;
mod usage;

use std::path::Path;

use bytes::Bytes;

pub(crate) use self::interface::{Export, Import, Interface, is_bindgen_name};
pub(crate) use self::usage::{Place, Symbol, Target, Usage, Use};
use crate::{Error, Position};

/// A file of JavaScript or TypeScript that decides which exports of a WebAssembly module stay.
/// It is read, and never written. Reading it needs the Cargo feature `js`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Script {
    pub(crate) name: String,
    pub(crate) contents: Bytes,
    pub(crate) role: Role,
    /// Each specifier with the name of a file that it may stand for.
    pub(crate) imports: Vec<(String, String)>,
    /// The same for the imports of the WebAssembly modules that it imports.
    pub(crate) module_imports: Vec<(String, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    App,
    Imported,
    Glue,
}

impl Script {
    /// An entry point of the application. With one, only the exports that it can reach stay.
    /// `name` appears in messages, and its extension tells TypeScript from JavaScript.
    pub fn app(name: impl Into<String>, contents: impl Into<Vec<u8>>) -> Self {
        Self::new(Role::App, name.into(), contents.into())
    }

    /// A file that runs only if another imports it.
    pub fn imported(name: impl Into<String>, contents: impl Into<Vec<u8>>) -> Self {
        Self::new(Role::Imported, name.into(), contents.into())
    }

    /// Code that loads the module, for an application that is not given.
    pub fn glue(name: impl Into<String>, contents: impl Into<Vec<u8>>) -> Self {
        Self::new(Role::Glue, name.into(), contents.into())
    }

    /// Says that an import of `specifier` in this file may load the script called `name`.
    /// A name that no script has, such as `node:fs`, stands for a part of the host.
    #[must_use]
    pub fn with_import(mut self, specifier: impl Into<String>, name: impl Into<String>) -> Self {
        self.imports.push((specifier.into(), name.into()));
        self
    }

    fn new(role: Role, name: String, contents: Vec<u8>) -> Self {
        Self {
            name,
            contents: contents.into(),
            role,
            imports: Vec::new(),
            module_imports: Vec::new(),
        }
    }

    /// It is another's code, which is not written for this app or its page.
    pub(crate) fn is_in_package(&self) -> bool {
        self.role == Role::Imported
            && Path::new(&self.name).components().any(|it| it.as_os_str() == "node_modules")
    }

    pub(crate) fn error_at(&self, offset: u32, message: &str) -> Error {
        let position = Position::in_text([&self.contents[..]], offset as usize);
        Error::new(message).in_file(&self.name).at(position)
    }
}

#[cfg(feature = "js")]
pub(crate) use super::js::Program as Scripts;

/// This build reads none.
#[cfg(not(feature = "js"))]
#[derive(Debug)]
pub(crate) enum Scripts {}

#[cfg(not(feature = "js"))]
impl Scripts {
    pub fn read(scripts: &[Script]) -> Result<Self, Error> {
        let error = Error::new("this build reads no JavaScript: turn on the Cargo feature `js`");
        Err(scripts.iter().take(1).fold(error, |error, script| error.in_file(&script.name)))
    }

    pub fn has_app(&self) -> bool {
        match *self {}
    }

    pub fn usage(&self, _: &Interface) -> Usage {
        match *self {}
    }
}
