//! The suffixes that compilers add when they copy, split or rename a symbol.

/// What follows a `.` in such a suffix, besides a number.
const WORDS: &[&str] = &[
    // GCC
    "clone",
    "cold",
    "constprop",
    "isra",
    "localalias",
    "lto_priv",
    "part",
    "_omp_fn",
    // LLVM
    "__part",
    "__uniq",
    "argelim",
    "argprom",
    "cfi",
    "cfi_jt",
    "internalized",
    "llvm",
    "memprof",
    "omp_outlined",
    "retelim",
    "specialized",
    // The parts of a coroutine
    "actor",
    "cleanup",
    "destroy",
    "resume",
    // The versions of a function for several processors
    "avx",
    "avx2",
    "avx512f",
    "default",
    "ifunc",
    "resolver",
];

/// The name in the source: `parse` for `parse.isra.0`, `parse.llvm.123` and `parse__anon_45`.
pub fn original(name: &str) -> &str {
    originals(name).last().unwrap_or(name)
}

/// The name after each of its suffixes in turn is taken off.
pub fn originals(name: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(without_suffix(name), |name| without_suffix(name))
}

fn without_suffix(name: &str) -> Option<&str> {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let numbered = [".", "__anon_", "$"].iter().find_map(|mark| stem.strip_suffix(mark));
    let worded = || WORDS.iter().find_map(|word| name.strip_suffix(word)?.strip_suffix('.'));
    numbered.filter(|_| stem.len() < name.len()).or_else(worded).filter(|stem| !stem.is_empty())
}

/// Whether only a number or an address tells this symbol from its like, as with `.str.12`, so
/// that the name says nothing about which symbol of another build it is.
pub fn is_numbered(name: &str) -> bool {
    const STARTS: [&str; 8] = [
        ".L",
        ".str",
        "CSWTCH.",
        "GCC_except_table",
        "OUTLINED_FUNCTION_",
        "__anon_",
        "__unnamed_",
        "anon.",
    ];
    let is_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let index = name.strip_suffix(']').and_then(|name| name.rsplit_once('['));
    is_number(name)
        || name.starts_with('[')
        || name.contains("+0x")
        || name.strip_prefix("str.").is_some_and(is_number)
        || STARTS.iter().any(|start| name.starts_with(start))
        || index.is_some_and(|(word, index)| is_number(index) && !word.contains(['.', ':']))
}
