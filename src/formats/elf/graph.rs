//! Puts together the symbols of a linked program, with their edges and roots.

use std::hash::BuildHasher;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::edges::{Edge, Resolver};
use super::exceptions::Unwinding;
use super::parse::Program;
use super::regions::{Content, Region, Regions};
use super::{boundaries, headers, roots, thunks};
use crate::formats::ParseError;
use crate::ir::{Header, Key, Section, Sections};

/// Unused bytes up to this many only align what follows.
const MAX_PADDING: u64 = 256;

/// A function, a variable, some unnamed bytes that are in use, or an import.
pub struct Node {
    pub key: u64,
    /// `None` for an import.
    pub place: Option<Place>,
    pub edges: Box<[Edge]>,
    pub indirect_calls: Box<[u32]>,
    /// A position in [`Graph::sources`]: a local symbol's source file, or an import's library.
    pub source: Option<u32>,
}

pub struct Place {
    pub address: u64,
    pub size: u64,
    pub section: u32,
    pub content: Content,
    pub is_named: bool,
}

pub struct Graph {
    /// The regions in the order of their addresses, and then the imports.
    pub nodes: Vec<Node>,
    pub by_key: FxHashMap<u64, u32>,
    pub sources: Vec<Box<str>>,
    pub sections: Sections,
}

impl Graph {
    /// Also gives the header of each node, and adds to the program's warnings.
    pub fn new(program: &mut Program<'_>) -> Result<(Self, Vec<Arc<Header>>), ParseError> {
        let mut unwinding = Unwinding::read(&program.image, &program.symbols)?;
        unwinding.needs.sort_unstable();
        let boundaries = boundaries::find(&program.symbols.defined);
        let marked: Vec<_> =
            boundaries.iter().flat_map(|it| [it.addresses.start, it.addresses.end]).collect();
        let regions = Regions::new(program, &unwinding, &marked);
        let resolver = Resolver {
            program,
            regions: &regions,
            boundaries: &boundaries,
            needs: &unwinding.needs,
        };
        let mut edges = resolver.edges();
        thunks::add_edges(&program.symbols.defined, &regions, &mut edges);
        let outside = program.symbols.imports.len() + program.symbols.absolute.len();
        edges.resize_with(regions.list.len() + outside, Vec::new);
        let mut reasons = roots::stated(program, &regions, &boundaries);
        settle(program, &regions.list, &mut edges, &mut reasons);

        let is_node = nodes_among(program, &regions.list, &edges, &reasons);
        let sections = sections(program, &regions.list, &is_node);
        let positions: Vec<_> = (0..edges.len()).filter(|&position| is_node[position]).collect();
        let header = |&position: &usize| match regions.list.get(position) {
            Some(region) => headers::of_region(program, region, reasons[position]),
            None => headers::of_import(program.symbols.outside_name(position - regions.list.len())),
        };
        let mut headers: Vec<_> = positions.par_iter().map(|it| Arc::new(header(it))).collect();
        let undecodable = positions.iter().zip(&headers).filter(|&(&position, _)| {
            regions.list.get(position).is_some_and(|it| it.scan.undecodable.is_some())
        });
        let warning = undecodable_warning(undecodable.map(|(_, header)| &*header.name));
        program.warnings.extend(warning);

        let sources = std::mem::take(&mut program.symbols.files);
        let mut graph = Self { nodes: Vec::new(), by_key: FxHashMap::default(), sources, sections };
        graph.add_nodes(program, regions.list, edges, &is_node);
        graph.assign_keys(&mut headers);
        Ok((graph, headers))
    }

    fn add_nodes(
        &mut self,
        program: &Program<'_>,
        regions: Vec<Region>,
        edges: Vec<Vec<Edge>>,
        is_node: &[bool],
    ) {
        let numbers = is_node
            .iter()
            .scan(0, |next, &is_node| Some(std::mem::replace(next, *next + u32::from(is_node))));
        let (numbers, first_import): (Vec<_>, _) = (numbers.collect(), regions.len());
        let mut regions = regions.into_iter();
        self.nodes.reserve_exact(is_node.iter().filter(|&&is_node| is_node).count());
        for (position, mut edges) in edges.into_iter().enumerate() {
            let region = regions.next();
            if !is_node[position] {
                continue;
            }
            edges.iter_mut().for_each(|edge| edge.to = numbers[edge.to as usize]);
            let mut node = Node {
                key: 0,
                place: None,
                edges: edges.into(),
                indirect_calls: Box::default(),
                source: None,
            };
            if let Some(region) = region {
                let Region { section, content, .. } = region;
                let (address, size, is_named) =
                    (region.addresses.start, region.len(), region.is_named());
                node.place = Some(Place { address, size, section, content, is_named });
                node.source =
                    region.symbols.clone().find_map(|it| program.symbols.defined[it as usize].file);
                node.indirect_calls = region.scan.indirect_calls.into();
            } else if let Some(import) = program.symbols.imports.get(position - first_import) {
                node.source = import.library.is_some().then_some(self.sources.len() as u32);
                self.sources.extend(import.library.as_deref().map(Box::from));
            }
            self.nodes.push(node);
        }
    }

    /// A key is a hash of the name, since a mangled name is long and every reference holds a key.
    /// Namesakes take the next free numbers.
    fn assign_keys(&mut self, headers: &mut [Arc<Header>]) {
        let hashes: Vec<_> =
            headers.par_iter().map(|it| FxBuildHasher.hash_one(&it.name)).collect();
        let mut next_free = FxHashMap::<u64, u64>::default();
        self.by_key.reserve(headers.len());
        for (number, (header, hash)) in headers.iter_mut().zip(hashes).enumerate() {
            let mut key = hash;
            while self.by_key.contains_key(&key) {
                let next = next_free.entry(hash).or_insert(hash);
                *next = next.wrapping_add(1);
                key = *next;
            }
            self.by_key.insert(key, number as u32);
            self.nodes[number].key = key;
            Arc::make_mut(header).key = Key::from_slice(&key.to_le_bytes());
        }
    }
}

fn settle(
    program: &Program<'_>,
    regions: &[Region],
    edges: &mut [Vec<Edge>],
    reasons: &mut roots::Reasons,
) {
    let mut is_referred_to = vec![false; edges.len()];
    edges.iter().flatten().for_each(|edge| is_referred_to[edge.to as usize] = true);
    let presume = |(position, region): (usize, &Region)| {
        let has_edges = edges[position].iter().any(|edge| !edge.is_doubtful);
        Some((position, roots::presumed(program, region, has_edges, is_referred_to[position])?))
    };
    let mut presumed: Vec<_> = regions.iter().enumerate().filter_map(presume).collect();
    // What another presumed root reaches needs no presumption of its own.
    presumed.sort_by_key(|&(position, _)| is_referred_to[position]);
    let is_exported = |region: &Region| {
        region.symbols.clone().any(|it| program.symbols.defined[it as usize].is_exported)
    };
    let stated: Vec<_> = (0..regions.len())
        .filter(|&it| reasons[it].is_some() || is_exported(&regions[it]))
        .collect();
    roots::settle_doubts(edges, stated.into_iter(), &presumed, reasons);
}

/// Unnamed bytes are a symbol only if they are code or are in use.
fn nodes_among(
    program: &Program<'_>,
    regions: &[Region],
    edges: &[Vec<Edge>],
    reasons: &roots::Reasons,
) -> Vec<bool> {
    let is_node = |(region, reason): (&Region, &Option<_>)| {
        // Without a decoder, the bytes between functions cannot be told from padding.
        let is_code = region.is_code() && (region.is_sized || program.image.machine.is_some());
        region.is_named() || reason.is_some() || is_code && !region.scan.is_padding
    };
    let mut is_node: Vec<_> = regions.iter().zip(reasons).map(is_node).collect();
    is_node.resize(regions.len() + program.symbols.imports.len(), true);
    is_node.resize(edges.len(), false);
    edges.iter().flatten().for_each(|edge| is_node[edge.to as usize] = true);
    is_node
}

fn sections(program: &Program<'_>, regions: &[Region], is_node: &[bool]) -> Sections {
    let section = |it: &super::image::Section| Section {
        name: it.name.clone(),
        storage: it.storage,
        size: it.addresses.end - it.addresses.start,
        padding: 0,
    };
    let mut list: Vec<_> = program.image.sections.iter().map(section).collect();
    for (region, _) in regions.iter().zip(is_node).filter(|(_, is_node)| !**is_node) {
        if region.scan.is_padding && region.len() < MAX_PADDING {
            list[region.section as usize].padding += region.len();
        }
    }
    Sections { is_linked: true, list }
}

fn undecodable_warning<'a>(mut functions: impl Iterator<Item = &'a str>) -> Option<String> {
    let first = functions.next()?;
    let first = crate::names::demangled(first).unwrap_or_else(|| first.into());
    let others = match functions.count() {
        0 => String::new(),
        count => format!(" (and {count} more)"),
    };
    Some(format!(
        "`{first}`{others} holds bytes that are no instructions, so references from there may be missed"
    ))
}
