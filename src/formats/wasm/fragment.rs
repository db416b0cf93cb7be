//! Bytes of a module together with the places where they hold indices.

use std::borrow::Cow;
use std::ops::Range;

use wasm_encoder::Encode;

use super::sites::{Site, within};
use super::space::{PerSpace, Space};

/// For each index as read, what it becomes, unless its item goes.
pub(super) type Numbering = PerSpace<Vec<Option<u32>>>;

/// The indices in it are those of the input, until [`Fragment::write`].
#[derive(Clone, Debug, Default)]
pub(super) struct Fragment<'a> {
    pub bytes: Cow<'a, [u8]>,
    pub sites: Cow<'a, [Site]>,
}

impl<'a> Fragment<'a> {
    pub fn new(bytes: &'a [u8], sites: impl Into<Cow<'a, [Site]>>) -> Self {
        Self { bytes: bytes.into(), sites: sites.into() }
    }

    pub fn with_room_for(other: &Fragment<'_>) -> Self {
        let (bytes, sites) = (other.bytes.len(), other.sites.len());
        Self { bytes: Vec::with_capacity(bytes).into(), sites: Vec::with_capacity(sites).into() }
    }

    pub fn byte(&mut self, byte: u8) {
        self.bytes.to_mut().push(byte);
    }

    pub fn encode(&mut self, item: impl Encode) {
        item.encode(self.bytes.to_mut());
    }

    pub fn index(&mut self, space: Space, index: u32) {
        let at = self.bytes.len() as u32;
        self.sites.to_mut().push(Site { at, index, space, signed: false });
        self.encode(index);
    }

    pub fn copy(&mut self, from: &Fragment<'_>, range: Range<usize>) {
        self.extend(&from.bytes, range.clone(), within(&from.sites, range));
    }

    /// Adds a range of `bytes`, in which exactly these sites lie.
    #[inline]
    pub fn extend(&mut self, bytes: &[u8], range: Range<usize>, sites: &[Site]) {
        let (old, new) = (range.start as u32, self.bytes.len() as u32);
        for site in sites {
            self.sites.to_mut().push(Site { at: site.at - old + new, ..*site });
        }
        self.bytes.to_mut().extend_from_slice(&bytes[range]);
    }

    /// Keeps only the sites that it takes to renumber the whole: memory 0 never moves.
    pub fn seal(&mut self) {
        let mut uses_of_first = 0;
        let mut is_needed = |site: &Site| {
            let is_first = (site.space, site.index) == (Space::Memory, 0);
            uses_of_first += usize::from(is_first);
            !is_first || uses_of_first == 1
        };
        self.sites.to_mut().retain(&mut is_needed);
        self.sites = self.sites.to_vec().into();
    }

    pub fn part(&self, range: Range<usize>) -> Fragment<'static> {
        let mut part = Fragment::default();
        part.copy(self, range);
        part
    }

    pub fn append(&mut self, other: &Fragment<'_>) {
        self.copy(other, 0..other.bytes.len());
    }

    pub fn indices(&self, space: Space) -> impl Iterator<Item = u32> {
        self.sites.iter().filter(move |site| site.space == space).map(|site| site.index)
    }

    pub fn is_unmoved(&self, numbering: &Numbering) -> bool {
        self.sites.iter().all(|site| numbering[site.space][site.index as usize] == Some(site.index))
    }

    /// Appends the bytes from `start` on, renumbered. Fails with a site whose item is gone.
    pub fn write(
        &self,
        start: usize,
        numbering: &Numbering,
        out: &mut Vec<u8>,
    ) -> Result<(), Site> {
        let mut done = start;
        for site in self.sites.iter() {
            let index = numbering[site.space][site.index as usize].ok_or(*site)?;
            if index != site.index {
                let at = site.at as usize;
                out.extend_from_slice(&self.bytes[done..at]);
                if site.signed {
                    i64::from(index).encode(out)
                } else {
                    index.encode(out)
                }
                done = at + number_len(&self.bytes[at..]);
            }
        }
        out.extend_from_slice(&self.bytes[done..]);
        Ok(())
    }
}

/// The length of the LEB128 number that the bytes start with.
pub(super) fn number_len(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|&&byte| byte >= 0x80).count() + 1
}
