//! The target for the tables of a store: its bricks, and the cells and blocks of its distributions.
//!
//! In a real store those are compressed, and have checksums that no changed byte gets past. So this
//! target's input is a store in shorthand, which it writes out with neither.

use std::io::{Cursor, Write};

use fieldpack::{DataType, Result, support::Context};
use serde_json::{Map, Value, json};
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

use crate::{
    exercise::{read_steps, sometimes_write},
    scratch,
};

/// A JSON object, which has each node of a store under its path. A group is its attributes. An
/// array is its `type`, `shape` and `dims`, and perhaps its `attributes` and its integer `values`.
pub fn tables(bytes: &[u8]) -> Result<()> {
    let nodes: Map<String, Value> = serde_json::from_slice(bytes).or_damaged("the shorthand")?;
    let mut objects = Vec::new();
    for (path, node) in &nodes {
        if node.get("type").is_some() {
            objects.extend(array_objects(path, node)?);
        } else {
            let group = json!({"zarr_format": 3, "node_type": "group", "attributes": node});
            objects.push(Object::metadata(path, &group));
        }
    }

    // In a zip file no path of the input becomes one of the file system.
    let zip_file = zipped(&objects).or_damaged("the paths")?;
    let dataset = fieldpack::open(scratch::file("tables.zip", &zip_file)?)?;
    read_steps(&dataset)?;
    sometimes_write(&dataset, bytes);
    Ok(())
}

/// One file of a store.
struct Object {
    key: String,
    content: Vec<u8>,
}

impl Object {
    fn metadata(path: &str, node: &Value) -> Self {
        let key = format!("{path}/zarr.json");
        Self {
            key: key.trim_start_matches('/').into(),
            content: node.to_string().into(),
        }
    }
}

/// An array with values is one chunk. Any other is all fill, in chunks that are cheap to read.
fn array_objects(path: &str, array: &Value) -> Result<Vec<Object>> {
    const FILL_CHUNK_SIDE: usize = 16;
    let data_type: DataType = array["type"].as_str().unwrap_or_default().parse()?;
    let mut objects = Vec::new();
    let mut chunk_shape = array["shape"].clone();
    if let Some(values) = array["values"].as_array() {
        let mut content = Vec::new();
        for value in values {
            let integer = u128::from(value.as_u64().unwrap_or_default());
            content.extend(&integer.to_le_bytes()[..data_type.size()]);
        }
        let key = format!("{path}/{}", vec!["0"; rank_of(array)].join("."));
        objects.push(Object { key, content });
    } else {
        chunk_shape = vec![FILL_CHUNK_SIDE; rank_of(array)].into();
    }

    let node = json!({
        "zarr_format": 3,
        "node_type": "array",
        "data_type": data_type.name(),
        "shape": array["shape"],
        "dimension_names": array["dims"],
        "attributes": array["attributes"],
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": chunk_shape}},
        "chunk_key_encoding": "v2",
        "codecs": [{"name": "bytes", "configuration": {"endian": "little"}}],
    });
    objects.push(Object::metadata(path, &node));
    Ok(objects)
}

fn rank_of(array: &Value) -> usize {
    array["shape"].as_array().map_or(0, Vec::len)
}

fn zipped(objects: &[Object]) -> zip::result::ZipResult<Vec<u8>> {
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for Object { key, content } in objects {
        writer.start_file(key, options)?;
        writer.write_all(content)?;
    }
    Ok(writer.finish()?.into_inner())
}
