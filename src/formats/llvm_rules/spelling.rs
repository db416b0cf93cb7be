//! How a name that is not a plain word is written.

use std::fmt::Write;

pub(crate) fn quoted(name: impl IntoIterator<Item = u8>) -> String {
    let mut spelt = String::from('"');
    for byte in name {
        match byte {
            b' '..=b'~' if !b"\"\\".contains(&byte) => spelt.push(byte.into()),
            _ => drop(write!(spelt, "\\{byte:02X}")),
        }
    }
    spelt + "\""
}
