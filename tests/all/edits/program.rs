//! A small program in no format, and the random changes that people make to one.

use fastrand::Rng;

pub const FUNCTIONS: [&str; 8] = ["main", "f1", "f2", "f3", "f4", "f5", "f6", "f7"];
pub const GLOBALS: [&str; 3] = ["g1", "g2", "g3"];
const GARBAGE: [&str; 6] = ["(", ")", "}", "\"", " ? ", " nonsense "];

pub type Name = &'static str;

pub struct Program {
    pub files: Vec<Vec<Symbol>>,
}

#[derive(Clone)]
pub struct Symbol {
    pub name: Name,
    pub linkage: Linkage,
    /// A global has none. A function has one parameter.
    pub steps: Vec<Step>,
    /// What a function returns, or a global starts as.
    pub result: Value,
    /// Put into its text, at this many 256ths of the length.
    pub typo: Option<(u8, &'static str)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Linkage {
    Private,
    Public,
    /// Public, in a format without weak symbols.
    Weak,
}

/// Each step gives a value.
#[derive(Clone, Copy)]
pub enum Step {
    Add(Value, Value),
    Call(Name, Value),
    /// Calls the function with the value if that is not zero, and else gives zero.
    CallIf(Name, Value),
    Load(Name),
    Store(Name, Value),
    Print(Value),
    /// Hands the function to the host.
    Escape(Name),
}

#[derive(Clone, Copy)]
pub enum Value {
    Number(u8),
    Parameter,
    /// That of the step so many before this one, or else the parameter.
    Back(usize),
}

pub fn is_global(name: Name) -> bool {
    GLOBALS.contains(&name)
}

impl Symbol {
    /// Private, unless it is `main`.
    pub fn new(name: Name, steps: &[Step], result: Value) -> Self {
        let linkage = if name == "main" { Linkage::Public } else { Linkage::Private };
        Self { name, linkage, steps: steps.to_vec(), result, typo: None }
    }
}

impl Step {
    pub fn target(mut self) -> Option<Name> {
        self.target_mut().copied()
    }

    fn target_mut(&mut self) -> Option<&mut Name> {
        match self {
            Self::Call(name, _) | Self::CallIf(name, _) | Self::Escape(name) => Some(name),
            Self::Load(name) | Self::Store(name, _) => Some(name),
            Self::Add(..) | Self::Print(_) => None,
        }
    }
}

impl Program {
    pub fn random(rng: &mut Rng, files: usize) -> Self {
        let mut program = Self { files: (0..files).map(|_| Vec::new()).collect() };
        for &name in FUNCTIONS[..6].iter().chain(&GLOBALS[..2]) {
            program.define(rng, name);
        }
        (0..14).for_each(|_| program.add_step(rng));
        program
    }

    /// Makes one change, and says what it was.
    pub fn change(&mut self, rng: &mut Rng) -> &'static str {
        let (file, index) = self.pick(rng, |_| true);
        let unused = FUNCTIONS.into_iter().chain(GLOBALS).filter(|name| !self.defines(name));
        let unused = rng.choice(unused.collect::<Vec<_>>());
        let may_go = self.symbols().filter(|symbol| !is_global(symbol.name)).count() > 3;
        let symbol = &mut self.files[file][index];
        match (rng.u8(..20), unused) {
            (0..=4, _) if !symbol.steps.is_empty() => {
                symbol.steps.remove(rng.usize(..symbol.steps.len()));
                "remove a step"
            }
            (5..=7, _) => {
                symbol.result = value(rng);
                "change a result"
            }
            (8, _) => {
                symbol.linkage = linkage(rng, 2);
                "change a linkage"
            }
            (9, _) => {
                symbol.typo = Some((rng.u8(..), rng.choice(GARBAGE).unwrap()));
                "break the syntax"
            }
            (10, _) if may_go => {
                self.files[file].remove(index);
                "delete a symbol"
            }
            (11, Some(name)) if is_global(name) == is_global(symbol.name) => {
                let old = std::mem::replace(&mut symbol.name, name);
                self.targets().filter(|target| **target == old).for_each(|target| *target = name);
                "rename a symbol"
            }
            (12 | 13, _) => {
                let namesake = symbol.name;
                let name = unused.filter(|_| rng.u8(..3) > 0).unwrap_or(namesake);
                self.define(rng, name);
                "add a symbol"
            }
            (14, _) => {
                let moved = self.files[file].remove(index);
                let file = rng.usize(..self.files.len());
                self.files[file].insert(0, moved);
                "move a symbol"
            }
            _ => {
                self.add_step(rng);
                "add a step"
            }
        }
    }

    /// Undoes whatever a change may have broken.
    pub fn mend(&mut self) {
        let mut defined = Vec::new();
        for file in &mut self.files {
            file.retain(|symbol| {
                defined.push(symbol.name);
                defined.iter().filter(|&&name| name == symbol.name).count() == 1
            });
        }
        for symbol in self.files.iter_mut().flatten() {
            symbol.typo = None;
            symbol.steps.retain(|step| step.target().is_none_or(|name| defined.contains(&name)));
        }
    }

    pub fn symbols(&self) -> impl Iterator<Item = &Symbol> {
        self.files.iter().flatten()
    }

    pub fn defines(&self, name: &str) -> bool {
        self.symbols().any(|symbol| symbol.name == name)
    }

    fn targets(&mut self) -> impl Iterator<Item = &mut Name> {
        let steps = self.files.iter_mut().flatten().flat_map(|symbol| &mut symbol.steps);
        steps.filter_map(Step::target_mut)
    }

    fn define(&mut self, rng: &mut Rng, name: Name) {
        let mut symbol = Symbol::new(name, &[], value(rng));
        if name != "main" {
            symbol.linkage = linkage(rng, if self.files.len() == 1 { 8 } else { 2 });
        }
        let file = rng.usize(..self.files.len());
        self.files[file].push(symbol);
    }

    fn pick(&self, rng: &mut Rng, wanted: impl Fn(&Symbol) -> bool) -> (usize, usize) {
        let mut places = Vec::new();
        for (file, symbols) in self.files.iter().enumerate() {
            places.extend((0..symbols.len()).filter(|&n| wanted(&symbols[n])).map(|n| (file, n)));
        }
        rng.choice(places).expect("some functions always stay")
    }

    fn add_step(&mut self, rng: &mut Rng) {
        let (globals, functions): (Vec<_>, Vec<_>) =
            self.symbols().map(|symbol| symbol.name).partition(|name| is_global(name));
        let function = rng.choice(functions).expect("some functions always stay");
        let step = match (rng.u8(..16), rng.choice(globals)) {
            (0, _) => Step::Add(value(rng), value(rng)),
            (1 | 2, Some(global)) => Step::Load(global),
            (3, Some(global)) => Step::Store(global, value(rng)),
            (4..=6, _) => Step::Print(value(rng)),
            (7, _) if rng.bool() => Step::Escape(function),
            (7..=10, _) => Step::CallIf(function, value(rng)),
            _ => Step::Call(function, value(rng)),
        };
        let in_main = self.defines("main") && rng.u8(..5) == 0;
        let (file, index) =
            self.pick(rng, |symbol| !is_global(symbol.name) && (!in_main || symbol.name == "main"));
        let steps = &mut self.files[file][index].steps;
        steps.insert(rng.usize(..=steps.len()), step);
    }
}

/// Private but for one time in `rarity`.
fn linkage(rng: &mut Rng, rarity: u8) -> Linkage {
    match (rng.u8(..rarity), rng.u8(..3)) {
        (0, 0) => Linkage::Weak,
        (0, _) => Linkage::Public,
        _ => Linkage::Private,
    }
}

fn value(rng: &mut Rng) -> Value {
    match rng.u8(..6) {
        0 | 1 => Value::Number(rng.u8(..3)),
        2 => Value::Parameter,
        _ => Value::Back(rng.usize(1..3)),
    }
}
