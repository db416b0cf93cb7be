//! Runs the rules of `rules/advice`, and prices what they would cut.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::Explainer;
use crate::Error;
use crate::analysis::rules;
use crate::datalog::{Column, Source};
use crate::explain::graph::{Link, Node, Retention};
use crate::explain::{Advice, Cause, Saving, Size};
use crate::ir::{Kind, UseKind};
use crate::names::{demangled, printable};

macro_rules! advice_file {
    ($name:literal) => {
        Source {
            file: concat!("rules/advice/", $name),
            text: include_str!(concat!("../../../rules/advice/", $name)),
        }
    };
}

const INTERFACE: Source<'static> = advice_file!("interface.dl");

const BUILT_IN: &[Source<'static>] = &[
    advice_file!("asserts.dl"),
    advice_file!("division64.dl"),
    advice_file!("generic_copies.dl"),
    advice_file!("large_export.dl"),
    advice_file!("printf_float.dl"),
    advice_file!("rust_backtrace.dl"),
    advice_file!("rust_debug.dl"),
    advice_file!("rust_float.dl"),
    advice_file!("rust_panic.dl"),
    advice_file!("shared_section.dl"),
    advice_file!("soft_float.dl"),
    advice_file!("unread_global.dl"),
];

const RELATIONS: [&str; 6] = ["advice", "cuts", "cuts_use", "cuts_root", "drops", "blames"];

/// Each price takes a run of the rules over the whole program.
const MOST_OF_ONE_TOPIC: usize = 20;
const MOST_CAUSES: usize = 100;

/// What the rules say about one subject of one topic. Each set is named after its relation.
#[derive(Default)]
struct Proposal {
    saving: Wording,
    cuts: BTreeSet<Node>,
    cuts_use: BTreeSet<Link>,
    cuts_root: BTreeSet<Node>,
    drops: BTreeSet<Node>,
    blames: BTreeSet<Node>,
}

#[derive(Default)]
struct Wording {
    topic: String,
    title: String,
    subject: String,
    change: String,
}

impl Proposal {
    fn targets(&self) -> impl Iterator<Item = Node> {
        let named = self.cuts.iter().chain(&self.cuts_root).chain(&self.drops).copied();
        named.chain(self.cuts_use.iter().map(|link| link.to))
    }
}

impl Explainer<'_> {
    /// What could be saved by a flag or an edit, by the built-in advice and that in the user's rules.
    pub fn advise(&self) -> Result<Advice, Error> {
        let (unit, mut warnings) = (self.unit(), Vec::new());
        let mut topics = self.proposals(BUILT_IN)?;
        let own = self.first_engine().program();
        match own.relation("advice").map(|advice| own.columns(advice) == [Column::Text; 3]) {
            Some(true) => topics.extend(self.proposals(&self.snapshot.rule_files())?),
            Some(false) => {
                warnings.push("`advice` is left out: it needs three columns of text".into())
            }
            None => {}
        }

        let retention = Retention::new(self.graph(), self.sizes());
        for proposals in topics.iter_mut().filter(|it| it.len() > MOST_OF_ONE_TOPIC) {
            let estimate = |it: &Proposal| it.targets().map(|it| retention.of(it)).sum::<Size>();
            proposals.sort_by_cached_key(|proposal| Reverse(estimate(proposal).rank(unit)));
            let (topic, count) = (printable(&proposals[0].saving.topic), proposals.len());
            warnings.push(format!(
                "of {count} items of `{topic}`, only the {MOST_OF_ONE_TOPIC} largest are listed"
            ));
            proposals.truncate(MOST_OF_ONE_TOPIC);
        }
        let is_own = if topics.is_empty() { Vec::new() } else { self.ownership() };
        let priced = topics.into_par_iter().flatten().map(|it| self.saving(it, &is_own));
        let mut items = priced.collect::<Result<Vec<_>, _>>()?;
        items.retain(|item| item.price.bytes() > 0);
        items.sort_by_key(|item| Reverse(item.price.rank(unit)));
        let total = self.total(self.taking_room(self.all()));
        Ok(Advice { unit, total, items, warnings })
    }

    fn taking_room(&self, nodes: impl Iterator<Item = Node>) -> impl Iterator<Item = Node> {
        let is_linked = self.image().is_some_and(|image| image.flash.is_some());
        nodes.filter(move |&node| is_linked || self.is_live(node))
    }

    /// A list for each topic that has any.
    fn proposals(&self, files: &[Source<'_>]) -> Result<Vec<Vec<Proposal>>, Error> {
        let mut program = rules::with_user_rules([INTERFACE].iter().chain(files).copied())?;
        let relations = RELATIONS.map(|name| rules::derived(&program, name));
        program.restrict_to(&relations);
        let engine = &self.solve(Arc::new(program), |_| false)?.engine;
        let [advice, cuts, cuts_use, cuts_root, drops, blames] =
            relations.map(|it| engine.rows(it));
        let mut topics = BTreeMap::<_, BTreeMap<_, Proposal>>::new();
        let mut add = |row: &[u32], add: &dyn Fn(&mut Proposal, Node)| {
            let subjects = topics.entry(engine.text_of(row[0])).or_default();
            add(subjects.entry(engine.text_of(row[1])).or_default(), self.node_of(row[2]));
        };
        cuts.for_each(|row| add(row, &|it, node| _ = it.cuts.insert(node)));
        cuts_root.for_each(|row| add(row, &|it, node| _ = it.cuts_root.insert(node)));
        drops.for_each(|row| add(row, &|it, node| _ = it.drops.insert(node)));
        blames.for_each(|row| add(row, &|it, node| _ = it.blames.insert(node)));
        for row in cuts_use {
            let to = self.node_of(row[3]);
            add(row, &|it, from| it.cuts_use.extend(self.links_to(from, to)));
        }
        let mut advice: Vec<_> =
            advice.map(|row| [0, 1, 2].map(|at| engine.text_of(row[at]))).collect();
        advice.sort_unstable();
        let worded = |[topic, title, change]: [&str; 3]| {
            let word = |(subject, proposal): (&str, Proposal)| {
                let subject = demangled(subject).unwrap_or_else(|| subject.to_owned());
                let (topic, title, change) = (topic.into(), title.into(), change.into());
                Proposal { saving: Wording { topic, title, subject, change }, ..proposal }
            };
            Some(topics.remove(topic)?.into_iter().map(word).collect())
        };
        Ok(advice.into_iter().filter_map(worded).collect())
    }

    fn saving(&self, proposal: Proposal, is_own: &[bool]) -> Result<Saving, Error> {
        let Proposal { cuts, cuts_use, cuts_root, drops, .. } = &proposal;
        let mut change = self.hypothesis(cuts.iter().copied(), cuts_use.iter().copied());
        let root = |&node: &Node| (rules::ROOT, [self.id(node).raw()][..].into());
        change.retracted.extend(cuts_root.iter().map(root));
        let mut freed = BTreeSet::from_iter(self.freed_by(change)?);
        let causes = self.causes(&proposal, |node| is_own[node as usize] && !freed.contains(&node));
        freed.extend(self.taking_room(drops.iter().copied()));
        let (freed, price) = self.weighed(freed.into_iter().collect());
        let Wording { topic, title, subject, change } = proposal.saving;
        Ok(Saving { topic, title, subject, change, price, causes, freed })
    }

    /// The places that the rules blame, or else the nearest uses in code that `is_own` that lead to
    /// what is cut, or else the definitions of that.
    fn causes(&self, proposal: &Proposal, is_own: impl Fn(Node) -> bool) -> Vec<Cause> {
        let definition = |node| {
            let (symbol, location) = (self.symbol(node), self.locator(node).definition());
            Cause { symbol, location, uses: None, nodes: (node, None) }
        };
        if !proposal.blames.is_empty() {
            return proposal.blames.iter().copied().map(definition).take(MOST_CAUSES).collect();
        }
        let mut links = self.links_from_own(proposal, is_own);
        if links.is_empty() {
            return proposal.targets().map(definition).take(MOST_CAUSES).collect();
        }
        // One use links to both a definition and its declaration, and only the first link is shown.
        links.sort_by_key(|link| self.stands_for_another(link.to));
        let (mut stepper, mut places) = (self.stepper(), FxHashSet::default());
        let uses = links.into_iter().flat_map(|link| {
            stepper.places(link).into_iter().map(move |location| Cause {
                symbol: self.symbol(link.from),
                location,
                uses: Some(self.symbol(link.to)),
                nodes: (link.from, Some(link.to)),
            })
        });
        uses.filter(|cause| places.insert(cause.location.to_string())).take(MOST_CAUSES).collect()
    }

    /// Follows the graph back from what is cut, as far as the first symbols that are the user's.
    fn links_from_own(&self, proposal: &Proposal, is_own: impl Fn(Node) -> bool) -> Vec<Link> {
        // A call tells more than the strings that it is passed.
        let of_code = |link: &&Link| self.header(link.to).kind != Kind::Global;
        let (own, others): (Vec<Link>, Vec<Link>) =
            proposal.cuts_use.iter().filter(of_code).partition(|link| is_own(link.from));
        let ends = proposal.cuts.iter().copied().chain(others.iter().map(|link| link.from));
        let behind = self.graph().backwards(&Vec::from_iter(ends), &is_own, |_| Vec::new());
        let onward = behind.order.iter().flat_map(|&node| self.graph().incoming(node));
        let onward = onward.filter(|link| is_own(link.from) && link.kind != UseKind::Member);
        own.into_iter().chain(onward.copied()).collect()
    }
}
