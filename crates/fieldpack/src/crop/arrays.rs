//! Cuts the variables that are on no mesh, by the names of their dimensions.

use std::collections::HashMap;

use fieldpack_array::{Pick, Selection, Slice};
use fieldpack_dataset::{Dataset, Field, locators};
use fieldpack_runtime::{Context, Result, ensure};

use crate::open::{TimeAxis, sources_of};

#[derive(Default)]
pub(super) struct ArrayCuts {
    pub cuts: Vec<DimensionCut>,
    /// If there is one, only variables of this shape are cut.
    pub only_shape: Option<Vec<usize>>,
}

pub(super) struct DimensionCut {
    pub dim: String,
    pub slice: Slice,
}

/// Whether a variable is cut by its dimensions, and not with a mesh.
pub(super) fn is_array(field: &Field) -> bool {
    field.mesh.is_none()
}

/// What `slice` takes of the dimension `dim`. Refuses to take nothing.
pub(super) fn resolve(dim: &str, slice: Slice, length: usize) -> Result<Pick> {
    if let Slice::Index(index) = slice {
        ensure!(
            (-(length as isize)..length as isize).contains(&index),
            OutOfRange,
            "index {index} is outside {dim}, whose length is {length}"
        );
    }
    let pick = Selection(vec![slice]).resolve(&[length]).about(dim)?[0];
    ensure!(
        pick.count > 0,
        OutOfRange,
        "the region leaves nothing of {dim}, whose length is {length}"
    );
    Ok(pick)
}

impl ArrayCuts {
    fn applies_to(&self, field: &Field) -> bool {
        let shape = self.only_shape.as_ref();
        is_array(field) && shape.is_none_or(|shape| shape == field.shape())
    }

    /// The length of `dim` in the first variable that would be cut along it.
    pub(super) fn length_of(&self, dim: &str, step: &Dataset) -> Option<usize> {
        let mut fields = step.fields.iter().filter(|field| self.applies_to(field));
        fields.find_map(|field| {
            let axis = field.dims().iter().position(|name| name == dim)?;
            Some(field.shape()[axis])
        })
    }

    pub(super) fn apply(&self, step: &mut Dataset) -> Result<()> {
        self.narrow_sources(step)?;
        let mut lost_coordinates = self.lost_coordinates(step);
        for field in step.fields.iter_mut().chain(&mut step.derived) {
            if !self.applies_to(field) {
                continue;
            }
            *field = self.cut(field).about(&field.name)?;
            for name in lost_coordinates.remove(&field.name).unwrap_or_default() {
                *field = with_coordinate(field, &name);
            }
        }
        Ok(())
    }

    /// Of files that were joined along time, keeps those that still have any steps.
    fn narrow_sources(&self, joined: &mut Dataset) -> Result<()> {
        let Some(axis) = TimeAxis::of(joined) else {
            return Ok(());
        };
        let Some(cut) = self.cuts.iter().find(|cut| cut.dim == axis.dim) else {
            return Ok(());
        };
        let step_count: Option<usize> = joined.sources.iter().map(|file| file.steps).sum();
        if step_count != Some(axis.length) {
            return Ok(());
        }
        let pick = resolve(&cut.dim, cut.slice, axis.length)?;
        let steps: Vec<usize> = (0..pick.count)
            .map(|index| pick.span(index..index + 1).start)
            .collect();
        joined.sources = sources_of(&joined.sources, &steps);
        if !pick.keeps_axis {
            joined.sources[0].steps = None;
        }
        Ok(())
    }

    fn cut(&self, field: &Field) -> Result<Field> {
        let mut slices = Vec::new();
        let mut is_cut = false;
        for (dim, &length) in field.dims().iter().zip(field.shape()) {
            match self.cuts.iter().find(|cut| cut.dim == *dim) {
                Some(cut) => {
                    // In another group, a dimension of this name may be shorter.
                    resolve(dim, cut.slice, length)?;
                    slices.push(cut.slice);
                    is_cut = true;
                }
                None => slices.push(Slice::Range(None, None, None)),
            }
        }
        if is_cut {
            field.select(&Selection(slices))
        } else {
            Ok(field.clone())
        }
    }

    /// An index drops its dimension, and so the tie between a variable and that coordinate. For
    /// each variable, these are the coordinates that it must then name.
    fn lost_coordinates(&self, step: &Dataset) -> HashMap<String, Vec<String>> {
        let mut lost = HashMap::<String, Vec<String>>::new();
        let located_by = locators(step);
        for DimensionCut { dim, slice } in &self.cuts {
            if !matches!(slice, Slice::Index(_)) {
                continue;
            }
            for (locator, located) in &located_by {
                if locator.rsplit('/').next() != Some(dim) {
                    continue;
                }
                for &name in located
                    .iter()
                    .filter(|name| !located_by.contains_key(*name))
                {
                    lost.entry(name.into()).or_default().push(dim.clone());
                }
            }
        }
        lost
    }
}

/// Adds `name` to the attribute that lists a variable's coordinates in the CF conventions.
fn with_coordinate(field: &Field, name: &str) -> Field {
    const ATTRIBUTE: &str = "coordinates";
    let listed = field.attrs().get(ATTRIBUTE).and_then(|text| text.as_str());
    let mut names: Vec<&str> = listed.unwrap_or_default().split_whitespace().collect();
    if !names.contains(&name) {
        names.push(name);
    }
    field.clone().with_attr(ATTRIBUTE, names.join(" "))
}
