use super::*;

fn project() -> Project {
    let good = [UNUSED, MAIN].concat();
    Project::new(&[
        ("in/a.ll", &good),
        ("in/b.ll", BROKEN),
        ("in/deep/c.ll", &good),
        ("in/notes.txt", ""),
    ])
}

fn column(run: &Run, key: &str) -> Vec<String> {
    run.json_lines().iter().map(|line| line[key].as_str().unwrap().to_owned()).collect()
}

#[test]
fn one_bad_file_stops_no_other() {
    let project = project();
    let run = project
        .run("batch in --out-dir out --json")
        .exits(1)
        .says("2 ok, 1 error, 0 mismatches; removed 2 functions");
    assert_eq!(column(&run, "path"), ["a.ll", "b.ll", "deep/c.ll"]);
    assert_eq!(column(&run, "status"), ["ok", "error", "ok"]);
    assert!(run.json_lines()[1]["error"].as_str().unwrap().starts_with("in/b.ll:2:11: "));
    assert_eq!(project.files("out"), ["a.ll", "deep/c.ll"]);
    assert_eq!(project.read("out/deep/c.ll"), MAIN);
    project.run("batch in").exits(1).says("in/b.ll:2:11: error: ");
}

#[test]
fn each_error_has_its_kind() {
    let project = Project::new(&[("in/a.ll", BROKEN), ("in/b.ll", VISIBLE), ("in/c/d.ll", MAIN)]);
    fs::File::create(project.path("in/huge.ll")).unwrap().set_len(1 << 32).unwrap();
    project.write("out/c", "a file where a folder must go");
    let run = project.run("batch in --root main --out-dir out --json").exits(1);
    assert_eq!(column(&run, "error_kind"), ["input", "not_found", "io", "limit"]);
}

#[test]
fn an_error_without_a_place_names_its_file() {
    project().run("batch in --root mian").exits(1).says("deep/c.ll: error: nothing matches --root");
}

#[test]
fn outputs_are_compared_with_the_blessed_ones() {
    let project = project();
    project.write("in/b.ll", MAIN);
    project.run("batch in --expect in/expected").exits(1).says("3 mismatches").says("--bless");
    project.run("batch in --expect in/expected --bless").ok();
    project.run("batch in --expect in/expected").ok().says("3 ok");
    project.write("in/b.ll", MAIN.replace('0', "1"));
    let run = project.run("batch in --expect in/expected --json").exits(1);
    assert_eq!(column(&run, "status"), ["ok", "mismatch", "ok"]);
    project.run("batch in --expect in/expected").exits(1).says("in/expected/b.ll:2:11: mismatch: ");
    assert_eq!(project.read("in/expected/b.ll"), MAIN);
}

#[test]
fn a_mismatch_comes_with_its_diff() {
    let project =
        Project::new(&[("in/a.ll", MAIN), ("expected/a.ll", &MAIN.replace('0', "\u{1b}7"))]);
    let run = project.run("batch in --expect expected").exits(1).says("\n+  ret i32 0\n");
    assert!(
        run.stderr.contains("\n-  ret i32 ") && !run.stderr.contains('\u{1b}'),
        "{}",
        run.stderr
    );
    let run = project.run("batch in --expect expected --json").exits(1);
    assert!(column(&run, "diff")[0].starts_with("--- expected/a.ll"));
}

#[test]
fn each_file_takes_options_from_its_header_and_its_folder() {
    let both = [VISIBLE, MAIN].concat();
    let header = "\u{feff}; About it.\r\n\r\n; whylive: --root 'vis*'\r\n";
    let project = Project::new(&[
        ("in/plain.ll", &both),
        ("in/late.ll", &format!("{both}; whylive: --root main\n")),
        ("in/closed/whylive.toml", "roots = ['main']"),
        ("in/closed/deep/a.ll", &both),
        ("in/closed/own.ll", &format!("{header}{both}")),
        ("in/ruled/a.ll", &format!("; whylive: --root main\n; whylive: --rules keep.dl\n{both}")),
        ("in/ruled/keep.dl", "root(\"visible\")."),
    ]);
    let kept = |file: &str| {
        ["@visible", "@main"].map(|it| project.read(&format!("out/{file}")).contains(it))
    };
    project.run("batch in --out-dir out").ok();
    assert_eq!(["plain.ll", "late.ll", "ruled/a.ll"].map(kept), [[true; 2]; 3]);
    assert_eq!(["closed/deep/a.ll", "closed/own.ll"].map(kept), [[false, true], [true, false]]);
    project.run("batch in --out-dir out --no-config").ok();
    assert_eq!(kept("closed/deep/a.ll"), [true; 2]);

    project.write("in/plain.ll", format!("\n; whylive: --rot main\n{MAIN}"));
    project.run("batch in").exits(1).says("in/plain.ll:2:1: error: unexpected argument '--rot'");
}

#[test]
fn an_expected_error_must_come() {
    let expecting = |text: &str, program: &str| format!("; whylive-error: {text}\n{program}");
    let project = Project::new(&[
        ("in/a.ll", &expecting("3:11: ", BROKEN)),
        ("in/b.ll", &expecting("b.ll", BROKEN)),
        ("in/c.ll", &expecting("nowhere", MAIN)),
    ]);
    let run = project.run("batch in --json --out-dir out").exits(1);
    assert_eq!(column(&run, "status"), ["ok", "mismatch", "mismatch"]);
    project.run("batch in").exits(1).says("expected an error with `nowhere`, and got none");
}

#[test]
fn stale_outputs_are_reported_and_only_they_are_removed() {
    let refused = format!("; whylive-error: nowhere\n{BROKEN}");
    let project = Project::new(&[("in/a.ll", MAIN), ("in/b.ll", &refused), ("other.ll", MAIN)]);
    ["a.ll", "b.ll", "old/c.ll", "README"]
        .iter()
        .for_each(|it| project.write(format!("expected/{it}"), MAIN));
    let run = project.run("batch in --expect expected --json").exits(1).says("2 stale");
    assert_eq!(column(&run, "path"), ["a.ll", "b.ll", "old/c.ll"]);
    assert_eq!(column(&run, "status"), ["ok", "stale", "stale"]);
    project.run("batch in --expect expected --bless").ok().says("old/c.ll: warning: removed");
    assert_eq!(project.files("expected"), ["README", "a.ll"]);

    project.run("batch in --expect in --bless").ok();
    project.run("batch in --expect . --bless").ok();
    assert!(project.path("in/b.ll").exists() && project.path("other.ll").exists());
}

#[test]
fn shards_cover_each_file_once_in_order_on_any_number_of_threads() {
    let project = Project::new(&[]);
    let names: Vec<_> = (0..40).map(|number| format!("{number:02}.ll")).collect();
    names.iter().for_each(|name| project.write(format!("in/{name}"), MAIN));
    let mut all = Vec::new();
    for number in 1..=3 {
        let run = project.run(&format!("batch in --json --shard {number}/3 --jobs {number}")).ok();
        assert!(column(&run, "path").is_sorted() && run.json_lines().len() >= 13);
        all.extend(column(&run, "path"));
    }
    all.sort();
    assert_eq!(all, names);
    project.run("batch in --shard 50/50").ok().says("0 files");
}

#[test]
fn stats_are_added_up() {
    project().run("batch in --stats").exits(1).says("functions read: 4");
}

#[test]
fn wrong_calls_are_refused_before_any_work() {
    let project = project();
    project.write("bad.dl", "root(");
    project.write("empty/notes.txt", "");
    for (arguments, message) in [
        ("in --shard 0/2", "from 1 to N"),
        ("in --shard 3/2", "from 1 to N"),
        ("in --bless", "--expect"),
        ("in --rules bad.dl", "bad.dl:1:"),
        ("in/a.ll", "use `prune`"),
        ("empty", "no .ll"),
        ("missing", "missing: error: "),
    ] {
        project.run(&format!("batch {arguments} --out-dir out")).refuses(message);
        assert!(!project.path("out").exists());
    }
}
