//! `packbits`: <https://github.com/zarr-developers/zarr-extensions/tree/main/codecs/packbits>.

use std::ops::Range;

use fieldpack_array::{DataType, NumberKind};
use fieldpack_runtime::{Result, bail, ensure};
use serde_json::Value;

use super::Chain;
use crate::metadata::member;

/// Keeps `width` bits of each number from `first_bit` on, with no gaps between numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct PackBits {
    /// The bytes of a number when it is not packed.
    size: usize,
    first_bit: u32,
    width: u32,
    signed: bool,
    /// The bytes before and after the bits, which count the padding.
    margins: [usize; 2],
    /// NumPy, and so version 2, fills each byte from its top.
    from_top: bool,
}

impl PackBits {
    /// Every bit of the chain's type.
    pub(crate) fn whole(chain: &Chain) -> Self {
        let size = chain.element_size().min(chain.data_type.part_size());
        let width = chain.sub_byte.map_or(
            if chain.data_type == DataType::Bool {
                1
            } else {
                8 * size as u32
            },
            |small| small.bits,
        );
        Self {
            size,
            first_bit: 0,
            width,
            signed: chain.data_type.kind() == NumberKind::Signed,
            margins: [0, 0],
            from_top: false,
        }
    }

    pub(super) fn numpy(chain: &Chain) -> Result<Self> {
        ensure!(
            chain.data_type == DataType::Bool,
            Unsupported,
            "numcodecs.packbits is only for booleans"
        );
        Ok(Self {
            margins: [1, 0],
            from_top: true,
            ..Self::whole(chain)
        })
    }

    pub(super) fn parse(configuration: &Value, chain: &Chain) -> Result<Self> {
        let whole = Self::whole(chain);
        let first_bit = member::<Option<u32>>(configuration, "first_bit")?.unwrap_or(0);
        let last_bit = member::<Option<u32>>(configuration, "last_bit")?.unwrap_or(whole.width - 1);
        ensure!(
            first_bit <= last_bit && last_bit < whole.width,
            Damaged,
            "packbits cannot keep bits {first_bit} to {last_bit}"
        );
        let margins = match configuration["padding_encoding"].as_str() {
            None | Some("none") => [0, 0],
            Some("first_byte") => [1, 0],
            Some("last_byte") => [0, 1],
            Some(other) => bail!(
                Unsupported,
                "the padding encoding {other:?} is not supported"
            ),
        };
        Ok(Self {
            first_bit,
            width: last_bit - first_bit + 1,
            margins,
            ..whole
        })
    }

    fn content(self, numbers: usize) -> Range<usize> {
        self.margins[0]..self.margins[0] + (numbers * self.width as usize).div_ceil(8)
    }

    /// The size of numbers that take so many bytes unpacked.
    pub(super) fn packed_size(self, bytes: usize) -> usize {
        self.content(bytes / self.size).end + self.margins[1]
    }

    /// `packed` has the [size](Self::packed_size) that suits `numbers`.
    pub(super) fn decode(self, packed: &[u8], numbers: &mut [u8]) {
        let content = self.content(numbers.len() / self.size);
        let mut bytes = packed[content].iter().map(|&byte| {
            if self.from_top {
                byte.reverse_bits()
            } else {
                byte
            }
        });
        let (mut pending, mut count, unused) = (0u128, 0, 64 - self.width);
        for number in numbers.chunks_mut(self.size) {
            while count < self.width {
                (pending, count) = (
                    pending | (u128::from(bytes.next().unwrap_or(0)) << count),
                    count + 8,
                );
            }
            let at_top = (pending as u64) << unused;
            let value = if self.signed {
                (at_top as i64 >> unused) as u64
            } else {
                at_top >> unused
            };
            number.copy_from_slice(&(value << self.first_bit).to_le_bytes()[..self.size]);
            (pending, count) = (pending >> self.width, count - self.width);
        }
    }

    /// For [`PackBits::whole`].
    pub(super) fn encode(self, numbers: &[u8], packed: &mut Vec<u8>) {
        if self.width >= 8 {
            return packed.extend_from_slice(numbers);
        }
        for eight in numbers.chunks(8) {
            let code = |&code: &u8| u64::from(if self.width == 1 { code.min(1) } else { code });
            let bits = eight
                .iter()
                .rev()
                .fold(0, |bits, number| (bits << self.width) | code(number));
            packed.extend_from_slice(&bits.to_le_bytes()[..self.content(eight.len()).len()]);
        }
    }
}
