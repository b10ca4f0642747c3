//! The pixels of a figure, and how areas, lines and text are drawn on them.
//!
//! `layout` defines the pixels, places and dots in which they are measured.

use std::{error::Error, sync::Once};

use fieldpack::{Result, support::error};
use glam::DVec2;
use plotters::{
    coord::Shift,
    prelude::*,
    style::text_anchor::{HPos, Pos, VPos},
};

use super::layout::{Frame, Layout, OVERSAMPLING};
use crate::{
    colours::{Rgb, encode_png},
    geometry::Size,
};

/// The colour of text and axes.
pub(super) const INK: Rgb = [25; 3];
pub(super) const WHITE: Rgb = [255; 3];
const FONT: &str = "DejaVu Sans";
/// The size of ordinary text, in dots.
pub(super) const TEXT_SIZE: f64 = 32.0;
const TITLE_SIZE: f64 = 1.2 * TEXT_SIZE;
/// From the top of the frame to the middle of the title, in dots.
const TITLE_DISTANCE: f64 = 48.0;
/// A caption may reach this fraction of the way from its middle to the edge of the page.
const CAPTION_REACH: f64 = 0.97;

/// The page as the plotters library sees it.
pub(super) type Area<'a> = DrawingArea<BitMapBackend<'a>, Shift>;

/// A straight line between two places.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Segment {
    pub from: DVec2,
    pub to: DVec2,
}

impl Segment {
    pub fn new(from: DVec2, to: DVec2) -> Self {
        Self { from, to }
    }

    /// The segments from each point to the next.
    pub fn joining(points: &[DVec2]) -> impl Iterator<Item = Self> {
        points.array_windows().map(|&[from, to]| Self { from, to })
    }
}

/// The places between a lower left and an upper right corner.
#[derive(Clone, Copy)]
pub(super) struct Rect {
    pub low: DVec2,
    pub high: DVec2,
}

impl Rect {
    pub const FRAME: Self = Self {
        low: DVec2::ZERO,
        high: DVec2::ONE,
    };
    pub const EVERYWHERE: Self = Self {
        low: DVec2::NEG_INFINITY,
        high: DVec2::INFINITY,
    };
}

/// How lines are drawn.
#[derive(Clone, Copy)]
pub(super) struct Pen {
    pub colour: Rgb,
    /// In dots.
    pub width: f64,
}

impl Pen {
    pub const fn new(colour: Rgb, width: f64) -> Self {
        Self { colour, width }
    }
}

/// The way in which text is read.
#[derive(Clone, Copy)]
pub(super) enum Direction {
    Across,
    Up,
}

/// A figure while it is drawn.
pub(super) struct Page {
    /// In rows from the top down.
    pixels: Vec<Rgb>,
    pub layout: Layout,
}

impl Page {
    /// A white page for a PNG file that has `file_size`, or the default size.
    pub fn new(file_size: Option<Size>, frame: Frame) -> Result<Self> {
        register_font();
        let layout = Layout::new(file_size, frame)?;
        Ok(Self {
            pixels: vec![WHITE; layout.page.width * layout.page.height],
            layout,
        })
    }

    /// Gives each pixel in `rect` the colour of its place, if `colour_at` has one.
    pub fn paint(&mut self, rect: Rect, colour_at: impl Fn(DVec2) -> Option<Rgb>) {
        let layout = self.layout;
        let lower_left = layout.pixel_at(rect.low).round();
        let upper_right = layout.pixel_at(rect.high).round();
        // The casts take what lies above or to the left of the page to 0.
        let rows = upper_right.y as usize..(lower_left.y as usize).min(layout.page.height);
        let columns = lower_left.x as usize..(upper_right.x as usize).min(layout.page.width);
        for row in rows {
            for column in columns.clone() {
                if let Some(colour) = colour_at(layout.place_at(column, row)) {
                    self.pixels[row * layout.page.width + column] = colour;
                }
            }
        }
    }

    /// Draws segments with round ends, as far as they are within the frame.
    ///
    /// Those with an end that is not finite are left out, which leaves gaps for missing values.
    pub fn lines(&mut self, segments: impl IntoIterator<Item = Segment>, pen: Pen) {
        for segment in segments {
            if segment.from.is_finite() && segment.to.is_finite() {
                self.line(segment, pen, Rect::FRAME);
            }
        }
    }

    /// Draws the part of one segment that is within `clip`.
    pub fn line(&mut self, segment: Segment, pen: Pen, clip: Rect) {
        let Segment { from, to } = segment;
        let frame = self.layout.frame;
        // Distances are measured in pixels, since the frame is not square.
        let radius = pen.width * self.layout.dot / 2.0;
        let along = (to - from) * frame;
        // A segment of no length is a disc, and must not divide by zero.
        let length_squared = along.length_squared().max(1e-9);
        let is_covered = |place: DVec2| {
            let offset = (place - from) * frame;
            let nearest = (offset.dot(along) / length_squared).clamp(0.0, 1.0) * along;
            offset.distance(nearest) <= radius
        };
        let reach = (radius + 1.0) / frame;
        let around = Rect {
            low: (from.min(to) - reach).max(clip.low),
            high: (from.max(to) + reach).min(clip.high),
        };
        self.paint(around, |place| is_covered(place).then_some(pen.colour));
    }

    /// Lends the page to the plotters library, which draws text and ticks.
    pub fn with_plotters<T>(
        &mut self,
        draw: impl FnOnce(&Area) -> Result<T, Box<dyn Error>>,
    ) -> Result<T> {
        let Size { width, height } = self.layout.page;
        let bytes = self.pixels.as_flattened_mut();
        let backend = BitMapBackend::with_buffer(bytes, (width as u32, height as u32));
        draw(&backend.into_drawing_area())
            .map_err(|cause| error!(Io, "the plot cannot be drawn: {cause}"))
    }

    /// The width in pixels of a text whose size is in dots.
    pub fn text_width(&mut self, text: &str, size: f64) -> Result<f64> {
        let style = font(size * self.layout.dot);
        let (width, _) = self.with_plotters(|area| Ok(area.estimate_text_size(text, &style)?))?;
        Ok(width.into())
    }

    /// Writes ordinary text. `anchor` says which part of it is at `place`.
    pub fn text(&mut self, text: &str, place: DVec2, anchor: HPos) -> Result<()> {
        let style = font(TEXT_SIZE * self.layout.dot).pos(Pos::new(anchor, VPos::Center));
        self.write(text, &style, self.layout.pixel_at(place))
    }

    /// Writes the label of an axis or a colour bar, centred on a pixel.
    pub fn label(&mut self, text: &str, centre: DVec2, direction: Direction) -> Result<()> {
        self.caption(text, centre, direction, TEXT_SIZE)
    }

    pub fn title(&mut self, text: &str) -> Result<()> {
        let layout = self.layout;
        let centre = DVec2 {
            x: layout.page.width as f64 / 2.0,
            y: layout.corner.y - TITLE_DISTANCE * layout.dot,
        };
        self.caption(text, centre, Direction::Across, TITLE_SIZE)
    }

    /// Writes text that is centred on a pixel, and is made smaller if it would leave the page.
    fn caption(
        &mut self,
        text: &str,
        centre: DVec2,
        direction: Direction,
        size: f64,
    ) -> Result<()> {
        let page = self.layout.page;
        let to_edge = match direction {
            Direction::Across => centre.x.min(page.width as f64 - centre.x),
            Direction::Up => centre.y.min(page.height as f64 - centre.y),
        };
        let room = 2.0 * CAPTION_REACH * to_edge;
        let shrinkage = (room / self.text_width(text, size)?).min(1.0);
        let rotation = match direction {
            Direction::Across => FontTransform::None,
            Direction::Up => FontTransform::Rotate270,
        };
        let style = font(size * self.layout.dot * shrinkage)
            .transform(rotation)
            .pos(Pos::new(HPos::Center, VPos::Center));
        self.write(text, &style, centre)
    }

    fn write(&mut self, text: &str, style: &TextStyle, pixel: DVec2) -> Result<()> {
        self.with_plotters(|area| Ok(area.draw_text(text, style, plotters_pixel(pixel))?))
    }

    /// The PNG file, each of whose pixels is the mean of a square of the page's.
    pub fn png(&self) -> Result<Vec<u8>> {
        let size = self.layout.page.map(|side| side / OVERSAMPLING);
        let mut pixels = Vec::with_capacity(size.width * size.height);
        for row in 0..size.height {
            for column in 0..size.width {
                pixels.push(self.mean_of_square(OVERSAMPLING * column, OVERSAMPLING * row));
            }
        }
        encode_png(&pixels, size)
    }

    fn mean_of_square(&self, left: usize, top: usize) -> Rgb {
        let mut sums = [0; 3];
        for row in top..top + OVERSAMPLING {
            for pixel in &self.pixels[row * self.layout.page.width + left..][..OVERSAMPLING] {
                for (sum, &channel) in sums.iter_mut().zip(pixel) {
                    *sum += usize::from(channel);
                }
            }
        }
        sums.map(|sum| (sum / OVERSAMPLING.pow(2)) as u8)
    }
}

/// The font is built in, so that a figure is the same on every machine.
fn register_font() {
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| {
        // If this fails, so does the drawing of any text, which reports it.
        _ = plotters::style::register_font(FONT, FontStyle::Normal, dejavu::sans::regular());
    });
}

/// The style of text whose size is in pixels.
pub(super) fn font(size: f64) -> TextStyle<'static> {
    (FONT, size).into_font().color(&plotters_colour(INK))
}

pub(super) fn plotters_colour([red, green, blue]: Rgb) -> RGBColor {
    RGBColor(red, green, blue)
}

/// The nearest whole pixel.
pub(super) fn plotters_pixel(pixel: DVec2) -> (i32, i32) {
    pixel.round().as_ivec2().into()
}

#[cfg(test)]
mod tests {
    use std::f64::consts::PI;

    use super::*;

    fn small_page() -> Page {
        Page::new(Some(Size::new(400, 300)), Frame::Graph).unwrap()
    }

    fn inked_area(page: &Page) -> f64 {
        page.pixels.iter().filter(|&&pixel| pixel == INK).count() as f64
    }

    #[test]
    fn a_line_covers_a_rectangle_and_two_half_discs() {
        let mut page = small_page();
        let segment = Segment::new(DVec2::new(0.2, 0.3), DVec2::new(0.7, 0.6));
        page.lines([segment], Pen::new(INK, 40.0));
        let length = ((segment.to - segment.from) * page.layout.frame).length();
        let radius = 20.0 * page.layout.dot;
        let area = 2.0 * radius * length + PI * radius * radius;
        assert!((inked_area(&page) / area - 1.0).abs() < 0.01);
    }

    #[test]
    fn lines_stay_within_the_frame() {
        let mut page = small_page();
        let huge = Segment::new(DVec2::splat(-1e6), DVec2::splat(1e6));
        page.lines([huge], Pen::new(INK, 1e4));
        assert_eq!(inked_area(&page), page.layout.frame.element_product());
    }

    #[test]
    fn a_line_to_a_missing_value_is_left_out() {
        let mut page = small_page();
        let segment = Segment::new(DVec2::splat(0.5), DVec2::new(0.6, f64::NAN));
        page.lines([segment], Pen::new(INK, 40.0));
        assert_eq!(inked_area(&page), 0.0);
    }

    #[test]
    fn a_long_title_is_shrunk_to_fit() {
        let mut page = small_page();
        page.title(&"wide ".repeat(30)).unwrap();
        let width = page.layout.page.width;
        let is_blank = |column: usize| page.pixels.chunks(width).all(|row| row[column] == WHITE);
        assert!(is_blank(0) && is_blank(width - 1));
        assert!(!(0..width / 10).all(is_blank));
    }
}
