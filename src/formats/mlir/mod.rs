//! The mlir format.

pub(crate) fn split(_: bytes::Bytes, _: &super::Reading) -> Result<super::Split, super::Fault> {
    Err(super::Fault::new(0, "this format cannot be read yet"))
}
