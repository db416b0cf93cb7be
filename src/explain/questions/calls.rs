//! The relations about single calls: where they stand, what they pass, and where their results go.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::facts::{Cell, place};
use super::{Explainer, cached};
use crate::Error;
use crate::analysis::local::pointers::{Base, Pointers};
use crate::analysis::local::value_flow::ValueFlow;
use crate::analysis::view::View;
use crate::analysis::{map_all, rules};
use crate::datalog::Relation;
use crate::explain::Location;
use crate::explain::graph::Node;
use crate::ir::{ArgumentValue, Kind, Offset, OpId, Opcode, UseKind, ValueId};

/// Its position among all the sites is its value in a relation.
pub struct CallSite {
    holder: Node,
    offset: usize,
    op: Option<OpId>,
    callee: Callee,
    location: OnceLock<Location>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Callee {
    Direct(Node),
    /// The symbol that stands for the entries of a table.
    Dispatch(Node),
    Pointer,
}

/// The sites of one function, each with its position among all.
type Sites<'s> = [(usize, &'s CallSite)];

impl Explainer<'_> {
    /// In the order of the text.
    fn call_sites(&self) -> &[CallSite] {
        let find = || self.each(|node| self.call_sites_in(node)).into_iter().flatten().collect();
        cached::<Vec<_>>(&self.call_sites, find)
    }

    fn call_sites_in(&self, holder: Node) -> Vec<CallSite> {
        let (view, spans) = (self.state_of(holder).view(), &self.lowered(holder).spans);
        let is_function = self.header(holder).kind == Kind::Function;
        let mut found = Vec::new();
        for mention in self.mentions_in(holder, &view) {
            let callee = match mention.kind {
                UseKind::Call => Callee::Direct(mention.to),
                UseKind::MayCall if is_function => Callee::Dispatch(mention.to),
                _ => continue,
            };
            found.push((mention.op, callee, mention.offset));
        }
        let is_indirect = |&op: &OpId| {
            matches!(view.body.ops[op].opcode, Opcode::Call(_)) && view.named_callee(op).is_none()
        };
        let ops = view.all_ops().filter(is_indirect).map(|op| (Some(op), spans.ops[op].start));
        let others = spans.indirect_calls.iter().map(|&at| (None, at));
        found.extend(ops.chain(others).map(|(op, at)| (op, Callee::Pointer, at as usize)));
        found.sort_unstable();
        found.dedup_by(|a, b| a.0.is_some() && a.0 == b.0);
        found.sort_by_key(|&(.., offset)| offset);
        let site = |(op, callee, offset)| CallSite {
            holder,
            offset,
            op,
            callee,
            location: OnceLock::new(),
        };
        found.into_iter().map(site).collect()
    }

    /// Places all the sites of a function at once, since that goes through its text.
    pub(super) fn site_location(&self, site: u32) -> &Location {
        let (all, site) = (self.call_sites(), &self.call_sites()[site as usize]);
        cached(&site.location, || {
            let locator = self.locator(site.holder);
            let rest = all[all.partition_point(|it| it.holder < site.holder)..].iter();
            for other in rest.take_while(|it| it.holder == site.holder) {
                other.location.get_or_init(|| locator.at(other.offset));
            }
            locator.at(site.offset)
        })
    }

    pub(super) fn description_of_calls(&self, relation: Relation) -> Result<Vec<Vec<Cell>>, Error> {
        use Cell::{Site, Symbol};
        let sites: Vec<_> = self.call_sites().iter().enumerate().collect();
        if relation == rules::INDIRECT_TARGET {
            return self.indirect_targets(&sites);
        }
        let row = |&(number, site): &(usize, &CallSite)| match (relation, site.callee) {
            (rules::CALL_SITE, Callee::Direct(callee)) => {
                Some(vec![Site(number), Symbol(site.holder), Symbol(callee)])
            }
            (rules::INDIRECT_CALL, Callee::Dispatch(_) | Callee::Pointer) => {
                Some(vec![Site(number), Symbol(site.holder)])
            }
            (rules::SITE_SOURCE, _) => {
                let source = self.site_location(number as u32).source.clone()?;
                Some([Site(number)].into_iter().chain(place(source)).collect())
            }
            _ => None,
        };
        let by_function: Vec<_> = sites.chunk_by(|a, b| a.1.holder == b.1.holder).collect();
        let rows = map_all(&by_function, |&sites| match relation {
            rules::ARGUMENT | rules::INTEGER_ARGUMENT => {
                let mut rows = self.arguments(sites);
                rows.retain(|row| matches!(row[2], Symbol(_)) == (relation == rules::ARGUMENT));
                rows
            }
            rules::FLOWS => self.flows(sites),
            _ => sites.iter().filter_map(row).collect(),
        });
        Ok(rows.into_iter().flatten().collect())
    }

    fn indirect_targets(&self, sites: &Sites<'_>) -> Result<Vec<Vec<Cell>>, Error> {
        let (mut rows, mut count) = (Vec::new(), 0);
        for &(number, site) in sites {
            let targets = match site.callee {
                Callee::Direct(_) => continue,
                Callee::Dispatch(table) => {
                    let listed = self.state_of(table).summary.references.iter();
                    let listed = listed.map(|&(_, target)| self.nodes[target]);
                    let is_callable = |kind| matches!(kind, Kind::Function | Kind::Import);
                    listed.filter(|&it| is_callable(self.header(it).kind)).collect()
                }
                Callee::Pointer => {
                    let calls = self.possible_calls()?.of(self.id(site.holder));
                    let rest = calls[calls.partition_point(|call| call.op < site.op)..].iter();
                    self.targets_of(rest.take_while(|call| call.op == site.op))?
                }
            };
            self.count_rows(&mut count, targets.len(), "indirect_target")?;
            rows.extend(targets.into_iter().map(|it| vec![Cell::Site(number), Cell::Symbol(it)]));
        }
        Ok(rows)
    }

    /// The addresses and the integers that one function's calls pass.
    fn arguments(&self, sites: &Sites<'_>) -> Vec<Vec<Cell>> {
        let holder = sites[0].1.holder;
        let view = self.state_of(holder).view();
        let (pointers, mut rows) = (Pointers::new(&view), Vec::new());
        let mut add = |site: usize, position: usize, value: Option<Cell>| {
            rows.extend(value.map(|it| vec![Cell::Site(site), Cell::Integer(position as i64), it]));
        };
        for (op, site) in by_operation(sites) {
            // The arguments that the plan drops count too, since the source passes them.
            let is_call = matches!(view.body.ops[op].opcode, Opcode::Call(_));
            let values = (1..).map_while(|position| view.operand(op, position).filter(|_| is_call));
            for (position, value) in values.enumerate() {
                add(site, position, self.constant(&view, &pointers, value));
            }
        }
        for argument in self.snapshot.call_arguments(self.id(holder)) {
            let found = sites.binary_search_by_key(&(argument.at as usize), |it| it.1.offset);
            let Ok(found) = found else { continue };
            let value = match argument.value {
                ArgumentValue::Integer(bits) => Some(Cell::Integer(bits as i64)),
                ArgumentValue::Address(slot) => {
                    view.links.targets[slot].map(|target| Cell::Symbol(self.nodes[target.id]))
                }
            };
            add(sites[found].0, argument.position as usize, value);
        }
        rows
    }

    fn constant(&self, view: &View<'_>, pointers: &Pointers, value: ValueId) -> Option<Cell> {
        match pointers.of(value).map(|pointer| (pointer.base, pointer.offset)) {
            Some((Base::Symbol(address), Offset::ZERO)) => {
                Some(Cell::Symbol(self.nodes[view.symbol(address)?.id]))
            }
            _ => {
                // A single bit is a truth value, which has no sign.
                let width = view.body.values[value].ty.int_width()?.max(2);
                view.literal(value)?.signed(width)?.try_into().ok().map(Cell::Integer)
            }
        }
    }

    fn flows(&self, sites: &Sites<'_>) -> Vec<Vec<Cell>> {
        let view = self.state_of(sites[0].1.holder).view();
        let (flow, numbers) = (ValueFlow::new(&view), FxHashMap::from_iter(by_operation(sites)));
        let mut rows = Vec::new();
        for (op, from) in by_operation(sites) {
            for (call, position) in flow.arguments_fed_by(op) {
                let row =
                    |&to| vec![Cell::Site(from), Cell::Site(to), Cell::Integer(position.into())];
                rows.extend(numbers.get(&call).map(row));
            }
        }
        rows
    }
}

fn by_operation(sites: &Sites<'_>) -> impl Iterator<Item = (OpId, usize)> {
    sites.iter().filter_map(|&(number, site)| Some((site.op?, number)))
}
