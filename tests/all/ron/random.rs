//! Random programs behave the same after pruning.

use whylive::build::{Edit, Program, Symbol, SymbolEdits};
use whylive::ron::Module;
use whylive::{Counts, Options};

use super::generator;
use crate::support::interpreter::{Halt, Host, parse};
use crate::support::{LEVELS, assert_dead_is_what_goes, load, options, seeds};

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
    for seed in seeds(150) {
        let text = generator::module(seed).to_ron();
        let mut size = text.matches('(').count();
        for (level, shrank) in LEVELS.into_iter().zip(&mut tally.shrank) {
            let mut options = options(level);
            options.roots.extend((seed % 3 == 0).then(|| "main".to_owned()));
            let pruned_size = check(seed, &text, &options).matches('(').count();
            *shrank += usize::from(pruned_size < size);
            size = pruned_size;
        }
        let behaviour = host(seed, false).run(&parse(&text));
        tally.programs += 1;
        tally.printed += usize::from(!behaviour.events.is_empty());
        *match behaviour.end {
            Ok(_) => &mut tally.returned,
            Err(Halt::Trap | Halt::Unwound) => &mut tally.trapped,
            Err(Halt::Endless) => &mut tally.endless,
        } += 1;
    }
    let Tally { programs, shrank, printed, returned, trapped, endless } = tally;
    assert!(shrank.iter().chain([&printed, &returned]).all(|&n| n > programs / 3), "{tally:?}");
    assert!(trapped.min(endless) > programs / 50, "{tally:?}");
}

/// In a closed world the host calls nothing but `main`.
fn host(seed: u64, is_closed: bool) -> Host {
    Host { seed, fuel: 12, uses_exports: !is_closed }
}

fn check(seed: u64, text: &str, options: &Options) -> String {
    let run = |text: &str| {
        let outputs = load("random.ron", text, options.clone()).and_then(|loaded| loaded.output());
        let output =
            outputs.unwrap_or_else(|error| panic!("seed {seed}: {error}\n{text}")).remove(0);
        (String::from_utf8(output.to_vec()).unwrap(), output.removed)
    };
    assert_dead_is_what_goes("random.ron", text, options);
    let (pruned, removed) = run(text);
    let (again, removed_again) = run(&pruned);
    let context = format_args!("seed {seed} at {:?}:\n{text}\nbecame\n{pruned}", options.level);
    let (before, after) = (parse(text), parse(&pruned));
    for host in (seed..seed + 4).map(|seed| host(seed, !options.roots.is_empty())) {
        assert_eq!(host.run(&before), host.run(&after), "{context}");
    }
    assert_eq!(pruned_in_memory(before, options), after, "{context}");
    assert!(again == pruned, "{context}\nand then\n{again}");
    assert_eq!(removed_again, Counts::default(), "{context}");
    assert!(pruned != text || removed == Counts::default(), "{removed:?} is untrue: {context}");
    pruned
}

/// The generator gives no function and global one name.
fn pruned_in_memory(mut module: Module, options: &Options) -> Module {
    let program = Program::new(Symbol::from_ron(module.clone()).unwrap(), options.clone()).unwrap();
    for SymbolEdits { name, edits, .. } in program.edits() {
        let position = module.items.iter().position(|item| item.name() == name).unwrap();
        match &edits[..] {
            [Edit::RemoveSymbol] => drop(module.items.remove(position)),
            [Edit::ReplaceItem(item)] => module.items[position] = (**item).clone(),
            other => panic!("{other:?}"),
        }
    }
    module
}

#[test]
fn a_tree_reads_back_from_its_text() {
    for module in (0..50).map(generator::module) {
        assert_eq!(parse(&module.to_ron()), module);
    }
}
