//! A mesh whose cells may be split into eight, again and again. Only its *leaves* hold values.

mod levels;
mod mesh;
mod paint;

use std::sync::Arc;

use fieldpack_array::{Array, DataType, Region, ViewMut};
pub use levels::Levels;
pub use mesh::{LeafSource, RefinedMesh, gallop};
pub use paint::CellState;

use crate::{Attributes, Field, Placement, Result, Source, Steps, bail, component_dim, ensure};

/// Where the values of a refined variable come from.
pub trait CellSource: Send + Sync {
    /// Fills `output` with the components of each leaf in turn.
    fn read(&self, ids: &[u64], output: &mut [u8]) -> Result<()>;
}

/// A variable on a refined mesh, and the level on whose grid it is shown.
#[derive(Clone)]
pub struct RefinedVariable {
    /// Its mesh.
    pub mesh: Arc<RefinedMesh>,
    /// Coarser leaves are repeated on this level, and finer ones averaged.
    pub level: usize,
    cells: Arc<dyn CellSource>,
    data_type: DataType,
    /// `None` for a scalar.
    components: Option<usize>,
}

impl RefinedMesh {
    /// A variable with this many components, or none for a scalar, shown on the finest level.
    pub fn variable(
        self: &Arc<Self>,
        name: &str,
        attrs: Attributes,
        data_type: DataType,
        components: Option<usize>,
        cells: impl CellSource + 'static,
    ) -> Result<Field> {
        let (mesh, level) = (self.clone(), self.levels.deepest);
        let variable =
            RefinedVariable { mesh, level, cells: Arc::new(cells), data_type, components };
        fieldpack_array::checked_len(data_type, &variable.shape())?;
        let mut field = variable.painted(false, None);
        (field.name, field.attrs) = (name.into(), attrs);
        Ok(field)
    }

    /// Each leaf's level, as a variable.
    pub fn leaf_levels(self: &Arc<Self>) -> Result<Field> {
        self.variable("level", Attributes::new(), DataType::U8, None, self.levels)
    }
}

impl CellSource for Levels {
    fn read(&self, ids: &[u64], output: &mut [u8]) -> Result<()> {
        let mut pairs = ids.iter().zip(output);
        pairs.try_for_each(|(&id, level)| self.locate(id).map(|own| *level = own.0 as u8))
    }
}

impl RefinedVariable {
    fn shape(&self) -> Vec<usize> {
        self.mesh.levels.grid(self.level).shape.into_iter().chain(self.components).collect()
    }

    fn read(&self, ids: &[u64]) -> Result<Array> {
        let shape: Vec<usize> = [ids.len()].into_iter().chain(self.components).collect();
        let mut rows = Array::zeros(self.data_type, &shape)?;
        if !ids.is_empty() {
            self.cells.read(ids, rows.bytes_mut())?;
        }
        Ok(rows)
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

    fn on_level(&self, level: usize) -> Result<RefinedVariable> {
        let variable = self.refined()?;
        let deepest = variable.mesh.levels.deepest;
        ensure!(
            level <= deepest,
            OutOfRange,
            "{} has levels 0 to {deepest}, not {level}",
            self.name
        );
        Ok(RefinedVariable { level, ..variable.clone() })
    }

    /// A refined variable on the grid of `level`. A coarser leaf's value is repeated. Finer leaves
    /// are averaged by volume or, for categories, the one in the low corner stands for all.
    pub fn at_level(&self, level: usize) -> Result<Self> {
        if let Some(series) = self.map_steps(move |step| step.at_level(level)) {
            return series;
        }
        Ok(self.on_level(level)?.painted(self.is_categorical(), None).described_as(self))
    }

    /// As [`Field::at_level`], but cells that lie within a coarser leaf hold the element `fill`.
    pub fn only_level(&self, level: usize, fill: &[u8]) -> Result<Self> {
        Ok(self
            .on_level(level)?
            .painted(self.is_categorical(), Some(fill.to_vec()))
            .described_as(self))
    }

    /// The values of leaves, one row for each ID. A series has the time axis before that.
    pub fn cells(&self, ids: &[u64]) -> Result<Array> {
        match &self.placement {
            Placement::Series(Steps { series, .. }) => {
                series.stack(|step| self.at_step(step)?.cells(ids))
            }
            _ => self.refined()?.mesh.expect_leaves(ids).and_then(|()| self.known_cells(ids)),
        }
    }

    /// As [`Field::cells`], for IDs that are known to be leaves.
    pub fn known_cells(&self, ids: &[u64]) -> Result<Array> {
        self.refined()?.read(ids)
    }

    /// The values of all leaves in the order of their IDs, with one axis for them.
    pub fn leaves(&self) -> Result<Self> {
        let variable = self.refined()?.clone();
        let shape: Vec<usize> =
            [variable.mesh.leaves()?.len()].into_iter().chain(variable.components).collect();
        let dims = ["cell".into(), component_dim(self.components())];
        Ok(Self::new("", self.data_type(), &shape, Leaves(variable))
            .described_as(self)
            .with_dims(dims))
    }
}

struct Leaves(RefinedVariable);

impl Source for Leaves {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let rows = self.0.read(&self.0.mesh.leaves()?[region.range(0)])?;
        output.copy_from(&rows.view().region(&region.clone().with_range(0, 0..region.shape[0])));
        Ok(())
    }
}
