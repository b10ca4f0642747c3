//! Lists the files and stores in a tree. None is opened.

use std::{
    ffi::OsString,
    fs, io,
    path::{Path, PathBuf},
};

use fieldpack_runtime::{Context, NODE_FILES, Result, ensure, error, size_on_disk};
use wildmatch::WildMatch;

use super::{
    Tree, TreeFile,
    options::TreeOptions,
    report::{FileReport, Outcome},
    store_names::StoreNames,
};

pub(super) fn list(folder: &Path, out_folder: &Path, options: &TreeOptions) -> Result<Tree> {
    let name = folder.display();
    let real_folder = folder.canonicalize().about(&name)?;
    ensure!(
        folder.is_dir() && !is_store(folder),
        Usage,
        "{name}: --each takes a folder of inputs, and this is one input"
    );
    let real_out_folder = out_folder.canonicalize().ok();
    ensure!(
        real_out_folder.as_ref() != Some(&real_folder),
        Usage,
        "{name}: the stores need a folder of their own, which may be inside this one"
    );
    ensure!(
        real_out_folder.is_none() || (out_folder.is_dir() && !is_store(out_folder)),
        Exists,
        "{}: it exists, and is not a folder for stores",
        out_folder.display()
    );

    let mut walk = Walk {
        folder,
        out_folder,
        real_folder,
        real_out_folder,
        patterns: options
            .files
            .iter()
            .map(|text| WildMatch::new(text))
            .collect(),
        is_zip: options.zip,
        tree: Tree::default(),
    };
    walk.add_folder(Path::new("")).about(&name)?;
    Ok(walk.tree)
}

fn is_store(folder: &Path) -> bool {
    NODE_FILES.iter().any(|name| folder.join(name).exists())
}

/// Paths that are called *relative* here start from the top of the tree.
struct Walk<'a> {
    folder: &'a Path,
    out_folder: &'a Path,
    /// The same two without links. The second may not exist yet.
    real_folder: PathBuf,
    real_out_folder: Option<PathBuf>,
    patterns: Vec<WildMatch>,
    is_zip: bool,
    tree: Tree,
}

impl Walk<'_> {
    fn add_folder(&mut self, relative: &Path) -> io::Result<()> {
        let mut names: Vec<OsString> = Vec::new();
        for entry in fs::read_dir(self.folder.join(relative))? {
            names.push(entry?.file_name());
        }
        names.sort();
        let stores = StoreNames::new(self.out_folder.join(relative), &names, self.is_zip);
        for name in names {
            let relative = relative.join(name);
            if let Some(outcome) = self.add(&relative, &stores) {
                let report = FileReport::new(&self.folder.join(relative), outcome);
                self.tree.settled.push(report);
            }
        }
        Ok(())
    }

    /// Returns the outcome of what is neither listed for packing nor entered.
    fn add(&mut self, relative: &Path, stores: &StoreNames) -> Option<Outcome> {
        let path = self.folder.join(relative);
        let name = relative.file_name()?;
        let text = name.to_string_lossy();
        let passed_over = |reason: &str| Some(Outcome::PassedOver(reason.into()));
        if text.starts_with('.') {
            return passed_over("it is hidden");
        }
        if path.is_dir() && !is_store(&path) {
            if Some(self.real_folder.join(relative)) == self.real_out_folder {
                return None;
            }
            if path.is_symlink() {
                return passed_over("it is a link to a folder");
            }
            if text.ends_with(".zarr.partial") || text.ends_with(".zip.partial") {
                return passed_over("it is an unfinished store");
            }
            let cause = self.add_folder(relative).err()?;
            return Some(Outcome::Failed(cause.into()));
        }
        if !self.is_wanted(relative, &text) {
            return passed_over("--files does not match it");
        }
        if self.would_be_stored_among_inputs(relative) {
            let cause = error!(Exists, "its store would be among the inputs");
            return Some(Outcome::Failed(cause));
        }
        self.tree.files.push(TreeFile {
            // What has no size will say why when it is opened.
            bytes: size_on_disk(&path).unwrap_or(0),
            input: path,
            long_store: stores.long(name),
            short_store: stores.short(name),
            is_contested: stores.is_contested(name),
        });
        None
    }

    fn is_wanted(&self, relative: &Path, name: &str) -> bool {
        let path = relative.to_string_lossy();
        let matches = |pattern: &WildMatch| pattern.matches(name) || pattern.matches(&path);
        self.patterns.is_empty() || self.patterns.iter().any(matches)
    }

    /// That happens to `raw/raw/a.nc`, if the stores of `raw` go to the folder above it.
    fn would_be_stored_among_inputs(&self, relative: &Path) -> bool {
        self.real_out_folder.as_ref().is_some_and(|out_folder| {
            self.real_folder.starts_with(out_folder)
                && out_folder.join(relative).starts_with(&self.real_folder)
        })
    }
}
