//! Curves along an axis, along a line or through time.

use fieldpack::{Field, Interpolation, Point, Result, bail};
use glam::{DVec2, DVec3};
use plotters::style::text_anchor::HPos;

use super::{Figure, Scene, place};
use crate::{
    Scale,
    axis::length_units,
    plane::Plane,
    quantity::{blank_markers, component},
    ruler::{Ruler, label},
};

/// The most values of a row that are read.
const LONGEST_ROW: usize = 1 << 20;
const POINTS_ON_A_LINE: usize = 2000;

struct Graph {
    /// Its name and units label the vertical axis.
    field: Field,
    across: (Ruler, String),
    positions: Vec<f64>,
    curves: Vec<Vec<f64>>,
}

impl Scene<'_> {
    /// The chosen component, or each one if they are few, and what stands for them all.
    fn parts(&self, field: &Field) -> Result<(Field, Vec<Field>)> {
        let (quantity, count) = (&self.plot.quantity, field.components());
        if quantity.component.is_none() && (2..=colorous::CATEGORY10.len()).contains(&count) {
            let each = (0..count).map(|index| component(field, index));
            return Ok((field.clone(), each.collect::<Result<_>>()?));
        }
        quantity.of(field).map(|part| (part.clone(), vec![part]))
    }

    pub(super) fn row(&self, field: &Field, plane: &Plane, details: &[String]) -> Result<Figure> {
        let ((field, parts), axis) = (self.parts(field)?, plane.shown[0]);
        let read = |part| plane.read(part, [LONGEST_ROW, 1]).map(|image| image.values);
        let curves: Vec<Vec<f64>> = parts.iter().map(read).collect::<Result<_>>()?;
        let ([low, high], count) = (plane.limits(axis), curves[0].len());
        let positions = (0..count).map(|at| low + (high - low) * (at as f64 + 0.5) / count as f64);
        let across = (Ruler::linear([low, high]), plane.axes[axis].label());
        let title = self.title(details.iter().cloned().chain(plane.captions()));
        self.graph(
            Graph {
                field,
                across,
                positions: positions.collect(),
                curves,
            },
            &title,
        )
    }

    /// Each part's values in the cells that hold the points.
    fn sample(&self, step: usize, points: &[Point]) -> Result<(Field, Vec<Vec<f64>>)> {
        let (field, parts) = self.parts(
            &self
                .plot
                .quantity
                .whole(self.dataset, step)?
                .cell_centred()?,
        )?;
        let values = parts
            .iter()
            .map(|part| Ok(part.at(points, Interpolation::Nearest)?.to_f64()));
        Ok((field, values.collect::<Result<_>>()?))
    }

    pub(super) fn line(&self, from: Point, to: Point) -> Result<Figure> {
        let (field, curves) =
            self.sample(self.index, &fieldpack::line(from, to, POINTS_ON_A_LINE))?;
        let length = DVec3::from(from).distance(to.into());
        let (units, size) = length_units(length);
        let last = (POINTS_ON_A_LINE - 1) as f64;
        let positions: Vec<_> = (0..POINTS_ON_A_LINE)
            .map(|at| length / size * at as f64 / last)
            .collect();
        let across = (
            Ruler::fitting(Scale::Linear, &positions, [None; 2])?,
            label("distance", &units),
        );
        let title = self.title([format!("from {} to {}", place(from), place(to))]);
        self.graph(
            Graph {
                field,
                across,
                positions,
                curves,
            },
            &title,
        )
    }

    pub(super) fn time_series(&self, point: Point) -> Result<Figure> {
        let Some(series) = &self.dataset.series else {
            bail!(
                Usage,
                "it has one time only: give several files, or the store of a series"
            )
        };
        let (field, mut curves) = self.sample(0, &[point])?;
        for step in 1..series.times().len() {
            let values = self.sample(step, &[point])?.1;
            curves
                .iter_mut()
                .zip(values)
                .for_each(|(curve, value)| curve.extend(value));
        }
        let positions = series.times().to_vec();
        let across = (
            Ruler::fitting(Scale::Linear, &positions, [None; 2])?,
            label("time", "s"),
        );
        self.graph(
            Graph {
                field,
                across,
                positions,
                curves,
            },
            &self.title([format!("at {}", place(point))]),
        )
    }

    fn graph(&self, mut graph: Graph, title: &str) -> Result<Figure> {
        graph
            .curves
            .iter_mut()
            .for_each(|curve| blank_markers(curve));
        let (
            Graph {
                field,
                across,
                positions,
                curves,
            },
            options,
        ) = (&graph, self.plot.colours);
        let mut up = Ruler::fitting(
            options.scale.unwrap_or(Scale::Linear),
            &curves.concat(),
            options.limits,
        )?;
        if options.limits == [None; 2] {
            up = up.widened(0.04);
        }
        let mut figure = Figure::new(self.plot.size, None)?;
        let levels = up.ticks(9).into_iter().map(|tick| up.fraction(tick.0));
        figure.lines(
            levels.map(|y| [DVec2::new(0.0, y), DVec2::new(1.0, y)]),
            [228; 3],
            1.0,
        );
        for (index, (curve, colour)) in curves.iter().zip(colorous::CATEGORY10).enumerate() {
            let point = |(&x, &y)| DVec2::new(across.0.fraction(x), up.fraction(y));
            let points: Vec<DVec2> = positions.iter().zip(curve).map(point).collect();
            let (points, colour) = (thinned(&points, figure.frame.x), colour.into_array());
            figure.lines(points.array_windows().copied(), colour, 3.0);
            let dot = if points.len() <= 60 { 10.0 } else { 3.0 };
            figure.lines(points.iter().map(|&point| [point; 2]), colour, dot);
            if curves.len() > 1 {
                let key =
                    DVec2::ONE - figure.length(1.0) * DVec2::new(-15.0, 20.0 + 40.0 * index as f64);
                let along = |pixels: f64| key + DVec2::X * figure.length(pixels);
                let (end, text) = (along(45.0), along(60.0));
                let name = if curves.len() == 3 {
                    ["x", "y", "z"][index].into()
                } else {
                    index.to_string()
                };
                figure.lines([[key, end]], colour, 5.0);
                figure.text(&name, text, HPos::Left)?;
            }
        }
        let name = label(&field.name, field.units().unwrap_or_default());
        figure.axes([(across.0, &across.1), (up, &name)])?;
        figure.title(title).map(|()| figure)
    }
}

/// Where a column of pixels has many points, only its first, lowest, highest and last.
fn thinned(points: &[DVec2], columns: f64) -> Vec<DVec2> {
    let column = |point: &DVec2| ((point.x * columns) as i64, point.y.is_nan());
    let extremes = |run: &[DVec2]| {
        let (low, high) = run.iter().fold((run[0], run[0]), |all, &own| {
            (all.0.min(own), all.1.max(own))
        });
        if run.len() > 4 {
            vec![run[0], low, high, run[run.len() - 1]]
        } else {
            run.to_vec()
        }
    };
    points
        .chunk_by(|a, b| column(a) == column(b))
        .flat_map(extremes)
        .collect()
}
