//! Random objects and archives, held against a fresh run after each edit, and against lld.

use fastrand::Rng;

use super::*;
use crate::support::seeds;

const FILES: [&str; 6] = ["lib0.ll", "main.ll", "lib1.ll", "other.ll", "lib2.ll", "lib3.ll"];
const NAMES: [&str; 7] = ["a", "b", "c", "d", "e", "__wrap_a", "__real_a"];

/// Each file has a constructor named after it, which shows whether it is loaded.
fn file(rng: &mut Rng, name: &str, names: &[&str]) -> String {
    let present: Vec<_> = names.iter().copied().filter(|_| rng.u8(..5) < 2).collect();
    let mut text = constructor(&name.replace('.', "_"));
    let callees =
        |rng: &mut Rng| present.iter().copied().filter(|_| rng.bool()).collect::<Vec<_>>();
    for name in &present {
        text += &match rng.u8(..10) {
            0..4 => format!("declare void @{name}()\n"),
            4 => format!("declare extern_weak void @{name}()\n"),
            5 => function(name, &callees(rng)),
            6 => function(&format!("internal {name}"), &callees(rng)),
            7 => function(&format!("linkonce_odr {name}"), &callees(rng)),
            _ => function(&format!("weak {name}"), &callees(rng)),
        };
    }
    if name == "main.ll" {
        text += &function("main", &callees(rng));
    }
    text
}

#[test]
fn edits_give_what_a_fresh_run_does() {
    for seed in seeds(60) {
        let rng = &mut Rng::with_seed(seed);
        let mut files = FILES.map(|name| (name, file(rng, name, &NAMES)));
        let options = rooted(if rng.bool() { &["main"] } else { &[] });
        let mut workspace = link(&files, options.clone());
        for step in 0..8 {
            let (before, at) = (outputs(&workspace), rng.usize(..files.len()));
            files[at].1 = file(rng, FILES[at], &NAMES);
            let changes = workspace.replace_text(FILES[at], files[at].1.clone()).unwrap();
            let (fresh, after) = (link(&files, options.clone()), outputs(&workspace));
            assert_eq!(after, outputs(&fresh), "seed {seed}, step {step}");
            assert_eq!(workspace.warnings(), fresh.warnings(), "seed {seed}, step {step}");
            let (Ok(before), Ok(after)) = (before, after) else { continue };
            for ((name, before), after) in FILES.iter().zip(before).zip(after) {
                let is_listed = changes.files.iter().any(|file| file == name);
                assert!(before == after || is_listed, "seed {seed}, step {step}: {name}");
            }
        }
    }
}

#[test]
#[ignore = "needs LLVM and lld"]
fn the_same_members_are_loaded_as_by_lld() {
    let (folder, mut compared) = (tempfile::tempdir().unwrap(), 0);
    for seed in seeds(40) {
        let rng = &mut Rng::with_seed(seed);
        let files = FILES.map(|name| (name, file(rng, name, &NAMES[..5])));
        let mut lld = llvm("ld.lld");
        lld.args(["--trace", "--entry=main", "--unresolved-symbols=ignore-all", "--lto-emit-llvm"]);
        for (name, text) in &files {
            let target = "target datalayout = \"e-m:e\"\ntarget triple = \"x86_64-linux-gnu\"\n";
            std::fs::write(folder.path().join(name), target.to_owned() + text).unwrap();
            stdout(llvm("llvm-as").arg(name).current_dir(&folder));
            let object = name.replace(".ll", ".bc");
            let lazy = ["--start-lib", &object, "--end-lib"];
            lld.args(if name.starts_with("lib") { &lazy[..] } else { &lazy[1..2] });
        }
        let (theirs, ours) =
            (lld.current_dir(&folder).output().unwrap(), link(&files, rooted(&["main"])));
        let has_duplicate = String::from_utf8_lossy(&theirs.stderr).contains("duplicate symbol");
        assert_eq!(ours.output().is_err(), has_duplicate, "seed {seed}");
        for name in FILES {
            let is_loaded =
                String::from_utf8_lossy(&theirs.stdout).contains(&name.replace(".ll", ".bc"));
            assert_eq!(
                ours.is_live(&name.replace('.', "_")).unwrap(),
                is_loaded,
                "seed {seed}: {name}"
            );
            compared += usize::from(is_loaded && name.starts_with("lib"));
        }
    }
    assert!(compared > 10);
}
