//! What there is to choose from, in the dataset and in one of its variables.

use fieldpack::{Dataset, Field, Result};
use serde::Serialize;

use crate::{
    colours::ColourMap,
    polar_cap::USUAL_RIM,
    scale::Scale,
    section::Domain,
    viewer::{coordinate::Coordinate, inputs::Inputs, layer::Layer, query::Query},
};

#[derive(Serialize)]
pub(super) struct DatasetAnswer<'a> {
    name: &'a str,
    /// The name of the source to compare with.
    source: Option<&'a str>,
    /// An axis with a cell for each step, unless there is one step and its time is not known.
    time: Option<AxisAnswer>,
    variables: Vec<&'a str>,
    derived: Vec<&'a str>,
    /// The variable to show at the start.
    first: Option<&'a str>,
    /// The populations that may have distributions.
    populations: Vec<&'a str>,
    scales: Vec<&'static str>,
    maps: Vec<&'static str>,
}

impl<'a> DatasetAnswer<'a> {
    pub fn new(inputs: &'a Inputs) -> Self {
        let dataset = &inputs.dataset;
        let names = |fields: &'a [Field]| fields.iter().map(|field| field.name.as_str()).collect();
        // A run may write distributions only at some of its steps.
        let populations = dataset
            .populations
            .iter()
            .filter(|population| population.cell_count > 0 || dataset.series.is_some())
            .map(|population| population.name.as_str());
        Self {
            name: &dataset.name,
            source: inputs.source.as_ref().map(|source| source.name.as_str()),
            time: time_of(dataset).map(|time| AxisAnswer::new(time, Domain::Array)),
            variables: names(&dataset.fields),
            derived: names(&dataset.derived),
            first: first_to_show(&dataset.fields).map(|field| field.name.as_str()),
            populations: populations.collect(),
            scales: Scale::ALL.map(Scale::name).into(),
            maps: ColourMap::ALL.map(ColourMap::name).into(),
        }
    }
}

fn time_of(dataset: &Dataset) -> Option<Coordinate> {
    let Some(series) = &dataset.series else {
        return Some(Coordinate::listed("t", vec![dataset.time()?], "s", None));
    };
    let timeline = series.timeline();
    let name = if timeline.is_counted { "step" } else { "t" };
    let units = timeline.units.as_deref().unwrap_or_default();
    let calendar = timeline.calendar.as_deref();
    Some(Coordinate::listed(
        name,
        timeline.times.clone(),
        units,
        calendar,
    ))
}

/// The first density, or else the first field that gives a map, or else a graph.
pub(super) fn first_to_show(fields: &[Field]) -> Option<&Field> {
    let preference = |field: &&Field| {
        let is_density = field.name.ends_with("vg_rho");
        let axes_to_show = field.shape().len().min(3);
        (is_density, axes_to_show)
    };
    // `max_by_key` takes the last of equals.
    fields.iter().rev().max_by_key(preference)
}

#[derive(Serialize)]
pub(super) struct VariableAnswer {
    /// All axes but that of the components.
    axes: Vec<AxisAnswer>,
    /// The ways to show it, with the default first. Each has the dimension that runs across and,
    /// unless it is a graph, the one that runs up. A single value has none.
    planes: Vec<Vec<usize>>,
    components: usize,
    /// Whether the axes are x, y and z.
    spatial: bool,
    /// For the ionosphere, the degrees from the pole to the rim of the cap.
    rim: Option<f64>,
}

impl VariableAnswer {
    pub fn new(inputs: &Inputs, query: &Query) -> Result<Self> {
        let layer = Layer::new(inputs, query)?;
        let domain = layer.domain();
        let is_ionosphere = layer.is_ionosphere();
        let planes = if is_ionosphere {
            vec![vec![0, 1]]
        } else {
            planes_of(&layer.coordinates, domain)
        };
        let describe = |coordinate| AxisAnswer::new(coordinate, domain);
        Ok(Self {
            axes: layer.coordinates.into_iter().map(describe).collect(),
            planes,
            components: layer.stored.components(),
            spatial: domain == Domain::Space,
            rim: is_ionosphere.then_some(USUAL_RIM),
        })
    }
}

fn planes_of(coordinates: &[Coordinate], domain: Domain) -> Vec<Vec<usize>> {
    let mut dimensions: Vec<usize> = (0..coordinates.len())
        .filter(|&dimension| coordinates[dimension].axis.cell_count > 1)
        .collect();
    if dimensions.len() == 1 {
        return vec![dimensions];
    }
    // Space has x across, and any other array its last axis.
    if domain == Domain::Array {
        dimensions.reverse();
    }
    let mut planes = Vec::new();
    for (index, &first) in dimensions.iter().enumerate() {
        for &second in &dimensions[index + 1..] {
            if coordinates[first].points_down {
                planes.push(vec![second, first]);
            } else {
                planes.push(vec![first, second]);
            }
        }
    }
    planes
}

/// A [`Coordinate`], in the units that are shown.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct AxisAnswer {
    name: String,
    low: f64,
    high: f64,
    cells: usize,
    units: String,
    /// One of those in the data's units, which in space are metres.
    unit_size: f64,
    /// Where a plane lies on this axis until it is moved.
    home: f64,
    centres: Option<Vec<f64>>,
    labels: Option<Vec<String>>,
    points_down: bool,
}

impl AxisAnswer {
    fn new(coordinate: Coordinate, domain: Domain) -> Self {
        let extent = coordinate.extent();
        let home = coordinate.home(domain);
        Self {
            name: coordinate.axis.name,
            low: extent.low,
            high: extent.high,
            cells: coordinate.axis.cell_count,
            units: coordinate.axis.units.name,
            unit_size: coordinate.axis.units.size,
            home,
            centres: coordinate.centres,
            labels: coordinate.labels,
            points_down: coordinate.points_down,
        }
    }
}
