//! Tracers. Seeds are rows of t, x, y, z, vx, vy and vz, with NaN for no time.

use std::{num::NonZero, path::PathBuf};

use fieldpack::{
    Array, Point, Result,
    trace::{self, FieldOptions, Fields, Kind, SampleOptions, Seed, Shell, Trace, TraceOptions},
};
use pyo3::prelude::*;

use crate::{
    arrays::{Borrowed, Buffer},
    dataset::Dataset,
    work::{exception, interruptible, released},
};

const KINDS: [Kind; 3] = [Kind::Particles, Kind::GuidingCentres, Kind::FieldLines];

fn rows(seeds: Vec<Seed>) -> Result<Buffer> {
    let row = |seed: &Seed| {
        [seed.time.unwrap_or(f64::NAN)]
            .into_iter()
            .chain(seed.position)
            .chain(seed.velocity)
    };
    Ok(Array::of(
        &seeds.iter().flat_map(row).collect::<Vec<_>>(),
        &[seeds.len(), 7],
    )?
    .into())
}

#[pyfunction]
pub(crate) fn read_seeds(py: Python, path: PathBuf, kind: usize) -> PyResult<Buffer> {
    released(py, || rows(trace::read_seeds(&path, KINDS[kind % 3])?))
}

#[pyfunction]
pub(crate) fn shell_seeds(shell: (f64, f64, f64, usize, u64), mass: f64) -> PyResult<Buffer> {
    let (l, energy, pitch, count, seed) = shell;
    Shell {
        l,
        energy,
        pitch,
        count,
        seed,
    }
    .seeds(mass)
    .and_then(rows)
    .map_err(exception)
}

#[pyfunction]
pub(crate) fn sample_seeds(
    py: Python,
    dataset: &Dataset,
    given: &Bound<PyAny>,
) -> PyResult<Buffer> {
    let options = SampleOptions {
        population: given.get_item("population")?.extract()?,
        count: given.get_item("count")?.extract()?,
        cells: given.get_item("cells")?.extract()?,
        within: given.get_item("within")?.extract()?,
        stride: given.get_item("stride")?.extract()?,
        threshold: given.get_item("threshold")?.extract()?,
        min_speed: given.get_item("min_speed")?.extract()?,
        max_speed: given.get_item("max_speed")?.extract()?,
        subtract_bulk: given.get_item("subtract_bulk")?.extract()?,
        seed: given.get_item("seed")?.extract()?,
    };
    released(py, || rows(trace::sample(&dataset.0, &options)?))
}

#[derive(FromPyObject)]
pub(crate) enum Source<'py> {
    Dataset(PyRef<'py, Dataset>),
    /// E, B, and whether there is a dipole.
    Analytic((Point, Point, bool)),
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Options {
    b: Option<String>,
    e: Option<String>,
    periodic: Option<String>,
    inner_radius: Option<f64>,
    start: Option<f64>,
    end: Option<f64>,
    backward: bool,
    every: Option<f64>,
    step: Option<f64>,
    tolerance: Option<f64>,
    max_steps: Option<u64>,
    mass: Option<f64>,
    charge: Option<f64>,
    output: Option<PathBuf>,
    overwrite: bool,
    threads: Option<NonZero<usize>>,
}

/// Returns the paths, unless they went to an output.
#[pyfunction]
pub(crate) fn run_trace(
    py: Python,
    kind: usize,
    source: Source,
    seeds: Borrowed,
    given: Options,
) -> PyResult<Option<Dataset>> {
    let (inputs, fields) = match source {
        Source::Dataset(dataset) => {
            let periodic = given
                .periodic
                .as_deref()
                .map(FieldOptions::periodic_axes)
                .transpose()
                .map_err(exception)?;
            (
                dataset.0.inputs.clone(),
                Fields::of(
                    &dataset.0,
                    &FieldOptions {
                        magnetic: given.b,
                        electric: given.e,
                        periodic,
                    },
                ),
            )
        }
        Source::Analytic((e, b, dipole)) => (
            Vec::new(),
            Ok(if dipole {
                Fields::dipole(e, b)
            } else {
                Fields::uniform(e, b)
            }),
        ),
    };
    let Options {
        start,
        end,
        backward,
        every,
        step,
        ..
    } = given;
    let usual = TraceOptions::default();
    let (tolerance, max_steps) = (
        given.tolerance.unwrap_or(usual.tolerance),
        given.max_steps.unwrap_or(usual.max_steps),
    );
    let (mass, charge) = (
        given.mass.unwrap_or(usual.mass),
        given.charge.unwrap_or(usual.charge),
    );
    interruptible(py, given.threads, |progress| {
        let mut fields = fields?;
        fields.inner_radius = given.inner_radius.unwrap_or(fields.inner_radius);
        let seed = |&[time, x, y, z, vx, vy, vz]: &[f64; 7]| Seed {
            time: Some(time).filter(|own| !own.is_nan()),
            position: [x, y, z],
            velocity: [vx, vy, vz],
        };
        let seeds: Vec<Seed> = seeds.values()?.iter().map(seed).collect();
        let options = TraceOptions {
            start,
            end,
            backward,
            every,
            step,
            tolerance,
            max_steps,
            mass,
            charge,
        };
        let trace = &mut Trace::new(KINDS[kind % 3], &fields, &seeds, &options)?;
        match &given.output {
            Some(output) => {
                fieldpack::trace_to_file(trace, output, &inputs, given.overwrite, progress)
                    .map(|()| None)
            }
            None => fieldpack::trace_to_dataset(trace, None, progress)
                .map(|paths| Some(Dataset(paths.into()))),
        }
    })
}
