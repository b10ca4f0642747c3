//! What stands around the frame: the axes, a colour bar or a legend, and the title.

use glam::DVec2;

use super::{
    TEXT_SIZE,
    frame::CURVE_WIDTH,
    layout::{Layout, Margins},
};
use crate::{
    drawing::{Anchor, INK, Pen, Picture, Rect, Shape, Text, width_of},
    figure::{Body, Curve, Figure, FrameAxis, Map},
    notation::Label,
    ticks::{Tick, minor_ticks, ticks},
};

const TITLE_SIZE: f64 = 9.0;
/// The room that a line of text takes, with its subscripts and superscripts.
const LINE_HEIGHT: f64 = 1.4 * TEXT_SIZE;
/// The room between any two things, and along the edge of the page.
const GAP: f64 = 2.5;
const AXIS_PEN: Pen = Pen::new(INK, 0.6);
const TICK_LENGTH: f64 = 3.0;
const MINOR_TICK_LENGTH: f64 = 1.6;
/// The least room for a tick along a horizontal axis, and along a vertical one.
const TICK_SPACING_ACROSS: f64 = 26.0;
const TICK_SPACING_UP: f64 = 17.0;
/// An axis is cut into about so many parts. Dates are long, and so may get fewer than numbers.
const MAX_TICKS: usize = 9;
const MIN_NUMBER_TICKS: usize = 3;
const MIN_DATE_TICKS: usize = 2;
/// From the frame to a colour bar or a legend.
const KEY_DISTANCE: f64 = 7.0;
const BAR_WIDTH: f64 = 9.0;
/// The length of the line in a curve's colour that stands before its name.
const SWATCH_LENGTH: f64 = 13.0;

/// The side of a rectangle along which a ruler runs.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Bottom,
    Left,
    Right,
}

/// An axis or a colour bar's ruler, with its ticks and its label.
struct Ruling {
    side: Side,
    label: Label,
    ticks: Vec<PlacedTick>,
    minor_ticks: Vec<f64>,
}

struct PlacedTick {
    /// From 0 at the left or the bottom to 1 at the other end.
    fraction: f64,
    label: Label,
}

impl Ruling {
    /// Marks an axis of `length` with as many ticks as have room.
    fn new(side: Side, axis: &FrameAxis, length: f64) -> Self {
        let place = |tick: Tick| PlacedTick {
            fraction: axis.fraction(tick.value),
            label: Label::typeset(&tick.label),
        };
        let with_spacing = |spacing: f64| {
            let count = ((length / spacing) as usize).min(MAX_TICKS);
            let number_ticks = || ticks(&axis.ruler, count.max(MIN_NUMBER_TICKS));
            let ticks = axis
                .date_ticks(count.max(MIN_DATE_TICKS))
                .unwrap_or_else(number_ticks);
            let minor_ticks = minor_ticks(&axis.ruler).into_iter();
            Self {
                side,
                label: axis.label.clone(),
                ticks: ticks.into_iter().map(place).collect(),
                minor_ticks: minor_ticks.map(|value| axis.fraction(value)).collect(),
            }
        };
        if side != Side::Bottom {
            return with_spacing(TICK_SPACING_UP);
        }
        // The texts stand side by side here, so a first try finds how much room they need.
        let widest = with_spacing(TICK_SPACING_ACROSS).widest_tick();
        with_spacing(TICK_SPACING_ACROSS.max(1.3 * widest))
    }

    fn widest_tick(&self) -> f64 {
        widest(self.ticks.iter().map(|tick| &tick.label))
    }

    /// From the rectangle to where the label's line begins.
    fn depth_of_ticks(&self) -> f64 {
        let texts = match self.side {
            Side::Bottom => TEXT_SIZE,
            Side::Left | Side::Right => self.widest_tick(),
        };
        TICK_LENGTH + GAP + texts + GAP
    }

    /// From the rectangle to the edge of the page.
    fn depth(&self) -> f64 {
        self.depth_of_ticks() + LINE_HEIGHT + GAP
    }

    fn shapes(&self, rect: Rect, page: DVec2) -> Vec<Shape> {
        let at = |fraction: f64, distance: f64| match self.side {
            Side::Bottom => rect.at(DVec2::new(fraction, 0.0)) + DVec2::Y * distance,
            Side::Left => rect.at(DVec2::new(0.0, fraction)) - DVec2::X * distance,
            Side::Right => rect.at(DVec2::new(1.0, fraction)) + DVec2::X * distance,
        };
        let (anchor, text_distance) = match self.side {
            Side::Bottom => (Anchor::Middle, TICK_LENGTH + GAP + TEXT_SIZE / 2.0),
            Side::Left => (Anchor::End, TICK_LENGTH + GAP),
            Side::Right => (Anchor::Start, TICK_LENGTH + GAP),
        };
        let mut lines = Vec::new();
        let mut shapes = Vec::new();
        for &PlacedTick {
            fraction,
            ref label,
        } in &self.ticks
        {
            lines.push(vec![at(fraction, 0.0), at(fraction, TICK_LENGTH)]);
            let position = at(fraction, text_distance);
            shapes.push(Shape::Text(text_at(label, position, anchor)));
        }
        for &fraction in &self.minor_ticks {
            lines.push(vec![at(fraction, 0.0), at(fraction, MINOR_TICK_LENGTH)]);
        }
        shapes.push(Shape::Lines(lines, AXIS_PEN));

        let middle = at(0.5, self.depth_of_ticks() + LINE_HEIGHT / 2.0);
        let mut label = text_at(&self.label, middle, Anchor::Middle);
        label.is_turned = self.side != Side::Bottom;
        shapes.push(Shape::Text(kept_on_page(label, page)));
        shapes
    }
}

/// What explains the colours, to the right of the frame.
enum Key<'a> {
    None,
    Bar(&'a Map, Ruling),
    Legend(&'a [Curve]),
}

pub(super) struct Surround<'a> {
    figure: &'a Figure,
    across: Ruling,
    up: Ruling,
    key: Key<'a>,
}

impl<'a> Surround<'a> {
    /// Chooses the ticks for a frame of about `size`.
    pub fn new(figure: &'a Figure, size: DVec2) -> Self {
        let Figure { across, up, .. } = figure;
        let key = match &figure.body {
            Body::Map(map) => {
                let bar = FrameAxis::new(map.colours.ruler, map.label.clone());
                Key::Bar(map, Ruling::new(Side::Right, &bar, size.y))
            }
            Body::Graph(graph) if graph.curves.len() > 1 => Key::Legend(&graph.curves),
            Body::Graph(_) => Key::None,
        };
        Self {
            figure,
            across: Ruling::new(Side::Bottom, across, size.x),
            up: Ruling::new(Side::Left, up, size.y),
            key,
        }
    }

    /// The fractions of the frame's height at which its ticks are.
    pub fn heights_of_ticks(&self) -> Vec<f64> {
        self.up.ticks.iter().map(|tick| tick.fraction).collect()
    }

    pub fn margins(&self) -> Margins {
        let key = match &self.key {
            Key::None => 0.0,
            Key::Bar(_, ruling) => KEY_DISTANCE + BAR_WIDTH + ruling.depth(),
            Key::Legend(curves) => {
                let names = widest(curves.iter().map(|curve| &curve.name));
                KEY_DISTANCE + SWATCH_LENGTH + 2.0 * GAP + names + GAP
            }
        };
        // The text of a tick at a ruler's end reaches beyond that.
        let overhang = LINE_HEIGHT / 2.0 + GAP;
        let mut margins = Margins {
            left: self.up.depth(),
            right: key.max(self.across.widest_tick() / 2.0 + GAP),
            top: overhang,
            bottom: self.across.depth(),
        };
        if !self.figure.title.is_empty() {
            margins.top = GAP + LINE_HEIGHT + 2.0 * GAP;
        }
        if self.figure.is_round {
            margins.left = GAP;
            margins.bottom = LINE_HEIGHT + GAP;
        }
        margins
    }

    pub fn shapes(&self, layout: &Layout) -> Vec<Shape> {
        let frame = layout.frame;
        let page = layout.sheet.size;
        let mut shapes = Vec::new();
        if self.figure.is_round {
            let below = frame.at(DVec2::new(0.5, 0.0)) + DVec2::Y * LINE_HEIGHT / 2.0;
            let caption = text_at(&self.across.label, below, Anchor::Middle);
            shapes.push(Shape::Text(kept_on_page(caption, page)));
        } else {
            shapes.push(Shape::Lines(vec![frame.outline()], AXIS_PEN));
            shapes.extend(self.across.shapes(frame, page));
            shapes.extend(self.up.shapes(frame, page));
        }
        match &self.key {
            Key::None => {}
            Key::Bar(map, ruling) => shapes.extend(colour_bar(map, ruling, layout)),
            Key::Legend(curves) => shapes.extend(legend(curves, frame)),
        }
        if !self.figure.title.is_empty() {
            let above = frame.at(DVec2::new(0.5, 1.0)) - DVec2::Y * (2.0 * GAP + LINE_HEIGHT / 2.0);
            let mut title = text_at(&self.figure.title, above, Anchor::Middle);
            title.size = TITLE_SIZE;
            shapes.push(Shape::Text(kept_on_page(title, page)));
        }
        shapes
    }
}

fn colour_bar(map: &Map, ruling: &Ruling, layout: &Layout) -> Vec<Shape> {
    let rect = layout.snapped(Rect {
        corner: layout.frame.at(DVec2::ONE) + DVec2::X * KEY_DISTANCE,
        size: layout.frame.size.with_x(BAR_WIDTH),
    });
    let size = layout.pixels_in(rect);
    let mut pixels = Vec::new();
    for row in (0..size.height).rev() {
        let fraction = (row as f64 + 0.5) / size.height as f64;
        pixels.extend(vec![map.colours.at_fraction(fraction); size.width]);
    }
    let mut shapes = vec![
        Shape::Picture(Picture { rect, pixels, size }),
        Shape::Lines(vec![rect.outline()], AXIS_PEN),
    ];
    shapes.extend(ruling.shapes(rect, layout.sheet.size));
    shapes
}

fn legend(curves: &[Curve], frame: Rect) -> Vec<Shape> {
    let row_height = (1.2 * LINE_HEIGHT).min(frame.size.y / curves.len() as f64);
    let mut shapes = Vec::new();
    for (row, curve) in curves.iter().enumerate() {
        let start =
            frame.at(DVec2::ONE) + DVec2::new(KEY_DISTANCE, (row as f64 + 0.5) * row_height);
        let end = start + DVec2::X * SWATCH_LENGTH;
        let pen = Pen::new(curve.colour, 1.5 * CURVE_WIDTH);
        shapes.push(Shape::Lines(vec![vec![start, end]], pen));
        let name = text_at(&curve.name, end + DVec2::X * 2.0 * GAP, Anchor::Start);
        shapes.push(Shape::Text(name));
    }
    shapes
}

fn widest<'a>(labels: impl Iterator<Item = &'a Label>) -> f64 {
    TEXT_SIZE * labels.map(width_of).fold(0.0, f64::max)
}

fn text_at(label: &Label, position: DVec2, anchor: Anchor) -> Text {
    Text {
        label: label.clone(),
        position,
        anchor,
        size: TEXT_SIZE,
        is_turned: false,
    }
}

/// Moves a centred text along its line to fit on the page, and shrinks it if that is not enough.
fn kept_on_page(mut text: Text, page: DVec2) -> Text {
    let along = usize::from(text.is_turned);
    let ems = width_of(&text.label);
    text.size = text.size.min((page[along] - 2.0 * GAP) / ems);
    let reach = ems * text.size / 2.0 + GAP;
    text.position[along] = text.position[along].min(page[along] - reach).max(reach);
    text
}
