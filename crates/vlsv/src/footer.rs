//! Finds and parses the footer, and looks up tables in it.
//!
//! A file begins with a header that gives its byte order and the footer's position. The footer is
//! XML with one element for each table. A table is identified by its tag, its name and its mesh.

use std::{collections::HashSet, sync::Arc};

use fieldpack_array::Endian;
use fieldpack_runtime::{Context, Error, InputFile, Result, bail, ensure, error};
use quick_xml::events::{BytesStart, Event};

use crate::table::{Attribute, Body, Label, Table};

/// Eight bytes for the byte order, and eight for the position of the footer.
pub(crate) const HEADER_BYTES: u64 = 16;
const OPENING_TAG: &[u8] = b"<VLSV>";
/// Real footers are below 100 kB.
const MAX_FOOTER_BYTES: u64 = 16 << 20;
/// Real files have a few hundred. Each lookup goes through all of them.
const MAX_TABLES: usize = 1 << 14;

/// All the tables of a file. Where several match a lookup, the first counts.
pub(crate) struct Footer {
    pub file: Arc<InputFile>,
    tables: Vec<Table>,
}

impl Footer {
    pub(crate) fn read(file: &Arc<InputFile>) -> Result<Self> {
        let body = read_header(file)?;
        let xml = read_xml(file, body.bytes.end)?;
        let tables = parse_tables(&xml, &body)?;
        expect_little_overlap(&tables, &body)?;
        Ok(Self {
            file: file.clone(),
            tables,
        })
    }

    pub(crate) fn tables(&self) -> &[Table] {
        &self.tables
    }

    pub(crate) fn with_tag(&self, tag: &str) -> impl Iterator<Item = &Table> {
        self.tables
            .iter()
            .filter(move |table| table.label.tag == tag)
    }

    /// The tables with this tag, without those that repeat the name and mesh of an earlier one.
    pub(crate) fn distinct(&self, tag: &str) -> Vec<&Table> {
        let mut seen = HashSet::new();
        let mut tables = Vec::new();
        for table in self.with_tag(tag) {
            if seen.insert((table.name(), table.mesh())) {
                tables.push(table);
            }
        }
        tables
    }

    pub(crate) fn first(&self, tag: &str) -> Option<&Table> {
        self.with_tag(tag).next()
    }

    pub(crate) fn named(&self, tag: &str, name: &str) -> Option<&Table> {
        self.with_tag(tag).find(|table| table.name() == Some(name))
    }

    pub(crate) fn of_mesh(&self, tag: &str, mesh: &str) -> Option<&Table> {
        self.with_tag(tag).find(|table| table.mesh() == Some(mesh))
    }

    pub(crate) fn require_of_mesh(&self, tag: &str, mesh: &str) -> Result<&Table> {
        self.of_mesh(tag, mesh)
            .ok_or_else(|| missing_table(tag, mesh))
    }

    /// The table that lists a mesh's cells. Unlike the mesh's other tables, it bears its name.
    pub(crate) fn cell_list(&self, mesh: &str) -> Option<&Table> {
        self.named("MESH", mesh)
    }
}

/// The error for a table that a mesh, a population or a variable needs.
pub(crate) fn missing_table(tag: &str, owner: &str) -> Error {
    error!(Damaged, "the file has no {tag} for {owner}")
}

fn read_header(file: &Arc<InputFile>) -> Result<Body> {
    let size = file.size();
    ensure!(
        size >= HEADER_BYTES,
        Damaged,
        "it is too short to be a VLSV file: it has {size} bytes"
    );
    let mut header = [[0; 8]; 2];
    file.read_at(0, header.as_flattened_mut())?;
    let [byte_order, position] = header;
    let endian = match u64::from_le_bytes(byte_order) {
        0 => Endian::Little,
        1 => Endian::Big,
        _ => bail!(
            Damaged,
            "it is not a VLSV file: it does not begin with a byte order"
        ),
    };
    let position = match endian {
        Endian::Little => u64::from_le_bytes(position),
        Endian::Big => u64::from_be_bytes(position),
    };
    ensure!(
        position != 0,
        Damaged,
        "the file is unfinished: its writer has not yet said where the footer is"
    );
    ensure!(
        (HEADER_BYTES..size).contains(&position),
        Damaged,
        "the file is truncated: it has {size} bytes, and its footer should be at {position}"
    );
    Ok(Body {
        file: file.clone(),
        endian,
        bytes: HEADER_BYTES..position,
    })
}

/// Reads from `position` to the end of the file, if a footer begins there.
fn read_xml(file: &InputFile, position: u64) -> Result<Vec<u8>> {
    let length = file.size() - position;
    let opening = file.read_vec(position, length.min(OPENING_TAG.len() as u64))?;
    ensure!(
        OPENING_TAG.starts_with(&opening),
        Damaged,
        "there is no footer at byte {position}, where it should be"
    );
    ensure!(
        length <= MAX_FOOTER_BYTES,
        Unsupported,
        "its footer is above the limit of 16 MiB"
    );
    file.read_vec(position, length)
}

fn parse_tables(xml: &[u8], body: &Body) -> Result<Vec<Table>> {
    const DAMAGED: &str = "the footer is truncated or damaged";
    let mut reader = quick_xml::Reader::from_reader(xml);
    let mut next_event = || reader.read_event().or_damaged(DAMAGED);
    let _opening_tag = next_event()?;
    let mut tables = Vec::new();
    loop {
        match next_event()? {
            Event::Start(element) => {
                ensure!(
                    tables.len() < MAX_TABLES,
                    Unsupported,
                    "its footer has more tables than the limit of {MAX_TABLES}"
                );
                let content = next_event()?;
                let closing = next_event()?;
                let (Event::Text(position), Event::End(_)) = (content, closing) else {
                    bail!(Damaged, "{DAMAGED}: an element has no position");
                };
                tables.push(Table::new(
                    parse_label(&element)?,
                    &verbatim(&position),
                    body,
                )?);
            }
            Event::End(_) => return Ok(tables),
            Event::Eof => bail!(Damaged, "the file is truncated: its footer does not end"),
            _ => {}
        }
    }
}

/// Tables that all have the same bytes would make a small file as much work as a huge one. A wrong
/// size or two must still pass, since each makes only its own variable unreadable.
fn expect_little_overlap(tables: &[Table], body: &Body) -> Result<()> {
    const MAX_TIMES_THE_FILE: u64 = 4;
    let sizes = tables.iter().map(Table::byte_size);
    let total_size = sizes.fold(0, u64::saturating_add);
    ensure!(
        total_size / MAX_TIMES_THE_FILE <= body.bytes.end,
        Damaged,
        "its tables overlap: together they have {total_size} bytes"
    );
    Ok(())
}

fn parse_label(element: &BytesStart) -> Result<Label> {
    let mut attributes = Vec::new();
    for attribute in element.attributes().with_checks(false) {
        let attribute = attribute.or_damaged("the footer is damaged")?;
        attributes.push(Attribute {
            key: verbatim(attribute.key.as_ref()),
            value: verbatim(&attribute.value),
        });
    }
    Ok(Label {
        tag: verbatim(element.name().as_ref()),
        attributes,
    })
}

/// The writer escapes nothing, so text is taken as it stands.
fn verbatim(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{TestFile, assert_fails, footer_of, replaced};

    fn sound_bytes() -> Vec<u8> {
        TestFile::default()
            .table("DATA", "name=x", 2, &[1u32, 2, 3, 4])
            .bytes()
    }

    #[test]
    fn tables_start_at_any_byte_in_either_byte_order() {
        for endian in [Endian::Little, Endian::Big] {
            let file = TestFile::with_byte_order(endian)
                .table("PADDING", "", 1, &[0u8; 3])
                .table("DATA", "", 1, &[1.5f64, -2.25]);
            let values = file.footer().first("DATA").unwrap().read_all().unwrap();
            assert_eq!(values.values::<f64>(), [1.5, -2.25]);
        }
    }

    #[test]
    fn the_first_of_a_repeated_table_counts() {
        let footer = TestFile::default()
            .table("DATA", "name=x mesh=a", 1, &[1u8])
            .table("DATA", "name=x mesh=a", 1, &[2u8])
            .table("DATA", "name=x mesh=b", 1, &[3u8])
            .footer();
        let value = |table: &Table| table.read_all_integers().unwrap()[0];
        let distinct: Vec<u64> = footer.distinct("DATA").into_iter().map(value).collect();
        assert_eq!(distinct, [1, 3]);
        assert_eq!(footer.named("DATA", "x").map(value), Some(1));
        assert_eq!(footer.of_mesh("DATA", "b").map(value), Some(3));
        assert_fails(
            footer.require_of_mesh("DATA", "c"),
            "the file has no DATA for c",
        );
    }

    #[test]
    fn attributes_are_not_unescaped() {
        let footer = TestFile::default()
            .table("DATA", "unit=a<b&amp;", 1, &[0u8])
            .footer();
        assert_eq!(
            footer.first("DATA").unwrap().attribute("unit"),
            Some("a<b&amp;")
        );
    }

    #[test]
    fn a_damaged_header_is_named() {
        let with_byte = |index: usize, value: u8| {
            let mut bytes = sound_bytes();
            bytes[index] = value;
            footer_of(&bytes)
        };
        assert_fails(footer_of(&[0; 15]), "too short");
        assert_fails(with_byte(0, 2), "not a VLSV file");
        assert_fails(with_byte(7, 1), "not a VLSV file");
        assert_fails(with_byte(8, 0), "unfinished");
        assert_fails(with_byte(8, 20), "no footer at byte 20");
        assert_fails(with_byte(12, 1), "the file is truncated");
    }

    #[test]
    fn a_table_must_lie_between_the_header_and_the_footer() {
        let changed = |old: &str, new: &str| footer_of(&replaced(&sound_bytes(), old, new));
        let rows = |count: &str| changed(r#"arraysize="2""#, &format!(r#"arraysize="{count}""#));
        assert!(rows("1").is_ok());
        assert_fails(rows("3"), "DATA of x does not fit");
        assert_fails(rows("9223372036854775808"), "does not fit");
        assert_fails(rows("-1"), "no valid arraysize");
        assert_fails(
            changed(r#"datasize="4""#, r#"datasize="0""#),
            "does not fit",
        );
        assert_fails(changed(">16<", ">15<"), "does not fit");
        assert_fails(changed(">16<", ">here<"), "no valid position");
    }

    #[test]
    fn a_footer_cannot_multiply_the_work_of_a_small_file() {
        let with_copies = |rows: usize, count: usize| {
            let table = format!(r#"<A arraysize="{rows}" vectorsize="1" datasize="1">16</A>"#);
            let tables = table.repeat(count) + "</VLSV>";
            footer_of(&replaced(&sound_bytes(), "</VLSV>", &tables))
        };
        assert!(with_copies(8, 2).is_ok());
        assert_fails(with_copies(8, 100), "its tables overlap");
        assert!(with_copies(0, MAX_TABLES - 1).is_ok());
        assert_fails(with_copies(0, MAX_TABLES), "limit of 16384");
    }

    #[test]
    fn a_file_that_is_cut_anywhere_is_refused() {
        let bytes = sound_bytes();
        for length in 0..bytes.trim_ascii_end().len() {
            assert!(footer_of(&bytes[..length]).is_err(), "cut at {length}");
        }
    }
}
