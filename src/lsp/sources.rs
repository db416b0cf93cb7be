//! The open source files, and what the latest build says about them.

use std::collections::BTreeMap;
use std::sync::Arc;

use lsp_types::{
    CodeLens, Command, Diagnostic, DiagnosticSeverity as Severity, DiagnosticTag, Hover,
    HoverContents, Position, TextDocumentItem, Uri,
};

use super::build::{Build, Follower, real_path};
use super::client::Client;
use super::diagnostics::diagnostic;
use super::extent::Extent;
use super::hover::abridged;
use super::markup::{Markup, path_of};
use super::source::Source;
use crate::explain::survey::{Definition, Usage};
use crate::explain::{DeadMention, Edge, Location, Size, Step, Why};
use crate::names::printable;
use crate::{Error, Unit, Workspace};

const EXTENSIONS: [&str; 9] = ["c", "cc", "cpp", "cxx", "h", "hh", "hpp", "hxx", "rs"];
const LANGUAGE_IDS: [&str; 3] = ["c", "cpp", "rust"];

const NO_PROGRAM: &str =
    "give the build folder or the linked program: `whylive lsp --program PATH`";

pub struct Sources {
    follower: Option<Arc<dyn Follower>>,
    client: Client,
    open: BTreeMap<String, Source>,
    /// The last that was good.
    build: Option<Build>,
    /// What the last reading had to say. `None` before the first.
    messages: Option<Vec<String>>,
}

impl Sources {
    pub fn new(follower: Option<Arc<dyn Follower>>, client: Client) -> Self {
        Self { follower, client, open: BTreeMap::new(), build: None, messages: None }
    }

    /// Taken alone, one file of a program would seem to have dead code that the others use.
    pub fn takes(&self, item: &TextDocumentItem, is_ir: bool) -> bool {
        let path = path_of(&item.uri);
        let is_part =
            |it: &Arc<dyn Follower>| path.canonicalize().is_ok_and(|path| it.has_part(&path));
        path.extension().is_some_and(|own| EXTENSIONS.iter().any(|known| own == *known))
            || !is_ir && LANGUAGE_IDS.contains(&&*item.language_id)
            || self.follower.as_ref().is_some_and(|follower| !is_ir || is_part(follower))
    }

    pub fn open(&mut self, item: TextDocumentItem) {
        let mut source = Source::open(item, self.client.encoding);
        self.build.iter().for_each(|build| source.adopt(build));
        self.open.insert(source.uri.as_str().into(), source);
    }

    pub fn close(&mut self, uri: &Uri) {
        self.open.remove(uri.as_str());
    }

    pub fn get(&self, uri: &Uri) -> Option<&Source> {
        self.open.get(uri.as_str())
    }

    pub fn get_mut(&mut self, uri: &Uri) -> Option<&mut Source> {
        self.open.get_mut(uri.as_str())
    }

    pub fn uris(&self) -> impl Iterator<Item = &Uri> {
        self.open.values().map(|source| &source.uri)
    }

    pub fn awaits_the_program(&self, uri: &str) -> bool {
        self.follower.is_some() && self.messages.is_none() && self.open.contains_key(uri)
    }

    /// Returns the messages that the reading before did not have.
    pub fn adopt(&mut self, build: Result<Build, Error>) -> Vec<String> {
        let messages = match build {
            Ok(build) => {
                self.open.values_mut().for_each(|source| source.adopt(&build));
                self.build.insert(build).warnings.clone()
            }
            Err(error) => vec![error.to_string()],
        };
        let known = self.messages.replace(messages.clone()).unwrap_or_default();
        messages
            .iter()
            .filter(|it| !known.contains(it))
            .map(|it| format!("whylive: {it}"))
            .collect()
    }

    pub fn diagnostics(&self, uri: &Uri) -> Vec<Diagnostic> {
        let note = |message| diagnostic(Default::default(), Severity::INFORMATION, message);
        if self.follower.is_none() {
            return vec![note(NO_PROGRAM.into())];
        }
        let Some((source, build)) = self.get(uri).zip(self.build.as_ref()) else {
            return Vec::new();
        };
        let outdated = build.oldest_input(&source.path).filter(|_| source.is_newer_than(build));
        let outdated = outdated.map(|(_, input)| {
            note(format!("this file is newer than the build ({}): build again", printable(input)))
        });
        let unused = source.functions(build).filter_map(|(definition, extent)| {
            let reason = definition.usage.why_unused()?;
            let message = format!("{} is never used: {reason}", printable(&definition.name));
            let hint = diagnostic(source.text.range(extent.whole.clone()), Severity::HINT, message);
            Some(Diagnostic { tags: Some(vec![DiagnosticTag::UNNECESSARY]), ..hint })
        });
        outdated.into_iter().chain(unused).collect()
    }

    pub fn lenses(&self, uri: &Uri) -> Vec<CodeLens> {
        let Some((source, build)) = self.get(uri).zip(self.build.as_ref()) else {
            return Vec::new();
        };
        let lens = |(definition, extent): (&Definition, &Extent)| CodeLens {
            range: source.text.range(extent.name.clone()),
            command: Some(Command::new(summary(definition, build.unit), String::new(), None)),
            data: None,
        };
        source.functions(build).map(lens).collect()
    }

    /// On a function's name, or on what stands before it on its line.
    pub fn hover(&self, uri: &Uri, position: Position) -> Option<Hover> {
        let (source, build) = self.get(uri).zip(self.build.as_ref())?;
        let offset = source.text.offset(position);
        let (definition, extent) = source
            .functions(build)
            .find(|(_, it)| (it.whole.start..=it.name.end).contains(&offset))?;
        let answer = Answer {
            sources: self,
            build,
            markup: Markup { is_markdown: self.client.takes_markdown },
        };
        let items = match self.ask(|program| program.explain().why_defined(definition)) {
            Some(why) => why.map(|why| answer.reasons(&why)).unwrap_or_default(),
            None => vec!["A new build is being read.".into()],
        };
        let heading = format!(
            "{}: {}",
            answer.markup.code(&definition.name),
            summary(definition, build.unit)
        );
        let contents = HoverContents::Markup(answer.markup.list(&heading, &items));
        Some(Hover { contents, range: Some(source.text.range(extent.name.clone())) })
    }

    pub fn is_live(&self, name: &str) -> Result<bool, Error> {
        let unknown =
            if self.follower.is_some() { "the program has not been read" } else { NO_PROGRAM };
        self.ask(|program| program.is_live(name)).unwrap_or_else(|| Err(Error::new(unknown)))
    }

    fn ask<T>(&self, question: impl Fn(&Workspace) -> T) -> Option<T> {
        let mut answer = None;
        self.follower.as_ref()?.ask(&mut |program| answer = Some(question(program)));
        answer
    }
}

/// "keeps 1200 bytes alive, in 7 functions (80 its own)".
fn summary(definition: &Definition, unit: Unit) -> String {
    match definition.usage {
        Usage::Live { own, retained } => {
            let size = |size: Size| size.rank(unit).0;
            let noun = if unit == Unit::Bytes { "byte" } else { "operation" };
            let plural = if size(retained) == 1 { "" } else { "s" };
            let mut text = format!("keeps {} {noun}{plural} alive", size(retained));
            if retained.functions > 1 {
                text += &format!(", in {} functions", retained.functions);
            }
            if size(own) != size(retained) {
                text += &format!(" ({} its own)", size(own));
            }
            if unit != Unit::Bytes && retained.data > 0 {
                text += &format!(", and {} bytes of data", retained.data);
            }
            text
        }
        Usage::Dead(reason) if !reason.is_unused_in_source() => reason.to_string(),
        usage => format!("never used: {}", usage.why_unused().unwrap_or_default()),
    }
}

struct Answer<'a> {
    sources: &'a Sources,
    build: &'a Build,
    markup: Markup,
}

impl Answer<'_> {
    fn reasons(&self, why: &Why) -> Vec<String> {
        let Some(dead) = &why.dead else { return abridged(&why.path, |step| self.step(step)) };
        let rest = dead.mentioners - dead.mentions.len();
        let mentions = dead.mentions.iter().map(|mention| self.mention(mention));
        mentions.chain((rest > 0).then(|| format!("… and {rest} more"))).collect()
    }

    fn step(&self, step: &Step) -> String {
        let (name, place) = (self.markup.code(step.symbol.readable()), self.place(&step.location));
        let rule =
            step.rule.as_ref().map(|it| format!(", by {}", self.markup.code(&it.to_string())));
        let rule = rule.unwrap_or_default();
        match &step.root {
            Some(reason) => format!("{name}{place} is a root: {}{rule}", self.markup.code(reason)),
            None => format!("{} {name}{place}{rule}", step.edge),
        }
    }

    fn mention(&self, mention: &DeadMention) -> String {
        let fate = match mention.removed {
            Some(reason) => format!(", but that goes: {reason}"),
            None if mention.in_live_symbol || mention.edge == Edge::Inlined => String::new(),
            None => ", but is dead itself".into(),
        };
        let name = self.markup.code(mention.symbol.readable());
        format!("{name} {} it{}{fate}", mention.edge, self.place(&mention.location))
    }

    /// A line that may have moved since the build is left out.
    fn place(&self, location: &Location) -> String {
        let Some(position) = &location.source else { return String::new() };
        let Some(path) = real_path(&location.file, &position.file) else {
            return format!(" at {}", self.markup.code(&location.to_string()));
        };
        let is_compiled = self.build.oldest_input(&path).is_some();
        let line = match self.sources.open.values().find(|it| is_compiled && it.path == path) {
            Some(source) => source.line_now(position.line, self.build),
            None => Some(position.line).filter(|_| !self.build.is_older_than(&path)),
        };
        format!(" {} {}", if line.is_some() { "at" } else { "in" }, self.markup.link(&path, line))
    }
}
