//! Arrays of strings, which we see as arrays of the characters' codes with one more axis.
//!
//! A chunk of strings of one length has the same bytes either way. So only the metadata is
//! translated, before it is parsed and after it is made. Strings of any length are padded to the
//! longest as they are decoded, and must be measured first.
//!
//! <https://github.com/zarr-developers/zarr-extensions/tree/main/data-types>

use fieldpack_array::DataType;
use fieldpack_dataset::{Attributes, Text};
use fieldpack_runtime::{Result, ensure};
use serde_json::{Value, json};

use super::{array::ArrayMetadata, v2, v3};
use crate::{chain::SHARDING, codec::vlen, json::Extension};

const BYTES: &str = "null_terminated_bytes";
const UNICODE: &str = "fixed_length_utf32";

/// The metadata of an array of text, as it is stored.
#[derive(Clone, Debug)]
pub(crate) struct TextNode {
    node: Value,
    /// Only Zarr v2 has them apart.
    v2_attrs: Option<Attributes>,
    text: Text,
    /// The number of codes in each string, unless that varies.
    width: Option<usize>,
}

impl TextNode {
    /// `None` unless the array holds text.
    pub(super) fn of_v3(node: &Value) -> Option<Self> {
        let Extension {
            name,
            configuration,
        } = Extension::of(&node["data_type"]);
        let size = configuration["length_bytes"]
            .as_u64()
            .map(|size| size as usize);
        let (text, width) = match name {
            BYTES => (Text::Bytes, Some(size?)),
            UNICODE => (Text::Unicode, Some(size? / DataType::U32.size())),
            "string" => (Text::Unicode, None),
            "bytes" | "variable_length_bytes" => (Text::Bytes, None),
            _ => return None,
        };
        Some(Self::new(node, None, text, width))
    }

    pub(super) fn of_v2(node: &Value, attrs: &Attributes) -> Option<Self> {
        let (kind, width) = node["dtype"].as_str()?.get(1..)?.split_at_checked(1)?;
        let (text, width) = match (kind, node["filters"][0]["id"].as_str()) {
            ("S", _) => (Text::Bytes, Some(width.parse().ok()?)),
            ("U", _) => (Text::Unicode, Some(width.parse().ok()?)),
            ("O", Some(vlen::UTF8)) => (Text::Unicode, None),
            ("O", Some(vlen::BYTES)) => (Text::Bytes, None),
            _ => return None,
        };
        Some(Self::new(node, Some(attrs.clone()), text, width))
    }

    fn new(node: &Value, v2_attrs: Option<Attributes>, text: Text, width: Option<usize>) -> Self {
        let is_characters = text == Text::Bytes && width == Some(1);
        Self {
            node: node.clone(),
            v2_attrs,
            text: if is_characters {
                Text::Characters
            } else {
                text
            },
            width,
        }
    }

    /// If the strings' lengths vary, this is for now the array of those lengths.
    pub(super) fn parse(self) -> Result<ArrayMetadata> {
        let fill = &self.node["fill_value"];
        // A zero byte is "AA==" in base64.
        let is_empty = fill.is_null() || *fill == "" || *fill == 0 || *fill == "AA==";
        ensure!(
            is_empty,
            Unsupported,
            "it is text whose fill value {fill} is not empty"
        );
        if let Some(width) = self.width {
            return self.with_width(width);
        }
        let mut metadata = self.as_numbers(DataType::U32, 1, &json!({vlen::LENGTHS_ONLY: true}))?;
        metadata.unmeasured = Some(Box::new(self));
        Ok(metadata)
    }

    /// The array whose strings each have room for so many codes.
    pub(crate) fn with_width(&self, width: usize) -> Result<ArrayMetadata> {
        let mut metadata = self.as_numbers(self.text.data_type(), width, &json!({}))?;
        metadata.text = Some(self.text);
        Ok(metadata)
    }

    /// A codec for strings of any length gets `vlen_settings`.
    fn as_numbers(
        &self,
        data_type: DataType,
        width: usize,
        vlen_settings: &Value,
    ) -> Result<ArrayMetadata> {
        let mut node = self.node.clone();
        node["fill_value"] = Value::Null;
        let axis = self.text.has_axis().then(|| NewAxis {
            index: node["shape"].as_array().map_or(0, Vec::len),
            width,
            vlen_settings,
        });
        let mut metadata = if let Some(attrs) = &self.v2_attrs {
            let is_big_endian = node["dtype"]
                .as_str()
                .is_some_and(|code| code.starts_with('>'));
            node["dtype"] = format!(
                "{}u{}",
                if is_big_endian { '>' } else { '<' },
                data_type.size()
            )
            .into();
            let mut attrs = attrs.clone();
            if let Some(axis) = &axis {
                axis.add_in_v2(&mut node, &mut attrs);
            }
            v2::parse_array(&node, attrs)?
        } else {
            node["data_type"] = data_type.name().into();
            if let Some(axis) = &axis {
                axis.add_in_v3(&mut node);
            }
            v3::parse_array(&node)?
        };
        metadata.keys.omits_last_axis = self.text.has_axis();
        Ok(metadata)
    }
}

/// The axis of the characters, which is the last and the fastest.
struct NewAxis<'a> {
    index: usize,
    width: usize,
    vlen_settings: &'a Value,
}

impl NewAxis<'_> {
    fn add_in_v3(&self, node: &mut Value) {
        push(node, "/shape", self.width);
        push(node, "/chunk_grid/configuration/chunk_shape", self.width);
        push(node, "/dimension_names", Text::dim_name(self.width));
        self.add_to_codecs(node);
    }

    /// `owner` is an array's metadata, or the configuration of its sharding.
    fn add_to_codecs(&self, owner: &mut Value) {
        let codecs = owner.get_mut("codecs").and_then(Value::as_array_mut);
        for codec in codecs.into_iter().flatten() {
            match Extension::of(codec).name {
                "transpose" => push(codec, "/configuration/order", self.index),
                name @ (vlen::UTF8 | vlen::BYTES) => {
                    *codec = json!({"name": name, "configuration": self.vlen_settings});
                }
                SHARDING => {
                    push(codec, "/configuration/chunk_shape", self.width);
                    if let Some(configuration) = codec.get_mut("configuration") {
                        self.add_to_codecs(configuration);
                    }
                }
                _ => {}
            }
        }
    }

    fn add_in_v2(&self, node: &mut Value, attrs: &mut Attributes) {
        push(node, "/shape", self.width);
        push(node, "/chunks", self.width);
        if let Some(dims) = attrs.get_mut(v2::DIMENSIONS) {
            push(dims, "", Text::dim_name(self.width));
        }
        if node["order"] == "F" {
            node["order"] = (0..self.index).rev().chain([self.index]).collect();
        }
        if let Some(Value::Object(filter)) = node.pointer_mut("/filters/0") {
            filter.extend(self.vlen_settings.as_object().cloned().unwrap_or_default());
        }
    }
}

/// Turns the metadata of an array of codes, as we write it, into that of its `text`.
pub(super) fn to_stored(node: &mut Value, text: Text) {
    let mut width = 1;
    if text.has_axis() {
        width = pop(node, "/shape").as_u64().unwrap_or(1);
        pop(node, "/chunk_grid/configuration/chunk_shape");
        pop(node, "/dimension_names");
        pop(node, "/codecs/0/configuration/chunk_shape");
    }
    let name = if text == Text::Unicode {
        UNICODE
    } else {
        BYTES
    };
    let size = width * text.data_type().size() as u64;
    node["data_type"] = json!({"name": name, "configuration": {"length_bytes": size}});
    node["fill_value"] = "".into();
}

/// Adds to the list at `pointer`, if there is one.
fn push(node: &mut Value, pointer: &str, element: impl Into<Value>) {
    if let Some(Value::Array(list)) = node.pointer_mut(pointer) {
        list.push(element.into());
    }
}

fn pop(node: &mut Value, pointer: &str) -> Value {
    let list = node.pointer_mut(pointer).and_then(Value::as_array_mut);
    list.and_then(Vec::pop).unwrap_or_default()
}
