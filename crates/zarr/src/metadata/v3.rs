//! `zarr.json`: <https://zarr-specs.readthedocs.io/en/latest/v3/core/>.

use fieldpack_array::DataType;
use fieldpack_dataset::Attributes;
use fieldpack_runtime::{Result, bail, ensure};
use serde_json::{Value, json};

use super::{ArrayMetadata, Keys, SubByte, fill, member};
use crate::{Notes, codec::Chain, shard::Sharding};

const ARRAY_KEYS: [&str; 11] = [
    "zarr_format",
    "node_type",
    "shape",
    "data_type",
    "chunk_grid",
    "chunk_key_encoding",
    "fill_value",
    "codecs",
    "attributes",
    "dimension_names",
    "storage_transformers",
];

/// The name and configuration of an extension, which may be given by its name alone.
pub(crate) fn extension(value: &Value) -> (&str, &Value) {
    (
        value
            .as_str()
            .or(value["name"].as_str())
            .unwrap_or_default(),
        &value["configuration"],
    )
}

pub(crate) fn attributes(node: &Value) -> Result<Attributes> {
    Ok(member::<Option<_>>(node, "attributes")?.unwrap_or_default())
}

pub(crate) fn parse_array(node: &Value) -> Result<ArrayMetadata> {
    for (key, value) in node.as_object().into_iter().flatten() {
        let understood = ARRAY_KEYS.contains(&key.as_str()) || value["must_understand"] == false;
        ensure!(
            understood,
            Unsupported,
            "the metadata has an unknown key {key:?}"
        );
    }
    if let Some(transformer) = node["storage_transformers"].get(0) {
        bail!(
            Unsupported,
            "the storage transformer {:?} is not supported",
            extension(transformer).0
        );
    }
    let type_name = extension(&node["data_type"]).0;
    let sub_byte = type_name.parse::<SubByte>().ok();
    let Some(data_type) = sub_byte
        .map(|small| small.data_type)
        .or(type_name.parse::<DataType>().ok())
    else {
        bail!(Unsupported, "the data type {type_name:?} is not supported");
    };
    let object_shape: Vec<usize> = match extension(&node["chunk_grid"]) {
        ("regular", grid) => member(grid, "chunk_shape")?,
        (name, _) => bail!(Unsupported, "the chunk grid {name:?} is not supported"),
    };
    let keys = match extension(&node["chunk_key_encoding"]) {
        (name @ ("default" | "v2"), encoding) => {
            Keys::separated_by(name == "default", encoding.get("separator"))?
        }
        (name, _) => bail!(
            Unsupported,
            "the chunk key encoding {name:?} is not supported"
        ),
    };
    let shape: Vec<usize> = member(node, "shape")?;
    let mut chain = Chain::plain(data_type, sub_byte, &object_shape);
    let codecs: Vec<Value> = member(node, "codecs")?;
    let sharding = match chain.take_transposes(&codecs)? {
        [shard] if extension(shard).0 == "sharding_indexed" => {
            Some(Sharding::parse(extension(shard).1, &mut chain)?)
        }
        rest => chain.take_codecs(rest).map(|()| None)?,
    };
    let mut attrs = attributes(node)?;
    fill::decode_attribute(&mut attrs, data_type);
    ArrayMetadata {
        dims: member::<Option<_>>(node, "dimension_names")?
            .unwrap_or_else(|| vec![None; shape.len()]),
        shape,
        notes: Notes::take(&mut attrs)?,
        attrs,
        fill: fill::parse(&node["fill_value"], data_type, sub_byte)?,
        keys,
        sharding,
        chain,
    }
    .checked()
}

pub(crate) fn array_to_json(array: &ArrayMetadata) -> Value {
    let chain = &array.chain;
    // We fill sub-byte floats with zero, and zarrs takes their fill only as bits.
    let fill = match chain.sub_byte {
        Some(_) if chain.data_type.is_float() => "0x00".into(),
        _ => fill::to_json(&array.fill, chain.data_type),
    };
    let mut attrs = array.attrs.clone();
    let mut notes = array.notes.clone();
    let withheld = fill::encode_attributes(&mut attrs, chain.data_type);
    notes.withheld = (!withheld.is_empty()).then(|| Value::from(withheld).to_string());
    notes.put(&mut attrs);
    json!({
        "zarr_format": 3,
        "node_type": "array",
        "shape": array.shape,
        "data_type": chain.sub_byte.map_or(chain.data_type.name(), SubByte::name),
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": array.object_shape()}},
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": array.keys.separator}},
        "fill_value": fill,
        "codecs": if array.sharding.is_some() { vec![Sharding::to_json(chain)] } else { chain.to_json() },
        "attributes": attrs,
        "dimension_names": array.dims,
    })
}

pub(crate) fn group_to_json(attrs: &Attributes) -> Value {
    json!({"zarr_format": 3, "node_type": "group", "attributes": attrs})
}
