//! What stands around a frame: its axes, and a colour bar. Constants are in dots.

use std::{error::Error, ops::Range};

use fieldpack::Result;
use glam::DVec2;
use plotters::{
    coord::ranged1d::{DefaultFormatting, KeyPointHint, Ranged},
    prelude::*,
    style::text_anchor::HPos,
};

use super::{
    layout::Layout,
    page::{Area, Direction, INK, Page, Rect, TEXT_SIZE, font, plotters_colour, plotters_pixel},
};
use crate::{
    colours::Colours,
    ruler::Ruler,
    section::Span,
    ticks::{Tick, ticks},
};

/// The least room for a tick along a horizontal axis, and along a vertical one.
const TICK_SPACING_ACROSS: f64 = 100.0;
const TICK_SPACING_UP: f64 = 80.0;
const TICK_LENGTH: f64 = 8.0;
const LINE_WIDTH: f64 = 1.5;
/// The room to the left of the frame for ticks, beyond their widest label.
const TICK_ROOM_LEFT: f64 = 20.0;
/// The room below the frame for ticks and their labels.
const TICK_ROOM_BELOW: f64 = 60.0;
/// From the frame to the middle of the horizontal axis's label.
const LABEL_DISTANCE_BELOW: f64 = 78.0;
/// From the frame to the middle of the vertical axis's label, beyond the widest label of a tick.
const LABEL_DISTANCE_LEFT: f64 = 48.0;
/// The middle of an upright label stays this far from the edge of the page.
const MIN_EDGE_DISTANCE: f64 = 20.0;

/// From the frame's right side to the colour bar's two sides, and to where its ticks' labels begin.
const BAR_LEFT: f64 = 28.0;
const BAR_RIGHT: f64 = 62.0;
const BAR_TEXT: f64 = 76.0;
/// From the widest label of the colour bar's ticks to the middle of its own label.
const BAR_LABEL_DISTANCE: f64 = 30.0;

/// An axis of the frame.
pub(super) struct FrameAxis {
    pub ruler: Ruler,
    pub label: String,
}

impl FrameAxis {
    pub fn along(span: &Span) -> Self {
        Self {
            ruler: Ruler::linear(span.shown_edges()),
            label: span.axis.label(),
        }
    }
}

/// A ruler whose ticks are chosen. The plotters library takes it as an axis.
#[derive(Clone)]
struct MarkedRuler {
    ruler: Ruler,
    ticks: Vec<Tick>,
    /// The width of the widest label, in pixels.
    label_width: f64,
}

impl MarkedRuler {
    /// Marks a ruler of `length` pixels with ticks that are about `spacing` dots or more apart.
    fn new(page: &mut Page, ruler: Ruler, length: f64, spacing: f64) -> Result<Self> {
        let fitting_count = (length / spacing / page.layout.dot) as usize;
        let ticks = ticks(&ruler, fitting_count.clamp(4, 9));
        let mut label_width: f64 = 0.0;
        for tick in &ticks {
            label_width = label_width.max(page.text_width(&tick.label, TEXT_SIZE)?);
        }
        Ok(Self {
            ruler,
            ticks,
            label_width,
        })
    }

    fn vertical(page: &mut Page, ruler: Ruler) -> Result<Self> {
        Self::new(page, ruler, page.layout.frame.y, TICK_SPACING_UP)
    }

    /// The labels stand side by side here, so a first try finds how much room they need.
    fn horizontal(page: &mut Page, ruler: Ruler) -> Result<Self> {
        let length = page.layout.frame.x;
        let first_try = Self::new(page, ruler, length, TICK_SPACING_ACROSS)?;
        let spacing = 1.5 * first_try.label_width / page.layout.dot;
        Self::new(page, ruler, length, spacing.max(TICK_SPACING_ACROSS))
    }

    fn label_at(&self, value: f64) -> String {
        let tick = self.ticks.iter().find(|tick| tick.value == value);
        tick.map(|tick| tick.label.clone()).unwrap_or_default()
    }
}

impl Ranged for MarkedRuler {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (first_pixel, last_pixel): (i32, i32)) -> i32 {
        let length = f64::from(last_pixel - first_pixel);
        first_pixel + (self.ruler.fraction(*value) * length).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, _: Hint) -> Vec<f64> {
        self.ticks.iter().map(|tick| tick.value).collect()
    }

    fn range(&self) -> Range<f64> {
        self.ruler.range.low..self.ruler.range.high
    }
}

/// Draws the frame's border, and the ticks and the label of each axis.
pub(super) fn draw_axes(page: &mut Page, across: &FrameAxis, up: &FrameAxis) -> Result<()> {
    let layout = page.layout;
    let marked_across = MarkedRuler::horizontal(page, across.ruler)?;
    let marked_up = MarkedRuler::vertical(page, up.ruler)?;
    page.with_plotters(|area| draw_border_and_ticks(area, &layout, &marked_across, &marked_up))?;

    let Layout {
        dot, corner, frame, ..
    } = layout;
    let middle = corner + frame / 2.0;
    let below = corner.y + frame.y + LABEL_DISTANCE_BELOW * dot;
    page.label(&across.label, middle.with_y(below), Direction::Across)?;
    let beside = corner.x - marked_up.label_width - LABEL_DISTANCE_LEFT * dot;
    let beside = beside.max(MIN_EDGE_DISTANCE * dot);
    page.label(&up.label, middle.with_x(beside), Direction::Up)
}

fn draw_border_and_ticks(
    page: &Area,
    layout: &Layout,
    across: &MarkedRuler,
    up: &MarkedRuler,
) -> Result<(), Box<dyn Error>> {
    let Layout {
        dot, corner, frame, ..
    } = *layout;
    // A chart of plotters includes the room for its ticks, so that is added to the frame.
    let room_left = corner.x.min(up.label_width + TICK_ROOM_LEFT * dot).floor();
    let room_below = (TICK_ROOM_BELOW * dot).floor();
    let chart_corner = plotters_pixel(corner - DVec2::X * room_left);
    let chart_size = plotters_pixel(frame + DVec2::new(room_left, room_below));
    let chart_area = page.clone().shrink(chart_corner, chart_size);
    let line = plotters_colour(INK).stroke_width((LINE_WIDTH * dot).ceil() as u32);
    ChartBuilder::on(&chart_area)
        .x_label_area_size(room_below)
        .y_label_area_size(room_left)
        .build_cartesian_2d(across.clone(), up.clone())?
        .configure_mesh()
        .disable_mesh()
        .set_all_tick_mark_size(TICK_LENGTH * dot)
        .axis_style(line)
        .label_style(font(TEXT_SIZE * dot))
        .x_label_formatter(&|&value| across.label_at(value))
        .y_label_formatter(&|&value| up.label_at(value))
        .draw()?;
    let corners = [corner, corner + frame].map(plotters_pixel);
    page.draw(&Rectangle::new(corners, line))?;
    Ok(())
}

/// Draws a colour bar to the right of the frame, with its ticks and its label.
pub(super) fn draw_colour_bar(page: &mut Page, colours: &Colours, label: &str) -> Result<()> {
    let layout = page.layout;
    let beside_frame = |dots: f64, height: f64| DVec2::new(1.0 + layout.fractions(dots).x, height);
    let bar = Rect {
        low: beside_frame(BAR_LEFT, 0.0),
        high: beside_frame(BAR_RIGHT, 1.0),
    };
    page.paint(bar, |place| Some(colours.at_fraction(place.y)));

    let marked = MarkedRuler::vertical(page, colours.ruler)?;
    let half_thickness = layout.fractions(1.0).y;
    for tick in &marked.ticks {
        let height = colours.ruler.fraction(tick.value);
        let mark = Rect {
            low: beside_frame(BAR_RIGHT, height - half_thickness),
            high: beside_frame(BAR_RIGHT + TICK_LENGTH, height + half_thickness),
        };
        page.paint(mark, |_| Some(INK));
        page.text(&tick.label, beside_frame(BAR_TEXT, height), HPos::Left)?;
    }

    let text_start = layout.pixel_at(beside_frame(BAR_TEXT, 0.5));
    let beside = text_start.x + marked.label_width + BAR_LABEL_DISTANCE * layout.dot;
    let beside = beside.min(layout.page.width as f64 - MIN_EDGE_DISTANCE * layout.dot);
    page.label(label, text_start.with_x(beside), Direction::Up)
}
