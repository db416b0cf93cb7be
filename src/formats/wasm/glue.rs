//! What the JavaScript that loads a module does with its exports.
//!
//! The text is searched, not parsed. Whatever looks like a use counts as one, so a mistake keeps
//! an export and never loses one.

use rustc_hash::FxHashMap;

/// What the glue does with one export.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Treatment<'a> {
    /// The name in the C source, from `Module._name = exports.Ka`.
    pub alias: Option<&'a str>,
    /// The glue needs it for itself, and does not just hand it to the application.
    pub needed: bool,
}

/// An identifier, or a word in a string or comment.
#[derive(Clone, Copy)]
struct Word<'a> {
    before: &'a str,
    after: &'a str,
}

/// What stands on the left of an `=`.
enum Target<'a> {
    Variable(&'a str),
    Property(&'a str),
}

pub(super) struct Glue<'a> {
    words: FxHashMap<&'a str, Vec<Word<'a>>>,
    /// wasm-bindgen wraps each export in a function, and names those for its own use `__*`.
    wraps_everything: bool,
}

const QUOTES: [char; 3] = ['"', '\'', '`'];

fn in_identifier(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

/// Splits off the identifier that the text ends with.
fn last_identifier(text: &str) -> (&str, &str) {
    text.split_at(text.trim_end_matches(in_identifier).len())
}

impl<'a> Glue<'a> {
    pub fn new(text: &'a str) -> Self {
        let (mut words, mut start) = (FxHashMap::<_, Vec<_>>::default(), 0);
        for piece in text.split_inclusive(|c| !in_identifier(c)) {
            let word = piece.trim_end_matches(|c| !in_identifier(c));
            if !word.is_empty() {
                let (before, after) = (&text[..start], &text[start + word.len()..]);
                words.entry(word).or_default().push(Word { before, after });
            }
            start += piece.len();
        }
        Self { words, wraps_everything: text.contains("__wbindgen_") || text.contains("__wbg_") }
    }

    pub fn treatment(&self, export: &str) -> Treatment<'a> {
        let mut treatment = Treatment::default();
        let mut published = Vec::new();
        for (object, after) in self.property_reads(export) {
            if self.wraps_everything && last_identifier(object).1 == "wasm" {
                continue;
            }
            let only_stored = !after.trim_start().starts_with(['(', '.', '[', '?']);
            let targets = if only_stored { assignments(object) } else { Vec::new() };
            treatment.needed |= targets.is_empty();
            for target in targets {
                match target {
                    Target::Variable(name) => treatment.needed |= self.reads_variable(name),
                    Target::Property(name) => published.push(name),
                }
            }
        }
        treatment.alias = published.iter().find_map(|name| name.strip_prefix('_'));
        treatment.needed |= published.iter().any(|name| self.property_reads(name).next().is_some());
        let mut by_name =
            treatment.alias.and_then(|alias| self.words.get(alias)).into_iter().flatten();
        treatment.needed |= by_name.any(Word::is_called_by_name);
        treatment
    }

    /// For each `object.name` or `object["name"]` that is not assigned to: the text up to the
    /// object's end, and the text after.
    fn property_reads(&self, name: &str) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a, '_> {
        let words = self.words.get(name).into_iter().flatten();
        words.filter_map(Word::as_property).filter(|(_, after)| !is_assigned(after))
    }

    /// Whether a variable occurs other than where it is assigned to, and once in a declaration.
    fn reads_variable(&self, name: &str) -> bool {
        let (mut declarations, mut listings) = (0, 0);
        for word in self.words.get(name).into_iter().flatten() {
            let before = word.before.trim_end();
            let declared = ["var", "let", "const"].contains(&last_identifier(before).1);
            let listed = before.ends_with(',') && word.after.trim_start().starts_with([',', ';']);
            if declared {
                declarations += 1;
            } else if listed {
                listings += 1;
            } else if word.as_property().is_none() && !is_assigned(word.after) {
                return true;
            }
        }
        listings > 0 && declarations + listings > 1
    }
}

impl<'a> Word<'a> {
    /// Whether it is the string in `f("name", …)`, unless that only stores a wrapper, as
    /// `open = cwrap("open", …)` does.
    fn is_called_by_name(&self) -> bool {
        let call = self.before.strip_suffix(QUOTES).and_then(|it| it.trim_end().strip_suffix('('));
        let (Some(callee), Some(arguments)) = (call, self.after.strip_prefix(QUOTES)) else {
            return false;
        };
        let is_ccall = matches!(
            last_step(callee),
            Some((_, Target::Variable("ccall") | Target::Property("ccall")))
        );
        let is_stored = after_plain_arguments(arguments)
            .is_some_and(|after| !after.trim_start().starts_with(['(', '.', '?', '[']));
        is_ccall || assignments(callee).is_empty() || !is_stored
    }

    fn as_property(&self) -> Option<(&'a str, &'a str)> {
        if let Some(object) = self.before.trim_end().strip_suffix('.') {
            return (!object.ends_with("..")).then(|| (object.trim_end(), self.after));
        }
        let object = self.before.strip_suffix(QUOTES)?.trim_end().strip_suffix('[')?;
        Some((object, self.after.strip_prefix(QUOTES)?.trim_start().strip_prefix(']')?))
    }
}

/// What follows the `)` of a call, unless a nested call, a comment or a string may hide its end.
fn after_plain_arguments(text: &str) -> Option<&str> {
    let (arguments, after) = text.split_at(text.find([')', '(', '/'])?);
    after.strip_prefix(')').filter(|_| arguments.matches(QUOTES).count() % 2 == 0)
}

fn is_assigned(after: &str) -> bool {
    after.trim_start().strip_prefix('=').is_some_and(|rest| !rest.starts_with(['=', '>']))
}

/// Splits off the variable or the last property that the text ends with.
fn last_step(text: &str) -> Option<(&str, Target<'_>)> {
    let text = text.trim_end();
    if let Some(quoted) = text.strip_suffix(']') {
        let (before, name) = last_identifier(quoted.trim_end().strip_suffix(QUOTES)?);
        let object = before.strip_suffix(QUOTES)?.trim_end().strip_suffix('[')?;
        return Some((object, Target::Property(name)));
    }
    match last_identifier(text) {
        (_, "") => None,
        (before, name) => Some(match before.trim_end().strip_suffix('.') {
            Some(object) => (object, Target::Property(name)),
            None => (before, Target::Variable(name)),
        }),
    }
}

/// Splits off a path such as `Module["asm"]`, and gives its last step.
fn last_path(text: &str) -> Option<(&str, Target<'_>)> {
    let (mut rest, last) = last_step(text)?;
    let mut more = matches!(last, Target::Property(_));
    while more {
        let (before, step) = last_step(rest)?;
        (rest, more) = (before, matches!(step, Target::Property(_)));
    }
    Some((rest, last))
}

/// For text that ends in `a = b.c = object`: `a` and `b.c`.
fn assignments(text: &str) -> Vec<Target<'_>> {
    let mut targets = Vec::new();
    let mut rest = last_path(text).map(|(before, _)| before);
    while let Some((before, target)) =
        rest.and_then(|rest| last_path(rest.trim_end().strip_suffix('=')?))
    {
        targets.push(target);
        rest = Some(before);
    }
    targets
}

#[cfg(test)]
mod tests {
    use super::{Glue, Treatment};

    #[test]
    fn tells_handing_on_from_using() {
        let lazy = r#"var _f = Module["_f"] = (a) => (_f = Module["_f"] = wasmExports["K"])(a);"#;
        let listed = "var _e, _f, _g;\n_f = Module['_f'] = wasmExports['K'];";
        for (text, alias, needed) in [
            ("k._f=c.K;", Some("f"), false),
            ("var a,h;h=k._f=c.K;h(1)", Some("f"), true),
            ("k._f=c.K;k._f(1)", Some("f"), true),
            ("var a,h,b;h=c.K;g(a,h,b)", None, true),
            (r#"k._f=c.K;var a=k.cwrap("f","number",[]),b"#, Some("f"), false),
            (r#"k._f=c.K;var a=n("f","number",[])()"#, Some("f"), true),
            (r#"k._f=c.K;var a=n("f",t(1),[])()"#, Some("f"), true),
            (r#"k._f=c.K;var a=n("f",")",[])()"#, Some("f"), true),
            (r#"k._f=c.K;var a=n("f",/* 1) */[])()"#, Some("f"), true),
            (r#"k._f=c.K;var a=n("f",null,[])?.()"#, Some("f"), true),
            (r#"k._f=c.K;var a=Module.ccall('f',null,[],[])"#, Some("f"), true),
            (r#"k._f=c.K;g("f",null,[],[]);"#, Some("f"), true),
            ("n.K()", None, true),
            ("x=n.K(1)", None, true),
            ("g(x==n.K)", None, true),
            ("this.K=1;K()", None, false),
            (lazy, Some("f"), false),
            (&format!("{lazy} g(..._f)"), Some("f"), true),
            (listed, Some("f"), false),
            (&format!("{listed} var p = _f(8);"), Some("f"), true),
            (r#"(_f = Module["_f"] = Module["asm"]["K"]).apply(null)"#, Some("f"), false),
            ("function k() { return wasm.K(wasm.__wbindgen_malloc(1)); }", None, false),
        ] {
            assert_eq!(Glue::new(text).treatment("K"), Treatment { alias, needed }, "{text}");
        }
    }
}
