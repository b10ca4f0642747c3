//! The four element types, as values and as Rust types.

use std::fmt;

/// The element types of ZFP, in the order of their header codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScalarType {
    /// `i32`.
    I32,
    /// `i64`.
    I64,
    /// `f32`.
    F32,
    /// `f64`.
    F64,
}

impl ScalarType {
    /// Every type.
    pub const ALL: [Self; 4] = [Self::I32, Self::I64, Self::F32, Self::F64];

    /// The width of a value in bits.
    pub fn bits(self) -> u32 {
        match self {
            Self::I32 | Self::F32 => 32,
            Self::I64 | Self::F64 => 64,
        }
    }

    /// The width of the exponent that a block shares, which integers do not have.
    pub(crate) fn exponent_bits(self) -> u32 {
        match self {
            Self::I32 | Self::I64 => 0,
            Self::F32 => 8,
            Self::F64 => 11,
        }
    }
}

impl fmt::Display for ScalarType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::I32 => "i32",
            Self::I64 => "i64",
            Self::F32 => "f32",
            Self::F64 => "f64",
        })
    }
}

/// A Rust type that ZFP can store: `i32`, `i64`, `f32` or `f64`.
pub trait Scalar: bytemuck::Pod + Send + Sync + sealed::Sealed {
    /// The type's name in a stream.
    const TYPE: ScalarType;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! impl_scalar {
    ($($type:ty => $name:ident),+) => {$(
        impl sealed::Sealed for $type {}

        impl Scalar for $type {
            const TYPE: ScalarType = ScalarType::$name;
        }
    )+};
}
impl_scalar!(i32 => I32, i64 => I64, f32 => F32, f64 => F64);

/// Evaluates an expression with `$T` as the Rust type of a [`ScalarType`], as in
/// `with_scalar!(header.scalar(), T => print_values::<T>(&decoder))`.
#[macro_export]
macro_rules! with_scalar {
    ($scalar:expr, $T:ident => $body:expr) => {
        $crate::with_scalar!(@ $scalar, $T, $body, I32 i32, I64 i64, F32 f32, F64 f64)
    };
    (@ $scalar:expr, $T:ident, $body:expr, $($name:ident $type:ty),+) => {
        match $scalar {
            $($crate::ScalarType::$name => {
                type $T = $type;
                $body
            })+
        }
    };
}
