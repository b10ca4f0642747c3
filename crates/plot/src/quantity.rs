//! The numbers to show: a variable or its error, as one component or as a magnitude.

use std::str::FromStr;

use fieldpack::{
    Dataset, Error, Field, Result,
    array::NumberKind,
    dataset::{Placement, Staggering},
    support::{Context, bail, ensure},
};

use crate::text::label;

/// The names of the components of a vector that has three.
pub(crate) const XYZ: [&str; 3] = ["x", "y", "z"];

/// Which part of a vector is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Component {
    /// The vector's length.
    Magnitude,
    /// The component with this index, from 0.
    Index(usize),
}

impl FromStr for Component {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if text == "magnitude" {
            return Ok(Self::Magnitude);
        }
        let named = XYZ.iter().position(|&name| name == text);
        match named.or(text.parse().ok()) {
            Some(index) => Ok(Self::Index(index)),
            None => bail!(Usage, "a component is x, y, z, a number or magnitude"),
        }
    }
}

/// What is shown of a dataset.
#[derive(Clone, Debug, Default)]
pub struct Quantity {
    /// The variable's name. It may be left out where there is only one.
    pub variable: Option<String>,
    /// The default is the magnitude in a map, and each component in a graph.
    pub component: Option<Component>,
    /// Shows the variable's error against this reference, in place of its values.
    pub against: Option<Reference>,
}

/// The exact values from which errors are measured, such as the source of a store.
#[derive(Clone, Debug)]
pub struct Reference {
    /// It must have the same steps and cells as the dataset that is shown.
    pub dataset: Dataset,
    /// Whether each error is divided by the magnitude of the exact value.
    pub relative: bool,
}

impl Quantity {
    /// The variable or its error at one step, with all its components, in physical units.
    pub(crate) fn field(&self, dataset: &Dataset, step: usize) -> Result<Field> {
        let name = self.variable.as_deref();
        let field = dataset.step(step)?.field_or_only(name)?;
        self.field_from(&field, dataset, step)
    }

    /// Like [`Self::field`], for a field of that step in place of the named variable.
    pub(crate) fn field_from(
        &self,
        field: &Field,
        dataset: &Dataset,
        step: usize,
    ) -> Result<Field> {
        ensure!(
            field.meaning.text.is_none(),
            Unsupported,
            "{} is text",
            field.name
        );
        ensure!(
            field.data_type().kind() != NumberKind::Complex,
            Unsupported,
            "{} is complex",
            field.name
        );
        let Some(reference) = &self.against else {
            return field.masked();
        };
        let source = &reference.dataset;
        ensure!(
            times(dataset) == times(source),
            Usage,
            "{} has other steps",
            source.name
        );
        let exact = source.step(step)?.field_or_only(Some(&field.name))?;
        reference.errors(field, &exact).about(&source.name)
    }

    /// Like [`Self::field`], but with staggered values moved to the centres of their cells.
    pub(crate) fn centred_field(&self, dataset: &Dataset, step: usize) -> Result<Field> {
        self.field(dataset, step)?.cell_centred()
    }

    /// One number for each cell of a field: the chosen component, or else a vector's magnitude.
    pub(crate) fn scalar_of(&self, field: &Field) -> Result<Field> {
        match self.component {
            Some(Component::Index(index)) => named_component(field, index),
            None if field.component_axis().is_none() => Ok(field.clone()),
            None | Some(Component::Magnitude) => field.magnitude(),
        }
    }
}

impl Reference {
    /// The field `found − exact`, which is computed where it is read.
    fn errors(&self, found: &Field, exact: &Field) -> Result<Field> {
        ensure!(
            have_same_cells(found, exact)?,
            Usage,
            "its {} has other cells",
            found.name
        );
        let relative = self.relative;
        let subtract = move |inputs: &[f64], errors: &mut [f64]| {
            let (found, exact) = inputs.split_at(errors.len());
            for ((error, found), exact) in errors.iter_mut().zip(found).zip(exact) {
                *error = found - exact;
                // A zero that was kept has no error, where 0 / 0 would be NaN.
                if relative && found != exact {
                    *error /= exact.abs();
                }
            }
        };
        let kind = if relative { "relative error" } else { "error" };
        let name = format!("{kind} of {}", found.name);
        let inputs = [unstaggered(found)?.masked()?, unstaggered(exact)?.masked()?];
        let errors = Field::pointwise(&name, &inputs, found.components(), subtract)?;
        match found.units() {
            Some(units) if !relative => Ok(errors.with_attr("units", units)),
            _ => Ok(errors),
        }
    }
}

/// The times of a dataset's steps, if it is a series.
pub(crate) fn times(dataset: &Dataset) -> Option<&[f64]> {
    dataset.series.as_ref().map(|series| series.times())
}

fn have_same_cells(field: &Field, other: &Field) -> Result<bool> {
    if let Placement::Refined(variable) = field.placement()
        && let Placement::Refined(other_variable) = other.placement()
        && variable.mesh.leaves()? != other_variable.mesh.leaves()?
    {
        return Ok(false);
    }
    Ok(field.shape() == other.shape())
}

/// The same values, declared to be at the centres of their cells.
///
/// To move staggered values there would average their errors away.
fn unstaggered(field: &Field) -> Result<Field> {
    match field.placement() {
        Placement::Uniform(grid, _) => field.clone().on_grid(*grid, Staggering::Cell),
        _ => Ok(field.clone()),
    }
}

/// One component of a field. That of a vector with three has a name such as `fg_b z`.
pub(crate) fn named_component(field: &Field, index: usize) -> Result<Field> {
    let mut component = field.component(index)?;
    if field.components() == XYZ.len() {
        component.name = format!("{} {}", field.name, XYZ[index]);
    }
    Ok(component)
}

/// A field's name and units, such as `density (1/m³)`.
pub(crate) fn field_label(field: &Field) -> String {
    label(&field.name, field.units().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{array_field, dataset_of, on_unit_cells};

    fn values(field: &Field) -> Vec<f64> {
        field.read_all().unwrap().to_f64()
    }

    /// A dataset with a vector `b` on the faces of a row of cells.
    fn vectors(components: &[f64]) -> Dataset {
        let field = array_field("b", &[components.len() / 3, 1, 1, 3], components);
        let field = on_unit_cells(field.with_attr("units", "T"), [0.0; 3]);
        let grid = field.grid().unwrap();
        dataset_of([field.on_grid(grid, Staggering::Face).unwrap()])
    }

    fn against(reference: Reference) -> Quantity {
        Quantity {
            against: Some(reference),
            ..Quantity::default()
        }
    }

    #[test]
    fn a_vector_gives_its_magnitude_or_a_named_component() {
        let field = vectors(&[3.0, 0.0, -4.0]).field("b").unwrap();
        let mut quantity = Quantity::default();
        assert_eq!(values(&quantity.scalar_of(&field).unwrap()), [5.0]);

        quantity.component = Some("z".parse().unwrap());
        let component = quantity.scalar_of(&field).unwrap();
        assert_eq!(values(&component), [-4.0]);
        assert_eq!(field_label(&component), "b z (T)");

        quantity.component = Some("3".parse().unwrap());
        assert!(quantity.scalar_of(&field).is_err());
    }

    #[test]
    fn errors_of_staggered_values_are_not_averaged() {
        let quantity = against(Reference {
            dataset: vectors(&[1.0; 6]),
            relative: false,
        });
        let found = vectors(&[2.0, 1.0, 1.0, 0.0, 1.0, 1.0]);
        let errors = quantity.centred_field(&found, 0).unwrap();
        assert_eq!(values(&errors), [1.0, 0.0, 0.0, -1.0, 0.0, 0.0]);
        assert_eq!(field_label(&errors), "error of b (T)");
    }

    #[test]
    fn relative_errors_have_no_units_and_are_zero_for_a_kept_zero() {
        let quantity = against(Reference {
            dataset: vectors(&[0.0, -4.0, 2.0]),
            relative: true,
        });
        let errors = quantity.field(&vectors(&[0.0, -3.0, 1.0]), 0).unwrap();
        assert_eq!(values(&errors), [0.0, 0.25, -0.5]);
        assert_eq!(field_label(&errors), "relative error of b");

        let refusal = quantity.field(&vectors(&[0.0; 6]), 0).unwrap_err();
        assert!(refusal.to_string().ends_with("its b has other cells"));
    }
}
