//! Runs RON programs: the oracle that says whether pruning changed behaviour.
//!
//! Only what may go on for ever burns fuel: a finished round of a `While`, a `Goto` that leads
//! back, and a recursive call. Pruning removes none of them, so a program and its pruned form run
//! dry at the very same point.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use ron::extensions::Extensions;
use whylive::ron::{BasicBlock, Effect, Item, Mention, Module, Op};

pub fn parse(text: &str) -> Module {
    let options = ron::Options::default().with_default_extension(Extensions::IMPLICIT_SOME);
    let text = text.trim_start_matches('\u{feff}');
    options.without_recursion_limit().from_str(text).expect("the text is a module")
}

/// All that the host can see of a run.
#[derive(Debug, PartialEq, Eq)]
pub struct Behaviour {
    pub events: Vec<Event>,
    /// The result of `main`.
    pub end: Result<i64, Halt>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Event {
    Print(i64),
    /// Any other contact with the host, by name and with the values that passed.
    Host(String, Vec<i64>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halt {
    Trap,
    Endless,
    Unwound,
}

pub struct Host {
    /// Decides the input.
    pub seed: u64,
    pub fuel: usize,
    /// Whether it goes on to use every exported item after `main`.
    pub uses_exports: bool,
}

impl Host {
    pub fn run(&self, module: &Module) -> Behaviour {
        let mut machine = Machine::new(module, self);
        let end = machine.enter("main").and_then(|result| {
            if self.uses_exports {
                module.items.iter().try_for_each(|item| machine.use_export(item))?;
            }
            Ok(result)
        });
        Behaviour { events: machine.events, end }
    }
}

/// Why an operation gave no value.
enum Leave {
    Break,
    Continue,
    Return(i64),
    Goto(String),
    Halt(Halt),
}

impl From<Halt> for Leave {
    fn from(halt: Halt) -> Self {
        Self::Halt(halt)
    }
}

/// Innermost last.
type Locals<'a> = Vec<(&'a str, i64)>;

struct Machine<'a> {
    functions: HashMap<&'a str, &'a Item>,
    globals: HashMap<&'a str, i64>,
    external_globals: Vec<&'a str>,
    /// What the host's own operations look at if they may read.
    shared_globals: Vec<&'a str>,
    version: u32,
    stack: Vec<&'a str>,
    input: fastrand::Rng,
    fuel: usize,
    events: Vec<Event>,
}

impl<'a> Machine<'a> {
    fn new(module: &'a Module, host: &Host) -> Self {
        let (functions, globals, external_globals, stack, events) = Default::default();
        let (input, fuel) = (fastrand::Rng::with_seed(host.seed), host.fuel);
        let shared =
            |item: &&Item| host.uses_exports && matches!(item, Item::Global { exported: true, .. });
        let (shared_globals, version) =
            (module.items.iter().filter(shared).map(Item::name).collect(), module.version);
        let mut machine = Self {
            functions,
            globals,
            external_globals,
            shared_globals,
            version,
            stack,
            input,
            fuel,
            events,
        };
        for item in &module.items {
            match item {
                Item::Global { name, value, .. } => machine.globals.extend([(&name[..], *value)]),
                Item::ExternalGlobal { name, .. } => {
                    machine.globals.insert(name, digest((name, host.seed)));
                    machine.external_globals.push(name);
                }
                _ => machine.functions.extend([(item.name(), item)]),
            }
        }
        machine
    }

    fn use_export(&mut self, item: &'a Item) -> Result<(), Halt> {
        let seen = match item {
            Item::Function { name, exported: true, .. } => self.enter(name)?,
            Item::Global { name, exported: true, .. } => self.exchange(name),
            _ => return Ok(()),
        };
        self.events.push(Event::Host(item.name().to_owned(), vec![seen]));
        Ok(())
    }

    fn next_input(&mut self) -> i64 {
        self.input.i64(-1..4)
    }

    /// The host calls a function with arguments of its own.
    fn enter(&mut self, name: &'a str) -> Result<i64, Halt> {
        let arguments: Vec<_> =
            parameters(self.functions[name]).iter().map(|_| self.next_input()).collect();
        self.call(name, &arguments)
    }

    /// The host reads a global and overwrites it.
    fn exchange(&mut self, name: &'a str) -> i64 {
        let value = self.next_input();
        self.globals.insert(name, value).expect("the global exists")
    }

    fn burn_fuel(&mut self) -> Result<(), Halt> {
        self.fuel = self.fuel.checked_sub(1).ok_or(Halt::Endless)?;
        Ok(())
    }

    fn call(&mut self, name: &'a str, arguments: &[i64]) -> Result<i64, Halt> {
        let item = self.functions[name];
        let body = match item {
            _ if parameters(item).len() != arguments.len() => return Err(Halt::Trap),
            Item::ExternalFunction { effects, .. } => return self.opaque(name, arguments, effects),
            Item::Function { body, .. } => body,
            _ => unreachable!("{name} is a function"),
        };
        if self.stack.contains(&name) {
            self.burn_fuel()?;
        }
        self.stack.push(name);
        let names = parameters(item).iter().map(String::as_str);
        let left = self.list(body, &mut names.zip(arguments.iter().copied()).collect());
        self.stack.pop();
        match left {
            Ok(_) => Ok(0),
            Err(Leave::Return(result)) => Ok(result),
            Err(Leave::Halt(halt)) => Err(halt),
            Err(Leave::Break | Leave::Continue | Leave::Goto(_)) => panic!("a jump out of {name}"),
        }
    }

    /// Something that has, now and then, each effect that it declares.
    fn opaque(&mut self, name: &str, values: &[i64], effects: &[Effect]) -> Result<i64, Halt> {
        let seen = self.shared_globals.iter().filter(|_| self.may_read(effects));
        let result = digest((name, values, Vec::from_iter(seen.map(|name| self.globals[name]))));
        match result {
            0 if effects.contains(&Effect::Trap) => Err(Halt::Trap),
            1 if effects.contains(&Effect::Diverge) => Err(Halt::Endless),
            2..5 if effects.contains(&Effect::Unwind) => Err(Halt::Unwound),
            _ if effects.contains(&Effect::Write) => {
                self.events.push(Event::Host(name.to_owned(), values.to_vec()));
                Ok(self.next_input())
            }
            _ => Ok(result),
        }
    }

    fn may_read(&self, effects: &[Effect]) -> bool {
        self.version == 1 || effects.contains(&Effect::Read)
    }

    fn use_mention(&mut self, mention: &'a Mention, effects: &[Effect]) -> Result<i64, Halt> {
        match mention {
            Mention::Function(name) if effects == Effect::all() => self.enter(name),
            Mention::Function(name) => Ok(parameters(self.functions[&name[..]]).len() as i64),
            Mention::Global(name) if effects.contains(&Effect::Write) => Ok(self.exchange(name)),
            Mention::Global(name) if self.may_read(effects) => Ok(self.globals[&name[..]]),
            Mention::Global(_) => Ok(0),
            _ => panic!("{mention:?} is new to the interpreter"),
        }
    }

    /// Gives the value of each operation.
    fn list(&mut self, ops: &'a [Op], locals: &mut Locals<'a>) -> Result<Vec<i64>, Leave> {
        let outer = locals.len();
        let values = ops.iter().map(|op| self.eval(op, locals)).collect();
        locals.truncate(outer);
        values
    }

    /// Gives whether the loop goes on.
    fn round(&mut self, body: &'a [Op], locals: &mut Locals<'a>) -> Result<bool, Leave> {
        match self.list(body, locals) {
            Ok(_) | Err(Leave::Continue) => Ok(true),
            Err(Leave::Break) => Ok(false),
            Err(other) => Err(other),
        }
    }

    fn basic_blocks(
        &mut self,
        blocks: &'a [BasicBlock],
        locals: &mut Locals<'a>,
    ) -> Result<(), Leave> {
        let mut at = 0;
        while let Some(block) = blocks.get(at) {
            at = match self.list(&block.body, locals) {
                Err(Leave::Goto(label)) => {
                    let target = blocks.iter().position(|block| block.label == label);
                    if target.is_some_and(|target| target <= at) {
                        self.burn_fuel()?;
                    }
                    target.ok_or(Leave::Goto(label))?
                }
                other => other.map(|_| at + 1)?,
            };
        }
        Ok(())
    }

    fn variable<'s>(&'s mut self, name: &str, locals: &'s mut Locals<'a>) -> &'s mut i64 {
        let local = locals.iter_mut().rfind(|local| local.0 == name).map(|local| &mut local.1);
        local.or(self.globals.get_mut(name)).unwrap_or_else(|| panic!("{name} is not declared"))
    }

    fn eval(&mut self, op: &'a Op, locals: &mut Locals<'a>) -> Result<i64, Leave> {
        if let Some((left, right, apply)) = arithmetic(op) {
            let (left, right) = (self.eval(left, locals)?, self.eval(right, locals)?);
            return Ok(apply(left, right).ok_or(Halt::Trap)?);
        }
        Ok(match op {
            Op::Const(value) => *value,
            Op::Float(value) => word(value.0),
            Op::ToFloat(value) => word(self.eval(value, locals)? as f64),
            Op::ToInt(value) => float(self.eval(value, locals)?) as i64,
            Op::Load(name) => *self.variable(name, locals),
            Op::Input => self.next_input(),
            Op::Call(name, arguments) => {
                let arguments = self.list(arguments, locals)?;
                self.call(name, &arguments)?
            }
            Op::Generic { name, operands, effects, mentions, .. } => {
                let mut values = self.list(operands, locals)?;
                for mention in mentions {
                    values.push(self.use_mention(mention, effects)?);
                }
                self.opaque(name, &values, effects)?
            }
            Op::Block(ops) => self.list(ops, locals)?.last().copied().unwrap_or(0),
            Op::First(ops) => self.list(ops, locals)?.first().copied().unwrap_or(0),
            Op::Id(_, inner) | Op::At(_, inner) => self.eval(inner, locals)?,
            _ => self.execute(op, locals).map(|()| 0)?,
        })
    }

    fn execute(&mut self, op: &'a Op, locals: &mut Locals<'a>) -> Result<(), Leave> {
        match op {
            Op::Allocate(name) => locals.push((name, 0)),
            Op::Let(name, value) => {
                let value = self.eval(value, locals)?;
                locals.push((name, value));
            }
            Op::Store(name, value) => {
                let value = self.eval(value, locals)?;
                *self.variable(name, locals) = value;
                if self.external_globals.contains(&&name[..]) {
                    self.events.push(Event::Host(name.clone(), vec![value]));
                }
            }
            Op::Print(value) => {
                let value = self.eval(value, locals)?;
                self.events.push(Event::Print(value));
            }
            Op::If { condition, then, otherwise } => {
                let chosen = if self.eval(condition, locals)? != 0 { then } else { otherwise };
                self.list(chosen, locals)?;
            }
            Op::While { condition, body } => {
                while self.eval(condition, locals)? != 0 && self.round(body, locals)? {
                    self.burn_fuel()?;
                }
            }
            Op::For { counter, from, to, body } => {
                for count in self.eval(from, locals)?..self.eval(to, locals)? {
                    locals.push((counter, count));
                    let goes_on = self.round(body, locals)?;
                    locals.pop();
                    if !goes_on {
                        break;
                    }
                }
            }
            Op::Blocks(blocks) => self.basic_blocks(blocks, locals)?,
            Op::Try { body, catch } => match self.list(body, locals) {
                Err(Leave::Halt(Halt::Unwound)) => drop(self.list(catch, locals)?),
                other => drop(other?),
            },
            Op::Throw => return Err(Halt::Unwound.into()),
            Op::Goto(label) => return Err(Leave::Goto(label.clone())),
            Op::Break => return Err(Leave::Break),
            Op::Continue => return Err(Leave::Continue),
            Op::Return(result) => return Err(Leave::Return(self.eval(result, locals)?)),
            _ => panic!("{op:?} is new to the interpreter"),
        }
        Ok(())
    }
}

fn parameters(item: &Item) -> &[String] {
    match item {
        Item::Function { parameters, .. } | Item::ExternalFunction { parameters, .. } => parameters,
        _ => &[],
    }
}

/// A small number that depends on nothing but `value`.
fn digest(value: impl Hash) -> i64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    (hasher.finish() % 16) as i64
}

fn float(word: i64) -> f64 {
    f64::from_bits(word.cast_unsigned())
}

fn word(float: f64) -> i64 {
    float.to_bits().cast_signed()
}

/// `None` is a trap.
type Arithmetic = fn(i64, i64) -> Option<i64>;

fn arithmetic(op: &Op) -> Option<(&Op, &Op, Arithmetic)> {
    Some(match op {
        Op::Add(l, r) => (l, r, |a, b| Some(a.wrapping_add(b))),
        Op::Sub(l, r) => (l, r, |a, b| Some(a.wrapping_sub(b))),
        Op::Mul(l, r) => (l, r, |a, b| Some(a.wrapping_mul(b))),
        Op::Div(l, r) => (l, r, |a, b| (b != 0).then(|| a.wrapping_div(b))),
        Op::Rem(l, r) => (l, r, |a, b| (b != 0).then(|| a.wrapping_rem(b))),
        Op::And(l, r) => (l, r, |a, b| Some(a & b)),
        Op::Or(l, r) => (l, r, |a, b| Some(a | b)),
        Op::Xor(l, r) => (l, r, |a, b| Some(a ^ b)),
        Op::Shl(l, r) => (l, r, |a, b| Some(a << (b & 63))),
        Op::Shr(l, r) => (l, r, |a, b| Some(a >> (b & 63))),
        Op::Eq(l, r) => (l, r, |a, b| Some((a == b).into())),
        Op::Ne(l, r) => (l, r, |a, b| Some((a != b).into())),
        Op::Lt(l, r) => (l, r, |a, b| Some((a < b).into())),
        Op::Le(l, r) => (l, r, |a, b| Some((a <= b).into())),
        Op::Gt(l, r) => (l, r, |a, b| Some((a > b).into())),
        Op::Ge(l, r) => (l, r, |a, b| Some((a >= b).into())),
        Op::FAdd(l, r) => (l, r, |a, b| Some(word(float(a) + float(b)))),
        Op::FSub(l, r) => (l, r, |a, b| Some(word(float(a) - float(b)))),
        Op::FMul(l, r) => (l, r, |a, b| Some(word(float(a) * float(b)))),
        Op::FDiv(l, r) => (l, r, |a, b| Some(word(float(a) / float(b)))),
        Op::FEq(l, r) => (l, r, |a, b| Some((float(a) == float(b)).into())),
        Op::FNe(l, r) => (l, r, |a, b| Some((float(a) != float(b)).into())),
        Op::FLt(l, r) => (l, r, |a, b| Some((float(a) < float(b)).into())),
        Op::FLe(l, r) => (l, r, |a, b| Some((float(a) <= float(b)).into())),
        _ => return None,
    })
}
