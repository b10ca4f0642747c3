//! The names of what is in `OUTPUT.partial`, besides the folders of runs.

pub(super) const JOURNAL: &str = "fieldpack-journal";
pub(super) const NEW_STORE: &str = "store";
/// Where the old store is for a moment, if the file system cannot exchange two names.
pub(super) const OLD_STORE: &str = "fieldpack-replaced";
