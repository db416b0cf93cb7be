//! On random programs, the answers equal what deleting and analysing afresh gives.

use std::collections::BTreeSet;

use fastrand::Rng;
use whylive::explain::{Cut, Inference};
use whylive::{Level, RuleFile, Workspace};

use super::search;
use crate::support::{load, options, seeds};

const FUNCTIONS: usize = 9;

/// `f0` and `f1` are visible. The last two functions share a group.
#[derive(Clone)]
struct Program {
    functions: BTreeSet<usize>,
    calls: BTreeSet<(usize, usize)>,
}

impl Program {
    fn random(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let calls = (0..rng.usize(8..20)).map(|_| (rng.usize(..FUNCTIONS), rng.usize(..FUNCTIONS)));
        Self { functions: (0..FUNCTIONS).collect(), calls: calls.collect() }
    }

    fn without(&self, function: usize) -> Self {
        let mut rest = self.clone();
        rest.functions.remove(&function);
        rest.calls.retain(|&(from, to)| from != function && to != function);
        rest
    }

    fn without_calls(&self, calls: &[(usize, usize)]) -> Self {
        let mut rest = self.clone();
        rest.calls.retain(|call| !calls.contains(call));
        rest
    }

    fn callees(&self, function: usize) -> impl Iterator<Item = usize> {
        self.calls.range((function, 0)..(function + 1, 0)).map(|&(_, to)| to)
    }

    fn text(&self) -> String {
        let define = |&function: &usize| {
            let (linkage, group) = match function {
                0 | 1 => ("", ""),
                _ if function < FUNCTIONS - 2 => ("internal", ""),
                _ => ("linkonce_odr", "comdat($group)"),
            };
            let calls: String =
                self.callees(function).map(|to| format!("  call void @f{to}()\n")).collect();
            format!("define {linkage} void @f{function}() {group} {{\n{calls}  ret void\n}}\n")
        };
        "$group = comdat any\n".to_owned() + &self.functions.iter().map(define).collect::<String>()
    }

    fn workspace(&self) -> Workspace {
        load("a.ll", &self.text(), options(Level::Functions)).unwrap()
    }

    fn live(&self) -> BTreeSet<usize> {
        let workspace = self.workspace();
        self.functions
            .iter()
            .copied()
            .filter(|f| workspace.is_live(&format!("f{f}")).unwrap())
            .collect()
    }
}

fn number(name: &str) -> usize {
    name[1..].parse().unwrap()
}

fn freed(cut: &Cut) -> BTreeSet<usize> {
    cut.items.iter().map(|item| number(&item.symbol.name)).collect()
}

#[test]
fn top_and_cut_equal_deleting_the_symbol() {
    for seed in seeds(25) {
        let program = Program::random(seed);
        let (workspace, live) = (program.workspace(), program.live());
        let (explainer, top) = (workspace.explain(), workspace.explain().top(usize::MAX).items);
        assert_eq!(top.len(), live.len(), "seed {seed}");
        assert!(top.is_sorted_by(|a, b| a.sizes.retained_size >= b.sizes.retained_size));
        for item in top {
            let expected = &live - &program.without(number(&item.symbol.name)).live();
            let size: usize = expected.iter().map(|&f| program.callees(f).count() + 1).sum();
            let cut = explainer.cut(&[&item.symbol.name]).unwrap();
            assert_eq!(freed(&cut), expected, "seed {seed}");
            assert_eq!(item.sizes.retained_functions, expected.len() as u64, "seed {seed}");
            assert_eq!([item.sizes.retained_size, cut.total.code], [size as u64; 2], "seed {seed}");
        }
    }
}

#[test]
fn a_suggested_cut_frees_the_symbol_and_no_single_call_does_better() {
    let mut of_several_calls = 0;
    for seed in seeds(25) {
        let program = Program::random(seed);
        let (workspace, live) = (program.workspace(), program.live());
        let Some(&wanted) = live.iter().rfind(|&&function| function > 1) else { continue };
        let cut = workspace.explain().suggest_cut(&format!("f{wanted}")).unwrap();
        let calls: Vec<_> = (cut.references.iter())
            .map(|call| (number(&call.from.as_ref().unwrap().name), number(&call.to.symbol.name)))
            .collect();
        assert_eq!(freed(&cut), &live - &program.without_calls(&calls).live(), "seed {seed}");
        assert!(freed(&cut).contains(&wanted), "seed {seed}");
        if calls.len() > 1 {
            of_several_calls += 1;
            let frees =
                |&call: &(usize, usize)| !program.without_calls(&[call]).live().contains(&wanted);
            assert!(!program.calls.iter().any(frees), "seed {seed}");
        }
    }
    assert!(of_several_calls > 0);
}

/// Splits `head(f) :- a(g), b(g,"x").` into relations with their terms.
fn atoms(rule: &str) -> Vec<(&str, Vec<&str>)> {
    let atoms = rule.split(')').filter_map(|atom| atom.split_once('('));
    let is_name = |c: char| c.is_alphabetic();
    atoms
        .map(|(name, terms)| (name.trim_matches(|c| !is_name(c)), terms.split(',').collect()))
        .collect()
}

fn check_step(step: &Inference, earlier: &[Inference], program: &Program) {
    let cells = |step: &Inference| step.row.iter().map(|cell| cell.to_string()).collect::<Vec<_>>();
    let Some(rule) = &step.rule else {
        let (first, row) = (number(&cells(step)[0]), cells(step));
        return assert!(match step.relation.as_str() {
            "root" => first < 2,
            "calls" => program.calls.contains(&(first, number(&row[1]))),
            "member" => first >= FUNCTIONS - 2,
            _ => false,
        });
    };
    let rows: Vec<_> =
        [step].into_iter().chain(step.premises.iter().map(|&at| &earlier[at])).collect();
    let (atoms, mut bindings) = (atoms(&rule.text), std::collections::BTreeMap::new());
    assert_eq!(atoms.len(), rows.len(), "{rule}");
    for ((relation, terms), row) in atoms.into_iter().zip(rows) {
        assert_eq!(relation, row.relation, "{rule}");
        for (term, cell) in terms.into_iter().zip(cells(row)) {
            let constant = term.starts_with('"').then(|| term.trim_matches('"').to_owned());
            assert_eq!(
                *bindings.entry(term).or_insert(constant.unwrap_or(cell.clone())),
                cell,
                "{rule}"
            );
        }
    }
}

#[test]
fn each_step_of_each_proof_follows_from_its_rule() {
    let mut by_user = 0;
    for seed in seeds(25) {
        let (program, mut options) = (Program::random(seed), options(Level::Functions));
        let rules = "keeps(f,g) :- calls(g,f), calls(g,\"f2\").\nroot(f) :- calls(f,f).";
        options.rules.push(RuleFile::new("own.dl", rules));
        let workspace = load("a.ll", &program.text(), options).unwrap();
        let found = search(&workspace, "f*", |search| search.proof = true);
        for why in found.others.iter().chain([&found.nearest]).filter(|why| why.live) {
            assert_eq!(why.proof.last().unwrap().to_string(), format!("reach({})", why.symbol));
            for (position, step) in why.proof.iter().enumerate() {
                check_step(step, &why.proof[..position], &program);
                by_user +=
                    usize::from(step.rule.as_ref().is_some_and(|rule| rule.file == "own.dl"));
            }
        }
    }
    assert!(by_user > 0);
}
