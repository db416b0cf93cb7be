//! All scripts of a link, arranged to answer for one symbol at a time.

use globset::{Glob, GlobMatcher, GlobSet};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{LinkerScript, SectionPattern};
use crate::ir::{Header, Key, Kind, Linkage};
use crate::link::LinkFile;
use crate::{Error, ErrorKind};

/// Where a code generator may put a symbol of IR that states no section. With a section for each
/// symbol, its name follows.
const CODE_SECTIONS: &[&str] = &[".text", ".text.startup", ".text.hot", ".text.unlikely"];
const DATA_SECTIONS: &[&str] =
    &[".data", ".rodata", ".bss", ".data.rel.ro", ".sdata", ".sbss", ".tdata", ".tbss"];

#[derive(Default)]
pub struct Scripts {
    pub entry: Option<Key>,
    /// Why each name that the scripts use is a root.
    reasons: FxHashMap<Key, &'static str>,
    external: FxHashSet<Key>,
    /// The names that load archive members once all inputs are read, in order.
    pub references: Vec<Key>,
    assigned: FxHashSet<Key>,
    /// Each name under `PROVIDE`, with those that its value uses.
    provided: FxHashMap<Key, Vec<Key>>,
    kept: Sections,
    after_start_symbol: Sections,
    /// They describe the whole layout and use `KEEP`, so they are meant for `--gc-sections`.
    says_what_stays: bool,
}

fn key(name: &String) -> Key {
    name.as_bytes().into()
}

impl Scripts {
    pub fn new(scripts: &[LinkerScript]) -> Result<Self, Error> {
        let patterns = scripts.iter().flat_map(|script| &script.patterns);
        let is_whole = |script: &LinkerScript| !script.is_addition && !script.patterns.is_empty();
        let mut this = Self {
            entry: scripts.iter().rev().find_map(|script| script.entry.as_ref()).map(key),
            says_what_stays: scripts.iter().any(is_whole) && patterns.clone().any(|it| it.is_kept),
            kept: Sections::new(patterns.clone().filter(|it| it.is_kept))?,
            after_start_symbol: Sections::new(patterns.filter(|it| it.has_start_symbol))?,
            ..Self::default()
        };
        for script in scripts {
            this.external.extend(script.external.iter().map(key));
            this.references.extend(script.external.iter().chain(&script.used).map(key));
            this.assigned.extend(script.assigned.iter().map(key));
            for (name, uses) in &script.provided {
                this.provided.entry(key(name)).or_default().extend(uses.iter().map(key));
            }
        }
        this.references.extend(this.entry.clone());
        let tested = scripts.iter().flat_map(|script| &script.tested).map(key);
        let used = this.with_provided(this.references.iter().map(|it| &it[..]), |_| true);
        let reasons = used.into_iter().map(Key::from).chain(tested).map(|name| {
            let reason = if this.entry.as_ref() == Some(&name) {
                "it is the linker script's entry point"
            } else if this.external.contains(&name) {
                "the linker script lists it in EXTERN"
            } else {
                "the linker script uses its name"
            };
            (name, reason)
        });
        this.reasons = reasons.collect();
        Ok(this)
    }

    /// Some names, and all that `PROVIDE` leads to from each that `is_undefined`.
    pub fn with_provided<'a>(
        &'a self,
        names: impl IntoIterator<Item = &'a [u8]>,
        is_undefined: impl Fn(&[u8]) -> bool,
    ) -> Vec<&'a [u8]> {
        let mut seen = FxHashSet::default();
        let mut found: Vec<_> = names.into_iter().filter(|&name| seen.insert(name)).collect();
        let mut next = 0;
        while let Some(&name) = found.get(next) {
            let uses = self.provided.get(name).filter(|_| is_undefined(name)).into_iter().flatten();
            found.extend(uses.map(|it| &it[..]).filter(|&it| seen.insert(it)));
            next += 1;
        }
        found
    }

    /// The names under `PROVIDE`, sorted.
    pub fn provided_names(&self) -> Vec<&[u8]> {
        let mut names: Vec<_> = self.provided.keys().map(|name| &name[..]).collect();
        names.sort_unstable();
        names
    }

    pub fn defines(&self, name: &[u8]) -> bool {
        self.provides(name) || self.assigns(name)
    }

    pub fn provides(&self, name: &[u8]) -> bool {
        self.provided.contains_key(name)
    }

    /// Whether a script defines a name even if an input does.
    pub fn assigns(&self, name: &[u8]) -> bool {
        self.assigned.contains(name)
    }

    pub fn is_external(&self, name: &[u8]) -> bool {
        self.external.contains(name)
    }

    /// Why a definition stays because of its name.
    pub fn use_of(&self, header: &Header) -> Option<&'static str> {
        let is_offered = matches!(header.linkage, Linkage::Strong | Linkage::Weak);
        let mut names = header.own_names().filter(|_| is_offered && !self.reasons.is_empty());
        names.find_map(|name| self.reasons.get(name.as_bytes()).copied())
    }

    pub fn keeps(&self, file: &LinkFile, header: &Header) -> bool {
        if self.kept.files.is_empty() || header.linkage == Linkage::Elsewhere {
            return false;
        }
        let usual = match (&header.section, header.kind) {
            (Some(section), _) => return self.kept.matches(&file.name, section),
            _ if file.is_native => return false,
            (None, Kind::Function) => CODE_SECTIONS,
            (None, Kind::Global) => DATA_SECTIONS,
            _ => return false,
        };
        usual.iter().any(|section| {
            self.kept.matches(&file.name, section)
                || self.kept.matches(&file.name, &format!("{section}.{}", header.name))
        })
    }

    /// Whether nothing can find a symbol by its section alone, given that `KEEP` does not name it.
    /// IR is pruned, so it gets the benefit of a doubt that native code does not need.
    pub fn rules_out_walking(&self, file: &LinkFile, header: &Header) -> bool {
        let is_table = |section| self.after_start_symbol.matches(&file.name, section);
        self.says_what_stays && (file.is_native || !header.section.as_deref().is_some_and(is_table))
    }
}

/// Some input section descriptions.
#[derive(Default)]
struct Sections {
    globs: GlobSet,
    /// For each glob, the files that it applies to and those that it does not.
    files: Vec<(FilePattern, Vec<FilePattern>)>,
}

impl Sections {
    fn new<'a>(patterns: impl Iterator<Item = &'a SectionPattern>) -> Result<Self, Error> {
        let bad_glob = |error: globset::Error| {
            Error::new(format!("in a linker script: {error}")).of_kind(ErrorKind::Input)
        };
        let (mut globs, mut files) = (GlobSet::builder(), Vec::new());
        for pattern in patterns {
            globs.add(Glob::new(&pattern.section).map_err(bad_glob)?);
            let excluded = pattern.excluded_files.iter().map(|text| FilePattern::new(text));
            let excluded = excluded.collect::<Result<_, _>>().map_err(bad_glob)?;
            files.push((FilePattern::new(&pattern.file).map_err(bad_glob)?, excluded));
        }
        Ok(Self { globs: globs.build().map_err(bad_glob)?, files })
    }

    fn matches(&self, file: &str, section: &str) -> bool {
        self.globs.matches(section).into_iter().any(|glob| {
            let (included, excluded) = &self.files[glob];
            included.matches(file) && !excluded.iter().any(|pattern| pattern.matches(file))
        })
    }
}

/// `FILE`, `ARCHIVE:MEMBER`, `ARCHIVE:` or `:FILE`. A part that is `None` matches anything.
struct FilePattern {
    archive: Option<GlobMatcher>,
    file: Option<GlobMatcher>,
    has_colon: bool,
}

impl FilePattern {
    fn new(text: &str) -> Result<Self, globset::Error> {
        // The link may have run in another folder, so a plain file name counts without its folders.
        let compile = |part: &str| {
            let base = part.rsplit('/').next().filter(|base| !base.contains(['*', '?', '[', ']']));
            match base.unwrap_or(part) {
                "" | "*" => Ok(None),
                glob => Glob::new(glob).map(|glob| Some(glob.compile_matcher())),
            }
        };
        let (archive, file) = text.split_once(':').unwrap_or(("", text));
        Ok(Self { archive: compile(archive)?, file: compile(file)?, has_colon: text.contains(':') })
    }

    /// The member of an archive is named `ARCHIVE(MEMBER)`, unless it is a file of its own.
    fn matches(&self, name: &str) -> bool {
        let is_match = |glob: &Option<GlobMatcher>, path: &str| {
            let tails = path.match_indices(['/', '\\']).map(|(at, _)| &path[at + 1..]);
            let dotted = || format!("./{path}");
            glob.as_ref().is_none_or(|glob| {
                tails.chain([path]).any(|it| glob.is_match(it)) || glob.is_match(dotted())
            })
        };
        match name.strip_suffix(')').and_then(|name| name.rsplit_once('(')) {
            Some((archive, member)) => {
                is_match(&self.archive, archive) && is_match(&self.file, member)
                    || !self.has_colon && is_match(&self.file, archive)
            }
            // It may be the member of a thin archive, or lie beside its archive.
            None => is_match(&self.file, name) && (self.file.is_some() || self.archive.is_none()),
        }
    }
}
