//! What the routines of the C, C++ and Rust libraries do with the pointers that they are given.
//! LLVM's counterpart is `TargetLibraryInfo`.
//!
//! A routine that takes bytes in or lets them out whole, as `fread` and `fwrite` do, is not listed:
//! an address may leave or come back that way.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::ir::Routine::{self, *};

/// The functions of C, by their fixed parameters: `p` is a pointer, and `n` is anything else.
const C_ROUTINES: &[(Routine, &str, &str)] = &[
    (Allocate, "n", "malloc valloc"),
    (Allocate, "nn", "calloc aligned_alloc memalign"),
    (Reallocate, "pn", "realloc"),
    (Reallocate, "pnn", "reallocarray"),
    (Free, "p", "free"),
    (Copy, "ppn", "memcpy memmove"),
    (Copy, "ppnn", "__memcpy_chk __memmove_chk"),
    (Inspect, "p", "strlen wcslen __cxa_guard_acquire __cxa_guard_release __cxa_guard_abort"),
    (Inspect, "pn", "strnlen strchr strrchr bzero explicit_bzero"),
    (Inspect, "pp", "strcmp strcasecmp strstr strspn strcspn strpbrk strcpy stpcpy strcat"),
    (Inspect, "ppn", "strncmp strncasecmp strncpy strncat memcmp bcmp"),
    (Inspect, "pnn", "memset memchr memrchr"),
    (Inspect, "np", "frexp frexpf modf modff"),
    (Print, "n", "putchar"),
    (Print, "p", "puts printf perror"),
    (Print, "np", "fputc putc __printf_chk"),
    (Print, "pp", "fputs fprintf"),
    (Print, "pnp", "__fprintf_chk"),
    (Format, "pp", "sprintf"),
    (Format, "pnp", "snprintf"),
    (Parse, "p", "atol atoll scanf"),
    (Parse, "pp", "sscanf fscanf vscanf swscanf fwscanf"),
    (Parse, "ppp", "vsscanf vfscanf"),
    (Parse, "ppn", "strtol strtoll strtoul strtoull strtoimax strtoumax wcstoul wcstoull"),
    (Install, "ppp", "fopencookie"),
    (Install, "ppppp", "funopen"),
    (Install, "npp", "register_printf_function register_printf_specifier"),
    (AtExit, "p", "atexit"),
    (AtExit, "ppp", "__cxa_atexit __cxa_thread_atexit"),
];

/// Each also has a form for `float` and one for `long double`. None takes a pointer.
const MATHS: &str =
    "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp
    exp10 exp2 expm1 fabs fdim floor fma fmax fmin fmod hypot ilogb ldexp lgamma llrint llround log
    log10 log1p log2 logb lrint lround nearbyint nextafter pow remainder rint round scalbn sin sinh
    sqrt tan tanh tgamma trunc";

/// The starts of mangled names, which say what their parameters are.
const CXX_ROUTINES: &[(Routine, &str)] = &[
    // Members of `std::string` in libstdc++ and libc++, and the links of `std::map` and `std::list`.
    (
        Rearrange,
        "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE
        _ZNKSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE
        _ZNSt3__112basic_stringIcNS_11char_traitsIcEENS_9allocatorIcEEE
        _ZNKSt3__112basic_stringIcNS_11char_traitsIcEENS_9allocatorIcEEE
        _ZSt18_Rb_tree_increment _ZSt18_Rb_tree_decrement _ZSt20_Rb_tree_black_count
        _ZSt28_Rb_tree_rebalance_for_erase _ZSt29_Rb_tree_insert_and_rebalance
        _ZNSt8__detail15_List_node_base",
    ),
    (Install, "_ZSt15set_new_handler"),
    // An input stream's extraction of a number or a pointer.
    (Parse, "_ZNSi10_M_extractI _ZNSirsERl _ZNSirsERm _ZNSirsERx _ZNSirsERy _ZNSirsERPv"),
    (
        Inspect,
        "_ZNKSt8__detail20_Prime_rehash_policy _ZSt11_Hash_bytesPKvmm _ZNSaIcEC _ZNSaIcED
        _ZSt19__throw_logic_errorPKc _ZSt20__throw_length_errorPKc _ZSt20__throw_out_of_rangePKc
        _ZSt24__throw_out_of_range_fmtPKcz _ZSt17__throw_bad_allocv
        _ZSt28__throw_bad_array_new_lengthv",
    ),
];

/// The routine that a declaration stands for. `parameters` tells of each whether it is a pointer:
/// a function that only shares a routine's name is unknown.
pub(crate) fn routine(name: &str, parameters: impl Iterator<Item = bool>) -> Routine {
    static BY_NAME: LazyLock<FxHashMap<&str, (Routine, &str)>> = LazyLock::new(|| {
        let entries = |&(routine, shape, names): &(Routine, &'static str, &'static str)| {
            names.split(' ').map(move |name| (name, (routine, shape)))
        };
        C_ROUTINES.iter().flat_map(entries).collect()
    });
    if name.starts_with("_Z") {
        return allocation_operator(name).or_else(|| library_member(name)).unwrap_or_default();
    }
    let shape: String = parameters.map(|is_pointer| if is_pointer { 'p' } else { 'n' }).collect();
    // glibc has a form of each parsing routine for each standard.
    match BY_NAME.get(name.trim_start_matches("__isoc99_").trim_start_matches("__isoc23_")) {
        Some(&(routine, expected)) if shape == expected => routine,
        _ if !shape.is_empty() && !shape.contains('p') && has_stem(name, MATHS) => Inspect,
        _ => Unknown,
    }
}

fn has_stem(name: &str, stems: &str) -> bool {
    let is_form = |stem| matches!(name.strip_prefix(stem), Some("" | "f" | "l" | "f128"));
    stems.split_ascii_whitespace().any(is_form)
}

/// Whether the optimiser may turn a call of this function into one of another in the maths library.
pub(crate) fn is_maths(name: &str) -> bool {
    let name = name.trim_start_matches('_').trim_end_matches("_finite");
    has_stem(name, MATHS) || has_stem(name, "cabs sincos sinpi cospi")
}

/// The standard forms of `operator new` and `operator delete`. Other overloads are the program's.
fn allocation_operator(name: &str) -> Option<Routine> {
    let (routine, parameters) = match name.split_at_checked(4)? {
        ("_Znw" | "_Zna", rest) => (Allocate, rest.strip_prefix(['m', 'j', 'y'])?),
        ("_Zdl" | "_Zda", rest) => {
            let rest = rest.strip_prefix("Pv")?;
            (Free, rest.strip_prefix(['m', 'j', 'y']).unwrap_or(rest))
        }
        _ => return None,
    };
    let parameters = parameters.strip_prefix("St11align_val_t").unwrap_or(parameters);
    matches!(parameters, "" | "RKSt9nothrow_t").then_some(routine)
}

fn library_member(name: &str) -> Option<Routine> {
    let has = |starts: &str| starts.split_ascii_whitespace().any(|start| name.starts_with(start));
    CXX_ROUTINES.iter().find(|(_, starts)| has(starts)).map(|&(routine, _)| routine)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(name: &str, shape: &str) -> Routine {
        routine(name, shape.chars().map(|letter| letter == 'p'))
    }

    #[test]
    fn a_name_counts_only_with_its_parameters() {
        assert_eq!([of("free", "p"), of("free", "pp"), of("free", "n")], [Free, Unknown, Unknown]);
        assert_eq!(
            [of("logf", "n"), of("log", "pn"), of("login", "n")],
            [Inspect, Unknown, Unknown]
        );
    }

    #[test]
    fn an_overload_of_new_is_not_the_allocator() {
        for name in ["_Znwm", "_Znaj", "_ZnwmSt11align_val_tRKSt9nothrow_t"] {
            assert_eq!(of(name, ""), Allocate, "{name}");
        }
        assert_eq!(of("_ZdlPvmSt11align_val_t", ""), Free);
        for name in ["_ZnwmPv", "_ZnwmR5Arena", "_ZdlPvS_", "_Znw"] {
            assert_eq!(of(name, ""), Unknown, "{name}");
        }
    }
}
