//! The attributes that change from step to step of a series.
//!
//! A store's groups and arrays have the attributes of its first step. An [`AttributeSnapshot`] is
//! taken of each step as it is written, and [`Changes`] keeps only the differences between
//! neighbours. A reader applies those to get the attributes of any step.

#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use fieldpack_dataset::{Attributes, Dataset};
use fieldpack_runtime::{Context, Error, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::selection::distributions_name;

/// Something that has attributes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum AttributeOwner {
    Root,
    Group(String),
    Variable(String),
    Population(String),
}

impl fmt::Display for AttributeOwner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root => f.write_str("the root"),
            Self::Group(name) => write!(f, "the group {name}"),
            Self::Variable(name) => f.write_str(name),
            Self::Population(name) => write!(f, "the population {name}"),
        }
    }
}

/// Identifies an attribute within a dataset.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct AttributeKey {
    #[serde(rename = "of")]
    pub owner: AttributeOwner,
    pub name: String,
}

impl fmt::Display for AttributeKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the attribute {} of {}", self.name, self.owner)
    }
}

/// All attributes of one step. One whose value is null counts as absent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "SnapshotEntries", into = "SnapshotEntries")]
pub(crate) struct AttributeSnapshot {
    pub values: BTreeMap<AttributeKey, Value>,
}

/// A snapshot is a list in JSON, whose maps take only text as keys.
type SnapshotEntries = Vec<(AttributeKey, Value)>;

impl From<AttributeSnapshot> for SnapshotEntries {
    fn from(snapshot: AttributeSnapshot) -> Self {
        snapshot.values.into_iter().collect()
    }
}

impl From<SnapshotEntries> for AttributeSnapshot {
    fn from(entries: SnapshotEntries) -> Self {
        Self {
            values: entries.into_iter().collect(),
        }
    }
}

impl AttributeSnapshot {
    /// The attributes of `step`, with `root_attrs` in place of its root's. Variables and
    /// distributions count only if they are among `names`.
    pub(crate) fn of(step: &Dataset, root_attrs: &Attributes, names: &BTreeSet<String>) -> Self {
        let mut snapshot = Self::default();
        snapshot.add(AttributeOwner::Root, root_attrs);
        for (name, attrs) in &step.groups {
            snapshot.add(AttributeOwner::Group(name.clone()), attrs);
        }
        for field in &step.fields {
            if names.contains(&field.name) {
                snapshot.add(AttributeOwner::Variable(field.name.clone()), field.attrs());
            }
        }
        for population in &step.populations {
            if names.contains(&distributions_name(&population.name)) {
                let owner = AttributeOwner::Population(population.name.clone());
                snapshot.add(owner, &population.attrs);
            }
        }
        snapshot
    }

    fn add(&mut self, owner: AttributeOwner, attrs: &Attributes) {
        for (name, value) in attrs {
            if !value.is_null() {
                let key = AttributeKey {
                    owner: owner.clone(),
                    name: name.clone(),
                };
                self.values.insert(key, value.clone());
            }
        }
    }
}

/// When one attribute changes, and to what. The two lists have the same length.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Timetable {
    /// Ascending.
    steps: Vec<usize>,
    /// Null removes the attribute.
    values: Vec<Value>,
}

impl Timetable {
    fn insert(&mut self, step: usize, value: Value) {
        match self.steps.binary_search(&step) {
            Ok(position) => self.values[position] = value,
            Err(position) => {
                self.steps.insert(position, step);
                self.values.insert(position, value);
            }
        }
    }

    /// The value from the last change up to and at `step`, if there has been one.
    fn value_at(&self, step: usize) -> Option<&Value> {
        let change_count = self.steps.partition_point(|&other| other <= step);
        self.values[..change_count].last()
    }
}

/// The changes of all attributes through a series.
///
/// They are stored as a list of JSON texts, each a [`StoredChange`], since NetCDF has no nested
/// attributes.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
pub(super) struct Changes {
    timetables: BTreeMap<AttributeKey, Timetable>,
}

#[derive(Serialize, Deserialize)]
struct StoredChange {
    #[serde(flatten)]
    key: AttributeKey,
    #[serde(flatten)]
    timetable: Timetable,
}

impl From<Changes> for Vec<String> {
    fn from(changes: Changes) -> Self {
        let to_text = |(key, timetable)| {
            serde_json::to_string(&StoredChange { key, timetable })
                .expect("a struct whose keys are all text can be written as JSON")
        };
        changes.timetables.into_iter().map(to_text).collect()
    }
}

impl TryFrom<Vec<String>> for Changes {
    type Error = Error;

    fn try_from(texts: Vec<String>) -> Result<Self> {
        const FAULT: &str = "a change is wrong";
        let mut timetables = BTreeMap::new();
        for text in texts {
            let StoredChange { key, timetable } = serde_json::from_str(&text).or_damaged(FAULT)?;
            ensure!(
                timetable.steps.len() == timetable.values.len(),
                Damaged,
                "{FAULT}"
            );
            timetables.insert(key, timetable);
        }
        Ok(Self { timetables })
    }
}

impl Changes {
    /// Format 1 has a list for each root attribute that changes, with a value for each step. There
    /// null means "as in the step before".
    pub(super) fn from_format_1(lists: &Attributes) -> Self {
        let mut changes = Self::default();
        for (name, list) in lists {
            let Some(values) = list.as_array() else {
                continue;
            };
            let key = AttributeKey {
                owner: AttributeOwner::Root,
                name: name.clone(),
            };
            for (step, value) in values.iter().enumerate() {
                if !value.is_null() {
                    changes.add(&key, step, value.clone());
                }
            }
        }
        changes
    }

    /// Notes that an attribute has `value` from `step` on.
    pub(super) fn add(&mut self, key: &AttributeKey, step: usize, value: Value) {
        self.timetables
            .entry(key.clone())
            .or_default()
            .insert(step, value);
    }

    /// Notes how the `current` attributes, which are those of `step`, differ from the `previous`.
    pub(super) fn add_differences(
        &mut self,
        step: usize,
        previous: &AttributeSnapshot,
        current: &AttributeSnapshot,
    ) {
        for (key, value) in &current.values {
            if previous.values.get(key) != Some(value) {
                self.add(key, step, value.clone());
            }
        }
        for key in previous.values.keys() {
            if !current.values.contains_key(key) {
                self.add(key, step, Value::Null);
            }
        }
    }

    /// Takes in `later` changes, whose steps are counted from `first_step`.
    pub(super) fn append(&mut self, later: Self, first_step: usize) {
        for (key, Timetable { steps, values }) in later.timetables {
            for (step, value) in steps.into_iter().zip(values) {
                self.add(&key, first_step + step, value);
            }
        }
    }

    /// The attributes that change at some step.
    pub(super) fn keys(&self) -> impl Iterator<Item = &AttributeKey> {
        self.timetables.keys()
    }

    /// Gives `dataset`, which has the attributes of the store's groups and arrays, those of `step`.
    pub(super) fn apply(&self, step: usize, dataset: &mut Dataset) {
        for (key, timetable) in &self.timetables {
            if let Some(value) = timetable.value_at(step) {
                set_in_dataset(dataset, key, value);
            }
        }
    }
}

/// Sets one attribute. A group that the dataset lacks is added, since a group that only later
/// steps have is stored through its attributes alone. Other missing owners are ignored.
fn set_in_dataset(dataset: &mut Dataset, key: &AttributeKey, value: &Value) {
    let set = |attrs: &mut Attributes| {
        if value.is_null() {
            attrs.shift_remove(&key.name);
        } else {
            attrs.insert(key.name.clone(), value.clone());
        }
    };
    match &key.owner {
        AttributeOwner::Root => set(&mut dataset.attrs),
        AttributeOwner::Group(name) => set(dataset.groups.entry(name.clone()).or_default()),
        AttributeOwner::Variable(name) => {
            if let Some(field) = dataset.fields.iter_mut().find(|field| field.name == *name) {
                let mut attrs = field.attrs().clone();
                set(&mut attrs);
                *field = field.clone().with_attrs(attrs);
            }
        }
        AttributeOwner::Population(name) => {
            let mut populations = dataset.populations.iter_mut();
            if let Some(population) = populations.find(|population| population.name == *name) {
                set(&mut population.attrs);
            }
        }
    }
}
