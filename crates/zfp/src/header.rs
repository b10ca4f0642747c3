//! The optional header: `zfp` and a version (32 bits), the array (52) and the mode (12 or 64).

use crate::{Error, Mode, Params, ScalarType, bits, format::Format, view};

const MAGIC: u64 = u32::from_le_bytes(*b"zfp\x05") as u64;
const ARRAY_AT: u64 = 32;
const MODE_AT: u64 = 84;
const SIZE_BITS: u32 = 48;

// Where each mode's range begins in the 12-bit form. Fixed rate begins at zero.
const PRECISION: u64 = 2048;
const REVERSIBLE: u64 = 2176;
const ACCURACY: u64 = 2177;
const LONG_FORM: u64 = 4095;
const LONG_EXPONENT_BIAS: i64 = 16495;

/// All that a decoder must know about a stream, whether or not the stream states it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    scalar: ScalarType,
    shape: Vec<usize>,
    params: Params,
}

impl Header {
    /// The longest header in bits.
    pub const MAX_BITS: u64 = MODE_AT + 64;

    /// Describes an array of `shape`, with the last axis fastest, stored in `mode`.
    pub fn new(scalar: ScalarType, shape: &[usize], mode: Mode) -> Result<Self, Error> {
        view::check_shape(shape)?;
        let header = Self {
            scalar,
            shape: shape.to_vec(),
            params: mode.params(shape.len())?,
        };
        let (bits, needed) = (
            header.params.max_bits,
            header.format().longest_header().max(1),
        );
        if bits < needed {
            Err(Error::BudgetTooSmall { bits, needed })
        } else {
            Ok(header)
        }
    }

    /// The type of the values.
    pub fn scalar(&self) -> ScalarType {
        self.scalar
    }

    /// The array's shape, with the last axis fastest.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The limits on each block.
    pub fn params(&self) -> Params {
        self.params
    }

    /// The number of blocks in the stream.
    pub fn block_count(&self) -> usize {
        self.shape.iter().map(|length| length.div_ceil(4)).product()
    }

    /// Checks that a stream's own header can record the shape.
    pub fn check_writable(&self) -> Result<(), Error> {
        let (rank, longest) = (
            self.shape.len(),
            1u64 << (SIZE_BITS as usize / self.shape.len()),
        );
        match self.shape.iter().find(|&&length| length as u64 > longest) {
            Some(length) => Err(Error::InvalidArray(format!(
                "a header in {rank}D holds lengths up to {longest}, not {length}"
            ))),
            None => Ok(()),
        }
    }

    /// What all its blocks have in common.
    pub fn format(&self) -> Format {
        Format::new(self.scalar, self.shape.len(), self.params)
    }

    /// Reads a header at bit `start`, and returns it with the position of the first block.
    pub(crate) fn read(stream: &[u8], start: u64) -> Result<(Self, u64), Error> {
        let field = |at: u64, width: u32| match start.checked_add(at + u64::from(width)) {
            Some(end) if end <= bits::length(stream) => Ok(bits::read(stream, start + at, width)),
            _ => Err(Error::Truncated),
        };
        if field(0, 32)? != MAGIC {
            return Err(Error::InvalidHeader(
                "it does not begin with \"zfp\", version 5".into(),
            ));
        }
        let array = field(ARRAY_AT, 52)?;
        let rank = ((array >> 2) & 3) as u32 + 1;
        let width = SIZE_BITS / rank;
        let length = |axis| bits::low(array >> (4 + axis * width), width) as usize + 1;
        let shape: Vec<usize> = (0..rank).rev().map(length).collect();

        let (params, mode_bits) = match field(MODE_AT, 12)? {
            LONG_FORM => (from_long_form(field(MODE_AT + 12, 52)?), 64),
            code => (from_short_form(code), 12),
        };
        let header = Self::new(
            ScalarType::ALL[array as usize & 3],
            &shape,
            Mode::Expert(params),
        );
        let header = header.map_err(|cause| Error::InvalidHeader(cause.to_string()))?;
        Ok((header, start + MODE_AT + mode_bits))
    }

    /// Writes the header at bit `start`, and returns the position of the first block.
    pub fn write(&self, stream: &mut [u8], start: u64) -> Result<u64, Error> {
        let rank = self.shape.len() as u32;
        let width = SIZE_BITS / rank;
        self.check_writable()?;
        let sizes = self
            .shape
            .iter()
            .fold(0, |sizes, &length| (sizes << width) | (length as u64 - 1));
        let array = (sizes << 4) | (u64::from(rank - 1) << 2) | self.scalar as u64;
        let mode = match short_form(self.params) {
            Some(code) => &[(code, 12)][..],
            None => &[(LONG_FORM, 12), (long_form(self.params), 52)],
        };
        let mut fields = [(MAGIC, 32), (array, 52)]
            .into_iter()
            .chain(mode.iter().copied());
        fields.try_fold(start, |at, (value, width)| {
            bits::write(stream, at, value, width)
        })
    }
}

/// The 12-bit code of the four named modes, where the parameter is in its range.
fn short_form(params: Params) -> Option<u64> {
    let Params {
        min_bits,
        max_bits,
        max_precision,
        min_exponent,
    } = params;
    let unlimited = Params::UNLIMITED;
    let any_length = min_bits <= 1 && max_bits >= unlimited.max_bits;
    let (all_planes, all_exponents) = (max_precision == 64, min_exponent == unlimited.min_exponent);
    if params == unlimited {
        None
    } else if params.is_fixed_rate() && all_planes && all_exponents {
        Some(u64::from(max_bits) - 1).filter(|&code| code < PRECISION)
    } else if any_length && all_exponents {
        Some(PRECISION + u64::from(max_precision) - 1)
    } else if any_length && all_planes && params.is_reversible() {
        Some(REVERSIBLE)
    } else if any_length && all_planes {
        let steps = min_exponent.abs_diff(unlimited.min_exponent);
        Some(ACCURACY + u64::from(steps)).filter(|&code| code < LONG_FORM)
    } else {
        None
    }
}

fn from_short_form(code: u64) -> Params {
    let mut params = Params::UNLIMITED;
    match code {
        ..PRECISION => (params.min_bits, params.max_bits) = (code as u32 + 1, code as u32 + 1),
        PRECISION..REVERSIBLE => params.max_precision = (code - PRECISION) as u32 + 1,
        REVERSIBLE => params.min_exponent -= 1,
        ACCURACY.. => params.min_exponent += (code - ACCURACY) as i32,
    }
    params
}

fn long_form(params: Params) -> u64 {
    let less_one = |count: u32| u64::from(count.clamp(1, 1 << 15) - 1);
    let exponent = (i64::from(params.min_exponent) + LONG_EXPONENT_BIAS).clamp(0, 0x7fff) as u64;
    less_one(params.min_bits)
        | (less_one(params.max_bits) << 15)
        | (less_one(params.max_precision) << 30)
        | (exponent << 37)
}

fn from_long_form(code: u64) -> Params {
    Params {
        min_bits: bits::low(code, 15) as u32 + 1,
        max_bits: bits::low(code >> 15, 15) as u32 + 1,
        max_precision: bits::low(code >> 30, 7) as u32 + 1,
        min_exponent: ((code >> 37) as i64 - LONG_EXPONENT_BIAS) as i32,
    }
}
