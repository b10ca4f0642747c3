//! Arrays whose first axis is time, as NetCDF has them, seen as a series.
//!
//! A keogram, a movie and the choice of a step work on a series, and so need nothing else for them.

use std::sync::Arc;

use fieldpack::{
    Dataset, Field, Result,
    dataset::{Series, Timeline},
    support::ensure,
};

use super::{
    options::{Plot, Variable},
    steps::TIME,
};

/// The same plot of a series, if what it shows is such an array. Otherwise nothing changes.
pub(super) fn as_series(plot: &Plot, dataset: &Dataset) -> Result<(Plot, Dataset)> {
    let mut plot = plot.clone();
    let Some(axis) = TimeAxis::of(&plot, dataset)? else {
        return Ok((plot, dataset.clone()));
    };
    for cut in plot.cuts.iter_mut().filter(|cut| cut.axis == axis.name) {
        ensure!(
            !axis.is_unordered || cut.keep.is_by_index(),
            Usage,
            "the times of {name} do not ascend: give indices, such as {name}=#0:#9",
            name = axis.name
        );
        cut.axis = TIME.into();
    }
    // A reference keeps its own times, so that it is refused if they are others.
    if let Some(mut reference) = plot.quantity.against.take() {
        if let Some(own_axis) = TimeAxis::of(&plot, &reference.dataset)? {
            reference.dataset = own_axis.dataset_by_steps(&reference.dataset);
        }
        plot.quantity.against = Some(reference);
    }
    let series = axis.series_of(dataset);
    let by_steps = |field: &Field| {
        let whole = field.clone();
        let axis = axis.clone();
        series.computed(move |step| axis.at_step(&whole, step))
    };
    if let Some(field) = &mut plot.field {
        *field = by_steps(field)?;
    }
    if let Some(contours) = &mut plot.contours
        && let Variable::Given(field) = &mut contours.variable
    {
        **field = by_steps(field)?;
    }
    Ok((plot, axis.dataset_by_steps(dataset)))
}

#[derive(Clone)]
struct TimeAxis {
    name: String,
    timeline: Timeline,
    /// Whether it has times that no series could have, so that its timeline only counts the steps.
    is_unordered: bool,
}

impl TimeAxis {
    fn of(plot: &Plot, dataset: &Dataset) -> Result<Option<Self>> {
        if dataset.series.is_some() {
            return Ok(None);
        }
        let variable = || {
            dataset
                .field_or_only(plot.quantity.variable.as_deref())
                .ok()
        };
        let Some(field) = plot.field.clone().or_else(variable) else {
            return Ok(None);
        };
        let step_count = field.shape().first().copied().unwrap_or(0);
        if step_count == 0 || !dataset.is_time_axis(&field, 0) {
            return Ok(None);
        }

        let mut timeline = Timeline::counted(step_count);
        let coordinate = dataset.coordinate_of(&field, 0);
        if let Some(coordinate) = &coordinate {
            let times = coordinate.masked()?.read_all()?.to_f64();
            let are_finite = times.iter().all(|time| time.is_finite());
            if are_finite && times.is_sorted_by(|earlier, later| earlier < later) {
                timeline.times = times;
                timeline.units = coordinate.units().map(String::from);
                timeline.calendar.clone_from(&coordinate.meaning.calendar);
                timeline.is_counted = false;
            }
        }
        Ok(Some(Self {
            name: field.dims()[0].clone(),
            is_unordered: coordinate.is_some() && timeline.is_counted,
            timeline,
        }))
    }

    /// A field that lacks the axis is the same at every step.
    fn at_step(&self, field: &Field, step: usize) -> Result<Field> {
        if field.dims().first() == Some(&self.name) {
            field.slab(step)
        } else {
            Ok(field.clone())
        }
    }

    fn series_of(&self, dataset: &Dataset) -> Arc<Series> {
        let axis = self.clone();
        let whole = dataset.clone();
        Series::new(self.timeline.clone(), 0, move |step| {
            let mut dataset = whole.clone();
            for field in dataset.fields.iter_mut().chain(&mut dataset.derived) {
                *field = axis.at_step(field, step)?;
            }
            Ok(dataset)
        })
    }

    /// Its own fields have the time axis already, as those of a series do.
    fn dataset_by_steps(&self, dataset: &Dataset) -> Dataset {
        Dataset {
            series: Some(self.series_of(dataset)),
            ..dataset.clone()
        }
    }
}
