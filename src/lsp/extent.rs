//! Finds a function's definition in C, C++ or Rust, given its line. Debug info does not record
//! where a function ends, so this matches braces, as ctags does.

use std::ops::Range;
use std::path::Path;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    /// And C++.
    C,
    Rust,
}

impl Language {
    pub fn of(path: &Path) -> Self {
        if path.extension().is_some_and(|it| it == "rs") { Self::Rust } else { Self::C }
    }
}

/// In bytes of the text.
pub struct Extent {
    pub name: Range<usize>,
    /// From the line of the name to the closing brace.
    pub whole: Range<usize>,
}

/// `None` unless the line that starts at `line` defines a function of this name. So a function
/// that a macro makes has no extent, and neither has a line that has moved since the build.
pub fn of(name: &str, text: &str, line: usize, language: Language) -> Option<Extent> {
    let head = text.get(line..)?.lines().next()?;
    head.match_indices(name).filter(|_| !name.is_empty()).find_map(|(at, _)| {
        let (before, after) = (&head[..at], line + at + name.len());
        let rest = text[after..].trim_start();
        // C programs put a name in brackets to keep a macro of that name from expanding.
        let bracketed = rest.strip_prefix(')').filter(|_| before.trim_end().ends_with('('));
        let rest = bracketed.map_or(rest, str::trim_start);
        let is_word = !before.ends_with(is_in_word) && !text[after..].starts_with(is_in_word);
        let opens = name == "operator" || rest.starts_with(['(', '<']);
        if !is_word || !opens || before.contains("//") {
            return None;
        }
        let end = Tokens { text, at: text.len() - rest.len(), language }.end_of_definition()?;
        let own = before.rsplit(['{', '}', ';']).next()?.trim_start();
        Some(Extent { name: line + at..after, whole: line + at - own.len()..end })
    })
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || "_$".contains(character)
}

/// Words, literals and single signs, without comments and directives.
#[derive(Clone)]
struct Tokens<'a> {
    text: &'a str,
    at: usize,
    language: Language,
}

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        loop {
            let rest = self.text[self.at..].trim_start();
            let skipped = self.comment(rest).or_else(|| self.directive(rest));
            let length = skipped.or_else(|| self.token(rest))?;
            self.at = self.text.len() - rest.len() + length;
            if skipped.is_none() {
                return Some(&rest[..length]);
            }
        }
    }
}

/// Each method that takes `rest` gives the length of what that starts with.
impl Tokens<'_> {
    /// `None` if what follows the name is a call or a declaration.
    fn end_of_definition(mut self) -> Option<usize> {
        let mut depth = 0_usize;
        loop {
            match self.next()? {
                "(" | "[" | "{" => depth += 1,
                ")" | "]" => depth = depth.checked_sub(1)?,
                "}" => {
                    depth = depth.checked_sub(1)?;
                    // These follow a braced initialiser, a constant argument or a function's `try`.
                    let goes_on = || matches!(self.clone().next(), Some("," | "{" | ">" | "catch"));
                    if depth == 0 && !goes_on() {
                        return Some(self.at);
                    }
                }
                ";" if depth == 0 => return None,
                _ => {}
            }
        }
    }

    fn comment(&self, rest: &str) -> Option<usize> {
        if rest.starts_with("//") {
            return Some(rest.find('\n').unwrap_or(rest.len()));
        }
        let (mut depth, mut at) = (1, rest.starts_with("/*").then_some(2)?);
        while depth > 0 {
            match rest.as_bytes().get(at..at + 2) {
                None => return Some(rest.len()),
                Some(b"*/") => (depth, at) = (depth - 1, at + 2),
                Some(b"/*") if self.language == Language::Rust => (depth, at) = (depth + 1, at + 2),
                Some(_) => at += 1,
            }
        }
        Some(at)
    }

    /// Only the first branch of a conditional is read, since each may open the same brace.
    fn directive(&self, rest: &str) -> Option<usize> {
        fn keyword(line: &str) -> Option<&str> {
            line.trim_start().strip_prefix('#').map(str::trim_start)
        }
        let is_other_branch =
            keyword(rest).filter(|_| self.language == Language::C)?.starts_with("el");
        let (mut depth, mut length) = (usize::from(is_other_branch), 0);
        for line in rest.split_inclusive('\n') {
            length += line.len();
            match keyword(line).filter(|_| depth > 0) {
                Some(word) if word.starts_with("if") => depth += 1,
                Some(word) if word.starts_with("endif") => depth -= 1,
                _ => {}
            }
            if depth == 0 && !line.trim_end().ends_with('\\') {
                break;
            }
        }
        Some(length)
    }

    fn token(&self, rest: &str) -> Option<usize> {
        let first = rest.chars().next()?;
        // C++ separates digits with apostrophes.
        let continues = |c: char| is_in_word(c) || c == '\'' && first.is_ascii_digit();
        Some(match first {
            '"' => quoted(rest, first)?,
            '\'' => {
                let is_character = rest[1..].starts_with('\\') || rest.chars().nth(2) == Some('\'');
                let is_lifetime = self.language == Language::Rust && !is_character;
                if is_lifetime { 1 } else { quoted(rest, first)? }
            }
            _ if is_in_word(first) => {
                let (word, after) =
                    rest.split_at(rest.find(|c| !continues(c)).unwrap_or(rest.len()));
                word.len() + self.raw_string(word, after).unwrap_or(0)
            }
            _ => first.len_utf8(),
        })
    }

    fn raw_string(&self, prefix: &str, rest: &str) -> Option<usize> {
        let (opening, closing) = match (self.language, prefix) {
            (Language::Rust, "r" | "br" | "cr") => {
                let hashes = rest.find(|c| c != '#').filter(|&at| rest[at..].starts_with('"'))?;
                (hashes + 1, format!("\"{}", &rest[..hashes]))
            }
            (Language::C, "R" | "LR" | "uR" | "UR" | "u8R") => {
                let (delimiter, _) = rest.strip_prefix('"')?.split_once('(')?;
                (delimiter.len() + 2, format!("){delimiter}\""))
            }
            _ => return None,
        };
        Some(opening + rest[opening..].find(&closing)? + closing.len())
    }
}

fn quoted(rest: &str, quote: char) -> Option<usize> {
    let mut characters = rest.char_indices().skip(1);
    loop {
        match characters.next()? {
            (_, '\\') => _ = characters.next(),
            (at, character) if character == quote => return Some(at + 1),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found<'a>(name: &str, text: &'a str, language: Language) -> Option<&'a str> {
        of(name, text, 0, language).map(|extent| &text[extent.whole])
    }

    #[test]
    fn a_definition_ends_at_its_own_brace() {
        for (name, definition, language) in [
            ("f", "int f(void)\n{ /* } */ // }\n g('}', \"\\\"}\", 1'000); }", Language::C),
            (
                "f",
                "int (f) (void) {\n#if A\n if (a) {\n#else\n if (b) {\n#endif\n } }",
                Language::C,
            ),
            ("f", "int f() {\n#define END \\\n }\n return R\"x(\"})x\"; }", Language::C),
            ("Foo", "Foo::Foo() try : a{1}, b{2} { } catch (...) { }", Language::C),
            ("~Foo", "Foo::~Foo() { }", Language::C),
            ("operator", "bool operator<(A a, A b) { }", Language::C),
            (
                "f",
                "fn f<'a>(x: &'a u8) -> [u8; 2] { /* /* */ } */ '}'; r#\"\"}\"#; é }",
                Language::Rust,
            ),
        ] {
            let text = format!("  {definition}\nint next() {{ }}");
            assert_eq!(found(name, &text, language), Some(definition));
        }
        assert_eq!(found("g", "int f() { } int g() { }", Language::C), Some("int g() { }"));
    }

    #[test]
    fn nothing_else_is_a_definition() {
        for text in [
            "int f(void);",
            "if (f(x)) { }",
            "int ff() { }",
            "// f() { }",
            "MAKE(f) { }",
            "int f() {",
        ] {
            assert_eq!(found("f", text, Language::C), None, "{text}");
        }
    }
}
