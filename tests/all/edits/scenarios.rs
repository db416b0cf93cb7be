//! The edits after which old answers could hold each other up round a recursion.

use fastrand::Rng;
use whylive::Level;

use super::program::Step::{Add, Call, CallIf, Load, Print, Store};
use super::program::Value::{Back, Number, Parameter};
use super::program::{Name, Program, Symbol};
use super::session::{Session, Tally};
use super::syntax;
use crate::support::{load, options};

/// Puts `edited` in the place of its namesake and back, twice, in every format.
/// `live` is what stays before and after that edit.
fn toggle(symbols: &[Symbol], edited: &Symbol, live: [&[Name]; 2]) {
    let before = Program { files: vec![symbols.to_vec()] };
    let choose = |old: &Symbol| if old.name == edited.name { edited } else { old }.clone();
    let after = Program { files: vec![symbols.iter().map(choose).collect()] };
    for syntax in syntax::ALL {
        for first in [0, 1] {
            let (programs, mut rng, mut tally) =
                ([&before, &after], Rng::with_seed(0), Tally::default());
            let mut session =
                Session::new(syntax, programs[first], options(Level::All), 0, &mut tally);
            for state in (first..first + 4).map(|step| step % 2) {
                session.follow(programs[state], "toggle", &mut rng);
                assert_eq!(session.live(), live[state], "in .{}", syntax.extension);
            }
        }
    }
}

/// `f1` and `f2` call each other, and pass on each other's result.
fn cycle_and(others: impl IntoIterator<Item = Symbol>) -> Vec<Symbol> {
    let f1 = Symbol::new("f1", &[CallIf("f2", Parameter)], Back(1));
    let f2 = Symbol::new("f2", &[Call("f1", Parameter)], Back(1));
    [f1, f2].into_iter().chain(others).collect()
}

fn printer(name: Name) -> Symbol {
    Symbol::new(name, &[Print(Number(1))], Number(0))
}

#[test]
fn a_cycle_is_cut_loose_from_its_root() {
    let symbols = cycle_and([Symbol::new("main", &[Call("f1", Parameter)], Number(0))]);
    toggle(&symbols, &Symbol::new("main", &[], Number(0)), [&["f1", "f2", "main"], &["main"]]);
}

#[test]
fn a_result_ceases_to_be_constant_round_a_recursion() {
    let main = Symbol::new("main", &[Call("f1", Parameter), CallIf("f3", Back(1))], Number(0));
    let edited = Symbol::new("f1", &[CallIf("f2", Parameter), Add(Back(1), Parameter)], Back(1));
    let live: [&[Name]; 2] = [&["f1", "f2", "main"], &["f1", "f2", "f3", "main"]];
    toggle(&cycle_and([main, printer("f3")]), &edited, live);
}

#[test]
fn an_argument_ceases_to_be_constant_round_a_recursion() {
    let main = |argument| Symbol::new("main", &[Call("f1", argument)], Number(0));
    toggle(&cycle_and([main(Number(0))]), &main(Parameter), [&["main"], &["f1", "f2", "main"]]);
}

#[test]
fn a_callee_becomes_impure_or_recursive() {
    let calling = |name, callee| Symbol::new(name, &[Call(callee, Parameter)], Number(0));
    let symbols = [calling("main", "f1"), calling("f1", "f2"), Symbol::new("f2", &[], Parameter)];
    for edited in [printer("f2"), calling("f2", "f1")] {
        toggle(&symbols, &edited, [&["main"], &["f1", "f2", "main"]]);
    }
}

#[test]
fn a_global_that_feeds_only_itself_is_read() {
    let update = [Load("g1"), Add(Back(1), Parameter), Store("g1", Back(1))];
    let f1 = Symbol::new("f1", &update, Number(0));
    let main = |result| Symbol::new("main", &[Call("f1", Parameter), Load("g1")], result);
    let symbols = [main(Number(0)), f1, Symbol::new("g1", &[], Number(0))];
    toggle(&symbols, &main(Back(1)), [&["main"], &["f1", "g1", "main"]]);
}

#[test]
fn a_root_that_loses_its_body_is_not_offered_as_a_hint() {
    let mut options = options(Level::Dead);
    options.roots = vec!["main".into()];
    let mut workspace = load("a.ll", "define void @main() {\n  ret void\n}\n", options).unwrap();
    let error = workspace.replace_symbol("main", "declare void @main()\n").unwrap_err();
    assert_eq!(error.to_string(), "nothing matches --root `main`");
}
