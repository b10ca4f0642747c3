//! The names that a store's variables and groups had in their source.
//!
//! An array or a group notes its name in an attribute if its path does not show it. Other programs
//! copy attributes along with the arrays that they derive or rename, so a noted name is believed
//! only where `pack` could have written it.

use std::collections::{HashMap, HashSet};

use fieldpack_dataset::Attributes;
use fieldpack_formats::LONE_ARRAY;
use fieldpack_zarr::{ArrayNode, Store};
use serde_json::Value;

use crate::form::{group::NAME_ATTRIBUTE, names::could_have_path, paths::parent};

/// The names that arrays note, as far as they are believed.
#[derive(Default)]
pub(super) struct NotedNames {
    by_path: HashMap<String, String>,
}

impl NotedNames {
    pub(super) fn of(store: &Store) -> Self {
        let mut by_path = HashMap::new();
        if !store.is_ours() {
            return Self { by_path };
        }
        let paths: HashSet<&String> = store.arrays.iter().map(|array| &array.path).collect();
        let mut names_by_group = HashMap::<&str, HashSet<&String>>::new();
        for ArrayNode { path, metadata } in &store.arrays {
            let Some(name) = &metadata.notes.name else {
                continue;
            };
            if !could_have_path(name, path) {
                continue;
            }
            // Of an array and its copy in one group, only the first is the variable.
            let is_first = names_by_group.entry(parent(path)).or_default().insert(name);
            let is_anothers_path = name != path && paths.contains(name);
            if is_first && !is_anothers_path {
                by_path.insert(path.clone(), name.clone());
            }
        }
        Self { by_path }
    }

    /// The name that the array at `path` notes.
    pub(super) fn get(&self, path: &str) -> Option<&str> {
        self.by_path.get(path).map(String::as_str)
    }

    pub(super) fn contains(&self, path: &str) -> bool {
        self.by_path.contains_key(path)
    }

    /// What the array at `path` is called as a variable, whether it notes a name or not.
    pub(super) fn variable_name<'a>(&'a self, path: &'a str) -> &'a str {
        self.get(path).unwrap_or(name_from_path(path))
    }
}

/// The name of an array that notes none. One that is the store's root has an empty path.
pub(super) fn name_from_path(path: &str) -> &str {
    if path.is_empty() { LONE_ARRAY } else { path }
}

/// The name of the source's group that is stored at `path`.
pub(super) fn group_name<'a>(path: &'a str, attrs: &'a Attributes) -> &'a str {
    match attrs.get(NAME_ATTRIBUTE) {
        Some(Value::String(name)) if could_have_path(name, path) => name,
        _ => path,
    }
}
