//! The language server. Each open document is a program of its own.

mod client;
mod diagnostics;
mod document;
mod drift;
mod hover;
mod removal;
mod server;
mod text;
mod wire;

use std::io::{self, Read, Write};
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{Exit, LogMessage, Notification as _};
use lsp_types::request::{Initialize, Request as _, Shutdown};
use lsp_types::{LogMessageParams, MessageType};
use serde_json::Value;

use crate::{Error, Format, Options};
use client::Client;
use server::Server;
use wire::{read_in_background, send};

/// How long the editor must be silent before diagnostics are pushed.
const IDLE: Duration = Duration::from_millis(200);

/// How documents are analysed.
pub struct Settings {
    pub options: Options,
    /// For documents whose name and language give none.
    pub format: Option<Format>,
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

enum Phase {
    Starting,
    Running(Box<Server>),
    ShutDown,
}

/// Serves one editor until it leaves, and returns whether it had asked to shut down. `configure` is
/// given the initialisation options.
///
/// `Connection::stdio` would end the session at the first payload that is not a message.
pub fn serve(
    input: impl Read + Send + 'static,
    mut output: impl Write,
    configure: impl Fn(&Value) -> Result<Settings, Error>,
) -> io::Result<bool> {
    let (inbox, mut phase) = (read_in_background(input), Phase::Starting);
    loop {
        let next = match &mut phase {
            Phase::Running(server) if server.owes_diagnostics() => match inbox.recv_timeout(IDLE) {
                Err(RecvTimeoutError::Timeout) => {
                    server.owed_diagnostics().try_for_each(|push| send(push, &mut output))?;
                    continue;
                }
                next => next.ok(),
            },
            _ => inbox.recv().ok(),
        };
        match next {
            None => break,
            Some(Ok(Message::Notification(note))) if note.method == Exit::METHOD => break,
            Some(Ok(Message::Notification(note))) => {
                let method = note.method.clone();
                if let Phase::Running(server) = &mut phase
                    && let Err(Refusal(_, reason)) = server.take_note(note)
                {
                    send(complaint(format!("ignored {method}: {reason}")), &mut output)?;
                }
            }
            Some(Ok(Message::Request(Request { id, method, params }))) => {
                let response = match phase.answer(&method, params, &configure) {
                    Ok(result) => Response { id, response_result: Ok(result) },
                    Err(Refusal(code, reason)) => Response::new_err(id, code as i32, reason),
                };
                send(response, &mut output)?;
            }
            Some(Ok(Message::Response(_))) => {}
            Some(Err(error)) if error.kind() == io::ErrorKind::InvalidData => {
                send(complaint("ignored a malformed message".into()), &mut output)?;
            }
            Some(Err(error)) => return Err(error),
        }
    }
    Ok(matches!(phase, Phase::ShutDown))
}

impl Phase {
    fn answer(
        &mut self,
        method: &str,
        params: Value,
        configure: impl Fn(&Value) -> Result<Settings, Error>,
    ) -> Result<Value, Refusal> {
        let refuse = |code, reason: &str| Err(Refusal(code, reason.into()));
        match (&mut *self, method) {
            (Self::Starting, Initialize::METHOD) => {
                let settings = configure(&params["initializationOptions"])?;
                let client = Client::new(&params["capabilities"]);
                let result = serde_json::to_value(client.greeting())?;
                *self = Self::Running(Box::new(Server::new(client, settings)));
                Ok(result)
            }
            (Self::Starting, _) => {
                refuse(ErrorCode::ServerNotInitialized, "initialize comes first")
            }
            (Self::Running(_), Initialize::METHOD) => {
                refuse(ErrorCode::InvalidRequest, "the server is initialised already")
            }
            (Self::Running(_), Shutdown::METHOD) => {
                *self = Self::ShutDown;
                Ok(Value::Null)
            }
            (Self::Running(server), _) => server.answer(method, params),
            (Self::ShutDown, _) => refuse(ErrorCode::InvalidRequest, "the server has shut down"),
        }
    }
}

fn complaint(message: String) -> Notification {
    let params = LogMessageParams { typ: MessageType::WARNING, message };
    Notification::new(LogMessage::METHOD.into(), params)
}
