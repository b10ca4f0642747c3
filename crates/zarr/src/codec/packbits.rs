//! `packbits`: some bits of each number, with no gaps between numbers.
//!
//! - Specification: <https://github.com/zarr-developers/zarr-extensions/tree/main/codecs/packbits>
//! - Aliases: `numcodecs.packbits`, which is NumPy's packing of booleans and has another layout.
//! - Also read by: zarrs.
//! - Written for: `--codec packbits`, which keeps every bit of the type.
//!
//! ```json
//! {"name": "packbits", "configuration": {}}
//! ```

use std::sync::Arc;

use fieldpack_array::{Array, DataType, NumberKind, Region, ViewMut};
use fieldpack_runtime::{Result, bail, ensure};
use serde_json::{Value, json};

use super::interface::{
    Accepts, ArrayToBytes, ChunkSpec, Definition, Encoded, Encoding, Goal, Parser, Stages, Target,
    Workspace, expect_size,
};
use crate::json::{Extension, member};

pub(super) const DEFINITION: Definition = Definition {
    names: &["packbits", NUMCODECS_NAME],
    parser: Parser::ArrayToBytes(parse),
    encodings: &[&EveryBit],
};

const NUMCODECS_NAME: &str = "numcodecs.packbits";

/// Keeps `width` bits of each number, from `first_bit` on.
#[derive(Debug)]
struct PackBits {
    /// The bytes of a number when it is not packed. A complex element is two numbers.
    number_size: usize,
    first_bit: u32,
    width: u32,
    is_signed: bool,
    padding_byte: PaddingByte,
    /// NumPy, and so Zarr v2, fills each byte from its highest bit.
    fills_from_top: bool,
}

/// Where the byte is that counts the unused bits at the end. The shape tells a reader the same.
#[derive(Clone, Copy, Debug)]
enum PaddingByte {
    None,
    First,
    Last,
}

fn parse(codec: Extension, spec: &ChunkSpec) -> Result<Arc<dyn ArrayToBytes>> {
    let packing = if codec.name == NUMCODECS_NAME {
        PackBits::of_numpy(spec)?
    } else {
        PackBits::configured(codec.configuration, spec)?
    };
    Ok(Arc::new(packing))
}

/// The codecs of bytes in `rest`, which follow the array-to-bytes codec `first`.
///
/// To zarr-python `numcodecs.packbits` makes an array of bytes, so it puts a `bytes` codec after it,
/// which has nothing left to do.
pub(crate) fn without_idle_bytes<'a>(first: &Value, rest: &'a [Value]) -> &'a [Value] {
    let is_of_numpy = Extension::of(first).name == NUMCODECS_NAME;
    match rest {
        [next, others @ ..] if is_of_numpy && Extension::of(next).name == "bytes" => others,
        _ => rest,
    }
}

impl PackBits {
    fn every_bit(spec: &ChunkSpec) -> Self {
        let number_size = spec.stored_element_size().min(spec.data_type.part_size());
        let width = match spec.sub_byte {
            Some(sub_byte) => sub_byte.bits,
            None if spec.data_type == DataType::Bool => 1,
            None => u8::BITS * number_size as u32,
        };
        Self {
            number_size,
            first_bit: 0,
            width,
            is_signed: spec.data_type.kind() == NumberKind::Signed,
            padding_byte: PaddingByte::None,
            fills_from_top: false,
        }
    }

    fn of_numpy(spec: &ChunkSpec) -> Result<Self> {
        ensure!(
            spec.data_type == DataType::Bool,
            Unsupported,
            "numcodecs.packbits is only for booleans"
        );
        Ok(Self {
            padding_byte: PaddingByte::First,
            fills_from_top: true,
            ..Self::every_bit(spec)
        })
    }

    fn configured(configuration: &Value, spec: &ChunkSpec) -> Result<Self> {
        let whole = Self::every_bit(spec);
        let first_bit = member::<Option<u32>>(configuration, "first_bit")?.unwrap_or(0);
        let last_bit = member::<Option<u32>>(configuration, "last_bit")?.unwrap_or(whole.width - 1);
        ensure!(
            first_bit <= last_bit && last_bit < whole.width,
            Damaged,
            "packbits cannot keep bits {first_bit} to {last_bit}"
        );
        let padding_byte = match configuration["padding_encoding"].as_str() {
            None | Some("none") => PaddingByte::None,
            Some("first_byte") => PaddingByte::First,
            Some("last_byte") => PaddingByte::Last,
            Some(other) => bail!(
                Unsupported,
                "the padding encoding {other:?} is not supported"
            ),
        };
        Ok(Self {
            first_bit,
            width: last_bit - first_bit + 1,
            padding_byte,
            ..whole
        })
    }

    /// The bytes that the bits of `count` numbers take.
    fn packed_size(&self, count: usize) -> usize {
        (count * self.width as usize).div_ceil(8)
    }

    /// The bits of a chunk of `count` numbers, without its padding byte.
    fn packed_bits<'a>(&self, chunk: &'a [u8], count: usize) -> Result<&'a [u8]> {
        let size = self.packed_size(count);
        match self.padding_byte {
            PaddingByte::None => expect_size(chunk, size)?,
            PaddingByte::First | PaddingByte::Last => expect_size(chunk, size + 1)?,
        }
        Ok(match self.padding_byte {
            PaddingByte::First => &chunk[1..],
            PaddingByte::None | PaddingByte::Last => &chunk[..size],
        })
    }

    /// Fills `numbers`, which are little-endian, from their packed bits.
    fn unpack(&self, packed: &[u8], numbers: &mut [u8]) {
        let mut bytes = packed.iter().copied();
        // The bits that are read and not yet used, lowest first. There are at most 64 + 7.
        let mut pending = 0u128;
        let mut pending_count = 0;
        let unused = u64::BITS - self.width;
        for number in numbers.chunks_mut(self.number_size) {
            while pending_count < self.width {
                let byte = bytes.next().unwrap_or(0);
                let byte = if self.fills_from_top {
                    byte.reverse_bits()
                } else {
                    byte
                };
                pending |= u128::from(byte) << pending_count;
                pending_count += u8::BITS;
            }
            // Shifting up drops the later numbers' bits, and shifting back extends the sign.
            let raised = (pending as u64) << unused;
            let value = if self.is_signed {
                (raised as i64 >> unused) as u64
            } else {
                raised >> unused
            };
            number.copy_from_slice(&(value << self.first_bit).to_le_bytes()[..self.number_size]);
            pending >>= self.width;
            pending_count -= self.width;
        }
    }

    /// Appends the bits of `numbers`. Only [`PackBits::every_bit`] is ever written.
    fn pack(&self, numbers: &[u8], packed: &mut Vec<u8>) {
        if self.width >= u8::BITS {
            packed.extend_from_slice(numbers);
            return;
        }
        // Eight numbers of any width end with a whole byte.
        for eight in numbers.chunks(8) {
            let mut bits = 0;
            for &number in eight.iter().rev() {
                // Any boolean that is not zero is true.
                let code = if self.width == 1 {
                    number.min(1)
                } else {
                    number
                };
                bits = (bits << self.width) | u64::from(code);
            }
            packed.extend_from_slice(&bits.to_le_bytes()[..self.packed_size(eight.len())]);
        }
    }
}

/// One thread's memory for decoding.
#[derive(Default)]
struct Buffers {
    codes: Vec<u8>,
    chunk: Array,
}

impl ArrayToBytes for PackBits {
    fn to_json(&self, _spec: &ChunkSpec) -> Value {
        json!({"name": "packbits", "configuration": {}})
    }

    fn decode(
        &self,
        spec: &ChunkSpec,
        bytes: &[u8],
        part: &Region,
        output: &mut ViewMut,
        workspace: &mut Workspace,
    ) -> Result<()> {
        let unpacked_size = spec.element_count() * spec.stored_element_size();
        let packed = self.packed_bits(bytes, unpacked_size / self.number_size)?;
        let Buffers { codes, chunk } = workspace.get();
        spec.lay_out(chunk)?;
        if let Some(sub_byte) = spec.sub_byte {
            codes.resize(unpacked_size, 0);
            self.unpack(packed, codes);
            sub_byte.widen(codes, chunk);
        } else {
            self.unpack(packed, chunk.bytes_mut());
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
        let bytes = workspace.get::<Vec<u8>>();
        bytes.clear();
        match goal.spec.sub_byte {
            Some(sub_byte) => self.pack(&sub_byte.narrow(chunk)?, bytes),
            None => self.pack(chunk.bytes(), bytes),
        }
        Ok(Encoded { bytes, errors })
    }

    fn takes_sub_byte(&self) -> bool {
        true
    }
}

/// `--codec packbits`.
struct EveryBit;

impl Encoding for EveryBit {
    fn codec_name(&self) -> &'static str {
        "packbits"
    }

    fn accepts(&self) -> Accepts {
        Accepts {
            endian: false,
            sub_byte: true,
            zfp_modes: false,
        }
    }

    fn stages(&self, target: &Target) -> Stages {
        Stages::only(PackBits::every_bit(&target.spec))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_fill_each_byte_from_its_lowest_bit() {
        let uint2 = ChunkSpec::new(DataType::U8, "uint2".parse().ok(), &[5]);
        let mut packed = Vec::new();
        PackBits::every_bit(&uint2).pack(&[1, 2, 3, 0, 2], &mut packed);
        assert_eq!(packed, [0b00_11_10_01, 0b10]);
    }

    #[test]
    fn numpy_has_a_padding_byte_and_fills_from_the_highest_bit() {
        let packing = PackBits::of_numpy(&ChunkSpec::new(DataType::Bool, None, &[3])).unwrap();
        let mut booleans = [9; 3];
        packing.unpack(
            packing.packed_bits(&[5, 0b1100_0000], 3).unwrap(),
            &mut booleans,
        );
        assert_eq!(booleans, [1, 1, 0]);
        assert!(packing.packed_bits(&[0b1100_0000], 3).is_err());
    }

    #[test]
    fn any_range_of_bits_unpacks_as_it_does_bit_by_bit() {
        let mut random = fastrand::Rng::with_seed(1);
        let spec = ChunkSpec::new(DataType::I64, None, &[9]);
        for _ in 0..200 {
            let first_bit = random.usize(..64);
            let last_bit = random.usize(first_bit..64);
            let width = last_bit - first_bit + 1;
            let packed: Vec<u8> = (0..(9 * width).div_ceil(8))
                .map(|_| random.u8(..))
                .collect();

            let mut expected = [0u64; 9];
            for (index, number) in expected.iter_mut().enumerate() {
                for bit in first_bit..64 {
                    // The last bit that is kept is the sign, and repeats.
                    let source = index * width + bit.min(last_bit) - first_bit;
                    *number |= u64::from((packed[source / 8] >> (source % 8)) & 1) << bit;
                }
            }
            let configuration = json!({"first_bit": first_bit, "last_bit": last_bit});
            let packing = PackBits::configured(&configuration, &spec).unwrap();
            let mut numbers = [0u64; 9];
            packing.unpack(&packed, bytemuck::cast_slice_mut(&mut numbers));
            assert_eq!(numbers, expected);
        }
    }
}
