//! The right to write an output, which one run has at a time.
//!
//! A run makes a folder of its own in `OUTPUT.partial`, and then looks for those of others. It
//! gives way to one that is alive, and takes away the folder of one that is not. All that a run
//! does to the store passes through its folder. So even if it was wrongly taken for dead, it can do
//! no more harm.

use std::{
    fs::{self, File},
    io::ErrorKind,
    ops::Range,
    path::{Path, PathBuf},
    thread,
    time::{Duration, SystemTime},
};

use fieldpack_runtime::{Context, Result, bail, ensure};

use super::{
    names::{JOURNAL, OLD_STORE},
    run::{self, Run},
};

/// Two runs that start together may both give way, and then try again at different times.
const ATTEMPTS: usize = 4;
const PAUSE_MILLISECONDS: Range<u64> = 5..50;

/// It is given up when it is dropped.
pub(super) struct Claim {
    /// Others in this process see the run as alive for as long as this lasts.
    _run: Run,
    /// The run's folder.
    pub folder: PathBuf,
}

impl Claim {
    /// Makes the folder `partial` if need be, and claims it.
    pub(super) fn take(partial: &Path) -> Result<Self> {
        let mut last_rival = None;
        for attempt in 0..ATTEMPTS {
            if attempt > 0 {
                thread::sleep(Duration::from_millis(fastrand::u64(PAUSE_MILLISECONDS)));
            }
            let Some(claim) = Self::make_folder(partial)? else {
                continue;
            };
            last_rival = claim.remove_dead_rivals(partial)?;
            if last_rival.is_none() {
                return Ok(claim);
            }
        }
        match last_rival {
            Some(name) => bail!(
                Exists,
                "another run is writing it ({})",
                run::describe(&name)
            ),
            None => bail!(Exists, "another run is writing it"),
        }
    }

    /// Begins a run and makes its folder. Returns `None` if a run that was just ending has removed
    /// `partial` meanwhile.
    fn make_folder(partial: &Path) -> Result<Option<Self>> {
        match fs::create_dir(partial) {
            Ok(()) => {}
            Err(error) if error.kind() == ErrorKind::AlreadyExists => ensure!(
                is_empty_or_ours(partial) || !partial.exists(),
                Exists,
                "{} is in the way of building it",
                partial.display()
            ),
            Err(error) => return Err(error.into()),
        }
        let run = Run::begin();
        let folder = partial.join(&run.name);
        match fs::create_dir(&folder) {
            Ok(()) => Ok(Some(Self { _run: run, folder })),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error).about(partial.display()),
        }
    }

    /// Removes the folders of other runs, until it meets one that is alive. Returns that one's
    /// name.
    fn remove_dead_rivals(&self, partial: &Path) -> Result<Option<String>> {
        for name in names_in(partial)? {
            let folder = partial.join(&name);
            if !name.starts_with(run::PREFIX) || folder == self.folder {
                continue;
            }
            if run::is_running(&name, || Ok(last_change(&folder)))? {
                return Ok(Some(name));
            }
            self.remove(&folder)?;
        }
        Ok(None)
    }

    /// Moves `path` into the run's folder, under `name`. That fails if the run has lost its claim.
    /// Returns whether there was anything at `path`.
    pub(super) fn seize(&self, path: &Path, name: &str) -> Result<bool> {
        match fs::rename(path, self.folder.join(name)) {
            Ok(()) => Ok(true),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                // What is missing may be the run's folder, and not `path`.
                self.expect_held()?;
                Ok(false)
            }
            Err(error) => Err(error).about(path.display()),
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
        ensure!(
            self.folder.exists(),
            Exists,
            "another run has taken it over"
        );
        Ok(())
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // What is left does no harm, and the next run removes it.
        _ = remove_folder(&self.folder);
        if let Some(partial) = self.folder.parent() {
            // This fails, as it should, while there is anything to resume.
            _ = fs::remove_dir(partial);
        }
    }
}

/// Whether `partial` can be used, and is not some folder of the user's that has its name.
fn is_empty_or_ours(partial: &Path) -> bool {
    let is_ours =
        |name: &String| name == JOURNAL || name == OLD_STORE || name.starts_with(run::PREFIX);
    names_in(partial).is_ok_and(|names| names.is_empty() || names.iter().any(is_ours))
}

fn names_in(folder: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        names.push(entry?.file_name().to_string_lossy().into_owned());
    }
    Ok(names)
}

/// When a folder last changed, unless it is gone.
fn last_change(folder: &Path) -> Option<SystemTime> {
    // Opening it makes a network file system look again.
    File::open(folder).ok()?.metadata().ok()?.modified().ok()
}

/// Removes a folder with all that is in it, if there is one.
pub(super) fn remove_folder(path: &Path) -> Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.about(path.display()),
    }
}
