//! What a user asks of an output, be that a file or a store.

use std::path::{Path, PathBuf};

/// Where to write, what must not be touched, and whether what is there may be replaced.
#[derive(Clone, Copy, Debug)]
pub struct OutputRequest<'a> {
    /// The name that the output is to have.
    pub path: &'a Path,
    /// An output that is, holds or lies inside one of these is refused, even with `overwrite`.
    pub inputs: &'a [PathBuf],
    /// Whether an earlier output at `path` may be replaced.
    pub overwrite: bool,
}

impl<'a> OutputRequest<'a> {
    /// An output that has no inputs, and replaces nothing.
    pub fn new(path: &'a Path) -> Self {
        Self {
            path,
            inputs: &[],
            overwrite: false,
        }
    }
}
