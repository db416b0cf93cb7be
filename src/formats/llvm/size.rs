//! How many bytes a global takes, with each scalar at its natural alignment.

use rustc_hash::FxHashMap;

use super::LlvmModule;
use super::cursor::Cursor;
use super::types::small_number;
use crate::ir::Type;

/// Deeper types, and those that contain themselves, have no size here.
const MAX_DEPTH: usize = 64;

#[derive(Clone, Copy)]
struct Extent {
    size: u64,
    align: u64,
}

impl Extent {
    fn scalar(bytes: u64) -> Option<Self> {
        let align = bytes.checked_next_power_of_two()?.min(16);
        Some(Self { size: bytes.checked_next_multiple_of(align)?, align })
    }
}

struct Sizer<'m> {
    module: &'m LlvmModule,
    pointer: u64,
    /// By the offset of a named type's definition.
    known: FxHashMap<u32, Extent>,
}

pub(super) fn of_global(module: &LlvmModule, text: &[u8]) -> Option<u64> {
    let mut cursor = Cursor::new(text, 0);
    while !(cursor.keyword("global") || cursor.keyword("constant")) {
        cursor.skip().ok()?;
    }
    let stated = module.data_layout.split(|&byte| byte == b'-').find_map(|rule| {
        let sizes = rule.strip_prefix(b"p:").or_else(|| rule.strip_prefix(b"p0:"))?;
        small_number(sizes.split(|&byte| byte == b':').next()?)
    });
    let mut sizer = Sizer {
        module,
        pointer: stated.map_or(8, |bits| u64::from(bits / 8)),
        known: FxHashMap::default(),
    };
    sizer.extent(&mut cursor, 0).map(|extent| extent.size)
}

impl Sizer<'_> {
    fn extent(&mut self, cursor: &mut Cursor<'_>, depth: usize) -> Option<Extent> {
        let mut inside = Some(*cursor).filter(|_| depth < MAX_DEPTH)?;
        let ty = cursor.ty().ok()?;
        if ty.is_pointer() {
            return Extent::scalar(self.pointer);
        }
        if inside.peek() == b'%' {
            return self.named(*self.module.types.get(&inside.name().ok()?.into_owned())?, depth);
        }
        let is_angled = inside.eat(b'<');
        if inside.eat(b'{') {
            return self.fields(&mut inside, is_angled, depth);
        }
        if is_angled || inside.eat(b'[') {
            let count: u64 = str::from_utf8(inside.take_word()).ok()?.parse().ok()?;
            inside.keyword("x");
            let element = self.extent(&mut inside, depth + 1)?;
            let size = element.size.checked_mul(count)?;
            return if is_angled { Extent::scalar(size) } else { Some(Extent { size, ..element }) };
        }
        Extent::scalar(match inside.word() {
            b"half" | b"bfloat" => 2,
            b"x86_fp80" | b"fp128" | b"ppc_fp128" => 16,
            _ if ty.id == Type::F32 => 4,
            _ if ty.id == Type::F64 => 8,
            _ => ty.id.int_width()?.div_ceil(8).into(),
        })
    }

    fn named(&mut self, at: u32, depth: usize) -> Option<Extent> {
        if !self.known.contains_key(&at) {
            let extent =
                self.extent(&mut Cursor::new(&self.module.text, at as usize), depth + 1)?;
            self.known.insert(at, extent);
        }
        self.known.get(&at).copied()
    }

    fn fields(&mut self, cursor: &mut Cursor<'_>, is_packed: bool, depth: usize) -> Option<Extent> {
        let (mut size, mut align) = (0_u64, 1);
        while !cursor.eat(b'}') {
            let field = self.extent(cursor, depth + 1)?;
            let field_align = if is_packed { 1 } else { field.align };
            size = size.checked_next_multiple_of(field_align)?.checked_add(field.size)?;
            align = align.max(field_align);
            cursor.eat(b',');
        }
        Some(Extent { size: size.checked_next_multiple_of(align)?, align })
    }
}
