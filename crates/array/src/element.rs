//! The Rust types of elements, and the macros that pick one for a [`DataType`] at run time.

use std::fmt;

use fieldpack_runtime::{Result, ensure};
use half::{f16, slice::HalfFloatSliceExt};

use crate::DataType;

/// A Rust number that arrays can hold.
pub trait Element: bytemuck::Pod + PartialOrd + fmt::Debug + fmt::Display + Send + Sync {
    /// This type as a value at run time.
    const TYPE: DataType;

    /// The nearest `f64`.
    fn to_f64(self) -> f64;

    /// The nearest float, or for integers the value cut towards zero and clamped.
    fn from_f64(value: f64) -> Self;

    /// Fills `narrowed` with [`Element::from_f64`] of equally many `values`.
    fn convert_from_f64(values: &[f64], narrowed: &mut [Self]) {
        for (narrowed, &value) in narrowed.iter_mut().zip(values) {
            *narrowed = Self::from_f64(value);
        }
    }
}

macro_rules! impl_element {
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
impl_element!(i8 => I8, i16 => I16, i32 => I32, i64 => I64, f32 => F32);
impl_element!(u8 => U8, u16 => U16, u32 => U32, u64 => U64, f64 => F64);

impl Element for f16 {
    const TYPE: DataType = DataType::F16;

    fn to_f64(self) -> f64 {
        self.into()
    }

    fn from_f64(value: f64) -> Self {
        Self::from_f64(value)
    }

    /// The library looks for the processor's instruction once for the slice.
    fn convert_from_f64(values: &[f64], narrowed: &mut [Self]) {
        narrowed.convert_from_f64_slice(values);
    }
}

/// Evaluates an expression with `$T` as the [`Element`] for a [`DataType`]. Booleans count as `u8`,
/// and complex numbers as their parts.
///
/// The expression is compiled once for each type. It reads best as one call to a generic function.
///
/// ```
/// use fieldpack_array::{Array, Element, with_element};
///
/// fn sum<T: Element>(values: &[T]) -> f64 {
///     values.iter().map(|value| value.to_f64()).sum()
/// }
///
/// let array = Array::vector(&[1u16, 2, 3]);
/// assert_eq!(with_element!(array.data_type(), T => sum::<T>(array.values())), 6.0);
/// ```
#[macro_export]
macro_rules! with_element {
    ($data_type:expr, $T:ident => $body:expr) => {
        $crate::with_element!(@arms $data_type, $T, $body,
            I8 => i8,
            I16 => i16,
            I32 => i32,
            I64 => i64,
            U8 | Bool => u8,
            U16 => u16,
            U32 => u32,
            U64 => u64,
            F16 => $crate::f16,
            F32 | Complex64 => f32,
            F64 | Complex128 => f64
        )
    };
    (@arms $data_type:expr, $T:ident, $body:expr, $($($name:ident)|+ => $type:ty),+) => {
        match $data_type {
            $($($crate::DataType::$name)|+ => {
                type $T = $type;
                $body
            })+
        }
    };
}

/// As [`with_element!`], for a type that is known to be a float. The expression is compiled only
/// for the three floats, and the choice goes by size alone.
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
        $crate::with_element_size!(@arms $data_type, $SIZE, $body, 1, 2, 4, 8)
    };
    (@arms $data_type:expr, $SIZE:ident, $body:expr, $($size:literal),+) => {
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

/// What a type needs its [`Element`] for.
impl DataType {
    /// Refuses to read the type's memory as `T`, unless that is its [part type](Self::part_type).
    pub fn expect_element<T: Element>(self) -> Result<()> {
        ensure!(
            self.part_type() == T::TYPE,
            Usage,
            "the values are {self}, not {}",
            T::TYPE
        );
        Ok(())
    }

    /// For a float type, its value that is nearest to `value`.
    pub fn nearest_float(self, value: f64) -> f64 {
        crate::with_float!(self, T => nearest::<T>(value))
    }

    /// For a float type, the bytes of its value that is nearest to `value`.
    pub fn float_bytes(self, value: f64) -> Vec<u8> {
        crate::with_float!(self, T => bytes_of_nearest::<T>(value))
    }
}

fn nearest<T: Element>(value: f64) -> f64 {
    T::from_f64(value).to_f64()
}

fn bytes_of_nearest<T: Element>(value: f64) -> Vec<u8> {
    bytemuck::bytes_of(&T::from_f64(value)).to_vec()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_macros_agree_with_the_table_of_types() {
        let names = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 \
                     float32 float64 complex64 complex128";
        for name in names.split(' ') {
            let data_type: DataType = name.parse().unwrap();
            assert_eq!(
                with_element!(data_type, T => T::TYPE),
                data_type.part_type()
            );
            assert_eq!(
                with_element!(data_type, T => size_of::<T>()),
                data_type.part_size()
            );
            assert_eq!(
                with_element_size!(data_type, SIZE => SIZE),
                data_type.size()
            );
            if data_type.is_float() {
                assert_eq!(with_float!(data_type, T => T::TYPE), data_type);
            }
        }
    }

    #[test]
    fn the_nearest_float_depends_on_the_type() {
        assert_eq!(DataType::F16.nearest_float(2049.5), 2050.0);
        assert_eq!(DataType::F32.nearest_float(0.1), f64::from(0.1f32));
        assert_eq!(DataType::F64.nearest_float(0.1), 0.1);
        assert_eq!(DataType::F16.float_bytes(1.0), [0x00, 0x3c]);
    }
}
