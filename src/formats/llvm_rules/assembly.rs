//! The symbols that assembly text may name or define.

use memchr::memmem;

/// What targets put before a name: the mark of a global, private or imported symbol.
const PREFIXES: &[&[u8]] =
    &[b"_", b".L", b"L_", b"l_", b"L", b".", b"__imp_", b"__imp__", b".refptr.", b".refptr._"];

/// The directives after which other code can use a name.
const DEFINING_DIRECTIVES: &[&[u8]] = &[
    b".globl",
    b".global",
    b".weak",
    b".weakref",
    b".weak_definition",
    b".comm",
    b".lcomm",
    b".equ",
    b".equiv",
    b".eqv",
    b".thumb_set",
    b".symver",
    b".macro",
];

fn is_plain(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_.$".contains(byte) || *byte > 127
}

/// Calls `visit` with every name that `text`, unescaped, may refer to. Most name nothing.
pub(crate) fn assembly_names(text: &[u8], mut visit: impl FnMut(&[u8])) {
    let words = text.split(|byte| !is_plain(byte));
    // Microsoft's names hold `?` and `@`, which elsewhere ends a name, as in `f@PLT`.
    let decorated = text.split(|byte| !is_plain(byte) && !b"?@".contains(byte));
    let decorated = decorated.filter(|word| word.contains(&b'@') || word.contains(&b'?'));
    let quoted = text.split(|&byte| byte == b'"').skip(1).step_by(2);
    let mut visit_spellings = |word: &[u8]| {
        if !word.is_empty() {
            visit(word);
            PREFIXES.iter().filter_map(|prefix| word.strip_prefix(*prefix)).for_each(&mut visit);
            // A name that starts with byte 1 reaches the assembler without a prefix.
            visit(&[&[1], word].concat());
        }
    };
    for word in words.chain(decorated).chain(quoted) {
        visit_spellings(word);
        if word.contains(&b'$') {
            around_dollar_signs(word, &mut visit_spellings);
        }
    }
}

/// A dollar sign may be part of a name, mark an immediate, start a suffix such as `$stub`, or in
/// inline assembly start an operand or an alternative. There, two of them stand for one.
fn around_dollar_signs(word: &[u8], visit: &mut impl FnMut(&[u8])) {
    /// No name with more of them is also joined to a suffix or an operand.
    const MAX_PIECES: usize = 8;

    let mut single = word.to_vec();
    single.dedup_by(|a, b| (*a, *b) == (b'$', b'$'));
    for word in [word, &single] {
        let signs = || memchr::memchr_iter(b'$', word);
        for start in [0].into_iter().chain(signs().map(|sign| sign + 1)).take(MAX_PIECES) {
            let ends = [word.len()].into_iter().chain(signs().rev()).take(MAX_PIECES);
            ends.filter_map(|end| word.get(start..end)).for_each(&mut *visit);
        }
    }
}

/// Whether inline assembly, unescaped, may define a name for code outside it.
pub(crate) fn assembly_defines_symbol(text: &[u8]) -> bool {
    text.split(|byte| b"\n\r;".contains(byte)).any(|mut statement| {
        loop {
            let (word, rest) = first_word(statement);
            statement = match rest {
                [b':', after @ ..] if is_own_label(word, text) => after,
                [b':', ..] => return true,
                // On some targets an assignment is an instruction, and `.set` sets an option.
                [b'=', value @ ..] => return value.trim_ascii().starts_with(b"."),
                _ if word == b".set" => return rest.contains(&b','),
                _ => return DEFINING_DIRECTIVES.iter().any(|it| it.eq_ignore_ascii_case(word)),
            };
        }
    })
}

/// A word or a name in quotes, and what follows it.
fn first_word(statement: &[u8]) -> (&[u8], &[u8]) {
    let statement = statement.trim_ascii_start();
    let length = match statement {
        [b'"', rest @ ..] => memchr::memchr(b'"', rest).map_or(0, |close| close + 2),
        _ => statement.iter().take_while(|&byte| is_plain(byte) || b"?@".contains(byte)).count(),
    };
    (&statement[..length], statement[length..].trim_ascii_start())
}

/// Whether a label is a number, or is private to the object file and used by this text itself.
fn is_own_label(label: &[u8], text: &[u8]) -> bool {
    /// Longer text is not searched once for each label.
    const MAX_SEARCHED: usize = 1 << 16;

    let is_used = || text.len() <= MAX_SEARCHED && memmem::find_iter(text, label).nth(1).is_some();
    label.first().is_none_or(u8::is_ascii_digit) || label.starts_with(b".L") && is_used()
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

    #[test]
    fn a_dollar_sign_may_end_a_name() {
        let mut names = Vec::new();
        let text = b"$(call a$|call b$); mov c$0; jmp L_d$stub; $(e$$f$); call *__imp_g; push $$_h";
        super::assembly_names(text, |name| names.push(name.to_vec()));
        for name in ["a", "b", "c", "d", "e$f", "g", "h"] {
            assert!(names.contains(&name.as_bytes().to_vec()), "{name}");
        }
    }

    #[test]
    fn only_names_for_others_count_as_definitions() {
        let defines = |text: &str| super::assembly_defines_symbol(text.as_bytes());
        for text in
            ["nop\nf: ret", "1: f : ret", ".GLOBL f", "nop; .set f, 4", "f = .", ".Lx:", "\"a b\":"]
        {
            assert!(defines(text), "{text}");
        }
        for text in [
            "1: jmp 1b",
            ".Lx: jmp .Lx",
            "again${:uid}: jmp again${:uid}",
            "mov %fs:0, $0",
            ".set noreorder",
            "r0 = add(r1, r2)",
            "add x0, x0, :lo12:f",
        ] {
            assert!(!defines(text), "{text}");
        }
    }
}
