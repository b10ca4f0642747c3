//! Who may open a file that replaces another.

use std::{
    fs::{File, Permissions},
    io,
    os::unix::fs::{MetadataExt, PermissionsExt, fchown},
    path::Path,
};

/// The bits of a mode that are permissions, and not the file's type.
const PERMISSION_BITS: u32 = 0o7777;
const GROUP_BITS: u32 = 0o070;
/// What the owner needs in order to go on writing a new file or folder, and to remove it.
const OWNER_BITS_OF_FILE: u32 = 0o600;
const OWNER_BITS_OF_FOLDER: u32 = 0o700;

/// Opens the `new` file or folder to those that the `old` one is open to, and to no others.
pub fn inherit_access(new: &File, old: &Path) -> io::Result<()> {
    let old_metadata = old.metadata()?;
    let new_metadata = new.metadata()?;
    let owner_bits = if new_metadata.is_dir() {
        OWNER_BITS_OF_FOLDER
    } else {
        OWNER_BITS_OF_FILE
    };
    let mut mode = (old_metadata.mode() & PERMISSION_BITS) | owner_bits;

    if new_metadata.gid() != old_metadata.gid() {
        let change_of_group = fchown(new, None, Some(old_metadata.gid()));
        if change_of_group.is_err() {
            // The rights were meant for a group that this user is not in.
            mode &= !GROUP_BITS;
        }
    }
    #[cfg(target_os = "linux")]
    inherit_access_lists(new, old)?;
    // Some file systems have one mode for all, and refuse to set it.
    if new.metadata()?.mode() & PERMISSION_BITS != mode {
        new.set_permissions(Permissions::from_mode(mode))?;
    }
    Ok(())
}

/// Copies the POSIX access control lists, which Linux keeps in extended attributes.
#[cfg(target_os = "linux")]
fn inherit_access_lists(new: &File, old: &Path) -> io::Result<()> {
    use rustix::fs::{XattrFlags, fremovexattr, fsetxattr, getxattr};

    const MAX_LIST_SIZE: usize = 4096;
    let mut list = [0; MAX_LIST_SIZE];
    for name in ["system.posix_acl_access", "system.posix_acl_default"] {
        match getxattr(old, name, &mut list) {
            Ok(length) => fsetxattr(new, name, &list[..length], XattrFlags::empty())?,
            // The new file may have got a list from its folder. Mostly there is none to remove.
            Err(_) => _ = fremovexattr(new, name),
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn inherited_mode(new: &File, old_mode: u32) -> u32 {
        let old = tempfile::NamedTempFile::new().unwrap();
        fs::set_permissions(&old, Permissions::from_mode(old_mode)).unwrap();
        inherit_access(new, old.path()).unwrap();
        new.metadata().unwrap().mode() & 0o777
    }

    #[test]
    fn the_mode_is_copied_and_the_owner_can_still_write() {
        let file = tempfile::tempfile().unwrap();
        assert_eq!(inherited_mode(&file, 0o664), 0o664);
        assert_eq!(inherited_mode(&file, 0o440), 0o640);

        let folder = tempfile::tempdir().unwrap();
        assert_eq!(inherited_mode(&File::open(&folder).unwrap(), 0o450), 0o750);
    }
}
