//! A slice of a field, as a field.

use fieldpack_array::{Array, Layout, Pick, Region, Selection, Slice, ViewMut, tile_shape};
use fieldpack_runtime::Result;

use super::{Field, Receiver, Source, Sparse, Tiling};

/// The most elements that are read at a time to pick some from.
const STAGED: usize = 1 << 21;
/// Along the fastest axis, skipping this many elements is cheaper than another read.
const SHORT_STEP: usize = 512;

impl Field {
    /// The part that NumPy would select. Nothing is read yet.
    pub fn select(&self, selection: &Selection) -> Result<Self> {
        let picks = selection.resolve(self.shape())?;
        let kept: Vec<usize> = (0..picks.len())
            .filter(|&axis| picks[axis].keeps_axis)
            .collect();
        let shape: Vec<usize> = kept.iter().map(|&axis| picks[axis].count).collect();
        let dims: Vec<&String> = kept.iter().map(|&axis| &self.dims()[axis]).collect();
        let source = Selected {
            field: self.clone(),
            picks,
            kept,
        };
        Ok(Self::new("", self.data_type(), &shape, source)
            .described_as(self)
            .with_dims(dims))
    }

    /// The slab at `index` of the first axis.
    pub fn slab(&self, index: usize) -> Result<Self> {
        self.select(&Selection(vec![Slice::Index(index as isize)]))
    }
}

struct Selected {
    field: Field,
    picks: Vec<Pick>,
    /// The field's axes that remain.
    kept: Vec<usize>,
}

impl Selected {
    /// The box of the field that holds a box of picks.
    fn span(&self, picked: &Region) -> Region {
        self.picks
            .iter()
            .zip(picked.ranges())
            .map(|(pick, range)| pick.span(range))
            .collect()
    }

    /// A region and its layout with the dropped axes put back.
    fn with_all_axes(&self, region: &Region, layout: Layout) -> (Region, Layout) {
        let dropped = (0..self.picks.len()).filter(|&axis| !self.picks[axis].keeps_axis);
        let mut ranges = region.ranges();
        let range = |pick: &Pick| {
            if pick.keeps_axis {
                ranges.next()
            } else {
                Some(0..1)
            }
        };
        (
            self.picks.iter().filter_map(range).collect(),
            dropped.fold(layout, |layout, axis| layout.repeated(axis, 1)),
        )
    }

    fn is_a_box(&self) -> bool {
        self.picks.iter().all(|pick| pick.step == 1)
    }
}

impl Source for Selected {
    fn forward(&self, region: &Region, place: &Layout, to: &mut dyn Receiver) -> Result<bool> {
        let (picked, place) = self.with_all_axes(region, place.clone());
        Ok(self.is_a_box() && self.field.source.forward(&self.span(&picked), &place, to)?)
    }

    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let (picked, layout) = self.with_all_axes(region, output.layout().clone());
        let mut output = output.map(|_| layout);
        if self.is_a_box() {
            return self.field.read_into(&self.span(&picked), &mut output);
        }

        // Read boxes and pick from them, but never across a step that would skip a whole granule.
        let Tiling { granule, axes } = self.field.tiling();
        let (mut limit, mut waste) = (picked.shape.clone(), 1);
        for (axis, pick) in self.picks.iter().enumerate() {
            let reach = if axes.last() == Some(&axis) {
                granule[axis].max(SHORT_STEP)
            } else {
                granule[axis]
            };
            match pick.step.unsigned_abs() {
                step if step > reach => limit[axis] = 1,
                step => waste = step.saturating_mul(waste),
            }
        }
        let smallest: Vec<usize> = (0..limit.len())
            .map(|axis| granule[axis].div_ceil(self.picks[axis].step.unsigned_abs()))
            .collect();
        let mut staged = Array::default();
        for part in Region::whole(&picked.shape).tiles(&tile_shape(
            &smallest,
            &limit,
            &axes,
            STAGED / waste,
        )) {
            self.field
                .read_reusing(&self.span(&part.moved_by(&picked.start)), &mut staged)?;
            let step =
                |layout: Layout, (axis, pick): (usize, &Pick)| layout.stepped(axis, pick.step);
            output.region(&part).copy_from(
                &staged
                    .view()
                    .map(|layout| self.picks.iter().enumerate().fold(layout, step)),
            );
        }
        Ok(())
    }

    fn as_sparse(&self) -> Option<&dyn Sparse> {
        let is_whole = |&axis: &usize| {
            self.picks[axis].count == self.field.shape()[axis] && self.picks[axis].step == 1
        };
        (self.field.is_sparse() && self.kept.iter().all(is_whole)).then_some(self)
    }

    fn tiling(&self) -> Option<Tiling> {
        let Tiling { granule, axes } = self.field.tiling();
        let shrunk = |&axis: &usize| granule[axis].div_ceil(self.picks[axis].step.unsigned_abs());
        Some(Tiling {
            granule: self.kept.iter().map(shrunk).collect(),
            axes: axes
                .iter()
                .filter_map(|axis| self.kept.iter().position(|kept| kept == axis))
                .collect(),
        })
    }
}

impl Sparse for Selected {
    fn occupied(&self, _: &Region, tile: &[usize]) -> Result<Vec<Vec<usize>>> {
        let slab: Region = self
            .picks
            .iter()
            .map(|pick| pick.first..pick.first + pick.count)
            .collect();
        let mut outer = vec![1; self.picks.len()];
        self.kept
            .iter()
            .zip(tile)
            .for_each(|(&axis, &length)| outer[axis] = length);
        let cells = self
            .field
            .source
            .as_sparse()
            .map_or(Ok(Vec::new()), |sparse| sparse.occupied(&slab, &outer))?;
        let in_slab = cells
            .into_iter()
            .filter(|cell| !Region::cell(cell, &outer).intersect(&slab).is_empty());
        Ok(in_slab
            .map(|cell| self.kept.iter().map(|&axis| cell[axis]).collect())
            .collect())
    }
}
