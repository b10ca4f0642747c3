//! An output file that appears only when it is whole, and replaces nothing unless it may.

use std::{
    fs::{File, Permissions},
    io::{self, BufWriter, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use tempfile::TempPath;

use crate::{Context, Result, ensure, folder_of, inherit_access, sync_name};

/// A file that does not have its name yet. Dropping it leaves nothing behind.
pub struct NewFile {
    path: PathBuf,
    file: File,
    /// Where the system allows, it has no name at all, and so is gone even after a kill.
    temporary: Option<TempPath>,
    overwrite: bool,
}

/// Refuses an output that is an input, holds one, or lies inside one.
pub fn keep_apart(input: &Path, output: &Path) -> Result<()> {
    let within_real_folder = |path: &Path| {
        let path = std::path::absolute(path).ok()?;
        Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
    };
    let Some(place) = within_real_folder(output) else {
        return Ok(());
    };
    for real in [input.canonicalize().ok(), within_real_folder(input)]
        .into_iter()
        .flatten()
    {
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

fn hidden_names() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder
        .prefix(".fieldpack-")
        .permissions(Permissions::from_mode(0o666));
    builder
}

impl NewFile {
    /// Checks that `path` is free or a file that may be replaced, and is no part of `inputs`.
    pub fn check(path: &Path, inputs: &[PathBuf], overwrite: bool) -> Result<()> {
        let name = path.display();
        inputs
            .iter()
            .try_for_each(|input| keep_apart(input, path))?;
        if path.symlink_metadata().is_ok() {
            ensure!(
                path.is_file(),
                Exists,
                "{name}: it exists and is not a file, so it is never replaced"
            );
            ensure!(
                overwrite,
                Exists,
                "{name}: it exists: add --overwrite to replace it"
            );
        }
        Ok(())
    }

    /// Begins a file that passes [`NewFile::check`]. It gets the permissions of one that it replaces.
    pub fn begin(path: &Path, inputs: &[PathBuf], overwrite: bool) -> Result<Self> {
        Self::check(path, inputs, overwrite)?;
        let name = path.display();
        let folder = folder_of(path);
        ensure!(
            folder.is_dir(),
            NotFound,
            "{name}: its folder does not exist"
        );
        let (file, temporary) = if let Some(file) = nameless::create(folder) {
            (file, None)
        } else {
            let (file, temporary) = hidden_names()
                .tempfile_in(folder)
                .about(&name)?
                .into_parts();
            (file, Some(temporary))
        };
        if path.exists() {
            inherit_access(&file, path).about(&name)?;
        }
        Ok(Self {
            path: path.into(),
            file,
            temporary,
            overwrite,
        })
    }

    /// Where to write.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// Writes through a buffer.
    pub fn write(&self, write: impl FnOnce(&mut BufWriter<&File>) -> Result<()>) -> Result<()> {
        let mut buffer = BufWriter::new(self.file());
        write(&mut buffer)
            .and_then(|()| Ok(buffer.flush()?))
            .about(self.path.display())
    }

    /// Gives it its name.
    pub fn finish(self) -> Result<()> {
        let path = self.path.clone();
        self.take_name().about(path.display())
    }

    fn take_name(self) -> io::Result<()> {
        let Self {
            path,
            file,
            temporary,
            overwrite,
        } = self;
        // Its source may be deleted next, so it gets its name only once it is on the disk.
        file.sync_all()?;
        match temporary {
            Some(temporary) if overwrite => temporary.persist(&path)?,
            Some(temporary) => temporary.persist_noclobber(&path)?,
            None if overwrite && path.exists() => {
                let linked =
                    hidden_names().make_in(folder_of(&path), |name| nameless::link(&file, name))?;
                linked.into_temp_path().persist(&path)?;
            }
            None => nameless::link(&file, &path)?,
        }
        sync_name(&path)
    }
}

#[cfg(target_os = "linux")]
mod nameless {
    use std::{fs::File, io, os::fd::AsRawFd, path::Path};

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    fn in_proc(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }

    /// `None` where the file system has no such files, as NFS has not.
    pub(super) fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(folder, flags, Mode::from(0o666)).ok()?);
        Path::new(&in_proc(&file)).exists().then_some(file)
    }

    pub(super) fn link(file: &File, path: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(
            CWD,
            in_proc(file),
            CWD,
            path,
            AtFlags::SYMLINK_FOLLOW,
        )?)
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use std::{fs::File, io, path::Path};

    pub(super) fn create(_: &Path) -> Option<File> {
        None
    }

    pub(super) fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
