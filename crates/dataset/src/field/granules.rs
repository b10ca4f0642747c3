//! Reads a source whose own chunks are huge, without decoding one again for each part of it.

use std::sync::{Arc, Mutex, PoisonError};

use fieldpack_array::{Array, Region, ViewMut};
use fieldpack_runtime::{Lazy, Result};

use super::{Field, Source, Tiling};

/// A granule above this size is not read whole by each piece of work that needs some of it.
const HUGE_GRANULE: usize = 32 << 20;
/// The one that is being worked on, and the neighbour that a piece at its edge reaches into.
const KEPT: usize = 2;

impl Field {
    /// The memory that [`Field::keeping_huge_granules`] takes. It is 0 for most sources.
    pub fn size_of_kept_granules(&self) -> u64 {
        let granule = Region::whole(&self.tiling().granule).intersect(&Region::whole(&self.shape));
        let size = granule.len() * self.data_type.size();
        if size > HUGE_GRANULE {
            self.byte_size().min((KEPT * size) as u64)
        } else {
            0
        }
    }

    /// The same field, which keeps the latest of its source's granules in memory if those are huge.
    /// It is best read [granule by granule](Region::cells_by_granule).
    pub fn keeping_huge_granules(&self) -> Self {
        if self.size_of_kept_granules() == 0 {
            return self.clone();
        }
        Self {
            source: Arc::new(Kept {
                field: self.clone(),
                latest: Mutex::default(),
            }),
            ..self.clone()
        }
    }
}

struct Kept {
    field: Field,
    /// The latest is first.
    latest: Mutex<Vec<Arc<Granule>>>,
}

struct Granule {
    region: Region,
    /// One thread reads them, while the others that need them wait.
    values: Lazy<Array>,
}

impl Kept {
    fn granule(&self, region: Region) -> Arc<Granule> {
        let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        let granule = match latest.iter().position(|granule| granule.region == region) {
            Some(place) => latest.remove(place),
            None => Arc::new(Granule {
                region,
                values: Lazy::default(),
            }),
        };
        latest.insert(0, granule.clone());
        latest.truncate(KEPT);
        granule
    }
}

impl Source for Kept {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let shape = self.field.tiling().granule;
        let whole = Region::whole(&self.field.shape);
        for index in region.cells(&shape).indices() {
            let granule = self.granule(Region::cell(&index, &shape).intersect(&whole));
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
