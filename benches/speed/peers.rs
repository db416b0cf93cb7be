//! The command beside the tools that do the same job.
//!
//! LLVM's and MLIR's are taken from `LLVM_BIN`, if it is set, and the rest from the path.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use crate::{Outcome, measure, programs};

const OPT_ROUND: &str =
    "ipsccp,cgscc(function-attrs),globalopt,deadargelim,function(dse,adce),globaldce";
const WASM_FEATURES: [&str; 8] = [
    "bulk-memory",
    "nontrapping-float-to-int",
    "reference-types",
    "exception-handling",
    "gc",
    "multivalue",
    "simd",
    "tail-call",
];
const BATCH_FILES: usize = 10_000;

pub fn llvm_tool(name: &str) -> Command {
    Command::new(std::env::var_os("LLVM_BIN").map(PathBuf::from).unwrap_or_default().join(name))
}

/// Programs of IR are entered through `main`, and a WebAssembly module keeps its exports.
fn peer(input: &Path, output: &Path, level: &str) -> Option<Command> {
    let mut command;
    match input.extension()?.to_str()? {
        "ll" => {
            let passes = if level == "all" {
                format!("inferattrs,{}", [OPT_ROUND; 3].join(","))
            } else {
                "function(adce)".into()
            };
            command = llvm_tool("opt");
            command.args([
                "-S",
                "-internalize-public-api-list=main",
                &format!("-passes=internalize,globaldce,{passes}"),
            ]);
        }
        "mlir" => {
            command = llvm_tool("mlir-opt");
            command.args(["--symbol-privatize=exclude=main", "--symbol-dce", "--canonicalize"]);
            command.args(
                input
                    .file_name()?
                    .to_str()?
                    .contains("generic")
                    .then_some("--mlir-print-op-generic"),
            );
        }
        "wasm" => {
            command = Command::new("wasm-opt");
            command.args(WASM_FEATURES.map(|feature| format!("--enable-{feature}")));
            command.args(["--simplify-globals", "--dae"].into_iter().filter(|_| level == "all"));
            command.args(["--dce", "--vacuum", "--remove-unused-module-elements"]);
        }
        _ => return None,
    }
    command.arg(input).arg("-o").arg(output);
    Some(command)
}

pub fn compare(folder: &Path) -> Outcome {
    let scratch = tempfile::tempdir()?;
    println!(
        "| Module | Level | whylive | Peer | Times as fast | On one thread | Share of memory | Times a copy |"
    );
    println!("| --- | --- | --: | --: | --: | --: | --: | --: |");
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let input = entry?.into_path();
        let name = input.file_name().unwrap_or_default();
        let output = scratch.path().join(name);
        for level in ["dead", "all"] {
            let Some(peer) = peer(&input, &output, level) else { continue };
            let mut prune = measure::prune(&input, &output, level);
            if input.extension().is_some_and(|extension| extension != "wasm") {
                prune.args(["--root", "main"]);
            }
            let (ours, theirs) = (measure::best(&prune)?, measure::best(&peer)?);
            let alone = measure::best(prune.env("RAYON_NUM_THREADS", "1"))?;
            let copy = measure::best(Command::new("cp").arg(&input).arg(&output))?;
            println!(
                "| {} | {level} | {:.3} s | {:.2} s | {:.1} | {:.1} | {:.2} | {:.0} |",
                name.display(),
                ours.seconds,
                theirs.seconds,
                theirs.seconds / ours.seconds,
                theirs.seconds / alone.seconds,
                ours.megabytes / theirs.megabytes,
                ours.seconds / copy.seconds,
            );
        }
    }
    Ok(())
}

/// Many small files, against the peer on each, two at a time.
pub fn batch() -> Outcome {
    let scratch = tempfile::tempdir()?;
    let [inputs, ours, theirs] = ["in", "ours", "theirs"].map(|name| scratch.path().join(name));
    [&inputs, &theirs].into_iter().try_for_each(std::fs::create_dir)?;
    let names: Vec<_> = (0..BATCH_FILES).map(|file| format!("{file}.ll")).collect();
    for (file, name) in names.iter().enumerate() {
        std::fs::write(inputs.join(name), programs::constant_chain(1 + file % 5))?;
    }

    let batch = measure::once(
        measure::whylive()
            .arg("batch")
            .arg(&inputs)
            .arg("--out-dir")
            .arg(ours)
            .args(["--root", "main"]),
    )?;
    let start = Instant::now();
    let run_peer = |name: &String| {
        let mut peer = peer(&inputs.join(name), &theirs.join(name), "all").ok_or("no peer")?;
        measure::directly(&mut peer).map(drop).map_err(|error| error.to_string())
    };
    let (first, second) = names.split_at(BATCH_FILES / 2);
    let (first, second) = rayon::join(
        || first.iter().try_for_each(run_peer),
        || second.iter().try_for_each(run_peer),
    );
    first.and(second)?;
    let peer = start.elapsed().as_secs_f64();
    println!(
        "{BATCH_FILES} files: {:.2} s against {peer:.1} s, {:.0} times as fast",
        batch.seconds,
        peer / batch.seconds
    );
    Ok(())
}
