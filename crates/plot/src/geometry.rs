//! Intervals of numbers, and sizes of pictures.

/// The numbers from `low` to `high`, both included.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    pub const fn new(low: f64, high: f64) -> Self {
        Self { low, high }
    }

    pub fn length(self) -> f64 {
        self.high - self.low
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
