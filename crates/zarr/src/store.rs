//! The groups and arrays of a store.

mod walk;

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use fieldpack_dataset::{Attributes, Field};
use fieldpack_runtime::{Context, Error, Result, ensure, error};

use self::walk::{Node, Standing, Walk};
use crate::{
    ArrayMetadata, Audit, Provenance, Storage,
    array::StoredArray,
    document::{CHECKSUM, Document},
    manifest::Manifest,
    metadata::fill,
    notes::{FORMAT_ATTRIBUTE, FORMAT_VERSION},
};

/// A store's hierarchy. Paths have no slash at either end, and the root's is empty.
#[derive(Clone)]
pub struct Store {
    storage: Arc<dyn Storage>,
    /// 2 or 3.
    pub zarr_format: u8,
    format: Option<u64>,
    /// The attributes of the root.
    pub attrs: Attributes,
    /// The groups below the root.
    pub groups: Vec<(String, Attributes)>,
    /// The arrays.
    pub arrays: Vec<(String, ArrayMetadata)>,
    /// The nodes that cannot be read, and why.
    pub unreadable: Vec<(String, Error)>,
    /// The nodes whose metadata another program has written.
    touched: BTreeSet<String>,
}

impl Store {
    /// Reads all metadata. Of our own store on a server, that takes one request.
    pub fn open(storage: Arc<dyn Storage>) -> Result<Self> {
        let is_far = storage.concurrency().is_some();
        Self::read(storage, is_far)
    }

    /// As [`Store::open`], but it always reads every file of metadata.
    pub fn open_thoroughly(storage: Arc<dyn Storage>) -> Result<Self> {
        Self::read(storage, false)
    }

    fn read(mut storage: Arc<dyn Storage>, may_trust_root: bool) -> Result<Self> {
        let mut root = Document::read(&*storage, "zarr.json")?;
        if let Some(run) = root.as_ref().and_then(Document::pointed_run) {
            storage = storage.staged(&run)?;
            root = Document::read(&*storage, "zarr.json")?;
        }
        let mut store = Self {
            storage,
            zarr_format: 3,
            format: None,
            attrs: Attributes::new(),
            groups: Vec::new(),
            arrays: Vec::new(),
            unreadable: Vec::new(),
            touched: BTreeSet::new(),
        };
        let outcome = match root {
            Some(root) => store.read_v3(&root, may_trust_root),
            None => store.read_v2(),
        };
        // Metadata from several files may be of several stores.
        let is_from_root = may_trust_root && store.format() >= Some(2) && store.touched.is_empty();
        if !is_from_root {
            store.storage.expect_unchanged()?;
        }
        outcome?;
        if store.is_ours() && store.arrays.iter().all(|(_, array)| array.has_checksums()) {
            store.storage.rely_on_checksums();
        }
        Ok(store)
    }

    fn read_v3(&mut self, document: &Document, may_trust_root: bool) -> Result<()> {
        let storage = self.storage.clone();
        let root = document.parse()?;
        storage.remember_root("zarr.json", document.version);
        document.check_root(&root["attributes"])?;
        match Node::of_v3(&root).about(&storage)? {
            Node::Group(attrs) => self.attrs = attrs,
            Node::Array(metadata) => {
                self.add_array("", *metadata);
                return Ok(());
            }
        }
        if let Some(version) = self.attrs.get(FORMAT_ATTRIBUTE) {
            self.format = version.as_u64();
            ensure!(
                self.format()
                    .is_some_and(|format| (1..=FORMAT_VERSION).contains(&format)),
                Unsupported,
                "{storage}: its format is {version}, and this fieldpack reads up to {FORMAT_VERSION}: upgrade"
            );
        }

        let none = Attributes::new();
        let consolidated = root["consolidated_metadata"]["metadata"]
            .as_object()
            .unwrap_or(&none);
        let mut walk = Walk::new(&*storage, 3, consolidated)?;
        match self.format().filter(|_| document.has_our_form()) {
            Some(2..) if may_trust_root => walk.copy = Standing::Enough,
            Some(_) => walk.copy = Standing::Original,
            None => _ = self.touched.insert(String::new()),
        }
        walk.add_members(self, "")?;
        let places: HashMap<&String, usize> = consolidated.keys().zip(0..).collect();
        self.arrays
            .sort_by_key(|(path, _)| places.get(path).copied().unwrap_or(usize::MAX));

        // xarray replaces the root's attributes when it adds a variable.
        if let Some((_, ours)) = self
            .arrays
            .iter()
            .find(|(_, array)| array.notes.shards.is_some())
        {
            self.format
                .get_or_insert(if ours.notes.digests.is_some() { 2 } else { 1 });
        }
        Ok(())
    }

    fn read_v2(&mut self) -> Result<()> {
        self.zarr_format = 2;
        let storage = self.storage.clone();
        let mut consolidated = Attributes::new();
        for key in [".zmetadata", ".zgroup", ".zarray"] {
            if let Some(document) = Document::read(&*storage, key)? {
                storage.remember_root(key, document.version);
                consolidated = document.parse()?["metadata"]
                    .as_object()
                    .cloned()
                    .unwrap_or_default();
                break;
            }
        }
        let walk = Walk::new(&*storage, 2, &consolidated)?;
        let unfinished = || {
            error!(
                NotFound,
                "{storage}: it is not a Zarr store, or is unfinished: it has no zarr.json"
            )
        };
        match walk.node_of_v2("")?.ok_or_else(unfinished)? {
            Node::Array(metadata) => self.add_array("", *metadata),
            Node::Group(attrs) => {
                self.attrs = attrs;
                self.touched.insert(String::new());
                walk.add_members(self, "")?;
            }
        }
        Ok(())
    }

    /// In a store of ours or a copy of one, the nodes whose metadata another program has written.
    pub fn edited(&self) -> Vec<&str> {
        self.touched
            .iter()
            .filter(|_| self.is_ours())
            .map(String::as_str)
            .collect()
    }

    /// The version of the stored form, if fieldpack wrote it or the store that it is a copy of.
    pub fn format(&self) -> Option<u64> {
        self.format
    }

    /// What changes whenever its values do. A web server's store has that only if it is one of ours.
    pub fn fingerprint(&self) -> Result<Option<String>> {
        if let Some(of_objects) = self.storage.fingerprint()? {
            return Ok(Some(format!("{of_objects:x}")));
        }
        // The root's checksum covers the digests of all chunks.
        let checksum = self.attrs.get(CHECKSUM).filter(|_| self.touched.is_empty());
        Ok(checksum.map(ToString::to_string))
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

    /// What we noted of an array's objects holds only as long as its metadata is ours.
    fn source(&self, path: &str, metadata: &ArrayMetadata) -> Result<StoredArray> {
        let mut manifest = None;
        if self.is_ours() && !self.touched.contains(path) {
            let noted = Manifest::of(&metadata.notes, &metadata.object_grid().shape);
            manifest = noted.about(format_args!("{}/{path}", self.storage))?;
        }
        Ok(StoredArray::new(
            self.storage.clone(),
            path,
            metadata.clone(),
            manifest,
        ))
    }

    /// Checks what reading all values leaves unchecked. An error from `proceed` stops that.
    pub fn audit(&self, proceed: &mut dyn FnMut() -> Result<()>) -> Result<Audit> {
        let mut audit = Audit::default();
        for (path, metadata) in &self.arrays {
            audit.add_array(&self.source(path, metadata)?, proceed)?;
        }
        Ok(audit)
    }

    /// The array with this path and metadata, as a field whose name is the path.
    pub fn field(&self, path: &str, metadata: &ArrayMetadata) -> Result<Field> {
        let data_type = metadata.data_type();
        let source = self.source(path, metadata)?;
        let dim_name = |(axis, dim): (usize, &Option<String>)| {
            dim.clone().unwrap_or_else(|| format!("dim_{axis}"))
        };
        let mut field = Field::new(path, data_type, &metadata.shape, source)
            .with_dims(metadata.dims.iter().enumerate().map(dim_name))
            .with_attrs(metadata.attrs.clone());
        let meaning = &mut field.meaning;
        meaning.role = meaning.role.max(metadata.notes.role.unwrap_or_default());
        meaning.record.clone_from(&metadata.notes.record);
        meaning.set_unwritten(
            fill::to_json(&metadata.fill, data_type)
                .as_number()
                .cloned(),
        );
        Ok(field)
    }

    /// The store's path or URL.
    pub fn name(&self) -> String {
        self.storage.to_string()
    }
}
