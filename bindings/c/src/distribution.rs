//! Velocity distributions. A population's name may be null where there is only one.

use std::{ffi::c_char, ops::Deref};

use fieldpack::{Point, dataset::Vdf, support::bail};

use crate::{
    boundary::{
        copy_out, copy_text, fp_status, given, hand_over, optional_text, slice, status, trusted,
    },
    dataset::fp_dataset,
    field::fp_field,
    types::{fp_grid, fp_method, resampling},
};

/// The phase-space density in one cell.
pub struct fp_vdf(Vdf);

impl Deref for fp_vdf {
    type Target = Vdf;

    fn deref(&self) -> &Vdf {
        &self.0
    }
}

/// The integrals of a distribution, in SI units.
#[repr(C)]
pub struct fp_moments {
    /// The number density.
    pub density: f64,
    /// The bulk velocity.
    pub velocity: [f64; 3],
    /// The pressure tensor, or NaN if the file does not give the particles' mass.
    pub pressure: [[f64; 3]; 3],
}

/// The number of populations, and 0 for null.
#[unsafe(no_mangle)]
pub extern "C" fn fp_population_count(dataset: Option<&fp_dataset>) -> usize {
    dataset.map_or(0, |dataset| dataset.populations.len())
}

/// The name of a population.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_population_name(
    dataset: Option<&fp_dataset>,
    index: usize,
    name: *mut c_char,
    capacity: usize,
    size: Option<&mut usize>,
) -> fp_status {
    trusted!({
        let Some(population) = given(dataset)?.populations.get(index) else {
            bail!(OutOfRange, "there is no population number {index}");
        };
        copy_text(&population.name, name, capacity, size)
    })
}

/// A population's velocity cells, and the cells along the edge of a block. Its name, here and
/// below, may be null where there is only one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_velocity_mesh(
    dataset: Option<&fp_dataset>,
    population: *const c_char,
    grid: Option<&mut fp_grid>,
    block_width: Option<&mut usize>,
) -> fp_status {
    trusted!({
        let first_step = given(dataset)?.step(0)?;
        let mesh = first_step.population(optional_text(population)?)?.mesh;
        *given(grid)? = fp_grid::of(mesh.grid);
        *given(block_width)? = mesh.block_width;
        Ok(())
    })
}

/// The cells that have a distribution, ascending.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_vdf_cells(
    dataset: Option<&fp_dataset>,
    population: *const c_char,
    ids: *mut u64,
    capacity: usize,
    count: Option<&mut usize>,
) -> fp_status {
    trusted!({
        let population = given(dataset)?.population(optional_text(population)?)?;
        copy_out(population.cells()?, ids, capacity, count)
    })
}

/// The cell with a distribution that is nearest to the three coordinates at `point`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_vdf_nearest_cell(
    dataset: Option<&fp_dataset>,
    population: *const c_char,
    point: *const f64,
    id: Option<&mut u64>,
) -> fp_status {
    trusted!({
        let population = given(dataset)?.population(optional_text(population)?)?;
        let points: &[Point] = slice(point.cast(), 1)?;
        *given(id)? = population.nearest_cell(points[0])?;
        Ok(())
    })
}

/// Reads the distribution of a cell.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_vdf_open(
    dataset: Option<&fp_dataset>,
    population: *const c_char,
    cell: u64,
    vdf: Option<&mut *mut fp_vdf>,
) -> fp_status {
    trusted!({
        hand_over(vdf, || {
            let population = optional_text(population)?;
            given(dataset)?.vdf(cell, population).map(fp_vdf)
        })
    })
}

/// Closes a distribution. Null is allowed.
#[unsafe(no_mangle)]
pub extern "C" fn fp_vdf_close(vdf: Option<Box<fp_vdf>>) {
    drop(vdf);
}

/// The dense values, indexed [vx][vy][vz]: on `target`, or on their own mesh if that is null.
#[unsafe(no_mangle)]
pub extern "C" fn fp_vdf_field(
    vdf: Option<&fp_vdf>,
    target: Option<&fp_grid>,
    method: fp_method,
    field: Option<&mut *mut fp_field>,
) -> fp_status {
    status(|| {
        hand_over(field, || {
            let vdf = given(vdf)?;
            let dense = match target {
                Some(target) => vdf.resampled(target.checked()?, resampling(method)?)?,
                None => vdf.field()?,
            };
            Ok(fp_field(dense))
        })
    })
}

/// The IDs of the stored velocity cells, ascending, and their values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn fp_vdf_sparse(
    vdf: Option<&fp_vdf>,
    ids: *mut u64,
    values: *mut f64,
    capacity: usize,
    count: Option<&mut usize>,
) -> fp_status {
    trusted!({
        let (stored_ids, stored_values) = given(vdf)?.sparse();
        copy_out(&stored_ids, ids, capacity, count)?;
        copy_out(&stored_values.to_f64(), values, capacity, None)
    })
}

/// Its density, velocity and pressure.
#[unsafe(no_mangle)]
pub extern "C" fn fp_vdf_moments(
    vdf: Option<&fp_vdf>,
    moments: Option<&mut fp_moments>,
) -> fp_status {
    status(|| {
        let integrals = given(vdf)?.moments();
        *given(moments)? = fp_moments {
            density: integrals.density,
            velocity: integrals.velocity,
            pressure: integrals.pressure.unwrap_or([[f64::NAN; 3]; 3]),
        };
        Ok(())
    })
}
