//! `top` on linked programs, beside disassembling them with `llvm-objdump -d`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use object::{Object, ObjectSection, SectionFlags, elf};

use crate::{Outcome, measure, peers};

/// The files of the Rust toolchain that are at least this large are measured if none is given.
const LARGE_BYTES: u64 = 100_000_000;

pub fn compare(files: &[&str]) -> Outcome {
    let given = files.iter().map(PathBuf::from).collect();
    println!(
        "| Program | File | Loaded | `top` | `llvm-objdump -d` | Times as fast | Memory over loaded |"
    );
    println!("| --- | --: | --: | --: | --: | --: | --: |");
    for file in if files.is_empty() { toolchain_libraries()? } else { given } {
        let ours = measure::best(measure::whylive().arg("top").arg(&file))?;
        let theirs = measure::once(peers::llvm_tool("llvm-objdump").arg("-d").arg(&file))?;
        let loaded = loaded_bytes(&file)? as f64 / 1e6;
        println!(
            "| {} | {:.0} MB | {loaded:.0} MB | {:.2} s | {:.1} s | {:.1} | {:.1} |",
            file.file_name().unwrap_or_default().display(),
            file.metadata()?.len() as f64 / 1e6,
            ours.seconds,
            theirs.seconds,
            theirs.seconds / ours.seconds,
            ours.megabytes / loaded,
        );
    }
    Ok(())
}

fn toolchain_libraries() -> Outcome<Vec<PathBuf>> {
    let sysroot = Command::new("rustc").args(["--print", "sysroot"]).output()?.stdout;
    let mut files = Vec::new();
    for entry in fs::read_dir(Path::new(str::from_utf8(&sysroot)?.trim()).join("lib"))? {
        let entry = entry?;
        files.extend((entry.metadata()?.len() >= LARGE_BYTES).then(|| entry.path()));
    }
    files.sort();
    Ok(files)
}

fn loaded_bytes(file: &Path) -> Outcome<u64> {
    let contents = fs::read(file)?;
    let program = object::File::parse(&contents[..])?;
    let is_loaded = |section: &object::Section<'_, '_>| matches!(section.flags(), SectionFlags::Elf { sh_flags, .. } if sh_flags.contains(elf::SHF_ALLOC));
    Ok(program.sections().filter(is_loaded).map(|section| section.size()).sum())
}
