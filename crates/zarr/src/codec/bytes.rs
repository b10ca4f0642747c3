//! `bytes`: the elements as they are, in either byte order.
//!
//! - Specification: <https://zarr-specs.readthedocs.io/en/latest/v3/codecs/bytes/>
//! - Aliases: `endian`.
//! - Also read by: zarr-python, zarrs and tensorstore.
//! - Written for: `--codec none`, and before each compressor.
//!
//! ```json
//! {"name": "bytes", "configuration": {"endian": "little"}}
//! ```

use std::sync::Arc;

use fieldpack_array::{Array, Endian, Region, View, ViewMut};
use fieldpack_runtime::{Context, Result, bail};
use serde_json::{Value, json};

use super::interface::{
    Accepts, ArrayToBytes, ChunkSpec, Definition, Encoded, Encoding, Goal, Parser, Stages, Target,
    Workspace, expect_size,
};
use crate::json::Extension;

pub(super) const DEFINITION: Definition = Definition {
    names: &["bytes", "endian"],
    parser: Parser::ArrayToBytes(parse),
    encodings: &[&Uncompressed],
};

#[derive(Debug)]
pub(crate) struct Bytes {
    pub endian: Endian,
}

impl Bytes {
    /// The options of every encoding that begins with this codec.
    pub(super) const ACCEPTS: Accepts = Accepts {
        endian: true,
        sub_byte: true,
        zfp_modes: false,
    };

    /// In the byte order that the user asked for, or else little-endian.
    pub(super) fn for_target(target: &Target) -> Self {
        Self {
            endian: target.endian.unwrap_or(Endian::Little),
        }
    }
}

fn parse(codec: Extension, spec: &ChunkSpec) -> Result<Arc<dyn ArrayToBytes>> {
    let endian = match codec.configuration["endian"].as_str() {
        Some(name) => name.parse().or_damaged("bytes")?,
        None if spec.stored_element_size() == 1 => Endian::Little,
        None => bail!(Damaged, "the bytes codec does not give the byte order"),
    };
    Ok(Arc::new(Bytes { endian }))
}

impl ArrayToBytes for Bytes {
    fn to_json(&self, spec: &ChunkSpec) -> Value {
        if spec.stored_element_size() == 1 {
            json!({"name": "bytes"})
        } else {
            json!({"name": "bytes", "configuration": {"endian": self.endian.name()}})
        }
    }

    fn decode(
        &self,
        spec: &ChunkSpec,
        bytes: &[u8],
        part: &Region,
        output: &mut ViewMut,
        workspace: &mut Workspace,
    ) -> Result<()> {
        expect_size(bytes, spec.element_count() * spec.stored_element_size())?;
        if self.endian == Endian::Little && spec.sub_byte.is_none() {
            output.copy_from(&View::new(bytes, spec.layout().region(part)));
            return Ok(());
        }
        let chunk = workspace.get::<Array>();
        spec.lay_out(chunk)?;
        if let Some(sub_byte) = spec.sub_byte {
            sub_byte.widen(bytes, chunk);
        } else {
            chunk.bytes_mut().copy_from_slice(bytes);
            self.endian.convert(spec.data_type, chunk.bytes_mut());
        }
        output.copy_from(&chunk.view().region(part));
        Ok(())
    }

    fn encode<'a>(
        &self,
        chunk: &'a mut Array,
        goal: &Goal,
        workspace: &'a mut Workspace,
    ) -> Result<Encoded<'a>> {
        let errors = goal.round(chunk);
        let bytes = if let Some(sub_byte) = goal.spec.sub_byte {
            let codes = workspace.get::<Vec<u8>>();
            *codes = sub_byte.narrow(chunk)?;
            codes
        } else {
            self.endian.convert(goal.spec.data_type, chunk.bytes_mut());
            chunk.bytes()
        };
        Ok(Encoded { bytes, errors })
    }

    fn takes_sub_byte(&self) -> bool {
        true
    }
}

/// `--codec none`, which suits every array.
pub(crate) struct Uncompressed;

impl Encoding for Uncompressed {
    fn codec_name(&self) -> &'static str {
        "none"
    }

    fn accepts(&self) -> Accepts {
        Bytes::ACCEPTS
    }

    fn stages(&self, target: &Target) -> Stages {
        Stages::only(Bytes::for_target(target))
    }
}
