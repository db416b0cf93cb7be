//! A linked program as a whole, and the bytes of it that are in no live symbol.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::Explainer;
use super::measure::SectionId;
use crate::explain::{Image, Remainder, Size};
use crate::ir::{Section, Storage, Unit};

/// The bytes of one section that are in no live symbol.
pub struct Leftover<'a> {
    pub section: &'a Section,
    pub name: String,
    pub size: Size,
}

impl Explainer<'_> {
    /// `None` unless all of the program is linked.
    fn linked_sections(&self) -> Option<Vec<(SectionId, &Section)>> {
        let files: Vec<_> = match &self.measured {
            Some(measured) => vec![Some(&measured.sections)],
            None => {
                (0..self.snapshot.file_count()).map(|file| self.snapshot.sections(file)).collect()
            }
        };
        let mut all = Vec::new();
        for (file, sections) in files.into_iter().enumerate() {
            let list = sections.filter(|sections| sections.is_linked)?.list.iter();
            all.extend(list.enumerate().map(|(position, section)| ((file, position), section)));
        }
        Some(all).filter(|all| !all.is_empty())
    }

    pub(crate) fn image(&self) -> Option<Image> {
        let sections = self.linked_sections()?;
        let whole: Size = sections.iter().map(|(_, section)| unowned(section.size, section)).sum();
        let is_file = sections.iter().all(|(_, section)| section.storage == Storage::File);
        Some(Image { flash: whole.flash, ram: whole.ram, file_size: is_file.then_some(whole.data) })
    }

    /// What is live, but with the flash and RAM of the whole image if there is one.
    pub(crate) fn whole_size(&self) -> Size {
        let live = self.live_size();
        self.image().map_or(live, |Image { flash, ram, .. }| Size { flash, ram, ..live })
    }

    /// Found by subtraction, so that they always make up the image together with what is live.
    pub(super) fn leftovers(&self) -> Vec<Leftover<'_>> {
        let Some(sections) = self.linked_sections() else { return Vec::new() };
        let mut owned = FxHashMap::<SectionId, (Size, Size)>::default();
        for (node, &size) in self.all().zip(self.sizes()) {
            if let Some(section) = self.section_of(node) {
                let (live, dead) = owned.entry(section).or_default();
                let total = if self.is_live(node) { live } else { dead };
                *total = *total + size;
            }
        }
        let mut leftovers = Vec::new();
        for (id, section) in sections {
            let (live, dead) = owned.get(&id).copied().unwrap_or_default();
            let rest = section.size.saturating_sub((live + dead).bytes());
            let padding = section.padding.min(rest);
            let rest_name = match (&self.measured, rest == section.size) {
                (Some(_), _) => "[outside the IR]".into(),
                (None, true) => format!("[{}]", section.name),
                (None, false) => format!("[rest of {}]", section.name),
            };
            let parts = [
                ("[dead]".into(), dead),
                ("[padding]".into(), unowned(padding, section)),
                (rest_name, unowned(rest - padding, section)),
            ];
            let parts = parts.into_iter().filter(|(_, size)| size.bytes() > 0);
            leftovers.extend(parts.map(|(name, size)| Leftover { section, name, size }));
        }
        leftovers
    }

    pub(super) fn remainders(&self) -> Vec<Remainder> {
        let mut by_name = BTreeMap::<_, Size>::new();
        for Leftover { name, size, .. } in self.leftovers() {
            let total = by_name.entry(name).or_default();
            *total = *total + size;
        }
        let mut all: Vec<_> =
            by_name.into_iter().map(|(name, size)| Remainder { name, size }).collect();
        all.sort_by_key(|remainder| Reverse(remainder.size.rank(Unit::Bytes)));
        all
    }
}

fn unowned(bytes: u64, section: &Section) -> Size {
    Size { data: bytes, ..Size::default() }.stored_in(section.storage)
}
