//! What runs, or is read, though nothing in the program refers to it.

use super::boundaries::Boundaries;
use super::edges::Edge;
use super::image::{Image, Language, Machine, Role};
use super::parse::Program;
use super::regions::{Region, Regions};

/// Why each region is a root, if it is one.
pub type Reasons = Vec<Option<&'static str>>;

/// The roots that the file states, apart from its exports.
pub fn stated(program: &Program<'_>, regions: &Regions, boundaries: &[Boundaries]) -> Reasons {
    let (image, list) = (&program.image, &regions.list);
    let mut reasons = vec![None; list.len()];
    let mut add = |position: Option<usize>, reason| {
        position.into_iter().for_each(|position| _ = reasons[position].get_or_insert(reason));
    };
    add(image.entry.and_then(|entry| regions.at(entry)), "it is the entry point");
    for &function in &program.initializers {
        add(regions.at(function), "the dynamic loader runs it");
    }
    for (position, region) in list.iter().enumerate() {
        let section = &image.sections[region.section as usize];
        let reason = match &*section.name {
            _ if region.scan.is_padding && !region.is_named() => continue,
            ".fini_array" | ".dtors" => "it lists what runs at exit",
            _ if section.role == Role::Constructors => "it lists what runs before `main`",
            ".init" | ".fini" => "the C library runs it",
            name if is_vector_section(name) => "it is in the vector table",
            _ if region.addresses.start == section.addresses.start
                && starts_vector_table(image, region.addresses.start) =>
            {
                "it is the vector table"
            }
            _ => continue,
        };
        add(Some(position), reason);
    }
    for table in boundaries.iter().filter(|pair| pair.is_table) {
        let inside =
            list.iter().enumerate().skip(regions.after(table.addresses.start).saturating_sub(1));
        let inside = inside.take_while(|(_, it)| it.addresses.start < table.addresses.end);
        let entries = inside.filter(|(_, it)| it.is_named() || !it.scan.is_padding);
        for (position, _) in entries.filter(|(_, it)| it.addresses.start >= table.addresses.start) {
            add(Some(position), "it is in a table between two linker symbols");
        }
    }
    reasons
}

fn is_vector_section(name: &str) -> bool {
    let has =
        |word: &[u8]| name.as_bytes().windows(word.len()).any(|it| it.eq_ignore_ascii_case(word));
    name.len() < 64 && (has(b"vector") || has(b"intvec"))
}

/// A Cortex-M starts with a table that holds the top of the stack, and then the entry point.
pub fn starts_vector_table(image: &Image, address: u64) -> bool {
    image.machine == Some(Machine::Arm)
        && image.section_at(address).is_some_and(|section| section.addresses.start == address)
        && image.entry.is_some_and(|entry| image.unsigned_at(address + 4, 4) == Some(entry | 1))
}

/// Why a region may be in use although no reference to it was found.
pub fn presumed(
    program: &Program<'_>,
    region: &Region,
    has_edges: bool,
    is_referred_to: bool,
) -> Option<&'static str> {
    let image = &program.image;
    if region.is_named() && image.sections[region.section as usize].is_thread_local {
        Some("it is thread-local, and such accesses are not traced")
    } else if !region.is_named() && !region.is_sized && !region.is_code() {
        (has_edges && !is_referred_to).then_some("it has no name, so it may be found by its place")
    } else if !region.is_named() && !region.is_sized {
        None
    } else if image.machine.is_none() && program.emitted.is_empty() {
        Some("the code that may use it cannot be decoded")
    } else if program.resolvers.binary_search(&region.addresses.start).is_ok() {
        Some("it picks a function's implementation when the program is loaded")
    } else if image.language == Language::Go {
        Some("Go's linker kept it, and the runtime may find it by an offset")
    } else {
        None
    }
}

/// Settles what is in doubt, so that nothing looks dead that may be in use: a doubtful edge stays if
/// nothing else reaches its target, and so does a presumed root.
pub fn settle_doubts(
    edges: &mut [Vec<Edge>],
    roots: impl Iterator<Item = usize>,
    presumed: &[(usize, &'static str)],
    reasons: &mut Reasons,
) {
    let mut is_reached = vec![false; edges.len()];
    reach(edges, &mut is_reached, roots.collect());
    for &(position, reason) in presumed {
        if !is_reached[position] {
            reasons[position] = Some(reason);
            reach(edges, &mut is_reached, vec![position]);
        }
    }
    edges.iter_mut().for_each(|edges| edges.retain(|edge| !edge.is_doubtful));
}

fn reach(edges: &mut [Vec<Edge>], is_reached: &mut [bool], mut pending: Vec<usize>) {
    let mut doubtful = Vec::<(usize, usize)>::new();
    pending.iter().for_each(|&root| is_reached[root] = true);
    loop {
        while let Some(from) = pending.pop() {
            for (index, edge) in edges[from].iter().enumerate() {
                if edge.is_doubtful {
                    doubtful.push((from, index));
                } else if !std::mem::replace(&mut is_reached[edge.to as usize], true) {
                    pending.push(edge.to as usize);
                }
            }
        }
        let Some((from, index)) = doubtful.pop() else { return };
        let edge = &mut edges[from][index];
        if !std::mem::replace(&mut is_reached[edge.to as usize], true) {
            edge.is_doubtful = false;
            pending.push(edge.to as usize);
        }
    }
}
