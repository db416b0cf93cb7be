//! Tells text from other data.

use super::image::{Image, Language};

/// Fewer printable bytes than this are a number, unless a zero ends them.
const MIN_TEXT_BYTES: usize = 5;
/// How far past a piece of a string its end is looked for.
const MAX_TAIL_BYTES: usize = 4096;

/// The text that some bytes start with. Rust's and Go's strings have no zero at their end.
pub fn text(bytes: &[u8]) -> Option<&str> {
    let end = memchr::memchr(0, bytes);
    let text = printable(&bytes[..end.unwrap_or(bytes.len())])?;
    // A short one must be all that is there, or it is more likely the low bytes of a number.
    let is_alone =
        end.is_some_and(|end| bytes.len() <= 8 && bytes[end..].iter().all(|&it| it == 0));
    (text.len() >= MIN_TEXT_BYTES || is_alone && !text.is_empty()).then_some(text)
}

fn printable(bytes: &[u8]) -> Option<&str> {
    let is_printable = |c: char| !c.is_control() || "\t\n\r\x1b".contains(c);
    str::from_utf8(bytes).ok().filter(|text| text.chars().all(is_printable))
}

/// Some unnamed bytes, and the rest of the string if they stop short of its zero. Linkers let a
/// string share the tail of a longer one, and the reference to it cuts the longer one in two.
pub fn with_tail(image: &Image, address: u64, size: u64) -> &[u8] {
    let all = image.bytes_from(address);
    let (own, rest) = all.split_at(all.len().min(size as usize));
    let tail = || {
        let is_open = image.language == Language::Other && !own.is_empty();
        printable(own).filter(|_| is_open)?;
        let end = memchr::memchr(0, &rest[..rest.len().min(MAX_TAIL_BYTES)])?;
        printable(&rest[..end]).map(|_| end + 1)
    };
    &all[..own.len() + tail().unwrap_or(0)]
}

/// Whether a word is the last characters of a string and its zeros, which make a small number.
pub fn ends_text(image: &Image, address: u64) -> bool {
    let before = image.bytes(address.wrapping_sub(4)..address);
    let word = image.bytes(address..address + image.word);
    let end = memchr::memchr(0, word).unwrap_or(0);
    before.len() == 4
        && end > 0
        && [before, &word[..end]].iter().all(|part| part.is_ascii() && printable(part).is_some())
}
