//! `zarr.json`, a node's metadata in Zarr v3:
//! <https://zarr-specs.readthedocs.io/en/latest/v3/core/>.

use fieldpack_dataset::Attributes;
use fieldpack_runtime::{Result, bail, ensure};
use serde_json::{Value, json};

use super::{
    array::ArrayMetadata,
    fill, fill_attribute,
    keys::{KeyEncoding, KeyScheme},
    text::{self, TextNode},
    time::TimeType,
};
use crate::{
    chain::{self, Chain, SHARDING},
    codec::interface::ChunkSpec,
    json::{Extension, member},
    notes::Notes,
    shard::Sharding,
    sub_byte::SubByte,
};

/// The members that the specification gives an array's metadata.
const ARRAY_MEMBERS: [&str; 11] = [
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

/// The attributes of a group or an array.
pub(crate) fn attributes(node: &Value) -> Result<Attributes> {
    Ok(member::<Option<_>>(node, "attributes")?.unwrap_or_default())
}

pub(crate) fn parse_array(node: &Value) -> Result<ArrayMetadata> {
    if let Some(time_type) = TimeType::of_v3(node)? {
        return time_type.describe(parse_array(&TimeType::with_integers(node))?);
    }
    refuse_unknown_features(node)?;
    if let Some(text) = TextNode::of_v3(node) {
        return text.parse();
    }
    let mut spec = parse_object_spec(node)?;
    let keys = parse_key_encoding(&node["chunk_key_encoding"])?;
    let shape: Vec<usize> = member(node, "shape")?;

    let codecs: Vec<Value> = member(node, "codecs")?;
    let (sharding, chain) = match chain::apply_leading(&mut spec, &codecs)? {
        [only] if Extension::of(only).name == SHARDING => {
            let (sharding, chain) = Sharding::parse(Extension::of(only).configuration, spec)?;
            (Some(sharding), chain)
        }
        rest => (None, Chain::parse(spec, rest)?),
    };

    let mut attrs = attributes(node)?;
    fill_attribute::decode(&mut attrs, chain.spec.data_type);
    let dims: Option<_> = member(node, "dimension_names")?;
    let notes = Notes::take(&mut attrs)?;
    let fill = fill::parse(
        &node["fill_value"],
        chain.spec.data_type,
        chain.spec.sub_byte,
    )?;
    let metadata = ArrayMetadata {
        dims: dims.unwrap_or_else(|| vec![None; shape.len()]),
        shape,
        attrs,
        notes,
        fill,
        keys,
        sharding,
        chain,
        text: None,
        unmeasured: None,
    };
    metadata.checked()
}

fn refuse_unknown_features(node: &Value) -> Result<()> {
    if let Some(members) = node.as_object() {
        for (key, value) in members {
            let is_known = ARRAY_MEMBERS.contains(&key.as_str());
            let may_be_ignored = value["must_understand"] == false;
            ensure!(
                is_known || may_be_ignored,
                Unsupported,
                "the metadata has an unknown key {key:?}"
            );
        }
    }
    if let Some(transformer) = node["storage_transformers"].get(0) {
        let name = Extension::of(transformer).name;
        bail!(
            Unsupported,
            "the storage transformer {name:?} is not supported"
        );
    }
    Ok(())
}

/// The type and shape of what one object holds. Zarr calls that a chunk, even if it is a shard.
fn parse_object_spec(node: &Value) -> Result<ChunkSpec> {
    let type_name = Extension::of(&node["data_type"]).name;
    let sub_byte = type_name.parse::<SubByte>().ok();
    let data_type = if let Some(sub_byte) = sub_byte {
        sub_byte.data_type
    } else if let Ok(data_type) = type_name.parse() {
        data_type
    } else {
        bail!(Unsupported, "the data type {type_name:?} is not supported");
    };
    let Extension {
        name,
        configuration,
    } = Extension::of(&node["chunk_grid"]);
    ensure!(
        name == "regular",
        Unsupported,
        "the chunk grid {name:?} is not supported"
    );
    let shape: Vec<usize> = member(configuration, "chunk_shape")?;
    Ok(ChunkSpec::new(data_type, sub_byte, &shape))
}

fn parse_key_encoding(encoding: &Value) -> Result<KeyEncoding> {
    let Extension {
        name,
        configuration,
    } = Extension::of(encoding);
    let scheme = match name {
        "default" => KeyScheme::V3,
        "v2" => KeyScheme::V2,
        _ => bail!(
            Unsupported,
            "the chunk key encoding {name:?} is not supported"
        ),
    };
    KeyEncoding::parse(scheme, &configuration["separator"])
}

/// The metadata of an array that we have written.
pub(crate) fn array_to_json(array: &ArrayMetadata) -> Value {
    let spec = &array.chain.spec;
    // We fill sub-byte floats with zero, and zarrs takes their fill only as bits.
    let fill = if spec.sub_byte.is_some() && spec.data_type.is_float() {
        "0x00".into()
    } else {
        fill::to_json(&array.fill, spec.data_type)
    };
    let codecs = match array.sharding {
        Some(_) => vec![Sharding::to_json(&array.chain)],
        None => array.chain.to_json(),
    };
    let mut node = json!({
        "zarr_format": 3,
        "node_type": "array",
        "shape": array.shape,
        "data_type": spec.sub_byte.map_or(spec.data_type.name(), SubByte::name),
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": array.object_shape()}},
        "chunk_key_encoding": {
            "name": "default",
            "configuration": {"separator": array.keys.separator},
        },
        "fill_value": fill,
        "codecs": codecs,
        "attributes": stored_attributes(array),
        "dimension_names": array.dims,
    });
    if let Some(kind) = array.text {
        text::to_stored(&mut node, kind);
    }
    node
}

/// The user's attributes as xarray can read them, and then ours.
fn stored_attributes(array: &ArrayMetadata) -> Attributes {
    let mut attrs = array.attrs.clone();
    let mut notes = array.notes.clone();
    let withheld = fill_attribute::encode(&mut attrs, array.data_type());
    notes.withheld = if withheld.is_empty() {
        None
    } else {
        Some(Value::from(withheld).to_string())
    };
    notes.put(&mut attrs);
    attrs
}

pub(crate) fn group_to_json(attrs: &Attributes) -> Value {
    json!({"zarr_format": 3, "node_type": "group", "attributes": attrs})
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sharded_array() -> Value {
        let little = json!({"name": "bytes", "configuration": {"endian": "little"}});
        json!({
            "zarr_format": 3,
            "node_type": "array",
            "shape": [10, 20],
            "data_type": "int16",
            "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [8, 8]}},
            "chunk_key_encoding": {"name": "default", "configuration": {"separator": "."}},
            "fill_value": -1,
            "codecs": [{"name": "sharding_indexed", "configuration": {
                "chunk_shape": [2, 4],
                "codecs": [little, {"name": "crc32c"}],
                "index_codecs": [little, {"name": "crc32c"}],
                "index_location": "end",
            }}],
            "attributes": {"units": "K", "fieldpack_withheld": r#"{"_FillValue":"NaN"}"#},
            "dimension_names": ["y", null],
        })
    }

    #[test]
    fn an_array_is_read_and_written_back_as_it_was() {
        let metadata = parse_array(&sharded_array()).unwrap();
        assert_eq!(metadata.chunk_shape(), [2, 4]);
        assert_eq!(metadata.object_grid().shape, [2, 3]);
        assert_eq!(metadata.attrs["_FillValue"], "NaN");
        assert_eq!(array_to_json(&metadata), sharded_array());
    }

    #[test]
    fn what_cannot_be_read_is_named() {
        let inner_shape = "/codecs/0/configuration/chunk_shape";
        let shard_shape = "/chunk_grid/configuration/chunk_shape";
        let cases = [
            (
                "/data_type",
                json!("structured"),
                r#"the data type "structured" is not"#,
            ),
            (
                "/chunk_grid/name",
                json!("rectilinear"),
                r#"the chunk grid "rectilinear" is not"#,
            ),
            (
                "/shape",
                json!([10]),
                "chunks of [2, 4] do not suit shape [10]",
            ),
            (
                inner_shape,
                json!([0, 4]),
                "chunks of [0, 4] do not suit shape",
            ),
            (
                inner_shape,
                json!([3, 4]),
                "chunks of [3, 4] do not divide shards of [8, 8]",
            ),
            (
                inner_shape,
                json!([2]),
                "chunks of [2] do not suit shards of [8, 8]",
            ),
            (
                shard_shape,
                json!([1 << 14, 1 << 14]),
                "33554432 chunks in a shard are above",
            ),
        ];
        for (pointer, value, message) in cases {
            let mut node = sharded_array();
            *node.pointer_mut(pointer).unwrap() = value;
            let refusal = parse_array(&node).unwrap_err().to_string();
            assert!(refusal.starts_with(message), "{refusal}");
        }
    }

    #[test]
    fn an_unknown_member_is_ignored_only_if_it_says_so() {
        let mut node = sharded_array();
        node["novelty"] = json!({"must_understand": false});
        assert!(parse_array(&node).is_ok());
        node["novelty"] = json!({});
        assert!(parse_array(&node).is_err());
    }
}
