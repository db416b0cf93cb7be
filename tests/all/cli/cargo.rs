use super::*;

const MANIFEST: &str =
    "[package]\nname = 'my-app'\nedition = '2024'\n[features]\nextra = []\n[workspace]\n";

fn cargo_whylive(project: &Project, arguments: &str) -> Run {
    Run::of(
        project
            .command(binary().with_file_name("cargo-whylive"))
            .arg("whylive")
            .args(arguments.split(' ')),
    )
}

#[test]
fn mistakes_are_found_before_any_build() {
    let project = Project::new(&[]);
    cargo_whylive(&project, "top").refuses("Cargo.toml");
    project.write("Cargo.toml", MANIFEST);
    project.write("src/bin/client.rs", "fn main() {}");
    project.write("src/bin/server.rs", "fn main() {}");
    for (arguments, message) in [
        ("top", "pick one of client, server"),
        ("top --bin sever", "did you mean `server`"),
        ("top -p my-ap", "did you mean `my-app`"),
        ("top --lib", "no such target"),
        ("check --bin server", "required"),
        ("prune", "unrecognized subcommand"),
    ] {
        cargo_whylive(&project, arguments).refuses(message);
    }
    assert!(!project.path("target").exists());
    assert!(
        cargo_whylive(&project, "why --help")
            .ok()
            .stdout
            .contains("cargo whylive why [OPTIONS] <NAME>")
    );
}

#[test]
#[ignore = "builds the standard library with fat LTO, which is slow"]
fn the_answer_is_about_the_build_that_was_asked_for() {
    let source = "#[inline(never)] fn extra() { println!(\"extra\") }\n\
        fn main() { if cfg!(feature = \"extra\") { extra() } }";
    let project = Project::new(&[("Cargo.toml", MANIFEST), ("src/main.rs", source)]);
    let check =
        |flags| cargo_whylive(&project, &format!("check --deny my_app::extra --release{flags}"));
    for _ in 0..2 {
        check(" --features extra").exits(1);
        check("").ok();
    }
    assert!(!check("").ok().stderr.contains("Compiling"));
    assert!(!project.path("target/release").exists());
    project.write("src/main.rs", "fn main() { nonsense }");
    check("").refuses("the build failed");
}

#[test]
#[ignore = "builds the standard library with fat LTO, which is slow"]
fn every_command_answers_in_a_folder_with_a_comma() {
    let project =
        Project::new(&[("a,b/Cargo.toml", MANIFEST), ("a,b/src/main.rs", "fn main() {}")]);
    for (command, answer) in [
        ("top", "main"),
        ("dead --json", "items"),
        ("cut main", "That frees"),
        ("query root(f)", "main"),
        ("report -o -", "<html"),
        ("why main", "main is live"),
        ("check --deny my_app::absent", "Passed"),
    ] {
        let arguments = format!("{command} --level functions --manifest-path a,b/Cargo.toml");
        assert!(cargo_whylive(&project, &arguments).ok().stdout.contains(answer), "{command}");
    }
}

#[test]
fn a_package_may_have_codegen_units_of_its_own() {
    let manifest = format!("{MANIFEST}[profile.dev.package.my-app]\ncodegen-units = 16\n");
    let source = "pub mod a { pub fn f() { crate::b::g() } } pub mod b { pub fn g() {} }";
    let project = Project::new(&[("Cargo.toml", &manifest), ("src/lib.rs", source)]);
    let answer = cargo_whylive(&project, "query calls --level functions --target-dir x,y").ok();
    assert_eq!(answer.stdout, "my_app::a::f\tmy_app::b::g\n");
}

#[test]
#[cfg(all(feature = "elf", target_os = "linux"))]
fn the_linked_program_answers_with_no_second_build() {
    let source = "fn main() {\n    assert_eq!([1, 2][std::env::args().count()], 2);\n}\n";
    let project = Project::new(&[("Cargo.toml", MANIFEST), ("src/main.rs", source)]);
    project.shell("cargo build").ok();
    let run = cargo_whylive(&project, "why panic_bounds_check --linked --limit 1").ok();
    assert!(run.stdout.contains("src/main.rs:2: my_app::main calls"), "{}", run.stdout);
    assert!(!run.stderr.contains("Compiling") && !project.path("target/whylive").exists());
}
