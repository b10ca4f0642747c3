//! The options of a trace.

use fieldpack_dataset::{
    Dataset,
    constants::{ELEMENTARY_CHARGE, PROTON_MASS},
};
use fieldpack_runtime::{Result, ensure};

/// How far and how finely to trace. Times are in s. For field lines, `end`, `every` and `step` are
/// lengths in m.
#[derive(Clone, Debug)]
pub struct TraceOptions {
    /// The time of the first frame, at which seeds without a time start. The default is the first
    /// of the seeds' times, or else the field's. For field lines it is the time of the field.
    pub start: Option<f64>,
    /// The time to stop at, which is earlier for tracing backward. The default is a series' last.
    /// For field lines it is their length.
    pub end: Option<f64>,
    /// Reverses the defaults: from a series' last time to its first, or against B.
    pub backward: bool,
    /// The interval between frames. The default is a hundredth of the time, or four steps of a
    /// field line.
    pub every: Option<f64>,
    /// A fixed step, in place of adaptive ones.
    pub step: Option<f64>,
    /// A particle's error in one step, as a fraction of its Larmor radius.
    pub tolerance: f64,
    /// The most steps that one path may take.
    pub max_steps: u64,
    /// A particle's mass, in kg.
    pub mass: f64,
    /// A particle's charge, in C.
    pub charge: f64,
}

impl Default for TraceOptions {
    fn default() -> Self {
        Self {
            start: None,
            end: None,
            backward: false,
            every: None,
            step: None,
            tolerance: 1e-5,
            max_steps: 100_000_000,
            mass: PROTON_MASS,
            charge: ELEMENTARY_CHARGE,
        }
    }
}

impl TraceOptions {
    /// The index of the dataset's step whose distributions seeds are drawn from: the one that is
    /// nearest to [`TraceOptions::start`], or else the first in the direction of tracing.
    pub fn step_to_sample(&self, dataset: &Dataset) -> usize {
        let Some(series) = &dataset.series else {
            return 0;
        };
        let times = series.times();
        let default_start = if self.backward {
            times[times.len() - 1]
        } else {
            times[0]
        };
        let start = self.start.unwrap_or(default_start);
        let distance = |step: usize| (times[step] - start).abs();
        let nearest =
            (0..times.len()).min_by(|&left, &right| distance(left).total_cmp(&distance(right)));
        nearest.unwrap_or(0)
    }

    pub(crate) fn check(&self) -> Result<()> {
        let amounts = [
            ("interval", self.every),
            ("step", self.step),
            ("tolerance", Some(self.tolerance)),
            ("mass", Some(self.mass)),
            ("size of the charge", Some(self.charge.abs())),
        ];
        for (name, amount) in amounts {
            ensure!(
                amount.is_none_or(|amount| amount > 0.0 && amount.is_finite()),
                Usage,
                "the {name} must be positive and finite"
            );
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::series_of;

    #[test]
    fn the_step_to_sample_is_the_one_nearest_to_the_start() {
        let series = series_of(&[10.0, 20.0, 30.0], |_| Dataset::default());
        let step_to_sample = |options: TraceOptions| options.step_to_sample(&series);
        assert_eq!(step_to_sample(TraceOptions::default()), 0);
        assert_eq!(
            step_to_sample(TraceOptions {
                backward: true,
                ..TraceOptions::default()
            }),
            2
        );
        assert_eq!(
            step_to_sample(TraceOptions {
                start: Some(24.0),
                ..TraceOptions::default()
            }),
            1
        );
    }
}
