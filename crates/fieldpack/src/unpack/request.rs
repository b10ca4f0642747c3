//! What each format of `unpack` is asked to write, and the steps that they share.

use std::{
    borrow::Cow,
    fs::File,
    path::{Path, PathBuf},
};

use fieldpack_dataset::{Dataset, Field};
use fieldpack_runtime::{Context, NewFile, OutputRequest, Result, ensure};

use super::UnpackOptions;
use crate::{
    crop::crop_if_asked,
    form::{KnownNames, NameFilter},
    limits,
};

pub(super) struct Request<'a> {
    /// The step that was asked for, or else all. It is not cropped yet.
    pub dataset: Dataset,
    pub output: &'a Path,
    pub options: &'a UnpackOptions,
    /// All files that are read, which are never written to.
    inputs: Vec<PathBuf>,
}

impl<'a> Request<'a> {
    pub(super) fn new(
        dataset: &Dataset,
        output: &'a Path,
        options: &'a UnpackOptions,
    ) -> Result<Self> {
        let inputs = [dataset.all_inputs(), options.inputs.clone()].concat();
        let dataset = match options.step {
            Some(step) => step_of(dataset, step).about(&dataset.name)?,
            None => dataset.clone(),
        };
        Ok(Self {
            dataset,
            output,
            options,
            inputs,
        })
    }

    /// The part of the dataset that is to be written, with all its variables.
    pub(super) fn cropped(&self) -> Result<Cow<'_, Dataset>> {
        let region = self.options.region.as_ref();
        crop_if_asked(
            &self.dataset,
            region,
            &self.stored_names(),
            &self.options.skip,
        )
    }

    /// The names and patterns that were asked for, apart from derived quantities.
    fn stored_names(&self) -> Vec<String> {
        let mut names = self.options.variables.clone();
        names.retain(|name| !self.is_derived(name));
        names
    }

    /// Whether a name is that of a field which the dataset gives but does not list as stored.
    fn is_derived(&self, name: &str) -> bool {
        self.dataset.variables().all(|stored| stored != name) && self.dataset.field(name).is_ok()
    }

    /// Which stored variables and distributions are wanted. `None` stands for none, if only derived
    /// quantities were named.
    pub(super) fn filter(&self) -> Result<Option<NameFilter>> {
        let stored = self.stored_names();
        if stored.is_empty() && !self.options.variables.is_empty() {
            return Ok(None);
        }
        let known = KnownNames::of(&[&self.dataset]);
        NameFilter::new(&stored, &self.options.skip, &known)
            .map(Some)
            .about(&self.dataset.name)
    }

    /// The wanted fields of `part`, which is the dataset, a crop or a step of it. Derived quantities
    /// count only if they are named. Refuses a wanted variable that cannot be read.
    pub(super) fn wanted_fields(&self, part: &Dataset) -> Result<Vec<Field>> {
        let mut fields = Vec::new();
        if let Some(filter) = self.filter()? {
            if let Some((name, cause)) = part.unreadable.iter().find(|(name, _)| filter.wants(name))
            {
                return Err(cause
                    .clone()
                    .with_advice(format!("to write the rest, add --skip {name}")));
            }
            fields.extend(
                part.fields
                    .iter()
                    .filter(|field| filter.wants(&field.name))
                    .cloned(),
            );
        }
        for name in self
            .options
            .variables
            .iter()
            .filter(|name| self.is_derived(name))
        {
            fields.push(part.field(name)?);
        }
        Ok(fields)
    }

    /// A warning if `field` is derived in a dataset that has lossy variables, since nothing is known
    /// of its errors.
    pub(super) fn warning_of_unknown_loss(&self, field: &Field) -> Option<String> {
        let is_lossy = |field: &Field| field.meaning.loss().is_some();
        let may_have_errors =
            self.is_derived(&field.name) && self.dataset.fields.iter().any(is_lossy);
        (may_have_errors && !is_lossy(field)).then(|| {
            format!(
                "{} is derived in a store with lossy variables, so no bound is recorded for it",
                field.name
            )
        })
    }

    /// Refuses a file beside the output that [`Request::new_file`] would refuse.
    pub(super) fn check_new_file(&self, path: &Path) -> Result<()> {
        NewFile::check(self.output_at(path))
    }

    fn output_at<'b>(&'b self, path: &'b Path) -> OutputRequest<'b> {
        OutputRequest {
            path,
            inputs: &self.inputs,
            overwrite: self.options.overwrite,
        }
    }

    /// Begins a file that is going to have `size` bytes. `path` is the output, or lies beside it.
    pub(super) fn new_file(&self, path: &Path, size: u64) -> Result<NewFile> {
        let new_file = self.begin(path, size, NewFile::begin)?;
        // Writing into reserved space is cheaper. Without this call, the writes still work.
        #[cfg(target_os = "linux")]
        {
            _ = rustix::fs::fallocate(
                new_file.file(),
                rustix::fs::FallocateFlags::empty(),
                0,
                size,
            );
        }
        Ok(new_file)
    }

    /// As [`Request::new_file`], by a function of [`NewFile`] that begins one. No room is reserved.
    pub(super) fn begin(
        &self,
        path: &Path,
        size: u64,
        begin: fn(OutputRequest) -> Result<NewFile>,
    ) -> Result<NewFile> {
        limits::check_size(size).about(&self.dataset.name)?;
        let new_file = begin(self.output_at(path))?;
        check_free_space(new_file.file(), size).about(path.display())?;
        Ok(new_file)
    }
}

/// One step of a series, or of files that were joined along time.
pub(super) fn step_of(dataset: &Dataset, step: isize) -> Result<Dataset> {
    if let Some(axis) = crate::open::TimeAxis::of(dataset) {
        let end = if step == -1 {
            String::new()
        } else {
            (step + 1).to_string()
        };
        return crate::crop(dataset, &format!("{}={step}:{end}", axis.dim).parse()?);
    }
    let count = dataset.step_count();
    let index = if step < 0 {
        count as isize + step
    } else {
        step
    };
    ensure!(
        (0..count as isize).contains(&index),
        OutOfRange,
        "it has no step {step}, since it has {count}, counted from 0"
    );
    Ok(Dataset::clone(&*dataset.step(index as usize)?))
}

/// Refuses to begin a file that would fill its disk.
fn check_free_space(file: &File, size: u64) -> Result<()> {
    // Some file systems do not know their size.
    if let Ok(disk) = rustix::fs::fstatvfs(file)
        && disk.f_blocks > 0
    {
        let free = disk.f_bfree.saturating_mul(disk.f_frsize);
        ensure!(
            size <= free,
            Io,
            "it needs {size} bytes, and its disk has {free} free"
        );
    }
    Ok(())
}
