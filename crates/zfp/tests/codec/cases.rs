//! Random arrays and modes, shaped to reach the coders' corners.

use std::fmt::Debug;

use fastrand::Rng;
use fieldpack_zfp::{Mode, Params, Scalar, ScalarType, View};

pub trait Value: Scalar + zfp_rs::ZfpScalar + Debug {
    /// The powers of two that a value of size 1 can be scaled by.
    const SCALES: std::ops::Range<i32>;
    const KIND: ScalarType = <Self as Scalar>::TYPE;

    fn from_f64(value: f64) -> Self;
    fn is_finite(self) -> bool;
    /// Whether a lossy block of such values comes back from the oracle as zeros.
    fn is_lost_by_the_oracle(self) -> bool;

    fn from_bits(bits: u64) -> Self {
        bytemuck::pod_read_unaligned(&bits.to_le_bytes()[..size_of::<Self>()])
    }
}

macro_rules! values {
    ($($type:ty: $scales:expr),+) => {$(
        impl Value for $type {
            const SCALES: std::ops::Range<i32> = $scales;

            fn from_f64(value: f64) -> Self {
                value as Self
            }
            fn is_lost_by_the_oracle(self) -> bool {
                let least = match Self::KIND {
                    ScalarType::F32 => power_of_two(-120),
                    ScalarType::F64 => power_of_two(-1013),
                    _ => 0.0,
                };
                (self as f64).abs() < least
            }
            fn is_finite(self) -> bool {
                (self as f64).is_finite()
            }
        }
    )+};
}
values!(f32: -149..127, f64: -1074..1023, i32: 1..30, i64: 1..62);

pub struct Case<T> {
    pub seed: u64,
    pub rng: Rng,
    pub shape: Vec<usize>,
    pub mode: Mode,
    pub values: Vec<T>,
}

impl<T> Debug for Case<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "seed {}, {}, {:?}, {:?}",
            self.seed,
            std::any::type_name::<T>(),
            self.shape,
            self.mode
        )
    }
}

impl<T: Value> Case<T> {
    /// An array of roughly `size` values at most.
    pub fn new(seed: u64, size: usize) -> Self {
        let mut rng = Rng::with_seed(seed);
        let rank = 1 + seed as usize % 4;
        let side = (size as f64).powf(1.0 / rank as f64) as usize;
        let shortest = if size > 100_000 { side * 3 / 4 } else { 1 };
        let shape: Vec<usize> = (0..rank).map(|_| rng.usize(shortest..=side + 3)).collect();
        let scale = if rng.bool() {
            rng.i32(T::SCALES)
        } else {
            rng.i32(5..28)
        };
        let mode = random_mode(&mut rng, rank, scale);
        let mut values = random_values::<T>(&mut rng, &shape, scale);
        if !mode.params(rank).unwrap().is_reversible() {
            values
                .iter_mut()
                .filter(|value| !value.is_finite() || value.is_lost_by_the_oracle())
                .for_each(|value| *value = T::from_bits(0));
        }
        Self {
            seed,
            rng,
            shape,
            mode,
            values,
        }
    }

    pub fn view(&self) -> View<'_, T> {
        View::new(&self.values, &self.shape).unwrap()
    }

    #[track_caller]
    pub fn assert_same<U: bytemuck::Pod + Debug>(&self, what: &str, got: &[U], expected: &[U]) {
        let differs = |(a, b)| bytemuck::bytes_of::<U>(a) != bytemuck::bytes_of::<U>(b);
        if let Some(at) = got.iter().zip(expected).position(differs) {
            panic!(
                "{what} at {at} is {:?}, not {:?}: {self:?}",
                got[at], expected[at]
            );
        }
        assert_eq!(got.len(), expected.len(), "length of {what}: {self:?}");
    }
}

fn power_of_two(exponent: i32) -> f64 {
    2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2)
}

fn random_mode(rng: &mut Rng, rank: usize, scale: i32) -> Mode {
    let size = 1 << (2 * rank);
    match rng.u32(..6) {
        0 => Mode::Rate(12.0 / f64::from(size) + 64.0 * rng.f64().powi(3)),
        1 => Mode::Precision(rng.u32(1..=64)),
        2 | 3 => Mode::Accuracy(
            power_of_two(scale - rng.i32(-2..36)).min(f64::MAX / 2.0) * (1.0 + rng.f64()),
        ),
        4 => Mode::Reversible,
        _ => {
            let max_bits = if rng.bool() {
                16658
            } else {
                19 + rng.u32(..24 * size)
            };
            let min_bits = if rng.bool() {
                1
            } else {
                rng.u32(1..=max_bits.min(20 * size))
            };
            let min_exponent = if rng.u32(..3) == 0 {
                -1075
            } else {
                (scale - rng.i32(0..60)).max(-1074)
            };
            Mode::Expert(Params {
                min_bits,
                max_bits,
                max_precision: rng.u32(1..=64),
                min_exponent,
            })
        }
    }
}

fn random_values<T: Value>(rng: &mut Rng, shape: &[usize], scale: i32) -> Vec<T> {
    let (kind, noise) = (rng.u32(..9), power_of_two(-rng.i32(1..30)));
    let waves: Vec<f64> = shape.iter().map(|_| rng.f64() * 0.4).collect();
    let value = |index: usize| {
        let (mut rest, mut phase, mut parity) = (index, 0.0, 0);
        for (length, wave) in shape.iter().zip(&waves).rev() {
            (phase, parity, rest) = (
                phase + wave * (rest % length) as f64,
                parity + rest % length,
                rest / length,
            );
        }
        let smooth = phase.sin() * 0.5 + (rng.f64() - 0.5) * noise;
        let unit = match kind {
            0 => return T::from_bits(rng.u64(..)),
            1 => rng.f64() * 2.0 - 1.0,
            2 => smooth.max(0.3) - 0.3,
            3 => f64::from(u8::from(rng.u32(..200) == 0)),
            4 => 0.5 + smooth * noise,
            5 => (if parity % 2 == 0 { 0.5 } else { -0.5 }) + smooth * noise,
            6 => smooth * power_of_two((20.0 * ((phase * 0.3).cos() - 1.0)) as i32),
            7 => (smooth * 64.0).round() / 64.0,
            _ => smooth,
        };
        T::from_f64(unit * power_of_two(scale))
    };
    (0..shape.iter().product()).map(value).collect()
}

/// Where each element of a dense array goes in a buffer with shuffled, spread and reversed axes.
pub struct Scatter {
    pub offset: usize,
    pub strides: Vec<isize>,
    pub places: Vec<usize>,
    pub length: usize,
}

impl Scatter {
    pub fn new(rng: &mut Rng, shape: &[usize]) -> Self {
        let mut axes: Vec<usize> = (0..shape.len()).rev().collect();
        if rng.bool() {
            rng.shuffle(&mut axes);
        }
        let (mut offset, mut strides, mut length) = (0, vec![0; shape.len()], rng.usize(1..3));
        for axis in axes {
            let reversed = rng.u32(..4) == 0;
            strides[axis] = if reversed {
                -(length as isize)
            } else {
                length as isize
            };
            offset += if reversed {
                length * (shape[axis] - 1)
            } else {
                0
            };
            length = length * shape[axis] + rng.usize(..3);
        }
        Self {
            offset,
            places: places(offset, shape, &strides),
            strides,
            length,
        }
    }
}

pub fn places(offset: usize, shape: &[usize], strides: &[isize]) -> Vec<usize> {
    shape
        .iter()
        .zip(strides)
        .fold(vec![offset], |outer, (&length, &stride)| {
            let line = |start: usize| {
                (0..length as isize).map(move |at| start.wrapping_add_signed(at * stride))
            };
            outer.into_iter().flat_map(line).collect()
        })
}
