//! Inputs that the tests of several modules share.

use fastrand::Rng;
use fieldpack_array::Region;

/// A box within `shape` that is not empty. Half of its axes are whole, as in most real reads.
pub fn random_region(random: &mut Rng, shape: &[usize]) -> Region {
    let mut region = Region::whole(shape);
    for (axis, &length) in shape.iter().enumerate() {
        if random.bool() {
            let start = random.usize(..length);
            region = region.with_range(axis, start..random.usize(start + 1..=length));
        }
    }
    region
}

/// The axes of an array of `rank` dimensions, in a random order.
pub fn random_axes(random: &mut Rng, rank: usize) -> Vec<usize> {
    let mut axes: Vec<usize> = (0..rank).collect();
    random.shuffle(&mut axes);
    axes
}
