//! The function attributes that matter to removal.

use bitflags::bitflags;

use super::platform;
use crate::ir::{BodyFlags, Effects};

bitflags! {
    /// Of a function or a call. Any other attribute promises nothing.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub(crate) struct Attributes: u32 {
        /// `readnone`, `readonly`, or a `memory` that allows no write.
        const NO_WRITE = 1;
        const NO_UNWIND = 1 << 1;
        const WILL_RETURN = 1 << 2;
        const MUST_PROGRESS = 1 << 3;
        const RETURNS_TWICE = 1 << 4;
        const NAKED = 1 << 5;
        /// A coroutine that has not been split yet.
        const COROUTINE = 1 << 6;
        /// Floating-point operations depend on the environment, and raise its flags.
        const STRICT_FLOATS = 1 << 7;
        const NULL_IS_VALID = 1 << 8;
        /// It names parameters by position, or describes the result.
        const FIXES_SIGNATURE = 1 << 9;
        /// Code runs that the body does not show, or the body is not to be looked into.
        const HIDES_CODE = 1 << 10;
        /// Its value names symbols, to which references are added later.
        const NAMES_SYMBOLS = 1 << 11;
        /// An interrupt handler.
        const INTERRUPT = 1 << 12;
        /// `#pragma clang section` puts the symbol in a section that start-up code may walk.
        const WALKED_SECTION = 1 << 13;
        /// The names of library routines have no meaning in this function or call.
        const NO_BUILTIN = 1 << 14;
        /// A call that a `new` or `delete` expression makes, which C++ allows to be left out.
        const BUILTIN = 1 << 15;
        const NO_CALLBACK = 1 << 16;
        /// It may do more to the memory that its arguments point to than to any other.
        const ARGUMENT_MEMORY = 1 << 17;
        const NO_RETURN = 1 << 18;
    }
}

impl Attributes {
    /// An attribute by its keyword or quoted name, without its arguments. See also [`Self::memory`].
    pub fn named(name: &[u8]) -> Self {
        match name {
            b"readnone" | b"readonly" => Self::NO_WRITE,
            b"argmemonly" | b"inaccessiblemem_or_argmemonly" => Self::ARGUMENT_MEMORY,
            b"noreturn" => Self::NO_RETURN,
            b"nounwind" => Self::NO_UNWIND,
            b"willreturn" => Self::WILL_RETURN,
            b"mustprogress" => Self::MUST_PROGRESS,
            b"returns_twice" => Self::RETURNS_TWICE,
            b"nocallback" => Self::NO_CALLBACK,
            b"builtin" => Self::BUILTIN,
            _ if name == b"nobuiltin" || name.starts_with(b"no-builtin") => Self::NO_BUILTIN,
            b"naked" => Self::NAKED,
            b"presplitcoroutine" | b"coroutine.presplit" => Self::COROUTINE,
            b"strictfp" => Self::STRICT_FLOATS,
            b"null_pointer_is_valid" | b"null-pointer-is-valid" => Self::NULL_IS_VALID,
            b"allocsize" | b"allockind" | b"thunk" | b"preallocated" => Self::FIXES_SIGNATURE,
            b"interrupt" | b"signal" => Self::FIXES_SIGNATURE | Self::INTERRUPT,
            b"vector-function-abi-variant" | b"modular-format" => {
                Self::FIXES_SIGNATURE | Self::NAMES_SYMBOLS
            }
            b"trap-func-name" | b"probe-stack" | b"alloc-variant-zeroed" => Self::NAMES_SYMBOLS,
            b"noipa"
            | b"loader-replaceable"
            | b"hybrid_patchable"
            | b"marked_for_windows_hot_patching" => Self::HIDES_CODE,
            _ if name.starts_with(b"instrument-function-") => {
                Self::HIDES_CODE | Self::NAMES_SYMBOLS
            }
            _ => Self::empty(),
        }
    }

    /// The attribute `"name"="value"`.
    pub fn valued(name: &[u8], value: &[u8]) -> Self {
        match (name, value) {
            (b"probe-stack", b"inline-asm") => Self::empty(),
            (
                b"data-section"
                | b"bss-section"
                | b"rodata-section"
                | b"relro-section"
                | b"implicit-section-name",
                section,
            ) if platform::may_walk_section(section) => Self::WALKED_SECTION,
            _ => Self::named(name),
        }
    }

    /// The attribute `memory`, from the words among its arguments.
    pub fn memory<'a>(words: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let (mut attributes, mut previous) = (Self::NO_WRITE, &b""[..]);
        for word in words.into_iter().filter(|word| !word.is_empty()) {
            if word.ends_with(b"write") {
                attributes -= Self::NO_WRITE;
            }
            if previous.eq_ignore_ascii_case(b"argmem") && word != b"none" {
                attributes |= Self::ARGUMENT_MEMORY;
            }
            previous = word;
        }
        attributes
    }

    /// The most that a call may do.
    pub fn effects(self) -> Effects {
        let mut effects = Effects::all();
        effects.set(Effects::WRITE, !self.contains(Self::NO_WRITE));
        effects.set(Effects::UNWIND, !self.contains(Self::NO_UNWIND));
        // `mustprogress` is not enough: the function may wait for ever on a callee without it.
        if self.contains(Self::WILL_RETURN) {
            effects -= Effects::DIVERGE | Effects::TRAP;
        }
        effects
    }

    /// For the body of a function with these attributes.
    pub fn body_flags(self) -> BodyFlags {
        let mut flags = BodyFlags::empty();
        flags.set(BodyFlags::PROGRESS, self.intersects(Self::MUST_PROGRESS | Self::WILL_RETURN));
        flags.set(BodyFlags::FROZEN, self.contains(Self::NAKED));
        flags
    }
}
