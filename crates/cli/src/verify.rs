//! `fieldpack verify`.

use std::path::PathBuf;

use clap::Args;
use fieldpack::Result;

use crate::{input::Reading, progress::with_progress, show};

/// Checks that every chunk of a store is there, matches its checksum and decodes
#[derive(Args)]
#[command(after_help = "Example:\n  fieldpack verify run.zarr --against bulk.*.vlsv")]
pub(crate) struct Verify {
    /// The store
    store: PathBuf,
    /// Also checks every value against the inputs that it was packed from
    #[arg(long, value_name = "SOURCE", num_args = 1..)]
    against: Vec<PathBuf>,
    #[command(flatten)]
    reading: Reading,
}

impl Verify {
    pub(crate) fn run(self) -> Result<()> {
        let source =
            (!self.against.is_empty()).then(|| self.reading.open(&self.against)).transpose()?;
        let verified =
            with_progress(|progress| fieldpack::verify(&self.store, source.as_ref(), progress))?;
        let rows = verified.compared.iter().map(|own| {
            [
                own.name.clone(),
                show::bound(&own.record),
                show::largest_error(
                    own.errors.absolute,
                    own.record.rel_bound.map(|_| own.errors.relative),
                ),
            ]
        });
        show::table(["variable", "bound", "largest error"], rows)?;
        if !verified.left_out.is_empty() {
            show::print(&show::plain(&format!(
                "not in the store: {}",
                verified.left_out.join(", ")
            )))?;
        }
        let (store, arrays, bytes) =
            (self.store.display(), verified.arrays, show::bytes(verified.bytes));
        let against = if source.is_some() { ", and every value is within its bound" } else { "" };
        show::print(&show::plain(&format!(
            "{store}: ok: read {bytes} in {arrays} array{}{against}",
            if arrays == 1 { "" } else { "s" }
        )))?;
        if verified.unchecked > 0 {
            show::warn(&format!(
                "{} of the arrays have no checksums, so damage that still decodes is not seen",
                verified.unchecked
            ))?;
        }
        Ok(())
    }
}
