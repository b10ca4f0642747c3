//! Finds a bound for each variable, by trying some on a sample.
//!
//! [`Estimator`] says what a pack would make of a variable under one bound and codec. [`search`]
//! decides which bounds to try and which to choose, and [`report`] has the outcome.

mod current;
mod options;
mod report;
mod search;

use std::{io::Write, path::Path};

use fieldpack_bound::Bound;
use fieldpack_dataset::Dataset;
use fieldpack_runtime::{
    Context, NewFile, OutputRequest, Progress, Result, counting, ensure, parallel,
};
use fieldpack_zarr::Codec;
pub use options::AdviseOptions;
pub use report::{Advice, AdvisedVariable, Candidate};

use crate::{bounds_file, pack::Estimator};

/// The codecs with which each chosen bound is shown too.
const COMPARED_CODECS: &[Codec] = &[
    // The default.
    Codec::Auto,
    // The best that stock readers can decode.
    Codec::Smallest,
    // The smallest of all.
    Codec::Predictive,
];

/// Estimates the size and the errors of each variable under some bounds, and chooses one.
///
/// The choice is the smallest that keeps the median error of the gradient within
/// [`AdviseOptions::gradient_error`], and for a magnetic field that of the current too. About a
/// million values of each variable are looked at, in up to three steps.
///
/// ```
/// use fieldpack::{AdviseOptions, Array, Dataset, Field, PackOptions, silent};
///
/// let values: Vec<f32> = (0..64 * 64).map(|index| (index as f32 / 100.0).sin()).collect();
/// let field = Field::from_array("height", Array::of(&values, &[64, 64])?);
/// let source = Dataset::of("waves", "memory", field);
///
/// let advice = fieldpack::advise(&source, &AdviseOptions::default(), &mut silent)?;
/// assert!(advice.variables[0].choice.stats.gradient_median <= 0.01);
///
/// # let folder = tempfile::tempdir()?;
/// # let store = folder.path().join("waves.zarr");
/// let options = PackOptions { bounds: advice.bounds(), ..PackOptions::default() };
/// fieldpack::pack(&source, &store, &options, &mut silent)?;
/// # Ok::<(), fieldpack::Error>(())
/// ```
pub fn advise(dataset: &Dataset, options: &AdviseOptions, progress: Progress) -> Result<Advice> {
    let share = options.gradient_error;
    ensure!(
        (0.0..1.0).contains(&share),
        Usage,
        "--gradient-error is a share below 1, such as 0.01, and not {share}"
    );
    for bound in &options.candidates {
        options.for_pack().write.check(bound.checked()?)?;
    }
    // An output that is refused should be so before the work.
    let file = match &options.save {
        Some(path) => Some(begin_file(path, dataset, options.overwrite)?),
        None => None,
    };
    let advice =
        parallel::with_threads(options.threads, || find_advice(dataset, options, progress))?;
    if let Some(file) = file {
        save(&advice, file)?;
    }
    Ok(advice)
}

fn find_advice(dataset: &Dataset, options: &AdviseOptions, progress: Progress) -> Result<Advice> {
    let mut other_codecs = COMPARED_CODECS.to_vec();
    other_codecs.retain(|&codec| codec != options.codec);
    let estimator = Estimator::new(dataset, &options.for_pack(), &other_codecs)?;
    let mut advice = Advice {
        gradient_error: options.gradient_error,
        codec: options.codec,
        variables: Vec::new(),
        exact: Vec::new(),
        raw_bytes: 0,
        stored_bytes: 0,
    };

    let first_step = dataset.step(0)?;
    let mut sizes = Vec::new();
    for planned in estimator.fields() {
        sizes.push(planned.in_step(&first_step)?.stored_size());
    }
    let mut add_progress = counting(sizes.iter().copied().fold(0, u64::saturating_add), progress);
    let steps = estimator.steps();
    // One at a time, so that memory holds one sample.
    for (index, planned) in estimator.fields().iter().enumerate() {
        let name = &planned.name;
        let sample = estimator.sample(index)?;
        if sample.can_take_a_bound() {
            let subject = search::Subject {
                name,
                sample: &sample,
                error_that_hides_current: current::error_that_hides_current(planned, steps)?,
            };
            let variable = search::advise_on(&subject, options, &other_codecs, &mut add_progress)
                .about(name)?;
            advice.stored_bytes += variable.choice.stored_bytes;
            advice.variables.push(variable);
        } else {
            advice.stored_bytes += sample
                .estimate(Bound::Lossless, options.codec)
                .about(name)?
                .stored_bytes;
            if !planned.is_structure() {
                advice.exact.push(name.clone());
            }
        }
        if !planned.is_structure() {
            advice.raw_bytes += sample.raw_bytes();
        }
        add_progress(sizes[index])?;
    }
    Ok(advice)
}

fn begin_file(path: &Path, dataset: &Dataset, overwrite: bool) -> Result<NewFile> {
    // Otherwise `--save` before a shell's list of inputs would replace the first of them.
    let is_toml = path
        .extension()
        .is_some_and(|extension| extension == "toml");
    ensure!(
        is_toml,
        Usage,
        "{}: the name of a file of bounds must end in .toml",
        path.display()
    );
    NewFile::begin(OutputRequest {
        path,
        inputs: &dataset.all_inputs(),
        overwrite,
    })
}

fn save(advice: &Advice, file: NewFile) -> Result<()> {
    file.write(|output| {
        writeln!(
            output,
            "# From fieldpack advise --gradient-error {} --codec {}",
            advice.gradient_error,
            advice.codec.name()
        )?;
        Ok(output.write_all(bounds_file::to_text(&advice.bounds()).as_bytes())?)
    })?;
    file.finish()
}
