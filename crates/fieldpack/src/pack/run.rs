//! Takes a job through its sections, and skips those that the journal has.

use fieldpack_runtime::{Progress, Result, counting};

use super::{
    job::Job,
    metadata,
    output::{Output, entry},
    report::Packed,
    section_writer::write_section,
    totals::Totals,
};
use crate::form::History;

/// Writes every section that is not yet done, and then the metadata.
pub(super) fn write_store(job: &Job, output: Output, progress: Progress) -> Result<Packed> {
    let sections = job.spec.sections;
    let step_bytes = job.bytes_read_per_step()?;
    let mut add_progress = counting(
        step_bytes.saturating_mul(sections.new_step_count() as u64),
        progress,
    );

    let mut totals = Totals::default();
    if let Some(earlier) = &job.earlier {
        totals.history = History::of_store(&earlier.store, &earlier.dataset, &job.plan)?;
    }
    for steps in sections.all() {
        let entry = entry::section(steps.start);
        if let Some(done) = output.journal.get(&entry)? {
            totals.append(done);
            add_progress(step_bytes * steps.len() as u64)?;
        } else {
            let written = write_section(job, steps, output, &mut add_progress)?;
            output.journal.put_for_later(&entry, &written)?;
            totals.append(written);
        }
    }
    metadata::complete_store(job, &totals, output)
}

/// Writes only the first section, unless it is done. The journal then has every array's layout.
pub(super) fn write_first_section(job: &Job, output: Output, progress: Progress) -> Result<()> {
    let steps = job.spec.sections.first();
    let mut add_progress = counting(job.bytes_read_per_step()? * steps.len() as u64, progress);
    let entry = entry::section(steps.start);
    output.journal.once(&entry, || {
        write_section(job, steps, output, &mut add_progress)
    })?;
    Ok(())
}
