//! The records of MLIR's operation definitions (ODS), as `llvm-tblgen --dump-json` prints them.

use serde_json::{Map, Value};

/// Lists of traits hold each other no deeper than this in any real definition.
const DEEPEST_LIST: usize = 8;

#[derive(serde::Deserialize)]
#[serde(transparent)]
pub struct Records(Map<String, Value>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MemoryEffect {
    Read,
    Write,
    Allocate,
    Free,
}

pub struct Operation<'a> {
    pub dialect: &'a str,
    pub name: &'a str,
    records: &'a Records,
    record: &'a Value,
    traits: Vec<&'a Value>,
}

/// An operand or a result.
struct Variable<'a> {
    name: &'a str,
    ty: &'a Value,
    effects: Vec<&'a Value>,
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn is_a(record: &Value, class: &str) -> bool {
    items(&record["!superclasses"]).any(|it| it == class)
}

impl Records {
    fn follow(&self, reference: &Value) -> &Value {
        reference["def"].as_str().and_then(|name| self.0.get(name)).unwrap_or(&Value::Null)
    }

    fn follow_all<'a>(&'a self, references: &'a Value) -> impl Iterator<Item = &'a Value> {
        items(references).map(|reference| self.follow(reference))
    }

    pub fn operations(&self) -> impl Iterator<Item = Operation<'_>> {
        self.0.values().filter(|record| is_a(record, "Op")).filter_map(|record| {
            Some(Operation {
                dialect: self.follow(&record["opDialect"])["name"].as_str()?,
                name: record["opName"].as_str()?,
                records: self,
                record,
                traits: self.traits(record),
            })
        })
    }

    fn traits<'a>(&'a self, operation: &'a Value) -> Vec<&'a Value> {
        let (mut traits, mut lists) = (Vec::new(), vec![operation]);
        for _ in 0..DEEPEST_LIST {
            let mut members: Vec<_> =
                lists.iter().flat_map(|it| self.follow_all(&it["traits"])).collect();
            members.sort_by_key(|it| it["!name"].as_str());
            members.dedup_by_key(|it| it["!name"].as_str());
            lists = members.extract_if(.., |it| is_a(it, "TraitList")).collect();
            traits.extend(members);
        }
        traits
    }
}

impl<'a> Operation<'a> {
    fn has_trait(&self, name: &str) -> bool {
        self.traits.iter().any(|it| it["trait"] == name || it["cppInterfaceName"] == name)
    }

    fn has(&self, part: &str) -> bool {
        items(&self.record[part]["args"]).next().is_some()
    }

    /// The `arguments` that are no attributes, or the `results`.
    fn variables(&self, part: &str) -> Vec<Variable<'a>> {
        let records = self.records;
        let variable = |pair: &'a Value| {
            let record = records.follow(&pair[0]);
            let is_decorated = is_a(record, "OpVariable");
            let ty = if is_decorated { records.follow(&record["constraint"]) } else { record };
            let effects =
                records.follow_all(&record["decorators"]).filter(|it| is_a(it, "SideEffect"));
            Variable { name: pair[1].as_str().unwrap_or_default(), ty, effects: effects.collect() }
        };
        items(&self.record[part]["args"]).map(variable).collect()
    }

    fn operands(&self) -> Vec<Variable<'a>> {
        let mut arguments = self.variables("arguments");
        arguments.retain(|it| is_a(it.ty, "TypeConstraint"));
        arguments
    }

    pub fn is_self_contained_symbol(&self) -> bool {
        self.has_trait("SymbolOpInterface")
            && self.operands().is_empty()
            && !self.has("results")
            && (!self.has("regions") || self.has_trait("IsIsolatedFromAbove"))
    }

    /// Whether no operand can be a buffer that a result shares.
    pub fn takes_only_numbers(&self) -> bool {
        let is_index = |ty: &Value| ty["!name"] == "Index";
        let base = |it: &Variable<'a>| self.records.follow(&it.ty["baseType"]);
        self.operands().iter().all(|it| is_index(it.ty) || is_index(base(it)))
    }

    /// MLIR calls an operation speculatable only if it is sure to end.
    pub fn may_loop(&self) -> bool {
        self.has("regions")
            && !self.has_trait("AlwaysSpeculatableImplTrait")
            && !self.has_trait("RecursivelySpeculatableImplTrait")
    }

    /// Each with its operand's position, where that is the same in both forms. `None` unless the
    /// definition lists all the effects.
    pub fn memory_effects(&self) -> Option<Vec<(MemoryEffect, Option<usize>)>> {
        let computes_them = |it: &&Value| {
            it["cppInterfaceName"] == "MemoryEffectOpInterface"
                && is_a(it, "DeclareInterfaceMethods")
        };
        let lists: Vec<_> = self.traits.iter().filter(|it| is_a(it, "MemoryEffects")).collect();
        let own = lists.iter().flat_map(|it| self.records.follow_all(&it["effects"]));
        let mut effects: Vec<_> = own.map(|effect| (effect, None)).collect();
        let (operands, mut position) = (self.operands(), 0);
        for variable in self.variables("arguments").into_iter().chain(self.variables("results")) {
            let is_operand = is_a(variable.ty, "TypeConstraint") && position < operands.len();
            let known =
                (is_operand && self.is_in_order(&operands[..=position])).then_some(position);
            effects.extend(variable.effects.into_iter().map(|effect| (effect, known)));
            position += usize::from(is_operand);
        }
        let is_declared =
            !lists.is_empty() || !effects.is_empty() || self.has_trait("HasRecursiveMemoryEffects");
        if !is_declared || self.traits.iter().any(computes_them) || self.has("successors") {
            return None;
        }
        let named = |(effect, position): (&Value, _)| {
            let effect = match effect["effect"].as_str()?.rsplit("::").next()? {
                "Read" => MemoryEffect::Read,
                "Write" => MemoryEffect::Write,
                "Allocate" => MemoryEffect::Allocate,
                "Free" => MemoryEffect::Free,
                _ => return None,
            };
            Some((effect, position))
        };
        effects.into_iter().map(named).collect()
    }

    /// Whether these operands are one value each, and the first that the custom form writes.
    fn is_in_order(&self, first: &[Variable<'_>]) -> bool {
        let is_single = |it: &Variable<'_>| !is_a(it.ty, "Variadic") && !is_a(it.ty, "Optional");
        let Some(format) = self.record["assemblyFormat"].as_str() else {
            return self.record["hasCustomAssemblyFormat"] == 0 && first.iter().all(is_single);
        };
        let operands = self.operands();
        let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
        let values = format.match_indices('$').filter(|&(at, _)| !format[..at].ends_with("type("));
        let names = values.filter_map(|(at, _)| format[at + 1..].split(|c| !is_in_name(c)).next());
        let written = names.filter(|&name| operands.iter().any(|it| it.name == name));
        first.len() <= usize::from(u8::MAX)
            && first.iter().all(is_single)
            && written.take(first.len()).eq(first.iter().map(|it| it.name))
    }
}
