//! A file's parameters and texts, which become the attributes of its dataset.

use fieldpack_array::DataType;
use fieldpack_dataset::{Attributes, number};
use fieldpack_runtime::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{footer::Footer, table::Table};

/// The attribute that holds the text of the run's configuration.
pub(crate) const CONFIG_FILE: &str = "config_file";

/// The parameters that had other names before mid-2015: the old name, and today's.
pub(crate) const OLD_NAMES: [(&str, &str); 2] = [("t", "time"), ("tstep", "timestep")];
/// The tag of each text, and the name of its attribute.
pub(crate) const TEXTS: [(&str, &str); 2] =
    [("CONFIG", CONFIG_FILE), ("VERSION", "version_information")];

pub(crate) const MAX_PARAMETER_LEN: usize = 1024;
/// Real texts are below a few MB.
const MAX_TEXT_BYTES: u64 = 64 << 20;

/// Reads the parameters, the configuration and the description of the build.
pub(crate) fn read(footer: &Footer) -> Result<Attributes> {
    let mut attrs = Attributes::new();
    for table in footer.distinct("PARAMETER") {
        attrs.insert(
            table.name().unwrap_or_default().into(),
            read_parameter(table)?,
        );
    }
    for (old_name, name) in OLD_NAMES {
        if let Some(value) = attrs.get(old_name).cloned() {
            attrs.entry(name).or_insert(value);
        }
    }
    for (tag, name) in TEXTS {
        if let Some(table) = footer.first(tag) {
            attrs.insert(name.into(), read_text(table)?.into());
        }
    }
    Ok(attrs)
}

/// One number, or a list if the table has any other count. Integers stay exact.
fn read_parameter(table: &Table) -> Result<Value> {
    ensure!(
        table.len() <= MAX_PARAMETER_LEN,
        Unsupported,
        "{table} has more than {MAX_PARAMETER_LEN} numbers"
    );
    let values = table.read_all()?;
    let mut numbers: Vec<Value> = match values.data_type() {
        DataType::U64 => values
            .values::<u64>()
            .iter()
            .copied()
            .map(Value::from)
            .collect(),
        DataType::I64 => values
            .values::<i64>()
            .iter()
            .copied()
            .map(Value::from)
            .collect(),
        DataType::F32 | DataType::F64 => values.to_f64().into_iter().map(number).collect(),
        _ => values
            .to_f64()
            .into_iter()
            .map(|value| Value::from(value as i64))
            .collect(),
    };
    if numbers.len() == 1 {
        return Ok(numbers.remove(0));
    }
    Ok(numbers.into())
}

fn read_text_bytes(table: &Table) -> Result<Vec<u8>> {
    ensure!(
        table.byte_size() <= MAX_TEXT_BYTES,
        Unsupported,
        "{table} is above the limit of 64 MiB"
    );
    table.read_bytes(0..table.byte_size())
}

pub(crate) fn read_text(table: &Table) -> Result<String> {
    let bytes = read_text_bytes(table)?;
    Ok(String::from_utf8_lossy(&bytes)
        .trim_end_matches('\0')
        .into())
}

/// The bytes that [`read_text`] loses, such as those of a comment in Latin-1.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct TextFlaws {
    /// What each replacement character of the text stands for.
    replaced: Vec<Vec<u8>>,
    /// The number of zero bytes after the text.
    padding: u32,
}

impl TextFlaws {
    pub(crate) fn of(table: &Table) -> Result<Self> {
        let bytes = read_text_bytes(table)?;
        let mut replaced = Vec::new();
        for chunk in bytes.utf8_chunks() {
            for genuine in chunk.valid().matches(char::REPLACEMENT_CHARACTER) {
                replaced.push(genuine.into());
            }
            if !chunk.invalid().is_empty() {
                replaced.push(chunk.invalid().into());
            }
        }
        let padding = bytes.iter().rev().take_while(|&&byte| byte == 0).count() as u32;
        Ok(Self { replaced, padding })
    }

    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The bytes that `text` was read from.
    pub(crate) fn restore(&self, text: &str) -> Vec<u8> {
        let mut originals = self.replaced.iter();
        let mut bytes = Vec::new();
        for piece in text.split_inclusive(char::REPLACEMENT_CHARACTER) {
            let before = piece.strip_suffix(char::REPLACEMENT_CHARACTER);
            match before.zip(originals.next()) {
                Some((before, original)) => bytes.extend([before.as_bytes(), original].concat()),
                None => bytes.extend(piece.as_bytes()),
            }
        }
        let padding = u64::from(self.padding).min(MAX_TEXT_BYTES);
        bytes.resize(bytes.len() + padding as usize, 0);
        bytes
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::TestFile;

    #[test]
    fn numbers_keep_their_kind_and_old_names_gain_their_new_ones() {
        let file = TestFile::default()
            .parameter("t", 2.5f32)
            .parameter("tstep", -7i32)
            .parameter("timestep", u64::MAX)
            .parameter("dt", f64::NAN)
            .table("PARAMETER", "name=list", 1, &[1u8, 2])
            .table("VERSION", "", 1, b"5.4\0\0");
        let expected = json!({
            "t": 2.5, "tstep": -7, "timestep": u64::MAX, "dt": "NaN", "list": [1, 2],
            "time": 2.5, "version_information": "5.4",
        });
        assert_eq!(Value::from(read(&file.footer()).unwrap()), expected);
    }
}
