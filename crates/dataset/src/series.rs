//! Datasets at several times, as one.

use std::sync::{Arc, Mutex, PoisonError};

use fieldpack_array::{Array, Layout, Region, ViewMut};
use fieldpack_runtime::{Context, Result, ensure, parallel};
use serde::{Deserialize, Serialize};

use crate::{Dataset, Field, Placement, Receiver, Source, Tiling};

/// Enough for interpolating between steps on a few threads, and far below any limit on open files.
const OPEN_STEPS: usize = 4;

type Opener = Box<dyn Fn(usize) -> Result<Dataset> + Send + Sync>;
type StepField = Arc<dyn Fn(usize) -> Result<Field> + Send + Sync>;

/// When the steps of a series are.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timeline {
    /// Ascending. There is at least one.
    pub times: Vec<f64>,
    /// Such as `s` or `hours since 2001-01-01`, if the sources say.
    #[serde(rename = "time_units", skip_serializing_if = "Option::is_none")]
    pub units: Option<String>,
    /// That in which the units count.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calendar: Option<String>,
    /// Whether the sources have no times, so that these only count the steps.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_counted: bool,
}

impl Timeline {
    /// For steps that have no times.
    pub fn counted(step_count: usize) -> Self {
        let times = (0..step_count).map(|step| step as f64).collect();
        Self {
            times,
            units: None,
            calendar: None,
            is_counted: true,
        }
    }
}

/// The steps of a series, opened when they are needed.
pub struct Series {
    timeline: Timeline,
    growth: u64,
    open: Opener,
    recent: Mutex<Vec<(usize, Arc<Dataset>)>>,
}

/// A field of a series: its steps, and how each step's field is found.
#[derive(Clone)]
pub struct Steps {
    pub(crate) series: Arc<Series>,
    field: StepField,
}

impl Series {
    /// `open` gives each step. See [`Series::growth`].
    pub fn new(
        timeline: Timeline,
        growth: u64,
        open: impl Fn(usize) -> Result<Dataset> + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self {
            timeline,
            growth,
            open: Box::new(open),
            recent: Mutex::default(),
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
        ensure!(
            index < self.times().len(),
            OutOfRange,
            "there are {} steps, so none is number {index}",
            self.times().len()
        );
        let recent = || self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        let known = recent()
            .iter()
            .find(|entry| entry.0 == index)
            .map(|entry| entry.1.clone());
        let step = known.map_or_else(|| (self.open)(index).map(Arc::new), Ok)?;
        let mut recent = recent();
        recent.retain(|entry| entry.0 != index);
        recent.insert(0, (index, step.clone()));
        recent.truncate(OPEN_STEPS);
        Ok(step)
    }

    /// The variable `name` of every step, with a leading time axis.
    pub fn variable(self: &Arc<Self>, name: &str) -> Result<Field> {
        let (series, name) = (self.clone(), name.to_owned());
        self.computed(move |step| series.step(step)?.field(&name))
    }

    /// The fields that `field` gives for each step, with a leading time axis.
    pub fn computed(
        self: &Arc<Self>,
        field: impl Fn(usize) -> Result<Field> + Send + Sync + 'static,
    ) -> Result<Field> {
        let (first, steps) = (
            field(0)?,
            Steps {
                series: self.clone(),
                field: Arc::new(field),
            },
        );
        let shape = [&[self.times().len()], first.shape()].concat();
        fieldpack_array::checked_len(first.data_type(), &shape)?;
        let dims = std::iter::once("time").chain(first.dims().iter().map(String::as_str));
        let source = Stacked {
            steps: steps.clone(),
            tiling: first.tiling(),
        };
        let mut stacked = Field::new("", first.data_type(), &shape, source)
            .described_as(&first)
            .with_dims(dims);
        stacked.placement = Placement::Series(steps);
        Ok(stacked)
    }

    /// Each step's array, along a new first axis.
    pub(crate) fn stack(&self, read: impl Fn(usize) -> Result<Array> + Sync) -> Result<Array> {
        let (mut stacked, mut step) = (Array::default(), 0);
        parallel::pipeline(0..self.times().len(), read, |array| {
            if step == 0 {
                stacked = Array::zeros(
                    array.data_type(),
                    &[&[self.times().len()], array.shape()].concat(),
                )?;
            }
            let alike =
                array.data_type() == stacked.data_type() && array.shape() == &stacked.shape()[1..];
            ensure!(
                alike,
                Damaged,
                "step {step} differs from the first in type or shape"
            );
            stacked.bytes_mut()[step * array.bytes().len()..][..array.bytes().len()]
                .copy_from_slice(array.bytes());
            step += 1;
            Ok(())
        })?;
        Ok(stacked)
    }
}

impl Field {
    /// For a series, the field that `change` makes of each step's.
    pub(crate) fn map_steps(
        &self,
        change: impl Fn(&Self) -> Result<Self> + Send + Sync + 'static,
    ) -> Option<Result<Self>> {
        let Placement::Series(Steps { series, field }) = self.placement.clone() else {
            return None;
        };
        Some(series.computed(move |step| change(&field(step)?)))
    }

    /// The field at one step of its series. Without a series, there is only step 0.
    pub fn at_step(&self, step: usize) -> Result<Self> {
        let Placement::Series(steps) = &self.placement else {
            ensure!(
                step == 0,
                OutOfRange,
                "{} is not a series, so it has no step {step}",
                self.name
            );
            return Ok(self.clone());
        };
        (steps.field)(step)
    }
}

struct Stacked {
    steps: Steps,
    tiling: Tiling,
}

impl Source for Stacked {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let within: Region = region.ranges().skip(1).collect();
        let read = |step: usize, output: &mut ViewMut| {
            (self.steps.field)(step)?
                .read_into(&within, output)
                .about(format_args!("step {step}"))
        };
        // With a step for each thread, each opens its own. With fewer, each step uses all threads.
        if region.shape[0] >= parallel::threads() && output.separable_axis() == Some(0) {
            let mut rest = output.map(|layout| layout);
            let slabs = region.range(0).map(|step| (step, rest.split_off(0, 1)));
            return parallel::for_each(slabs, |(step, mut slab)| {
                read(step, &mut slab.map(|layout| layout.slab(0)))
            });
        }
        for (place, step) in region.range(0).enumerate() {
            read(step, &mut output.map(|layout| layout.slab(place)))?;
        }
        Ok(())
    }

    fn forward(&self, region: &Region, place: &Layout, to: &mut dyn Receiver) -> Result<bool> {
        let within: Region = region.ranges().skip(1).collect();
        for (slab, step) in region.range(0).enumerate() {
            (self.steps.field)(step)?.forward(&within, &place.slab(slab), to)?;
        }
        Ok(true)
    }

    fn tiling(&self) -> Option<Tiling> {
        let later = self.tiling.axes.iter().map(|axis| axis + 1);
        Some(Tiling {
            granule: [&[1], &self.tiling.granule[..]].concat(),
            axes: [0].into_iter().chain(later).collect(),
        })
    }
}
