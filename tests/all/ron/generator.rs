//! Random programs that use every operation, and hold much that is dead or constant.

use fastrand::Rng;
use whylive::ron::{BasicBlock, Effect, Float, Item, Mention, Module, Op, Position};

const GLOBALS: [&str; 4] = ["g0", "g1", "shared", "outside"];
const PARAMETERS: [&str; 3] = ["p0", "p1", "p2"];
const NUMBERS: [i64; 12] = [0, 0, 0, 1, 1, 2, 3, 7, -1, 64, i64::MIN, i64::MAX];
const BINARY: [Binary; 16] = [
    Op::Add,
    Op::Sub,
    Op::Mul,
    Op::Div,
    Op::Rem,
    Op::And,
    Op::Or,
    Op::Xor,
    Op::Shl,
    Op::Shr,
    Op::Eq,
    Op::Ne,
    Op::Lt,
    Op::Le,
    Op::Gt,
    Op::Ge,
];
const FLOATS: [f64; 6] = [0.0, -0.0, 1.5, -2.0, 1e300, f64::INFINITY];
const ON_FLOATS: [Binary; 8] =
    [Op::FAdd, Op::FSub, Op::FMul, Op::FDiv, Op::FEq, Op::FNe, Op::FLt, Op::FLe];

type Binary = fn(Box<Op>, Box<Op>) -> Op;

pub fn module(seed: u64) -> Module {
    let mut rng = Rng::with_seed(seed);
    let defined = rng.usize(1..6);
    let names = (0..defined).map(|n| if n == 0 { "main".to_owned() } else { format!("f{n}") });
    let functions = names.chain(["host".to_owned()]).map(|name| (name, rng.usize(..=3))).collect();
    let (budget, purity) = (rng.usize(2..7), rng.u8(..3));
    let version = 1 + (seed % 2) as u32;
    let mut generator = Generator {
        rng,
        functions,
        budget,
        purity,
        current: 0,
        locals: Vec::new(),
        loops: 0,
        version,
        labels: Vec::new(),
    };

    let mut items: Vec<_> = (0..defined).map(|index| generator.function(index)).collect();
    let host = &PARAMETERS[..generator.functions[defined].1];
    items.extend([
        Item::global("g0", generator.number()),
        Item::global("g1", generator.number()),
        Item::global("shared", generator.number()).exported(),
        Item::external_global("outside"),
        Item::external_function("host", host, generator.effects()),
    ]);
    generator.rng.shuffle(&mut items);
    Module::new(items).with_version(version)
}

struct Generator {
    rng: Rng,
    /// Each name, with its number of parameters.
    functions: Vec<(String, usize)>,
    /// The most statements in a function's own list.
    budget: usize,
    /// How often an effect is passed over.
    purity: u8,
    current: usize,
    /// Each name in sight, and whether it can be stored to.
    locals: Vec<(String, bool)>,
    loops: usize,
    version: u32,
    /// Those that a `Goto` may lead to.
    labels: Vec<String>,
}

impl Generator {
    fn function(&mut self, index: usize) -> Item {
        let (name, arity) = self.functions[index].clone();
        let parameters = &PARAMETERS[..arity];
        self.current = index;
        self.locals = parameters.iter().map(|&name| (name.to_owned(), false)).collect();
        let mut body = vec![self.variable()];
        body.extend((0..self.rng.usize(1..=self.budget)).map(|_| self.statement(3)));
        if !self.one_in(4) {
            body.push(Op::Return(self.boxed(2)));
        }
        let function = Item::function(name, parameters, body);
        if self.one_in(8) { function.exported() } else { function }
    }

    fn one_in(&mut self, n: u8) -> bool {
        self.rng.u8(..n) == 0
    }

    fn wants_effect(&mut self) -> bool {
        self.current == 0 || self.one_in(1 + 2 * self.purity)
    }

    fn number(&mut self) -> i64 {
        self.rng.choice(NUMBERS).unwrap()
    }

    fn effects(&mut self) -> Vec<Effect> {
        let all = self.one_in(3);
        Effect::all().into_iter().filter(|_| all || self.one_in(3)).collect()
    }

    /// Lists side by side come to use the same names, which clash if the lists are run together.
    fn declare(&mut self, mutable: bool) -> String {
        let name = format!("v{}", self.locals.len());
        self.locals.push((name.clone(), mutable));
        name
    }

    fn variable(&mut self) -> Op {
        Op::Allocate(self.declare(true))
    }

    fn name(&mut self, to_store: bool) -> String {
        if self.one_in(5) {
            let private_only = to_store && !self.wants_effect();
            return GLOBALS[self.rng.usize(..if private_only { 1 } else { 4 })].to_owned();
        }
        let usable: Vec<_> = self.locals.iter().filter(|local| local.1 || !to_store).collect();
        self.rng.choice(usable).unwrap().0.clone()
    }

    fn list(&mut self, depth: usize) -> Vec<Op> {
        let outer = self.locals.len();
        let ops = (0..self.rng.usize(..4)).map(|_| self.statement(depth - 1)).collect();
        self.locals.truncate(outer);
        ops
    }

    fn round(&mut self, depth: usize) -> Vec<Op> {
        self.loops += 1;
        let body = self.list(depth);
        self.loops -= 1;
        body
    }

    fn statement(&mut self, depth: usize) -> Op {
        let op = match self.rng.u8(..if self.version == 1 { 20 } else { 28 }) {
            20 | 21 if depth > 0 => self.basic_blocks(depth),
            22 | 23 if depth > 0 => Op::Try { body: self.list(depth), catch: self.list(depth) },
            24 if depth < 3 => Op::Throw,
            25..=27 if !self.labels.is_empty() => {
                Op::Goto(self.rng.choice(&self.labels).unwrap().clone())
            }
            0 => self.variable(),
            1 | 2 => {
                let value = self.boxed(2);
                Op::Let(self.declare(false), value)
            }
            3..=5 if depth > 0 => Op::If {
                condition: self.boxed(2),
                then: self.list(depth),
                otherwise: self.list(depth),
            },
            6 | 7 if depth > 0 => self.counted_loop(depth),
            8 if depth > 0 => self.open_loop(depth),
            9 if depth > 0 => Op::Block(self.list(depth)),
            10 | 11 if self.loops > 0 => Op::Break,
            12 if self.loops > 0 => Op::Continue,
            13 if depth < 3 => Op::Return(self.boxed(2)),
            _ => self.plain(2),
        };
        self.tagged(op)
    }

    /// Only some may lead back, so that most programs end.
    fn basic_blocks(&mut self, depth: usize) -> Op {
        let (outer, leads_back) = (self.labels.len(), self.one_in(2));
        let names: Vec<_> = (0..self.rng.usize(1..4)).map(|n| format!("b{depth}.{n}")).collect();
        let blocks = names.iter().enumerate().map(|(position, label)| {
            self.labels.extend_from_slice(&names[if leads_back { 0 } else { position + 1 }..]);
            let body = self.list(depth);
            self.labels.truncate(outer);
            BasicBlock::new(label, body)
        });
        Op::Blocks(blocks.collect())
    }

    fn float(&mut self, depth: usize) -> Op {
        match self.rng.u8(..if depth == 0 { 1 } else { 6 }) {
            0 => Op::Float(Float(self.rng.choice(FLOATS).unwrap())),
            1 => Op::ToFloat(self.boxed(depth - 1)),
            2 => Op::ToInt(self.float(depth - 1).into()),
            _ => self.rng.choice(ON_FLOATS).unwrap()(
                self.boxed(depth - 1),
                self.float(depth - 1).into(),
            ),
        }
    }

    fn counted_loop(&mut self, depth: usize) -> Op {
        let [from, to] = [1, 3].map(|mask| Box::new(self.value(1) & Op::Const(mask)));
        let (counter, body) = (self.declare(false), self.round(depth));
        self.locals.pop();
        Op::For { counter, from, to, body }
    }

    fn open_loop(&mut self, depth: usize) -> Op {
        if self.one_in(2) {
            return Op::While { condition: self.boxed(2), body: self.round(depth) };
        }
        let counter = self.name(true);
        let mut body = vec![Op::store(&counter, Op::load(&counter) + Op::Const(1))];
        body.extend(self.round(depth));
        Op::While { condition: Op::Lt(Op::load(counter).into(), Op::Const(3).into()).into(), body }
    }

    /// An operation that may stand anywhere, for its effects.
    fn plain(&mut self, depth: usize) -> Op {
        match self.rng.u8(..8) {
            0..=2 if self.wants_effect() => Op::Print(self.boxed(depth)),
            3 => self.value(depth),
            4 => self.call(depth),
            _ => Op::store(self.name(true), self.value(depth)),
        }
    }

    fn boxed(&mut self, depth: usize) -> Box<Op> {
        Box::new(self.value(depth))
    }

    fn value(&mut self, depth: usize) -> Op {
        let op = match self.rng.u8(..if depth == 0 { 10 } else { 24 }) {
            3 | 16 if self.version > 1 => self.float(depth),
            0..=3 => Op::Const(self.number()),
            4 if self.wants_effect() => Op::Input,
            4..=9 => Op::load(self.name(false)),
            10..=13 => self.call(depth - 1),
            14 if self.one_in(2) => self.generic(depth - 1),
            15 if self.one_in(2) => Op::Block(vec![self.plain(depth - 1), self.value(depth - 1)]),
            15 => Op::First(vec![self.value(depth - 1), self.plain(depth - 1)]),
            _ => self.rng.choice(BINARY).unwrap()(self.boxed(depth - 1), self.boxed(depth - 1)),
        };
        self.tagged(op)
    }

    /// Most calls lead down the list of functions, so that most programs end.
    fn call(&mut self, depth: usize) -> Op {
        let first = if self.one_in(10) { 0 } else { self.current + 1 };
        let (name, arity) = self.rng.choice(&self.functions[first..]).unwrap().clone();
        Op::call(name, (0..arity).map(|_| self.value(depth)).collect())
    }

    fn generic(&mut self, depth: usize) -> Op {
        let operands = (0..self.rng.u8(..3)).map(|_| self.value(depth)).collect();
        let function = self.rng.choice(&self.functions[self.current + 1..]).unwrap().0.clone();
        let global = self.rng.choice(GLOBALS).unwrap().to_owned();
        let mut mentions = vec![Mention::Function(function), Mention::Global(global)];
        mentions.retain(|_| self.one_in(2));
        Op::generic("custom", operands, self.effects(), mentions)
    }

    fn tagged(&mut self, op: Op) -> Op {
        match self.rng.u8(..40) {
            0 => op.with_id(self.rng.u64(..100)),
            1 => op.at(Position::new("a.c", self.rng.u32(1..100), 0)),
            _ => op,
        }
    }
}
