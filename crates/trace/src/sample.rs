//! Draws particles from a file's velocity distributions.

use fastrand::Rng;
use fieldpack_dataset::{Dataset, Point, Population, Vdf};
use fieldpack_runtime::{Result, ensure, parallel};
use glam::DVec3;

use crate::seeds::{MAX_SEEDS, Seed};

/// Which particles to draw.
#[derive(Clone, Debug, Default)]
pub struct SampleOptions {
    /// The population's name. It may be left out where there is only one.
    pub population: Option<String>,
    /// The number of particles from each cell.
    pub count: usize,
    /// The IDs of the cells to draw from. Empty means all that have a distribution.
    pub cells: Vec<u64>,
    /// Keeps only the cells whose centres are in `[xmin, ymin, zmin, xmax, ymax, zmax]`.
    pub within: Option<[f64; 6]>,
    /// Keeps only every nth of the remaining cells.
    pub stride: Option<usize>,
    /// Velocity cells count only above this phase-space density, in s³/m⁶.
    pub threshold: f64,
    /// Velocity cells count only at least this far from the bulk velocity, in m/s.
    pub min_speed: f64,
    /// Velocity cells count only at most this far from the bulk velocity, in m/s.
    pub max_speed: Option<f64>,
    /// Gives velocities relative to the bulk velocity.
    pub subtract_bulk: bool,
    /// The seed of the random numbers.
    pub seed: u64,
}

/// Draws velocity cells in proportion to their density, and a velocity evenly within each.
///
/// A particle starts at its spatial cell's centre. A cell's particles are the same whatever other
/// cells are drawn from.
pub fn sample(dataset: &Dataset, options: &SampleOptions) -> Result<Vec<Seed>> {
    let population = dataset.population(options.population.as_deref())?;
    let cells = chosen_cells(population, options)?;
    ensure!(
        cells.len().saturating_mul(options.count) <= MAX_SEEDS,
        Usage,
        "{} × {} particles are above the limit of 2^27",
        cells.len(),
        options.count
    );
    let time = dataset.time();
    let draw_from = |cell: SpatialCell| {
        let velocities = draw_velocities(&population.vdf(cell.id)?, cell.id, options);
        let position = cell.centre;
        Ok(velocities.into_iter().map(move |velocity| Seed {
            time,
            position,
            velocity,
        }))
    };
    let mut seeds = Vec::new();
    parallel::pipeline(cells.into_iter(), draw_from, |seeds_of_cell| {
        seeds.extend(seeds_of_cell);
        Ok(())
    })?;
    ensure!(
        !seeds.is_empty(),
        Usage,
        "{}: no {} distribution has anything within those limits",
        dataset.name,
        population.name
    );
    Ok(seeds)
}

struct SpatialCell {
    id: u64,
    centre: Point,
}

fn chosen_cells(population: &Population, options: &SampleOptions) -> Result<Vec<SpatialCell>> {
    let ids = if options.cells.is_empty() {
        population.cells()?
    } else {
        &options.cells
    };
    let mut cells = Vec::new();
    for &id in ids {
        let centre = population.space.levels.centre(id)?;
        if options
            .within
            .is_none_or(|extent| is_within(centre, extent))
        {
            cells.push(SpatialCell { id, centre });
        }
    }
    let stride = options.stride.unwrap_or(1).max(1);
    Ok(cells.into_iter().step_by(stride).collect())
}

fn is_within(point: Point, extent: [f64; 6]) -> bool {
    (0..3).all(|axis| (extent[axis]..=extent[axis + 3]).contains(&point[axis]))
}

/// A velocity cell that may be drawn.
struct Candidate {
    centre: DVec3,
    /// The sum of f over this candidate and those before it.
    cumulative_density: f64,
}

fn candidates(vdf: &Vdf, bulk_velocity: DVec3, options: &SampleOptions) -> Vec<Candidate> {
    let min_density = options.threshold.max(0.0);
    let speeds = options.min_speed..=options.max_speed.unwrap_or(f64::INFINITY);
    let cells = vdf
        .blocks
        .ids
        .iter()
        .flat_map(|&block| vdf.mesh.cells_of(block));

    let mut candidates = Vec::new();
    let mut cumulative_density = 0.0;
    for (cell, density) in cells.zip(vdf.blocks.values.to_f64()) {
        let centre = DVec3::from(vdf.mesh.grid.centre(cell));
        let is_dense = density.is_finite() && density > min_density;
        if is_dense && speeds.contains(&centre.distance(bulk_velocity)) {
            cumulative_density += density;
            candidates.push(Candidate {
                centre,
                cumulative_density,
            });
        }
    }
    candidates
}

/// Draws from the distribution of the spatial cell `id`, unless none of it is within the limits.
fn draw_velocities(vdf: &Vdf, id: u64, options: &SampleOptions) -> Vec<Point> {
    let bulk_velocity = DVec3::from(vdf.moments().velocity);
    let candidates = candidates(vdf, bulk_velocity, options);
    let Some(last) = candidates.last() else {
        return Vec::new();
    };
    let spacing = DVec3::from(vdf.mesh.grid.spacing());
    let origin = if options.subtract_bulk {
        bulk_velocity
    } else {
        DVec3::ZERO
    };
    // Forking mixes the seed, so that neighbouring seeds and cells do not share their numbers.
    let mut rng = Rng::with_seed(Rng::with_seed(options.seed).u64(..) ^ id).fork();

    let mut velocities = Vec::with_capacity(options.count);
    for _ in 0..options.count {
        // This is at most the last candidate's sum, so the search always finds one.
        let drawn = rng.f64() * last.cumulative_density;
        let index = candidates.partition_point(|candidate| candidate.cumulative_density < drawn);
        let offset = (DVec3::new(rng.f64(), rng.f64(), rng.f64()) - 0.5) * spacing;
        velocities.push((candidates[index].centre + offset - origin).into());
    }
    velocities
}

#[cfg(test)]
mod tests {
    use fieldpack_array::Array;
    use fieldpack_dataset::{Blocks, VelocityMesh};

    use super::*;

    const COUNT: usize = 20_000;

    /// Four unit cells in a row, from vx = 0 on. Their bulk velocity has vx = 2.5.
    fn vdf() -> Vdf {
        let blocks = Blocks {
            ids: vec![0, 1, 2, 3],
            values: Array::vector(&[1f32, 0.0, 3.0, 2.0]),
        };
        Vdf {
            mesh: VelocityMesh::new([4, 1, 1], 1, [0.0, 0.0, 0.0, 4.0, 1.0, 1.0]).unwrap(),
            mass: None,
            blocks: blocks.into(),
        }
    }

    fn options() -> SampleOptions {
        SampleOptions {
            count: COUNT,
            ..SampleOptions::default()
        }
    }

    /// Checks the fraction of the particles that is in each velocity cell.
    #[track_caller]
    fn assert_shares(options: &SampleOptions, expected: [f64; 4]) {
        let mut shares = [0.0; 4];
        for [vx, ..] in draw_velocities(&vdf(), 1, options) {
            shares[vx as usize] += 1.0 / COUNT as f64;
        }
        let is_near = |cell: usize| (shares[cell] - expected[cell]).abs() <= 0.05 * expected[cell];
        assert!((0..4).all(is_near), "{shares:?} is not {expected:?}");
    }

    #[test]
    fn cells_are_drawn_in_proportion_to_their_density_within_the_limits() {
        assert_shares(&options(), [1.0 / 6.0, 0.0, 0.5, 1.0 / 3.0]);
        assert_shares(
            &SampleOptions {
                threshold: 1.0,
                ..options()
            },
            [0.0, 0.0, 0.6, 0.4],
        );
        assert_shares(
            &SampleOptions {
                min_speed: 0.5,
                ..options()
            },
            [1.0 / 3.0, 0.0, 0.0, 2.0 / 3.0],
        );
        assert_shares(
            &SampleOptions {
                max_speed: Some(0.5),
                ..options()
            },
            [0.0, 0.0, 1.0, 0.0],
        );
        assert_shares(
            &SampleOptions {
                threshold: 3.0,
                ..options()
            },
            [0.0; 4],
        );
    }

    #[test]
    fn without_the_bulk_velocity_the_mean_is_zero() {
        let velocities = draw_velocities(
            &vdf(),
            1,
            &SampleOptions {
                subtract_bulk: true,
                ..options()
            },
        );
        let sum: DVec3 = velocities.into_iter().map(DVec3::from).sum();
        assert!(sum.length() / (COUNT as f64) < 0.03);
    }

    #[test]
    fn each_cell_and_each_seed_has_its_own_numbers() {
        let draw = |id, seed| {
            draw_velocities(
                &vdf(),
                id,
                &SampleOptions {
                    count: 3,
                    seed,
                    ..options()
                },
            )
        };
        assert_eq!(draw(1, 0), draw(1, 0));
        assert_ne!(draw(1, 0), draw(2, 0));
        assert_ne!(draw(1, 0), draw(0, 1));
    }
}
