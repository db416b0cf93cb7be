//! ELF programs and objects, built here by real compilers.

mod broken;
mod host;
mod machines;
mod objects;

use super::*;

const GRAPH: &str = include_str!("graph.c");

/// The line of `graph.c` that holds some words.
fn line_of(words: &str) -> u64 {
    GRAPH.lines().position(|line| line.contains(words)).unwrap() as u64 + 1
}

/// A project in which a shell script has built something.
fn built(files: &[(&str, &str)], script: &str) -> Project {
    let project = Project::new(files);
    project.shell(script).ok();
    project
}

/// `graph.c` as the program `app`.
fn cross_built(target: &str, flags: &str) -> Project {
    let fixed = "-g -ffreestanding -nostdlib -fuse-ld=lld -fno-stack-protector";
    built(&[("graph.c", GRAPH)], &format!("clang --target={target} {fixed} {flags} graph.c -o app"))
}

#[track_caller]
fn answer(project: &Project, arguments: &str) -> Value {
    project.run(&format!("{arguments} --json")).ok().json_lines().remove(0)
}

/// The symbols of a list in an answer.
fn symbols(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|item| item["symbol"].as_str().unwrap()).collect()
}

/// Flash and RAM, by a `size` command.
fn flash_and_ram(project: &Project, size: &str) -> [u64; 2] {
    let table = project.shell(size).ok().stdout;
    let mut columns = table.lines().nth(1).unwrap().split_whitespace();
    let [text, data, bss] = [(); 3].map(|()| columns.next().unwrap().parse::<u64>().unwrap());
    [text + data, data + bss]
}

/// Holds the dead symbols of `app` against what their names in `graph.c` say.
#[track_caller]
fn assert_names_tell_the_truth(project: &Project, build: &str) {
    let dead = answer(project, "dead app");
    let mut dead = symbols(&dead["items"]);
    dead.retain(|name| name.starts_with("live_") || name.starts_with("dead_"));
    dead.sort_unstable();
    assert_eq!(dead, ["dead_callee", "dead_caller", "dead_in_table", "dead_table"], "{build}");
}
