use super::*;

fn project(config: &str) -> Project {
    Project::new(&[("whylive.toml", config), ("ir/a.ll", &[VISIBLE, MAIN].concat())])
}

#[test]
fn flags_win_over_the_file() {
    let project = project("roots = ['main']\nlevel = 'functions'\n");
    assert_eq!(project.run("prune ir/a.ll").ok().stdout, MAIN);
    assert_eq!(project.run("prune ir/a.ll --level all").ok().stdout, MAIN);
    assert_eq!(project.run("prune ir/a.ll --root visible").ok().stdout, VISIBLE);
    assert_eq!(project.run("prune ir/a.ll --no-config").ok().stdout, [VISIBLE, MAIN].concat());
    project.write("other.toml", "drop-roots = ['main']");
    assert_eq!(project.run("prune ir/a.ll --config other.toml").ok().stdout, VISIBLE);
}

#[test]
fn the_level_is_taken_from_the_file() {
    let project = project("level = 'functions'");
    project.write("a.ll", MAIN.replace("  ret", "  %waste = add i32 1, 2\n  ret"));
    assert!(project.run("prune a.ll").ok().stdout.contains("%waste"));
    assert_eq!(project.run("prune a.ll --level dead").ok().stdout, MAIN);
}

#[test]
fn the_file_is_found_from_below_and_its_paths_start_from_it() {
    let project = project("rules = ['keep.dl']");
    project.write("keep.dl", "root(\"unused\").");
    project.write("ir/a.ll", [UNUSED, MAIN].concat());
    Run::of(project.whylive("prune a.ll").current_dir(project.path("ir")))
        .ok()
        .says("nothing to remove");
}

#[test]
fn files_saved_on_windows_read_the_same() {
    let project =
        project("\u{feff}# Ours\r\nroots = [\r\n  \"main\",\r\n]\r\nrules = [\"keep.dl\"]\r\n");
    project.write("keep.dl", "\u{feff}// Ours\r\nroot(\"unused\").\r\n");
    project.write("ir/a.ll", [VISIBLE, UNUSED, MAIN].concat());
    assert_eq!(project.run("prune ir/a.ll").ok().stdout, [UNUSED, MAIN].concat());
}

#[test]
fn mistakes_have_positions() {
    for (config, message) in [
        ("level = 'all'\nroot = ['main']", "whylive.toml:2:1: error: unknown field `root`"),
        ("level = 'most'", "whylive.toml:1:9: error: unknown variant `most`"),
        ("roots = 'main'", "whylive.toml:1:9: error: invalid type"),
        ("\nroots = ['main", "whylive.toml:2:"),
        ("rules = ['none.dl']", "none.dl: error: "),
    ] {
        project(config).run("prune ir/a.ll").refuses(message);
    }
}
