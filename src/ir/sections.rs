//! Where the bytes of a binary file end up.

/// The sections of a binary file that take room.
///
/// The bytes of a section that no symbol owns are found by subtraction, so sizes always add up.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sections {
    /// The file is a finished program, so all its bytes count, those of dead symbols too.
    pub is_linked: bool,
    pub list: Vec<Section>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section {
    pub name: Box<str>,
    pub storage: Storage,
    /// In bytes, with all that its symbols own.
    pub size: u64,
    /// How many of the bytes that no symbol owns only align the next one.
    pub padding: u64,
}

/// What a section takes room in. The first three are the columns of the `size` command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// Flash: code and constants.
    Text,
    /// RAM, and flash for its initial values.
    Data,
    /// RAM alone.
    Bss,
    /// A file that is shipped whole, as a WebAssembly module is.
    File,
}
