//! The ways in which people write a Rust or C++ name.

use std::borrow::Cow;
use std::fmt::{self, Write};

use cpp_demangle::DemangleOptions;

/// Back references let a short mangled name stand for a vast one, which then stays mangled.
const MAX_DEMANGLED_BYTES: usize = 1 << 16;
/// How many impls deep a name is followed, as for a type declared inside a method.
const MAX_NESTED_IMPLS: usize = 4;

#[derive(Default)]
struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_DEMANGLED_BYTES { Err(fmt::Error) } else { Ok(()) }
    }
}

fn rust(name: &str) -> Option<String> {
    let mut text = Bounded::default();
    write!(text, "{:#}", rustc_demangle::try_demangle(name).ok()?).ok()?;
    Some(text.0)
}

fn cpp(name: &str, options: DemangleOptions) -> Option<String> {
    let symbol = cpp_demangle::Symbol::new(name.starts_with("_Z").then_some(name)?).ok()?;
    let mut text = Bounded::default();
    symbol.structured_demangle(&mut text, &options.no_return_type()).ok()?;
    Some(text.0)
}

/// A Rust name without its hash, or a C++ name without its parameters.
pub fn demangled(name: &str) -> Option<String> {
    rust(name).or_else(|| cpp(name, DemangleOptions::new().no_params())).or_else(|| {
        // WebAssembly's linker writes names demangled, hashes included.
        let plain = without_hashes(name);
        (plain != name).then(|| plain.into_owned())
    })
}

/// Without the `::h…` that ends a Rust path, and the `[…]` after its crates.
pub fn without_hashes(name: &str) -> Cow<'_, str> {
    let is_hex = |text: &str| text.bytes().all(|byte| byte.is_ascii_hexdigit());
    let hash = name.rsplit_once("::h").filter(|(_, hash)| hash.len() == 16 && is_hex(hash));
    let name = hash.map_or(name, |(path, _)| path);
    if !name.contains("]::") {
        return name.into();
    }
    let without_tag = |piece| match str::strip_suffix(piece, "]::")?.rsplit_once('[')? {
        (krate, hash) if hash.len() >= 12 && is_hex(hash) => Some([krate, "::"]),
        _ => None,
    };
    name.split_inclusive("]::")
        .flat_map(|piece| without_tag(piece).unwrap_or([piece, ""]))
        .collect()
}

/// Every spelling but the raw one.
pub fn spellings(name: &str) -> Vec<String> {
    let readable = demangled(name);
    let mut all = paths(readable.as_deref().unwrap_or(name));
    all.extend(readable);
    if rustc_demangle::try_demangle(name).is_err() {
        all.extend(cpp(name, DemangleOptions::new()));
    }
    all
}

/// Where a symbol stands among crates, namespaces and types, without generic arguments.
pub fn path(name: &str) -> String {
    let readable = demangled(name);
    let readable = readable.as_deref().unwrap_or(name);
    paths(readable).into_iter().next().unwrap_or_else(|| readable.to_owned())
}

/// The part of a [`path`] that a function's definition spells out.
pub fn word(path: &str) -> &str {
    let is_operator = |segment: &str| {
        let rest = segment.strip_prefix("operator");
        rest.is_some_and(|rest| rest.starts_with(|c: char| !c.is_alphanumeric() && c != '_'))
    };
    if path.split("::").any(is_operator) {
        "operator"
    } else {
        path.rsplit("::").next().unwrap_or(path)
    }
}

/// The plain paths to a demangled name, best first: a method has its type's and its trait's.
fn paths(readable: &str) -> Vec<String> {
    let mut found = Vec::new();
    if readable.contains("::") || readable.contains(['<', '(']) {
        collect_paths(readable, MAX_NESTED_IMPLS, &mut found);
    }
    found
}

fn collect_paths(name: &str, depth: usize, found: &mut Vec<String>) {
    let Some(Method { module, owners, rest }) = Method::parse(name).filter(|_| depth > 0) else {
        return found.push(without_arguments(name));
    };
    let owners = owners.into_iter().flatten().map(without_pointers);
    // `T`, `u8` and `[T]` belong to no crate, so they say less than the module or the trait.
    let (named, bare): (Vec<_>, Vec<_>) =
        owners.partition(|owner| owner.starts_with('<') || without_arguments(owner).contains("::"));
    for owner in named.into_iter().chain(module).chain(bare) {
        collect_paths(&[owner, rest].concat(), depth - 1, found);
    }
}

/// `<Type as Trait>::rest`, `<Type>::rest` or `module::<impl Trait for Type>::rest`.
struct Method<'a> {
    module: Option<&'a str>,
    /// The type, then the trait.
    owners: [Option<&'a str>; 2],
    rest: &'a str,
}

impl<'a> Method<'a> {
    fn parse(name: &'a str) -> Option<Self> {
        let (before, bracketed) = name.split_at(name.find('<')?);
        let end = depths(bracketed).find(|&(at, depth)| at > 0 && depth == 0)?.0;
        let (inside, rest) = (bracketed.get(1..end - 1)?, &bracketed[end..]);
        let split = |text: &'a str, word: &str| {
            let outside = depths(text).filter(|&(_, depth)| depth == 0);
            let at = outside.map(|(at, _)| at).find(|&at| text[at..].starts_with(word))?;
            Some((&text[..at], &text[at + word.len()..]))
        };
        let owners = if before.is_empty() {
            split(inside, " as ").map_or([Some(inside), None], |(ty, by)| [Some(ty), Some(by)])
        } else {
            let inside = inside.strip_prefix("impl ")?;
            split(inside, " for ").map_or([Some(inside), None], |(by, ty)| [Some(ty), Some(by)])
        };
        Some(Self { module: before.strip_suffix("::"), owners, rest })
    }
}

/// Each character's offset, with how many brackets are open before it.
fn depths(text: &str) -> impl Iterator<Item = (usize, usize)> {
    text.char_indices().scan(0_usize, |depth, (at, character)| {
        let before = *depth;
        match character {
            '>' if text[..at].ends_with('-') => {}
            '<' | '(' | '[' => *depth += 1,
            '>' | ')' | ']' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some((at, before))
    })
}

fn without_pointers(mut ty: &str) -> &str {
    let prefixes = ["&", "*const ", "*", "mut ", "dyn "];
    while let Some(rest) = prefixes.iter().find_map(|prefix| ty.strip_prefix(prefix)) {
        ty = rest;
    }
    ty
}

/// Without generic arguments, parameters, ABI tags and the suffixes of clones.
fn without_arguments(name: &str) -> String {
    let name = name.replace("(anonymous namespace)", "{anonymous}");
    let (name, operator) = split_operator(&name);
    let mut plain = String::with_capacity(name.len());
    for ((_, depth), character) in depths(name).zip(name.chars()) {
        match character {
            _ if depth > 0 => {}
            '<' if plain.ends_with("::") => plain.truncate(plain.len() - 2),
            '<' | '(' | '[' => {}
            _ => plain.push(character),
        }
    }
    let plain = plain.trim_end_matches(" const").trim_end();
    let clone =
        plain.find('.').filter(|&dot| plain[..dot].contains("::") && !plain[dot..].contains("::"));
    [&plain[..clone.unwrap_or(plain.len())], operator].concat()
}

/// The brackets in the name of a C++ operator open nothing.
fn split_operator(name: &str) -> (&str, &str) {
    const SIGNS: [&str; 13] =
        ["()", "[]", "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "<", ">"];
    let outside = depths(name).filter(|&(_, depth)| depth == 0);
    let mut operators = outside.filter_map(|(at, _)| {
        let rest = name[at..].strip_prefix("operator")?;
        let sign = SIGNS.iter().find(|sign| rest.starts_with(**sign))?;
        Some((&name[..name.len() - rest.len()], *sign))
    });
    operators.next().unwrap_or((name, ""))
}

/// Whether a mangled name is of a crate that comes with Rust.
pub fn is_in_rust_library(name: &str) -> bool {
    // A C++ name without parameters, such as that of `std::cout`, also reads as Rust's but has no hash.
    let has_hash = |rust: rustc_demangle::Demangle<'_>| rust.to_string() != format!("{rust:#}");
    rustc_demangle::try_demangle(name).is_ok_and(has_hash)
        && path(name)
            .split_once("::")
            .is_some_and(|(krate, _)| ["core", "alloc", "std"].contains(&krate))
}

/// Whether a name is of the kind that only a language's own library may define.
pub fn is_reserved(name: &str) -> bool {
    #[rustfmt::skip]
    const OWNERS: [&str; 14] = [
        "std", "core", "alloc", "compiler_builtins", "panic_unwind", "panic_abort", "addr2line",
        "gimli", "object", "miniz_oxide", "adler2", "rustc_demangle", "hashbrown", "memchr",
    ];
    let path = path(name);
    path.starts_with('_') || path.split_once("::").is_some_and(|(first, _)| OWNERS.contains(&first))
}

/// The path of the generic function or template that a symbol may be a copy of.
pub fn generic(name: &str) -> Option<String> {
    let readable = demangled(name)?;
    // Rust's older mangling leaves out the arguments, so copies differ only in their hashes.
    let is_legacy = !name.starts_with("_R") && name.contains("17h") || name.contains("::h");
    let has_arguments = readable.trim_start_matches('<').contains('<');
    (is_legacy || has_arguments).then(|| path(name))
}
