//! A small editor that talks to `whylive lsp` about one document.

use std::io::{BufRead, BufReader, Read, Write};
use std::ops::Range;
use std::process::{Child, ChildStdout, Command, Stdio};

use lsp_server::{Message, Notification, Request, ResponseError};
use serde_json::{Value, json};

pub struct Editor {
    server: Child,
    replies: BufReader<ChildStdout>,
    counts_bytes: bool,
    pub uri: String,
    pub text: String,
    pub version: i32,
}

impl Editor {
    /// Before `initialize`.
    pub fn spawn(flags: &[&str]) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_whylive"));
        command.args(["lsp", "--no-config"]).args(flags);
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap());
        let (uri, text) = Default::default();
        Self { server, replies, counts_bytes: false, uri, text, version: 0 }
    }

    pub fn initialize(mut self, capabilities: Value, options: Value) -> Self {
        let params = json!({ "capabilities": capabilities, "initializationOptions": options });
        let greeting = self.request("initialize", params).unwrap();
        self.counts_bytes = greeting["capabilities"]["positionEncoding"] == "utf-8";
        self.notify("initialized", json!({}));
        self
    }

    /// With pull diagnostics and code actions, and otherwise the least that the protocol allows.
    pub fn plain() -> Self {
        let actions = json!({ "codeActionLiteralSupport": {} });
        let capabilities = json!({ "textDocument": { "diagnostic": {}, "codeAction": actions } });
        Self::spawn(&[]).initialize(capabilities, Value::Null)
    }

    pub fn open(mut self, name: &str, text: &str) -> Self {
        let path = std::path::Path::new("/project").join(name);
        (self.uri, self.text) = (format!("file://{}", path.display()), text.into());
        let item = json!({ "uri": self.uri, "languageId": "llvm", "version": 0, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": item }));
        self
    }

    pub fn send_raw(&mut self, body: impl AsRef<[u8]>) {
        let (input, body) = (self.server.stdin.as_mut().unwrap(), body.as_ref());
        write!(input, "Content-Length: {}\r\n\r\n", body.len()).unwrap();
        input.write_all(body).unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        let message = Message::from(Notification::new(method.into(), params));
        message.write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    pub fn request(&mut self, method: &str, params: Value) -> Result<Value, ResponseError> {
        let message = Message::from(Request::new(1.into(), method.into(), params));
        message.write(self.server.stdin.as_mut().unwrap()).unwrap();
        loop {
            if let Ok(Message::Response(response)) = serde_json::from_value(self.receive()) {
                return response.response_result;
            }
        }
    }

    pub fn notification(&mut self, method: &str) -> Value {
        let mut message = self.receive();
        assert_eq!(message["method"], method, "{message}");
        message["params"].take()
    }

    /// As JSON, since a reply to what is no request has no id.
    pub fn receive(&mut self) -> Value {
        let mut header = String::new();
        while !header.ends_with("\r\n\r\n") {
            assert!(self.replies.read_line(&mut header).unwrap() > 0, "the server has ended");
        }
        let length = header.trim_start_matches("Content-Length:").trim().parse().unwrap();
        serde_json::from_reader(self.replies.by_ref().take(length)).unwrap()
    }

    pub fn exit(mut self) -> Option<i32> {
        self.notify("exit", Value::Null);
        self.server.wait().unwrap().code()
    }

    pub fn send_changes(&mut self, changes: Value) {
        self.version += 1;
        let document = json!({ "uri": self.uri, "version": self.version });
        let params = json!({ "textDocument": document, "contentChanges": changes });
        self.notify("textDocument/didChange", params);
    }

    /// Edits the text, and returns the change without sending it.
    pub fn splice(&mut self, bytes: Range<usize>, new: &str) -> Value {
        let range = json!({ "start": self.position(bytes.start), "end": self.position(bytes.end) });
        self.text.replace_range(bytes, new);
        json!({ "range": range, "text": new })
    }

    pub fn replace(&mut self, old: &str, new: &str) {
        let start = self.text.find(old).unwrap();
        let change = self.splice(start..start + old.len(), new);
        self.send_changes(json!([change]));
    }

    pub fn is_live(&mut self, name: &str) -> Result<bool, String> {
        let params = json!({ "command": "whylive.isLive", "arguments": [self.uri, name] });
        let answer = self.request("workspace/executeCommand", params);
        answer.map(|is_live| is_live.as_bool().unwrap()).map_err(|error| error.message)
    }

    pub fn ask(&mut self, method: &str, mut params: Value) -> Value {
        params["textDocument"] = json!({ "uri": self.uri });
        self.request(method, params).unwrap()
    }

    pub fn diagnostics(&mut self) -> Vec<Value> {
        self.ask("textDocument/diagnostic", json!({}))["items"].as_array().unwrap().clone()
    }

    /// The text under each faded hint.
    pub fn faded(&mut self) -> Vec<String> {
        let hints = self.diagnostics().into_iter().filter(|item| item["tags"] == json!([1]));
        hints.map(|hint| self.text[self.bytes(&hint["range"])].into()).collect()
    }

    /// The message and the marked text of the error.
    pub fn error(&mut self) -> Option<(String, String)> {
        let error = self.diagnostics().into_iter().find(|item| item["severity"] == 1)?;
        Some((error["message"].as_str()?.into(), self.text[self.bytes(&error["range"])].into()))
    }

    /// At the end of the first `text`.
    pub fn hover(&mut self, text: &str) -> Option<String> {
        let position = self.position(self.text.find(text).unwrap() + text.len() - 1);
        let contents =
            self.ask("textDocument/hover", json!({ "position": position }))["contents"].clone();
        let value = contents["value"].as_str()?;
        assert_eq!(
            contents["kind"],
            if self.uri.ends_with(".c") { "markdown" } else { "plaintext" }
        );
        Some(value.into())
    }

    pub fn action(&mut self, text: &str, only: Value) -> Option<Value> {
        let position = self.position(self.text.find(text).unwrap());
        let range = json!({ "start": position, "end": position });
        let params = json!({ "range": range, "context": { "diagnostics": [], "only": only } });
        self.ask("textDocument/codeAction", params).get(0).cloned()
    }

    pub fn apply(&mut self, edits: &Value) {
        let last_first = edits.as_array().unwrap().iter().rev();
        let changes = last_first
            .map(|edit| self.splice(self.bytes(&edit["range"]), edit["newText"].as_str().unwrap()))
            .collect();
        self.send_changes(changes);
    }

    /// Every position in the text, with its offset.
    fn positions(&self) -> impl Iterator<Item = (usize, Value)> {
        let (mut line, mut character) = (0, 0);
        self.text.char_indices().chain([(self.text.len(), '\n')]).map(move |(offset, c)| {
            let position = json!({ "line": line, "character": character });
            character += if self.counts_bytes { c.len_utf8() } else { c.len_utf16() };
            if c == '\n' || c == '\r' && !self.text[offset..].starts_with("\r\n") {
                (line, character) = (line + 1, 0);
            }
            (offset, position)
        })
    }

    fn position(&self, offset: usize) -> Value {
        self.positions().find(|place| place.0 == offset).unwrap().1
    }

    pub fn bytes(&self, range: &Value) -> Range<usize> {
        let offset = |end: &str| self.positions().find(|place| place.1 == range[end]).unwrap().0;
        offset("start")..offset("end")
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        // Waiting closes the server's input, which ends it.
        _ = self.server.wait();
    }
}
