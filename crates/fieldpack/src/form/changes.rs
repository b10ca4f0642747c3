//! The attributes that change from step to step of a series.

use std::collections::{BTreeMap, BTreeSet};

use fieldpack_dataset::{Attributes, Dataset};
use fieldpack_runtime::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What has attributes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Owner {
    Root,
    Group(String),
    Variable(String),
    Population(String),
}

impl std::fmt::Display for Owner {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Root => f.write_str("the root"),
            Self::Group(name) => write!(f, "the group {name}"),
            Self::Variable(name) => f.write_str(name),
            Self::Population(name) => write!(f, "the population {name}"),
        }
    }
}

/// The attributes of one step, by their owners and names.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "Vec<(Key, Value)>", into = "Vec<(Key, Value)>")]
pub(crate) struct Snapshot(pub BTreeMap<Key, Value>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Key {
    pub of: Owner,
    pub name: String,
}

/// JSON's own maps take only text as keys.
impl From<Snapshot> for Vec<(Key, Value)> {
    fn from(snapshot: Snapshot) -> Self {
        snapshot.0.into_iter().collect()
    }
}

impl From<Vec<(Key, Value)>> for Snapshot {
    fn from(entries: Vec<(Key, Value)>) -> Self {
        Self(entries.into_iter().collect())
    }
}

impl Snapshot {
    /// Those of `step`, whose root has `root`. Of variables and distributions, only the `wanted` count.
    pub(crate) fn of(step: &Dataset, root: &Attributes, wanted: &BTreeSet<String>) -> Self {
        let mut snapshot = Self::default();
        snapshot.add(&Owner::Root, root);
        for (name, attrs) in &step.groups {
            snapshot.add(&Owner::Group(name.clone()), attrs);
        }
        for field in step
            .fields
            .iter()
            .filter(|field| wanted.contains(&field.name))
        {
            snapshot.add(&Owner::Variable(field.name.clone()), field.attrs());
        }
        for population in &step.populations {
            if wanted.contains(&super::distributions_name(&population.name)) {
                snapshot.add(
                    &Owner::Population(population.name.clone()),
                    &population.attrs,
                );
            }
        }
        snapshot
    }

    fn add(&mut self, owner: &Owner, attrs: &Attributes) {
        for (name, value) in attrs.iter().filter(|(_, value)| !value.is_null()) {
            self.0.insert(
                Key {
                    of: owner.clone(),
                    name: name.clone(),
                },
                value.clone(),
            );
        }
    }
}

/// The steps at which an attribute changes, ascending, and its new values. Null takes it away.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Timetable {
    steps: Vec<usize>,
    values: Vec<Value>,
}

/// How one attribute changes, as it is stored.
#[derive(Serialize, Deserialize)]
struct Entry {
    #[serde(flatten)]
    key: Key,
    #[serde(flatten)]
    timetable: Timetable,
}

/// All changes. They are stored as a list of JSON texts, since NetCDF has no nested attributes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
pub(super) struct Changes(BTreeMap<Key, Timetable>);

impl From<Changes> for Vec<String> {
    fn from(changes: Changes) -> Self {
        let entries = changes
            .0
            .into_iter()
            .map(|(key, timetable)| Entry { key, timetable });
        entries
            .filter_map(|entry| serde_json::to_string(&entry).ok())
            .collect()
    }
}

impl TryFrom<Vec<String>> for Changes {
    type Error = fieldpack_runtime::Error;

    fn try_from(texts: Vec<String>) -> Result<Self> {
        let mut changes = Self::default();
        for text in texts {
            let Entry { key, timetable } =
                serde_json::from_str(&text).or_damaged("a change is wrong")?;
            ensure!(
                timetable.steps.len() == timetable.values.len(),
                Damaged,
                "a change is wrong"
            );
            changes.0.insert(key, timetable);
        }
        Ok(changes)
    }
}

impl Changes {
    /// Format 1 has a list for each root attribute that changes, with null for "as the step before".
    pub(super) fn of_format_1(lists: &Attributes) -> Self {
        let mut changes = Self::default();
        for (name, values) in lists {
            let values = values.as_array().into_iter().flatten().enumerate();
            for (step, value) in values.filter(|(_, value)| !value.is_null()) {
                changes.add(
                    Key {
                        of: Owner::Root,
                        name: name.clone(),
                    },
                    step,
                    value.clone(),
                );
            }
        }
        changes
    }

    pub(super) fn add(&mut self, key: Key, step: usize, value: Value) {
        let timetable = self.0.entry(key).or_default();
        let place = timetable.steps.partition_point(|&earlier| earlier < step);
        timetable.steps.insert(place, step);
        timetable.values.insert(place, value);
    }

    /// Adds those by which `step` differs from the one before.
    pub(super) fn add_step(&mut self, step: usize, before: &Snapshot, after: &Snapshot) {
        for (key, value) in after
            .0
            .iter()
            .filter(|&(key, value)| before.0.get(key) != Some(value))
        {
            self.add(key.clone(), step, value.clone());
        }
        for key in before.0.keys().filter(|key| !after.0.contains_key(key)) {
            self.add(key.clone(), step, Value::Null);
        }
    }

    /// Adds those of the steps from `offset` on.
    pub(super) fn add_later(&mut self, later: Self, offset: usize) {
        for (key, Timetable { steps, values }) in later.0 {
            for (step, value) in steps.into_iter().zip(values) {
                self.add(key.clone(), offset + step, value);
            }
        }
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &Key> {
        self.0.keys()
    }

    /// Turns the attributes that a store has for all steps into those of one.
    pub(super) fn apply(&self, index: usize, step: &mut Dataset) {
        for (Key { of, name }, Timetable { steps, values }) in &self.0 {
            let Some(value) = values[..steps.partition_point(|&step| step <= index)].last() else {
                continue;
            };
            let set = |attrs: &mut Attributes| match value {
                Value::Null => attrs.shift_remove(name),
                _ => attrs.insert(name.clone(), value.clone()),
            };
            match of {
                Owner::Root => _ = set(&mut step.attrs),
                Owner::Group(group) => {
                    set(step.groups.entry(group.clone()).or_default());
                }
                Owner::Variable(variable) => {
                    if let Some(field) =
                        step.fields.iter_mut().find(|field| field.name == *variable)
                    {
                        let mut attrs = field.attrs().clone();
                        set(&mut attrs);
                        *field = field.clone().with_attrs(attrs);
                    }
                }
                Owner::Population(population) => {
                    if let Some(found) = step
                        .populations
                        .iter_mut()
                        .find(|each| each.name == *population)
                    {
                        set(&mut found.attrs);
                    }
                }
            }
        }
    }
}
