//! What the user is told where a script does something that cannot be followed.

pub const EVAL: &str = "`eval` runs code that is not seen: all that it can name is kept";
pub const WITH: &str = "`with` hides what names refer to: all that is in scope is kept";
pub const GENERATED_CODE: &str =
    "this makes code from text: all that it is given, and all that is global, is kept";
pub const COMPUTED_IMPORT: &str = "the name of this import is computed, so it is not followed: \
    if what it loads uses the module, give that with --app too";
pub const COMPUTED_WORKER: &str = "the file of this worker is computed, so it is not followed: \
    if it uses the module, give it with --app too";
pub const EXPORTS_ESCAPE: &str = "all exports stay, since they reach code that is not seen";
pub const NOT_INSTANTIATED: &str =
    "all exports stay, since no code was found that instantiates the module: is this its app?";
pub const NOTHING_CALLED: &str =
    "all exports stay, since no code was found that calls any of them: is this the module's app?";
pub const TOO_COMPLEX: &str = "all exports stay, since the JavaScript is too complex to follow";
pub const EXPORTS_LISTED: &str = "all exports stay, since the app prints or counts their names";

pub fn computed_name(pattern: &str, count: usize) -> String {
    format!(
        "this name is computed, so all {count} functions that `{pattern}` may stand for count as used"
    )
}

pub fn missing_import(specifier: &str) -> String {
    format!(
        "`{specifier}` was not found, or its name is computed: if it uses the module, give its file with --app too"
    )
}
