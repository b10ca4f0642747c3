//! A mesh whose cells may be split into eight, again and again. Only its *leaves* hold values.

mod bricks;
mod collector;
mod index;
mod levels;
mod lists;
mod mesh;
mod paint;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use bricks::{Brick, Bricks};
pub use collector::LeafCollector;
use fieldpack_array::{Array, DataType};
use fieldpack_runtime::{Result, bail, ensure, error};
pub use index::LeafIndex;
pub use levels::Levels;
pub use mesh::{LeafSource, RefinedMesh};

use crate::{Field, Placement, Steps};

/// Where the values of a refined variable come from.
pub trait CellSource: Send + Sync {
    /// Fills `output` with the components of each leaf in turn.
    fn read(&self, ids: &[u64], output: &mut [u8]) -> Result<()>;

    /// Fills `planes` with every leaf in the order of their places, one component after another.
    /// Returns false, having read nothing, if it has no faster way than by ID.
    fn read_all(&self, _index: &LeafIndex, _planes: &mut Array) -> Result<bool> {
        Ok(false)
    }
}

/// A variable on a refined mesh, and the level on whose grid it is shown.
#[derive(Clone)]
pub struct RefinedVariable {
    /// Its mesh.
    pub mesh: Arc<RefinedMesh>,
    /// Coarser leaves are repeated on this level, and finer ones averaged.
    pub level: usize,
    cells: Arc<dyn CellSource>,
    /// What [`CellSource::read_all`] gives, if it is kept in memory.
    held: Option<Arc<Array>>,
    data_type: DataType,
    /// `None` for a scalar.
    components: Option<usize>,
}

impl RefinedMesh {
    /// A variable with this many components, or none for a scalar, shown on the finest level.
    pub fn variable(
        self: &Arc<Self>,
        name: &str,
        data_type: DataType,
        components: Option<usize>,
        cells: impl CellSource + 'static,
    ) -> Result<Field> {
        let variable = RefinedVariable {
            mesh: self.clone(),
            level: self.levels.deepest,
            cells: Arc::new(cells),
            held: None,
            data_type,
            components,
        };
        fieldpack_array::checked_len(data_type, &variable.shape())?;
        let mut field = variable.painted(false);
        field.name = name.into();
        Ok(field)
    }

    /// Each leaf's level, as a variable.
    pub fn leaf_levels(self: &Arc<Self>) -> Result<Field> {
        self.variable("level", DataType::U8, None, self.levels)
    }
}

impl CellSource for Levels {
    fn read(&self, ids: &[u64], output: &mut [u8]) -> Result<()> {
        for (&id, level) in ids.iter().zip(output) {
            *level = self.level_of(id)? as u8;
        }
        Ok(())
    }
}

impl RefinedVariable {
    fn shape(&self) -> Vec<usize> {
        self.mesh
            .levels
            .grid(self.level)
            .shape
            .into_iter()
            .chain(self.components)
            .collect()
    }

    /// The shape of a list of `count` leaves.
    fn list_shape(&self, count: usize) -> Vec<usize> {
        [count].into_iter().chain(self.components).collect()
    }

    /// A row for each ID.
    fn read(&self, ids: &[u64]) -> Result<Array> {
        let mut rows = Array::zeros(self.data_type, &self.list_shape(ids.len()))?;
        if ids.is_empty()
            || self.mesh.is_every_leaf(ids)? && self.read_all_by_id(rows.bytes_mut())?
        {
            return Ok(rows);
        }
        match &self.held {
            Some(planes) => self.pick(planes, ids, rows.bytes_mut())?,
            None => self.cells.read(ids, rows.bytes_mut())?,
        }
        Ok(rows)
    }

    fn pick(&self, planes: &Array, ids: &[u64], rows: &mut [u8]) -> Result<()> {
        let size = self.data_type.size();
        let places = self.mesh.index()?.bricks().places_of(ids);
        for (place, row) in places.zip(rows.chunks_mut(rows.len() / ids.len())) {
            let place = place
                .ok_or_else(|| error!(UnknownName, "a cell that was asked for does not exist"))?;
            for (component, value) in row.chunks_mut(size).enumerate() {
                let element = planes.layout().place(&[place, component]);
                value.copy_from_slice(&planes.bytes()[element * size..][..size]);
            }
        }
        Ok(())
    }
}

impl Field {
    fn refined(&self) -> Result<&RefinedVariable> {
        match &self.placement {
            Placement::Refined(variable) => Ok(variable),
            Placement::Series(..) => bail!(Usage, "{} is a series: choose a step first", self.name),
            _ => bail!(Usage, "{} is not on a refined mesh", self.name),
        }
    }

    /// The mesh of a refined variable.
    pub fn refined_mesh(&self) -> Result<&Arc<RefinedMesh>> {
        Ok(&self.refined()?.mesh)
    }

    /// A refined variable on the grid of `level`. A coarser leaf's value is repeated. Finer leaves
    /// are averaged by volume or, for categories, the one in the low corner stands for all.
    pub fn at_level(&self, level: usize) -> Result<Self> {
        if let Some(series) = self.map_steps(move |step| step.at_level(level)) {
            return series;
        }
        let variable = self.refined()?;
        let deepest = variable.mesh.levels.deepest;
        ensure!(
            level <= deepest,
            OutOfRange,
            "{} has levels 0 to {deepest}, not {level}",
            self.name
        );
        Ok(self.showing(RefinedVariable {
            level,
            ..variable.clone()
        }))
    }

    /// This field's name and attributes for `variable`.
    pub(crate) fn showing(&self, variable: RefinedVariable) -> Self {
        variable.painted(self.is_categorical()).described_as(self)
    }

    /// The values of leaves, one row for each ID. A series has the time axis before that.
    pub fn cells(&self, ids: &[u64]) -> Result<Array> {
        match &self.placement {
            Placement::Series(Steps { series, .. }) => {
                series.stack(|step| self.at_step(step)?.cells(ids))
            }
            _ => self
                .refined()?
                .mesh
                .expect_leaves(ids)
                .and_then(|()| self.known_cells(ids)),
        }
    }

    /// As [`Field::cells`], for IDs that are known to be leaves.
    pub fn known_cells(&self, ids: &[u64]) -> Result<Array> {
        self.refined()?.read(ids)
    }
}
