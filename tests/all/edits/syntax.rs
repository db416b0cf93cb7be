//! A [`Program`] as text, in each format that can be edited.

use super::program::{Linkage, Name, Program, Step, Symbol, Value, is_global};

/// The text of one symbol or declaration.
#[derive(Clone, PartialEq, Eq)]
pub struct Entry {
    pub name: Name,
    pub text: String,
}

pub struct Syntax {
    pub extension: &'static str,
    head: &'static str,
    /// Follows each entry.
    separator: &'static str,
    tail: &'static str,
    define: fn(&Symbol) -> String,
    declare: fn(Name) -> String,
}

impl Syntax {
    /// A file declares what it uses of other files. What no file defines is an error.
    pub fn entries(&self, program: &Program, file: usize) -> Vec<Entry> {
        let symbols = &program.files[file];
        let mut foreign: Vec<_> = (symbols.iter().flat_map(|symbol| &symbol.steps))
            .filter_map(|step| step.target())
            .filter(|&name| program.defines(name) && symbols.iter().all(|own| own.name != name))
            .collect();
        foreign.sort_unstable();
        foreign.dedup();
        let declarations = foreign.iter().map(|name| Entry { name, text: (self.declare)(name) });
        let definitions = symbols.iter().map(|symbol| {
            let mut text = (self.define)(symbol);
            if let Some((at, garbage)) = symbol.typo {
                text.insert_str(text.len() * usize::from(at) / 256, garbage);
            }
            Entry { name: symbol.name, text }
        });
        declarations.chain(definitions).collect()
    }

    pub fn text(&self, entries: &[Entry]) -> String {
        let entries = entries.iter().flat_map(|entry| [&entry.text, self.separator]);
        [self.head].into_iter().chain(entries).chain([self.tail]).collect()
    }
}

/// A value's name as step `index` sees it. Every function names its numbers `n0` to `n2`.
fn named(value: Value, index: usize) -> String {
    match value {
        Value::Number(number) => format!("n{number}"),
        Value::Back(distance) if distance <= index => format!("v{}", index - distance),
        _ => "x".to_owned(),
    }
}

/// A function's lines, and the name of its result.
fn lines(
    symbol: &Symbol,
    line: impl Fn(usize, Step, &dyn Fn(Value) -> String) -> String,
) -> (String, String) {
    let steps = symbol.steps.iter().enumerate();
    let lines = steps.map(|(n, &step)| format!("  {}\n", line(n, step, &|value| named(value, n))));
    (lines.collect(), named(symbol.result, symbol.steps.len()))
}

fn initial(symbol: &Symbol) -> u8 {
    if let Value::Number(number) = symbol.result { number } else { 0 }
}

pub const RON: Syntax = Syntax {
    extension: "ron",
    head: "Module(version: 1, items: [\nExternalFunction(name: \"print\", parameters: [\"x\"]),\n",
    separator: ",\n",
    tail: "])\n",
    define: define_ron,
    declare: |name| match is_global(name) {
        true => format!("ExternalGlobal(name: {name:?})"),
        false => format!("ExternalFunction(name: {name:?}, parameters: [\"x\"])"),
    },
};

fn define_ron(symbol: &Symbol) -> String {
    let head = format!("name: {:?}, exported: {}", symbol.name, symbol.linkage != Linkage::Private);
    if is_global(symbol.name) {
        return format!("Global({head}, value: {})", initial(symbol));
    }
    let (lines, result) = lines(symbol, |n, step, name| {
        let load = |value| format!("Load({:?})", name(value));
        let call = |callee: Name, value| format!("Call({callee:?}, [{}])", load(value));
        let (before, value) = match step {
            Step::Add(a, b) => (String::new(), format!("Add({}, {})", load(a), load(b))),
            Step::Call(callee, a) => (String::new(), call(callee, a)),
            Step::CallIf(callee, a) => {
                let (condition, then) = (load(a), format!("Store(\"r{n}\", {})", call(callee, a)));
                let branch = format!("If(condition: {condition}, then: [{then}])");
                (format!("Allocate(\"r{n}\"), {branch}, "), format!("Load(\"r{n}\")"))
            }
            Step::Load(global) => (String::new(), format!("Load({global:?})")),
            Step::Store(global, a) => (format!("Store({global:?}, {}), ", load(a)), load(a)),
            Step::Print(a) => (String::new(), call("print", a)),
            Step::Escape(f) => {
                (String::new(), format!("Generic(name: \"keep\", mentions: [Function({f:?})])"))
            }
        };
        format!("{before}Let(\"v{n}\", {value}),")
    });
    let numbers: String = (0..3).map(|n| format!("  Let(\"n{n}\", Const({n})),\n")).collect();
    format!(
        "Function({head}, parameters: [\"x\"], body: [\n{numbers}{lines}  Return(Load({result:?})),\n])"
    )
}

#[cfg(feature = "llvm")]
pub const LLVM: Syntax = Syntax {
    extension: "ll",
    head: "declare i64 @print(i64)\ndeclare i64 @keep(ptr)\n",
    separator: "\n",
    tail: "",
    define: define_llvm,
    declare: |name| match is_global(name) {
        true => format!("@{name} = external global i64"),
        false => format!("declare i64 @{name}(i64)"),
    },
};

#[cfg(feature = "llvm")]
fn define_llvm(symbol: &Symbol) -> String {
    let linkage = match symbol.linkage {
        Linkage::Private => "internal",
        Linkage::Public => "dso_local",
        Linkage::Weak => "weak",
    };
    if is_global(symbol.name) {
        return format!("@{} = {linkage} global i64 {}", symbol.name, initial(symbol));
    }
    let (lines, result) = lines(symbol, |n, step, name| {
        let copy = |a| format!("%v{n} = add i64 %{}, 0", name(a));
        match step {
            Step::Add(a, b) => format!("%v{n} = add i64 %{}, %{}", name(a), name(b)),
            Step::Call(callee, a) => format!("%v{n} = call i64 @{callee}(i64 %{})", name(a)),
            Step::CallIf(callee, a) => format!(
                "br label %from{n}\n\
                 from{n}:\n  %c{n} = icmp ne i64 %{a}, 0\n  br i1 %c{n}, label %then{n}, label %join{n}\n\
                 then{n}:\n  %r{n} = call i64 @{callee}(i64 %{a})\n  br label %join{n}\n\
                 join{n}:\n  %v{n} = phi i64 [ %r{n}, %then{n} ], [ 0, %from{n} ]",
                a = name(a)
            ),
            Step::Load(global) => format!("%v{n} = load i64, ptr @{global}"),
            Step::Store(global, a) => {
                format!("store i64 %{}, ptr @{global}\n  {}", name(a), copy(a))
            }
            Step::Print(a) => format!("%v{n} = call i64 @print(i64 %{})", name(a)),
            Step::Escape(function) => format!("%v{n} = call i64 @keep(ptr @{function})"),
        }
    });
    let numbers: String = (0..3).map(|n| format!("  %n{n} = add i64 0, {n}\n")).collect();
    let name = symbol.name;
    format!("define {linkage} i64 @{name}(i64 %x) {{\n{numbers}{lines}  ret i64 %{result}\n}}")
}

#[cfg(feature = "mlir")]
pub const MLIR: Syntax = Syntax {
    extension: "mlir",
    head: "module {\nfunc.func private @print(i64) -> i64\n",
    separator: "\n",
    tail: "}\n",
    define: define_mlir,
    declare: |name| unreachable!("{name} is in another file, but an MLIR program has only one"),
};

#[cfg(feature = "mlir")]
fn define_mlir(symbol: &Symbol) -> String {
    let visibility = if symbol.linkage == Linkage::Private { "private" } else { "public" };
    if is_global(symbol.name) {
        let (name, value) = (symbol.name, initial(symbol));
        return format!("memref.global {visibility:?} @{name} : memref<i64> = dense<{value}>");
    }
    let (lines, result) = lines(symbol, |n, step, name| {
        let call = |callee: Name, a| format!("func.call @{callee}(%{}) : (i64) -> i64", name(a));
        let address = |global: Name| format!("%p{n} = memref.get_global @{global} : memref<i64>");
        match step {
            Step::Add(a, b) => format!("%v{n} = arith.addi %{}, %{} : i64", name(a), name(b)),
            Step::Call(callee, a) => format!("%v{n} = {}", call(callee, a)),
            Step::CallIf(callee, a) => format!(
                "%c{n} = arith.cmpi ne, %{}, %n0 : i64\n  %v{n} = scf.if %c{n} -> (i64) {{\n    \
                 %r{n} = {}\n    scf.yield %r{n} : i64\n  }} else {{\n    scf.yield %n0 : i64\n  }}",
                name(a),
                call(callee, a)
            ),
            Step::Load(global) => {
                format!("{}\n  %v{n} = memref.load %p{n}[] : memref<i64>", address(global))
            }
            Step::Store(global, a) => format!(
                "{}\n  memref.store %{a}, %p{n}[] : memref<i64>\n  %v{n} = arith.addi %{a}, %n0 : i64",
                address(global),
                a = name(a)
            ),
            Step::Print(a) => format!("%v{n} = {}", call("print", a)),
            Step::Escape(f) => format!("%v{n} = \"host.keep\"() {{callee = @{f}}} : () -> i64"),
        }
    });
    let numbers: String = (0..3).map(|n| format!("  %n{n} = arith.constant {n} : i64\n")).collect();
    format!(
        "func.func {visibility} @{}(%x: i64) -> i64 {{\n{numbers}{lines}  return %{result} : i64\n}}",
        symbol.name
    )
}

pub const ALL: &[Syntax] = &[
    RON,
    #[cfg(feature = "llvm")]
    LLVM,
    #[cfg(feature = "mlir")]
    MLIR,
];
