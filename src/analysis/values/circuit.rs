//! A function reduced to how its constants and branches depend on other symbols' ports.
//!
//! Most values are plainly varying and get no gate, so a circuit is far smaller than its body.

use std::iter::zip;

use smallvec::{SmallVec, smallvec};

use super::arithmetic::Arithmetic;
use super::lattice::Lattice;
use crate::analysis::graph::{Lists, NONE};
use crate::analysis::links::{Cell, lookup};
use crate::ir::Constant;

/// A gate's output, by the gate's position.
pub type Wire = u32;
pub const UNKNOWN: Wire = 0;
pub const VARYING: Wire = 1;

/// Every gate is monotone, which makes the fixpoint independent of the order of work.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Gate {
    Fixed(Lattice),
    Input,
    /// Of all the wires that list it as a user.
    Join,
    /// The value, once the control wire may run.
    Guard {
        control: Wire,
        value: Wire,
    },
    Compute(Arithmetic, [Wire; 2]),
    Select([Wire; 3]),
    /// The position of the edge that a terminator takes.
    Pick(Wire, Box<Cases>),
    /// Whether the edge at this position may be taken.
    Taken {
        pick: Wire,
        position: u32,
    },
    Output(Cell, Wire),
}

/// `None` stands for an edge that the terminator cannot be cut down to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cases {
    pub listed: Vec<(Constant, Option<u32>)>,
    pub otherwise: Option<u32>,
}

impl Gate {
    pub fn inputs(&self) -> impl Iterator<Item = Wire> + use<> {
        let (wires, count) = match *self {
            Self::Fixed(_) | Self::Input | Self::Join => ([0; 3], 0),
            Self::Pick(wire, _) | Self::Taken { pick: wire, .. } | Self::Output(_, wire) => {
                ([wire; 3], 1)
            }
            Self::Guard { control: a, value: b } | Self::Compute(_, [a, b]) => ([a, b, 0], 2),
            Self::Select(wires) => (wires, 3),
        };
        wires.into_iter().take(count)
    }

    fn inputs_mut(&mut self) -> [Option<&mut Wire>; 3] {
        match self {
            Self::Fixed(_) | Self::Input | Self::Join => [None, None, None],
            Self::Pick(wire, _) | Self::Taken { pick: wire, .. } | Self::Output(_, wire) => {
                [Some(wire), None, None]
            }
            Self::Guard { control: a, value: b } | Self::Compute(_, [a, b]) => {
                [Some(a), Some(b), None]
            }
            Self::Select(wires) => wires.each_mut().map(Some),
        }
    }

    pub fn evaluate<'a>(&self, read: impl Fn(Wire) -> &'a Lattice) -> Lattice {
        use Lattice::{Constant as Known, Unknown, Varying};
        match self {
            Self::Fixed(value) => value.clone(),
            Self::Input | Self::Join => Unknown,
            Self::Output(_, wire) => read(*wire).clone(),
            Self::Guard { control, value } => {
                read(if *read(*control) == Unknown { UNKNOWN } else { *value }).clone()
            }
            Self::Compute(arithmetic, [a, b]) => {
                let (a, b, absorbing) = (read(*a), read(*b), arithmetic.absorbing());
                match (a, b) {
                    _ if absorbing.is_some()
                        && [a, b].iter().any(|x| x.constant() == absorbing.as_ref()) =>
                    {
                        absorbing.into()
                    }
                    (Known(a), Known(b)) => arithmetic.fold(a, b).into(),
                    (Varying, Unknown) | (Unknown, Varying) if absorbing.is_some() => Unknown,
                    (Varying, _) | (_, Varying) => Varying,
                    _ => Unknown,
                }
            }
            Self::Select([condition, chosen, other]) => match read(*condition) {
                Unknown => Unknown,
                Known(Constant::Int(0)) => read(*other).clone(),
                Known(Constant::Int(_)) => read(*chosen).clone(),
                _ => {
                    let mut either = read(*chosen).clone();
                    either.join(read(*other));
                    either
                }
            },
            Self::Pick(key, cases) => match read(*key) {
                Unknown => Unknown,
                Known(key @ (Constant::Int(_) | Constant::Wide(_))) => {
                    let position = cases
                        .listed
                        .iter()
                        .find(|case| case.0 == *key)
                        .map_or(cases.otherwise, |case| case.1);
                    position.map(|position| Constant::Int(position.into())).into()
                }
                _ => Varying,
            },
            Self::Taken { pick, position } => match read(*pick) {
                Varying => Varying,
                Known(Constant::Int(picked)) if *picked == u64::from(*position) => Varying,
                _ => Unknown,
            },
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Circuit {
    pub(super) gates: Vec<Gate>,
    pub(super) users: Lists<Wire>,
    /// Sorted.
    pub(super) inputs: Vec<(Cell, Wire)>,
}

impl Circuit {
    pub fn inputs(&self) -> &[(Cell, Wire)] {
        &self.inputs
    }

    pub fn input(&self, cell: Cell) -> Option<Wire> {
        lookup(&self.inputs, cell).copied()
    }

    pub fn outputs(&self) -> impl Iterator<Item = Cell> {
        self.gates.iter().filter_map(|gate| match gate {
            Gate::Output(cell, _) => Some(*cell),
            _ => None,
        })
    }
}

type Risen = SmallVec<[Wire; 32]>;

/// The values on a circuit's wires, for the inputs so far.
pub struct Signals(Vec<Lattice>);

impl Signals {
    /// `output` hears of each rise of an output.
    pub fn new(circuit: &Circuit, output: &mut impl FnMut(Cell, &Lattice)) -> Self {
        let mut signals = Self(vec![Lattice::Unknown; circuit.gates.len()]);
        let mut risen = Risen::new();
        for (gate, wire) in circuit.gates.iter().zip(0..) {
            if let Gate::Fixed(value) = gate {
                signals.0[wire as usize] = value.clone();
                risen.push(wire);
            }
        }
        signals.spread(circuit, risen, output);
        signals
    }

    pub fn get(&self, wire: Wire) -> &Lattice {
        &self.0[wire as usize]
    }

    pub fn raise(
        &mut self,
        circuit: &Circuit,
        input: Wire,
        value: &Lattice,
        output: &mut impl FnMut(Cell, &Lattice),
    ) {
        if self.0[input as usize].join(value) {
            self.spread(circuit, smallvec![input], output);
        }
    }

    fn spread(
        &mut self,
        circuit: &Circuit,
        mut risen: Risen,
        output: &mut impl FnMut(Cell, &Lattice),
    ) {
        while let Some(wire) = risen.pop() {
            for &user in circuit.users.get(wire) {
                let gate = &circuit.gates[user as usize];
                let value = match gate {
                    _ if *self.get(user) == Lattice::Varying => continue,
                    Gate::Join => self.get(wire).clone(),
                    _ => gate.evaluate(|wire| self.get(wire)),
                };
                if self.0[user as usize].join(&value) {
                    match gate {
                        Gate::Output(cell, _) => output(*cell, self.get(user)),
                        _ => risen.push(user),
                    }
                }
            }
        }
    }
}

/// Makes gates, but none whose output is already settled.
pub struct Board {
    gates: Vec<Gate>,
    connections: Vec<(Wire, Wire)>,
    inputs: rustc_hash::FxHashMap<Cell, Wire>,
}

impl Default for Board {
    fn default() -> Self {
        let gates = vec![Gate::Fixed(Lattice::Unknown), Gate::Fixed(Lattice::Varying)];
        Self { gates, connections: Vec::new(), inputs: Default::default() }
    }
}

impl Board {
    fn push(&mut self, gate: Gate) -> Wire {
        let wire = self.gates.len() as Wire;
        self.connections.extend(gate.inputs().map(|input| (input, wire)));
        self.gates.push(gate);
        wire
    }

    fn settled(&self, wire: Wire) -> Option<&Lattice> {
        match &self.gates[wire as usize] {
            Gate::Fixed(value) => Some(value),
            _ => None,
        }
    }

    pub fn fixed(&mut self, value: Lattice) -> Wire {
        match value {
            Lattice::Unknown => UNKNOWN,
            Lattice::Varying => VARYING,
            Lattice::Constant(_) => self.push(Gate::Fixed(value)),
        }
    }

    pub fn input(&mut self, cell: Cell) -> Wire {
        let next = self.gates.len() as Wire;
        let wire = *self.inputs.entry(cell).or_insert(next);
        if wire == next {
            self.push(Gate::Input);
        }
        wire
    }

    pub fn output(&mut self, cell: Cell, wire: Wire) {
        if wire != UNKNOWN {
            self.push(Gate::Output(cell, wire));
        }
    }

    pub fn gate(&mut self, gate: Gate) -> Wire {
        if gate.inputs().all(|wire| self.settled(wire).is_some()) {
            let value = gate.evaluate(|wire| self.settled(wire).unwrap_or(&Lattice::Unknown));
            self.fixed(value)
        } else {
            self.push(gate)
        }
    }

    pub fn guard(&mut self, control: Wire, value: Wire) -> Wire {
        match (control, value) {
            (VARYING, wire) | (wire, VARYING) => wire,
            (UNKNOWN, _) | (_, UNKNOWN) => UNKNOWN,
            _ => self.push(Gate::Guard { control, value }),
        }
    }

    /// With `is_open`, the result is [`VARYING`] or takes further wires through [`Board::connect`].
    pub fn join(&mut self, wires: &mut Vec<Wire>, is_open: bool) -> Wire {
        wires.retain(|&wire| wire != UNKNOWN);
        wires.dedup();
        let mut settled = Lattice::Unknown;
        wires
            .iter()
            .filter_map(|&wire| self.settled(wire))
            .for_each(|value| _ = settled.join(value));
        let join = match wires[..] {
            _ if settled == Lattice::Varying => VARYING,
            [] if !is_open => UNKNOWN,
            [wire] if !is_open => wire,
            _ => {
                let join = self.push(Gate::Join);
                wires.iter().for_each(|&wire| self.connect(wire, join));
                join
            }
        };
        wires.clear();
        join
    }

    pub fn connect(&mut self, wire: Wire, join: Wire) {
        if join != VARYING {
            self.connections.push((wire, join));
        }
    }

    /// Keeps the inputs, and the gates that some output depends on. The wires get new numbers.
    pub fn without_idle_gates(mut self) -> Self {
        let sources = self.connections.iter().map(|&(wire, user)| (user, wire));
        let sources = Lists::new(self.gates.len(), sources);
        let is_port =
            |wire: &Wire| matches!(self.gates[*wire as usize], Gate::Input | Gate::Output(..));
        let ports = (0..self.gates.len() as Wire).filter(is_port);
        let mut pending: Vec<_> = [UNKNOWN, VARYING].into_iter().chain(ports).collect();
        let mut numbers = vec![NONE; self.gates.len()];
        while let Some(wire) = pending.pop() {
            if std::mem::replace(&mut numbers[wire as usize], 0) == NONE {
                pending.extend(sources.get(wire));
            }
        }
        let kept = numbers.iter_mut().filter(|number| **number != NONE);
        let count = kept.zip(0..).map(|(number, next)| *number = next).count();
        let renumber = |wire: &mut Wire| *wire = numbers[*wire as usize];
        let mut gates = Vec::with_capacity(count);
        for (mut gate, _) in zip(self.gates, &numbers).filter(|(_, number)| **number != NONE) {
            gate.inputs_mut().into_iter().flatten().for_each(renumber);
            gates.push(gate);
        }
        self.inputs.values_mut().for_each(renumber);
        self.connections.retain_mut(|(wire, user)| {
            [wire, &mut *user].into_iter().for_each(renumber);
            *user != NONE
        });
        Self { gates, ..self }
    }

    pub fn finish(self) -> Circuit {
        let mut inputs: Vec<_> = self.inputs.into_iter().collect();
        inputs.sort_unstable();
        Circuit {
            users: Lists::new(self.gates.len(), self.connections.iter().copied()),
            gates: self.gates,
            inputs,
        }
    }
}
