//! Interned strings: the names of variables and properties, and string literals.

use std::sync::Arc;

use index_vec::IndexVec;
use rustc_hash::FxHashMap;

index_vec::define_index_type! {
    pub struct Name = u32;
}

macro_rules! fixed_names {
    ($($(#[$doc:meta])* $name:ident = $text:literal,)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Position { $($name,)* }
        impl Name {
            $($(#[$doc])* pub const $name: Self = Self::from_raw_unchecked(Position::$name as u32);)*
        }
        const FIXED: &[&str] = &[$($text,)*];
    };
}

// A name that starts with a null is a field that only the analysis has.
fixed_names! {
    EMPTY = "",
    /// All numbered properties, and so the elements of a collection.
    INDEX = "\0index",
    /// What was stored under a name that is not known. Every other field includes it.
    ANY = "\0any",
    /// The methods that the language calls by itself, such as `toString`.
    IMPLICIT = "\0implicit",
    /// All properties whose keys are symbols of the program's own.
    SYMBOL = "\0symbol",
    /// Each setter of an object, with its name.
    SETTERS = "\0setters",
    MAP_KEYS = "\0keys",
    MAP_VALUES = "\0values",
    /// What `next` passes into a generator.
    SENT = "\0sent",
    /// What a promise is fulfilled with.
    RESULT = "\0result",
    BOUND_FUNCTION = "\0function",
    BOUND_THIS = "\0this",
    FIRST = "0",
    SECOND = "1",
    CONSTRUCTOR = "constructor",
    DEFAULT = "default",
    EXPORTS = "exports",
    GET = "get",
    INSTANCE = "instance",
    LENGTH = "length",
    MODULE = "module",
    PARENT = "__proto__",
    PROTOTYPE = "prototype",
    SET = "set",
    THEN = "then",
    VALUE = "value",
}

#[derive(Clone)]
pub struct Names {
    texts: IndexVec<Name, Arc<str>>,
    by_text: FxHashMap<Arc<str>, Name>,
}

impl Default for Names {
    fn default() -> Self {
        let mut names = Self { texts: IndexVec::new(), by_text: FxHashMap::default() };
        FIXED.iter().for_each(|text| _ = names.intern(text));
        names
    }
}

impl Names {
    pub fn intern(&mut self, text: &str) -> Name {
        self.find(text).unwrap_or_else(|| {
            let text = Arc::<str>::from(text);
            let name = self.texts.push(text.clone());
            self.by_text.insert(text, name);
            name
        })
    }

    /// The field that holds the property of this name.
    pub fn field(&self, name: Name) -> Name {
        if name != Name::EMPTY && is_numeric(&self[name]) { Name::INDEX } else { name }
    }

    pub fn count(&self) -> usize {
        self.texts.len()
    }

    pub fn is_hidden(&self, name: Name) -> bool {
        self[name].starts_with('\0')
    }

    pub fn find(&self, text: &str) -> Option<Name> {
        self.by_text.get(text).copied()
    }

    pub fn shared(&self, name: Name) -> Arc<str> {
        self.texts[name].clone()
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.texts.iter().map(|text| &**text)
    }

    /// Whether a property whose name fits the pattern may be held in this field.
    pub fn fits(&self, field: Name, Pattern { prefix, suffix }: Pattern) -> bool {
        let (text, prefix, suffix) = (&self[field], &self[prefix], &self[suffix]);
        match field {
            Name::ANY => true,
            Name::SYMBOL | Name::IMPLICIT => prefix.is_empty() && suffix.is_empty(),
            Name::INDEX => is_numeric(prefix) && is_numeric(suffix),
            Name::PARENT | Name::CONSTRUCTOR => false,
            _ if text.starts_with('\0') => false,
            _ => text.strip_prefix(prefix).is_some_and(|rest| rest.ends_with(suffix)),
        }
    }
}

impl std::ops::Index<Name> for Names {
    type Output = str;

    fn index(&self, name: Name) -> &str {
        &self.texts[name]
    }
}

fn is_numeric(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit() || b"-.".contains(&byte))
}

/// All strings that start and end like this.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pattern {
    pub prefix: Name,
    pub suffix: Name,
}

impl Pattern {
    pub const ANY: Self = Self { prefix: Name::EMPTY, suffix: Name::EMPTY };
}
