//! The operations that are understood, each described once for both of its forms.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::formats::llvm_rules::Intrinsic;
use crate::ir::{Binary, Cast, Effects};

/// What an operation means. Its operands come in the same order in both forms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// Not in the table.
    Unknown,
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
    Read,
    /// It writes into the operand at this position.
    Write(u8),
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
    /// By an operation's full name, or by the short one that a default dialect allows.
    pub fn of(name: &[u8]) -> Self {
        static ROLES: LazyLock<FxHashMap<Box<[u8]>, Role>> = LazyLock::new(|| {
            let mut roles = FxHashMap::default();
            for &(dialect, names, role) in TABLE {
                for name in names.split_whitespace() {
                    roles.insert(format!("{dialect}.{name}").into_bytes().into(), role);
                    if matches!(dialect, "builtin" | "func") && name != "func" {
                        roles.insert(name.as_bytes().into(), role);
                    }
                }
            }
            roles
        });
        let intrinsic = || name.strip_prefix(b"llvm.intr.").and_then(Intrinsic::of);
        ROLES
            .get(name)
            .copied()
            .or_else(|| intrinsic().map(Self::intrinsic))
            .unwrap_or(Self::Unknown)
    }

    fn intrinsic(intrinsic: Intrinsic) -> Self {
        match intrinsic {
            Intrinsic::Pure => Self::Pure,
            Intrinsic::Debug => Self::Debug,
            Intrinsic::Lifetime => Self::Marker,
            Intrinsic::Fill => Self::Write(0),
            Intrinsic::Transfer => Self::Transfer(0),
            Intrinsic::Writes | Intrinsic::Trap => Self::Effect(intrinsic.effects()),
            _ => Self::Unknown,
        }
    }

    /// Whether its regions are read, and not just searched for what they mention.
    pub fn opens_regions(self) -> bool {
        matches!(self, Self::If | Self::For | Self::While | Self::IndexSwitch | Self::Regions(_))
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
        matches!(self, Pure | Constant | Zero | Undefined | Address | View | Read)
            || matches!(self, Binary(_) | Compare | CompareFloats | Cast(_) | Select)
            || matches!(self, Yield | If | For)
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

const WRITES: Role = Role::Effect(Effects::WRITE);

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
    ("arith", "addf addui_extended bitcast ceildivsi ceildivui divf extf floordivsi fptosi fptoui
        maximumf maxnumf maxsi maxui minimumf minnumf minsi minui mulf mulsi_extended
        mului_extended negf remf scaling_extf scaling_truncf sitofp subf truncf uitofp",
        Role::Pure),

    ("math", "absf absi acos acosh asin asinh atan atan2 atanh cbrt ceil clampf copysign cos cosh
        ctlz ctpop cttz erf erfc exp exp2 expm1 floor fma fpowi ipowi isfinite isinf isnan
        isnormal log log10 log1p log2 powf round roundeven rsqrt sin sincos sinh sqrt tan tanh
        trunc", Role::Pure),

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
    ("index", "ceildivs ceildivu floordivs maxs maxu mins minu sizeof", Role::Pure),

    ("cf", "br", Role::Jump),
    ("cf", "cond_br", Role::Branch),
    ("cf", "switch", Role::Switch),
    ("cf", "assert", Role::Effect(Effects::TRAP)),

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
    ("affine", "yield", Role::Yield),
    ("affine", "load", Role::Load),
    ("affine", "store", Role::Store),
    ("affine", "vector_load", Role::Read),
    ("affine", "vector_store", Role::Write(1)),
    ("affine", "apply min max delinearize_index linearize_index", Role::Pure),

    ("memref", "global", Role::Symbol(Symbol::Buffer)),
    ("memref", "get_global", Role::Address),
    ("memref", "alloc alloca", Role::Buffer),
    ("memref", "dealloc", Role::Marker),
    ("memref", "load", Role::Load),
    ("memref", "store", Role::Store),
    ("memref", "copy", Role::Transfer(1)),
    ("memref", "dim rank", Role::Read),
    ("memref", "assume_alignment cast collapse_shape expand_shape memory_space_cast
        reinterpret_cast reshape subview transpose view", Role::View),
    ("memref", "distinct_objects extract_aligned_pointer_as_index extract_strided_metadata",
        Role::Pure),
    ("memref", "alloca_scope", Role::Regions(&SEQUENTIAL)),
    ("memref", "generic_atomic_rmw", Role::Regions(&ATOMIC)),
    ("memref", "alloca_scope.return atomic_yield", Role::Yield),

    ("tensor", "generate pad", Role::Regions(&CONCURRENT)),
    ("tensor", "yield", Role::Yield),
    ("tensor", "parallel_insert_slice", Role::Part),
    ("tensor", "bitcast cast collapse_shape concat dim empty expand_shape extract extract_slice
        from_elements gather insert insert_slice rank reshape scatter splat", Role::Pure),

    ("linalg", "generic map reduce", Role::Regions(&LINALG)),
    ("linalg", "yield", Role::Yield),
    ("linalg", "index", Role::Pure),
    ("linalg", "abs add batch_matmul batch_matvec batch_mmt4d batch_reduce_matmul batch_vecmat
        broadcast ceil contract conv_1d conv_1d_ncw_fcw conv_1d_nwc_wcf conv_2d conv_2d_nchw_fchw
        conv_2d_nchw_fchw_q conv_2d_ngchw_fgchw conv_2d_ngchw_gfchw conv_2d_ngchw_gfchw_q
        conv_2d_nhwc_fhwc conv_2d_nhwc_fhwc_q conv_2d_nhwc_hwcf conv_2d_nhwc_hwcf_q
        conv_2d_nhwgc_gfhwc conv_2d_nhwgc_gfhwc_q conv_3d conv_3d_ncdhw_fcdhw conv_3d_ndhwc_dhwcf
        conv_3d_ndhwc_dhwcf_q copy depthwise_conv_1d_ncw_cw depthwise_conv_1d_nwc_wc
        depthwise_conv_1d_nwc_wcm depthwise_conv_2d_nchw_chw depthwise_conv_2d_nhwc_hwc
        depthwise_conv_2d_nhwc_hwc_q depthwise_conv_2d_nhwc_hwcm depthwise_conv_2d_nhwc_hwcm_q
        depthwise_conv_3d_ncdhw_cdhw depthwise_conv_3d_ndhwc_dhwc depthwise_conv_3d_ndhwc_dhwcm
        div div_unsigned dot elementwise erf exp fill fill_rng_2d floor log matmul matvec max min
        mmt4d mul negf pack pooling_nchw_max pooling_nchw_sum pooling_ncw_max pooling_ncw_sum
        pooling_ndhwc_max pooling_ndhwc_min pooling_ndhwc_sum pooling_nhwc_max
        pooling_nhwc_max_unsigned pooling_nhwc_min pooling_nhwc_min_unsigned pooling_nhwc_sum
        pooling_nwc_max pooling_nwc_max_unsigned pooling_nwc_min pooling_nwc_min_unsigned
        pooling_nwc_sum powf quantized_batch_matmul quantized_matmul reciprocal round rsqrt select
        softmax sqrt square sub tanh transpose unpack vecmat winograd_filter_transform
        winograd_input_transform winograd_output_transform", Role::Linalg),

    ("gpu", "module", Role::Symbol(Symbol::GpuModule)),
    ("gpu", "func", Role::Symbol(Symbol::GpuFunction)),
    ("gpu", "return", Role::Return),
    ("gpu", "launch", Role::Regions(&LAUNCH)),
    ("gpu", "terminator", Role::Yield),
    ("gpu", "block_dim block_id cluster_block_id cluster_dim cluster_dim_blocks cluster_id
        dynamic_shared_memory global_id grid_dim lane_id num_subgroups subgroup_id subgroup_size
        thread_id", Role::Pure),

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
    ("llvm", "addrspacecast bitcast blockaddress dso_local_equivalent extractelement extractvalue
        fadd fdiv fmul fneg fpext fptosi fptoui fptrunc freeze frem fsub insertelement insertvalue
        inttoptr mlir.none ptrtoaddr ptrtoint shufflevector sitofp uitofp", Role::Pure),
    ("llvm", "alloca", Role::Alloca),
    ("llvm", "getelementptr", Role::View),
    ("llvm", "load", Role::Load),
    ("llvm", "store", Role::Store),
    ("llvm", "atomicrmw cmpxchg fence va_arg intr.vastart intr.vacopy intr.vaend", WRITES),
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
            Role::View => "Address inside its first operand",
            Role::Load | Role::Read => "Reads memory",
            Role::Store | Role::Write(_) | Role::Transfer(_) => "Writes memory",
            Role::Marker => "Goes with its local",
            Role::Linalg => "No effect on tensors, writes buffers",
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

    #[test]
    fn no_operation_is_described_twice() {
        for &(dialect, names, role) in TABLE {
            for name in names.split_whitespace() {
                assert_eq!(Role::of(format!("{dialect}.{name}").as_bytes()), role, "{name}");
            }
        }
    }
}
