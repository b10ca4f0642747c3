//! Datasets at several times, as one.
//!
//! A series may have thousands of *steps*, each in a separate file. So a step is opened when it
//! is needed, and only the latest few stay open.

use std::sync::Arc;

use fieldpack_runtime::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Dataset, OpenDatasets};
use crate::field::{Field, Steps};

/// Enough for interpolating between steps on a few threads, and far below any limit on open files.
const MAX_OPEN_STEPS: usize = 4;

/// When the steps of a series are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timeline {
    /// The time of each step, ascending. There is at least one.
    pub times: Vec<f64>,
    /// Such as `s` or `hours since 2001-01-01`, if the sources say.
    #[serde(rename = "time_units", skip_serializing_if = "Option::is_none")]
    pub units: Option<String>,
    /// The name of the calendar in which the units count.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calendar: Option<String>,
    /// Whether the sources have no times, so that `times` only count the steps.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_counted: bool,
}

impl Timeline {
    /// The times 0, 1, 2 and so on, for steps that have none.
    pub fn counted(step_count: usize) -> Self {
        Self {
            times: (0..step_count).map(|step| step as f64).collect(),
            units: None,
            calendar: None,
            is_counted: true,
        }
    }

    /// One of its times with their units, for a message.
    pub fn describe(&self, time: f64) -> String {
        match &self.units {
            Some(units) => format!("{time} {units}"),
            None => time.to_string(),
        }
    }
}

/// Datasets at several times, which are its *steps*. They are opened when they are needed.
///
/// Steps have the same variables, but may differ in their meshes and distributions.
/// [`Dataset::of_series`] makes one dataset of them all.
pub struct Series {
    timeline: Timeline,
    growth: u64,
    steps: OpenDatasets,
}

impl Series {
    /// A series whose steps come from `open`, which may be called more than once for a step. See
    /// [`Series::growth`].
    pub fn new(
        timeline: Timeline,
        growth: u64,
        open: impl Fn(usize) -> Result<Dataset> + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self {
            timeline,
            growth,
            steps: OpenDatasets::new(MAX_OPEN_STEPS, open),
        })
    }

    /// The time of each step.
    pub fn times(&self) -> &[f64] {
        &self.timeline.times
    }

    /// The times, and what they mean.
    pub fn timeline(&self) -> &Timeline {
        &self.timeline
    }

    /// By about how many bytes a step may be larger than the first, as its mesh is refined or its
    /// distributions spread.
    pub fn growth(&self) -> u64 {
        self.growth
    }

    /// The dataset of one step.
    pub fn step(&self, index: usize) -> Result<Arc<Dataset>> {
        let step_count = self.times().len();
        ensure!(
            index < step_count,
            OutOfRange,
            "there are {step_count} steps, so none is number {index}"
        );
        self.steps.get(index)
    }

    /// The variable `name` of every step, with a leading time axis.
    pub fn variable(self: &Arc<Self>, name: &str) -> Result<Field> {
        let series = self.clone();
        let name = name.to_owned();
        self.computed(move |step| series.step(step)?.field(&name))
    }

    /// The fields that `field_at` gives for each step, with a leading time axis.
    pub fn computed(
        self: &Arc<Self>,
        field_at: impl Fn(usize) -> Result<Field> + Send + Sync + 'static,
    ) -> Result<Field> {
        Steps::new(self.times().len(), field_at).into_field()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use fieldpack_array::{Array, Region};
    use fieldpack_runtime::{ErrorKind, bail};

    use super::*;
    use crate::testing::{Leaves, values_of};

    /// Ten steps whose variable `pair` is `[step, -step]`, and a channel with each that is opened.
    fn ten_steps() -> (Arc<Series>, mpsc::Receiver<usize>) {
        let (sender, opened) = mpsc::channel();
        let open = move |step| {
            sender.send(step).unwrap();
            let values = Array::vector(&[step as i32, -(step as i32)]);
            Ok(Dataset::of(
                "step",
                "test",
                Field::from_array("pair", values),
            ))
        };
        (Series::new(Timeline::counted(10), 0, open), opened)
    }

    #[test]
    fn the_four_latest_steps_stay_open() {
        let (series, opened) = ten_steps();
        for step in [0, 1, 2, 3, 0, 4, 0, 2, 1] {
            series.step(step).unwrap();
        }
        assert!(opened.try_iter().eq([0, 1, 2, 3, 4, 1]));
        assert_eq!(series.step(10).unwrap_err().kind(), ErrorKind::OutOfRange);
    }

    #[test]
    fn a_read_opens_only_the_steps_that_it_needs() {
        let (series, opened) = ten_steps();
        let dataset = Dataset::of_series("run".into(), series).unwrap();
        assert_eq!(dataset.step_count(), 10);
        let field = dataset.field("pair").unwrap();
        assert_eq!(field.shape(), [10, 2]);

        let values = field.read(&Region::from_iter([7..8, 0..2])).unwrap();
        assert_eq!(values.values::<i32>(), [7, -7]);
        assert!(opened.try_iter().eq([0, 7]));
    }

    #[test]
    fn a_step_that_cannot_be_opened_spoils_only_itself() {
        let open = |step| match step {
            1 => bail!(Io, "it is gone"),
            _ => Ok(Dataset::default()),
        };
        let series = Series::new(Timeline::counted(3), 0, open);
        let dataset = Dataset::of_series("run".into(), series).unwrap();
        assert_eq!(dataset.step(1).unwrap_err().to_string(), "run: it is gone");
        assert!(dataset.step(2).is_ok());
    }

    #[test]
    fn each_step_is_shown_on_the_mesh_that_it_has() {
        let open = |step| {
            let mut leaves = Leaves::half_refined();
            if step == 1 {
                leaves.ids = vec![1, 2];
            }
            Ok(Dataset::of("step", "test", leaves.field(|id| [id as f64])))
        };
        let series = Series::new(Timeline::counted(2), 0, open);
        let field = series.variable("leaves").unwrap();
        assert_eq!(values_of(&field.at_level(0).unwrap()), [9.5, 2.0, 1.0, 2.0]);
        assert_eq!(field.cells(&[2]).unwrap().to_f64(), [2.0, 2.0]);
        assert!(field.cells(&[1]).is_err());
        assert!(field.leaves().is_err());
    }

    #[test]
    fn a_timeline_is_stored_without_what_it_lacks() {
        let mut timeline = Timeline::counted(2);
        let json = |timeline: &Timeline| serde_json::to_string(timeline).unwrap();
        assert_eq!(json(&timeline), r#"{"times":[0.0,1.0],"is_counted":true}"#);
        timeline.is_counted = false;
        timeline.units = Some("s".into());
        assert_eq!(json(&timeline), r#"{"times":[0.0,1.0],"time_units":"s"}"#);
    }
}
