//! The root's attributes, as parameters and texts.

use fieldpack_array::{Array, DataType};
use fieldpack_dataset::{Attributes, Field, Grid};
use fieldpack_runtime::Result;
use serde_json::Value;

use super::tables::{NewTable, Tables, fits_in_footer, holds, narrowed};
use crate::{
    details::DETAILS,
    parameters::{MAX_PARAMETER_LEN, OLD_NAMES, TEXTS},
    reader::TENSOR_ORDER_BY_RELEASE,
};

/// The attributes that the reader works out from other tables.
const WORKED_OUT: [&str; 4] = [
    DETAILS,
    TENSOR_ORDER_BY_RELEASE,
    "fsgrid_decomposition",
    "ranks",
];

/// Adds a table for each attribute that can have one, and returns the rest. `base` is level 0 of
/// `SpatialGrid`.
pub(super) fn add(tables: &mut Tables, attrs: &Attributes, base: Grid) -> Result<Attributes> {
    let mut rest = Attributes::new();
    for (name, value) in for_this_file(attrs, base) {
        let text_tag = TEXTS.iter().find(|text| text.1 == name).map(|text| text.0);
        if let (Some(tag), Some(text)) = (text_tag, value.as_str()) {
            add_text(tables, NewTable::named(tag, &name), text)?;
        } else if !add_parameter(tables, &name, &value)? {
            rest.insert(name, value);
        }
    }
    Ok(rest)
}

/// The attributes without those that the reader adds, and true of a file that one rank wrote
/// without compression.
fn for_this_file(attrs: &Attributes, base: Grid) -> Attributes {
    let mut attrs = attrs.clone();
    attrs.retain(|name, _| !WORKED_OUT.contains(&name.as_str()));
    for (old_name, name) in OLD_NAMES {
        if attrs.get(old_name) == attrs.get(name) {
            attrs.shift_remove(name);
        }
    }
    let corrections = [
        ("numWritingRanks", 1),
        ("COMPRESSION", 0),
        ("xcells_ini", base.shape[0]),
        ("ycells_ini", base.shape[1]),
        ("zcells_ini", base.shape[2]),
    ];
    for (name, value) in corrections {
        if let Some(parameter) = attrs.get_mut(name) {
            *parameter = value.into();
        }
    }
    attrs
}

fn add_text(tables: &mut Tables, table: NewTable, text: &str) -> Result<()> {
    let form = tables.form_of(&table, false);
    let bytes = form.flaws.restore(text);
    if form.data_type() != Some(DataType::I8) {
        return tables.add(table.with_bytes(&bytes));
    }
    let signed = Array::vector::<i8>(bytemuck::cast_slice(&bytes));
    tables.add(table.with_values(Field::from_array("", signed)))
}

/// Adds a number or a list of numbers. Returns false for any other value.
fn add_parameter(tables: &mut Tables, name: &str, value: &Value) -> Result<bool> {
    let items = match value {
        Value::Array(items) => items.as_slice(),
        single => std::slice::from_ref(single),
    };
    if items.len() > MAX_PARAMETER_LEN || !fits_in_footer("name", name) {
        return Ok(false);
    }
    let table = NewTable::named("PARAMETER", name);
    if let Some(integers) = items.iter().map(as_integer).collect::<Option<Vec<_>>>() {
        let original_type = tables.form_of(&table, false).data_type();
        let mut types = original_type
            .into_iter()
            .chain([DataType::I64, DataType::U64]);
        let holds_all = |&data_type: &DataType| integers.iter().all(|&n| holds(data_type, n));
        let Some(data_type) = types.find(holds_all) else {
            return Ok(false);
        };
        let bits: Vec<u64> = integers.iter().map(|&integer| integer as u64).collect();
        tables.add(table.with_values(Field::from_array("", narrowed(&bits, data_type)?)))?;
        return Ok(true);
    }
    let Some(floats) = items.iter().map(as_float).collect::<Option<Vec<_>>>() else {
        return Ok(false);
    };
    tables.add_floats(table, &floats)?;
    Ok(true)
}

fn as_integer(value: &Value) -> Option<i128> {
    value.as_number()?.as_i128()
}

/// The inverse of [`fieldpack_dataset::number`].
fn as_float(value: &Value) -> Option<f64> {
    match value.as_str() {
        Some("NaN") => Some(f64::NAN),
        Some("Infinity") => Some(f64::INFINITY),
        Some("-Infinity") => Some(f64::NEG_INFINITY),
        _ => value.as_f64(),
    }
}
