//! ZFP, written plainly: one block at a time, and one bit at a time. **Read this file first.**
//!
//! It is far too slow to use, and is compiled only for the tests, which compare each stage of the
//! SIMD kernels with it. Its functions have the names of LLNL's, so that the two can be read side
//! by side. `docs/internals/zfp-codec.md` follows one block through them.
//!
//! An array of rank `d` is cut into *blocks* of 4^d values ([`array`] does that), and each block
//! is coded alone:
//!
//! | Step | Encoding | Decoding |
//! |---|---|---|
//! | Floats become integers that share one exponent | [`fwd_cast`] | [`inv_cast`] |
//! | Integers become *coefficients*, one for each frequency | [`fwd_xform`] | [`inv_xform`] |
//! | Those are put in order, and written in base −2 | [`fwd_order`] | [`inv_order`] |
//! | Their digits are coded, the most significant first | [`encode_ints`] | [`decode_ints`] |
//!
//! A *bit plane* is the same digit of all coefficients. Smooth data has small coefficients at high
//! frequencies, so the first planes are nearly empty and cost few bits. The lossy modes differ
//! only in where they stop: after some planes, or after some bits.

pub(crate) mod array;
pub(crate) mod number;
#[cfg(test)]
mod tests;

use number::{Int, Value, ldexp};

use crate::{Params, coefficient_order, mode::floor_log2};

// Whole blocks.

/// The code of a block of 4, 16, 64 or 256 values, with x fastest. In lossy modes the values must
/// be finite.
pub(crate) fn encode_block<T: Value>(block: &[T], params: Params) -> Vec<bool> {
    let mut code = if params.is_reversible() {
        encode_reversible(block, params)
    } else {
        encode_lossy(block, params)
    };
    // The most important bits come first, so a bit budget is met by cutting the code off.
    let length = (code.len() as u32).clamp(params.min_bits, params.max_bits);
    code.resize(length as usize, false);
    code
}

/// Decodes the block of `size` values with which `stream` begins, and moves `stream` past it.
pub(crate) fn decode_block<T: Value>(stream: &mut &[bool], size: usize, params: Params) -> Vec<T> {
    let mut code = BitReader::new(stream, params.max_bits);
    let block = if params.is_reversible() {
        decode_reversible(&mut code, size)
    } else {
        decode_lossy(&mut code, size, params)
    };
    *stream = &stream[code.position.max(params.min_bits as usize)..];
    block
}

fn encode_lossy<T: Value>(block: &[T], params: Params) -> Vec<bool> {
    let mut code = Vec::new();
    let mut precision = params.max_precision;
    let mut ints = bytemuck::cast_slice(block).to_vec();
    if T::IS_FLOAT {
        let Some(exponent) = lossy_exponent(block) else {
            return vec![false];
        };
        precision = lossy_precision(exponent, block.len(), params);
        if precision == 0 {
            return vec![false];
        }
        code.push(true);
        write_exponent::<T>(&mut code, exponent);
        ints = fwd_cast(block, exponent);
    }
    fwd_xform::<T::Int>(&mut ints, fwd_lift);
    encode_ints(&mut code, &fwd_order(&ints), T::Int::BITS, precision);
    code
}

fn decode_lossy<T: Value>(code: &mut BitReader, size: usize, params: Params) -> Vec<T> {
    let mut precision = params.max_precision;
    let mut exponent = None;
    if T::IS_FLOAT {
        if code.read_bits(1) == 0 {
            return vec![T::zeroed(); size];
        }
        let stated = read_exponent::<T>(code);
        precision = lossy_precision(stated, size, params);
        exponent = Some(stated);
    }
    let mut ints = inv_order(&decode_ints(code, size, T::Int::BITS, precision));
    inv_xform::<T::Int>(&mut ints, inv_lift);
    match exponent {
        Some(exponent) => inv_cast(&ints, exponent),
        None => bytemuck::cast_slice(&ints).to_vec(),
    }
}

/// The number of planes that a lossy block of floats keeps: those above the tolerance, and a few
/// more, because the inverse transform can amplify an error.
pub(crate) fn lossy_precision(exponent: i32, size: usize, params: Params) -> u32 {
    let guard_planes = 2 * rank(size) as i32 + 2;
    let planes = exponent - params.min_exponent + guard_planes;
    planes.clamp(0, params.max_precision as i32) as u32
}

fn encode_reversible<T: Value>(block: &[T], params: Params) -> Vec<bool> {
    let mut code = Vec::new();
    let mut ints: Vec<T::Int> = bytemuck::cast_slice(block).to_vec();
    if T::IS_FLOAT {
        if ints.iter().all(|int| int.to_bits() == 0) {
            return vec![false];
        }
        if let Some(exponent) = reversible_exponent(block) {
            code.extend([true, false]);
            write_exponent::<T>(&mut code, exponent);
            ints = fwd_cast(block, exponent);
        } else {
            code.extend([true, true]);
            ints = ints.into_iter().map(reinterpret).collect();
        }
    }
    fwd_xform(&mut ints, rev_fwd_lift);
    let coefficients = fwd_order(&ints);

    // The planes after the last one-bit are left out, so the block must say how many it has.
    let any_ones = coefficients.iter().fold(0, |any, digits| any | digits);
    let planes = T::Int::BITS.saturating_sub(any_ones.trailing_zeros());
    let precision = planes.clamp(1, params.max_precision);
    write_bits(&mut code, precision - 1, T::Int::BITS.ilog2());
    encode_ints(&mut code, &coefficients, T::Int::BITS, precision);
    code
}

fn decode_reversible<T: Value>(code: &mut BitReader, size: usize) -> Vec<T> {
    let mut exponent = None;
    if T::IS_FLOAT {
        if code.read_bits(1) == 0 {
            return vec![T::zeroed(); size];
        }
        if code.read_bits(1) == 0 {
            exponent = Some(read_exponent::<T>(code));
        }
    }
    let precision = code.read_bits(T::Int::BITS.ilog2()) + 1;
    let mut ints = inv_order(&decode_ints(code, size, T::Int::BITS, precision));
    inv_xform::<T::Int>(&mut ints, rev_inv_lift);
    match exponent {
        // No encoder writes the lowest exponent, but libzfp reads it as a block of +0.
        Some(exponent) if exponent == -T::EXPONENT_BIAS => vec![T::zeroed(); size],
        Some(exponent) => inv_cast(&ints, exponent),
        None if T::IS_FLOAT => ints
            .into_iter()
            .map(reinterpret)
            .map(bytemuck::cast)
            .collect(),
        None => bytemuck::cast_slice(&ints).to_vec(),
    }
}

// Step 1: between floats and integers.

/// The least `e` for which all magnitudes are below 2^e, with subnormals counted as just below
/// the least normal number. A block of zeros has none.
fn exponent_block<T: Value>(block: &[T]) -> Option<i32> {
    let magnitudes = block.iter().map(|value| value.to_f64().abs());
    let largest = magnitudes.fold(0.0, f64::max);
    if largest == 0.0 {
        return None;
    }
    Some((floor_log2(largest) + 1).max(1 - T::EXPONENT_BIAS))
}

/// The exponent of a lossy block. Unlike libzfp's, it is never so low that the scale of
/// [`inv_cast`] is zero.
pub(crate) fn lossy_exponent<T: Value>(block: &[T]) -> Option<i32> {
    Some(exponent_block(block)?.max(T::LEAST_POWER + T::INTEGER_BITS))
}

/// The exponent of a reversible block, if the cast and its inverse give back every bit.
pub(crate) fn reversible_exponent<T: Value>(block: &[T]) -> Option<i32> {
    if !block.iter().all(|value| value.to_f64().is_finite()) {
        return None;
    }
    let exponent = exponent_block(block)?;
    // libzfp's scale overflows here, so its round trip fails.
    if T::INTEGER_BITS - exponent > T::EXPONENT_BIAS {
        return None;
    }
    let restored: Vec<T> = inv_cast(&fwd_cast(block, exponent), exponent);
    let is_exact = bytemuck::cast_slice::<T, u8>(&restored) == bytemuck::cast_slice::<T, u8>(block);
    is_exact.then_some(exponent)
}

/// Scales the floats so that 2^`exponent` becomes 2^30, or 2^62, and drops their fractions. That
/// leaves one bit for the sign, and one for the sums in the transform.
pub(crate) fn fwd_cast<T: Value>(block: &[T], exponent: i32) -> Vec<T::Int> {
    let scale = |value: &T| ldexp(value.to_f64(), T::INTEGER_BITS - exponent) as i64;
    let cast = |value| T::Int::from_bits(scale(value) as u64);
    block.iter().map(cast).collect()
}

/// Scales integers back. The scale, the integer and their product are each rounded to `T`.
pub(crate) fn inv_cast<T: Value>(ints: &[T::Int], exponent: i32) -> Vec<T> {
    let scale = T::from_f64(ldexp(1.0, exponent - T::INTEGER_BITS)).to_f64();
    let cast = |&int| T::from_f64(T::from_int(int).to_f64() * scale);
    ints.iter().map(cast).collect()
}

/// Turns a float's sign and magnitude into two's complement, so that near floats are near
/// integers. It is its own inverse.
pub(crate) fn reinterpret<I: Int>(int: I) -> I {
    let sign = 1 << (I::BITS - 1);
    if int.to_bits() & sign == 0 {
        int
    } else {
        I::from_bits(int.to_bits() ^ (sign - 1))
    }
}

// Step 2: the decorrelating transform. All its arithmetic wraps.

/// A transform of the four values on one line through a block.
pub(crate) type Lift<I> = fn([I; 4]) -> [I; 4];

/// Nearly a discrete cosine transform, made of additions and halvings. The results are the mean,
/// the slope, the curvature and what is left. The halvings drop bits, so it is not exactly
/// invertible. Apart from that, it multiplies by:
///
/// ```text
///         (  4  4  4  4 )
///  1/16 × (  5  1 -1 -5 )
///         ( -4  4  4 -4 )
///         ( -2  6 -6  2 )
/// ```
pub(crate) fn fwd_lift<I: Int>([mut x, mut y, mut z, mut w]: [I; 4]) -> [I; 4] {
    // Each two lines replace a pair by its mean and half its difference.
    x = (x + w) >> 1;
    w = w - x;
    z = (z + y) >> 1;
    y = y - z;
    x = (x + z) >> 1;
    z = z - x;
    w = (w + y) >> 1;
    y = y - w;
    // A rotation of the two odd terms.
    w = w + (y >> 1);
    y = y - (w >> 1);
    [x, y, z, w]
}

/// The steps of [`fwd_lift`], undone from the last to the first.
pub(crate) fn inv_lift<I: Int>([mut x, mut y, mut z, mut w]: [I; 4]) -> [I; 4] {
    y = y + (w >> 1);
    w = w - (y >> 1);
    y = y + w;
    w = w + w - y;
    z = z + x;
    x = x + x - z;
    y = y + z;
    z = z + z - y;
    w = w + x;
    x = x + x - w;
    [x, y, z, w]
}

/// The transform of reversible mode, which drops no bits: the differences of orders 0 to 3.
pub(crate) fn rev_fwd_lift<I: Int>(mut line: [I; 4]) -> [I; 4] {
    for order in 1..4 {
        for index in (order..4).rev() {
            line[index] = line[index] - line[index - 1];
        }
    }
    line
}

pub(crate) fn rev_inv_lift<I: Int>(mut line: [I; 4]) -> [I; 4] {
    for order in (1..4).rev() {
        for index in order..4 {
            line[index] = line[index] + line[index - 1];
        }
    }
    line
}

/// Lifts every line along x, then along y, and so on.
pub(crate) fn fwd_xform<I: Int>(block: &mut [I], lift: Lift<I>) {
    for axis in 0..rank(block.len()) {
        map_lines(block, axis, lift);
    }
}

/// Lifts along the axes in the opposite order.
pub(crate) fn inv_xform<I: Int>(block: &mut [I], lift: Lift<I>) {
    for axis in (0..rank(block.len())).rev() {
        map_lines(block, axis, lift);
    }
}

/// Replaces each line of four values along `axis`, of which x is 0.
fn map_lines<T: Copy>(block: &mut [T], axis: usize, change: impl Fn([T; 4]) -> [T; 4]) {
    let stride = 4usize.pow(axis as u32);
    for start in 0..block.len() {
        if (start / stride).is_multiple_of(4) {
            let line = change([0, 1, 2, 3].map(|step| block[start + step * stride]));
            for (step, value) in line.into_iter().enumerate() {
                block[start + step * stride] = value;
            }
        }
    }
}

fn rank(size: usize) -> usize {
    size.ilog(4) as usize
}

// Step 3: order, and base −2.

/// The digits whose weights are negative in base −2.
const NEGATIVE_DIGITS: u64 = 0xaaaa_aaaa_aaaa_aaaa;

/// The digits of `int` in base −2, or *negabinary*. There, small numbers of either sign begin
/// with zeros, and no sign bit is needed.
pub(crate) fn int2uint<I: Int>(int: I) -> u64 {
    I::from_bits(int.to_bits().wrapping_add(NEGATIVE_DIGITS) ^ NEGATIVE_DIGITS).to_bits()
}

pub(crate) fn uint2int<I: Int>(digits: u64) -> I {
    I::from_bits(digits & !NEGATIVE_DIGITS) - I::from_bits(digits & NEGATIVE_DIGITS)
}

/// The coefficients in negabinary, from low frequencies to high, so that the large come first.
pub(crate) fn fwd_order<I: Int>(block: &[I]) -> Vec<u64> {
    let order = coefficient_order(rank(block.len()));
    let digits_at = |&position: &u8| int2uint(block[usize::from(position)]);
    order.iter().map(digits_at).collect()
}

pub(crate) fn inv_order<I: Int>(coefficients: &[u64]) -> Vec<I> {
    let order = coefficient_order(rank(coefficients.len()));
    let mut block = vec![I::zeroed(); coefficients.len()];
    for (&position, &digits) in order.iter().zip(coefficients) {
        block[usize::from(position)] = uint2int(digits);
    }
    block
}

// Step 4: the embedded coder.

/// Appends the first `precision` planes of coefficients that have `width` digits.
///
/// A coefficient is *significant* once it, or a later one, has had a one-bit. The bits of those
/// are as good as random, and are written as they are. The rest of a plane is mostly zeros, so it
/// is *group tested*: one bit says whether it has any one, and if so its bits follow up to that.
pub(crate) fn encode_ints(code: &mut Vec<bool>, coefficients: &[u64], width: u32, precision: u32) {
    let size = coefficients.len();
    let mut significant = 0;
    for digit in (width.saturating_sub(precision)..width).rev() {
        let is_one = |digits: &u64| (digits >> digit) & 1 == 1;
        let plane: Vec<bool> = coefficients.iter().map(is_one).collect();
        code.extend(&plane[..significant]);
        while significant < size {
            let Some(zeros) = plane[significant..].iter().position(|&bit| bit) else {
                code.push(false); // The test fails, and the plane ends.
                break;
            };
            code.push(true); // The test succeeds.
            code.extend(vec![false; zeros]);
            significant += zeros + 1;
            // If the zeros run up to the last coefficient, its one is implied.
            if significant < size {
                code.push(true);
            }
        }
    }
}

/// Reads what [`encode_ints`] wrote, or as much as the budget kept. Missing digits are zeros.
pub(crate) fn decode_ints(
    code: &mut BitReader,
    size: usize,
    width: u32,
    precision: u32,
) -> Vec<u64> {
    let mut coefficients = vec![0; size];
    let mut significant = 0;
    for digit in (width.saturating_sub(precision)..width).rev() {
        for digits in &mut coefficients[..significant] {
            if code.read_bit() == Some(true) {
                *digits |= 1 << digit;
            }
        }
        while significant < size && code.read_bit() == Some(true) {
            while significant < size - 1 && code.read_bit() == Some(false) {
                significant += 1;
            }
            // The one was read, or is implied, or the budget ended first. Then this is a guess at
            // its place, which every decoder must make alike.
            coefficients[significant] |= 1 << digit;
            significant += 1;
        }
    }
    coefficients
}

// Fields of several bits, which begin with their lowest.

fn write_bits(code: &mut Vec<bool>, value: u32, width: u32) {
    code.extend((0..width).map(|bit| (value >> bit) & 1 == 1));
}

fn write_exponent<T: Value>(code: &mut Vec<bool>, exponent: i32) {
    write_bits(code, (exponent + T::EXPONENT_BIAS) as u32, T::EXPONENT_BITS);
}

fn read_exponent<T: Value>(code: &mut BitReader) -> i32 {
    code.read_bits(T::EXPONENT_BITS) as i32 - T::EXPONENT_BIAS
}

/// Reads the bits of one block.
pub(crate) struct BitReader<'a> {
    bits: &'a [bool],
    /// How many bits have been read.
    pub position: usize,
}

impl<'a> BitReader<'a> {
    pub(crate) fn new(stream: &'a [bool], budget: u32) -> Self {
        Self {
            bits: &stream[..stream.len().min(budget as usize)],
            position: 0,
        }
    }

    /// The next bit, or `None` once the budget is spent.
    fn read_bit(&mut self) -> Option<bool> {
        let bit = *self.bits.get(self.position)?;
        self.position += 1;
        Some(bit)
    }

    /// A field of the block's header, for which every budget has room.
    fn read_bits(&mut self, width: u32) -> u32 {
        let mut value = 0;
        for bit in 0..width {
            value |= u32::from(self.read_bit().expect("a whole header")) << bit;
        }
        value
    }
}
