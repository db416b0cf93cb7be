//! The language server, through the binary.

mod editor;
mod features;
#[cfg(unix)]
mod program;
mod protocol;

const DEAD_FUNCTION: &str = "define internal void @unused() {\n  ret void\n}";
const DEAD_OPERATION: &str = "%spare = add i32 %x, 1";
const CALL: &str = "  call void @helper(i32 %n)\n";

const PROGRAM: &str = "\
declare void @log(i32)

define internal void @unused() {
  ret void
}

define internal void @helper(i32 %x) {
  %spare = add i32 %x, 1
  call void @log(i32 %x)
  ret void
}

define void @main(i32 %n) {
  call void @helper(i32 %n)
  ret void
}
";
