//! Which arguments, results and globals nothing needs.

use std::sync::Arc;

use super::facts::Facts;
use super::stage::{Phase, extended};
use super::table::{Entry, Mentioners, Table};
use crate::analysis::links::Learned;
use crate::analysis::local::{Demands, Due};
use crate::analysis::{Draft, rules};
use crate::datalog::{Error, Relation};
use crate::ir::SymbolId;

#[derive(Clone)]
pub struct Need {
    pub facts: Facts,
    needed: Relation,
}

impl Default for Need {
    fn default() -> Self {
        Self {
            facts: Facts::new(rules::NEED.clone(), u64::MAX),
            needed: rules::derived(&rules::NEED, "needed"),
        }
    }
}

impl Phase for Need {
    type Facts = Demands;

    fn facts(draft: &Draft) -> Arc<Demands> {
        Arc::new(Demands::new(&draft.view()))
    }

    fn has_same_facts(old: &Draft, new: &Draft) -> bool {
        old.has_code_of(new) && old.learned().behaviour == new.learned().behaviour
    }

    fn update(
        &mut self,
        changed: &[Entry<Demands>],
        demands: &Table<Demands>,
        mentioners: &Mentioners,
    ) -> Result<Vec<SymbolId>, Error> {
        if changed.is_empty() {
            return Ok(Vec::new());
        }
        let (absent, mut differing) = (Demands::default(), Vec::new());
        for (symbol, old) in changed {
            let (old, new) = (
                old.as_deref().unwrap_or(&absent),
                demands.get(*symbol).map_or(&absent, |new| new),
            );
            self.facts.demand(new, old, true);
            self.facts.demand(old, new, false);
            differing.extend((old.optional != new.optional).then_some(*symbol));
        }
        self.facts.run()?;
        differing.extend(self.facts.changed(self.needed));
        differing.sort_unstable();
        differing.dedup();
        Ok(differing.into_iter().flat_map(|symbol| mentioners.with_itself(symbol)).collect())
    }

    fn teach(&self, draft: &Arc<Draft>, demands: &Table<Demands>) -> Option<Arc<Draft>> {
        let sealed = draft.learned().behaviour.iter().filter(|(_, known)| known.is_sealed);
        let news = sealed
            .filter_map(|&(symbol, _)| Some((symbol, demands.get(symbol)?)))
            .flat_map(|(symbol, demands)| demands.optional.iter().map(move |&port| (symbol, port)))
            .filter(|&(symbol, port)| {
                !self.facts.engine.contains(self.needed, &[symbol.raw(), port.0])
            });
        Some(match extended(&draft.learned().unneeded, news, |&cell| cell) {
            Some(unneeded) => Arc::new(
                draft
                    .knowing(Learned { unneeded, ..draft.learned().clone() })
                    .simplified(Due::all()),
            ),
            None => draft.clone(),
        })
    }
}
