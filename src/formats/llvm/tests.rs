use super::*;
use crate::formats::SourcePosition;

/// A module with its symbols read.
struct File {
    module: Arc<dyn Reader>,
    symbols: Vec<(Arc<Header>, Bytes, Parsed)>,
}

impl File {
    fn new(text: &str) -> Self {
        let mut rest = Bytes::from(text.to_owned());
        let Split { reader: module, chunks, .. } =
            split(rest.clone(), &Reading::default()).unwrap();
        let symbols = chunks.into_iter().filter_map(|chunk| {
            let (text, header) = (rest.split_to(chunk.len), chunk.header?);
            let parsed = module.read(&header, &text).unwrap();
            Some((header, text, parsed))
        });
        Self { symbols: symbols.collect(), module }
    }

    fn item(&self, name: &str) -> Item<'_> {
        let (header, text, parsed) = self.symbols.iter().find(|s| &*s.0.name == name).unwrap();
        Item { header, text, parsed }
    }

    fn reuse(&self, before: &Self, name: &str) -> Reuse {
        let Item { header, text, .. } = self.item(name);
        self.module.editor().unwrap().reuse(&*before.module, before.item(name), header, text)
    }
}

const COMPILED: &str = r#"
define void @f(i32 %0) #0 !dbg !8 {
  call void (...) @log(ptr @.str, ptr getelementptr (i8, ptr @.str.9, i64 1), ptr @7) #0, !dbg !9
    #dbg_value(ptr @.str.9, !9, !DIExpression(), !9)
  br label %"a!9"
"a!9":
  %2 = phi i32 [ 0, %1 ], [ %2, %"a!9" ]
  br label %"a!9", !llvm.loop !9
}
attributes #0 = { nounwind }
!9 = !{!9, !1}
!1 = !{!"llvm.loop.mustprogress"}
"#;

fn recompiled() -> String {
    let text = COMPILED.replace("#0", "#12").replace(" !9", " !100").replace("\n!9", "\n!100");
    text.replace("@.str.9", "@.str.10").replace("@.str,", "@.str.9,").replace("@7", "@11")
}

#[test]
fn a_renumbered_function_is_adjusted_to_what_reading_it_gives() {
    let (before, after) = (File::new(COMPILED), File::new(&recompiled()));
    let Reuse::Adjusted(parsed) = after.reuse(&before, "f") else { panic!("it was not adjusted") };
    let fresh = after.item("f");
    assert_eq!(parsed.lowered, fresh.parsed.lowered);
    assert_eq!(Syntax::of(Item { parsed: &parsed, ..fresh }), Syntax::of(fresh));
}

#[test]
fn a_function_is_read_again_when_more_than_numbers_changed() {
    let before = File::new(COMPILED);
    assert!(matches!(File::new(COMPILED).reuse(&before, "f"), Reuse::Same));
    let changes = [
        ("nounwind", "cold"),
        ("mustprogress", "unroll.disable"),
        ("i64 1", "i64 2"),
        ("@log", "@log2"),
        ("a!9", "a!8"),
        ("@.str.9,", "@.str,"),
        ("attributes", "@t = global ptr blockaddress(@f, %\"a!9\")\nattributes"),
    ];
    for (old, new) in changes {
        let after = File::new(&COMPILED.replace(old, new));
        assert!(matches!(after.reuse(&before, "f"), Reuse::ReadAgain), "{new}");
    }
}

#[test]
fn origins_follow_inlining() {
    let file = File::new(
        r#"
@g = global i32 0, !dbg !7
define void @f() !dbg !1 {
  store i32 1, ptr @g, !dbg !4
  ret void
}
!0 = !DIFile(filename: "a, b.c", directory: "/src")
!1 = distinct !DISubprogram(name: "f", file: !0, line: 10)
!2 = distinct !DISubprogram(name: "set", linkageName: "_Z3setv", file: !DIFile(filename: "/lib.h", directory: "/src"), line: 1)
!3 = !DILexicalBlockFile(scope: !2, discriminator: 1)
!4 = !DILocation(line: 2, column: 5, scope: !3, inlinedAt: !5)
!5 = distinct !DILocation(line: 12, scope: !1)
!6 = distinct !DIGlobalVariable(name: "g", file: !0, line: 3)
!7 = !DIGlobalVariableExpression(var: !6, expr: !DIExpression())
"#,
    );
    let at = |file: &str, line, column, function: Option<&str>| SourcePosition {
        file: file.into(),
        line,
        column,
        function: function.map(Into::into),
    };
    let (f, g) = (file.item("f"), file.item("g"));
    let mention = f.parsed.lowered.spans.symbol_uses.raw[0] as usize;
    let frames = [at("/lib.h", 2, 5, Some("_Z3setv")), at("/src/a, b.c", 12, 0, Some("f"))];
    assert_eq!(file.module.source_map().origin(f, Some(mention)).frames, frames);
    assert_eq!(
        file.module.source_map().origin(f, None).frames,
        [at("/src/a, b.c", 10, 0, Some("f"))]
    );
    assert_eq!(file.module.source_map().origin(g, None).frames, [at("/src/a, b.c", 3, 0, None)]);
    assert_eq!(file.module.source_map().inlined(f), ["_Z3setv"]);
}

#[test]
fn data_is_sized_with_padding() {
    let file = File::new(
        r#"
target datalayout = "e-p:32:32"
%pair = type { i8, ptr }
%loop = type { %loop }
@padded = global [3 x %pair] zeroinitializer
@packed = constant <{ i8, double, <2 x i16> }> zeroinitializer
@endless = global %loop zeroinitializer
"#,
    );
    let sizes = ["padded", "packed", "endless"].map(|name| file.module.data_size(file.item(name)));
    assert_eq!(sizes, [24, 13, 0]);
}

#[test]
fn a_wrong_guess_at_a_segment_changes_nothing() {
    let decoy = "\n}\ndefine void @decoy() {\n  ret void\n}\n".repeat(60_000);
    let text = format!("@a = global i8 0\n/*{decoy}*/\ndefine void @b() {{\n  ret void\n}}\n");
    let file = File::new(&text);
    assert!(file.symbols.iter().map(|symbol| &*symbol.0.name).eq(["a", "b"]));
}
