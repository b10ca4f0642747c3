//! The parameters of a request, and their parsing.

use std::str::FromStr;

use fieldpack::{
    Error, Point, Result,
    support::{bail, ensure, error},
};
use serde::Deserialize;

use super::{
    inputs::Comparison,
    window::{MAX_SIDE, Side, Window},
};
use crate::{
    colours::{ColourOptions, Colours},
    geometry::{Interval, Size},
    missing::Markers,
    quantity::Quantity,
    ruler::{Limits, Ruler},
};

/// All that the page may send. Each answer parses only what it needs.
///
/// Lists have commas between their numbers. Positions are in the units that are shown.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Query {
    variable: Option<String>,
    component: Option<String>,
    pub show: Comparison,
    pub step: usize,
    /// A position on every axis.
    at: String,
    /// The dimension that runs across and, unless it is a graph, the one that runs up.
    shown: String,
    /// The low and the high edge of each of those.
    window: String,
    /// The pixels along each of those.
    pixels: String,
    scale: Option<String>,
    min: Option<f64>,
    max: Option<f64>,
    /// Where the linear part of a signed logarithm ends.
    knee: Option<f64>,
    /// The colour map.
    map: Option<String>,
    /// The undeclared markers of missing data that earlier answers have found.
    markers: String,
    pub population: Option<String>,
    /// The point whose nearest distribution is wanted, in metres.
    near: String,
    /// The axis to integrate a distribution along.
    pub along: Option<String>,
}

impl Query {
    /// Parses what follows the `?` of an address.
    pub fn parse(text: &str) -> Result<Self> {
        serde_urlencoded::from_str(text).map_err(|cause| error!(Usage, "{cause}"))
    }

    /// The variable and its component, without any comparison.
    pub fn quantity(&self) -> Result<Quantity> {
        Ok(Quantity {
            variable: self.variable.clone(),
            component: parse_name(self.component.as_deref())?,
            ..Quantity::default()
        })
    }

    pub fn colours(&self) -> Result<ColourOptions> {
        Ok(ColourOptions {
            scale: parse_name(self.scale.as_deref())?,
            limits: Limits {
                min: self.min,
                max: self.max,
            },
            map: parse_name(self.map.as_deref())?,
        })
    }

    /// The colours of a scale that an earlier answer has fitted, and that the page sends back whole.
    /// So no picture's own values can change them.
    pub fn settled_colours(&self) -> Result<Colours> {
        let ColourOptions { scale, limits, map } = self.colours()?;
        let has_both_limits = limits.min.is_some() && limits.max.is_some();
        let scale = match scale {
            Some(scale) if has_both_limits => scale,
            _ => bail!(Usage, "a picture needs a scale and both its limits"),
        };
        let ruler = Ruler::fitting(scale, &[], limits)?.with_knee(self.knee);
        Ok(Colours::new(ruler, map))
    }

    pub fn markers(&self) -> Result<Markers> {
        parse_list(&self.markers).map(Markers)
    }

    /// The position on each of the `rank` axes of the variable.
    pub fn positions(&self, rank: usize) -> Result<Vec<f64>> {
        parse_finite(&self.at, rank)
    }

    pub fn near(&self) -> Result<Point> {
        let metres = parse_finite(&self.near, 3)?;
        Ok([metres[0], metres[1], metres[2]])
    }

    /// The one or two dimensions that are shown, of a variable that has `rank`.
    pub fn shown(&self, rank: usize) -> Result<Vec<usize>> {
        let shown: Vec<usize> = parse_list(&self.shown)?;
        let is_valid = match shown[..] {
            [across] => across < rank,
            [across, up] => across != up && across < rank && up < rank,
            _ => false,
        };
        ensure!(
            is_valid,
            Usage,
            "the axes {shown:?} are not a plane or a row"
        );
        Ok(shown)
    }

    /// The window on a variable that has `rank` axes.
    pub fn window(&self, rank: usize) -> Result<Window> {
        let shown = self.shown(rank)?;
        let edges = parse_finite(&self.window, 2 * shown.len())?;
        let pixels = self.pixels(shown.len())?;
        let mut sides = Vec::new();
        for (index, &dimension) in shown.iter().enumerate() {
            let edges = Interval::new(edges[2 * index], edges[2 * index + 1]);
            ensure!(edges.low < edges.high, Usage, "the window is empty");
            sides.push(Side {
                dimension,
                edges,
                pixels: pixels[index],
            });
        }
        Ok(Window {
            positions: self.positions(rank)?,
            across: sides[0],
            up: sides.get(1).copied(),
        })
    }

    pub fn size(&self) -> Result<Size> {
        let pixels = self.pixels(2)?;
        Ok(Size::new(pixels[0], pixels[1]))
    }

    fn pixels(&self, count: usize) -> Result<Vec<usize>> {
        let sides: Vec<usize> = parse_list(&self.pixels)?;
        ensure!(
            sides.len() == count,
            Usage,
            "{:?} is not {count} numbers",
            self.pixels
        );
        Ok(sides.iter().map(|&side| side.clamp(1, MAX_SIDE)).collect())
    }
}

fn parse_name<T: FromStr<Err = Error>>(name: Option<&str>) -> Result<Option<T>> {
    name.map(str::parse).transpose()
}

fn parse_list<T: FromStr>(text: &str) -> Result<Vec<T>> {
    match text.split_terminator(',').map(str::parse).collect() {
        Ok(numbers) => Ok(numbers),
        Err(_) => bail!(Usage, "{text:?} is not a list of numbers"),
    }
}

fn parse_finite(text: &str, count: usize) -> Result<Vec<f64>> {
    let numbers: Vec<f64> = parse_list(text)?;
    ensure!(
        numbers.len() == count && numbers.iter().all(|number| number.is_finite()),
        Usage,
        "{text:?} is not {count} finite numbers"
    );
    Ok(numbers)
}
