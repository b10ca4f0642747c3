//! When a trace starts and ends, and when its frames are.

use fieldpack_runtime::{Result, bail, ensure};

use crate::{fields::Fields, options::TraceOptions, seeds::Seed};

const MAX_INTERVALS: f64 = 1e7;
const DEFAULT_INTERVALS: f64 = 100.0;
const DEFAULT_LINE_STEPS_PER_FRAME: f64 = 4.0;
/// The fraction by which a period may exceed whole intervals, through rounding, without getting
/// another frame.
const ROUNDING_MARGIN: f64 = 1e-12;

/// The times of a trace's frames, or for field lines their lengths.
pub(crate) struct Period {
    pub first: f64,
    /// It is less than `first` for tracing backward.
    pub last: f64,
    /// From one frame to the next, without a sign.
    interval: f64,
}

impl Period {
    /// The period of particles or of guiding centres.
    pub(crate) fn in_time(fields: &Fields, seeds: &[Seed], options: &TraceOptions) -> Result<Self> {
        let times = fields.times();
        let mut default_start = times[0];
        let mut default_end = times[times.len() - 1];
        if options.backward {
            std::mem::swap(&mut default_start, &mut default_end);
        }
        let last = match options.end {
            Some(end) => end,
            None if times.len() > 1 => default_end,
            None => bail!(Usage, "a static field needs a time to end at: give --end"),
        };
        let seed_times = seeds.iter().filter_map(|seed| seed.time);
        let farthest_seed =
            seed_times.max_by(|left, right| (left - last).abs().total_cmp(&(right - last).abs()));
        let first = options.start.or(farthest_seed).unwrap_or(default_start);
        ensure!(
            !options.backward || last < first,
            Usage,
            "to go backward, the end {last} must be before the start {first}"
        );
        fields.check_time(first)?;
        fields.check_time(last)?;
        let interval = options
            .every
            .unwrap_or((last - first).abs() / DEFAULT_INTERVALS);
        Ok(Self {
            first,
            last,
            interval,
        })
    }

    /// The period of field lines, whose length is negative against B.
    pub(crate) fn along_lines(fields: &Fields, options: &TraceOptions) -> Self {
        let length = options.end.unwrap_or(fields.default_line_length());
        let step = options.step.unwrap_or(fields.default_line_step());
        Self {
            first: 0.0,
            last: if options.backward { -length } else { length },
            interval: options.every.unwrap_or(DEFAULT_LINE_STEPS_PER_FRAME * step),
        }
    }

    pub(crate) fn contains(&self, time: f64) -> bool {
        (self.first.min(self.last)..=self.first.max(self.last)).contains(&time)
    }

    /// At least two frames. The last interval may be shorter than the others.
    pub(crate) fn frames(&self) -> Result<Vec<f64>> {
        let Self {
            first,
            last,
            interval,
        } = *self;
        let count = ((last - first).abs() / interval * (1.0 - ROUNDING_MARGIN)).ceil();
        ensure!(
            (1.0..=MAX_INTERVALS).contains(&count),
            Usage,
            "from {first} to {last} every {interval} is not 1 to 10 million frames"
        );
        let signed_interval = interval.copysign(last - first);
        let even = (0..count as usize).map(|index| first + signed_interval * index as f64);
        Ok(even.chain([last]).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::assert_fails;

    fn frames(first: f64, last: f64, interval: f64) -> Result<Vec<f64>> {
        Period {
            first,
            last,
            interval,
        }
        .frames()
    }

    #[test]
    fn frames_are_even_but_for_the_last() {
        assert_eq!(frames(1.0, 6.0, 2.0).unwrap(), [1.0, 3.0, 5.0, 6.0]);
        assert_eq!(frames(6.0, 2.0, 2.0).unwrap(), [6.0, 4.0, 2.0]);
        assert_eq!(frames(0.0, 1.0, 9.0).unwrap(), [0.0, 1.0]);
        // In floating point 2.1/0.3 is just above 7.
        assert_eq!(frames(0.0, 2.1, 0.3).unwrap().len(), 8);
    }

    #[test]
    fn there_can_be_neither_no_frames_nor_endless_ones() {
        for last in [0.0, 1e8, f64::NAN] {
            assert_fails(frames(0.0, last, 1.0), "is not 1 to 10 million frames");
        }
    }

    #[test]
    fn the_seed_that_is_farthest_from_the_end_starts_the_trace() {
        let fields = Fields::uniform([0.0; 3], [0.0; 3]);
        let seeds = [Some(5.0), None, Some(3.0)].map(|time| Seed {
            time,
            ..Seed::default()
        });
        let first = |end| {
            let options = TraceOptions {
                end,
                ..TraceOptions::default()
            };
            Period::in_time(&fields, &seeds, &options).map(|period| period.first)
        };
        assert_eq!(first(Some(9.0)), Ok(3.0));
        assert_eq!(first(Some(1.0)), Ok(5.0));
        assert_fails(first(None), "a static field needs a time to end at");
    }
}
