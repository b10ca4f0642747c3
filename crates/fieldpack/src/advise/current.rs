//! How much error a magnetic field can take before its curl, the current, is spoilt.
//!
//! Keeping the gradient does not keep the current. Near a dipole, or in any field that is nearly
//! potential, the curl is a tiny part of the gradient.

use std::sync::Arc;

use fieldpack_dataset::{Dataset, Field, Grid, Interpolation, Placement, Point, Staggering};
use fieldpack_runtime::{ErrorKind, Result};

use crate::form::PlannedField;

/// The cells that are looked at in each step.
const SAMPLED_CELLS: usize = 400;
/// Multiples of this, without their whole parts, spread evenly and follow no row of a grid.
const GOLDEN_RATIO: f64 = 1.618_033_988_749_895;

/// The RMS error of the components at which the error of the curl is as large as the median curl.
///
/// It is `None` unless `planned` is a magnetic field on a mesh, with some current.
pub(super) fn error_that_hides_current(
    planned: &PlannedField,
    steps: &[Arc<Dataset>],
) -> Result<Option<f64>> {
    let mut errors = Vec::new();
    for step in steps {
        let field = planned.in_step(step)?;
        if field.units() != Some("T") || field.mesh.is_none() || field.components() != 3 {
            return Ok(None);
        }
        match errors_that_hide_curls(&field) {
            Ok(found) => errors.extend(found),
            // It has no derivatives, as where it was cropped to one layer.
            Err(cause) if matches!(cause.kind(), ErrorKind::Usage | ErrorKind::Unsupported) => {}
            Err(cause) => return Err(cause),
        }
    }
    errors.retain(|&error| error > 0.0);
    errors.sort_by(f64::total_cmp);
    Ok(errors.get(errors.len() / 2).copied())
}

/// For each cell of a sample, the RMS error of the components that makes its curl wrong by 100%.
fn errors_that_hide_curls(field: &Field) -> Result<Vec<f64>> {
    // Each of the curl's three components is a sum of four values over a distance, so independent
    // errors grow by √12. The distance is one cell between faces, and two between centres.
    let cells_apart = match field.staggering() {
        Staggering::Face | Staggering::Edge => 1.0,
        _ => 2.0,
    };
    let growth = 12f64.sqrt() / cells_apart;

    let cells = sampled_cells(field)?;
    let centres: Vec<Point> = cells.iter().map(|cell| cell.centre).collect();
    let curls = field.curl(None)?.magnitude()?;
    let curls = curls.at(&centres, Interpolation::Nearest)?.to_f64();
    let error_for = |(curl, cell): (f64, Cell)| curl * cell.width / growth;
    Ok(curls.into_iter().zip(cells).map(error_for).collect())
}

struct Cell {
    centre: Point,
    /// Its shortest side.
    width: f64,
}

fn sampled_cells(field: &Field) -> Result<Vec<Cell>> {
    let spread = |count: usize| {
        let index = move |number: usize| (number as f64 * GOLDEN_RATIO).fract() * count as f64;
        (1..=SAMPLED_CELLS).map(move |number| index(number) as usize)
    };
    let describe = |grid: Grid, cell| Cell {
        centre: grid.centre(cell),
        width: grid.spacing().into_iter().fold(f64::INFINITY, f64::min),
    };

    let mut cells = Vec::new();
    if let Placement::Refined(variable) = field.placement() {
        let levels = variable.mesh.levels;
        let leaves = variable.mesh.leaves()?;
        for index in spread(leaves.len()) {
            let leaf = levels.locate(leaves[index])?;
            cells.push(describe(levels.grid(leaf.level), leaf.cell));
        }
    } else {
        let grid = field.grid()?;
        let [_, ny, nz] = grid.shape;
        for index in spread(grid.cell_count()) {
            cells.push(describe(
                grid,
                [index / (ny * nz), index / nz % ny, index % nz],
            ));
        }
    }
    Ok(cells)
}
