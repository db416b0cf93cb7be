//! An edit and its answer, against a cold analysis.

use std::time::{Duration, Instant};

use whylive::{Input, Level, Options, Workspace};

use crate::Outcome;
use crate::programs::CallGraph;

const FUNCTIONS: usize = 100_000;
const EDITS: usize = 100_000;

pub fn run() -> Outcome {
    [Level::Dead, Level::All].into_iter().try_for_each(at_level)?;
    constant_in_main()
}

/// The constant flows into a dense recursion, in which it meets others and is lost.
fn constant_in_main() -> Outcome {
    const RECURSIVE_FUNCTIONS: usize = 40_000;
    let main = |n| format!("define void @main() {{\n  call void @f0(i32 {n})\n  ret void\n}}\n");
    let functions = CallGraph::new(RECURSIVE_FUNCTIONS).text();
    let text = functions.replacen("define void", "define internal void", 1) + &main(1);
    let start = Instant::now();
    let mut workspace = Workspace::load([Input::new("program.ll", text)], Options::default())?;
    let cold = start.elapsed();
    workspace.expect_edits();
    let mut times = Vec::new();
    for constant in 2..200 {
        let start = Instant::now();
        workspace.replace_symbol("main", &main(constant))?;
        times.push(start.elapsed());
    }
    println!("level All: {RECURSIVE_FUNCTIONS} densely recursive functions, cold {cold:.2?}");
    report("change a constant in main", times, cold);
    Ok(())
}

fn report(name: &str, mut times: Vec<Duration>, cold: Duration) {
    times.sort_unstable();
    let [median, slow, worst] =
        [50, 99, 100].map(|percent| times[(times.len() - 1) * percent / 100]);
    println!(
        "  {name}: median {median:.0?}, worst {worst:.0?}, p99 {slow:.0?}, which is {:.0}x faster than cold",
        cold.div_duration_f64(slow)
    );
}

struct Session {
    graph: CallGraph,
    workspace: Workspace,
}

impl Session {
    /// Times the edit that gives `caller` these callees, and the question whether `asked` is live.
    fn set_callees(
        &mut self,
        caller: usize,
        callees: Vec<usize>,
        asked: usize,
    ) -> Outcome<(Duration, bool)> {
        self.graph.callees[caller] = callees;
        let (caller, text, asked) =
            (format!("f{caller}"), self.graph.function(caller), format!("f{asked}"));
        let start = Instant::now();
        self.workspace.replace_symbol(&caller, &text)?;
        let is_live = self.workspace.is_live(&asked)?;
        Ok((start.elapsed(), is_live))
    }
}

fn load(graph: &CallGraph, level: Level) -> Outcome<(Workspace, Duration)> {
    let (input, mut options) = (Input::new("program.ll", graph.text()), Options::default());
    options.level = level;
    let start = Instant::now();
    Ok((Workspace::load([input], options)?, start.elapsed()))
}

fn resident_megabytes() -> Outcome<usize> {
    Ok(memory_stats::memory_stats().ok_or("this system does not report memory")?.physical_mem
        / 1_000_000)
}

fn at_level(level: Level) -> Outcome {
    let graph = CallGraph::new(FUNCTIONS);
    let (workspace, cold) = load(&graph, level)?;
    let mut session = Session { graph, workspace };
    session.workspace.expect_edits();

    let mut random = fastrand::Rng::with_seed(3);
    let (mut cuts, mut additions) = (Vec::with_capacity(EDITS), Vec::with_capacity(EDITS));
    let mut memory = Vec::new();
    for pair in 1..=EDITS / 2 {
        let caller = random.usize(1..FUNCTIONS);
        let whole = session.graph.callees[caller].clone();
        let mut fewer = whole.clone();
        let callee = fewer.remove(random.usize(..whole.len()));
        cuts.push(session.set_callees(caller, fewer, callee)?.0);
        let (time, is_live) = session.set_callees(caller, whole, callee)?;
        assert!(is_live, "f{callee} is called again");
        additions.push(time);
        if pair % (EDITS / 10) == 0 {
            memory.push(resident_megabytes()?);
        }
    }

    println!("level {level:?}: {FUNCTIONS} functions, cold {cold:.2?}");
    report("cut a call", cuts, cold);
    report("add a call", additions, cold);
    println!("  resident MB after each fifth of {EDITS} edits: {memory:?}");

    let mut callees = session.graph.callees[0].clone();
    let upper_half = callees.pop().ok_or("the root calls nothing")?;
    let (worst, is_live) = session.set_callees(0, callees, upper_half)?;
    assert!(!is_live, "the upper half has no other caller");
    println!(
        "  free half the program: {worst:.0?}, which is {:.1}x faster than cold",
        cold.div_duration_f64(worst)
    );

    let fresh = load(&session.graph, level)?.0;
    assert!(
        session.workspace.output()?[0].to_vec() == fresh.output()?[0].to_vec(),
        "the output differs from a fresh run's"
    );
    Ok(())
}
