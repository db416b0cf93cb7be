//! Reads the JavaScript around a WebAssembly module, and follows an app's imports as Node.js and
//! bundlers do.

use std::path::{Path, PathBuf};

use oxc_resolver::{ResolveError, ResolveOptions, Resolver, TsconfigDiscovery};
use rustc_hash::FxHashSet;

use super::contents;
use crate::formats::js::{Request, requests};
use crate::formats::wasm::imported_modules;
use crate::{Error, ErrorKind, Script};

const CODE: [&str; 9] = [".js", ".mjs", ".cjs", ".ts", ".tsx", ".jsx", ".mts", ".cts", ".d.ts"];

/// A file of any other kind is read as JavaScript, so one that holds code in another language is
/// refused and not passed over.
const ASSETS: [&str; 26] = [
    "avif", "bin", "css", "csv", "data", "gif", "glsl", "ico", "jpeg", "jpg", "json", "less", "md",
    "mp3", "mp4", "node", "otf", "png", "sass", "scss", "svg", "ttf", "txt", "webp", "woff",
    "woff2",
];

/// The files of the apps, and all that they import.
pub fn of_apps(apps: &[PathBuf]) -> Result<Vec<Script>, Error> {
    let mut walk = Walk {
        resolvers: resolvers(),
        here: Path::new(".").canonicalize().unwrap_or_default(),
        seen: FxHashSet::default(),
        files: Vec::new(),
    };
    for app in apps {
        walk.add(app.canonicalize().map_err(contents::cannot_read(app))?);
    }
    let (entries, mut scripts) = (walk.files.len(), Vec::new());
    while let Some(path) = walk.files.get(scripts.len()).cloned() {
        let (name, text) = (walk.name(&path), contents::read(&path)?);
        let is_entry = scripts.len() < entries;
        let mut script =
            if is_entry { Script::app(name, text) } else { Script::imported(name, text) };
        for request in requests(&script)? {
            walk.follow(&path, &request, &mut script)?;
        }
        scripts.push(script);
    }
    Ok(scripts)
}

/// For `import` and for `require`: one as in Node.js, and one as in a bundler for browsers.
/// Either may be how the app runs.
fn resolvers() -> [[Resolver; 2]; 2] {
    let texts = |texts: &[&str]| texts.iter().map(|&it| it.to_owned()).collect::<Vec<_>>();
    let typed =
        |written: &str, others: &[&str]| (written.into(), texts(&[&[written], others].concat()));
    let shared = ResolveOptions {
        tsconfig: Some(TsconfigDiscovery::Auto),
        extensions: texts(&[&CODE[..], &[".json", ".node"]].concat()),
        extension_alias: vec![
            typed(".js", &[".ts", ".tsx", ".d.ts"]),
            typed(".jsx", &[".tsx"]),
            typed(".mjs", &[".mts"]),
            typed(".cjs", &[".cts"]),
        ],
        builtin_modules: true,
        ..ResolveOptions::default()
    };
    let cache = Resolver::new(shared.clone());
    ["import", "require"].map(|syntax| {
        let node = ResolveOptions { condition_names: texts(&["node", syntax]), ..shared.clone() };
        let browser = ResolveOptions {
            condition_names: texts(&["browser", "module", syntax]),
            main_fields: texts(&["browser", "module", "main"]),
            alias_fields: vec![texts(&["browser"])],
            ..shared.clone()
        };
        [node, browser].map(|options| cache.clone_with_options(options))
    })
}

struct Walk {
    resolvers: [[Resolver; 2]; 2],
    here: PathBuf,
    seen: FxHashSet<PathBuf>,
    /// In the order in which they were found.
    files: Vec<PathBuf>,
}

impl Walk {
    fn add(&mut self, path: PathBuf) {
        if self.seen.insert(path.clone()) {
            self.files.push(path);
        }
    }

    fn name(&self, path: &Path) -> String {
        path.strip_prefix(&self.here).unwrap_or(path).to_string_lossy().into_owned()
    }

    fn follow(&mut self, from: &Path, request: &Request, script: &mut Script) -> Result<(), Error> {
        let Request { specifier, at, is_require, is_optional } = request;
        let targets = self.resolve(from, specifier, *is_require);
        if targets.is_empty() && !is_optional && !script.is_in_package() {
            let message = format!("`{specifier}` cannot be found: is it installed?");
            return Err(script.error_at(*at, &message).of_kind(ErrorKind::Input));
        }
        for (name, path) in targets {
            if let Some(module) = path.filter(|_| name.ends_with(".wasm")) {
                for imported in imported_modules(contents::read(&module)?) {
                    let found = self.resolve(&module, &imported, false).into_iter();
                    script.module_imports.extend(found.map(|(name, _)| (imported.clone(), name)));
                }
            }
            script.imports.push((specifier.clone(), name));
        }
        Ok(())
    }

    /// The names of what a specifier may stand for, with the paths of those that are files.
    /// Scripts among them are added to the walk.
    fn resolve(
        &mut self,
        from: &Path,
        specifier: &str,
        is_require: bool,
    ) -> Vec<(String, Option<PathBuf>)> {
        let resolvers = &self.resolvers[usize::from(is_require)];
        let mut targets = Vec::new();
        for found in resolvers.each_ref().map(|it| it.resolve_file(from, specifier)) {
            targets.extend(match found {
                Ok(file) => {
                    let extension = file.path().extension().and_then(|it| it.to_str());
                    let is_asset = extension.is_some_and(|it| it == "wasm" || ASSETS.contains(&it));
                    let name = self.name(file.path());
                    if is_asset || matches!(file.query(), Some("?raw")) {
                        Some((name + file.query().unwrap_or_default(), Some(file.into_path_buf())))
                    } else {
                        self.add(file.into_path_buf());
                        Some((name, None))
                    }
                }
                Err(ResolveError::Builtin { resolved, .. }) => Some((resolved, None)),
                Err(_) => None,
            });
        }
        targets.dedup();
        targets
    }
}
