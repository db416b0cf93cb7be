//! Runs the commands of the README and `docs/guide.md`, and checks the examples that they use.

use super::*;

const README: &str = include_str!("../../../README.md");
const GUIDE: &str = include_str!("../../../docs/guide.md");

fn guide(heading: &str) -> &'static str {
    GUIDE.split("\n## ").find(|section| section.starts_with(heading)).unwrap()
}

/// The commands of the `console` blocks, each with the output that is shown.
fn commands(text: &str) -> Vec<(&str, Vec<&str>)> {
    let blocks = text.split("```console").skip(1).map(|rest| rest.split("```").next().unwrap());
    let steps = blocks.flat_map(|block| block.split("\n$ ").skip(1)).map(str::lines);
    steps.map(|mut lines| (lines.next().unwrap(), lines.collect())).collect()
}

/// Whether the output has what is shown, in order. `…` stands for what varies or was left out.
fn shows(output: &str, shown: &[&str]) -> bool {
    let mut parts = shown.iter().flat_map(|line| line.split('…')).map(str::trim);
    parts.try_fold(output, |rest, part| Some(rest.split_once(part)?.1)).is_some()
}

/// A command must succeed, unless the text goes on to show its status.
fn follow(text: &str) {
    let (project, steps) = (Project::with_examples(), commands(text));
    let (mut folder, mut status) = (".", 0);
    assert!(steps.len() > 4);
    for (position, (command, shown)) in steps.iter().enumerate() {
        if let Some(next) = command.strip_prefix("cd ") {
            folder = next;
        } else if *command == "echo $?" {
            assert_eq!([status.to_string()], shown[..]);
        } else {
            let run = project.shell(&format!("cd {folder}; exec 2>&1; {command}"));
            let shows_status = steps.get(position + 1).is_some_and(|next| next.0 == "echo $?");
            assert!(
                (run.status == 0 || shows_status) && shows(&run.stdout, shown),
                "$ {command}\n{}",
                run.stdout
            );
            status = run.status;
        }
    }
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a rustc that writes ELF")]
fn the_examples_go_as_the_readme_says() {
    follow(&README.replace("$ cargo run -- ", "$ whylive "));
}

#[test]
#[ignore = "needs clang, LLVM and make"]
fn the_c_investigation_goes_as_the_guide_says() {
    follow(guide("C"));
}

#[test]
#[ignore = "needs Node.js and npm, and installs a package"]
fn the_npm_investigation_goes_as_the_guide_says() {
    follow(guide("npm"));
}

#[test]
#[ignore = "needs clang, LLVM and make"]
fn the_firmware_investigation_goes_as_the_guide_says() {
    follow(guide("Firmware"));
}

#[test]
#[ignore = "needs clang, LLVM and make"]
fn the_job_for_pull_requests_reports_the_size_and_passes_within_its_budgets() {
    let steps = guide("Firmware").lines().filter_map(|line| line.trim().strip_prefix("- run: "));
    let steps: Vec<_> = steps.filter(|step| !step.starts_with("gh ")).collect();
    let project = Project::with_examples();
    let checkout = "cp -r examples/sensor-fw old; cp -r old new; GITHUB_STEP_SUMMARY=summary";
    let run = project.shell(&format!("{checkout}\n{}", steps.join("\n"))).ok();
    assert!(project.read("summary").contains("| Flash |") && run.stdout.contains("Passed"));
}

#[test]
#[ignore = "builds the standard library with fat LTO, which is slow"]
fn the_rust_investigation_goes_as_the_guide_says() {
    follow(guide("Rust"));
}

#[test]
#[ignore = "needs clang, LLVM and make"]
fn exactly_the_unused_functions_are_listed_and_the_project_builds_without_them() {
    let project = Project::with_examples();
    let build_and_run =
        || project.shell("cd examples/stock; make -sB; build/report; build/reorder").ok().stdout;
    let before = build_and_run();
    let dead = "dead examples/stock/build --root main --kind function --level functions --json";
    let items = project.run(dead).ok().json_lines()[0]["items"].take();

    let mut names = Vec::new();
    for item in items.as_array().unwrap() {
        let (name, source) = (item["symbol"].as_str().unwrap(), &item["source"]);
        let path = Path::new("examples/stock").join(source["file"].as_str().unwrap());
        let text = project.read(path.to_str().unwrap());
        let mut lines: Vec<_> = text.lines().collect();
        let definition = std::mem::take(&mut lines[source["line"].as_u64().unwrap() as usize - 1]);
        assert!(definition.contains(&format!("long {name}(")), "{item}");
        project.write(path, lines.join("\n") + "\n");
        names.push(name);
    }
    names.sort_unstable();
    assert_eq!(names, ["from_pence", "money_round_to_cash", "parts_value", "stock_kit_value"]);
    assert_eq!(build_and_run(), before);
    assert_eq!(project.run(dead).ok().json_lines()[0]["items"], serde_json::json!([]));
}

#[test]
#[ignore = "builds the standard library with fat LTO, which is slow"]
fn the_line_that_may_panic_comes_first_until_it_is_fixed() {
    const SOURCE: &str = "examples/digits/src/main.rs";
    const INDEXING: &str = "NAMES[digit]";
    for profile in ["dev", "release"] {
        let project = Project::with_examples();
        let source = project.read(SOURCE);
        let line = source.lines().position(|line| line.contains(INDEXING)).unwrap() + 1;
        let why =
            format!("cd examples/digits; cargo whylive why panic_bounds_check --profile {profile}");
        let (site, answer) = (format!("src/main.rs:{line}:"), project.shell(&why).ok().stdout);
        assert!(
            answer.lines().find(|line| line.contains(".rs:")).unwrap().contains(&site),
            "{answer}"
        );

        project.write(SOURCE, source.replace(INDEXING, "NAMES.get(digit).unwrap_or(&\"?\")"));
        let answer = project.shell(&why).ok().stdout;
        assert!(!answer.contains(&site), "{answer}");
    }
}

/// The manual's other commands name files that only their reader has, so they cannot be followed.
/// Each must still be a right call.
#[test]
fn every_call_in_the_manual_is_understood() {
    let top = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = walkdir::WalkDir::new(top.join("docs")).into_iter().flatten();
    let pages = pages.filter(|page| page.path().extension().is_some_and(|it| it == "md"));
    let text: String = pages.map(|page| fs::read_to_string(page.path()).unwrap()).collect();
    let blocks = text.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let cells = README.lines().filter(|line| line.starts_with('|')).flat_map(|row| row.split('`'));
    let is_call = |line: &&str| {
        let words = line.trim_start_matches("cargo ");
        words.starts_with("whylive ") && words.split(' ').count() > 2 && !line.ends_with('\\')
    };
    let calls: Vec<_> = blocks.flat_map(str::lines).chain(cells).filter(is_call).collect();
    assert!(calls.len() > 15);
    for call in calls {
        let call = call.split(" >").next().unwrap().split(" |").next().unwrap();
        let run = Project::new(&[]).shell(call);
        // A language server ends with 1 when its client goes away without `shutdown`.
        let usual = i32::from(call.starts_with("whylive lsp"));
        let is_refused = run.stderr.contains("try '--help'") || ![usual, 2].contains(&run.status);
        assert!(!is_refused, "$ {call}\n{}", run.stderr);
    }
}
