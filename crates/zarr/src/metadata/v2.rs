//! `.zarray`: <https://zarr-specs.readthedocs.io/en/latest/v2/v2.0.html>.

use fieldpack_array::DataType;
use fieldpack_dataset::Attributes;
use fieldpack_runtime::{Result, bail};
use serde_json::{Value, json};

use super::{ArrayMetadata, Keys, fill, member};
use crate::{Notes, codec::Chain};

pub(crate) fn parse_array(node: &Value, mut attrs: Attributes) -> Result<ArrayMetadata> {
    let Some((data_type, endian)) = node["dtype"].as_str().and_then(DataType::from_numpy) else {
        bail!(
            Unsupported,
            "the data type {} is not supported",
            node["dtype"]
        );
    };
    // Filters and the compressor become the codecs of version 3 that do the same.
    let filters = node["filters"].as_array().into_iter().flatten();
    let renamed = |codec: &Value| json!({"name": format!("numcodecs.{}", codec["id"].as_str().unwrap_or("?")), "configuration": codec});
    let mut codecs: Vec<Value> = filters
        .chain([&node["compressor"]])
        .filter(|codec| !codec.is_null())
        .map(renamed)
        .collect();
    let serializers = ["numcodecs.zfpy", "numcodecs.pcodec", "numcodecs.packbits"];
    if !codecs
        .first()
        .is_some_and(|codec| serializers.iter().any(|name| codec["name"] == *name))
    {
        codecs.insert(
            0,
            json!({"name": "bytes", "configuration": {"endian": endian.name()}}),
        );
    }
    codecs.insert(
        0,
        json!({"name": "transpose", "configuration": {"order": node["order"]}}),
    );
    let mut chain = Chain::plain(data_type, None, &member::<Vec<usize>>(node, "chunks")?);
    chain.take_codecs(&codecs)?;

    let (shape, fill): (Vec<usize>, _) = (
        member(node, "shape")?,
        fill::parse(&node["fill_value"], data_type, None)?,
    );
    let dims = attrs
        .shift_remove("_ARRAY_DIMENSIONS")
        .and_then(|dims| serde_json::from_value(dims).ok());
    // Where xarray wrote the array, its fill value marks missing data.
    if dims.is_some() && !node["fill_value"].is_null() {
        attrs
            .entry("_FillValue")
            .or_insert(fill::to_json(&fill, data_type));
    }
    let keys = Keys::separated_by(false, node.get("dimension_separator"))?;
    ArrayMetadata {
        dims: dims.unwrap_or(vec![None; shape.len()]),
        shape,
        notes: Notes::take(&mut attrs)?,
        attrs,
        fill,
        keys,
        sharding: None,
        chain,
    }
    .checked()
}
