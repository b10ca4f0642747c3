//! The codecs, one in each file, and the table that lists them.
//!
//! # Adding a codec
//!
//! 1. Write its file. Open it as the others open, with a JSON example: a test parses that.
//!    Implement [`BytesToBytes`](interface::BytesToBytes), [`Filter`](interface::Filter) or
//!    [`ArrayToBytes`](interface::ArrayToBytes), and give it a [`Definition`]. For `--codec NAME`,
//!    also implement [`Encoding`].
//! 2. Add its `mod` line here, and a line to [`TABLE`].
//!
//! | To copy | For a codec that |
//! |---|---|
//! | [`gzip`] | is a compressor that is only read |
//! | [`zstd`] | is a compressor that is also written |
//! | [`astype`] | is a filter, which turns numbers into others |
//! | [`pcodec`] | turns elements into bytes without loss, and so keeps a bound by rounding first |
//! | [`zfp`] | turns elements into bytes, and keeps a bound itself |
//!
//! The tests of round trips and of damaged chunks cover each codec of the table that is written,
//! and one that is only read is fed noise. Add it to `tests/test_zarr_codecs.py` too, which
//! compares with zarr-python, and give it a seed in `fuzz/seeds/chunks/`.

pub(crate) mod interface;

mod adler32;
mod astype;
mod base64;
mod bitround;
pub(crate) mod blosc;
pub(crate) mod bytes;
mod bz2;
mod cast_value;
mod checksum;
mod crc32;
pub(crate) mod crc32c;
mod delta;
pub(crate) mod differences;
mod fixedscaleoffset;
mod fletcher32;
mod gzip;
mod lz4;
mod lzma;
pub(crate) mod numbers;
pub(crate) mod packbits;
pub(crate) mod pcodec;
pub(crate) mod predictive;
mod quantize;
mod scale_offset;
mod shuffle;
pub(crate) mod transpose;
pub(crate) mod vlen;
pub(crate) mod zfp;
pub(crate) mod zfp_stream;
pub(crate) mod zfpy;
mod zlib;
mod zstd;

use self::interface::{Definition, Encoding, Parser};

/// Every codec. Messages list the names of `--codec` in this order.
pub(crate) static TABLE: &[Definition] = &[
    zfpy::DEFINITION,
    zfp::DEFINITION,
    predictive::DEFINITION,
    blosc::DEFINITION,
    zstd::DEFINITION,
    lz4::DEFINITION,
    pcodec::DEFINITION,
    delta::DEFINITION,
    packbits::DEFINITION,
    bytes::DEFINITION,
    adler32::DEFINITION,
    astype::DEFINITION,
    base64::DEFINITION,
    bitround::DEFINITION,
    bz2::DEFINITION,
    cast_value::DEFINITION,
    crc32::DEFINITION,
    crc32c::DEFINITION,
    fixedscaleoffset::DEFINITION,
    fletcher32::DEFINITION,
    gzip::DEFINITION,
    lzma::DEFINITION,
    quantize::DEFINITION,
    scale_offset::DEFINITION,
    shuffle::DEFINITION,
    transpose::DEFINITION,
    vlen::DEFINITION,
    zlib::DEFINITION,
];

/// The parser of the codec that metadata calls `name`.
pub(crate) fn parser(name: &str) -> Option<Parser> {
    let definition = TABLE.iter().find(|codec| codec.names.contains(&name))?;
    Some(definition.parser)
}

/// Every way to write chunks.
pub(crate) fn encodings() -> impl Iterator<Item = &'static dyn Encoding> {
    TABLE.iter().flat_map(|codec| codec.encodings).copied()
}

#[cfg(test)]
mod tests {
    use std::{collections::HashSet, fs};

    use fieldpack_array::DataType;
    use serde_json::Value;

    use super::{interface::ChunkSpec, *};
    use crate::json::Extension;

    /// The JSON example in the opening comment of each file that has one.
    fn examples() -> Vec<Value> {
        let mut examples = Vec::new();
        for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/codec")).unwrap() {
            let path = entry.unwrap().path();
            if path.is_dir() {
                continue;
            }
            let source = fs::read_to_string(&path).unwrap();
            if let Some((_, rest)) = source.split_once("//! ```json") {
                let (example, _) = rest.split_once("```").unwrap();
                examples.push(serde_json::from_str(&example.replace("//!", "")).unwrap());
            }
        }
        examples
    }

    #[test]
    fn each_codec_is_in_the_table_and_has_an_example() {
        let examples = examples();
        let shown: HashSet<&str> = examples
            .iter()
            .map(|codec| Extension::of(codec).name)
            .collect();
        let listed: HashSet<&str> = TABLE.iter().map(|codec| codec.names[0]).collect();
        assert_eq!(shown, listed);
    }

    #[test]
    fn each_example_is_parsed_and_written_back_as_it_was() {
        for example in examples() {
            let extension = Extension::of(&example);
            let mut spec = ChunkSpec::new(DataType::F32, None, &[4, 5, 6]);
            let written = match parser(extension.name).unwrap() {
                Parser::ArrayToArray(apply) => {
                    apply(extension, &mut spec).unwrap();
                    continue;
                }
                Parser::Filter(parse) => parse(extension, &spec).unwrap().to_json(),
                Parser::ArrayToBytes(parse) => parse(extension, &spec).unwrap().to_json(&spec),
                Parser::BytesToBytes(parse) => parse(extension, &spec).unwrap().to_json(),
            };
            assert_eq!(written, example);
        }
    }

    #[test]
    fn no_name_is_taken_twice() {
        let mut names = HashSet::new();
        for name in TABLE.iter().flat_map(|codec| codec.names) {
            assert!(names.insert(name), "{name}");
        }
        let mut ids = HashSet::new();
        for id in encodings().map(Encoding::id) {
            assert!(ids.insert(id), "{id}");
        }
    }
}
