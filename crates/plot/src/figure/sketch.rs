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
    bins::Bins,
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
}

impl Extent {
    pub fn along(span: &Span) -> Self {
        Self {
            range: span.shown_edges(),
            label: axis_symbol(&span.axis.name).in_units(&span.axis.units.name),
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

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum MapShape {
    /// Its axes have different units, so it fills its room.
    Free,
    ToScale,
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
        let mut aspect = None;
        let mut is_round = false;
        let up;
        let body = match self.content {
            Content::Map {
                mut cells,
                up: extent,
                shape,
            } => {
                scales.blank_below_floor(&mut cells.values);
                let range = scales.window.up.unwrap_or(extent.range);
                aspect = shape.aspect(scales.window.across, range);
                is_round = shape == MapShape::Round;
                up = FrameAxis {
                    ruler: Ruler::linear(range),
                    label: extent.label,
                };
                Body::Map(Box::new(Map {
                    cells,
                    colours: scales.colours.clone(),
                    label,
                }))
            }
            Content::Graph { bins, curves } => {
                up = FrameAxis {
                    ruler: scales.colours.ruler,
                    label,
                };
                Body::Graph(Graph {
                    positions: bins.centres,
                    curves,
                })
            }
        };
        let mut figure = Figure {
            title: scene.title(&self.details),
            across: FrameAxis {
                ruler: Ruler::linear(scales.window.across),
                label: self.across.label,
            },
            up,
            aspect,
            is_round,
            body,
            marks: self.marks,
            notes: self.notes,
        };
        if let Some(contoured) = &self.contoured {
            contoured.draw(&scales.levels, &mut figure);
        }
        if scales.is_dark {
            figure.marks.iter_mut().for_each(Marks::invert);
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
