//! What the comments at the top of a file say about how to prune it.

use std::path::Path;

use clap::{Args, FromArgMatches};

use crate::cli::config::Config;
use crate::cli::in_file;
use crate::ir::BYTE_ORDER_MARK;
use crate::{Error, Position};

#[derive(Default)]
pub struct Header {
    /// From the lines `whylive: FLAGS`.
    pub settings: Config,
    /// From the line `whylive-error: TEXT`.
    pub expected_error: Option<String>,
}

impl Header {
    pub fn read(path: &Path, contents: &[u8]) -> Result<Self, Error> {
        let text = contents.strip_prefix(BYTE_ORDER_MARK).unwrap_or(contents);
        let lines = text.split(|byte| matches!(byte, b'\n' | b'\r')).map(<[u8]>::trim_ascii);
        let comments = lines
            .filter(|line| !line.is_empty())
            .take_while(|line| matches!(line, [b';', ..] | [b'/', b'/', ..]));
        let (mut header, mut words) = (Self::default(), Vec::new());
        for line in comments {
            let problem = |message: &str| {
                let offset = memchr::memmem::find(contents, line).unwrap_or(0);
                in_file(path)(message).at(Position::in_text([contents], offset))
            };
            let comment = String::from_utf8_lossy(line);
            match comment
                .trim_start_matches([';', '/'])
                .split_once(':')
                .map(|(key, rest)| (key.trim(), rest.trim()))
            {
                Some(("whylive", flags)) => {
                    words.extend(
                        shlex::split(flags).ok_or_else(|| problem("a quote is never closed"))?,
                    );
                    header.settings = parse(&words).map_err(|complaint| problem(&complaint))?;
                }
                Some(("whylive-error", _)) if header.expected_error.is_some() => {
                    return Err(problem("a file has only one error"));
                }
                Some(("whylive-error", text)) => header.expected_error = Some(text.to_owned()),
                _ => {}
            }
        }
        Ok(Self { settings: header.settings.with_paths_beside(path), ..header })
    }
}

fn parse(words: &[String]) -> Result<Config, String> {
    let command = Config::augment_args(
        clap::Command::new("whylive").no_binary_name(true).disable_help_flag(true),
    );
    let parsed = command.try_get_matches_from(words).and_then(|it| Config::from_arg_matches(&it));
    parsed.map_err(|error| {
        let text = error.to_string();
        text.lines().next().unwrap_or_default().trim_start_matches("error: ").to_owned()
    })
}
