//! Reads a store's root, and settles from that how far its other metadata can be trusted.

use std::{collections::HashMap, sync::Arc};

use fieldpack_dataset::Attributes;
use fieldpack_runtime::{Context, Result, bail, ensure};

use super::{
    node::{Node, Nodes},
    walk::{Trust, Walk, ZarrFormat},
};
use crate::{
    document::Document,
    notes::{FORMAT_ATTRIBUTE, FORMAT_VERSION},
    path::ZARR_JSON,
    storage::{Storage, is_forbidden},
};

/// The path of the root.
const ROOT: &str = "";
/// The first format whose root has a checksum, and whose arrays have digests.
const CHECKSUMMED_FORMAT: u64 = 2;

/// Which files of metadata to read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reading {
    EveryFile,
    /// Only the root's, if we wrote it and it matches its checksum. It has a copy of all the
    /// others.
    RootIfSound,
}

/// All metadata of a store.
pub(super) struct Hierarchy {
    /// Where the store was found, which is elsewhere than it was looked for if its root is a
    /// pointer.
    pub storage: Arc<dyn Storage>,
    pub zarr_format: ZarrFormat,
    /// The version of the stored form, if the store is ours.
    pub format: Option<u64>,
    /// The attributes of the root.
    pub attrs: Attributes,
    pub nodes: Nodes,
}

impl Hierarchy {
    pub(super) fn read(mut storage: Arc<dyn Storage>, reading: Reading) -> Result<Self> {
        let mut root = read_v3_root(&*storage)?;
        if let Some(run) = root.as_ref().and_then(Document::pointed_run) {
            storage = storage.staged(&run)?;
            root = Document::read(&*storage, ZARR_JSON)?;
        }
        let mut hierarchy = Self {
            storage,
            zarr_format: if root.is_some() {
                ZarrFormat::V3
            } else {
                ZarrFormat::V2
            },
            format: None,
            attrs: Attributes::new(),
            nodes: Nodes::default(),
        };
        let outcome = match root {
            Some(root) => hierarchy.read_v3(&root, reading),
            None => hierarchy.read_v2(),
        };
        // Metadata from several files may be of several stores, which would also explain a failure.
        let is_all_from_root = reading == Reading::RootIfSound
            && hierarchy.format >= Some(CHECKSUMMED_FORMAT)
            && hierarchy.nodes.touched.is_empty();
        if !is_all_from_root {
            hierarchy.storage.expect_unchanged()?;
        }
        outcome?;
        Ok(hierarchy)
    }

    fn read_v3(&mut self, document: &Document, reading: Reading) -> Result<()> {
        let root = document.parse()?;
        self.storage.remember_root(ZARR_JSON, document.version);
        document.check_root(&root["attributes"])?;
        match Node::of_v3(&root).about(&self.storage)? {
            Node::Group(attrs) => self.attrs = attrs,
            Node::Array(metadata) => {
                self.nodes.add_array(&*self.storage, ROOT, *metadata);
                return Ok(());
            }
        }
        self.read_declared_format()?;

        let trust = match self.format {
            Some(_) if !document.has_our_form() => Trust::Hint,
            Some(CHECKSUMMED_FORMAT..) if reading == Reading::RootIfSound => Trust::Enough,
            Some(_) => Trust::Original,
            None => Trust::Hint,
        };
        let no_copy = Attributes::new();
        let consolidated = root["consolidated_metadata"]["metadata"]
            .as_object()
            .unwrap_or(&no_copy);
        let walk = Walk::new(&*self.storage, ZarrFormat::V3, consolidated, trust)?;
        if trust == Trust::Hint {
            self.nodes.touched.insert(ROOT.into());
        }
        walk.add_members(&mut self.nodes, ROOT)?;
        self.order_arrays_as_in(consolidated);

        // xarray replaces the root's attributes when it adds a variable.
        if self.format.is_none() {
            self.format = self.format_of_arrays();
        }
        Ok(())
    }

    /// Takes the format from the root's attributes, if they have one, and refuses a later one.
    fn read_declared_format(&mut self) -> Result<()> {
        let Some(declared) = self.attrs.get(FORMAT_ATTRIBUTE) else {
            return Ok(());
        };
        self.format = declared.as_u64();
        ensure!(
            matches!(self.format, Some(1..=FORMAT_VERSION)),
            Unsupported,
            "{}: its format is {declared}, and this fieldpack reads up to {FORMAT_VERSION}: \
             upgrade",
            self.storage
        );
        Ok(())
    }

    /// Arrays that the consolidated metadata lacks come last.
    fn order_arrays_as_in(&mut self, consolidated: &Attributes) {
        let positions: HashMap<&String, usize> = consolidated.keys().zip(0..).collect();
        let position_of = |path: &String| positions.get(path).copied().unwrap_or(usize::MAX);
        self.nodes
            .arrays
            .sort_by_key(|array| position_of(&array.path));
    }

    /// The format that the notes of the first array of ours show, if there is any.
    fn format_of_arrays(&self) -> Option<u64> {
        let mut notes = self.nodes.arrays.iter().map(|array| &array.metadata.notes);
        let ours = notes.find(|notes| notes.shards.is_some())?;
        Some(if ours.digests.is_some() {
            CHECKSUMMED_FORMAT
        } else {
            1
        })
    }

    fn read_v2(&mut self) -> Result<()> {
        let storage = &*self.storage;
        let consolidated = read_v2_root(storage)?;
        let walk = Walk::new(storage, ZarrFormat::V2, &consolidated, Trust::Hint)?;
        match walk.read_v2_node(ROOT)? {
            Some(Node::Array(metadata)) => self.nodes.add_array(storage, ROOT, *metadata),
            Some(Node::Group(attrs)) => {
                self.attrs = attrs;
                self.nodes.touched.insert(ROOT.into());
                walk.add_members(&mut self.nodes, ROOT)?;
            }
            None => bail!(
                NotFound,
                "{storage}: it is not a Zarr store, or is unfinished: it has no zarr.json"
            ),
        }
        Ok(())
    }
}

/// Returns `None` if the store is not of Zarr v3.
fn read_v3_root(storage: &dyn Storage) -> Result<Option<Document>> {
    match Document::read(storage, ZARR_JSON) {
        Err(cause) if is_forbidden(&cause) && find_v2_root(storage)?.is_some() => Ok(None),
        outcome => outcome,
    }
}

/// The file that stands for the root in Zarr v2, with its key.
fn find_v2_root(storage: &dyn Storage) -> Result<Option<(&'static str, Document)>> {
    for key in [".zmetadata", ".zgroup", ".zarray"] {
        match Document::read(storage, key) {
            Ok(Some(document)) => return Ok(Some((key, document))),
            Err(cause) if !is_forbidden(&cause) => return Err(cause),
            _ => {}
        }
    }
    Ok(None)
}

/// Reads the root of Zarr v2. Returns the consolidated metadata, which is empty if there is none.
fn read_v2_root(storage: &dyn Storage) -> Result<Attributes> {
    let Some((key, document)) = find_v2_root(storage)? else {
        return Ok(Attributes::new());
    };
    storage.remember_root(key, document.version);
    let root = document.parse()?;
    Ok(root["metadata"].as_object().cloned().unwrap_or_default())
}
