//! The rule files, and the relations that the analysis supplies to them.

use std::sync::{Arc, LazyLock};

use crate::datalog::{
    self, Column, Layers, LocalRules, Program, Query, Relation, RuleInfo, Source,
};
use crate::ir::UseKind;

macro_rules! rule_file {
    ($name:literal) => {
        Source {
            file: concat!("rules/", $name),
            text: include_str!(concat!("../../rules/", $name)),
        }
    };
}

const REACH_FILE: Source<'static> = rule_file!("reach.dl");
const EFFECTS_FILE: Source<'static> = rule_file!("effects.dl");
const NEED_FILE: Source<'static> = rule_file!("need.dl");
const SLOTS_FILE: Source<'static> = rule_file!("slots.dl");
const CALLS_FILE: Source<'static> = rule_file!("calls.dl");
const LIVE_FILE: Source<'static> = rule_file!("live.dl");

/// Declares a list of given relations, and a constant for each. It may follow another list.
macro_rules! given {
    ($list:ident $(after $before:ident)?: $($constant:ident = $name:ident($($column:ident),*);)*) => {
        const $list: &[(&str, &[Column])] = &[$((stringify!($name), &[$(Column::$column),*])),*];
        given!(@constants 0 $(+ $before.len())?; $($constant)*);
    };
    (@constants $position:expr; $first:ident $($rest:ident)*) => {
        #[allow(dead_code, reason = "some are only ever named in rules")]
        pub const $first: Relation = Relation::given($position);
        given!(@constants $position + 1; $($rest)*);
    };
    (@constants $position:expr;) => {};
}

given! { MODULE_FACTS:
    ROOT = root(Symbol);
    CALLS = calls(Symbol, Symbol);
    LOADS = loads(Symbol, Symbol);
    STORES = stores(Symbol, Symbol);
    TAKES_ADDRESS = takes_address(Symbol, Symbol);
    MAY_CALL = may_call(Symbol, Symbol);
    NAMES_IN_ASSEMBLY = names_in_assembly(Symbol, Symbol);
    KEEPS = keeps(Symbol, Symbol);
    MEMBER = member(Symbol, Symbol);
    OPEN = open(Symbol);
    EXPOSES = exposes(Symbol, Symbol);
    RUNS = runs(Symbol, Symbol);
    WRITES_ITSELF = writes_itself(Symbol);
    UNWINDS_ITSELF = unwinds_itself(Symbol);
    DIVERGES_ITSELF = diverges_itself(Symbol);
    NEVER_WRITES = never_writes(Symbol);
    NEVER_UNWINDS = never_unwinds(Symbol);
    NEVER_DIVERGES = never_diverges(Symbol);
    PROGRESSES = progresses(Symbol);
    RECURSES = recurses(Symbol);
    NEEDS = needs(Symbol, Integer);
    FEEDS = feeds(Symbol, Integer, Symbol, Integer);
    SYMBOL = symbol(Symbol);
    FUNCTION = function(Symbol);
    GLOBAL = global(Symbol);
    KIND = kind(Symbol, Text);
    NAME = name(Symbol, Text);
    PURE = pure(Text);
    KEEPS_IF = keeps_if(Symbol, Symbol, Symbol);
    PASSES = passes(Symbol, Symbol, Integer);
    HANDS_OUT = hands_out(Symbol, Integer);
    IS_ABSOLUTE = is_absolute(Integer);
    LEADS_TO = leads_to(Integer, Integer);
    READS = reads(Symbol, Integer);
    HAS_SLOT = has_slot(Integer, Integer);
    HOLDS = holds(Symbol, Integer, Symbol);
    POINTS_TO = points_to(Integer, Symbol);
    IS_ADDRESS_TAKEN = is_address_taken(Symbol);
    IS_REGISTERED = is_registered(Integer);
    HAS_SIGNATURE = has_signature(Symbol, Integer);
    GOES_THROUGH = goes_through(Integer, Integer);
    EXPECTS = expects(Integer, Integer);
    HOLDS_DATA = holds_data(Integer);
}

// These describe the program once it is analysed, so only questions can read them.
given! { DESCRIPTIONS after MODULE_FACTS:
    SIZE = size(Symbol, Integer);
    DATA_SIZE = data_size(Symbol, Integer);
    FLASH = flash(Symbol, Integer);
    RAM = ram(Symbol, Integer);
    RETAINED_SIZE = retained_size(Symbol, Integer);
    RETAINED_DATA_SIZE = retained_data_size(Symbol, Integer);
    STACK_FRAME = stack_frame(Symbol, Integer);
    POSITION = position(Symbol, Integer);
    SOURCE = source(Symbol, Text, Integer);
    SECTION = section(Symbol, Text);
    STRING = string(Symbol, Text);
    EXPORT = export(Symbol, Text);
    GENERIC = generic(Symbol, Text);
    IS_OWN = is_own(Symbol);
    IS_MUTABLE = is_mutable(Symbol);
    USES_SYMBOL = uses(Symbol, Symbol);
    CALL_SITE = call_site(Site, Symbol, Symbol);
    INDIRECT_CALL = indirect_call(Site, Symbol);
    INDIRECT_TARGET = indirect_target(Site, Symbol);
    SITE_SOURCE = site_source(Site, Text, Integer);
    ARGUMENT = argument(Site, Integer, Symbol);
    INTEGER_ARGUMENT = integer_argument(Site, Integer, Integer);
    FLOWS = flows(Site, Site, Integer);
}

pub fn descriptive() -> impl Iterator<Item = Relation> {
    (0..DESCRIPTIONS.len()).map(|position| Relation::given(MODULE_FACTS.len() + position))
}

given! { FUNCTION_FACTS:
    CRITICAL = critical(Symbol);
    USED_BY = used_by(Symbol, Symbol);
    CONTROLLED_BY = controlled_by(Symbol, Symbol);
}

/// The relation that holds each kind of mention.
pub const USES: [(UseKind, Relation); 8] = [
    (UseKind::Call, CALLS),
    (UseKind::Load, LOADS),
    (UseKind::Store, STORES),
    (UseKind::Address, TAKES_ADDRESS),
    (UseKind::MayCall, MAY_CALL),
    (UseKind::Assembly, NAMES_IN_ASSEMBLY),
    (UseKind::Requires, KEEPS),
    (UseKind::Member, MEMBER),
];

/// The relations that a user may define to narrow a function's indirect calls, each with whether it
/// lists the targets that remain.
pub const NARROWING: [(&str, bool); 2] =
    [("indirect_calls_only", true), ("indirect_calls_never", false)];

const SOUND: &str = "the tests run the built-in rules";

fn built_in(files: &[Source<'_>]) -> Arc<Program> {
    Arc::new(Program::parse(files, MODULE_FACTS).expect(SOUND))
}

pub static REACH: LazyLock<Arc<Program>> = LazyLock::new(|| built_in(&[REACH_FILE]));
pub static ALL: LazyLock<Arc<Program>> =
    LazyLock::new(|| built_in(&[REACH_FILE, EFFECTS_FILE, NEED_FILE, SLOTS_FILE]));

pub static CALL_TARGETS: LazyLock<Arc<Program>> =
    LazyLock::new(|| built_in(&[REACH_FILE, SLOTS_FILE, CALLS_FILE]));

pub static LIVE_PROGRAM: LazyLock<Program> =
    LazyLock::new(|| Program::parse(&[LIVE_FILE], FUNCTION_FACTS).expect(SOUND));
pub static LIVE: LazyLock<LocalRules> =
    LazyLock::new(|| LocalRules::plan(&LIVE_PROGRAM, "live").expect(SOUND));

/// All the rules over a module, followed by a user's.
pub fn with_user_rules<'a>(
    files: impl IntoIterator<Item = Source<'a>>,
) -> Result<Program, datalog::Error> {
    Program::parse_layers(layers(&Vec::from_iter(files)))
}

/// Leaves out the rules that need a [`descriptive`] relation, since those have no rows yet.
pub fn for_analysis(mut program: Program) -> Result<Program, datalog::Error> {
    let marks = program.trace(|relation| descriptive().any(|it| it == relation));
    let narrowing = NARROWING.iter().filter_map(|(name, _)| program.relation(name));
    let mut deciding = roots_and_uses().chain([PURE]).chain(narrowing);
    if let Some((rule, read)) = deciding.find_map(|relation| marks[relation]) {
        let name = program.name(read);
        let message = format!(
            "`{name}` is known only after the analysis, so no root or reference can depend on it"
        );
        return Err(program.rule(rule).error(message));
    }
    program.restrict_to(&Vec::from_iter(marks.indices().filter(|&it| marks[it].is_none())));
    Ok(program)
}

/// Like [`with_user_rules`], with a relation that holds the answers to `query`.
pub fn with_query<'a>(
    files: impl IntoIterator<Item = Source<'a>>,
    query: &str,
) -> Result<(Program, Query), datalog::Error> {
    Program::parse_with_query(layers(&Vec::from_iter(files)), query)
}

/// The relations of the first release. A stored rule file may use any other name for a relation of
/// its own, which then hides the built-in one, so this list never grows.
#[rustfmt::skip]
const RESERVED: &[&str] = &[
    "root", "calls", "loads", "stores", "takes_address", "may_call", "names_in_assembly", "keeps",
    "member", "open", "exposes", "runs", "writes_itself", "unwinds_itself", "diverges_itself",
    "never_writes", "never_unwinds", "never_diverges", "progresses", "recurses", "needs", "feeds",
    "symbol", "function", "global", "kind", "name", "pure", "reach", "writes", "unwinds",
    "diverges", "escapes", "needed",
];

fn layers<'a>(user: &'a [Source<'a>]) -> Layers<'a> {
    let built_in = &[REACH_FILE, EFFECTS_FILE, NEED_FILE, SLOTS_FILE];
    static GIVEN: LazyLock<Vec<(&str, &[Column])>> =
        LazyLock::new(|| [MODULE_FACTS, DESCRIPTIONS].concat());
    Layers { given: &GIVEN, built_in, reserved: RESERVED, user }
}

/// The rules that a user wrote, each with the relation that it adds to.
pub fn added_by_user(program: &Program) -> impl Iterator<Item = (&RuleInfo, Relation)> {
    program.written_rules().skip(ALL.written_rules().count())
}

pub fn roots_and_uses() -> impl Iterator<Item = Relation> {
    [ROOT].into_iter().chain(USES.iter().map(|used| used.1))
}

pub fn is_root_or_use(relation: Relation) -> bool {
    roots_and_uses().any(|it| it == relation)
}

/// What a relation that joins two symbols says of the way in which the one uses the other.
pub fn use_kind(relation: Relation) -> UseKind {
    let plain = USES.iter().find(|used| used.1 == relation).map(|used| used.0);
    plain.unwrap_or(if relation == HOLDS { UseKind::Address } else { UseKind::Requires })
}

/// Whether a user's rules add roots or uses by more than the names and kinds of symbols.
pub fn additions_depend_on_uses(program: &Program) -> bool {
    let is_plain =
        |it| program.is_matching(it) || [SYMBOL, FUNCTION, GLOBAL, KIND, NAME].contains(&it);
    let marks = program.trace(|it| program.is_built_in(it) && !is_plain(it));
    marks.iter_enumerated().any(|(relation, mark)| is_root_or_use(relation) && mark.is_some())
}

/// Whether a user's rules may add to a relation. The others would break what pruning relies on.
pub fn is_extensible(program: &Program, relation: Relation) -> bool {
    relation == PURE || is_root_or_use(relation) || !program.is_built_in(relation)
}

/// A relation that the program's built-in rules derive.
pub fn derived(program: &Program, name: &str) -> Relation {
    program.relation(name).expect(SOUND)
}
