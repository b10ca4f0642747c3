//! The types of elements, and their byte order in files.

use std::{fmt, str::FromStr};

use fieldpack_runtime::{Error, error};
use half::f16;

/// The type of an array's elements. A complex number is two floats, the real part first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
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

    /// Its letter in a NumPy type string.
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

/// Each type in the enum's order, with its name, its kind, and its size.
const TYPES: [(DataType, &str, NumberKind, usize); 14] = [
    (DataType::Bool, "bool", NumberKind::Bool, 1),
    (DataType::I8, "int8", NumberKind::Signed, 1),
    (DataType::I16, "int16", NumberKind::Signed, 2),
    (DataType::I32, "int32", NumberKind::Signed, 4),
    (DataType::I64, "int64", NumberKind::Signed, 8),
    (DataType::U8, "uint8", NumberKind::Unsigned, 1),
    (DataType::U16, "uint16", NumberKind::Unsigned, 2),
    (DataType::U32, "uint32", NumberKind::Unsigned, 4),
    (DataType::U64, "uint64", NumberKind::Unsigned, 8),
    (DataType::F16, "float16", NumberKind::Float, 2),
    (DataType::F32, "float32", NumberKind::Float, 4),
    (DataType::F64, "float64", NumberKind::Float, 8),
    (DataType::Complex64, "complex64", NumberKind::Complex, 8),
    (DataType::Complex128, "complex128", NumberKind::Complex, 16),
];

impl DataType {
    /// The name in NumPy and Zarr, such as `float32`.
    pub fn name(self) -> &'static str {
        TYPES[self as usize].1
    }

    /// What it is, apart from its size.
    pub fn kind(self) -> NumberKind {
        TYPES[self as usize].2
    }

    /// The size of an element in bytes.
    pub fn size(self) -> usize {
        TYPES[self as usize].3
    }

    /// The size of each number in an element, to which byte order and alignment apply.
    pub fn part_size(self) -> usize {
        if self.is_complex() {
            self.size() / 2
        } else {
            self.size()
        }
    }

    /// The [`Element`] that its memory is read as: `u8` for booleans, and a float for complex numbers.
    pub fn part_type(self) -> Self {
        match self {
            Self::Bool => Self::U8,
            Self::Complex64 => Self::F32,
            Self::Complex128 => Self::F64,
            other => other,
        }
    }

    /// Refuses to have its memory read as `T`, unless that is its [part type](Self::part_type).
    pub fn expect_element<T: Element>(self) -> Result<(), Error> {
        fieldpack_runtime::ensure!(
            self.part_type() == T::TYPE,
            Usage,
            "the values are {self}, not {}",
            T::TYPE
        );
        Ok(())
    }

    /// Whether it is a real floating-point type.
    pub fn is_float(self) -> bool {
        self.kind() == NumberKind::Float
    }

    /// Whether each element is a real and an imaginary part.
    pub fn is_complex(self) -> bool {
        self.kind() == NumberKind::Complex
    }

    /// For a float type, its value that is nearest to `value`.
    pub fn nearest_float(self, value: f64) -> f64 {
        crate::with_float!(self, T => Element::to_f64(<T as Element>::from_f64(value)))
    }

    /// For a float type, the bytes of its value that is nearest to `value`.
    pub fn float_bytes(self, value: f64) -> Vec<u8> {
        crate::with_float!(self, T => bytemuck::bytes_of(&<T as Element>::from_f64(value)).to_vec())
    }

    /// The type with this [kind](Self::kind) and size.
    pub fn from_kind(kind: NumberKind, size: usize) -> Option<Self> {
        TYPES
            .iter()
            .find(|entry| (entry.2, entry.3) == (kind, size))
            .map(|entry| entry.0)
    }

    /// Reads a NumPy type string such as `>f4`.
    pub fn from_numpy(code: &str) -> Option<(Self, Endian)> {
        let endian = if code.starts_with('>') {
            Endian::Big
        } else {
            Endian::Little
        };
        let mut letters = code.trim_start_matches(['<', '>', '|', '=']).chars();
        Some((
            Self::from_kind(
                NumberKind::from_letter(letters.next()?)?,
                letters.as_str().parse().ok()?,
            )?,
            endian,
        ))
    }

    /// The little-endian NumPy type string.
    pub fn to_numpy(self) -> String {
        format!(
            "{}{}{}",
            if self.size() == 1 { '|' } else { '<' },
            self.kind().letter(),
            self.size()
        )
    }
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for DataType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        TYPES
            .iter()
            .find(|entry| entry.1 == name)
            .map(|entry| entry.0)
            .ok_or_else(|| {
                error!(
                    Usage,
                    "unknown data type {name:?}: use {}",
                    TYPES.map(|entry| entry.1).join(", ")
                )
            })
    }
}

/// The byte order of stored numbers. In memory they are always little-endian.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Endian {
    #[default]
    Little,
    Big,
}

impl Endian {
    /// Converts elements between this byte order and that of memory, in either direction.
    pub fn convert(self, data_type: DataType, bytes: &mut [u8]) {
        fn reverse_each<const SIZE: usize>(bytes: &mut [u8]) {
            bytes
                .as_chunks_mut::<SIZE>()
                .0
                .iter_mut()
                .for_each(|part| part.reverse());
        }
        match (self, data_type.part_size()) {
            (Self::Big, 2) => reverse_each::<2>(bytes),
            (Self::Big, 4) => reverse_each::<4>(bytes),
            (Self::Big, 8) => reverse_each::<8>(bytes),
            _ => {}
        }
    }

    /// `little` or `big`.
    pub fn name(self) -> &'static str {
        if self == Self::Big { "big" } else { "little" }
    }
}

impl FromStr for Endian {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let known = [Self::Little, Self::Big]
            .into_iter()
            .find(|endian| endian.name() == name);
        known.ok_or_else(|| error!(Usage, "unknown byte order {name:?}: use little or big"))
    }
}

/// A Rust number that arrays can hold.
pub trait Element: bytemuck::Pod + PartialOrd + fmt::Debug + fmt::Display + Send + Sync {
    /// Its type at run time.
    const TYPE: DataType;

    /// The nearest `f64`.
    fn to_f64(self) -> f64;
    /// The nearest float, or for integers the value cut towards zero and clamped.
    fn from_f64(value: f64) -> Self;
}

macro_rules! elements {
    ($($type:ty => $name:ident),+) => {$(
        impl Element for $type {
            const TYPE: DataType = DataType::$name;

            #[inline]
            fn to_f64(self) -> f64 {
                self as f64
            }
            #[inline]
            fn from_f64(value: f64) -> Self {
                value as Self
            }
        }
    )+};
}
elements!(i8 => I8, i16 => I16, i32 => I32, i64 => I64, f32 => F32);
elements!(u8 => U8, u16 => U16, u32 => U32, u64 => U64, f64 => F64);

impl Element for f16 {
    const TYPE: DataType = DataType::F16;

    fn to_f64(self) -> f64 {
        self.into()
    }
    fn from_f64(value: f64) -> Self {
        Self::from_f64(value)
    }
}

/// Evaluates an expression with `$T` as the [`Element`] for a [`DataType`]. Booleans count as `u8`,
/// and complex numbers as their parts.
#[macro_export]
macro_rules! with_element {
    ($data_type:expr, $T:ident => $body:expr) => {
        $crate::with_element!(@ $data_type, $T, $body, Bool | U8 => u8, U16 => u16, U32 => u32,
            U64 => u64, I8 => i8, I16 => i16, I32 => i32, I64 => i64, F16 => $crate::f16,
            F32 | Complex64 => f32, F64 | Complex128 => f64)
    };
    (@ $data_type:expr, $T:ident, $body:expr, $($($name:ident)|+ => $type:ty),+) => {
        match $data_type {
            $($($crate::DataType::$name)|+ => {
                type $T = $type;
                $body
            })+
        }
    };
}

/// As [`with_element`], for a type that is known to be a float.
#[macro_export]
macro_rules! with_float {
    ($data_type:expr, $T:ident => $body:expr) => {
        match $data_type.part_size() {
            2 => {
                type $T = $crate::f16;
                $body
            }
            4 => {
                type $T = f32;
                $body
            }
            _ => {
                type $T = f64;
                $body
            }
        }
    };
}

/// Evaluates an expression with the constant `$SIZE` as the size of a [`DataType`], for code that
/// moves elements without looking at them.
#[macro_export]
macro_rules! with_element_size {
    ($data_type:expr, $SIZE:ident => $body:expr) => {
        $crate::with_element_size!(@ $data_type, $SIZE, $body, 1, 2, 4, 8)
    };
    (@ $data_type:expr, $SIZE:ident, $body:expr, $($size:literal),+) => {
        match $data_type.size() {
            $($size => {
                const $SIZE: usize = $size;
                $body
            })+
            _ => {
                const $SIZE: usize = 16;
                $body
            }
        }
    };
}
