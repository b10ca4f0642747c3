//! The byte order of numbers in files.

use std::str::FromStr;

use fieldpack_runtime::{Error, Result, bail};

use crate::DataType;

/// The byte order of stored numbers. In memory they are always little-endian.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Endian {
    /// The least significant byte is first.
    #[default]
    Little,
    /// The most significant byte is first.
    Big,
}

impl Endian {
    /// Converts elements between this byte order and that of memory, in either direction.
    pub fn convert(self, data_type: DataType, bytes: &mut [u8]) {
        if self == Self::Little {
            return;
        }
        match data_type.part_size() {
            2 => reverse_each::<2>(bytes),
            4 => reverse_each::<4>(bytes),
            8 => reverse_each::<8>(bytes),
            _ => {}
        }
    }

    /// `little` or `big`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Little => "little",
            Self::Big => "big",
        }
    }
}

/// With a constant size, the compiler turns this into shuffles of whole vectors.
fn reverse_each<const SIZE: usize>(bytes: &mut [u8]) {
    let (numbers, _) = bytes.as_chunks_mut::<SIZE>();
    for number in numbers {
        number.reverse();
    }
}

impl FromStr for Endian {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "little" => Ok(Self::Little),
            "big" => Ok(Self::Big),
            _ => bail!(Usage, "unknown byte order {name:?}: use little or big"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_part_of_an_element_is_reversed_alone() {
        let converted = |endian: Endian, data_type| {
            let mut bytes = [1, 2, 3, 4, 5, 6, 7, 8];
            endian.convert(data_type, &mut bytes);
            bytes
        };
        let from_big = |data_type| converted(Endian::Big, data_type);
        assert_eq!(from_big(DataType::U8), [1, 2, 3, 4, 5, 6, 7, 8]);
        assert_eq!(from_big(DataType::F16), [2, 1, 4, 3, 6, 5, 8, 7]);
        assert_eq!(from_big(DataType::Complex64), [4, 3, 2, 1, 8, 7, 6, 5]);
        assert_eq!(from_big(DataType::I64), [8, 7, 6, 5, 4, 3, 2, 1]);
        assert_eq!(
            converted(Endian::Little, DataType::I64),
            from_big(DataType::U8)
        );
    }
}
