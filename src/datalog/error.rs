//! What can be wrong with rules.

/// An error in a rule. Lines and columns count from 1, and columns count characters.
#[derive(Clone, Debug, Default, PartialEq, Eq, thiserror::Error)]
#[error("{file}:{line}:{column}: {message}")]
pub(crate) struct Error {
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub message: String,
    /// The rules are well formed, but derive more than the tuple limit.
    pub is_limit: bool,
    /// The symbols on a cycle round which the rule would count for ever, for the host to name.
    pub cycle: Vec<u32>,
}

impl Error {
    /// Puts the cycle, if there is one, into the message.
    pub fn naming<Name: ToString>(mut self, name: impl Fn(u32) -> Name) -> Self {
        let names: Vec<_> = self.cycle.drain(..).map(|symbol| name(symbol).to_string()).collect();
        if !names.is_empty() {
            self.message = format!("{}: {}", self.message, names.join(" > "));
        }
        self
    }

    pub(super) fn new(file: &str, line: u32, column: u32, message: String) -> Self {
        Self { file: file.to_owned(), line, column, message, ..Self::default() }
    }
}
