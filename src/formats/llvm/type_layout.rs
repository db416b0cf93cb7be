//! The size of a type, and where its fields and elements lie, as in LLVM's `DataLayout`.

use std::hash::{BuildHasher, Hash};
use std::sync::{Arc, OnceLock};

use foldhash::quality::FixedState;
use rustc_hash::FxHashMap;

use super::LlvmModule;
use super::cursor::{Cursor, Name};
use super::data_layout::Alignment;
use super::types::small_number;

/// Deeper types, and those that contain themselves, have no layout here.
const MAX_DEPTH: u8 = 64;

#[derive(Clone, Debug)]
pub(super) struct TypeLayout {
    /// The distance between two elements of an array of this type.
    pub size: u64,
    /// The bytes that a store writes, which leaves out any padding at the end.
    pub store_size: u64,
    /// Without this, sizes and offsets are those of the most common targets, and prove nothing.
    pub is_certain: bool,
    pub has_pointers: bool,
    /// A hash of all else here, by which a later version of the module is compared.
    pub fingerprint: u32,
    pub parts: Parts,
    alignment: Alignment,
    depth: u8,
}

#[derive(Clone, Debug)]
pub(super) enum Parts {
    /// A scalar or a vector.
    None,
    Elements(Arc<TypeLayout>),
    /// Each with its offset.
    Fields(Arc<[(u64, TypeLayout)]>),
}

/// The definition of `%name`, whose layout is worked out when it is first needed.
pub(super) struct NamedType {
    at: u32,
    layout: OnceLock<Option<TypeLayout>>,
}

impl NamedType {
    pub fn new(at: u32) -> Self {
        Self { at, layout: OnceLock::new() }
    }
}

impl TypeLayout {
    fn new(store_size: u64, alignment: Alignment, parts: Parts) -> Option<Self> {
        let (size, is_certain) = aligned(store_size, alignment)?;
        let (has_pointers, depth) = (false, 0);
        let fingerprint = hash((size, store_size, alignment.least, alignment.most));
        let layout = Self {
            size,
            store_size,
            is_certain,
            has_pointers,
            fingerprint,
            parts,
            alignment,
            depth,
        };
        Some(layout)
    }

    fn scalar(bits: u32, alignment: Alignment) -> Option<Self> {
        Self::new(bits.div_ceil(8).into(), alignment, Parts::None)
    }

    /// Takes over what follows from holding `part`.
    fn holding(mut self, part: &Self) -> Option<Self> {
        self.is_certain &= part.is_certain;
        self.has_pointers |= part.has_pointers;
        self.fingerprint = hash((self.fingerprint, part.fingerprint, part.has_pointers));
        self.depth = self.depth.max(part.depth + 1);
        (self.depth < MAX_DEPTH).then_some(self)
    }

    /// The offset and layout of a field or an element.
    pub fn part(&self, index: i64) -> Option<(i64, &Self)> {
        match &self.parts {
            Parts::None => None,
            Parts::Elements(element) => Some((element.times(index)?, element)),
            Parts::Fields(fields) => {
                let (offset, field) = fields.get(usize::try_from(index).ok()?)?;
                Some((i64::try_from(*offset).ok()?, field))
            }
        }
    }

    /// The bytes of this many values in a row.
    pub fn times(&self, count: i64) -> Option<i64> {
        i64::try_from(self.size).ok()?.checked_mul(count)
    }
}

fn hash(value: impl Hash) -> u32 {
    FixedState::default().hash_one(value) as u32
}

/// The next offset that has the alignment, and whether all of its range agrees on that.
fn aligned(offset: u64, alignment: Alignment) -> Option<(u64, bool)> {
    let most = offset.checked_next_multiple_of(alignment.most.get())?;
    Some((most, offset.checked_next_multiple_of(alignment.least.get())? == most))
}

impl LlvmModule {
    /// The layout of the type at the cursor. `None` if it has no fixed size.
    pub(super) fn layout(&self, mut cursor: Cursor<'_>) -> Option<TypeLayout> {
        self.layout_within(&mut cursor, 0)
    }

    fn layout_within(&self, cursor: &mut Cursor<'_>, depth: u8) -> Option<TypeLayout> {
        let mut inside = Some(*cursor).filter(|_| depth <= MAX_DEPTH)?;
        let ty = cursor.ty().ok()?;
        if ty.is_pointer() {
            return self.pointer_layout(address_space(&cursor.text[inside.at..cursor.end])?);
        }
        if inside.peek() == b'%' {
            return self.named_layout(&inside.name().ok()?, depth);
        }
        let is_angled = inside.eat(b'<');
        if inside.eat(b'{') {
            return self.struct_layout(&mut inside, is_angled, depth);
        }
        if is_angled || inside.eat(b'[') {
            return self.sequence_layout(&mut inside, is_angled, depth);
        }
        match ty.id.int_width() {
            Some(bits) => TypeLayout::scalar(bits, self.data_layout.integer(bits)),
            None => {
                let bits = float_bits(inside.word())?;
                TypeLayout::scalar(bits, self.data_layout.float(bits))
            }
        }
    }

    fn pointer_layout(&self, address_space: u32) -> Option<TypeLayout> {
        let pointer = self.data_layout.pointer(address_space);
        let mut layout = TypeLayout::scalar(pointer.bits, pointer.alignment)?;
        layout.is_certain &= self.data_layout.knows_pointers(address_space);
        Some(TypeLayout { has_pointers: true, ..layout })
    }

    fn named_layout(&self, name: &Name<'_>, depth: u8) -> Option<TypeLayout> {
        let types: &FxHashMap<Name<'_>, NamedType> = &self.types;
        let named = types.get(name)?;
        if let Some(known) = named.layout.get() {
            return known.clone();
        }
        let mut definition = Cursor::new(&self.text, named.at as usize);
        // One name may stand for another without end, so that counts as a level too.
        let is_alias = definition.peek() == b'%';
        let mut layout = self.layout_within(&mut definition, depth + u8::from(is_alias));
        if is_alias {
            layout = layout.and_then(|layout| layout.clone().holding(&layout));
        }
        // Further in, the limit on depth may be the fault of the types around it.
        if layout.is_some() || depth == 0 {
            named.layout.get_or_init(|| layout.clone());
        }
        layout
    }

    /// An array or a vector, after its opening bracket.
    fn sequence_layout(
        &self,
        cursor: &mut Cursor<'_>,
        is_vector: bool,
        depth: u8,
    ) -> Option<TypeLayout> {
        let count: u64 = str::from_utf8(cursor.take_word()).ok()?.parse().ok()?;
        cursor.keyword("x").then_some(())?;
        let int_width = { *cursor }.ty().ok()?.id.int_width();
        let element = Arc::new(self.layout_within(cursor, depth + 1)?);
        let layout = if is_vector {
            let bits = int_width.map_or(element.store_size.checked_mul(8)?, u64::from);
            let bits = u32::try_from(bits.checked_mul(count)?).ok()?;
            TypeLayout::scalar(bits, self.data_layout.vector(bits))
        } else {
            let parts = Parts::Elements(element.clone());
            TypeLayout::new(element.size.checked_mul(count)?, element.alignment, parts)
        };
        layout?.holding(&element)
    }

    /// After its opening brace.
    fn struct_layout(
        &self,
        cursor: &mut Cursor<'_>,
        is_packed: bool,
        depth: u8,
    ) -> Option<TypeLayout> {
        let (mut fields, mut end) = (Vec::new(), 0);
        let (mut alignment, mut is_certain) = (Alignment::BYTE, true);
        while !cursor.eat(b'}') {
            let field = self.layout_within(cursor, depth + 1)?;
            let own = if is_packed { Alignment::BYTE } else { field.alignment };
            let (offset, agrees) = aligned(end, own)?;
            (alignment, is_certain) = (alignment.max(own), is_certain && agrees);
            end = offset.checked_add(field.size)?;
            fields.push((offset, field));
            cursor.eat(b',');
        }
        let (size, agrees) = aligned(end, alignment)?;
        if !is_packed {
            alignment = alignment.max(self.data_layout.aggregate());
        }
        let fields: Arc<[_]> = fields.into();
        let mut layout = TypeLayout::new(size, alignment, Parts::Fields(fields.clone()))?;
        layout.is_certain &= is_certain && agrees;
        layout.fingerprint = hash((layout.fingerprint, is_packed));
        fields.iter().try_fold(layout, |layout, (_, field)| layout.holding(field))
    }
}

fn float_bits(word: &[u8]) -> Option<u32> {
    Some(match word {
        b"half" | b"bfloat" => 16,
        b"float" => 32,
        b"double" => 64,
        b"x86_fp80" => 80,
        b"fp128" | b"ppc_fp128" => 128,
        _ => return None,
    })
}

/// The address space of the pointer type that is all of `text`. It is its last suffix.
fn address_space(text: &[u8]) -> Option<u32> {
    let (mut cursor, mut space) = (Cursor::new(text, 0), Some(0));
    while !cursor.is_done() {
        if cursor.keyword("addrspace") {
            let mut number = cursor;
            let digits = number.eat(b'(').then(|| number.word()).filter(|word| !word.is_empty());
            space = digits.and_then(small_number);
            cursor.skip().ok()?;
            cursor.eat(b'*');
        } else {
            space = Some(0);
            cursor.skip().ok()?;
        }
    }
    space
}
