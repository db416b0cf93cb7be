//! Room for recursion as deep as the limit on nesting allows.

use std::{panic, thread};

/// This many levels need no stack of their own.
pub(super) const FITS_ANY_STACK: usize = 32;

/// Runs `work` on a stack that holds this many levels of recursion, in an unoptimised build too.
pub(super) fn with_stack<T: Send>(levels: usize, work: impl FnOnce() -> T + Send) -> T {
    const BYTES_PER_LEVEL: usize = 32 << 10;
    if levels <= FITS_ANY_STACK {
        return work();
    }
    thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(levels * BYTES_PER_LEVEL);
        let thread = builder.spawn_scoped(scope, work).expect("there is memory for a stack");
        thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
    })
}
