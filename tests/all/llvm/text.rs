//! The exact bytes, and text that LLVM itself would refuse.

use whylive::Level;

use crate::support::{LEVELS, load, options, prune, seeds};

pub const PROGRAM: &str = "\
; A licence.
@unused = internal global i32 0 ; goes with its line

; Function Attrs: nounwind
declare void @observe(i32)

; spare
; Function Attrs: nounwind
define internal void @spare() {
  ret void
}

define   i32 @api( i32 %0 ) {
  ; about the waste
  %2 = add i32 %0, 1 ; goes with its line
  %3 = icmp eq i32 %0,0
  br i1 %3, label %7, label %4, !prof !0

4:                                                ; preds = %1
  br label %5

5:                                                ; preds = %4
  %6 = mul i32 %0, 3 ; stays
  call void @observe(i32 %6)
  br label %7

7:                                                ; preds = %5, %1
  %8 = phi i32 [ %6, %5 ], [ 0, %1 ]
  ret i32 %8
}

!0 = !{!\"branch_weights\", i32 1, i32 2}
";

const PRUNED: &str = "\
; A licence.

; Function Attrs: nounwind
declare void @observe(i32)

define   i32 @api( i32 %0 ) {
  ; about the waste
  %2 = icmp eq i32 %0,0
  br i1 %2, label %5, label %3, !prof !0

3:                                                ; preds = %1
  %4 = mul i32 %0, 3 ; stays
  call void @observe(i32 %4)
  br label %5

5:                                                ; preds = %3, %1
  %6 = phi i32 [ %4, %3 ], [ 0, %1 ]
  ret i32 %6
}

!0 = !{!\"branch_weights\", i32 1, i32 2}
";

fn pruned(text: &str) -> String {
    prune("a.ll", text, options(Level::All)).unwrap()
}

fn words(text: &str) -> Vec<&str> {
    text.lines().flat_map(|line| line.split(';').take(1)).flat_map(str::split_whitespace).collect()
}

#[test]
fn the_diff_is_the_removal() {
    assert_eq!(pruned(PROGRAM), PRUNED);
    assert_eq!(pruned(PRUNED), PRUNED);
}

#[test]
fn line_ends_and_the_byte_order_mark_stay() {
    let as_on_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(pruned(&as_on_windows(PROGRAM)), as_on_windows(PRUNED));
}

#[test]
fn line_breaks_carry_no_meaning() {
    for gap in [" ", "\n", "\r", "/* } */"] {
        let output = pruned(&words(PROGRAM).join(gap)).replace(gap, " ");
        assert_eq!(words(&output), words(PRUNED), "{gap:?}");
    }
}

#[test]
fn gaps_in_numbers_close_only_when_a_number_goes() {
    let function =
        |body| format!("define i32 @f(i32 %4000000000) {{\n{body}  ret i32 %4000000000\n}}\n");
    assert_eq!(pruned(&function("  %named = add i32 1, 2\n")), function(""));
    assert_eq!(pruned(&function("  add i32 1, 2\n")), "define i32 @f(i32 %0) {\n  ret i32 %0\n}\n");
}

#[test]
fn an_unknown_instruction_stays_with_all_that_it_names() {
    let kept = "\
@table = internal global i32 0
define internal void @f(i32 novel(1) %0) {
  %2 = mul i32 %0, 3
  %3 = frobnicate fast { i32 } %2, (ptr @table), !note !{}
  fork label %4, label %5
4:
  ret void
5:
  ret void
}
define void @api() {
  call void @f(i32 novel(1) 1) novel
  ret void
}
";
    let text = kept.replace("  fork", "  %waste = add i32 %3, 1\n  fork");
    assert_eq!(pruned(&text), kept);
    let warnings = load("a.ll", &text, options(Level::All)).unwrap().warnings();
    assert!(warnings[0].to_string().starts_with("a.ll:4:8: this instruction is unknown"));
}

#[test]
fn nesting_has_a_limit() {
    let nested = |depth| format!("@g = global {0}{1} {0}{1}", "{".repeat(depth), "}".repeat(depth));
    assert_eq!(pruned(&nested(1024)), nested(1024));
    let error = prune("a.ll", &nested(1025), options(Level::All)).unwrap_err();
    assert_eq!(error.to_string(), "a.ll:1:1037: nested deeper than the limit of 1,024 levels");
}

/// Each fixture, with a stretch cut out or copied to another place.
#[test]
fn damaged_text_refuses_or_pruned_for_good() {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/llvm")).unwrap();
    let mut texts: Vec<_> =
        folder.map(|entry| std::fs::read(entry.unwrap().path()).unwrap()).collect();
    texts.sort();
    for seed in seeds(300) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut text = texts[random.usize(..texts.len())].clone();
        let start = random.usize(..text.len());
        let stretch = start..text.len().min(start + random.usize(1..12));
        if random.bool() {
            text.drain(stretch);
        } else {
            let (copy, at) = (text[stretch].to_vec(), random.usize(..text.len()));
            text.splice(at..at, copy);
        }
        let (text, level) = (String::from_utf8_lossy(&text), LEVELS[random.usize(..3)]);
        if let Ok(once) = prune("a.ll", &text, options(level)) {
            let twice = prune("a.ll", &once, options(level)).map_err(|error| error.to_string());
            assert_eq!(twice.as_ref(), Ok(&once), "seed {seed}:\n{text}");
        }
    }
}
