//! Output that shares with the input what it has not changed.

use std::ops::Range;

use bytes::Bytes;

pub(super) struct Pieces<'a> {
    input: &'a Bytes,
    done: Vec<Bytes>,
    /// At most one of these two holds anything.
    shared: Range<usize>,
    buffer: Vec<u8>,
}

impl<'a> Pieces<'a> {
    pub fn new(input: &'a Bytes) -> Self {
        Self { input, done: Vec::new(), shared: 0..0, buffer: Vec::new() }
    }

    /// Adds the bytes if they are a part of the input itself, and says whether they are.
    pub fn share(&mut self, bytes: &[u8]) -> bool {
        let Some(start) = bytes.first().and_then(|first| self.input.element_offset(first)) else {
            return false;
        };
        if self.shared.is_empty() || self.shared.end != start {
            self.flush();
            self.shared.start = start;
        }
        self.shared.end = start + bytes.len();
        true
    }

    /// Where to add other bytes.
    pub fn buffer(&mut self) -> &mut Vec<u8> {
        if !self.shared.is_empty() {
            self.flush();
        }
        &mut self.buffer
    }

    pub fn finish(mut self) -> Vec<Bytes> {
        self.flush();
        self.done
    }

    fn flush(&mut self) {
        if !self.shared.is_empty() {
            self.done.push(self.input.slice(std::mem::take(&mut self.shared)));
        } else if !self.buffer.is_empty() {
            self.done.push(Bytes::copy_from_slice(&self.buffer));
            self.buffer.clear();
        }
    }
}
