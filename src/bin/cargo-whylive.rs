//! `cargo whylive`, which hands over to the `whylive` beside it so as not to be a second copy.

use std::env;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    let name = format!("whylive{}", env::consts::EXE_SUFFIX);
    let beside = env::current_exe().map(|own| own.with_file_name(&name));
    let program = beside.ok().filter(|path| path.is_file()).unwrap_or(name.into());
    // Cargo passes the subcommand's name first, and someone who runs this file does not.
    let mut words = env::args_os().skip(1).peekable();
    words.next_if(|word| word == "whylive");
    match Command::new(&program).arg("cargo").args(words).status() {
        Ok(status) => {
            ExitCode::from(status.code().and_then(|code| code.try_into().ok()).unwrap_or(2))
        }
        Err(error) => {
            eprintln!("error: cannot run {}: {error}", program.display());
            ExitCode::from(2)
        }
    }
}
