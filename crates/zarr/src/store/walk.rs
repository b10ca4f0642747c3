//! Finds the groups and arrays of a store.
//!
//! Consolidated metadata is only a copy, which programs leave as it is when they add, resize or
//! delete an array. So each node's own file counts, and the copy says in what order they come.

use std::collections::{HashMap, HashSet};

use fieldpack_dataset::Attributes;
use fieldpack_runtime::{Result, bail, ensure, error, parallel};
use serde_json::Value;

use super::Store;
use crate::{
    ArrayMetadata, Storage,
    document::Document,
    metadata::{v2, v3},
    path::{is_plain, prefix},
};

const DEEPEST_GROUP: usize = 32;

pub(super) enum Node {
    Group(Attributes),
    Array(Box<Result<ArrayMetadata>>),
}

/// A node, and how it came to be.
struct Found {
    node: Node,
    /// Whether its file is in our form and, as far as can be told, as we wrote it.
    is_untouched: bool,
}

pub(super) struct Walk<'a> {
    storage: &'a dyn Storage,
    zarr_format: u8,
    /// In version 3 the nodes by their paths, and in version 2 the files by their keys.
    consolidated: &'a Attributes,
    /// The paths that the consolidated metadata has in each group.
    listed: HashMap<&'a str, Vec<&'a str>>,
    pub copy: Standing,
}

/// What the consolidated metadata counts for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    /// It may be out of date.
    Hint,
    /// We wrote it, so what differs from it has been damaged or edited.
    Original,
    /// The same, and its checksum holds. It is taken without looking at the nodes' own files.
    Enough,
}

impl Node {
    pub(super) fn of_v3(node: &Value) -> Result<Self> {
        ensure!(
            node["zarr_format"] == 3,
            Damaged,
            "zarr.json does not say that it is Zarr version 3"
        );
        match node["node_type"].as_str() {
            Some("array") => Ok(Self::Array(v3::parse_array(node).into())),
            Some("group") => v3::attributes(node).map(Self::Group),
            _ => bail!(Damaged, "zarr.json is neither an array nor a group"),
        }
    }
}

impl<'a> Walk<'a> {
    pub(super) fn new(
        storage: &'a dyn Storage,
        zarr_format: u8,
        consolidated: &'a Attributes,
    ) -> Result<Self> {
        let mut listed = HashMap::<&str, Vec<&str>>::new();
        for key in consolidated.keys() {
            let path = match zarr_format {
                3 => Some(&**key),
                _ => key
                    .strip_suffix("/.zarray")
                    .or(key.strip_suffix("/.zgroup")),
            };
            if let Some(path) = path {
                ensure!(
                    is_plain(path),
                    Damaged,
                    "{storage}: its metadata has the path {path:?}"
                );
                let parent = path.rsplit_once('/').map_or("", |(parent, _)| parent);
                listed.entry(parent).or_default().push(path);
            }
        }
        Ok(Self {
            storage,
            zarr_format,
            consolidated,
            listed,
            copy: Standing::Hint,
        })
    }

    /// Adds to `store` all that is in the group at `path`.
    pub(super) fn add_members(&self, store: &mut Store, path: &str) -> Result<()> {
        ensure!(
            path.split('/').count() < DEEPEST_GROUP,
            Unsupported,
            "{}: groups are nested above the limit of {DEEPEST_GROUP}",
            self.storage
        );
        let members = self.members(path)?;
        // Files are quicker read in turn, and requests side by side.
        let threads = self.storage.concurrency().or(1.try_into().ok());
        let fetch = |member: &String| {
            Ok(if self.zarr_format == 3 {
                self.v3(member)
            } else {
                self.v2(member)
            })
        };
        let found = parallel::with_threads(threads, || parallel::map(members.iter(), fetch))?;

        for (member, found) in members.into_iter().zip(found) {
            let Found { node, is_untouched } = match found {
                Ok(Some(found)) => found,
                Ok(None) => continue,
                Err(cause) if cause.kind() == fieldpack_runtime::ErrorKind::Io => {
                    return Err(cause);
                }
                Err(cause) => {
                    store.add_array(&member, Err(cause));
                    self.add_listed_members(store, &member)?;
                    continue;
                }
            };
            if !is_untouched {
                store.touched.insert(member.clone());
            }
            match node {
                Node::Array(metadata) => store.add_array(&member, *metadata),
                Node::Group(attrs) => {
                    store.groups.push((member.clone(), attrs));
                    self.add_members(store, &member)?;
                }
            }
        }
        Ok(())
    }

    /// What is in a group whose own file is damaged can still be read.
    fn add_listed_members(&self, store: &mut Store, path: &str) -> Result<()> {
        if self.listed.contains_key(path) {
            self.add_members(store, path)
        } else {
            Ok(())
        }
    }

    /// The paths that may be nodes in a group.
    fn members(&self, path: &str) -> Result<Vec<String>> {
        let listed = self.listed.get(path).map_or(&[][..], Vec::as_slice);
        let mut members: Vec<String> = listed.iter().map(|&member| member.into()).collect();
        let has_copy = !self.consolidated.is_empty() || self.copy != Standing::Hint;
        if self.copy == Standing::Enough || has_copy && !self.storage.can_list() {
            return Ok(members);
        }
        let mut names = match self.storage.folders(&prefix(path)) {
            // A public bucket may allow reading and not listing.
            Err(_) if has_copy => Vec::new(),
            names => names?,
        };
        names.sort();
        let listed: HashSet<&str> = listed.iter().copied().collect();
        let paths = names.into_iter().map(|name| prefix(path) + &name);
        members.extend(paths.filter(|member| !listed.contains(&**member)));
        Ok(members)
    }

    fn v3(&self, path: &str) -> Result<Option<Found>> {
        let copy = self.consolidated.get(path);
        let found = |node: &Value, is_untouched| {
            Ok(Some(Found {
                node: Node::of_v3(node)?,
                is_untouched,
            }))
        };
        if let (Some(copy), Standing::Enough) = (copy, self.copy) {
            return found(copy, true);
        }
        let own = Document::read(self.storage, &format!("{path}/zarr.json"))?;
        let damaged = |how| Err(error!(Damaged, "{}/{path}/zarr.json: {how}", self.storage));
        match (own, copy, self.copy) {
            (Some(own), Some(copy), _) if own.is_text_of(copy) => found(copy, true),
            (Some(own), Some(_), Standing::Original) if own.has_our_form() => {
                damaged("it is damaged: it differs from its copy in the root's")
            }
            (Some(own), _, standing) => found(
                &own.parse()?,
                own.has_our_form() && standing == Standing::Hint,
            ),
            (None, Some(_), Standing::Original) => damaged("it was written, but is missing"),
            (None, Some(copy), _) if !self.storage.can_list() => found(copy, false),
            (None, ..) => Ok(None),
        }
    }

    fn v2(&self, path: &str) -> Result<Option<Found>> {
        Ok(self.node_of_v2(path)?.map(|node| Found {
            node,
            is_untouched: false,
        }))
    }

    pub(super) fn node_of_v2(&self, path: &str) -> Result<Option<Node>> {
        let file = |name: &str| {
            let key = prefix(path) + name;
            match Document::read(self.storage, &key)? {
                Some(own) => own.parse().map(Some),
                // Some web servers hide all such files but the copy.
                None => Ok(self
                    .consolidated
                    .get(&key)
                    .filter(|_| !self.storage.can_list())
                    .cloned()),
            }
        };
        let attrs = || -> Result<Attributes> {
            Ok(file(".zattrs")?
                .and_then(|attrs| attrs.as_object().cloned())
                .unwrap_or_default())
        };
        if let Some(array) = file(".zarray")? {
            return Ok(Some(Node::Array(v2::parse_array(&array, attrs()?).into())));
        }
        file(".zgroup")?
            .map(|_| attrs().map(Node::Group))
            .transpose()
    }
}
