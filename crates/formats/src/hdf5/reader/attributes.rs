//! The attributes of a group or a dataset: the user's, as JSON, and those that describe dimensions.

use std::collections::HashMap;

use fieldpack_dataset::{Attributes, Omission, number};
use hdf5_pure::{AttrValue, Datatype, VariableLengthType};
use serde_json::Value;

use super::types::is_boolean;
use crate::netcdf_conventions::scalar_or_list;

/// For each axis of a dataset, the scales that are attached to it.
pub(super) const DIMENSION_LIST: &str = "DIMENSION_LIST";
/// For each axis of a dataset, a name that needs no scale.
pub(super) const DIMENSION_LABELS: &str = "DIMENSION_LABELS";
/// NetCDF's number for the dimension that a scale defines.
pub(super) const NETCDF_DIMENSION_ID: &str = "_Netcdf4Dimid";
/// For each axis of a scale, NetCDF's number for its dimension.
pub(super) const NETCDF_COORDINATES: &str = "_Netcdf4Coordinates";

/// The attributes in which HDF5 keeps dimension scales, and NetCDF-4 its own model.
const BOOKKEEPING: [&str; 7] = [
    DIMENSION_LIST,
    DIMENSION_LABELS,
    NETCDF_DIMENSION_ID,
    NETCDF_COORDINATES,
    "REFERENCE_LIST",
    "_NCProperties",
    "_nc3_strict",
];

/// How the `NAME` of a scale begins if NetCDF has no variable for that dimension.
const ONLY_A_DIMENSION: &str = "This is a netCDF dimension but not a netCDF variable";

/// All attributes of one object by name, as the libraries give them.
pub(super) struct StoredAttributes {
    /// The values of those that can be decoded, flattened to one axis.
    values: HashMap<String, AttrValue>,
    /// The types of all.
    types: HashMap<String, Datatype>,
    /// The shapes, if the object has details.
    shapes: HashMap<String, Vec<u64>>,
}

impl StoredAttributes {
    pub(super) fn of_group(
        group: &hdf5_pure::Group,
        details: Option<&hdf5_reader::group::Group>,
    ) -> Result<Self, hdf5_pure::Error> {
        Ok(Self {
            values: group.attrs()?,
            types: group.attr_datatypes()?,
            shapes: shapes(details.and_then(|details| details.attributes().ok())),
        })
    }

    pub(super) fn of_dataset(
        dataset: &hdf5_pure::Dataset,
        details: Option<&hdf5_reader::Dataset>,
    ) -> Result<Self, hdf5_pure::Error> {
        Ok(Self {
            values: dataset.attrs()?,
            types: dataset.attr_datatypes()?,
            shapes: shapes(details.map(hdf5_reader::Dataset::attributes)),
        })
    }

    /// The texts in the attribute `name`. There are none if it is missing or of another type.
    pub(super) fn texts(&self, name: &str) -> &[String] {
        let texts = self.values.get(name).and_then(AttrValue::as_strings);
        texts.unwrap_or_default()
    }

    /// The integers in the attribute `name`. There are none if it is missing or of another type.
    pub(super) fn integers(&self, name: &str) -> Vec<i64> {
        let integers = self.values.get(name).and_then(AttrValue::to_i64s);
        integers.unwrap_or_default()
    }

    fn text(&self, name: &str) -> Option<&str> {
        self.values.get(name)?.as_str()
    }

    /// Whether the object is a dimension scale: a dataset that gives a dimension its name.
    pub(super) fn are_of_a_scale(&self) -> bool {
        self.text("CLASS") == Some("DIMENSION_SCALE")
    }

    /// Whether the object is a scale whose values mean nothing.
    pub(super) fn only_define_a_dimension(&self) -> bool {
        let scale_name = self.text("NAME").unwrap_or_default();
        self.are_of_a_scale() && scale_name.starts_with(ONLY_A_DIMENSION)
    }

    /// Whether the object has scales attached to its axes.
    pub(super) fn list_attached_scales(&self) -> bool {
        self.types.contains_key(DIMENSION_LIST)
    }

    /// The user's attributes of the object at `path`, in order of name. Those that JSON cannot hold
    /// go to `omissions`.
    pub(super) fn user_attributes(&self, path: &str, omissions: &mut Vec<Omission>) -> Attributes {
        let mut names: Vec<&String> = self.types.keys().collect();
        names.retain(|name| !self.is_bookkeeping(name, path));
        names.sort();

        let mut attrs = Attributes::new();
        for name in names {
            if let Some(value) = self.to_json(name) {
                attrs.insert(name.clone(), value);
                continue;
            }
            let cause = format!(
                "the attribute {name} of /{path} is neither text nor numbers, and is left out"
            );
            let name = format!("{path}@{name}");
            omissions.push(Omission { name, cause });
        }
        attrs
    }

    fn is_bookkeeping(&self, name: &str, path: &str) -> bool {
        match name {
            "CLASS" => self.are_of_a_scale(),
            // A scale's name is mostly its dataset's, or is empty. Any other is worth keeping.
            "NAME" => {
                let scale_name = self.text(name).unwrap_or_default();
                self.are_of_a_scale() && (scale_name.is_empty() || scale_name == last_name(path))
            }
            _ => BOOKKEEPING.contains(&name),
        }
    }

    /// `None` for an attribute that is neither text nor numbers.
    fn to_json(&self, name: &str) -> Option<Value> {
        let datatype = &self.types[name];
        let shape = self.shapes.get(name).map_or(&[][..], Vec::as_slice);
        if shape.contains(&0) {
            return Some(empty_value(datatype));
        }
        let mut elements = elements(self.values.get(name)?)?;
        if is_boolean(datatype) {
            for element in &mut elements {
                *element = Value::Bool(*element != 0);
            }
        }
        if shape.len() < 2 {
            return Some(scalar_or_list(elements));
        }
        // Lists are nested from the last axis outwards.
        for &length in shape[1..].iter().rev() {
            elements = elements.chunks(length as usize).map(Value::from).collect();
        }
        Some(Value::Array(elements))
    }
}

/// An object's own name, without those of its groups.
pub(super) fn last_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn shapes(attributes: Option<Vec<hdf5_reader::Attribute>>) -> HashMap<String, Vec<u64>> {
    attributes
        .unwrap_or_default()
        .into_iter()
        .map(|attribute| (attribute.name, attribute.shape))
        .collect()
}

/// What an attribute without elements becomes.
fn empty_value(datatype: &Datatype) -> Value {
    match datatype {
        Datatype::String { .. } | Datatype::VariableLength(VariableLengthType::String { .. }) => {
            Value::String(String::new())
        }
        _ => Value::Array(Vec::new()),
    }
}

/// Each element as JSON. Integers are tried before floats, so that they stay exact.
fn elements(value: &AttrValue) -> Option<Vec<Value>> {
    if let Some(texts) = value.as_strings() {
        return Some(texts.iter().map(|text| text.as_str().into()).collect());
    }
    if let Some(integers) = value.to_i64s() {
        return Some(integers.into_iter().map(Value::from).collect());
    }
    if let Some(integers) = value.to_u64s() {
        return Some(integers.into_iter().map(Value::from).collect());
    }
    Some(value.to_f64s()?.into_iter().map(number).collect())
}
