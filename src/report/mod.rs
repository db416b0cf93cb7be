//! One self-contained HTML page to explore a program with. The page itself is in `page/`.

mod data;

use crate::{Error, Explainer, Level};
use data::PageData;

const HTML: &str = include_str!("page/index.html");
const STYLE: &str = include_str!("page/style.css");
/// They share one scope, and run in this order.
const SCRIPTS: [&str; 7] = [
    include_str!("page/model.js"),
    include_str!("page/dom.js"),
    include_str!("page/layout.js"),
    include_str!("page/treemap.js"),
    include_str!("page/list.js"),
    include_str!("page/details.js"),
    include_str!("page/main.js"),
];

/// What the page says above its figures.
#[derive(serde::Serialize)]
pub struct Heading {
    pub title: String,
    pub level: Level,
    pub warnings: Vec<String>,
}

pub fn page(explainer: &Explainer<'_>, heading: Heading) -> Result<String, Error> {
    let data = serde_json::to_string(&PageData::new(explainer, heading)?)
        .map_err(|error| Error::new(error.to_string()))?;
    // Only a `<` can end a script element or change how it is read.
    let data = data.replace('<', "\\u003c");
    let scripts = format!(
        "<script id=\"data\" type=\"application/json\">{data}</script>\n\
         <script>\n\"use strict\";\n{}</script>",
        SCRIPTS.join("\n")
    );
    // The data goes in last, so that no name is taken for a marker.
    let styled = HTML.replacen("<!-- style -->", &format!("<style>\n{STYLE}</style>"), 1);
    Ok(styled.replacen("<!-- scripts -->", &scripts, 1))
}
