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

/// Its peak memory is at least that of this process, which Linux hands down.
pub fn directly(command: &mut Command) -> Outcome<Cost> {
    let start = Instant::now();
    let usage = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?.wait4()?;
    if !usage.status.success() {
        return Err(format!("{command:?} ended with {}", usage.status).into());
    }
    Ok(Cost { seconds: start.elapsed().as_secs_f64(), megabytes: usage.rusage.maxrss as f64 / 1e6 })
}

/// What the benchmark does when [`once`] starts it anew.
pub fn for_parent(program: &str, arguments: &[&str]) -> Outcome {
    let Cost { seconds, megabytes } = directly(Command::new(program).args(arguments))?;
    println!("{seconds} {megabytes}");
    Ok(())
}

/// Runs the command from a fresh process, which has little memory to hand down.
pub fn once(command: &Command) -> Outcome<Cost> {
    let mut fresh = Command::new(std::env::current_exe()?);
    fresh.arg("measure").arg(command.get_program()).args(command.get_args());
    fresh.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let answer = String::from_utf8(fresh.stderr(Stdio::inherit()).output()?.stdout)?;
    let (seconds, megabytes) = answer.trim().split_once(' ').ok_or("the command failed")?;
    Ok(Cost { seconds: seconds.parse()?, megabytes: megabytes.parse()? })
}

/// The quickest run, since a busy machine only ever adds time.
pub fn best(command: &Command) -> Outcome<Cost> {
    let costs = (0..RUNS).map(|_| once(command)).collect::<Outcome<Vec<_>>>()?;
    Ok(costs.into_iter().min_by(|a, b| a.seconds.total_cmp(&b.seconds)).ok_or("no runs")?)
}

pub fn whylive() -> Command {
    Command::new(env!("CARGO_BIN_EXE_whylive"))
}

pub fn prune(input: &Path, output: &Path, level: &str) -> Command {
    let mut command = whylive();
    command.arg("prune").arg(input).arg("-o").arg(output).args(["--level", level]);
    command
}
