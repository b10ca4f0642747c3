//! A refined variable as a list of its leaves: in the order of their IDs, or of their places.

use std::{ops::Range, sync::Arc};

use fieldpack_array::{Array, Region, ViewMut, with_element_size};
use fieldpack_runtime::Result;

use super::{LeafIndex, RefinedVariable};
use crate::{Field, Source, Tiling, component_dim};

/// The leaves that are fetched by ID at a time.
const BATCH: usize = 1 << 17;

impl Field {
    /// The values of all leaves in the order of their IDs, with one axis for them.
    pub fn leaves(&self) -> Result<Self> {
        let variable = self.refined()?;
        variable.mesh.index()?;
        Ok(self.list(variable.mesh.leaf_count, ById(variable.clone())))
    }

    /// The values of the first `count` leaves in the order of their places, with one axis for them.
    pub fn leaves_by_place(&self, count: usize) -> Result<Self> {
        let variable = self.refined()?;
        Ok(self.list(
            count.min(variable.mesh.leaf_count),
            ByPlace(variable.clone()),
        ))
    }

    fn list(&self, count: usize, source: impl Source + 'static) -> Self {
        let shape = [&[count], &self.shape()[3..]].concat();
        Self::new("", self.data_type(), &shape, source)
            .described_as(self)
            .with_dims(["cell".into(), component_dim(self.components())])
    }
}

impl RefinedVariable {
    /// Room for the values of `count` leaves, one component after another.
    pub(super) fn planes(&self, count: usize) -> Result<Array> {
        let shape = self.list_shape(count);
        let axes: Vec<usize> = (0..shape.len()).rev().collect();
        Ok(Array::zeros_in(self.data_type, &shape, &axes)?)
    }

    /// The values of all leaves in the order of their places, if the source is quick to give them.
    fn quickly_loaded(&self) -> Result<Option<Arc<Array>>> {
        if self.held.is_some() {
            return Ok(self.held.clone());
        }
        let index = self.mesh.index()?;
        let mut planes = self.planes(index.leaf_count())?;
        Ok(self
            .cells
            .read_all(index, &mut planes)?
            .then(|| Arc::new(planes)))
    }

    /// The same variable, with all its values in memory.
    pub(crate) fn loaded(&self) -> Result<Self> {
        let planes = if let Some(planes) = self.quickly_loaded()? {
            planes
        } else {
            let mut planes = self.planes(self.mesh.leaf_count)?;
            let whole = Region::whole(planes.shape());
            ByPlace(self.clone()).read(&whole, &mut planes.view_mut())?;
            Arc::new(planes)
        };
        Ok(Self {
            held: Some(planes),
            ..self.clone()
        })
    }

    /// Fills `rows` with every leaf in the order of their IDs, unless the source is slow at that.
    pub(super) fn read_all_by_id(&self, rows: &mut [u8]) -> Result<bool> {
        let Some(planes) = self.quickly_loaded()? else {
            return Ok(false);
        };
        let index = self.mesh.index()?;
        with_element_size!(self.data_type, SIZE => {
            gather_by_id::<SIZE>(index, planes.bytes().as_chunks().0, rows.as_chunks_mut().0);
        });
        Ok(true)
    }

    /// Copies the wanted components of the leaves with `ids` to rows `rows` of `output`.
    fn copy_rows(
        &self,
        ids: &[u64],
        region: &Region,
        rows: Range<usize>,
        output: &mut ViewMut,
    ) -> Result<()> {
        let wanted = region.clone().with_range(0, 0..ids.len());
        let target = Region::whole(&region.shape).with_range(0, rows);
        output
            .region(&target)
            .copy_from(&self.read(ids)?.view().region(&wanted));
        Ok(())
    }
}

fn gather_by_id<const SIZE: usize>(
    index: &LeafIndex,
    planes: &[[u8; SIZE]],
    rows: &mut [[u8; SIZE]],
) {
    let count = index.leaf_count();
    let mut next = 0;
    match planes.len() / count {
        1 => index.for_each_by_id(|_, place| {
            rows[next] = planes[place];
            next += 1;
        }),
        components => index.for_each_by_id(|_, place| {
            for (component, value) in rows[next..next + components].iter_mut().enumerate() {
                *value = planes[component * count + place];
            }
            next += components;
        }),
    }
}

struct ById(RefinedVariable);

impl Source for ById {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let variable = &self.0;
        let axes: Vec<usize> = (0..region.shape.len()).collect();
        if region.shape == variable.list_shape(variable.mesh.leaf_count)
            && let Some(rows) = output.dense_bytes(&axes)
            && variable.read_all_by_id(rows)?
        {
            return Ok(());
        }
        let ids = &variable.mesh.leaves()?[region.range(0)];
        variable.copy_rows(ids, region, 0..ids.len(), output)
    }
}

struct ByPlace(RefinedVariable);

impl Source for ByPlace {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let variable = &self.0;
        if let Some(planes) = &variable.held {
            return planes.read(region, output);
        }
        let index = variable.mesh.index()?;
        for first in (0..region.shape[0]).step_by(BATCH) {
            let rows = first..region.shape[0].min(first + BATCH);
            let mut ids = vec![0; rows.len()];
            index.ids_at(region.start[0] + first, &mut ids);
            variable.copy_rows(&ids, region, rows, output)?;
        }
        Ok(())
    }

    fn in_memory(&self) -> Option<&Array> {
        self.0.held.as_deref()
    }

    fn tiling(&self) -> Option<Tiling> {
        let rank = self.0.list_shape(0).len();
        Some(Tiling {
            granule: vec![1; rank],
            axes: (0..rank).rev().collect(),
        })
    }
}
