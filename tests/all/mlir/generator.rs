//! Random programs in the `func`, `arith`, `cf`, `scf`, `affine` and `memref` dialects.
//!
//! Each ends and has no undefined behaviour. `main` returns a digest of all that it emits.

use fastrand::Rng;

const FUNCTIONS: usize = 6;

const PRELUDE: &str = "\
memref.global @digest : memref<i32> = dense<0>
memref.global \"private\" @g0 : memref<i32> = dense<3>
memref.global \"private\" @g1 : memref<i32> = dense<0>
memref.global \"private\" @g2 : memref<i32> = dense<1>
memref.global \"private\" @table : memref<4xi32> = dense<[1, 0, -1, 2]>
func.func @emit(%x: i32) -> i32 {
  %m = memref.get_global @digest : memref<i32>
  %old = memref.load %m[] : memref<i32>
  %k = arith.constant 31 : i32
  %scaled = arith.muli %old, %k : i32
  %sum = arith.addi %scaled, %x : i32
  %new = arith.addi %sum, %k : i32
  memref.store %new, %m[] : memref<i32>
  return %new : i32
}
";

pub fn program(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let signatures: Vec<_> = (0..FUNCTIONS).map(|_| (rng.usize(..4), rng.usize(..4))).collect();
    let mut text = PRELUDE.to_owned();
    for index in 0..FUNCTIONS {
        text += &Generator::new(rng.fork(), &signatures, index + 1).function(index);
    }
    text + &Generator::new(rng, &signatures, 0).main()
}

/// What is in scope.
#[derive(Clone, Default)]
struct Scope {
    integers: Vec<String>,
    /// Each with the index to access it at, which is empty for rank 0.
    buffers: Vec<(String, String)>,
    depth: usize,
    allows_branches: bool,
}

struct Generator<'a> {
    rng: Rng,
    signatures: &'a [(usize, usize)],
    first_callee: usize,
    scope: Scope,
    /// Of the innermost region. The last is being written.
    blocks: Vec<String>,
    next_name: usize,
    next_label: usize,
    /// Either names come back once their region is closed, or blocks come in any order.
    reuses_names: bool,
}

fn types(count: usize) -> String {
    vec!["i32"; count].join(", ")
}

fn typed(values: &[String]) -> String {
    if values.is_empty() {
        String::new()
    } else {
        format!("{} : {}", values.join(", "), types(values.len()))
    }
}

fn declared(names: &[String]) -> String {
    names.iter().map(|name| format!("{name}: i32")).collect::<Vec<_>>().join(", ")
}

fn assigned(names: &[String], values: &[String]) -> String {
    names
        .iter()
        .zip(values)
        .map(|(name, value)| format!("{name} = {value}"))
        .collect::<Vec<_>>()
        .join(", ")
}

fn successor(label: &str, values: &[String]) -> String {
    if values.is_empty() { label.to_owned() } else { format!("{label}({})", typed(values)) }
}

impl<'a> Generator<'a> {
    fn new(mut rng: Rng, signatures: &'a [(usize, usize)], first_callee: usize) -> Self {
        let (scope, blocks, reuses_names) = (Scope::default(), Vec::new(), rng.bool());
        Self {
            rng,
            signatures,
            first_callee,
            scope,
            blocks,
            next_name: 0,
            next_label: 0,
            reuses_names,
        }
    }

    fn function(mut self, index: usize) -> String {
        let (params, results) = self.signatures[index];
        let params = self.names(params);
        let body = self.region(&params, true, |this| this.end_with("return", results));
        format!(
            "func.func private @f{index}({}) -> ({}) {body}\n",
            declared(&params),
            types(results)
        )
    }

    fn main(mut self) -> String {
        let body = self.region(&[], true, |this| {
            (0..FUNCTIONS / 2).for_each(|callee| this.call(callee));
            let last = this.emit();
            this.line(format!("return {last} : i32"));
        });
        format!("func.func @main() -> i32 {body}\n")
    }

    fn line(&mut self, text: String) {
        *self.blocks.last_mut().unwrap() += &format!("{}{text}\n", "  ".repeat(self.scope.depth));
    }

    fn name(&mut self) -> String {
        self.next_name += 1;
        format!("%{}", self.next_name)
    }

    fn names(&mut self, count: usize) -> Vec<String> {
        (0..count).map(|_| self.name()).collect()
    }

    fn define(&mut self, op: String) -> String {
        let name = self.name();
        self.line(format!("{name} = {op}"));
        name
    }

    /// Writes an operation with integer results, named one by one or as a group.
    fn define_all(&mut self, count: usize, op: String) {
        let (names, values) = if count > 1 && self.rng.bool() {
            let name = self.name();
            (format!("{name}:{count}"), (0..count).map(|at| format!("{name}#{at}")).collect())
        } else {
            let names = self.names(count);
            (names.join(", "), names)
        };
        self.line(if count == 0 { op } else { format!("{names} = {op}") });
        self.scope.integers.extend(values);
    }

    fn constant(&mut self, value: i32, ty: &str) -> String {
        self.define(format!("arith.constant {value} : {ty}"))
    }

    fn integer(&mut self) -> String {
        let known = self.scope.integers.len();
        if known == 0 || self.rng.u8(..6) == 0 {
            let value = self.rng.i32(-1..3);
            return self.constant(value, "i32");
        }
        self.scope.integers[known - 1 - self.rng.usize(..known.min(6))].clone()
    }

    fn integers(&mut self, count: usize) -> Vec<String> {
        (0..count).map(|_| self.integer()).collect()
    }

    fn copy(&mut self, value: &str) -> String {
        let condition = self.condition();
        self.define(format!("arith.select {condition}, {value}, {value} : i32"))
    }

    fn condition(&mut self) -> String {
        let test = self.rng.choice(["eq", "ne", "slt", "sge", "ult", "ugt"]).unwrap();
        let (left, right) = (self.integer(), self.integer());
        self.define(format!("arith.cmpi {test}, {left}, {right} : i32"))
    }

    /// From 0 to 3.
    fn index(&mut self) -> String {
        let (value, mask) = (self.integer(), self.constant(3, "i32"));
        let small = self.define(format!("arith.andi {value}, {mask} : i32"));
        self.define(format!("arith.index_cast {small} : i32 to index"))
    }

    fn end_with(&mut self, terminator: &str, count: usize) {
        let values = self.integers(count);
        self.line(format!("{terminator} {}", typed(&values)));
    }

    fn region(
        &mut self,
        arguments: &[String],
        allows_branches: bool,
        end: impl FnOnce(&mut Self),
    ) -> String {
        let (scope, next_name) = (self.scope.clone(), self.next_name);
        let outer = std::mem::replace(&mut self.blocks, vec![String::new()]);
        self.scope.integers.extend_from_slice(arguments);
        (self.scope.depth, self.scope.allows_branches) = (scope.depth + 1, allows_branches);
        self.statements();
        end(self);
        let mut blocks = std::mem::replace(&mut self.blocks, outer);
        if self.reuses_names {
            self.next_name = next_name
        } else {
            self.rng.shuffle(&mut blocks[1..])
        }
        self.scope = scope;
        format!("{{\n{}{}}}", blocks.concat(), "  ".repeat(self.scope.depth))
    }

    fn yielding(&mut self, arguments: &[String], terminator: &str, count: usize) -> String {
        self.region(arguments, false, |this| this.end_with(terminator, count))
    }

    fn statements(&mut self) {
        let most = [0, 12, 5, 3, 2][self.scope.depth.min(4)];
        for _ in 0..self.rng.usize(..=most) {
            let count = self.rng.usize(..3);
            match self.rng.u8(..if self.scope.depth > 3 { 10 } else { 21 }) {
                0..=3 => self.arithmetic(),
                4 => drop(self.emit()),
                5..=8 => self.access(),
                9 if self.first_callee < FUNCTIONS && self.scope.depth < 3 => {
                    let callee = self.rng.usize(self.first_callee..FUNCTIONS);
                    self.call(callee);
                }
                10..=12 => self.choice(count),
                13 | 14 => self.counted_loop(count),
                15 => self.open_loop(count),
                16 => self.whole_region(count),
                17..=19 if self.scope.allows_branches => self.branches(count),
                20 if self.scope.allows_branches => self.cycle(count),
                _ => {}
            }
        }
    }

    fn arithmetic(&mut self) {
        let op = match self
            .rng
            .choice(["addi", "subi", "muli", "andi", "xori", "maxsi", "select"])
            .unwrap()
        {
            "select" => format!("select {},", self.condition()),
            op => op.to_owned(),
        };
        let (left, right) = (self.integer(), self.integer());
        self.define_all(1, format!("arith.{op} {left}, {right} : i32"));
    }

    fn emit(&mut self) -> String {
        let value = self.integer();
        let digest = self.define(format!("func.call @emit({value}) : (i32) -> i32"));
        self.scope.integers.push(digest.clone());
        digest
    }

    fn call(&mut self, callee: usize) {
        let (params, results) = self.signatures[callee];
        let arguments = self.integers(params).join(", ");
        let ty = format!("({}) -> ({})", types(params), types(results));
        self.define_all(results, format!("func.call @f{callee}({arguments}) : {ty}"));
    }

    fn access(&mut self) {
        let ty = |index: &str| if index.is_empty() { "memref<i32>" } else { "memref<4xi32>" };
        let (known, global) = (self.scope.buffers.len(), self.rng.u8(..3));
        let (buffer, index) = match self.rng.u8(..5) {
            0 => {
                (self.define(format!("memref.get_global @g{global} : memref<i32>")), String::new())
            }
            1 if self.rng.bool() => {
                (self.define("memref.get_global @table : memref<4xi32>".into()), self.index())
            }
            2.. if known > 0 => self.scope.buffers[self.rng.usize(..known)].clone(),
            _ => {
                let index = if global == 0 { self.index() } else { String::new() };
                (self.define(format!("memref.alloca() : {}", ty(&index))), index)
            }
        };
        let is_new =
            self.blocks.last().unwrap().lines().last().is_some_and(|line| line.contains("alloca"));
        if is_new || self.rng.u8(..3) == 0 {
            let value = self.integer();
            self.line(format!("memref.store {value}, {buffer}[{index}] : {}", ty(&index)));
        } else {
            self.define_all(1, format!("memref.load {buffer}[{index}] : {}", ty(&index)));
        }
        self.scope.buffers.push((buffer, index));
    }

    fn choice(&mut self, count: usize) {
        let is_switch = self.rng.u8(..4) == 0;
        let chooser = if is_switch { self.index() } else { self.condition() };
        let [first, second, third] = [(); 3].map(|()| self.yielding(&[], "scf.yield", count));
        let results = if count == 0 { String::new() } else { format!("-> {}", types(count)) };
        let op = match count {
            _ if is_switch => {
                let cases = [format!("case 0 {first}"), format!("case 2 {second}")];
                let cases = cases[..self.rng.usize(..=2)].join(" ");
                format!("scf.index_switch {chooser} {results} {cases} default {third}")
            }
            0 if self.rng.u8(..4) == 0 => format!("scf.if {chooser} {{\n}} else {second}"),
            0 if self.rng.bool() => format!("scf.if {chooser} {first}"),
            _ => format!("scf.if {chooser} -> ({}) {first} else {second}", types(count)),
        };
        self.define_all(count, op);
    }

    fn counted_loop(&mut self, count: usize) {
        let (dialect, bounds) = match self.rng.u8(..4) {
            0 => ("affine", format!("0 to {}", self.rng.u8(..3))),
            _ => (
                "scf",
                format!(
                    "{} to {} step {}",
                    self.constant(1, "index"),
                    self.index(),
                    self.constant(1, "index")
                ),
            ),
        };
        let (first, counter, carried) = (self.integers(count), self.name(), self.names(count));
        let body = self.region(&carried, false, |this| {
            this.define_all(1, format!("arith.index_cast {counter} : index to i32"));
            this.end_with(&format!("{dialect}.yield"), count);
        });
        let carried = match count {
            0 => String::new(),
            _ => format!("iter_args({}) -> ({})", assigned(&carried, &first), types(count)),
        };
        self.define_all(count, format!("{dialect}.for {counter} = {bounds} {carried} {body}"));
    }

    /// Gives the counter's next value, and whether to go round again.
    fn count_up(&mut self, counter: &str) -> (String, String) {
        let limit = self.rng.i32(0..3);
        let (one, limit) = (self.constant(1, "i32"), self.constant(limit, "i32"));
        let next = self.define(format!("arith.addi {counter}, {one} : i32"));
        (next, self.define(format!("arith.cmpi slt, {counter}, {limit} : i32")))
    }

    fn open_loop(&mut self, count: usize) {
        let passed = self.rng.usize(..3);
        let first = [vec![self.constant(0, "i32")], self.integers(count)].concat();
        let (carried, received) = (self.names(count + 1), self.names(passed + 1));
        let before = self.region(&carried, false, |this| {
            let (next, goes_on) = this.count_up(&carried[0]);
            let values = [vec![next], this.integers(passed)].concat();
            this.line(format!("scf.condition({goes_on}) {}", typed(&values)));
        });
        let after = self.region(&received, false, |this| {
            let values = [vec![received[0].clone()], this.integers(count)].concat();
            this.line(format!("scf.yield {}", typed(&values)));
        });
        let after = after.replacen('\n', &format!("\n^entry({}):\n", declared(&received)), 1);
        let ty = format!("({}) -> ({})", types(count + 1), types(passed + 1));
        self.define_all(
            passed + 1,
            format!("scf.while ({}) : {ty} {before} do {after}", assigned(&carried, &first)),
        );
    }

    fn whole_region(&mut self, count: usize) {
        // Lowering can only inline several blocks where there may be several.
        let body =
            self.region(&[], self.scope.allows_branches, |this| this.end_with("scf.yield", count));
        if self.scope.allows_branches {
            self.define_all(count, format!("scf.execute_region -> ({}) {body}", types(count)));
        }
    }

    fn label(&mut self) -> String {
        self.next_label += 1;
        format!("^b{}", self.next_label)
    }

    fn start_block(&mut self, label: &str, count: usize) -> Vec<String> {
        let names = self.names(count);
        let list = if count == 0 { String::new() } else { format!("({})", declared(&names)) };
        self.blocks.push(format!("{label}{list}:\n"));
        self.scope.integers.extend_from_slice(&names);
        names
    }

    fn branches(&mut self, count: usize) {
        let (join, mut arms, mut targets) = (self.label(), Vec::new(), Vec::new());
        for _ in 0..self.rng.usize(1..=3) {
            let (label, passed) = match self.rng.u8(..4) {
                0 => (join.clone(), count),
                _ => (self.label(), self.rng.usize(..2)),
            };
            // The custom form of `cf.switch` cannot pass a member of a group, such as `%r#1`.
            let values = self
                .integers(passed)
                .into_iter()
                .map(|value| self.copy(&value))
                .collect::<Vec<_>>();
            targets.push(successor(&label, &values));
            arms.extend((label != join).then_some((label, passed)));
        }
        let branch = match &targets[..] {
            [only] if self.rng.bool() => format!("cf.br {only}"),
            // MLIR 22 crashes in translating a switch that has no cases and passes values.
            [both] if both.contains('(') || self.rng.bool() => {
                format!("cf.cond_br {}, {both}, {both}", self.condition())
            }
            [yes, no] if self.rng.bool() => format!("cf.cond_br {}, {yes}, {no}", self.condition()),
            all => {
                let cases = ["default", "0", "-1"].iter().zip(all);
                let cases: Vec<_> =
                    cases.map(|(case, target)| format!("{case}: {target}")).collect();
                let (left, right) = (self.integer(), self.integer());
                let flag = self.define(format!("arith.subi {left}, {right} : i32"));
                format!("cf.switch {flag} : i32, [{}]", cases.join(", "))
            }
        };
        self.line(branch);
        for (label, passed) in arms {
            let scope = self.scope.clone();
            self.start_block(&label, passed);
            self.scope.depth += 1;
            self.statements();
            let values = self.integers(count);
            self.line(format!("cf.br {}", successor(&join, &values)));
            self.scope = scope;
        }
        self.start_block(&join, count);
    }

    fn cycle(&mut self, count: usize) {
        let (head, exit) = (self.label(), self.label());
        let first = [vec![self.constant(0, "i32")], self.integers(count)].concat();
        self.line(format!("cf.br {}", successor(&head, &first)));
        let counter = self.start_block(&head, count + 1).remove(0);
        self.scope.depth += 1;
        self.statements();
        self.scope.depth -= 1;
        let (next, goes_on) = self.count_up(&counter);
        let values = [vec![next], self.integers(count)].concat();
        self.line(format!("cf.cond_br {goes_on}, {}, {exit}", successor(&head, &values)));
        self.start_block(&exit, 0);
    }
}
