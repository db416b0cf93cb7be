//! The attributes of functions, calls, parameters and results.

use bitflags::bitflags;

use super::constants::starts_constant;
use super::cursor::{Cursor, Parse};
use crate::formats::llvm_rules::{Attributes, LinkageName};

/// The function attributes that are single words. The list only decides whether a word at the
/// start of a line still belongs to the call or declaration before it.
const FUNCTION_WORDS: &str = "align alignstack allockind allocsize alwaysinline argmemonly builtin \
    cold convergent coro_elide_safe coro_only_destroy_when_complete \
    disable_sanitizer_instrumentation fn_ret_thunk_extern hot hybrid_patchable \
    inaccessiblemem_or_argmemonly inaccessiblememonly inlinehint jumptable local_unnamed_addr \
    memory minsize mustprogress naked nobuiltin nocallback nocf_check nocreateundeforpoison \
    nodivergencesource noduplicate nofree noimplicitfloat noinline nomerge nonlazybind noprofile \
    norecurse noredzone noreturn nosanitize_bounds nosanitize_coverage nosync nounwind \
    null_pointer_is_valid optdebug optforfuzzing optnone optsize preallocated presplitcoroutine \
    readnone readonly returns_twice safestack shadowcallstack skipprofile speculatable \
    speculative_load_hardening ssp sspreq sspstrong strictfp unnamed_addr uwtable vscale_range \
    willreturn writeonly";

bitflags! {
    /// What the attributes of a parameter or result say.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Passing: u8 {
        const NON_NULL = 1;
        /// The callee gets a pointer to a copy.
        const BY_VALUE = 2;
        /// It has a part in a protocol, or is unknown: the signature must stay.
        const RIGID = 4;
    }
}

impl Passing {
    /// `None` for a word that is not known to describe a value.
    pub fn named(word: &[u8]) -> Option<Self> {
        Some(match word {
            b"noundef"
            | b"align"
            | b"dereferenceable"
            | b"dereferenceable_or_null"
            | b"noalias"
            | b"nocapture"
            | b"captures"
            | b"readonly"
            | b"readnone"
            | b"writeonly"
            | b"writable"
            | b"zeroext"
            | b"signext"
            | b"noext"
            | b"range"
            | b"nofpclass"
            | b"nofree"
            | b"returned"
            | b"sret"
            | b"byref"
            | b"inreg"
            | b"initializes"
            | b"dead_on_unwind"
            | b"dead_on_return"
            | b"immarg"
            | b"elementtype"
            | b"alignstack"
            | b"nnan"
            | b"ninf"
            | b"nsz"
            | b"arcp"
            | b"contract"
            | b"afn"
            | b"reassoc"
            | b"fast" => Self::empty(),
            b"nonnull" => Self::NON_NULL,
            b"byval" => Self::BY_VALUE,
            _ => return None,
        })
    }
}

/// Whether a word says who may see a symbol, which an internal one must not say.
pub(super) fn is_exposure(word: &[u8]) -> bool {
    matches!(
        word,
        b"default" | b"hidden" | b"protected" | b"dllimport" | b"dllexport" | b"dso_preemptable"
    )
}

/// What stands before the type of a definition, a declaration or a call.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Prefix<'t> {
    pub linkage: Option<LinkageName>,
    /// No other library can replace it.
    pub bound_locally: bool,
    /// Empty for that of C.
    pub convention: &'t [u8],
    pub result: Passing,
}

impl<'t> Prefix<'t> {
    /// Takes in the word that `cursor` is at, with its arguments.
    pub fn add(&mut self, word: &'t [u8], cursor: &mut Cursor<'t>) -> Parse<()> {
        let start = cursor.at;
        cursor.pass_attribute(word)?;
        if let Some(passing) = Passing::named(word) {
            self.result |= passing;
        } else if let Some(linkage) = LinkageName::parse(word) {
            self.linkage = Some(linkage);
        } else if word == b"dso_local" || is_exposure(word) {
            self.bound_locally |= matches!(word, b"dso_local" | b"hidden" | b"protected");
        } else if matches!(word, b"fastcc" | b"coldcc" | b"spir_func") {
            self.convention = word;
        } else if !matches!(word, b"ccc" | b"addrspace") {
            // Other conventions give parameters a meaning by their position.
            self.convention = &cursor.text[start..cursor.end];
            self.result |= Passing::RIGID;
        }
        Ok(())
    }
}

impl<'t> Cursor<'t> {
    #[inline]
    pub fn pass_attribute(&mut self, word: &[u8]) -> Parse<()> {
        self.pass(word);
        if self.peek().is_ascii_digit() && matches!(word, b"align" | b"cc") {
            self.take_word();
        }
        self.skip_arguments()
    }

    /// `"key"` or `"key"="value"`.
    pub fn string_attribute(&mut self) -> Parse<(&'t [u8], &'t [u8])> {
        let key = self.string()?;
        Ok((key, if self.eat(b'=') { self.string()? } else { b"" }))
    }

    pub fn prefix(&mut self) -> Parse<Prefix<'t>> {
        let mut prefix = Prefix::default();
        loop {
            match self.modifier() {
                Some(word) => prefix.add(word, self)?,
                None if self.peek() == b'"' => {
                    self.string_attribute()?;
                    prefix.result |= Passing::RIGID;
                }
                None => return Ok(prefix),
            }
        }
    }

    /// The attributes between the type of a parameter and its name or value.
    #[inline]
    pub fn passing(&mut self) -> Parse<Passing> {
        let mut passing = Passing::empty();
        loop {
            if self.peek() == b'"' {
                self.string_attribute()?;
                passing |= Passing::RIGID;
                continue;
            }
            if !self.peek().is_ascii_alphabetic() {
                return Ok(passing);
            }
            let word = self.word();
            passing |= match Passing::named(word) {
                Some(known) => known,
                None if starts_constant(word) => return Ok(passing),
                None => Passing::RIGID,
            };
            self.pass_attribute(word)?;
        }
    }

    /// Whether a function attribute other than a `#N` comes next. `ends` knows the words that
    /// start whatever may follow on the same line.
    #[inline]
    pub fn at_function_attribute(&self, ends: impl Fn(&[u8]) -> bool) -> bool {
        if !self.peek().is_ascii_alphabetic() {
            return self.peek() == b'"';
        }
        let word = self.word();
        let is_known = || {
            word.starts_with(b"sanitize_")
                || FUNCTION_WORDS.split(' ').any(|w| w.as_bytes() == word)
        };
        !ends(word) && (!self.starts_line() || is_known())
    }

    pub fn function_attribute(&mut self) -> Parse<Attributes> {
        if self.peek() == b'"' {
            return self.string_attribute().map(|(key, value)| Attributes::valued(key, value));
        }
        let word = self.word();
        if word.is_empty() {
            return Err(self.expected("an attribute"));
        }
        let arguments = self.at + word.len();
        self.pass_attribute(word)?;
        if self.eat(b'=') {
            self.skip()?;
        }
        Ok(match word {
            b"memory" => Attributes::memory(
                self.text[arguments..self.end].split(|b| !b.is_ascii_alphabetic()),
            ),
            _ => Attributes::named(word),
        })
    }
}
