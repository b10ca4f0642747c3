//! `fieldpack pack --each`.

use std::{
    io::{self, Write},
    path::Path,
};

use fieldpack::{
    EachOptions, Result,
    report::{FileReport, Outcome},
};

use crate::{
    progress::{clear_bar, with_progress},
    show,
};

pub(crate) fn run(folder: &Path, out_folder: &Path, options: &EachOptions) -> Result<()> {
    // A log that cannot be written is no reason to give up hours of work.
    let mut on_file = |file: &FileReport| {
        _ = print_file(file);
        Ok(())
    };
    let tree = with_progress(|progress| {
        fieldpack::pack_each(folder, out_folder, options, &mut on_file, progress)
    })?;
    let tally = tree.tally();
    let mut summary = format!("{}: {tally}", out_folder.display());
    if tally.packed > 0 {
        summary += ": ";
        summary += &sizes(tally.source_bytes, tally.stored_bytes);
    }
    let printed = show::print(&show::plain(&summary));
    tree.check().and(printed)
}

/// Files that were done before are only counted.
fn print_file(file: &FileReport) -> Result<()> {
    if matches!(file.outcome, Outcome::Done(_)) {
        return Ok(());
    }
    clear_bar();
    let line = show::plain(&file.to_string());
    match &file.outcome {
        Outcome::Packed {
            source_bytes,
            stored_bytes,
            warnings,
            ..
        } => {
            show::print(&format!("{line}: {}", sizes(*source_bytes, *stored_bytes)))?;
            for warning in warnings {
                show::warn(&format!("{}: {warning}", file.input.display()))?;
            }
            Ok(())
        }
        Outcome::Failed(_) => Ok(writeln!(io::stderr(), "{line}")?),
        Outcome::Done(_) | Outcome::PassedOver(_) => show::print(&line),
    }
}

fn sizes(source_bytes: u64, stored_bytes: u64) -> String {
    format!(
        "{} in {}, ratio {}",
        show::bytes(source_bytes),
        show::bytes(stored_bytes),
        show::ratio(source_bytes, stored_bytes)
    )
}
