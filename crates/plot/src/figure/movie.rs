//! A figure for each step of a series, all on one scale.

use std::ops::Range;

use fieldpack::{
    Dataset, Progress, Result,
    support::{Context, ensure},
};

use super::{
    options::{Levels, Plot, Subject},
    parts::Figure,
    scales::{Scales, Survey},
    scene::Scene,
    sketch::Sketch,
    steps::{chosen_steps, is_through_time},
    timed_arrays::as_series,
};

/// The steps of a plot that get a frame: all, or those of its span of time. Nothing is read yet.
pub struct Storyboard {
    plot: Plot,
    dataset: Dataset,
    steps: Range<usize>,
}

impl Storyboard {
    /// The dataset is a series, or the plot shows an array whose first axis is time.
    pub fn new(plot: &Plot, dataset: &Dataset) -> Result<Self> {
        ensure!(
            !is_through_time(plot),
            Usage,
            "a figure through time has no frames"
        );
        let (plot, dataset) = as_series(plot, dataset).about(&dataset.name)?;
        let steps = chosen_steps(&plot, &dataset).about(&dataset.name)?;
        Ok(Self {
            plot,
            dataset,
            steps,
        })
    }

    /// The steps that get a frame.
    pub fn steps(&self) -> Range<usize> {
        self.steps.clone()
    }

    /// The number of all steps, with a frame or without.
    pub fn step_count(&self) -> usize {
        self.dataset.step_count()
    }

    /// The steps that are read to fit the scales: all, unless the plot leaves nothing to the values.
    fn surveyed_steps(&self) -> Range<usize> {
        if is_settled(&self.plot) {
            self.steps.start..self.steps.start + 1
        } else {
            self.steps()
        }
    }

    /// Fits the scales. `progress` is told how many steps have been read for that.
    pub fn into_movie(self, progress: Progress) -> Result<Movie> {
        let surveyed = self.surveyed_steps();
        let Self {
            plot,
            dataset,
            steps,
        } = self;
        let scales = fit(&plot, &dataset, surveyed, progress).about(&dataset.name)?;
        Ok(Movie {
            plot,
            dataset,
            steps,
            scales,
        })
    }
}

/// The frames of a [`Storyboard`]. They share their scale, their axes and their contours' levels,
/// so a colour means the same in all.
pub struct Movie {
    plot: Plot,
    dataset: Dataset,
    steps: Range<usize>,
    scales: Scales,
}

impl Movie {
    /// The steps that have a frame.
    pub fn steps(&self) -> Range<usize> {
        self.steps.clone()
    }

    /// Reads the frame of a step.
    pub fn frame(&self, step: usize) -> Result<Figure> {
        let name = &self.dataset.name;
        let scene = Scene::at_step(&self.plot, &self.dataset, step).about(name)?;
        let sketch = Sketch::with_contours(&scene).about(name)?;
        Ok(sketch.into_figure(&scene, &self.scales))
    }
}

/// Whether any step would give the same scales.
fn is_settled(plot: &Plot) -> bool {
    let colours = plot.colours;
    let has_scale = colours.scale.is_some();
    let has_limits = colours.limits.min.is_some() && colours.limits.max.is_some();
    let contours = plot.contours.as_ref();
    let has_levels = contours.is_none_or(|contours| matches!(contours.levels, Levels::Given(_)));
    // A distribution's axes follow its blocks.
    let has_axes = !matches!(plot.subject, Subject::Distribution(_));
    has_scale && has_limits && has_levels && has_axes
}

fn fit(plot: &Plot, dataset: &Dataset, steps: Range<usize>, progress: Progress) -> Result<Scales> {
    // The first step is read whole, so that a fault in the options shows at once.
    let first = Sketch::with_contours(&Scene::at_step(plot, dataset, steps.start)?)?;
    let mut survey = Survey::of(&first).thinned();
    let bare = plot.without_overlays();
    for step in steps.clone().skip(1) {
        progress((step - steps.start) as u64, steps.len() as u64)?;
        let sketch = Sketch::with_contours(&Scene::at_step(&bare, dataset, step)?)?;
        survey.add(Survey::of(&sketch).thinned());
    }
    Scales::fitting(&survey, &first, plot)
}
