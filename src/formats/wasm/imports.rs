//! Where the parts of an import stand. In the compact encoding, several imports share some.

use std::ops::Range;

use wasmparser::{ImportSectionReader, Imports, Result, TypeRef};

use super::fragment::number_len;
use super::reader_at;

pub(super) struct Import {
    pub ty: TypeRef,
    /// The bytes that are its alone.
    pub own: Range<usize>,
    /// The bytes of its group, up to their count. Empty if it is in none.
    pub shared: Range<usize>,
    module_at: usize,
    field_at: usize,
    /// Where its kind and type stand.
    pub type_at: usize,
}

impl Import {
    /// The module and field that it names.
    pub fn names<'a>(&self, binary: &'a [u8]) -> Option<(&'a str, &'a str)> {
        let name = |at| reader_at(binary, at).read_string().ok();
        name(self.module_at).zip(name(self.field_at))
    }
}

/// wabt 1.0 starts a compact section with the number of imports, where the specification has the
/// number of groups. For such a section, this gives its contents as the specification has them.
pub(super) fn recounted(contents: &[u8]) -> Option<Vec<u8>> {
    let mut reader = reader_at(contents, 0);
    let (count, mut groups, mut imports) = (reader.read_var_u32().ok()? as usize, 0, 0);
    while !reader.eof() {
        imports += reader.read::<Imports<'_>>().ok()?.into_iter().count();
        groups += 1;
    }
    (count == imports && count > groups).then(|| {
        // The number keeps its length, so that no offset moves.
        let (mut contents, len) = (contents.to_vec(), number_len(contents));
        for (position, byte) in contents[..len].iter_mut().enumerate() {
            *byte = *byte & 0x80 | (groups >> (7 * position)) as u8 & 0x7f;
        }
        contents
    })
}

pub(super) fn parse(binary: &[u8], section: ImportSectionReader<'_>) -> Result<Vec<Import>> {
    let after_name = |at| {
        let mut reader = reader_at(binary, at);
        reader.skip_string().map(|()| reader.original_position() as usize)
    };
    let after_type = |at| {
        let mut reader = reader_at(binary, at);
        reader.read::<TypeRef>().map(|_| reader.original_position() as usize)
    };
    let mut imports = Vec::new();
    for group in section.into_iter_with_offsets() {
        let (start, group) = group?;
        let module_at = start as usize;
        // A group has an empty field name, and then a byte that tells its form.
        let contents = after_name(after_name(module_at)?)? + 1;
        let (shared_end, shared_type) = match group {
            Imports::Single(..) => (module_at, None),
            Imports::Compact1 { .. } => (contents, None),
            Imports::Compact2 { .. } => (after_type(contents)?, Some(contents)),
        };
        let shared = module_at..shared_end;
        let mut start =
            shared_end + if shared.is_empty() { 0 } else { number_len(&binary[shared_end..]) };
        for import in group {
            let field_at = if shared.is_empty() { after_name(start)? } else { start };
            let after_field = after_name(field_at)?;
            let end = if shared_type.is_some() { after_field } else { after_type(after_field)? };
            let (ty, type_at) = (import?.1.ty, shared_type.unwrap_or(after_field));
            imports.push(Import {
                ty,
                own: start..end,
                shared: shared.clone(),
                module_at,
                field_at,
                type_at,
            });
            start = end;
        }
    }
    Ok(imports)
}
