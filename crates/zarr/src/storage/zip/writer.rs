//! Builds a store in a new zip file, which gets its name only when it is whole.
//!
//! A zip file takes one entry at a time, but several shards may be under way. So each waits in a
//! [`Spool`], and enters the file when it is finished. Shards are finished in a fixed order. Objects
//! that are [put](Destination::put) whole come from any thread, so they wait until the end, and
//! then enter in the order of their keys. The file therefore does not depend on the threads.

use std::{
    collections::{BTreeMap, HashSet},
    fs::File,
    io::{self, Write},
    mem,
    path::{Path, PathBuf},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use fieldpack_runtime::{
    Context, ErrorKind, NewFile, OutputRequest, Result, bail, ensure, error, folder_of, keep_apart,
    list_tree, lock,
};
use zip::{
    CompressionMethod, DateTime, System, ZIP64_BYTES_THR, ZipReadOptions, ZipWriter,
    write::SimpleFileOptions,
};

use super::{
    comment,
    reader::ZipStorage,
    sink::Sink,
    spool::{Spool, Spooled},
};
use crate::{
    staging::members::{NOT_A_STORE, STORE_EXISTS, is_member},
    storage::{Destination, Upload},
};

/// A store that is being built in a zip file. Dropping it leaves nothing behind.
pub struct ZipStaging {
    path: PathBuf,
    may_overwrite: bool,
    /// It is `None` once the store is committed.
    unfinished: Mutex<Option<Unfinished>>,
    /// See [`Sink`].
    is_abandoned: Arc<AtomicBool>,
}

struct Unfinished {
    file: NewFile,
    entries: Entries,
    /// The objects that are still being appended to.
    open_spool: Spool,
    /// The objects that wait for the end.
    waiting_spool: Spool,
    waiting: BTreeMap<String, Spooled>,
}

/// The entries of the new file.
struct Entries {
    zip: ZipWriter<Sink>,
    keys: HashSet<String>,
}

impl ZipStaging {
    /// Refuses to go on if something is at `path`, unless that is a zipped store that may be
    /// replaced.
    pub fn check_replaceable(path: &Path, may_overwrite: bool) -> Result<()> {
        store_to_replace(path, may_overwrite)?;
        Ok(())
    }

    /// Begins a store. It gets the permissions of one that it replaces.
    pub fn begin(request: OutputRequest) -> Result<Self> {
        // A link to a store stays a link: it is the store that is replaced.
        let path = if request.path.is_symlink() {
            request.path.canonicalize().about(request.path.display())?
        } else {
            request.path.components().collect()
        };
        for input in request.inputs {
            keep_apart(input, &path)?;
        }
        Self::check_replaceable(&path, request.overwrite)?;
        let file = NewFile::begin(OutputRequest {
            path: &path,
            inputs: &[],
            overwrite: request.overwrite,
        })?;

        let is_abandoned = Arc::<AtomicBool>::default();
        let handle = file.file().try_clone().about(path.display())?;
        let entries = Entries {
            zip: ZipWriter::new(Sink::new(handle, is_abandoned.clone())),
            keys: HashSet::new(),
        };
        let unfinished = Unfinished {
            file,
            entries,
            open_spool: Spool::in_folder(folder_of(&path).into()),
            waiting_spool: Spool::in_folder(folder_of(&path).into()),
            waiting: BTreeMap::new(),
        };
        Ok(Self {
            path,
            may_overwrite: request.overwrite,
            unfinished: Mutex::new(Some(unfinished)),
            is_abandoned,
        })
    }

    /// Adds every file of the store in `folder`. `add_progress` is told the size of each, and an
    /// error from it stops the work.
    pub fn add_folder(
        &self,
        folder: &Path,
        add_progress: &mut dyn FnMut(u64) -> Result<()>,
    ) -> Result<()> {
        for listed in list_tree(folder).about(folder.display())? {
            if listed.is_folder {
                continue;
            }
            let path = folder.join(&listed.path);
            let mut file = File::open(&path).about(path.display())?;
            let size = file.metadata().about(path.display())?.len();
            self.change(|unfinished| {
                let key = listed.path.to_string_lossy();
                io::copy(&mut file, unfinished.entries.begin(&key, size)?)?;
                Ok(())
            })?;
            add_progress(size)?;
        }
        Ok(())
    }

    /// Completes the file, and puts it on the disk and then in its place. Returns its size.
    pub fn commit(&self) -> Result<u64> {
        self.change(Unfinished::add_waiting)?;
        if let Some(old_store) = store_to_replace(&self.path, self.may_overwrite)? {
            self.change(|unfinished| unfinished.entries.carry_other_files(&old_store))?;
        }
        let Some(Unfinished { file, entries, .. }) = lock(&self.unfinished).take() else {
            bail!(Usage, "the store is complete already");
        };
        let name = self.path.display();
        entries.finish(file.file()).about(&name)?;
        let size = file.file().metadata().about(&name)?.len();
        file.finish()?;
        Ok(size)
    }

    fn change(&self, work: impl FnOnce(&mut Unfinished) -> Result<()>) -> Result<()> {
        let outcome = match &mut *lock(&self.unfinished) {
            Some(unfinished) => work(unfinished),
            None => Err(error!(Usage, "the store is complete already")),
        };
        outcome.about(self.path.display())
    }
}

impl Drop for ZipStaging {
    fn drop(&mut self) {
        self.is_abandoned.store(true, Relaxed);
    }
}

/// The store at `path`, if there is one. Refuses anything else, and a store that must stay.
fn store_to_replace(path: &Path, may_overwrite: bool) -> Result<Option<ZipStorage>> {
    let is_free = path.symlink_metadata().is_err();
    if is_free {
        return Ok(None);
    }
    let name = path.display();
    ensure!(
        !path.is_dir(),
        Exists,
        "{name}: it is a folder, which a zip file never replaces: choose another name"
    );
    let store = match ZipStorage::in_file(path) {
        Ok(Some(store)) => store,
        Err(cause) if cause.kind() == ErrorKind::Io => return Err(cause),
        Ok(None) | Err(_) => bail!(Exists, "{name}: {NOT_A_STORE}"),
    };
    ensure!(may_overwrite, Exists, "{name}: {STORE_EXISTS}");
    Ok(Some(store))
}

impl Unfinished {
    fn add_waiting(&mut self) -> Result<()> {
        for (key, object) in mem::take(&mut self.waiting) {
            let entry = self.entries.begin(&key, object.size)?;
            self.waiting_spool.copy(&object, entry)?;
        }
        Ok(())
    }
}

impl Entries {
    /// Begins an entry, to which `size` bytes must then be written.
    fn begin(&mut self, key: &str, size: u64) -> Result<&mut dyn Write> {
        // No entry is compressed, so that any of its bytes can be read alone. All have the earliest
        // date that a zip file can hold, so that the file does not depend on the clock.
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Stored)
            .last_modified_time(DateTime::DEFAULT)
            .system(System::Unix)
            .large_file(size >= ZIP64_BYTES_THR);
        self.zip.start_file(key, options).map_err(io::Error::from)?;
        self.keys.insert(key.into());
        Ok(&mut self.zip)
    }

    /// Writes the directory at the end of `file`, which is the one that the entries went to.
    fn finish(mut self, file: &File) -> Result<()> {
        let directory_start = self.zip.get_ref().map_or(0, Sink::size);
        self.zip
            .set_comment(comment::blank(directory_start))
            .map_err(io::Error::from)?;
        self.zip.finish().map_err(io::Error::from)?.flush()?;
        comment::fill_in(file, directory_start)
    }

    /// Adds the files that the user keeps in `old_store`, such as notes.
    fn carry_other_files(&mut self, old_store: &ZipStorage) -> Result<()> {
        let directory = &old_store.directory;
        let all_keys: HashSet<&str> = directory.entries.keys().map(String::as_str).collect();
        let inside = directory.entries.iter();
        let others = inside.filter(|(key, _)| !is_member(key, &all_keys));
        for (key, entry) in others.chain(&directory.outside) {
            ensure!(
                !self.keys.contains(key),
                Exists,
                "{key} is no part of the old store, and is in the way of the new"
            );
            let output = self.begin(key, entry.size)?;
            old_store
                .read_through(entry, ZipReadOptions::new(), |file| io::copy(file, output))
                .about(key)?;
        }
        Ok(())
    }
}

impl Destination for ZipStaging {
    fn create(&self, key: &str) -> Result<Box<dyn Upload + '_>> {
        Ok(Box::new(OpenObject {
            staging: self,
            key: key.into(),
            spooled: Spooled::default(),
        }))
    }

    fn put(&self, key: &str, bytes: &[u8]) -> Result<()> {
        self.change(|unfinished| {
            let mut object = Spooled::default();
            unfinished.waiting_spool.append(&mut object, bytes)?;
            unfinished.waiting.insert(key.into(), object);
            Ok(())
        })
    }
}

struct OpenObject<'a> {
    staging: &'a ZipStaging,
    key: String,
    spooled: Spooled,
}

impl Upload for OpenObject<'_> {
    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        self.staging
            .change(|unfinished| Ok(unfinished.open_spool.append(&mut self.spooled, bytes)?))
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.staging.change(|unfinished| {
            let entry = unfinished.entries.begin(&self.key, self.spooled.size)?;
            unfinished.open_spool.copy(&self.spooled, entry)?;
            unfinished.open_spool.release(&self.spooled);
            Ok(())
        })
    }
}
