//! A plot together with the step of a dataset that it shows.

use std::sync::Arc;

use fieldpack::{
    Dataset, Field, Point, Result, dataset::Placement, distribution::Frame, support::Context,
};

use super::{
    options::Plot,
    steps::{TIME, first_step},
};
use crate::{
    axis::{Axis, Units, axes_of_field},
    cut::Cut,
    geometry::Size,
    notation::named_units,
    page::frame_resolution,
    text::short_number,
};

/// What every kind of figure is read from.
#[derive(Clone)]
pub(super) struct Scene<'a> {
    pub plot: &'a Plot,
    /// The whole dataset, which may be a series.
    pub dataset: &'a Dataset,
    pub step_index: usize,
    pub step: Arc<Dataset>,
    /// The plot's cuts, without those that chose steps.
    pub cuts: Vec<Cut>,
    /// Whether lines are to be traced through the values. They must then vary smoothly.
    pub is_traced: bool,
}

impl<'a> Scene<'a> {
    /// The scene of the step that the plot chooses. For a figure through time, that is the first.
    pub fn new(plot: &'a Plot, dataset: &'a Dataset) -> Result<Self> {
        Self::at_step(plot, dataset, first_step(plot, dataset)?)
    }

    pub fn at_step(plot: &'a Plot, dataset: &'a Dataset, step_index: usize) -> Result<Self> {
        let mut cuts = plot.cuts.clone();
        if dataset.series.is_some() {
            cuts.retain(|cut| cut.axis != TIME);
        }
        Ok(Self {
            plot,
            dataset,
            step_index,
            step: dataset.step(step_index)?,
            cuts,
            is_traced: false,
        })
    }

    /// The same scene at another step.
    pub fn moved_to(&self, step_index: usize) -> Result<Self> {
        Ok(Self {
            step_index,
            step: self.dataset.step(step_index)?,
            ..self.clone()
        })
    }

    /// The plot's variable or its error, with all components, at the centres of the cells.
    pub fn field(&self) -> Result<Field> {
        let quantity = &self.plot.quantity;
        let Some(given) = &self.plot.field else {
            return quantity.centred_field(self.dataset, self.step_index);
        };
        let of_step = self.step_of(given)?;
        let field = quantity.field_from(&of_step, self.dataset, self.step_index)?;
        field.cell_centred()
    }

    /// A caller's field at this step. One that is no series is the same at every step.
    pub fn step_of(&self, field: &Field) -> Result<Field> {
        match field.placement() {
            Placement::Series(_) => field.at_step(self.step_index),
            _ => Ok(field.clone()),
        }
    }

    /// Whether a field is to be read between the centres of its cells.
    pub fn interpolates(&self, field: &Field) -> bool {
        self.is_traced && !field.is_categorical()
    }

    /// A field's axes, in the units that are shown.
    pub fn axes(&self, field: &Field) -> Result<Vec<Axis>> {
        let mut axes = axes_of_field(&self.step, field)?;
        if field.grid().is_ok() {
            for axis in &mut axes {
                axis.units = if is_in_velocity_space(field) {
                    Units::new("km/s", 1e3)
                } else {
                    self.length_units(axis.units.clone())?
                };
            }
        }
        Ok(axes)
    }

    /// The units that the plot asks for lengths to have, or else `suiting`.
    pub fn length_units(&self, suiting: Units) -> Result<Units> {
        match &self.plot.length_units {
            Some(wanted) => named_units("m", wanted).about("the units of length"),
            None => Ok(suiting),
        }
    }

    /// A point for a title, to about three digits, such as `(10, 0, 2.5) Rᴇ`.
    pub fn describe_point(&self, point: Point) -> Result<String> {
        let largest = point.into_iter().map(f64::abs).fold(0.0, f64::max);
        let units = self.length_units(Units::for_length(largest))?;
        let precision = largest / units.size / 100.0;
        let coordinates = point.map(|metres| short_number(metres / units.size, precision));
        Ok(format!("({}) {}", coordinates.join(", "), units.name))
    }

    /// It is no use to read more cells than this.
    pub fn resolution(&self) -> Size {
        frame_resolution(self.plot.paper, self.plot.size)
    }
}

pub(super) fn is_in_velocity_space(field: &Field) -> bool {
    let has_axes_of = |frame: Frame| field.dims() == frame.axis_names();
    field.grid().is_ok() && (has_axes_of(Frame::Simulation) || has_axes_of(Frame::FieldAligned))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::figure::steps::chosen_steps;
    use crate::testing::{dataset_of, digits_field, series_of};

    fn plot_with_cuts(cuts: &[&str]) -> Plot {
        Plot {
            cuts: cuts.iter().map(|cut| cut.parse().unwrap()).collect(),
            ..Plot::default()
        }
    }

    #[test]
    fn a_cut_of_time_chooses_the_nearest_step_of_a_series() {
        let series = series_of(digits_field([2, 2, 2]), &[0.0, 1.5, 10.0]);
        let plot = plot_with_cuts(&["time=5", "z=0"]);
        let scene = Scene::new(&plot, &series).unwrap();
        assert_eq!(scene.step_index, 1);
        assert_eq!(scene.cuts, plot.cuts[1..]);

        assert!(Scene::new(&plot_with_cuts(&["time=0:5"]), &series).is_err());
        let with_step = Plot {
            step: Some(0),
            ..plot
        };
        assert!(Scene::new(&with_step, &series).is_err());
    }

    #[test]
    fn a_span_of_time_has_the_steps_at_both_its_ends() {
        let series = series_of(digits_field([2, 2, 2]), &[0.0, 1.5, 10.0]);
        let steps = |cuts| chosen_steps(&plot_with_cuts(cuts), &series);
        assert_eq!(steps(&[]), Ok(0..3));
        assert_eq!(steps(&["time=1.5:10"]), Ok(1..3));
        assert!(steps(&["time=2:9"]).is_err());
        assert!(steps(&["time=2"]).is_err());
    }

    #[test]
    fn outside_a_series_time_is_an_axis_like_any_other() {
        let dataset = dataset_of([digits_field([2, 2, 2])]);
        let plot = plot_with_cuts(&["time=5"]);
        let scene = Scene::new(&plot, &dataset).unwrap();
        assert_eq!(scene.cuts, plot.cuts);
        assert_eq!(scene.title(&[]).to_string(), "test.vlsv");
    }

    #[test]
    fn a_point_is_given_in_units_that_suit_it() {
        let dataset = dataset_of([]);
        let plot = Plot::default();
        let scene = Scene::new(&plot, &dataset).unwrap();
        let describe = |point| scene.describe_point(point).unwrap();
        assert_eq!(describe([1e8, 0.0, -1e7]), "(15.7, 0, −1.6) Rᴇ");
        assert_eq!(describe([25e3, 1.0, 0.0]), "(25, 0, 0) km");
    }
}
