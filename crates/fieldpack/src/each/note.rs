//! What a store notes of its file and its options, so that a later run can tell that it is done.

use std::{collections::HashSet, fmt::Debug, os::unix::fs::MetadataExt, path::Path};

use fieldpack_runtime::Result;
use fieldpack_zarr::{Provenance, Store};
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_128;

use crate::{OpenOptions, PackOptions, open::storage_at, pack::settings_of};

#[derive(Serialize, Deserialize)]
pub(super) struct Note {
    /// While this is the same, so are the input's bytes. If it differs they may still be, as in a
    /// copy.
    pub stamp: String,
    /// The options that decide the store's contents, where they differ from the defaults.
    pub options: Vec<String>,
}

impl Note {
    pub(super) fn new(stamp: String, pack: &PackOptions, open: &OpenOptions) -> Self {
        let mut options = settings_of(pack);
        options.extend(pack.region.iter().map(|region| format!("region={region}")));
        options.extend(unusual_parts(open));
        Self { stamp, options }
    }

    pub(super) fn in_store(provenance: &Provenance) -> Option<Self> {
        serde_json::from_str(provenance.tree_note.as_ref()?).ok()
    }

    pub(super) fn to_text(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

/// A hash of where the input is and of when it last changed. Files of two runs may have one name,
/// size and time of modification, and any program can set that time.
pub(super) fn stamp_of(input: &Path) -> Result<String> {
    let status = input.metadata()?;
    let version = if status.is_dir() {
        Store::open(storage_at(input)?)?
            .fingerprint()?
            .unwrap_or_default()
    } else {
        let modified = [status.mtime(), status.mtime_nsec()];
        let changed = [status.ctime(), status.ctime_nsec()];
        format!("{} {modified:?} {changed:?}", status.len())
    };
    let text = format!("{} {version}", input.canonicalize()?.display());
    Ok(format!("{:032x}", XxHash3_128::oneshot(text.as_bytes())))
}

/// The lines of a struct's description that its default's lacks. So a new option is noted without
/// any change here, and makes no store out of date until it is used.
fn unusual_parts<T: Debug + Default>(options: &T) -> Vec<String> {
    let usual = format!("{:#?}", T::default());
    let usual: HashSet<&str> = usual.lines().collect();
    let given = format!("{options:#?}");
    let unusual = given.lines().filter(|line| !usual.contains(line));
    unusual.map(|line| line.trim().to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::EachOptions;

    fn noted(settings: &str) -> String {
        let options = EachOptions::from_settings(settings.split_whitespace()).unwrap();
        Note::new(String::new(), &options.pack, &options.open)
            .options
            .join(" ")
    }

    #[test]
    fn only_options_that_change_a_store_are_noted() {
        assert_eq!(noted("overwrite resume threads=3 zip"), "");
        // Stores hold this text, so a change of it makes them all seem out of date.
        assert_eq!(noted("abs=0.5 var=a"), "abs=5e-1 var=a");
        let all = [
            "abs=0.5",
            "abs=0.25",
            "rel-range=0.5",
            "var=a",
            "skip=a",
            "var=a skip=b",
            "var=a var=b",
            "bound=a=abs:0.5",
            "bound=a=lossless",
            "codec=zstd",
            "no-shards",
            "chunks=2,4",
            "chunks=4,2",
            "region=1:",
            "region=:1",
            "region=a=1:",
            "sparsity=0.5",
        ];
        let distinct: HashSet<String> = all.iter().map(|settings| noted(settings)).collect();
        assert_eq!(distinct.len(), all.len());
    }
}
