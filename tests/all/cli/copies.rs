//! `prune` analyses only one of the copies that are alike. The library analyses all, and must agree.

use fastrand::Rng;
use whylive::{Input, Options, Workspace};

use super::*;
use crate::support::{outputs, seeds};

const SHARED: usize = 6;

/// Most files have the same text for an inline function, but for the number of its attributes.
fn inline_function(rng: &mut Rng, number: usize, group: u8) -> String {
    let callee = match (number, rng.u8(..12)) {
        (_, 0) => "private".to_owned(),
        (_, 1) => "pure".to_owned(),
        (0 | 3, _) => "outside".to_owned(),
        _ => format!("shared{}", number - 1),
    };
    let (linkage, comdat) = match rng.u8(..60) {
        0 => ("", ""),
        1 => ("weak", ""),
        2 => ("linkonce_odr", "comdat($shared0)"),
        _ => ("linkonce_odr", "comdat"),
    };
    format!(
        "$shared{number} = comdat any\n\
         define {linkage} i32 @shared{number}(i32 %n) #{group} {comdat} {{\n  \
         %unused = call i32 @pure(i32 %n)\n  %zero = call i32 @zero(i32 1)\n  \
         %r = call i32 @{callee}(i32 %zero)\n  ret i32 %r\n}}\n"
    )
}

fn file(rng: &mut Rng, position: usize) -> String {
    let group = rng.u8(..12);
    let mut text =
        "declare i32 @outside(i32)\ndeclare i32 @pure(i32) nounwind willreturn memory(none)\n\
        define internal i32 @private(i32 %n) {\n  fence seq_cst\n  ret i32 %n\n}\n"
            .to_owned();
    text += match position {
        2 => "define i32 @zero(i32 %n) {\n  ret i32 0\n}\n",
        _ => "declare i32 @zero(i32)\n",
    };
    text.extend((0..SHARED).map(|number| inline_function(rng, number, group)));
    let callee = ["shared1", "shared4", "outside", "pure"][rng.usize(..4)];
    let body = format!("  %r = call i32 @{callee}(i32 {position})\n  ret i32 0\n");
    text + &format!("define i32 @unit{position}() {{\n{body}}}\nattributes #{group} = {{ cold }}\n")
}

#[test]
fn leaving_copies_out_changes_no_output() {
    let mut compared = 0;
    for seed in seeds(30) {
        let (rng, project) = (&mut Rng::with_seed(seed), Project::new(&[]));
        let names: Vec<_> = (0..8).map(|position| format!("u{position}.ll")).collect();
        let mut inputs = Vec::new();
        for (position, name) in names.iter().enumerate() {
            let text = file(rng, position);
            project.write(name, &text);
            inputs.push(Input::new(name, text));
        }
        let (level, name) =
            [(whylive::Level::Dead, "dead"), (whylive::Level::All, "all")][rng.usize(..2)];
        let mut options = Options::default();
        (options.roots, options.level) = (vec!["unit[357]".into()], level);
        let files = names.join(" ");
        let run =
            project.run(&format!("prune {files} --root unit[357] --level {name} --out-dir out"));
        match outputs(&Workspace::load(inputs, options).unwrap()) {
            Err(error) => run.refuses(&error.message),
            Ok(expected) => {
                run.ok();
                let written = names.iter().map(|name| project.read(&format!("out/{name}")));
                assert_eq!(Vec::from_iter(written), expected, "seed {seed}");
                compared += 1;
            }
        }
    }
    assert!(compared > 0);
}

#[test]
fn further_copies_are_not_analysed() {
    let planned = |files: usize| {
        let (project, text) = (Project::new(&[]), file(&mut Rng::with_seed(1), 0));
        let copies = &text[..text.find("define i32 @unit").unwrap()];
        (0..files).for_each(|at| project.write(format!("u{at}.ll"), copies));
        let stats = project.run("prune . --out-dir out --stats").ok().stderr;
        let row = stats.lines().find(|line| line.ends_with(" plan")).unwrap();
        row.split_whitespace().next().unwrap().parse::<usize>().unwrap()
    };
    assert!(planned(20) - planned(10) < 10 * SHARED / 2);
}
