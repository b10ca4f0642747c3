//! Builds a store beside its final place, and moves it there only when it is whole.
//!
//! `OUTPUT.partial` holds the store, the files that are being written, a journal and, for a moment,
//! the store that it replaces. The journal is locked, so two runs cannot mix.

use std::{
    fs::{self, File, Permissions, TryLockError},
    io::{self, ErrorKind, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use fieldpack_model::{Context, Result, bail, ensure, parallel, start_writeback, sync_name};
use tempfile::TempPath;

use super::{Destination, Journal, Upload};
use crate::storage::close_kept_files;

const JOURNAL: &str = "fieldpack-journal";
const NEW: &str = "store";
const PENDING: &str = "pending";
const OLD: &str = "replaced";

/// A store that is being built in the file system.
pub struct Staging {
    output: PathBuf,
    folder: PathBuf,
    overwrite: bool,
    /// The steps that are done.
    pub journal: Journal,
}

impl Staging {
    /// Where the store for `output` is built.
    pub fn folder_for(output: &Path) -> PathBuf {
        let mut name = output.components().as_path().as_os_str().to_owned();
        name.push(".partial");
        name.into()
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

        match fs::create_dir(&folder) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                let is_ours = folder.join(JOURNAL).is_file()
                    || fs::read_dir(&folder).is_ok_and(|mut all| all.next().is_none());
                ensure!(
                    is_ours,
                    Exists,
                    "{}: it is in the way of building {}",
                    folder.display(),
                    output.display()
                );
            }
            created => created.about(output.display())?,
        }
        let name = folder.join(JOURNAL).display().to_string();
        let file = File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(folder.join(JOURNAL))
            .about(&name)?;
        // Some cluster file systems have no locks, and are no reason to refuse.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            bail!(Exists, "{}: another run is writing it", output.display());
        }
        // A run that was killed between its two renames left the earlier store here.
        if folder.join(OLD).exists() && !output.exists() {
            fs::rename(folder.join(OLD), &output).about(output.display())?;
            check_replaceable(&output, overwrite)?;
        }
        if !resume || !folder.join(NEW).exists() {
            file.set_len(0).about(&name)?;
            remove_folder(&folder.join(NEW))?;
        }
        remove_folder(&folder.join(OLD))?;
        fs::create_dir_all(folder.join(PENDING)).about(folder.display())?;
        Ok(Self { output, folder, overwrite, journal: Journal::open(file, name)? })
    }

    /// Where to write, also from other processes.
    pub fn destination(&self) -> StagingFolder {
        StagingFolder(self.folder.clone())
    }

    /// The store as it is so far.
    pub fn store_path(&self) -> PathBuf {
        self.folder.join(NEW)
    }

    /// Whether any object has been completed, so that there is work worth resuming.
    pub fn has_objects(&self) -> bool {
        self.store_path().exists()
    }

    /// Puts the store on the disk, and then in its place.
    pub fn commit(&self) -> Result<()> {
        let mut paths = vec![self.store_path()];
        let mut visited = 0;
        while let Some(path) = paths.get(visited).cloned() {
            if path.is_dir() {
                let entries = fs::read_dir(&path).and_then(|all| {
                    all.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>, _>>()
                });
                paths.extend(entries.about(path.display())?);
            }
            visited += 1;
        }
        // Waiting for the disk takes no core, and a journalling file system joins the requests.
        parallel::with_threads(16.try_into().ok(), || {
            parallel::for_each(paths.iter(), |path, (): &mut ()| {
                match File::open(path).and_then(|file| file.sync_all()) {
                    Err(_) if path.is_dir() => Ok(()),
                    synced => synced.about(path.display()),
                }
            })
        })?;

        let (output, old) = (&self.output, self.folder.join(OLD));
        check_replaceable(output, self.overwrite)?;
        if output.exists() {
            fs::rename(output, &old).about(output.display())?;
        }
        fs::rename(self.store_path(), output)
            .inspect_err(|_| _ = fs::rename(&old, output))
            .about(output.display())?;
        sync_name(output);
        close_kept_files();
        self.discard()
    }

    /// Removes what was staged.
    pub fn discard(&self) -> Result<()> {
        // Without its journal the folder would no longer be known as ours, so that goes last.
        remove_folder(&self.folder.join(PENDING))?;
        remove_folder(&self.folder.join(NEW))?;
        if self.output.exists() {
            remove_folder(&self.folder.join(OLD))?;
        }
        fs::remove_file(self.folder.join(JOURNAL)).about(self.folder.display())?;
        // On NFS the open journal lingers under another name, and an empty folder does no harm.
        _ = fs::remove_dir(&self.folder);
        Ok(())
    }
}

fn remove_folder(path: &Path) -> Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.about(path.display()),
    }
}

/// Refuses an output that is an input, holds one, or lies inside one.
pub fn keep_apart(input: &Path, output: &Path) -> Result<()> {
    let within_real_folder = |path: &Path| {
        let path = std::path::absolute(path).ok()?;
        Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
    };
    let Some(place) = within_real_folder(output) else { return Ok(()) };
    for real in [input.canonicalize().ok(), within_real_folder(input)].into_iter().flatten() {
        let (input, output) = (input.display(), output.display());
        ensure!(
            !real.starts_with(&place),
            Exists,
            "{output}: it is or holds the input {input}, so it cannot be the output"
        );
        ensure!(
            !place.starts_with(&real),
            Exists,
            "{output}: it is inside the input {input}, so it cannot be the output"
        );
    }
    Ok(())
}

fn check_replaceable(output: &Path, overwrite: bool) -> Result<()> {
    if output.symlink_metadata().is_err() {
        return Ok(());
    }
    let is_node = |name: &&str| {
        let node = fs::read(output.join(name))
            .ok()
            .and_then(|text| crate::metadata::parse_json(&text).ok());
        node.is_some_and(|node| node["zarr_format"].is_number())
    };
    let is_store = ["zarr.json", ".zgroup", ".zarray"].iter().any(is_node);
    ensure!(
        is_store,
        Exists,
        "{}: it exists and is not a Zarr store, so it is never replaced: choose another name",
        output.display()
    );
    ensure!(overwrite, Exists, "{}: it exists: add --overwrite to replace it", output.display());
    Ok(())
}

/// The folder of a [`Staging`]. A file enters its store whole, so a writer can die or be repeated.
#[derive(Clone, Debug)]
pub struct StagingFolder(pub PathBuf);

impl Destination for StagingFolder {
    fn create(&self, key: &str) -> Result<Box<dyn Upload + '_>> {
        Ok(Box::new(PendingFile {
            folder: self.0.join(PENDING),
            path: self.0.join(NEW).join(key),
            temporary: None,
            waiting: Vec::new(),
            written: 0,
        }))
    }
}

/// A file that is open only while it is written to, since every array of a series may have one under
/// way, and there may be thousands.
struct PendingFile {
    folder: PathBuf,
    /// Where it goes when it is whole.
    path: PathBuf,
    temporary: Option<TempPath>,
    /// Bytes that are too few to be worth opening it for.
    waiting: Vec<u8>,
    written: u64,
}

impl PendingFile {
    /// Writes what is waiting, and then `bytes`.
    fn write(&mut self, bytes: &[u8]) -> io::Result<File> {
        let mut file = if let Some(temporary) = &self.temporary {
            File::options().append(true).open(temporary)?
        } else {
            let permissions = Permissions::from_mode(0o666);
            let new =
                tempfile::Builder::new().permissions(permissions).tempfile_in(&self.folder)?;
            let (file, temporary) = new.into_parts();
            self.temporary = Some(temporary);
            file
        };
        file.write_all(&self.waiting)?;
        file.write_all(bytes)?;
        let end = self.written + (self.waiting.len() + bytes.len()) as u64;
        start_writeback(&file, self.written, Some(end));
        self.written = end;
        self.waiting.clear();
        Ok(file)
    }

    fn move_into_place(&mut self) -> io::Result<()> {
        let file = self.write(&[])?;
        start_writeback(&file, self.written, None);
        fs::create_dir_all(self.path.parent().unwrap_or(&self.path))?;
        self.temporary.take().map_or(Ok(()), |temporary| Ok(temporary.persist(&self.path)?))
    }
}

impl Upload for PendingFile {
    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        const MOST_WAITING: usize = 64 << 10;
        if self.waiting.len() + bytes.len() <= MOST_WAITING {
            self.waiting.extend_from_slice(bytes);
            return Ok(());
        }
        self.write(bytes).map(drop).about(self.path.display())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.move_into_place().about(self.path.display())
    }
}
