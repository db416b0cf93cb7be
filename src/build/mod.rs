//! Prunes the IR of your own compiler, with no text in between.
//!
//! Describe each function in SSA form, with your own ids for its blocks, operations and values.
//! You get back [edits](Edit) in terms of those ids, and all the [explanations](crate::Explainer).
//!
//! ```
//! use whylive::Options;
//! use whylive::build::{Edit, Function, Op, Program, Type};
//!
//! let int = Type::Int(32);
//! let answer = |number| {
//!     let mut function = Function::new("answer", &[int]);
//!     function.block(0, &[]);
//!     function.op(1, Op::Const(number), &[], &[(10, int)]);
//!     function.op(2, Op::Return, &[10], &[]);
//!     function.finish()
//! };
//! let mut main = Function::new("main", &[int]).exported();
//! main.block(0, &[]);
//! main.op(1, Op::Call("answer".into()), &[], &[(10, int)]);
//! main.op(2, Op::Return, &[10], &[]);
//!
//! let mut program = Program::new([answer(42)?, main.finish()?], Options::default())?;
//! let edits: Vec<_> = program.edits().map(|symbol| (&*symbol.name, &*symbol.edits)).collect();
//! let folded = |bits| [Edit::ReplaceByConstant { value: 10, bits }, Edit::RemoveOp { op: 1 }];
//! assert_eq!(edits, [("answer", &[Edit::RemoveSymbol][..]), ("main", &folded(42))]);
//!
//! // Only the edits of `main` change, and they still refer to it as it was handed over.
//! let changed = program.update(answer(7)?)?;
//! assert_eq!((changed.len(), &*changed[0].edits), (1, &folded(7)[..]));
//! # Ok::<(), whylive::Error>(())
//! ```

mod edits;
mod function;
mod lower;
mod op;
mod program;
mod symbol;
mod verify;

pub use edits::{Edit, SymbolEdits};
pub use function::Function;
pub use op::{Op, Type};
pub use program::Program;
pub use symbol::Symbol;

pub use crate::ron::{Effect, Position};
