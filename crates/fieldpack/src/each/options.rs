//! The options of packing a tree.

use fieldpack_runtime::Result;

use crate::{
    OpenOptions, PackOptions,
    options::{Options, declares},
};

/// How to pack a tree.
#[derive(Clone, Debug, Default)]
pub struct EachOptions {
    /// Which files to pack, and to what.
    pub tree: TreeOptions,
    /// How to open each.
    pub open: OpenOptions,
    /// How to pack each. A name in these need be in only one of the files. `overwrite` replaces
    /// only the stores that are out of date.
    pub pack: PackOptions,
}

/// The options that only a tree has.
#[derive(Clone, Debug, Default)]
pub struct TreeOptions {
    /// Patterns with `*` and `?`, of which one must match a file's name or its path in the tree.
    /// Empty means all files.
    pub files: Vec<String>,
    /// Makes each store one zip file.
    pub zip: bool,
}

impl EachOptions {
    /// As [`Options::from_settings`], for the settings of all three parts in any order.
    pub fn from_settings(settings: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let mut of_tree = Vec::new();
        let mut of_opening = Vec::new();
        let mut of_packing = Vec::new();
        for setting in settings {
            if declares::<TreeOptions>(setting.as_ref()) {
                of_tree.push(setting);
            } else if declares::<OpenOptions>(setting.as_ref()) {
                of_opening.push(setting);
            } else {
                of_packing.push(setting);
            }
        }
        Ok(Self {
            tree: TreeOptions::from_settings(of_tree)?,
            open: OpenOptions::from_settings(of_opening)?,
            pack: PackOptions::from_settings(of_packing)?,
        })
    }
}
