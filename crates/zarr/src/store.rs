//! An open store: its groups, and its arrays as fields.

mod node;
mod open;
mod walk;

use std::{collections::BTreeSet, sync::Arc};

use fieldpack_array::Region;
use fieldpack_dataset::{Attributes, Field};
use fieldpack_runtime::{Context, Result, ensure};

use self::open::{Hierarchy, Reading};
use crate::{
    array::{Audit, StoredArray},
    document::CHECKSUM_ATTRIBUTE,
    manifest::Manifest,
    metadata::{ArrayMetadata, fill},
    nodes::{ArrayNode, GroupNode, UnreadableNode},
    notes::Provenance,
    storage::Storage,
};

/// A store's groups and arrays.
///
/// ```
/// use std::{fs, sync::Arc};
///
/// use fieldpack_zarr::{Folder, Store};
///
/// // An array of Zarr v2 with two chunks, of which only the first is stored.
/// let folder = tempfile::tempdir()?;
/// let zarray = r#"{"shape": [4], "chunks": [2], "dtype": "|u1", "order": "C", "fill_value": 9}"#;
/// fs::write(folder.path().join(".zarray"), zarray)?;
/// fs::write(folder.path().join("0"), [1, 2])?;
///
/// let store = Store::open(Arc::new(Folder::at(folder.path())))?;
/// let values = store.field(&store.arrays[0])?.read_all()?;
/// assert_eq!(values.values::<u8>(), [1, 2, 9, 9]);
/// # Ok::<(), fieldpack_runtime::Error>(())
/// ```
#[derive(Clone)]
pub struct Store {
    storage: Arc<dyn Storage>,
    /// The version of Zarr, which is 2 or 3.
    pub zarr_format: u8,
    format: Option<u64>,
    /// The attributes of the root.
    pub attrs: Attributes,
    /// The groups below the root.
    pub groups: Vec<GroupNode>,
    /// The arrays.
    pub arrays: Vec<ArrayNode>,
    /// The nodes that cannot be read, and why.
    pub unreadable: Vec<UnreadableNode>,
    /// The nodes whose metadata another program has written.
    touched: BTreeSet<String>,
}

impl Store {
    /// Reads all metadata. Of our own store on a server, that takes one request.
    pub fn open(storage: Arc<dyn Storage>) -> Result<Self> {
        let is_on_server = storage.concurrency().is_some();
        let reading = if is_on_server {
            Reading::RootIfSound
        } else {
            Reading::EveryFile
        };
        Self::read(storage, reading)
    }

    /// As [`Store::open`], but it always reads every file of metadata.
    pub fn open_thoroughly(storage: Arc<dyn Storage>) -> Result<Self> {
        Self::read(storage, Reading::EveryFile)
    }

    fn read(storage: Arc<dyn Storage>, reading: Reading) -> Result<Self> {
        let Hierarchy {
            storage,
            zarr_format,
            format,
            attrs,
            nodes,
        } = Hierarchy::read(storage, reading)?;
        let has_checksums = nodes
            .arrays
            .iter()
            .all(|array| array.metadata.has_checksums());
        if format.is_some() && has_checksums {
            storage.rely_on_checksums();
        }
        let mut store = Self {
            storage,
            zarr_format: zarr_format as u8,
            format,
            attrs,
            groups: nodes.groups,
            arrays: nodes.arrays,
            unreadable: nodes.unreadable,
            touched: nodes.touched,
        };
        store.measure_strings();
        Ok(store)
    }

    /// Reads the arrays of strings of any length, since the longest decides an array's shape.
    fn measure_strings(&mut self) {
        for mut array in std::mem::take(&mut self.arrays) {
            if let Some(text) = array.metadata.unmeasured.take() {
                match self
                    .longest_string(&array)
                    .and_then(|width| text.with_width(width))
                {
                    Ok(metadata) => array.metadata = metadata,
                    Err(cause) => {
                        let cause = cause.about(format_args!("{}/{}", self.storage, array.path));
                        self.unreadable.push(UnreadableNode {
                            path: array.path,
                            cause,
                        });
                        continue;
                    }
                }
            }
            self.arrays.push(array);
        }
    }

    /// `lengths` has that of each string.
    fn longest_string(&self, lengths: &ArrayNode) -> Result<usize> {
        const TILE_BYTES: usize = 4 << 20;
        const MAX_STRINGS: u64 = 1 << 28;
        /// Each is looked for, even if all are missing.
        const MAX_CHUNKS: usize = 1 << 22;
        let metadata = &lengths.metadata;
        let chunks = Region::whole(&metadata.shape).cells(metadata.chunk_shape());
        ensure!(
            chunks.len() <= MAX_CHUNKS,
            Unsupported,
            "its strings are in more chunks than the limit of 2^22"
        );
        let lengths = self.field(lengths)?;
        ensure!(
            lengths.byte_size() / size_of::<u32>() as u64 <= MAX_STRINGS,
            Unsupported,
            "it has more strings than the limit of 2^28"
        );
        let mut longest = 1;
        for tile in lengths.tiles(TILE_BYTES)? {
            longest = lengths
                .read_values::<u32>(&tile)?
                .into_iter()
                .fold(longest, u32::max);
        }
        Ok(longest as usize)
    }

    /// The store's path or URL.
    pub fn name(&self) -> String {
        self.storage.to_string()
    }

    /// The version of the stored form, if fieldpack wrote this store or the one that it is a copy
    /// of.
    pub fn format(&self) -> Option<u64> {
        self.format
    }

    /// Whether fieldpack wrote this store, or the one that it is a copy of.
    pub fn is_ours(&self) -> bool {
        self.format.is_some()
    }

    /// In a store of ours, the paths of the nodes whose metadata another program has written.
    pub fn edited(&self) -> Vec<&str> {
        if !self.is_ours() {
            return Vec::new();
        }
        self.touched.iter().map(String::as_str).collect()
    }

    /// A text that changes whenever the store's values do. A store on a web server has one only if
    /// it is ours, and has not been edited.
    pub fn fingerprint(&self) -> Result<Option<String>> {
        if let Some(hash) = self.storage.fingerprint()? {
            return Ok(Some(format!("{hash:x}")));
        }
        if !self.touched.is_empty() {
            return Ok(None);
        }
        // The root's checksum covers the digests of all chunks.
        Ok(self.attrs.get(CHECKSUM_ATTRIBUTE).map(ToString::to_string))
    }

    /// Where the store's values came from.
    pub fn provenance(&self) -> Result<Provenance> {
        Provenance::in_attributes(&self.attrs).about(&self.storage)
    }

    /// One of the arrays, as a field whose name is its path.
    pub fn field(&self, node: &ArrayNode) -> Result<Field> {
        let ArrayNode { path, metadata } = node;
        let data_type = metadata.data_type();
        let dims = metadata
            .dims
            .iter()
            .enumerate()
            .map(|(axis, name)| match name {
                Some(name) => name.clone(),
                None => format!("dim_{axis}"),
            });
        let array = self.stored_array(path, metadata)?;
        let mut field = Field::new(path, data_type, &metadata.shape, array)
            .with_dims(dims)
            .with_attrs(metadata.attrs.clone());
        if let Some(text) = metadata.text {
            field = field.as_text(text);
        }
        metadata.notes.describe(&mut field);
        // NaN and the infinities are words in JSON, and need no marking.
        let fill = fill::to_json(&metadata.fill, data_type);
        field.meaning.set_unwritten(fill.as_number().cloned());
        Ok(field)
    }

    /// Checks what reading all values leaves unchecked. `proceed` is called after each object, and
    /// an error from it stops the audit.
    pub fn audit(&self, proceed: &mut dyn FnMut() -> Result<()>) -> Result<Audit> {
        let mut audit = Audit::default();
        for ArrayNode { path, metadata } in &self.arrays {
            audit.add_array(&self.stored_array(path, metadata)?, proceed)?;
        }
        self.storage.audit(proceed)?;
        Ok(audit)
    }

    pub(crate) fn stored_array(&self, path: &str, metadata: &ArrayMetadata) -> Result<StoredArray> {
        // What we noted of an array's objects holds only as long as its metadata is ours.
        let manifest = if self.is_ours() && !self.touched.contains(path) {
            noted_manifest(metadata).about(format_args!("{}/{path}", self.storage))?
        } else {
            None
        };
        Ok(StoredArray::new(
            self.storage.clone(),
            path,
            metadata.clone(),
            manifest,
        ))
    }
}

fn noted_manifest(metadata: &ArrayMetadata) -> Result<Option<Manifest>> {
    let Some(manifest) = Manifest::of(&metadata.notes, &metadata.object_grid().shape)? else {
        return Ok(None);
    };
    if metadata.sharding.is_some() {
        manifest.expect_digest_for_each_shard()?;
    }
    Ok(Some(manifest))
}
