//! The answers of the library's explainer.

mod chains;
mod dead;
mod premises;
mod random;
mod relations;
mod rules;
mod sizes;

use whylive::explain::{Explanation, Search, Step, Subject, Why};
use whylive::{Level, Options, Workspace};

use crate::support::{load, options};

fn from_main(level: Level) -> Options {
    let mut options = options(level);
    options.roots = vec!["main".into()];
    options
}

/// Functions that make these calls, as in `main: a b; a: b; b:`, each call on a line of its own.
fn calls(outline: &str) -> String {
    let function = |item: &str| {
        let (name, callees) = item.split_once(':').unwrap();
        let calls = callees.split_whitespace().map(|callee| format!("  call void @{callee}()\n"));
        format!("define void @{}() {{\n{}  ret void\n}}\n", name.trim(), calls.collect::<String>())
    };
    outline.split(';').map(function).collect()
}

fn program(outline: &str) -> Workspace {
    load("a.ll", &calls(outline), from_main(Level::Functions)).unwrap()
}

fn search(workspace: &Workspace, name: &str, set: impl FnOnce(&mut Search)) -> Explanation {
    let mut search = Search::default();
    set(&mut search);
    workspace.explain().why(Subject::Name(name), &search).unwrap()
}

fn why(workspace: &Workspace, name: &str) -> Why {
    search(workspace, name, |_| {}).nearest
}

fn names(path: &[Step]) -> String {
    path.iter().map(|step| step.symbol.readable()).collect::<Vec<_>>().join(" ")
}

fn line_of(text: &str, words: &str) -> u32 {
    text.lines().position(|line| line.contains(words)).unwrap() as u32 + 1
}

/// `app::work` is inlined into `main`, and a library's `index` into that. Its own copy is left.
const INLINED: &str = r#"
declare void @panic()
declare void @_ZN4core3fmt5write17h0123456789abcdefE()
define void @_ZN3app4work17h0123456789abcdefE() !dbg !11 {
  call void @helper(), !dbg !23
  ret void
}
define void @helper() {
  ret void
}
define void @main() !dbg !10 {
  call void @panic(), !dbg !20
  ret void
}
!llvm.dbg.cu = !{!0}
!0 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !1)
!1 = !DIFile(filename: "src/main.rs", directory: "/app")
!2 = !DIFile(filename: "/rustc/0123/library/core/src/slice.rs", directory: "")
!10 = distinct !DISubprogram(name: "main", file: !1, line: 1, unit: !0)
!11 = distinct !DISubprogram(name: "work", linkageName: "_ZN3app4work17h0123456789abcdefE", file: !1, line: 6, unit: !0)
!12 = distinct !DISubprogram(name: "index", file: !2, line: 90, unit: !0)
!20 = !DILocation(line: 99, scope: !12, inlinedAt: !21)
!21 = distinct !DILocation(line: 7, column: 5, scope: !11, inlinedAt: !22)
!22 = distinct !DILocation(line: 2, scope: !10)
!23 = !DILocation(line: 8, scope: !11)
"#;
