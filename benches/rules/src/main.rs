//! Times whylive's rules beside ascent's compiled ones and datafrog's joins written by hand, on the
//! call graph of a program. `docs/performance.md` explains the figures.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use ascent::aggregators::count;
use ascent::ascent_run;
use datafrog::{Iteration, Relation};
use whylive::{Input, Level, Options, RuleFile, Workspace};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

const RUNS: usize = 9;

struct CallGraph {
    calls: Vec<(u32, u32)>,
    roots: Vec<u32>,
}

/// Each side gives the number of rows of `result`, or for an aggregate the sum of its values.
struct Workload {
    name: &'static str,
    rules: &'static str,
    query: &'static str,
    ascent: fn(&CallGraph) -> usize,
    datafrog: Option<fn(&CallGraph) -> usize>,
}

const WORKLOADS: [Workload; 4] = [
    Workload {
        name: "reachability",
        rules: "result(f) :- root(f). result(g) :- result(f), calls(f, g).",
        query: "n = count : { result(_) }",
        ascent: |graph| {
            let done = ascent_run! {
                relation calls(u32, u32) = graph.calls.clone();
                relation result(u32) = graph.roots.iter().map(|&root| (root,)).collect();
                result(g) <-- result(f), calls(f, g);
            };
            done.result.len()
        },
        datafrog: Some(|graph| {
            let (calls, mut iteration) = (Relation::from(graph.calls.clone()), Iteration::new());
            let result = iteration.variable::<(u32, ())>("result");
            result.extend(graph.roots.iter().map(|&root| (root, ())));
            while iteration.changed() {
                result.from_join(&result, &calls, |_, (), &g| (g, ()));
            }
            result.complete().len()
        }),
    },
    Workload {
        name: "three calls",
        rules: "two(f, h) :- calls(f, g), calls(g, h). result(f, k) :- two(f, h), calls(h, k).",
        query: "n = count : { result(_, _) }",
        ascent: |graph| {
            let done = ascent_run! {
                relation calls(u32, u32) = graph.calls.clone();
                relation two(u32, u32);
                relation result(u32, u32);
                two(f, h) <-- calls(f, g), calls(g, h);
                result(f, k) <-- two(f, h), calls(h, k);
            };
            done.result.len()
        },
        datafrog: Some(|graph| {
            let (calls, callers) = (Relation::from(graph.calls.clone()), reversed(graph));
            let two = Relation::from_join(&callers, &calls, |_, &f, &h| (h, f));
            Relation::from_join(&two, &calls, |_, &f, &k| (f, k)).len()
        }),
    },
    Workload {
        name: "transitive closure",
        rules: "result(f, g) :- calls(f, g). result(f, h) :- result(f, g), calls(g, h).",
        query: "n = count : { result(_, _) }",
        ascent: |graph| {
            let done = ascent_run! {
                relation calls(u32, u32) = graph.calls.clone();
                relation result(u32, u32);
                result(f, g) <-- calls(f, g);
                result(f, h) <-- result(f, g), calls(g, h);
            };
            done.result.len()
        },
        datafrog: Some(|graph| {
            let (calls, mut iteration) = (Relation::from(graph.calls.clone()), Iteration::new());
            let result = iteration.variable::<(u32, u32)>("result");
            result.insert(reversed(graph));
            while iteration.changed() {
                result.from_join(&result, &calls, |_, &f, &h| (h, f));
            }
            result.complete().len()
        }),
    },
    Workload {
        name: "count over the closure",
        rules: "path(f, g) :- calls(f, g). path(f, h) :- path(f, g), calls(g, h).
                result(f, n) :- calls(f, _), n = count : { path(f, _) }.",
        query: "total = sum n : { result(_, n) }",
        ascent: |graph| {
            let done = ascent_run! {
                relation calls(u32, u32) = graph.calls.clone();
                relation caller(u32);
                relation path(u32, u32);
                relation result(u32, usize);
                caller(f) <-- calls(f, _);
                path(f, g) <-- calls(f, g);
                path(f, h) <-- path(f, g), calls(g, h);
                result(f, n) <-- caller(f), agg n = count() in path(f, _);
            };
            done.result.iter().map(|&(_, n)| n).sum()
        },
        datafrog: None,
    },
];

fn reversed(graph: &CallGraph) -> Relation<(u32, u32)> {
    graph.calls.iter().map(|&(f, g)| (g, f)).collect()
}

fn load(text: &[u8], rules: &str) -> Outcome<Workspace> {
    let mut options = Options::default();
    options.level = Level::Functions;
    options.rules.push(RuleFile::new("bench.dl", rules));
    Ok(Workspace::load([Input::new("input.ll", text.to_vec())], options)?)
}

fn call_graph(workspace: &Workspace) -> Outcome<CallGraph> {
    let (explainer, mut numbers) = (workspace.explain(), HashMap::new());
    let mut number = |value: &whylive::explain::Value| {
        let next = numbers.len() as u32;
        *numbers.entry(format!("{value:?}")).or_insert(next)
    };
    let (calls, roots) = (explainer.query("calls", false)?, explainer.query("root", false)?);
    let calls = calls.rows.iter().map(|row| (number(&row[0]), number(&row[1]))).collect();
    Ok(CallGraph { calls, roots: roots.rows.iter().map(|row| number(&row[0])).collect() })
}

/// Whylive's own count of the time in the rules, which leaves out reading the program.
fn whylive(text: &[u8], workload: &Workload) -> Outcome<(Duration, usize)> {
    let (mut best, mut answer) = (Duration::MAX, 0);
    for _ in 0..RUNS {
        let workspace = load(text, workload.rules)?;
        let rules = workspace.stats().rules.into_iter();
        best = best.min(
            rules
                .filter(|it| it.file == "bench.dl")
                .map(|it| Duration::from_secs_f64(it.seconds))
                .sum(),
        );
        let rows = workspace.explain().query(workload.query, false)?.rows;
        answer = rows[0][0].as_integer().ok_or("the answer is no number")?.try_into()?;
    }
    Ok((best, answer))
}

fn peer(run: fn(&CallGraph) -> usize, graph: &CallGraph, expected: usize) -> Duration {
    let once = |_| {
        let start = Instant::now();
        assert_eq!(run(graph), expected, "the engines disagree");
        start.elapsed()
    };
    (0..RUNS).map(once).min().unwrap_or_default()
}

fn main() -> Outcome<()> {
    let path = std::env::args().nth(1).ok_or("usage: cargo run --release -- PROGRAM.ll")?;
    let text = std::fs::read(path)?;
    let graph = call_graph(&load(&text, "")?)?;
    println!("{} calls; times of whylive over the peer's\n", graph.calls.len());
    println!("| Rules | Answer | whylive | ascent | datafrog |\n| --- | --: | --: | --: | --: |");
    for workload in &WORKLOADS {
        let (time, answer) = whylive(&text, workload)?;
        let ratio = |run| format!("{:.2}", time.div_duration_f64(peer(run, &graph, answer)));
        let (ascent, datafrog) = (ratio(workload.ascent), workload.datafrog.map(ratio));
        let (name, datafrog) = (workload.name, datafrog.unwrap_or_default());
        println!("| {name} | {answer} | {time:.2?} | {ascent} | {datafrog} |");
    }
    Ok(())
}
