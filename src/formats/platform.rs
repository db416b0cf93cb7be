//! Names and sections that are used without a mention in the IR.
//!
//! [`TABLE`] is the one list of such names. `tests/all/link/platform.rs` holds it against the undefined
//! symbols that LLVM really emits for many targets.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::ir::ImpliedBy::{self, CodeGenerator, Optimizer, Replacement, Runtime};
use crate::ir::{Libcalls, Rooting};

struct Row {
    by: ImpliedBy,
    /// Completes "it is a root: ...".
    reason: &'static str,
    /// Parted by white space. One that ends in `*` is a prefix.
    names: &'static str,
    /// The spellings of each name, in which `%` stands for it.
    forms: &'static str,
    /// Empty if any code may come to need them.
    family: Libcalls,
}

const fn row(by: ImpliedBy, reason: &'static str, names: &'static str) -> Row {
    Row { by, reason, names, forms: "%", family: Libcalls::empty() }
}

const PRECISIONS: &str = "% %f %l %f128 __%_finite __%f_finite __%l_finite __%f128_finite";
const FLOATING_POINT: &str = "the code generator may call it for a floating-point operation";
const ARITHMETIC: &str = "the code generator may call it for arithmetic that the target lacks";

const TABLE: &[Row] = &[
    Row {
        by: CodeGenerator,
        reason: "the code generator may call it to copy, fill or compare memory",
        names: "memcpy memmove memset memcmp memchr mempcpy bcmp bzero strlen wcslen strchr strcpy
            stpcpy",
        // The last two are those of AIX.
        forms: "% __%_chk ___% ___%64",
        family: Libcalls::empty(),
    },
    row(
        CodeGenerator,
        "the code generator may call it to copy or fill memory",
        "memset_pattern4 memset_pattern8 memset_pattern16 __bzero __memcpy_4 hexagon_memcpy_*",
    ),
    Row {
        by: CodeGenerator,
        reason: FLOATING_POINT,
        names: "fma ceil floor trunc rint nearbyint round roundeven lround llround lrint llrint
            copysign fmin fmax fminimum fmaximum fminimum_num fmaximum_num ldexp frexp modf",
        forms: PRECISIONS,
        family: Libcalls::FLOAT,
    },
    Row {
        by: CodeGenerator,
        reason: FLOATING_POINT,
        names: "fmod sqrt cbrt pow exp exp2 exp10 log log2 log10 sin cos tan sincos sincospi asin
            acos atan atan2 sinh cosh tanh",
        forms: PRECISIONS,
        family: Libcalls::MATHS,
    },
    Row { family: Libcalls::MATHS, ..row(CodeGenerator, FLOATING_POINT, "__sincos* __exp10*") },
    row(CodeGenerator, FLOATING_POINT, "fegetenv fesetenv fegetmode fesetmode"),
    Row {
        by: CodeGenerator,
        reason: "the optimiser may narrow a call at a higher precision to it",
        names: "acosh asinh atanh expm1 log1p logb erf tgamma fabs fdim",
        forms: "%f",
        family: Libcalls::FLOAT,
    },
    row(
        CodeGenerator,
        ARITHMETIC,
        "__gnu_* __gcc_* __rt_* __dtoi64 __dtou64 __stoi64 __stou64 __i64to*
        __u64to* _Q_* _Qp_* _alldiv _aulldiv _allrem _aullrem _allmul .div .udiv .rem .urem .umul",
    ),
    row(
        CodeGenerator,
        "the code generator may call it as a helper of the target's ABI",
        "__aeabi_* __aarch64_* __arm_* __hexagon_* __mips16_* __mspabi_* __riscv_* __ve_* __switch8
        __switchu8 __switch16 __switch32 __tablejump2__ __prologue_saves__ __epilogue_restores__
        __x86_indirect_thunk* __x86_return_thunk __llvm_* __clear_cache _GLOBAL_OFFSET_TABLE_
        _fltused __stack_pointer __memory_base __table_base __indirect_function_table _gp_disp
        .TOC. emscripten_return_address",
    ),
    Row {
        by: CodeGenerator,
        reason: "the code generator may call it for an atomic operation",
        names: "__atomic_* __sync_*",
        forms: "%",
        family: Libcalls::ATOMIC,
    },
    row(
        CodeGenerator,
        "the code generator may use it to reach thread-local variables",
        "__emutls_* __tls_get_* ___tls_get_* __tls_base __get_tpointer _tls_index _tls_array
        _tlv_bootstrap _TLS_MODULE_BASE_",
    ),
    row(
        CodeGenerator,
        "the code generator may use it to guard, probe or grow the stack",
        "__stack_chk_* __stack_smash_* __ssp_* __safestack_* __security_* __guard_* __chkstk*
        ___chkstk* _chkstk _alloca __morestack* __rust_probestack",
    ),
    row(
        CodeGenerator,
        "the code generator may use it to unwind the stack",
        "_Unwind_* __cxa_end_cleanup __cpp_exception __c_longjmp __wasm_lpad_context __wasm_setjmp*
        __wasm_longjmp",
    ),
    row(CodeGenerator, "the code generator may call it for profiling", "__fentry__"),
    row(CodeGenerator, "the code generator links stack frames into it", "llvm_gc_root_chain"),
    row(CodeGenerator, "the code generator has `main` call it on MinGW and Cygwin", "__main"),
    row(
        CodeGenerator,
        "the code generator asks for it to start a program on AVR",
        "__do_copy_data __do_clear_bss __do_global_ctors __do_global_dtors",
    ),
    row(
        Replacement,
        "the platform enters the program through it",
        "_start _init _fini _initialize __main_void __main_argc_argv __original_main wmain WinMain
        wWinMain DllMain DllEntryPoint DllMainCRTStartup _DllMainCRTStartup mainCRTStartup
        wmainCRTStartup WinMainCRTStartup wWinMainCRTStartup",
    ),
    row(
        Runtime,
        "the WebAssembly host calls it",
        "wasi_thread_start __wasi_thread_start_C cabi_realloc cabi_post_* __wasm_call_dtors",
    ),
    row(Replacement, "AVR's table of interrupt vectors names it", "__vector_*"),
    row(
        Replacement,
        "an embedded C library may leave it to the program",
        "write read open close lseek fstat isatty sbrk getpid kill gettimeofday getentropy _exit stdin
        stdout stderr",
    ),
    Row {
        by: Runtime,
        reason: "an embedded C library calls it as a system call",
        names: "write read open close lseek fstat isatty sbrk getpid kill gettimeofday getentropy
            times link unlink rename stat mkdir fork execve wait fcntl system",
        forms: "_% _%_r",
        family: Libcalls::empty(),
    },
    row(
        Runtime,
        "an embedded C library or its start-up code expects the program to define it",
        "__iob _sys_* _ttywrch SystemInit __low_level_init",
    ),
    row(
        Runtime,
        "Rust's runtime calls it",
        "rust_begin_unwind rust_eh_personality __rust_* __rg_*",
    ),
    row(
        Replacement,
        "the C library calls it as a hook",
        "__malloc_lock __malloc_unlock __env_lock __env_unlock __tz_lock __tz_unlock
        __retarget_lock_* __lock___* __assert_func __assert_fail __getreent __errno matherr _matherr
        hardware_init_hook software_init_hook __malloc_hook __realloc_hook __free_hook
        __memalign_hook __libc_* __gmon_start__ abort atexit raise",
    ),
    row(
        Replacement,
        "the C library reads or writes it",
        "optarg optind opterr optopt optreset environ _environ __environ tzname timezone daylight
        signgam getdate_err program_invocation_name program_invocation_short_name __progname
        error_print_progname error_message_count error_one_per_line obstack_alloc_failed_handler
        obstack_exit_failure re_syntax_options argp_program_* argp_err_exit_status malloc_conf
        _IO_stdin_used __dso_handle _tls_used _load_config_used _CRT_glob _dowildcard _fmode",
    ),
    row(
        Replacement,
        "it replaces the runtime's allocator",
        "malloc calloc realloc reallocarray free aligned_alloc memalign posix_memalign valloc pvalloc
        malloc_usable_size _malloc_r _calloc_r _realloc_r _free_r _memalign_r _Znw* _Zna* _Zdl*
        _Zda* ??2@* ??3@* ??_U@* ??_V@* __size_returning_new*",
    ),
    row(
        Replacement,
        "it replaces a routine of the C++ or Objective-C runtime",
        "__cxa_* _ZSt9terminatev _ZN9__gnu_cxx27__verbose_terminate_handlerEv
        _ZNSt3__122__libcpp_verbose_abortEPKcz _purecall objc_*",
    ),
    row(
        Replacement,
        "the runtime of a sanitiser or profiler uses it",
        "__asan_* __lsan_* __msan_* __tsan_* __ubsan_* __hwasan_* __dfsan_* __memprof_* __rtsan_*
        __tysan_* __nsan_* __scudo_* __sanitizer_* __cyg_profile_* mcount _mcount __mcount .mcount
        LLVMFuzzer*",
    ),
    row(Replacement, "the linker's --wrap sends calls to it", "__wrap_*"),
    Row {
        by: Optimizer,
        reason: "the optimiser may call it in another routine's place",
        names: "puts putchar fputc fputs fwrite sprintf snprintf vsprintf vsnprintf iprintf siprintf
            fiprintf __small_printf __small_sprintf __small_fprintf memccpy memrchr strcat strncat
            strlcat strcmp strncmp strncpy stpncpy strlcpy strdup strnlen strrchr",
        forms: "% %_unlocked",
        family: Libcalls::empty(),
    },
];

/// These forms of `new` and `delete` are inline, and replace nothing.
const PLACEMENT_FORMS: [&str; 6] =
    ["_ZnwmPv", "_ZnamPv", "_ZnwjPv", "_ZnajPv", "_ZdlPvS_", "_ZdaPvS_"];

#[cfg(feature = "mlir")]
const MLIR_TABLE: &[Row] = &[
    row(
        CodeGenerator,
        "lowering MLIR may call it to allocate, copy or free a buffer",
        "_mlir_memref_to_llvm_* malloc aligned_alloc free memrefCopy",
    ),
    row(
        CodeGenerator,
        "lowering MLIR may call it to print, or when an assertion fails",
        "printI64 printU64 printF16 printBF16 printF32 printF64 printApFloat printString printOpen
        printClose printComma printNewline puts abort vprintf __assertfail",
    ),
    row(
        CodeGenerator,
        "lowering MLIR may call it as part of a dialect's runtime",
        "mlirAsyncRuntime* mgpu* _mlir_apfloat_* __kmpc_* __nv_* __ocml_* __ockl_*",
    ),
    Row {
        by: CodeGenerator,
        reason: "lowering MLIR may call it for a floating-point operation",
        names: "acos acosh asin asinh atan atan2 atanh cbrt ceil cos cosh erf erfc exp exp2 expm1
            fabs floor fma log log10 log1p log2 pow round roundeven rsqrt sin sinh sqrt tan tanh
            trunc cabs carg ccos clog conj cpow csin csqrt ctan ctanh",
        forms: "% %f",
        family: Libcalls::empty(),
    },
];

/// A table, made quick to search.
struct Index {
    names: FxHashMap<String, &'static Row>,
    /// Sorted, and none starts with another.
    prefixes: Vec<(&'static str, &'static Row)>,
}

impl Index {
    fn new(table: &'static [Row]) -> Self {
        let (mut names, mut prefixes) = (FxHashMap::default(), Vec::new());
        for row in table {
            for name in row.names.split_ascii_whitespace() {
                let spellings = row.forms.split(' ').map(|form| (form.replace('%', name), row));
                match name.strip_suffix('*') {
                    Some(prefix) => prefixes.push((prefix, row)),
                    None => names.extend(spellings),
                }
            }
        }
        prefixes.sort_unstable_by_key(|&(prefix, _)| prefix);
        Self { names, prefixes }
    }

    fn find(&self, name: &str) -> Option<&'static Row> {
        self.names.get(name).copied().or_else(|| {
            let end = self.prefixes.partition_point(|&(prefix, _)| prefix <= name);
            let &(prefix, row) = self.prefixes[..end].last()?;
            name.starts_with(prefix).then_some(row)
        })
    }
}

static INDEX: LazyLock<Index> = LazyLock::new(|| Index::new(TABLE));

/// The family of a support routine, if only certain operations can need it.
#[cfg(feature = "llvm")]
pub(crate) fn libcall_family(name: &str) -> Libcalls {
    let has = |parts: &str| parts.split(' ').any(|part| name.contains(part));
    match INDEX.find(name) {
        // Merely moving a 16-bit float may convert it.
        _ if name.starts_with("__") && has("hf bf 2h h2") => Libcalls::empty(),
        Some(_) if has("__aeabi_d __aeabi_f __aeabi_cd __aeabi_cf") => Libcalls::FLOAT,
        Some(_) if has("__aeabi_") && has("2d 2f") => Libcalls::FLOAT,
        Some(row) => row.family,
        None if !is_arithmetic_routine(name) => Libcalls::empty(),
        None if has("sf df xf tf kf") => Libcalls::FLOAT,
        None if has("divti modti") => Libcalls::WIDE_DIVISION,
        None => Libcalls::empty(),
    }
}

/// [`Rooting::Implied`] if lowering MLIR may add a call of this name. That finds a private function too.
#[cfg(feature = "mlir")]
pub(crate) fn implied_by_lowering(name: &str) -> Option<Rooting> {
    static INDEX: LazyLock<Index> = LazyLock::new(|| Index::new(MLIR_TABLE));
    INDEX.find(name).map(|row| Rooting::Implied(row.by, row.reason))
}

/// [`Rooting::Implied`] if a definition of this name may be used although nothing mentions it.
pub(crate) fn implied_use(name: &str) -> Option<Rooting> {
    let plain = name.trim_start_matches('\u{1}');
    let (by, reason) = match INDEX.find(plain) {
        Some(_) if PLACEMENT_FORMS.contains(&plain) => return None,
        Some(row) => (row.by, row.reason),
        None if is_arithmetic_routine(plain) => (CodeGenerator, ARITHMETIC),
        None if plain.starts_with("_RNvC") && plain.contains("7___rustc") => {
            (Runtime, "Rust's runtime calls it")
        }
        None if plain != name => (Replacement, "it may be used under another spelling"),
        None => return None,
    };
    Some(Rooting::Implied(by, reason))
}

/// A routine of compiler-rt or libgcc, which is named after its operation and its machine modes.
fn is_arithmetic_routine(name: &str) -> bool {
    const OPERATIONS: &[&str] = &[
        "add", "sub", "mul", "div", "udiv", "mod", "umod", "neg", "ashl", "ashr", "lshr", "clz",
        "ctz", "ffs", "parity", "popcount", "bswap", "cmp", "ucmp", "eq", "ne", "ge", "gt", "le",
        "lt", "unord", "powi", "extend", "trunc", "fix", "float",
    ];
    const MODES: &[&str] =
        &["qi", "hi", "si", "di", "ti", "bf", "hf", "sf", "df", "xf", "tf", "kf"];
    let Some(name) = name.strip_prefix("__") else { return false };
    let stem = name.trim_end_matches("vfp").trim_end_matches(|c: char| c.is_ascii_digit());
    OPERATIONS.iter().any(|operation| stem.starts_with(operation))
        && MODES.iter().any(|mode| stem.ends_with(mode))
}

/// Whether a function of this name returns twice, even if it is not declared so.
pub(crate) fn returns_twice(name: &str) -> bool {
    matches!(
        name.trim_start_matches('_'),
        "setjmp" | "setjmp3" | "setjmpex" | "sigsetjmp" | "savectx" | "vfork" | "getcontext"
    )
}

/// Whether a personality of this name catches hardware faults, which any instruction may raise.
pub(crate) fn catches_faults(name: &[u8]) -> bool {
    matches!(name, b"__C_specific_handler" | b"_except_handler3" | b"_except_handler4")
}

/// Whether the platform runs what a section holds or lists, before `main` or after it.
pub(crate) fn runs_section(section: &[u8]) -> bool {
    const RUN: &str = ".init .fini .init_array .fini_array .preinit_array .ctors .dtors .CRT
        __DATA,__mod_init_func __DATA,__mod_term_func";
    // AVR's start-up code falls through `.init0` to `.init9`.
    let is_end = |rest: &[u8]| matches!(rest, [] | [b'0'..=b'9'] | [b'.' | b',' | b'$', ..]);
    // Linux keeps its own code for booting in `.init.text`, which nothing falls into.
    !section.starts_with(b".init.")
        && (RUN.split_ascii_whitespace())
            .any(|name| section.strip_prefix(name.as_bytes()).is_some_and(is_end))
}

/// Whether something may find a variable by its section alone. Start-up code or a linker script can
/// walk any section, so only the usual ones are known to be safe.
pub(crate) fn may_walk_section(section: &[u8]) -> bool {
    const USUAL: &str = ".text .data .rodata .rdata .bss .tdata .tbss .sdata .sbss llvm.metadata
        __TEXT,__text __TEXT,__const __TEXT,__cstring __DATA,__data __DATA,__const __DATA,__bss";
    let mut suffixes =
        USUAL.split_ascii_whitespace().filter_map(|usual| section.strip_prefix(usual.as_bytes()));
    !suffixes.any(|suffix| matches!(suffix.first(), None | Some(b'.' | b',')))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn user(name: &str) -> Option<ImpliedBy> {
        implied_use(name).map(|rooting| match rooting {
            Rooting::Implied(by, _) => by,
            other => panic!("{other:?}"),
        })
    }

    #[test]
    fn support_routines_are_told_from_other_reserved_names() {
        let routines = "memcpy __udivti3 __fixunsdfdi powf __stack_chk_fail ceill __expf_finite
            ___memset64 .udiv __aeabi_ expm1f \u{1}__main";
        for name in routines.split_ascii_whitespace() {
            assert_eq!(user(name), Some(CodeGenerator), "{name}");
        }
        for name in ["memcpy2", "__address", "__func__.main", "power", "logfile", "__aeabi", ""] {
            assert_eq!(user(name), None, "{name}");
        }
        assert_eq!((user("_write_r"), user("optarg")), (Some(Runtime), Some(Replacement)));
    }

    #[test]
    #[cfg(feature = "llvm")]
    fn a_routine_has_a_family_only_if_other_code_cannot_need_it() {
        let families = [
            (Libcalls::FLOAT, "truncf __adddf3 __floattisf __aeabi_dmul __aeabi_ul2f expm1f"),
            (Libcalls::MATHS, "sqrt sinhf __pow_finite __sincospi_stret"),
            (Libcalls::WIDE_DIVISION, "__udivti3 __modti3 __udivmodti4"),
            (Libcalls::ATOMIC, "__atomic_load_8 __sync_synchronize"),
            (Libcalls::empty(), "memcpy __multi3 __udivdi3 __aeabi_idiv __aeabi_f2h __truncsfbf2"),
        ];
        for (family, names) in families {
            names.split(' ').for_each(|name| assert_eq!(libcall_family(name), family, "{name}"));
        }
    }

    #[test]
    fn no_entry_hides_another() {
        for pair in INDEX.prefixes.windows(2) {
            assert!(!pair[1].0.starts_with(pair[0].0), "{}", pair[1].0);
        }
        let spellings = TABLE.iter().map(|row| {
            let names = row.names.split_ascii_whitespace().filter(|name| !name.ends_with('*'));
            names.count() * row.forms.split(' ').count()
        });
        assert_eq!(spellings.sum::<usize>(), INDEX.names.len());
    }

    #[test]
    fn only_the_usual_data_sections_are_safe() {
        assert!(may_walk_section(b".init_array.00099") && may_walk_section(b".database"));
        assert!(!may_walk_section(b".data.rel.ro"));
    }

    #[test]
    fn start_up_sections_are_told_from_their_neighbours() {
        for section in [".init", ".init3", ".fini_array.00099", ".CRT$XCU"] {
            assert!(runs_section(section.as_bytes()), "{section}");
        }
        for section in [".init.text", ".initial", ".init10", ".text.startup"] {
            assert!(!runs_section(section.as_bytes()), "{section}");
        }
    }
}
