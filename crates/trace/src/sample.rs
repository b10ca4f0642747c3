//! Particles drawn from a file's velocity distributions.

use fastrand::Rng;
use fieldpack_dataset::{Dataset, Population};
use fieldpack_runtime::{Result, ensure, parallel};
use glam::DVec3;

use super::{Seed, seeds::MOST_SEEDS};

/// Which particles to draw.
#[derive(Clone, Debug, Default)]
pub struct SampleOptions {
    /// It may be left out where there is one.
    pub population: Option<String>,
    /// From each cell.
    pub count: usize,
    /// The cells. Empty means all that have a distribution.
    pub cells: Vec<u64>,
    /// Only those whose centres are from xmin, ymin, zmin to xmax, ymax, zmax.
    pub within: Option<[f64; 6]>,
    /// Only every so manyth of them.
    pub stride: Option<usize>,
    /// Velocity cells count only above this phase-space density.
    pub threshold: f64,
    /// Only velocity cells at least this far from the bulk velocity.
    pub min_speed: f64,
    /// Only those at most this far.
    pub max_speed: Option<f64>,
    /// Gives velocities relative to the bulk.
    pub subtract_bulk: bool,
    /// Of the random numbers.
    pub seed: u64,
}

/// Draws velocity cells in proportion to their density, and a velocity evenly within each. A
/// particle starts at its cell's centre, and is the same whatever other cells are drawn from.
pub fn sample(dataset: &Dataset, options: &SampleOptions) -> Result<Vec<Seed>> {
    let population = dataset.population(options.population.as_deref())?;
    let all = if options.cells.is_empty() {
        population.cells()?
    } else {
        &options.cells
    };
    let mut cells = all
        .iter()
        .map(|&cell| Ok((cell, population.space.levels.centre(cell)?)))
        .collect::<Result<Vec<_>>>()?;
    cells.retain(|(_, centre)| {
        options.within.is_none_or(|own| {
            (0..3).all(|axis| (own[axis]..=own[axis + 3]).contains(&centre[axis]))
        })
    });
    let cells = cells
        .into_iter()
        .step_by(options.stride.unwrap_or(1).max(1));
    ensure!(
        cells.len().saturating_mul(options.count) <= MOST_SEEDS,
        Usage,
        "{} × {} particles are above the limit of 2^27",
        cells.len(),
        options.count
    );
    let (time, mut seeds) = (dataset.time(), Vec::new());
    let draw = |(cell, position)| Ok((position, velocities(population, cell, options)?));
    parallel::pipeline(cells, draw, |(position, velocities)| {
        seeds.extend(velocities.into_iter().map(|velocity| Seed {
            time,
            position,
            velocity: velocity.into(),
        }));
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

fn velocities(population: &Population, cell: u64, options: &SampleOptions) -> Result<Vec<DVec3>> {
    let vdf = population.vdf(cell)?;
    let (grid, bulk, mut total) = (vdf.mesh.grid, DVec3::from(vdf.moments().velocity), 0.0);
    let centres = vdf
        .blocks
        .ids
        .iter()
        .flat_map(|&block| vdf.mesh.cells_of(block))
        .map(|own| DVec3::from(grid.centre(own)));
    let speeds = options.min_speed..=options.max_speed.unwrap_or(f64::INFINITY);
    let counts = |(centre, f): &(DVec3, f64)| {
        f.is_finite() && *f > options.threshold.max(0.0) && speeds.contains(&centre.distance(bulk))
    };
    let cumulate = |(centre, f)| {
        total += f;
        (centre, total)
    };
    let table: Vec<(DVec3, f64)> = centres
        .zip(vdf.blocks.values.to_f64())
        .filter(counts)
        .map(cumulate)
        .collect();
    // Forking mixes the seed, so that neighbouring seeds and cells do not share their numbers.
    let mut rng = Rng::with_seed(Rng::with_seed(options.seed).u64(..) ^ cell).fork();
    let origin = if options.subtract_bulk {
        bulk
    } else {
        DVec3::ZERO
    };
    let draw = |_| {
        let wanted = rng.f64() * total;
        let (centre, _) = table.get(table.partition_point(|own| own.1 < wanted))?;
        Some(
            centre
                + (DVec3::new(rng.f64(), rng.f64(), rng.f64()) - 0.5) * DVec3::from(grid.spacing())
                - origin,
        )
    };
    Ok((0..options.count).filter_map(draw).collect())
}
