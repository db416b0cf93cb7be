//! Where a function reference can go, and what it takes for it to be called.
//!
//! `ref.func` keeps its function's body alive only along with a *guard*, a symbol that stands for
//! what could lead to a call. A reference that goes straight into a global or a struct's field is
//! guarded by the reads of that place. Any other is guarded by the `call_ref`s that fit its type.
//! Once references cross the module's border, the host may read any field and call any reference.
//! This is rapid type analysis (Bacon and Sweeney, 1996), with fields told apart.

use std::iter;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use wasmparser::types::{CoreTypeId, TypesRef};
use wasmparser::{
    AbstractHeapType, CompositeInnerType, FieldType, HeapType, Operator, OperatorsReader, Result,
    SubType, ValType,
};

use super::layout::Layout;
use super::operators;
use super::space::{PerSpace, Space, Symbol};

/// Where a reference goes as soon as it is made.
#[derive(Clone, Copy)]
pub(super) enum Destination {
    Global(u32),
    Field { ty: u32, field: u32 },
    Unknown,
}

#[derive(Default)]
pub(super) struct References {
    /// The items through which a value may pass that is or holds a function reference.
    passing: PerSpace<FixedBitSet>,
    /// The globals whose own value may be one.
    globals: FixedBitSet,
    /// By type and field, for the fields that may hold one: the topmost type that has the field.
    fields: FxHashMap<(u32, u32), u32>,
    function_types: Vec<u32>,
}

impl References {
    pub fn new(layout: &Layout, types: TypesRef<'_>) -> Self {
        let mut references = Self::default();
        let passes = |id: CoreTypeId| {
            let signature = types[id].unwrap_func();
            let mut values = signature.params().iter().chain(signature.results());
            values.any(|&ty| may_hold_functions(types, ty))
        };
        for entry in &layout.entries {
            let index = entry.index;
            let is_passing = match entry.space {
                Space::Function => passes(types.core_function_at(index)),
                Space::Tag => passes(types.tag_at(index)),
                Space::Table => {
                    may_hold_functions(types, types.table_at(index).element_type.into())
                }
                Space::Global => {
                    let ty = types.global_at(index).content_type;
                    if is_function(types, ty) {
                        references.globals.grow_and_insert(index as usize);
                    }
                    may_hold_functions(types, ty)
                }
                _ => false,
            };
            if is_passing {
                references.passing[entry.space].grow_and_insert(index as usize);
            }
        }
        for (index, ty) in (0..).zip(&layout.types) {
            match &types[types.core_type_at_in_module(index)].composite_type.inner {
                CompositeInnerType::Func(_) if ty.canonical == index => {
                    references.function_types.push(index);
                }
                CompositeInnerType::Struct(structure) => {
                    for (field, FieldType { element_type, .. }) in (0..).zip(&structure.fields) {
                        if is_function(types, element_type.unpack()) {
                            let inherited =
                                ty.supertype.and_then(|up| references.fields.get(&(up, field)));
                            let owner = inherited.copied().unwrap_or(ty.canonical);
                            references.fields.insert((index, field), owner);
                        }
                    }
                }
                _ => {}
            }
        }
        references
    }

    /// Whether importing or exporting the item lets function references cross the border.
    pub fn are_passed(&self, space: Space, index: u32) -> bool {
        self.passing[space].contains(index as usize)
    }

    /// What a read of the global stands for, if it may give a function.
    pub fn value(&self, global: u32) -> Option<Symbol> {
        self.globals.contains(global as usize).then_some(Symbol::Value(global))
    }

    /// The same for a field.
    pub fn field(&self, ty: u32, field: u32) -> Option<Symbol> {
        self.fields.get(&(ty, field)).map(|&ty| Symbol::Field { ty, field })
    }

    pub fn symbols(&self) -> impl Iterator<Item = Symbol> {
        let declared = self.fields.iter().filter(|&(&(ty, _), &owner)| ty == owner);
        let mut fields: Vec<_> = declared.map(|(&place, _)| place).collect();
        fields.sort_unstable();
        iter::once(Symbol::SharedReferences)
            .chain(self.function_types.iter().copied().map(Symbol::Callees))
            .chain(self.globals.ones().map(|global| Symbol::Value(global as u32)))
            .chain(fields.into_iter().map(|(ty, field)| Symbol::Field { ty, field }))
    }
}

/// The symbols of which any one, if live, means that the reference may be called.
pub(super) fn guards(layout: &Layout, function: u32, to: Destination) -> SmallVec<[Symbol; 2]> {
    let references = &layout.references;
    match to {
        Destination::Global(global) if let Some(value) = references.value(global) => {
            [value].into_iter().collect()
        }
        Destination::Field { ty, field } if let Some(field) = references.field(ty, field) => {
            [field, Symbol::SharedReferences].into()
        }
        _ => layout
            .call_types(function)
            .map(Symbol::Callees)
            .chain([Symbol::SharedReferences])
            .collect(),
    }
}

/// Where each `ref.func` of a global's initialiser goes, in the order of the text.
pub(super) fn destinations(
    layout: &Layout,
    global: u32,
    mut expression: OperatorsReader<'_>,
) -> Result<Vec<Destination>> {
    // For each operand that is a `ref.func`, its position among them.
    let (mut stack, mut found) = (Vec::<Option<usize>>::new(), Vec::new());
    loop {
        let operator = expression.read()?;
        let count = match operator {
            Operator::End => 1,
            Operator::StructNew { struct_type_index } => {
                layout.types[struct_type_index as usize].params.len()
            }
            Operator::ArrayNewFixed { array_size, .. } => array_size as usize,
            _ => operators::facts(&operator).operands.into(),
        };
        for (field, operand) in (0..).zip(stack.drain(stack.len().saturating_sub(count)..)) {
            let Some(reference) = operand else { continue };
            found[reference] = match operator {
                Operator::End => Destination::Global(global),
                Operator::StructNew { struct_type_index: ty } => Destination::Field { ty, field },
                _ => Destination::Unknown,
            };
        }
        match operator {
            Operator::End => return Ok(found),
            Operator::RefFunc { .. } => {
                stack.push(Some(found.len()));
                found.push(Destination::Unknown);
            }
            _ => stack.push(None),
        }
    }
}

fn heap_type(ty: ValType) -> Option<HeapType> {
    ty.as_reference_type().map(|reference| reference.heap_type())
}

fn definition(types: TypesRef<'_>, ty: HeapType) -> Option<&SubType> {
    let (HeapType::Concrete(index) | HeapType::Exact(index)) = ty else { return None };
    types.get(index.as_core_type_id()?)
}

fn is_function(types: TypesRef<'_>, ty: ValType) -> bool {
    heap_type(ty).is_some_and(|ty| match definition(types, ty) {
        Some(defined) => matches!(defined.composite_type.inner, CompositeInnerType::Func(_)),
        None => ty == HeapType::FUNC,
    })
}

/// An `externref` holds a struct only after a conversion, which counts as sharing by itself.
fn may_hold_functions(types: TypesRef<'_>, ty: ValType) -> bool {
    use AbstractHeapType::{Exn, Extern, I31, NoExn, NoExtern, NoFunc, None as NoAny};
    let is_number = |field: &FieldType| heap_type(field.element_type.unpack()).is_none();
    heap_type(ty).is_some_and(|ty| match (ty, definition(types, ty)) {
        (HeapType::Abstract { ty, .. }, _) => {
            !matches!(ty, Extern | Exn | I31 | NoAny | NoExtern | NoFunc | NoExn)
        }
        (_, Some(defined)) => match &defined.composite_type.inner {
            CompositeInnerType::Array(array) => !is_number(&array.0),
            CompositeInnerType::Struct(structure) => {
                !(defined.is_final && structure.fields.iter().all(is_number))
            }
            _ => true,
        },
        (_, None) => true,
    })
}
