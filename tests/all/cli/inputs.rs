use super::*;

/// The start of an ELF file for x86-64, without sections.
fn elf(kind: u8) -> Vec<u8> {
    let mut header = vec![0; 64];
    header[..7].copy_from_slice(b"\x7fELF\x02\x01\x01");
    (header[16], header[18], header[20], header[52]) = (kind, 62, 1, 64);
    header
}

const OBJECT: u8 = 1;
const PROGRAM: u8 = 2;

fn archive(members: &[(&str, &[u8])], is_thin: bool) -> Vec<u8> {
    let mut archive = if is_thin { b"!<thin>\n" } else { b"!<arch>\n" }.to_vec();
    for (name, contents) in members {
        let (name, size) = (format!("{name}/"), contents.len());
        archive
            .extend(format!("{name:16}{:<12}{:<6}{:<6}{:<8}{size:<10}`\n", 0, 0, 0, 644).bytes());
        if !is_thin {
            archive.extend(*contents);
            archive.extend(&b"\n"[..size % 2]);
        }
    }
    archive
}

fn library() -> String {
    [USED, VISIBLE].concat()
}

#[test]
fn a_folder_is_one_program_without_what_is_not_ir() {
    let project = Project::new(&[
        ("build/a.ll", CALLER),
        ("build/lib/b.ll", &library()),
        ("build/a.d", "a.o: a.c"),
        ("build/assets/level.ron", "(width: 3)"),
    ]);
    project.write("build/app", elf(PROGRAM));
    for _ in 0..2 {
        let run = project.run("prune build build/a.ll --root main --out-dir build/small").ok();
        assert!(run.stderr.starts_with("removed 1 function;"), "{}", run.stderr);
        assert_eq!(project.files("build/small"), ["a.ll", "lib/b.ll"]);
    }
}

#[test]
fn an_object_in_an_archive_and_beside_it_counts_once() {
    for is_thin in [false, true] {
        let project = Project::new(&[("build/a.ll", CALLER), ("build/z.ll", &library())]);
        project.write("build/lib.a", archive(&[("z.ll", library().as_bytes())], is_thin));
        project.run("prune build --root main --out-dir out").ok();
        assert_eq!(project.files("out"), ["a.ll", "z.ll"]);
        assert_eq!(project.read("out/z.ll"), USED);
    }
}

#[test]
fn members_of_one_name_are_kept_apart() {
    let project = Project::new(&[]);
    project
        .write("lib.a", archive(&[("x.ll", CALLER.as_bytes()), ("x.ll", USED.as_bytes())], false));
    project.run("prune lib.a --out-dir out").ok().says("with no archive");
    assert_eq!([project.read("out/lib/x.ll"), project.read("out/lib/2/x.ll")], [CALLER, USED]);
    project.run("prune lib.a --in-place").refuses("only plain files");
}

#[test]
fn errors_name_the_member() {
    let project = Project::new(&[]);
    let whole = archive(&[("x.ll", BROKEN.as_bytes())], false);
    project.write("lib.a", &whole);
    project.run("prune lib.a").refuses("lib.a(x.ll):2:11: ");
    project.write("lib.a", &whole[..whole.len() - 9]);
    project.run("prune lib.a").refuses("lib.a: error: the archive is broken");
}

#[test]
fn native_objects_get_the_flags_that_are_needed() {
    let project = Project::new(&[("mixed/a.ll", MAIN), ("empty/notes.txt", "")]);
    project.write("native/a.o", elf(OBJECT));
    project.write("mixed/b.o", b"\xCF\xFA\xED\xFE\0 is the magic of Mach-O");
    project.write("lib.a", archive(&[("a.o", &elf(OBJECT))], false));
    for input in ["native/a.o", "native", "mixed", "lib.a", "empty"] {
        project.run(&format!("prune {input}")).refuses("`-flto`");
    }
}

#[test]
#[ignore = "needs clang and LLVM"]
fn pruned_objects_link_and_run() {
    let project = Project::new(&[
        ("main.c", "int twice(int); int main(int n, char **_) { return twice(n + 20); }"),
        ("lib.c", "int twice(int n) { return 2 * n; } int thrice(int n) { return 3 * n; }"),
    ]);
    for flags in ["rc", "rcT"] {
        project
            .shell(&format!(
                "clang -flto -c main.c lib.c; rm -f lib.a; llvm-ar {flags} lib.a lib.o"
            ))
            .ok();
        project
            .run(&format!("prune main.o lib.a --root main --out-dir {flags}"))
            .ok()
            .says("removed 1 function");
        project
            .shell(&format!("clang -flto -fuse-ld=lld $(find {flags} -name '*.o'); ./a.out"))
            .exits(42);
    }
    assert!(
        project
            .run("prune lib.o --root twice --diff")
            .ok()
            .stdout
            .contains("-define dso_local i32 @thrice")
    );
}
