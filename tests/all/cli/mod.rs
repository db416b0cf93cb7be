//! The built commands, run as a user would run them.

mod advice;
#[cfg(feature = "js")]
mod apps;
mod batch;
mod cargo;
mod config;
mod copies;
#[cfg(all(feature = "elf", target_os = "linux"))]
mod elf;
#[cfg(unix)]
mod faults;
mod guide;
mod inputs;
#[cfg(target_os = "linux")]
mod limits;
mod linked;
mod prune;
mod questions;
mod sizes;
#[cfg(feature = "wasm")]
mod wasm;
#[cfg(feature = "wasm")]
mod wasm_guards;
#[cfg(unix)]
mod watch;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// `.ci/installed` names the installed command, which has no debug assertions.
fn binary() -> PathBuf {
    std::env::var_os("WHYLIVE_UNDER_TEST").unwrap_or(env!("CARGO_BIN_EXE_whylive").into()).into()
}

const MAIN: &str = "define i32 @main() {\n  ret i32 0\n}\n";
const UNUSED: &str = "define internal void @unused() {\n  ret void\n}\n";
const VISIBLE: &str = "define void @visible() {\n  ret void\n}\n";
const BROKEN: &str = "define i32 @main() {\n  ret i32 %nowhere\n}\n";

/// A `main` and a library with one function that it calls and one that it does not.
const CALLER: &str =
    "declare void @used()\ndefine i32 @main() {\n  call void @used()\n  ret i32 0\n}\n";
const USED: &str =
    "declare void @effect()\ndefine void @used() {\n  call void @effect()\n  ret void\n}\n";

fn llvm_bin() -> PathBuf {
    std::env::var_os("LLVM_BIN").unwrap_or("/usr/lib/llvm-22/bin".into()).into()
}

/// A scratch folder in which commands run.
struct Project(TempDir);

struct Run {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        let project = Self(TempDir::new().unwrap());
        files.iter().for_each(|(name, contents)| project.write(name, contents));
        project
    }

    /// With a copy of `examples`.
    fn with_examples() -> Self {
        let (project, top) = (Self::new(&[]), Path::new(env!("CARGO_MANIFEST_DIR")));
        let entries = walkdir::WalkDir::new(top.join("examples")).into_iter();
        let sources = entries.filter_entry(|entry| {
            !["build", "node_modules", "target"].iter().any(|made| entry.file_name() == *made)
        });
        for file in sources.map(Result::unwrap).filter(|entry| entry.file_type().is_file()) {
            project.write(file.path().strip_prefix(top).unwrap(), fs::read(file.path()).unwrap());
        }
        project
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The files below a folder, sorted.
    fn files(&self, folder: &str) -> Vec<String> {
        let top = self.path(folder);
        let entries =
            walkdir::WalkDir::new(&top).sort_by_file_name().into_iter().map(Result::unwrap);
        let files = entries.filter(|entry| !entry.file_type().is_dir());
        files.map(|file| file.path().strip_prefix(&top).unwrap().display().to_string()).collect()
    }

    /// A program that finds the built commands and LLVM's on its path.
    fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let first = [binary().parent().unwrap().to_owned(), llvm_bin()];
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths(first.into_iter().chain(std::env::split_paths(&inherited)));
        let mut command = Command::new(program);
        command.current_dir(self.path("")).env("PATH", path.unwrap()).env("LLVM_BIN", llvm_bin());
        let cargos = ["CARGO_TARGET_DIR", "CARGO_TERM_COLOR", "CARGO_PROFILE_DEV_DEBUG"];
        for variable in ["CLICOLOR_FORCE", "NO_COLOR"].into_iter().chain(cargos) {
            command.env_remove(variable);
        }
        command
    }

    fn whylive(&self, arguments: &str) -> Command {
        let mut command = self.command(binary());
        command.args(arguments.split_whitespace());
        command
    }

    fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.whylive(arguments))
    }

    fn shell(&self, script: &str) -> Run {
        Run::of(self.command("sh").args(["-ec", script]))
    }
}

impl Run {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let status = output.status.code().expect("no signal ends the command");
        Self { status, stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    fn says(self, words: &str) -> Self {
        assert!(self.stderr.contains(words), "no `{words}` in: {}", self.stderr);
        self
    }

    #[track_caller]
    fn refuses(self, words: &str) {
        assert_eq!(self.exits(2).says(words).stdout, "");
    }

    fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}
