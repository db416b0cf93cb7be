//! How offsets have moved since the last text that could be analysed.

use std::ops::Range;

/// The bytes from `start` to `old_end` became those from `start` to `new_end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Splice {
    pub start: usize,
    pub old_end: usize,
    pub new_end: usize,
}

impl Splice {
    /// The smallest splice that makes `new` of `old`, which starts at `start`.
    pub fn between(start: usize, old: &str, new: &str) -> Self {
        let prefix = shared_bytes(old.chars(), new.chars());
        let suffix = shared_bytes(old[prefix..].chars().rev(), new[prefix..].chars().rev());
        Self {
            start: start + prefix,
            old_end: start + old.len() - suffix,
            new_end: start + new.len() - suffix,
        }
    }

    /// One splice that does what this and then `next` do.
    pub fn then(self, next: Self) -> Self {
        let end = self.new_end.max(next.old_end);
        Self {
            start: self.start.min(next.start),
            old_end: end - self.new_end + self.old_end,
            new_end: end - next.old_end + next.new_end,
        }
    }

    pub fn changes_nothing(self) -> bool {
        self.start == self.old_end && self.start == self.new_end
    }

    fn inverse(self) -> Self {
        Self { start: self.start, old_end: self.new_end, new_end: self.old_end }
    }

    /// What is left of a range. Text put at either end of it stays outside.
    fn carry(self, range: Range<usize>) -> Option<Range<usize>> {
        let moved = |offset: usize| offset - self.old_end + self.new_end;
        let start = match range.start {
            start if start < self.start => start,
            start => moved(start.max(self.old_end)),
        };
        let end = match range.end {
            end if end > self.old_end => moved(end),
            end => end.min(self.start),
        };
        (start < end).then_some(start..end)
    }
}

fn shared_bytes(a: impl Iterator<Item = char>, b: impl Iterator<Item = char>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum()
}

/// The edits that lead from an old text to the present one.
#[derive(Default)]
pub struct Drift(Vec<Splice>);

impl Drift {
    pub fn push(&mut self, splice: Splice) {
        match self.0.last_mut() {
            Some(last) if splice.start <= last.new_end && last.start <= splice.old_end => {
                *last = last.then(splice);
            }
            _ => self.0.push(splice),
        }
    }

    /// Where a range of the old text is now, unless it is all gone.
    pub fn now(&self, old: Range<usize>) -> Option<Range<usize>> {
        self.0.iter().try_fold(old, |range, splice| splice.carry(range))
    }

    /// Where a byte was in the old text, unless it is new.
    pub fn before(&self, offset: usize) -> Option<usize> {
        let mut undone = self.0.iter().rev().map(|splice| splice.inverse());
        Some(undone.try_fold(offset..offset + 1, |range, splice| splice.carry(range))?.start)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_splice_leaves_out_shared_characters_but_never_half_of_one() {
        assert_eq!(
            Splice::between(10, "aéz", "aèèz"),
            Splice { start: 11, old_end: 13, new_end: 15 }
        );
        assert_eq!(Splice::between(0, "aa", "aaa"), Splice { start: 2, old_end: 2, new_end: 3 });
    }

    #[test]
    fn every_surviving_byte_is_followed_both_ways() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let (mut drift, mut whole) = (Drift::default(), None::<Splice>);
            let old: Vec<_> = (0..30).map(Some).collect();
            let mut text = old.clone();
            for _ in 0..5 {
                let start = random.usize(..=text.len());
                let old_end = random.usize(start..=text.len().min(start + 4));
                let splice = Splice { start, old_end, new_end: start + random.usize(..4) };
                text.splice(start..old_end, vec![None; splice.new_end - start]);
                drift.push(splice);
                whole = Some(whole.map_or(splice, |whole| whole.then(splice)));
            }
            for (now, &before) in text.iter().enumerate() {
                assert_eq!(drift.before(now), before);
            }
            for before in 0..old.len() {
                let now = text.iter().position(|&byte| byte == Some(before));
                assert_eq!(drift.now(before..before + 1), now.map(|now| now..now + 1));
            }
            let whole = whole.unwrap();
            assert_eq!(old[..whole.start], text[..whole.start]);
            assert_eq!(old[whole.old_end..], text[whole.new_end..]);
        }
    }
}
