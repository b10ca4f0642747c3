//! Checks that what has no time axis is the same in all files that are joined.

use fieldpack_dataset::{ErrorLimits, Field, Record};
use fieldpack_runtime::Result;

const TILE_BYTES: usize = 4 << 20;

/// Whether two fields of one type and shape can stand for the same values. They may differ by what
/// stores have lost of either.
pub(super) fn have_same_values(field: &Field, other: &Field) -> Result<bool> {
    let limits = [limits_of(field), limits_of(other)];
    let absolute: f64 = limits.iter().map(|limit| limit.absolute).sum();
    let relative: f64 = limits.iter().map(|limit| limit.relative).sum();
    let is_lossy = absolute > 0.0 || relative > 0.0;
    let is_close = |(value, other): (f64, f64)| {
        // A relative limit counts from the original, which may be larger than both.
        let magnitude = value.abs().max(other.abs()) * (1.0 + 2.0 * relative);
        value.to_bits() == other.to_bits()
            || (value.is_nan() && other.is_nan())
            || (value - other).abs() <= absolute + relative * magnitude
    };

    for tile in field.tiles(TILE_BYTES)? {
        let values = field.read(&tile)?;
        let other_values = other.read(&tile)?;
        if values.bytes() == other_values.bytes() {
            continue;
        }
        if !is_lossy
            || !values
                .to_f64()
                .into_iter()
                .zip(other_values.to_f64())
                .all(is_close)
        {
            return Ok(false);
        }
    }
    Ok(true)
}

fn limits_of(field: &Field) -> ErrorLimits {
    let record = field.meaning.record.clone();
    record.unwrap_or_else(Record::lossless).limits()
}
