//! Gives variables and groups their paths in a store.
//!
//! A name is *safe* if every file system and Zarr library takes it as one part of a path. The
//! members of a group get their paths in three rounds:
//!
//! 1. those whose names are safe already, so that such a name is always kept;
//! 2. the others, under their [`safe_name`]s;
//! 3. those whose path was taken, with a number added.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::paths::{last_part, parent_prefix};

/// Longer names would pass the limit of some file systems.
const MAX_NAME_CHARS: usize = 60;
/// The limit of Unix on one part of a path.
const MAX_UNIX_NAME_BYTES: usize = 255;

/// Whether a file system tells `t` from `T`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileNameCase {
    Sensitive,
    Insensitive,
}

/// Hands out paths, each only once.
pub(super) struct PathAllocator {
    case: FileNameCase,
    /// In lower case, if the file system ignores case.
    taken: HashSet<String>,
}

/// A variable that is on no mesh. A `/` in its name ends the name of a group.
#[derive(Clone, Copy)]
pub(super) struct PlainVariable<'a> {
    pub name: &'a str,
    pub is_coordinate: bool,
}

/// The paths of a source's groups and plain variables, by their names.
#[derive(Default)]
pub(super) struct TreePaths {
    /// This includes the groups that the names of variables imply.
    pub groups: BTreeMap<String, String>,
    pub variables: HashMap<String, String>,
}

impl PathAllocator {
    pub(super) fn new(case: FileNameCase) -> Self {
        Self {
            case,
            taken: HashSet::new(),
        }
    }

    /// Takes `path`. Returns whether it was free.
    pub(super) fn try_claim(&mut self, path: &str) -> bool {
        self.taken.insert(match self.case {
            FileNameCase::Sensitive => path.into(),
            FileNameCase::Insensitive => path.to_lowercase(),
        })
    }

    /// Takes `path` or else the first free one of `path_2`, `path_3` and so on.
    pub(super) fn claim(&mut self, path: &str) -> String {
        let mut candidate = path.to_owned();
        let mut number = 1;
        while !self.try_claim(&candidate) {
            number += 1;
            // With a number, `_` would begin with two underscores.
            let name = unreserved(format!("{}_{number}", last_part(path)));
            candidate = format!("{}{name}", parent_prefix(path));
        }
        candidate
    }

    /// Takes a path directly in `group` for each of `names`, even if that has slashes.
    pub(super) fn claim_in_group(&mut self, group: &str, names: &[&str]) -> Vec<String> {
        let members: Vec<Member> = names.iter().map(|name| Member::new(name)).collect();
        self.claim_members(&format!("{group}/"), &members)
    }

    /// Takes paths for a source's groups and plain variables, which keep their nesting.
    pub(super) fn claim_tree(&mut self, groups: &[&str], variables: &[PlainVariable]) -> TreePaths {
        let mut tree = TreePaths::default();
        for (name_prefix, siblings) in siblings_by_prefix(groups, variables) {
            let path_prefix = match name_prefix.strip_suffix('/') {
                Some(parent) => format!("{}/", tree.groups[parent]),
                None => String::new(),
            };
            let mut group_paths = self.claim_members(&path_prefix, &siblings.members());
            let variable_paths = group_paths.split_off(siblings.groups.len());
            for (name, path) in siblings.groups.into_iter().zip(group_paths) {
                tree.groups.insert(name.into(), path);
            }
            for (variable, path) in siblings.variables.into_iter().zip(variable_paths) {
                tree.variables.insert(variable.name.into(), path);
            }
        }
        tree
    }

    /// Takes a path that begins with `prefix` for each of `members`, in the module's three rounds.
    fn claim_members(&mut self, prefix: &str, members: &[Member]) -> Vec<String> {
        let mut paths: Vec<String> = members
            .iter()
            .map(|member| format!("{prefix}{}", member.wanted))
            .collect();
        let mut order: Vec<usize> = (0..members.len()).collect();
        order.sort_by_key(|&index| members[index].is_renamed);

        let mut clashing = BTreeSet::new();
        for index in order {
            if !self.try_claim(&paths[index]) {
                clashing.insert(index);
            }
        }
        for index in clashing {
            paths[index] = self.claim(&paths[index]);
        }
        paths
    }
}

/// A variable or a group that needs a path within its parent.
struct Member {
    /// The last part of the path that it gets if that is free.
    wanted: String,
    /// Whether `wanted` differs from its name.
    is_renamed: bool,
}

impl Member {
    fn new(name: &str) -> Self {
        let wanted = safe_name(name);
        Self {
            is_renamed: wanted != name,
            wanted,
        }
    }

    /// xarray knows a coordinate by its name alone, so that is changed only where Unix or Zarr
    /// leaves no choice.
    fn coordinate(name: &str) -> Self {
        if name.len() > MAX_UNIX_NAME_BYTES || name.contains(['\\', '\0']) || is_reserved(name) {
            return Self::new(name);
        }
        Self {
            wanted: name.into(),
            is_renamed: false,
        }
    }
}

/// What lies directly in one of the source's groups, under full names.
#[derive(Default)]
struct Siblings<'a> {
    groups: BTreeSet<&'a str>,
    /// Coordinates come first, so that they win a clash.
    variables: Vec<PlainVariable<'a>>,
}

impl Siblings<'_> {
    /// The groups, and then the variables.
    fn members(&self) -> Vec<Member> {
        let mut members = Vec::new();
        for group in &self.groups {
            members.push(Member::new(last_part(group)));
        }
        for variable in &self.variables {
            let name = last_part(variable.name);
            members.push(if variable.is_coordinate {
                Member::coordinate(name)
            } else {
                Member::new(name)
            });
        }
        members
    }
}

/// Sorts groups and variables by the [`parent_prefix`] of their names, adding the groups that those
/// imply. A group's prefix sorts before those of the groups in it, so parents come first.
fn siblings_by_prefix<'a>(
    groups: &[&'a str],
    variables: &[PlainVariable<'a>],
) -> BTreeMap<&'a str, Siblings<'a>> {
    let mut all_groups: BTreeSet<&str> = groups.iter().copied().collect();
    let variable_names = variables.iter().map(|variable| variable.name);
    for name in groups.iter().copied().chain(variable_names) {
        for (slash, _) in name.match_indices('/') {
            all_groups.insert(&name[..slash]);
        }
    }

    let mut by_prefix = BTreeMap::<&str, Siblings>::new();
    for group in all_groups {
        let siblings = by_prefix.entry(parent_prefix(group)).or_default();
        siblings.groups.insert(group);
    }
    for &variable in variables {
        let siblings = by_prefix.entry(parent_prefix(variable.name)).or_default();
        siblings.variables.push(variable);
    }
    for siblings in by_prefix.values_mut() {
        siblings
            .variables
            .sort_by_key(|variable| !variable.is_coordinate);
    }
    by_prefix
}

/// Whether Zarr forbids this name or gives it a meaning.
fn is_reserved(name: &str) -> bool {
    name.is_empty() || name.starts_with('.') || name.starts_with("__") || name == "zarr.json"
}

/// A name that Zarr reserves gets a leading `v`.
fn unreserved(name: String) -> String {
    if is_reserved(&name) {
        format!("v{name}")
    } else {
        name
    }
}

/// What `name` becomes as one part of a path. A name that is safe stays as it is.
pub(super) fn safe_name(name: &str) -> String {
    let is_unsafe = |letter: char| letter.is_control() || r#"\:*?"<>|"#.contains(letter);
    let replaced = name.replace('/', "__").replace(is_unsafe, "_");
    unreserved(replaced.chars().take(MAX_NAME_CHARS).collect())
}

/// Whether something called `name` could have been given this `path`. If not, another program has
/// copied the attribute with the name to some other array or group.
pub(super) fn could_have_path(name: &str, path: &str) -> bool {
    let on_a_mesh = safe_name(name);
    let in_a_group = safe_name(last_part(name));
    let as_a_coordinate = last_part(name);
    [&on_a_mesh, &in_a_group, as_a_coordinate]
        .into_iter()
        .any(|wanted| could_be_claimed_for(wanted, last_part(path)))
}

/// Whether [`PathAllocator::claim`] could have given out `claimed` when it was asked for `wanted`.
fn could_be_claimed_for(wanted: &str, claimed: &str) -> bool {
    if claimed == wanted {
        return true;
    }
    let Some((stem, number)) = claimed.rsplit_once('_') else {
        return false;
    };
    number.parse::<u32>().is_ok()
        && (stem == wanted || claimed == unreserved(format!("{wanted}_{number}")))
}
