//! What JavaScript can see of a WebAssembly module.

/// Whether wasm-bindgen has made a name for its own use.
pub fn is_bindgen_name(name: &str) -> bool {
    name.starts_with("__wbg_") || name.starts_with("__wbindgen_")
}

pub struct Interface {
    /// The imported functions, in the order of their indices.
    pub imports: Vec<Import>,
    pub exports: Vec<Export>,
}

pub struct Import {
    pub module: Box<str>,
    pub field: Box<str>,
    /// A call can pass objects, where other functions pass only numbers.
    pub passes_references: bool,
}

pub struct Export {
    pub name: Box<str>,
    pub is_function: bool,
    /// It goes if no script uses it.
    pub is_optional: bool,
    pub passes_references: bool,
}

impl Interface {
    pub fn is_bindgens(&self) -> bool {
        let fields = self.imports.iter().map(|import| &import.field);
        fields.chain(self.exports.iter().map(|export| &export.name)).any(|it| is_bindgen_name(it))
    }
}
