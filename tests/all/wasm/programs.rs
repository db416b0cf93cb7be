//! Random programs that run to their end, and are rich in what wasm-smith seldom makes: small
//! constants, dead stores, unused arguments and branches that go one way.

use fastrand::Rng;

const FUNCTIONS: usize = 6;
const BINARY: [&str; 12] =
    ["add", "sub", "mul", "and", "or", "shl", "shr_s", "rotl", "eq", "ne", "lt_s", "ge_u"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exceptions {
    None,
    Legacy,
    Tables,
}

pub fn program(seed: u64, exceptions: Exceptions) -> String {
    let mut random = Rng::with_seed(seed);
    let signatures = (0..FUNCTIONS).map(|_| (random.usize(..4), random.usize(..3))).collect();
    let aborts = random.bool();
    Generator { random, exceptions, aborts, signatures, function: 0, labels: Vec::new() }.module()
}

struct Generator {
    random: Rng,
    exceptions: Exceptions,
    /// It calls functions that never return.
    aborts: bool,
    /// How many parameters and results each function has. It calls only later ones.
    signatures: Vec<(usize, usize)>,
    function: usize,
    /// How many values each label takes, innermost last. Branches to loops are not random.
    labels: Vec<Option<usize>>,
}

fn results(count: usize) -> String {
    " (result i32)".repeat(count)
}

impl Generator {
    fn module(mut self) -> String {
        let tag = if self.exceptions == Exceptions::None { "" } else { "(tag $error (param i32))" };
        let functions: Vec<_> = (0..FUNCTIONS).map(|function| self.function(function)).collect();
        format!(
            r#"(import "host" "log" (func $log (param i32) (result i32))) {tag}
            (memory (export "memory") 1) (table 3 funcref) (elem (i32.const 0) $f5 $f4)
            (global $g0 (mut i32) (i32.const 0)) (global $g1 (mut i32) (i32.const 1))
            (global $g2 (export "global") (mut i32) (i32.const 2)) (global $fuel (mut i32) (i32.const 40))
            (func $abort (drop (call $log (i32.const 99))) unreachable)
            (func $fail (param i32) (result i32) (call $abort) (local.get 0))
            (export "run" (func $f0)) {}"#,
            functions.join("\n")
        )
    }

    fn function(&mut self, function: usize) -> String {
        self.function = function;
        let (params, count) = self.signatures[function];
        let (locals, body) = (" i32".repeat(5 - params), self.arm(Some(count), count, 4));
        format!(
            "(func $f{function} (param{}){} (local{locals}) {body})",
            " i32".repeat(params),
            results(count)
        )
    }

    /// Statements and then `count` values, under a label.
    fn arm(&mut self, label: Option<usize>, count: usize, depth: u32) -> String {
        self.labels.push(label);
        let statements: Vec<_> =
            (0..self.random.u32(..=depth)).map(|_| self.statement(depth)).collect();
        let values = self.values(count, depth);
        self.labels.pop();
        format!("{} {values}", statements.join(" "))
    }

    fn values(&mut self, count: usize, depth: u32) -> String {
        let depth = depth.saturating_sub(1);
        match count {
            0 => String::new(),
            1 => self.value(depth),
            _ if depth > 0 && self.random.u8(..4) == 0 => {
                format!("{} {}", self.construct(2, depth), self.values(count - 2, depth))
            }
            _ => format!("{} {}", self.value(depth), self.values(count - 1, depth + 1)),
        }
    }

    fn value(&mut self, depth: u32) -> String {
        let (local, global) = (self.random.u8(..5), self.random.u8(..3));
        match self.random.u8(..if depth == 0 { 8 } else { 22 }) {
            0 if self.aborts && self.random.u8(..12) == 0 => "i32.const 5 call $fail".into(),
            0..3 => format!("i32.const {}", self.random.i32(-1..3)),
            3 => format!("i32.const {}", self.random.i32(..) >> self.random.u8(..32)),
            4..7 => format!("local.get {local}"),
            7 => format!("global.get $g{global}"),
            8..12 => format!(
                "{} i32.{}",
                self.values(2, depth),
                BINARY[self.random.usize(..BINARY.len())]
            ),
            12 => format!("{} i32.eqz", self.values(1, depth)),
            13 => format!("{} select", self.values(3, depth)),
            14 => format!("{} local.tee {local}", self.values(1, depth)),
            15 => format!("{} call $log", self.values(1, depth)),
            16 => format!("{} i32.const 60 i32.and i32.load", self.values(1, depth)),
            17 if self.random.bool() => {
                format!("{} i32.const {} i32.div_s", self.values(1, depth), self.random.i32(-1..9))
            }
            17 => format!(
                "{} i64.extend_i32_s i64.const 33 i64.shr_u i32.wrap_i64",
                self.values(1, depth)
            ),
            18 => format!("{} {}", self.values(1, depth), self.statement(depth - 1)),
            _ => self.construct(1, depth - 1),
        }
    }

    fn statement(&mut self, depth: u32) -> String {
        let (local, global) = (self.random.u8(..5), self.random.u8(..3));
        match self.random.u8(..if depth == 0 { 8 } else { 17 }) {
            0 if self.aborts && self.random.bool() => "call $abort".into(),
            0..4 => format!("{} local.set {local}", self.values(1, depth)),
            4 => format!("{} global.set $g{global}", self.values(1, depth)),
            5 => format!("{} drop", self.values(1, depth)),
            6 => format!("local.get {local} call $log drop"),
            7 => format!("i32.const {} {} i32.store", local * 4, self.values(1, depth)),
            8..11 => self.branch(depth),
            _ => self.construct(0, depth - 1),
        }
    }

    /// A label that takes `count` values, or any.
    fn label(&mut self, count: Option<usize>) -> Option<(usize, usize)> {
        let labels = self
            .labels
            .iter()
            .rev()
            .enumerate()
            .filter_map(|(depth, label)| Some((depth, (*label)?)));
        self.random.choice(
            labels.filter(|label| count.is_none_or(|count| count == label.1)).collect::<Vec<_>>(),
        )
    }

    fn branch(&mut self, depth: u32) -> String {
        let (label, count) = self.label(None).expect("the function has a label");
        match self.random.u8(..13) {
            10.. => self.degenerate_branch(label, count, depth),
            0 => format!("{} br {label}", self.values(count, depth)),
            1 => format!("{} return", self.values(self.signatures[self.function].1, depth)),
            2 => {
                let (other, _) = self.label(Some(count)).expect("there is one already");
                format!("{} br_table {other} {label} {other}", self.values(count + 1, depth))
            }
            3 | 4 if self.exceptions != Exceptions::None => {
                format!("{} if i32.const 1 throw $error end", self.values(1, depth))
            }
            _ => {
                format!("{} br_if {label}{}", self.values(count + 1, depth), " drop".repeat(count))
            }
        }
    }

    /// A terminator that has no choice, or nothing to choose between.
    fn degenerate_branch(&mut self, label: usize, count: usize, depth: u32) -> String {
        let (value, inner) = (self.values(1, depth), label + 1);
        let throws = self.exceptions != Exceptions::None;
        match self.random.u8(..if throws { 10 } else { 8 }) {
            0 => format!("{} {value} br_table {label}", self.values(count, depth)),
            1 => format!("{} {value} br_table {label} {label} {label}", self.values(count, depth)),
            2 => format!("{value} if end"),
            3 => format!("{value} if else end"),
            4 => format!("{value} block (param i32) br_if 0 end"),
            5 => format!("{value} block (param i32) br_table 0 end loop end"),
            6 => format!("{value} if (result i32) i32.const 1 else i32.const 1 end local.set 4"),
            7 if count == 0 => format!("{value} if br {inner} else br {inner} end"),
            7 => format!("{value} i32.const 7 i32.eq if unreachable end"),
            8 if self.exceptions == Exceptions::Legacy => "try end try catch_all end".into(),
            8 => "block try_table (catch_all 0) end end".into(),
            _ if self.exceptions == Exceptions::Legacy => {
                format!("{value} try (param i32) throw $error catch_all end")
            }
            _ => format!("{value} try_table (param i32) call $log drop end"),
        }
    }

    /// A call or structured instruction with `count` results.
    fn construct(&mut self, count: usize, depth: u32) -> String {
        let (ty, label) = (results(count), Some(count));
        match self.random.u8(..if self.exceptions == Exceptions::None { 10 } else { 13 }) {
            0..2 => format!("block{ty} {} end", self.arm(label, count, depth)),
            2 if count == 0 => {
                format!("{} if {} end", self.values(1, depth), self.arm(label, 0, depth))
            }
            2..5 => {
                let arms = [(); 2].map(|()| self.arm(label, count, depth));
                format!("{} if{ty} {} else {} end", self.values(1, depth), arms[0], arms[1])
            }
            5 => {
                let burn = "global.get $fuel i32.const 1 i32.sub global.set $fuel global.get $fuel i32.const 0 i32.gt_s";
                format!("loop{ty} {} {burn} i32.and br_if 0 end", self.arm(None, count + 1, depth))
            }
            6 => {
                let (opener, inputs) = if self.random.bool() { ("block", 1) } else { ("if", 2) };
                let (inputs, first, second) = (
                    self.values(inputs, depth),
                    self.arm(label, count, depth),
                    self.arm(label, count, depth),
                );
                let rest =
                    if opener == "if" { format!("else drop {second}") } else { String::new() };
                format!("{inputs} {opener} (param i32){ty} local.set 4 {first} {rest} end")
            }
            7..10 => self.call(count, depth),
            _ => self.guarded(count, depth),
        }
    }

    fn call(&mut self, count: usize, depth: u32) -> String {
        let Some(callee) = self.random.choice(self.function + 1..FUNCTIONS) else {
            return self.values(count, depth);
        };
        let (params, given) = self.signatures[callee];
        let arguments = self.values(params, depth + 1);
        let call = match self.random.u8(..12) {
            0 | 2 | 3 if callee >= 4 => format!(
                "{} call_indirect (param{}){}",
                self.slot(5 - callee),
                " i32".repeat(params),
                results(given)
            ),
            1 if given == self.signatures[self.function].1 => format!("return_call $f{callee}"),
            _ => format!("call $f{callee}"),
        };
        let (surplus, missing) =
            (" drop".repeat(given.saturating_sub(count)), count.saturating_sub(given));
        format!("{arguments} {call}{surplus} {}", self.values(missing, depth))
    }

    /// A slot of the table, which may show only once constants are propagated, or never.
    fn slot(&mut self, slot: usize) -> String {
        match self.random.u8(..5) {
            0 => format!("i32.const {slot} local.set 4 local.get 4"),
            1 => format!("block (result i32) i32.const {slot} end"),
            2 => format!("i32.const {slot} i32.const 0 i32.rotl"),
            _ => format!("i32.const {slot}"),
        }
    }

    fn guarded(&mut self, count: usize, depth: u32) -> String {
        let (ty, label) = (results(count), Some(count));
        let handler = self.arm(label, count, depth);
        if self.exceptions == Exceptions::Tables {
            self.labels.extend([label, Some(1)]);
            let body = self.arm(label, count, depth + 1);
            self.labels.truncate(self.labels.len() - 2);
            return format!(
                "block{ty} block (result i32) try_table{ty} (catch $error 0) {body} end br 1 end local.set 4 {handler} end"
            );
        }
        let body = self.arm(label, count, depth + 1);
        match self.random.u8(..5) {
            0 => format!("try{ty} {body} delegate {}", self.random.usize(..self.labels.len())),
            1 => format!("try{ty} {body} catch_all {handler} rethrow 0 end"),
            2 => format!("try{ty} {body} catch_all {handler} end"),
            _ => format!("try{ty} {body} catch $error local.set 4 {handler} end"),
        }
    }
}
