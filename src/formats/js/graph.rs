//! The solver's result as symbols with uses. Only what can lead to an export becomes one.

use std::path::Path;

use rustc_hash::{FxHashMap, FxHashSet};

use super::constraints::{FunctionKind, Program};
use super::solve::{Edge, Exposure, Solution, Vertex};
use crate::Error;
use crate::formats::script::{Interface, Place, Symbol, Target, Usage, Use};

pub fn usage(program: &Program, interface: &Interface, solution: &Solution) -> Usage {
    let (mut symbols, mut positions) = (Vec::new(), FxHashMap::default());
    let mut imports: Vec<_> = interface.imports.iter().map(|_| Vec::new()).collect();
    for Edge { from, to, kind, guard } in relevant(interface, &solution.edges) {
        let place = from.place.map(|(file, at)| (file.index(), at));
        let mut symbol = |vertex| {
            *positions.entry(vertex).or_insert_with(|| {
                symbols.push(describe(program, interface, solution, vertex, place));
                symbols.len() as u32 - 1
            })
        };
        let target = match to {
            Vertex::Export(export) => Target::Export(export),
            other => Target::Symbol(symbol(other)),
        };
        let new = Use { target, kind, guard: guard.map(&mut symbol), place };
        match from.vertex {
            Vertex::Import(import) => imports[import as usize].push(new),
            other => {
                let user = symbol(other);
                symbols[user as usize].uses.push(new);
            }
        }
    }
    Usage {
        has_app: program.has_app(),
        symbols,
        imports,
        aliases: program.aliases(interface).into_iter().map(|it| it.map(Box::from)).collect(),
        warnings: warnings(program, solution),
        scripts: program.files.iter().map(|file| file.script.clone()).collect(),
    }
}

/// One for each place.
fn warnings(program: &Program, solution: &Solution) -> Vec<Error> {
    let mut warnings: Vec<_> = solution.warnings.iter().collect();
    warnings.sort_by_key(|(place, _)| *place);
    warnings.dedup_by(|next, first| next.0 == first.0 && (next.0.is_some() || next.1 == first.1));
    let placed = warnings.into_iter().map(|(place, message)| match *place {
        Some((file, at)) => program.files[file].script.error_at(at, message),
        None => Error::new(message),
    });
    placed.collect()
}

/// The edges that an export's fate can depend on. An edge needs no guard that its user keeps alive.
fn relevant(interface: &Interface, edges: &[Edge]) -> Vec<Edge> {
    let is_plain = |edge: &&Edge| edge.guard.is_none();
    let plain: FxHashSet<_> =
        edges.iter().filter(is_plain).map(|it| (it.from.vertex, it.to)).collect();
    let mut into = FxHashMap::<_, Vec<_>>::default();
    let edges: Vec<_> = (edges.iter())
        .map(|&edge| Edge {
            guard: edge.guard.filter(|&it| !plain.contains(&(edge.from.vertex, it))),
            ..edge
        })
        .collect();
    edges.iter().for_each(|edge| into.entry(edge.to).or_default().push(edge));
    let optional = interface.exports.iter().zip(0..).filter(|(export, _)| export.is_optional);
    let mut pending: Vec<_> = optional.map(|(_, at)| Vertex::Export(at)).collect();
    let mut seen: FxHashSet<_> = pending.iter().copied().collect();
    while let Some(vertex) = pending.pop() {
        for edge in into.get(&vertex).into_iter().flatten() {
            pending.extend(
                [edge.from.vertex].into_iter().chain(edge.guard).filter(|&it| seen.insert(it)),
            );
        }
    }
    edges.iter().copied().filter(|edge| seen.contains(&edge.to)).collect()
}

/// Names start with their file's, so that a wrapper does not take the name of its export.
fn describe(
    program: &Program,
    interface: &Interface,
    solution: &Solution,
    vertex: Vertex,
    near: Option<Place>,
) -> Symbol {
    let (name, place) = match vertex {
        Vertex::Frame(frame) => {
            let function = &program.functions[solution.frames[frame].function];
            let path = &program.files[function.file].script.name;
            let file = Path::new(path).file_name().and_then(|it| it.to_str()).unwrap_or(path);
            let name = function.name.map_or("<anonymous>", |name| &program.names[name]);
            let name = match (function.kind, solution.frame_keys.get(&frame)) {
                (FunctionKind::File, _) => file.to_owned(),
                (_, Some(key)) => format!("{file}:{name}({key:?})"),
                (_, None) => format!("{file}:{name}"),
            };
            (name, Some((function.file.index(), function.at)))
        }
        Vertex::Exposed(_, Exposure::Shown) => ("a value that is printed".to_owned(), near),
        Vertex::Exposed(..) => ("a value that reaches code which is not seen".to_owned(), near),
        Vertex::Property(export) => {
            (format!("the property `{}`", interface.exports[export as usize].name), near)
        }
        _ => ("JavaScript that is not followed".to_owned(), None),
    };
    let root = solution.roots.iter().find(|(root, _)| *root == vertex).map(|&(_, why)| why);
    Symbol { name, root, uses: Vec::new(), place }
}
