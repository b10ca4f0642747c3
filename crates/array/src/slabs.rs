//! Filling one array on several threads.

use fieldpack_runtime::{Result, parallel};

use crate::{Region, ViewMut};

/// Fewer elements than this are not worth starting a thread for.
const MIN_ELEMENTS_PER_THREAD: usize = 1 << 19;

/// Shares a large read of `region` into `output` among threads.
///
/// Each thread calls `read` with one slab of the region, and the part of `output` for it. A region
/// that is small, or whose output cannot be cut, is read in one call on this thread.
pub fn in_slabs(
    region: &Region,
    output: &mut ViewMut,
    read: impl Fn(&Region, &mut ViewMut) -> Result<()> + Sync,
) -> Result<()> {
    let slab_count = parallel::threads().min(region.len() / MIN_ELEMENTS_PER_THREAD);
    if slab_count <= 1 {
        return read(region, output);
    }
    let Some(axis) = output.separable_axis() else {
        return read(region, output);
    };

    let mut slab_shape = region.shape.clone();
    slab_shape[axis] = slab_shape[axis].div_ceil(slab_count);
    // Splitting uses a view up, so it is done to a second view of the output.
    let mut rest = output.map(|layout| layout);
    let mut slabs = Vec::new();
    for tile in Region::whole(&region.shape).tiles(&slab_shape) {
        slabs.push(Slab {
            region: tile.moved_by(&region.start),
            output: rest.split_off(axis, tile.shape[axis]),
        });
    }
    parallel::for_each(slabs.into_iter(), |mut slab| {
        read(&slab.region, &mut slab.output)
    })
}

/// One thread's share of a read.
struct Slab<'a> {
    region: Region,
    output: ViewMut<'a>,
}

#[cfg(test)]
mod tests {
    use std::{
        num::NonZero,
        sync::atomic::{AtomicUsize, Ordering},
    };

    use super::*;
    use crate::{Array, DataType};

    #[test]
    fn the_slabs_together_are_the_region() {
        let mut source = Array::zeros(DataType::U8, &[1300, 1300]).unwrap();
        fastrand::Rng::with_seed(1).fill(source.bytes_mut());
        let region = Region::from_iter([7..1300, 20..1291]);
        let mut output = Array::zeros_in(DataType::U8, &region.shape, &[1, 0]).unwrap();

        let calls = AtomicUsize::new(0);
        let read = |slab: &Region, output: &mut ViewMut| {
            calls.fetch_add(1, Ordering::SeqCst);
            output.copy_from(&source.view().region(slab));
            Ok(())
        };
        parallel::with_threads(NonZero::new(8), || {
            in_slabs(&region, &mut output.view_mut(), read).unwrap();
        });
        assert_eq!(calls.into_inner(), 3);
        let expected = Array::copy_of(&source.view().region(&region)).unwrap();
        assert!(Array::copy_of(&output.view()).unwrap().bytes() == expected.bytes());
    }
}
