//! No file is lost or half-written, whatever goes wrong.

use std::fs::{File, Permissions};
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt, symlink};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;

use super::*;

/// What pruning leaves of a file that is slow to write.
fn large() -> String {
    format!("@blob = constant [{0} x i8] c\"{1}\"\n", 1 << 20, "x".repeat(1 << 20))
}

fn project() -> Project {
    Project::new(&[("a.ll", &[UNUSED, MAIN].concat()), ("large.ll", &[UNUSED, &large()].concat())])
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

#[test]
fn a_kill_during_a_write_leaves_the_files_as_they_were() {
    let project = project();
    // The second output is a pipe that is opened and not read, so the command stops in mid-write.
    project
        .shell("mkfifo large.pipe; mkdir out; cp a.ll out; ln -s ../large.pipe out/large.ll")
        .ok();
    let mut process = project.whylive("prune out/a.ll large.ll --out-dir out").spawn().unwrap();
    let _pipe = File::open(project.path("large.pipe")).unwrap();
    process.kill().unwrap();
    assert!(!process.wait().unwrap().success());
    assert_eq!(project.read("out/a.ll"), [UNUSED, MAIN].concat());
}

#[test]
fn an_interrupt_leaves_no_temporary_file() {
    for (signal, number) in [("INT", 2), ("TERM", 15)] {
        let project = project();
        project.shell("mkfifo large.pipe; mkdir out; ln -s ../large.pipe out/large.ll").ok();
        let mut process = project.whylive("prune a.ll large.ll --out-dir out").spawn().unwrap();
        let _pipe = File::open(project.path("large.pipe")).unwrap();
        assert_eq!(project.files("out").len(), 2);
        project.shell(&format!("kill -{signal} {}", process.id())).ok();
        assert_eq!(process.wait().unwrap().signal(), Some(number));
        assert_eq!(project.files("out"), ["large.ll"]);
    }
}

#[test]
fn an_export_is_all_or_nothing() {
    let project = project();
    project.write("long.ll", VISIBLE.replace("visible", &"x".repeat(20_000)));
    project.write("mine.dl", "mine(f) :- root(f).");
    project.write("facts/notes.facts", "");
    project.run("query a.ll --export facts --rules mine.dl").ok();
    let contents = || -> Vec<_> {
        project.files("facts").iter().map(|name| project.read(&format!("facts/{name}"))).collect()
    };
    let before = contents();
    project.shell("ulimit -f 16; whylive query long.ll --export facts").refuses("cannot write");
    assert_eq!(contents(), before);
    assert!(project.path("facts/mine.facts").exists());
    project.run("query long.ll --export facts").ok();
    assert!(
        !project.path("facts/mine.facts").exists() && project.path("facts/notes.facts").exists()
    );
}

#[test]
fn pruning_in_place_never_writes_into_the_old_file() {
    let project = project();
    let old = File::open(project.path("a.ll")).unwrap();
    project.run("prune a.ll --in-place").ok();
    assert_eq!(std::io::read_to_string(old).unwrap(), [UNUSED, MAIN].concat());
    assert_eq!(project.read("a.ll"), MAIN);
}

#[test]
fn a_full_disk_changes_none_of_the_files() {
    let project = project();
    project
        .shell("ulimit -f 8; whylive prune a.ll large.ll --in-place")
        .refuses("large.ll: error: cannot write");
    assert_eq!(project.files(""), ["a.ll", "large.ll"]);
    assert_eq!(project.read("a.ll"), [UNUSED, MAIN].concat());
    assert!(project.read("large.ll") == [UNUSED, &large()].concat());
    project.shell("ulimit -f 8; whylive prune large.ll > out.ll").refuses("standard output");
}

#[test]
fn a_read_only_folder_is_an_error() {
    const NOBODY: u32 = 65534;
    let project = project();
    // Root may write anywhere, so another user runs a copy that is within their reach.
    Run::of(project.command("cp").arg(binary()).arg("whylive")).ok();
    set_mode(&project.path("a.ll"), 0o666);
    set_mode(&project.path(""), 0o555);
    let mut command = project.command("./whylive");
    if project.path("").metadata().unwrap().uid() == 0 {
        command.uid(NOBODY);
    }
    let run = Run::of(command.args(["prune", "a.ll", "--in-place"]));
    set_mode(&project.path(""), 0o755);
    run.refuses("a.ll: error: cannot write: Permission denied");
    assert_eq!(project.read("a.ll"), [UNUSED, MAIN].concat());
}

#[test]
fn a_closed_pipe_is_no_error_and_stops_no_work() {
    let project = project();
    let into_closed_pipe = |arguments| {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        Run::of(project.whylive(arguments).stdout(writer.try_clone().unwrap()).stderr(writer))
    };
    for arguments in ["prune large.ll", "completions bash", "prune a.ll --diff -o out.ll"] {
        into_closed_pipe(arguments).ok();
    }
    assert_eq!(project.read("out.ll"), MAIN);
    project.write("broken.ll", BROKEN);
    into_closed_pipe("batch . --json --out-dir all").exits(1);
    assert_eq!(project.files("all"), ["a.ll", "large.ll", "out.ll"]);
    into_closed_pipe("watch a.ll -o out.ll").ok();
}

#[test]
fn permissions_are_kept_and_a_new_file_follows_the_umask() {
    let project = project();
    set_mode(&project.path("a.ll"), 0o751);
    project.shell("umask 027; whylive prune a.ll -o new.ll; whylive prune a.ll -o a.ll").ok();
    let mode = |name| project.path(name).metadata().unwrap().mode() & 0o777;
    assert_eq!([mode("a.ll"), mode("new.ll")], [0o751, 0o640]);
}

#[test]
fn a_link_stays_and_its_target_is_written() {
    let project = project();
    project.write("real/old.ll", "earlier");
    symlink("old.ll", project.path("real/hop.ll")).unwrap();
    for (link, target, file) in
        [("x.ll", "real/hop.ll", "real/old.ll"), ("y.ll", "real/new.ll", "real/new.ll")]
    {
        symlink(target, project.path(link)).unwrap();
        project.run(&format!("prune a.ll -o {link}")).ok();
        assert!(project.path(link).is_symlink());
        assert_eq!(project.read(file), MAIN);
    }
    symlink("loop.ll", project.path("loop.ll")).unwrap();
    project.run("prune a.ll -o loop.ll").refuses("symbolic links");
}

#[test]
fn a_pipe_is_written_and_not_replaced() {
    let project = project();
    project.shell("mkfifo pipe").ok();
    let mut process = project.whylive("prune a.ll -o pipe").stderr(Stdio::null()).spawn().unwrap();
    assert_eq!(project.read("pipe"), MAIN);
    assert!(process.wait().unwrap().success());
    assert!(project.path("pipe").metadata().unwrap().file_type().is_fifo());
}

#[test]
fn a_named_descriptor_is_appended_to() {
    let project = project();
    project.write("log", "earlier\n");
    project.shell("whylive prune a.ll -o /dev/fd/3 3>> log").ok();
    assert_eq!(project.read("log"), ["earlier\n", MAIN].concat());
}
