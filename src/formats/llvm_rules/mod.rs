//! What LLVM's linkages, attributes and intrinsics mean, for LLVM IR and for MLIR's `llvm` dialect.

mod assembly;
mod attributes;
mod intrinsics;
mod linkage;
#[cfg(feature = "llvm")]
mod routines;
mod spelling;

use super::platform;
pub(crate) use assembly::{assembly_defines_symbol, assembly_names};
pub(crate) use attributes::Attributes;
pub(crate) use intrinsics::Intrinsic;
#[cfg(feature = "llvm")]
pub(crate) use linkage::place_by_pragma;
pub(crate) use linkage::{Declared, LinkageName};
#[cfg(feature = "mlir")]
pub(crate) use platform::implied_by_lowering;
pub(crate) use platform::{catches_faults, implied_use};
pub(crate) use spelling::quoted;
#[cfg(feature = "llvm")]
pub(crate) use {
    platform::libcall_family,
    routines::{is_maths, routine},
};
