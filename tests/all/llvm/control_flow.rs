//! Random modules of LLVM IR with every terminator, in its degenerate shapes too.
//!
//! Each block takes the whole state of its function in phis, so any edge may be added. Edges lead
//! forward, but for those that spend fuel. The program prints what it observes, and ends in a loop
//! that only a timer can stop.

use std::fmt::Write;

use fastrand::Rng;

const PRELUDE: &str = r#"
target datalayout = "e-m:e-i64:64-i128:128-n8:16:32:64-S128"
%record = type { i32, i16, i16, [4 x i32] }
@format = private constant [4 x i8] c"%d\0A\00"
@input = internal global i32 3
@scalar = internal global i32 7
@written = internal global %record zeroinitializer
@unwritten = internal global %record { i32 1, i16 0, i16 2, [4 x i32] [i32 3, i32 0, i32 5, i32 6] }
@_ZTIi = external constant ptr
declare i32 @printf(ptr, ...) nounwind
declare i32 @fflush(ptr) nounwind
declare ptr @signal(i32, ptr) nounwind
declare i32 @ualarm(i32, i32) nounwind
declare void @_exit(i32) noreturn nounwind
declare ptr @__cxa_allocate_exception(i64) nounwind
declare void @__cxa_throw(ptr, ptr, ptr) noreturn
declare ptr @__cxa_begin_catch(ptr) nounwind
declare void @__cxa_end_catch() nounwind
declare i32 @__gxx_personality_v0(...)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
define internal void @observe(i32 %value) {
  %length = call i32 (ptr, ...) @printf(ptr @format, i32 %value)
  ret void
}
define internal i32 @throw(i32 %value, i32 %unused) {
  %object = call ptr @__cxa_allocate_exception(i64 4)
  store i32 %value, ptr %object
  call void @__cxa_throw(ptr %object, ptr @_ZTIi, ptr null)
  unreachable
}
define internal void @stop(i32 %signal) {
  call void @_exit(i32 0)
  unreachable
}
"#;

const PERSONALITY: &str = "personality ptr @__gxx_personality_v0";

/// Each follows the label `%outer`, and never ends, whatever an inner loop promises.
const ENDLESS_LOOPS: [&str; 4] = [
    "  br label %outer",
    "  br label %inner
inner:
  %n = phi i32 [ %seed, %outer ], [ %next, %inner ]
  %next = add i32 %n, 1
  %more = icmp ult i32 %next, 9
  br i1 %more, label %inner, label %outer",
    "  br label %inner
inner:
  %n = load i32, ptr @scalar
  %bits = and i32 %n, 7
  %more = icmp ne i32 %bits, 0
  br i1 %more, label %step, label %again
step:
  %next = add i32 %n, 1
  store i32 %next, ptr @scalar
  br label %inner, !llvm.loop !0
again:
  br label %outer",
    "  switch i32 %seed, label %hop []
hop:
  %same = icmp eq i32 %seed, 1
  br i1 %same, label %outer, label %outer",
];

const VARIABLES: usize = 3;
const FUEL: usize = VARIABLES;
type State = [String; VARIABLES + 1];

pub fn program(seed: u64) -> String {
    let mut random = Rng::with_seed(seed);
    let mut text = PRELUDE.to_owned();
    let count = random.usize(2..7);
    for index in 0..count {
        text += &Function::new(&mut random, index).finish();
        let slots = [(); 4].map(|()| format!("ptr @f{}", random.usize(..=index))).join(", ");
        let kind = ["constant", "global"][random.usize(..2)];
        writeln!(text, "@table{index} = internal {kind} [4 x ptr] [{slots}]").unwrap();
    }
    text + &main(&mut random, count)
}

fn main(random: &mut Rng, functions: usize) -> String {
    let mut text = format!("define i32 @main() {PERSONALITY} {{\n");
    text += "  %seed = load volatile i32, ptr @input\n  br label %call0\n";
    for call in 0..4 {
        let (callee, next) = (random.usize(functions / 2..functions), call + 1);
        let argument = ["%seed", "0", "1"][random.usize(..3)];
        writeln!(
            text,
            "call{call}:
  %result{call} = invoke i32 @f{callee}(i32 {argument}, i32 {call}) to label %show{call} unwind label %pad{call}
show{call}:
  call void @observe(i32 %result{call})
  br label %call{next}
pad{call}:
  %caught{call} = landingpad {{ ptr, i32 }} catch ptr null
  call void @observe(i32 -1)
  br label %call{next}"
        )
        .unwrap();
    }
    let endless = ENDLESS_LOOPS[random.usize(..ENDLESS_LOOPS.len())];
    format!(
        "{text}call4:
  %flushed = call i32 @fflush(ptr null)
  %handler = call ptr @signal(i32 14, ptr @stop)
  %left = call i32 @ualarm(i32 5000, i32 0)
  call void @idle(i32 %seed)
  ret i32 9
}}
define internal void @idle(i32 %seed) {{
  br label %outer
outer:
{endless}
}}
!0 = distinct !{{!0, !1}}
!1 = !{{!\"llvm.loop.mustprogress\"}}
"
    )
}

struct Function<'r> {
    random: &'r mut Rng,
    index: usize,
    /// For each block, the labels that lead to it, once for each edge, and the state that they pass.
    arrivals: Vec<Vec<(String, State)>>,
    text: String,
    /// Blocks that only pass control on, to be placed after the current one.
    detours: String,
    label: String,
    state: State,
    names: usize,
}

impl<'r> Function<'r> {
    fn new(random: &'r mut Rng, index: usize) -> Self {
        let arrivals = vec![Vec::new(); random.usize(1..9)];
        let state = ["%x", "%y", "0", "3"].map(String::from);
        let (text, detours, label) = (String::new(), String::new(), "entry".into());
        Self { random, index, arrivals, text, detours, label, state, names: 0 }
    }

    fn finish(mut self) -> String {
        self.line("%local = alloca %record");
        self.line("call void @llvm.memset.p0.i64(ptr %local, i8 0, i64 24, i1 false)");
        let first = self.edge(0);
        self.line(format!("br label %{first}"));
        let entry = self.take_text();
        let bodies: Vec<_> = (0..self.arrivals.len()).map(|block| self.block(block)).collect();
        let mut blocks: Vec<_> =
            bodies.iter().enumerate().map(|(block, body)| self.head(block) + body).collect();
        if self.random.bool() {
            self.random.shuffle(&mut blocks);
        }
        let linkage = ["internal ", "internal ", "", "linkonce_odr "][self.random.usize(..4)];
        let (index, blocks) = (self.index, blocks.concat());
        format!(
            "define {linkage}i32 @f{index}(i32 %x, i32 %y) {PERSONALITY} {{\nentry:\n{entry}{blocks}}}\n"
        )
    }

    fn take_text(&mut self) -> String {
        std::mem::take(&mut self.text) + &std::mem::take(&mut self.detours)
    }

    fn head(&self, block: usize) -> String {
        let definition = |variable: usize| {
            let incoming = self.arrivals[block].iter();
            let incoming: Vec<_> =
                incoming.map(|(from, state)| format!("[ {}, %{from} ]", state[variable])).collect();
            match incoming.join(", ") {
                none if none.is_empty() => format!("  %b{block}.{variable} = add i32 0, 0\n"),
                incoming => format!("  %b{block}.{variable} = phi i32 {incoming}\n"),
            }
        };
        format!("b{block}:\n{}", (0..=FUEL).map(definition).collect::<String>())
    }

    fn block(&mut self, block: usize) -> String {
        self.label = format!("b{block}");
        self.state = std::array::from_fn(|variable| format!("%b{block}.{variable}"));
        for _ in 0..self.random.usize(..5) {
            self.statement();
        }
        if block + 1 == self.arrivals.len() || self.random.u8(..12) == 0 {
            self.exit();
        } else {
            self.terminator(block);
        }
        self.take_text()
    }

    fn line(&mut self, line: impl AsRef<str>) {
        writeln!(self.text, "  {}", line.as_ref()).unwrap();
    }

    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn define(&mut self, instruction: String) -> String {
        let name = self.name("%v");
        self.line(format!("{name} = {instruction}"));
        name
    }

    fn assign(&mut self, instruction: String) {
        self.state[self.random.usize(..VARIABLES)] = self.define(instruction);
    }

    fn value(&mut self) -> String {
        match self.random.usize(..VARIABLES + 1) {
            VARIABLES => self.random.i32(-1..4).to_string(),
            variable => self.state[variable].clone(),
        }
    }

    /// A number below `count`, which is a power of two.
    fn index(&mut self, count: usize) -> String {
        if self.random.bool() {
            return self.random.usize(..count).to_string();
        }
        let value = self.value();
        self.define(format!("and i32 {value}, {}", count - 1))
    }

    fn condition(&mut self) -> String {
        let (left, right) = (self.value(), self.value());
        match ["eq", "ne", "slt", "uge", "true", "false"][self.random.usize(..6)] {
            literal @ ("true" | "false") => literal.into(),
            test => self.define(format!("icmp {test} i32 {left}, {right}")),
        }
    }

    /// Of four bytes, which may be two fields.
    fn address(&mut self, writes: bool) -> String {
        let base = ["%local", "%local", "@written", "@unwritten"];
        let base = base[self.random.usize(..4 - usize::from(writes))];
        let indices = match self.random.u8(..4) {
            0 => return "@scalar".into(),
            1 => format!("i32 {}", self.random.u8(..2)),
            _ => format!("i32 3, i32 {}", self.index(4)),
        };
        self.define(format!("getelementptr inbounds %record, ptr {base}, i32 0, {indices}"))
    }

    fn callee_and_arguments(&mut self) -> String {
        let callee = match self.random.u8(..8) {
            _ if self.index == 0 => "@throw".into(),
            0 => "@throw".into(),
            1 | 2 => {
                let (table, slot) = (self.random.usize(..self.index), self.index(4));
                let slot = self.define(format!("getelementptr ptr, ptr @table{table}, i32 {slot}"));
                self.define(format!("load ptr, ptr {slot}"))
            }
            _ => format!("@f{}", self.random.usize(..self.index)),
        };
        format!("i32 {callee}(i32 {}, i32 {})", self.value(), self.value())
    }

    fn statement(&mut self) {
        let (a, b) = (self.value(), self.value());
        match self.random.u8(..12) {
            0 | 1 => self.line(format!("call void @observe(i32 {a})")),
            2 => {
                let (address, bits) = (self.address(true), [8, 16][self.random.usize(..2)]);
                let narrow = self.define(format!("trunc i32 {a} to i{bits}"));
                self.line(format!("store i{bits} {narrow}, ptr {address}"));
            }
            3 | 4 => {
                let address = self.address(true);
                self.line(format!("store i32 {a}, ptr {address}"));
            }
            5 | 6 => {
                let address = self.address(false);
                self.assign(format!("load i32, ptr {address}"));
            }
            7 if self.index > 0 => {
                let call = self.callee_and_arguments();
                self.assign(format!("call {call}"));
            }
            8 => {
                let condition = self.condition();
                self.assign(format!("select i1 {condition}, i32 {a}, i32 {b}"));
            }
            9 => {
                let pairs =
                    ["%local, ptr @unwritten", "%local, ptr @written", "@written, ptr %local"];
                let (pair, bytes) = (pairs[self.random.usize(..3)], self.random.u8(..=24));
                self.line(format!(
                    "call void @llvm.memcpy.p0.p0.i64(ptr {pair}, i64 {bytes}, i1 false)"
                ));
            }
            _ => {
                let operation = ["add", "sub", "mul", "and", "or", "xor"][self.random.usize(..6)];
                self.assign(format!("{operation} i32 {a}, {b}"));
            }
        }
    }

    /// The label by which the current block gets to `target`, perhaps through an empty block.
    fn edge(&mut self, target: usize) -> String {
        if self.random.u8(..4) > 0 {
            self.arrivals[target].push((self.label.clone(), self.state.clone()));
            return format!("b{target}");
        }
        self.detour(target, "")
    }

    fn detour(&mut self, target: usize, code: &str) -> String {
        let label = self.name("detour");
        writeln!(self.detours, "{label}:\n{code}  br label %b{target}").unwrap();
        self.arrivals[target].push((label.clone(), self.state.clone()));
        label
    }

    /// Often they all lead to one block.
    fn forward_edges(&mut self, block: usize, count: usize) -> Vec<String> {
        let last = if self.random.bool() { block + 1 } else { self.arrivals.len() - 1 };
        let targets: Vec<_> = (0..count).map(|_| self.random.usize(block + 1..=last)).collect();
        targets.into_iter().map(|target| self.edge(target)).collect()
    }

    fn exit(&mut self) {
        let value = self.value();
        if self.random.u8(..8) > 0 {
            return self.line(format!("ret i32 {value}"));
        }
        self.define(format!("call i32 @throw(i32 {value}, i32 0)"));
        self.line("unreachable");
    }

    fn terminator(&mut self, block: usize) {
        match self.random.u8(..12) {
            0 => {
                let target = self.forward_edges(block, 1).remove(0);
                self.line(format!("br label %{target}"));
            }
            1..=3 => {
                let (condition, targets) = (self.condition(), self.forward_edges(block, 2));
                self.line(format!("br i1 {condition}, {}", labels(&targets)));
            }
            4 | 5 => self.back_edge(block),
            6 | 7 => self.switch(block),
            8 => self.indirect_branch(block),
            9 => self.assembly_branch(block),
            _ => self.invoke(block),
        }
    }

    fn back_edge(&mut self, block: usize) {
        let more = self.define(format!("icmp sgt i32 {}, 0", self.state[FUEL]));
        self.state[FUEL] = self.define(format!("sub i32 {}, 1", self.state[FUEL]));
        let header = self.random.usize(..=block);
        let targets = [self.edge(header), self.forward_edges(block, 1).remove(0)];
        let promise = if self.random.bool() { ", !llvm.loop !0" } else { "" };
        self.line(format!("br i1 {more}, {}{promise}", labels(&targets)));
    }

    fn switch(&mut self, block: usize) {
        let (value, count) = (self.index(4), self.random.usize(1..5));
        let targets = self.forward_edges(block, count);
        let case = |(case, target)| format!(" i32 {case}, label %{target}");
        let cases: String = targets[1..].iter().enumerate().map(case).collect();
        let mut default = targets[0].clone();
        if count == 4 && self.random.bool() {
            let never = self.name("never");
            let end = ["unreachable", "indirectbr ptr poison, []"][self.random.usize(..2)];
            writeln!(self.detours, "{never}:\n  {end}").unwrap();
            default = format!("{never} [ i32 3, label %{default}");
        } else {
            default += " [";
        }
        self.line(format!("switch i32 {value}, label %{default}{cases} ]"));
    }

    fn indirect_branch(&mut self, block: usize) {
        let count = self.random.usize(1..4);
        let (condition, targets) = (self.condition(), self.forward_edges(block, count));
        let [first, last] = [0, count - 1]
            .map(|it| format!("ptr blockaddress(@f{}, %{})", self.index, targets[it]));
        let address = match self.random.bool() {
            true => first,
            false => {
                format!("ptr {}", self.define(format!("select i1 {condition}, {first}, {last}")))
            }
        };
        self.line(format!("indirectbr {address}, [{}]", labels(&targets)));
    }

    fn assembly_branch(&mut self, block: usize) {
        let (value, count) = (self.value(), self.random.usize(..3));
        let last = self.arrivals.len() - 1;
        let normal = self.forward_edges(block, 1).remove(0);
        let others: Vec<_> = (0..count).map(|_| self.detour(last, "")).collect();
        let (constraints, others) = (",!i".repeat(count), labels(&others));
        self.line(format!(
            r#"callbr void asm sideeffect "", "r{constraints}"(i32 {value}) to label %{normal} [{others}]"#
        ));
    }

    fn invoke(&mut self, block: usize) {
        let (call, result, caught) =
            (self.callee_and_arguments(), self.name("%v"), self.name("%v"));
        let pad = if self.random.bool() {
            let code = format!(
                "  {caught} = landingpad {{ ptr, i32 }} catch ptr null
  {caught}.object = extractvalue {{ ptr, i32 }} {caught}, 0
  {caught}.value = call ptr @__cxa_begin_catch(ptr {caught}.object)
  call void @__cxa_end_catch()\n"
            );
            let target = self.random.usize(block + 1..self.arrivals.len());
            self.detour(target, &code)
        } else {
            let (pad, value) = (self.name("pad"), self.value());
            let cleanup =
                format!("  call void @observe(i32 {value})\n").repeat(self.random.usize(..2));
            let landing = format!("{caught} = landingpad {{ ptr, i32 }} cleanup");
            writeln!(
                self.detours,
                "{pad}:\n  {landing}\n{cleanup}  resume {{ ptr, i32 }} {caught}"
            )
            .unwrap();
            pad
        };
        if self.random.bool() {
            self.state[0] = result.clone();
        }
        let normal = self.forward_edges(block, 1).remove(0);
        self.line(format!("{result} = invoke {call} to label %{normal} unwind label %{pad}"));
    }
}

fn labels(targets: &[String]) -> String {
    targets.iter().map(|target| format!("label %{target}")).collect::<Vec<_>>().join(", ")
}
