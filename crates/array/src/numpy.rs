//! NumPy's type strings, such as `<f4`, which Zarr v2 and `.npy` files use too.

use crate::{DataType, Endian, NumberKind};

/// What a NumPy type string says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NumpyType {
    /// The type of the elements.
    pub data_type: DataType,
    /// The order of each element's bytes.
    pub endian: Endian,
}

impl DataType {
    /// Reads a NumPy type string such as `>f4`: a byte order, a kind's letter, and a size.
    pub fn from_numpy(code: &str) -> Option<NumpyType> {
        let endian = if code.starts_with('>') {
            Endian::Big
        } else {
            Endian::Little
        };
        let mut characters = code.trim_start_matches(['<', '>', '|', '=']).chars();
        let kind = NumberKind::from_letter(characters.next()?)?;
        let size = characters.as_str().parse().ok()?;
        let data_type = Self::from_kind(kind, size)?;
        Some(NumpyType { data_type, endian })
    }

    /// The little-endian NumPy type string.
    pub fn to_numpy(self) -> String {
        let size = self.size();
        // A single byte has no order.
        let byte_order = if size == 1 { '|' } else { '<' };
        format!("{byte_order}{}{size}", self.kind().letter())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numpy_codes_are_as_numpy_has_them() {
        assert_eq!(DataType::Bool.to_numpy(), "|b1");
        assert_eq!(DataType::Complex128.to_numpy(), "<c16");
        let big_float = DataType::from_numpy(">f4").unwrap();
        assert_eq!(big_float.data_type, DataType::F32);
        assert_eq!(big_float.endian, Endian::Big);
        for code in ["", "<", "<f", "<f16", "<U4", "<M8[s]"] {
            assert_eq!(DataType::from_numpy(code), None, "{code}");
        }
    }
}
