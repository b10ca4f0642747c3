//! Keeps a trace's frames in a temporary file, and offers them as a dataset.
//!
//! The file is an array of `f64` indexed `[frame, column, path]`.

use std::{
    fs::File,
    io::{BufWriter, IntoInnerError, Write},
    path::Path,
    sync::Arc,
};

use fieldpack_array::{Array, DataType, Element, Endian, Layout};
use fieldpack_dataset::{Dataset, DenseFile, Field};
use fieldpack_runtime::{Context, InputFile, Result};
use fieldpack_trace::{self as trace, Column, End, Kind, Trace};

/// What errors call the file.
const FILE_NAME: &str = "the trace's temporary file";
const PATH_DIM: &str = "path";

pub(super) struct Spool {
    file: BufWriter<File>,
    /// The number of columns of a path's row that its kind uses.
    column_count: usize,
}

impl Spool {
    pub(super) fn new(kind: Kind, folder: Option<&Path>) -> Result<Self> {
        let file = match folder {
            Some(folder) => tempfile::tempfile_in(folder),
            None => tempfile::tempfile(),
        };
        Ok(Self {
            file: BufWriter::new(file.about(FILE_NAME)?),
            column_count: kind.columns().len() - 1,
        })
    }

    /// Adds the frame at `time`, with NaN for the paths that are not in it.
    pub(super) fn append(&mut self, time: f64, paths: &[trace::Path]) -> Result<()> {
        for column in 0..self.column_count {
            for path in paths {
                let value = if path.at == time {
                    path.row()[column]
                } else {
                    f64::NAN
                };
                self.file.write_all(&value.to_le_bytes()).about(FILE_NAME)?;
            }
        }
        Ok(())
    }

    /// The frames of a trace that has run, and how each of its paths ended.
    pub(super) fn into_dataset(self, trace: &Trace) -> Result<Dataset> {
        let file = self
            .file
            .into_inner()
            .map_err(IntoInnerError::into_error)
            .about(FILE_NAME)?;
        let file = Arc::new(InputFile::of(file, Path::new(FILE_NAME))?);
        let paths = &trace.paths;
        let layout = Layout::c_order(
            DataType::F64,
            &[trace.frames.len(), self.column_count, paths.len()],
        );

        let frame_column = trace.kind.columns()[0];
        let frame_dim = frame_column.name;
        let frames = Field::from_array(frame_dim, Array::vector(&trace.frames));
        let mut fields = vec![
            frames
                .with_dims([frame_dim])
                .with_attr("units", frame_column.units),
            reasons(paths),
            by_path("steps", paths, |path| path.steps),
            by_path(&format!("end_{frame_dim}"), paths, |path| path.at)
                .with_attr("units", frame_column.units),
        ];
        for (column, &Column { name, units, .. }) in trace.kind.columns()[1..].iter().enumerate() {
            let history =
                column_field(name, &file, &layout, column).with_dims([frame_dim, PATH_DIM]);
            let end = by_path(&format!("end_{name}"), paths, |path| path.row()[column]);
            fields.push(history.with_attr("units", units));
            fields.push(end.with_attr("units", units));
        }
        Ok(Dataset {
            name: "the paths".into(),
            format: "trace",
            fields,
            ..Dataset::default()
        })
    }
}

/// One column of the file, indexed `[frame, path]`. `layout` is that of the whole file.
fn column_field(name: &str, file: &Arc<InputFile>, layout: &Layout, column: usize) -> Field {
    let layout = layout.permuted(&[0, 2]);
    let shape = layout.shape.clone();
    let path_count = shape[1];
    let source = DenseFile {
        file: file.clone(),
        offset: (column * path_count * size_of::<f64>()) as u64,
        layout,
        endian: Endian::Little,
    };
    Field::new(name, DataType::F64, &shape, source)
}

/// A variable with one value for each path.
fn by_path<T: Element>(
    name: &str,
    paths: &[trace::Path],
    value: impl Fn(&trace::Path) -> T,
) -> Field {
    let values: Vec<T> = paths.iter().map(value).collect();
    Field::from_array(name, Array::vector(&values)).with_dims([PATH_DIM])
}

/// Why each path ended, as flags in the manner of the CF conventions.
fn reasons(paths: &[trace::Path]) -> Field {
    let flag_values: Vec<usize> = (0..End::NAMES.len()).collect();
    by_path("reason", paths, |path| {
        path.end.unwrap_or(End::Finished) as u8
    })
    .with_attr("flag_values", flag_values)
    .with_attr("flag_meanings", End::NAMES.join(" "))
}
