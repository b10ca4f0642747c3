//! Reads a source whose granules are huge, without decoding one again for each part of it.
//!
//! Some files have a whole variable as one compressed chunk. Work goes by much smaller tiles, so
//! the latest granules are kept in memory for the tiles that follow.

use std::sync::{Arc, Mutex, PoisonError};

use fieldpack_array::{Array, Region, ViewMut};
use fieldpack_runtime::{Lazy, Result};

use super::Field;
use crate::source::{Source, Tiling};

/// A granule above this size is *huge*.
const HUGE_GRANULE_BYTES: usize = 32 << 20;
/// The granule that is being worked on, and the neighbour that a tile at its edge reaches into.
const KEPT_GRANULES: usize = 2;

/// Sources with huge chunks.
impl Field {
    /// The memory that [`Field::keeping_huge_granules`] takes. It is 0 for most sources.
    pub fn size_of_kept_granules(&self) -> u64 {
        let granule = Region::whole(&self.tiling().granule).intersect(&Region::whole(&self.shape));
        let granule_size = granule.len() * self.data_type.size();
        if granule_size <= HUGE_GRANULE_BYTES {
            return 0;
        }
        self.byte_size().min((KEPT_GRANULES * granule_size) as u64)
    }

    /// The same field, which keeps the latest of its source's [granules](Tiling::granule) in memory
    /// if those are huge. It is best read [granule by granule](Region::cells_by_granule).
    pub fn keeping_huge_granules(&self) -> Self {
        if self.size_of_kept_granules() == 0 {
            return self.clone();
        }
        self.with_source(GranuleCache::new(self.clone()))
    }
}

struct GranuleCache {
    field: Field,
    /// The latest is first.
    recent: Mutex<Vec<Arc<Granule>>>,
}

struct Granule {
    region: Region,
    /// One thread reads them, outside the cache's lock, while the others that need them wait.
    values: Lazy<Array>,
}

impl GranuleCache {
    fn new(field: Field) -> Self {
        Self {
            field,
            recent: Mutex::default(),
        }
    }

    /// The entry for the granule at `region`, which becomes the latest. It may not be read yet.
    fn entry(&self, region: Region) -> Arc<Granule> {
        let mut recent = self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        let granule = match recent.iter().position(|granule| granule.region == region) {
            Some(index) => recent.remove(index),
            None => Arc::new(Granule {
                region,
                values: Lazy::default(),
            }),
        };
        recent.insert(0, granule.clone());
        recent.truncate(KEPT_GRANULES);
        granule
    }
}

impl Source for GranuleCache {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let granule_shape = self.field.tiling().granule;
        let whole = Region::whole(&self.field.shape);
        for index in region.cells(&granule_shape).indices() {
            let granule = self.entry(Region::cell(&index, &granule_shape).intersect(&whole));
            let values = granule.values.get_or_make(|| {
                let mut values = Array::default();
                self.field.read_reusing(&granule.region, &mut values)?;
                Ok(values)
            })?;
            let part = granule.region.intersect(region);
            let source = values.view().region(&part.relative_to(&granule.region));
            output.region(&part.relative_to(region)).copy_from(&source);
        }
        Ok(())
    }

    fn tiling(&self) -> Option<Tiling> {
        Some(self.field.tiling())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Counting;

    #[test]
    fn only_huge_granules_take_memory() {
        let kept = |length: usize, granule: usize| {
            let source = Counting::new(&[length], &[granule], &[0]);
            source.field().size_of_kept_granules()
        };
        assert_eq!(kept(100 << 20, 8 << 20), 0);
        assert_eq!(kept(100 << 20, 9 << 20), 2 * (36 << 20));
        assert_eq!(kept(10 << 20, 9 << 20), 40 << 20);
        assert_eq!(kept(10, 9 << 20), 0);
    }

    #[test]
    fn the_latest_two_granules_are_not_read_again() {
        let source = Counting::new(&[2, 25], &[2, 10], &[0, 1]);
        let field = source
            .field()
            .with_source(GranuleCache::new(source.field()));
        for columns in [0..3, 8..12, 3..5, 21..25, 0..1, 11..12] {
            let region = Region::from_iter([1..2, columns]);
            let values = field.read(&region).unwrap();
            assert_eq!(values.values::<u32>(), source.expected(&region));
        }
        let columns_read: Vec<_> = source.reads().iter().map(|read| read.range(1)).collect();
        assert_eq!(columns_read, [0..10, 10..20, 20..25, 10..20]);
    }
}
