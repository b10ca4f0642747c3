//! An encoder for signed BC6H, which no library gets right.
//!
//! A block holds the two *endpoints* of a line through colour space, and for each texel the index
//! of one of 16 colours on that line. The format interpolates a half's bits, read as sign and
//! magnitude, so those are the coordinates of colour space here.
//!
//! The line is the principal axis of the block's colours. The four modes that have a single line
//! are all tried, and the best is kept. They trade the precision of the first endpoint against how
//! far from it the second can be.

use glam::Vec3;
use half::f16;

use crate::Texel;

const MODE_CODE_BITS: u32 = 5;
/// The bits of the first endpoint that follow the mode's code. Any more come later.
const LOW_ENDPOINT_BITS: u32 = 10;
/// The decoder widens endpoints to this many bits before it interpolates.
const WIDE_BITS: u32 = 16;
const INDEX_BITS: u32 = 4;
/// The weight of the second endpoint for each index, in 64ths.
const WEIGHTS: [i32; 1 << INDEX_BITS] =
    [0, 4, 9, 13, 17, 21, 26, 30, 34, 38, 43, 47, 51, 55, 60, 64];
/// The steps of power iteration that find the principal axis.
const AXIS_ITERATIONS: usize = 4;

#[derive(Clone, Copy)]
struct Mode {
    code: i32,
    /// The precision of the endpoints.
    endpoint_bits: u32,
    /// The width of the second endpoint's field. If that is narrower than an endpoint, it holds the
    /// difference from the first.
    second_bits: u32,
}

#[rustfmt::skip]
const MODES: [Mode; 4] = [
    Mode { code: 0b00011, endpoint_bits: 10, second_bits: 10 },
    Mode { code: 0b00111, endpoint_bits: 11, second_bits: 9 },
    Mode { code: 0b01011, endpoint_bits: 12, second_bits: 8 },
    Mode { code: 0b01111, endpoint_bits: 16, second_bits: 4 },
];

pub(super) fn encode(texels: &[Texel; 16]) -> [u8; 16] {
    let colours = texels.map(|[red, green, blue, _]| Vec3::from([red, green, blue].map(half_bits)));
    let line = Line::through(&colours);
    let attempts = MODES.into_iter().map(|mode| mode.encode(&colours, line));
    let best = attempts.min_by(|left, right| left.squared_error.total_cmp(&right.squared_error));
    best.unwrap_or_default().bits.to_le_bytes()
}

/// The bits of the nearest half's magnitude, with its sign.
fn half_bits(value: f64) -> f32 {
    f32::from(f16::from_f64(value.abs()).to_bits()).copysign(value as f32)
}

#[derive(Clone, Copy)]
struct Line {
    first: Vec3,
    second: Vec3,
}

impl Line {
    /// The part of their principal axis that the colours span.
    fn through(colours: &[Vec3; 16]) -> Self {
        let mean = colours.iter().sum::<Vec3>() / colours.len() as f32;
        let centred = colours.map(|colour| colour - mean);
        let axis = principal_axis(&centred);
        let distances = centred.map(|colour| colour.dot(axis));
        let min = distances.into_iter().fold(0.0, f32::min);
        let max = distances.into_iter().fold(0.0, f32::max);
        let low_end = mean + min * axis;
        let high_end = mean + max * axis;
        // The first texel's index has no top bit, so the line starts at the end nearer to it.
        if distances[0] - min <= max - distances[0] {
            Self {
                first: low_end,
                second: high_end,
            }
        } else {
            Self {
                first: high_end,
                second: low_end,
            }
        }
    }
}

/// The direction in which colours around zero vary most, by power iteration from the farthest.
fn principal_axis(colours: &[Vec3; 16]) -> Vec3 {
    let by_length =
        |left: &Vec3, right: &Vec3| left.length_squared().total_cmp(&right.length_squared());
    let mut axis = colours
        .iter()
        .copied()
        .max_by(by_length)
        .unwrap_or_default();
    for _ in 0..AXIS_ITERATIONS {
        axis = colours
            .iter()
            .map(|&colour| colour * colour.dot(axis))
            .sum();
        axis /= axis.length().max(f32::MIN_POSITIVE);
    }
    axis
}

/// A block that is being written from its lowest bit up, and its error so far.
#[derive(Default)]
struct Attempt {
    bits: u128,
    length: u32,
    squared_error: f32,
}

impl Attempt {
    /// Appends the low `width` bits of `value`.
    fn put(&mut self, value: i32, width: u32) {
        self.bits |= (value as u128 & ((1 << width) - 1)) << self.length;
        self.length += width;
    }

    /// Appends the index of the palette's nearest colour, among those that `width` bits can name.
    fn put_nearest(&mut self, colour: Vec3, palette: &[Vec3], width: u32) {
        let mut nearest = 0;
        let mut least_error = f32::INFINITY;
        for (index, candidate) in palette[..1 << width].iter().enumerate() {
            let error = candidate.distance_squared(colour);
            if error < least_error {
                nearest = index;
                least_error = error;
            }
        }
        self.put(nearest as i32, width);
        self.squared_error += least_error;
    }
}

/// One channel's two endpoints, as a mode holds them.
#[derive(Clone, Copy)]
struct Endpoints {
    first: i32,
    second: i32,
    /// What is written for the second: itself, or its difference from the first.
    second_field: i32,
}

impl Mode {
    fn encode(self, colours: &[Vec3; 16], line: Line) -> Attempt {
        let channels =
            [0, 1, 2].map(|channel| self.endpoints(line.first[channel], line.second[channel]));
        let palette =
            WEIGHTS.map(|weight| Vec3::from(channels.map(|ends| self.interpolate(ends, weight))));

        let mut block = Attempt::default();
        block.put(self.code, MODE_CODE_BITS);
        for ends in channels {
            block.put(ends.first, LOW_ENDPOINT_BITS);
        }
        for ends in channels {
            block.put(ends.second_field, self.second_bits);
            // The rest of the first endpoint follows, from its top bit down.
            for bit in (LOW_ENDPOINT_BITS..self.endpoint_bits).rev() {
                block.put(ends.first >> bit, 1);
            }
        }
        block.put_nearest(colours[0], &palette, INDEX_BITS - 1);
        for &colour in &colours[1..] {
            block.put_nearest(colour, &palette, INDEX_BITS);
        }
        debug_assert_eq!(block.length, u128::BITS);
        block
    }

    /// Quantises one channel of a line. A second endpoint that is out of reach is pulled in.
    fn endpoints(self, first: f32, second: f32) -> Endpoints {
        let first = self.quantise(first);
        let base = if self.second_bits == self.endpoint_bits {
            0
        } else {
            first
        };
        let limit = (1 << (self.second_bits - 1)) - 1;
        let second_field = (self.quantise(second) - base).clamp(-limit, limit);
        Endpoints {
            first,
            second: base + second_field,
            second_field,
        }
    }

    /// The endpoint that decodes nearest to `value`.
    fn quantise(self, value: f32) -> i32 {
        // This undoes the scaling in `interpolate`.
        let wide = value * 32.0 / 31.0;
        let guess = (wide / (1 << (WIDE_BITS - self.endpoint_bits)) as f32) as i32;
        let error = |&endpoint: &i32| (self.widen(endpoint) as f32 - wide).abs() as u32;
        let best = (guess - 1..=guess + 1).min_by_key(error).unwrap_or(0);
        // The decoder saturates the largest magnitude, which `widen` does not follow.
        let limit = (1 << (self.endpoint_bits - 1)) - 2;
        best.clamp(-limit, limit)
    }

    /// An endpoint at 16 bits: the middle of the values that it stands for.
    fn widen(self, endpoint: i32) -> i32 {
        if self.endpoint_bits == WIDE_BITS || endpoint == 0 {
            return endpoint;
        }
        let magnitude = ((endpoint.abs() << 15) + (1 << 14)) >> (self.endpoint_bits - 1);
        endpoint.signum() * magnitude
    }

    /// What the decoder gives for a weight. It scales by 31/32, which keeps the half finite.
    fn interpolate(self, ends: Endpoints, weight: i32) -> f32 {
        let first = self.widen(ends.first);
        let second = self.widen(ends.second);
        let mixed = (first * (64 - weight) + second * weight + 32) >> 6;
        (mixed.signum() * ((mixed.abs() * 31) >> 5)) as f32
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    /// Decodes a block with `bcdec_rs`.
    fn decoded(bytes: [u8; 16]) -> [Vec3; 16] {
        let mut colours = [[0f32; 3]; 16];
        bcdec_rs::bc6h_float(&bytes, colours.as_flattened_mut(), 12, true);
        colours.map(|colour| Vec3::from(colour.map(|channel| half_bits(channel.into()))))
    }

    fn random_colour(rng: &mut Rng, limit: i32) -> Vec3 {
        Vec3::from([(); 3].map(|()| rng.i32(-limit..=limit) as f32))
    }

    #[test]
    fn each_mode_predicts_the_error_of_an_independent_decoder() {
        let mut rng = Rng::with_seed(1);
        for _ in 0..200 {
            let centre = random_colour(&mut rng, 20_000);
            let spread = 1 << rng.u32(..13);
            let colours = [(); 16].map(|()| centre + random_colour(&mut rng, spread));
            for mode in MODES {
                let attempt = mode.encode(&colours, Line::through(&colours));
                let pairs = decoded(attempt.bits.to_le_bytes()).into_iter().zip(colours);
                let error: f32 = pairs
                    .map(|(found, wanted)| found.distance_squared(wanted))
                    .sum();
                assert_eq!(attempt.squared_error, error, "mode {:05b}", mode.code);
            }
        }
    }

    #[test]
    fn a_line_through_zero_is_kept_to_a_fraction_of_a_step() {
        const STEP: f32 = 200.0;
        let colours: [Vec3; 16] =
            std::array::from_fn(|texel| (texel as f32 - 7.0) * STEP * Vec3::new(1.0, -1.0, 0.5));
        // Small halves are their bits times 2⁻²⁴.
        let texels =
            colours.map(|colour| (colour / 2f32.powi(24)).extend(0.0).as_dvec4().to_array());
        for (found, wanted) in decoded(encode(&texels)).into_iter().zip(colours) {
            assert!(
                found.abs_diff_eq(wanted, STEP / 3.0),
                "{found} for {wanted}"
            );
        }
    }
}
