use super::{Dotted, Patterns, demangled, is_in_rust_library, original, path, suggestion};

const WRITE: &str = "_ZN4core3fmt5write17h0123456789abcdefE";
const VEC_NEW: &str = "_ZN5alloc3vec12Vec$LT$T$GT$3new17h68100cac55805510E";
const DEBUG_FOR_POINT: &str =
    "_ZN47_$LT$app..Point$u20$as$u20$core..fmt..Debug$GT$3fmt17h0123456789abcdefE";
const DISPLAY_FOR_U32: &str = "_ZN4core3fmt3num3imp52_$LT$impl$u20$core..fmt..Display$u20$for$u20$u32$GT$3fmt17h0123456789abcdefE";
const V0_METHOD: &str = "_RNvMNtNtCsgEmfK2I1SDS_4core3num3fmtNtB2_4Part5write";
const PUSH_BACK: &str = "_ZNSt6vectorIiSaIiEE9push_backERKi";

#[test]
fn patterns_match_what_people_type() {
    for (pattern, name) in [
        ("core::fmt::write", WRITE),
        ("core::fmt::write::hffffffffffffffff", WRITE),
        ("core::fmt::write", "_ZN4core3fmt5write17h0123456789abcdefE.llvm.1234"),
        ("core::fmt::write", "_ZN4core3fmt5write17h0123456789abcdefE.12"),
        ("core::fmt::write", "core::fmt::write::h0123456789abcdef"),
        ("core::fmt::write", "core[c5930c85a12de822]::fmt::write"),
        ("_ZN4core*", WRITE),
        ("alloc::vec::Vec<T>::new", VEC_NEW),
        ("alloc::vec::Vec::new", VEC_NEW),
        ("app::*", DEBUG_FOR_POINT),
        ("core::fmt*", DEBUG_FOR_POINT),
        ("<app::Point as core::fmt::Debug>::fmt", DEBUG_FOR_POINT),
        ("core::fmt::Display::fmt", DISPLAY_FOR_U32),
        ("u32::fmt", DISPLAY_FOR_U32),
        ("core::num::fmt::Part::write", V0_METHOD),
        ("app::Point::*", "<&mut app::Point<u8> as core::ops::Fn<fn() -> u8>>::call"),
        ("std::vector::push_back", PUSH_BACK),
        ("std::vector<int, std::allocator<int> >::push_back(int const&)", PUSH_BACK),
        ("area", "_Z4areaii"),
        ("area(int, int)", "_Z4areaii"),
        ("area", "area(int, int)"),
        ("Box::operator<<", "_ZN3BoxIiElsEi"),
        ("Box::operator()", "Box<int>::operator()(int) const"),
        ("table[0]", "table[0]"),
        ("a[", "a["),
    ] {
        assert!(Patterns::new([(pattern, true)]).matches(name), "{pattern} misses {name}");
    }
}

#[test]
fn patterns_match_no_more_than_that() {
    for (pattern, name) in [
        ("write", WRITE),
        ("area(int)", "_Z4areaii"),
        ("main", "main.1"),
        ("runtime", "runtime.(*m).park"),
        ("func", "func[3]"),
        ("std::allocator*", PUSH_BACK),
        ("app::*", "core::ptr::drop_in_place<app::Point>"),
    ] {
        assert!(!Patterns::new([(pattern, true)]).matches(name), "{pattern} matches {name}");
    }
    assert!(!Patterns::new([("core::*", false)]).matches(WRITE));
}

#[test]
fn the_end_of_a_path_matches_on_request() {
    let matches = |pattern| Patterns::new([(pattern, true)]).or_ends().matches(WRITE);
    assert_eq!(["write", "fmt::wr*", "rite"].map(matches), [true, true, false]);
}

#[test]
fn a_method_stands_under_its_type_unless_that_has_no_crate() {
    assert_eq!(path(DEBUG_FOR_POINT), "app::Point::fmt");
    assert_eq!(path("<&T as core::fmt::Debug>::fmt"), "core::fmt::Debug::fmt");
    assert_eq!(path(DISPLAY_FOR_U32), "core::fmt::Display::fmt");
    assert_eq!(path("core::ptr::drop_in_place::<app::Point>"), "core::ptr::drop_in_place");
}

#[test]
fn a_typo_in_the_last_word_finds_the_whole_path() {
    let suggest = |wanted| suggestion(wanted, [WRITE, "main"].into_iter());
    assert_eq!(suggest("wirte").as_deref(), Some("core::fmt::write"));
    assert_eq!(suggest("mian").as_deref(), Some("main"));
    assert_eq!(suggest("unrelated"), None);
}

#[test]
fn the_standard_library_of_cpp_is_not_that_of_rust() {
    let names = [WRITE, V0_METHOD, DEBUG_FOR_POINT, "_ZN3std4coutE", PUSH_BACK];
    assert_eq!(names.map(is_in_rust_library), [true, true, false, false, false]);
}

#[test]
fn a_name_that_would_grow_without_bound_stays_mangled() {
    // Each parameter is a pair of the one before.
    let digit = |n: u32| char::from_digit(n, 36).unwrap().to_ascii_uppercase();
    let pairs: String = (0..34).map(|n| format!("S_IS{0}_S{0}_E", digit(n))).collect();
    let name = format!("_Z1f1pIiiE{pairs}");
    assert_eq!(demangled(&name).as_deref(), Some("f"));
    assert!(!Patterns::new([("f(*", true)]).matches(&name));
}

#[test]
fn any_arrangement_of_brackets_is_safe() {
    let pieces = [
        "<", ">", "(", ")", "[", "]::", "::", " as ", "impl ", " for ", "->", "operator", "é", ".",
    ];
    let (mut rng, everything) =
        (fastrand::Rng::with_seed(1), Patterns::new([("*", true)]).or_ends());
    for _ in 0..5000 {
        let name: String = (0..rng.usize(..12)).map(|_| rng.choice(pieces).unwrap()).collect();
        assert!(everything.matches(&name) && path(&name).len() <= name.len(), "{name}");
        Dotted::parse(&name).inspect(|path| assert!(path.namespace().starts_with(path.package())));
    }
}

#[test]
fn a_copy_is_known_by_its_original() {
    for suffix in
        [".llvm.4471", ".isra.0", ".constprop.2.isra.0.cold", ".7", "__anon_31", ".resume"]
    {
        assert_eq!(original(&format!("parse{suffix}")), "parse");
        for (pattern, name) in [("parse", "parse"), ("area(int, int)", "_Z4areaii")] {
            let (plain, copy) = (Patterns::new([(pattern, true)]), format!("{name}{suffix}"));
            assert!(plain.or_copies().matches(&copy), "{pattern} misses {copy}");
        }
    }
    for name in ["parse2", "strconv.Itoa", "llvm.memcpy.p0.i64", ".5", "a.", "spare_part"] {
        assert_eq!(original(name), name);
    }
}

#[test]
fn go_and_zig_names_have_a_package_and_a_namespace() {
    for (name, package, namespace) in [
        ("strconv.Itoa", "strconv", "strconv"),
        ("(*strconv.NumError).Error", "strconv", "strconv.NumError"),
        ("gopkg.in/a/b.(*T).Run.func1", "gopkg.in/a/b", "gopkg.in/a/b.T"),
        ("slices.Sort[go.shape.*net/http.Cookie]", "slices", "slices"),
        ("array_list.Aligned(u8,null).append", "array_list", "array_list.Aligned"),
    ] {
        let path = Dotted::parse(name).unwrap();
        assert_eq!([path.package(), path.namespace()], [package, namespace]);
    }
    for name in ["main", ".str.1", "memcpy@GLIBC_2.14", "_Z1fv.cold", "__const.main.table"] {
        assert!(Dotted::parse(name).is_none(), "{name}");
    }
}
