//! The open documents, and the requests and notifications about them.

use std::collections::BTreeMap;

use lsp_server::{ErrorCode, Notification};
use lsp_types::notification::{
    DidChangeTextDocument, DidCloseTextDocument, DidOpenTextDocument, Notification as _,
    PublishDiagnostics,
};
use lsp_types::request::{
    CodeActionRequest, CodeActionResolveRequest, DocumentDiagnosticRequest, ExecuteCommand,
    HoverRequest, Request as _,
};
use lsp_types::{
    CodeAction, CodeActionParams, DidChangeTextDocumentParams, DidCloseTextDocumentParams,
    DidOpenTextDocumentParams, DocumentDiagnosticParams, ExecuteCommandParams,
    PublishDiagnosticsParams, TextDocumentPositionParams, Uri, VersionedTextDocumentIdentifier,
};
use serde_json::{Value, from_value, json, to_value};

use super::client::Client;
use super::document::Document;
use super::{Refusal, Settings, diagnostics, hover, removal};

pub const IS_LIVE: &str = "whylive.isLive";

pub struct Server {
    client: Client,
    settings: Settings,
    documents: BTreeMap<String, Document>,
    /// The documents whose diagnostics have changed since they were last pushed.
    owed: Vec<Uri>,
}

impl Server {
    pub fn new(client: Client, settings: Settings) -> Self {
        Self { client, settings, documents: BTreeMap::new(), owed: Vec::new() }
    }

    pub fn take_note(&mut self, note: Notification) -> Result<(), Refusal> {
        let uri = match &*note.method {
            DidOpenTextDocument::METHOD => {
                let item = from_value::<DidOpenTextDocumentParams>(note.params)?.text_document;
                let uri = item.uri.clone();
                let document = Document::open(item, self.client.encoding, &self.settings);
                self.documents.insert(uri.as_str().into(), document);
                uri
            }
            DidChangeTextDocument::METHOD => {
                let params: DidChangeTextDocumentParams = from_value(note.params)?;
                let VersionedTextDocumentIdentifier { uri, version } = params.text_document;
                let document =
                    self.documents.get_mut(uri.as_str()).ok_or_else(|| not_open(&uri))?;
                document.change(version, &params.content_changes, &self.settings);
                uri
            }
            DidCloseTextDocument::METHOD => {
                let uri = from_value::<DidCloseTextDocumentParams>(note.params)?.text_document.uri;
                self.documents.remove(uri.as_str());
                uri
            }
            _ => return Ok(()),
        };
        if !self.client.pulls_diagnostics && !self.owed.contains(&uri) {
            self.owed.push(uri);
        }
        Ok(())
    }

    pub fn answer(&self, method: &str, params: Value) -> Result<Value, Refusal> {
        Ok(match method {
            ExecuteCommand::METHOD => self.execute(from_value(params)?)?.into(),
            DocumentDiagnosticRequest::METHOD => {
                let uri = from_value::<DocumentDiagnosticParams>(params)?.text_document.uri;
                json!({ "kind": "full", "items": diagnostics::all(self.document(&uri)?) })
            }
            HoverRequest::METHOD => {
                let TextDocumentPositionParams { text_document, position } = from_value(params)?;
                to_value(hover::at(self.document(&text_document.uri)?, position))?
            }
            CodeActionRequest::METHOD => {
                let params: CodeActionParams = from_value(params)?;
                let document = self.document(&params.text_document.uri)?;
                to_value(Vec::from_iter(removal::offer(document, &params, self.client)?))?
            }
            CodeActionResolveRequest::METHOD => to_value(self.resolve(from_value(params)?)?)?,
            _ => return Err(Refusal(ErrorCode::MethodNotFound, format!("no method {method}"))),
        })
    }

    pub fn owes_diagnostics(&self) -> bool {
        !self.owed.is_empty()
    }

    /// A closed document's are cleared.
    pub fn owed_diagnostics(&mut self) -> impl Iterator<Item = Notification> {
        self.owed.drain(..).map(|uri| {
            let document = self.documents.get(uri.as_str());
            let params = PublishDiagnosticsParams {
                diagnostics: document.map(diagnostics::all).unwrap_or_default(),
                version: document.map(|document| document.version),
                uri,
            };
            Notification::new(PublishDiagnostics::METHOD.into(), params)
        })
    }

    fn execute(&self, params: ExecuteCommandParams) -> Result<bool, Refusal> {
        if params.command != IS_LIVE {
            return Err(Refusal(
                ErrorCode::InvalidParams,
                format!("no command {}", params.command),
            ));
        }
        let (uri, name): (Uri, String) = from_value(params.arguments.into())?;
        Ok(self.document(&uri)?.analysis()?.workspace.is_live(&name)?)
    }

    fn resolve(&self, action: CodeAction) -> Result<CodeAction, Refusal> {
        let offered: VersionedTextDocumentIdentifier = from_value(action.data.clone().into())?;
        let document = self.document(&offered.uri)?;
        if document.version != offered.version || document.error().is_some() {
            return Err(Refusal(ErrorCode::ContentModified, "the document has changed".into()));
        }
        Ok(CodeAction { edit: Some(removal::edit(document, self.client)?), ..action })
    }

    fn document(&self, uri: &Uri) -> Result<&Document, Refusal> {
        self.documents.get(uri.as_str()).ok_or_else(|| not_open(uri))
    }
}

fn not_open(uri: &Uri) -> Refusal {
    Refusal(ErrorCode::InvalidParams, format!("{} is not open", uri.as_str()))
}
