//! Velocity distributions (VDFs): in some cells of space, a sparse set of blocks of velocity cells.

use std::{collections::HashMap, sync::Arc};

use fieldpack_array::{Array, DataType, Layout, Region, View, ViewMut};
use fieldpack_runtime::{Result, bail, ensure, error};

use crate::{Attributes, Field, Grid, Point, RefinedMesh, Resampling, Source, Staggering};

/// A uniform grid of velocities, in cubic blocks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct VelocityMesh {
    /// The velocity cells.
    pub grid: Grid,
    /// The cells along a block's edge.
    pub block_width: usize,
}

impl VelocityMesh {
    /// A mesh of `blocks` along each axis.
    pub fn new(blocks: [usize; 3], block_width: usize, extent: [f64; 6]) -> Result<Self> {
        ensure!(
            (1..=32).contains(&block_width),
            Unsupported,
            "velocity blocks of width {block_width} are outside the limits of 1 to 32"
        );
        let mesh = Self {
            grid: Grid::new(
                blocks.map(|count| count.saturating_mul(block_width)),
                extent,
            )?,
            block_width,
        };
        ensure!(
            mesh.block_count() <= 1 << 32,
            Unsupported,
            "{blocks:?} velocity blocks are above the limit of 2^32"
        );
        Ok(mesh)
    }

    /// The blocks along each axis.
    pub fn blocks(&self) -> [usize; 3] {
        self.grid.shape.map(|cells| cells / self.block_width)
    }

    /// The blocks of the whole mesh.
    pub fn block_count(&self) -> usize {
        self.blocks().iter().product()
    }

    /// The cells of a block.
    pub fn block_size(&self) -> usize {
        self.block_width.pow(3)
    }

    /// The ID of the block that holds a cell. IDs start at 0, with vx fastest.
    pub fn block_id(&self, cell: [usize; 3]) -> u32 {
        let ([nx, ny, _], [x, y, z]) = (self.blocks(), cell.map(|at| at / self.block_width));
        (x + nx * (y + ny * z)) as u32
    }

    /// The cells of a block, in the order of its values: vx fastest.
    pub fn cells_of(&self, block: u32) -> impl Iterator<Item = [usize; 3]> + use<> {
        let ([nx, ny, _], block, width) = (self.blocks(), block as usize, self.block_width);
        let [x, y, z] = [block % nx, block / nx % ny, block / nx / ny].map(|at| at * width);
        (0..self.block_size()).map(move |at| {
            [
                x + at % width,
                y + at / width % width,
                z + at / width / width,
            ]
        })
    }
}

/// The blocks of one distribution.
#[derive(Clone, Debug)]
pub struct Blocks {
    /// Each block's ID.
    pub ids: Vec<u32>,
    /// Indexed `[block, vz, vy, vx]`.
    pub values: Array,
}

/// Where a population's distributions come from. Each has a *record*, numbered as in `cells`.
pub trait VdfSource: Send + Sync {
    /// The spatial cells that have a distribution, ascending.
    fn cells(&self) -> Result<&[u64]>;
    /// How many blocks [`VdfSource::read`] gives.
    fn block_count(&self, record: usize) -> Result<usize>;
    /// The blocks, in any order.
    fn read(&self, record: usize) -> Result<Blocks>;

    /// Their IDs alone.
    fn block_ids(&self, record: usize) -> Result<Vec<u32>> {
        Ok(self.read(record)?.ids)
    }

    /// The values of all records one after another, if they are stored so, with ascending blocks.
    fn flat_values(&self) -> Result<Option<Field>> {
        Ok(None)
    }

    /// What a compressed record holds before it is put on the mesh, where that is an array: the
    /// box of OCTREE, or the coefficients of HERMITE.
    fn coefficients(&self, _record: usize) -> Result<Option<Array>> {
        Ok(None)
    }
}

/// A species of particles, with its distributions.
#[derive(Clone)]
pub struct Population {
    /// Such as `proton`.
    pub name: String,
    /// `mass` (kg), `charge` (C) and `sparsity_threshold` where they are known, and the like.
    pub attrs: Attributes,
    /// How far the values may be from those of their first source, if a store has said so.
    pub record: Option<crate::Record>,
    /// Its velocity mesh.
    pub mesh: VelocityMesh,
    /// The mesh that its cell IDs refer to.
    pub space: Arc<RefinedMesh>,
    /// The type of the values.
    pub data_type: DataType,
    /// How many cells have a distribution.
    pub cell_count: usize,
    /// The stored blocks.
    pub source: Arc<dyn VdfSource>,
}

impl Population {
    /// A number among its attributes.
    pub fn property(&self, name: &str) -> Option<f64> {
        self.attrs.get(name)?.as_f64()
    }

    /// The cells that have a distribution, ascending.
    pub fn cells(&self) -> Result<&[u64]> {
        self.source.cells()
    }

    fn record(&self, cell: u64) -> Result<usize> {
        self.cells()?.binary_search(&cell).or_else(|_| {
            let nearest = self.nearest_cell(self.space.levels.centre(cell)?)?;
            bail!(
                UnknownName,
                "cell {cell} has no {} distribution: the nearest that has one is {nearest}",
                self.name
            )
        })
    }

    /// See [`VdfSource::coefficients`].
    pub fn coefficients(&self, cell: u64) -> Result<Array> {
        let none = || {
            error!(
                Usage,
                "the {} distributions are not stored as OCTREE or HERMITE", self.name
            )
        };
        self.source
            .coefficients(self.record(cell)?)?
            .ok_or_else(none)
    }

    /// The distribution of a cell.
    pub fn vdf(&self, cell: u64) -> Result<Vdf> {
        let record = self.record(cell)?;
        let Blocks { ids, values } = self.source.read(record)?;
        let mut order: Vec<(u32, usize)> = ids.into_iter().zip(0..).collect();
        order.sort_unstable();
        let valid = order.is_sorted_by(|a, b| a.0 < b.0)
            && order
                .last()
                .is_none_or(|last| (last.0 as usize) < self.mesh.block_count());
        ensure!(
            valid,
            Damaged,
            "{}: the {} blocks of cell {cell} repeat, or lie outside the velocity mesh",
            self.space.origin,
            self.name
        );

        let (width, size) = (
            self.mesh.block_width,
            self.mesh.block_size() * self.data_type.size(),
        );
        let mut sorted = Array::zeros(self.data_type, &[order.len(), width, width, width])?;
        for (block, &(_, row)) in sorted.bytes_mut().chunks_mut(size).zip(&order) {
            block.copy_from_slice(&values.bytes()[row * size..][..size]);
        }
        let blocks = Blocks {
            ids: order.into_iter().map(|(id, _)| id).collect(),
            values: sorted,
        };
        Ok(Vdf {
            mesh: self.mesh,
            mass: self.property("mass"),
            blocks: Arc::new(blocks),
        })
    }

    /// The cell nearest to a point, of those whose distribution is not empty.
    pub fn nearest_cell(&self, point: Point) -> Result<u64> {
        let distance = |centre: Point| {
            (0..3)
                .map(|axis| (centre[axis] - point[axis]).powi(2))
                .sum::<f64>()
        };
        let cells = self.cells()?.iter().enumerate();
        let mut by_distance = cells
            .map(|(record, &id)| Ok((distance(self.space.levels.centre(id)?), record, id)))
            .collect::<Result<Vec<_>>>()?;
        by_distance.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (_, record, id) in by_distance {
            if self.source.block_count(record)? > 0 {
                return Ok(id);
            }
        }
        Err(error!(
            UnknownName,
            "no cell has a {} distribution", self.name
        ))
    }
}

/// The phase-space density in one cell, in s³/m⁶. It is zero outside its blocks.
#[derive(Clone, Debug)]
pub struct Vdf {
    /// Its velocity mesh.
    pub mesh: VelocityMesh,
    /// The particles' mass in kg, if known.
    pub mass: Option<f64>,
    /// In ascending order.
    pub blocks: Arc<Blocks>,
}

/// The integrals of a distribution, in SI units.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moments {
    /// The number density.
    pub density: f64,
    /// The bulk velocity.
    pub velocity: Point,
    /// The pressure tensor over the particles' mass.
    pub pressure_per_mass: [Point; 3],
    /// The pressure tensor, if the mass is known.
    pub pressure: Option<[Point; 3]>,
}

impl Vdf {
    /// The IDs of the stored velocity cells, ascending, and their values. A cell's ID is its
    /// block's times the size of a block, plus its place in that.
    pub fn sparse(&self) -> (Vec<u64>, &Array) {
        let size = self.mesh.block_size() as u64;
        let ids = self
            .blocks
            .ids
            .iter()
            .flat_map(|&block| u64::from(block) * size..(u64::from(block) + 1) * size);
        (ids.collect(), &self.blocks.values)
    }

    /// The whole velocity mesh as a field of `[vx, vy, vz]`, made dense only where it is read.
    pub fn field(&self) -> Result<Field> {
        let rows = self.blocks.ids.iter().copied().zip(0..).collect();
        let field = Field::new(
            "f",
            self.blocks.values.data_type(),
            &self.mesh.grid.shape,
            Dense {
                vdf: self.clone(),
                rows,
            },
        );
        Ok(field
            .on_grid(self.mesh.grid, Staggering::Cell)?
            .with_dims(["vx", "vy", "vz"])
            .with_attr("units", "s^3/m^6"))
    }

    /// All values, indexed `[vx, vy, vz]`.
    pub fn dense(&self) -> Result<Array> {
        self.field()?.read_all()
    }

    /// The values on another grid of velocities, as `f64`.
    pub fn resampled(&self, target: Grid, method: Resampling) -> Result<Field> {
        Ok(self
            .field()?
            .resampled_with(target, method, crate::field::Outside::Zero)?
            .with_dims(["vx", "vy", "vz"]))
    }

    /// Sums over every stored value, in `f64`. Without particles, all but the density are NaN.
    pub fn moments(&self) -> Moments {
        let (grid, values) = (self.mesh.grid, self.blocks.values.to_f64());
        let samples = || {
            self.blocks
                .ids
                .iter()
                .flat_map(|&id| self.mesh.cells_of(id))
                .map(|cell| grid.centre(cell))
                .zip(&values)
        };
        let (total, volume) = (
            values.iter().sum::<f64>(),
            grid.spacing().iter().product::<f64>(),
        );
        let flux = samples().fold([0.0; 3], |flux, (v, f)| {
            [0, 1, 2].map(|i| flux[i] + v[i] * f)
        });
        let velocity = flux.map(|flux| flux / total);
        let start = [[if total == 0.0 { f64::NAN } else { 0.0 }; 3]; 3];
        let pressure_per_mass = samples().fold(start, |sums, (v, f)| {
            [0, 1, 2].map(|i| {
                [0, 1, 2]
                    .map(|j| sums[i][j] + (v[i] - velocity[i]) * (v[j] - velocity[j]) * f * volume)
            })
        });
        let pressure = self
            .mass
            .map(|mass| pressure_per_mass.map(|row| row.map(|part| mass * part)));
        Moments {
            density: total * volume,
            velocity,
            pressure_per_mass,
            pressure,
        }
    }
}

struct Dense {
    vdf: Vdf,
    rows: HashMap<u32, usize>,
}

impl Source for Dense {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let (mesh, values) = (self.vdf.mesh, &self.vdf.blocks.values);
        let shape = [mesh.block_width; 3];
        output.fill(&[0; 8]);
        for index in region.cells(&shape).indices() {
            if let Some(row) = self
                .rows
                .get(&mesh.block_id([0, 1, 2].map(|axis| index[axis] * mesh.block_width)))
            {
                let layout = Layout {
                    offset: row * mesh.block_size(),
                    ..Layout::dense(values.data_type(), &shape, &[2, 1, 0])
                };
                let block = Region::cell(&index, &shape);
                let part = block.intersect(region);
                output.region(&part.relative_to(region)).copy_from(
                    &View::new(values.bytes(), layout).region(&part.relative_to(&block)),
                );
            }
        }
        Ok(())
    }
}
