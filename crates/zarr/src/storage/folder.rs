//! A store in the file system.

use std::{
    fmt,
    fs::{self, File},
    io::ErrorKind,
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

use super::{ByteRange, Storage, Version};

/// How long a shard stays open. Opening it and asking for its status cost more than a small read,
/// and on a cluster's file system far more. Meanwhile reads see the file as it was when opened.
const KEPT_FOR: Duration = Duration::from_millis(50);
/// For the whole process, however many stores it has open.
const MOST_KEPT: usize = 16;

/// It is only ever tried, never waited for, so a fork while it is held does no harm.
static KEPT: Mutex<Vec<Arc<OpenFile>>> = Mutex::new(Vec::new());
static NEXT_FOLDER: AtomicU64 = AtomicU64::new(0);

struct OpenFile {
    folder: u64,
    key: String,
    file: File,
    size: u64,
    version: Version,
    opened: Instant,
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
    stamp: Stamp,
    /// Tells its kept files from those of other stores.
    number: u64,
    keeps_files: AtomicBool,
    /// How many times it has looked for a file, and how many of those are known to have been before
    /// any change of the store.
    lookups: AtomicU64,
    checked_lookups: AtomicU64,
}

impl Folder {
    /// The store that is at `path` now.
    pub fn at(path: &Path) -> Self {
        Self {
            path: path.into(),
            stamp: Stamp::of(path),
            number: NEXT_FOLDER.fetch_add(1, SeqCst),
            keeps_files: AtomicBool::new(false),
            lookups: AtomicU64::new(0),
            checked_lookups: AtomicU64::new(0),
        }
    }

    fn open(&self, key: &str) -> Result<Option<Arc<OpenFile>>> {
        let file = File::open(self.path.join(key));
        self.lookups.fetch_add(1, SeqCst);
        let file = match file {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(None);
            }
            file => file?,
        };
        let status = file.metadata()?;
        Ok(Some(Arc::new(OpenFile {
            folder: self.number,
            key: key.into(),
            file,
            size: status.len(),
            version: Version::of(
                status.len(),
                (status.ino(), status.mtime(), status.mtime_nsec()),
            ),
            opened: Instant::now(),
        })))
    }

    fn open_or_reuse(&self, key: &str) -> Result<Option<Arc<OpenFile>>> {
        if let Ok(mut kept) = KEPT.try_lock() {
            let now = Instant::now();
            kept.retain(|file| now - file.opened < KEPT_FOR);
            if let Some(file) = kept
                .iter()
                .find(|file| file.folder == self.number && file.key == key)
            {
                return Ok(Some(file.clone()));
            }
        }
        let file = self.open(key)?;
        if let (Some(file), Ok(mut kept)) = (&file, KEPT.try_lock()) {
            kept.insert(0, file.clone());
            kept.truncate(MOST_KEPT);
        }
        Ok(file)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        if let Ok(mut kept) = KEPT.try_lock() {
            kept.retain(|file| file.folder != self.number);
        }
    }
}

impl fmt::Display for Folder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.components().as_path().display().fmt(f)
    }
}

impl Storage for Folder {
    fn read(&self, key: &str, range: &ByteRange, buffer: &mut Vec<u8>) -> Result<Option<Version>> {
        let mut read = || -> Result<_> {
            let is_shard = matches!(range, ByteRange::Span(_) | ByteRange::Suffix(_));
            let may_keep = is_shard && self.keeps_files.load(SeqCst);
            let found = if may_keep {
                self.open_or_reuse(key)
            } else {
                self.open(key)
            };
            let Some(found) = found? else { return Ok(None) };
            let range = range.within(found.size)?;
            buffer.resize((range.end - range.start) as usize, 0);
            found.file.read_exact_at(buffer, range.start)?;
            Ok(Some(found.version))
        };
        read().about(format_args!("{self}/{key}"))
    }

    fn folders(&self, prefix: &str) -> Result<Vec<String>> {
        let list = || -> Result<Vec<String>> {
            let entries = fs::read_dir(self.path.join(prefix))?.collect::<Result<Vec<_>, _>>()?;
            let folders = entries.iter().filter(|entry| entry.path().is_dir());
            Ok(folders
                .map(|entry| entry.file_name().to_string_lossy().into_owned())
                .collect())
        };
        list().about(format_args!("{self}/{prefix}"))
    }

    fn fingerprint(&self) -> Result<Option<u128>> {
        let mut hasher = XxHash3_128::new();
        for entry in list_tree(&self.path)
            .about(self)?
            .iter()
            .filter(|entry| !entry.is_folder)
        {
            let stamp = Stamp::of_file(&self.path.join(&entry.path));
            hasher.write(format!("{} {stamp:?}", entry.path.display()).as_bytes());
        }
        Ok(Some(hasher.finish_128()))
    }

    fn bridged_gap(&self) -> u64 {
        4096
    }

    /// Files that were opened before the last check belong to the store that was opened.
    fn expect_unchanged(&self) -> Result<()> {
        let lookups = self.lookups.load(SeqCst);
        if self.checked_lookups.load(SeqCst) < lookups {
            self.stamp.expect(&self.path)?;
            self.checked_lookups.fetch_max(lookups, SeqCst);
        }
        Ok(())
    }

    fn rely_on_checksums(&self) {
        self.keeps_files.store(true, SeqCst);
    }
}
