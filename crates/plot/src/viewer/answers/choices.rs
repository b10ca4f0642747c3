//! What there is to choose from, in the dataset and in one of its variables.

use fieldpack::{Field, Result};
use serde::Serialize;

use crate::{
    axis::{Axis, axis_of_steps},
    colours::ColourMap,
    polar_cap::USUAL_RIM,
    scale::Scale,
    section::{Domain, across_and_up},
    viewer::{
        inputs::Inputs,
        layer::{Layer, home_on},
        query::Query,
    },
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
            time: axis_of_steps(dataset).map(|time| AxisAnswer::new(&time, Domain::Array, 1.0)),
            variables: names(&dataset.fields),
            derived: names(&dataset.derived),
            first: first_to_show(&dataset.fields).map(|field| field.name.as_str()),
            populations: populations.collect(),
            scales: Scale::ALL.map(Scale::name).into(),
            maps: ColourMap::ALL.map(ColourMap::name).into(),
        }
    }
}

/// The first density, or else the first field of numbers that gives a map, or else a graph.
pub(super) fn first_to_show(fields: &[Field]) -> Option<&Field> {
    let preference = |field: &&Field| {
        let is_density = field.name.ends_with("vg_rho");
        let axes_to_show = field.shape().len().min(3);
        let has_numbers = field.meaning.text.is_none();
        (is_density, has_numbers, axes_to_show)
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
            planes_of(&layer.axes, domain)
        };
        let describe = |axis| AxisAnswer::new(axis, domain, layer.unit_size);
        Ok(Self {
            axes: layer.axes.iter().map(describe).collect(),
            planes,
            components: layer.stored.components(),
            spatial: domain == Domain::Space,
            rim: is_ionosphere.then_some(USUAL_RIM),
        })
    }
}

fn planes_of(axes: &[Axis], domain: Domain) -> Vec<Vec<usize>> {
    let dimensions = domain.dimensions_to_show(axes);
    if dimensions.len() == 1 {
        return vec![dimensions];
    }
    let mut planes = Vec::new();
    for (index, &first) in dimensions.iter().enumerate() {
        for &second in &dimensions[index + 1..] {
            planes.push(across_and_up(first, second, &axes[first]).into());
        }
    }
    planes
}

/// An [`Axis`], in the units that are shown.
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
    fn new(axis: &Axis, domain: Domain, unit_size: f64) -> Self {
        let extent = axis.extent();
        let cells = 0..axis.cell_count();
        Self {
            name: axis.name.clone(),
            low: extent.low,
            high: extent.high,
            cells: cells.len(),
            units: axis.units.name.clone(),
            unit_size,
            home: home_on(axis, domain),
            centres: axis.listed_centres().map(Vec::from),
            labels: cells.map(|cell| axis.label(cell)).collect(),
            points_down: axis.points_down,
        }
    }
}
