//! `whylive dialect`: a first description of an MLIR dialect, from its definition in TableGen.

mod records;

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io;
use std::path::{Path, PathBuf};

use self::records::{MemoryEffect, Operation, Records};
use super::inputs::STREAM;
use super::summary::counted;
use super::{Outcome, Status, bad_input, contents, in_file, terminal};
use crate::formats::mlir::Dialects;
use crate::{Error, Position};

const EXAMPLES: &str = "\
Example:
  llvm-tblgen --dump-json -I llvm/include ToyOps.td | whylive dialect - > toy.toml
  whylive prune model.mlir --dialect toy.toml";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Dialect {
    /// What `llvm-tblgen --dump-json` printed; `-` is standard input
    #[arg(value_name = "JSON")]
    records: PathBuf,
    /// The dialect to describe, if the records hold operations of several
    #[arg(long, value_name = "DIALECT")]
    name: Option<String>,
}

/// The lines of a description that follow `names`.
type Description = Vec<String>;

impl Dialect {
    pub(super) fn run(self) -> Outcome {
        let records = self.read()?;
        let mut operations: Vec<_> = records.operations().collect();
        let dialect = self.choose(&operations)?;
        let is_native =
            |it: &Operation<'_>| Dialects::built_in().is_native(&format!("{dialect}.{}", it.name));
        operations.retain(|it| it.dialect == dialect && !is_native(it));

        let mut groups = BTreeMap::<Description, Vec<&str>>::new();
        operations.iter().for_each(|it| groups.entry(describe(it)).or_default().push(it.name));
        let silent = groups.get(&Vec::new()).map_or(0, Vec::len);
        terminal::print_bytes(|out| out.write_all(to_toml(dialect, groups).as_bytes()))?;
        let all = counted(operations.len() as u64, "operation");
        terminal::say(format_args!("{all}, of which {silent} may have any effect"));
        Ok(Status::Done)
    }

    fn read(&self) -> Result<Records, Error> {
        let path = &self.records;
        let text = match path == Path::new(STREAM) {
            true => contents::of_stream(io::stdin().lock()).map_err(contents::cannot_read(path))?,
            false => contents::read(path)?,
        };
        serde_json::from_slice(text.strip_prefix(crate::ir::BYTE_ORDER_MARK).unwrap_or(&text))
            .map_err(|error| {
                let (line, column) = (error.line() as u32, error.column().max(1) as u32);
                bad_input(path)("expected the output of `llvm-tblgen --dump-json`")
                    .at(Position::Text { line, column })
            })
    }

    fn choose<'a>(&self, operations: &[Operation<'a>]) -> Result<&'a str, Error> {
        let mut dialects: Vec<_> = operations.iter().map(|it| it.dialect).collect();
        dialects.sort_unstable();
        dialects.dedup();
        match (&self.name, &dialects[..]) {
            (_, []) => Err(bad_input(&self.records)("these records define no operation")),
            (None, &[only]) => Ok(only),
            (None, several) => Err(in_file(&self.records)(format!(
                "give --name with one of {}",
                several.join(", ")
            ))),
            (Some(name), all) => all.iter().copied().find(|it| it == name).ok_or_else(|| {
                Error::not_found("the records hold no dialect", name, all.iter().copied())
            }),
        }
    }
}

/// Says only what the definition declares, so that an operation in doubt keeps every effect.
fn describe(operation: &Operation<'_>) -> Description {
    let line = |text: &str| vec![text.to_owned()];
    if operation.is_self_contained_symbol() {
        return line("kind = \"symbol\"");
    }
    let Some(effects) = operation.memory_effects() else { return Vec::new() };
    let operands = |wanted| -> Option<Vec<usize>> {
        effects.iter().filter(|it| it.0 == wanted).map(|it| it.1).collect()
    };
    let has = |wanted| effects.iter().any(|it| it.0 == wanted);
    let (writes, frees) = (has(MemoryEffect::Write), has(MemoryEffect::Free));
    match (operation.may_loop(), writes || frees) {
        (true, true) => return line("effects = [\"write\", \"diverge\"]"),
        (true, false) => return line("effects = [\"diverge\"]"),
        // A result may point into what is read or allocated from, so neither is stated.
        (false, false)
            if has(MemoryEffect::Allocate)
                && effects.len() == 1
                && operation.takes_only_numbers() =>
        {
            return line("allocates = true");
        }
        (false, false) => return line("effects = []"),
        (false, true) => {}
    }
    let listed = [MemoryEffect::Read, MemoryEffect::Write, MemoryEffect::Free].map(operands);
    match listed.each_ref().map(Option::as_deref) {
        [Some([]), Some(writes), Some([])] => vec![format!("writes = {writes:?}")],
        [Some(reads), Some(writes), Some([])] => {
            vec![format!("reads = {reads:?}"), format!("writes = {writes:?}")]
        }
        [Some([]), Some([]), Some([freed])] => vec![format!("frees = {freed}")],
        _ => line("effects = [\"write\"]"),
    }
}

fn to_toml(dialect: &str, groups: BTreeMap<Description, Vec<&str>>) -> String {
    let quoted = |text: &str| toml::Value::from(text).to_string();
    let mut text = format!("dialect = {}\n", quoted(dialect));
    for (description, mut names) in groups {
        names.sort_unstable();
        if description.is_empty() {
            text += "\n# These declare nothing, or work their effects out in C++, so they keep every effect.";
        }
        let lines: Vec<_> = names.chunks(6).map(|line| line.join(" ")).collect();
        _ = writeln!(text, "\n[[operations]]\nnames = {}", quoted(&lines.join("\n")));
        description.iter().for_each(|line| _ = writeln!(text, "{line}"));
    }
    text
}
