use super::*;
use crate::formats::SourcePosition;
use crate::ir::{
    Binary, Def, Field, Lowered, Offset, OpId, Opcode, Overflow, Reason, SymbolUse, Type, Width,
};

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
    let use_at = f.parsed.lowered.spans.symbol_uses.raw[0] as usize;
    let frames = [at("/lib.h", 2, 5, Some("_Z3setv")), at("/src/a, b.c", 12, 0, Some("f"))];
    assert_eq!(file.module.source_map().origin(f, Some(use_at)).frames, frames);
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

/// The opcodes of a function that compute addresses or access memory.
fn accesses(layout: &str, body: &str) -> Vec<Opcode> {
    let file = File::new(&format!(
        "{layout}\n%s = type {{ i8, i64, [3 x {{ i16, ptr }}] }}\n@g = external global %s\n\
         define void @f(ptr %p, i64 %i, i32 %j) {{\n{body}\nret void\n}}"
    ));
    let ops = file.item("f").parsed.lowered.body.ops.iter().map(|op| op.opcode);
    ops.filter(|&opcode| opcode != Opcode::Return).collect()
}

const X86_64: &str = r#"target datalayout = "e-p270:32:32-i64:64-i128:128-f80:128""#;

#[test]
fn offsets_follow_the_data_layout() {
    let field = "%a = getelementptr inbounds %s, ptr %p, i64 1, i32 2, i64 -1, i32 1";
    let layouts = [
        (X86_64, Offset::exact(64 + 16 - 16 + 8)),
        (r#"target datalayout = "e-p:32:32""#, Offset::exact(36 + 12 - 8 + 4)),
        (r#"target datalayout = "e-p:16:8-i16:8-i64:8""#, Offset::exact(21 + 9 - 4 + 2)),
        // LLVM's default and the host disagree on the alignment of `i64`.
        ("", Offset::UNKNOWN),
    ];
    for (layout, offset) in layouts {
        assert_eq!(accesses(layout, field), [Opcode::Offset(offset)], "{layout}");
    }
    let slot = "%a = getelementptr inbounds [4 x ptr], ptr %p, i64 0, i64 2";
    assert_eq!(accesses("", slot), [Opcode::Offset(Offset::exact(16))]);
    assert_eq!(accesses(r#"target triple = "avr""#, slot), [Opcode::Offset(Offset::UNKNOWN)]);
}

#[test]
fn each_variable_index_is_an_operation() {
    let element = |bytes, stride| Opcode::Element(Offset { bytes, stride });
    let nested = "%a = getelementptr inbounds %s, ptr %p, i64 %i, i32 2, i32 %j, i32 1";
    assert_eq!(accesses(X86_64, nested), [element(24, 64), element(0, 16)]);
    let times = Opcode::Binary(Binary::Mul, Overflow::empty());
    let wrapping = "%a = getelementptr [3 x i32], ptr %p, i64 %i";
    assert_eq!(accesses(X86_64, wrapping), [times, element(0, 4)]);
    assert_eq!(accesses(X86_64, &wrapping.replace("i64 %i", "i32 %j")), [element(0, 12)]);
}

#[test]
fn accesses_have_their_widths() {
    let body = "%a = load i24, ptr %p\n store x86_fp80 poison, ptr %p\n %b = load <4 x i1>, ptr %p
        %c = load ptr addrspace(270), ptr %p\n %d = load <vscale x 4 x i8>, ptr %p
        call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 12, i1 false)
        call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr @g, i64 %i, i1 false)";
    let expected = [
        Opcode::Load(Width::new(3)),
        Opcode::Store(Width::new(10)),
        Opcode::Load(Width::new(1)),
        Opcode::Load(Width::new(4)),
        Opcode::Load(Width::UNKNOWN),
        Opcode::Write(Width::new(12)),
        Opcode::Transfer(Width::UNKNOWN),
    ];
    assert_eq!(accesses(X86_64, body), expected);
}

/// Each entry of the initialiser of `@t`, as `offset+width value`.
fn entries(definition: &str) -> Vec<String> {
    let file = File::new(&format!("{X86_64}\n@t = constant {definition}"));
    let Lowered { body, names, .. } = &file.item("t").parsed.lowered;
    let entry = |field: &Field| {
        let value = match body.values[field.value].def {
            _ if body.values[field.value].ty == Type::ZEROS => "zeros".to_owned(),
            Def::Constant(id) => format!("{:?}", body.constants[id]),
            Def::Symbol(id) => {
                let SymbolUse { slot, offset, .. } = body.symbol_uses[id];
                format!("{}+{}", names.key(slot).escape_ascii(), offset.bytes)
            }
            _ => "opaque".to_owned(),
        };
        format!("{}+{} {value}", field.offset, field.width.bytes().unwrap())
    };
    body.initializer.iter().map(entry).collect()
}

#[test]
fn an_initialiser_is_listed_by_offset() {
    let mixed = r#"{ i8, ptr, <{ [2 x i8], i32 }>, [9 x i16], ptr, i32, i8 } { i8 -1, ptr @f,
        <{ [2 x i8], i32 }> <{ [2 x i8] c"a\00", i32 ptrtoint (ptr @f to i32) }>,
        [9 x i16] zeroinitializer, ptr getelementptr inbounds inrange(-16, 8) ([3 x ptr], ptr @v, i32 0, i32 2),
        i32 undef, i8 7 }"#;
    let expected = [
        "0+1 Int(255)",
        "8+8 f+0",
        "16+1 Int(97)",
        "17+1 Int(0)",
        "18+4 opaque",
        "22+18 zeros",
        "40+8 v+16",
        "52+1 Int(7)",
    ];
    assert_eq!(entries(mixed), expected);
    assert_eq!(entries("{ [4096 x i32] } { [4096 x i32] zeroinitializer }"), ["0+16384 zeros"]);
}

#[test]
fn a_huge_initialiser_lists_every_address_and_few_numbers() {
    let rows = vec!["{ i64, ptr } { i64 1, ptr @f }"; 1000].join(", ");
    let listed = entries(&format!("[1000 x {{ i64, ptr }}] [{rows}]"));
    assert_eq!(listed.iter().filter(|entry| entry.ends_with("f+0")).count(), 1000);
    assert_eq!(listed.len(), 1256);
    assert_eq!(entries(&format!("[1000 x i32] [{}]", vec!["i32 1"; 1000].join(", "))), [""; 0]);
}

#[test]
fn a_function_is_read_again_when_a_type_that_it_measures_changes() {
    let text = "%inner = type { i8, i32 }\n%outer = type { %inner, ptr }\n%other = type { i8 }
        define ptr @f(ptr %p) {\n%a = getelementptr %outer, ptr %p, i32 0, i32 0, i32 1\nret ptr %a\n}";
    let (before, after) = (File::new(text), |old, new| File::new(&text.replace(old, new)));
    assert!(matches!(after("{ i8 }", "{ i16 }").reuse(&before, "f"), Reuse::Same));
    assert!(matches!(after("i8, i32", "i8, i8, i32").reuse(&before, "f"), Reuse::ReadAgain));
    let with_layout = format!("{X86_64}\n%inner =");
    assert!(matches!(after("%inner =", &with_layout).reuse(&before, "f"), Reuse::ReadAgain));
}

#[test]
fn the_writer_refuses_a_plan_that_leaves_a_use_without_its_value() {
    let file = File::new("define i32 @f(i32 %x) {\n  %y = add i32 %x, 1\n  ret i32 %y\n}\n");
    let mut plan = Plan::default();
    plan.remove(OpId::new(0), Reason::Unused);
    let parts = [Part::Live { item: file.item("f"), plan: Some(&plan), dropped_exports: &[] }];
    let written = file.module.writer().unwrap().write(&parts, &|_| Key::new());
    assert!(written.err().unwrap().message.contains("@f using something that is removed"));
}
