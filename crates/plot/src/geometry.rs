//! Intervals of numbers, and sizes of pictures.

use serde::Serialize;

/// The numbers from `low` to `high`, both included.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(crate) struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    pub const fn new(low: f64, high: f64) -> Self {
        Self { low, high }
    }

    /// From the least of the values to the greatest, if there are any.
    pub fn spanning(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let points = values.into_iter().map(|value| Self::new(value, value));
        points.reduce(Self::union)
    }

    /// The shortest interval that holds both.
    pub fn union(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// The number that is a fraction of the way from the low end to the high one.
    pub fn at_fraction(self, fraction: f64) -> f64 {
        self.low + fraction * self.length()
    }

    pub fn length(self) -> f64 {
        self.high - self.low
    }

    /// The greater magnitude of its two ends.
    pub fn reach(self) -> f64 {
        self.low.abs().max(self.high.abs())
    }

    pub fn contains(self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    /// The interval between the images of its two ends.
    pub fn map(self, convert: impl Fn(f64) -> f64) -> Self {
        Self::new(convert(self.low), convert(self.high))
    }
}

/// The size of a picture, in pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    /// The number of columns.
    pub width: usize,
    /// The number of rows.
    pub height: usize,
}

impl Size {
    /// A size of `width` columns and `height` rows.
    pub const fn new(width: usize, height: usize) -> Self {
        Self { width, height }
    }

    /// The size with `convert` applied to each side.
    pub(crate) fn map(self, convert: impl Fn(usize) -> usize) -> Self {
        Self::new(convert(self.width), convert(self.height))
    }
}
