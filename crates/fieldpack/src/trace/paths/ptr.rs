//! Paths as vlsvrs's snapshots: one file for each frame, called `NAME.0000000.ptr` and so on.
//!
//! A file has the number of paths and the size of a value, each as a `u64`, and then six columns of
//! `f64` in turn. Guiding centres add a byte for each path that says whether it is alive. All is
//! little-endian. A path that is not under way stands still.

use std::{
    io::Write,
    path::{Path, PathBuf},
};

use fieldpack_runtime::{NewFile, OutputRequest, Progress, Result};
use fieldpack_trace::{self as trace, End, Kind, Trace};

const COLUMN_COUNT: usize = 6;

/// Checks that every file may be written, and then runs the trace. The path of `output` is the name
/// that the user gave, without a frame's number.
pub(super) fn write_snapshots(
    trace: &mut Trace,
    output: OutputRequest,
    progress: Progress,
) -> Result<()> {
    for frame in 0..trace.frames.len() {
        let path = &frame_path(output.path, frame);
        NewFile::check(OutputRequest { path, ..output })?;
    }
    let kind = trace.kind;
    let write_frame = |frame, _time, paths: &[trace::Path]| {
        let path = &frame_path(output.path, frame);
        let file = NewFile::begin(OutputRequest { path, ..output })?;
        file.write(|buffer| Ok(buffer.write_all(&snapshot(kind, paths))?))?;
        file.finish()
    };
    trace.run(write_frame, progress)
}

fn frame_path(output: &Path, frame: usize) -> PathBuf {
    output.with_extension(format!("{frame:07}.ptr"))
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
