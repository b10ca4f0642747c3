//! The container: raw arrays back to back, and then a footer that lists them.

use std::{borrow::Cow, collections::HashSet, fmt, ops::Range, sync::Arc};

use fieldpack_array::{Array, DataType, Endian, Layout};
use fieldpack_dataset::{Attributes, DenseFile, number};
use fieldpack_runtime::{Context, FileReader, InputFile, Result, bail, ensure, error};
use quick_xml::events::{BytesStart, Event};

/// The byte order, and the position of the footer.
const PREAMBLE: u64 = 16;
/// Real footers are below 100 kB, and texts below a few MB.
const LONGEST_FOOTER: u64 = 16 << 20;
const LONGEST_TEXT: usize = 64 << 20;
const MOST_COMPONENTS: usize = 1 << 20;

/// One array of the file, known to lie before the footer.
#[derive(Clone)]
pub(crate) struct Table {
    tag: String,
    attributes: Vec<(String, String)>,
    file: Arc<InputFile>,
    endian: Endian,
    offset: u64,
    element_size: usize,
    pub rows: usize,
    /// The components of a row.
    pub width: usize,
}

pub(crate) struct Footer {
    pub file: Arc<InputFile>,
    tables: Vec<Table>,
}

impl Footer {
    pub(crate) fn read(file: &Arc<InputFile>) -> Result<Self> {
        let size = file.size();
        ensure!(
            size >= PREAMBLE,
            Damaged,
            "it is too short to be a VLSV file: it has {size} bytes"
        );
        let (endian, position) = match file.read_vec(0, PREAMBLE)?.as_chunks::<8>().0 {
            [[0, 0, 0, 0, 0, 0, 0, 0], position] => (Endian::Little, u64::from_le_bytes(*position)),
            [[1, 0, 0, 0, 0, 0, 0, 0], position] => (Endian::Big, u64::from_be_bytes(*position)),
            _ => bail!(
                Damaged,
                "it is not a VLSV file: it does not begin with a byte order"
            ),
        };
        ensure!(
            position != 0,
            Damaged,
            "the file is unfinished: its writer has not yet said where the footer is"
        );
        ensure!(
            (PREAMBLE..size).contains(&position),
            Damaged,
            "the file is truncated: it has {size} bytes, and its footer should be at {position}"
        );
        let opening = file.read_vec(position, (size - position).min(6))?;
        ensure!(
            b"<VLSV>".starts_with(&opening),
            Damaged,
            "there is no footer at byte {position}, where it should be"
        );
        ensure!(
            size - position <= LONGEST_FOOTER,
            Unsupported,
            "its footer is above the limit of 16 MiB"
        );

        // The writer escapes nothing, so values are taken as they stand.
        let text = file.read_vec(position, size - position)?;
        let (mut reader, mut tables) = (quick_xml::Reader::from_reader(&text[..]), Vec::new());
        let mut next = || {
            reader
                .read_event()
                .or_damaged("the footer is truncated or damaged")
        };
        next()?;
        loop {
            match next()? {
                Event::Start(element) => {
                    let (Event::Text(offset), Event::End(_)) = (next()?, next()?) else {
                        bail!(
                            Damaged,
                            "the footer is truncated or damaged: an element has no position"
                        );
                    };
                    tables.push(Table::new(&element, &offset, file, endian, position)?);
                }
                Event::End(_) => {
                    return Ok(Self {
                        file: file.clone(),
                        tables,
                    });
                }
                Event::Eof => bail!(Damaged, "the file is truncated: its footer does not end"),
                _ => {}
            }
        }
    }

    /// The first table with this tag, and with the name and mesh that are given.
    pub(crate) fn find(&self, tag: &str, name: Option<&str>, mesh: Option<&str>) -> Option<&Table> {
        let has = |table: &Table, key, wanted: Option<&str>| {
            wanted.is_none() || table.attribute(key) == wanted
        };
        self.tables
            .iter()
            .find(|table| table.tag == tag && has(table, "name", name) && has(table, "mesh", mesh))
    }

    pub(crate) fn require(
        &self,
        tag: &str,
        name: Option<&str>,
        mesh: Option<&str>,
    ) -> Result<&Table> {
        self.find(tag, name, mesh).ok_or_else(|| {
            error!(
                Damaged,
                "the file has no {tag} for {}",
                name.or(mesh).unwrap_or("its data")
            )
        })
    }

    /// The tables with this tag. Of those that repeat, the first counts.
    pub(crate) fn distinct(&self, tag: &str) -> impl Iterator<Item = &Table> {
        let mut seen = HashSet::new();
        self.tables.iter().filter(move |&table| {
            table.tag == tag && seen.insert((table.attribute("name"), table.attribute("mesh")))
        })
    }

    /// The parameters, the configuration and the version text.
    pub(crate) fn attributes(&self) -> Result<Attributes> {
        let mut attrs = Attributes::new();
        for table in self.distinct("PARAMETER") {
            ensure!(
                table.len() <= 1024,
                Unsupported,
                "{table} has more than 1024 numbers"
            );
            let values = table.read_all()?;
            let mut numbers: Vec<_> = match values.data_type() {
                DataType::U64 => values
                    .values::<u64>()
                    .iter()
                    .map(|&value| value.into())
                    .collect(),
                DataType::I64 => values
                    .values::<i64>()
                    .iter()
                    .map(|&value| value.into())
                    .collect(),
                DataType::F32 | DataType::F64 => values.to_f64().into_iter().map(number).collect(),
                _ => values
                    .to_f64()
                    .into_iter()
                    .map(|value| (value as i64).into())
                    .collect(),
            };
            let value = if numbers.len() == 1 {
                numbers.remove(0)
            } else {
                numbers.into()
            };
            attrs.insert(table.attribute("name").unwrap_or_default().into(), value);
        }
        for (old, new) in [("t", "time"), ("tstep", "timestep")] {
            if let Some(value) = attrs.get(old).cloned() {
                attrs.entry(new).or_insert(value);
            }
        }
        for (tag, name) in [
            ("CONFIG", "config_file"),
            ("VERSION", "version_information"),
        ] {
            if let Some(table) = self.find(tag, None, None) {
                ensure!(
                    table.byte_size() <= LONGEST_TEXT as u64,
                    Unsupported,
                    "{table} is above the limit of 64 MiB"
                );
                let text = table.read_bytes(0..table.byte_size())?;
                attrs.insert(
                    name.into(),
                    String::from_utf8_lossy(&text).trim_end_matches('\0').into(),
                );
            }
        }
        Ok(attrs)
    }
}

impl Table {
    fn new(
        element: &BytesStart,
        offset: &[u8],
        file: &Arc<InputFile>,
        endian: Endian,
        footer: u64,
    ) -> Result<Self> {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let mut attributes = element.attributes();
        let attributes = attributes
            .with_checks(false)
            .map(|pair| pair.map(|pair| (text(pair.key.as_ref()), text(&pair.value))));
        let attributes = attributes
            .collect::<Result<_, _>>()
            .or_damaged("the footer is damaged")?;
        let mut table = Self {
            tag: text(element.name().as_ref()),
            attributes,
            file: file.clone(),
            endian,
            offset: 0,
            element_size: 0,
            rows: 0,
            width: 0,
        };
        let count =
            |what: &str, text: Option<&str>| match text.map(|text| text.trim().parse::<usize>()) {
                Some(Ok(count)) => Ok(count),
                _ => bail!(Damaged, "the footer gives {table} no valid {what}"),
            };
        let [rows, width, size] =
            ["arraysize", "vectorsize", "datasize"].map(|key| count(key, table.attribute(key)));
        (table.offset, table.rows, table.width, table.element_size) = (
            count("position", Some(&text(offset)))? as u64,
            rows?,
            width?,
            size?,
        );

        let Self {
            offset,
            rows,
            width,
            element_size,
            ..
        } = table;
        let end = rows
            .checked_mul(width)
            .and_then(|count| (count.checked_mul(element_size)? as u64).checked_add(offset));
        let fits = offset >= PREAMBLE
            && end.is_some_and(|end| end <= footer)
            && (rows == 0 || width * element_size > 0);
        ensure!(
            fits,
            Damaged,
            "{table} does not fit in the file: {rows} × {width} values of {element_size} bytes from byte {offset}"
        );
        Ok(table)
    }

    pub(crate) fn attribute(&self, key: &str) -> Option<&str> {
        self.attributes
            .iter()
            .find(|pair| pair.0 == key)
            .map(|pair| pair.1.as_str())
    }

    pub(crate) fn attributes(&self) -> &[(String, String)] {
        &self.attributes
    }

    pub(crate) fn file(&self) -> &InputFile {
        &self.file
    }

    pub(crate) fn len(&self) -> usize {
        self.rows * self.width
    }

    pub(crate) fn byte_size(&self) -> u64 {
        (self.len() * self.element_size) as u64
    }

    /// `None` for a scalar.
    pub(crate) fn components(&self) -> Option<usize> {
        (self.width != 1).then_some(self.width)
    }

    pub(crate) fn data_type(&self) -> Result<DataType> {
        ensure!(
            (1..=MOST_COMPONENTS).contains(&self.width),
            Unsupported,
            "{self} has {} components, outside the limits of 1 to 2^20",
            self.width
        );
        let (name, size) = (
            self.attribute("datatype").unwrap_or_default(),
            self.element_size,
        );
        let data_type = match name {
            "int" | "uint" | "float" => name.chars().next().and_then(|kind| {
                DataType::from_kind(fieldpack_array::NumberKind::from_letter(kind)?, size)
            }),
            _ => None,
        };
        data_type
            .filter(|&known| known != DataType::F16)
            .ok_or_else(|| {
                error!(
                    Unsupported,
                    "{self} holds {name:?} of {size} bytes, which is not supported"
                )
            })
    }

    /// The rows from `first` on as an array of `shape`, with its first axis fastest, and then the
    /// components.
    pub(crate) fn dense(&self, shape: &[usize], first: usize) -> Result<DenseFile> {
        let axes: Vec<usize> = (0..shape.len())
            .rev()
            .chain(self.components().map(|_| shape.len()))
            .collect();
        let layout = Layout::dense(
            self.data_type()?,
            &shape
                .iter()
                .copied()
                .chain(self.components())
                .collect::<Vec<_>>(),
            &axes,
        );
        let offset = self.offset + (first * self.width * self.element_size) as u64;
        Ok(DenseFile {
            file: self.file.clone(),
            offset,
            layout,
            endian: self.endian,
        })
    }

    /// Makes `array` some rows, of shape `[rows, width]`.
    pub(crate) fn read_reusing(
        &self,
        reader: FileReader,
        rows: Range<usize>,
        array: &mut Array,
    ) -> Result<()> {
        ensure!(
            rows.end <= self.rows,
            Damaged,
            "{}: {self} has {} rows, and needs {}",
            self.file,
            self.rows,
            rows.end
        );
        let data_type = self.data_type()?;
        array.reuse(data_type, &[rows.len(), self.width], &[0, 1])?;
        reader.read_at(
            self.offset + (rows.start * self.width * self.element_size) as u64,
            array.bytes_mut(),
        )?;
        self.endian.convert(data_type, array.bytes_mut());
        Ok(())
    }

    pub(crate) fn read(&self, rows: Range<usize>) -> Result<Array> {
        let mut array = Array::default();
        self.file
            .reading(|reader| self.read_reusing(reader, rows, &mut array))?;
        Ok(array)
    }

    pub(crate) fn read_all(&self) -> Result<Array> {
        self.read(0..self.rows)
    }

    pub(crate) fn read_bytes(&self, bytes: Range<u64>) -> Result<Vec<u8>> {
        ensure!(
            bytes.end <= self.byte_size(),
            Damaged,
            "{}: {self} has {} bytes, and needs {}",
            self.file,
            self.byte_size(),
            bytes.end
        );
        self.file
            .read_vec(self.offset + bytes.start, bytes.end - bytes.start)
    }

    /// Counts or IDs, whose width and sign differ between releases.
    pub(crate) fn integers(&self, rows: Range<usize>) -> Result<Vec<u64>> {
        Ok(self.as_integers(&self.read(rows)?)?.into_owned())
    }

    /// As [`Table::integers`], for rows that have been read.
    pub(crate) fn as_integers<'a>(&self, values: &'a Array) -> Result<Cow<'a, [u64]>> {
        let integers = match values.data_type() {
            DataType::U64 => Some(values.values().into()),
            DataType::I64 => values
                .values::<i64>()
                .iter()
                .map(|&value| value.try_into().ok())
                .collect(),
            DataType::F32 | DataType::F64 => None,
            _ => values
                .to_f64()
                .into_iter()
                .map(|value| (value >= 0.0).then_some(value as u64))
                .collect(),
        };
        integers.ok_or_else(|| {
            error!(
                Damaged,
                "{}: {self} holds something other than counts", self.file
            )
        })
    }

    pub(crate) fn all_integers(&self) -> Result<Vec<u64>> {
        self.integers(0..self.rows)
    }

    pub(crate) fn exactly<const COUNT: usize>(&self) -> Result<[u64; COUNT]> {
        ensure!(
            self.len() == COUNT,
            Damaged,
            "{self} has {} numbers instead of {COUNT}",
            self.len()
        );
        self.all_integers()
            .map(|integers| std::array::from_fn(|at| integers[at]))
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.attribute("name").or(self.attribute("mesh")) {
            Some(name) => write!(f, "{} of {name}", self.tag),
            None => f.write_str(&self.tag),
        }
    }
}
