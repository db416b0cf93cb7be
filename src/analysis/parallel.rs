//! Work on all cores.

/// Fewer items than this are not worth waking other threads for.
pub(crate) const PARALLEL_FROM: usize = 8;

/// Maps `items` in order, on all cores if there are enough of them.
pub(crate) fn map_all<T: Sync, U: Send>(
    items: &[T],
    map: impl Fn(&T) -> U + Sync + Send,
) -> Vec<U> {
    use rayon::prelude::*;
    if items.len() < PARALLEL_FROM {
        items.iter().map(map).collect()
    } else {
        items.par_iter().with_max_len(items.len().div_ceil(512)).map(map).collect()
    }
}
