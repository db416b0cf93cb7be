//! Which symbols the roots reach, by the built-in rules and a user's.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::facts::Facts;
use super::stage::Phase;
use super::table::{Entry, Mentioners, Table};
use crate::analysis::links::Links;
use crate::analysis::view::View;
use crate::analysis::{Draft, Summary, rules};
use crate::datalog::{Error, Relation};
use crate::ir::{SymbolId, UseKind};

#[derive(Clone)]
pub struct Reach {
    pub facts: Facts,
    reach: Relation,
    /// Later stages run the built-in rules alone, so they get what a user's rules added as facts.
    hands_on_additions: bool,
    additions: FxHashMap<SymbolId, Additions>,
}

#[derive(Clone, Default, PartialEq)]
struct Additions {
    is_root: bool,
    keeps: Vec<SymbolId>,
}

impl Reach {
    pub fn new(facts: Facts, hands_on_additions: bool) -> Self {
        let reach = rules::derived(&facts.program, "reach");
        Self { facts, reach, hands_on_additions, additions: FxHashMap::default() }
    }

    fn find_additions(&self, summaries: &Table<Summary>) -> FxHashMap<SymbolId, Additions> {
        let mut additions = FxHashMap::<_, Additions>::default();
        for root in self.facts.engine.rows(rules::ROOT).map(|row| SymbolId::from_raw(row[0])) {
            if summaries.get(root).is_some_and(|summary| !summary.is_root) {
                additions.entry(root).or_default().is_root = true;
            }
        }
        for (kind, relation) in rules::MENTIONS {
            for row in self.facts.engine.rows(relation) {
                let (from, to) = (SymbolId::from_raw(row[0]), SymbolId::from_raw(row[1]));
                if summaries
                    .get(from)
                    .is_some_and(|summary| summary.references.binary_search(&(kind, to)).is_err())
                {
                    additions.entry(from).or_default().keeps.push(to);
                    if kind == UseKind::Member {
                        additions.entry(to).or_default().keeps.push(from);
                    }
                }
            }
        }
        additions.values_mut().for_each(|added| added.keeps.sort_unstable());
        additions
    }
}

impl Phase for Reach {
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
        self.facts.summarise(changed, summaries, mentioners);
        self.facts.run()?;
        let mut stale: Vec<_> = self.facts.changed(self.reach).collect();
        if self.hands_on_additions {
            let (old, new) = (std::mem::take(&mut self.additions), self.find_additions(summaries));
            stale.extend(
                old.keys().chain(new.keys()).filter(|symbol| old.get(symbol) != new.get(symbol)),
            );
            self.additions = new;
        }
        Ok(stale)
    }

    fn teach(&self, draft: &Arc<Draft>, _: &Table<Summary>) -> Option<Arc<Draft>> {
        let own = draft.links.own.id;
        self.facts.holds(self.reach, own).then(|| {
            let Some(Additions { is_root, keeps }) = self.additions.get(&own).cloned() else {
                return draft.clone();
            };
            let (is_root, is_open) =
                (is_root || draft.links.is_root, is_root || draft.links.is_open);
            let links =
                Links { is_root, is_open, keeps: keeps.into(), ..Links::clone(&draft.links) };
            let summary = Arc::new(Summary::new(&View::new(
                &draft.body,
                &links,
                draft.learned(),
                &draft.plan,
            )));
            Arc::new(Draft { links: Arc::new(links), summary, ..Draft::clone(draft) })
        })
    }
}
