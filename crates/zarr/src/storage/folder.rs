//! Reads a store in the file system.
//!
//! Opening a shard and asking for its status cost more than a small read, and on a cluster's file
//! system far more. So the latest shards are *kept* open for a moment, during which reads see each
//! as it was when it was opened.

use std::{
    fmt,
    fs::{self, File},
    io::{
        self,
        ErrorKind::{NotADirectory, NotFound},
    },
    os::unix::fs::{FileExt, MetadataExt},
    path::{Path, PathBuf},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    },
    time::{Duration, Instant},
};

use fieldpack_runtime::{Context, Result, Stamp, list_tree};
use twox_hash::XxHash3_128;

use super::{
    generation::Generation,
    source::{ByteRange, Storage, Version},
};

const KEPT_FOR: Duration = Duration::from_millis(50);
/// How many files the whole process keeps, however many stores it has open.
const MAX_KEPT: usize = 16;
/// Reading a page that is not wanted costs less than another system call.
pub(super) const BRIDGED_GAP: u64 = 4096;

/// The latest is first. The lock is only ever tried, never waited for, so a fork while it is held
/// does no harm.
static KEPT: Mutex<Vec<Arc<OpenFile>>> = Mutex::new(Vec::new());
static NEXT_FOLDER_ID: AtomicU64 = AtomicU64::new(0);

struct OpenFile {
    folder_id: u64,
    key: String,
    file: File,
    version: Version,
    opened_at: Instant,
}

/// Makes every store of this process open its shards again, and so notice if it has been replaced.
pub(crate) fn close_kept_files() {
    if let Ok(mut kept) = KEPT.try_lock() {
        kept.clear();
    }
}

/// A store in the file system.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    /// What was at `path` when this was made.
    generation: Generation,
    /// Where a file is looked for first, if the store was growing then.
    arriving_files: Option<PathBuf>,
    /// Tells its kept files from those of other stores.
    id: u64,
    keeps_files: AtomicBool,
    /// How many times it has looked for a file.
    lookups: AtomicU64,
    /// How many of those are known to have been before any change of the store.
    checked_lookups: AtomicU64,
}

impl Folder {
    /// The store that is at `path` now.
    pub fn at(path: &Path) -> Self {
        let generation = Generation::of(path);
        Self {
            path: path.into(),
            arriving_files: generation.arriving_files(path),
            generation,
            id: NEXT_FOLDER_ID.fetch_add(1, SeqCst),
            keeps_files: AtomicBool::new(false),
            lookups: AtomicU64::new(0),
            checked_lookups: AtomicU64::new(0),
        }
    }

    /// A file only ever moves from among the arriving ones to its place, so this order finds it.
    fn open_latest(&self, key: &str) -> io::Result<File> {
        if let Some(arriving_files) = &self.arriving_files {
            match File::open(arriving_files.join(key)) {
                Err(error) if error.kind() == NotFound => {}
                opened => return opened,
            }
        }
        File::open(self.path.join(key))
    }

    fn open(&self, key: &str) -> Result<Option<Arc<OpenFile>>> {
        let opened = self.open_latest(key);
        // It is counted afterwards, so that a check that sees the count comes after the lookup.
        self.lookups.fetch_add(1, SeqCst);
        let file = match opened {
            Ok(file) => file,
            Err(error) if matches!(error.kind(), NotFound | NotADirectory) => return Ok(None),
            Err(error) => return Err(error.into()),
        };
        let status = file.metadata()?;
        let marks = (status.ino(), status.mtime(), status.mtime_nsec());
        Ok(Some(Arc::new(OpenFile {
            folder_id: self.id,
            key: key.into(),
            file,
            version: Version::of(status.len(), marks),
            opened_at: Instant::now(),
        })))
    }

    /// Also closes the files of any store that have been kept long enough.
    fn find_kept(&self, key: &str) -> Option<Arc<OpenFile>> {
        let mut kept = KEPT.try_lock().ok()?;
        let now = Instant::now();
        kept.retain(|file| now - file.opened_at < KEPT_FOR);
        kept.iter()
            .find(|file| file.folder_id == self.id && file.key == key)
            .cloned()
    }

    fn open_and_keep(&self, key: &str) -> Result<Option<Arc<OpenFile>>> {
        if let Some(file) = self.find_kept(key) {
            return Ok(Some(file));
        }
        let Some(file) = self.open(key)? else {
            return Ok(None);
        };
        if let Ok(mut kept) = KEPT.try_lock() {
            kept.insert(0, file.clone());
            kept.truncate(MAX_KEPT);
        }
        Ok(Some(file))
    }

    fn read_file(
        &self,
        key: &str,
        range: &ByteRange,
        buffer: &mut Vec<u8>,
    ) -> Result<Option<Version>> {
        let is_shard = matches!(range, ByteRange::Span(_) | ByteRange::Suffix(_));
        let found = if is_shard && self.keeps_files.load(SeqCst) {
            self.open_and_keep(key)?
        } else {
            self.open(key)?
        };
        let Some(found) = found else {
            return Ok(None);
        };
        let span = range.within(found.version.size)?;
        buffer.resize((span.end - span.start) as usize, 0);
        found.file.read_exact_at(buffer, span.start)?;
        Ok(Some(found.version))
    }
}

fn folders_in(path: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        if entry.path().is_dir() {
            names.push(entry.file_name().to_string_lossy().into_owned());
        }
    }
    Ok(names)
}

impl Drop for Folder {
    fn drop(&mut self) {
        if let Ok(mut kept) = KEPT.try_lock() {
            kept.retain(|file| file.folder_id != self.id);
        }
    }
}

impl fmt::Display for Folder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Going by components drops a slash at the end.
        self.path.components().as_path().display().fmt(f)
    }
}

impl Storage for Folder {
    fn read(&self, key: &str, range: &ByteRange, buffer: &mut Vec<u8>) -> Result<Option<Version>> {
        self.read_file(key, range, buffer)
            .about(format_args!("{self}/{key}"))
    }

    fn folders(&self, prefix: &str) -> Result<Vec<String>> {
        folders_in(&self.path.join(prefix)).about(format_args!("{self}/{prefix}"))
    }

    fn bridged_gap(&self) -> u64 {
        BRIDGED_GAP
    }

    fn fingerprint(&self) -> Result<Option<u128>> {
        let mut hasher = XxHash3_128::new();
        for entry in list_tree(&self.path).about(self)? {
            if !entry.is_folder {
                let stamp = Stamp::of_file(&self.path.join(&entry.path));
                hasher.write(format!("{} {stamp:?}", entry.path.display()).as_bytes());
            }
        }
        Ok(Some(hasher.finish_128()))
    }

    /// Files that were opened before the last check belong to the store that was opened. So there
    /// is nothing to check until another has been looked for.
    fn expect_unchanged(&self) -> Result<()> {
        let lookups = self.lookups.load(SeqCst);
        if self.checked_lookups.load(SeqCst) < lookups {
            let outcome = self.generation.root.expect(&self.path);
            if outcome.is_err() && !self.has_grown() {
                return outcome;
            }
            self.checked_lookups.fetch_max(lookups, SeqCst);
        }
        Ok(())
    }

    fn has_grown(&self) -> bool {
        self.generation.has_grown(&self.path)
    }

    fn rely_on_checksums(&self) {
        self.keeps_files.store(true, SeqCst);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_of_files_are_read_and_a_missing_file_is_no_error() {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join("rho")).unwrap();
        fs::write(root.path().join("rho/c.0"), "0123456789").unwrap();
        let folder = Folder::at(root.path());
        let mut buffer = vec![0; 99];

        folder
            .read("rho/c.0", &ByteRange::Suffix(3), &mut buffer)
            .unwrap()
            .unwrap();
        assert_eq!(buffer, b"789");
        for key in ["rho/c.1", "rho/c.0/1"] {
            assert_eq!(folder.read(key, &ByteRange::Nothing, &mut buffer), Ok(None));
        }
        assert_eq!(folder.folders("").unwrap(), ["rho"]);
        assert!(folder.folders("rho/").unwrap().is_empty());
    }

    #[test]
    fn a_replaced_file_has_another_version_and_changes_the_fingerprint() {
        let root = tempfile::tempdir().unwrap();
        fs::write(root.path().join("c.0"), "old").unwrap();
        let folder = Folder::at(root.path());
        let version = || {
            folder
                .read("c.0", &ByteRange::Nothing, &mut Vec::new())
                .unwrap()
        };
        let old_version = version();
        let old_fingerprint = folder.fingerprint();

        fs::write(root.path().join("new"), "new").unwrap();
        fs::rename(root.path().join("new"), root.path().join("c.0")).unwrap();
        assert_ne!(version(), old_version);
        assert_ne!(folder.fingerprint(), old_fingerprint);
    }
}
