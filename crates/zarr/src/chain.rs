//! The codecs of an array, in a row: from a chunk's stored bytes to its elements.
//!
//! Most lists of codecs come down to an order of axes, one codec from an array to bytes, and some
//! from bytes to bytes. The order is only a change of strides, so each element moves once, straight
//! to the caller's buffer. Only [`filters`] before those codecs need a pass of their own.

mod filters;
mod kinship;

use std::{any::Any, mem, sync::Arc};

use fieldpack_array::{Endian, Region, ViewMut};
use fieldpack_runtime::{Result, bail, ensure};
use serde_json::Value;

use self::filters::{FilterScratch, Filters};
use crate::{
    codec::{
        self,
        bytes::Bytes,
        crc32c::{self, Crc32c},
        interface::{
            ArrayToBytes, BytesToBytes, ChunkSpec, Decoded, Filter, Parser, Stages, Workspace,
            unsupported_codec,
        },
        packbits,
        zfp::Zfp,
        zfp_stream::Framing,
        zfpy::Zfpy,
    },
    json::Extension,
};

/// The name of the codec that gathers chunks in shards. It is no part of a chain.
pub(crate) const SHARDING: &str = "sharding_indexed";

/// What the headers of all codecs may add to a chunk.
const MAX_OVERHEAD: usize = 1 << 16;

/// The codecs of a chunk, and what they work on.
#[derive(Clone, Debug)]
pub(crate) struct Chain {
    pub spec: ChunkSpec,
    filters: Filters,
    array_codec: Arc<dyn ArrayToBytes>,
    /// In the order of encoding.
    byte_codecs: Vec<Arc<dyn BytesToBytes>>,
}

/// One thread's memory for decoding.
#[derive(Default)]
pub(crate) struct DecodeScratch {
    /// What the last bytes-to-bytes codec has decoded.
    current: Vec<u8>,
    /// What the next one decodes into.
    next: Vec<u8>,
    workspace: Workspace,
    filtered: FilterScratch,
}

/// Decodes a whole chunk into `output`. `codecs` is their list, as in an array's metadata.
pub fn decode_chunk(codecs: &[Value], encoded: &[u8], output: &mut ViewMut) -> Result<()> {
    let layout = output.layout();
    let whole = Region::whole(&layout.shape);
    let chain = Chain::parse(
        ChunkSpec::new(layout.data_type, None, &layout.shape),
        codecs,
    )?;
    chain.decode(encoded, &whole, output, &mut DecodeScratch::default())
}

/// Applies to `spec` the transposes with which `codecs` begins. Returns the others.
pub(crate) fn apply_leading<'a>(
    spec: &mut ChunkSpec,
    mut codecs: &'a [Value],
) -> Result<&'a [Value]> {
    while let [first, rest @ ..] = codecs {
        let extension = Extension::of(first);
        let Some(Parser::ArrayToArray(apply)) = codec::parser(extension.name) else {
            break;
        };
        apply(extension, spec)?;
        codecs = rest;
    }
    Ok(codecs)
}

fn parse_array_codec(codec: &Value, spec: &ChunkSpec) -> Result<Arc<dyn ArrayToBytes>> {
    let extension = Extension::of(codec);
    ensure!(
        extension.name != SHARDING,
        Unsupported,
        "shards inside shards or inside a compressor are not supported, nor behind a filter"
    );
    let Some(Parser::ArrayToBytes(parse)) = codec::parser(extension.name) else {
        return Err(unsupported_codec(extension.name));
    };
    let array_codec = parse(extension, spec)?;
    ensure!(
        spec.sub_byte.is_none() || array_codec.takes_sub_byte(),
        Unsupported,
        "sub-byte types need the bytes or packbits codec"
    );
    Ok(array_codec)
}

fn parse_byte_codec(codec: &Value, spec: &ChunkSpec) -> Result<Arc<dyn BytesToBytes>> {
    let extension = Extension::of(codec);
    match codec::parser(extension.name) {
        Some(Parser::BytesToBytes(parse)) => parse(extension, spec),
        _ => Err(unsupported_codec(extension.name)),
    }
}

fn is_crc32c(codec: &Arc<dyn BytesToBytes>) -> bool {
    let codec: &dyn Any = &**codec;
    codec.is::<Crc32c>()
}

impl Chain {
    /// Reads the list of codecs of chunks of `spec`.
    pub(crate) fn parse(mut spec: ChunkSpec, codecs: &[Value]) -> Result<Self> {
        let codecs = apply_leading(&mut spec, codecs)?;
        let (filters, codecs) = Filters::parse(&spec, codecs)?;
        let [first, rest @ ..] = codecs else {
            bail!(Damaged, "no codec turns the elements into bytes");
        };
        let array_codec = parse_array_codec(first, &filters.encoded)?;
        let byte_codecs = packbits::without_idle_bytes(first, rest)
            .iter()
            .map(|codec| parse_byte_codec(codec, &filters.encoded));
        Ok(Self {
            array_codec,
            byte_codecs: byte_codecs.collect::<Result<_>>()?,
            filters,
            spec,
        })
    }

    /// The chain that reads what we write with `stages`, which is those and a checksum.
    pub(crate) fn of_stages(spec: ChunkSpec, stages: &Stages) -> Self {
        let mut byte_codecs = Vec::new();
        if let Some(compressor) = &stages.compressor {
            byte_codecs.push(compressor.clone());
        }
        byte_codecs.push(Arc::new(Crc32c));
        let mut filters = Filters::none(&spec);
        for stage in &stages.filters {
            filters.push(stage.filter.clone(), &stage.axes);
        }
        Self {
            filters,
            spec,
            array_codec: stages.array_codec.clone(),
            byte_codecs,
        }
    }

    /// Has `filter` change the numbers once all codecs are undone. It must keep their type.
    pub(crate) fn convert_decoded(&mut self, filter: Arc<dyn Filter>) {
        self.filters.push_front(filter, &self.spec);
    }

    /// The list of codecs, as in an array's metadata.
    pub(crate) fn to_json(&self) -> Vec<Value> {
        let mut codecs = self.filters.to_json();
        codecs.push(self.array_codec.to_json(&self.filters.encoded));
        codecs.extend(self.byte_codecs.iter().map(|codec| codec.to_json()));
        codecs
    }

    /// The most bytes that a sound chunk can have, at any stage of its decoding.
    pub(crate) fn max_size(&self) -> usize {
        self.array_codec
            .max_size(&self.filters.encoded)
            .saturating_add(MAX_OVERHEAD)
    }

    /// How many of the codecs are CRC-32C checksums.
    pub(crate) fn checksum_count(&self) -> usize {
        self.byte_codecs
            .iter()
            .filter(|codec| is_crc32c(codec))
            .count()
    }

    /// The array-to-bytes codec, if it is a `T` with no filter, and only checksums follow it.
    fn bare<T: ArrayToBytes>(&self) -> Option<&T> {
        if !self.filters.is_empty() || !self.byte_codecs.iter().all(is_crc32c) {
            return None;
        }
        let array_codec: &dyn Any = &*self.array_codec;
        array_codec.downcast_ref()
    }

    /// The byte order, if a chunk is only its elements and perhaps checksums.
    pub(crate) fn bare_endian(&self) -> Option<Endian> {
        Some(self.bare::<Bytes>()?.endian)
    }

    /// The framing, if a chunk is only a ZFP stream and perhaps checksums. A GPU can decode that.
    pub(crate) fn bare_zfp(&self) -> Option<Framing> {
        if self.bare::<Zfpy>().is_some() {
            return Some(Framing::Header);
        }
        Some(Framing::Headerless(self.bare::<Zfp>()?.mode))
    }

    /// Checks the checksums of a chunk of a bare chain, and returns what comes before them.
    pub(crate) fn strip_checksums<'a>(&self, mut encoded: &'a [u8]) -> Result<&'a [u8]> {
        debug_assert_eq!(self.checksum_count(), self.byte_codecs.len());
        for _ in &self.byte_codecs {
            encoded = crc32c::strip(encoded)?;
        }
        Ok(encoded)
    }

    /// Fills `output` with `part` of the chunk in `encoded`.
    pub(crate) fn decode(
        &self,
        encoded: &[u8],
        part: &Region,
        output: &mut ViewMut,
        scratch: &mut DecodeScratch,
    ) -> Result<()> {
        let DecodeScratch {
            current,
            next,
            workspace,
            filtered,
        } = scratch;
        let max_size = self.max_size();
        let mut bytes = encoded;
        for codec in self.byte_codecs.iter().rev() {
            match codec.decode(bytes, max_size, next, workspace)? {
                Decoded::InInput(range) => bytes = &bytes[range],
                Decoded::InOutput(length) => {
                    ensure!(
                        length <= max_size,
                        Damaged,
                        "a chunk expands to far more than its size"
                    );
                    mem::swap(current, next);
                    bytes = &current[..length];
                }
            }
        }
        let spec = &self.filters.encoded;
        let mut decode_numbers = |part: &Region, output: &mut ViewMut| {
            self.array_codec
                .decode(spec, bytes, part, output, workspace)
        };
        self.filters
            .decode(&mut decode_numbers, part, output, filtered)
    }
}

#[cfg(test)]
mod tests;
