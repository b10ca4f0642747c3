//! An encoder for signed BC6H, which no library gets right.
//!
//! It works on a half's bits read as sign and magnitude, which is what the format interpolates. The
//! four modes with one line through colour space are tried. They trade the precision of its first
//! end against the reach of the second.

use half::f16;

use crate::Texel;

/// Each mode's code, the bits of its first end, and those of the second or of the difference.
const MODES: [(u128, u32, u32); 4] = [
    (0b00011, 10, 10),
    (0b00111, 11, 9),
    (0b01011, 12, 8),
    (0b01111, 16, 4),
];
const WEIGHTS: [i32; 16] = [0, 4, 9, 13, 17, 21, 26, 30, 34, 38, 43, 47, 51, 55, 60, 64];

type Colour = [f32; 3];

fn dot(a: Colour, b: Colour) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn minus(a: Colour, b: Colour) -> Colour {
    [0, 1, 2].map(|own| a[own] - b[own])
}

/// The ends of the colours' principal axis, the one nearer to the first colour first.
fn line(colours: &[Colour; 16]) -> [Colour; 2] {
    let mean = [0, 1, 2].map(|own| colours.iter().map(|colour| colour[own]).sum::<f32>() / 16.0);
    let centred = colours.map(|colour| minus(colour, mean));
    let mut axis = centred
        .into_iter()
        .max_by(|a, b| dot(*a, *a).total_cmp(&dot(*b, *b)))
        .unwrap_or_default();
    for _ in 0..4 {
        axis = [0, 1, 2].map(|own| {
            centred
                .iter()
                .map(|&colour| colour[own] * dot(colour, axis))
                .sum()
        });
        let length = dot(axis, axis).sqrt().max(f32::MIN_POSITIVE);
        axis = axis.map(|part| part / length);
    }
    let along = centred.map(|colour| dot(colour, axis));
    let (min, max) = along
        .iter()
        .fold((0f32, 0f32), |(min, max), &at| (min.min(at), max.max(at)));
    let ends = if along[0] - min <= max - along[0] {
        [min, max]
    } else {
        [max, min]
    };
    ends.map(|at| [0, 1, 2].map(|own| mean[own] + at * axis[own]))
}

/// The format widens an end to 16 bits, and scales what it interpolates by 31/32.
fn widen(end: i32, bits: u32) -> i32 {
    if bits == 16 || end == 0 {
        end
    } else {
        end.signum() * (((end.abs() << 15) + 0x4000) >> (bits - 1))
    }
}

fn narrow(value: f32, bits: u32) -> i32 {
    let (wide, limit) = (value * 32.0 / 31.0, (1 << (bits - 1)) - 2);
    let near = (wide / (1 << (16 - bits)) as f32) as i32;
    let miss = |end: &i32| (widen(*end, bits) as f32 - wide).abs() as u32;
    (near - 1..=near + 1)
        .min_by_key(miss)
        .unwrap_or(0)
        .clamp(-limit, limit)
}

/// The block in one mode, and its squared error.
fn attempt(
    colours: &[Colour; 16],
    [from, to]: [Colour; 2],
    (code, bits, second_bits): (u128, u32, u32),
) -> (f32, u128) {
    let (first, reach) = (
        from.map(|value| narrow(value, bits)),
        (1 << (second_bits - 1)) - 1,
    );
    let base = if bits == second_bits { [0; 3] } else { first };
    let second = [0, 1, 2].map(|own| (narrow(to[own], bits) - base[own]).clamp(-reach, reach));
    let palette = WEIGHTS.map(|weight| {
        [0, 1, 2].map(|own| {
            let [a, b] = [first[own], base[own] + second[own]].map(|end| widen(end, bits));
            let mixed = (a * (64 - weight) + b * weight + 32) >> 6;
            (mixed.signum() * ((mixed.abs() * 31) >> 5)) as f32
        })
    });
    let (mut block, mut used, mut error) = (code, 5, 0.0);
    let mut put = |value: i32, width: u32| {
        block |= (value as u128 & ((1 << width) - 1)) << used;
        used += width;
    };
    first.iter().for_each(|&end| put(end, 10));
    for own in 0..3 {
        put(second[own], second_bits);
        // The rest of the first end follows, from its top bit down.
        (10..bits).rev().for_each(|bit| put(first[own] >> bit, 1));
    }
    for (at, &colour) in colours.iter().enumerate() {
        // The first index lacks its top bit.
        let width = if at == 0 { 3 } else { 4 };
        let misses = palette[..1 << width]
            .iter()
            .map(|&own| dot(minus(own, colour), minus(own, colour)));
        let (miss, index) = misses
            .zip(0..)
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .unwrap_or_default();
        put(index, width);
        error += miss;
    }
    (error, block)
}

pub(super) fn encode(texels: &[Texel; 16]) -> [u8; 16] {
    let ordinal =
        |value: f64| f32::from(f16::from_f64(value.abs()).to_bits()).copysign(value as f32);
    let colours = texels.map(|texel| [0, 1, 2].map(|own| ordinal(texel[own])));
    let ends = line(&colours);
    let best = MODES
        .into_iter()
        .map(|mode| attempt(&colours, ends, mode))
        .min_by(|a, b| a.0.total_cmp(&b.0));
    best.unwrap_or_default().1.to_le_bytes()
}
