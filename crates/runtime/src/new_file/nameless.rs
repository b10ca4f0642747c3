//! Files that have no name until they are given one, and so leave nothing behind after a kill.
//!
//! Only Linux has them, as `O_TMPFILE`. Elsewhere [`create`] always gives `None`.

#[cfg(target_os = "linux")]
pub(super) use linux::{create, link};
#[cfg(not(target_os = "linux"))]
pub(super) use other_systems::{create, link};

#[cfg(target_os = "linux")]
mod linux {
    use std::{fs::File, io, os::fd::AsRawFd, path::Path};

    use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};

    /// A nameless file in `folder`, unless its file system has no such files, as NFS has not.
    pub fn create(folder: &Path, mode: u32) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        let file = File::from(open(folder, flags, Mode::from(mode)).ok()?);
        let can_be_linked = Path::new(&path_in_proc(&file)).exists();
        can_be_linked.then_some(file)
    }

    /// Gives a nameless file the name `path`, which must be free.
    pub fn link(file: &File, path: &Path) -> io::Result<()> {
        linkat(CWD, path_in_proc(file), CWD, path, AtFlags::SYMLINK_FOLLOW)?;
        Ok(())
    }

    /// Linking needs a path to the file, and this is the only one that it has.
    fn path_in_proc(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }
}

#[cfg(not(target_os = "linux"))]
mod other_systems {
    use std::{fs::File, io, path::Path};

    pub fn create(_folder: &Path, _mode: u32) -> Option<File> {
        None
    }

    pub fn link(_file: &File, _path: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
