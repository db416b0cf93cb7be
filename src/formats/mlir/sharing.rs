//! Values that the operations of a module share although a symbol stands between them.
//!
//! Each run of such operations is analysed by itself, so all that names a shared value stays. So does
//! one symbol between two such runs, or a second run of whylive would see them as one and find more.

use rustc_hash::{FxHashMap, FxHashSet};

use super::key;
use super::lexer::{Cursor, END};
use super::pieces::{Content, Piece};
use super::text::{Text, tokens};
use crate::ir::{Header, Key};

#[derive(Default, PartialEq, Eq)]
pub(super) struct Sharing {
    /// The names, each after its scope's prefix.
    values: FxHashSet<Key>,
    /// By run, the symbol that parts it from the next one that shares.
    dividers: FxHashMap<Key, Key>,
}

impl Sharing {
    pub fn new(text: Text<'_>, pieces: &[Piece], headers: &[Option<Header>]) -> Self {
        let mut scopes: FxHashMap<_, Vec<_>> = FxHashMap::default();
        let mut part = 0;
        for (index, (piece, header)) in pieces.iter().zip(headers).enumerate() {
            part += usize::from(matches!(piece.content, Content::Separator));
            if let (Content::Loose, Some(header)) = (&piece.content, header) {
                let next = headers.get(index + 1).and_then(Option::as_ref).map(|next| &next.key);
                let run = Run { text: text.get(piece.span), key: &header.key, next };
                scopes.entry((part, key::prefix(&header.key))).or_default().push(run);
            }
        }
        let mut sharing = Self::default();
        for ((_, prefix), runs) in scopes.into_iter().filter(|(_, runs)| runs.len() > 1) {
            sharing.add_scope(prefix, &runs);
        }
        sharing
    }

    fn add_scope(&mut self, prefix: &[u8], runs: &[Run<'_>]) {
        let mut outer_run = FxHashMap::default();
        for (index, run) in runs.iter().enumerate() {
            outer_run.extend(run.outer_names().map(|name| (name, index)));
        }
        let mut sharers = Vec::new();
        for (index, run) in runs.iter().enumerate() {
            for name in tokens(run.text).filter(|token| token[0] == b'%') {
                if let Some(&other) = outer_run.get(name).filter(|&&other| other != index) {
                    self.values.insert([prefix, name].concat().into());
                    sharers.extend([index, other]);
                }
            }
        }
        let last = sharers.iter().copied().max();
        let divided = sharers.into_iter().filter(|&index| Some(index) != last).map(|at| &runs[at]);
        self.dividers.extend(divided.filter_map(|run| Some((run.key.clone(), run.next?.clone()))));
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn holds(&self, prefix: &[u8], name: &[u8]) -> bool {
        !self.is_empty() && self.values.contains(&Key::from([prefix, name].concat()))
    }

    /// The symbol that must stay after a run.
    pub fn divider(&self, run: &Key) -> Option<&Key> {
        self.dividers.get(run)
    }
}

struct Run<'a> {
    text: &'a [u8],
    key: &'a Key,
    /// Of the symbol right after it.
    next: Option<&'a Key>,
}

impl<'a> Run<'a> {
    /// The names outside all brackets, among which are those that it defines for the whole module.
    fn outer_names(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let mut cursor = Cursor::new(self.text, 0);
        let groups = std::iter::from_fn(move || {
            let group = match cursor.peek() {
                END => return None,
                b'<' => cursor.token(),
                _ => cursor.group(),
            };
            group.ok().map(|group| cursor.get(group))
        });
        groups.filter(|group| group[0] == b'%')
    }
}
