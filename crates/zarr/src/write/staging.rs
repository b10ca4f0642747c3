//! Builds a store beside its final place, and moves it there only when it is whole.
//!
//! `OUTPUT.partial` holds the store, its journal, and a folder for the run that is writing it.

mod claim;
mod output;
mod pending;

use std::{
    fs::{self, File},
    io::ErrorKind,
    path::{Path, PathBuf},
};

use fieldpack_runtime::{Context, Result, ensure, inherit_access, keep_apart, sync_name};
pub use pending::StagingFolder;

use self::{claim::Claim, output::check_replaceable};
use super::Journal;
use crate::storage::close_kept_files;

const JOURNAL: &str = "fieldpack-journal";
const NEW: &str = "store";
/// Where the old store is for a moment, if the file system cannot exchange two names.
const OLD: &str = "fieldpack-replaced";

/// A store that is being built in the file system.
pub struct Staging {
    output: PathBuf,
    folder: PathBuf,
    overwrite: bool,
    /// The steps that are done.
    pub journal: Journal,
    claim: Claim,
}

impl Staging {
    /// Where the store for `output` is built.
    pub fn folder_for(output: &Path) -> PathBuf {
        let mut name = output.components().as_path().as_os_str().to_owned();
        name.push(".partial");
        name.into()
    }

    /// Where the store of `output` is, if a run was killed just as it was replacing that.
    pub fn displaced(output: &Path) -> Option<PathBuf> {
        Some(Self::folder_for(output).join(OLD)).filter(|old| !output.exists() && old.exists())
    }

    /// Begins a store, or with `resume` goes on with an unfinished one. `inputs` are never touched.
    pub fn begin(output: &Path, inputs: &[PathBuf], overwrite: bool, resume: bool) -> Result<Self> {
        ensure!(
            output.file_name().is_some(),
            Usage,
            "{}: the output needs a name of its own",
            output.display()
        );
        // A link to a store stays a link: it is the store that is replaced.
        let output = if output.is_symlink() {
            output.canonicalize().about(output.display())?
        } else {
            output.components().collect()
        };
        let folder = Self::folder_for(&output);
        for input in inputs {
            keep_apart(input, &output)?;
            keep_apart(input, &folder)?;
        }
        check_replaceable(&output, overwrite)?;

        let claim = Claim::take(&folder).about(output.display())?;
        if let Some(old) = Self::displaced(&output) {
            fs::rename(old, &output).about(output.display())?;
            check_replaceable(&output, overwrite)?;
        }
        if output.exists() {
            // A private store's successor is private from its first byte.
            File::open(&folder)
                .and_then(|opened| inherit_access(&opened, &output))
                .about(folder.display())?;
        }
        claim.remove(&folder.join(OLD))?;
        let journal = folder.join(JOURNAL);
        if !resume || !folder.join(NEW).exists() || !journal.exists() {
            claim.remove(&folder.join(NEW))?;
            claim.seize(&journal, JOURNAL)?;
        }
        let name = journal.display().to_string();
        let file = File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(journal)
            .about(&name)?;
        Ok(Self {
            output,
            folder,
            overwrite,
            journal: Journal::open(file, name)?,
            claim,
        })
    }

    /// Where to write, also from other processes.
    pub fn destination(&self) -> StagingFolder {
        StagingFolder(self.claim.folder.clone())
    }

    /// The store as it is so far.
    pub fn store_path(&self) -> PathBuf {
        self.folder.join(NEW)
    }

    /// Whether any object has been completed, so that there is work worth resuming.
    pub fn has_objects(&self) -> bool {
        self.store_path().exists()
    }

    /// Refuses to go on if another run has taken this one for dead.
    pub fn expect_held(&self) -> Result<()> {
        self.claim.expect_held().about(self.output.display())
    }

    /// Puts the store on the disk, and then in its place.
    pub fn commit(&self) -> Result<()> {
        let output = &self.output;
        output::settle(&self.store_path(), output)?;
        check_replaceable(output, self.overwrite)?;
        // From here on no other run can change it, and none can resume it.
        self.claim.seize(&self.store_path(), NEW)?;
        let store = self.claim.folder.join(NEW);
        fs::remove_file(self.folder.join(JOURNAL)).about(self.folder.display())?;
        if output.exists() {
            output::carry_other_files(&store, output)?;
            self.replace_with(&store).about(output.display())?;
        } else {
            fs::rename(&store, output).about(output.display())?;
        }
        close_kept_files();
        // The old store goes only once the new one is sure to be found after a crash.
        sync_name(output).about(output.display())?;
        _ = remove_folder(&self.folder.join(OLD));
        Ok(())
    }

    fn replace_with(&self, store: &Path) -> std::io::Result<()> {
        #[cfg(any(target_os = "linux", target_os = "macos"))]
        {
            use rustix::fs::{CWD, RenameFlags, renameat_with};
            if renameat_with(CWD, store, CWD, &self.output, RenameFlags::EXCHANGE).is_ok() {
                return Ok(());
            }
        }
        // Network file systems cannot exchange.
        let old = self.folder.join(OLD);
        fs::rename(&self.output, &old)?;
        fs::rename(store, &self.output).inspect_err(|_| _ = fs::rename(&old, &self.output))
    }

    /// Removes what was staged.
    pub fn discard(&self) -> Result<()> {
        self.claim.remove(&self.store_path())?;
        self.claim
            .seize(&self.folder.join(JOURNAL), JOURNAL)
            .map(drop)
    }
}

fn remove_folder(path: &Path) -> Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.about(path.display()),
    }
}
