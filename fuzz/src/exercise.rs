//! Asks a dataset for a little of everything, which is quick whatever sizes it claims.

use fieldpack::{Dataset, Field, Interpolation, Region, Result, dataset::Population};

/// Calls `work` on every item, even after a failure, so that one error hides no panic. Returns the
/// first error.
fn try_all<T>(
    items: impl IntoIterator<Item = T>,
    mut work: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let mut outcome = Ok(());
    for item in items {
        let next = work(item);
        outcome = outcome.and(next);
    }
    outcome
}

/// Reads a small box at the start of `field`, and another at its end.
pub fn read_corners(field: &Field) -> Result<()> {
    const SIDE: usize = 6;
    /// With more axes, a box of that side would be large, so one value is read.
    const MAX_RANK: usize = 4;
    let shape = field.shape();
    let side = if shape.len() > MAX_RANK { 1 } else { SIDE };
    let first: Region = shape.iter().map(|&length| 0..length.min(side)).collect();
    let last: Region = shape
        .iter()
        .map(|&length| length.saturating_sub(side)..length)
        .collect();
    try_all([first, last], |region| {
        field.read(&region)?;
        Ok(())
    })
}

/// Describes `dataset`, and reads some of each stored variable and each derived vector.
pub fn read_variables(dataset: &Dataset) -> Result<()> {
    fieldpack::describe(dataset)?;
    let derived = dataset
        .derived
        .iter()
        .filter(|field| field.components() > 1);
    try_all(dataset.fields.iter().chain(derived), read_variable)
}

fn read_variable(field: &Field) -> Result<()> {
    if let Ok(grid) = field.grid() {
        let method = if field.is_categorical() {
            Interpolation::Nearest
        } else {
            Interpolation::Linear
        };
        let diagonal = fieldpack::line(grid.low, grid.high, 3);
        field.at(&diagonal, method)?;
    }
    read_corners(field)
}

/// Reads the first few distributions of each population.
pub fn read_distributions(dataset: &Dataset) -> Result<()> {
    try_all(&dataset.populations, read_population)
}

fn read_population(population: &Population) -> Result<()> {
    const CELLS: usize = 3;
    population.nearest_cell([0.0; 3])?;
    try_all(population.cells()?.iter().take(CELLS), |&cell| {
        let vdf = population.vdf(cell)?;
        vdf.moments();
        read_corners(&vdf.field()?)
    })
}
