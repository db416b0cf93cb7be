//! Speed and memory, as ratios measured in one run. `docs/performance.md` explains each.
//!
//! `cargo bench` runs `cold`, `shapes` and `edits`; `cargo bench -- NAME [ARGUMENT...]` runs one.

mod apps;
mod builder;
mod editor;
mod edits;
mod measure;
mod native;
mod peers;
mod programs;
mod scaling;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

fn main() -> Outcome {
    let arguments: Vec<String> =
        std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] => scaling::cold().and_then(|()| scaling::shapes("")).and_then(|()| edits::run()),
        ["cold"] => scaling::cold(),
        ["shapes"] => scaling::shapes(""),
        ["shapes", only] => scaling::shapes(only),
        ["edits"] => edits::run(),
        ["builder"] => builder::run(),
        ["apps"] => apps::run(),
        ["editor"] => editor::run(),
        ["batch"] => peers::batch(),
        ["peers", folder] => peers::compare(folder.as_ref()),
        ["native", ref files @ ..] => native::compare(files),
        ["measure", program, ref arguments @ ..] => measure::for_parent(program, arguments),
        _ => {
            Err("usage: cargo bench -- cold | shapes [NAME] | edits | editor | apps | builder | batch | peers FOLDER | native [FILE...]".into())
        }
    }
}
