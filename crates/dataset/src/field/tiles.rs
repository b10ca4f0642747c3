//! Cuts a field into boxes that are cheap to read.
//!
//! A *granule* is a box that the source can only fetch whole, such as a chunk of a store. A *tile*
//! is a box that a caller works on at a time. Tiles are cheap when they are made of whole granules,
//! and are long along the source's fastest axis.

use fieldpack_array::{Region, tile_shape};
use fieldpack_runtime::Result;

use super::Field;
use crate::source::Tiling;

/// The most that a tile grows along one axis to fit the granules. By then it cuts through few.
const MAX_GROWTH: usize = 16;
/// To fit the granules, any tile may grow to this size.
const AFFORDABLE_BYTES: usize = 16 << 20;
/// A large tile may still grow to this many times its size.
const AFFORDABLE_GROWTH: usize = 4;

/// Planning reads that are cheap.
impl Field {
    /// How the source keeps the values.
    pub fn tiling(&self) -> Tiling {
        let rank = self.shape.len();
        self.source.tiling().unwrap_or_else(|| Tiling {
            granule: vec![1; rank],
            axes: (0..rank).collect(),
        })
    }

    /// The source's order of axes, but with the component slowest, so that each component's values
    /// lie together.
    pub fn planar_axes(&self) -> Vec<usize> {
        let mut axes = self.tiling().axes;
        if let Some(component_axis) = self.component_axis() {
            axes.retain(|&axis| axis != component_axis);
            axes.insert(0, component_axis);
        }
        axes
    }

    /// Whether most of the field is known to be the fill value.
    pub fn is_sparse(&self) -> bool {
        self.source.as_sparse().is_some()
    }

    /// Cuts a sparse field into tiles of shape `tile`, and gives the indices of those that hold
    /// anything but the fill value, ascending. Any other field gives `None`.
    pub fn occupied(&self, tile: &[usize]) -> Result<Option<Vec<Vec<usize>>>> {
        let Some(sparse) = self.source.as_sparse() else {
            return Ok(None);
        };
        Ok(Some(sparse.occupied(&Region::whole(&self.shape), tile)?))
    }

    /// Regions of about `bytes` that cover the field and are cheap to read. For a sparse field they
    /// are the granules that hold anything but the fill value.
    pub fn tiles(&self, bytes: usize) -> Result<Box<dyn Iterator<Item = Region> + Send>> {
        let whole = Region::whole(&self.shape);
        let granule = self.tiling().granule;
        if let Some(indices) = self.occupied(&granule)? {
            let region_of =
                move |index: Vec<usize>| Region::cell(&index, &granule).intersect(&whole);
            return Ok(Box::new(indices.into_iter().map(region_of)));
        }
        let shape = self.cheap_tile(bytes / self.data_type.size());
        Ok(Box::new(whole.tiles(&shape)))
    }

    /// The shape of a tile of whole granules, with about `elements` elements.
    pub(super) fn cheap_tile(&self, elements: usize) -> Vec<usize> {
        let Tiling { granule, axes } = self.tiling();
        tile_shape(&granule, &self.shape, &axes, elements)
    }

    /// The smallest box of whole `chunk`s by which the field is read without much waste, as far as
    /// `max_elements` allow. `shape` is the field's, or one that it may grow to.
    pub fn tile_of_chunks(
        &self,
        chunk: &[usize],
        shape: &[usize],
        max_elements: usize,
    ) -> Vec<usize> {
        let Tiling { mut granule, axes } = self.tiling();
        if let Some(axis) = self.component_axis() {
            granule[axis] = shape[axis];
        }
        // First the tile must cover one granule.
        let one_granule: Vec<usize> = (0..granule.len())
            .map(|axis| granule[axis].min(shape[axis]))
            .collect();
        let covering = tile_shape(chunk, &one_granule, &axes, max_elements);

        // A granule that two tiles share is read for each, so tiles grow until their edges fall
        // between granules.
        let aligned: Vec<usize> = (0..granule.len())
            .map(|axis| aligned_length(covering[axis], granule[axis]).min(shape[axis]))
            .collect();
        let covering_len: usize = covering.iter().product();
        let affordable = usize::max(
            AFFORDABLE_BYTES / self.data_type.size(),
            AFFORDABLE_GROWTH * covering_len,
        );
        tile_shape(&covering, &aligned, &axes, max_elements.min(affordable))
    }
}

/// The least multiple of `length` that is whole granules, or else [`MAX_GROWTH`] times `length`.
fn aligned_length(length: usize, granule: usize) -> usize {
    let mut multiples = (1..MAX_GROWTH).map(|count| length * count);
    multiples
        .find(|multiple| multiple % granule.max(1) == 0)
        .unwrap_or(MAX_GROWTH * length)
}

#[cfg(test)]
mod tests {
    use crate::testing::{Counting, random_axes};

    #[test]
    fn tiles_are_whole_granules_and_cover_the_field_once() {
        let mut random = fastrand::Rng::with_seed(12);
        for _ in 0..200 {
            let shape: [usize; 3] = std::array::from_fn(|_| random.usize(1..12));
            let granule: [usize; 3] = std::array::from_fn(|_| random.usize(1..5));
            let source = Counting::new(&shape, &granule, &random_axes(&mut random, 3));

            let mut covered = Vec::new();
            for tile in source.field().tiles(random.usize(..2000)).unwrap() {
                assert!((0..3).all(|axis| tile.start[axis].is_multiple_of(granule[axis])));
                covered.extend(source.expected(&tile));
            }
            covered.sort_unstable();
            let element_count = shape.iter().product::<usize>() as u32;
            assert!(covered.into_iter().eq(0..element_count));
        }
    }

    #[test]
    fn a_tile_of_chunks_ends_between_granules_if_it_may() {
        let shape = [1000, 1000];
        let field = Counting::new(&shape, &[30, 1], &[0, 1]).field();
        let tile = |max_elements| field.tile_of_chunks(&[20, 20], &shape, max_elements);
        assert_eq!(tile(1 << 20), [120, 20]);
        assert_eq!(tile(800), [40, 20]);
        assert_eq!(tile(1), [20, 20]);
    }

    #[test]
    fn planar_axes_have_the_component_first() {
        let field = Counting::new(&[5, 4, 3], &[1; 3], &[1, 0, 2]).field();
        assert_eq!(field.planar_axes(), [1, 0, 2]);
        let vectors = field.with_dims(["x", "y", "component_3"]);
        assert_eq!(vectors.planar_axes(), [2, 1, 0]);
    }
}
