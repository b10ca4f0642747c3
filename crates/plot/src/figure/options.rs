//! What a figure shows, and how.

use std::str::FromStr;

use fieldpack::{Error, Point, Result};

use crate::{choice::choose, colours::ColourOptions, cut::Cut, geometry::Size, quantity::Quantity};

/// What to draw, and how.
///
/// ```
/// use fieldpack::{Array, Dataset, Field};
/// use fieldpack_plot::{Plot, Size};
///
/// let values: Vec<f32> = (0..24u8).map(f32::from).collect();
/// let field = Field::from_array("heat", Array::of(&values, &[2, 3, 4])?);
/// let dataset = Dataset::of("example", "memory", field.with_dims(["level", "y", "x"]));
///
/// let plot = Plot {
///     cuts: vec!["level=1".parse()?],
///     size: Some(Size::new(400, 300)),
///     ..Plot::default()
/// };
/// assert!(plot.png(&dataset)?.starts_with(b"\x89PNG"));
/// # Ok::<(), fieldpack::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Plot {
    /// The kind of picture.
    pub subject: Subject,
    /// The numbers that it shows.
    pub quantity: Quantity,
    /// The part of the field to show. In a series, a cut of `time` chooses the nearest step.
    pub cuts: Vec<Cut>,
    /// The step of a series. The default is the first.
    pub step: Option<usize>,
    /// The scale and its colours.
    pub colours: ColourOptions,
    /// Whether a map marks where the level of refinement changes.
    pub outlines: bool,
    /// Lines to draw over a map.
    pub field_lines: Option<FieldLines>,
    /// The polar cap that is shown of the ionosphere.
    pub hemisphere: Hemisphere,
    /// A title in place of the file's name, the time and the position.
    pub title: Option<String>,
    /// The size of the whole picture. The default suits the shape of what is shown.
    pub size: Option<Size>,
}

/// The kind of picture. Points are in metres.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Subject {
    /// What the cuts leave: a map of two axes, a graph of one, or the ionosphere.
    #[default]
    Slice,
    /// A graph along a straight line.
    Line {
        /// The start of the line.
        from: Point,
        /// The end of the line.
        to: Point,
    },
    /// A graph through a series, at a point.
    TimeSeries(Point),
    /// A velocity distribution.
    Distribution(Distribution),
}

/// Which velocity distribution is shown, and how it loses its third axis.
#[derive(Clone, Debug)]
pub struct Distribution {
    /// The cell of space that it belongs to.
    pub spot: Spot,
    /// The population's name. It may be left out where there is only one.
    pub population: Option<String>,
    /// The axis to integrate along. The default is `vz`, unless a cut fixes an axis.
    pub integrate_along: Option<String>,
}

/// A cell that has a distribution.
#[derive(Clone, Copy, Debug)]
pub enum Spot {
    /// The cell with this ID.
    Cell(u64),
    /// The nearest one to this point.
    Near(Point),
}

/// The vector whose two components in the plane are followed by lines.
#[derive(Clone, Debug)]
pub enum FieldLines {
    /// The magnetic field, which is found by its usual names.
    Magnetic,
    /// The variable with this name.
    Variable(String),
}

/// A polar cap of the ionosphere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Hemisphere {
    /// The northern cap, seen from above.
    #[default]
    North,
    /// The southern cap, seen from the north through the Earth.
    South,
}

impl Hemisphere {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::North => "north",
            Self::South => "south",
        }
    }
}

impl FromStr for Hemisphere {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        choose(text, &[Self::North, Self::South], Self::name)
    }
}
