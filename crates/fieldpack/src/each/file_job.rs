//! Packs one file of a tree, or says why it is not packed.

use std::fs;

use fieldpack_dataset::{Dataset, Field};
use fieldpack_runtime::{Context, ErrorKind, Progress, Result, bail, folder_of};

use super::{
    TreeFile,
    narrowing::narrowed,
    note::{Note, stamp_of},
    options::EachOptions,
    report::Outcome,
    store_names::{Occupant, Target, without_data_extension},
};
use crate::{
    PackOptions, VerifyOptions,
    form::{KnownNames, NameFilter, stored_names},
    open::is_in_known_format,
    open_with, pack, verify_with,
};

pub(super) enum Prepared {
    /// No values need be read.
    Settled(Outcome),
    Job(Box<FileJob>),
}

/// A file that is to be packed, or compared with its store.
pub(super) struct FileJob {
    dataset: Dataset,
    file_bytes: u64,
    /// With only the names that this file has.
    options: PackOptions,
    note: Note,
    target: Target,
}

impl FileJob {
    /// Reads the headers of the file, and of any store that it has.
    pub(super) fn prepare(file: &TreeFile, options: &EachOptions) -> Prepared {
        Self::try_to_prepare(file, options)
            .unwrap_or_else(|cause| Prepared::Settled(Outcome::Failed(cause)))
    }

    fn try_to_prepare(file: &TreeFile, options: &EachOptions) -> Result<Prepared> {
        let passed_over = |reason: &str| Ok(Prepared::Settled(Outcome::PassedOver(reason.into())));
        let input = &file.input;
        // A file whose name promises data has failed if it holds none.
        let has_data_name = input.file_name().and_then(without_data_extension).is_some();
        if !has_data_name && !input.is_dir() && !is_in_known_format(input, &options.open)? {
            return passed_over("its format is not one that fieldpack reads");
        }
        // The stamp is taken first, so that no change during the pack goes unnoticed.
        let stamp = stamp_of(input)?;
        let mut dataset = open_with(std::slice::from_ref(input), &options.open)?;
        if !has_data_name && dataset.fields.is_empty() && dataset.format == "NumPy zip" {
            return passed_over("it is a zip file without arrays");
        }

        let pack_options = PackOptions {
            // The caller has shared out the threads.
            threads: None,
            ..narrowed(&options.pack, &dataset)
        };
        let has_no_chosen = pack_options.variables.is_empty() && !options.pack.variables.is_empty();
        if has_no_chosen || skips_all(&pack_options, &dataset)? {
            return passed_over("it has none of the variables that are wanted");
        }

        let note = Note::new(stamp, &pack_options, &options.open);
        dataset.tree_note = Some(note.to_text());
        let job = Self {
            dataset,
            file_bytes: file.bytes,
            options: pack_options,
            note,
            target: Target::of(file)?,
        };
        if let Occupant::Own(provenance) = &job.target.occupant
            && provenance.tree_note == job.dataset.tree_note
        {
            return Ok(Prepared::Settled(Outcome::Done(job.target.path)));
        }
        Ok(Prepared::Job(Box::new(job)))
    }

    /// About how many bytes there are to go through.
    pub(super) fn size(&self) -> u64 {
        let sizes = self.dataset.fields.iter().map(Field::stored_size);
        sizes.fold(0, u64::saturating_add).max(self.file_bytes)
    }

    pub(super) fn run(&self, progress: Progress) -> Outcome {
        self.try_to_run(progress).unwrap_or_else(Outcome::Failed)
    }

    fn try_to_run(&self, progress: Progress) -> Result<Outcome> {
        let store = &self.target.path;
        if let Occupant::Own(provenance) = &self.target.occupant {
            let Some(reason) = self.why_out_of_date(Note::in_store(provenance), progress)? else {
                return Ok(Outcome::Done(store.clone()));
            };
            if !self.options.overwrite {
                let store = store.display();
                bail!(Exists, "{store} {reason}: add --overwrite to pack it again");
            }
        }
        let folder = folder_of(store);
        fs::create_dir_all(folder).about(folder.display())?;
        let packed = pack(&self.dataset, store, &self.options, progress)?;
        Ok(Outcome::Packed {
            store: store.clone(),
            source_bytes: packed.source_bytes(),
            stored_bytes: packed.stored_bytes,
            warnings: packed.warnings,
        })
    }

    /// For a store whose note is not the one that it would get now. If only the stamp differs, as
    /// after a move or a copy, the values decide.
    fn why_out_of_date(&self, noted: Option<Note>, progress: Progress) -> Result<Option<String>> {
        let Some(noted) = noted else {
            return Ok(Some(
                "was packed without --each, and does not say how".into(),
            ));
        };
        if noted.options != self.note.options {
            return Ok(Some("was packed with other options".into()));
        }
        let options = VerifyOptions {
            variables: self.options.variables.clone(),
            skip: self.options.skip.clone(),
            region: self.options.region.clone(),
            ..VerifyOptions::default()
        };
        match verify_with(&self.target.path, Some(&self.dataset), &options, progress) {
            Ok(_) => Ok(None),
            Err(cause) if matches!(cause.kind(), ErrorKind::Io | ErrorKind::Interrupted) => {
                Err(cause)
            }
            Err(_) => Ok(Some("does not hold this file as it is now".into())),
        }
    }
}

/// Whether `dataset` has variables, and `options` leave none of them.
fn skips_all(options: &PackOptions, dataset: &Dataset) -> Result<bool> {
    let filter = NameFilter::new(
        &options.variables,
        &options.skip,
        &KnownNames::of(&[dataset]),
    )?;
    let mut names = stored_names(dataset);
    names.extend(dataset.unreadable.keys().cloned());
    Ok(!names.is_empty() && !names.iter().any(|name| filter.wants(name)))
}
