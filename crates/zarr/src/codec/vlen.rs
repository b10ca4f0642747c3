//! `vlen-utf8` and `vlen-bytes`: strings of any length. They are only read.
//!
//! - Specification: <https://github.com/zarr-developers/zarr-extensions/tree/main/codecs/vlen-utf8>
//! - Aliases: `numcodecs.vlen-utf8` and `numcodecs.vlen-bytes`.
//! - Also read by: zarr-python and zarrs.
//!
//! A chunk has the number of its strings, and then the size and the bytes of each. Numbers are
//! little-endian `u32`s. We decode a string to a row of codes, along the chunk's last axis.
//!
//! ```json
//! {"name": "vlen-utf8"}
//! ```

use std::sync::Arc;

use fieldpack_array::{Array, DataType, Region, ViewMut};
use fieldpack_runtime::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::interface::{ArrayToBytes, ChunkSpec, Definition, Encoded, Goal, Parser, Workspace};

pub(crate) const UTF8: &str = "vlen-utf8";
pub(crate) const BYTES: &str = "vlen-bytes";
/// Our own setting, under which each string is decoded to the number of its codes.
pub(crate) const LENGTHS_ONLY: &str = "fieldpack_lengths_only";
const MAX_CHUNK_SIZE: usize = 256 << 20;

pub(super) const DEFINITION: Definition = Definition {
    names: &[UTF8, BYTES, "numcodecs.vlen-utf8", "numcodecs.vlen-bytes"],
    parser: Parser::ArrayToBytes(|codec, _| {
        Ok(Arc::new(Strings {
            are_unicode: codec.name.ends_with(UTF8),
            gives_lengths: codec.configuration[LENGTHS_ONLY] == true,
        }))
    }),
    encodings: &[],
};

#[derive(Debug)]
struct Strings {
    are_unicode: bool,
    gives_lengths: bool,
}

impl Strings {
    /// Fills `row`, whose elements have `code_size` bytes and are zero so far.
    fn decode_string(&self, string: &[u8], row: &mut [u8], code_size: usize) -> Result<()> {
        let mut codes: Vec<u32> = if self.are_unicode {
            let text = str::from_utf8(string).or_damaged("a string is not UTF-8")?;
            text.chars().map(u32::from).collect()
        } else {
            string.iter().copied().map(u32::from).collect()
        };
        if self.gives_lengths {
            codes = vec![codes.len() as u32];
        }
        ensure!(
            codes.len() * code_size <= row.len(),
            Damaged,
            "a string has grown since the store was opened"
        );
        for (place, code) in row.chunks_mut(code_size).zip(codes) {
            place.copy_from_slice(&code.to_le_bytes()[..code_size]);
        }
        Ok(())
    }
}

impl ArrayToBytes for Strings {
    fn to_json(&self, _: &ChunkSpec) -> Value {
        json!({"name": if self.are_unicode { UTF8 } else { BYTES }})
    }

    fn decode(
        &self,
        spec: &ChunkSpec,
        mut bytes: &[u8],
        part: &Region,
        output: &mut ViewMut,
        _: &mut Workspace,
    ) -> Result<()> {
        let (DataType::U8 | DataType::U32, Some(&width)) = (spec.data_type, spec.shape.last())
        else {
            bail!(
                Damaged,
                "a codec for strings cannot make {}",
                spec.data_type
            );
        };
        // Each string has a size, so this shows a false claim before its memory is taken.
        let count = take_number(&mut bytes)?;
        ensure!(
            count * width == spec.element_count() && count <= bytes.len() / size_of::<u32>(),
            Damaged,
            "a chunk has the wrong number of strings"
        );
        let mut chunk = Array::zeros_in(spec.data_type, &spec.shape, &spec.axes)?;
        let code_size = spec.data_type.size();
        for row in chunk.bytes_mut().chunks_mut(width * code_size) {
            let size = take_number(&mut bytes)?;
            let Some(string) = bytes.split_off(..size) else {
                bail!(Damaged, "a chunk ends within a string");
            };
            self.decode_string(string, row, code_size)?;
        }
        output.copy_from(&chunk.view().region(part));
        Ok(())
    }

    fn encode<'a>(&self, _: &'a mut Array, _: &Goal, _: &'a mut Workspace) -> Result<Encoded<'a>> {
        bail!(Unsupported, "strings are written with one length")
    }

    fn max_size(&self, _: &ChunkSpec) -> usize {
        MAX_CHUNK_SIZE
    }
}

fn take_number(bytes: &mut &[u8]) -> Result<usize> {
    let Some((number, rest)) = bytes.split_first_chunk() else {
        bail!(Damaged, "a chunk of strings ends too soon");
    };
    *bytes = rest;
    Ok(u32::from_le_bytes(*number) as usize)
}
