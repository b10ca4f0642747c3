//! `numcodecs.delta`: each number less the one before it, through the whole chunk in stored order.
//!
//! - Specification: <https://numcodecs.readthedocs.io/en/stable/filter/delta.html>
//! - Aliases: none.
//! - Also read by: zarr-python.
//! - Written for: [`differences`](super::differences).
//!
//! ```json
//! {"name": "numcodecs.delta", "configuration": {"dtype": "<i4", "astype": "<i2"}}
//! ```
//!
//! The sums are NumPy's: they are taken in the type that both of the filter's are promoted to.

use std::sync::Arc;

use fieldpack_array::{DataType, Element, NumberKind, with_float};
use fieldpack_runtime::Result;
use serde_json::{Value, json};

use super::{
    differences::Differences,
    interface::{ChunkSpec, Definition, Filter, Parser},
    numbers::Types,
};
use crate::json::Extension;

pub(super) const DEFINITION: Definition = Definition {
    names: &["numcodecs.delta"],
    parser: Parser::Filter(parse),
    encodings: &[&Differences],
};

#[derive(Debug)]
pub(super) struct Delta {
    pub types: Types,
}

fn parse(codec: Extension, spec: &ChunkSpec) -> Result<Arc<dyn Filter>> {
    let types = Types::parse(codec, "dtype", "astype", spec)?;
    Ok(Arc::new(Delta { types }))
}

impl Filter for Delta {
    fn to_json(&self) -> Value {
        json!({"name": "numcodecs.delta", "configuration": {
            "dtype": self.types.decoded.to_numpy(),
            "astype": self.types.encoded.to_numpy(),
        }})
    }

    fn encoded_type(&self) -> DataType {
        self.types.encoded
    }

    fn decode(&self, encoded: &[u8], decoded: &mut [u8]) -> Result<()> {
        if let Some(precision) = float_for_sums(self.types) {
            // Adding to -0 changes no number, not even a zero's sign.
            let mut sum = -0.0;
            self.types.map_as_floats(encoded, decoded, |numbers| {
                sum = with_float!(precision, T => add_up_floats::<T>(sum, numbers));
            });
        } else {
            let mut sum = 0;
            self.types.map_as_integers(encoded, decoded, |numbers| {
                sum = add_up_integers(sum, numbers);
            });
        }
        Ok(())
    }
}

/// The type that NumPy promotes both types to, if that is a float.
fn float_for_sums(types: Types) -> Option<DataType> {
    let both = [types.decoded, types.encoded];
    let has_signed = both.iter().any(|side| side.kind() == NumberKind::Signed);
    // No integer holds both a `u64` and a negative number.
    let exceeds_integers = has_signed && both.contains(&DataType::U64);
    if types.are_integers() && !exceeds_integers {
        return None;
    }
    // An integer needs a float of twice its size.
    let float_size = |side: DataType| {
        if side.is_float() {
            side.size()
        } else {
            size_of::<f64>().min(2 * side.size())
        }
    };
    let size = float_size(types.decoded).max(float_size(types.encoded));
    DataType::from_kind(NumberKind::Float, size)
}

/// Replaces each number with the sum so far, which starts at `sum`. Returns the last.
fn add_up_integers(mut sum: i64, numbers: &mut [i64]) -> i64 {
    for number in numbers {
        sum = sum.wrapping_add(*number);
        *number = sum;
    }
    sum
}

/// As [`add_up_integers`], with each sum rounded to `T`.
fn add_up_floats<T: Element>(mut sum: f64, numbers: &mut [f64]) -> f64 {
    for number in numbers {
        sum = <T as Element>::from_f64(sum + *number).to_f64();
        *number = sum;
    }
    sum
}
