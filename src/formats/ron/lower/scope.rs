//! The local names that are in sight.

use rustc_hash::FxHashMap;

use crate::formats::ParseError;
use crate::formats::ron::place::Place;
use crate::ir::ValueId;

#[derive(Clone, Copy)]
pub(super) enum Binding {
    /// A parameter, a counter or a `Let`.
    Value(ValueId),
    /// The address of what an `Allocate` made.
    Variable(ValueId),
}

/// No local name may hide another, so a name means the same wherever its value replaces a copy.
#[derive(Default)]
pub(super) struct Scope<'a> {
    visible: FxHashMap<&'a str, Binding>,
    /// What each open list has declared.
    lists: Vec<Vec<&'a str>>,
}

impl<'a> Scope<'a> {
    pub fn open(&mut self) {
        self.lists.push(Vec::new());
    }

    pub fn close(&mut self) {
        for name in self.lists.pop().unwrap_or_default() {
            self.visible.remove(name);
        }
    }

    /// Whether the open list is the function's body.
    pub fn is_outermost(&self) -> bool {
        self.lists.len() == 1
    }

    pub fn declare(
        &mut self,
        name: &'a str,
        binding: Binding,
        at: Place<'_>,
    ) -> Result<(), ParseError> {
        if self.visible.insert(name, binding).is_some() {
            return Err(at.error(format!("{name:?} is already declared")));
        }
        if let Some(list) = self.lists.last_mut() {
            list.push(name);
        }
        Ok(())
    }

    pub fn get(&self, name: &str) -> Option<Binding> {
        self.visible.get(name).copied()
    }
}
