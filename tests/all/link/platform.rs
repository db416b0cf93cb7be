//! The table of names that are used without a mention, held against LLVM's code generators.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::*;

#[test]
fn drop_root_frees_a_name_of_each_kind() {
    let names = "memcpy __udivdi3 _write malloc __vector_4 wasi_thread_start";
    let text: String = names.split(' ').chain(["main"]).map(|it| function(it, &[])).collect();
    let text = text + "@entry = global i32 0, section \"table\"\n";
    let (names, mut options) = (format!("{names} entry"), rooted(&["main"]));
    assert_eq!(live(&link(&[("a.ll", &text)], options.clone()), &names), names);
    options.drop_roots = names.split(' ').map(String::from).collect();
    assert_eq!(live(&link(&[("a.ll", &text)], options), &names), "");
}

/// Words that set an operation apart by the routines that it may need. The first to fit counts.
const FAMILIES: [&str; 5] = [
    "atomicrmw",
    "frem llvm.sqrt llvm.sin llvm.cos llvm.tan llvm.exp llvm.log llvm.pow",
    "half float double",
    "i128",
    "i",
];

/// A function for each operation of a family that some target has no instruction for.
fn operations(target: &str, family: &str) -> String {
    let is_small = ["avr", "msp430"].contains(&target);
    let integers =
        if is_small { &["i8", "i16", "i32", "i64"][..] } else { &["i8", "i32", "i64", "i128"] };
    let floats = if is_small { &["float", "double"][..] } else { &["half", "float", "double"] };
    let mut bodies = Vec::new();
    for &int in integers {
        for op in "mul sdiv udiv srem urem shl ashr lshr".split(' ') {
            bodies.push((int, int, format!("{op} {int} %a, %b")));
        }
        bodies.push((int, int, format!("call {int} @llvm.ctpop.{int}({int} %a)")));
        bodies.push((int, int, format!("call {int} @llvm.ctlz.{int}({int} %a, i1 0)")));
        bodies.push((int, int, format!("atomicrmw add ptr %p, {int} %a seq_cst")));
        for &float in floats {
            for sign in ["s", "u"] {
                bodies.push((int, float, format!("{sign}itofp {int} %a to {float}")));
                bodies.push((float, int, format!("fpto{sign}i {float} %a to {int}")));
            }
        }
    }
    for &float in floats {
        for op in "fadd fsub fmul fdiv frem".split(' ') {
            bodies.push((float, float, format!("{op} {float} %a, %b")));
        }
        for test in "oeq une olt ole ogt oge uno".split(' ') {
            bodies.push((float, "i1", format!("fcmp {test} {float} %a, %b")));
        }
        let unary =
            "sqrt sin cos tan exp exp2 log log2 log10 floor ceil trunc rint nearbyint round";
        // LLVM has no routine for these two, and gives up.
        let is_missing =
            |name| (target, float) == ("avr", "double") && ["sin", "cos"].contains(&name);
        for name in unary.split(' ').filter(|&name| !is_missing(name)) {
            bodies.push((float, float, format!("call {float} @llvm.{name}({float} %a)")));
        }
        for name in ["pow", "minnum", "maxnum", "copysign"] {
            bodies.push((
                float,
                float,
                format!("call {float} @llvm.{name}({float} %a, {float} %b)"),
            ));
        }
    }
    bodies.push(("float", "double", "fpext float %a to double".into()));
    bodies.push(("double", "float", "fptrunc double %a to float".into()));
    let fits = |words: &str, body: &str| words.split(' ').any(|word| body.contains(word));
    bodies.retain(|(.., body)| FAMILIES.into_iter().find(|it| fits(it, body)) == Some(family));
    let mut text = OTHERS.to_owned();
    for (at, (from, to, body)) in bodies.into_iter().enumerate() {
        let head = format!("define void @operation{at}({from} %a, {from} %b, ptr %p)");
        writeln!(text, "{head} {{\n  %r = {body}\n  store {to} %r, ptr %p\n  ret void\n}}")
            .unwrap();
    }
    if !is_small {
        text += GUARDED;
    }
    text
}

const OTHERS: &str = "\
@data = global i32 1
@zero = global i32 0
define i32 @main(ptr %a, ptr %b, i32 %n) {
  call void @llvm.memcpy(ptr %a, ptr %b, i32 %n, i1 0)
  call void @llvm.memmove(ptr %a, ptr %b, i32 %n, i1 0)
  call void @llvm.memset(ptr %a, i8 0, i32 %n, i1 0)
  ret i32 0
}
";

const GUARDED: &str = "\
@local = thread_local global i32 1
define void @large() sspreq uwtable {
  %buffer = alloca [20000 x i8]
  store volatile ptr %buffer, ptr @local
  ret void
}
";

/// What the code generators of many targets refer to for a family of operations.
fn undefined_names(family: &str) -> BTreeSet<String> {
    let targets = "x86_64-linux-gnu i686-linux-gnu x86_64-pc-windows-msvc i686-pc-windows-msvc
        x86_64-w64-windows-gnu i686-w64-windows-gnu aarch64-linux-android aarch64-pc-windows-msvc
        arm64-apple-macos armv7-linux-gnueabihf thumbv6m-none-eabi thumbv7-pc-windows-msvc
        riscv32-none-elf riscv64-linux-gnu mips-linux-gnu powerpc-linux-gnu powerpc64le-linux-gnu
        s390x-linux-gnu sparc-linux-gnu hexagon loongarch64-linux-gnu wasm32-wasip1 avr msp430";
    let (folder, mut all) = (tempfile::tempdir().unwrap(), BTreeSet::new());
    for target in targets.split_whitespace() {
        std::fs::write(folder.path().join("a.ll"), operations(target, family)).unwrap();
        let model = if target.contains("linux") { "pic" } else { "static" };
        let flags =
            format!("a.ll -O1 -filetype=obj -o a.o -mtriple={target} -relocation-model={model}");
        stdout(llvm("llc").args(flags.split(' ')).current_dir(&folder));
        let undefined = stdout(llvm("llvm-nm").args(["-uj", "a.o"]).current_dir(&folder));
        // These targets put an underscore before each name of the IR.
        let prefix = if target.contains("apple")
            || target.starts_with("i686-") && target.contains("windows")
        {
            "_"
        } else {
            ""
        };
        let names = undefined.lines().map(|name| name.strip_prefix(prefix).unwrap_or(name));
        // With `fastcall`, the decoration is `@name@N`.
        all.extend(names.map(|name| name.split('@').find(|it| !it.is_empty()).unwrap().to_owned()));
    }
    all
}

#[test]
#[ignore = "needs LLVM"]
fn all_that_the_code_generators_refer_to_stays() {
    let mut all = BTreeSet::new();
    for family in FAMILIES {
        let mut names = undefined_names(family);
        all.extend(names.clone());
        let routines = names.iter().map(|name| function(&format!("\"{name}\""), &[]));
        let text = routines.collect::<String>() + &operations("x86_64", family);
        let workspace = link(&[("a.ll", text)], rooted(&["main", "operation*"]));
        names.retain(|name| !workspace.is_live(name).unwrap());
        assert_eq!(names, BTreeSet::new(), "{family}");
    }
    assert!(all.len() > 250, "{all:?}");
}
