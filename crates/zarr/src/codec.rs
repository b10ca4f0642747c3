//! From a chunk's bytes to its elements and back.
//!
//! Any chain of codecs comes down to an order of axes, a serializer and some compressors. The order
//! is only a change of strides, so each element moves once, straight to the caller's buffer.

pub(crate) mod blosc;
mod compressor;
mod packbits;
mod pcodec;
pub(crate) mod zfp;

use fieldpack_array::{Array, DataType, Endian, Layout, Order, Region, View, ViewMut};
use fieldpack_runtime::{Context, Result, bail, ensure, error};
use serde_json::{Value, json};

use self::compressor::Decoded;
pub(crate) use self::{
    compressor::{Compressor, crc32c, without_crc32c},
    packbits::PackBits,
};
use crate::metadata::{SubByte, member, v3::extension};

/// The codec that turns elements into bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Serializer {
    Bytes(Endian),
    PackBits(PackBits),
    /// `numcodecs.zfpy`: each chunk has a header, and so its own mode.
    Zfpy,
    /// The registered `zfp`: no header, and one mode for all chunks.
    Zfp(fieldpack_zfp::Mode),
    Pcodec,
}

/// The codecs of a chunk, and what they work on.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Chain {
    pub data_type: DataType,
    pub sub_byte: Option<SubByte>,
    pub shape: Vec<usize>,
    /// The stored axes, from the slowest to the fastest.
    pub axes: Vec<usize>,
    pub serializer: Serializer,
    pub compressors: Vec<Compressor>,
}

/// One thread's memory for decoding.
#[derive(Default)]
pub(crate) struct Scratch {
    buffers: [Vec<u8>; 2],
    chunk: Array,
    blosc: blosc::Workspace,
}

/// The first `size` bytes of a buffer that is kept for reuse, with whatever they hold.
pub(crate) fn room(buffer: &mut Vec<u8>, size: usize) -> Result<&mut [u8]> {
    if size > buffer.len() {
        // New zeroed pages take no memory until there is something to put in them.
        *buffer = bytemuck::try_zeroed_vec(size)
            .map_err(|()| error!(OutOfMemory, "not enough memory for a chunk of {size} bytes"))?;
    }
    Ok(&mut buffer[..size])
}

/// Decodes a whole chunk into `output`. `codecs` is their list as in an array's metadata.
pub fn decode_chunk(codecs: &[Value], encoded: &[u8], output: &mut ViewMut) -> Result<()> {
    let mut chain = Chain::plain(output.layout().data_type, None, &output.layout().shape);
    chain.take_codecs(codecs)?;
    chain.decode(
        encoded,
        &Region::whole(&chain.shape),
        output,
        &mut Scratch::default(),
    )
}

impl Chain {
    /// Little-endian elements in C order.
    pub(crate) fn plain(data_type: DataType, sub_byte: Option<SubByte>, shape: &[usize]) -> Self {
        let (axes, serializer) = (
            (0..shape.len()).collect(),
            Serializer::Bytes(Endian::Little),
        );
        Self {
            data_type,
            sub_byte,
            shape: shape.to_vec(),
            axes,
            serializer,
            compressors: Vec::new(),
        }
    }

    /// Applies the `transpose` codecs that come first, and returns the others.
    pub(crate) fn take_transposes<'a>(&mut self, mut codecs: &'a [Value]) -> Result<&'a [Value]> {
        while let Some(("transpose", configuration)) = codecs.first().map(extension) {
            let order = match configuration["order"].as_str() {
                Some(letter) => letter.parse().or_damaged("transpose")?,
                None => Order::Axes(member(configuration, "order")?),
            };
            self.axes = order
                .axes(self.axes.len())
                .or_damaged("transpose")?
                .iter()
                .map(|&at| self.axes[at])
                .collect();
            codecs = &codecs[1..];
        }
        Ok(codecs)
    }

    pub(crate) fn take_codecs(&mut self, codecs: &[Value]) -> Result<()> {
        let [serializer, compressors @ ..] = self.take_transposes(codecs)? else {
            bail!(Damaged, "no codec turns the elements into bytes");
        };
        self.serializer = match extension(serializer) {
            ("bytes" | "endian", configuration) => {
                Serializer::Bytes(match configuration["endian"].as_str() {
                    Some(name) => name.parse().or_damaged("bytes")?,
                    None if self.element_size() == 1 => Endian::Little,
                    None => bail!(Damaged, "the bytes codec does not give the byte order"),
                })
            }
            ("packbits", configuration) => {
                Serializer::PackBits(PackBits::parse(configuration, self)?)
            }
            ("numcodecs.packbits", _) => Serializer::PackBits(PackBits::numpy(self)?),
            ("numcodecs.zfpy", _) => Serializer::Zfpy,
            ("zfp" | "zarrs.zfp", configuration) => {
                Serializer::Zfp(zfp::parse_mode(configuration)?)
            }
            ("numcodecs.pcodec", _) => Serializer::Pcodec,
            ("sharding_indexed", _) => {
                bail!(
                    Unsupported,
                    "shards inside shards or inside a compressor are not supported"
                )
            }
            (name, _) => bail!(Unsupported, "the codec {name:?} is not supported"),
        };
        let small_fits = matches!(
            self.serializer,
            Serializer::Bytes(_) | Serializer::PackBits(_)
        );
        ensure!(
            self.sub_byte.is_none() || small_fits,
            Unsupported,
            "sub-byte types need the bytes or packbits codec"
        );
        let element_size = self.element_size();
        let parse = |codec| Compressor::parse(codec, element_size);
        self.compressors = compressors.iter().map(parse).collect::<Result<_>>()?;
        Ok(())
    }

    pub(crate) fn to_json(&self) -> Vec<Value> {
        let transpose = (!self.axes.is_sorted())
            .then(|| json!({"name": "transpose", "configuration": {"order": self.axes}}));
        let serializer = match self.serializer {
            Serializer::Bytes(_) if self.element_size() == 1 => json!({"name": "bytes"}),
            Serializer::Bytes(endian) => {
                json!({"name": "bytes", "configuration": {"endian": endian.name()}})
            }
            Serializer::PackBits(_) => json!({"name": "packbits", "configuration": {}}),
            // Readers obey each chunk's header. Other writers obey this, and -1 keeps them lossless.
            Serializer::Zfpy => {
                json!({"name": "numcodecs.zfpy", "configuration": {"mode": 4, "tolerance": -1}})
            }
            Serializer::Zfp(mode) => {
                json!({"name": "zfp", "configuration": zfp::mode_to_json(mode)})
            }
            Serializer::Pcodec => {
                json!({"name": "numcodecs.pcodec", "configuration": {"level": pco::DEFAULT_COMPRESSION_LEVEL}})
            }
        };
        let compressors = self
            .compressors
            .iter()
            .map(|compressor| compressor.to_json(self.element_size()));
        transpose
            .into_iter()
            .chain([serializer])
            .chain(compressors)
            .collect()
    }

    /// Whether a chunk is a ZFP stream, and perhaps checksums.
    pub(crate) fn is_bare_zfp(&self) -> bool {
        matches!(self.serializer, Serializer::Zfpy | Serializer::Zfp(_))
            && self
                .compressors
                .iter()
                .all(|compressor| *compressor == Compressor::Crc32c)
    }

    /// A chunk's shape with its axes as they are stored.
    pub(crate) fn stored_shape(&self) -> Vec<usize> {
        self.axes.iter().map(|&axis| self.shape[axis]).collect()
    }

    /// The size of an element under the `bytes` codec.
    fn element_size(&self) -> usize {
        self.sub_byte.map_or(self.data_type.size(), |_| 1)
    }

    fn layout(&self) -> Layout {
        Layout::dense(self.data_type, &self.shape, &self.axes)
    }

    /// The most bytes that a sound chunk can have at any stage. ZFP pads each axis to whole blocks,
    /// and may pad each block to 128 bits a value.
    pub(crate) fn size_limit(&self) -> usize {
        let padded = |&length: &usize| {
            if self.shape.len() <= 4 || length > 1 {
                length.next_multiple_of(4)
            } else {
                1
            }
        };
        let zfp = matches!(self.serializer, Serializer::Zfpy | Serializer::Zfp(_));
        let elements = if zfp {
            self.shape.iter().map(padded).fold(1, usize::saturating_mul)
        } else {
            self.layout().len()
        };
        elements
            .saturating_mul(if zfp { 16 } else { 2 * self.data_type.size() })
            .saturating_add(1 << 16)
    }

    /// Fills `output` with `part` of the chunk in `encoded`.
    pub(crate) fn decode(
        &self,
        encoded: &[u8],
        part: &Region,
        output: &mut ViewMut,
        scratch: &mut Scratch,
    ) -> Result<()> {
        let Scratch {
            buffers: [current, next],
            chunk,
            blosc,
        } = scratch;
        let (mut buffered, mut length) = (false, encoded.len());
        for compressor in self.compressors.iter().rev() {
            let input = if buffered {
                &current[..length]
            } else {
                &encoded[..length]
            };
            length = match compressor.decode(input, next, self.size_limit(), blosc)? {
                Decoded::InInput(length) => length,
                Decoded::InOutput(length) => {
                    std::mem::swap(current, next);
                    buffered = true;
                    length
                }
            };
        }
        let (bytes, layout) = (
            if buffered {
                &current[..length]
            } else {
                &encoded[..length]
            },
            self.layout(),
        );
        let stored_size = layout.len() * self.element_size();
        let expected = match self.serializer {
            Serializer::Bytes(_) => stored_size,
            Serializer::PackBits(packing) => packing.packed_size(stored_size),
            _ => length,
        };
        ensure!(
            length == expected,
            Damaged,
            "a chunk has {length} bytes instead of {expected}"
        );
        match self.serializer {
            Serializer::Zfpy | Serializer::Zfp(_) => {
                return zfp::decode(self, bytes, part, output, chunk);
            }
            Serializer::Pcodec => return pcodec::decode(bytes, &layout, part, output),
            Serializer::Bytes(Endian::Little) if self.sub_byte.is_none() => {
                output.copy_from(&View::new(bytes, layout.region(part)));
                return Ok(());
            }
            _ => chunk.reuse(self.data_type, &self.shape, &self.axes)?,
        }
        match (self.serializer, self.sub_byte) {
            (Serializer::PackBits(packing), Some(small)) => {
                next.resize(stored_size, 0);
                packing.decode(bytes, next);
                small.widen(next, chunk);
            }
            (Serializer::PackBits(packing), None) => packing.decode(bytes, chunk.bytes_mut()),
            (_, Some(small)) => small.widen(bytes, chunk),
            // What is left is big-endian.
            (_, None) => {
                chunk.bytes_mut().copy_from_slice(bytes);
                Endian::Big.convert(self.data_type, chunk.bytes_mut());
            }
        }
        output.copy_from(&chunk.view().region(part));
        Ok(())
    }

    /// The bytes of a whole chunk, losslessly, by any serializer but ZFP. They are the chunk's own,
    /// or are made in `buffer`. `step` is what most values are multiples of, if that is known.
    pub(crate) fn serialize<'a>(
        &self,
        chunk: &'a Array,
        step: Option<f64>,
        buffer: &'a mut Vec<u8>,
    ) -> Result<&'a [u8]> {
        let codes = self.sub_byte.map(|small| small.narrow(chunk)).transpose()?;
        let elements = codes.as_deref().unwrap_or(chunk.bytes());
        buffer.clear();
        match self.serializer {
            Serializer::Bytes(Endian::Little) if codes.is_none() => return Ok(chunk.bytes()),
            Serializer::Bytes(endian) => {
                buffer.extend_from_slice(elements);
                endian.convert(
                    if codes.is_some() {
                        DataType::U8
                    } else {
                        self.data_type
                    },
                    buffer,
                );
            }
            Serializer::PackBits(packing) => packing.encode(elements, buffer),
            _ => *buffer = pcodec::encode(chunk, step)?,
        }
        Ok(buffer)
    }

    /// Passes serialized `bytes` through the compressors, and appends them to `output`. Chains that
    /// we write have at most one compressor before their checksum.
    pub(crate) fn compress(
        &self,
        bytes: &[u8],
        output: &mut Vec<u8>,
        workspace: &mut blosc::Workspace,
    ) -> Result<()> {
        let start = output.len();
        if self
            .compressors
            .first()
            .is_none_or(|first| *first == Compressor::Crc32c)
        {
            output.extend_from_slice(bytes);
        }
        for compressor in &self.compressors {
            match compressor {
                Compressor::Crc32c => output.extend(crc32c(&output[start..])),
                Compressor::Blosc(settings) => {
                    settings.compress(bytes, self.element_size(), output, workspace)?;
                }
                Compressor::Zstd => {
                    output.extend(zstd::bulk::compress(bytes, compressor::ZSTD_LEVEL)?);
                }
                other => bail!(Unsupported, "{other:?} is only read"),
            }
        }
        Ok(())
    }
}
