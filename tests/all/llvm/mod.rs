//! What fixtures cannot show of LLVM IR.

mod control_flow;
mod pointers;
mod random;
mod text;
mod tools;
