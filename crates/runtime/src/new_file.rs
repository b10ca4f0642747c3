//! An output file that appears only when it is whole, and replaces nothing unless it may.
//!
//! The file is written in its final folder, with no name or a hidden one. It gets its real name in
//! one step, after it is on the disk.

mod nameless;

use std::{
    fs::{File, Permissions},
    io::{self, BufWriter, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use tempfile::TempPath;

use crate::{
    Context, OutputRequest, Result,
    access::inherit_access,
    disk::{folder_of, sync_name},
    ensure,
};

/// The mode of any ordinary new file, from which the user's umask takes rights away.
const DEFAULT_MODE: u32 = 0o666;

/// A file that does not have its name yet. Dropping it leaves nothing behind.
///
/// ```
/// use std::io::Write;
///
/// use fieldpack_runtime::{NewFile, OutputRequest};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("table.csv");
/// let output = NewFile::begin(OutputRequest::new(&path))?;
/// output.write(|buffer| Ok(writeln!(buffer, "x,y")?))?;
/// assert!(!path.exists());
/// output.finish()?;
/// assert_eq!(std::fs::read_to_string(&path)?, "x,y\n");
/// # Ok::<(), fieldpack_runtime::Error>(())
/// ```
pub struct NewFile {
    path: PathBuf,
    file: File,
    /// The file's hidden name. Where the system allows, it has none, and so is gone even after a
    /// kill.
    hidden_path: Option<TempPath>,
    overwrite: bool,
}

impl NewFile {
    /// Checks that the output is free or a file that may be replaced, and is no part of an input.
    pub fn check(output: OutputRequest) -> Result<()> {
        let path = output.path;
        for input in output.inputs {
            keep_apart(input, path)?;
        }
        // Unlike `exists`, this also sees a link that leads nowhere.
        let is_free = path.symlink_metadata().is_err();
        if is_free {
            return Ok(());
        }
        let name = path.display();
        ensure!(
            path.is_file(),
            Exists,
            "{name}: it exists and is not a file, so it is never replaced"
        );
        ensure!(
            output.overwrite,
            Exists,
            "{name}: it exists: add --overwrite to replace it"
        );
        Ok(())
    }

    /// Begins a file that passes [`NewFile::check`]. It gets the permissions of one that it
    /// replaces.
    pub fn begin(output: OutputRequest) -> Result<Self> {
        Self::begin_with(output, |folder| nameless::create(folder, DEFAULT_MODE))
    }

    /// As [`NewFile::begin`], for a library that opens the file itself, by its [hidden
    /// name](NewFile::hidden_path).
    pub fn begin_with_name(output: OutputRequest) -> Result<Self> {
        Self::begin_with(output, |_| None)
    }

    /// Where it is until it is finished, if it has any name.
    pub fn hidden_path(&self) -> Option<&Path> {
        self.hidden_path.as_deref()
    }

    fn begin_with(
        output: OutputRequest,
        create_nameless: fn(&Path) -> Option<File>,
    ) -> Result<Self> {
        Self::check(output)?;
        let path = output.path;
        let name = path.display();
        let folder = folder_of(path);
        ensure!(
            folder.is_dir(),
            NotFound,
            "{name}: its folder does not exist"
        );
        let new_file = match create_nameless(folder) {
            Some(file) => Self {
                path: path.into(),
                file,
                hidden_path: None,
                overwrite: output.overwrite,
            },
            None => Self::with_hidden_name(output).about(&name)?,
        };
        if path.exists() {
            inherit_access(&new_file.file, path).about(&name)?;
        }
        Ok(new_file)
    }

    fn with_hidden_name(output: OutputRequest) -> io::Result<Self> {
        let (file, hidden_path) = hidden_names()
            .tempfile_in(folder_of(output.path))?
            .into_parts();
        Ok(Self {
            path: output.path.into(),
            file,
            hidden_path: Some(hidden_path),
            overwrite: output.overwrite,
        })
    }

    /// The file to write to.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// Lets `write` write through a buffer, and flushes that. Errors name the file.
    pub fn write(&self, write: impl FnOnce(&mut BufWriter<&File>) -> Result<()>) -> Result<()> {
        let name = self.path.display();
        let mut buffer = BufWriter::new(self.file());
        write(&mut buffer).about(&name)?;
        buffer.flush().about(&name)
    }

    /// Puts the file on the disk, and gives it its name.
    pub fn finish(self) -> Result<()> {
        let path = self.path.clone();
        self.take_name().about(path.display())
    }

    fn take_name(self) -> io::Result<()> {
        let path = &self.path;
        // The file's source may be deleted next, so it gets its name only once it is on the disk.
        self.file.sync_all()?;
        match self.hidden_path {
            Some(hidden_path) if self.overwrite => hidden_path.persist(path)?,
            Some(hidden_path) => hidden_path.persist_noclobber(path)?,
            // A link cannot replace a file, so it takes a hidden name that is then renamed.
            None if self.overwrite && path.exists() => {
                let link = |hidden_path: &Path| nameless::link(&self.file, hidden_path);
                let linked = hidden_names().make_in(folder_of(path), link)?;
                linked.into_temp_path().persist(path)?;
            }
            None => nameless::link(&self.file, path)?,
        }
        sync_name(path)
    }
}

fn hidden_names() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder
        .prefix(".fieldpack-")
        .permissions(Permissions::from_mode(DEFAULT_MODE));
    builder
}

/// Refuses an output that is an input, holds one, or lies inside one.
pub fn keep_apart(input: &Path, output: &Path) -> Result<()> {
    let Some(real_output) = resolve_folder(output) else {
        return Ok(());
    };
    // If the input is a link, both what it leads to and the link itself must survive.
    let real_inputs = [input.canonicalize().ok(), resolve_folder(input)];
    let input = input.display();
    let output = output.display();
    for real_input in real_inputs.iter().flatten() {
        ensure!(
            !real_input.starts_with(&real_output),
            Exists,
            "{output}: it is or holds the input {input}, so it cannot be the output"
        );
        ensure!(
            !real_output.starts_with(real_input),
            Exists,
            "{output}: it is inside the input {input}, so it cannot be the output"
        );
    }
    Ok(())
}

/// `path` with the links in its folder resolved. Its last part need not exist, and is not followed.
fn resolve_folder(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    let real_folder = path.parent()?.canonicalize().ok()?;
    Some(real_folder.join(path.file_name()?))
}

#[cfg(test)]
mod tests {
    use std::{fs, os::unix::fs::symlink};

    use super::*;
    use crate::{ErrorKind, list_tree};

    /// A new file with the text `new`, as it is usually made and with a hidden name.
    fn both_kinds(output: OutputRequest) -> [NewFile; 2] {
        let files = [
            NewFile::begin(output).unwrap(),
            NewFile::with_hidden_name(output).unwrap(),
        ];
        for file in &files {
            file.write(|buffer| Ok(buffer.write_all(b"new")?)).unwrap();
        }
        files
    }

    #[test]
    fn an_unfinished_file_leaves_nothing() {
        let folder = tempfile::tempdir().unwrap();
        drop(both_kinds(OutputRequest::new(
            &folder.path().join("output"),
        )));
        assert!(list_tree(folder.path()).unwrap().is_empty());
    }

    #[test]
    fn a_file_that_appears_meanwhile_is_replaced_only_with_leave() {
        for overwrite in [false, true] {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("output");
            let output = OutputRequest {
                overwrite,
                ..OutputRequest::new(&path)
            };
            for file in both_kinds(output) {
                fs::write(&path, "old").unwrap();
                assert_eq!(file.finish().is_ok(), overwrite);
                let expected = if overwrite { "new" } else { "old" };
                assert_eq!(fs::read_to_string(&path).unwrap(), expected);
            }
            assert_eq!(list_tree(folder.path()).unwrap().len(), 1);
        }
    }

    #[test]
    fn folders_and_dangling_links_are_never_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let link = folder.path().join("link");
        symlink("nowhere", &link).unwrap();
        for path in [folder.path(), &link] {
            let output = OutputRequest {
                overwrite: true,
                ..OutputRequest::new(path)
            };
            let error = NewFile::check(output).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Exists);
        }
    }

    #[test]
    fn an_output_may_not_overlap_an_input_under_any_name() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        fs::create_dir_all(path("run/store")).unwrap();
        symlink(path("run/store"), path("link")).unwrap();
        let is_allowed = |input, output| keep_apart(&path(input), &path(output)).is_ok();

        assert!(is_allowed("run/store", "run/store2"));
        assert!(!is_allowed("run/store", "run/store"));
        assert!(!is_allowed("run/store", "run"));
        assert!(!is_allowed("run/store", "link/inside"));
        assert!(!is_allowed("link", "run/store"));
        assert!(!is_allowed("link", "link"));
    }
}
