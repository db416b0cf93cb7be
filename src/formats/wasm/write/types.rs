//! Adds the types that shorter signatures need, and removes the types that nothing uses.

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use wasmparser::Result;

use super::Output;
use crate::formats::wasm::fragment::Fragment;
use crate::formats::wasm::layout::Layout;
use crate::formats::wasm::sites::{FUNCTION_TYPE, Scanner};
use crate::formats::wasm::space::Space;

/// The type of each parameter and then each result of a function.
pub(in crate::formats::wasm) fn signature_types(
    layout: &Layout,
    function: u32,
) -> Result<Vec<Fragment<'static>>> {
    let (mut sites, mut ranges) = (Vec::new(), Vec::new());
    let mut scanner = Scanner::new(&layout.binary, layout.signature(function).at, &mut sites);
    scanner.subtype_head()?;
    for _params_then_results in 0..2 {
        scanner.each(|scanner| scanner.type_range().map(|range| ranges.push(range)))?;
    }
    let module = Fragment::new(&layout.binary, sites);
    Ok(ranges.into_iter().map(|range| module.part(range)).collect())
}

/// Types by their bytes.
pub(super) type Signatures = FxHashMap<Vec<u8>, u32>;

impl Output<'_> {
    /// The function types that are final and in no recursion group.
    pub(super) fn plain_signatures(&self) -> Signatures {
        let mut signatures = Signatures::default();
        for (index, ty) in self.kept(Space::Type).filter(|(_, ty)| ty.bytes[0] == FUNCTION_TYPE) {
            signatures.entry(ty.bytes.to_vec()).or_insert(index);
        }
        signatures
    }

    /// The type of the function with only those parameters and results that `stays` marks.
    pub(super) fn narrowed(
        &mut self,
        function: u32,
        stays: &[bool],
        known: &mut Signatures,
    ) -> Result<u32> {
        let layout = &self.module.layout;
        let types: Vec<_> = signature_types(layout, function)?.into_iter().zip(stays).collect();
        let (params, results) = types.split_at(layout.signature(function).params.len());
        let mut narrowed = Fragment::default();
        narrowed.byte(FUNCTION_TYPE);
        for list in [params, results] {
            let kept = list.iter().filter(|&&(_, &stays)| stays);
            narrowed.encode(kept.clone().count());
            kept.for_each(|(ty, _)| narrowed.append(ty));
        }
        let types = &mut self.items[Space::Type];
        Ok(*known.entry(narrowed.bytes.to_vec()).or_insert_with(|| {
            types.push(Some(narrowed));
            types.len() as u32 - 1
        }))
    }

    pub(super) fn collect_types(&mut self) {
        let (layout, count) = (&self.module.layout, self.items[Space::Type].len());
        let group = |ty: u32| layout.types.get(ty as usize).map_or(ty, |ty| ty.group) as usize;
        let mut types = FixedBitSet::with_capacity(count);
        for space in Space::ALL.into_iter().filter(|&space| space != Space::Type) {
            for (_, item) in self.kept(space) {
                types.extend(item.indices(Space::Type).map(group));
            }
        }
        types.extend(
            self.kept(Space::Function).map(|(index, _)| group(self.function_types[index as usize])),
        );
        // A group names only itself and earlier ones.
        for (index, item) in self.items[Space::Type].iter_mut().enumerate().rev() {
            item.take_if(|_| !types.contains(index));
            types.extend(item.iter().flat_map(|item| item.indices(Space::Type)).map(group));
        }
    }
}
