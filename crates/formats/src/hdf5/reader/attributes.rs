//! The attributes of a group or a dataset: the user's, as JSON, and those that describe dimensions.

use std::sync::Arc;

use fieldpack_array::DataType;
use fieldpack_dataset::{AttributeType, Attributes, Dataset, Omission};
use rust_hdf5::{DatatypeMessage, H5Attribute};
use serde_json::Value;

use super::types::{Elements, little_endian};
use crate::netcdf_conventions::{
    NETCDF_COORDINATES, NETCDF_DIMENSION_ID, ONLY_A_DIMENSION, attribute_text, element_to_json,
    scalar_or_list,
};

/// For each axis of a dataset, the scales that are attached to it.
const DIMENSION_LIST: &str = "DIMENSION_LIST";
/// For each axis of a dataset, a name that needs no scale.
pub(super) const DIMENSION_LABELS: &str = "DIMENSION_LABELS";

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

/// All attributes of one object, in their order.
pub(super) struct StoredAttributes {
    /// An attribute that is neither text nor numbers has no value.
    named: Vec<(String, Option<TypedValue>)>,
    /// The bytes of the object's `DIMENSION_LIST`, if it has one.
    pub attached_scales: Option<Vec<u8>>,
}

struct TypedValue {
    value: Value,
    stored_as: AttributeType,
}

impl StoredAttributes {
    /// `open` gives the attribute with each of the `names`.
    pub(super) fn read(
        names: Vec<String>,
        open: impl Fn(&str) -> rust_hdf5::Result<H5Attribute>,
    ) -> rust_hdf5::Result<Self> {
        let mut attrs = Self {
            named: Vec::new(),
            attached_scales: None,
        };
        for name in names {
            if name == DIMENSION_LIST {
                attrs.attached_scales = Some(open(&name)?.read_raw()?);
            }
            let value = open(&name)
                .ok()
                .and_then(|attribute| typed_value(&attribute));
            attrs.named.push((name, value));
        }
        Ok(attrs)
    }

    /// The elements of the attribute `name`. There are none if it is missing.
    pub(super) fn elements(&self, name: &str) -> &[Value] {
        match self.named.iter().find(|(known, _)| known == name) {
            Some((
                _,
                Some(TypedValue {
                    value: Value::Array(elements),
                    ..
                }),
            )) => elements,
            Some((_, Some(single))) => std::slice::from_ref(&single.value),
            _ => &[],
        }
    }

    fn text(&self, name: &str) -> Option<&str> {
        self.elements(name).first()?.as_str()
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

    /// The user's attributes of the object at `path`. Their types, and those that JSON cannot hold,
    /// are noted in `output`.
    pub(super) fn user_attributes(&self, path: &str, output: &mut Dataset) -> Attributes {
        let mut attrs = Attributes::new();
        for (name, typed) in &self.named {
            if self.is_bookkeeping(name, path) {
                continue;
            }
            if let Some(TypedValue { value, stored_as }) = typed {
                Arc::make_mut(&mut output.declarations)
                    .declare_attribute(path, name, value, *stored_as);
                attrs.insert(name.clone(), value.clone());
                continue;
            }
            let cause = format!(
                "the attribute {name} of /{path} is neither text nor numbers, and is left out"
            );
            let name = format!("{path}@{name}");
            output.omissions.push(Omission { name, cause });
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
}

/// An object's own name, without those of its groups.
pub(super) fn last_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn typed_value(attribute: &H5Attribute) -> Option<TypedValue> {
    let mut datatype = attribute.datatype().ok()?;
    let mut shape = attribute.shape().ok()?;
    // An element may itself be an array.
    while let DatatypeMessage::Array { dims, base } = datatype {
        shape.extend(dims.into_iter().map(u64::from));
        datatype = *base;
    }
    let kind = Elements::of(&datatype)?;
    let stored_as = match kind {
        Elements::Numbers(data_type) | Elements::UnusualNumbers(data_type) => {
            AttributeType::Numbers(data_type)
        }
        Elements::FixedStrings(_) => AttributeType::Characters,
        Elements::VariableStrings => AttributeType::Strings,
    };
    let value = if attribute.is_null().ok()? || shape.contains(&0) {
        match stored_as {
            AttributeType::Numbers(_) => Value::Array(Vec::new()),
            _ => Value::String(String::new()),
        }
    } else {
        nested(elements(attribute, &datatype, kind)?, &shape)
    };
    Some(TypedValue { value, stored_as })
}

/// Each element as JSON.
fn elements(
    attribute: &H5Attribute,
    datatype: &DatatypeMessage,
    kind: Elements,
) -> Option<Vec<Value>> {
    fn all<T: Into<Value>>(elements: rust_hdf5::Result<Vec<T>>) -> Option<Vec<Value>> {
        Some(elements.ok()?.into_iter().map(Into::into).collect())
    }
    match kind {
        Elements::Numbers(data_type) => {
            let bytes = attribute.read_raw().ok()?;
            let convert = |element| element_to_json(&little_endian(element, datatype), data_type);
            bytes.chunks(data_type.size()).map(convert).collect()
        }
        Elements::UnusualNumbers(DataType::F32 | DataType::F64) => {
            all(attribute.read_numeric_as::<f64>())
        }
        Elements::UnusualNumbers(_) => all(attribute.read_numeric_as::<i64>()),
        Elements::FixedStrings(width) => {
            let bytes = attribute.read_raw().ok()?;
            let rows = bytes.chunks(width.max(1));
            Some(rows.map(|row| attribute_text(row).into()).collect())
        }
        Elements::VariableStrings => all(attribute.read_strings_lossy()),
    }
}

/// Lists are nested from the last axis outwards.
fn nested(mut elements: Vec<Value>, shape: &[u64]) -> Value {
    if shape.len() < 2 {
        return scalar_or_list(elements);
    }
    for &length in shape[1..].iter().rev() {
        elements = elements.chunks(length as usize).map(Value::from).collect();
    }
    Value::Array(elements)
}
