//! What [`Encoder::encode_within`](crate::Encoder::encode_within) is asked for, and what it finds.

use crate::Mode;

/// How far a decoded value may be from the original.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ErrorBound {
    /// By this much.
    Absolute(f64),
    /// By this fraction of the original's magnitude, so that zeros stay exact.
    Relative(f64),
}

/// The outcome of [`Encoder::encode_within`](crate::Encoder::encode_within).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fit {
    /// The mode that was found.
    pub mode: Mode,
    /// The bit at which the stream ends.
    pub end: u64,
    /// The largest absolute error, counting the copies that pad partial blocks.
    pub largest_error: f64,
}
