//! Times whole commands.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use wait4::Wait4;

use crate::Outcome;

const RUNS: usize = 3;

#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    pub megabytes: f64,
}

pub fn once(command: &mut Command) -> Outcome<Cost> {
    let start = Instant::now();
    let usage = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?.wait4()?;
    if !usage.status.success() {
        return Err(format!("{command:?} ended with {}", usage.status).into());
    }
    Ok(Cost { seconds: start.elapsed().as_secs_f64(), megabytes: usage.rusage.maxrss as f64 / 1e6 })
}

/// The run of median time.
pub fn median(command: &mut Command) -> Outcome<Cost> {
    let mut costs = (0..RUNS).map(|_| once(command)).collect::<Outcome<Vec<_>>>()?;
    costs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    Ok(costs[RUNS / 2])
}

pub fn whylive() -> Command {
    Command::new(env!("CARGO_BIN_EXE_whylive"))
}

pub fn prune(input: &Path, output: &Path, level: &str) -> Command {
    let mut command = whylive();
    command.arg("prune").arg(input).arg("-o").arg(output).args(["--level", level]);
    command
}
