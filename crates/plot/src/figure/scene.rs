//! A plot together with the step of a dataset that it shows, and the title of the two.

use std::sync::Arc;

use fieldpack::{Dataset, Point, Result, support::bail};

use super::options::{Plot, Subject};
use crate::{
    axis::Units,
    cut::{Cut, Keep},
    quantity::times,
    text::short_number,
};

/// What every kind of figure is drawn from.
#[derive(Clone)]
pub(super) struct Scene<'a> {
    pub plot: &'a Plot,
    /// The whole dataset, which may be a series.
    pub dataset: &'a Dataset,
    pub step_index: usize,
    pub step: Arc<Dataset>,
    /// The plot's cuts, without those that chose the step.
    pub cuts: Vec<Cut>,
    /// What the title says after the time, such as the cell of a distribution.
    pub remark: Option<String>,
}

impl<'a> Scene<'a> {
    pub fn new(plot: &'a Plot, dataset: &'a Dataset) -> Result<Self> {
        let mut cuts = plot.cuts.clone();
        let mut step_index = plot.step.unwrap_or(0);
        let is_of_time = |cut: &&Cut| cut.axis == "time";
        if let Some(times) = times(dataset)
            && let Some(cut) = plot.cuts.iter().rfind(is_of_time)
        {
            step_index = match cut.keep {
                Keep::At(time) if plot.step.is_none() => nearest_step(times, time),
                _ => bail!(Usage, "give one time, or one step"),
            };
            cuts.retain(|cut| !is_of_time(&cut));
        }
        Ok(Self {
            plot,
            dataset,
            step_index,
            step: dataset.step(step_index)?,
            cuts,
            remark: None,
        })
    }

    /// The user's title, or else the file's name, the time, the remark and `details`.
    pub fn title(&self, details: impl IntoIterator<Item = String>) -> String {
        if let Some(title) = &self.plot.title {
            return title.clone();
        }
        let time = self.time().map(|time| {
            let number = short_number(time, time.abs() / 1e4);
            format!("t = {number} s")
        });
        let opening = [self.file_name(), time, self.remark.clone()];
        let parts: Vec<String> = opening.into_iter().flatten().chain(details).collect();
        parts.join(",  ")
    }

    /// The input's name without its folder, if there is only one input.
    fn file_name(&self) -> Option<String> {
        if self.dataset.inputs.len() != 1 {
            return None;
        }
        let path = self.dataset.name.trim_end_matches('/');
        path.rsplit('/').next().map(String::from)
    }

    /// The time that is shown, if it is known and there is only one.
    fn time(&self) -> Option<f64> {
        if matches!(self.plot.subject, Subject::TimeSeries(_)) {
            return None;
        }
        match times(self.dataset) {
            Some(times) => Some(times[self.step_index]),
            None => self.step.time(),
        }
    }
}

/// The step whose time is nearest. Of two that are as near, it is the earlier.
fn nearest_step(times: &[f64], time: f64) -> usize {
    let distance = |step: &usize| (times[*step] - time).abs();
    (0..times.len())
        .min_by(|left, right| distance(left).total_cmp(&distance(right)))
        .unwrap_or(0)
}

/// A point for a title, to about three digits, such as `(10, 0, 2.5) Rᴇ`.
pub(super) fn describe_point(point: Point) -> String {
    let largest = point.into_iter().map(f64::abs).fold(0.0, f64::max);
    let units = Units::for_length(largest);
    let precision = largest / units.size / 100.0;
    let coordinates = point.map(|metres| short_number(metres / units.size, precision));
    format!("({}) {}", coordinates.join(", "), units.name)
}

#[cfg(test)]
mod tests {
    use super::*;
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
        assert!(scene.title(["z = 0".into()]).ends_with("t = 1.5 s,  z = 0"));

        assert!(Scene::new(&plot_with_cuts(&["time=0:5"]), &series).is_err());
        let with_step = Plot {
            step: Some(0),
            ..plot
        };
        assert!(Scene::new(&with_step, &series).is_err());
    }

    #[test]
    fn outside_a_series_time_is_an_axis_like_any_other() {
        let dataset = dataset_of([digits_field([2, 2, 2])]);
        let plot = plot_with_cuts(&["time=5"]);
        let scene = Scene::new(&plot, &dataset).unwrap();
        assert_eq!(scene.cuts, plot.cuts);
        assert_eq!(scene.title([]), "test.vlsv");
    }

    #[test]
    fn a_point_is_given_in_units_that_suit_it() {
        assert_eq!(describe_point([1e8, 0.0, -1e7]), "(15.7, 0, −1.6) Rᴇ");
        assert_eq!(describe_point([25e3, 1.0, 0.0]), "(25, 0, 0) km");
    }
}
