//! From values to colours, and from colours to PNG.

use std::str::FromStr;

use colorous::Gradient;
use fieldpack::{Error, Result, support::error};

use crate::{
    choice::choose,
    geometry::Size,
    ruler::{Limits, Ruler},
    scale::Scale,
};

/// Red, green and blue.
pub(crate) type Rgb = [u8; 3];

/// The grey of values that are missing, or have no place on the scale.
const MISSING: Rgb = [190; 3];
/// The number of colours that are taken from a gradient.
const SHADES: usize = 256;
const METRES_PER_INCH: f64 = 0.0254;

/// A gradient of colours. It is parsed from its usual name, such as `viridis`.
#[derive(Clone, Copy, Debug)]
pub struct ColourMap {
    name: &'static str,
    gradient: Gradient,
    is_reversed: bool,
}

impl ColourMap {
    const VIRIDIS: Self = Self::new("viridis", colorous::VIRIDIS);
    const BLUE_RED: Self = Self::new("blue-red", colorous::RED_BLUE).reversed();
    pub(crate) const ALL: [Self; 8] = [
        Self::VIRIDIS,
        Self::new("inferno", colorous::INFERNO),
        Self::new("plasma", colorous::PLASMA),
        Self::new("cividis", colorous::CIVIDIS),
        Self::new("turbo", colorous::TURBO),
        Self::new("grey", colorous::GREYS).reversed(),
        Self::BLUE_RED,
        Self::new("purple-orange", colorous::PURPLE_ORANGE),
    ];

    const fn new(name: &'static str, gradient: Gradient) -> Self {
        Self {
            name,
            gradient,
            is_reversed: false,
        }
    }

    const fn reversed(mut self) -> Self {
        self.is_reversed = true;
        self
    }

    pub(crate) fn name(self) -> &'static str {
        self.name
    }

    fn default_for(scale: Scale) -> Self {
        if scale.has_zero_in_the_middle() {
            Self::BLUE_RED
        } else {
            Self::VIRIDIS
        }
    }

    fn shades(self) -> [Rgb; SHADES] {
        let shade = |index| self.gradient.eval_rational(index, SHADES).into_array();
        let mut shades = std::array::from_fn(shade);
        if self.is_reversed {
            shades.reverse();
        }
        shades
    }
}

impl FromStr for ColourMap {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        choose(text, &Self::ALL, Self::name)
    }
}

/// How values are coloured. What is left out follows from the values that are shown.
#[derive(Clone, Copy, Debug, Default)]
pub struct ColourOptions {
    /// The scale of the colour bar, or of a graph's vertical axis.
    pub scale: Option<Scale>,
    /// The ends of that scale. If `scale` is the signed logarithm, a figure takes a positive minimum
    /// as the end of the linear part instead.
    pub limits: Limits,
    /// The default is viridis, or blue-red for a scale with zero in the middle.
    pub map: Option<ColourMap>,
}

/// A ruler with a colour for each place on it.
#[derive(Clone, Debug)]
pub struct Colours {
    /// The scale and its ends.
    pub ruler: Ruler,
    /// From the ruler's low end to its high one.
    pub shades: [Rgb; SHADES],
}

impl Colours {
    /// The colour of values that are missing, or have no place on the scale.
    pub const MISSING: [u8; 3] = MISSING;

    /// Spreads a colour map along a ruler. The default map is the one that suits its scale.
    pub(crate) fn new(ruler: Ruler, map: Option<ColourMap>) -> Self {
        let map = map.unwrap_or(ColourMap::default_for(ruler.scale));
        let shades = map.shades();
        if !ruler.scale.has_zero_in_the_middle() {
            return Self { ruler, shades };
        }
        // Zero keeps the middle colour, so lopsided limits use only a part of the map.
        let whole = Self {
            ruler: ruler.mirrored(),
            shades,
        };
        let used = ruler.range.map(|end| whole.ruler.fraction(end));
        let shade =
            |index| whole.at_fraction(used.at_fraction((index as f64 + 0.5) / SHADES as f64));
        Self {
            ruler,
            shades: std::array::from_fn(shade),
        }
    }

    /// The colour at a fraction of the ruler. Beyond an end, it is that end's.
    pub(crate) fn at_fraction(&self, fraction: f64) -> Rgb {
        if fraction.is_nan() {
            return MISSING;
        }
        // The cast takes negative numbers to 0.
        let index = (fraction * SHADES as f64) as usize;
        self.shades[index.min(SHADES - 1)]
    }

    pub(crate) fn of_value(&self, value: f64) -> Rgb {
        self.at_fraction(self.ruler.fraction(value))
    }
}

/// The PNG file of `pixels`, which are in rows from the top down.
pub(crate) fn encode_png(pixels: &[Rgb], size: Size) -> Result<Vec<u8>> {
    encode_png_for_print(pixels, size, None)
}

/// As [`encode_png`]. With the pixels per inch, a document gives the picture its intended size.
pub(crate) fn encode_png_for_print(
    pixels: &[Rgb],
    size: Size,
    dpi: Option<f64>,
) -> Result<Vec<u8>> {
    let failure = |cause| error!(Io, "the picture cannot be encoded: {cause}");
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, size.width as u32, size.height as u32);
    encoder.set_color(png::ColorType::Rgb);
    if let Some(dpi) = dpi {
        let per_metre = (dpi / METRES_PER_INCH).round() as u32;
        encoder.set_pixel_dims(Some(png::PixelDimensions {
            xppu: per_metre,
            yppu: per_metre,
            unit: png::Unit::Meter,
        }));
    }
    let mut writer = encoder.write_header().map_err(failure)?;
    writer
        .write_image_data(pixels.as_flattened())
        .map_err(failure)?;
    writer.finish().map_err(failure)?;
    Ok(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn colours_between(scale: Scale, min: f64, max: f64, map: Option<ColourMap>) -> Colours {
        let limits = Limits {
            min: Some(min),
            max: Some(max),
        };
        Colours::new(Ruler::fitting(scale, &[], limits).unwrap(), map)
    }

    #[test]
    fn zero_keeps_the_middle_colour_between_lopsided_limits() {
        for scale in [Scale::Diverging, Scale::SignedLog] {
            let colours = colours_between(scale, -1.0, 9.0, "grey".parse().ok());
            let [middle_grey, ..] = colorous::GREYS.eval_continuous(0.5).into_array();
            assert!(colours.of_value(0.0)[0].abs_diff(middle_grey) <= 2);
            assert_eq!(colours.of_value(9.0), [255; 3]);
            assert_ne!(colours.of_value(-1.0), [0; 3]);
        }
    }

    #[test]
    fn values_beyond_the_limits_take_the_colours_of_the_ends() {
        let colours = colours_between(Scale::Linear, 1.0, 2.0, "grey".parse().ok());
        assert_eq!(colours.of_value(-7.0), [0; 3]);
        assert_eq!(colours.of_value(7.0), [255; 3]);
        assert_eq!(colours.of_value(f64::NAN), MISSING);
    }

    #[test]
    fn values_of_both_signs_run_from_blue_to_red() {
        let colours = colours_between(Scale::Diverging, -1.0, 1.0, None);
        let redness = |value| {
            let [red, _, blue] = colours.of_value(value);
            i32::from(red) - i32::from(blue)
        };
        assert!(redness(-1.0) < -50);
        assert!(redness(0.0).abs() < 20);
        assert!(redness(1.0) > 50);
    }
}
