//! The files of a staged store while they are written.

use std::{
    fs::{self, File, Permissions},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::PathBuf,
};

use fieldpack_runtime::{Context, Result, start_writeback};
use tempfile::TempPath;

use super::names::NEW_STORE;
use crate::storage::{Destination, Upload};

/// Fewer bytes than this are not worth opening a file for.
const MAX_WAITING: usize = 64 << 10;
/// What any new file has before the umask. A temporary file would be private.
const FILE_MODE: u32 = 0o666;

/// The folder that a run holds in a [`Staging`](crate::Staging).
///
/// A file is written there, and enters the store whole. So a writer can die or be repeated, and one
/// that has lost its folder adds nothing.
#[derive(Clone, Debug)]
pub struct StagingFolder(pub PathBuf);

impl Destination for StagingFolder {
    fn create(&self, key: &str) -> Result<Box<dyn Upload + '_>> {
        let Self(run_folder) = self;
        Ok(Box::new(PendingFile {
            run_folder: run_folder.clone(),
            final_path: run_folder.with_file_name(NEW_STORE).join(key),
            temporary: None,
            waiting: Vec::new(),
            size: 0,
        }))
    }
}

/// A file that is open only while it is written to, since every array of a series may have one
/// under way, and there may be thousands.
struct PendingFile {
    run_folder: PathBuf,
    /// Where it goes when it is whole.
    final_path: PathBuf,
    /// Where it is meanwhile, once any of it is written. It is removed if this is dropped.
    temporary: Option<TempPath>,
    /// Bytes that have been appended and are not in the file yet.
    waiting: Vec<u8>,
    /// How many bytes are in the file.
    size: u64,
}

impl PendingFile {
    fn open(&mut self) -> io::Result<File> {
        if let Some(temporary) = &self.temporary {
            return File::options().append(true).open(temporary);
        }
        let mut builder = tempfile::Builder::new();
        builder.permissions(Permissions::from_mode(FILE_MODE));
        let (file, temporary) = builder.tempfile_in(&self.run_folder)?.into_parts();
        self.temporary = Some(temporary);
        Ok(file)
    }

    /// Writes what is waiting, and then `bytes`.
    fn write(&mut self, bytes: &[u8]) -> io::Result<File> {
        let mut file = self.open()?;
        file.write_all(&self.waiting)?;
        file.write_all(bytes)?;
        let end = self.size + (self.waiting.len() + bytes.len()) as u64;
        start_writeback(&file, self.size, Some(end));
        self.size = end;
        self.waiting.clear();
        Ok(file)
    }

    fn move_into_place(&mut self) -> io::Result<()> {
        let file = self.write(&[])?;
        start_writeback(&file, self.size, None);
        if let Some(folder) = self.final_path.parent() {
            fs::create_dir_all(folder)?;
        }
        if let Some(temporary) = self.temporary.take() {
            temporary.persist(&self.final_path)?;
        }
        Ok(())
    }
}

impl Upload for PendingFile {
    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        if self.waiting.len() + bytes.len() <= MAX_WAITING {
            self.waiting.extend_from_slice(bytes);
        } else {
            self.write(bytes).about(self.final_path.display())?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.move_into_place().about(self.final_path.display())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_enters_the_store_whole_and_in_order_or_not_at_all() {
        let partial = tempfile::tempdir().unwrap();
        let run_folder = partial.path().join("run");
        fs::create_dir(&run_folder).unwrap();
        let destination = StagingFolder(run_folder.clone());
        let mut bytes = vec![0; 5 * MAX_WAITING];
        fastrand::Rng::with_seed(1).fill(&mut bytes);

        let mut finished = destination.create("rho/c.0").unwrap();
        let mut abandoned = destination.create("rho/c.1").unwrap();
        for piece in bytes.chunks(MAX_WAITING / 3) {
            finished.append(piece).unwrap();
            abandoned.append(piece).unwrap();
        }
        let array = partial.path().join("store/rho");
        assert!(!array.exists());
        finished.finish().unwrap();
        drop(abandoned);
        assert!(fs::read(array.join("c.0")).unwrap() == bytes);
        assert!(!array.join("c.1").exists());
        assert_eq!(fs::read_dir(run_folder).unwrap().count(), 0);
    }
}
