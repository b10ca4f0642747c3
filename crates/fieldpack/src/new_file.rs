//! An output file that appears only when it is whole, and replaces nothing unless it may.

use std::{
    fs::{File, Permissions},
    io::{BufWriter, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use fieldpack_model::{Context, Result, ensure, sync_name};
use tempfile::NamedTempFile;

/// A file under a temporary name. Dropping it leaves nothing behind.
pub struct NewFile {
    path: PathBuf,
    staged: NamedTempFile,
    overwrite: bool,
}

impl NewFile {
    /// Checks that `path` is free or a file that may be replaced, and is no part of `inputs`.
    pub fn check(path: &Path, inputs: &[PathBuf], overwrite: bool) -> Result<()> {
        let name = path.display();
        inputs.iter().try_for_each(|input| fieldpack_zarr::keep_apart(input, path))?;
        if path.symlink_metadata().is_ok() {
            ensure!(
                path.is_file(),
                Exists,
                "{name}: it exists and is not a file, so it is never replaced"
            );
            ensure!(overwrite, Exists, "{name}: it exists: add --overwrite to replace it");
        }
        Ok(())
    }

    /// Begins a file that passes [`NewFile::check`].
    pub fn begin(path: &Path, inputs: &[PathBuf], overwrite: bool) -> Result<Self> {
        Self::check(path, inputs, overwrite)?;
        let name = path.display();
        let folder =
            path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        ensure!(folder.is_dir(), NotFound, "{name}: its folder does not exist");
        let staged = tempfile::Builder::new()
            .prefix(".fieldpack-")
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder)
            .about(&name)?;
        Ok(Self { path: path.into(), staged, overwrite })
    }

    /// Where to write.
    pub fn file(&self) -> &File {
        self.staged.as_file()
    }

    /// Writes through a buffer.
    pub fn write(&self, write: impl FnOnce(&mut BufWriter<&File>) -> Result<()>) -> Result<()> {
        let mut buffer = BufWriter::new(self.file());
        write(&mut buffer).and_then(|()| Ok(buffer.flush()?)).about(self.path.display())
    }

    /// Gives it its name.
    pub fn finish(self) -> Result<()> {
        let Self { path, staged, overwrite } = self;
        // Its source may be deleted next, so it gets its name only once it is on the disk.
        staged.as_file().sync_all().about(path.display())?;
        let moved = if overwrite { staged.persist(&path) } else { staged.persist_noclobber(&path) };
        moved.map_err(|failure| failure.error).about(path.display())?;
        sync_name(&path);
        Ok(())
    }
}
