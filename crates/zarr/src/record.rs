//! What fieldpack notes in an array's attributes. docs/format.md specifies them.

use std::ops::RangeInclusive;

use fieldpack_bound::Bound;
use fieldpack_model::{Attributes, Context, Result, error};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const PREFIX: &str = "fieldpack_";

/// How faithful a stored array is. All errors count from the first source, through any repacking.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// The setting that it was packed with, as in `--bound`.
    pub bound: String,
    /// `|error| ≤ abs_bound + rel_bound × |value|`. ZFP's own modes promise neither.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub abs_bound: Option<f64>,
    /// See `abs_bound`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rel_bound: Option<f64>,
    /// The largest error found.
    pub max_error: f64,
    /// The largest error found as a fraction of its value, under `rel_value`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_rel_error: Option<f64>,
    /// The finite values that were kept exact as fill markers.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub markers: Vec<f64>,
    /// The settings of the lossy stores that it was repacked from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_bound: Option<String>,
    /// The size of all its chunks and shard indexes.
    pub stored_bytes: u64,
}

impl Record {
    /// The record among an array's attributes, if there is one.
    pub fn of(attrs: &Attributes) -> Result<Option<Self>> {
        let own = |(name, value): (&String, &Value)| {
            Some((name.strip_prefix(PREFIX)?.to_owned(), value.clone()))
        };
        let own: Attributes = attrs.iter().filter_map(own).collect();
        own.contains_key("bound")
            .then(|| {
                serde_json::from_value(own.into()).or_damaged("its fieldpack attributes are wrong")
            })
            .transpose()
    }

    /// Replaces any record among `attrs`.
    pub fn write_to(&self, attrs: &mut Attributes) {
        const OPTIONAL: [&str; 5] =
            ["abs_bound", "rel_bound", "max_rel_error", "markers", "source_bound"];
        attrs.retain(|name, _| {
            !name.strip_prefix(PREFIX).is_some_and(|name| OPTIONAL.contains(&name))
        });
        if let Ok(Value::Object(own)) = serde_json::to_value(self) {
            attrs.extend(own.into_iter().map(|(name, value)| (format!("{PREFIX}{name}"), value)));
        }
    }

    /// The setting that it was packed with.
    pub fn setting(&self) -> Result<Bound> {
        self.bound.parse().or_damaged("its recorded bound is wrong")
    }

    /// Whether the values are those of the first source, to the bit.
    pub fn is_lossless(&self) -> bool {
        self.bound == Bound::Lossless.to_string() && self.source_bound.is_none()
    }

    /// The absolute and relative parts of what any error is known to be within.
    pub fn limits(&self) -> (f64, f64) {
        match (self.abs_bound, self.rel_bound) {
            (None, None) => (self.max_error, 0.0),
            (abs, rel) => (abs.unwrap_or(0.0), rel.unwrap_or(0.0)),
        }
    }

    /// For a variable that is stored as several arrays.
    pub fn with(mut self, other: &Self) -> Self {
        let larger = |a: Option<f64>, b: Option<f64>| a.into_iter().chain(b).reduce(f64::max);
        self.abs_bound = larger(self.abs_bound, other.abs_bound);
        self.max_rel_error = larger(self.max_rel_error, other.max_rel_error);
        Self {
            max_error: self.max_error.max(other.max_error),
            stored_bytes: self.stored_bytes.saturating_add(other.stored_bytes),
            ..self
        }
    }

    /// Adds what the source had lost already.
    pub fn after(self, source: &Self) -> Self {
        let ((abs, rel), (old_abs, old_rel)) = (self.limits(), source.limits());
        let earlier = source.source_bound.iter().map(String::as_str).chain([&*source.bound]);
        Self {
            abs_bound: Some((abs + old_abs * (1.0 + rel)).min(f64::MAX)),
            rel_bound: Some(rel + old_rel * (1.0 + rel)).filter(|&rel| rel > 0.0),
            max_error: (self.max_error + source.max_error).min(f64::MAX),
            max_rel_error: None,
            source_bound: Some(earlier.collect::<Vec<_>>().join(" + ")),
            ..self
        }
    }
}

/// The objects that were written, by their places in C order, so that a lost one is noticed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Manifest(Vec<RangeInclusive<usize>>);

impl Manifest {
    pub(crate) const ATTRIBUTE: &str = "fieldpack_shards";

    /// `place` must be above those so far.
    pub(crate) fn add(&mut self, place: usize) {
        match self.0.last_mut() {
            Some(last) if last.end() + 1 == place => *last = *last.start()..=place,
            _ => self.0.push(place..=place),
        }
    }

    pub(crate) fn places(&self) -> impl Iterator<Item = usize> {
        self.0.iter().cloned().flatten()
    }

    /// The ranges must be in order.
    pub(crate) fn contains(&self, place: usize) -> bool {
        self.0
            .get(self.0.partition_point(|range| *range.end() < place))
            .is_some_and(|range| range.contains(&place))
    }

    /// Such as `2x3:0-2,5`. `grid` is the number of objects along each axis.
    pub(crate) fn to_text(&self, grid: &[usize]) -> String {
        let range = |range: &RangeInclusive<usize>| match range.clone().into_inner() {
            (first, last) if first == last => first.to_string(),
            (first, last) => format!("{first}-{last}"),
        };
        format!("{}{}", grid_text(grid), self.0.iter().map(range).collect::<Vec<_>>().join(","))
    }

    /// Another program may have resized or rechunked the array. Then the list no longer applies.
    pub(crate) fn parse(text: &str, grid: &[usize]) -> Result<Option<Self>> {
        let Some(ranges) = text.strip_prefix(&grid_text(grid)) else { return Ok(None) };
        let range = |range: &str| {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            Some(
                first.parse().ok()?
                    ..=last.parse().ok().filter(|&last| last < grid.iter().product())?,
            )
        };
        let ranges = ranges.split_terminator(',').map(range).collect::<Option<_>>();
        ranges
            .map(|ranges| Some(Self(ranges)))
            .ok_or_else(|| error!(Damaged, "its list of shards is wrong"))
    }
}

fn grid_text(grid: &[usize]) -> String {
    grid.iter().map(usize::to_string).collect::<Vec<_>>().join("x") + ":"
}
