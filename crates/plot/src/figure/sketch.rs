//! A figure that has been read, but has no scale yet.

use fieldpack::{Field, Result, support::ensure};

use super::{
    cells::Cells,
    contours::Contoured,
    distribution, graph, ionosphere, keogram, map,
    measure::Measure,
    options::Subject,
    parts::{Body, Curve, Figure, FrameAxis, Graph, Map, Marks, Note},
    scales::Scales,
    scene::{Scene, is_in_velocity_space},
    spectrum,
};
use crate::{
    axis::Axis,
    bins::Bins,
    dates::Dates,
    geometry::Interval,
    notation::{Label, axis_symbol},
    polar_cap::PolarCap,
    ruler::Ruler,
    scale::Scale,
    section::{Domain, Section, Span},
};

/// A frame's width over its height stays between these, so that it is never a sliver.
const MIN_ASPECT: f64 = 0.25;
const MAX_ASPECT: f64 = 5.0;

/// The values of a figure, in the units that are shown, with all that is drawn over them.
pub(super) struct Sketch {
    pub measure: Measure,
    pub across: Extent,
    pub content: Content,
    /// What the title says after the time, such as where a plane lies.
    pub details: Vec<Label>,
    /// Whether the values are a phase-space density, which spans many decades.
    pub is_distribution: bool,
    /// The scale that it has unless one is chosen, if that does not follow from its values.
    pub usual_scale: Option<Scale>,
    pub contoured: Option<Contoured>,
    pub marks: Vec<Marks>,
    pub notes: Vec<Note>,
}

/// An axis of positions.
#[derive(Clone)]
pub(super) struct Extent {
    pub range: Interval,
    pub label: Label,
    /// It counts only where the axis is vertical.
    pub points_down: bool,
    pub dates: Option<Box<Dates>>,
}

impl Extent {
    pub fn new(range: Interval, label: Label) -> Self {
        Self {
            range,
            label,
            points_down: false,
            dates: None,
        }
    }

    /// A part of an axis, which is given in the data's units.
    pub fn on(axis: &Axis, part: Interval) -> Self {
        let dates = axis.dates().cloned().map(Box::new);
        let mut label = axis_symbol(&axis.name);
        if dates.is_none() {
            label = label.in_units(&axis.units.name);
        }
        Self {
            range: axis.units.show(part),
            label,
            points_down: axis.points_down,
            dates,
        }
    }

    pub fn along(span: &Span) -> Self {
        Self::on(&span.axis, span.edges())
    }

    /// From the first of some `times` on the axis of a series to the last.
    pub fn through_time(axis: &Axis, times: &Bins) -> Self {
        let part = match times.centres[..] {
            [first, .., last] if first < last => Interval::new(first, last),
            _ => times.extent(),
        };
        Self::on(axis, part)
    }

    /// The axis of a frame that shows `range`, which in a movie may be more than its own.
    fn into_frame_axis(self, range: Interval) -> FrameAxis {
        FrameAxis {
            points_down: self.points_down,
            dates: self.dates,
            ..FrameAxis::new(Ruler::linear(range), self.label)
        }
    }
}

pub(super) enum Content {
    Map {
        cells: Cells,
        up: Extent,
        shape: MapShape,
    },
    Graph {
        bins: Bins,
        curves: Vec<Curve>,
    },
}

impl Content {
    /// The vertical axis, and the values on their scale. `label` says what those are.
    fn into_body(self, scales: &Scales, label: Label) -> (FrameAxis, Body) {
        match self {
            Self::Map { mut cells, up, .. } => {
                scales.blank_below_floor(&mut cells.values);
                let range = scales.window.up.unwrap_or(up.range);
                let map = Map {
                    cells,
                    colours: scales.colours.clone(),
                    label,
                };
                (up.into_frame_axis(range), Body::Map(Box::new(map)))
            }
            Self::Graph { bins, curves } => {
                let positions = bins.centres;
                let up = FrameAxis::new(scales.colours.ruler, label);
                (up, Body::Graph(Graph { positions, curves }))
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum MapShape {
    /// Its axes have different units, so it fills its room.
    Free,
    /// A unit is as long across as it is up.
    ToScale,
    /// A disc with no axes.
    Round,
}

impl MapShape {
    /// The frame's width over its height.
    pub fn aspect(self, across: Interval, up: Interval) -> Option<f64> {
        let true_aspect = across.length() / up.length();
        (self != Self::Free).then(|| true_aspect.clamp(MIN_ASPECT, MAX_ASPECT))
    }
}

impl Sketch {
    /// A sketch with nothing drawn over it.
    pub fn new(measure: Measure, across: Extent, content: Content) -> Self {
        Self {
            measure,
            across,
            content,
            details: Vec::new(),
            is_distribution: false,
            usual_scale: None,
            contoured: None,
            marks: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// Reads a scene, with the values of its contours.
    pub fn with_contours(scene: &Scene) -> Result<Self> {
        let mut sketch = Self::read(scene)?;
        if let Some(contours) = &scene.plot.contours {
            sketch.contoured = Some(Contoured::read(scene, contours, &sketch)?);
        }
        Ok(sketch)
    }

    /// Reads a scene without its contours.
    pub fn read(scene: &Scene) -> Result<Self> {
        if let Subject::Distribution(choice) = &scene.plot.subject
            && let Some(options) = &choice.spectrum
        {
            refuse_overlays(scene)?;
            spectrum::sketch(scene, choice, options)
        } else if scene.plot.keogram {
            keogram::sketch(scene)
        } else {
            Self::of_subject(scene)
        }
    }

    /// Reads the scene's subject, even if that is only one step of a keogram.
    pub fn of_subject(scene: &Scene) -> Result<Self> {
        if !matches!(scene.plot.subject, Subject::Slice) {
            refuse_overlays(scene)?;
        }
        match &scene.plot.subject {
            Subject::Slice => Self::of_slice(scene),
            Subject::Line { from, to } => graph::along_line(scene, *from, *to),
            Subject::TimeSeries(point) => graph::through_time(scene, *point),
            Subject::Distribution(choice) => distribution::sketch(scene, choice),
        }
    }

    fn of_slice(scene: &Scene) -> Result<Self> {
        let field = scene.field()?;
        if let Some(cap) = PolarCap::under(&field, &scene.step, scene.plot.hemisphere)? {
            refuse_overlays(scene)?;
            return ionosphere::sketch(scene, &field, &cap);
        }
        let section = Section::new(scene.axes(&field)?, Domain::of(&field), &scene.cuts)?;
        if is_in_velocity_space(&field) || matches!(section, Section::Row(_)) {
            refuse_overlays(scene)?;
        }
        Self::of_section(scene, &field, &section)
    }

    pub fn of_section(scene: &Scene, field: &Field, section: &Section) -> Result<Self> {
        let mut sketch = match section {
            Section::Row(row) => graph::along_row(scene, field, row)?,
            Section::Plane(plane) => map::sketch(scene, field, plane)?,
        };
        sketch.is_distribution = is_in_velocity_space(field);
        Ok(sketch)
    }

    /// All values that the scale is for.
    pub fn values(&self) -> Vec<f64> {
        match &self.content {
            Content::Map { cells, .. } => cells.values.clone(),
            Content::Graph { curves, .. } => {
                let values = curves.iter().flat_map(|curve| &curve.values);
                values.copied().collect()
            }
        }
    }

    pub fn into_figure(self, scene: &Scene, scales: &Scales) -> Figure {
        let label = match &scene.plot.label {
            Some(text) => Label::plain(text),
            None => self.measure.label(),
        };
        let shape = match self.content {
            Content::Map { shape, .. } => shape,
            Content::Graph { .. } => MapShape::Free,
        };
        let mut across = self.across.into_frame_axis(scales.window.across);
        across.points_down = false;
        let (up, body) = self.content.into_body(scales, label);
        let mut figure = Figure {
            title: scene.title(&self.details),
            aspect: shape.aspect(across.ruler.range, up.ruler.range),
            is_round: shape == MapShape::Round,
            across,
            up,
            body,
            marks: self.marks,
            notes: self.notes,
        };
        if let Some(contoured) = &self.contoured {
            contoured.draw(&scales.levels, &mut figure);
        }
        if scales.is_dark {
            for marks in &mut figure.marks {
                marks.invert();
            }
        }
        figure
    }
}

fn refuse_overlays(scene: &Scene) -> Result<()> {
    ensure!(
        !scene.plot.has_overlays(),
        Usage,
        "field lines, outlines and the Earth need a map of space"
    );
    Ok(())
}
