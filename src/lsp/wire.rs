//! Messages as they travel: headers, a blank line, and JSON.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use lsp_server::Message;

/// A malformed message is an error of the kind [`ErrorKind::InvalidData`], and reading goes on.
pub fn read_in_background(input: impl Read + Send + 'static) -> Receiver<io::Result<Message>> {
    let (sender, receiver) = mpsc::sync_channel(64);
    thread::spawn(move || {
        let mut input = BufReader::new(input);
        let mut messages = std::iter::from_fn(|| read(&mut input).transpose());
        messages.try_for_each(|message| sender.send(message).ok())
    });
    receiver
}

/// `None` once the input has ended. [`Message::read`] would set aside as much memory as a header
/// claims, and abort if there is not that much.
fn read(input: &mut impl BufRead) -> io::Result<Option<Message>> {
    let (mut length, mut line) = (None, String::new());
    while line != "\r\n" {
        line.clear();
        if input.read_line(&mut line)? == 0 {
            return Ok(None);
        }
        if let Some((name, value)) = line.split_once(':')
            && name.eq_ignore_ascii_case("Content-Length")
        {
            length = value.trim().parse().ok();
        }
    }
    let (length, mut body) = (length.ok_or(ErrorKind::InvalidData)?, Vec::new());
    if (input.take(length).read_to_end(&mut body)? as u64) < length {
        return Ok(None);
    }
    serde_json::from_slice(&body).map(Some).map_err(|_| ErrorKind::InvalidData.into())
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
        assert!(matches!(read(&mut input.as_bytes()), Ok(Some(Message::Notification(_)))));
    }
}
