//! Our *notes*: the attributes that begin with `fieldpack_`. docs/internals/format.md specifies
//! them.
//!
//! Other programs copy attributes along with values. So ours are taken out as soon as they are
//! read, from whatever format, and never pass for the user's.

mod provenance;

use std::mem;

use fieldpack_dataset::{Attributes, Dataset, Field, Record, Role};
use fieldpack_runtime::{Context, Result};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

pub use self::provenance::Provenance;

/// The version of the stored form that this code writes, in the root's `fieldpack_format`.
pub const FORMAT_VERSION: u64 = 2;
pub(crate) const FORMAT_ATTRIBUTE: &str = "fieldpack_format";

const PREFIX: &str = "fieldpack_";
const WRONG_NOTES: &str = "its fieldpack attributes are wrong";

/// The names, after the prefix, of the notes that make up a [`Record`].
const RECORD_NAMES: [&str; 9] = [
    "bound",
    "abs_bound",
    "rel_bound",
    "floor",
    "max_error",
    "max_rel_error",
    "markers",
    "source_bound",
    "stored_bytes",
];
/// The names of all other notes: of arrays, of groups and of the root.
const OTHER_NAMES: [&str; 17] = [
    "name",
    "role",
    "withheld",
    "shards",
    "digests",
    "sparse",
    "group",
    "format",
    "checksum",
    "source_names",
    "source_bytes",
    "source_steps",
    "source_attributes",
    "repacked_from",
    "options",
    "tree_note",
    "declarations",
];

/// What we note of an array.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    /// The variable's name, if it is on a mesh or its path differs.
    pub name: Option<String>,
    /// The variable's role, if its attributes do not say it.
    pub role: Option<Role>,
    /// How faithful the values are to their first source.
    #[serde(skip)]
    pub record: Option<Record>,
    /// The user's attributes on which xarray would fail, as JSON.
    pub(crate) withheld: Option<String>,
    /// The objects that were written, as a [`Manifest`](crate::manifest::Manifest) lists them.
    pub(crate) shards: Option<String>,
    /// The digests of those objects.
    pub(crate) digests: Option<String>,
    /// Marks an array of format 1 of which only some chunks are stored.
    pub(crate) sparse: Option<Value>,
}

impl Notes {
    /// Takes an array's notes out of `attrs`, which are left as the user had them.
    pub(crate) fn take(attrs: &mut Attributes) -> Result<Self> {
        let mut record = take_prefixed(attrs, &RECORD_NAMES);
        // NetCDF does not tell a list of one number from that number.
        if let Some(markers) = record
            .get_mut("markers")
            .filter(|markers| markers.is_number())
        {
            *markers = Value::Array(vec![markers.take()]);
        }
        let mut notes: Self = deserialize(take_prefixed(attrs, &OTHER_NAMES))?;
        if record.contains_key("bound") {
            notes.record = Some(deserialize(record)?);
        }
        if let Some(text) = notes.withheld.take() {
            let withheld: Attributes = serde_json::from_str(&text).or_damaged(WRONG_NOTES)?;
            for (name, value) in withheld {
                attrs.entry(name).or_insert(value);
            }
        }
        Ok(notes)
    }

    /// Adds the notes to an array's attributes.
    pub(crate) fn put(&self, attrs: &mut Attributes) {
        put_prefixed(attrs, &self.record);
        put_prefixed(attrs, self);
    }

    /// Gives `field` what the notes say of its values: their role, and the loss that they carry.
    pub(crate) fn describe(&self, field: &mut Field) {
        let meaning = &mut field.meaning;
        meaning.role = meaning.role.max(self.role.unwrap_or_default());
        meaning.record.clone_from(&self.record);
    }
}

/// Takes our notes out of a dataset that came from a store by way of another program. What they
/// say of the values still holds: their role, and the loss that they carry.
pub fn separate_notes(dataset: &mut Dataset) -> Result<()> {
    for field in &mut dataset.fields {
        if !field.attrs().keys().any(|name| name.starts_with(PREFIX)) {
            continue;
        }
        let mut attrs = field.attrs().clone();
        let notes = Notes::take(&mut attrs).about(&field.name)?;
        *field = field.clone().with_attrs(attrs);
        notes.describe(field);
    }
    for attrs in dataset.groups.values_mut().chain([&mut dataset.attrs]) {
        take_prefixed(attrs, &RECORD_NAMES);
        take_prefixed(attrs, &OTHER_NAMES);
    }
    Ok(())
}

/// The attributes of `field` for a file of another format, from which [`separate_notes`] gets back
/// the loss that its values carry.
pub fn attributes_with_notes(field: &Field) -> Attributes {
    let mut attrs = field.attrs().clone();
    if let Some(record) = field
        .meaning
        .record
        .as_ref()
        .filter(|record| !record.is_lossless())
    {
        put_prefixed(&mut attrs, record);
        attrs.shift_remove(&format!("{PREFIX}stored_bytes"));
    }
    attrs
}

/// Removes the attributes that have one of `names` after the prefix, and returns them without it.
fn take_prefixed(attrs: &mut Attributes, names: &[&str]) -> Attributes {
    let mut taken = Attributes::new();
    for (name, value) in mem::take(attrs) {
        match name.strip_prefix(PREFIX) {
            Some(short_name) if names.contains(&short_name) => {
                taken.insert(short_name.into(), value)
            }
            _ => attrs.insert(name, value),
        };
    }
    taken
}

/// Adds each member of a struct that has a value, under its name with the prefix.
pub(crate) fn put_prefixed(attrs: &mut Attributes, notes: &impl Serialize) {
    let Ok(Value::Object(members)) = serde_json::to_value(notes) else {
        return;
    };
    for (name, value) in members {
        if !value.is_null() {
            attrs.insert(format!("{PREFIX}{name}"), value);
        }
    }
}

/// Reads those of some notes that `T` has members for.
fn deserialize<T: DeserializeOwned>(notes: Attributes) -> Result<T> {
    serde_json::from_value(notes.into()).or_damaged(WRONG_NOTES)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn attributes(object: Value) -> Attributes {
        serde_json::from_value(object).unwrap()
    }

    #[test]
    fn notes_come_back_and_leave_the_users_attributes_as_they_were() {
        let users = attributes(json!({"units": "K", "fieldpack_hobby": "mine", "bound": 3}));
        let notes = Notes {
            name: Some("proton/rho".into()),
            record: Some(Record::default()),
            shards: Some("1:0".into()),
            ..Notes::default()
        };
        let mut attrs = users.clone();
        notes.put(&mut attrs);
        assert_eq!(attrs["fieldpack_name"], "proton/rho");
        assert_eq!(Notes::take(&mut attrs), Ok(notes));
        assert!(attrs.iter().eq(&users));
    }

    #[test]
    fn a_withheld_attribute_gives_way_to_one_that_was_set_later() {
        let withheld = json!({"_FillValue": "NaN", "missing_value": "none"}).to_string();
        let mut attrs = attributes(json!({"_FillValue": 0, "fieldpack_withheld": withheld}));
        Notes::take(&mut attrs).unwrap();
        assert_eq!(
            Value::from(attrs),
            json!({"_FillValue": 0, "missing_value": "none"})
        );
    }

    #[test]
    fn a_note_of_the_wrong_type_is_damage() {
        assert!(Notes::take(&mut attributes(json!({"fieldpack_shards": 3}))).is_err());
    }
}
