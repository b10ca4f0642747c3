//! The parameters of a request, and their parsing.

use std::str::FromStr;

use fieldpack::{
    Error, Result,
    support::{bail, error},
};
use serde::Deserialize;

use crate::{
    colours::ColourOptions,
    figure::{Distribution, Hemisphere, Spot},
    geometry::{Interval, Size},
    quantity::Quantity,
    ruler::Limits,
};

/// No picture is made for more pixels than this along a side, whatever the page asks for.
const MAX_SIDE: usize = 4096;

/// All that the page may send. Each answer parses only what it needs.
///
/// Lists have commas between their numbers. Positions are in the units that are shown.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Query {
    variable: Option<String>,
    component: Option<String>,
    pub step: usize,
    /// A position on every axis.
    at: String,
    /// The dimension that runs across, and the one that runs up.
    shown: String,
    /// The left, right, bottom and top edges of what is shown.
    window: String,
    /// The width and the height of the picture.
    pixels: String,
    scale: Option<String>,
    min: Option<f64>,
    max: Option<f64>,
    /// The colour map.
    map: Option<String>,
    hemisphere: Option<String>,
    population: Option<String>,
    /// The axis to integrate a distribution along.
    along: Option<String>,
}

/// The part of a plane that the page shows.
pub(super) struct Window {
    pub across: WindowSide,
    pub up: WindowSide,
}

/// The part of one axis that the page shows.
pub(super) struct WindowSide {
    pub dimension: usize,
    pub edges: Interval,
}

impl Query {
    /// Parses what follows the `?` of an address.
    pub fn parse(text: &str) -> Result<Self> {
        serde_urlencoded::from_str(text).map_err(|cause| error!(Usage, "{cause}"))
    }

    pub fn quantity(&self) -> Result<Quantity> {
        Ok(Quantity {
            variable: self.variable.clone(),
            component: parse_name(self.component.as_deref())?,
            against: None,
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

    pub fn hemisphere(&self) -> Result<Hemisphere> {
        Ok(parse_name(self.hemisphere.as_deref())?.unwrap_or_default())
    }

    pub fn distribution(&self, spot: Spot) -> Distribution {
        Distribution {
            spot,
            population: self.population.clone(),
            integrate_along: self.along.clone(),
        }
    }

    /// The position on each of the `rank` axes of the variable.
    pub fn positions(&self, rank: usize) -> Result<Vec<f64>> {
        parse_list(&self.at, rank)
    }

    /// The window on a variable that has `rank` axes.
    pub fn window(&self, rank: usize) -> Result<Window> {
        let [left, right, bottom, top] = parse_array(&self.window)?;
        let shown @ [across, up] = parse_array(&self.shown)?;
        if across == up || across >= rank || up >= rank {
            bail!(Usage, "the axes {shown:?} are not a plane");
        }
        Ok(Window {
            across: WindowSide {
                dimension: across,
                edges: Interval::new(left, right),
            },
            up: WindowSide {
                dimension: up,
                edges: Interval::new(bottom, top),
            },
        })
    }

    pub fn size(&self) -> Result<Size> {
        let [width, height] = parse_array(&self.pixels)?;
        Ok(Size::new(width, height).map(|side| side.min(MAX_SIDE)))
    }
}

fn parse_name<T: FromStr<Err = Error>>(name: Option<&str>) -> Result<Option<T>> {
    name.map(str::parse).transpose()
}

fn parse_list<T: FromStr>(text: &str, count: usize) -> Result<Vec<T>> {
    let numbers: Result<Vec<T>, _> = text.split(',').map(str::parse).collect();
    match numbers {
        Ok(numbers) if numbers.len() == count => Ok(numbers),
        _ => bail!(Usage, "{text:?} is not {count} numbers"),
    }
}

fn parse_array<T: FromStr + Copy, const COUNT: usize>(text: &str) -> Result<[T; COUNT]> {
    let numbers = parse_list(text, COUNT)?;
    Ok(std::array::from_fn(|index| numbers[index]))
}
