//! The XML of a file, and the offsets of the arrays that are appended to it.
//!
//! The appended data begin after an underscore. Each array is its size in 64 bits, and then its values.

use fieldpack_dataset::Point;
use fieldpack_runtime::{Result, bail};
use quick_xml::{
    Writer,
    events::{BytesEnd, BytesStart, BytesText, Event},
};

use super::array::{DataArray, Note, NoteValue, type_name};

const START_OF_DATA: &[u8] = b"\n  <AppendedData encoding=\"raw\">\n_";
const END_OF_FILE: &[u8] = b"\n  </AppendedData>\n</VTKFile>\n";

/// A kind of file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `.vtu`, which lists its points and cells.
    Unstructured,
    /// `.vti`, which is a uniform grid.
    Image,
    /// `.vtr`, which is a grid with a list of coordinates for each axis.
    Rectilinear,
}

impl Kind {
    /// The extension of such a file's name.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Unstructured => "vtu",
            Self::Image => "vti",
            Self::Rectilinear => "vtr",
        }
    }

    fn element(self) -> &'static str {
        match self {
            Self::Unstructured => "UnstructuredGrid",
            Self::Image => "ImageData",
            Self::Rectilinear => "RectilinearGrid",
        }
    }
}

/// Where a file's points and cells are.
pub(super) enum Geometry {
    Unstructured {
        point_count: usize,
        cell_count: usize,
        points: Box<DataArray>,
        /// The arrays `connectivity`, `offsets` and `types`.
        cells: Vec<DataArray>,
    },
    Image {
        point_counts: [usize; 3],
        origin: Point,
        spacing: Point,
    },
    Rectilinear {
        point_counts: [usize; 3],
        /// Along x, y and z.
        coordinates: Vec<DataArray>,
    },
}

impl Geometry {
    fn kind(&self) -> Kind {
        match self {
            Self::Unstructured { .. } => Kind::Unstructured,
            Self::Image { .. } => Kind::Image,
            Self::Rectilinear { .. } => Kind::Rectilinear,
        }
    }
}

/// All that a file holds.
pub(super) struct Content {
    pub geometry: Geometry,
    pub point_data: Vec<DataArray>,
    pub cell_data: Vec<DataArray>,
    pub notes: Vec<Note>,
}

impl Content {
    pub(super) fn new(geometry: Geometry) -> Self {
        Self {
            geometry,
            point_data: Vec::new(),
            cell_data: Vec::new(),
            notes: Vec::new(),
        }
    }
}

/// The parts of a file, in their order.
pub struct FileLayout {
    /// The bytes at the start.
    pub header: Vec<u8>,
    /// The arrays.
    pub blocks: Vec<Block>,
    /// The bytes at the end.
    pub footer: &'static [u8],
    /// The size of the whole.
    pub size: u64,
}

/// An array's place in a file.
pub struct Block {
    /// Where its [`Block::prefix`] is. The values follow that.
    pub offset: u64,
    /// The values.
    pub array: DataArray,
}

impl Block {
    /// The bytes before the values.
    pub fn prefix(&self) -> [u8; 8] {
        self.array.byte_size().to_le_bytes()
    }
}

impl FileLayout {
    pub(super) fn of(content: Content) -> Result<Self> {
        let mut writer = HeaderWriter {
            xml: Writer::new_with_indent(Vec::new(), b' ', 2),
            blocks: Vec::new(),
            data_size: 0,
        };
        writer.write_content(content)?;
        let mut header = writer.xml.into_inner();
        header.extend(START_OF_DATA);

        let header_size = header.len() as u64;
        let mut blocks = writer.blocks;
        for block in &mut blocks {
            block.offset += header_size;
        }
        Ok(Self {
            header,
            blocks,
            footer: END_OF_FILE,
            size: header_size + writer.data_size + END_OF_FILE.len() as u64,
        })
    }
}

struct HeaderWriter {
    xml: Writer<Vec<u8>>,
    /// The arrays so far, with their offsets in the appended data.
    blocks: Vec<Block>,
    data_size: u64,
}

type Attribute = (&'static str, String);

impl HeaderWriter {
    /// The root element is left open, since the appended data are in it.
    fn write_content(&mut self, content: Content) -> Result<()> {
        let element = content.geometry.kind().element();
        let root = [
            ("type", element.into()),
            ("version", "1.0".into()),
            ("byte_order", "LittleEndian".into()),
            ("header_type", "UInt64".into()),
        ];
        self.open("VTKFile", &root)?;
        self.open(element, &attributes_of_whole(&content.geometry))?;
        self.open("FieldData", &[])?;
        for note in &content.notes {
            self.write_note(note)?;
        }
        self.close("FieldData")?;

        self.open("Piece", &attributes_of_piece(&content.geometry))?;
        self.write_arrays("PointData", content.point_data)?;
        self.write_arrays("CellData", content.cell_data)?;
        match content.geometry {
            Geometry::Unstructured { points, cells, .. } => {
                self.write_arrays("Points", vec![*points])?;
                self.write_arrays("Cells", cells)?;
            }
            Geometry::Rectilinear { coordinates, .. } => {
                self.write_arrays("Coordinates", coordinates)?;
            }
            Geometry::Image { .. } => {}
        }
        self.close("Piece")?;
        self.close(element)
    }

    fn write_arrays(&mut self, element: &str, arrays: Vec<DataArray>) -> Result<()> {
        self.open(element, &[])?;
        for array in arrays {
            let Some(type_name) = type_name(array.data_type()) else {
                bail!(
                    Unsupported,
                    "{} holds {}, which VTK lacks",
                    array.name(),
                    array.data_type()
                );
            };
            let attributes = [
                ("type", type_name.into()),
                ("Name", printable(array.name())),
                ("NumberOfComponents", array.components.to_string()),
                ("format", "appended".into()),
                ("offset", self.data_size.to_string()),
            ];
            self.xml
                .write_event(Event::Empty(tag("DataArray", &attributes)))?;
            let block = Block {
                offset: self.data_size,
                array,
            };
            self.data_size += block.prefix().len() as u64 + block.array.byte_size();
            self.blocks.push(block);
        }
        self.close(element)
    }

    fn write_note(&mut self, note: &Note) -> Result<()> {
        let (element, type_name, text) = match &note.value {
            NoteValue::Number(number) => ("DataArray", "Float64", list(&[number])),
            // A string is written as the numbers of its bytes, and ends in a zero.
            NoteValue::Text(text) => {
                let bytes = [printable(text).as_bytes(), &[0]].concat();
                ("Array", "String", list(&bytes))
            }
        };
        let attributes = [
            ("type", type_name.into()),
            ("Name", printable(&note.name)),
            ("NumberOfTuples", "1".into()),
            ("format", "ascii".into()),
        ];
        self.open(element, &attributes)?;
        self.xml.write_event(Event::Text(BytesText::new(&text)))?;
        self.close(element)
    }

    fn open(&mut self, element: &str, attributes: &[Attribute]) -> Result<()> {
        Ok(self
            .xml
            .write_event(Event::Start(tag(element, attributes)))?)
    }

    fn close(&mut self, element: &str) -> Result<()> {
        Ok(self.xml.write_event(Event::End(BytesEnd::new(element)))?)
    }
}

fn attributes_of_whole(geometry: &Geometry) -> Vec<Attribute> {
    match geometry {
        Geometry::Unstructured { .. } => Vec::new(),
        Geometry::Image {
            point_counts,
            origin,
            spacing,
        } => vec![
            ("WholeExtent", extent(*point_counts)),
            ("Origin", list(origin)),
            ("Spacing", list(spacing)),
        ],
        Geometry::Rectilinear { point_counts, .. } => vec![("WholeExtent", extent(*point_counts))],
    }
}

fn attributes_of_piece(geometry: &Geometry) -> Vec<Attribute> {
    match geometry {
        Geometry::Unstructured {
            point_count,
            cell_count,
            ..
        } => vec![
            ("NumberOfPoints", point_count.to_string()),
            ("NumberOfCells", cell_count.to_string()),
        ],
        Geometry::Image { point_counts, .. } | Geometry::Rectilinear { point_counts, .. } => {
            vec![("Extent", extent(*point_counts))]
        }
    }
}

/// The first and the last index of the points along each axis.
fn extent(point_counts: [usize; 3]) -> String {
    list(point_counts.map(|count| [0, count - 1]).as_flattened())
}

/// Numbers with spaces between them. Each float has the fewest digits that give it back.
fn list(numbers: &[impl std::fmt::Debug]) -> String {
    let texts: Vec<String> = numbers.iter().map(|number| format!("{number:?}")).collect();
    texts.join(" ")
}

/// The library escapes the attributes' values.
fn tag<'a>(element: &'a str, attributes: &[Attribute]) -> BytesStart<'a> {
    let attributes = attributes
        .iter()
        .map(|(name, value)| (*name, value.as_str()));
    BytesStart::new(element).with_attributes(attributes)
}

/// `text` with Rust's escapes, such as `\n`, for the characters that XML has no way to hold.
fn printable(text: &str) -> String {
    let mut printable = String::new();
    for character in text.chars() {
        if character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}') {
            printable.extend(character.escape_default());
        } else {
            printable.push(character);
        }
    }
    printable
}
