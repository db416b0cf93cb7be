//! Names and globs that pick symbols.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::copies::originals;
use super::spellings::{spellings, without_hashes};

type Positions = SmallVec<[u32; 2]>;

/// Looking for more words than this in a raw name costs more than demangling it.
const FEW_WORDS: usize = 16;

const MAX_SUFFIXES: usize = 8;

/// Names and globs, each of which may match any spelling of a symbol's name.
#[derive(Clone, Debug, Default)]
pub struct Patterns {
    texts: Vec<String>,
    /// Every text also matches itself, which is all that an invalid glob does.
    literals: FxHashMap<String, Positions>,
    globs: GlobSet,
    /// The position in `texts` of each glob.
    positions: Vec<u32>,
    /// A plain word survives mangling as it is, so most names need no demangling.
    are_few_words: bool,
    matches_ends: bool,
    matches_copies: bool,
}

impl Patterns {
    /// Each text comes with whether it may be a glob.
    pub fn new<'a>(patterns: impl IntoIterator<Item = (&'a str, bool)>) -> Self {
        let (mut this, mut globs) = (Self::default(), GlobSetBuilder::new());
        for ((text, is_glob), position) in patterns.into_iter().zip(0..) {
            if is_glob
                && text.contains(['*', '?', '[', '{'])
                && let Ok(glob) = GlobBuilder::new(text).backslash_escape(true).build()
            {
                globs.add(glob);
                this.positions.push(position);
            }
            for literal in [text, &without_hashes(text)] {
                this.literals.entry(literal.to_owned()).or_default().push(position);
            }
            this.texts.push(text.to_owned());
        }
        let is_word = |text: &String| text.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
        let are_few_words = this.texts.len() <= FEW_WORDS && this.texts.iter().all(is_word);
        Self { globs: globs.build().unwrap_or_default(), are_few_words, ..this }
    }

    pub fn globs(texts: &[String]) -> Self {
        Self::new(texts.iter().map(|text| (text.as_str(), true)))
    }

    /// Also lets `write` and `fmt::write` match `core::fmt::write`.
    pub fn or_ends(self) -> Self {
        Self { matches_ends: true, ..self }
    }

    /// Also lets `parse` match the copies that a compiler made of it, such as `parse.isra.0`.
    pub fn or_copies(self) -> Self {
        Self { matches_copies: true, ..self }
    }

    pub fn texts(&self) -> &[String] {
        &self.texts
    }

    pub fn matches(&self, name: &str) -> bool {
        !self.matching(name).is_empty()
    }

    /// The positions of the patterns that match, in order.
    pub fn matching(&self, name: &str) -> Positions {
        let mut found = Positions::new();
        if self.are_few_words && !self.texts.iter().any(|word| name.contains(word)) {
            return found;
        }
        self.try_name(name, &mut found);
        if self.matches_copies {
            // Each costs a demangling, and a hostile name may have any number of suffixes.
            let some =
                originals(name).take(MAX_SUFFIXES).chain(originals(name).skip(MAX_SUFFIXES).last());
            some.for_each(|original| self.try_name(original, &mut found));
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    /// Like [`Self::matching`], for a symbol that has several names.
    pub fn matching_any<'a>(&self, names: impl Iterator<Item = &'a str>) -> Positions {
        let mut found: Positions = names.flat_map(|name| self.matching(name)).collect();
        found.sort_unstable();
        found.dedup();
        found
    }

    fn try_name(&self, name: &str, found: &mut Positions) {
        self.try_spelling(name, found);
        for spelling in spellings(name) {
            self.try_spelling(&spelling, found);
            if self.matches_ends && !spelling.contains(['<', '(']) {
                ends(&spelling).for_each(|end| self.try_spelling(end, found));
            }
        }
    }

    fn try_spelling(&self, spelling: &str, found: &mut Positions) {
        found.extend(self.literals.get(spelling).into_iter().flatten().copied());
        if !self.positions.is_empty() {
            found.extend(self.globs.matches(spelling).into_iter().map(|glob| self.positions[glob]));
        }
    }
}

/// What follows each of the last few `::` of a path.
pub fn ends(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices("::").take(8).map(|(at, _)| &path[at + 2..])
}
