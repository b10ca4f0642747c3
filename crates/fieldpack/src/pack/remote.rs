//! A pack to object storage. Its journal is only in memory, so it cannot be resumed or shared.

use std::path::Path;

use fieldpack_dataset::Dataset;
use fieldpack_runtime::{OutputRequest, Progress, Result, ensure};
use fieldpack_zarr::{Journal, Remote, RemoteStaging, has_zip_name};

use super::{job::Job, options::PackOptions, output::Output, report::Packed, run};

/// `remote` is the place that `url` names. After a failure, the objects that were written are
/// removed as far as that is possible.
pub(super) fn pack_to_remote(
    dataset: &Dataset,
    url: &Path,
    remote: Remote,
    options: &PackOptions,
    progress: Progress,
) -> Result<Packed> {
    ensure!(
        !options.resume,
        Usage,
        "{remote}: only a pack to a file system can be resumed"
    );
    ensure!(
        !options.append,
        Usage,
        "{remote}: only a store in a file system can grow"
    );
    ensure!(
        !has_zip_name(url),
        Usage,
        "{remote}: a zip file is written only to a file system: pack it there, and upload it"
    );
    let job = Job::new(dataset, url, options)?;
    let request = OutputRequest {
        path: url,
        inputs: &dataset.all_inputs(),
        overwrite: options.overwrite,
    };
    let staging = RemoteStaging::begin(remote, request)?;
    let outcome = write_and_commit(&job, &staging, progress);
    if outcome.is_err() {
        // The first error is the one to report.
        _ = staging.discard();
    }
    outcome
}

fn write_and_commit(job: &Job, staging: &RemoteStaging, progress: Progress) -> Result<Packed> {
    let output = Output {
        destination: staging,
        journal: &Journal::default(),
    };
    let packed = run::write_store(job, output, progress)?;
    staging.commit()?;
    Ok(packed)
}
