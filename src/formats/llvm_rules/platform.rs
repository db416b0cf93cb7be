//! Names and sections that are used without a mention in the IR.

/// Whether lowering or optimising any program may add a reference to this name.
pub(super) fn code_generator_uses(name: &str) -> bool {
    let name = name.trim_start_matches('\u{1}');
    match name.strip_prefix("__") {
        Some(reserved) => is_support_routine(reserved) || is_library_variant(reserved),
        None => is_string_routine(name) || is_maths_routine(name) || is_target_routine(name),
    }
}

/// Whether the runtime of C, C++ or Rust calls this name, so that a definition replaces its own.
pub(super) fn runtime_uses(name: &str) -> bool {
    const PREFIXES: &[&str] = &[
        "_Znw",
        "_Zna",
        "_Zdl",
        "_Zda",
        "??2@",
        "??3@",
        "??_U@",
        "??_V@",
        "__cxa_",
        "__wrap_",
        "__libc_",
        "__asan_",
        "__lsan_",
        "__msan_",
        "__tsan_",
        "__ubsan_",
        "__hwasan_",
        "__sanitizer_",
        "__llvm_profile_",
        "__cyg_profile_",
        "__rust_",
        "__rg_",
        "__size_returning_new",
        "argp_program_",
        "objc_",
    ];
    const NAMES: &[&str] = &[
        "malloc",
        "calloc",
        "realloc",
        "reallocarray",
        "free",
        "aligned_alloc",
        "memalign",
        "posix_memalign",
        "valloc",
        "pvalloc",
        "malloc_usable_size",
        "abort",
        "atexit",
        "_start",
        "_init",
        "_fini",
        "__dso_handle",
        "_ZSt9terminatev",
        "mcount",
        "_mcount",
        "_IO_stdin_used",
        "DllMain",
        "_tls_used",
        "_tls_index",
        "rust_begin_unwind",
        "rust_eh_personality",
    ];
    NAMES.contains(&name)
        || is_substitute(name)
        || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || name.starts_with("_RNvC") && name.contains("7___rustc")
}

/// Whether a function of this name returns twice, even if it is not declared so.
pub(super) fn returns_twice(name: &str) -> bool {
    matches!(
        name.trim_start_matches('_'),
        "setjmp" | "setjmp3" | "setjmpex" | "sigsetjmp" | "savectx" | "vfork" | "getcontext"
    )
}

/// Whether a personality of this name catches hardware faults, which any instruction may raise.
pub(crate) fn catches_faults(name: &[u8]) -> bool {
    matches!(name, b"__C_specific_handler" | b"_except_handler3" | b"_except_handler4")
}

/// Whether something may find a symbol by its section alone. A linker script or `__start_NAME`
/// can walk the data of any section, so only the usual ones are known to be safe.
pub(super) fn walks_section(section: &[u8], is_function: bool) -> bool {
    const PLAIN: &[&[u8]] = &[
        b".text",
        b".data",
        b".rodata",
        b".rdata",
        b".bss",
        b".tdata",
        b".tbss",
        b".sdata",
        b".sbss",
        b"llvm.metadata",
        b"__TEXT,__text",
        b"__TEXT,__const",
        b"__TEXT,__cstring",
        b"__DATA,__data",
        b"__DATA,__const",
        b"__DATA,__bss",
    ];
    if is_function {
        return matches!(section, b".init" | b".fini");
    }
    let mut suffixes = PLAIN.iter().filter_map(|plain| section.strip_prefix(*plain));
    !suffixes.any(|suffix| matches!(suffix.first(), None | Some(b'.' | b',')))
}

/// A routine of the C library that the optimiser calls in another's place, as `puts` for `printf`.
fn is_substitute(name: &str) -> bool {
    matches!(
        name.strip_suffix("_unlocked").unwrap_or(name),
        "puts"
            | "putchar"
            | "fputc"
            | "fputs"
            | "fwrite"
            | "sprintf"
            | "snprintf"
            | "vsprintf"
            | "vsnprintf"
            | "iprintf"
            | "siprintf"
            | "fiprintf"
            | "__small_printf"
            | "__small_sprintf"
            | "__small_fprintf"
            | "memccpy"
            | "memrchr"
            | "strcat"
            | "strncat"
            | "strlcat"
            | "strncmp"
            | "strncpy"
            | "stpncpy"
            | "strlcpy"
            | "strdup"
    )
}

/// After two underscores: a checked, finite or AIX form of a routine of the C library.
fn is_library_variant(name: &str) -> bool {
    name.strip_suffix("_chk").is_some_and(is_string_routine)
        || name.strip_suffix("_finite").is_some_and(is_maths_routine)
        || name.strip_prefix('_').is_some_and(|aix| is_string_routine(aix.trim_end_matches("64")))
}

fn is_string_routine(name: &str) -> bool {
    matches!(
        name,
        "memcpy"
            | "memmove"
            | "memset"
            | "memcmp"
            | "memchr"
            | "mempcpy"
            | "bcmp"
            | "bzero"
            | "memset_pattern4"
            | "memset_pattern8"
            | "memset_pattern16"
            | "strlen"
            | "wcslen"
            | "strchr"
            | "strcpy"
            | "stpcpy"
    )
}

/// A routine of libm that an intrinsic or `frem` may become, at any precision.
fn is_maths_routine(name: &str) -> bool {
    let is_base = |name| {
        matches!(
            name,
            "fmod"
                | "fma"
                | "sqrt"
                | "cbrt"
                | "pow"
                | "exp"
                | "exp2"
                | "exp10"
                | "log"
                | "log2"
                | "log10"
                | "sin"
                | "cos"
                | "tan"
                | "sincos"
                | "sincospi"
                | "asin"
                | "acos"
                | "atan"
                | "atan2"
                | "sinh"
                | "cosh"
                | "tanh"
                | "ceil"
                | "floor"
                | "trunc"
                | "rint"
                | "nearbyint"
                | "round"
                | "roundeven"
                | "lround"
                | "llround"
                | "lrint"
                | "llrint"
                | "copysign"
                | "fmin"
                | "fmax"
                | "fminimum"
                | "fmaximum"
                | "fminimum_num"
                | "fmaximum_num"
                | "ldexp"
                | "frexp"
                | "modf"
                | "fegetenv"
                | "fesetenv"
                | "fegetmode"
                | "fesetmode"
        )
    };
    ["", "f", "l", "f128"].iter().any(|suffix| name.strip_suffix(suffix).is_some_and(is_base))
}

fn is_target_routine(name: &str) -> bool {
    const PREFIXES: &[&str] = &["_Unwind_", "_Q_", "_Qp_", "_GLOBAL_OFFSET_TABLE_"];
    const NAMES: &[&str] = &[
        "_chkstk", "_alloca", "_fltused", "_alldiv", "_aulldiv", "_allrem", "_aullrem", "_allmul",
        ".div", ".udiv", ".rem", ".urem", ".umul",
    ];
    name.starts_with(['_', '.'])
        && (NAMES.contains(&name) || PREFIXES.iter().any(|prefix| name.starts_with(prefix)))
}

/// A name of compiler-rt or libgcc, after its two underscores.
fn is_support_routine(name: &str) -> bool {
    const FAMILIES: &[&str] = &[
        "aeabi_",
        "aarch64_",
        "arm_",
        "gnu_",
        "gcc_",
        "hexagon_",
        "mips16_",
        "mspabi_",
        "riscv_",
        "rt_",
        "atomic_",
        "sync_",
        "llvm_",
        "stack_chk_",
        "stack_smash_",
        "ssp_",
        "safestack_",
        "security_",
        "guard_",
        "chkstk",
        "_chkstk",
        "morestack",
        "clear_cache",
        "emutls_",
        "tls_get_",
        "_tls_get_",
        "bzero",
        "sincos",
        "exp10",
        "cxa_end_cleanup",
        "rust_probestack",
        "stack_pointer",
        "fentry__",
        "x86_indirect_thunk",
        "x86_return_thunk",
        "memcpy_4",
        "dtoi64",
        "dtou64",
        "stoi64",
        "stou64",
        "i64to",
        "u64to",
    ];
    const OPERATIONS: &[&str] = &[
        "add", "sub", "mul", "div", "udiv", "mod", "umod", "neg", "ashl", "ashr", "lshr", "clz",
        "ctz", "ffs", "parity", "popcount", "bswap", "cmp", "ucmp", "eq", "ne", "ge", "gt", "le",
        "lt", "unord", "powi", "extend", "trunc", "fix", "float",
    ];
    const MODES: &[&str] =
        &["qi", "hi", "si", "di", "ti", "bf", "hf", "sf", "df", "xf", "tf", "kf"];
    let stem = name.trim_end_matches("vfp").trim_end_matches(|c: char| c.is_ascii_digit());
    FAMILIES.iter().any(|family| name.starts_with(family))
        || OPERATIONS.iter().any(|operation| stem.starts_with(operation))
            && MODES.iter().any(|mode| stem.ends_with(mode))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn support_routines_are_told_from_other_reserved_names() {
        for name in [
            "memcpy",
            "__udivti3",
            "__fixunsdfdi",
            "powf",
            "__stack_chk_fail",
            "ceill",
            "__expf_finite",
            "___memset64",
            ".udiv",
        ] {
            assert!(code_generator_uses(name), "{name}");
        }
        for name in ["memcpy2", "__address", "__func__.main", "power", "logfile"] {
            assert!(!code_generator_uses(name), "{name}");
        }
    }

    #[test]
    fn only_the_usual_data_sections_are_safe() {
        assert!(walks_section(b".init_array.00099", false));
        assert!(walks_section(b".database", false));
        assert!(!walks_section(b".data.rel.ro", false));
        assert!(!walks_section(b".text.startup", true));
    }
}
