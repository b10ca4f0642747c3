//! What the page can ask. Positions are in the units that are shown.

use std::str::FromStr;

use base64::{Engine, prelude::BASE64_STANDARD};
use fieldpack::{Dataset, Error, Field, Mesh, Placement, Result, bail, ensure, error};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    ColourMap, ColourOptions, Plot, Quantity, Scale, Spot, Subject,
    axis::Axis,
    colours::{self, Colours},
    plane::Plane,
    ruler::label,
};

const MOST_PIXELS: usize = 4096;

/// Lists have commas between their numbers.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Query {
    variable: Option<String>,
    component: Option<String>,
    step: usize,
    /// A position on every axis.
    at: String,
    /// The axis across, and the one up.
    shown: String,
    /// Left, right, bottom and top.
    window: String,
    pixels: String,
    scale: Option<String>,
    min: Option<f64>,
    max: Option<f64>,
    map: Option<String>,
    hemisphere: Option<String>,
    population: Option<String>,
    along: Option<String>,
}

pub(super) fn answer(dataset: &Dataset, page: &str, query: &str) -> Result<Value> {
    let query: Query =
        serde_urlencoded::from_str(query).map_err(|cause| error!(Usage, "{cause}"))?;
    match page {
        "dataset" => Ok(overview(dataset)),
        "variable" => query.variable(dataset),
        "slice" => query.slice(dataset),
        "value" => query.value(dataset),
        "plot" => query.plot(dataset, Subject::Slice),
        "vdf" => query.vdf(dataset),
        _ => bail!(UnknownName, "there is no such page"),
    }
}

fn overview(dataset: &Dataset) -> Value {
    let names = |fields: &[Field]| {
        fields
            .iter()
            .map(|own| own.name.clone())
            .collect::<Vec<_>>()
    };
    let richest = |field: &&Field| (field.name.ends_with("vg_rho"), field.shape().len().min(2));
    let populations = dataset.populations.iter().filter(|own| own.cell_count > 0);
    json!({
        "name": dataset.name,
        "times": dataset.series.as_ref().map(|series| series.times()),
        "variables": names(&dataset.fields),
        "derived": names(&dataset.derived),
        "first": dataset.fields.iter().rev().max_by_key(richest).map(|own| &own.name),
        "populations": populations.map(|own| &own.name).collect::<Vec<_>>(),
        "scales": Scale::ALL.map(|own| own.0),
        "maps": ColourMap::ALL.map(|own| own.0),
    })
}

fn list<T: FromStr>(text: &str, count: usize) -> Result<Vec<T>> {
    let numbers: Option<Vec<T>> = text.split(',').map(|own| own.parse().ok()).collect();
    numbers
        .filter(|own| own.len() == count)
        .ok_or_else(|| error!(Usage, "{text:?} is not {count} numbers"))
}

fn named<T: FromStr<Err = Error>>(name: Option<&String>) -> Result<Option<T>> {
    name.map(|name| name.parse()).transpose()
}

fn picture(png: &[u8]) -> String {
    format!("data:image/png;base64,{}", BASE64_STANDARD.encode(png))
}

impl Query {
    fn quantity(&self) -> Result<Quantity> {
        let (variable, component) = (self.variable.clone(), named(self.component.as_ref())?);
        Ok(Quantity {
            variable,
            component,
            ..Quantity::default()
        })
    }

    fn colours(&self) -> Result<ColourOptions> {
        let (scale, map) = (named(self.scale.as_ref())?, named(self.map.as_ref())?);
        Ok(ColourOptions {
            scale,
            limits: [self.min, self.max],
            map,
        })
    }

    fn variable(&self, dataset: &Dataset) -> Result<Value> {
        let (step, field) = (
            dataset.step(self.step)?,
            self.quantity()?.whole(dataset, self.step)?,
        );
        let mesh = field.mesh.as_deref().map(|name| step.mesh(name));
        let axis = |Axis {
                        name,
                        low,
                        high,
                        cells,
                        units: (units, size),
                        ..
                    }| json!({"name": name, "low": low / size, "high": high / size, "cells": cells, "units": units});
        Ok(json!({
            "axes": Axis::all(&step, &field)?.into_iter().map(axis).collect::<Vec<_>>(),
            "components": field.components(),
            "spatial": field.grid().is_ok(),
            "ionosphere": matches!(mesh, Some(Ok(Mesh::Triangles { .. }))),
        }))
    }

    /// The scalar, and the one cell of it that is `at`.
    fn cell(&self, dataset: &Dataset) -> Result<(Field, Plane)> {
        let field = self.quantity()?.scalar(dataset, self.step)?;
        let axes = Axis::all(&*dataset.step(self.step)?, &field)?;
        let cell =
            |(axis, at): (&Axis, f64)| axis.cell_at(at * axis.units.1).map(|own| own..own + 1);
        let cells = axes
            .iter()
            .zip(list(&self.at, axes.len())?)
            .map(cell)
            .collect::<Result<_>>()?;
        Ok((
            field,
            Plane {
                axes,
                shown: Vec::new(),
                cells,
            },
        ))
    }

    fn slice(&self, dataset: &Dataset) -> Result<Value> {
        let ((field, mut plane), window) = (self.cell(dataset)?, list::<f64>(&self.window, 4)?);
        let (shown, pixels) = (
            list::<usize>(&self.shown, 2)?,
            list::<usize>(&self.pixels, 2)?,
        );
        let is_plane = shown[0] != shown[1] && shown.iter().all(|&own| own < plane.axes.len());
        ensure!(is_plane, Usage, "the axes {shown:?} are not a plane");
        for (&number, &limits) in shown.iter().zip(window.as_chunks::<2>().0) {
            let axis = &plane.axes[number];
            plane.cells[number] = axis.cells_within(limits.map(|own| own * axis.units.1))?;
        }
        plane.shown = shown;
        let image = plane.read(&field, [0, 1].map(|way| pixels[way].min(MOST_PIXELS)))?;
        let colours = Colours::fitting(&image.values, self.colours()?)?;
        let rows = image.values.chunks(image.size[0]).rev();
        let pixels: Vec<_> = rows.flatten().map(|&value| colours.of(value)).collect();
        let (ruler, bar) = (
            colours.ruler,
            colours.table.into_iter().rev().collect::<Vec<_>>(),
        );
        let ticks = ruler
            .ticks(8)
            .into_iter()
            .map(|(value, name)| (ruler.fraction(value), name));
        Ok(json!({
            "picture": picture(&colours::png(&pixels, image.size)?),
            "window": plane.shown.iter().map(|&axis| plane.limits(axis)).collect::<Vec<_>>(),
            "label": label(&field.name, field.units().unwrap_or_default()),
            "bar": picture(&colours::png(&bar, [1, bar.len()])?),
            "ticks": ticks.collect::<Vec<_>>(),
            "scale": Scale::ALL.iter().find(|own| own.1 == ruler.scale).map(|own| own.0),
            "min": ruler.limits()[0],
            "max": ruler.limits()[1],
        }))
    }

    fn value(&self, dataset: &Dataset) -> Result<Value> {
        let (field, plane) = self.cell(dataset)?;
        let index: Vec<usize> = plane
            .axes
            .iter()
            .zip(&plane.cells)
            .map(|(axis, own)| axis.index(own.start) as usize)
            .collect();
        let value = field
            .read(&index.iter().map(|&at| at..at + 1).collect())?
            .to_f64()[0];
        let cell = match field.placement() {
            Placement::Refined(own) => own.mesh.cells_at(&[centre(&plane)])?.pop(),
            _ => None,
        };
        // IDs are text, since JavaScript would round long ones.
        Ok(
            json!({"value": fieldpack::number(value), "index": index, "cell": cell.map(|id| id.to_string())}),
        )
    }

    fn vdf(&self, dataset: &Dataset) -> Result<Value> {
        let (field, plane) = self.cell(dataset)?;
        let spot = field.grid().map(|_| Spot::Near(centre(&plane)))?;
        let (population, along) = (self.population.clone(), self.along.clone());
        self.plot(
            dataset,
            Subject::Distribution {
                spot,
                population,
                along,
            },
        )
    }

    fn plot(&self, dataset: &Dataset, subject: Subject) -> Result<Value> {
        let pixels = list(&self.pixels, 2)?;
        let plot = Plot {
            subject,
            quantity: self.quantity()?,
            step: Some(self.step),
            colours: self.colours()?,
            hemisphere: named(self.hemisphere.as_ref())?.unwrap_or_default(),
            size: Some([0, 1].map(|way| usize::clamp(pixels[way], 200, MOST_PIXELS))),
            ..Plot::default()
        };
        Ok(json!({"picture": picture(&plot.png(dataset)?)}))
    }
}

/// That of the one cell of a plane in space.
fn centre(plane: &Plane) -> fieldpack::Point {
    [0, 1, 2].map(|axis| plane.axes[axis].position(plane.cells[axis].start as f64 + 0.5))
}
