//! The code action: the edits that make of a document what `prune` would write.

use lsp_types::{
    CodeAction, CodeActionKind, CodeActionParams, DocumentChanges, OneOf,
    OptionalVersionedTextDocumentIdentifier, TextDocumentEdit, TextEdit, WorkspaceEdit,
};
use serde_json::json;

use super::client::Client;
use super::diagnostics;
use super::document::Document;
use super::text::Text;
use super::wire::SUBSTITUTES;
use crate::{Error, Format, line_diff};

/// Not under `source.fixAll`, which editors run on every save.
const SOURCE: CodeActionKind = CodeActionKind::new("source.removeDeadCode");
pub const KINDS: [CodeActionKind; 2] = [CodeActionKind::QUICKFIX, SOURCE];

/// A quick fix on dead code, and a source action elsewhere. A broken text gets none, since what is
/// being typed may need the code.
pub fn offer(
    document: &Document,
    params: &CodeActionParams,
    client: Client,
) -> Result<Option<CodeAction>, Error> {
    if !client.takes_action_literals || document.error().is_some() {
        return Ok(None);
    }
    let hints = diagnostics::hints(document);
    if hints.is_empty() {
        return Ok(None);
    }
    let selected = document.text.offsets(params.range);
    let is_on_dead_code = hints
        .iter()
        .any(|hint| hint.bytes.start <= selected.end && selected.start <= hint.bytes.end);
    let is_wanted = |kind: &CodeActionKind| {
        let covers = |wanted: &CodeActionKind| {
            format!("{}.", kind.as_str()).starts_with(&format!("{}.", wanted.as_str()))
        };
        params.context.only.as_ref().is_none_or(|only| only.iter().any(covers))
    };
    let mut kinds = KINDS.into_iter().filter(|kind| is_on_dead_code || *kind == SOURCE);
    let Some(kind) = kinds.find(is_wanted) else { return Ok(None) };
    let title = match document.format {
        Some(Format::Wasm) => "Remove all dead code (prints the file afresh, without comments)",
        _ => "Remove all dead code",
    };
    Ok(Some(CodeAction {
        title: title.into(),
        kind: Some(kind),
        edit: (!client.resolves_edits).then(|| edit(document, client)).transpose()?,
        data: Some(json!({ "uri": document.uri, "version": document.version })),
        ..Default::default()
    }))
}

pub fn edit(document: &Document, client: Client) -> Result<WorkspaceEdit, Error> {
    let outputs = document.analysis()?.workspace.output()?;
    let pruned = String::from_utf8(outputs.iter().flat_map(|output| output.to_vec()).collect())
        .map_err(|_| Error::new("the pruned file is not text").of_kind(crate::ErrorKind::Input))?;
    let (uri, edits) = (document.uri.clone(), line_edits(&document.text, &pruned));
    if edits.iter().any(|edit| edit.new_text.contains(SUBSTITUTES)) {
        return Err(Error::new("a line that would change has text that is not Unicode"));
    }
    if !client.takes_versioned_edits {
        return Ok(WorkspaceEdit::new([(uri, edits)].into()));
    }
    let edit = TextDocumentEdit {
        text_document: OptionalVersionedTextDocumentIdentifier::new(uri, document.version),
        edits: edits.into_iter().map(OneOf::Left).collect(),
    };
    let document_changes = Some(DocumentChanges::Edits(vec![edit]));
    Ok(WorkspaceEdit { document_changes, ..Default::default() })
}

fn line_edits(text: &Text, new: &str) -> Vec<TextEdit> {
    let edits = line_diff::edits(text.contents().as_bytes(), new.as_bytes()).into_iter();
    edits.map(|edit| TextEdit::new(text.range(edit.old), new[edit.new].into())).collect()
}
