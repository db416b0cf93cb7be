//! The Datalog engine.
