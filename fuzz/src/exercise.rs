//! Asks a dataset for a little of everything, which is quick whatever sizes it claims.

use std::num::NonZero;

use fieldpack::{
    Array, Dataset, Field, Interpolation, PackOptions, Region, Result, UnpackOptions,
    VerifyOptions, dataset::Population, silent,
};

use crate::scratch;

/// Values of so many bytes are quick to read whole.
const SMALL_BYTES: u64 = 64 << 10;

/// Calls `work` on every item, even after a failure, so that one error hides no panic. Returns the
/// first error.
pub fn try_all<T>(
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

/// Reads a small box at the start of `field`, and another at its end. A small field is also read
/// whole, and must have the same values there.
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
    let mut whole = None;
    if field.byte_size() <= SMALL_BYTES && first != last {
        whole = field.read_all().ok();
    }
    try_all([first, last], |region| {
        let corner = field.read(&region)?;
        if let Some(whole) = &whole {
            let mut expected = Array::zeros(field.data_type(), &region.shape)?;
            expected.view_mut().copy_from(&whole.view().region(&region));
            assert!(corner.bytes() == expected.bytes(), "{}", field.name);
        }
        Ok(())
    })
}

/// Reads some of everything in `dataset`, and in its last step if it is a series.
pub fn read_steps(dataset: &Dataset) -> Result<()> {
    let of_all_steps = read_variables(dataset);
    if dataset.series.is_none() {
        return of_all_steps.and(read_distributions(dataset));
    }
    let last_step = dataset.step(dataset.step_count() - 1)?;
    of_all_steps.and(read_steps(&last_step))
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

/// Whether all variables of `dataset`, and the coordinates of its grids, are quick to read whole.
pub fn is_small(dataset: &Dataset) -> bool {
    let spaces = dataset.meshes.keys().flat_map(|name| dataset.grid(name));
    let velocities = dataset.populations.iter().map(|kind| kind.mesh.grid);
    let mut lengths = spaces.chain(velocities).flat_map(|grid| grid.shape);
    let mut fields = dataset.fields.iter();
    fields.all(|field| field.byte_size() <= SMALL_BYTES)
        && lengths.all(|length| length as u64 <= SMALL_BYTES)
}

/// Writing takes long, so of small datasets one in 16 is packed, and one in 16 goes to each format
/// of export. The `input` decides, so that a fault repeats.
pub fn sometimes_write(dataset: &Dataset, input: &[u8]) {
    let checksum = input.iter().fold(0, |checksum, byte| checksum ^ byte);
    // A sound input may well not suit a format, so a refusal says nothing of it.
    _ = match checksum % 16 {
        _ if !is_small(dataset) => Ok(()),
        // `verify` names what a reader has left out, such as a link.
        0 if dataset.omissions.is_empty() => pack_and_verify(dataset, PackOptions::default()),
        1 => export(dataset, "exported.nc"),
        2 => export(dataset, "exported.vlsv"),
        3 => export(dataset, "exported.vtu"),
        _ => Ok(()),
    };
}

/// Exports use what readers have only noted, such as the types of attributes and of tables.
fn export(dataset: &Dataset, file_name: &str) -> Result<()> {
    let options = UnpackOptions {
        step: dataset.series.is_some().then_some(0),
        overwrite: true,
        threads: NonZero::new(1),
        ..UnpackOptions::default()
    };
    fieldpack::unpack_dataset(dataset, scratch::path(file_name), &options, &mut silent)?;
    Ok(())
}

/// `pack` may refuse a dataset, but a store that it has made must have lost nothing.
pub fn pack_and_verify(dataset: &Dataset, options: PackOptions) -> Result<()> {
    let store = scratch::path("packed.zarr");
    let options = PackOptions {
        overwrite: true,
        append: false,
        resume: false,
        threads: NonZero::new(1),
        ..options
    };
    fieldpack::pack(dataset, &store, &options, &mut silent)?;

    let options = VerifyOptions {
        variables: options.variables,
        skip: options.skip,
        region: options.region,
        threads: options.threads,
        stats: false,
    };
    fieldpack::verify_with(&store, Some(dataset), &options, &mut silent).unwrap();
    Ok(())
}
