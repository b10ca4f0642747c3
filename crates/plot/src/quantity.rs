//! The numbers to show: a variable or its error, as one component or as a length.

use std::str::FromStr;

use fieldpack::{
    Context, Dataset, Error, Field, NumberKind, Placement, Result, Staggering, ensure, error,
    markers,
};

/// Which part of a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Component {
    /// Its length.
    Magnitude,
    /// From 0.
    Number(usize),
}

impl FromStr for Component {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let number = ["x", "y", "z"]
            .iter()
            .position(|&own| own == text)
            .or(text.parse().ok());
        let known = number
            .map(Self::Number)
            .or((text == "magnitude").then_some(Self::Magnitude));
        known.ok_or_else(|| error!(Usage, "a component is x, y, z, a number or magnitude"))
    }
}

/// What is shown of a dataset.
#[derive(Clone, Debug, Default)]
pub struct Quantity {
    /// It may be left out where there is one.
    pub variable: Option<String>,
    /// The default is the magnitude in a map, and each component in a graph.
    pub component: Option<Component>,
    /// Shows the difference from this dataset.
    pub against: Option<Dataset>,
    /// Divides that difference by the size of the other dataset's value.
    pub relative: bool,
}

impl Quantity {
    /// With all its components, in physical units.
    pub(crate) fn whole(&self, dataset: &Dataset, step: usize) -> Result<Field> {
        let own = dataset
            .step(step)?
            .field_or_only(self.variable.as_deref())?;
        ensure!(
            own.data_type().kind() != NumberKind::Complex,
            Unsupported,
            "{} is complex",
            own.name
        );
        let Some(source) = &self.against else {
            return own.masked();
        };
        let times = |dataset: &Dataset| dataset.series.as_ref().map(|own| own.times().to_vec());
        ensure!(
            times(dataset) == times(source),
            Usage,
            "{} has other steps",
            source.name
        );
        let original = source.step(step)?.field_or_only(Some(&own.name))?;
        difference(&own, &original, self.relative).about(&source.name)
    }

    /// One number for each cell, at its centre.
    pub(crate) fn scalar(&self, dataset: &Dataset, step: usize) -> Result<Field> {
        self.of(&self.whole(dataset, step)?.cell_centred()?)
    }

    /// The chosen part of a field.
    pub(crate) fn of(&self, field: &Field) -> Result<Field> {
        match self.component {
            Some(Component::Number(index)) => component(field, index),
            None if field.component_axis().is_none() => Ok(field.clone()),
            _ => field.magnitude(),
        }
    }
}

pub(crate) fn component(field: &Field, index: usize) -> Result<Field> {
    let mut part = field.component(index)?;
    if field.components() == 3 {
        part.name = format!("{} {}", field.name, ["x", "y", "z"][index]);
    }
    Ok(part)
}

fn derived_from(original: &Field, field: Field) -> Field {
    original
        .units()
        .into_iter()
        .fold(field, |field, units| field.with_attr("units", units))
}

fn difference(own: &Field, original: &Field, relative: bool) -> Result<Field> {
    let has_same_cells = match (own.placement(), original.placement()) {
        (Placement::Refined(a), Placement::Refined(b)) => a.mesh.leaves()? == b.mesh.leaves()?,
        _ => true,
    };
    let is_alike = has_same_cells && own.shape() == original.shape();
    ensure!(is_alike, Usage, "its {} has other cells", own.name);
    // Moving staggered values to the centres would average their errors away.
    let in_place = |field: &Field| match field.placement() {
        Placement::Uniform(grid, _) => field.clone().on_grid(*grid, Staggering::Cell)?.masked(),
        _ => field.masked(),
    };
    let subtract = move |both: &[f64], errors: &mut [f64]| {
        let (found, exact) = both.split_at(errors.len());
        for ((error, found), exact) in errors.iter_mut().zip(found).zip(exact) {
            *error = (found - exact)
                / if relative && found != exact {
                    exact.abs()
                } else {
                    1.0
                };
        }
    };
    let name = format!(
        "{}error of {}",
        if relative { "relative " } else { "" },
        own.name
    );
    let inputs = [in_place(own)?, in_place(original)?];
    let errors = Field::pointwise(&name, &inputs, own.components(), subtract)?;
    Ok(if relative {
        errors
    } else {
        derived_from(own, errors)
    })
}

/// Makes NaN of what would spoil a scale: infinities, and markers that were not declared.
pub(crate) fn blank_markers(values: &mut [f64]) {
    let found = markers::Survey::of(values).markers();
    for value in values
        .iter_mut()
        .filter(|own| own.is_infinite() || found.contains(own))
    {
        *value = f64::NAN;
    }
}
