//! The roles that an operation can have, and the operations whose meaning is code in the reader.
//! The files in `dialects/` describe the others.

use crate::formats::llvm_rules::Intrinsic;
use crate::ir::{Binary, Cast, Effects};

/// What an operation means. Its operands come in the same order in both forms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Unknown,
    /// It does what its description says, and so do the operations in its regions.
    Plain,
    Symbol(Symbol),
    Pure,
    Effect(Effects),
    Constant,
    Zero,
    Undefined,
    Binary(Binary),
    Compare,
    CompareFloats,
    Cast(Cast),
    Select,
    Address,

    Buffer,
    Alloca,
    View,
    Load,
    Store,
    /// It writes into its first operand.
    Fill,
    /// It copies into the operand at this position from the other of the first two.
    Transfer(u8),
    Marker,
    /// A named `linalg` operation, whose region is implied and so may not change.
    Linalg,

    Call,
    Invoke,
    Assembly,
    NamedIntrinsic,
    Debug,
    LandingPad,
    BlockTag,

    Jump,
    Branch,
    Switch,
    IndirectBranch,
    Return,
    Stop(Effects),
    Yield,
    Condition,
    /// It contributes to the result of the operation round it, without ending its block.
    Part,

    If,
    For,
    While,
    /// Its first region tests the values that it carries, and its second gives their next ones.
    Loop,
    IndexSwitch,
    Regions(&'static Regions),
}

/// An operation that runs its regions any finite number of times, and stays or goes as a whole.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Regions {
    /// The words after which, in the custom form, parentheses name a region's arguments.
    /// The empty word stands for the operation's own name.
    pub binds_after: &'static [&'static str],
    /// Its own effects, beside those of its regions.
    pub effects: Effects,
    /// It writes to its operands if they are buffers, and names its arguments right before its region.
    pub is_linalg: bool,
    /// Several runs of a region may be under way at once.
    pub is_concurrent: bool,
    /// It ends its block, as a yield does.
    pub yields: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Symbol {
    Module,
    GpuModule,
    Comdat,
    Function,
    GpuFunction,
    LlvmFunction,
    Buffer,
    LlvmGlobal,
    LlvmAlias,
    LlvmResolver,
    Selector,
    /// Only its name and visibility are known, and its regions use no values from outside.
    Described,
}

impl Symbol {
    pub fn is_scope(self) -> bool {
        matches!(self, Self::Module | Self::GpuModule | Self::Comdat)
    }

    pub fn is_function(self) -> bool {
        matches!(self, Self::Function | Self::GpuFunction | Self::LlvmFunction)
    }
}

impl Role {
    pub fn of_intrinsic(intrinsic: Intrinsic) -> Option<Self> {
        Some(match intrinsic {
            Intrinsic::Pure => Self::Pure,
            Intrinsic::Debug => Self::Debug,
            Intrinsic::Lifetime => Self::Marker,
            Intrinsic::Fill => Self::Fill,
            Intrinsic::Transfer => Self::Transfer(0),
            Intrinsic::Writes | Intrinsic::Trap => Self::Effect(intrinsic.effects()),
            _ => return None,
        })
    }

    /// Whether it is known how control and values flow through its regions.
    pub fn opens_regions(self) -> bool {
        use Role::*;
        matches!(self, If | For | While | Loop | IndexSwitch | Regions(_))
    }

    /// How many successors it names outside brackets in the custom form.
    pub fn bare_successors(self) -> usize {
        match self {
            Self::Branch | Self::Invoke => 2,
            Self::Jump | Self::Switch => 1,
            _ => 0,
        }
    }

    pub fn ends_block(self) -> bool {
        match self {
            Self::Jump | Self::Branch | Self::Switch | Self::IndirectBranch | Self::Invoke => true,
            Self::Return | Self::Stop(_) | Self::Yield | Self::Condition => true,
            Self::Regions(regions) => regions.yields,
            _ => false,
        }
    }

    /// Whether it has no effect of its own, whatever its operands and attributes are.
    pub fn is_pure(self) -> bool {
        use Role::*;
        matches!(self, Pure | Constant | Zero | Undefined | Address | View)
            || matches!(self, Binary(_) | Compare | CompareFloats | Cast(_) | Select)
            || matches!(self, Yield | Condition)
    }
}

const SEQUENTIAL: Regions = Regions {
    binds_after: &[],
    effects: Effects::empty(),
    is_linalg: false,
    is_concurrent: false,
    yields: false,
};
const CONCURRENT: Regions = Regions { is_concurrent: true, ..SEQUENTIAL };
const PARALLEL: Regions = Regions { binds_after: &[""], ..CONCURRENT };
const COMBINER: Regions = Regions { yields: true, ..CONCURRENT };
const LINALG: Regions = Regions { is_linalg: true, ..CONCURRENT };
const ATOMIC: Regions = Regions { effects: Effects::WRITE, ..CONCURRENT };
const LAUNCH: Regions = Regions {
    binds_after: &["clusters", "blocks", "threads", "workgroup", "private"],
    effects: Effects::all(),
    ..CONCURRENT
};

/// A dialect, some of its operations, and what they mean.
#[rustfmt::skip]
pub(super) const TABLE: &[(&str, &str, Role)] = &[
    ("builtin", "module", Role::Symbol(Symbol::Module)),
    ("builtin", "unrealized_conversion_cast", Role::Pure),

    ("func", "func", Role::Symbol(Symbol::Function)),
    ("func", "call call_indirect", Role::Call),
    ("func", "constant", Role::Address),
    ("func", "return", Role::Return),

    ("arith", "constant", Role::Constant),
    ("arith", "addi", Role::Binary(Binary::Add)),
    ("arith", "subi", Role::Binary(Binary::Sub)),
    ("arith", "muli", Role::Binary(Binary::Mul)),
    ("arith", "divsi", Role::Binary(Binary::DivSigned)),
    ("arith", "divui", Role::Binary(Binary::DivUnsigned)),
    ("arith", "remsi", Role::Binary(Binary::RemSigned)),
    ("arith", "remui", Role::Binary(Binary::RemUnsigned)),
    ("arith", "andi", Role::Binary(Binary::And)),
    ("arith", "ori", Role::Binary(Binary::Or)),
    ("arith", "xori", Role::Binary(Binary::Xor)),
    ("arith", "shli", Role::Binary(Binary::ShiftLeft)),
    ("arith", "shrsi", Role::Binary(Binary::ShiftRightSigned)),
    ("arith", "shrui", Role::Binary(Binary::ShiftRightUnsigned)),
    ("arith", "cmpi", Role::Compare),
    ("arith", "cmpf", Role::CompareFloats),
    ("arith", "extsi index_cast", Role::Cast(Cast::Signed)),
    ("arith", "extui trunci index_castui", Role::Cast(Cast::Unsigned)),
    ("arith", "select", Role::Select),

    ("index", "constant bool.constant", Role::Constant),
    ("index", "add", Role::Binary(Binary::Add)),
    ("index", "sub", Role::Binary(Binary::Sub)),
    ("index", "mul", Role::Binary(Binary::Mul)),
    ("index", "divs", Role::Binary(Binary::DivSigned)),
    ("index", "divu", Role::Binary(Binary::DivUnsigned)),
    ("index", "rems", Role::Binary(Binary::RemSigned)),
    ("index", "remu", Role::Binary(Binary::RemUnsigned)),
    ("index", "and", Role::Binary(Binary::And)),
    ("index", "or", Role::Binary(Binary::Or)),
    ("index", "xor", Role::Binary(Binary::Xor)),
    ("index", "shl", Role::Binary(Binary::ShiftLeft)),
    ("index", "shrs", Role::Binary(Binary::ShiftRightSigned)),
    ("index", "shru", Role::Binary(Binary::ShiftRightUnsigned)),
    ("index", "cmp", Role::Compare),
    ("index", "casts", Role::Cast(Cast::Signed)),
    ("index", "castu", Role::Cast(Cast::Unsigned)),

    ("cf", "br", Role::Jump),
    ("cf", "cond_br", Role::Branch),
    ("cf", "switch", Role::Switch),

    ("scf", "if", Role::If),
    ("scf", "for", Role::For),
    ("scf", "while", Role::While),
    ("scf", "index_switch", Role::IndexSwitch),
    ("scf", "execute_region", Role::Regions(&SEQUENTIAL)),
    ("scf", "parallel forall", Role::Regions(&PARALLEL)),
    ("scf", "reduce forall.in_parallel", Role::Regions(&COMBINER)),
    ("scf", "yield reduce.return", Role::Yield),
    ("scf", "condition", Role::Condition),

    ("affine", "if", Role::If),
    ("affine", "for", Role::For),
    ("affine", "parallel", Role::Regions(&PARALLEL)),
    ("affine", "load", Role::Load),
    ("affine", "store", Role::Store),

    ("memref", "global", Role::Symbol(Symbol::Buffer)),
    ("memref", "get_global", Role::Address),
    ("memref", "alloc alloca", Role::Buffer),
    ("memref", "load", Role::Load),
    ("memref", "store", Role::Store),
    ("memref", "copy", Role::Transfer(1)),
    ("memref", "alloca_scope", Role::Regions(&SEQUENTIAL)),
    ("memref", "generic_atomic_rmw", Role::Regions(&ATOMIC)),

    ("tensor", "generate pad", Role::Regions(&CONCURRENT)),
    ("tensor", "parallel_insert_slice", Role::Part),

    ("linalg", "generic map reduce", Role::Regions(&LINALG)),

    ("gpu", "module", Role::Symbol(Symbol::GpuModule)),
    ("gpu", "func", Role::Symbol(Symbol::GpuFunction)),
    ("gpu", "launch", Role::Regions(&LAUNCH)),

    ("llvm", "func", Role::Symbol(Symbol::LlvmFunction)),
    ("llvm", "mlir.global", Role::Symbol(Symbol::LlvmGlobal)),
    ("llvm", "mlir.alias", Role::Symbol(Symbol::LlvmAlias)),
    ("llvm", "mlir.ifunc", Role::Symbol(Symbol::LlvmResolver)),
    ("llvm", "comdat", Role::Symbol(Symbol::Comdat)),
    ("llvm", "comdat_selector", Role::Symbol(Symbol::Selector)),
    ("llvm", "mlir.constant", Role::Constant),
    ("llvm", "mlir.zero", Role::Zero),
    ("llvm", "mlir.undef mlir.poison", Role::Undefined),
    ("llvm", "mlir.addressof", Role::Address),
    ("llvm", "add", Role::Binary(Binary::Add)),
    ("llvm", "sub", Role::Binary(Binary::Sub)),
    ("llvm", "mul", Role::Binary(Binary::Mul)),
    ("llvm", "sdiv", Role::Binary(Binary::DivSigned)),
    ("llvm", "udiv", Role::Binary(Binary::DivUnsigned)),
    ("llvm", "srem", Role::Binary(Binary::RemSigned)),
    ("llvm", "urem", Role::Binary(Binary::RemUnsigned)),
    ("llvm", "and", Role::Binary(Binary::And)),
    ("llvm", "or", Role::Binary(Binary::Or)),
    ("llvm", "xor", Role::Binary(Binary::Xor)),
    ("llvm", "shl", Role::Binary(Binary::ShiftLeft)),
    ("llvm", "ashr", Role::Binary(Binary::ShiftRightSigned)),
    ("llvm", "lshr", Role::Binary(Binary::ShiftRightUnsigned)),
    ("llvm", "icmp", Role::Compare),
    ("llvm", "fcmp", Role::CompareFloats),
    ("llvm", "sext", Role::Cast(Cast::Signed)),
    ("llvm", "zext trunc", Role::Cast(Cast::Unsigned)),
    ("llvm", "select", Role::Select),
    ("llvm", "alloca", Role::Alloca),
    ("llvm", "load", Role::Load),
    ("llvm", "store", Role::Store),
    ("llvm", "call", Role::Call),
    ("llvm", "invoke", Role::Invoke),
    ("llvm", "inline_asm", Role::Assembly),
    ("llvm", "call_intrinsic", Role::NamedIntrinsic),
    ("llvm", "landingpad", Role::LandingPad),
    ("llvm", "blocktag", Role::BlockTag),
    ("llvm", "br", Role::Jump),
    ("llvm", "cond_br", Role::Branch),
    ("llvm", "switch", Role::Switch),
    ("llvm", "indirectbr", Role::IndirectBranch),
    ("llvm", "return", Role::Return),
    ("llvm", "resume", Role::Stop(Effects::UNWIND)),
    ("llvm", "unreachable", Role::Stop(Effects::empty())),
];

#[cfg(test)]
mod tests {
    use super::*;

    fn meaning(role: Role) -> &'static str {
        match role {
            Role::Symbol(symbol) if symbol.is_scope() => "Holds symbols",
            Role::Symbol(_) => "Defines a symbol",
            Role::Pure | Role::Undefined => "No effect",
            Role::Constant | Role::Zero => "Constant",
            Role::Binary(_) | Role::Cast(_) | Role::Select => "No effect, and folded",
            Role::Compare | Role::CompareFloats => "No effect, and folded",
            Role::Address => "Address of a symbol",
            Role::Buffer | Role::Alloca => "Makes a local",
            Role::Plain | Role::View | Role::Linalg | Role::Loop => "As a file describes it",
            Role::Load => "Reads memory",
            Role::Store | Role::Fill | Role::Transfer(_) => "Writes memory",
            Role::Marker => "Goes with its local",
            Role::Call | Role::Invoke => "Call",
            Role::NamedIntrinsic => "As the intrinsic that it names",
            Role::Assembly => "Stays, and keeps the symbols that its text names",
            Role::Unknown | Role::Effect(_) | Role::LandingPad | Role::BlockTag => "Stays",
            Role::Debug => "Keeps nothing alive",
            Role::Jump | Role::Branch | Role::Switch | Role::IndirectBranch => "Branch",
            Role::Return | Role::Stop(_) | Role::Yield | Role::Condition => "Leaves its region",
            Role::Part => "Goes with the operation round it",
            Role::If | Role::IndexSwitch => "Choice: loses results, or all regions but one",
            Role::For => "Loop that ends: loses carried values, or goes",
            Role::While => "Loop that may not end: loses carried values",
            Role::Regions(regions) if !regions.effects.is_empty() => "Stays, and is pruned inside",
            Role::Regions(_) => "Is pruned inside, or goes as a whole",
        }
    }

    fn markdown() -> String {
        let mut rows: Vec<(&str, &str, Vec<&str>)> = Vec::new();
        for &(dialect, names, role) in TABLE {
            let kind = (dialect, meaning(role));
            match rows.iter_mut().find(|row| (row.0, row.1) == kind) {
                Some(row) => row.2.extend(names.split_whitespace()),
                None => rows.push((kind.0, kind.1, names.split_whitespace().collect())),
            }
        }
        let rows = rows.iter().map(|(dialect, meaning, names)| {
            format!("| `{dialect}` | {meaning} | `{}` |\n", names.join("` `"))
        });
        format!(
            "| Dialect | Meaning | Operations |\n| --- | --- | --- |\n{}",
            String::from_iter(rows)
        )
    }

    /// With `UPDATE_DOCS` set, this writes the table instead.
    #[test]
    fn the_manual_lists_every_operation() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/formats/mlir.md");
        let page = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
        let current = format!("{}{}", &page[..page.find("| Dialect |").unwrap()], markdown());
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(path, current).unwrap();
        } else {
            assert!(page == current, "the table is out of date: run this test with UPDATE_DOCS=1");
        }
    }
}
