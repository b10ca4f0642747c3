//! The page of a plot: a frame with axes, a title and perhaps a colour bar.
//!
//! It is drawn at twice its size and then halved, which smooths lines.

use std::sync::Once;

use fieldpack::{Result, ensure, error};
use glam::DVec2;
use plotters::{
    coord::Shift,
    prelude::*,
    style::text_anchor::{HPos, Pos, VPos},
};

use crate::{
    colours::{self, Colours, Rgb},
    ruler::{Ruler, Ticked},
};

const FONT: &str = "DejaVu Sans";
/// The frame's size, unless the user gives the figure's.
const USUAL_FRAME: DVec2 = DVec2::new(1300.0, 900.0);
/// To the left, right, top and bottom of the frame. Lengths are in the usual figure's pixels.
const MARGINS: [f64; 4] = [165.0, 60.0, 90.0, 115.0];
const BAR_MARGIN: f64 = 215.0;
const TEXT: f64 = 32.0;
pub(super) const INK: Rgb = [25; 3];

type Area<'a> = DrawingArea<BitMapBackend<'a>, Shift>;
type Drawn = Result<(), Box<dyn std::error::Error>>;

/// Places in it are fractions of the frame, from its lower left corner.
pub(super) struct Figure {
    pixels: Vec<Rgb>,
    size: [usize; 2],
    /// Its pixels for one of the usual figure's.
    unit: f64,
    /// The frame's upper left corner.
    corner: DVec2,
    pub frame: DVec2,
}

fn font(size: f64) -> TextStyle<'static> {
    (FONT, size)
        .into_font()
        .color(&RGBColor(INK[0], INK[1], INK[2]))
}

fn whole(pixel: DVec2) -> (i32, i32) {
    pixel.round().as_ivec2().into()
}

impl Figure {
    /// `aspect` is the frame's width over its height. Graphs have none, and no colour bar.
    pub fn new(size: Option<[usize; 2]>, aspect: Option<f64>) -> Result<Self> {
        static REGISTERED: Once = Once::new();
        REGISTERED.call_once(|| {
            _ = plotters::style::register_font(FONT, FontStyle::Normal, dejavu::sans::regular());
        });
        let is_sane = size
            .iter()
            .flatten()
            .all(|side| (200..=8000).contains(side));
        ensure!(is_sane, Usage, "a plot's sides must be 200 to 8000 pixels");
        let [left, right, top, bottom] = MARGINS;
        let (left, right) = if aspect.is_some() {
            (left, right + BAR_MARGIN)
        } else {
            (left + 70.0, right + 60.0)
        };
        let margins = DVec2::new(left + right, top + bottom);
        let fitted = |room: DVec2| {
            aspect
                .map_or(room, |own| {
                    DVec2::new(own, 1.0) * (room.x / own).min(room.y)
                })
                .round()
        };
        let usual = fitted(USUAL_FRAME).max(DVec2::new(700.0, 0.0)) + margins;
        let page = 2.0 * size.map_or(usual, |own| own.map(|side| side as f64).into());
        let unit = (page / usual).min_element();
        let frame = fitted(page - margins * unit);
        let corner = (DVec2::new(left, top) * unit + (page - margins * unit - frame) / 2.0).round();
        let size = page.to_array().map(|side| side as usize);
        Ok(Self {
            pixels: vec![[255; 3]; size[0] * size[1]],
            size,
            unit,
            corner,
            frame,
        })
    }

    fn pixel(&self, place: DVec2) -> DVec2 {
        self.corner + place.with_y(1.0 - place.y) * self.frame
    }

    /// Colours each pixel between two corners for which `colour` has one.
    pub fn paint(&mut self, [low, high]: [DVec2; 2], colour: impl Fn(DVec2) -> Option<Rgb>) {
        let ((left, bottom), (right, top)) = (whole(self.pixel(low)), whole(self.pixel(high)));
        for row in top.max(0) as usize..(bottom.max(0) as usize).min(self.size[1]) {
            for column in left.max(0) as usize..(right.max(0) as usize).min(self.size[0]) {
                let place =
                    (DVec2::new(column as f64, row as f64) + 0.5 - self.corner) / self.frame;
                let pixel = &mut self.pixels[row * self.size[0] + column];
                *pixel = colour(place.with_y(1.0 - place.y)).unwrap_or(*pixel);
            }
        }
    }

    /// Straight lines with round ends, as far as they are within the frame.
    pub fn lines(&mut self, lines: impl IntoIterator<Item = [DVec2; 2]>, colour: Rgb, width: f64) {
        let (frame, radius) = (self.frame, width * self.unit / 2.0);
        for [a, b] in lines
            .into_iter()
            .filter(|ends| ends.iter().all(|end| end.is_finite()))
        {
            let (along, reach) = ((b - a) * frame, (radius + 1.0) / frame);
            let is_near = |place: DVec2| {
                let offset = (place - a) * frame;
                let share = (offset.dot(along) / along.length_squared().max(1e-9)).clamp(0.0, 1.0);
                offset.distance(share * along) <= radius
            };
            let around = [
                (a.min(b) - reach).max(DVec2::ZERO),
                (a.max(b) + reach).min(DVec2::ONE),
            ];
            self.paint(around, |place| is_near(place).then_some(colour));
        }
    }

    fn draw(&mut self, draw: impl FnOnce(&Area) -> Drawn) -> Result<()> {
        let size = (self.size[0] as u32, self.size[1] as u32);
        draw(&BitMapBackend::with_buffer(self.pixels.as_flattened_mut(), size).into_drawing_area())
            .map_err(|cause| error!(Io, "the plot cannot be drawn: {cause}"))
    }

    /// A length of the usual figure, as fractions of the frame.
    pub fn length(&self, pixels: f64) -> DVec2 {
        pixels * self.unit / self.frame
    }

    /// Text that is centred on a place, or begins there.
    pub fn text(&mut self, text: &str, place: DVec2, anchor: HPos) -> Result<()> {
        let style = font(TEXT * self.unit).pos(Pos::new(anchor, VPos::Center));
        let at = whole(self.pixel(place));
        self.draw(|area| Ok(area.draw_text(text, &style, at)?))
    }

    /// A long text is made smaller until it fits the width.
    fn caption(&mut self, text: &str, at: DVec2, size: f64, is_upright: bool) -> Result<()> {
        let (way, size) = (usize::from(is_upright), size * self.unit);
        let room = 1.94 * at[way].min(self.size[way] as f64 - at[way]);
        self.draw(|area| {
            let width = f64::from(area.estimate_text_size(text, &font(size))?.0);
            let turn = if is_upright {
                FontTransform::Rotate270
            } else {
                FontTransform::None
            };
            let style = font(size * (room / width).min(1.0)).transform(turn);
            Ok(area.draw_text(
                text,
                &style.pos(Pos::new(HPos::Center, VPos::Center)),
                whole(at),
            )?)
        })
    }

    pub fn title(&mut self, text: &str) -> Result<()> {
        let at = DVec2::new(self.size[0] as f64 / 2.0, self.corner.y - 48.0 * self.unit);
        self.caption(text, at, 1.2 * TEXT, false)
    }

    /// The ticks that fit along so many pixels, and the widest of their labels.
    fn ticks(&mut self, ruler: Ruler, pixels: f64) -> Result<(Vec<(f64, String)>, f64)> {
        let (ticks, mut widest) = (ruler.ticks(((pixels / self.unit) as usize).clamp(4, 9)), 0);
        let style = font(TEXT * self.unit);
        self.draw(|area| {
            for tick in &ticks {
                widest = widest.max(area.estimate_text_size(&tick.1, &style)?.0);
            }
            Ok(())
        })?;
        Ok((ticks, widest.into()))
    }

    /// The frame, with the ticks and the label of the axis across and of the one up.
    pub fn axes(&mut self, [(x, x_label), (y, y_label)]: [(Ruler, &str); 2]) -> Result<()> {
        let (unit, corner, frame) = (self.unit, self.corner, self.frame);
        let widest = self.ticks(x, frame.x / 100.0)?.1;
        let (across, _) = self.ticks(x, frame.x / (1.5 * widest / unit).max(100.0))?;
        let (up, indent) = self.ticks(y, frame.y / 80.0)?;
        let margin = corner.x.min(indent + 20.0 * unit).floor();
        let named = |ticks: &[(f64, String)], value: &f64| {
            ticks
                .iter()
                .find(|tick| tick.0 == *value)
                .map(|tick| tick.1.clone())
                .unwrap_or_default()
        };
        let ticked =
            |ruler, ticks: &[(f64, String)]| Ticked(ruler, ticks.iter().map(|own| own.0).collect());
        self.draw(|page| {
            let below = (60.0 * unit).floor();
            let area = page.clone().shrink(
                whole(corner - DVec2::X * margin),
                whole(frame + DVec2::new(margin, below)),
            );
            let line = RGBColor(INK[0], INK[1], INK[2]).stroke_width((1.5 * unit).ceil() as u32);
            ChartBuilder::on(&area)
                .x_label_area_size(below)
                .y_label_area_size(margin)
                .build_cartesian_2d(ticked(x, &across), ticked(y, &up))?
                .configure_mesh()
                .disable_mesh()
                .set_all_tick_mark_size(8.0 * unit)
                .axis_style(line)
                .label_style(font(TEXT * unit))
                .x_label_formatter(&|value| named(&across, value))
                .y_label_formatter(&|value| named(&up, value))
                .draw()?;
            Ok(page.draw(&Rectangle::new(
                [whole(corner), whole(corner + frame)],
                line,
            ))?)
        })?;
        let middle = corner + frame / 2.0;
        self.caption(
            x_label,
            middle.with_y(corner.y + frame.y + 78.0 * unit),
            TEXT,
            false,
        )?;
        let beside = (corner.x - indent - 48.0 * unit).max(20.0 * unit);
        self.caption(y_label, middle.with_x(beside), TEXT, true)
    }

    pub fn colour_bar(&mut self, colours: &Colours, label: &str) -> Result<()> {
        let [left, right, tick, text] =
            [28.0, 62.0, 70.0, 76.0].map(|own| 1.0 + self.length(own).x);
        self.paint([DVec2::new(left, 0.0), DVec2::new(right, 1.0)], |place| {
            Some(colours.at(place.y))
        });
        let (ticks, widest) = self.ticks(colours.ruler, self.frame.y / 80.0)?;
        for (value, name) in ticks {
            let (height, half) = (colours.ruler.fraction(value), self.length(1.0).y);
            self.paint(
                [
                    DVec2::new(right, height - half),
                    DVec2::new(tick, height + half),
                ],
                |_| Some(INK),
            );
            self.text(&name, DVec2::new(text, height), HPos::Left)?;
        }
        let at = self.pixel(DVec2::new(text, 0.5));
        let beside = (at.x + widest + 30.0 * self.unit).min(self.size[0] as f64 - 20.0 * self.unit);
        self.caption(label, at.with_x(beside), TEXT, true)
    }

    pub fn png(&self) -> Result<Vec<u8>> {
        let (wide, size) = (self.size[0], self.size.map(|side| side / 2));
        let mean = |at: usize| {
            let first = 2 * (at / size[0] * wide + at % size[0]);
            let four = [0, 1, wide, wide + 1].map(|offset| self.pixels[first + offset]);
            [0, 1, 2]
                .map(|part| (four.iter().map(|own| u16::from(own[part])).sum::<u16>() / 4) as u8)
        };
        colours::png(&(0..size[0] * size[1]).map(mean).collect::<Vec<_>>(), size)
    }
}
