//! Cold runs of the command as the input grows.

use crate::measure::{self, Cost};
use crate::{Outcome, programs};

type Generator = fn(usize) -> String;

/// Each with the smaller of its two sizes.
const SHAPES: [(&str, Generator, usize); 9] = [
    ("functions on one cycle", programs::ring, 100_000),
    ("chain of constant functions", programs::constant_chain, 10_000),
    ("chain of pure functions", programs::pure_chain, 10_000),
    ("operations in one function", programs::long_function, 100_000),
    ("cases of one switch", programs::switch, 10_000),
    ("depth of a loop nest", programs::loop_nest, 10_000),
    ("blocks of an irreducible graph", programs::irreducible, 10_000),
    ("locals, and blocks that set them", programs::many_locals, 5_000),
    ("chain of pointers to locals", programs::pointer_chain, 10_000),
];

fn cost(text: &str, level: &str) -> Outcome<Cost> {
    let folder = tempfile::tempdir()?;
    let (input, output) = (folder.path().join("in.ll"), folder.path().join("out.ll"));
    std::fs::write(&input, text)?;
    measure::best(&measure::prune(&input, &output, level))
}

fn report(name: &str, generate: Generator, sizes: &[usize]) -> Outcome {
    for level in ["dead", "all"] {
        let mut previous: Option<Cost> = None;
        for &size in sizes {
            let now = cost(&generate(size), level)?;
            let growth = previous.replace(now).map(|before| {
                format!(
                    "  time x{:.1}, memory x{:.1}",
                    now.seconds / before.seconds,
                    now.megabytes / before.megabytes
                )
            });
            println!(
                "{name:<33}{level:<5}{size:>9}{:>9.3} s{:>7.0} MB{}",
                now.seconds,
                now.megabytes,
                growth.unwrap_or_default()
            );
        }
    }
    Ok(())
}

pub fn cold() -> Outcome {
    report("functions", programs::call_graph, &[1_000, 10_000, 100_000])
}

pub fn shapes(only: &str) -> Outcome {
    let mut chosen = SHAPES.into_iter().filter(|shape| shape.0.contains(only));
    chosen.try_for_each(|(name, generate, size)| report(name, generate, &[size, 10 * size]))
}
