//! The types of elements, as values at run time.

use std::{fmt, str::FromStr};

use fieldpack_runtime::{Error, Result, bail};

/// The type of an array's elements. A complex number is two floats, the real part first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants are Rust's and NumPy's names")]
pub enum DataType {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    F32,
    F64,
    Complex64,
    Complex128,
}

/// What a [`DataType`] is, apart from its size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NumberKind {
    /// One byte that is 0 or 1.
    Bool,
    /// An integer in two's complement.
    Signed,
    /// An integer without a sign.
    Unsigned,
    /// An IEEE 754 float.
    Float,
    /// Two floats.
    Complex,
}

impl NumberKind {
    const ALL: [Self; 5] = [
        Self::Bool,
        Self::Signed,
        Self::Unsigned,
        Self::Float,
        Self::Complex,
    ];

    /// The kind's letter in a NumPy type string.
    pub fn letter(self) -> char {
        match self {
            Self::Bool => 'b',
            Self::Signed => 'i',
            Self::Unsigned => 'u',
            Self::Float => 'f',
            Self::Complex => 'c',
        }
    }

    /// The inverse of [`NumberKind::letter`].
    pub fn from_letter(letter: char) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.letter() == letter)
    }
}

/// A row of [`TYPES`].
struct TypeInfo {
    data_type: DataType,
    name: &'static str,
    kind: NumberKind,
    size: usize,
}

impl TypeInfo {
    const fn new(data_type: DataType, name: &'static str, kind: NumberKind, size: usize) -> Self {
        Self {
            data_type,
            name,
            kind,
            size,
        }
    }
}

/// Every type, in the order of the enum, so that a type is its own index here.
const TYPES: [TypeInfo; 14] = [
    TypeInfo::new(DataType::Bool, "bool", NumberKind::Bool, 1),
    TypeInfo::new(DataType::I8, "int8", NumberKind::Signed, 1),
    TypeInfo::new(DataType::I16, "int16", NumberKind::Signed, 2),
    TypeInfo::new(DataType::I32, "int32", NumberKind::Signed, 4),
    TypeInfo::new(DataType::I64, "int64", NumberKind::Signed, 8),
    TypeInfo::new(DataType::U8, "uint8", NumberKind::Unsigned, 1),
    TypeInfo::new(DataType::U16, "uint16", NumberKind::Unsigned, 2),
    TypeInfo::new(DataType::U32, "uint32", NumberKind::Unsigned, 4),
    TypeInfo::new(DataType::U64, "uint64", NumberKind::Unsigned, 8),
    TypeInfo::new(DataType::F16, "float16", NumberKind::Float, 2),
    TypeInfo::new(DataType::F32, "float32", NumberKind::Float, 4),
    TypeInfo::new(DataType::F64, "float64", NumberKind::Float, 8),
    TypeInfo::new(DataType::Complex64, "complex64", NumberKind::Complex, 8),
    TypeInfo::new(DataType::Complex128, "complex128", NumberKind::Complex, 16),
];

impl DataType {
    /// The name in NumPy and Zarr, such as `float32`.
    pub fn name(self) -> &'static str {
        TYPES[self as usize].name
    }

    /// What the type is, apart from its size.
    pub fn kind(self) -> NumberKind {
        TYPES[self as usize].kind
    }

    /// The size of an element in bytes.
    pub fn size(self) -> usize {
        TYPES[self as usize].size
    }

    /// The size of each number in an element, to which byte order and alignment apply.
    pub fn part_size(self) -> usize {
        if self.is_complex() {
            self.size() / 2
        } else {
            self.size()
        }
    }

    /// The [`Element`](crate::Element) that the type's memory is read as: `u8` for booleans, a float for complex
    /// numbers, and otherwise the type itself.
    pub fn part_type(self) -> Self {
        match self {
            Self::Bool => Self::U8,
            Self::Complex64 => Self::F32,
            Self::Complex128 => Self::F64,
            other => other,
        }
    }

    /// Whether it is a real floating-point type.
    pub fn is_float(self) -> bool {
        self.kind() == NumberKind::Float
    }

    /// Whether each element is a real and an imaginary part.
    pub fn is_complex(self) -> bool {
        self.kind() == NumberKind::Complex
    }

    /// The type with this [kind](Self::kind) and size in bytes, if there is one.
    pub fn from_kind(kind: NumberKind, size: usize) -> Option<Self> {
        let row = TYPES
            .iter()
            .find(|row| row.kind == kind && row.size == size)?;
        Some(row.data_type)
    }
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for DataType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let Some(row) = TYPES.iter().find(|row| row.name == name) else {
            let known = TYPES.map(|row| row.name).join(", ");
            bail!(Usage, "unknown data type {name:?}: use {known}");
        };
        Ok(row.data_type)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Endian, NumpyType};

    #[test]
    fn every_type_is_found_again_by_its_names() {
        for (index, row) in TYPES.iter().enumerate() {
            let data_type = row.data_type;
            assert_eq!(data_type as usize, index);
            assert_eq!(data_type.name().parse(), Ok(data_type));
            let parsed = DataType::from_numpy(&data_type.to_numpy());
            let endian = Endian::Little;
            assert_eq!(parsed, Some(NumpyType { data_type, endian }));
        }
    }
}
