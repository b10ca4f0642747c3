//! What we note of a store's origin, in the root's attributes.

use fieldpack_dataset::{Attributes, Dataset, Declarations, SourceFile};
use fieldpack_runtime::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{OTHER_NAMES, WRONG_NOTES, deserialize, put_prefixed, take_prefixed};

/// Where a store's values came from, and how they were packed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Provenance {
    /// The files that the steps first came from, in order.
    pub sources: Vec<SourceFile>,
    /// The names of the stores that it was packed from, if they had sources of their own.
    pub repacked_from: Vec<String>,
    /// The options that decided its contents, as settings. Format 1 has none.
    pub options: Option<Vec<String>>,
    /// What tells `pack --each` whether the store is up to date.
    pub tree_note: Option<String>,
    /// What a NetCDF or HDF5 source declared besides its variables.
    pub declarations: Declarations,
}

/// NetCDF has no nested attributes, so each part of a source has a list of its own.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct StoredProvenance {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    source_names: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    source_bytes: Vec<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    source_steps: Vec<usize>,
    /// JSON texts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    source_attributes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    repacked_from: Vec<String>,
    /// A list as JSON text, since NetCDF has no empty lists.
    options: Option<String>,
    tree_note: Option<String>,
    /// A JSON text.
    declarations: Option<String>,
}

impl Provenance {
    /// The provenance of a store that is made of `dataset`, under these `options`.
    pub fn of(dataset: &Dataset, options: Vec<String>) -> Self {
        let inputs = dataset.inputs.iter();
        let input_names: Vec<String> = inputs.map(|path| SourceFile::name_of(path)).collect();
        let source_names = dataset.sources.iter().map(|file| &file.name);
        let is_repacked = !source_names.eq(&input_names);
        Self {
            sources: dataset.sources.clone(),
            repacked_from: if is_repacked { input_names } else { Vec::new() },
            options: Some(options),
            tree_note: dataset.tree_note.clone(),
            declarations: Declarations::clone(&dataset.declarations),
        }
    }

    /// The provenance that a root's attributes give.
    pub(crate) fn in_attributes(attrs: &Attributes) -> Result<Self> {
        let stored: StoredProvenance =
            deserialize(take_prefixed(&mut attrs.clone(), &OTHER_NAMES))?;
        let mut sources = Vec::new();
        let files = stored.source_names.into_iter().zip(stored.source_bytes);
        for (index, (name, bytes)) in files.enumerate() {
            let attributes = match stored.source_attributes.get(index) {
                Some(text) => serde_json::from_str(text).or_damaged(WRONG_NOTES)?,
                None => Attributes::new(),
            };
            sources.push(SourceFile {
                name,
                bytes,
                steps: stored.source_steps.get(index).copied(),
                attributes,
            });
        }
        let options = stored.options.as_deref().map(serde_json::from_str);
        let declarations = stored.declarations.as_deref().map(serde_json::from_str);
        Ok(Self {
            declarations: declarations
                .transpose()
                .or_damaged(WRONG_NOTES)?
                .unwrap_or_default(),
            sources,
            repacked_from: stored.repacked_from,
            options: options.transpose().or_damaged(WRONG_NOTES)?,
            tree_note: stored.tree_note,
        })
    }

    /// Adds it to a root's attributes.
    pub(crate) fn put(&self, attrs: &mut Attributes) {
        let mut stored = StoredProvenance {
            repacked_from: self.repacked_from.clone(),
            tree_note: self.tree_note.clone(),
            ..StoredProvenance::default()
        };
        if let Some(options) = &self.options {
            stored.options = Some(Value::from(options.clone()).to_string());
        }
        if !self.declarations.is_empty() {
            stored.declarations = serde_json::to_string(&self.declarations).ok();
        }
        let has_attributes = self.sources.iter().any(|file| !file.attributes.is_empty());
        for file in &self.sources {
            stored.source_names.push(file.name.clone());
            stored.source_bytes.push(file.bytes);
            stored.source_steps.extend(file.steps);
            if has_attributes {
                let attributes = Value::from(file.attributes.clone());
                stored.source_attributes.push(attributes.to_string());
            }
        }
        put_prefixed(attrs, &stored);
    }

    /// The names of the files or stores that the store itself was packed from.
    pub fn input_names(&self) -> Vec<String> {
        if self.repacked_from.is_empty() {
            self.sources.iter().map(|file| file.name.clone()).collect()
        } else {
            self.repacked_from.clone()
        }
    }
}
