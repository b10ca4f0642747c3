//! Chunks as other programs write them, and lists of codecs that are wrong.

use std::io::Write;

use fieldpack_array::{Array, DataType};
use fieldpack_runtime::ErrorKind;
use flate2::{
    Compression,
    write::{GzEncoder, ZlibEncoder},
};
use serde_json::json;

use super::*;

fn bytes_codec(endian: &str) -> Value {
    json!({"name": "bytes", "configuration": {"endian": endian}})
}

/// Decodes a chunk of 2 × 3 values.
fn decode(codecs: &[Value], encoded: &[u8]) -> Result<Vec<u16>> {
    let mut array = Array::zeros(DataType::U16, &[2, 3])?;
    decode_chunk(codecs, encoded, &mut array.view_mut())?;
    Ok(array.values().to_vec())
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zlib(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_transposed_big_endian_chunk_is_read() {
    let transpose = json!({"name": "transpose", "configuration": {"order": [1, 0]}});
    let stored = [0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 1, 0];
    assert_eq!(
        decode(&[transpose, bytes_codec("big")], &stored),
        Ok(vec![1, 2, 3, 4, 5, 256])
    );
}

#[test]
fn transposes_compose() {
    let transpose = |order| json!({"name": "transpose", "configuration": {"order": order}});
    let codecs = [transpose([1, 2, 0]), transpose([0, 2, 1]), json!("bytes")];
    let chain = Chain::parse(ChunkSpec::new(DataType::U8, None, &[2, 3, 4]), &codecs).unwrap();
    assert_eq!(chain.spec.stored_shape(), [3, 2, 4]);
}

#[test]
fn each_filter_goes_through_the_chunk_in_the_order_that_it_is_given() {
    let delta = json!({"name": "numcodecs.delta", "configuration": {"dtype": "<u2"}});
    let transpose = json!({"name": "transpose", "configuration": {"order": [1, 0]}});
    let codecs = [delta.clone(), transpose, delta, bytes_codec("little")];
    // The sums are [[1, 2], [3, 4], [5, 6]], and their transpose is summed again.
    assert_eq!(
        decode(&codecs, &[1, 0].repeat(6)),
        Ok(vec![1, 4, 9, 11, 15, 21])
    );
}

#[test]
fn codecs_of_bytes_are_undone_from_the_last_to_the_first() {
    let codecs = [
        bytes_codec("little"),
        json!({"name": "numcodecs.shuffle", "configuration": {"elementsize": 0}}),
        json!("gzip"),
        json!("crc32c"),
        json!("zlib"),
    ];
    let mut inner = gzip(&[1, 2, 3, 4, 5, 6, 0, 0, 0, 0, 0, 1]);
    inner.extend(crc32c::checksum(&inner));
    assert_eq!(decode(&codecs, &zlib(&inner)), Ok(vec![1, 2, 3, 4, 5, 262]));
}

#[test]
fn a_chunk_of_the_wrong_size_is_damaged() {
    let codecs = [bytes_codec("little"), json!("gzip")];
    let message = |size| {
        decode(&codecs, &gzip(&vec![0; size]))
            .unwrap_err()
            .to_string()
    };
    assert_eq!(message(11), "a chunk has 11 bytes instead of 12");
    assert_eq!(
        message(1 << 20),
        "a chunk expands to far more than its size"
    );
}

#[test]
fn a_wrong_list_of_codecs_is_named() {
    let little = bytes_codec("little");
    let cases = [
        (json!([]), "no codec turns the elements into bytes"),
        (
            json!(["bytes"]),
            "the bytes codec does not give the byte order",
        ),
        (json!(["zstd"]), r#"the codec "zstd" is not supported"#),
        (
            json!([little, "nothing"]),
            r#"the codec "nothing" is not supported"#,
        ),
        (
            json!([little, "transpose"]),
            r#"the codec "transpose" is not supported"#,
        ),
    ];
    for (codecs, message) in cases {
        let refusal = decode(codecs.as_array().unwrap(), &[0; 12]).unwrap_err();
        assert_eq!(refusal.to_string(), message);
    }
}

#[test]
fn no_codec_reads_noise_as_a_chunk_of_another_size() {
    let mut random = fastrand::Rng::with_seed(1);
    for definition in codec::TABLE {
        let name = json!(definition.names[0]);
        let codecs = match definition.parser {
            Parser::ArrayToArray(_) => continue,
            Parser::ArrayToBytes(_) => vec![name],
            Parser::Filter(_) => {
                let configuration = json!({"astype": "f2", "encode_dtype": "i2", "data_type": "float16", "scale": 0, "offset": 1});
                vec![
                    json!({"name": name, "configuration": configuration}),
                    bytes_codec("little"),
                ]
            }
            Parser::BytesToBytes(_) => vec![bytes_codec("little"), name],
        };
        for size in (0..100).filter(|&size| size != 12) {
            let noise: Vec<u8> = (0..size).map(|_| random.u8(..)).collect();
            let kind = decode(&codecs, &noise).unwrap_err().kind();
            assert!(
                matches!(kind, ErrorKind::Damaged | ErrorKind::Unsupported),
                "{codecs:?}"
            );
        }
    }
}
