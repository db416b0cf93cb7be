//! The language server. An open file of IR is a program of its own. A source file is marked with
//! the answers about the program that was built from it.

mod build;
mod client;
mod diagnostics;
mod document;
mod drift;
mod extent;
mod hover;
mod markup;
mod removal;
mod server;
mod source;
mod sources;
mod text;
mod wire;

use std::io::{self, BufReader, Read, Write};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::Duration;

use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{Exit, LogMessage, Notification as _};
use lsp_types::request::{Initialize, Request as _, Shutdown};
use lsp_types::{LogMessageParams, MessageType};
use serde_json::Value;

use crate::{Error, Format, Options};
pub use build::{Build, Follower};
use client::Client;
use server::Server;
use wire::{Incoming, send};

/// How long the editor must be silent before diagnostics are pushed.
const IDLE: Duration = Duration::from_millis(200);

/// How documents are analysed.
pub struct Settings {
    pub options: Options,
    /// For documents whose name and language give none.
    pub format: Option<Format>,
    /// Of the program that the source files are built into.
    pub follower: Option<Arc<dyn Follower>>,
}

/// Why a request or a notification had no effect.
struct Refusal(ErrorCode, String);

impl From<serde_json::Error> for Refusal {
    fn from(error: serde_json::Error) -> Self {
        Self(ErrorCode::InvalidParams, error.to_string())
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self(ErrorCode::RequestFailed, error.to_string())
    }
}

enum Event {
    /// `None` once the editor has left.
    Read(io::Result<Option<Incoming>>),
    Built(Result<Build, Error>),
}

enum Phase {
    Starting,
    Running(Box<Server>),
    ShutDown,
}

struct Session<W, C> {
    phase: Phase,
    output: W,
    configure: C,
    events: SyncSender<Event>,
    /// The requests whose answers need the first reading of the program.
    waiting: Vec<Request>,
}

/// Serves one editor until it leaves, and returns whether it had asked to shut down. `configure` is
/// given the initialisation options.
pub fn serve(
    input: impl Read + Send + 'static,
    output: impl Write,
    configure: impl Fn(&Value) -> Result<Settings, Error>,
) -> io::Result<bool> {
    let (events, inbox) = mpsc::sync_channel(64);
    let (mut input, messages) = (BufReader::new(input), events.clone());
    thread::spawn(move || while messages.send(Event::Read(wire::read(&mut input))).is_ok() {});
    let mut session =
        Session { phase: Phase::Starting, output, configure, events, waiting: Vec::new() };
    loop {
        let is_owing =
            matches!(&session.phase, Phase::Running(server) if server.owes_diagnostics());
        match inbox.recv_timeout(if is_owing { IDLE } else { Duration::MAX }) {
            Ok(Event::Read(read)) => match read? {
                None => break,
                Some(Incoming::Notification(note)) if note.method == Exit::METHOD => break,
                Some(message) => session.receive(message)?,
            },
            Ok(Event::Built(build)) => session.adopt(build)?,
            Err(RecvTimeoutError::Timeout) => session.push_diagnostics()?,
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    Ok(matches!(session.phase, Phase::ShutDown))
}

impl<W: Write, C: Fn(&Value) -> Result<Settings, Error>> Session<W, C> {
    fn receive(&mut self, message: Incoming) -> io::Result<()> {
        match (message, &mut self.phase) {
            (Incoming::Request(request), Phase::Running(server)) if server.must_wait(&request) => {
                self.waiting.push(request);
                Ok(())
            }
            (Incoming::Request(request), _) => {
                if request.method == Shutdown::METHOD {
                    self.reply_to_waiting()?;
                }
                self.reply(request)
            }
            (Incoming::Notification(note), Phase::Running(server)) => {
                let method = note.method.clone();
                match server.take_note(note) {
                    Ok(()) => Ok(()),
                    Err(Refusal(_, reason)) => self.log(format!("ignored {method}: {reason}")),
                }
            }
            (Incoming::Malformed(malformed), phase) => {
                if let (Phase::Running(server), true) = (phase, malformed.may_be_a_change) {
                    server.lose_track(None);
                }
                malformed.reply(&mut self.output)
            }
            (Incoming::Notification(_) | Incoming::Response, _) => Ok(()),
        }
    }

    fn adopt(&mut self, build: Result<Build, Error>) -> io::Result<()> {
        let Phase::Running(server) = &mut self.phase else { return Ok(()) };
        server.adopt(build).into_iter().try_for_each(|it: Message| send(it, &mut self.output))?;
        self.push_diagnostics()?;
        self.reply_to_waiting()
    }

    fn push_diagnostics(&mut self) -> io::Result<()> {
        let Phase::Running(server) = &mut self.phase else { return Ok(()) };
        server.owed_diagnostics().into_iter().try_for_each(|push| send(push, &mut self.output))
    }

    fn reply_to_waiting(&mut self) -> io::Result<()> {
        std::mem::take(&mut self.waiting).into_iter().try_for_each(|request| self.reply(request))
    }

    fn reply(&mut self, Request { id, method, params }: Request) -> io::Result<()> {
        let response = match self.answer(&method, params) {
            Ok(result) => Response { id, response_result: Ok(result) },
            Err(Refusal(code, reason)) => Response::new_err(id, code as i32, reason),
        };
        send(response, &mut self.output)
    }

    fn answer(&mut self, method: &str, params: Value) -> Result<Value, Refusal> {
        let refuse = |code, reason: &str| Err(Refusal(code, reason.into()));
        match (&self.phase, method) {
            (Phase::Starting, Initialize::METHOD) => self.initialize(&params),
            (Phase::Starting, _) => {
                refuse(ErrorCode::ServerNotInitialized, "initialize comes first")
            }
            (Phase::Running(_), Initialize::METHOD) => {
                refuse(ErrorCode::InvalidRequest, "the server is initialised already")
            }
            (Phase::Running(_), Shutdown::METHOD) => {
                self.phase = Phase::ShutDown;
                Ok(Value::Null)
            }
            (Phase::Running(server), _) => server.answer(method, params),
            (Phase::ShutDown, _) => refuse(ErrorCode::InvalidRequest, "the server has shut down"),
        }
    }

    fn initialize(&mut self, params: &Value) -> Result<Value, Refusal> {
        let settings = (self.configure)(&params["initializationOptions"])?;
        let client = Client::new(&params["capabilities"], settings.follower.is_some());
        let greeting = serde_json::to_value(client.greeting())?;
        if let Some(follower) = settings.follower.clone() {
            let events = self.events.clone();
            let mut report = move |build| events.send(Event::Built(build)).is_ok();
            thread::spawn(move || follower.follow(&mut report));
        }
        self.phase = Phase::Running(Box::new(Server::new(client, settings)));
        Ok(greeting)
    }

    fn log(&mut self, message: String) -> io::Result<()> {
        let params = LogMessageParams { typ: MessageType::WARNING, message };
        send(Notification::new(LogMessage::METHOD.into(), params), &mut self.output)
    }
}
