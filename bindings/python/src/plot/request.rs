//! The options of `Field.plot`. Points and lengths come in metres. Other numbers come as text, so
//! that they are parsed as the command's are.

use std::str::FromStr;

use fieldpack::{
    Error, Point, Result,
    support::{Context, bail},
};
use fieldpack_plot::{ColourOptions, Contours, Levels, Mask, Plot, Quantity, Subject, Variable};
use pyo3::prelude::*;

use crate::field::Field;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Request {
    component: Option<String>,
    /// Each is such as `x=-10RE:2e8`.
    cuts: Vec<String>,
    step: Option<usize>,
    at: Option<Point>,
    line: Option<[Point; 2]>,
    keogram: bool,
    mask: MaskChoice,
    units: Option<String>,
    length_units: Option<String>,
    scale: Option<String>,
    vmin: Option<String>,
    vmax: Option<String>,
    contours: Switch,
    contour_component: Option<String>,
    levels: Option<LevelChoice>,
    field_lines: Switch,
    outlines: bool,
    earth: bool,
    hemisphere: String,
    title: Option<String>,
}

/// An option that is off, on, or on with a value.
#[derive(FromPyObject)]
enum Switch {
    Flag(bool),
    Text(String),
    Field(Py<Field>),
}

#[derive(FromPyObject)]
enum MaskChoice {
    Flag(bool),
    Radius(f64),
}

#[derive(FromPyObject)]
enum LevelChoice {
    Count(usize),
    Values(Vec<String>),
}

impl Request {
    pub fn into_plot(self, field: &Field) -> Result<Plot> {
        let cuts = self.cuts.iter().map(|cut| parse(cut, cut));
        let mut plot = Plot {
            subject: self.subject()?,
            keogram: self.keogram,
            quantity: Quantity {
                component: parse_any("component", self.component.as_deref())?,
                ..Quantity::default()
            },
            field: Some(field.inner.clone()),
            cuts: cuts.collect::<Result<_>>()?,
            step: self.step,
            mask: self.mask.as_mask(),
            colours: ColourOptions {
                scale: parse_any("scale", self.scale.as_deref())?,
                ..ColourOptions::default()
            },
            contours: self.contours()?,
            field_lines: self.field_lines.as_variable(),
            outlines: self.outlines,
            earth: self.earth,
            hemisphere: parse("hemisphere", &self.hemisphere)?,
            units: self.units,
            length_units: self.length_units,
            title: self.title,
            ..Plot::default()
        };
        let min = parse_any("vmin", self.vmin.as_deref())?;
        let max = parse_any("vmax", self.vmax.as_deref())?;
        plot.set_limits(min, max)?;
        Ok(plot)
    }

    fn subject(&self) -> Result<Subject> {
        Ok(match (self.at, self.line) {
            (None, None) => Subject::Slice,
            (Some(at), None) => Subject::TimeSeries(at),
            (None, Some([from, to])) => Subject::Line { from, to },
            (Some(_), Some(_)) => bail!(Usage, "give at or line, but not both"),
        })
    }

    fn contours(&self) -> Result<Option<Contours>> {
        let Some(variable) = self.contours.as_variable() else {
            if self.levels.is_some() || self.contour_component.is_some() {
                bail!(Usage, "levels and contour_component need contours");
            }
            return Ok(None);
        };
        let levels = match &self.levels {
            None => Levels::Round,
            Some(LevelChoice::Count(count)) => Levels::Even(*count),
            Some(LevelChoice::Values(values)) => {
                let amounts = values.iter().map(|value| parse("levels", value));
                Levels::Given(amounts.collect::<Result<_>>()?)
            }
        };
        Ok(Some(Contours {
            variable,
            component: parse_any("contour_component", self.contour_component.as_deref())?,
            levels,
        }))
    }
}

impl Switch {
    fn as_variable(&self) -> Option<Variable> {
        match self {
            Self::Flag(is_on) => is_on.then_some(Variable::Usual),
            Self::Text(name) => Some(Variable::Named(name.clone())),
            Self::Field(field) => Some(Variable::Given(Box::new(field.get().inner.clone()))),
        }
    }
}

impl MaskChoice {
    fn as_mask(&self) -> Mask {
        match *self {
            Self::Flag(true) => Mask::InnerBoundary,
            Self::Flag(false) => Mask::None,
            Self::Radius(radius) => Mask::Radius(radius),
        }
    }
}

fn parse<T: FromStr<Err = Error>>(option: &str, text: &str) -> Result<T> {
    text.parse::<T>().about(option)
}

fn parse_any<T: FromStr<Err = Error>>(option: &str, text: Option<&str>) -> Result<Option<T>> {
    text.map(|text| parse(option, text)).transpose()
}
