//! Gathers the answers about every symbol.

use super::Explainer;
use crate::analysis::map_all;
use crate::explain::graph::{Node, Retention};
use crate::explain::survey::{DeadParts, Effect, Fate, Outgoing, Survey, Surveyed};
use crate::explain::{DeadFilter, DeadMention, Edge, Grouping};
use crate::ir::Kind;

const QUOTED_PARTS: usize = 3;

impl Explainer<'_> {
    pub(crate) fn survey(&self) -> Survey {
        let retention = Retention::new(self.graph(), self.sizes());
        let (tree, labels) = (self.graph().avoiding(|_| false), self.labels());
        let mut dominators = vec![None; self.ids.len()];
        for &node in retention.preorder() {
            dominators[node as usize] = retention.dominator(node).and_then(|above| {
                if self.is_worth_listing(above) { Some(above) } else { dominators[above as usize] }
            });
        }
        let nodes: Vec<_> = self.all().collect();
        let symbols = map_all(&nodes, |&node| Surveyed {
            symbol: self.symbol(node),
            definition: self.locator(node).definition(),
            size: self.sizes()[node as usize],
            is_listed: self.is_worth_listing(node),
            exports: self.header(node).exports.iter().map(|it| it.name.to_string()).collect(),
            fate: match tree.found_by(node) {
                _ if !self.is_live(node) => Fate::Dead(labels.reason(node)),
                Some(link) => Fate::Reached(link.from),
                None => Fate::Root(self.stepper().arrival(node, None).into()),
            },
            dominator: dominators[node as usize],
            references: self.references_from(node),
            parts: self.dead_parts(node),
        });

        let (total, image) = (self.live_size(), self.image());
        let mut groupings = vec![Grouping::Crate, Grouping::File, Grouping::Library];
        groupings.extend((total.flash.is_some() || image.is_some()).then_some(Grouping::Section));
        let groupings = groupings.into_iter().map(|by| (by, self.shares(by, &retention))).collect();
        let is_lower_bound = self.retained_is_lower_bound();
        Survey { unit: self.unit(), total, image, is_lower_bound, symbols, groupings }
    }

    /// A live dispatcher is, since it can keep much alive.
    fn is_worth_listing(&self, node: Node) -> bool {
        match self.header(node).kind {
            Kind::Group => false,
            Kind::Dispatch => self.is_live(node),
            Kind::Declaration => !self.stands_for_another(node),
            _ => !self.is_spare_copy(node),
        }
    }

    fn references_from(&self, holder: Node) -> Vec<Outgoing> {
        let mut stepper = self.stepper();
        let holding = self.graph().outgoing(holder).iter().map(|&link| {
            let step = stepper.step(link);
            let effect = step.rule.map_or(Effect::Holds, |rule| Effect::ByRule(rule.into()));
            let needed = self.conditions(link).iter().map(|it| it.0).filter(|&it| self.is_live(it));
            let premises = needed.zip(step.premises).collect();
            Outgoing { to: link.to, edge: step.edge, location: step.location, effect, premises }
        });
        let mut idle = self.labels().graph.outgoing(holder).to_vec();
        idle.retain(|link| !(self.is_live(holder) && self.is_live(link.to)));
        let idle = idle.iter().zip(self.dead_mentions(holder, &idle)).map(|(link, mention)| {
            let effect = match mention.removed {
                Some(reason) => Effect::Removed(reason),
                None if mention.in_live_symbol || mention.edge == Edge::Inlined => Effect::Holds,
                None => Effect::InDeadSymbol,
            };
            let DeadMention { edge, location, .. } = mention;
            Outgoing { to: link.to, edge, location, effect, premises: Vec::new() }
        });
        holding.chain(idle).collect()
    }

    fn dead_parts(&self, node: Node) -> DeadParts {
        let mut parts = DeadParts::default();
        if self.is_live(node) && !self.is_spare_copy(node) {
            for item in self.dead_in(node, &DeadFilter::default()) {
                parts.size += item.size;
                *parts.reasons.entry(item.reason.to_string()).or_default() += 1;
                if item.text.is_some() && parts.first.len() < QUOTED_PARTS {
                    parts.first.push(item);
                }
            }
        }
        parts
    }
}
