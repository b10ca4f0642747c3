//! Paths as vlsvrs's snapshots: one file for each frame, called `NAME.0000000.ptr` and so on.
//!
//! A file has the number of paths and the size of a value, each as a `u64`, and then six columns of
//! `f64` in turn. Guiding centres add a byte for each path that says whether it is alive. All is
//! little-endian. A path that is not under way stands still.

use std::{
    io::Write,
    path::{Path, PathBuf},
};

use fieldpack_runtime::{NewFile, Progress, Result};
use fieldpack_trace::{self as trace, End, Kind, Trace};

const COLUMN_COUNT: usize = 6;

/// Where the files go.
pub(super) struct Snapshots<'a> {
    /// The name that the user gave, without a frame's number.
    pub output: &'a Path,
    pub inputs: &'a [PathBuf],
    pub overwrite: bool,
}

impl Snapshots<'_> {
    /// Checks that every file may be written, and then runs the trace.
    pub(super) fn write(&self, trace: &mut Trace, progress: Progress) -> Result<()> {
        for index in 0..trace.frames.len() {
            NewFile::check(&self.name_of(index), self.inputs, self.overwrite)?;
        }
        let kind = trace.kind;
        let write_frame = |index, _time, paths: &[trace::Path]| {
            let file = NewFile::begin(&self.name_of(index), self.inputs, self.overwrite)?;
            file.write(|output| Ok(output.write_all(&snapshot(kind, paths))?))?;
            file.finish()
        };
        trace.run(write_frame, progress)
    }

    fn name_of(&self, frame: usize) -> PathBuf {
        self.output.with_extension(format!("{frame:07}.ptr"))
    }
}

fn snapshot(kind: Kind, paths: &[trace::Path]) -> Vec<u8> {
    let mut bytes = Vec::new();
    bytes.extend((paths.len() as u64).to_le_bytes());
    bytes.extend((size_of::<f64>() as u64).to_le_bytes());
    for column in 0..COLUMN_COUNT {
        bytes.extend(
            paths
                .iter()
                .flat_map(|path| path.row()[column].to_le_bytes()),
        );
    }
    if kind == Kind::GuidingCentres {
        let is_alive = |path: &trace::Path| matches!(path.end, None | Some(End::Finished));
        bytes.extend(paths.iter().map(is_alive).map(u8::from));
    }
    bytes
}
