//! The attributes of a group or a dataset.

use std::collections::HashMap;

use fieldpack_dataset::{Attributes, Omission, number};
use hdf5_pure::{AttrValue, Datatype, VariableLengthType};
use serde_json::Value;

use crate::netcdf::one_or_all;

/// How dimension scales, and NetCDF-4's own model, are kept in HDF5.
const BOOKKEEPING: [&str; 7] = [
    "DIMENSION_LIST",
    "DIMENSION_LABELS",
    "REFERENCE_LIST",
    "_NCProperties",
    "_Netcdf4Coordinates",
    "_Netcdf4Dimid",
    "_nc3_strict",
];

/// All attributes of one object, as the libraries give them.
pub(super) struct StoredAttributes {
    /// Those that can be decoded, flattened.
    pub values: HashMap<String, AttrValue>,
    pub types: HashMap<String, Datatype>,
    pub shapes: HashMap<String, Vec<u64>>,
}

impl StoredAttributes {
    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.values.get(name)?.as_str()
    }

    pub(super) fn is_of_a_scale(&self) -> bool {
        self.text("CLASS") == Some("DIMENSION_SCALE")
    }

    /// The user's attributes of the object at `path`. Those that JSON cannot hold go to `omissions`.
    pub(super) fn of_the_user(&self, path: &str, omissions: &mut Vec<Omission>) -> Attributes {
        let mut names: Vec<&String> = self
            .types
            .keys()
            .filter(|name| !self.is_bookkeeping(name, path))
            .collect();
        names.sort();
        let mut attrs = Attributes::new();
        for name in names {
            match self.value(name) {
                Some(value) => _ = attrs.insert(name.clone(), value),
                None => omissions.push(Omission {
                    name: format!("{path}@{name}"),
                    cause: format!("the attribute {name} of /{path} is neither text nor numbers, and is left out"),
                }),
            }
        }
        attrs
    }

    fn is_bookkeeping(&self, name: &str, path: &str) -> bool {
        match name {
            "CLASS" => self.is_of_a_scale(),
            // A scale's name is mostly its dataset's, or is empty.
            "NAME" => {
                let given = self.text(name).unwrap_or_default();
                self.is_of_a_scale() && (given.is_empty() || path.rsplit('/').next() == Some(given))
            }
            _ => BOOKKEEPING.contains(&name),
        }
    }

    fn value(&self, name: &str) -> Option<Value> {
        let datatype = &self.types[name];
        let shape = self.shapes.get(name).map_or(&[][..], Vec::as_slice);
        if shape.contains(&0) {
            return Some(if is_text(datatype) {
                "".into()
            } else {
                Value::Array(Vec::new())
            });
        }
        let mut elements = elements(self.values.get(name)?)?;
        if super::types::is_boolean(datatype) {
            elements = elements
                .into_iter()
                .map(|element| Value::Bool(element != 0))
                .collect();
        }
        if shape.len() < 2 {
            return Some(one_or_all(elements));
        }
        for &length in shape[1..].iter().rev() {
            elements = elements.chunks(length as usize).map(Value::from).collect();
        }
        Some(elements.into())
    }
}

fn is_text(datatype: &Datatype) -> bool {
    matches!(
        datatype,
        Datatype::String { .. } | Datatype::VariableLength(VariableLengthType::String { .. })
    )
}

fn elements(value: &AttrValue) -> Option<Vec<Value>> {
    let texts = || {
        Some(
            value
                .as_strings()?
                .iter()
                .map(|text| text.as_str().into())
                .collect(),
        )
    };
    let floats = || Some(value.to_f64s()?.into_iter().map(number).collect());
    let signed = || Some(value.to_i64s()?.into_iter().map(Value::from).collect());
    let unsigned = || Some(value.to_u64s()?.into_iter().map(Value::from).collect());
    texts().or_else(signed).or_else(unsigned).or_else(floats)
}
