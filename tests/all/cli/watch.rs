use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::json;

use super::*;

const NOTE: &str = "define internal void @note() {\n  ret void\n}\n";

fn quiet() -> String {
    [NOTE, MAIN].concat()
}

fn noting() -> String {
    quiet().replace("  ret i32", "  call void @note()\n  ret i32")
}

struct Watch {
    process: Child,
    events: Receiver<Value>,
}

impl Watch {
    fn start(project: &Project, arguments: &str) -> Self {
        let mut command = project.whylive(&format!("watch {arguments} --level functions --json"));
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let (lines, (sender, events)) =
            (BufReader::new(process.stdout.take().unwrap()).lines(), mpsc::channel());
        std::thread::spawn(move || {
            lines
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(serde_json::from_str(&line).unwrap()))
        });
        Self { process, events }
    }

    #[track_caller]
    fn next(&self) -> Value {
        self.events.recv_timeout(Duration::from_secs(60)).expect("an event comes")
    }

    #[track_caller]
    fn expect(&self, now_live: &[&str], now_dead: &[&str]) -> Value {
        let event = self.next();
        assert_eq!(
            [&event["now_live"], &event["now_dead"]],
            [&json!(now_live), &json!(now_dead)],
            "{event}"
        );
        event
    }

    #[track_caller]
    fn expect_error(&self, start: &str) {
        let event = self.next();
        assert!(event["error"].as_str().is_some_and(|error| error.starts_with(start)), "{event}");
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

fn watching(file: &str) -> (Project, Watch) {
    let project = Project::new(&[(file, &quiet())]);
    let watch = Watch::start(&project, &format!("{file} -o out.ll"));
    assert_eq!(watch.expect(&["main"], &[])["functions_read"], 2);
    assert_eq!(project.read("out.ll"), MAIN);
    (project, watch)
}

#[test]
fn each_save_is_one_event() {
    let (project, watch) = watching("a.ll");
    for _ in 0..3 {
        project.write("new", noting());
        fs::rename(project.path("new"), project.path("a.ll")).unwrap();
        assert_eq!(watch.expect(&["note"], &[])["functions_read"], 1);
        assert_eq!(project.read("out.ll"), noting());
        project.write("a.ll", quiet());
        watch.expect(&[], &["note"]);
        assert_eq!(project.read("out.ll"), MAIN);
        project.write("a.ll", quiet());
        assert_eq!(watch.expect(&[], &[])["functions_read"], 0);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_slow_writer_is_waited_for() {
    let (project, watch) = watching("a.ll");
    let mut file = fs::File::create(project.path("a.ll")).unwrap();
    for line in noting().split_inclusive('\n') {
        std::thread::sleep(Duration::from_millis(40));
        file.write_all(line.as_bytes()).unwrap();
    }
    drop(file);
    watch.expect(&["note"], &[]);
}

#[test]
fn a_broken_save_keeps_the_last_good_output() {
    let (project, watch) = watching("a.ll");
    project.write("a.ll", BROKEN);
    watch.expect_error("a.ll:2:11: ");
    assert_eq!(project.read("out.ll"), MAIN);
    project.write("a.ll", noting());
    watch.expect(&["note"], &[]);
}

#[test]
fn a_file_that_is_broken_at_the_start_can_be_mended() {
    let project = Project::new(&[("a.ll", BROKEN)]);
    let watch = Watch::start(&project, "a.ll -o out.ll");
    watch.expect_error("a.ll:2:11: ");
    project.write("a.ll", quiet());
    watch.expect(&["main"], &[]);
}

#[test]
fn a_file_or_its_folder_may_go_and_come_back() {
    let (project, watch) = watching("build/a.ll");
    fs::remove_file(project.path("build/a.ll")).unwrap();
    watch.expect_error("build/a.ll: ");
    project.write("build/a.ll", noting());
    watch.expect(&["note"], &[]);
    fs::remove_dir_all(project.path("build")).unwrap();
    watch.expect_error("build/a.ll: ");
    assert_eq!(project.read("out.ll"), noting());
    project.write("build/a.ll", quiet());
    watch.expect(&[], &["note"]);
}

#[test]
fn a_link_is_followed() {
    let project = Project::new(&[("real/a.ll", &quiet())]);
    std::os::unix::fs::symlink("real/a.ll", project.path("link.ll")).unwrap();
    let watch = Watch::start(&project, "link.ll -o out.ll");
    watch.next();
    project.write("real/a.ll", noting());
    watch.expect(&["note"], &[]);
}

#[test]
fn only_the_outputs_that_may_differ_are_written() {
    let project = Project::new(&[("a.ll", CALLER), ("b.ll", USED), ("c.ll", VISIBLE)]);
    let watch = Watch::start(&project, "a.ll b.ll c.ll --out-dir out --root main");
    assert_eq!(watch.next()["files"], json!(["a.ll", "b.ll", "c.ll"]));
    project.write("a.ll", MAIN);
    let event = watch.expect(&[], &["effect", "used"]);
    assert_eq!([&event["files"], &event["functions_read"]], [&json!(["a.ll", "b.ll"]), &json!(1)]);
    assert_eq!([project.read("out/a.ll"), project.read("out/b.ll")], [MAIN, ""]);
}

#[test]
fn outputs_wait_until_all_files_are_good() {
    let project = Project::new(&[("a.ll", CALLER), ("b.ll", USED)]);
    let watch = Watch::start(&project, "a.ll b.ll --out-dir out --root main");
    watch.next();
    project.write("b.ll", "define");
    watch.expect_error("b.ll:1:");
    project.write("a.ll", MAIN);
    watch.expect_error("b.ll:1:");
    assert_eq!(project.read("out/a.ll"), CALLER);
    project.write("b.ll", USED);
    watch.expect(&[], &["effect", "used"]);
    assert_eq!(project.read("out/a.ll"), MAIN);
}

#[test]
fn files_join_and_leave_a_watched_folder() {
    let project = Project::new(&[("build/a.ll", MAIN)]);
    let watch = Watch::start(&project, "build --out-dir build/out");
    watch.next();
    project.write("build/b.ll", VISIBLE);
    watch.expect(&["visible"], &[]);
    assert_eq!(project.read("build/out/b.ll"), VISIBLE);
    fs::remove_file(project.path("build/b.ll")).unwrap();
    watch.expect(&[], &["visible"]);
}

#[test]
fn a_failed_compile_changes_no_output() {
    let effect = VISIBLE.replace("visible", "effect");
    let files = [("build/a.ll", CALLER), ("build/b.ll", USED), ("build/c.ll", &effect)];
    let project = Project::new(&files);
    let watch = Watch::start(&project, "build --out-dir out --root main");
    watch.next();
    for failure in ["rm build/b.ll", ": > build/b.ll"] {
        project.shell(failure).ok();
        let event = watch.next();
        assert!(event["error"].as_str().unwrap().starts_with("build/b.ll: "), "{event}");
        assert_eq!(event["error_kind"], "link");
        assert_eq!([project.read("out/b.ll"), project.read("out/c.ll")], [USED, &effect]);
        project.write("build/b.ll", USED);
        watch.expect(&[], &[]);
    }
    fs::rename(project.path("build/b.ll"), project.path("build/moved.ll")).unwrap();
    watch.expect(&[], &[]);
}

#[test]
fn rules_and_the_configuration_are_watched() {
    let project = Project::new(&[("a.ll", &quiet()), ("keep.dl", "")]);
    let watch = Watch::start(&project, "a.ll -o out.ll --rules keep.dl");
    watch.next();
    project.write("keep.dl", "root(");
    watch.expect_error("keep.dl:1:");
    project.write("keep.dl", "root(\"note\").");
    watch.expect(&["note"], &[]);
    project.write("whylive.toml", "drop-roots = ['main']");
    watch.expect(&[], &["main"]);
    assert_eq!(project.read("out.ll"), NOTE);
}

#[test]
fn without_an_output_it_gives_the_size_and_writes_nothing() {
    let project = Project::new(&[("a.ll", &quiet())]);
    let watch = Watch::start(&project, "a.ll");
    assert_eq!(watch.expect(&["main"], &[])["total"]["size"], 1);
    project.write("a.ll", noting());
    let event = watch.expect(&["note"], &[]);
    assert_eq!([&event["total"]["size"], &event["files"]], [&json!(3), &json!([])]);
    assert_eq!(project.files(""), ["a.ll"]);
}

#[test]
#[ignore = "needs clang, LLVM and make"]
fn a_linked_program_is_followed_from_link_to_link() {
    let project = Project::with_examples();
    project.shell("make -sC examples/sensor-fw").ok();
    let watch = Watch::start(&project, "examples/sensor-fw/build/fw.elf");
    let before = watch.next()["image"]["flash"].as_u64().unwrap();
    let edit = "sed -i 's/^  hal_adc.init();/& void hal_uart_set_baud(uint32_t); hal_uart_set_baud(9600);/' src/main.c";
    project.shell(&format!("cd examples/sensor-fw; {edit}; make -s")).ok();
    // The linker deletes the file before it writes the new one.
    let event = std::iter::repeat_with(|| watch.next()).find(|it| it["error"].is_null()).unwrap();
    assert_eq!(
        [&event["now_live"], &event["now_dead"]],
        [&json!(["hal_uart_set_baud"]), &json!([])]
    );
    assert!(event["image"]["flash"].as_u64().unwrap() > before);
}

#[test]
fn wrong_calls_end_at_once() {
    let project = Project::new(&[("a.ll", MAIN)]);
    for (arguments, message) in [
        ("a.ll -o ./a.ll", "would replace"),
        ("a.ll --out-dir .", "would replace"),
        ("- -o out.ll", "needs files"),
        ("missing.ll -o out.ll", "missing.ll: "),
        ("a.ll -o out.ll --root mian", "did you mean `main`"),
    ] {
        project.run(&format!("watch {arguments}")).refuses(message);
    }
}
