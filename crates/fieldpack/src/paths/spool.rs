//! Frames in a temporary file, so that memory does not grow with their number.

use std::{
    fs::File,
    io::{BufWriter, Write},
    path::Path,
    sync::Arc,
};

use fieldpack_array::{Array, DataType, Endian, Layout};
use fieldpack_dataset::{Dataset, DenseFile, Field};
use fieldpack_runtime::{Context, InputFile, Result};
use fieldpack_trace::{self as trace, End, Trace};

const NAME: &str = "the trace's temporary file";

/// Each frame has one column after another.
pub(super) struct Spool {
    file: BufWriter<File>,
    columns: usize,
}

impl Spool {
    pub(super) fn new(trace: &Trace, folder: Option<&Path>) -> Result<Self> {
        let file = folder
            .map_or_else(tempfile::tempfile, tempfile::tempfile_in)
            .about(NAME)?;
        Ok(Self {
            file: BufWriter::new(file),
            columns: trace.kind.columns().len() - 1,
        })
    }

    pub(super) fn append(&mut self, at: f64, paths: &[trace::Path]) -> Result<()> {
        let value = |column: usize| {
            paths.iter().map(move |path| {
                if path.at == at {
                    path.row()[column]
                } else {
                    f64::NAN
                }
            })
        };
        (0..self.columns)
            .flat_map(value)
            .try_for_each(|value| self.file.write_all(&value.to_le_bytes()))
            .about(NAME)
    }

    pub(super) fn finish(self, trace: &Trace) -> Result<Dataset> {
        let file = self
            .file
            .into_inner()
            .map_err(std::io::IntoInnerError::into_error)
            .about(NAME)?;
        let (file, paths, (along, units)) = (
            Arc::new(InputFile::of(file, Path::new(NAME))?),
            &trace.paths,
            trace.kind.columns()[0],
        );
        let each = |name: &str, values: Array| Field::from_array(name, values).with_dims(["path"]);
        let last = |name: &str, value: &dyn Fn(&trace::Path) -> f64| {
            each(
                &format!("end_{name}"),
                Array::vector(&paths.iter().map(value).collect::<Vec<_>>()),
            )
        };
        let reasons: Vec<u8> = paths
            .iter()
            .map(|path| path.end.unwrap_or(End::Finished) as u8)
            .collect();
        let mut fields = vec![
            Field::from_array(along, Array::vector(&trace.frames))
                .with_dims([along])
                .with_attr("units", units),
            each("reason", Array::vector(&reasons))
                .with_attr("flag_values", (0..End::NAMES.len()).collect::<Vec<_>>())
                .with_attr("flag_meanings", End::NAMES.join(" ")),
            each(
                "steps",
                Array::vector(&paths.iter().map(|path| path.steps).collect::<Vec<_>>()),
            ),
            last(along, &|path| path.at).with_attr("units", units),
        ];
        let all = Layout::c_order(
            DataType::F64,
            &[trace.frames.len(), self.columns, paths.len()],
        );
        for (column, &(name, units)) in trace.kind.columns()[1..].iter().enumerate() {
            let (layout, offset) = (all.permuted(&[0, 2]), (8 * column * paths.len()) as u64);
            let (shape, source) = (
                layout.shape.clone(),
                DenseFile {
                    file: file.clone(),
                    offset,
                    layout,
                    endian: Endian::Little,
                },
            );
            fields.push(
                Field::new(name, DataType::F64, &shape, source)
                    .with_dims([along, "path"])
                    .with_attr("units", units),
            );
            fields.push(last(name, &|path| path.row()[column]).with_attr("units", units));
        }
        Ok(Dataset {
            name: "the paths".into(),
            format: "trace",
            fields,
            ..Dataset::default()
        })
    }
}
