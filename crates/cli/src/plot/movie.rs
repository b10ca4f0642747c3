//! `fieldpack plot --movie`: a numbered file for each step of a series.

use std::path::{Path, PathBuf};

use fieldpack::{
    Dataset, Result,
    support::{NewFile, OutputRequest},
};
use fieldpack_plot::{Format, Plot, Storyboard};

use crate::progress::with_progress;

/// A number has at least this many digits, so that the names sort in order.
const MIN_DIGITS: usize = 4;

/// Saves each frame beside the request's path, with the number of its step before the extension.
pub(super) fn save(
    plot: &Plot,
    dataset: &Dataset,
    request: OutputRequest,
    format: Format,
) -> Result<()> {
    let storyboard = Storyboard::new(plot, dataset)?;
    let steps = storyboard.steps();
    let step_count = storyboard.step_count();
    let path_of = |step| numbered(request.path, step, step_count);
    // Nothing is read or written unless every frame may be.
    for step in steps.clone() {
        let path = path_of(step);
        // All share a folder, so only those that exist can differ from the first in being inputs.
        if step == steps.start || path.symlink_metadata().is_ok() {
            drop(NewFile::begin(OutputRequest {
                path: &path,
                ..request
            })?);
        }
    }

    // Reading a step for the scales is much faster than drawing it, so each pass counts from zero.
    let frame_count = steps.len() as u64;
    with_progress(|progress| {
        let movie = storyboard.into_movie(progress)?;
        for (saved_count, step) in steps.enumerate() {
            progress(saved_count as u64, frame_count)?;
            let frame = OutputRequest {
                path: &path_of(step),
                inputs: &[],
                ..request
            };
            super::save(frame, || plot.print(&movie.frame(step)?, format))?;
        }
        Ok(())
    })
}

fn numbered(path: &Path, step: usize, step_count: usize) -> PathBuf {
    let digits = (step_count - 1).to_string().len().max(MIN_DIGITS);
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!(".{step:0digits$}."));
    name.push(path.extension().unwrap_or_default());
    path.with_file_name(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_numbers_of_a_series_are_as_long() {
        let name = |step, step_count| numbered(Path::new("a.b/c.%d.png"), step, step_count);
        assert_eq!(name(7, 10_000), Path::new("a.b/c.%d.0007.png"));
        assert_eq!(name(7, 10_001), Path::new("a.b/c.%d.00007.png"));
    }
}
