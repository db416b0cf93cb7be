//! Which symbols are still reached, what their calls may do and give, and which of them escape.

use std::sync::Arc;

use super::facts::Facts;
use super::stage::{Phase, extended};
use super::table::{Entry, Mentioners, Table};
use crate::analysis::links::{Behaviour, Learned, Target, TargetFlags};
use crate::analysis::local::Due;
use crate::analysis::values::addresses;
use crate::analysis::{Draft, Level, Summary, local, rules};
use crate::datalog::{Error, Relation};
use crate::ir::{self, OpId, Opcode, SymbolId};

#[derive(Clone)]
pub struct Effects {
    pub facts: Facts,
    reach: Relation,
    escapes: Relation,
    effects: [(Relation, ir::Effects); 3],
}

impl Default for Effects {
    fn default() -> Self {
        let derived = |name| rules::derived(&rules::EFFECTS, name);
        Self {
            facts: Facts::new(rules::EFFECTS.clone(), u64::MAX),
            reach: derived("reach"),
            escapes: derived("escapes"),
            effects: [
                (derived("writes"), ir::Effects::WRITE | ir::Effects::TRAP),
                (derived("unwinds"), ir::Effects::UNWIND),
                (derived("diverges"), ir::Effects::DIVERGE),
            ],
        }
    }
}

impl Phase for Effects {
    type Facts = Summary;

    fn facts(draft: &Draft) -> Arc<Summary> {
        draft.summary.clone()
    }

    fn update(
        &mut self,
        changed: &[Entry<Summary>],
        summaries: &Table<Summary>,
        mentioners: &Mentioners,
    ) -> Result<Vec<SymbolId>, Error> {
        if changed.is_empty() {
            return Ok(Vec::new());
        }
        self.facts.summarise(changed, summaries, mentioners);
        self.facts.run()?;
        let seen_by_others = self.effects.iter().map(|effect| effect.0).chain([self.escapes]);
        let mut differing: Vec<_> =
            seen_by_others.flat_map(|relation| self.facts.changed(relation)).collect();
        let returns_another = |(symbol, old): &&Entry<Summary>| {
            returns(old.as_ref()) != returns(summaries.get(*symbol))
        };
        differing.extend(changed.iter().filter(returns_another).map(|entry| entry.0));
        differing.sort_unstable();
        differing.dedup();
        let stale = differing.into_iter().flat_map(|symbol| mentioners.with_itself(symbol));
        Ok(stale.chain(self.facts.changed(self.reach)).collect())
    }

    fn teach(&self, draft: &Arc<Draft>, summaries: &Table<Summary>) -> Option<Arc<Draft>> {
        let is_reached = self.facts.holds(self.reach, draft.links.own.id);
        is_reached.then(|| with_addresses(self.with_behaviour(draft), summaries))
    }
}

impl Effects {
    fn with_behaviour(&self, draft: &Arc<Draft>) -> Arc<Draft> {
        let links = &draft.links;
        let returned = draft.learned().addresses.iter().map(|(_, returned)| &returned.variable);
        let named = links.targets.iter().flatten().chain(returned).chain([&links.own]);
        let exact = named.filter(|target| target.is(TargetFlags::EXACT));
        let mut behaviour: Vec<_> =
            exact.map(|target| (target.id, self.behaviour(target.id))).collect();
        behaviour.retain(|&(symbol, known)| {
            let is_mentioned =
                |kind| draft.summary.references.binary_search(&(kind, symbol)).is_ok();
            let kinds = [ir::UseKind::Call, ir::UseKind::Load, ir::UseKind::Store];
            known != Behaviour::UNKNOWN
                && (symbol == links.own.id || kinds.into_iter().any(is_mentioned))
        });
        behaviour.sort_unstable_by_key(|entry| entry.0);
        behaviour.dedup();
        if behaviour.iter().all(|&(symbol, known)| draft.learned().behaviour(symbol) == known) {
            return draft.clone();
        }
        let taught = draft.knowing(Learned { behaviour, ..draft.learned().clone() });
        let taught_constants = !taught.learned().constants.is_empty();
        Arc::new(if frees_a_call(draft, &taught) {
            // A known result may have waited for its call to lose its effects.
            taught.simplified(if taught_constants { Due::all() } else { Due::SWEEP })
        } else {
            taught
        })
    }

    fn behaviour(&self, symbol: SymbolId) -> Behaviour {
        let found = self.effects.iter().filter(|effect| self.facts.holds(effect.0, symbol));
        Behaviour {
            effects: found.map(|effect| effect.1).collect(),
            is_sealed: !self.facts.holds(self.escapes, symbol),
        }
    }
}

fn returns(summary: Option<&Arc<Summary>>) -> Option<Target> {
    summary?.returns.as_deref().copied()
}

fn with_addresses(draft: Arc<Draft>, summaries: &Table<Summary>) -> Arc<Draft> {
    let news = addresses::foldable(&draft.view(), |callee| returns(summaries.get(callee)));
    match extended(&draft.learned().addresses, news.into_iter(), |entry| entry.0) {
        Some(addresses) => Arc::new(
            draft.knowing(Learned { addresses, ..draft.learned().clone() }).simplified(Due::all()),
        ),
        None => draft,
    }
}

/// Whether a call has lost all its effects, or the unwinding that something waits for.
fn frees_a_call(before: &Draft, after: &Draft) -> bool {
    let (before, after) = (before.view(), after.view());
    let is_freed = |op: OpId| {
        matches!(after.body.ops[op].opcode, Opcode::Call(_))
            && after.effects(op).is_empty()
            && !before.effects(op).is_empty()
    };
    after.blocks().any(|block| {
        after.ops(block).any(is_freed) || local::needless_catch(&after, block, Level::All).is_some()
    })
}
