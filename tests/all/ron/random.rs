//! Random programs behave the same after pruning.

use whylive::Level;

use super::generator;
use crate::support::interpreter::{Halt, Host, parse};
use crate::support::{LEVELS, options, prune, seeds};

/// How many programs did each thing that makes the comparison worth something.
#[derive(Debug, Default)]
struct Tally {
    programs: usize,
    /// At each level, beyond the one before.
    shrank: [usize; 3],
    printed: usize,
    returned: usize,
    trapped: usize,
    endless: usize,
}

#[test]
fn pruning_keeps_behaviour_and_leaves_nothing_for_a_second_run() {
    let mut tally = Tally::default();
    for seed in seeds(300) {
        let text = generator::module(seed).to_ron();
        let mut size = text.matches('(').count();
        for (level, shrank) in LEVELS.into_iter().zip(&mut tally.shrank) {
            let pruned_size = check(seed, &text, level).matches('(').count();
            *shrank += usize::from(pruned_size < size);
            size = pruned_size;
        }
        let behaviour = host(seed).run(&parse(&text));
        tally.programs += 1;
        tally.printed += usize::from(!behaviour.events.is_empty());
        *match behaviour.end {
            Ok(_) => &mut tally.returned,
            Err(Halt::Trap) => &mut tally.trapped,
            Err(Halt::Endless) => &mut tally.endless,
        } += 1;
    }
    let Tally { programs, shrank, printed, returned, trapped, endless } = tally;
    assert!(shrank.iter().chain([&printed, &returned]).all(|&n| n > programs / 3), "{tally:?}");
    assert!(trapped.min(endless) > programs / 50, "{tally:?}");
}

fn host(seed: u64) -> Host {
    Host { seed, fuel: 12, uses_exports: true }
}

fn check(seed: u64, text: &str, level: Level) -> String {
    let run = |text: &str| {
        prune("random.ron", text, options(level))
            .unwrap_or_else(|error| panic!("seed {seed} at {level:?}: {error}\n{text}"))
    };
    let pruned = run(text);
    let again = run(&pruned);
    let context = format_args!("seed {seed} at {level:?}:\n{text}\nbecame\n{pruned}");
    let (before, after) = (parse(text), parse(&pruned));
    for host in (seed..seed + 4).map(host) {
        assert_eq!(host.run(&before), host.run(&after), "{context}");
    }
    assert!(again == pruned, "{context}\nand then\n{again}");
    pruned
}

#[test]
fn a_tree_reads_back_from_its_text() {
    for module in (0..50).map(generator::module) {
        assert_eq!(parse(&module.to_ron()), module);
    }
}
