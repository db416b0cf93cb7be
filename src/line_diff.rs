//! Which lines differ between two texts, by Bram Cohen's patience diff.
//!
//! Lines that occur once in each text are anchors, and the gaps between them are compared on all
//! cores. A pruned file keeps the order of its lines, so the gaps are small and the time is linear.

use std::ops::Range;

use memchr::{memchr, memchr_iter, memrchr};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use similar::{Algorithm, DiffOp};

/// In a larger gap only a sample of the lines may be anchors, so that their table fits the cache.
const SAMPLED_FROM_BYTES: usize = 1 << 20;
/// The sample is the lines whose lengths are multiples of this.
const SAMPLING: usize = 16;
/// How often a gap is divided at anchors, before Myers's algorithm takes what is left.
const MAX_DEPTH: usize = 6;

/// Whole lines of the old text, and those that take their place. Both are in bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// A line that both texts have: where it starts in each, and its length.
type Match = (usize, usize, usize);

/// In the order of the texts, with at least one common line between any two.
pub fn edits(old: &[u8], new: &[u8]) -> Vec<Edit> {
    Texts { old, new }.compare(Edit { old: 0..old.len(), new: 0..new.len() }, 0)
}

/// The lines in some bytes of a text, each with its offset and its line end.
pub fn lines(text: &[u8], bytes: Range<usize>) -> impl Iterator<Item = (usize, &[u8])> {
    let Range { mut start, end } = bytes;
    let ends = memchr_iter(b'\n', &text[start..end]).map(move |at| bytes.start + at + 1);
    ends.chain([end]).filter_map(move |end| {
        let start = std::mem::replace(&mut start, end);
        (start < end).then(|| (start, &text[start..end]))
    })
}

struct Texts<'a> {
    old: &'a [u8],
    new: &'a [u8],
}

impl Texts<'_> {
    fn compare(&self, gap: Edit, depth: usize) -> Vec<Edit> {
        let gap = self.without_common_ends(gap);
        if gap.old.is_empty() || gap.new.is_empty() {
            return Vec::from_iter((gap.old.len() + gap.new.len() > 0).then_some(gap));
        }
        let samplings =
            [SAMPLING, 1].into_iter().skip(usize::from(gap.old.len() < SAMPLED_FROM_BYTES));
        let mut attempts = samplings.filter(|_| depth < MAX_DEPTH).map(|it| self.anchors(&gap, it));
        match attempts.find(|anchors| !anchors.is_empty()) {
            Some(anchors) => {
                let gaps = between(&gap, &anchors).into_par_iter().with_min_len(64);
                gaps.flat_map_iter(|gap| self.compare(gap, depth + 1)).collect()
            }
            None => between(&gap, &self.common_lines(&gap)),
        }
    }

    fn without_common_ends(&self, Edit { old, new }: Edit) -> Edit {
        let (before, after) = (&self.old[old.clone()], &self.new[new.clone()]);
        if before == after {
            return Edit { old: old.end..old.end, new: new.end..new.end };
        }
        let same = before.iter().zip(after).take_while(|(a, b)| a == b).count();
        let prefix = memrchr(b'\n', &before[..same]).map_or(0, |at| at + 1);
        let (before, after) = (&before[prefix..], &after[prefix..]);
        let same = before.iter().rev().zip(after.iter().rev()).take_while(|(a, b)| a == b).count();
        let starts_a_line =
            |text: &[u8]| text[..text.len() - same].last().is_none_or(|&it| it == b'\n');
        let suffix = if starts_a_line(before) && starts_a_line(after) {
            same
        } else {
            memchr(b'\n', &before[before.len() - same..]).map_or(0, |at| same - at - 1)
        };
        Edit {
            old: old.start + prefix..old.end - suffix,
            new: new.start + prefix..new.end - suffix,
        }
    }

    fn anchors(&self, gap: &Edit, sampling: usize) -> Vec<Match> {
        let is_sampled = |(_, line): &(usize, &[u8])| line.len().is_multiple_of(sampling);
        // For each side, how often the line occurs and where it last does.
        let mut seen = FxHashMap::<&[u8], [(u8, usize); 2]>::default();
        for (at, line) in lines(self.new, gap.new.clone()).filter(is_sampled) {
            let [_, new] = seen.entry(line).or_default();
            *new = (new.0.saturating_add(1), at);
        }
        for (at, line) in lines(self.old, gap.old.clone()).filter(is_sampled) {
            if let Some([old, _]) = seen.get_mut(line) {
                *old = (old.0.saturating_add(1), at);
            }
        }
        let unique = seen.into_iter().filter(|(_, [old, new])| (old.0, new.0) == (1, 1));
        let mut unique: Vec<_> =
            unique.map(|(line, [old, new])| (old.1, new.1, line.len())).collect();
        unique.sort_unstable();
        longest_increasing(&unique)
    }

    /// Renumbering changes most lines of a function. Myers's algorithm would pay for each of them,
    /// so it gets only the lines that both sides have.
    fn common_lines(&self, gap: &Edit) -> Vec<Match> {
        let keep_shared = |these: &mut Vec<(usize, &[u8])>, others: &[(usize, &[u8])]| {
            let others: FxHashSet<_> = others.iter().map(|line| line.1).collect();
            these.retain(|line| others.contains(line.1));
        };
        let mut old: Vec<_> = lines(self.old, gap.old.clone()).collect();
        let mut new: Vec<_> = lines(self.new, gap.new.clone()).collect();
        keep_shared(&mut old, &new);
        if old.is_empty() {
            return Vec::new();
        }
        keep_shared(&mut new, &old);
        let [before, after] =
            [&old, &new].map(|side| Vec::from_iter(side.iter().map(|line| line.1)));
        let steps = similar::capture_diff_slices(Algorithm::Myers, &before, &after);
        let equal = steps.iter().filter(|step| matches!(step, DiffOp::Equal { .. }));
        let pairs = equal.flat_map(|step| step.old_range().zip(step.new_range()));
        pairs.map(|(a, b)| (old[a].0, new[b].0, old[a].1.len())).collect()
    }
}

/// Of matches in the order of the old text, the most that are in the order of the new one too.
fn longest_increasing(matches: &[Match]) -> Vec<Match> {
    let (mut tops, mut below) = (Vec::<usize>::new(), Vec::with_capacity(matches.len()));
    for (position, &(_, new, _)) in matches.iter().enumerate() {
        let pile = tops.partition_point(|&top| matches[top].1 < new);
        below.push(pile.checked_sub(1).map(|pile| tops[pile]));
        match tops.get_mut(pile) {
            Some(top) => *top = position,
            None => tops.push(position),
        }
    }
    let backwards = std::iter::successors(tops.last().copied(), |&position| below[position]);
    let mut longest: Vec<_> = backwards.map(|position| matches[position]).collect();
    longest.reverse();
    longest
}

fn between(gap: &Edit, matches: &[Match]) -> Vec<Edit> {
    let mut from = (gap.old.start, gap.new.start);
    let ends = matches.iter().copied().chain([(gap.old.end, gap.new.end, 0)]);
    let before = |(old, new, length): Match| {
        let start = std::mem::replace(&mut from, (old + length, new + length));
        (start != (old, new)).then_some(Edit { old: start.0..old, new: start.1..new })
    };
    ends.filter_map(before).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(old: &[u8], new: &[u8]) -> Vec<Edit> {
        let (edits, mut patched, mut end) = (edits(old, new), Vec::new(), 0);
        let is_border = |text: &[u8], at| at == 0 || at == text.len() || text[at - 1] == b'\n';
        for (position, edit) in edits.iter().enumerate() {
            assert!(position == 0 || end < edit.old.start);
            assert!([edit.old.start, edit.old.end].iter().all(|&at| is_border(old, at)));
            assert!([edit.new.start, edit.new.end].iter().all(|&at| is_border(new, at)));
            patched.extend(old[end..edit.old.start].iter().chain(&new[edit.new.clone()]));
            end = edit.old.end;
        }
        assert!([&patched, &old[end..]].concat() == new);
        edits
    }

    #[test]
    fn the_edits_are_whole_lines_and_make_the_new_text() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut text =
            || Vec::from_iter((0..random.usize(..40)).map(|_| b"ab\n\n"[random.usize(..4)]));
        (0..3000).for_each(|_| _ = check(&text(), &text()));
    }

    #[test]
    fn a_removal_from_a_large_text_adds_no_line() {
        let line = |number: usize| format!("{number}{}\n}}\n", " ".repeat(number % 50));
        let old: String = (0..40_000).map(line).collect();
        let new: String = (0..40_000).filter(|number| number % 7 != 3).map(line).collect();
        assert!(old.len() > SAMPLED_FROM_BYTES);
        assert!(check(old.as_bytes(), new.as_bytes()).iter().all(|edit| edit.new.is_empty()));
    }
}
