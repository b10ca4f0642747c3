//! The groups and arrays of a store.

use std::sync::Arc;

use fieldpack_model::{Attributes, Context, Error, Field, Result, ensure};
use serde_json::Value;

use crate::{
    ArrayMetadata, ByteRange, Provenance, Storage,
    array::StoredArray,
    manifest::Manifest,
    metadata::{parse_json, unwritten, v2, v3},
};

/// The version of the stored form that this code writes, in the root's `fieldpack_format`.
pub const FORMAT_VERSION: u64 = 2;
pub(crate) const FORMAT_ATTRIBUTE: &str = "fieldpack_format";
const LARGEST_METADATA: u64 = 256 << 20;
const DEEPEST_GROUP: usize = 32;

/// A store's hierarchy. Paths have no slash at either end.
#[derive(Clone)]
pub struct Store {
    storage: Arc<dyn Storage>,
    /// 2 or 3.
    pub zarr_format: u8,
    /// The attributes of the root.
    pub attrs: Attributes,
    /// The groups below the root.
    pub groups: Vec<(String, Attributes)>,
    /// The arrays. One that is the root has an empty path.
    pub arrays: Vec<(String, ArrayMetadata)>,
    /// The arrays that cannot be read, and why.
    pub unreadable: Vec<(String, Error)>,
}

pub(crate) fn read_json(storage: &dyn Storage, key: &str) -> Result<Option<Value>> {
    let mut bytes = Vec::new();
    let version = storage.read(key, &ByteRange::All(LARGEST_METADATA), &mut bytes)?;
    version.map(|_| parse_json(&bytes).about(format_args!("{storage}/{key}"))).transpose()
}

pub(crate) fn prefix(path: &str) -> String {
    if path.is_empty() { String::new() } else { format!("{path}/") }
}

/// Whether a path stays inside its store, and clear of the names that Zarr reserves.
pub(crate) fn is_plain_path(path: &str) -> bool {
    path.split('/')
        .all(|part| !["", ".", "..", "zarr.json"].contains(&part) && !part.contains('\0'))
}

impl Store {
    /// Reads all metadata: the consolidated copy if there is one, and else that of each node.
    pub fn open(storage: Arc<dyn Storage>) -> Result<Self> {
        let mut store = Self {
            storage,
            zarr_format: 3,
            attrs: Attributes::new(),
            groups: vec![],
            arrays: vec![],
            unreadable: vec![],
        };
        if let Some(root) = read_json(&*store.storage, "zarr.json")? {
            store.add_v3("", &root, true).about(&store.storage)?;
        } else {
            store.zarr_format = 2;
            let consolidated =
                read_json(&*store.storage, ".zmetadata")?.map(|mut file| file["metadata"].take());
            let found = store.add_v2("", consolidated.as_ref())?;
            ensure!(
                found,
                NotFound,
                "{}: it is not a Zarr store, or is unfinished: it has no zarr.json",
                store.storage
            );
        }
        if let Some(version) = store.attrs.get(FORMAT_ATTRIBUTE) {
            ensure!(
                store.format().is_some_and(|format| (1..=FORMAT_VERSION).contains(&format)),
                Unsupported,
                "{}: its format is {version}, and this fieldpack reads up to {FORMAT_VERSION}: upgrade",
                store.storage
            );
            if store.arrays.iter().all(|(_, array)| array.has_checksums()) {
                store.storage.rely_on_checksums();
            }
        }
        Ok(store)
    }

    /// The version of the stored form, if fieldpack wrote it.
    pub fn format(&self) -> Option<u64> {
        self.attrs.get(FORMAT_ATTRIBUTE)?.as_u64()
    }

    /// Where its values came from.
    pub fn provenance(&self) -> Result<Provenance> {
        crate::notes::take_notes(&mut self.attrs.clone()).about(&self.storage)
    }

    /// Whether fieldpack wrote it.
    pub fn is_ours(&self) -> bool {
        self.format().is_some()
    }

    fn add_array(&mut self, path: &str, metadata: Result<ArrayMetadata>) {
        match metadata.about(format_args!("{}/{path}", self.storage)) {
            Ok(metadata) => self.arrays.push((path.into(), metadata)),
            Err(cause) => self.unreadable.push((path.into(), cause)),
        }
    }

    fn add_group(&mut self, path: &str, attrs: Attributes) {
        if path.is_empty() { self.attrs = attrs } else { self.groups.push((path.into(), attrs)) }
    }

    fn children(&self, path: &str) -> Result<Vec<String>> {
        let shallow = path.split('/').count() < DEEPEST_GROUP;
        ensure!(
            shallow,
            Unsupported,
            "{}: groups are nested above the limit of {DEEPEST_GROUP}",
            self.storage
        );
        let mut names = self.storage.folders(&prefix(path))?;
        names.sort();
        Ok(names.into_iter().map(|name| prefix(path) + &name).collect())
    }

    fn add_v3(&mut self, path: &str, node: &Value, descend: bool) -> Result<()> {
        ensure!(
            node["zarr_format"] == 3,
            Damaged,
            "{}zarr.json does not say that it is Zarr version 3",
            prefix(path)
        );
        if node["node_type"] == "array" {
            self.add_array(path, v3::parse_array(node));
            return Ok(());
        }
        ensure!(
            node["node_type"] == "group",
            Damaged,
            "{}zarr.json is neither an array nor a group",
            prefix(path)
        );
        self.add_group(path, v3::attributes(node)?);
        match node["consolidated_metadata"]["metadata"].as_object() {
            _ if !descend => {}
            Some(nodes) if path.is_empty() => {
                for (path, node) in nodes {
                    ensure!(is_plain_path(path), Damaged, "its metadata has the path {path:?}");
                    self.add_v3(path, node, false)?;
                }
            }
            _ => {
                for child in self.children(path)? {
                    if let Some(node) = read_json(&*self.storage, &format!("{child}/zarr.json"))? {
                        self.add_v3(&child, &node, true)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Returns whether there is a node at `path`.
    fn add_v2(&mut self, path: &str, consolidated: Option<&Value>) -> Result<bool> {
        let file = |name: &str| match (consolidated, prefix(path) + name) {
            (Some(files), key) => Ok(files.get(key).cloned()),
            (None, key) => read_json(&*self.storage, &key),
        };
        let attrs =
            file(".zattrs")?.and_then(|attrs| attrs.as_object().cloned()).unwrap_or_default();
        if let Some(node) = file(".zarray")? {
            self.add_array(path, v2::parse_array(&node, attrs));
        } else if file(".zgroup")?.is_some() {
            self.add_group(path, attrs);
            let listed = |files: &Value| {
                let nodes = files.as_object().into_iter().flatten().filter_map(|(key, _)| {
                    key.strip_suffix("/.zarray").or(key.strip_suffix("/.zgroup"))
                });
                let own = nodes.filter(|node| {
                    is_plain_path(node) && node.rsplit_once('/').map_or("", |parts| parts.0) == path
                });
                Ok(own.map(String::from).collect())
            };
            for child in consolidated.map_or_else(|| self.children(path), listed)? {
                self.add_v2(&child, consolidated)?;
            }
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// The array with this path and metadata, as a field whose name is the path.
    pub fn field(&self, path: &str, metadata: &ArrayMetadata) -> Result<Field> {
        let mut manifest = None;
        if let Some(list) = metadata.notes.shards.as_ref().filter(|_| self.is_ours()) {
            let parsed = Manifest::parse(list, &metadata.objects().shape);
            manifest = parsed.about(format_args!("{}/{path}", self.storage))?;
        }
        let data_type = metadata.data_type();
        let source =
            StoredArray::new(self.storage.clone(), prefix(path), metadata.clone(), manifest);
        let dim_name = |(axis, dim): (usize, &Option<String>)| {
            dim.clone().unwrap_or_else(|| format!("dim_{axis}"))
        };
        let mut field = Field::new(path, data_type, &metadata.shape, source)
            .with_dims(metadata.dims.iter().enumerate().map(dim_name))
            .with_attrs(metadata.attrs.clone());
        let meaning = &mut field.meaning;
        meaning.role = meaning.role.max(metadata.notes.role.unwrap_or_default());
        meaning.record.clone_from(&metadata.notes.record);
        meaning.set_unwritten(unwritten(&metadata.fill, data_type));
        Ok(field)
    }

    /// The store's path or URL.
    pub fn name(&self) -> String {
        self.storage.to_string()
    }
}
