//! Works out each answer from a [`Snapshot`].

mod advice;
mod calls;
mod check;
mod cut;
mod dead;
#[cfg(feature = "lsp")]
mod definitions;
mod diff;
mod facts;
mod graphs;
mod groups;
mod image;
mod labels;
mod linked;
mod locate;
mod lost;
mod measure;
mod operations;
mod pairing;
mod possible;
mod proofs;
mod rules;
mod select;
mod sites;
mod sizes;
mod steps;
mod survey;
mod why;

use std::sync::{Arc, OnceLock};

use index_vec::{IndexVec, index_vec};

use super::Snapshot;
use crate::Error;
use crate::analysis::FunctionState;
use crate::analysis::graph::NONE;
use crate::analysis::module::calls::PossibleCalls;
use crate::explain::graph::Node;
use crate::explain::{Size, Symbol};
use crate::ir::{Header, Kind, Lowered, SymbolId};
use calls::CallSite;
pub(crate) use diff::Comparison;
use graphs::Derivations;
use labels::Labels;
use linked::Measured;
pub(crate) use linked::{SymbolTable, TableEntry};

/// Answers questions about the last good state of a [`Workspace`](crate::Workspace), and keeps what it works out
/// for one question to answer the next.
///
/// ```
/// use whylive::explain::{Search, Subject};
/// use whylive::{Input, Options, Workspace};
///
/// let text = r#"Module(version: 1, items: [
///     Function(name: "log", body: [Print(Input)]),
///     Function(name: "main", body: [Call("log", [])]),
/// ])"#;
/// let workspace = Workspace::load([Input::new("a.ron", text)], Options::default())?;
/// let explainer = workspace.explain();
///
/// let why = explainer.why(Subject::Name("log"), &Search::default())?.nearest;
/// assert_eq!(why.path[0].symbol.name, "main");
/// assert_eq!(why.path[1].location.line, Some(3));
/// assert_eq!(explainer.top(1).items[0].sizes.retained_functions, 2);
/// # Ok::<(), whylive::Error>(())
/// ```
pub struct Explainer<'a> {
    snapshot: &'a dyn Snapshot,
    /// In the order of the text. A symbol's position here is its node in the graphs.
    ids: Vec<SymbolId>,
    nodes: IndexVec<SymbolId, Node>,
    measured: Option<Measured>,
    derivations: OnceLock<Derivations>,
    possible_calls: OnceLock<Result<PossibleCalls, Error>>,
    call_sites: OnceLock<Vec<CallSite>>,
    labels: OnceLock<Labels>,
    sizes: OnceLock<Vec<Size>>,
}

impl<'a> Explainer<'a> {
    pub(crate) fn new(snapshot: &'a dyn Snapshot) -> Self {
        let ids = snapshot.symbols();
        let mut nodes = index_vec![NONE; ids.iter().max().map_or(0, |last| last.index() + 1)];
        ids.iter().zip(0..).for_each(|(&id, node)| nodes[id] = node);
        let (derivations, call_sites, possible_calls, labels, sizes) = Default::default();
        Self {
            snapshot,
            ids,
            nodes,
            measured: None,
            derivations,
            call_sites,
            possible_calls,
            labels,
            sizes,
        }
    }

    fn all(&self) -> std::ops::Range<Node> {
        0..self.ids.len() as Node
    }

    fn id(&self, node: Node) -> SymbolId {
        self.ids[node as usize]
    }

    fn file_of(&self, node: Node) -> usize {
        self.snapshot.file_of(self.id(node))
    }

    fn lowered(&self, node: Node) -> &'a Lowered {
        self.snapshot.lowered(self.id(node))
    }

    fn header(&self, node: Node) -> &'a Header {
        self.snapshot.header(self.id(node))
    }

    fn symbol(&self, node: Node) -> Symbol {
        Symbol::new(self.header(node))
    }

    /// `None` if the symbol is dead.
    fn final_state(&self, node: Node) -> Option<&'a Arc<FunctionState>> {
        self.snapshot.solver().live().get(self.id(node))
    }

    fn first_state(&self, node: Node) -> &'a FunctionState {
        let state = self.snapshot.solver().first_states().get(self.id(node));
        state.expect("every symbol of the last good state is analysed")
    }

    /// The final one, or for a dead symbol the first.
    fn state_of(&self, node: Node) -> &'a FunctionState {
        self.final_state(node).map_or_else(|| self.first_state(node), AsRef::as_ref)
    }

    fn is_live(&self, node: Node) -> bool {
        self.final_state(node).is_some()
    }

    /// Groups and dispatchers only join other symbols, so lists of what goes leave them out.
    fn is_listed(&self, node: Node) -> bool {
        !matches!(self.header(node).kind, Kind::Group | Kind::Dispatch)
    }
}

/// Makes the value outside the cell's lock: a thread that waits for its helpers may be handed
/// work that asks for the same cell.
fn cached<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let value = make();
        cell.get_or_init(|| value)
    })
}
