//! The ways in which several inputs store each of their variables.

use std::collections::{BTreeMap, HashSet};

use fieldpack_array::DataType;
use fieldpack_dataset::{Calendar, Dataset, Field, Meaning};

/// One way in which inputs store a variable.
pub(super) struct Variant {
    pub meaning: Meaning,
    pub data_type: DataType,
    /// `None` stands for the time axis, along which inputs may have any length.
    pub shape: Vec<Option<usize>>,
    pub can_be_missing: bool,
    /// The first input that stores it so.
    pub input: String,
}

impl Variant {
    /// The attribute by which a stored value stands for something else in `other`, if there is one.
    pub(super) fn differing_attribute(&self, other: &Self) -> Option<&'static str> {
        let packing = self.meaning.packing;
        let other_packing = other.meaning.packing;
        if packing.scale != other_packing.scale {
            Some("scale_factor")
        } else if packing.offset != other_packing.offset {
            Some("add_offset")
        } else if packing.is_unsigned != other_packing.is_unsigned {
            Some("_Unsigned")
        } else if !self.has_missing_values_of(other) {
            Some("_FillValue or missing_value")
        } else {
            None
        }
    }

    /// A store has its own value for what was never written, whatever its source had.
    fn has_missing_values_of(&self, other: &Self) -> bool {
        if self.meaning.record.is_some() || other.meaning.record.is_some() {
            self.meaning.fill_values == other.meaning.fill_values
        } else {
            self.meaning.missing_values() == other.meaning.missing_values()
        }
    }

    fn is_like(&self, other: &Self) -> bool {
        self.differing_attribute(other).is_none()
            && self.data_type == other.data_type
            && self.shape == other.shape
            && self.meaning.units == other.meaning.units
            && self.meaning.calendar == other.meaning.calendar
            && self.meaning.valid_range == other.meaning.valid_range
    }

    /// Whether both count in one calendar, which may go by several names.
    pub(super) fn has_calendar_of(&self, other: &Self) -> bool {
        is_same_calendar(&self.meaning, &other.meaning)
    }

    /// Its type and shape, for a message.
    pub(super) fn form(&self) -> String {
        let text_of = |length: &Option<usize>| length.map_or("time".into(), |n| n.to_string());
        let lengths: Vec<String> = self.shape.iter().map(text_of).collect();
        format!("{} [{}]", self.data_type, lengths.join(", "))
    }
}

/// Whether both count in one calendar, which may go by several names.
pub(in crate::open) fn is_same_calendar(meaning: &Meaning, other: &Meaning) -> bool {
    let name = meaning.calendar.as_deref();
    let other_name = other.calendar.as_deref();
    match Calendar::named(name) {
        Some(calendar) => Calendar::named(other_name) == Some(calendar),
        None => name == other_name,
    }
}

/// How the inputs have one variable.
#[derive(Default)]
pub(super) struct Variable {
    /// There is at least one.
    pub variants: Vec<Variant>,
    /// The first input that lacks it, if it has values for each time.
    pub lacking_input: Option<String>,
    varies_in_time: bool,
}

/// The ways in which the inputs store each variable.
pub(in crate::open) struct Variants {
    /// The dimension along which the inputs are joined. Without it, each is one step.
    time_dim: Option<String>,
    first_input: Option<String>,
    pub(super) by_name: BTreeMap<String, Variable>,
}

impl Variants {
    /// Whether the inputs are joined along a time axis of their own.
    pub(super) fn is_join(&self) -> bool {
        self.time_dim.is_some()
    }

    pub(in crate::open) fn new(time_dim: Option<&str>) -> Self {
        Self {
            time_dim: time_dim.map(String::from),
            first_input: None,
            by_name: BTreeMap::new(),
        }
    }

    pub(in crate::open) fn add(&mut self, input: &Dataset) {
        for field in &input.fields {
            self.add_field(field, &input.name);
        }
        let names: HashSet<&str> = input.variables().collect();
        for (name, variable) in &mut self.by_name {
            if variable.varies_in_time && !names.contains(name.as_str()) {
                variable.lacking_input.get_or_insert(input.name.clone());
            }
        }
        self.first_input.get_or_insert(input.name.clone());
    }

    fn add_field(&mut self, field: &Field, input: &str) {
        let mut shape: Vec<Option<usize>> = field.shape().iter().copied().map(Some).collect();
        let time_axis = self.time_dim.as_ref().and_then(|dim| field.axis_named(dim));
        if let Some(axis) = time_axis {
            shape[axis] = None;
        }
        let variant = Variant {
            meaning: field.meaning.clone(),
            data_type: field.data_type(),
            shape,
            can_be_missing: field.can_be_missing(),
            input: input.into(),
        };

        let variable = self.by_name.entry(field.name.clone()).or_default();
        if variable.variants.is_empty() {
            variable.varies_in_time = self.time_dim.is_none() || time_axis.is_some();
            if variable.varies_in_time {
                variable.lacking_input.clone_from(&self.first_input);
            }
        }
        // Where each input has a scale or a date of its own, searching all would be quadratic.
        let last = variable.variants.last();
        if !last.is_some_and(|last| last.is_like(&variant)) {
            variable.variants.push(variant);
        }
    }
}
