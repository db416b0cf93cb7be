//! The names in a linked program's symbol tables.

use std::borrow::Cow;

#[derive(Default)]
pub struct Symbols<'a> {
    pub defined: Vec<Symbol<'a>>,
    /// What shared libraries must define, in the order of their stand-in addresses.
    pub imports: Vec<Import<'a>>,
    /// Names for addresses outside the program, such as those of routines in a chip's ROM.
    pub absolute: Vec<(u64, Cow<'a, str>)>,
    /// The source files that local symbols are listed under.
    pub files: Vec<Box<str>>,
    /// It has only the names that the dynamic loader needs.
    pub is_stripped: bool,
}

pub struct Import<'a> {
    pub name: Cow<'a, str>,
    /// Known only for a symbol that has a version.
    pub library: Option<Cow<'a, str>>,
}

pub struct Symbol<'a> {
    pub name: Cow<'a, str>,
    pub address: u64,
    /// 0 if it is not stated.
    pub size: u64,
    pub kind: SymbolType,
    pub binding: Binding,
    pub is_thumb: bool,
    pub is_exported: bool,
    /// A position in [`Symbols::files`].
    pub file: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SymbolType {
    Function,
    Variable,
    /// From assembly or a linker script.
    Label,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Binding {
    Global,
    Weak,
    Local,
}

impl Symbol<'_> {
    /// Of several names for one address, the least is shown: the one that a caller would write.
    pub fn rank(&self) -> impl Ord + '_ {
        let underscores = self.name.bytes().take_while(|&byte| byte == b'_').count();
        let is_arm_helper = self.name.starts_with("__aeabi_");
        let is_weak_in_c = self.binding == Binding::Weak && underscores == 0;
        // A weak handler stands for the default one, but a C library makes its public names weak.
        let is_stand_in = is_weak_in_c && self.name.contains(char::is_uppercase);
        let spelling = (underscores, !is_arm_helper, self.binding, self.name.len(), &self.name);
        (self.kind, !is_arm_helper && self.size == 0, is_stand_in, spelling)
    }
}

impl Symbols<'_> {
    /// By its position among the imports and then the absolute symbols.
    pub fn outside_name(&self, position: usize) -> &str {
        match self.imports.get(position) {
            Some(import) => &import.name,
            None => &self.absolute[position - self.imports.len()].1,
        }
    }
}
