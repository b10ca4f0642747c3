//! Writes small VLSV files for the tests.

use std::{fmt::Write, path::Path, sync::Arc};

use fieldpack_array::{Element, Endian, NumberKind};
use fieldpack_dataset::Dataset;
use fieldpack_runtime::{InputFile, Result};
use tempfile::NamedTempFile;

use crate::{Options, footer::Footer};

const HEADER_BYTES: usize = 16;

/// A file that is built table by table.
#[derive(Default)]
pub(crate) struct TestFile {
    endian: Endian,
    body: Vec<u8>,
    elements: String,
}

impl TestFile {
    pub(crate) fn with_byte_order(endian: Endian) -> Self {
        Self {
            endian,
            ..Self::default()
        }
    }

    /// The least that can be opened: a `SpatialGrid` of one cell.
    pub(crate) fn one_cell() -> Self {
        Self::default()
            .mesh("SpatialGrid", [1; 3], 1)
            .variable("CellID", 1, &[1u64])
    }

    /// Adds a table. Its `attributes` are written as in `name=B mesh=fsgrid`.
    pub(crate) fn table<T: Element>(
        mut self,
        tag: &str,
        attributes: &str,
        width: usize,
        values: &[T],
    ) -> Self {
        let kind = match T::TYPE.kind() {
            NumberKind::Signed => "int",
            NumberKind::Unsigned => "uint",
            _ => "float",
        };
        let rows = values.len() / width;
        let size = T::TYPE.size();
        let layout = format!("arraysize={rows} vectorsize={width} datasize={size} datatype={kind}");

        write!(self.elements, "<{tag}").unwrap();
        for attribute in layout.split(' ').chain(attributes.split_whitespace()) {
            let (key, value) = attribute.split_once('=').unwrap();
            write!(self.elements, r#" {key}="{value}""#).unwrap();
        }
        let start = self.body.len();
        writeln!(self.elements, ">{}</{tag}>", HEADER_BYTES + start).unwrap();

        self.body.extend_from_slice(bytemuck::cast_slice(values));
        self.endian.convert(T::TYPE, &mut self.body[start..]);
        self
    }

    pub(crate) fn parameter<T: Element>(self, name: &str, value: T) -> Self {
        self.table("PARAMETER", &format!("name={name}"), 1, &[value])
    }

    pub(crate) fn config(self, text: &str) -> Self {
        self.table("CONFIG", "name=config_file", 1, text.as_bytes())
    }

    /// Adds a variable of `SpatialGrid`.
    pub(crate) fn variable<T: Element>(self, name: &str, width: usize, values: &[T]) -> Self {
        self.table(
            "VARIABLE",
            &format!("name={name} mesh=SpatialGrid"),
            width,
            values,
        )
    }

    /// Adds the geometry of a mesh whose cells are unit cubes, from the origin on.
    pub(crate) fn mesh(mut self, name: &str, blocks: [usize; 3], block_width: usize) -> Self {
        let attributes = format!("mesh={name}");
        for (letter, count) in ["X", "Y", "Z"].into_iter().zip(blocks) {
            let edges: Vec<f64> = (0..=count * block_width).map(|edge| edge as f64).collect();
            self = self.table(&format!("MESH_NODE_CRDS_{letter}"), &attributes, 1, &edges);
        }
        let sizes = [blocks, [block_width; 3]].map(|sizes| sizes.map(|size| size as u64));
        self.table("MESH_BBOX", &attributes, 1, sizes.as_flattened())
    }

    pub(crate) fn bytes(&self) -> Vec<u8> {
        let position = (HEADER_BYTES + self.body.len()) as u64;
        let header = match self.endian {
            Endian::Little => [[0; 8], position.to_le_bytes()],
            Endian::Big => [1u64.to_le_bytes(), position.to_be_bytes()],
        };
        let footer = format!("<VLSV>\n{}</VLSV>\n", self.elements);
        [header.as_flattened(), &self.body, footer.as_bytes()].concat()
    }

    pub(crate) fn footer(&self) -> Footer {
        footer_of(&self.bytes()).unwrap()
    }

    pub(crate) fn open(&self) -> Result<Dataset> {
        open_bytes(&self.bytes(), &Options::default())
    }

    pub(crate) fn dataset(&self) -> Dataset {
        self.open().unwrap()
    }
}

/// The file is deleted at once, but stays readable for whatever has opened it.
fn with_file<T>(bytes: &[u8], open: impl FnOnce(&Path) -> T) -> T {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(file.path(), bytes).unwrap();
    open(file.path())
}

pub(crate) fn footer_of(bytes: &[u8]) -> Result<Footer> {
    with_file(bytes, |path| {
        Footer::read(&Arc::new(InputFile::open(path)?))
    })
}

pub(crate) fn open_bytes(bytes: &[u8], options: &Options) -> Result<Dataset> {
    with_file(bytes, |path| crate::open(path, options))
}

/// `bytes` with the first occurrence of some text changed.
pub(crate) fn replaced(bytes: &[u8], old: &str, new: &str) -> Vec<u8> {
    let start = bytes
        .windows(old.len())
        .position(|window| window == old.as_bytes())
        .unwrap();
    [&bytes[..start], new.as_bytes(), &bytes[start + old.len()..]].concat()
}

#[track_caller]
pub(crate) fn assert_fails<T>(outcome: Result<T>, cause: &str) {
    let Err(error) = outcome else {
        panic!("there was no error with {cause:?}");
    };
    assert!(
        error.to_string().contains(cause),
        "{cause:?} is not in: {error}"
    );
}

/// Reads every variable and every distribution.
pub(crate) fn read_everything(dataset: &Dataset) -> Result<()> {
    if let Some(cause) = dataset.unreadable.values().next() {
        return Err(cause.clone());
    }
    for field in &dataset.fields {
        field.read_all()?;
    }
    for population in &dataset.populations {
        for &cell in population.cells()? {
            population.vdf(cell)?;
        }
    }
    Ok(())
}
