//! Packing and verifying. Results cross as JSON.

use std::{num::NonZero, path::PathBuf};

use fieldpack::{PackOptions, Packed, Result, Share, VerifyOptions, WriteOptions};
use pyo3::prelude::*;
use serde_json::json;

use crate::{
    dataset::Dataset,
    work::{exception, interruptible, released},
};

/// Settings are spelt as on the command line.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Options {
    bound: String,
    bounds: Vec<(String, String)>,
    variables: Vec<String>,
    skip: Vec<String>,
    fill_values: Vec<f64>,
    chunks: Option<Vec<usize>>,
    codec: String,
    order: String,
    endian: Option<String>,
    store_as: Option<String>,
    shards: bool,
    overwrite: bool,
    resume: bool,
    threads: Option<NonZero<usize>>,
}

impl Options {
    fn parse(self) -> Result<PackOptions> {
        let Self {
            variables,
            skip,
            fill_values,
            chunks,
            overwrite,
            resume,
            ..
        } = self;
        let write = WriteOptions {
            codec: self.codec.parse()?,
            order: self.order.parse()?,
            endian: self.endian.map(|name| name.parse()).transpose()?,
            no_shards: !self.shards,
            sub_byte: self.store_as.map(|name| name.parse()).transpose()?,
        };
        let bounds = self
            .bounds
            .into_iter()
            .map(|(name, bound)| Ok((name, bound.parse()?)))
            .collect::<Result<_>>()?;
        Ok(PackOptions {
            bound: self.bound.parse()?,
            bounds,
            variables,
            skip,
            fill_values,
            chunks,
            write,
            overwrite,
            resume,
            threads: self.threads,
        })
    }
}

fn report(packed: Packed) -> String {
    let variables = packed.variables.iter().map(|own| json!({"name": own.name, "raw_bytes": own.raw_bytes, "codecs": own.codecs, "record": own.record}));
    json!({"variables": variables.collect::<Vec<_>>(), "source_bytes": packed.source_bytes(), "stored_bytes": packed.stored_bytes, "left_out": packed.left_out, "warnings": packed.warnings}).to_string()
}

#[pyfunction]
pub(crate) fn pack(
    py: Python,
    dataset: &Dataset,
    output: PathBuf,
    options: Options,
) -> PyResult<String> {
    interruptible(py, options.threads, |progress| {
        fieldpack::pack(&dataset.0, output, &options.parse()?, progress).map(report)
    })
}

#[pyclass(frozen, module = "fieldpack._native")]
pub(crate) struct SharedPack(fieldpack::SharedPack, Option<NonZero<usize>>);

#[pymethods]
impl SharedPack {
    #[new]
    fn begin(py: Python, dataset: &Dataset, output: PathBuf, options: Options) -> PyResult<Self> {
        let threads = options.threads;
        released(py, || {
            Ok(Self(
                fieldpack::SharedPack::begin(&dataset.0, output, &options.parse()?)?,
                threads,
            ))
        })
    }

    fn share(&self, py: Python) -> PyResult<(PathBuf, String)> {
        let share = interruptible(py, self.1, |progress| self.0.share(progress))?;
        Ok((share.folder, share.settled))
    }

    /// The first step of each task, and the one after its last.
    fn tasks(&self, count: usize) -> Vec<(usize, usize)> {
        self.0
            .tasks(count)
            .into_iter()
            .map(|steps| (steps.start, steps.end))
            .collect()
    }

    fn adopt(&self, journal: &str) -> PyResult<()> {
        self.0.adopt(journal).map_err(exception)
    }

    fn finish(&self, py: Python) -> PyResult<String> {
        interruptible(py, self.1, |progress| self.0.finish(progress).map(report))
    }
}

#[pyfunction]
pub(crate) fn pack_steps(
    py: Python,
    dataset: &Dataset,
    options: Options,
    shared: (PathBuf, String),
    start: usize,
    stop: usize,
) -> PyResult<String> {
    let (folder, settled) = shared;
    let share = Share { folder, settled };
    interruptible(py, options.threads, |_| {
        fieldpack::pack_steps(&dataset.0, &options.parse()?, &share, start..stop)
    })
}

/// The largest error of each variable that was compared, and the warnings.
type Verdict = (Vec<(String, f64)>, Vec<String>);

#[pyfunction]
pub(crate) fn verify(
    py: Python,
    store: PathBuf,
    source: Option<&Dataset>,
    variables: Vec<String>,
    skip: Vec<String>,
    threads: Option<NonZero<usize>>,
) -> PyResult<Verdict> {
    let options = VerifyOptions {
        variables,
        skip,
        threads,
    };
    let verified = interruptible(py, threads, |progress| {
        fieldpack::verify_with(store, source.map(|source| &*source.0), &options, progress)
    })?;
    let errors = verified
        .compared
        .into_iter()
        .map(|own| (own.name, own.errors.absolute));
    let mut warnings = verified.warnings;
    if verified.missing_chunks > 0 {
        warnings.push(format!(
            "missing chunks, which read as fill: {}",
            verified.missing_chunks
        ));
    }
    Ok((errors.collect(), warnings))
}
