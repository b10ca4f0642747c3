//! Finds the groups and arrays below a store's root.
//!
//! Consolidated metadata is only a *copy*, which programs leave as it is when they add, resize or
//! delete an array. So each node's own file counts, and the copy says in what order they come.

use std::{
    collections::{HashMap, HashSet},
    num::NonZero,
};

use fieldpack_dataset::Attributes;
use fieldpack_runtime::{ErrorKind, Result, ensure, error, parallel};
use serde_json::Value;

use super::node::{Node, Nodes};
use crate::{
    document::Document,
    metadata::v2,
    nodes::GroupNode,
    path::{self, ZARR_JSON},
    storage::{Storage, is_forbidden},
};

const MAX_DEPTH: usize = 32;

#[derive(Clone, Copy)]
pub(super) enum ZarrFormat {
    V2 = 2,
    V3 = 3,
}

/// What the copy counts for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Trust {
    /// It may be out of date.
    Hint,
    /// We wrote it, so a file that differs from it has been damaged or edited.
    Original,
    /// We wrote it and its checksum holds, so it is taken without looking at the nodes' files.
    Enough,
}

pub(super) struct Walk<'a> {
    storage: &'a dyn Storage,
    zarr_format: ZarrFormat,
    /// The copy. In Zarr v3 it has the nodes by their paths, and in v2 the files by their keys.
    consolidated: &'a Attributes,
    /// For the path of each group, the paths of its members in the copy.
    listed: HashMap<&'a str, Vec<&'a str>>,
    trust: Trust,
}

/// A node, and who wrote its metadata.
struct Found {
    node: Node,
    author: Author,
}

#[derive(Clone, Copy, PartialEq)]
enum Author {
    /// Its file is in our form and, as far as can be told, as we wrote it.
    Us,
    AnotherProgram,
}

impl Found {
    fn of_v3(node: &Value, author: Author) -> Result<Self> {
        Ok(Self {
            node: Node::of_v3(node)?,
            author,
        })
    }
}

impl<'a> Walk<'a> {
    pub(super) fn new(
        storage: &'a dyn Storage,
        zarr_format: ZarrFormat,
        consolidated: &'a Attributes,
        trust: Trust,
    ) -> Result<Self> {
        let mut listed = HashMap::<&str, Vec<&str>>::new();
        for key in consolidated.keys() {
            let path = match zarr_format {
                ZarrFormat::V3 => Some(key.as_str()),
                ZarrFormat::V2 => key
                    .strip_suffix("/.zarray")
                    .or(key.strip_suffix("/.zgroup")),
            };
            if let Some(path) = path {
                ensure!(
                    path::is_plain(path),
                    Damaged,
                    "{storage}: its metadata has the path {path:?}"
                );
                listed.entry(path::parent(path)).or_default().push(path);
            }
        }
        Ok(Self {
            storage,
            zarr_format,
            consolidated,
            listed,
            trust,
        })
    }

    /// Adds to `nodes` all that is in the group at `path`, and below it.
    pub(super) fn add_members(&self, nodes: &mut Nodes, path: &str) -> Result<()> {
        ensure!(
            path.split('/').count() < MAX_DEPTH,
            Unsupported,
            "{}: groups are nested above the limit of {MAX_DEPTH}",
            self.storage
        );
        let members = self.possible_members(path)?;
        // Files are quicker read in turn, and requests side by side.
        let threads = self.storage.concurrency().unwrap_or(NonZero::<usize>::MIN);
        // One member's error must not stop the others, so it is passed on as a value.
        let outcomes = parallel::with_threads(Some(threads), || {
            parallel::map(members.iter(), |member| Ok(self.find(member)))
        })?;

        for (member, outcome) in members.iter().zip(outcomes) {
            match outcome {
                Ok(Some(found)) => self.add_found(nodes, member, found)?,
                Ok(None) => {}
                Err(cause) if cause.kind() == ErrorKind::Io => return Err(cause),
                Err(cause) => {
                    nodes.add_unreadable(self.storage, member, cause);
                    // What is in a group whose file is damaged can still be read.
                    if self.listed.contains_key(member.as_str()) {
                        self.add_members(nodes, member)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn add_found(&self, nodes: &mut Nodes, path: &str, found: Found) -> Result<()> {
        if found.author == Author::AnotherProgram {
            nodes.touched.insert(path.into());
        }
        match found.node {
            Node::Array(metadata) => nodes.add_array(self.storage, path, *metadata),
            Node::Group(attrs) => {
                nodes.groups.push(GroupNode {
                    path: path.into(),
                    attrs,
                });
                self.add_members(nodes, path)?;
            }
        }
        Ok(())
    }

    /// The paths that may be nodes in a group: those in the copy, and then any other folders.
    fn possible_members(&self, path: &str) -> Result<Vec<String>> {
        let listed = self.listed.get(path).map_or(&[][..], Vec::as_slice);
        let mut members: Vec<String> = listed.iter().map(|&member| member.into()).collect();
        let has_copy = !self.consolidated.is_empty() || self.trust != Trust::Hint;
        if self.trust == Trust::Enough || (has_copy && !self.storage.can_list()) {
            return Ok(members);
        }
        let prefix = path::prefix(path);
        let mut names = match self.storage.folders(&prefix) {
            // A public bucket may allow reading and not listing.
            Err(_) if has_copy => Vec::new(),
            names => names?,
        };
        // A key of a zip file or a bucket may have `//`, whose nameless folder is the group again.
        names.retain(|name| path::is_plain(name));
        names.sort();
        let listed: HashSet<&str> = listed.iter().copied().collect();
        let paths = names.iter().map(|name| format!("{prefix}{name}"));
        members.extend(paths.filter(|member| !listed.contains(member.as_str())));
        Ok(members)
    }

    /// Returns `None` if there is no node at `path`.
    fn find(&self, path: &str) -> Result<Option<Found>> {
        match self.zarr_format {
            ZarrFormat::V3 => self.find_v3(path),
            ZarrFormat::V2 => {
                let node = self.read_v2_node(path)?;
                Ok(node.map(|node| Found {
                    node,
                    author: Author::AnotherProgram,
                }))
            }
        }
    }

    fn find_v3(&self, path: &str) -> Result<Option<Found>> {
        let copy = self.consolidated.get(path);
        if self.trust == Trust::Enough
            && let Some(copy) = copy
        {
            return Found::of_v3(copy, Author::Us).map(Some);
        }
        let key = format!("{path}/{ZARR_JSON}");
        let damaged = |how: &str| Err(error!(Damaged, "{}/{key}: {how}", self.storage));
        let should_equal_copy = self.trust == Trust::Original && copy.is_some();

        let Some(file) = Document::read(self.storage, &key)? else {
            return match copy {
                _ if should_equal_copy => damaged("it was written, but is missing"),
                // Some web servers hide all metadata but the copy.
                Some(copy) if !self.storage.can_list() => {
                    Found::of_v3(copy, Author::AnotherProgram).map(Some)
                }
                _ => Ok(None),
            };
        };
        if let Some(copy) = copy
            && file.is_text_of(copy)
        {
            return Found::of_v3(copy, Author::Us).map(Some);
        }
        if should_equal_copy && file.has_our_form() {
            return match copy {
                Some(copy) if self.storage.has_grown() => Found::of_v3(copy, Author::Us).map(Some),
                _ => damaged("it is damaged: it differs from its copy in the root's"),
            };
        }
        // Where the copy is only a hint, the form of the file is all that there is to go by.
        let is_ours = self.trust == Trust::Hint && file.has_our_form();
        let author = if is_ours {
            Author::Us
        } else {
            Author::AnotherProgram
        };
        Found::of_v3(&file.parse()?, author).map(Some)
    }

    /// Returns `None` if there is no node of Zarr v2 at `path`.
    pub(super) fn read_v2_node(&self, path: &str) -> Result<Option<Node>> {
        if let Some(array) = self.read_v2_file(path, ".zarray")? {
            let attrs = self.read_v2_attributes(path)?;
            return Ok(Some(Node::Array(Box::new(v2::parse_array(&array, attrs)))));
        }
        if self.read_v2_file(path, ".zgroup")?.is_some() {
            return Ok(Some(Node::Group(self.read_v2_attributes(path)?)));
        }
        Ok(None)
    }

    fn read_v2_attributes(&self, path: &str) -> Result<Attributes> {
        match self.read_v2_file(path, ".zattrs")? {
            Some(Value::Object(attrs)) => Ok(attrs),
            _ => Ok(Attributes::new()),
        }
    }

    fn read_v2_file(&self, path: &str, name: &str) -> Result<Option<Value>> {
        let key = path::prefix(path) + name;
        let copy = || self.consolidated.get(&key).cloned();
        match Document::read(self.storage, &key) {
            Ok(Some(file)) => Ok(Some(file.parse()?)),
            // Some web servers hide all such files but the copy.
            Ok(None) if !self.storage.can_list() => Ok(copy()),
            Ok(None) => Ok(None),
            // The copy tells whether the file exists, where the server will not.
            Err(cause) if is_forbidden(&cause) && !self.consolidated.is_empty() => Ok(copy()),
            Err(cause) => Err(cause),
        }
    }
}
