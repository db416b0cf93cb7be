//! Messages as they travel: headers, a blank line, and JSON.

use std::borrow::Cow;
use std::io::{self, BufRead, Read, Write};

use lsp_server::{ErrorCode, Message, Notification, Request, RequestId};
use serde::Deserialize;
use serde_json::{Value, json};

/// What stands for a byte that is not UTF-8, and for half of a surrogate pair. Each is as long as
/// what it replaces in both encodings, so later positions stay true.
pub const SUBSTITUTES: [char; 2] = ['\u{1a}', char::REPLACEMENT_CHARACTER];

pub enum Incoming {
    Request(Request),
    Notification(Notification),
    Response,
    Malformed(Malformed),
}

/// A payload that is no message.
pub struct Malformed {
    id: Value,
    code: ErrorCode,
    reason: String,
    /// Whether an edit may have been lost with it.
    pub may_be_a_change: bool,
}

impl Malformed {
    pub fn reply(self, output: &mut impl Write) -> io::Result<()> {
        let error = json!({ "code": self.code as i32, "message": self.reason });
        let body = json!({ "jsonrpc": "2.0", "id": self.id, "error": error }).to_string();
        output.write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())?;
        output.flush()
    }
}

/// `None` once the input has ended. [`Message::read`] would set aside as much memory as a header
/// claims, and end the session at the first payload that is not a message.
pub fn read(input: &mut impl BufRead) -> io::Result<Option<Incoming>> {
    const LENGTH: &str = "content-length:";
    let (mut length, mut line) = (None, Vec::new());
    while !(line.trim_ascii().is_empty() && length.is_some()) {
        line.clear();
        if input.read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        // After a wrong length, the rest of that payload stands before the next header.
        if let Some((_, value)) = String::from_utf8_lossy(&line).to_lowercase().rsplit_once(LENGTH)
        {
            length = Some(value.trim().parse().unwrap_or(0));
        }
    }
    let (length, mut body) = (length.unwrap_or(0), Vec::new());
    let is_whole = input.take(length).read_to_end(&mut body)? as u64 == length;
    Ok(is_whole.then(|| decode(&body)))
}

fn decode(body: &[u8]) -> Incoming {
    let malformed = |id, code, reason: String| {
        let may_be_a_change = body.is_empty() || memchr::memmem::find(body, b"didChange").is_some();
        Incoming::Malformed(Malformed { id, code, reason, may_be_a_change })
    };
    let mut message: Value =
        match serde_json::from_slice(body).or_else(|_| serde_json::from_str(&repaired(body))) {
            Ok(message) => message,
            Err(error) => return malformed(Value::Null, ErrorCode::ParseError, error.to_string()),
        };
    let is_response = message.get("result").or(message.get("error")).is_some();
    let [id, method, params] =
        ["id", "method", "params"].map(|key| message.get_mut(key).map(Value::take));
    let params = params.unwrap_or_default();
    match (id.as_ref().map(RequestId::deserialize), method) {
        (Some(Ok(id)), Some(Value::String(method))) => {
            Incoming::Request(Request { id, method, params })
        }
        (None, Some(Value::String(method))) => {
            Incoming::Notification(Notification { method, params })
        }
        (_, None) if is_response => Incoming::Response,
        _ => {
            let id = id.filter(|id| id.is_number() || id.is_string()).unwrap_or_default();
            let reason =
                "a request is an object with a method's name, and an integer or a string as its id";
            malformed(id, ErrorCode::InvalidRequest, reason.into())
        }
    }
}

/// Editors send what their buffers hold, which need not be Unicode.
fn repaired(body: &[u8]) -> String {
    let pieces = body.utf8_chunks().flat_map(|chunk| {
        [Cow::Borrowed(chunk.valid()), r"\u001a".repeat(chunk.invalid().len()).into()]
    });
    let (mut text, mut from) = (pieces.collect::<String>(), 0);
    while let Some(at) = text.get(from..).and_then(|rest| rest.find('\\')).map(|at| from + at) {
        let unit =
            |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix(r"\u")?, 16).ok();
        from = match (unit(at), unit(at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => at + 12,
            (Some(0xD800..=0xDFFF), _) => {
                text.replace_range(at..at + 6, r"\ufffd");
                at + 6
            }
            _ => at + 2,
        };
    }
    text
}

pub fn send(message: impl Into<Message>, output: &mut impl Write) -> io::Result<()> {
    // One write for header and body, so that the editor wakes once.
    let mut framed = Vec::new();
    message.into().write(&mut framed)?;
    output.write_all(&framed)?;
    output.flush()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_length_is_not_believed_before_the_bytes_arrive() {
        let input = format!("Content-Length: {}\r\n\r\n{{}}", u64::MAX);
        assert!(read(&mut input.as_bytes()).unwrap().is_none());
    }

    #[test]
    fn other_headers_are_passed_over() {
        let input = "content-length: 17\r\nContent-Type: a/b\r\n\r\n{\"method\":\"exit\"}";
        assert!(matches!(read(&mut input.as_bytes()), Ok(Some(Incoming::Notification(_)))));
    }
}
