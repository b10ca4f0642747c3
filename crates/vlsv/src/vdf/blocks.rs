//! Turns the values that a codec computes into the blocks of a velocity mesh.

use fieldpack_array::{Array, DataType, Element, Region, with_float};
use fieldpack_dataset::{Blocks, Point, VelocityMesh};
use fieldpack_runtime::{Result, ensure, error};

/// The most velocity cells that a record may span, about 640³. Production meshes have about 400³.
const MAX_BOX_CELLS: usize = 1 << 28;

/// What a population's records are decoded to.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub mesh: VelocityMesh,
    /// `f32` or `f64`.
    pub data_type: DataType,
    /// The sparsity threshold, in s³/m⁶.
    pub threshold: f64,
}

impl Target {
    /// An empty distribution.
    pub(super) fn no_blocks(self) -> Result<Blocks> {
        Collector::sparse(self).finish()
    }
}

/// The box of velocities that a record covers, in m/s, laid out as the record has it.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(super) struct Limits {
    pub low: Point,
    pub high: Point,
}

impl Limits {
    /// The velocity cells from the one that holds `low` to the one that holds `high`.
    pub(super) fn cells(self, mesh: VelocityMesh) -> Result<Region> {
        let not_a_box = || {
            let limits = [self.low, self.high].concat();
            error!(
                Damaged,
                "its limits {limits:?} are not a box in the velocity mesh"
            )
        };
        let first = mesh.grid.cell_at(self.low).ok_or_else(not_a_box)?;
        let last = mesh.grid.cell_at(self.high).ok_or_else(not_a_box)?;
        let cells: Region = (0..3).map(|axis| first[axis]..last[axis] + 1).collect();
        if cells.is_empty() {
            return Err(not_a_box());
        }
        ensure!(
            cells.len() <= MAX_BOX_CELLS,
            Unsupported,
            "its {} velocity cells are above the limit of 2^28",
            cells.len()
        );
        Ok(cells)
    }
}

/// The IDs of the blocks that have any of `cells`.
pub(super) fn blocks_touching(cells: &Region, mesh: VelocityMesh) -> impl Iterator<Item = u32> {
    let width = mesh.block_width;
    let blocks = cells.cells(&[width; 3]).indices();
    blocks.map(move |block| mesh.block_id([0, 1, 2].map(|axis| block[axis] * width)))
}

/// Gathers the blocks of one distribution.
pub(super) struct Collector {
    target: Target,
    /// A block is kept if any of its values is at least this.
    min_value: f64,
    ids: Vec<u32>,
    values: Vec<f64>,
}

impl Collector {
    /// Keeps the blocks that reach the sparsity threshold, as Vlasiator does on reading.
    pub(super) fn sparse(target: Target) -> Self {
        Self {
            target,
            min_value: target.threshold,
            ids: Vec::new(),
            values: Vec::new(),
        }
    }

    /// Keeps blocks however small their values are.
    pub(super) fn keeping_all(target: Target) -> Self {
        Self {
            min_value: f64::NEG_INFINITY,
            ..Self::sparse(target)
        }
    }

    /// Offers a block, whose `values` have vx fastest.
    pub(super) fn offer(&mut self, id: u32, values: impl Iterator<Item = f64>) {
        let start = self.values.len();
        self.values.extend(values);
        if self.values[start..]
            .iter()
            .any(|&value| value >= self.min_value)
        {
            self.ids.push(id);
        } else {
            self.values.truncate(start);
        }
    }

    /// Offers a block of a distribution that is zero outside the box `cells`. Within the box,
    /// `value_at` takes an index that counts from its low corner.
    pub(super) fn offer_from_box(
        &mut self,
        id: u32,
        cells: &Region,
        value_at: impl Fn([usize; 3]) -> f64,
    ) {
        let values = self.target.mesh.cells_of(id).map(|cell| {
            if (0..3).all(|axis| cells.range(axis).contains(&cell[axis])) {
                value_at([0, 1, 2].map(|axis| cell[axis] - cells.start[axis]))
            } else {
                0.0
            }
        });
        self.offer(id, values);
    }

    pub(super) fn finish(self) -> Result<Blocks> {
        let data_type = self.target.data_type;
        let mut values = Array::zeros(data_type, &[self.values.len()])?;
        with_float!(data_type, T => convert::<T>(&self.values, values.values_mut()));
        Ok(Blocks {
            ids: self.ids,
            values,
        })
    }
}

fn convert<T: Element>(values: &[f64], output: &mut [T]) {
    for (output, &value) in output.iter_mut().zip(values) {
        *output = T::from_f64(value);
    }
}
