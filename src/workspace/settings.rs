//! Options, checked and compiled.

use std::sync::Arc;

use globset::{Glob, GlobSetBuilder};

use super::options::Options;
use crate::analysis::module::{Facts, Solver};
use crate::analysis::{Level, rules};
use crate::datalog::{Program, Source};
#[cfg(feature = "mlir")]
use crate::formats::mlir::Dialects;
use crate::formats::script::Scripts;
use crate::formats::{Detail, Reading, Script};
use crate::link::{LinkOptions, Roots};
use crate::names::Patterns;
use crate::{Error, Position};

pub struct Settings {
    pub options: Options,
    pub linking: Arc<LinkOptions>,
    pub reading: Reading,
    pub user_rules: Option<UserRules>,
}

pub struct UserRules {
    pub program: Arc<Program>,
    /// The names and globs that the rules mention.
    pub patterns: Patterns,
    pub adds_roots: bool,
    pub adds_references: bool,
}

impl UserRules {
    pub fn new(options: &Options) -> Result<Self, Error> {
        let files =
            options.rules.iter().map(|rules| Source { file: &rules.name, text: &rules.text });
        let program = Arc::new(rules::for_analysis(rules::with_user_rules(files)?)?);
        let (mut adds_roots, mut adds_references) = (false, false);
        for (rule, head) in rules::added_by_user(&program) {
            adds_roots |= head == rules::ROOT;
            adds_references |= rules::USES.iter().any(|mention| mention.1 == head);
            if !rules::is_extensible(&program, head) {
                let name = program.name(head);
                let message = format!(
                    "`{name}` is built in and takes no more rules: add to `root` or `keeps`, or pick another name"
                );
                return Err(Error::new(message)
                    .in_file(&rule.file)
                    .at(Position::Text { line: rule.line, column: rule.column }));
            }
        }
        let patterns = Patterns::new(
            program.patterns().iter().map(|pattern| (pattern.text.as_str(), pattern.is_glob)),
        );
        Ok(Self { program, patterns, adds_roots, adds_references })
    }
}

#[cfg(feature = "mlir")]
fn described_dialects(options: &Options) -> Result<Option<Arc<Dialects>>, Error> {
    let mut described = None;
    for file in &options.dialects {
        let dialects = Arc::make_mut(described.get_or_insert_with(|| Dialects::built_in().clone()));
        let placed =
            |error| super::file::located_in_input(&file.name, file.text.as_bytes(), &error);
        dialects.add(&file.text).map_err(placed)?;
    }
    Ok(described)
}

impl Settings {
    pub fn new(options: Options) -> Result<Self, Error> {
        let user_rules =
            (!options.rules.is_empty()).then(|| UserRules::new(&options)).transpose()?;
        let mut pure = options.pure.clone();
        pure.extend(user_rules.iter().flat_map(|user| user.program.text_facts(rules::PURE)));
        let mut globs = GlobSetBuilder::new();
        let bad_glob = |error: globset::Error| Error::new(format!("--pure: {error}"));
        for text in &pure {
            globs.add(Glob::new(text).map_err(bad_glob)?);
        }
        let glue = options.glue.iter().map(|text| Script::glue("glue", text.as_str()));
        let scripts: Vec<_> = glue.chain(options.scripts.iter().cloned()).collect();
        let scripts = (!scripts.is_empty()).then(|| Scripts::read(&scripts)).transpose()?;
        let has_app = scripts.as_ref().is_some_and(Scripts::has_app);
        let reading = Reading {
            pure: globs.build().map_err(bad_glob)?,
            pure_globs: pure,
            #[cfg(feature = "mlir")]
            dialects: described_dialects(&options)?,
            scripts: scripts.map(Arc::new),
            detail: match options.level {
                Level::Functions => Detail::Mentions,
                Level::Dead => Detail::Liveness,
                Level::All => Detail::Values,
            },
        };
        let linking = LinkOptions {
            roots: Roots::new(
                &options.roots,
                &options.drop_roots,
                &options.linker_scripts,
                has_app,
            )?,
            whole_archive: options.whole_archive,
            rules_add_roots: user_rules.as_ref().is_some_and(|rules| rules.adds_roots),
        };
        Ok(Self { linking: Arc::new(linking), reading, user_rules, options })
    }

    pub fn reads_like(&self, other: &Self) -> bool {
        self.reading.pure_globs == other.reading.pure_globs
            && self.options.dialects == other.options.dialects
            && self.options.glue == other.options.glue
            && self.options.scripts == other.options.scripts
    }

    pub fn solver(&self) -> Solver {
        let (facts, has_additions) = match &self.user_rules {
            Some(user) => (
                Facts::new(user.program.clone(), self.options.tuple_limit),
                user.adds_roots || user.adds_references,
            ),
            None => (Facts::new(rules::REACH.clone(), u64::MAX), false),
        };
        Solver::new(self.options.level, facts, has_additions)
    }
}
