//! The life of a staged store: it is begun or resumed, and then committed or discarded.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use fieldpack_runtime::{
    Context, OutputRequest, Result, ensure, inherit_access, keep_apart, sync_folder, sync_name,
};

use super::{
    arrival,
    claim::{Claim, remove_folder},
    journal::Journal,
    names::{JOURNAL, NEW_STORE, OLD_STORE},
    output::{Output, carry_other_files, settle},
    pending::StagingFolder,
};
use crate::storage::{
    close_kept_files,
    generation::{ARRIVING, FILES},
};

/// A store that is being built in the file system.
///
/// Dropping it leaves what was staged, so that a later run can resume.
pub struct Staging {
    output: Output,
    /// `OUTPUT.partial`.
    partial: PathBuf,
    /// The work that is done.
    pub journal: Journal,
    claim: Claim,
}

/// What to do with the work that an interrupted run has left.
#[derive(PartialEq)]
enum UnfinishedWork {
    Discard,
    Resume,
}

impl Staging {
    /// Where the store for `output` is built.
    pub fn folder_for(output: &Path) -> PathBuf {
        // Going by components drops a slash at the end.
        let mut name = output.components().as_path().as_os_str().to_owned();
        name.push(".partial");
        name.into()
    }

    /// Where the store of `output` is, if a run was killed just as it was replacing that.
    pub fn displaced(output: &Path) -> Option<PathBuf> {
        let old_store = Self::folder_for(output).join(OLD_STORE);
        (!output.exists() && old_store.exists()).then_some(old_store)
    }

    /// Begins a store, and discards any unfinished one.
    pub fn begin(request: OutputRequest) -> Result<Self> {
        Self::open(request, UnfinishedWork::Discard)
    }

    /// Goes on with an unfinished store, or begins one if there is none.
    pub fn resume(request: OutputRequest) -> Result<Self> {
        Self::open(request, UnfinishedWork::Resume)
    }

    fn open(request: OutputRequest, unfinished: UnfinishedWork) -> Result<Self> {
        let output = Output {
            path: resolve(request.path)?,
            may_overwrite: request.overwrite,
        };
        let partial = Self::folder_for(&output.path);
        for input in request.inputs {
            keep_apart(input, &output.path)?;
            keep_apart(input, &partial)?;
        }
        output.check_replaceable()?;

        let claim = Claim::take(&partial).about(output.path.display())?;
        if let Some(old_store) = Self::displaced(&output.path) {
            fs::rename(old_store, &output.path).about(output.path.display())?;
            output.check_replaceable()?;
        }
        if output.path.exists() {
            arrival::move_to_places(&output.path)?;
            // A private store's successor is private from its first byte.
            let folder = File::open(&partial).about(partial.display())?;
            inherit_access(&folder, &output.path).about(partial.display())?;
        }
        claim.remove(&partial.join(OLD_STORE))?;

        let new_store = partial.join(NEW_STORE);
        let journal_path = partial.join(JOURNAL);
        let can_resume =
            unfinished == UnfinishedWork::Resume && new_store.exists() && journal_path.exists();
        if !can_resume {
            claim.remove(&new_store)?;
            claim.seize(&journal_path, JOURNAL)?;
        }
        Ok(Self {
            output,
            partial,
            journal: Journal::open(&journal_path)?,
            claim,
        })
    }

    /// Where to write, also from other processes.
    pub fn destination(&self) -> StagingFolder {
        StagingFolder(self.claim.folder.clone())
    }

    /// The store as it is so far.
    pub fn store_path(&self) -> PathBuf {
        self.partial.join(NEW_STORE)
    }

    /// Whether any object has been completed, so that there is work worth resuming.
    pub fn has_objects(&self) -> bool {
        self.store_path().exists()
    }

    /// Refuses to go on if another run has taken this one for dead.
    pub fn expect_held(&self) -> Result<()> {
        self.claim.expect_held().about(self.output.path.display())
    }

    /// Puts the store on the disk, and then in its place.
    pub fn commit(&self) -> Result<()> {
        let output = &self.output.path;
        settle(&self.store_path(), output)?;
        self.output.check_replaceable()?;
        // From here on no other run can change the store, and none can resume it.
        self.claim.seize(&self.store_path(), NEW_STORE)?;
        let store = self.claim.folder.join(NEW_STORE);
        fs::remove_file(self.partial.join(JOURNAL)).about(self.partial.display())?;
        if output.exists() {
            carry_other_files(output, &store)?;
            self.replace_output_with(&store).about(output.display())?;
        } else {
            fs::rename(&store, output).about(output.display())?;
        }
        close_kept_files();
        // The old store goes only once the new one is sure to be found after a crash.
        sync_name(output).about(output.display())?;
        _ = remove_folder(&self.partial.join(OLD_STORE));
        Ok(())
    }

    /// Puts the staged files on the disk, and then adds them all at once to the store that is at
    /// the output. They replace any files with their keys.
    pub fn commit_as_growth(&self) -> Result<()> {
        let output = &self.output.path;
        settle(&self.store_path(), output)?;
        let arriving = self.claim.folder.join(ARRIVING);
        let gather = || {
            fs::create_dir(&arriving)?;
            inherit_access(&File::open(&arriving)?, output)?;
            fs::rename(self.store_path(), arriving.join(FILES))?;
            sync_folder(&arriving)?;
            fs::remove_file(self.partial.join(JOURNAL))
        };
        let gathered = gather().about(self.partial.display());
        self.expect_held()?;
        gathered?;

        fs::rename(&arriving, output.join(ARRIVING)).about(output.display())?;
        sync_folder(output).about(output.display())?;
        let moved = arrival::move_to_places(output);
        close_kept_files();
        moved
    }

    /// After an exchange the old store is in the run's folder, and goes with that.
    fn replace_output_with(&self, store: &Path) -> io::Result<()> {
        let output = &self.output.path;
        #[cfg(any(target_os = "linux", target_os = "macos"))]
        {
            use rustix::fs::{CWD, RenameFlags, renameat_with};
            if renameat_with(CWD, store, CWD, output, RenameFlags::EXCHANGE).is_ok() {
                return Ok(());
            }
        }
        // Network file systems cannot exchange.
        let old_store = self.partial.join(OLD_STORE);
        fs::rename(output, &old_store)?;
        let moved = fs::rename(store, output);
        if moved.is_err() {
            _ = fs::rename(&old_store, output);
        }
        moved
    }

    /// Removes what was staged.
    pub fn discard(&self) -> Result<()> {
        self.claim.remove(&self.store_path())?;
        self.claim.seize(&self.partial.join(JOURNAL), JOURNAL)?;
        Ok(())
    }
}

/// The path that is to be replaced. A link to a store stays a link: it is the store that is
/// replaced.
fn resolve(output: &Path) -> Result<PathBuf> {
    ensure!(
        output.file_name().is_some(),
        Usage,
        "{}: the output needs a name of its own",
        output.display()
    );
    if output.is_symlink() {
        output.canonicalize().about(output.display())
    } else {
        Ok(output.components().collect())
    }
}

#[cfg(test)]
mod tests;
