//! What became of each file of a tree.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use fieldpack_runtime::{Error, ErrorKind, Result, ensure};

/// What [`pack_each`](crate::pack_each) did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PackedTree {
    /// Every file, and each folder that was not entered, in the order of their paths.
    pub files: Vec<FileReport>,
}

/// One file of a tree. It displays as one line.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FileReport {
    /// Its path.
    pub input: PathBuf,
    /// What became of it.
    pub outcome: Outcome,
}

/// What became of one file.
#[derive(Clone, Debug)]
pub enum Outcome {
    /// It has a new store.
    Packed {
        /// The store's path.
        store: PathBuf,
        /// See [`Packed::source_bytes`](crate::Packed::source_bytes).
        source_bytes: u64,
        /// The size of the store.
        stored_bytes: u64,
        /// See [`Packed::warnings`](crate::Packed::warnings).
        warnings: Vec<String>,
    },
    /// Its store, at this path, was up to date.
    Done(PathBuf),
    /// It is not to be packed, for this reason.
    PassedOver(String),
    /// It has no store that is up to date.
    Failed(Error),
}

/// How many files of a tree had each [`Outcome`]. It displays as a summary.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// Those that have a new store.
    pub packed: usize,
    /// Those whose store was up to date.
    pub done: usize,
    /// Those that are not to be packed.
    pub passed_over: usize,
    /// Those that failed.
    pub failed: usize,
    /// The size of those that have a new store.
    pub source_bytes: u64,
    /// The size of the new stores.
    pub stored_bytes: u64,
}

impl FileReport {
    pub(super) fn new(input: &Path, outcome: Outcome) -> Self {
        let outcome = match outcome {
            Outcome::Failed(cause) => Outcome::Failed(cause.about(input.display())),
            outcome => outcome,
        };
        Self {
            input: input.into(),
            outcome,
        }
    }
}

impl PackedTree {
    pub(super) fn of(mut files: Vec<FileReport>) -> Self {
        files.sort_by(|left, right| left.input.cmp(&right.input));
        Self { files }
    }

    /// Counts the outcomes.
    pub fn tally(&self) -> Tally {
        let mut tally = Tally::default();
        for file in &self.files {
            match file.outcome {
                Outcome::Packed {
                    source_bytes,
                    stored_bytes,
                    ..
                } => {
                    tally.packed += 1;
                    tally.source_bytes += source_bytes;
                    tally.stored_bytes += stored_bytes;
                }
                Outcome::Done(_) => tally.done += 1,
                Outcome::PassedOver(_) => tally.passed_over += 1,
                Outcome::Failed(_) => tally.failed += 1,
            }
        }
        tally
    }

    /// Fails if any file did, with the first one's cause, or if the tree had nothing to pack.
    pub fn check(&self) -> Result<()> {
        let tally = self.tally();
        let input_count = tally.packed + tally.done + tally.failed;
        ensure!(input_count > 0, NotFound, "there was nothing to pack");
        for file in &self.files {
            let Outcome::Failed(cause) = &file.outcome else {
                continue;
            };
            // The call was right for other files.
            let kind = match cause.kind() {
                ErrorKind::Usage => ErrorKind::Unsupported,
                kind => kind,
            };
            let failed = tally.failed;
            let message = format!("{failed} of {input_count} files failed, first {cause}");
            return Err(Error::new(kind, message));
        }
        Ok(())
    }
}

impl fmt::Display for FileReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let input = self.input.display();
        match &self.outcome {
            Outcome::Packed { store, .. } => write!(f, "packed: {input} as {}", store.display()),
            Outcome::Done(store) => write!(f, "done before: {input} as {}", store.display()),
            Outcome::PassedOver(reason) => write!(f, "passed over: {input}: {reason}"),
            Outcome::Failed(cause) => write!(f, "failed: {cause}"),
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} packed, {} done before, {} passed over, {} failed",
            self.packed, self.done, self.passed_over, self.failed
        )
    }
}
