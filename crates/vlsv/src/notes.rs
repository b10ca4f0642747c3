//! What fieldpack adds to the files that it exports, so that packing one again loses nothing.
//!
//! A lossy variable or distribution has its [`Record`] in XML attributes, under the names that a
//! store gives them. All else that VLSV has no place for is JSON text, in a table of our own.

use std::collections::BTreeMap;

use fieldpack_dataset::{Attributes, Record};
use fieldpack_runtime::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    footer::Footer,
    parameters,
    table::{Attribute, Table},
};

/// The tag of the table that has the [`Notes`].
pub(crate) const NOTES_TAG: &str = "FIELDPACK";
/// What the XML attributes of a record begin with.
pub(crate) const RECORD_PREFIX: &str = "fieldpack_";

/// The members of a record that are text. The others are JSON.
const TEXT_MEMBERS: [&str; 2] = ["bound", "source_bound"];

/// The attributes that are neither parameters nor XML attributes.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Notes {
    /// Those of the root.
    pub attributes: Attributes,
    /// Those of each variable that has any, by its name.
    pub variables: BTreeMap<String, Attributes>,
    /// Those of each population, by its name.
    pub populations: BTreeMap<String, Attributes>,
}

impl Notes {
    /// A file's notes, which are empty unless it is an export.
    pub(crate) fn read(footer: &Footer) -> Result<Self> {
        let Some(table) = footer.first(NOTES_TAG) else {
            return Ok(Self::default());
        };
        serde_json::from_str(&parameters::read_text(table)?).or_damaged(table)
    }
}

/// The XML attributes that state a record. Values that have lost nothing get none.
pub(crate) fn record_attributes(record: Option<&Record>) -> Result<Vec<Attribute>> {
    let Some(record) = record.filter(|record| !record.is_lossless()) else {
        return Ok(Vec::new());
    };
    let members = serde_json::to_value(record).and_then(serde_json::from_value::<Attributes>);
    let mut members = members.or_damaged("a record of errors")?;
    members.shift_remove("stored_bytes");

    let mut attributes = Vec::new();
    for (name, value) in members {
        attributes.push(Attribute {
            key: format!("{RECORD_PREFIX}{name}"),
            value: match value {
                Value::String(text) => text,
                other => other.to_string(),
            },
        });
    }
    Ok(attributes)
}

/// The record that a table's XML attributes state, if any.
pub(crate) fn record_of(table: &Table) -> Result<Option<Record>> {
    const WRONG: &str = "its fieldpack attributes are wrong";
    let mut members = Attributes::new();
    for Attribute { key, value } in &table.label.attributes {
        let Some(name) = key.strip_prefix(RECORD_PREFIX) else {
            continue;
        };
        let value = if TEXT_MEMBERS.contains(&name) {
            value.clone().into()
        } else {
            serde_json::from_str(value).or_damaged(WRONG)?
        };
        members.insert(name.into(), value);
    }
    if members.is_empty() {
        return Ok(None);
    }
    serde_json::from_value(members.into()).or_damaged(WRONG)
}
