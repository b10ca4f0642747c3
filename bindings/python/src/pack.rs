//! Packing, verifying and unpacking. Options arrive as [settings](fieldpack::options).

use std::path::PathBuf;

use fieldpack::{PackOptions, UnpackOptions, VerifyOptions, options::Options, with_threads};
use pyo3::prelude::*;

use crate::{
    dataset::Dataset,
    work::{exception, interruptible, released},
};

/// What `pack` did.
#[pyclass(frozen, get_all, module = "fieldpack._native")]
pub(crate) struct Packed {
    variables: Vec<PackedVariable>,
    source_bytes: u64,
    stored_bytes: u64,
    predictive_bytes: Option<u64>,
    left_out: Vec<String>,
    warnings: Vec<String>,
    added_steps: Option<usize>,
}

#[derive(Clone)]
#[pyclass(frozen, get_all, module = "fieldpack._native")]
pub(crate) struct PackedVariable {
    name: String,
    bound: String,
    max_error: f64,
    codecs: Vec<&'static str>,
    raw_bytes: u64,
    stored_bytes: u64,
}

impl From<fieldpack::Packed> for Packed {
    fn from(packed: fieldpack::Packed) -> Self {
        Self {
            source_bytes: packed.source_bytes(),
            stored_bytes: packed.stored_bytes,
            variables: packed.variables.into_iter().map(Into::into).collect(),
            predictive_bytes: packed.predictive_bytes,
            left_out: packed.left_out,
            added_steps: packed.appended.map(|appended| appended.added),
            warnings: packed.warnings,
        }
    }
}

impl From<fieldpack::report::PackedVariable> for PackedVariable {
    fn from(variable: fieldpack::report::PackedVariable) -> Self {
        Self {
            name: variable.name,
            bound: variable.record.bound,
            max_error: variable.record.max_error,
            codecs: variable.codecs,
            raw_bytes: variable.raw_bytes,
            stored_bytes: variable.record.stored_bytes,
        }
    }
}

#[pyfunction]
pub(crate) fn pack(
    py: Python,
    dataset: &Dataset,
    output: PathBuf,
    settings: Vec<String>,
) -> PyResult<Packed> {
    interruptible(py, None, |progress| {
        let options = PackOptions::from_settings(settings)?;
        fieldpack::pack(&dataset.inner, output, &options, progress).map(Packed::from)
    })
}

/// Returns the warnings.
#[pyfunction]
pub(crate) fn unpack(
    py: Python,
    dataset: &Dataset,
    output: PathBuf,
    settings: Vec<String>,
) -> PyResult<Vec<String>> {
    interruptible(py, None, |progress| {
        let options = UnpackOptions::from_settings(settings)?;
        Ok(fieldpack::unpack_dataset(&dataset.inner, output, &options, progress)?.warnings)
    })
}

/// See [`fieldpack::cluster::SharedPack`].
#[pyclass(frozen, module = "fieldpack._native")]
pub(crate) struct SharedPack {
    inner: fieldpack::cluster::SharedPack,
    options: PackOptions,
}

/// A [`fieldpack::cluster::Share`] as a dictionary, which Dask can send to its workers.
#[derive(FromPyObject, IntoPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Share {
    folder: PathBuf,
    settled: String,
}

#[pymethods]
impl SharedPack {
    #[new]
    fn begin(
        py: Python,
        dataset: &Dataset,
        output: PathBuf,
        settings: Vec<String>,
    ) -> PyResult<Self> {
        released(py, || {
            let options = PackOptions::from_settings(settings)?;
            let inner = fieldpack::cluster::SharedPack::begin(&dataset.inner, output, &options)?;
            Ok(Self { inner, options })
        })
    }

    fn share(&self, py: Python) -> PyResult<Share> {
        let threads = self.options.threads;
        let share = interruptible(py, threads, |progress| self.inner.share(progress))?;
        Ok(Share {
            folder: share.folder,
            settled: share.settled,
        })
    }

    /// The first step of each task, and the one after its last.
    fn tasks(&self, count: usize) -> Vec<(usize, usize)> {
        let tasks = self.inner.tasks(count);
        tasks.iter().map(|steps| (steps.start, steps.end)).collect()
    }

    /// Whether a task can open only the files of its own steps.
    fn suits_any_steps(&self) -> bool {
        self.options.suits_any_steps()
    }

    fn adopt(&self, journal: &str) -> PyResult<()> {
        self.inner.adopt(journal).map_err(exception)
    }

    fn finish(&self, py: Python) -> PyResult<Packed> {
        let threads = self.options.threads;
        interruptible(py, threads, |progress| self.inner.finish(progress)).map(Packed::from)
    }
}

#[pyfunction]
pub(crate) fn pack_steps(
    py: Python,
    dataset: &Dataset,
    settings: Vec<String>,
    share: Share,
    start: usize,
    stop: usize,
) -> PyResult<String> {
    let share = fieldpack::cluster::Share {
        folder: share.folder,
        settled: share.settled,
    };
    released(py, || {
        let options = PackOptions::from_settings(settings)?;
        with_threads(options.threads, || {
            fieldpack::cluster::pack_steps(&dataset.inner, &options, &share, start..stop)
        })
    })
}

/// A [`fieldpack::report::ErrorStats`] as a dictionary.
#[derive(Clone, IntoPyObject)]
pub(crate) struct ErrorStats {
    max_error: f64,
    rms_error: f64,
    bias: f64,
    gradient_rms: f64,
    gradient_median: f64,
    gradient_p90: f64,
}

impl From<fieldpack::report::ErrorStats> for ErrorStats {
    fn from(stats: fieldpack::report::ErrorStats) -> Self {
        Self {
            max_error: stats.max_error,
            rms_error: stats.rms_error,
            bias: stats.bias,
            gradient_rms: stats.gradient_rms,
            gradient_median: stats.gradient_median,
            gradient_p90: stats.gradient_p90,
        }
    }
}

/// What `verify` found, if it found no fault.
#[pyclass(frozen, get_all, module = "fieldpack._native")]
pub(crate) struct Verified {
    /// The largest error of each variable that was compared, by its name.
    errors: Vec<(String, f64)>,
    /// It is empty unless it was asked for.
    stats: Vec<(String, ErrorStats)>,
    missing_chunks: u64,
    warnings: Vec<String>,
}

#[pyfunction]
pub(crate) fn verify(
    py: Python,
    store: PathBuf,
    source: Option<&Dataset>,
    settings: Vec<String>,
) -> PyResult<Verified> {
    let source = source.map(|source| &*source.inner);
    let verified = interruptible(py, None, |progress| {
        let options = VerifyOptions::from_settings(settings)?;
        fieldpack::verify_with(store, source, &options, progress)
    })?;
    let mut errors = Vec::new();
    let mut stats = Vec::new();
    for variable in verified.compared {
        if let Some(of_variable) = variable.stats {
            stats.push((variable.name.clone(), of_variable.into()));
        }
        errors.push((variable.name, variable.errors.absolute));
    }
    Ok(Verified {
        errors,
        stats,
        missing_chunks: verified.missing_chunks,
        warnings: verified.warnings,
    })
}
