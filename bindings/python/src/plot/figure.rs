//! A figure as dictionaries and arrays. `_figure.py` describes each key.

use fieldpack::{Array, Result};
use fieldpack_plot::{
    Scale,
    figure::{self as source, Anchor, Body, Colours, Ruler},
};
use pyo3::prelude::*;

use super::mathtext::mathtext;
use crate::arrays::Buffer;

/// Dates cut an axis into about so many parts. More would crowd a panel of a usual size.
const DATE_TICKS: usize = 4;

/// Red, green and blue, from 0 to 1.
type Colour = [f64; 3];

#[derive(IntoPyObject)]
pub(crate) struct Figure {
    title: String,
    across: Axis,
    up: Axis,
    aspect: Option<f64>,
    is_round: bool,
    map: Option<Map>,
    graph: Option<Graph>,
    marks: Vec<Marks>,
    notes: Vec<Note>,
}

#[derive(IntoPyObject)]
struct Axis {
    label: String,
    scale: &'static str,
    ends: [f64; 2],
    knee: f64,
    ticks: Vec<f64>,
    dates: Option<Vec<String>>,
}

#[derive(IntoPyObject)]
struct Map {
    values: Buffer,
    across_edges: Vec<f64>,
    up_edges: Vec<f64>,
    bar: Axis,
    shades: Vec<Colour>,
    missing: Colour,
}

#[derive(IntoPyObject)]
struct Graph {
    positions: Buffer,
    curves: Vec<Curve>,
    has_dots: bool,
}

#[derive(IntoPyObject)]
struct Curve {
    name: String,
    values: Buffer,
}

#[derive(IntoPyObject)]
struct Marks {
    kind: &'static str,
    paths: Vec<Vec<[f64; 2]>>,
    pen: Pen,
    halo: Option<Pen>,
    fill: Option<Colour>,
}

#[derive(IntoPyObject)]
struct Pen {
    colour: Colour,
    width: f64,
    dash: Option<f64>,
}

#[derive(IntoPyObject)]
struct Note {
    text: String,
    point: [f64; 2],
    alignment: &'static str,
    is_on_white: bool,
}

impl Figure {
    pub fn new(figure: source::Figure) -> Result<Self> {
        let (map, graph) = match &figure.body {
            Body::Map(map) => (Some(Map::new(map)?), None),
            Body::Graph(graph) => (None, Some(Graph::new(graph))),
        };
        Ok(Self {
            title: mathtext(&figure.title),
            across: Axis::of_frame(&figure.across),
            up: Axis::of_frame(&figure.up),
            aspect: figure.aspect,
            is_round: figure.is_round,
            map,
            graph,
            marks: figure.marks.into_iter().map(Marks::new).collect(),
            notes: figure.notes.iter().map(Note::new).collect(),
        })
    }
}

impl Axis {
    fn new(ruler: &Ruler, label: &source::Label) -> Self {
        Self {
            label: mathtext(label),
            scale: match ruler.scale {
                Scale::Log => "log",
                Scale::SignedLog => "asinh",
                _ => "linear",
            },
            ends: ruler.ends(),
            knee: ruler.knee,
            ticks: ruler.tick_values(),
            dates: None,
        }
    }

    fn of_frame(source: &source::FrameAxis) -> Self {
        let mut axis = Self::new(&source.ruler, &source.label);
        axis.ends = source.ends();
        if let Some(ticks) = source.date_ticks(DATE_TICKS) {
            axis.ticks = ticks.iter().map(|tick| tick.value).collect();
            axis.dates = Some(ticks.into_iter().map(|tick| tick.label).collect());
        }
        axis
    }
}

impl Map {
    fn new(map: &source::Map) -> Result<Self> {
        let cells = &map.cells;
        let shape = [cells.up.count(), cells.across.count()];
        Ok(Self {
            values: Array::of(&cells.values, &shape)?.into(),
            across_edges: cells.across.edges.clone(),
            up_edges: cells.up.edges.clone(),
            bar: Axis::new(&map.colours.ruler, &map.label),
            shades: map.colours.shades.map(colour).into(),
            missing: colour(Colours::MISSING),
        })
    }
}

impl Graph {
    fn new(graph: &source::Graph) -> Self {
        let curve = |curve: &source::Curve| Curve {
            name: mathtext(&curve.name),
            values: Array::vector(&curve.values).into(),
        };
        Self {
            positions: Array::vector(&graph.positions).into(),
            curves: graph.curves.iter().map(curve).collect(),
            has_dots: graph.has_dots(),
        }
    }
}

impl Marks {
    fn new(marks: source::Marks) -> Self {
        let pen = |pen: source::Pen| Pen {
            colour: colour(pen.colour),
            width: pen.width,
            dash: pen.dash,
        };
        Self {
            kind: marks.kind,
            paths: marks.paths,
            pen: pen(marks.pen),
            halo: marks.halo.map(pen),
            fill: marks.fill.map(colour),
        }
    }
}

impl Note {
    fn new(note: &source::Note) -> Self {
        Self {
            text: mathtext(&note.label),
            point: note.point,
            alignment: match note.anchor {
                Anchor::Start => "left",
                Anchor::Middle => "center",
                Anchor::End => "right",
            },
            is_on_white: note.is_on_white,
        }
    }
}

fn colour(channels: [u8; 3]) -> Colour {
    channels.map(|channel| f64::from(channel) / 255.0)
}
