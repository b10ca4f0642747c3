//! Fill markers: finite values that stand for missing data.
//!
//! A marker is declared, or is one of a few huge values that each stand clear of all the rest.

use serde_json::Value;

use crate::Field;

/// A value of this magnitude may be an undeclared marker.
pub const HUGE: f64 = 1e19;
/// It must be this many times all ordinary values.
pub const GAP: f64 = 1e6;
/// The most undeclared markers of one field.
pub const MOST_UNDECLARED: usize = 4;

/// The markers in a field's attributes and among `given`, as its type holds them.
pub fn declared(field: &Field, given: &[f64]) -> Vec<f64> {
    let attribute = |name| {
        field
            .attrs
            .get(name)
            .map(|value| value.as_array().map_or(std::slice::from_ref(value), |all| all))
    };
    let attributes = ["_FillValue", "missing_value", "fieldpack_markers"]
        .into_iter()
        .filter_map(attribute)
        .flatten();
    let data_type = field.data_type();
    let held = |marker| if data_type.is_float() { data_type.nearest_float(marker) } else { marker };
    attributes
        .filter_map(Value::as_f64)
        .chain(given.iter().copied())
        .map(held)
        .filter(|marker| marker.is_finite())
        .collect()
}

/// The undeclared markers among values that are all at hand.
pub fn undeclared(values: &[f64]) -> Vec<f64> {
    let mut largest: Vec<f64> = Vec::new();
    while largest.len() <= MOST_UNDECLARED && largest.last().is_none_or(|own| own.abs() >= HUGE) {
        let rest = values.iter().filter(|own| own.is_finite() && !largest.contains(own));
        let next = rest.copied().max_by(|a, b| a.abs().total_cmp(&b.abs()));
        largest.push(next.unwrap_or(0.0));
    }
    let stand_clear = |&count: &usize| largest[count - 1].abs() / GAP >= largest[count].abs();
    largest.truncate((1..largest.len()).rfind(stand_clear).unwrap_or(0));
    largest
}
