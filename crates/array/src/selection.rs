//! NumPy's basic indexing: integers, slices and an ellipsis.
//!
//! A [`Selection`] is what the user writes. Once an array's shape is known, it resolves to a
//! [`Pick`] for each axis, with no negative or missing positions left.

use std::{ops::Range, str::FromStr};

use fieldpack_runtime::{Error, Result, bail, ensure};

/// What to take along one axis. Negative positions count from the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slice {
    /// One element, dropping the axis.
    Index(isize),
    /// `start:stop:step`, each of which may be left out.
    Range(Option<isize>, Option<isize>, Option<isize>),
    /// All of as many axes as are left over.
    Ellipsis,
}

/// Slices for the first axes of an array, such as `0:64,:,10`. Later axes are taken whole.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection(pub Vec<Slice>);

/// A [`Slice`] of an axis whose length is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pick {
    /// The first index that is taken. With a negative step, that is the highest.
    pub first: usize,
    /// How many indices are taken.
    pub count: usize,
    /// From one index to the next. It is 1 unless there are several.
    pub step: isize,
    /// Whether the result has this axis. A lone index drops it.
    pub keeps_axis: bool,
}

impl Pick {
    /// The range of the array's indices that covers some `positions` of the result. There must be
    /// at least one.
    pub fn span(&self, positions: Range<usize>) -> Range<usize> {
        let first = self.index_at(positions.start);
        let last = self.index_at(positions.end - 1);
        first.min(last)..first.max(last) + 1
    }

    fn index_at(&self, position: usize) -> usize {
        self.first
            .wrapping_add_signed(position as isize * self.step)
    }
}

impl Selection {
    /// What the selection takes along each axis of `shape`.
    pub fn resolve(&self, shape: &[usize]) -> Result<Vec<Pick>> {
        let Self(slices) = self;
        let mut slices = slices.clone();
        // Whole axes take the place of the ellipsis, or else come last.
        let ellipsis = slices.iter().position(|&slice| slice == Slice::Ellipsis);
        if let Some(position) = ellipsis {
            slices.remove(position);
        }
        let given = slices.len();
        ensure!(
            given <= shape.len(),
            OutOfRange,
            "{given} indices are too many for shape {shape:?}"
        );
        for _ in given..shape.len() {
            slices.insert(ellipsis.unwrap_or(given), Slice::WHOLE);
        }
        (0..shape.len())
            .map(|axis| slices[axis].resolve(axis, shape[axis] as isize))
            .collect()
    }
}

impl Slice {
    const WHOLE: Self = Self::Range(None, None, None);

    fn resolve(self, axis: usize, length: isize) -> Result<Pick> {
        match self {
            Self::Index(index) => {
                ensure!(
                    (-length..length).contains(&index),
                    OutOfRange,
                    "index {index} is outside axis {axis} of length {length}"
                );
                Ok(Pick {
                    first: counted_from_start(index, length) as usize,
                    count: 1,
                    step: 1,
                    keeps_axis: false,
                })
            }
            Self::Range(start, stop, step) => {
                let step = step.unwrap_or(1);
                ensure!(step != 0, Usage, "a slice's step cannot be zero");
                Ok(resolve_range(start, stop, step, length))
            }
            Self::Ellipsis => bail!(Usage, "a selection can have only one ellipsis"),
        }
    }

    /// Reads one part of a selection, such as `-1`, `2:`, `::3` or `...`.
    fn parse(text: &str) -> Option<Self> {
        if text.trim() == "..." {
            return Some(Self::Ellipsis);
        }
        let mut numbers = Vec::new();
        for number in text.split(':').map(str::trim) {
            if number.is_empty() {
                numbers.push(None);
            } else {
                numbers.push(Some(number.parse().ok()?));
            }
        }
        match numbers[..] {
            [Some(index)] => Some(Self::Index(index)),
            [start, stop] => Some(Self::Range(start, stop, None)),
            [start, stop, step] => Some(Self::Range(start, stop, step)),
            _ => None,
        }
    }
}

fn counted_from_start(position: isize, length: isize) -> isize {
    if position < 0 {
        position + length
    } else {
        position
    }
}

/// As in Python, positions beyond either end of the axis are moved to that end.
fn resolve_range(start: Option<isize>, stop: Option<isize>, step: isize, length: isize) -> Pick {
    let is_forward = step > 0;
    // Going backwards, a range starts at the last index at most, and may stop before the first.
    let lowest = if is_forward { 0 } else { -1 };
    let highest = lowest + length;
    let clamped = |position| counted_from_start(position, length).clamp(lowest, highest);
    let start = start.map_or(if is_forward { lowest } else { highest }, clamped);
    let stop = stop.map_or(if is_forward { highest } else { lowest }, clamped);

    let distance = if is_forward {
        stop - start
    } else {
        start - stop
    };
    let count = (distance.max(0) as usize).div_ceil(step.unsigned_abs());
    Pick {
        first: start.max(0) as usize,
        count,
        step: if count > 1 { step } else { 1 },
        keeps_axis: true,
    }
}

impl FromStr for Selection {
    type Err = Error;

    /// Reads slices between commas, which may be in square brackets.
    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim().trim_start_matches('[').trim_end_matches(']');
        let mut slices = Vec::new();
        for part in text.split_terminator(',') {
            let Some(slice) = Slice::parse(part) else {
                bail!(
                    Usage,
                    "{part:?} is not an index or a slice, as in 0:64,:,10"
                );
            };
            slices.push(slice);
        }
        Ok(Self(slices))
    }
}

#[cfg(test)]
mod tests {
    use fieldpack_runtime::ErrorKind;

    use super::*;

    fn resolve(text: &str, shape: &[usize]) -> Result<Vec<Pick>> {
        text.parse::<Selection>()?.resolve(shape)
    }

    #[test]
    fn slices_take_what_python_takes() {
        let of_range_6 = |text| -> Vec<usize> {
            let pick = resolve(text, &[6]).unwrap()[0];
            (0..pick.count)
                .map(|position| pick.index_at(position))
                .collect()
        };
        assert_eq!(of_range_6("1:5:2"), [1, 3]);
        assert_eq!(of_range_6("-2:"), [4, 5]);
        assert_eq!(of_range_6("-99:99:5"), [0, 5]);
        assert_eq!(of_range_6("::-2"), [5, 3, 1]);
        assert_eq!(of_range_6("2:-99:-1"), [2, 1, 0]);
        assert_eq!(of_range_6("99:3:-1"), [5, 4]);
        assert_eq!(of_range_6("-6"), [0]);
        for text in ["4:2", "2:4:-1", "6:", "-99::-1"] {
            assert!(of_range_6(text).is_empty(), "{text}");
        }
    }

    #[test]
    fn whole_axes_stand_for_the_ellipsis_or_come_last() {
        let counts = |text| -> Vec<usize> {
            let picks = resolve(text, &[3, 4, 5]).unwrap();
            picks.iter().map(|pick| pick.count).collect()
        };
        assert_eq!(counts(""), [3, 4, 5]);
        assert_eq!(counts("0,"), [1, 4, 5]);
        assert_eq!(counts("[..., :2]"), [3, 4, 2]);
        assert_eq!(counts("0, ..., 0, :2"), [1, 1, 2]);
    }

    #[test]
    fn a_span_runs_upwards_whatever_the_step() {
        let backwards = resolve("::-3", &[10]).unwrap()[0];
        assert_eq!(backwards.span(1..3), 3..7);
    }

    #[test]
    fn wrong_selections_are_refused() {
        let kind = |text| resolve(text, &[3, 3]).unwrap_err().kind();
        for text in ["3", "-4", "0,0,0"] {
            assert_eq!(kind(text), ErrorKind::OutOfRange, "{text}");
        }
        for text in ["::0", "...,...", "1:2:3:4", "x", ",0"] {
            assert_eq!(kind(text), ErrorKind::Usage, "{text}");
        }
    }
}
