//! Filling one array on several threads.

use fieldpack_runtime::{
    Result,
    parallel::{for_each, threads},
};

use crate::{Region, ViewMut};

/// Shares a large read among threads, each filling slabs of `output`, which is `region`.
pub fn in_slabs(
    region: &Region,
    output: &mut ViewMut,
    read: impl Fn(&Region, &mut ViewMut) -> Result<()> + Sync,
) -> Result<()> {
    const WORTH_A_THREAD: usize = 1 << 19;
    let count = threads().min(region.len() / WORTH_A_THREAD);
    let Some(axis) = output.separable_axis().filter(|_| count > 1) else {
        return read(region, output);
    };
    let (mut rest, mut thickness) = (output.map(|layout| layout), region.shape.clone());
    thickness[axis] = thickness[axis].div_ceil(count);
    let slabs = Region::whole(&region.shape)
        .tiles(&thickness)
        .map(|slab| (rest.split_off(axis, slab.shape[axis]), slab));
    for_each(slabs, |(mut output, slab)| {
        read(&slab.moved_by(&region.start), &mut output)
    })
}
