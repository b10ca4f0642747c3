//! What is under the pointer.

use fieldpack::{
    Field, Region, Result,
    dataset::{Placement, Staggering, number},
};
use glam::DVec2;
use serde::Serialize;

use crate::{
    polar_cap::PolarCap,
    quantity::Component,
    viewer::{
        inputs::{Comparison, Inputs},
        layer::Layer,
        query::Query,
    },
};

/// Each value is a number, `"missing"`, or the name of a number that JSON lacks.
#[derive(Serialize)]
pub(super) struct ValueAnswer {
    /// The name and the units of the value.
    label: String,
    /// The value that the picture shows.
    value: serde_json::Value,
    /// The position on each axis that it belongs to, which is the centre of its cell if it has one.
    position: Vec<f64>,
    /// Such as `cell 1531`, `index [3, 0, 7]` or `triangle 12`.
    place: String,
    /// For a staggered field, whose shown value is a mean, what the cell itself holds.
    staggered: Option<Staggered>,
    /// Where there is a source, what it and its store hold.
    compared: Option<Compared>,
}

#[derive(Serialize)]
struct Staggered {
    value: serde_json::Value,
    /// Such as `faces`.
    on: &'static str,
}

#[derive(Serialize)]
struct Compared {
    store: serde_json::Value,
    source: serde_json::Value,
}

/// A layer's numbers at one position.
struct Reading {
    shown: f64,
    /// The same component or magnitude of the numbers as they are stored.
    stored: f64,
    position: Vec<f64>,
    place: String,
}

impl ValueAnswer {
    pub fn new(inputs: &Inputs, query: &Query) -> Result<Self> {
        let markers = query.markers()?;
        let to_json = |value| {
            if markers.is_missing(value) {
                "missing".into()
            } else {
                number(value)
            }
        };
        let compared = comparable_layers(inputs, query).map(|[store, source]| -> Result<_> {
            Ok(Compared {
                store: to_json(read(&store, query)?.stored),
                source: to_json(read(&source, query)?.stored),
            })
        });

        let layer = Layer::new(inputs, query)?;
        let reading = read(&layer, query)?;
        let staggered = staggered_on(&layer.stored).map(|on| Staggered {
            value: to_json(reading.stored),
            on,
        });
        Ok(Self {
            label: layer.label(),
            value: to_json(reading.shown),
            position: reading.position,
            place: reading.place,
            staggered,
            compared: compared.transpose()?,
        })
    }
}

/// The layers of the store and of its source, if both have the variable on the same cells.
fn comparable_layers(inputs: &Inputs, query: &Query) -> Option<[Layer; 2]> {
    let layer_of = |show| {
        let mut query = query.clone();
        query.show = show;
        Layer::new(inputs, &query).ok()
    };
    let source = layer_of(Comparison::Source)?;
    let store = layer_of(Comparison::Store)?;
    (store.stored.shape() == source.stored.shape()).then_some([store, source])
}

fn staggered_on(field: &Field) -> Option<&'static str> {
    match field.placement() {
        Placement::Uniform(_, Staggering::Cell) => None,
        Placement::Uniform(_, Staggering::Face) => Some("faces"),
        Placement::Uniform(_, Staggering::Edge) => Some("edges"),
        Placement::Uniform(..) => Some("boundary"),
        _ => None,
    }
}

fn read(layer: &Layer, query: &Query) -> Result<Reading> {
    let position = query.positions(layer.axes.len())?;
    match layer.cap_at(&position)? {
        Some(cap) => read_cap(layer, &cap, position),
        None => read_cell(layer, &position, query.quantity()?.component),
    }
}

fn read_cap(layer: &Layer, cap: &PolarCap, position: Vec<f64>) -> Result<Reading> {
    let spot = cap.find(DVec2::new(position[0], position[1]));
    let is_interpolated = cap.sphere.is_on_nodes(&layer.scalar) && !layer.scalar.is_categorical();
    let place = match spot {
        Some(spot) if is_interpolated => format!("interpolated in triangle {}", spot.triangle),
        Some(spot) => format!("triangle {}", spot.triangle),
        None => "no triangle".into(),
    };
    let value = cap.read(&layer.scalar, &[spot])?[0];
    Ok(Reading {
        shown: value,
        stored: value,
        position,
        place,
    })
}

fn read_cell(layer: &Layer, pointed: &[f64], component: Option<Component>) -> Result<Reading> {
    let mut indices = Vec::new();
    let mut position = Vec::new();
    for (axis, &pointed) in layer.axes.iter().zip(pointed) {
        let cell = axis.cell_at(pointed)?;
        indices.push(axis.index(cell));
        position.push(axis.centre(cell));
    }
    let mut place = format!("index {indices:?}");
    if let Placement::Refined(variable) = layer.stored.placement() {
        // A leaf may be larger than the cells of the grid that it is drawn on.
        let unit_size = layer.unit_size;
        let point = std::array::from_fn(|axis| position[axis] * unit_size);
        if let Some(id) = variable.mesh.cells_at(&[point])?.pop() {
            let centre = variable.mesh.levels.centre(id)?;
            position = centre.map(|metres| metres / unit_size).into();
            place = format!("cell {id}");
        }
    }

    let shown = components_at(&layer.scalar, &indices)?[0];
    let components = components_at(&layer.stored, &indices)?;
    let stored = match (component, &components[..]) {
        (Some(Component::Index(index)), _) => components[index],
        (None, &[scalar]) => scalar,
        _ => components.iter().copied().fold(0.0, f64::hypot),
    };
    Ok(Reading {
        shown,
        stored,
        position,
        place,
    })
}

fn components_at(field: &Field, indices: &[usize]) -> Result<Vec<f64>> {
    let cell = indices.iter().map(|&index| index..index + 1);
    let components = field.component_axis().map(|_| 0..field.components());
    let region: Region = cell.chain(components).collect();
    Ok(field.read(&region)?.to_f64())
}
