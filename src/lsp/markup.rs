//! URIs, and text that is Markdown if the editor takes that.

use std::path::{Path, PathBuf};

use lsp_types::{MarkupContent, MarkupKind, Uri};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use crate::names::printable;

const ESCAPED_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b':');

pub fn path_of(uri: &Uri) -> PathBuf {
    let path = uri.path().as_estr().decode().into_string_lossy();
    // The URI of `C:\a` has the path `/C:/a`.
    path.strip_prefix('/').filter(|_| cfg!(windows)).unwrap_or(&path).into()
}

fn uri_of(path: &Path) -> String {
    let path = path.to_string_lossy();
    let path = if cfg!(windows) {
        path.trim_start_matches(r"\\?").replace('\\', "/")
    } else {
        path.into()
    };
    format!("file://{}", percent_encode(path.as_bytes(), ESCAPED_IN_PATHS))
}

#[derive(Clone, Copy)]
pub struct Markup {
    pub is_markdown: bool,
}

impl Markup {
    /// Text from the user's files, in which nothing is markup.
    pub fn code(self, text: &str) -> String {
        let text = printable(text);
        if !self.is_markdown {
            return text.into();
        }
        let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let (fence, gap) = ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
        format!("{fence}{gap}{text}{gap}{fence}")
    }

    pub fn link(self, path: &Path, line: Option<u32>) -> String {
        let [suffix, anchor] =
            [":", "#L"].map(|mark| line.map(|line| format!("{mark}{line}")).unwrap_or_default());
        if !self.is_markdown {
            return self.code(&format!("{}{suffix}", path.display()));
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        format!("[{}]({}{anchor})", self.code(&format!("{name}{suffix}")), uri_of(path))
    }

    pub fn list(self, heading: &str, items: &[String]) -> MarkupContent {
        let items: String = items.iter().map(|item| format!("\n- {item}")).collect();
        let kind = if self.is_markdown { MarkupKind::Markdown } else { MarkupKind::PlainText };
        MarkupContent { kind, value: format!("{heading}\n{items}").trim_end().into() }
    }
}
