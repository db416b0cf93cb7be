//! What is known of operations: those of [`table`](super::table), and those that files describe.

mod file;

use std::sync::{Arc, LazyLock};

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

use super::table::{Role, TABLE};
use crate::formats::ParseError;
use crate::formats::llvm_rules::Intrinsic;
use crate::ir::Effects;

macro_rules! embedded {
    ($($name:literal)*) => {
        [$(include_str!(concat!("../../../../dialects/", $name, ".toml"))),*]
    };
}

const BUILT_IN_FILES: &[&str] = &embedded!(
    "affine" "arith" "async" "bufferization" "cf" "chlo" "comb" "complex" "emitc" "gpu" "hw" "index"
    "linalg" "llvm" "math" "memref" "ml_program" "shape" "stablehlo" "tensor" "tosa" "ub" "vector"
);

static BUILT_IN: LazyLock<Arc<Dialects>> = LazyLock::new(|| {
    let mut dialects = Dialects::of_table();
    for text in BUILT_IN_FILES {
        dialects.add(text).expect("a test reads every built-in description");
    }
    Arc::new(dialects)
});

index_vec::define_index_type! {
    pub(super) struct DescriptionId = u32;
}

impl DescriptionId {
    pub const UNKNOWN: Self = Self::from_raw_unchecked(0);
    /// Of an operation whose role says all.
    pub const NATIVE: Self = Self::from_raw_unchecked(1);
}

/// Where a custom form ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Form {
    /// Where a line starts with another operation.
    #[default]
    Lines,
    /// After the types that follow its colon, so line breaks mean nothing to it.
    Typed,
}

/// What a file says of some operations besides their [`Role`]. Operands count from 0.
#[derive(Clone, Debug, Default)]
pub(super) struct Description {
    pub form: Form,
    /// Not counting what it writes and frees, nor its regions.
    pub effects: Effects,
    pub reads: Vec<u8>,
    pub writes: Vec<u8>,
    pub frees: Option<u8>,
    pub allocates: bool,
    /// It writes nothing unless it names a `memref`.
    pub is_pure_on_tensors: bool,
    /// Attributes, keywords and types that give it every effect.
    pub effect_if: Vec<String>,
    /// The words of its custom form that may start a line, or precede an operation's name.
    pub keywords: Vec<String>,
    /// Its strings are code that may name symbols.
    pub names_symbols: bool,
    /// The dialect that the operations directly in its regions may leave out of their names.
    pub default_dialect: Option<String>,
}

/// What an operation's name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Entry {
    pub role: Role,
    pub description: DescriptionId,
}

impl Entry {
    pub const UNKNOWN: Self = Self { role: Role::Unknown, description: DescriptionId::UNKNOWN };

    fn native(role: Role) -> Self {
        Self { role, description: DescriptionId::NATIVE }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Dialects {
    by_name: FxHashMap<Box<[u8]>, Entry>,
    descriptions: IndexVec<DescriptionId, Description>,
}

impl Dialects {
    pub fn built_in() -> &'static Arc<Self> {
        &BUILT_IN
    }

    fn of_table() -> Self {
        let mut by_name = FxHashMap::default();
        for &(dialect, names, role) in TABLE {
            for name in names.split_whitespace() {
                by_name
                    .insert(format!("{dialect}.{name}").into_bytes().into(), Entry::native(role));
                if matches!(dialect, "builtin" | "func") && name != "func" {
                    by_name.insert(name.as_bytes().into(), Entry::native(role));
                }
            }
        }
        let unknown = Description { effects: Effects::all(), ..Description::default() };
        let native = Description { form: Form::Typed, ..Description::default() };
        Self { by_name, descriptions: [unknown, native].into_iter().collect() }
    }

    /// Adds the operations of a description file, in the place of any earlier descriptions of them.
    pub fn add(&mut self, text: &str) -> Result<(), ParseError> {
        for group in file::parse(text)? {
            let entry =
                Entry { role: group.role, description: self.descriptions.push(group.description) };
            for name in group.names {
                if self.is_native(&name) {
                    let message = format!("the reader itself knows `{name}`: leave it out");
                    return Err(ParseError::new(group.at, message));
                }
                self.by_name.insert(name.into_bytes().into(), entry);
            }
        }
        Ok(())
    }

    /// Whether an operation's meaning is code in the reader, which no description can replace.
    pub fn is_native(&self, name: &str) -> bool {
        self.by_name.get(name.as_bytes()).is_some_and(|it| it.description == DescriptionId::NATIVE)
    }

    /// By an operation's full name, or by the short one that a function's body allows.
    pub(super) fn find(&self, name: &[u8]) -> Entry {
        let intrinsic = || name.strip_prefix(b"llvm.intr.").and_then(Intrinsic::of);
        let known = self.by_name.get(name).copied();
        known
            .or_else(|| intrinsic().and_then(Role::of_intrinsic).map(Entry::native))
            .unwrap_or(Entry::UNKNOWN)
    }

    pub(super) fn find_in(&self, dialect: &str, short_name: &[u8]) -> Entry {
        self.find(&[dialect.as_bytes(), b".", short_name].concat())
    }

    pub(super) fn description(&self, id: DescriptionId) -> &Description {
        &self.descriptions[id]
    }

    /// Whether an operation without regions has no effect, whatever its operands and attributes are.
    pub(super) fn is_pure(&self, name: &[u8]) -> bool {
        let Entry { role, description } = self.find(name);
        let it = self.description(description);
        role.is_pure()
            || role == Role::Plain
                && it.effects.is_empty()
                && it.writes.is_empty()
                && it.frees.is_none()
                && it.effect_if.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_file_is_built_in_and_no_operation_is_described_twice() {
        let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/dialects")).unwrap();
        assert_eq!(folder.count(), BUILT_IN_FILES.len());
        let groups = BUILT_IN_FILES.iter().flat_map(|text| file::parse(text).unwrap());
        let described: usize = groups.map(|group| group.names.len()).sum();
        assert_eq!(BUILT_IN.by_name.len(), Dialects::of_table().by_name.len() + described);
    }
}
