//! NumPy's basic indexing: integers, slices and an ellipsis.

use std::{ops::Range, str::FromStr};

use fieldpack_runtime::{Error, error};

/// What to take along one axis. Negative positions count from the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slice {
    /// One element, dropping the axis.
    Index(isize),
    /// `start:stop:step`.
    Range(Option<isize>, Option<isize>, Option<isize>),
    /// All of as many axes as are left over.
    Ellipsis,
}

/// Slices for the first axes of an array, such as `0:64,:,10`. Later axes are taken whole.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection(pub Vec<Slice>);

/// A [`Slice`] of an axis whose length is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Pick {
    pub first: usize,
    pub count: usize,
    pub step: isize,
    pub keeps_axis: bool,
}

impl Pick {
    /// The indices from the lowest to the highest of the picks numbered `picks`, which is not empty.
    pub fn span(&self, picks: Range<usize>) -> Range<usize> {
        let [a, b] = [picks.start, picks.end - 1]
            .map(|pick| self.first.wrapping_add_signed(pick as isize * self.step));
        a.min(b)..a.max(b) + 1
    }
}

impl Selection {
    /// What it takes along each axis of `shape`.
    pub fn resolve(&self, shape: &[usize]) -> Result<Vec<Pick>, Error> {
        let ellipsis = self.0.iter().position(|&slice| slice == Slice::Ellipsis);
        let (before, after) = ellipsis.map_or((&self.0[..], &[][..]), |at| {
            (&self.0[..at], &self.0[at + 1..])
        });
        let given = before.len() + after.len();
        let Some(left_over) = shape.len().checked_sub(given) else {
            return Err(error!(
                OutOfRange,
                "{given} indices are too many for shape {shape:?}"
            ));
        };
        let whole = std::iter::repeat_n(&Slice::Range(None, None, None), left_over);
        let slices = before
            .iter()
            .chain(whole)
            .chain(after)
            .zip(shape)
            .enumerate();
        slices
            .map(|(axis, (slice, &length))| slice.resolve(axis, length as isize))
            .collect()
    }
}

impl Slice {
    fn resolve(self, axis: usize, length: isize) -> Result<Pick, Error> {
        let from_start = |at: isize| if at < 0 { at + length } else { at };
        match self {
            Self::Index(at) if (-length..length).contains(&at) => Ok(Pick {
                first: from_start(at) as usize,
                count: 1,
                step: 1,
                keeps_axis: false,
            }),
            Self::Index(at) => Err(error!(
                OutOfRange,
                "index {at} is outside axis {axis} of length {length}"
            )),
            Self::Ellipsis => Err(error!(Usage, "a selection can have only one ellipsis")),
            Self::Range(_, _, Some(0)) => Err(error!(Usage, "a slice's step cannot be zero")),
            Self::Range(start, stop, step) => {
                let step = step.unwrap_or(1);
                let (low, high) = if step > 0 {
                    (0, length)
                } else {
                    (-1, length - 1)
                };
                let [start, stop] =
                    [start, stop].map(|at| at.map(|at| from_start(at).clamp(low, high)));
                let (first, distance) = if step > 0 {
                    (
                        start.unwrap_or(low),
                        stop.unwrap_or(high) - start.unwrap_or(low),
                    )
                } else {
                    (
                        start.unwrap_or(high),
                        start.unwrap_or(high) - stop.unwrap_or(low),
                    )
                };
                let count = (distance.max(0) as usize).div_ceil(step.unsigned_abs());
                Ok(Pick {
                    first: first.max(0) as usize,
                    count,
                    step: if count > 1 { step } else { 1 },
                    keeps_axis: true,
                })
            }
        }
    }
}

impl FromStr for Selection {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let slice = |part: &str| {
            if part.trim() == "..." {
                return Some(Slice::Ellipsis);
            }
            let number = |text: &str| {
                if text.is_empty() {
                    Some(None)
                } else {
                    text.parse().ok().map(Some)
                }
            };
            match part
                .split(':')
                .map(str::trim)
                .map(number)
                .collect::<Option<Vec<_>>>()?[..]
            {
                [Some(at)] => Some(Slice::Index(at)),
                [start, stop] => Some(Slice::Range(start, stop, None)),
                [start, stop, step] => Some(Slice::Range(start, stop, step)),
                _ => None,
            }
        };
        let parts = text
            .trim()
            .trim_start_matches('[')
            .trim_end_matches(']')
            .split_terminator(',');
        let invalid = |part: &str| {
            error!(
                Usage,
                "{part:?} is not an index or a slice, as in 0:64,:,10"
            )
        };
        parts
            .map(|part| slice(part).ok_or_else(|| invalid(part)))
            .collect::<Result<_, _>>()
            .map(Self)
    }
}
