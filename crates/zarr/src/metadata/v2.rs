//! `.zarray`, an array's metadata in Zarr v2, which is only read:
//! <https://zarr-specs.readthedocs.io/en/latest/v2/v2.0.html>.

use fieldpack_array::{DataType, Endian, NumpyType};
use fieldpack_dataset::Attributes;
use fieldpack_runtime::{Result, bail, ensure};
use serde_json::{Value, json};

use super::{
    array::ArrayMetadata,
    fill,
    fill_attribute::FILL_VALUE,
    keys::{KeyEncoding, KeyScheme},
    text::TextNode,
    time::TimeType,
};
use crate::{
    chain::Chain,
    codec::{
        self,
        interface::{ChunkSpec, Parser},
        numbers::numpy_type,
    },
    json::{Extension, member},
    notes::Notes,
};

/// The attribute in which xarray keeps the names of the dimensions.
pub(super) const DIMENSIONS: &str = "_ARRAY_DIMENSIONS";

/// Reads an array's `.zarray`, given the attributes in its `.zattrs`.
pub(crate) fn parse_array(node: &Value, mut attrs: Attributes) -> Result<ArrayMetadata> {
    if let Some(text) = TextNode::of_v2(node, &attrs) {
        return text.parse();
    }
    if let Some(time_type) = TimeType::of_v2(node)? {
        return time_type.describe(parse_array(&TimeType::with_integers(node), attrs)?);
    }
    let type_code = &node["dtype"];
    let Some(NumpyType { data_type, endian }) = type_code.as_str().and_then(DataType::from_numpy)
    else {
        bail!(Unsupported, "the data type {type_code} is not supported");
    };
    let chunk_shape: Vec<usize> = member(node, "chunks")?;
    let spec = ChunkSpec::new(data_type, None, &chunk_shape);
    let chain = Chain::parse(spec, &codecs_as_in_v3(node, endian)?)?;

    let shape: Vec<usize> = member(node, "shape")?;
    let fill = fill::parse(&node["fill_value"], data_type, None)?;
    let dims = attrs
        .shift_remove(DIMENSIONS)
        .and_then(|dims| serde_json::from_value(dims).ok());
    // Where xarray wrote the array, its fill value marks missing data.
    if dims.is_some() && !node["fill_value"].is_null() {
        attrs
            .entry(FILL_VALUE)
            .or_insert(fill::to_json(&fill, data_type));
    }
    let keys = KeyEncoding::parse(KeyScheme::V2, &node["dimension_separator"])?;
    let notes = Notes::take(&mut attrs)?;
    let metadata = ArrayMetadata {
        dims: dims.unwrap_or_else(|| vec![None; shape.len()]),
        shape,
        attrs,
        notes,
        fill,
        keys,
        sharding: None,
        chain,
        text: None,
        unmeasured: None,
    };
    metadata.checked()
}

/// The codecs of Zarr v3 that do what an array's order, filters and compressor do.
fn codecs_as_in_v3(node: &Value, mut endian: Endian) -> Result<Vec<Value>> {
    let mut codecs = vec![json!({"name": "transpose", "configuration": {"order": node["order"]}})];
    let filters = node["filters"].as_array().map_or(&[][..], Vec::as_slice);
    for codec in filters.iter().chain([&node["compressor"]]) {
        if !codec.is_null() {
            let id = codec["id"].as_str().unwrap_or("?");
            codecs.push(json!({"name": format!("numcodecs.{id}"), "configuration": codec}));
        }
    }

    // Zarr v2 does not name the step from elements to bytes, unless a codec such as ZFP takes it.
    let parser_of = |codec: &Value| codec::parser(Extension::of(codec).name);
    let works_on_arrays = |codec: &&Value| {
        matches!(
            parser_of(codec),
            Some(Parser::ArrayToArray(_) | Parser::Filter(_))
        )
    };
    let step = codecs.iter().take_while(works_on_arrays).count();
    for codec in &mut codecs[..step] {
        endian = take_byte_order(&mut codec["configuration"], endian)?;
    }
    if !matches!(
        codecs.get(step).and_then(parser_of),
        Some(Parser::ArrayToBytes(_))
    ) {
        codecs.insert(
            step,
            json!({"name": "bytes", "configuration": {"endian": endian.name()}}),
        );
    }
    Ok(codecs)
}

/// Makes a filter's types little-endian, since in Zarr v3 only the step to bytes has a byte order.
/// `endian` is that of the numbers that the filter is given. Returns that of those that it makes.
fn take_byte_order(filter: &mut Value, endian: Endian) -> Result<Endian> {
    let mut take = |keys: [&str; 2]| {
        let key = keys.into_iter().find(|&key| !filter[key].is_null())?;
        let found = numpy_type(&filter[key])?;
        filter[key] = found.data_type.to_numpy().into();
        Some(found)
    };
    if let Some(decoded) = take(["dtype", "decode_dtype"]) {
        ensure!(
            decoded.endian == endian || decoded.data_type.size() == 1,
            Unsupported,
            "a filter that reads numbers in the wrong byte order is not supported"
        );
    }
    let encoded = take(["astype", "encode_dtype"]);
    Ok(encoded.map_or(endian, |encoded| encoded.endian))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn zarray() -> Value {
        json!({
            "shape": [5, 6], "chunks": [2, 3], "dtype": ">i2", "order": "F", "fill_value": -9,
            "filters": [{"id": "shuffle", "elementsize": 2}], "compressor": {"id": "zlib"},
        })
    }

    #[test]
    fn the_order_the_filters_and_the_compressor_become_codecs() {
        let names = |node: &Value| -> Vec<String> {
            let metadata = parse_array(node, Attributes::new()).unwrap();
            let name_of = |codec: &Value| Extension::of(codec).name.to_owned();
            metadata.chain.to_json().iter().map(name_of).collect()
        };
        let mut node = zarray();
        assert_eq!(
            names(&node),
            ["transpose", "bytes", "numcodecs.shuffle", "numcodecs.zlib"]
        );

        node["order"] = json!("C");
        node["filters"] = Value::Null;
        node["compressor"] = json!({"id": "zfpy"});
        assert_eq!(names(&node), ["numcodecs.zfpy"]);
    }

    #[test]
    fn the_fill_value_marks_missing_data_only_where_xarray_wrote_the_array() {
        assert!(
            parse_array(&zarray(), Attributes::new())
                .unwrap()
                .attrs
                .is_empty()
        );

        let attrs = Attributes::from_iter([(DIMENSIONS.into(), json!(["y", "x"]))]);
        let metadata = parse_array(&zarray(), attrs).unwrap();
        assert_eq!(metadata.dims, [Some("y".into()), Some("x".into())]);
        assert_eq!(Value::from(metadata.attrs), json!({"_FillValue": -9}));
    }
}
