//! The commands of a linker script, by recursive descent.

use std::io;
use std::ops::Range;
use std::path::Path;

use globset::Glob;
use rustc_hash::FxHashSet;

use super::cursor::{Cursor, Parse};
use super::expression::Mentions;
use super::{LinkerScript, SectionPattern};
use crate::{Error, ErrorKind};

/// As in GNU ld. It also ends a file that includes itself.
const MAX_INCLUDE_DEPTH: usize = 10;
const MAX_FILES: usize = 1000;
/// Each glob of a description gets its own copy of the description's file patterns.
const MAX_PATTERN_BYTES: usize = 16 << 20;

const ASSIGNMENTS: [&str; 10] = ["=", "+=", "-=", "*=", "/=", "<<=", ">>=", "&=", "|=", "^="];
const SORTS: &str = "SORT SORT_BY_NAME SORT_BY_ALIGNMENT SORT_BY_INIT_PRIORITY SORT_NONE REVERSE";
const CONSTRAINTS: &str = "ALIGN_WITH_INPUT ONLY_IF_RO ONLY_IF_RW SPECIAL NOCROSSREFS";

type Contents<'a> = &'a mut dyn FnMut(&str) -> io::Result<Vec<u8>>;

/// Where a statement stands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Context {
    Top,
    Memory,
    Sections,
    OutputSection,
}

struct Parser<'a> {
    cursor: Cursor,
    contents: Contents<'a>,
    script: LinkerScript,
    mentions: Mentions,
    /// Those of `SEARCH_DIR`.
    folders: Vec<String>,
    include_depth: usize,
    pattern_bytes: usize,
    /// A symbol was given the value of `.` in this output section, or right before it.
    has_start_symbol: bool,
    /// Each output section, with its patterns.
    outputs: Vec<(String, Range<usize>)>,
}

pub fn parse(path: &str, contents: Contents<'_>) -> Parse<LinkerScript> {
    let unreadable =
        |error: io::Error| Error::new(error.to_string()).of_kind(ErrorKind::Io).in_file(path);
    let mut parser = Parser {
        cursor: Cursor::new(path.into(), contents(path).map_err(unreadable)?)?,
        contents,
        script: LinkerScript { paths: vec![path.into()], ..LinkerScript::default() },
        mentions: Mentions::default(),
        folders: Vec::new(),
        include_depth: 0,
        pattern_bytes: 0,
        has_start_symbol: false,
        outputs: Vec::new(),
    };
    parser.file(Context::Top)?;
    let Parser { mut script, mentions, outputs, .. } = parser;
    let addressed = FxHashSet::from_iter(mentions.sections);
    for (_, patterns) in outputs.into_iter().filter(|(name, _)| addressed.contains(name)) {
        script.patterns[patterns].iter_mut().for_each(|it| it.has_start_symbol = true);
    }
    Ok(LinkerScript { used: mentions.symbols, tested: mentions.tested, ..script })
}

impl Parser<'_> {
    fn file(&mut self, context: Context) -> Parse {
        while !self.cursor.is_done() {
            self.statement(context)?;
        }
        Ok(())
    }

    fn block(&mut self, context: Context) -> Parse {
        self.cursor.expect("{")?;
        while !self.cursor.is_done() && !self.cursor.is_at("}") {
            self.statement(context)?;
        }
        self.cursor.expect("}")
    }

    fn statement(&mut self, context: Context) -> Parse {
        if self.cursor.eat_any(&[";", ","])? {
            return Ok(());
        } else if self.cursor.keyword("INCLUDE")?.is_some() {
            return self.include(context);
        } else if context == Context::Memory {
            return self.region();
        }
        if !self.cursor.is_at_path() && self.assignment(false)? {
            return if self.cursor.eat(",")? { Ok(()) } else { self.cursor.expect(";") };
        }
        match self.cursor.keyword("ENTRY ASSERT HIDDEN PROVIDE PROVIDE_HIDDEN")? {
            Some("ASSERT") => self.mentions.assertion(&mut self.cursor),
            Some("ENTRY") => self.in_parentheses(|this| {
                let is_address = |name: &String| name.starts_with(|c: char| c.is_ascii_digit());
                this.script.entry =
                    Some(this.cursor.name("a symbol")?).filter(|it| !is_address(it));
                Ok(())
            }),
            Some(keyword) => self.in_parentheses(|this| {
                let is_assignment = this.assignment(keyword != "HIDDEN")?;
                is_assignment.then_some(()).ok_or_else(|| this.cursor.expected("`SYMBOL = VALUE`"))
            }),
            None if context == Context::Top => self.command(),
            None if context == Context::Sections => self.output_section(),
            None => self.contents_of_section(),
        }
    }

    fn in_parentheses<T>(&mut self, inside: impl FnOnce(&mut Self) -> Parse<T>) -> Parse<T> {
        self.cursor.expect("(")?;
        let found = inside(self)?;
        self.cursor.expect(")").map(|()| found)
    }

    /// Words in parentheses, with or without commas.
    fn list(&mut self, what: &str) -> Parse<Vec<String>> {
        self.cursor.expect("(")?;
        let mut words = Vec::new();
        while !self.cursor.eat(")")? {
            words.push(self.cursor.pattern(what)?);
            self.cursor.eat(",")?;
        }
        Ok(words)
    }

    fn command(&mut self) -> Parse {
        const IGNORED: &str = "GROUP INPUT LD_FEATURE LIB MAP NOCROSSREFS NOCROSSREFS_TO OUTPUT
            OUTPUT_ARCH OUTPUT_FORMAT REGION_ALIAS STARTUP TARGET";
        const SWITCHES: &str = "FLOAT NOFLOAT FORCE_COMMON_ALLOCATION FORCE_GROUP_ALLOCATION
            INHIBIT_COMMON_ALLOCATION";
        const OTHERS: &str =
            "EXTERN INSERT MEMORY OVERWRITE_SECTIONS PHDRS SEARCH_DIR SECTIONS VERSION";
        if self.cursor.keyword(IGNORED)?.is_some() {
            return self.cursor.skip_brackets("(", ")");
        } else if self.cursor.keyword(SWITCHES)?.is_some() {
            return Ok(());
        }
        match self.cursor.keyword(OTHERS)?.ok_or_else(|| self.cursor.expected("a command"))? {
            "EXTERN" => self.list("a symbol or `)`").map(|it| self.script.external.extend(it)),
            "SEARCH_DIR" => self.in_parentheses(|this| {
                this.cursor.eat("=")?;
                this.cursor.pattern("a folder").map(|folder| this.folders.push(folder))
            }),
            "MEMORY" => self.block(Context::Memory),
            "PHDRS" | "VERSION" => self.cursor.skip_brackets("{", "}"),
            "INSERT" => {
                self.script.is_addition = true;
                let place = self.cursor.keyword("AFTER BEFORE")?;
                place.ok_or_else(|| self.cursor.expected("`AFTER` or `BEFORE`"))?;
                self.cursor.name("a section").map(drop)
            }
            sections => {
                self.script.is_addition |= sections == "OVERWRITE_SECTIONS";
                self.block(Context::Sections)
            }
        }
    }

    fn include(&mut self, context: Context) -> Parse {
        let (at, name) = (self.cursor.at, self.cursor.pattern("a file")?);
        if self.include_depth == MAX_INCLUDE_DEPTH || self.script.paths.len() == MAX_FILES {
            let message = "INCLUDE is past the limit of 10 levels or 1,000 files";
            return Err(self.cursor.error_at(at, message).of_kind(ErrorKind::Limit));
        }
        let (path, text) = self.find(&name).map_err(|problem| {
            self.cursor.error_at(at, &format!("cannot include `{name}`: {problem}"))
        })?;
        self.script.paths.push(path.clone());
        let outer = std::mem::replace(&mut self.cursor, Cursor::new(path, text)?);
        self.include_depth += 1;
        self.file(context)?;
        self.include_depth -= 1;
        self.cursor = outer;
        Ok(())
    }

    /// The linker's `-L` is not known, so the folder of the including script is tried in its place.
    fn find(&mut self, name: &str) -> Result<(String, Vec<u8>), String> {
        let own = Path::new(&self.cursor.path).parent();
        let folders = [Some(Path::new("")), own].into_iter().flatten();
        for folder in folders.chain(self.folders.iter().map(Path::new)) {
            let path = folder.join(name).to_string_lossy().into_owned();
            match (self.contents)(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                result => return result.map(|text| (path, text)).map_err(|it| it.to_string()),
            }
        }
        Err("it is not in the current folder, beside this script, or in a SEARCH_DIR".into())
    }

    /// `false`, with nothing passed, if no assignment comes next.
    fn assignment(&mut self, is_provided: bool) -> Parse<bool> {
        let start = self.cursor.at;
        let (name, is_plain) = (self.cursor.symbol()?, self.cursor.is_at("="));
        let (Some(name), true) = (name, self.cursor.eat_any(&ASSIGNMENTS)?) else {
            self.cursor.at = start;
            return Ok(false);
        };
        let (first, locations) = (self.mentions.symbols.len(), self.mentions.locations);
        self.mentions.expression(&mut self.cursor)?;
        if name == "." {
            return Ok(true);
        }
        self.has_start_symbol |= self.mentions.locations > locations;
        self.mentions.symbols.extend((!is_plain).then(|| name.clone()));
        if is_provided {
            self.script.provided.push((name, self.mentions.symbols.split_off(first)));
        } else {
            self.script.assigned.push(name);
        }
        Ok(true)
    }

    fn region(&mut self) -> Parse {
        self.cursor.name("the name of a region")?;
        if self.cursor.is_at("(") {
            self.cursor.skip_brackets("(", ")")?;
        }
        self.cursor.expect(":")?;
        for (keywords, what) in [("ORIGIN org o", "`ORIGIN`"), ("LENGTH len l", "`LENGTH`")] {
            self.cursor.keyword(keywords)?.ok_or_else(|| self.cursor.expected(what))?;
            self.cursor.expect("=")?;
            self.mentions.expression(&mut self.cursor)?;
            self.cursor.eat(",")?;
        }
        Ok(())
    }

    fn output_section(&mut self) -> Parse {
        let name = self.cursor.name("an output section")?;
        if name == "CLASS" && self.cursor.is_at("(") {
            self.cursor.skip_brackets("(", ")")?;
            return self.body(name);
        }
        if !self.section_type()? && !self.cursor.is_at(":") {
            self.mentions.expression(&mut self.cursor)?;
            self.section_type()?;
        }
        self.cursor.expect(":")?;
        loop {
            if self.cursor.keyword("AT ALIGN SUBALIGN")?.is_some() {
                self.mentions.argument(&mut self.cursor)?;
            } else if self.cursor.keyword(CONSTRAINTS)?.is_none() {
                break;
            }
        }
        if name != "OVERLAY" {
            return self.body(name);
        }
        self.cursor.expect("{")?;
        while !self.cursor.eat("}")? {
            let name = self.cursor.name("a section or `}`")?;
            // The linker defines symbols for where each part of an overlay is loaded.
            self.has_start_symbol = true;
            self.body(name)?;
        }
        self.placement()
    }

    /// Passes `(NOLOAD)` or the like, and tells whether that came next.
    fn section_type(&mut self) -> Parse<bool> {
        const TYPES: &str = "NOLOAD READONLY DSECT COPY INFO OVERLAY TYPE";
        let start = self.cursor.at;
        let is_type = self.cursor.eat("(")?
            && (self.cursor.is_at(")") || self.cursor.keyword(TYPES)?.is_some());
        self.cursor.at = start;
        if is_type {
            self.cursor.skip_brackets("(", ")")?;
        }
        Ok(is_type)
    }

    fn body(&mut self, name: String) -> Parse {
        let first = self.script.patterns.len();
        self.block(Context::OutputSection)?;
        self.has_start_symbol = false;
        if name == "/DISCARD/" {
            self.script.patterns.truncate(first);
        }
        self.outputs.push((name, first..self.script.patterns.len()));
        self.placement()
    }

    /// The regions, segments and fill that follow an output section.
    fn placement(&mut self) -> Parse {
        loop {
            if self.cursor.keyword("AT")?.is_some() {
                self.cursor.expect(">")?;
            } else if self.cursor.eat("=")? {
                return self.mentions.expression(&mut self.cursor);
            } else if !self.cursor.eat_any(&[">", ":"])? {
                return Ok(());
            }
            self.cursor.name("a region or segment")?;
        }
    }

    fn contents_of_section(&mut self) -> Parse {
        const KEYWORDS: &str = "KEEP ASCIZ BYTE SHORT LONG QUAD SQUAD FILL CLASS CONSTRUCTORS
            CREATE_OBJECT_SYMBOLS LINKER_VERSION";
        match self.cursor.keyword(KEYWORDS)? {
            None => self.description(false),
            Some("KEEP") => self.in_parentheses(|this| this.description(true)),
            Some("ASCIZ") => self.cursor.pattern("a string").map(drop),
            Some("CLASS") => self.cursor.skip_brackets("(", ")"),
            Some("CONSTRUCTORS" | "CREATE_OBJECT_SYMBOLS" | "LINKER_VERSION") => Ok(()),
            Some(_) => self.mentions.argument(&mut self.cursor),
        }
    }

    /// An input section description: a pattern for files, then any for their sections.
    fn description(&mut self, is_kept: bool) -> Parse {
        if self.cursor.keyword("INPUT_SECTION_FLAGS")?.is_some() {
            self.cursor.skip_brackets("(", ")")?;
        }
        let mut excluded_files = self.exclusions()?;
        let file = match self.cursor.keyword(SORTS)? {
            Some(_) => self.in_parentheses(|this| {
                excluded_files.extend(this.exclusions()?);
                this.glob("a pattern for files")
            })?,
            None => self.glob("an input section description")?,
        };
        let (section, has_start_symbol) = ("*".into(), self.has_start_symbol);
        let all = SectionPattern { file, excluded_files, section, is_kept, has_start_symbol };
        if !self.cursor.eat("(")? {
            return self.add(all);
        }
        let mut depth = 1_usize;
        while depth > 0 {
            if self.cursor.eat(")")? {
                depth -= 1;
            } else if self.cursor.keyword(SORTS)?.is_some() {
                self.cursor.expect("(")?;
                depth += 1;
            } else if !self.cursor.eat(",")? {
                let mut one = all.clone();
                one.excluded_files.extend(self.exclusions()?);
                while self.cursor.keyword(SORTS)?.is_some() {
                    self.cursor.expect("(")?;
                    depth += 1;
                }
                one.section = self.glob("a pattern for sections, or `)`")?;
                self.add(one)?;
            }
        }
        Ok(())
    }

    fn exclusions(&mut self) -> Parse<Vec<String>> {
        match self.cursor.keyword("EXCLUDE_FILE")? {
            Some(_) => self.list("a pattern for files, or `)`"),
            None => Ok(Vec::new()),
        }
    }

    fn glob(&mut self, what: &str) -> Parse<String> {
        let (at, glob) = (self.cursor.at, self.cursor.pattern(what)?);
        let checked = Glob::new(&glob).map(|_| glob);
        checked.map_err(|error| self.cursor.error_at(at, &error.to_string()))
    }

    fn add(&mut self, pattern: SectionPattern) -> Parse {
        let texts = pattern.excluded_files.iter().chain([&pattern.file, &pattern.section]);
        self.pattern_bytes += texts.map(|text| size_of::<String>() + text.len()).sum::<usize>();
        if self.pattern_bytes > MAX_PATTERN_BYTES {
            let error = self.cursor.error("the patterns are past the limit of 16 MiB");
            return Err(error.of_kind(ErrorKind::Limit));
        }
        self.script.patterns.push(pattern);
        Ok(())
    }
}
