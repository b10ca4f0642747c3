//! From values to colours, and from colours to PNG.

use std::str::FromStr;

use colorous::Gradient;
use fieldpack::{Error, Result, error};

use crate::ruler::{Ruler, Scale};

pub(crate) type Rgb = [u8; 3];

/// For values that are missing, or have no place on the scale.
const MISSING: Rgb = [190; 3];

/// A gradient of colours, by its usual name.
#[derive(Clone, Copy, Debug)]
pub struct ColourMap {
    gradient: Gradient,
    is_reversed: bool,
}

impl ColourMap {
    const VIRIDIS: Self = Self::new(colorous::VIRIDIS, false);
    const BLUE_RED: Self = Self::new(colorous::RED_BLUE, true);
    pub(crate) const ALL: [(&str, Self); 8] = [
        ("viridis", Self::VIRIDIS),
        ("inferno", Self::new(colorous::INFERNO, false)),
        ("plasma", Self::new(colorous::PLASMA, false)),
        ("cividis", Self::new(colorous::CIVIDIS, false)),
        ("turbo", Self::new(colorous::TURBO, false)),
        ("grey", Self::new(colorous::GREYS, true)),
        ("blue-red", Self::BLUE_RED),
        ("purple-orange", Self::new(colorous::PURPLE_ORANGE, false)),
    ];

    const fn new(gradient: Gradient, is_reversed: bool) -> Self {
        Self {
            gradient,
            is_reversed,
        }
    }
}

impl FromStr for ColourMap {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        crate::choose(text, &Self::ALL)
    }
}

/// How values are coloured. What is left out follows from the values that are shown.
#[derive(Clone, Copy, Debug, Default)]
pub struct ColourOptions {
    /// In a graph it is that of the vertical axis.
    pub scale: Option<Scale>,
    /// The low and the high end. A scale with zero in the middle takes the larger for both, but a
    /// signed logarithm takes a positive minimum for the end of its linear part.
    pub limits: [Option<f64>; 2],
    /// The default is viridis, or blue-red with zero in the middle.
    pub map: Option<ColourMap>,
}

pub(crate) struct Colours {
    pub ruler: Ruler,
    pub table: [Rgb; 256],
}

impl Colours {
    pub fn fitting(values: &[f64], options: ColourOptions) -> Result<Self> {
        let scale = options.scale.unwrap_or_else(|| Scale::suiting(values));
        let usual = if scale.is_signed() {
            ColourMap::BLUE_RED
        } else {
            ColourMap::VIRIDIS
        };
        let ColourMap {
            gradient,
            is_reversed,
        } = options.map.unwrap_or(usual);
        let colour = |at| gradient.eval_rational(if is_reversed { 255 - at } else { at }, 256);
        Ok(Self {
            ruler: Ruler::fitting(scale, values, options.limits)?,
            table: std::array::from_fn(|at| colour(at).into_array()),
        })
    }

    pub fn at(&self, fraction: f64) -> Rgb {
        if fraction.is_nan() {
            MISSING
        } else {
            self.table[((fraction * 256.0) as usize).min(255)]
        }
    }

    pub fn of(&self, value: f64) -> Rgb {
        self.at(self.ruler.fraction(value))
    }
}

/// From rows that run from the top down.
pub(crate) fn png(pixels: &[Rgb], [width, height]: [usize; 2]) -> Result<Vec<u8>> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width as u32, height as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder
        .write_header()
        .and_then(|mut writer| writer.write_image_data(pixels.as_flattened()))
        .map_err(|cause| error!(Io, "the picture cannot be encoded: {cause}"))?;
    Ok(file)
}
