//! The symbols that assembly text may name.

/// What targets put before a name: the mark of a global or a private symbol, or of an immediate.
const PREFIXES: &[&[u8]] = &[b"_", b".L", b"L_", b"l_", b"L", b"$", b"$_", b"$.L", b"."];

/// Calls `visit` with every name that `text`, unescaped, may refer to. Most name nothing.
pub(crate) fn assembly_names(text: &[u8], mut visit: impl FnMut(&[u8])) {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.$".contains(byte) || *byte > 127;
    // Microsoft's names hold `?` and `@`, which elsewhere ends a name, as in `f@PLT`.
    let words = text.split(|byte| !is_plain(byte));
    let decorated = text.split(|byte| !is_plain(byte) && !b"?@".contains(byte));
    let decorated = decorated.filter(|word| word.contains(&b'@') || word.contains(&b'?'));
    let quoted = text.split(|&byte| byte == b'"').skip(1).step_by(2);
    for word in words.chain(decorated).chain(quoted).filter(|word| !word.is_empty()) {
        // Inline assembly writes a dollar sign as two.
        let mut single = word.to_vec();
        single.dedup_by(|a, b| (*a, *b) == (b'$', b'$'));
        for word in [word].into_iter().chain((single != word).then_some(&single[..])) {
            visit(word);
            PREFIXES.iter().filter_map(|prefix| word.strip_prefix(*prefix)).for_each(&mut visit);
            // A name that starts with byte 1 reaches the assembler without a prefix.
            visit(&[&[1], word].concat());
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn prefixes_and_suffixes_do_not_hide_a_name() {
        let mut names = Vec::new();
        let text = b"call f@PLT; jmp _g; mov $$h, %eax; lea .Lstr(%rip); call \"a b\"; b ?m@@YAXXZ; b i$$j";
        super::assembly_names(text, |name| names.push(name.to_vec()));
        for name in ["f", "g", "h", "str", "a b", "?m@@YAXXZ", "\u{1}_g", "i$j"] {
            assert!(names.contains(&name.as_bytes().to_vec()), "{name}");
        }
    }
}
