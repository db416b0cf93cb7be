//! Suits the process to one run over some inputs.

use crate::Input;

/// Below this much input, half-used huge pages would be most of the memory.
#[cfg(target_os = "linux")]
const HUGE_PAGES_FROM: usize = 3 << 20;

/// Either step may fail, which costs only time or memory.
pub fn prepare_for(inputs: &[Input]) {
    #[cfg(target_os = "linux")]
    if inputs.iter().map(|input| input.contents.len()).sum::<usize>() < HUGE_PAGES_FROM {
        _ = rustix::thread::disable_transparent_huge_pages(true);
    }
    #[cfg(not(target_os = "linux"))]
    let _ = inputs;
    // As a worker, this thread need not sleep through each parallel step, nor hold a heap that
    // the others cannot use.
    _ = rayon::ThreadPoolBuilder::new().use_current_thread().build_global();
}
