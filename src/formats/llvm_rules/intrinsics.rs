//! What the target-independent intrinsics do, which holds with or without a declaration.

use crate::ir::Effects;
#[cfg(feature = "llvm")]
use crate::ir::Libcalls;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Intrinsic {
    /// It only computes its result, perhaps from memory.
    Pure,
    /// `llvm.dbg.*`: it keeps nothing alive.
    Debug,
    /// The start or end of the lifetime of its last argument.
    Lifetime,
    /// Writes through argument 0, unless its last argument says that it is volatile.
    Fill,
    /// Copies from argument 1 to argument 0, unless its last argument says that it is volatile.
    Transfer,
    /// It writes memory or tells the optimiser something, and always returns.
    Writes,
    /// It stops the program.
    Trap,
    /// Its metadata string names a symbol that must stay.
    NamesSymbol,
    /// The verifier or the code generator ties it to its place or to the shape of its function,
    /// so nothing in that function may change.
    Rigid,
    /// It belongs to a protocol between calls: it stays, with its operands.
    Fixed,
    /// Like `setjmp`.
    ReturnsTwice,
}

impl Intrinsic {
    /// By the name after `llvm.`, with or without the suffixes of its overloaded types.
    /// For `None`, the attributes of the declaration and the call are all that is known.
    pub fn of(name: &[u8]) -> Option<Self> {
        let mut parts = name.split(|&byte| byte == b'.');
        let mut next = || parts.next().unwrap_or_default();
        let (first, second, third) = (next(), next(), next());
        Some(match (first, second) {
            (b"dbg", _) => Self::Debug,
            (b"lifetime", _) => Self::Lifetime,
            (b"memset" | b"memcpy" | b"memmove", b"element") => Self::Writes,
            (b"memset", _) => Self::Fill,
            (b"memcpy" | b"memmove", _) => Self::Transfer,
            (b"trap" | b"debugtrap" | b"ubsantrap", _) => Self::Trap,
            (b"reloc", b"none") => Self::NamesSymbol,
            (b"eh", b"sjlj") if third == b"setjmp" => Self::ReturnsTwice,
            (b"localescape" | b"gcroot" | b"icall", _)
            | (b"call", b"preallocated")
            | (b"seh", _)
            | (b"experimental", b"gc" | b"deoptimize" | b"convergence") => Self::Rigid,
            (b"coro" | b"localrecover" | b"callbr" | b"instrprof" | b"objc" | b"eh", _)
                if second != b"typeid" =>
            {
                Self::Fixed
            }
            (b"ptrauth", b"auth" | b"resign") | (b"experimental", b"guard") => Self::Fixed,
            (b"masked", b"load" | b"gather" | b"expandload")
            | (b"vector" | b"eh" | b"threadlocal" | b"is", _) => Self::Pure,
            (b"masked" | b"invariant", _)
            | (b"experimental", b"noalias" | b"constrained")
            | (b"fake", b"use") => Self::Writes,
            _ => return Self::by_first_word(first),
        })
    }

    fn by_first_word(word: &[u8]) -> Option<Self> {
        Some(match word {
            b"abs" | b"smax" | b"smin" | b"umax" | b"umin" | b"scmp" | b"ucmp" | b"sadd"
            | b"uadd" | b"ssub" | b"usub" | b"smul" | b"umul" | b"sshl" | b"ushl" | b"sdiv"
            | b"udiv" | b"bswap" | b"bitreverse" | b"ctlz" | b"cttz" | b"ctpop" | b"fshl"
            | b"fshr" | b"clmul" | b"fabs" | b"copysign" | b"canonicalize" | b"fma"
            | b"fmuladd" | b"sqrt" | b"pow" | b"powi" | b"exp" | b"exp2" | b"exp10" | b"log"
            | b"log2" | b"log10" | b"ldexp" | b"frexp" | b"modf" | b"sin" | b"cos" | b"tan"
            | b"sincos" | b"sincospi" | b"asin" | b"acos" | b"atan" | b"atan2" | b"sinh"
            | b"cosh" | b"tanh" | b"floor" | b"ceil" | b"trunc" | b"rint" | b"nearbyint"
            | b"round" | b"roundeven" | b"lround" | b"llround" | b"lrint" | b"llrint"
            | b"minnum" | b"maxnum" | b"minimum" | b"maximum" | b"minimumnum" | b"maximumnum"
            | b"fptosi" | b"fptoui" | b"fptrunc" | b"expect" | b"objectsize" | b"ptrmask"
            | b"donothing" | b"stacksave" | b"vscale" | b"stepvector" | b"frameaddress"
            | b"returnaddress" => Self::Pure,
            b"assume" | b"sideeffect" | b"prefetch" | b"pseudoprobe" | b"stackrestore"
            | b"va_start" | b"va_copy" | b"va_end" => Self::Writes,
            _ => return None,
        })
    }

    /// Whether the intrinsic of this name, after `llvm.`, may run functions of the program.
    pub fn may_call(name: &[u8]) -> bool {
        const CALLING: &str =
            "coro. objc. icall. experimental.gc.statepoint experimental.patchpoint
            experimental.deoptimize experimental.guard amdgcn.call. amdgcn.cs.chain";
        CALLING.split_ascii_whitespace().any(|start| name.starts_with(start.as_bytes()))
    }

    /// The support routines that the intrinsic of this name may need, besides those for its types.
    #[cfg(feature = "llvm")]
    pub fn libcalls(name: &[u8], has_floats: bool) -> Libcalls {
        match name.split(|&byte| byte == b'.').next().unwrap_or_default() {
            b"sdiv" | b"udiv" => Libcalls::WIDE_DIVISION,
            b"instrprof" => Libcalls::ATOMIC,
            b"fmuladd" | b"fma" | b"fabs" | b"copysign" | b"is" | b"dbg" => Libcalls::empty(),
            _ if has_floats => Libcalls::MATHS,
            _ => Libcalls::empty(),
        }
    }

    /// The most that a call may do.
    pub fn effects(self) -> Effects {
        match self {
            Self::Pure | Self::Debug => Effects::empty(),
            Self::Lifetime | Self::Fill | Self::Transfer | Self::Writes | Self::NamesSymbol => {
                Effects::WRITE
            }
            Self::Trap => Effects::all() - Effects::UNWIND,
            Self::Rigid | Self::Fixed | Self::ReturnsTwice => Effects::all(),
        }
    }
}
