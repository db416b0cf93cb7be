//! What the editor can do, and what the server offers it in turn.

use lsp_types::{
    CodeActionOptions, CodeLensOptions, DiagnosticOptions, DiagnosticServerCapabilities,
    ExecuteCommandOptions, InitializeResult, ServerCapabilities, ServerInfo, TextDocumentSyncKind,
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
    /// Without this, an action could only be a command, and the removal is an edit.
    pub takes_action_literals: bool,
    /// It asks for a code action's edit only once the user has chosen the action.
    pub resolves_edits: bool,
    pub takes_versioned_edits: bool,
    pub takes_markdown: bool,
    pub refreshes_lenses: bool,
    follows_a_program: bool,
}

impl Client {
    /// Reads only the capabilities that matter here, so that an oddity in another does no harm.
    pub fn new(capabilities: &Value, follows_a_program: bool) -> Self {
        let lists = |list: &Value, wanted: &str| {
            list.as_array().is_some_and(|items| items.iter().any(|item| item == wanted))
        };
        let has_utf8 = lists(&capabilities["general"]["positionEncodings"], "utf-8");
        let (document, workspace) = (&capabilities["textDocument"], &capabilities["workspace"]);
        let actions = &document["codeAction"];
        let hover_formats = &document["hover"]["contentFormat"];
        // A rebuild changes the diagnostics, and the editor has to learn of that.
        let may_pull = !follows_a_program || workspace["diagnostics"]["refreshSupport"] == true;
        Self {
            encoding: if has_utf8 { Encoding::Utf8 } else { Encoding::Utf16 },
            pulls_diagnostics: may_pull && !document["diagnostic"].is_null(),
            takes_action_literals: !actions["codeActionLiteralSupport"].is_null(),
            resolves_edits: actions["dataSupport"] == true
                && lists(&actions["resolveSupport"]["properties"], "edit"),
            takes_versioned_edits: workspace["workspaceEdit"]["documentChanges"] == true,
            takes_markdown: hover_formats.is_null() || lists(hover_formats, "markdown"),
            refreshes_lenses: workspace["codeLens"]["refreshSupport"] == true,
            follows_a_program,
        }
    }

    pub fn greeting(self) -> InitializeResult {
        let sync = TextDocumentSyncOptions {
            open_close: Some(true),
            change: Some(TextDocumentSyncKind::INCREMENTAL),
            save: self.follows_a_program.then(|| true.into()),
            ..Default::default()
        };
        let actions = CodeActionOptions {
            code_action_kinds: Some(removal::KINDS.into()),
            resolve_provider: Some(true),
            ..Default::default()
        };
        let diagnostics = DiagnosticServerCapabilities::Options(DiagnosticOptions::default());
        let lenses = CodeLensOptions { resolve_provider: None };
        let commands =
            ExecuteCommandOptions { commands: vec![IS_LIVE.into()], ..Default::default() };
        InitializeResult {
            capabilities: ServerCapabilities {
                position_encoding: Some(self.encoding.into()),
                text_document_sync: Some(sync.into()),
                hover_provider: Some(true.into()),
                code_action_provider: self.takes_action_literals.then(|| actions.into()),
                code_lens_provider: self.follows_a_program.then_some(lenses),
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
