//! From a rebuilt object of Lua to new diagnostics in an editor, against a cold start.

use std::fs;
use std::io::BufReader;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use lsp_server::{Message, Notification, Request};
use serde_json::json;

use crate::{Outcome, measure};

/// Compiled into any file, it makes a function of `lapi.c` live.
const PROBE: &str = "\
void probed(void) __asm__(\"lua_setallocf\");
__attribute__((constructor)) static void probe(void) { probed(); }
";

const COLD_RUNS: usize = 5;

struct Editor {
    server: Child,
    replies: BufReader<ChildStdout>,
}

impl Editor {
    fn open(folder: &Path) -> Outcome<Self> {
        let mut command = measure::whylive();
        command.args(["lsp", "--program", "build", "--root", "main"]).current_dir(folder);
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (input, output) = server.stdin.as_mut().zip(server.stdout.take()).ok_or("no pipes")?;
        let path = folder.join("src/lapi.c");
        let (uri, text) = (format!("file://{}", path.display()), fs::read_to_string(path)?);
        let item = json!({ "uri": uri, "languageId": "c", "version": 0, "text": text });
        let open =
            Notification::new("textDocument/didOpen".into(), json!({ "textDocument": item }));
        Message::from(Request::new(1.into(), "initialize".into(), json!({}))).write(input)?;
        Message::from(open).write(input)?;
        Ok(Self { server, replies: BufReader::new(output) })
    }

    /// Waits for diagnostics, and tells whether they fade the function that the probe calls.
    fn fades_the_probed(&mut self) -> Outcome<bool> {
        loop {
            match Message::read(&mut self.replies)?.ok_or("the server has ended")? {
                Message::Notification(note) if note.method.ends_with("publishDiagnostics") => {
                    return Ok(note.params.to_string().contains("lua_setallocf"));
                }
                _ => {}
            }
        }
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        // Waiting closes the server's input, which ends it.
        _ = self.server.wait();
    }
}

fn build(folder: &Path) -> Outcome {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/corpus/build-lua");
    let status = Command::new(script).arg(folder).status()?;
    if status.success() { Ok(()) } else { Err("Lua did not build".into()) }
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort_unstable();
    times[times.len() / 2]
}

pub fn run() -> Outcome {
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path();
    build(folder)?;
    fs::rename(folder.join("build"), folder.join("plain"))?;
    fs::write(folder.join("probe.h"), PROBE)?;
    fs::create_dir(folder.join("build"))?;
    let mut make = Command::new("make");
    make.args(["-s", "CFLAGS=-include probe.h"]).current_dir(folder).status()?;
    fs::rename(folder.join("build"), folder.join("probed"))?;
    fs::rename(folder.join("plain"), folder.join("build"))?;

    let mut colds = Vec::new();
    for _ in 0..COLD_RUNS {
        let start = Instant::now();
        let mut editor = Editor::open(folder)?;
        assert!(editor.fades_the_probed()?);
        colds.push(start.elapsed());
    }

    let (mut editor, mut rebuilds) = (Editor::open(folder)?, Vec::new());
    editor.fades_the_probed()?;
    for probed in fs::read_dir(folder.join("probed"))? {
        let probed = probed?;
        let object = folder.join("build").join(probed.file_name());
        for (contents, is_faded) in [(fs::read(probed.path())?, false), (fs::read(&object)?, true)]
        {
            fs::write(&object, contents)?;
            let start = Instant::now();
            assert_eq!(editor.fades_the_probed()?, is_faded, "{}", object.display());
            rebuilds.push(start.elapsed());
        }
    }

    let (cold, worst) = (median(colds), rebuilds.iter().copied().max().unwrap_or_default());
    println!("Lua in an editor: cold {cold:.0?}; from each of {} rebuilt objects:", rebuilds.len());
    for (name, time) in [("median", median(rebuilds)), ("worst", worst)] {
        println!("  {name} {time:.0?}, which is {:.3} of cold", time.div_duration_f64(cold));
    }
    Ok(())
}
