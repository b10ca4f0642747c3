//! `fieldpack verify`.

use std::path::PathBuf;

use clap::Args;
use fieldpack::{Result, VerifyOptions};

use crate::{input::Reading, progress::with_progress, show};

/// Checks that every byte of a store is as it was written, and that it decodes
#[derive(Args)]
#[command(after_help = "Example:\n  fieldpack verify run.zarr --against bulk.*.vlsv")]
pub(crate) struct Verify {
    /// The store
    store: PathBuf,
    /// Also checks that nothing of these inputs is missing, and every value is within its bound
    #[arg(long, value_name = "SOURCE", num_args = 1..)]
    against: Vec<PathBuf>,
    /// Compares only this variable, or vdf/POPULATION. It can be repeated
    #[arg(long = "var", value_name = "NAME", requires = "against")]
    variables: Vec<String>,
    /// Lets the store lack this variable. It can be repeated
    #[arg(long, value_name = "NAME", requires = "against")]
    skip: Vec<String>,
    #[command(flatten)]
    reading: Reading,
}

impl Verify {
    pub(crate) fn run(self) -> Result<()> {
        let source = (!self.against.is_empty())
            .then(|| self.reading.open(&self.against))
            .transpose()?;
        let options = VerifyOptions {
            threads: None,
            variables: self.variables,
            skip: self.skip,
        };
        let verified = with_progress(|progress| {
            fieldpack::verify_with(&self.store, source.as_ref(), &options, progress)
        })?;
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
                "not compared: {}",
                verified.left_out.join(", ")
            )))?;
        }
        let (store, arrays, bytes) = (
            self.store.display(),
            verified.arrays,
            show::bytes(verified.bytes),
        );
        let missing = match verified.missing_chunks {
            0 => String::new(),
            1 => ", with 1 missing chunk as fill".into(),
            count => format!(", with {count} missing chunks as fill"),
        };
        let against = if source.is_some() {
            ", and every value is within its bound"
        } else {
            ""
        };
        show::print(&show::plain(&format!(
            "{store}: ok: read {bytes} in {arrays} array{}{missing}{against}",
            if arrays == 1 { "" } else { "s" }
        )))?;
        for warning in &verified.warnings {
            show::warn(warning)?;
        }
        Ok(())
    }
}
