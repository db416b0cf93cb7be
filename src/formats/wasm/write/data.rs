//! Takes the dead objects out of the data segments that stay.

use std::ops::Range;

use wasm_encoder::ConstExpr;

use super::Output;
use crate::formats::wasm::fragment::Fragment;
use crate::formats::wasm::objects::Object;
use crate::formats::wasm::space::Space;

/// A shorter gap is filled with zeros, which costs less than the start of another segment.
const LEAST_GAP: usize = 16;
/// Engines take 100,000 segments, and a module has at most 33 that are cut.
const MOST_PIECES: usize = 2048;
/// The flags of a segment that is copied to memory 0.
const ACTIVE: u8 = 0;

impl Output<'_> {
    /// A segment's first piece takes its place, and the others come after all segments.
    pub(super) fn cut_data(&mut self) {
        let (layout, objects) = (&self.module.layout, &self.module.relocations.objects);
        for (index, data) in layout.data.iter().enumerate() {
            let own = objects.of_segment(index as u32);
            if own.is_empty() || self.items[Space::Data][index].is_none() {
                continue;
            }
            // A memory that the module defines starts out as zeros.
            let is_blank = |object: &Object| {
                !layout.entry(Space::Memory, 0).imported
                    && layout.binary[object.range.clone()].iter().all(|&byte| byte == 0)
            };
            let live = own.filter(|&object| self.objects.contains(object));
            let live: Vec<_> = live.map(|at| &objects.0[at]).filter(|it| !is_blank(it)).collect();
            let gap = LEAST_GAP.max(data.bytes.len() / MOST_PIECES);
            let pieces = live.chunk_by(|before, after| after.range.start - before.range.end <= gap);
            let mut pieces: Vec<_> = pieces.map(|piece| Some(self.segment(piece))).collect();
            if pieces.is_empty() {
                pieces.push(Some(self.segment(&[])));
            }
            self.items[Space::Data][index] = pieces.remove(0);
            self.items[Space::Data].append(&mut pieces);
        }
    }

    fn segment(&self, objects: &[&Object]) -> Fragment<'static> {
        let layout = &self.module.layout;
        let (address, start) = objects.first().map_or((0, 0), |it| (it.address, it.range.start));
        let mut bytes = Vec::new();
        for &Object { range: Range { start: from, end: to }, .. } in objects.iter().copied() {
            bytes.resize(from - start, 0);
            bytes.extend_from_slice(&layout.binary[from..to]);
        }
        let mut segment = Fragment::default();
        segment.byte(ACTIVE);
        segment.encode(if layout.memories[0].ty.memory64 {
            ConstExpr::i64_const(address as i64)
        } else {
            ConstExpr::i32_const(address as i32)
        });
        segment.encode(&bytes[..]);
        segment
    }
}
