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
//!
//! [`Symbol::from_ron`](crate::build::Symbol::from_ron) hands a tree over with no text in between.
//! A compiler that gives its nodes ids gets them back:
//!
//! ```
//! use whylive::explain::DeadFilter;
//! use whylive::ron::{Item, Module, Op};
//! use whylive::{Input, Options, Workspace};
//!
//! let sum = (Op::Input.with_id(1) + Op::Const(3)).with_id(2);
//! let module = Module::new([
//!     Item::function("main", &[], vec![sum]),
//!     Item::global("unused", 0).with_id(3),
//! ]);
//!
//! let workspace = Workspace::load([Input::new("x.ron", module.to_ron())], Options::default())?;
//! let dead = workspace.explain().dead(&DeadFilter::default())?;
//! let ids: Vec<_> = dead.items.iter().map(|item| item.location.id).collect();
//! assert_eq!(ids, [Some(2), Some(3)]);
//! # Ok::<(), whylive::Error>(())
//! ```

mod build;
mod chunks;
mod file;
pub(crate) mod header;
mod lower;
mod memory;
pub(crate) mod origins;
mod outline;
mod place;
mod prune;
mod shape;
mod text;
mod tidy;
mod tokens;
mod tree;

pub(crate) use file::split;
pub(crate) use memory::Tree;
pub use tree::{BasicBlock, Effect, Float, Item, Mention, Module, Op, Position, VERSION};
