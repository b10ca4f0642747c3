//! The quantities that need a cell's neighbours: E and B as cell means, and the current.

use std::sync::Arc;

use fieldpack_array::{DataType, Region, View, ViewMut};
use fieldpack_dataset::{
    CellSource, Field, Grid, Interpolation, Placement, RefinedMesh, Source, Staggering,
    constants::MU_0,
};
use fieldpack_runtime::Result;
use fieldpack_vlsv::SPATIAL_GRID;

use super::Adding;

/// The values that are gathered at a time.
const BATCH: usize = 1 << 17;

pub(super) fn add(adding: &mut Adding) -> Result<()> {
    let mesh = adding.0.refined_mesh()?.clone();
    let finest = mesh.levels.grid(mesh.levels.deepest).shape;
    let on_grid = |adding: &Adding, name: &str| {
        let fits = |field: &&Field| matches!(field.placement(), Placement::Uniform(grid, _) if grid.shape == finest);
        adding
            .find(name)
            .filter(|field| field.components() == 3)
            .filter(fits)
            .cloned()
    };
    let on_leaves = |source| {
        let mut field =
            mesh.variable("", DataType::F64, Some(3), OnLeaves(mesh.clone(), source))?;
        field.mesh = Some(SPATIAL_GRID.into());
        Ok(field)
    };
    for (letter, units) in [('b', "T"), ('e', "V/m")] {
        let name = format!("fg_{letter}_vol");
        if let Some(staggered) = on_grid(adding, &format!("fg_{letter}")) {
            adding.add(&name, units, || Ok(staggered.cell_centred()?.undescribed()))?;
        }
        if let Some(centred) = on_grid(adding, &name) {
            adding.add(&format!("vg_{letter}_vol"), units, || {
                on_leaves(Leafwise::Mean(centred))
            })?;
        }
    }
    // The background field has no current, and its differences would swamp those of the rest.
    if let Some(b) = ["fg_b_perturbed", "fg_PERB", "fg_b"]
        .iter()
        .find_map(|name| on_grid(adding, name))
    {
        adding.add("fg_j", "A/m^2", || {
            let mut field =
                Field::new("", DataType::F64, b.shape(), FaceCurl(b.clone(), b.grid()?))
                    .with_attr("staggering", "edge");
            field.mesh.clone_from(&b.mesh);
            field.on_grid(b.grid()?, Staggering::Edge)
        })?;
    }
    if let Some(b) = ["vg_b_perturbed_vol", "vg_b_vol"]
        .iter()
        .find_map(|name| adding.input(name, 3))
    {
        adding.add("vg_j", "A/m^2", || on_leaves(Leafwise::Current(b)))?;
    }
    Ok(())
}

/// From the derivatives of each component along each axis.
fn current(along: [[f64; 3]; 3]) -> [f64; 3] {
    [(1, 2), (2, 0), (0, 1)].map(|(a, b)| (along[a][b] - along[b][a]) / MU_0)
}

/// A vector to either side along each axis.
type Neighbours = [[[f64; 3]; 2]; 3];

enum Leafwise {
    /// Of a field on the finest grid.
    Mean(Field),
    /// By central differences of B, a leaf's width to either side.
    Current(Field),
}

struct OnLeaves(Arc<RefinedMesh>, Leafwise);

impl OnLeaves {
    fn means(&self, field: &Field, cells: &[(usize, [usize; 3])]) -> Result<Vec<[f64; 3]>> {
        let side = |level: usize| 1 << (self.0.levels.deepest - level);
        let within = |&(level, [x, y, z]): &(usize, [usize; 3])| {
            let n = side(level);
            (0..n * n * n).map(move |at| [x * n + at % n, y * n + at / n % n, z * n + at / n / n])
        };
        let fine: Vec<[usize; 3]> = cells.iter().flat_map(within).collect();
        let mut values = vec![[0f64; 3]; fine.len()];
        field
            .converted(DataType::F64)?
            .gather(&fine, bytemuck::cast_slice_mut(&mut values))?;
        let mut rest = &values[..];
        let mean = |&(level, _): &(usize, _)| {
            let own = rest.split_off(..side(level).pow(3)).unwrap_or_default();
            [0, 1, 2]
                .map(|axis| own.iter().map(|value| value[axis]).sum::<f64>() / own.len() as f64)
        };
        Ok(cells.iter().map(mean).collect())
    }

    fn currents(&self, b: &Field, cells: &[(usize, [usize; 3])]) -> Result<Vec<[f64; 3]>> {
        let pairs = |&(level, cell): &(usize, [usize; 3])| {
            let grid = self.0.levels.grid(level);
            [0, 1, 2].map(|axis| {
                [-1.0, 1.0].map(|step| {
                    let (mut point, beside) = (grid.centre(cell), cell[axis] as f64 + step);
                    if grid.periodic[axis] || (0.0..grid.shape[axis] as f64).contains(&beside) {
                        point[axis] += step * grid.spacing()[axis];
                    }
                    point
                })
            })
        };
        let points: Vec<_> = cells.iter().map(pairs).collect();
        let values = b.at(points.as_flattened().as_flattened(), Interpolation::Linear)?;
        let values: &[Neighbours] = bytemuck::cast_slice(values.values::<f64>());
        let curl = |(points, values): (&Neighbours, &Neighbours)| {
            current([0, 1, 2].map(|axis| {
                let (width, [low, high]) =
                    (points[axis][1][axis] - points[axis][0][axis], values[axis]);
                [0, 1, 2].map(|own| {
                    if width > 0.0 {
                        (high[own] - low[own]) / width
                    } else {
                        0.0
                    }
                })
            }))
        };
        Ok(points.iter().zip(values).map(curl).collect())
    }
}

impl CellSource for OnLeaves {
    fn read(&self, ids: &[u64], output: &mut [u8]) -> Result<()> {
        let step = (BATCH >> (3 * self.0.levels.deepest)).clamp(1, BATCH / 16);
        for (ids, output) in ids.chunks(step).zip(output.chunks_mut(24 * step)) {
            let cells = ids
                .iter()
                .map(|&id| self.0.levels.locate(id))
                .collect::<Result<Vec<_>>>()?;
            let values = match &self.1 {
                Leafwise::Mean(field) => self.means(field, &cells),
                Leafwise::Current(b) => self.currents(b, &cells),
            };
            output.copy_from_slice(bytemuck::cast_slice(&values?));
        }
        Ok(())
    }
}

/// The current on the cells' edges, from the B on the four faces around each.
struct FaceCurl(Field, Grid);

impl Source for FaceCurl {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let (Self(b, grid), spacing) = (self, self.1.spacing());
        let b = b.converted(DataType::F64)?;
        for tile in region.tiles(&[32, 32, 32, 3]) {
            // At a wall, the difference is that of the first two cells.
            let pairs = |index: Vec<usize>| {
                [0, 1, 2].map(|axis| {
                    let (length, at) = (grid.shape[axis], index[axis]);
                    let upper = if grid.periodic[axis] {
                        at
                    } else {
                        at.max(1).min(length - 1)
                    };
                    [(upper + length - 1) % length, upper].map(|own| {
                        [0, 1, 2].map(|other| if other == axis { own } else { index[other] })
                    })
                })
            };
            let places: Region = tile.ranges().take(3).collect();
            let cells: Vec<_> = places.clone().indices().map(pairs).collect();
            let mut values = vec![[[[0f64; 3]; 2]; 3]; cells.len()];
            b.gather(
                cells.as_flattened().as_flattened(),
                bytemuck::cast_slice_mut(&mut values),
            )?;
            let curl = |own: &Neighbours| {
                current([0, 1, 2].map(|axis| {
                    [0, 1, 2].map(|part| (own[axis][1][part] - own[axis][0][part]) / spacing[axis])
                }))
            };
            let currents: Vec<f64> = values.iter().flat_map(curl).collect();
            let all = View::of(&currents, &[&places.shape[..], &[3]].concat())?;
            output
                .region(&tile.relative_to(region))
                .copy_from(&all.region(&Region::whole(&tile.shape).with_range(3, tile.range(3))));
        }
        Ok(())
    }
}
