//! The paths that variables and groups get in a store.
//!
//! A name that is fit for a path always keeps it. The others are changed, and then numbered if they
//! would take a path that is another's.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

/// Longer names would pass the limit of some file systems.
const LONGEST_NAME: usize = 60;

/// The paths that have been given out.
#[derive(Default)]
pub(super) struct Paths {
    taken: HashSet<String>,
    /// Whether the store's file system takes `t` and `T` for one name.
    ignores_case: bool,
}

/// A variable or a group that wants a path.
pub(super) struct Wish<'a> {
    /// Its own name, without its group's.
    name: &'a str,
    /// What that becomes in a path.
    plain: String,
}

impl<'a> Wish<'a> {
    pub(super) fn new(name: &'a str) -> Self {
        Self {
            name,
            plain: plain_name(name),
        }
    }

    /// xarray knows a coordinate by its name alone, so that is changed only where Unix or Zarr must.
    fn of_coordinate(name: &'a str) -> Self {
        let is_possible = name.len() < 256 && !name.contains(['\\', '\0']) && !is_reserved(name);
        if is_possible {
            Self {
                name,
                plain: name.into(),
            }
        } else {
            Self::new(name)
        }
    }
}

/// The paths of a source's groups and variables, by their names.
#[derive(Default)]
pub(super) struct Tree {
    /// With those that the names of variables imply.
    pub groups: BTreeMap<String, String>,
    pub variables: HashMap<String, String>,
}

/// A variable that is on no mesh.
#[derive(Clone, Copy)]
pub(super) struct Leaf<'a> {
    pub name: &'a str,
    pub is_coordinate: bool,
}

/// The members of one group, by their full names.
#[derive(Default)]
struct Members<'a> {
    groups: BTreeSet<&'a str>,
    variables: Vec<Leaf<'a>>,
}

impl Paths {
    pub(super) fn new(ignores_case: bool) -> Self {
        Self {
            taken: HashSet::new(),
            ignores_case,
        }
    }

    /// Takes `path`, if it is free.
    pub(super) fn try_claim(&mut self, path: &str) -> bool {
        self.taken.insert(if self.ignores_case {
            path.to_lowercase()
        } else {
            path.into()
        })
    }

    /// Takes `path`, or else that with a number.
    pub(super) fn claim(&mut self, path: &str) -> String {
        let mut candidate = path.to_owned();
        let mut number = 1;
        while !self.try_claim(&candidate) {
            number += 1;
            candidate = format!("{path}_{number}");
        }
        candidate
    }

    /// A path that begins with `prefix` for each of `wishes`.
    pub(super) fn claim_all(&mut self, prefix: &str, wishes: &[Wish]) -> Vec<String> {
        let mut paths = vec![None; wishes.len()];
        for wants_unchanged in [true, false] {
            for (path, wish) in paths.iter_mut().zip(wishes) {
                let wanted = format!("{prefix}{}", wish.plain);
                if (wish.plain == wish.name) == wants_unchanged && self.try_claim(&wanted) {
                    *path = Some(wanted);
                }
            }
        }
        let numbered = |(path, wish): (Option<String>, &Wish)| {
            path.unwrap_or_else(|| self.claim(&format!("{prefix}{}", wish.plain)))
        };
        paths.into_iter().zip(wishes).map(numbered).collect()
    }

    /// Paths for groups and variables, in whose names a `/` ends that of a group.
    pub(super) fn claim_tree<'a>(&mut self, groups: &[&'a str], variables: &[Leaf<'a>]) -> Tree {
        // By their group's name with its slash, which sorts a group before those in it.
        let mut families = BTreeMap::<&str, Members>::new();
        let prefix_of = |name: &'a str| name.rfind('/').map_or("", |slash| &name[..=slash]);
        for &variable in variables {
            families
                .entry(prefix_of(variable.name))
                .or_default()
                .variables
                .push(variable);
        }
        let implied = variables
            .iter()
            .filter_map(|variable| prefix_of(variable.name).strip_suffix('/'));
        for name in groups.iter().copied().chain(implied) {
            let ancestors = name.match_indices('/').map(|(slash, _)| &name[..slash]);
            for group in ancestors.chain([name]) {
                families
                    .entry(prefix_of(group))
                    .or_default()
                    .groups
                    .insert(group);
            }
        }

        let mut tree = Tree::default();
        for (prefix, mut members) in families {
            members
                .variables
                .sort_by_key(|variable| !variable.is_coordinate);
            let mut wishes: Vec<Wish> = members
                .groups
                .iter()
                .map(|name| Wish::new(&name[prefix.len()..]))
                .collect();
            for variable in &members.variables {
                let wish = if variable.is_coordinate {
                    Wish::of_coordinate
                } else {
                    Wish::new
                };
                wishes.push(wish(&variable.name[prefix.len()..]));
            }
            let parent = prefix
                .strip_suffix('/')
                .map(|group| format!("{}/", tree.groups[group]));
            let mut paths = self
                .claim_all(&parent.unwrap_or_default(), &wishes)
                .into_iter();
            tree.groups.extend(
                members
                    .groups
                    .iter()
                    .map(|&name| name.to_owned())
                    .zip(&mut paths),
            );
            tree.variables.extend(
                members
                    .variables
                    .iter()
                    .map(|leaf| leaf.name.to_owned())
                    .zip(paths),
            );
        }
        tree
    }
}

fn is_reserved(name: &str) -> bool {
    name.is_empty() || name.starts_with('.') || name.starts_with("__") || name == "zarr.json"
}

/// A name that is safe as one part of a path, on any file system and in any Zarr library.
pub(super) fn plain_name(name: &str) -> String {
    let safe = |letter: char| {
        if letter.is_control() || r#"\:*?"<>|"#.contains(letter) {
            '_'
        } else {
            letter
        }
    };
    let name: String = name
        .replace('/', "__")
        .chars()
        .map(safe)
        .take(LONGEST_NAME)
        .collect();
    if is_reserved(&name) {
        format!("v{name}")
    } else {
        name
    }
}

/// Whether `name` could have been given this `path`. If not, another program has copied the note of
/// the name to some other array or group.
pub(super) fn suits(name: &str, path: &str) -> bool {
    let [own_name, own_path] = [name, path].map(|whole| whole.rsplit('/').next().unwrap_or(whole));
    let is_numbered = |rest: &str| {
        rest.strip_prefix('_')
            .is_some_and(|number| number.parse::<u32>().is_ok())
    };
    [plain_name(name), plain_name(own_name), own_name.into()]
        .iter()
        .any(|wished| {
            own_path
                .strip_prefix(&**wished)
                .is_some_and(|rest| rest.is_empty() || is_numbered(rest))
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(names: &[&str], ignores_case: bool) -> Vec<String> {
        let leaves: Vec<Leaf> = names
            .iter()
            .map(|&name| Leaf {
                name,
                is_coordinate: name == "t",
            })
            .collect();
        let tree = Paths::new(ignores_case).claim_tree(&[], &leaves);
        for (name, path) in tree.variables.iter().chain(&tree.groups) {
            assert!(suits(name, path), "{name} at {path}");
        }
        names
            .iter()
            .map(|&name| tree.variables[name].clone())
            .collect()
    }

    #[test]
    fn a_name_that_is_fit_is_never_anothers_path() {
        assert_eq!(
            paths(&["u?", "u*", "u_", "u__2"], false),
            ["u__3", "u__4", "u_", "u__2"]
        );
        assert_eq!(
            paths(&["E<1/v", "E>1/v", "E_1"], false),
            ["E_1_2/v", "E_1_3/v", "E_1"]
        );
        assert_eq!(paths(&["a", "a/b", "/c"], false), ["a_2", "a/b", "v/c"]);
    }

    #[test]
    fn case_matters_unless_the_file_system_ignores_it() {
        assert_eq!(paths(&["T", "t", "T_2"], false), ["T", "t", "T_2"]);
        assert_eq!(paths(&["T", "t", "T_2"], true), ["T_3", "t", "T_2"]);
    }
}
