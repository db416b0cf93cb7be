//! One self-contained HTML page to explore a program with. The page itself is in `page/`.

mod advice;
mod data;
mod measures;
mod tables;

use std::io::{self, BufWriter};

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::{Error, Explainer, Level};
use data::PageData;

const HTML: &str = include_str!("page/index.html");
const STYLE: &str = include_str!("page/style.css");
/// Each module comes after those that it imports.
const MODULES: [&str; 15] = [
    include_str!("page/data.js"),
    include_str!("page/model.js"),
    include_str!("page/graph.js"),
    include_str!("page/views.js"),
    include_str!("page/state.js"),
    include_str!("page/dom.js"),
    include_str!("page/filter.js"),
    include_str!("page/list.js"),
    include_str!("page/layout.js"),
    include_str!("page/colours.js"),
    include_str!("page/treemap.js"),
    include_str!("page/advice.js"),
    include_str!("page/details.js"),
    include_str!("page/header.js"),
    include_str!("page/main.js"),
];

/// What the page says above its figures.
#[derive(serde::Serialize)]
pub struct Heading {
    pub title: String,
    pub level: Level,
    pub warnings: Vec<String>,
    /// Gives the path of a source file as the page should show it.
    #[serde(skip)]
    pub shorten: fn(&str) -> &str,
}

/// With an `old` version, the page also shows what has changed since.
pub fn page(
    program: &Explainer<'_>,
    old: Option<&Explainer<'_>>,
    heading: Heading,
) -> Result<String, Error> {
    let comparison = old.map(|old| program.compare(old)).transpose()?;
    let data = PageData::new(program.survey(), program.advise()?, comparison.as_ref(), heading);
    let data = packed(&data).map_err(|error| Error::new(error.to_string()))?;
    let scripts = format!(
        "<script id=\"data\" type=\"application/gzip\">{data}</script>\n\
         <script type=\"module\">\n{}</script>",
        MODULES.map(without_imports).join("\n")
    );
    let styled = HTML.replacen("<!-- style -->", &format!("<style>\n{STYLE}</style>"), 1);
    Ok(styled.replacen("<!-- scripts -->", &scripts, 1))
}

/// JSON, compressed, in Base64. No name can end the element that holds it, since Base64 has no `<`.
fn packed(data: &PageData) -> io::Result<String> {
    let mut json = BufWriter::new(GzEncoder::new(Vec::new(), Compression::default()));
    serde_json::to_writer(&mut json, data)?;
    Ok(base64_simd::STANDARD.encode_to_string(json.into_inner()?.finish()?))
}

/// A page that is one file cannot import, so its modules share one scope instead.
fn without_imports(module: &str) -> String {
    let mut parts = module.split("\nimport ");
    let first = parts.next();
    first.into_iter().chain(parts.filter_map(|part| Some(part.split_once(';')?.1))).collect()
}
