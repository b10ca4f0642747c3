//! Where the frame lies on a page. The *frame* is the rectangle that holds the map or the graph.
//!
//! There are three kinds of coordinate:
//!
//! - A *pixel* is one of the page, counted from its upper left corner.
//! - A *place* is in fractions of the frame, from its lower left corner.
//! - A *dot* is a pixel of a figure of the default size. Margins, text and lines are measured in
//!   dots, so that they keep their proportions at any size.

use std::ops::RangeInclusive;

use fieldpack::{Result, support::ensure};
use glam::DVec2;

use crate::geometry::Size;

/// A page has this many pixels each way for one of the PNG file. Averaging them smooths lines.
pub(super) const OVERSAMPLING: usize = 2;
/// The sides that a PNG file may have.
pub(crate) const ALLOWED_SIDES: RangeInclusive<usize> = 200..=8000;
/// The room for the frame in a figure of the default size, in dots.
const DEFAULT_ROOM: DVec2 = DVec2::new(1300.0, 900.0);
/// A narrower frame still gets this many dots, so that the title fits.
const MIN_DEFAULT_WIDTH: f64 = 700.0;

/// What a frame holds.
#[derive(Clone, Copy)]
pub(super) enum Frame {
    /// A graph, which fills the room that it has.
    Graph,
    /// A map, which has a colour bar. `aspect` is its width over its height.
    Map { aspect: f64 },
}

/// The room around a frame, in dots.
struct Margins {
    left: f64,
    right: f64,
    top: f64,
    bottom: f64,
}

impl Frame {
    fn margins(self) -> Margins {
        match self {
            // The labels of values are long, and the legend is on the right.
            Self::Graph => Margins {
                left: 235.0,
                right: 120.0,
                top: 90.0,
                bottom: 115.0,
            },
            // The colour bar is on the right.
            Self::Map { .. } => Margins {
                left: 165.0,
                right: 275.0,
                top: 90.0,
                bottom: 115.0,
            },
        }
    }

    /// The largest size of this frame that fits in `room`.
    fn size_within(self, room: DVec2) -> DVec2 {
        match self {
            Self::Graph => room.round(),
            Self::Map { aspect } => {
                let height = (room.x / aspect).min(room.y);
                DVec2::new(aspect * height, height).round()
            }
        }
    }
}

/// The geometry of a page, in its pixels.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    pub page: Size,
    /// The size of a dot.
    pub dot: f64,
    /// The frame's upper left corner.
    pub corner: DVec2,
    /// The frame's width and height.
    pub frame: DVec2,
}

impl Layout {
    /// Centres a frame on the page of a PNG file that has `file_size`, or the default size.
    pub fn new(file_size: Option<Size>, frame: Frame) -> Result<Self> {
        let margins = frame.margins();
        let all_margins = DVec2::new(margins.left + margins.right, margins.top + margins.bottom);
        let min_room = DVec2::new(MIN_DEFAULT_WIDTH, 0.0);
        let default_size = frame.size_within(DEFAULT_ROOM).max(min_room) + all_margins;
        let file_size = match file_size {
            Some(size) => checked(size)?,
            None => default_size,
        };

        let page = OVERSAMPLING as f64 * file_size;
        let dot = (page / default_size).min_element();
        let room = page - all_margins * dot;
        let frame = frame.size_within(room);
        let corner = DVec2::new(margins.left, margins.top) * dot + (room - frame) / 2.0;
        Ok(Self {
            page: Size::new(page.x as usize, page.y as usize),
            dot,
            corner: corner.round(),
            frame,
        })
    }

    pub fn pixel_at(&self, place: DVec2) -> DVec2 {
        self.corner + place.with_y(1.0 - place.y) * self.frame
    }

    /// The place of a pixel's centre.
    pub fn place_at(&self, column: usize, row: usize) -> DVec2 {
        let centre = DVec2::new(column as f64, row as f64) + 0.5;
        let from_top = (centre - self.corner) / self.frame;
        from_top.with_y(1.0 - from_top.y)
    }

    /// A length in dots, as fractions of the frame's width and of its height.
    pub fn fractions(&self, dots: f64) -> DVec2 {
        dots * self.dot / self.frame
    }

    /// The frame's size in the PNG file. It is no use to read more cells than that.
    pub fn resolution(&self) -> Size {
        Size::new(self.frame.x as usize, self.frame.y as usize).map(|side| side / OVERSAMPLING)
    }
}

fn checked(size: Size) -> Result<DVec2> {
    ensure!(
        ALLOWED_SIDES.contains(&size.width) && ALLOWED_SIDES.contains(&size.height),
        Usage,
        "a plot's sides must be {} to {} pixels",
        ALLOWED_SIDES.start(),
        ALLOWED_SIDES.end()
    );
    Ok(DVec2::new(size.width as f64, size.height as f64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_map_keeps_its_shape_and_its_margins_on_any_page() {
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..500 {
            let size = Size::new(rng.usize(ALLOWED_SIDES), rng.usize(ALLOWED_SIDES));
            let aspect = 0.25 + 4.75 * rng.f64();
            let layout = Layout::new(Some(size), Frame::Map { aspect }).unwrap();
            assert_eq!(layout.page, size.map(|side| OVERSAMPLING * side));
            assert!((layout.frame.x - aspect * layout.frame.y).abs() <= 3.0);

            let margins = Frame::Map { aspect }.margins();
            let lower_right = layout.pixel_at(DVec2::X);
            let right = layout.page.width as f64 - lower_right.x;
            let bottom = layout.page.height as f64 - lower_right.y;
            assert!(layout.corner.x + 1.0 >= margins.left * layout.dot);
            assert!(layout.corner.y + 1.0 >= margins.top * layout.dot);
            assert!(right + 1.0 >= margins.right * layout.dot);
            assert!(bottom + 1.0 >= margins.bottom * layout.dot);
        }
    }

    #[test]
    fn by_default_a_dot_is_a_pixel_of_the_file() {
        let layout = Layout::new(None, Frame::Graph).unwrap();
        assert_eq!(layout.dot, OVERSAMPLING as f64);
        assert_eq!(layout.resolution(), Size::new(1300, 900));
    }

    #[test]
    fn sides_beyond_the_limits_are_refused() {
        for size in [Size::new(199, 500), Size::new(500, 8001)] {
            assert!(Layout::new(Some(size), Frame::Graph).is_err());
        }
    }
}
