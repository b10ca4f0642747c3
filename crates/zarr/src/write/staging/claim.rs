//! The right to write an output, which one run has at a time.
//!
//! A run makes a folder of its own in `OUTPUT.partial`, and then looks for those of others. It gives
//! way to one that is alive, and takes away the folder of one that is not. All that a run does to the
//! store passes through its folder. So even if it was wrongly taken for dead, it can do no more harm.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
    time::Duration,
};

use fieldpack_runtime::{Context, Result, bail, ensure, error};

use super::{JOURNAL, OLD, remove_folder};
use crate::write::run::{self, Run};

/// Two runs that start together may both give way, and then try again at different times.
const ATTEMPTS: usize = 4;

pub(super) struct Claim {
    _run: Run,
    /// The run's own.
    pub folder: PathBuf,
}

impl Claim {
    /// Makes `partial` if need be, and takes it.
    pub(super) fn take(partial: &Path) -> Result<Self> {
        let mut rival = String::new();
        for attempt in 0..ATTEMPTS {
            if attempt > 0 {
                std::thread::sleep(Duration::from_millis(fastrand::u64(5..50)));
            }
            let Some(claim) = Self::make(partial)? else {
                continue;
            };
            match claim.remove_others(partial)? {
                None => return Ok(claim),
                Some(name) => rival = format!(" ({})", run::describe(&name)),
            }
        }
        bail!(Exists, "another run is writing it{rival}")
    }

    /// `None` if a run that was just ending has removed `partial`.
    fn make(partial: &Path) -> Result<Option<Self>> {
        match fs::create_dir(partial) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                let names = names_in(partial);
                let is_ours =
                    |name: &String| name == JOURNAL || name == OLD || name.starts_with(run::PREFIX);
                let is_free =
                    names.is_ok_and(|names| names.is_empty() || names.iter().any(is_ours));
                ensure!(
                    is_free || !partial.exists(),
                    Exists,
                    "{} is in the way of building it",
                    partial.display()
                );
            }
            created => created?,
        }
        let run = Run::new();
        let folder = partial.join(&run.name);
        match fs::create_dir(&folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            created => created
                .map(|()| Some(Self { _run: run, folder }))
                .about(partial.display()),
        }
    }

    /// Returns the name of another run, if any is alive.
    fn remove_others(&self, partial: &Path) -> Result<Option<String>> {
        for name in names_in(partial)?
            .into_iter()
            .filter(|name| name.starts_with(run::PREFIX))
        {
            let other = partial.join(&name);
            if other == self.folder {
                continue;
            }
            // Opening it makes a network file system look again.
            let last_sign = || {
                Ok(fs::File::open(&other)
                    .and_then(|folder| folder.metadata()?.modified())
                    .ok())
            };
            if run::is_running(&name, last_sign)? {
                return Ok(Some(name));
            }
            self.remove(&other)?;
        }
        Ok(None)
    }

    /// Moves `path` into the run's folder. False if there is nothing at `path`.
    pub(super) fn seize(&self, path: &Path, name: &str) -> Result<bool> {
        match fs::rename(path, self.folder.join(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => self.expect_held().map(|()| false),
            moved => moved.map(|()| true).about(path.display()),
        }
    }

    /// Removes a folder, if there is one and this run still has the right to.
    pub(super) fn remove(&self, path: &Path) -> Result<()> {
        const REMOVED: &str = "removed";
        if path.exists() && self.seize(path, REMOVED)? {
            remove_folder(&self.folder.join(REMOVED))?;
        }
        Ok(())
    }

    pub(super) fn expect_held(&self) -> Result<()> {
        if self.folder.exists() {
            Ok(())
        } else {
            Err(error!(Exists, "another run has taken it over"))
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // What is left does no harm, and the next run removes it.
        _ = remove_folder(&self.folder);
        _ = self.folder.parent().map(fs::remove_dir);
    }
}

fn names_in(folder: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        names.push(entry?.file_name().to_string_lossy().into_owned());
    }
    Ok(names)
}
