//! What a symbol gives to the ports of others, and to its own.

use super::circuit::{Board, Circuit, VARYING, Wire};
use super::wiring::{Ports, Wiring};
use crate::analysis::links::{Cell, Port, TargetFlags};
use crate::analysis::local::Flow;
use crate::analysis::local::pointers::{Access, Place, Pointers};
use crate::analysis::references::{self, Site};
use crate::analysis::view::View;
use crate::ir::{Body, BodyFlags, Opcode};

/// A value for a port, if control gets to where it is given.
type Gift = (Cell, Wire, Wire);

impl Circuit {
    pub fn new(view: &View<'_>) -> Self {
        let mut gifts = Vec::new();
        let mut board = if !view.body.has_code() || view.body.flags.contains(BodyFlags::FROZEN) {
            let pointers = Pointers::new(view);
            references::for_each(view, &pointers, |site| gifts.extend(reaches(&site, VARYING)));
            let results = (0..view.body.results as usize).map(Port::result);
            gifts.extend(results.map(|port| ((view.links.own.id, port), VARYING, VARYING)));
            Board::default()
        } else {
            let flow = Flow::new(view);
            let mut wiring = Wiring::new(view, &flow, Ports::Inputs);
            references::for_each(view, &flow.pointers, |site| {
                gifts.extend(reaches(
                    &site,
                    site.block.map_or(VARYING, |block| wiring.blocks[block]),
                ));
            });
            give_values(view, &flow, &mut wiring, &mut gifts);
            wiring.board
        };
        let runs = open_ports(view, &mut board);
        gifts.sort_unstable();
        gifts.dedup();
        for to_cell in gifts.chunk_by(|a, b| a.0 == b.0) {
            let cell @ (receiver, port) = to_cell[0].0;
            let mut wires: Vec<_> =
                to_cell.iter().map(|&(_, control, value)| board.guard(control, value)).collect();
            let given = board.join(&mut wires, false);
            // Only a caller that runs reads a result. Unguarded, it survives the loss of one caller.
            let is_own_result =
                receiver == view.links.own.id && !port.is_inward() && port != Port::CONTENTS;
            let given = if is_own_result { given } else { board.guard(runs, given) };
            board.output(cell, given);
        }
        board.without_idle_gates().finish()
    }
}

fn reaches(site: &Site, control: Wire) -> Option<Gift> {
    let port = if site.exposes { Port::ESCAPES } else { Port::RUNS };
    (!site.is_open).then_some(((site.target, port), control, VARYING))
}

fn give_values(view: &View<'_>, flow: &Flow, wiring: &mut Wiring<'_>, gifts: &mut Vec<Gift>) {
    let own = view.links.own;
    for op in view.all_ops() {
        let (receiver, port, skipped): (_, fn(usize) -> Port, _) = match view.body.ops[op].opcode {
            Opcode::Return => (Some(&own), Port::result, 0),
            Opcode::Call(_) => {
                (view.callee(op).filter(|it| !it.is(TargetFlags::OPEN)), Port::argument, 1)
            }
            _ => continue,
        };
        if let Some(receiver) = receiver.filter(|receiver| receiver.is(TargetFlags::EXACT)) {
            let control = wiring.blocks[view.body.ops[op].block];
            let given = view.operands(op).filter(|&(position, _)| position >= skipped);
            gifts.extend(given.map(|(position, value)| {
                ((receiver.id, port(position - skipped)), control, wiring.value(value))
            }));
        }
    }
    for write in flow.pointers.uses.iter().filter(|found| found.access == Access::Write) {
        if let (Some(op), Place::Symbol(mention)) = (write.op, write.pointer.place)
            && let Some(global) =
                view.mentioned(mention).filter(|global| global.is(TargetFlags::EXACT))
        {
            let stored = view.operand(op, 1).filter(|_| flow.pointers.is_whole(view, op));
            let value = stored.map_or(VARYING, |stored| wiring.value(stored));
            gifts.push((
                (global.id, Port::CONTENTS),
                wiring.blocks[view.body.ops[op].block],
                value,
            ));
        }
    }
}

/// Wires up what follows from the symbol escaping, and returns whether its body runs.
fn open_ports(view: &View<'_>, board: &mut Board) -> Wire {
    let own = view.links.own;
    let escapes = if view.links.is_open { VARYING } else { board.input((own.id, Port::ESCAPES)) };
    if own.is(TargetFlags::GLOBAL | TargetFlags::EXACT) {
        let initial = board.fixed(view.links.initial.clone().into());
        board.output((own.id, Port::CONTENTS), initial);
        if !own.is(TargetFlags::IMMUTABLE) {
            board.output((own.id, Port::CONTENTS), escapes);
        }
    }
    if view.links.is_open {
        return VARYING;
    }
    if view.body.has_code() {
        view.params(Body::ENTRY)
            .for_each(|(position, _)| board.output((own.id, Port::argument(position)), escapes));
    }
    let mut reasons = vec![escapes, board.input((own.id, Port::RUNS))];
    board.join(&mut reasons, false)
}
