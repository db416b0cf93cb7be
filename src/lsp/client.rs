//! What the editor can do, and what the server offers it in turn.

use lsp_types::{
    CodeActionOptions, DiagnosticOptions, DiagnosticServerCapabilities, ExecuteCommandOptions,
    InitializeResult, ServerCapabilities, ServerInfo, TextDocumentSyncKind,
    TextDocumentSyncOptions,
};
use serde_json::Value;

use super::removal;
use super::server::IS_LIVE;
use super::text::Encoding;

#[derive(Clone, Copy)]
pub struct Client {
    pub encoding: Encoding,
    pub pulls_diagnostics: bool,
    /// It asks for a code action's edit only once the user has chosen the action.
    pub resolves_edits: bool,
    pub takes_versioned_edits: bool,
}

impl Client {
    /// Reads only the capabilities that matter here, so that an oddity in another does no harm.
    pub fn new(capabilities: &Value) -> Self {
        let lists = |list: &Value, wanted: &str| {
            list.as_array().is_some_and(|items| items.iter().any(|item| item == wanted))
        };
        let has_utf8 = lists(&capabilities["general"]["positionEncodings"], "utf-8");
        let (document, workspace) = (&capabilities["textDocument"], &capabilities["workspace"]);
        let actions = &document["codeAction"];
        Self {
            encoding: if has_utf8 { Encoding::Utf8 } else { Encoding::Utf16 },
            pulls_diagnostics: !document["diagnostic"].is_null(),
            resolves_edits: actions["dataSupport"] == true
                && lists(&actions["resolveSupport"]["properties"], "edit"),
            takes_versioned_edits: workspace["workspaceEdit"]["documentChanges"] == true,
        }
    }

    pub fn greeting(self) -> InitializeResult {
        let sync = TextDocumentSyncOptions {
            open_close: Some(true),
            change: Some(TextDocumentSyncKind::INCREMENTAL),
            ..Default::default()
        };
        let actions = CodeActionOptions {
            code_action_kinds: Some(removal::KINDS.into()),
            resolve_provider: Some(true),
            ..Default::default()
        };
        let diagnostics = DiagnosticServerCapabilities::Options(DiagnosticOptions::default());
        let commands =
            ExecuteCommandOptions { commands: vec![IS_LIVE.into()], ..Default::default() };
        InitializeResult {
            capabilities: ServerCapabilities {
                position_encoding: Some(self.encoding.into()),
                text_document_sync: Some(sync.into()),
                hover_provider: Some(true.into()),
                code_action_provider: Some(actions.into()),
                diagnostic_provider: self.pulls_diagnostics.then_some(diagnostics),
                execute_command_provider: Some(commands),
                ..Default::default()
            },
            server_info: Some(ServerInfo {
                name: "whylive".into(),
                version: Some(env!("CARGO_PKG_VERSION").into()),
            }),
        }
    }
}
