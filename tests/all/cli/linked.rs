//! The commands on linked programs.

use super::sizes::{answer, explained_growth, list, sum, true_size};
use super::*;

const IMAGE: &str = "examples/sensor-fw/build/fw.elf";

fn firmware() -> Project {
    let project = Project::with_examples();
    project.shell("make -sC examples/sensor-fw").ok();
    project
}

#[test]
#[ignore = "needs clang, LLVM and make"]
fn every_command_that_reads_answers_and_those_that_write_refuse() {
    let project = firmware();
    for (command, arguments, expected) in [
        ("why", "__aeabi_dmul --from cmd_temp", "main.c:21"),
        ("dead", "--json", "items"),
        ("top", "--sort ram", "samples"),
        ("cut", "cmd_dump", "That frees"),
        ("check", "--max-flash 64K", "Passed"),
        ("query", "calls", "Reset_Handler\tmain"),
        ("report", "-o -", "<html"),
    ] {
        let printed = project.run(&format!("{command} {IMAGE} {arguments}")).ok().stdout;
        assert!(printed.contains(expected), "{command}: {printed}");
    }
    for command in ["prune", "watch"] {
        project.run(&format!("{command} {IMAGE} -o small")).refuses("--gc-sections");
        assert!(!project.path("small").exists());
    }
}

#[test]
#[ignore = "needs clang, LLVM and make"]
fn every_grouping_adds_up_to_the_image() {
    let project = firmware();
    for grouping in ["crate", "namespace", "generic", "file", "library", "section"] {
        let top = answer(&project, &format!("top {IMAGE} --by {grouping} --limit 999"));
        let sums = ["flash", "ram"].map(|key| sum(list(&top["items"]), key));
        assert_eq!(sums, true_size(&project, IMAGE), "{grouping}");
    }
}

#[test]
#[ignore = "needs clang, LLVM and make"]
fn the_parts_of_a_difference_add_up_to_the_growth() {
    let project = firmware();
    let edit =
        r#"sed -i 's/^  hal_adc.init();/& static char log[99]; printf("%s", log);/' src/main.c"#;
    project.shell(&format!("cp {IMAGE} old.elf; cd examples/sensor-fw; {edit}; make -s")).ok();
    let difference = answer(&project, &format!("diff old.elf {IMAGE}"));
    let (old, new) = (true_size(&project, "old.elf"), true_size(&project, IMAGE));
    assert_eq!(explained_growth(&difference, "flash"), new[0] - old[0]);
    assert_eq!(explained_growth(&difference, "ram"), new[1] - old[1]);
    project.run(&format!("check {IMAGE} --baseline old.elf --max-ram-growth 98")).exits(1);
}
