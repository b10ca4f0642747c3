//! What a figure shows, and how.

use fieldpack::{
    Field, Point, Result,
    distribution::{Frame, SpectrumOptions},
};

use crate::{
    colours::ColourOptions,
    cut::Cut,
    geometry::Size,
    notation::Amount,
    page::Paper,
    polar_cap::Hemisphere,
    quantity::{Component, Quantity},
    ruler::Limits,
};

/// What to draw, and how.
///
/// ```
/// use fieldpack::{Array, Dataset, Field};
/// use fieldpack_plot::{Format, Plot, Size};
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
/// assert!(plot.file(&dataset, Format::Pdf)?.starts_with(b"%PDF"));
/// # Ok::<(), fieldpack::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Plot {
    /// The kind of picture.
    pub subject: Subject,
    /// Whether a subject that is a graph is stacked through time, as a map.
    pub keogram: bool,
    /// The numbers that it shows.
    pub quantity: Quantity,
    /// A field to show in place of the quantity's variable. The dataset then only gives its
    /// coordinates, its times and what is drawn over it.
    pub field: Option<Field>,
    /// The part of the field to show. In a series, a cut of `time` chooses the nearest step, or
    /// the steps of a figure through time or of a movie.
    pub cuts: Vec<Cut>,
    /// The step of a series, which by default is the first, or of an array whose first axis is time.
    pub step: Option<usize>,
    /// The cells that are left out.
    pub mask: Mask,

    /// The units of the values, such as `keV`. The default is the customary ones.
    pub units: Option<String>,
    /// The units of space: `RE`, `km` or `m`. The default suits the size of the box.
    pub length_units: Option<String>,
    /// The scale and its colours. Its limits are in `units` if those are given, and else in the
    /// variable's own.
    pub colours: ColourOptions,

    /// Lines along which a quantity is constant, over a map.
    pub contours: Option<Contours>,
    /// Lines along a vector, over a map.
    pub field_lines: Option<Variable>,
    /// Whether a map marks where the level of refinement changes.
    pub outlines: bool,
    /// Whether a map has the Earth at its origin.
    pub earth: bool,
    /// The polar cap that is shown of the ionosphere.
    pub hemisphere: Hemisphere,
    /// The frame of reference of a distribution.
    pub frame: Frame,

    /// A title in place of the file's name, the time and the position. `{time}` stands for the time.
    pub title: Option<String>,
    /// A text in place of the values' symbol and units.
    pub label: Option<String>,
    /// The printed size.
    pub paper: Paper,
    /// The pixels of the whole picture, to which it is scaled with its text.
    pub size: Option<Size>,
}

impl Plot {
    /// Sets the ends of the scale. Units that either has become the plot's.
    pub fn set_limits(&mut self, min: Option<Amount>, max: Option<Amount>) -> Result<()> {
        self.units = Amount::common_units(min.iter().chain(&max), self.units.clone())?;
        self.colours.limits = Limits {
            min: min.map(|min| min.number),
            max: max.map(|max| max.number),
        };
        Ok(())
    }

    /// Whether it draws anything that needs a map of space.
    pub(super) fn has_overlays(&self) -> bool {
        self.field_lines.is_some() || self.outlines || self.earth
    }

    pub(super) fn without_overlays(&self) -> Self {
        Self {
            field_lines: None,
            outlines: false,
            earth: false,
            ..self.clone()
        }
    }
}

/// The cells of space that are left out, of the picture and of its scale.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Mask {
    /// Those that a Vlasiator run does not compute, by its boundary types or its configuration.
    #[default]
    InnerBoundary,
    /// Those whose centres are within so many metres of the origin.
    Radius(f64),
    /// None.
    None,
}

/// What is drawn over a map.
#[derive(Clone, Debug, Default)]
pub enum Variable {
    /// For field lines the magnetic field, and for contours what the map shows.
    #[default]
    Usual,
    /// The dataset's variable with this name.
    Named(String),
    /// A field of the caller's.
    Given(Box<Field>),
}

/// Lines along which a quantity is constant.
#[derive(Clone, Debug, Default)]
pub struct Contours {
    /// The quantity.
    pub variable: Variable,
    /// The default is a vector's magnitude, or the component that the map shows of its own.
    pub component: Option<Component>,
    /// Their values.
    pub levels: Levels,
}

/// The values of contours.
#[derive(Clone, Debug, Default)]
pub enum Levels {
    /// A few round values that suit the quantity.
    #[default]
    Round,
    /// At most so many, evenly spaced by a round step.
    Even(usize),
    /// These. Units that any has hold for all.
    Given(Vec<Amount>),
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
    /// The axis to integrate along. The default is the frame's third, unless a cut fixes an axis.
    pub integrate_along: Option<String>,
    /// A spectrum to show in place of the distribution. Its keogram is a spectrogram.
    pub spectrum: Option<SpectrumOptions>,
}

/// A cell that has a distribution.
#[derive(Clone, Copy, Debug)]
pub enum Spot {
    /// The cell with this ID.
    Cell(u64),
    /// The nearest one to this point.
    Near(Point),
}
