//! A picture with labelled axes, as a PNG file.

mod distribution;
mod figure;
mod graph;
mod ionosphere;
mod map;
mod streamlines;

use std::sync::Arc;

use fieldpack::{Context, Dataset, Mesh, Point, Result, ensure};
use figure::Figure;
pub use ionosphere::Hemisphere;

use crate::{
    ColourOptions, Cut, Quantity,
    axis::{Axis, length_units},
    plane::Plane,
    ruler::round,
};

/// What kind of picture.
#[derive(Clone, Debug, Default)]
pub enum Subject {
    /// What the cuts leave: a map, a graph where one axis is left, or the ionosphere.
    #[default]
    Slice,
    /// A graph along a line between two points.
    Line(Point, Point),
    /// A graph through a series, at a point.
    TimeSeries(Point),
    /// A map of a velocity distribution.
    Distribution {
        /// Whose.
        spot: Spot,
        /// It may be left out where there is one.
        population: Option<String>,
        /// The axis to integrate along. The default is vz, unless a cut fixes an axis.
        along: Option<String>,
    },
}

/// A cell that has a distribution.
#[derive(Clone, Copy, Debug)]
pub enum Spot {
    /// By its ID.
    Cell(u64),
    /// The nearest one to a point.
    Near(Point),
}

/// What to draw, and how.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Plot {
    pub subject: Subject,
    pub quantity: Quantity,
    /// In a series, one of `time` chooses the nearest step.
    pub cuts: Vec<Cut>,
    /// The step of a series. The default is the first.
    pub step: Option<usize>,
    pub colours: ColourOptions,
    /// Marks where the level of refinement changes.
    pub outlines: bool,
    /// Draws lines along this vector's components in the plane. An empty name means B.
    pub field_lines: Option<String>,
    pub hemisphere: Hemisphere,
    /// In place of the file's name, the time and the position.
    pub title: Option<String>,
    /// In pixels. The default suits the shape of what is shown.
    pub size: Option<[usize; 2]>,
}

/// A plot of one step.
struct Scene<'a> {
    plot: &'a Plot,
    dataset: &'a Dataset,
    index: usize,
    step: Arc<Dataset>,
    /// Without that of the time.
    cuts: Vec<Cut>,
}

impl Plot {
    /// The bytes of the PNG file.
    pub fn png(&self, dataset: &Dataset) -> Result<Vec<u8>> {
        self.scene(dataset)
            .and_then(|scene| scene.draw())
            .about(&dataset.name)?
            .png()
    }

    fn scene<'a>(&'a self, dataset: &'a Dataset) -> Result<Scene<'a>> {
        let (mut cuts, mut index) = (self.cuts.clone(), self.step);
        if let Some(series) = &dataset.series
            && let Some(cut) = cuts.extract_if(.., |cut| cut.axis == "time").last()
        {
            ensure!(
                cut.to.is_none() && index.is_none(),
                Usage,
                "give one time, or one step"
            );
            let distance = |step: &usize| (series.times()[*step] - cut.from).abs();
            index = (0..series.times().len()).min_by(|a, b| distance(a).total_cmp(&distance(b)));
        }
        let index = index.unwrap_or(0);
        Ok(Scene {
            plot: self,
            dataset,
            index,
            step: dataset.step(index)?,
            cuts,
        })
    }
}

impl Scene<'_> {
    fn draw(&self) -> Result<Figure> {
        let Plot {
            subject, quantity, ..
        } = self.plot;
        match subject {
            Subject::Line(from, to) => return self.line(*from, *to),
            Subject::TimeSeries(point) => return self.time_series(*point),
            Subject::Distribution {
                spot,
                population,
                along,
            } => {
                return self.distribution(*spot, population.as_deref(), along.as_deref());
            }
            Subject::Slice => {}
        }
        let field = quantity.whole(self.dataset, self.index)?.cell_centred()?;
        if let Some(Ok(Mesh::Triangles { nodes, corners })) =
            field.mesh.as_deref().map(|name| self.step.mesh(name))
        {
            return self.ionosphere(&quantity.of(&field)?, nodes, corners);
        }
        let plane = Plane::new(
            Axis::all(&self.step, &field)?,
            field.grid().is_ok(),
            &self.cuts,
        )?;
        if plane.shown.len() == 1 {
            return self.row(&field, &plane, &[]);
        }
        let mut figure = self.map(&quantity.of(&field)?, &plane, self.plot.colours, &[])?;
        self.overlay(&mut figure, &field, &plane).map(|()| figure)
    }

    /// The user's title, or else the time and then `details`.
    fn title(&self, details: impl IntoIterator<Item = String>) -> String {
        let time = match (&self.plot.subject, &self.dataset.series) {
            (Subject::TimeSeries(_), _) => None,
            (_, Some(series)) => Some(series.times()[self.index]),
            _ => self.step.time(),
        };
        let time = time.map(|time| format!("t = {} s", round(time, time.abs() / 1e4)));
        let name = self
            .dataset
            .name
            .trim_end_matches('/')
            .rsplit('/')
            .next()
            .map(String::from);
        let parts = name
            .into_iter()
            .filter(|_| self.dataset.inputs.len() == 1)
            .chain(time);
        self.plot
            .title
            .clone()
            .unwrap_or_else(|| parts.chain(details).collect::<Vec<_>>().join(",  "))
    }
}

/// Such as `(10, 0, 2.5) Rᴇ`.
fn place(point: Point) -> String {
    let farthest = point.iter().fold(0.0, |most: f64, own| most.max(own.abs()));
    let (units, size) = length_units(farthest);
    format!(
        "({}) {units}",
        point
            .map(|own| round(own / size, farthest / size / 100.0))
            .join(", ")
    )
}
