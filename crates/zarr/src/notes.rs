//! Our bookkeeping in a store's attributes. docs/format.md specifies it.
//!
//! Other programs copy attributes along with values. So ours are taken out as soon as they are read,
//! from whatever format, and never pass for the user's.

use fieldpack_dataset::{Attributes, Dataset, Record, Role, SourceFile};
use fieldpack_runtime::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The version of the stored form that this code writes, in the root's `fieldpack_format`.
pub const FORMAT_VERSION: u64 = 2;
pub(crate) const FORMAT_ATTRIBUTE: &str = "fieldpack_format";

const PREFIX: &str = "fieldpack_";

/// What follows the prefix in a [`Record`]'s attributes.
const OF_A_RECORD: [&str; 8] = [
    "bound",
    "abs_bound",
    "rel_bound",
    "max_error",
    "max_rel_error",
    "markers",
    "source_bound",
    "stored_bytes",
];
/// The same for all others, of arrays, of groups and of the root.
const OTHERS: [&str; 12] = [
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
    "repacked_from",
];

/// What we note of an array.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    /// The variable's own name, if it is on a mesh or its path differs.
    pub name: Option<String>,
    /// Its role, if its attributes do not say it.
    pub role: Option<Role>,
    /// How faithful it is.
    #[serde(skip)]
    pub record: Option<Record>,
    /// The user's attributes on which xarray would fail, as JSON.
    pub(crate) withheld: Option<String>,
    /// With `digests`, the text of a [`crate::manifest::Manifest`].
    pub(crate) shards: Option<String>,
    pub(crate) digests: Option<String>,
    /// Marks an array of format 1 of which only some chunks are stored.
    pub(crate) sparse: Option<Value>,
}

/// What we note of a store's origin, in the root's attributes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Provenance {
    /// For each step, the name of the file that it first came from.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub source_names: Vec<String>,
    /// The sizes of those files.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub source_bytes: Vec<u64>,
    /// The names of the stores that it was packed from, if they had sources of their own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub repacked_from: Vec<String>,
}

impl Provenance {
    /// That of a store that is made of `dataset`.
    pub fn of(dataset: &Dataset) -> Self {
        let source_names: Vec<String> = dataset
            .sources
            .iter()
            .map(|file| file.name.clone())
            .collect();
        let inputs: Vec<String> = dataset
            .inputs
            .iter()
            .map(|input| SourceFile::name_of(input))
            .collect();
        Self {
            source_bytes: dataset.sources.iter().map(|file| file.bytes).collect(),
            repacked_from: if inputs == source_names {
                Vec::new()
            } else {
                inputs
            },
            source_names,
        }
    }

    /// The files that the steps first came from.
    pub fn sources(&self) -> Vec<SourceFile> {
        let files = self.source_names.iter().zip(&self.source_bytes);
        files
            .map(|(name, &bytes)| SourceFile {
                name: name.clone(),
                bytes,
            })
            .collect()
    }

    /// The names of the files or stores that it was packed from itself.
    pub fn input_names(&self) -> &[String] {
        if self.repacked_from.is_empty() {
            &self.source_names
        } else {
            &self.repacked_from
        }
    }
}

/// Removes the attributes that have one of these names after the prefix, and returns them without it.
fn take_prefixed(attrs: &mut Attributes, names: &[&str]) -> Attributes {
    let mut taken = Attributes::new();
    attrs.retain(|name, value| {
        let ours = name
            .strip_prefix(PREFIX)
            .filter(|name| names.contains(name));
        taken.extend(ours.map(|name| (name.to_owned(), value.take())));
        ours.is_none()
    });
    taken
}

/// Adds the members of a struct that have a value, with the prefix.
pub(crate) fn put_prefixed(attrs: &mut Attributes, members: &impl Serialize) {
    if let Ok(Value::Object(members)) = serde_json::to_value(members) {
        for (name, value) in members.into_iter().filter(|(_, value)| !value.is_null()) {
            attrs.insert(format!("{PREFIX}{name}"), value);
        }
    }
}

/// Removes all our attributes, and returns those that `T` has members for.
pub(crate) fn take_notes<T: serde::de::DeserializeOwned>(attrs: &mut Attributes) -> Result<T> {
    take_prefixed(attrs, &OF_A_RECORD);
    serde_json::from_value(take_prefixed(attrs, &OTHERS).into()).or_damaged(WRONG)
}

const WRONG: &str = "its fieldpack attributes are wrong";

impl Notes {
    /// Leaves `attrs` as the user had them.
    pub(crate) fn take(attrs: &mut Attributes) -> Result<Self> {
        let record = take_prefixed(attrs, &OF_A_RECORD);
        let mut notes: Self = take_notes(attrs)?;
        if record.contains_key("bound") {
            notes.record = Some(serde_json::from_value(record.into()).or_damaged(WRONG)?);
        }
        if let Some(withheld) = notes.withheld.take() {
            for (name, value) in serde_json::from_str::<Attributes>(&withheld).or_damaged(WRONG)? {
                attrs.entry(name).or_insert(value);
            }
        }
        Ok(notes)
    }

    pub(crate) fn put(&self, attrs: &mut Attributes) {
        put_prefixed(attrs, &self.record);
        put_prefixed(attrs, self);
    }
}

/// Takes our attributes out of a dataset that came from a store by way of another program. What they
/// say of the values still holds: their role, and the loss that they carry.
pub fn separate_notes(dataset: &mut Dataset) -> Result<()> {
    for field in &mut dataset.fields {
        if !field.attrs().keys().any(|name| name.starts_with(PREFIX)) {
            continue;
        }
        let mut attrs = field.attrs().clone();
        let notes = Notes::take(&mut attrs).about(&field.name)?;
        *field = field.clone().with_attrs(attrs);
        field.meaning.role = field.meaning.role.max(notes.role.unwrap_or_default());
        field.meaning.record = notes.record;
    }
    for attrs in dataset.groups.values_mut().chain([&mut dataset.attrs]) {
        take_notes::<serde::de::IgnoredAny>(attrs)?;
    }
    Ok(())
}
