//! whylive's own operation tree, the way in for any compiler that can build or serialise one.
//!
//! ```
//! use whylive::ron::{Item, Module, Op};
//! use whylive::{Input, Options, Workspace};
//!
//! let answer = vec![Op::Return((Op::Const(24) << Op::Const(2)).into())];
//! let main = vec![Op::Print(Op::call("answer", vec![]).into())];
//! let module =
//!     Module::new([Item::function("answer", &[], answer), Item::function("main", &[], main)]);
//!
//! let workspace = Workspace::load([Input::new("x.ron", module.to_ron())], Options::default())?;
//! assert!(!workspace.is_live("answer")?);
//! let pruned = String::from_utf8(workspace.output()?[0].to_vec())?;
//! assert!(pruned.contains("Print(Const(96))"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod build;
mod chunks;
mod file;
mod header;
mod lower;
mod origins;
mod outline;
mod prune;
mod shape;
mod text;
mod tidy;
mod tokens;
mod tree;

pub(crate) use file::split;
pub use tree::{Effect, Item, Mention, Module, Op, Position, VERSION};
