//! Random inputs for the property tests, with all that a bound must be careful of.

use fastrand::Rng;
use fieldpack_array::{Array, DataType, Element, with_float};
use fieldpack_dataset::{ValidRange, markers::Ordinary};

/// Many values round to this, since it has few bits.
const MARKER: f64 = -96.0;

/// One marker, and half the time a valid range whose limits rounding would cross.
pub(crate) fn awkward_ordinary(random: &mut Rng) -> Ordinary {
    let mut ordinary = Ordinary::all_but(&[MARKER]);
    if random.bool() {
        ordinary.valid_range = ValidRange {
            min: -97.5,
            max: 41.125,
        };
    }
    ordinary
}

/// Floats of a random type, and up to three blocks of them. A tenth are special values, four tenths
/// are moderate, and the others are any bits at all.
pub(crate) fn awkward_values(random: &mut Rng) -> Array {
    let types = [DataType::F16, DataType::F32, DataType::F64];
    let data_type = random.choice(types).unwrap();
    let mut values = Array::zeros(data_type, &[random.usize(1..1500)]).unwrap();
    random.fill(values.bytes_mut());
    with_float!(data_type, T => replace_half::<T>(values.values_mut(), random));
    values
}

fn replace_half<T: Element>(values: &mut [T], random: &mut Rng) {
    let specials = [MARKER, MARKER * 1.0005, 0.0, -0.0, f64::INFINITY, f64::NAN];
    for value in values {
        match random.u8(..10) {
            0 => *value = T::from_f64(random.choice(specials).unwrap()),
            1..5 => *value = T::from_f64(200.0 * random.f64() - 100.0),
            _ => {}
        }
    }
}
