//! A pack to one zip file.
//!
//! Shards go straight into the file, and the journal is only in memory. A pack that can be resumed
//! or shared needs a folder, so [`shared`](super::shared) builds that and has it zipped at the end.

use std::path::Path;

use fieldpack_dataset::Dataset;
use fieldpack_runtime::{Context, OutputRequest, Progress, Result, counting, size_on_disk};
use fieldpack_zarr::{Journal, Staging, ZipStaging, has_zip_name};

use super::{job::Job, options::PackOptions, output::Output, report::Packed, run};

/// Whether a pack to `output`, in a file system, is for [`pack_to_zip`].
pub(super) fn needs_no_folder(output: &Path, options: &PackOptions) -> bool {
    has_zip_name(output) && !options.resume
}

pub(super) fn pack_to_zip(
    dataset: &Dataset,
    path: &Path,
    options: &PackOptions,
    progress: Progress,
) -> Result<Packed> {
    let job = Job::new(dataset, path, options)?;
    let request = OutputRequest {
        path,
        inputs: &dataset.all_inputs(),
        overwrite: options.overwrite,
    };
    if Staging::folder_for(path).exists() {
        // This refuses a run that is under way there, and removes what a dead one has left.
        Staging::begin(request)?.discard()?;
    }
    let staging = ZipStaging::begin(request)?;
    let output = Output {
        destination: &staging,
        journal: &Journal::default(),
    };
    let mut packed = run::write_store(&job, output, progress)?;
    packed.stored_bytes = staging.commit()?;
    Ok(packed)
}

/// Makes the zip file of a store that is whole in `staging`, and returns its size. The folder goes
/// only after that, so an interruption loses no work.
pub(super) fn zip_staged_store(
    staging: &Staging,
    path: &Path,
    options: &PackOptions,
    progress: Progress,
) -> Result<u64> {
    let request = OutputRequest {
        overwrite: options.overwrite,
        ..OutputRequest::new(path)
    };
    let zip = ZipStaging::begin(request)?;
    let folder = staging.store_path();
    let total_bytes = size_on_disk(&folder).about(folder.display())?;
    zip.add_folder(&folder, &mut counting(total_bytes, progress))?;
    // A run that took this one for dead may have removed files meanwhile.
    staging.expect_held()?;
    let size = zip.commit()?;
    staging.discard()?;
    Ok(size)
}
