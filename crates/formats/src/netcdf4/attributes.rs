//! Writes JSON attributes in the types that they first had.

use fieldpack_array::{DataType, Element, with_element};
use fieldpack_dataset::{AttributeType, Attributes, Declarations};
use fieldpack_runtime::{Context, Result};
use rust_hdf5::{DatatypeMessage, H5Dataset, H5Group, H5Type, VarLenUnicode};
use serde_json::Value;

use super::failure;

pub(super) const FILL_VALUE: &str = "_FillValue";

#[derive(Clone, Copy)]
pub(super) enum Owner<'a> {
    Group(&'a H5Group),
    Variable(&'a H5Dataset),
}

pub(super) struct AttributeWriter<'a> {
    declarations: &'a Declarations,
    pub warnings: Vec<String>,
}

impl<'a> AttributeWriter<'a> {
    pub(super) fn new(declarations: &'a Declarations) -> Self {
        Self {
            declarations,
            warnings: Vec::new(),
        }
    }

    /// Writes those of the `owner` at `path`. A variable of numbers gives their `data_type`.
    pub(super) fn write(
        &mut self,
        owner: Owner,
        path: &str,
        attrs: &Attributes,
        data_type: Option<DataType>,
    ) -> Result<()> {
        for (name, value) in attrs {
            let mut types = Vec::from_iter(self.declarations.attribute_type(path, name));
            // NetCDF wants a fill value in its variable's type. As JSON, NaN is a word.
            if name == FILL_VALUE || (name == "missing_value" && value.is_string()) {
                types.extend(data_type.map(AttributeType::Numbers));
            }
            types.extend(AttributeType::suggested_by(value));
            let written = owner.write_as_first_that_holds(name, value, &types);
            if written
                .map_err(failure)
                .about(format_args!("{path}@{name}"))?
            {
                continue;
            }
            self.warnings.push(format!(
                "the attribute {name} of /{path} has no type in NetCDF, and is written as JSON text"
            ));
            owner
                .write_characters(name, &value.to_string())
                .map_err(failure)?;
        }
        Ok(())
    }
}

impl Owner<'_> {
    /// Returns false if none of the `types` holds `value`.
    fn write_as_first_that_holds(
        self,
        name: &str,
        value: &Value,
        types: &[AttributeType],
    ) -> rust_hdf5::Result<bool> {
        let elements = value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice);
        let texts: Option<Vec<&str>> = elements.iter().map(Value::as_str).collect();
        for &kind in types {
            match (kind, &texts) {
                (AttributeType::Characters, Some(texts)) if texts.len() == 1 => {
                    self.write_characters(name, texts[0])?;
                }
                (AttributeType::Strings, Some(texts)) => self.write_strings(name, texts)?,
                (AttributeType::Numbers(data_type), _) => match exact_bytes(elements, data_type) {
                    Some(bytes) => self.write_number_bytes(name, &bytes, data_type)?,
                    None => continue,
                },
                _ => continue,
            }
            return Ok(true);
        }
        Ok(false)
    }

    pub(super) fn write_characters(self, name: &str, text: &str) -> rust_hdf5::Result<()> {
        // A string of HDF5 has at least one byte.
        let bytes = if text.is_empty() {
            vec![0]
        } else {
            text.as_bytes().to_vec()
        };
        let datatype = DatatypeMessage::fixed_string(bytes.len() as u32);
        match self {
            Self::Group(group) => group.set_attr_typed(name, datatype, bytes),
            Self::Variable(dataset) => dataset.set_attr_typed(name, datatype, bytes),
        }
    }

    fn write_strings(self, name: &str, texts: &[&str]) -> rust_hdf5::Result<()> {
        match self {
            Self::Group(group) => group.set_attr_string_array(name, texts),
            Self::Variable(dataset) => {
                let attribute = dataset
                    .new_attr::<VarLenUnicode>()
                    .shape([texts.len() as u64]);
                attribute.create(name)?.write_string_array(texts)
            }
        }
    }

    fn write_number_bytes(
        self,
        name: &str,
        bytes: &[u8],
        data_type: DataType,
    ) -> rust_hdf5::Result<()> {
        with_netcdf_number!(data_type, T => self.write_numbers::<T>(name, &bytemuck::pod_collect_to_vec(bytes)))
    }

    pub(super) fn write_numbers<T: H5Type>(
        self,
        name: &str,
        numbers: &[T],
    ) -> rust_hdf5::Result<()> {
        match self {
            Self::Group(group) => group.set_attr_array_numeric(name, numbers),
            Self::Variable(dataset) => {
                let attribute = dataset.new_attr::<T>().shape([numbers.len() as u64]);
                attribute.create(name)?.write_array(numbers)
            }
        }
    }
}

/// The bytes of `elements` in a type of NetCDF's, if that holds them. A float holds the nearest.
pub(super) fn exact_bytes(elements: &[Value], data_type: DataType) -> Option<Vec<u8>> {
    if matches!(data_type, DataType::Bool | DataType::F16) || data_type.is_complex() {
        return None;
    }
    let mut bytes = Vec::new();
    for element in elements {
        if data_type.is_float() {
            let word = element.as_str().and_then(|word| word.parse().ok());
            let float = element
                .as_f64()
                .or(word.filter(|float: &f64| !float.is_finite()))?;
            bytes.extend(data_type.float_bytes(float));
            continue;
        }
        let integer = match element {
            Value::Bool(truth) => i128::from(*truth),
            _ => element.as_number()?.as_i128()?,
        };
        let low_bytes = &integer.to_le_bytes()[..data_type.size()];
        let kept =
            with_element!(data_type, T => bytemuck::pod_read_unaligned::<T>(low_bytes).to_f64());
        if kept != integer as f64 {
            return None;
        }
        bytes.extend(low_bytes);
    }
    Some(bytes)
}
