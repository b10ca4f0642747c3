//! A figure before it is put on a page. Its numbers are in the units that its labels name.

use super::cells::Cells;
use crate::{
    colours::Colours,
    dates::Dates,
    drawing::{Anchor, INK, Pen, WHITE},
    notation::Label,
    ruler::Ruler,
    ticks::Tick,
};

/// The points of a curve get dots if there are no more than this.
const MAX_DOTS: usize = 60;
/// How far a halo reaches beyond its line, in points.
const HALO_REACH: f64 = 0.15;

/// All that a plot shows of a dataset.
#[derive(Clone, Debug)]
pub struct Figure {
    /// It may be empty.
    pub title: Label,
    /// The horizontal axis.
    pub across: FrameAxis,
    /// The vertical axis.
    pub up: FrameAxis,
    /// The frame's width over its height, if its axes are drawn to scale.
    pub aspect: Option<f64>,
    /// Whether it is a disc of radius 1 with no axes. The label of `across` is then its caption.
    pub is_round: bool,
    /// The values.
    pub body: Body,
    /// What is drawn over those, in order.
    pub marks: Vec<Marks>,
    /// What is written over all that.
    pub notes: Vec<Note>,
}

/// An axis of the frame.
#[derive(Clone, Debug)]
pub struct FrameAxis {
    /// Its scale and its ends.
    pub ruler: Ruler,
    /// Its symbol and its units.
    pub label: Label,
    /// Whether it is vertical and has its greater values lower, as depths are.
    pub points_down: bool,
    /// How its values are written, if they are times with dates.
    pub(crate) dates: Option<Box<Dates>>,
}

impl FrameAxis {
    pub(crate) fn new(ruler: Ruler, label: Label) -> Self {
        Self {
            ruler,
            label,
            points_down: false,
            dates: None,
        }
    }

    /// The values at its left and its right end, or at its bottom and its top.
    pub fn ends(&self) -> [f64; 2] {
        let [low, high] = self.ruler.ends();
        if self.points_down {
            [high, low]
        } else {
            [low, high]
        }
    }

    /// The place of a value, from 0 at the left or the bottom to 1 at the other end.
    pub(crate) fn fraction(&self, value: f64) -> f64 {
        let from_low_end = self.ruler.fraction(value);
        if self.points_down {
            1.0 - from_low_end
        } else {
            from_low_end
        }
    }

    /// If its values have dates, round ones that cut it into at most about `max_count` parts.
    pub fn date_ticks(&self, max_count: usize) -> Option<Vec<Tick>> {
        let dates = self.dates.as_ref()?;
        Some(dates.ticks(self.ruler.range, max_count.max(1)))
    }
}

/// The values of a figure.
#[derive(Clone, Debug)]
pub enum Body {
    /// As colours.
    Map(Box<Map>),
    /// As curves.
    Graph(Graph),
}

/// Values as colours, with a colour bar.
#[derive(Clone, Debug)]
pub struct Map {
    /// In a movie they may not fill the frame. The rest counts as missing.
    pub cells: Cells,
    /// The colour bar's scale and colours.
    pub colours: Colours,
    /// The colour bar's label.
    pub label: Label,
}

/// Values as curves. Several have a legend.
#[derive(Clone, Debug)]
pub struct Graph {
    /// Where on the horizontal axis the values of each curve are, ascending.
    pub positions: Vec<f64>,
    /// There is at least one.
    pub curves: Vec<Curve>,
}

impl Graph {
    /// Whether the points are so few that each gets a dot.
    pub fn has_dots(&self) -> bool {
        self.positions.len() <= MAX_DOTS
    }
}

/// One curve of a graph.
#[derive(Clone, Debug)]
pub struct Curve {
    /// Its name in the legend.
    pub name: Label,
    /// Red, green and blue.
    pub colour: [u8; 3],
    /// NaN leaves a gap.
    pub values: Vec<f64>,
}

/// Lines of one kind.
#[derive(Clone, Debug)]
pub struct Marks {
    /// What they are, such as `contours`.
    pub kind: &'static str,
    /// The points of each line.
    pub paths: Vec<Vec<[f64; 2]>>,
    /// How they are drawn.
    pub pen: Pen,
    /// A wider pen that is drawn first, so that they are visible on any colour.
    pub halo: Option<Pen>,
    /// The colour within each line, if they are closed.
    pub fill: Option<[u8; 3]>,
}

impl Marks {
    pub(super) fn new(kind: &'static str, paths: Vec<Vec<[f64; 2]>>, pen: Pen) -> Self {
        Self {
            kind,
            paths,
            pen,
            halo: None,
            fill: None,
        }
    }

    /// Black lines of a `width`, with a white halo.
    pub(super) fn with_halo(kind: &'static str, paths: Vec<Vec<[f64; 2]>>, width: f64) -> Self {
        Self {
            halo: Some(Pen::new(WHITE, width + 2.0 * HALO_REACH)),
            ..Self::new(kind, paths, Pen::new(INK, width))
        }
    }

    /// Exchanges the colours of the lines and their halo, if they have one.
    pub(super) fn invert(&mut self) {
        if let Some(halo) = &mut self.halo {
            std::mem::swap(&mut halo.colour, &mut self.pen.colour);
        }
    }
}

/// A text within the frame.
#[derive(Clone, Debug)]
pub struct Note {
    /// What it says.
    pub label: Label,
    /// Where it is. That is half way up the text.
    pub point: [f64; 2],
    /// Which part of its width is there.
    pub anchor: Anchor,
    /// Whether it is small and has white behind it, as is needed over colours.
    pub is_on_white: bool,
}
