//! Fields that follow each other along an axis, as one.

use std::ops::Range;

use fieldpack_array::{Region, ViewMut, checked_len};
use fieldpack_runtime::Result;

use super::Field;
use crate::source::{Origin, Source, Tiling};

/// Joining.
impl Field {
    /// A field that is described as this one, and has the values of several *parts* one after
    /// another along `axis`, where they have these `lengths`.
    ///
    /// `part_at` gives a part when it is read, so the parts' files need not all be open. It must
    /// have this field's type, and its shape along the other axes.
    pub fn concatenated(
        &self,
        axis: usize,
        lengths: &[usize],
        part_at: impl Fn(usize) -> Result<Self> + Send + Sync + 'static,
    ) -> Result<Self> {
        let mut starts = vec![0];
        let mut total = 0usize;
        for &length in lengths {
            total = total.saturating_add(length);
            starts.push(total);
        }
        let mut shape = self.shape.clone();
        shape[axis] = total;
        checked_len(self.data_type, &shape)?;
        let source = Concatenated {
            axis,
            starts,
            part_at: Box::new(part_at),
            tiling: self.tiling(),
        };
        Ok(self
            .variant(self.data_type, &shape, source)
            .with_dims(&self.dims))
    }
}

struct Concatenated {
    axis: usize,
    /// The first index of each part, and then the length of all.
    starts: Vec<usize>,
    part_at: Box<dyn Fn(usize) -> Result<Field> + Send + Sync>,
    /// That of one part, which stands for all.
    tiling: Tiling,
}

/// What a region has of one part.
struct Overlap {
    part: usize,
    in_part: Region,
    in_region: Region,
}

impl Concatenated {
    fn range_of(&self, part: usize) -> Range<usize> {
        self.starts[part]..self.starts[part + 1]
    }

    fn overlaps(&self, region: &Region) -> impl Iterator<Item = Overlap> {
        let range = region.range(self.axis);
        let first = self.starts.partition_point(|&start| start <= range.start) - 1;
        let end = self.starts.partition_point(|&start| start < range.end);
        let parts = (first..end).filter(|&part| !self.range_of(part).is_empty());
        parts.map(move |part| {
            let whole_part = region.clone().with_range(self.axis, self.range_of(part));
            let shared = whole_part.intersect(region);
            let mut in_part = shared.clone();
            in_part.start[self.axis] -= self.starts[part];
            Overlap {
                part,
                in_part,
                in_region: shared.relative_to(region),
            }
        })
    }
}

impl Source for Concatenated {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        for overlap in self.overlaps(region) {
            let part = (self.part_at)(overlap.part)?;
            part.read_into(&overlap.in_part, &mut output.region(&overlap.in_region))?;
        }
        Ok(())
    }

    fn tiling(&self) -> Option<Tiling> {
        Some(self.tiling.clone())
    }

    fn passes_on(&self, region: &Region) -> Option<Origin> {
        let overlap = self.overlaps(region).next()?;
        if overlap.in_part.shape != region.shape {
            return None;
        }
        // A part that cannot be opened is reported when it is read.
        let part = (self.part_at)(overlap.part).ok()?;
        Some(part.origin(&overlap.in_part))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Counting, random_region};

    #[test]
    fn a_field_that_is_cut_up_and_joined_reads_as_it_did() {
        let mut random = fastrand::Rng::with_seed(1);
        let source = Counting::new(&[9, 9, 9], &[1; 3], &[0, 1, 2]);
        for _ in 0..200 {
            let axis = random.usize(..3);
            // Some parts are empty.
            let mut cuts = [0, 9, random.usize(..10), random.usize(..10)];
            cuts.sort_unstable();
            let lengths: Vec<usize> = cuts.windows(2).map(|pair| pair[1] - pair[0]).collect();
            let whole = source.field();
            let part_at = move |part: usize| whole.along(axis, cuts[part]..cuts[part + 1]);
            let joined = source.field().concatenated(axis, &lengths, part_at);
            let joined = joined.unwrap();

            let region = random_region(&mut random, joined.shape());
            assert_eq!(joined.read_values(&region), Ok(source.expected(&region)));
            let corner = Region::cell(&[4, 5, 6], &[1; 3]);
            assert_eq!(joined.origin(&corner).region, corner);
        }
    }
}
