//! Solves the constraints of a whole program, and states the classes that matter as facts.
//!
//! A class matters if it holds a table with slots or the targets of an indirect call, or if it leads
//! to one that does. The facts number those classes and their slots from 0.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::classes::{Class, Classes, Node};
use super::constraints::{Constraint, Constraints, Variable};
use crate::analysis::graph::lists::{Lists, NONE};
use crate::analysis::rules;
use crate::datalog::Relation;
use crate::ir::{OpId, SymbolId, Type};

/// What the facts are for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Interest {
    /// `rules/slots.dl`.
    Slots,
    /// Also `rules/calls.dl`, which asks of every function whether it has escaped.
    Calls,
}

/// What the indirect calls through one class may enter, unless the class leaks.
#[derive(Default, PartialEq)]
pub struct Callees {
    pub functions: Vec<SymbolId>,
    /// The class holds data too, so the analysis has lost track of what goes where.
    pub holds_data: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub struct CallSite {
    pub caller: SymbolId,
    pub op: OpId,
    pub signature: Type,
    pub class: u32,
}

#[derive(Default, PartialEq)]
pub struct PointsTo {
    /// Sorted.
    pub facts: Vec<(Relation, SmallVec<[u32; 3]>)>,
    /// Each table with a symbol that only its slots refer to. Sorted.
    pub slots: Vec<(SymbolId, SymbolId)>,
    /// Sorted by caller.
    pub calls: Vec<CallSite>,
    /// By class, for those that are called and, with [`Interest::Calls`], all that hold a function.
    pub callees: FxHashMap<u32, Callees>,
    /// The classes of the functions that run when the program ends.
    pub registered: Vec<u32>,
}

/// A symbol's constraints, with the number of its first variable.
#[derive(Clone, Copy)]
struct Member<'a> {
    symbol: SymbolId,
    constraints: &'a Constraints,
    first: Node,
}

impl Member<'_> {
    fn node(&self, variable: Variable) -> Node {
        variable.number(self.first)
    }
}

impl PointsTo {
    /// `all` is sorted by symbol, and `symbols` is above the number of any that is referred to.
    pub fn new(all: &[(SymbolId, &Constraints)], symbols: usize, interest: Interest) -> Self {
        let mut nodes = symbols as Node;
        let number = |&(symbol, constraints): &(SymbolId, _)| {
            let member = Member { symbol, constraints, first: nodes };
            nodes += member.constraints.variables;
            member
        };
        let members: Vec<_> = all.iter().map(number).collect();
        let mut classes = Classes::new(nodes as usize);
        members.iter().for_each(|member| solve(member, &mut classes));

        let numbers = vec![NONE; nodes as usize];
        let mut writer = FactWriter { classes, numbers, ..FactWriter::default() };
        members.iter().for_each(|member| writer.add_interests(member, interest));
        writer.add_ancestors();
        writer.parses_numbers = members.iter().any(|member| member.constraints.parses_numbers);
        members.iter().for_each(|member| writer.add_uses(member));
        let mut done = writer.done;
        done.facts.sort_unstable();
        done.facts.dedup();
        done.slots.sort_unstable();
        done.slots.dedup();
        done
    }

    pub fn calls_of(&self, caller: SymbolId) -> &[CallSite] {
        let rest = &self.calls[self.calls.partition_point(|call| call.caller < caller)..];
        &rest[..rest.partition_point(|call| call.caller == caller)]
    }
}

fn solve(member: &Member<'_>, classes: &mut Classes) {
    let node = |variable| member.node(variable);
    for &constraint in &member.constraints.list {
        match constraint {
            Constraint::Equal(a, b, offset) => classes.merge(node(a), node(b), offset),
            Constraint::Load { address, width, value }
            | Constraint::Store { address, width, value } => {
                classes.access(node(address), width, node(value))
            }
            Constraint::Pass { function, position, value } => {
                classes.pass(node(function), position, node(value))
            }
            Constraint::Derive(result, source) => classes.derive(node(result), node(source)),
            Constraint::Number(value) => classes.mark_number(node(value)),
            Constraint::Inspect(address) | Constraint::Register(address) => {
                classes.mark_used(node(address))
            }
            Constraint::HandOut(_) | Constraint::Print(_) => {}
        }
    }
    member.constraints.calls.iter().for_each(|call| classes.mark_used(node(call.callee)));
}

#[derive(Default)]
struct FactWriter {
    classes: Classes,
    /// By root, for the classes that matter.
    numbers: Vec<u32>,
    /// The roots of those whose ancestors have yet to be found.
    pending: Vec<Node>,
    /// The number of each field that is a slot, by its class's root and its start.
    slots: FxHashMap<(Node, i64), u32>,
    has_slots: Vec<bool>,
    parses_numbers: bool,
    done: PointsTo,
}

impl FactWriter {
    fn state(&mut self, relation: Relation, row: &[u32]) {
        self.done.facts.push((relation, row.into()));
    }

    fn next_number(&mut self) -> u32 {
        self.has_slots.push(false);
        self.has_slots.len() as u32 - 1
    }

    /// Makes the class of an address matter.
    fn number(&mut self, node: Node) -> u32 {
        let (root, _) = self.classes.find(node);
        if self.numbers[root as usize] == NONE {
            self.numbers[root as usize] = self.next_number();
            self.pending.push(root);
            if self.classes.class(root).is_some_and(Class::is_absolute) {
                self.state(rules::IS_ABSOLUTE, &[self.numbers[root as usize]]);
            }
        }
        self.numbers[root as usize]
    }

    fn number_callees(&mut self, node: Node) -> u32 {
        let (class, (root, _)) = (self.number(node), self.classes.find(node));
        let holds_data = self.classes.class(root).is_some_and(Class::holds_data);
        self.done.callees.entry(class).or_default().holds_data = holds_data;
        class
    }

    fn add_interests(&mut self, member: &Member<'_>, interest: Interest) {
        let (own, constraints) = (member.symbol, member.constraints);
        for slot in &constraints.slots {
            let (class, (root, distance)) = (self.number(own.raw()), self.classes.find(own.raw()));
            self.has_slots[class as usize] = true;
            for start in self.fields_at(root, distance + i64::from(slot.offset), slot.width) {
                let known = self.slots.get(&(root, start)).copied();
                let number = known.unwrap_or_else(|| self.next_number());
                self.slots.insert((root, start), number);
                self.state(rules::HAS_SLOT, &[class, number]);
                self.state(rules::HOLDS, &[own.raw(), number, slot.target.raw()]);
            }
            self.done.slots.push((own, slot.target));
        }
        for call in &constraints.calls {
            let class = self.number_callees(member.node(call.callee));
            let (op, signature) = (call.op, call.signature);
            self.done.calls.push(CallSite { caller: own, op, signature, class });
        }
        if interest == Interest::Calls && constraints.is_function {
            self.number_callees(own.raw());
        }
    }

    fn fields_at(&self, root: Node, distance: i64, width: crate::ir::Width) -> SmallVec<[i64; 2]> {
        self.classes.class(root).into_iter().flat_map(|it| it.fields_at(distance, width)).collect()
    }

    /// Makes every class matter that leads to one that does.
    fn add_ancestors(&mut self) {
        let from =
            |(root, class): (Node, &Class)| Vec::from_iter(class.successors().map(|it| (it, root)));
        let mut edges: Vec<_> = self.classes.iter().flat_map(from).collect();
        edges.iter_mut().for_each(|(to, _)| *to = self.classes.find(*to).0);
        let predecessors = Lists::new(self.numbers.len(), edges.iter().copied());
        while let Some(root) = self.pending.pop() {
            for &from in predecessors.get(root).iter().filter(|&&from| from != root) {
                let row = [self.number(from), self.number(root)];
                self.state(rules::LEADS_TO, &row);
            }
        }
    }

    fn add_uses(&mut self, member: &Member<'_>) {
        let own = member.symbol;
        if let Some((class, ..)) = self.locate(own.raw())
            && let Some(callees) = self.done.callees.get_mut(&class)
        {
            callees.holds_data |= !member.constraints.is_function;
            callees.functions.extend(member.constraints.is_function.then_some(own));
        }
        for &constraint in &member.constraints.list {
            let (Constraint::HandOut(address)
            | Constraint::Inspect(address)
            | Constraint::Print(address)
            | Constraint::Register(address)
            | Constraint::Load { address, .. }) = constraint
            else {
                continue;
            };
            let Some((class, root, distance)) = self.locate(member.node(address)) else { continue };
            match constraint {
                Constraint::Print(_) if !self.parses_numbers => {}
                Constraint::HandOut(_) | Constraint::Print(_) => {
                    self.state(rules::HANDS_OUT, &[own.raw(), class])
                }
                Constraint::Register(_) => self.done.registered.push(class),
                _ if !self.has_slots[class as usize] => {}
                Constraint::Load { width, .. } => {
                    for start in self.fields_at(root, distance, width) {
                        if let Some(&slot) = self.slots.get(&(root, start)) {
                            self.state(rules::READS, &[own.raw(), slot]);
                        }
                    }
                }
                _ => self.state(rules::READS, &[own.raw(), class]),
            }
        }
    }

    /// The number and root of an address's class, if that matters, and its distance from the root.
    fn locate(&mut self, node: Node) -> Option<(u32, Node, i64)> {
        let (root, distance) = self.classes.find(node);
        Some((self.numbers[root as usize], root, distance)).filter(|found| found.0 != NONE)
    }
}
