//! Fields and options that the unit tests share.

use fastrand::Rng;
use fieldpack_array::{Array, Element};
use fieldpack_dataset::Field;

use crate::{Plan, TextureOptions};

pub(crate) fn field_of<T: Element>(values: &[T], shape: &[usize]) -> Field {
    Field::from_array("test", Array::of(values, shape).unwrap())
}

pub(crate) fn zeros(shape: &[usize]) -> Field {
    field_of(&vec![0f32; shape.iter().product()], shape)
}

/// Uniform random values from -1 to 1.
pub(crate) fn noise(rng: &mut Rng, count: usize) -> Vec<f64> {
    (0..count).map(|_| 2.0 * rng.f64() - 1.0).collect()
}

pub(crate) fn in_format(name: &str) -> TextureOptions {
    TextureOptions {
        format: Some(name.parse().unwrap()),
        ..TextureOptions::default()
    }
}

/// The plan for options that leave no choice of format.
pub(crate) fn only_plan(field: &Field, options: &TextureOptions) -> Plan {
    let mut plans = options.plans(field).unwrap();
    assert_eq!(plans.len(), 1);
    plans.remove(0)
}
