//! What a NetCDF or HDF5 file declares that its fields and their JSON attributes do not show.
//!
//! Nothing but the way back to NetCDF needs this. It goes by names, so it stays true of any part of
//! the dataset.

use std::collections::BTreeMap;

use fieldpack_array::DataType;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The type of an attribute that is a NetCDF `string`, and not characters.
const STRING: &str = "string";

/// The declarations of one dataset.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Declarations {
    /// In the order of the file.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dimensions: Vec<Dimension>,
    /// The names of the types that an attribute's value does not suggest, by `OWNER@NAME`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    attribute_types: BTreeMap<String, String>,
    /// The enumerated types, by the names of their variables.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub enums: BTreeMap<String, Enumeration>,
}

/// A dimension, which the variables of its group and of those below that can use.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dimension {
    /// Its name, after the path of its group.
    pub path: String,
    /// Its length in the source.
    pub length: usize,
    /// Whether it can grow.
    pub is_unlimited: bool,
}

/// A type whose integers have names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Enumeration {
    /// The type's own name, if it has one.
    pub name: Option<String>,
    /// The name of each integer.
    pub members: Vec<(String, i64)>,
}

/// The type of an attribute in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttributeType {
    /// One text, as bytes.
    Characters,
    /// Any number of texts.
    Strings,
    /// Any number of numbers.
    Numbers(DataType),
}

impl AttributeType {
    /// The type that a JSON `value` gets unless another is declared. `None` if no type holds it.
    pub fn suggested_by(value: &Value) -> Option<Self> {
        type Test = fn(&Value) -> bool;
        let elements = match value {
            Value::String(_) => return Some(Self::Characters),
            Value::Array(elements) => &elements[..],
            _ => std::slice::from_ref(value),
        };
        let is_small = |element: &Value| {
            element
                .as_i64()
                .is_some_and(|integer| i32::try_from(integer).is_ok())
        };
        let candidates: [(Test, Self); 6] = [
            (is_small, Self::Numbers(DataType::I32)),
            (Value::is_i64, Self::Numbers(DataType::I64)),
            (Value::is_u64, Self::Numbers(DataType::U64)),
            (Value::is_number, Self::Numbers(DataType::F64)),
            (Value::is_boolean, Self::Numbers(DataType::I8)),
            (Value::is_string, Self::Strings),
        ];
        let (_, found) = candidates
            .into_iter()
            .find(|(holds, _)| elements.iter().all(holds))?;
        Some(found)
    }
}

impl Declarations {
    /// Whether there is nothing to keep.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Notes the type that the attribute `name` of a variable or a group has in its file.
    pub fn declare_attribute(
        &mut self,
        owner: &str,
        name: &str,
        value: &Value,
        actual: AttributeType,
    ) {
        if AttributeType::suggested_by(value) == Some(actual) {
            return;
        }
        let type_name = match actual {
            AttributeType::Characters => return,
            AttributeType::Strings => STRING,
            AttributeType::Numbers(data_type) => data_type.name(),
        };
        self.attribute_types
            .insert(format!("{owner}@{name}"), type_name.into());
    }

    /// The type that was noted for an attribute, if any.
    pub fn attribute_type(&self, owner: &str, name: &str) -> Option<AttributeType> {
        match self
            .attribute_types
            .get(&format!("{owner}@{name}"))?
            .as_str()
        {
            STRING => Some(AttributeType::Strings),
            type_name => type_name.parse().ok().map(AttributeType::Numbers),
        }
    }
}

impl Enumeration {
    /// The attributes in which the CF conventions give names to integers.
    pub fn as_attributes(&self) -> [(&'static str, Value); 2] {
        let values = self.members.iter().map(|&(_, value)| Value::from(value));
        let names: Vec<String> = self
            .members
            .iter()
            .map(|(name, _)| name.replace(' ', "_"))
            .collect();
        [
            ("flag_values", values.collect()),
            ("flag_meanings", names.join(" ").into()),
        ]
    }
}
