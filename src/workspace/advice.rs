//! Signs that the options are not what the user means.

use super::settings::Settings;
use super::{Error, Options, Workspace};
use crate::formats::Format;
use crate::ir::Kind;
use crate::link::Rooted;

impl Workspace {
    /// What would be wrong with these options for any program.
    pub(crate) fn check_options(options: Options) -> Result<(), Error> {
        Settings::new(options).map(drop)
    }

    /// Whether `main` is one of several roots that visibility alone has made. In RON, the others
    /// are roots because their author said so.
    pub(crate) fn has_roots_beside_main(&self) -> bool {
        let symbols = self.program.symbols.iter().flatten();
        let visible = symbols.filter(|symbol| {
            symbol.standing.root == Some(Rooted::Visible)
                && symbol.header.kind == Kind::Function
                && self.program.files[symbol.file].format != Format::Ron
        });
        let mut is_main = visible.map(|symbol| &*symbol.header.name == "main");
        is_main.clone().any(|is_main| is_main) && is_main.any(|is_main| !is_main)
    }
}
