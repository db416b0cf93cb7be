//! The open documents, and the requests and notifications about them.

use std::collections::{BTreeMap, BTreeSet};

use lsp_server::{ErrorCode, Message, Notification, Request};
use lsp_types::notification::{
    DidChangeTextDocument, DidCloseTextDocument, DidOpenTextDocument, DidSaveTextDocument,
    Notification as _, PublishDiagnostics, ShowMessage,
};
use lsp_types::request::{
    CodeActionRequest, CodeActionResolveRequest, CodeLensRefresh, CodeLensRequest,
    DocumentDiagnosticRequest, ExecuteCommand, HoverRequest, Request as _,
    WorkspaceDiagnosticRefresh,
};
use lsp_types::{
    CodeAction, CodeActionParams, CodeLensParams, Diagnostic, DiagnosticSeverity,
    DidChangeTextDocumentParams, DidCloseTextDocumentParams, DidOpenTextDocumentParams,
    DidSaveTextDocumentParams, DocumentDiagnosticParams, ExecuteCommandParams, MessageType,
    PublishDiagnosticsParams, ShowMessageParams, TextDocumentItem, TextDocumentPositionParams, Uri,
    VersionedTextDocumentIdentifier,
};
use serde_json::{Value, from_value, json, to_value};

use super::client::Client;
use super::diagnostics::diagnostic;
use super::document::Document;
use super::sources::Sources;
use super::{Build, Refusal, Settings, diagnostics, hover, removal};
use crate::Error;

pub const IS_LIVE: &str = "whylive.isLive";

const OUT_OF_STEP: &str = "an edit could not be read: close this file and open it again";

pub struct Server {
    client: Client,
    settings: Settings,
    documents: BTreeMap<String, Document>,
    sources: Sources,
    /// The documents whose text may differ from the editor's, so that no position can be trusted.
    out_of_step: BTreeSet<String>,
    /// The documents whose diagnostics have changed since they were last pushed.
    owed: Vec<Uri>,
    requests_sent: i32,
}

#[derive(Clone, Copy)]
enum Open<'a> {
    Ir(&'a Document),
    Source,
    OutOfStep,
}

impl Server {
    pub fn new(client: Client, settings: Settings) -> Self {
        let sources = Sources::new(settings.follower.clone(), client);
        let (documents, out_of_step, owed) = Default::default();
        Self { client, settings, documents, sources, out_of_step, owed, requests_sent: 0 }
    }

    pub fn take_note(&mut self, note: Notification) -> Result<(), Refusal> {
        let uri = match &*note.method {
            DidOpenTextDocument::METHOD => {
                let item = from_value::<DidOpenTextDocumentParams>(note.params)?.text_document;
                let uri = item.uri.clone();
                self.close(&uri);
                self.open(item);
                uri
            }
            DidChangeTextDocument::METHOD => {
                let uri = note.params["textDocument"]["uri"].as_str().map(String::from);
                let params =
                    from_value(note.params).inspect_err(|_| self.lose_track(uri.as_deref()))?;
                self.change(params)?
            }
            DidSaveTextDocument::METHOD => {
                from_value::<DidSaveTextDocumentParams>(note.params)?.text_document.uri
            }
            DidCloseTextDocument::METHOD => {
                let uri = from_value::<DidCloseTextDocumentParams>(note.params)?.text_document.uri;
                self.close(&uri);
                uri
            }
            _ => return Ok(()),
        };
        self.owe(uri);
        Ok(())
    }

    fn open(&mut self, item: TextDocumentItem) {
        if self.sources.takes(&item, Document::format_of(&item, &self.settings).is_some()) {
            self.sources.open(item);
        } else {
            let document = Document::open(item, self.client.encoding, &self.settings);
            self.documents.insert(document.uri.as_str().into(), document);
        }
    }

    fn change(&mut self, params: DidChangeTextDocumentParams) -> Result<Uri, Refusal> {
        let VersionedTextDocumentIdentifier { uri, version } = params.text_document;
        let changes = &params.content_changes;
        match (self.documents.get_mut(uri.as_str()), self.sources.get_mut(&uri)) {
            (Some(document), _) => document.change(version, changes, &self.settings),
            (_, Some(source)) => source.change(version, changes),
            (None, None) => return Err(not_open(&uri)),
        }
        if changes.iter().any(|change| change.range.is_none()) {
            self.out_of_step.remove(uri.as_str());
        }
        Ok(uri)
    }

    fn close(&mut self, uri: &Uri) {
        self.documents.remove(uri.as_str());
        self.sources.close(uri);
        self.out_of_step.remove(uri.as_str());
    }

    /// An edit of this document was lost, or with `None` an edit of any.
    pub fn lose_track(&mut self, of: Option<&str>) {
        let all = self.documents.values().map(|document| &document.uri).chain(self.sources.uris());
        let lost = all.filter(|uri| of.is_none_or(|of| of == uri.as_str()));
        for uri in lost.cloned().collect::<Vec<_>>() {
            self.out_of_step.insert(uri.as_str().into());
            self.owe(uri);
        }
    }

    /// Returns what the editor must be told, besides the diagnostics that are then owed.
    pub fn adopt(&mut self, build: Result<Build, Error>) -> Vec<Message> {
        let show = |message| {
            let params = ShowMessageParams { typ: MessageType::WARNING, message };
            Notification::new(ShowMessage::METHOD.into(), params).into()
        };
        let mut messages: Vec<Message> = self.sources.adopt(build).into_iter().map(show).collect();
        self.sources.uris().cloned().collect::<Vec<_>>().into_iter().for_each(|uri| self.owe(uri));
        for (is_wanted, method) in [
            (self.client.pulls_diagnostics, WorkspaceDiagnosticRefresh::METHOD),
            (self.client.refreshes_lenses, CodeLensRefresh::METHOD),
        ] {
            if is_wanted {
                self.requests_sent = self.requests_sent.wrapping_add(1);
                messages.push(Request::new(self.requests_sent.into(), method.into(), ()).into());
            }
        }
        messages
    }

    /// A hover never waits, since some editors would hold back those of other servers with it.
    pub fn must_wait(&self, request: &Request) -> bool {
        let uri = request.params["textDocument"]["uri"].as_str().unwrap_or_default();
        [DocumentDiagnosticRequest::METHOD, CodeLensRequest::METHOD].contains(&&*request.method)
            && self.sources.awaits_the_program(uri)
    }

    pub fn answer(&self, method: &str, params: Value) -> Result<Value, Refusal> {
        Ok(match method {
            ExecuteCommand::METHOD => self.execute(from_value(params)?)?.into(),
            DocumentDiagnosticRequest::METHOD => {
                let uri = from_value::<DocumentDiagnosticParams>(params)?.text_document.uri;
                json!({ "kind": "full", "items": self.diagnostics(&uri)? })
            }
            HoverRequest::METHOD => {
                let TextDocumentPositionParams { text_document, position } = from_value(params)?;
                to_value(match self.find(&text_document.uri)? {
                    Open::Ir(document) => hover::at(document, position),
                    Open::Source => self.sources.hover(&text_document.uri, position),
                    Open::OutOfStep => None,
                })?
            }
            CodeLensRequest::METHOD => {
                let uri = from_value::<CodeLensParams>(params)?.text_document.uri;
                to_value(match self.find(&uri)? {
                    Open::Source => self.sources.lenses(&uri),
                    _ => Vec::new(),
                })?
            }
            CodeActionRequest::METHOD => {
                let params: CodeActionParams = from_value(params)?;
                to_value(Vec::from_iter(match self.find(&params.text_document.uri)? {
                    Open::Ir(document) => removal::offer(document, &params, self.client)?,
                    _ => None,
                }))?
            }
            CodeActionResolveRequest::METHOD => to_value(self.resolve(from_value(params)?)?)?,
            _ => return Err(Refusal(ErrorCode::MethodNotFound, format!("no method {method}"))),
        })
    }

    fn diagnostics(&self, uri: &Uri) -> Result<Vec<Diagnostic>, Refusal> {
        Ok(match self.find(uri)? {
            Open::Ir(document) => diagnostics::all(document),
            Open::Source => self.sources.diagnostics(uri),
            Open::OutOfStep => {
                vec![diagnostic(Default::default(), DiagnosticSeverity::ERROR, OUT_OF_STEP.into())]
            }
        })
    }

    fn owe(&mut self, uri: Uri) {
        if !self.client.pulls_diagnostics && !self.owed.contains(&uri) {
            self.owed.push(uri);
        }
    }

    pub fn owes_diagnostics(&self) -> bool {
        !self.owed.is_empty()
    }

    /// A closed document's are cleared. A source file's are owed again once the program is read.
    pub fn owed_diagnostics(&mut self) -> Vec<Notification> {
        let mut owed = std::mem::take(&mut self.owed);
        owed.retain(|uri| !self.sources.awaits_the_program(uri.as_str()));
        let push = |uri: Uri| {
            let of_ir = self.documents.get(uri.as_str()).map(|document| document.version);
            let params = PublishDiagnosticsParams {
                diagnostics: self.diagnostics(&uri).unwrap_or_default(),
                version: of_ir.or_else(|| Some(self.sources.get(&uri)?.version)),
                uri,
            };
            Notification::new(PublishDiagnostics::METHOD.into(), params)
        };
        owed.into_iter().map(push).collect()
    }

    fn execute(&self, params: ExecuteCommandParams) -> Result<bool, Refusal> {
        if params.command != IS_LIVE {
            let reason = format!("no command {}", params.command);
            return Err(Refusal(ErrorCode::InvalidParams, reason));
        }
        let (uri, name): (Uri, String) = from_value(params.arguments.into())?;
        match self.find(&uri)? {
            Open::Ir(document) => Ok(document.analysis()?.workspace.is_live(&name)?),
            Open::Source => Ok(self.sources.is_live(&name)?),
            Open::OutOfStep => Err(Refusal(ErrorCode::ContentModified, OUT_OF_STEP.into())),
        }
    }

    fn resolve(&self, action: CodeAction) -> Result<CodeAction, Refusal> {
        let offered: VersionedTextDocumentIdentifier = from_value(action.data.clone().into())?;
        match self.find(&offered.uri)? {
            Open::Ir(it) if it.version == offered.version && it.error().is_none() => {
                Ok(CodeAction { edit: Some(removal::edit(it, self.client)?), ..action })
            }
            _ => Err(Refusal(ErrorCode::ContentModified, "the document has changed".into())),
        }
    }

    fn find(&self, uri: &Uri) -> Result<Open<'_>, Refusal> {
        if self.out_of_step.contains(uri.as_str()) {
            return Ok(Open::OutOfStep);
        }
        let source = || self.sources.get(uri).map(|_| Open::Source);
        self.documents.get(uri.as_str()).map(Open::Ir).or_else(source).ok_or_else(|| not_open(uri))
    }
}

fn not_open(uri: &Uri) -> Refusal {
    Refusal(ErrorCode::InvalidParams, format!("{} is not open", uri.as_str()))
}
