//! Settles what a [`Crop`] means in one dataset, from its first step.

use std::collections::BTreeSet;

use fieldpack_array::{Pick, Selection, Slice};
use fieldpack_dataset::{Dataset, Field, locators};
use fieldpack_runtime::{Result, bail, ensure, nearest_name};

use super::{
    arrays::{ArrayCuts, DimensionCut, is_array, resolve},
    request::{Crop, Cuts, Keep, NamedCut, TIME},
    space::{AXES, SpaceCut, coarsest_grid},
};
use crate::form::{NameFilter, is_made_up_dim};

pub(super) struct Plan {
    pub steps: StepCuts,
    pub arrays: ArrayCuts,
    pub space: Option<SpaceCut>,
    /// Each cut with the length that it was made in. It is empty if all is kept.
    pub summary: String,
}

/// The steps of a series that stay.
pub(super) enum StepCuts {
    /// An index, which leaves no time axis.
    One(usize),
    Several(Vec<usize>),
}

impl Plan {
    /// Slices without names are meant for the variables that `filter` wants.
    pub(super) fn new(dataset: &Dataset, crop: &Crop, filter: &NameFilter) -> Result<Self> {
        let first_step = dataset.step(0)?;
        let mut arrays = ArrayCuts::default();
        let cuts = match &crop.cuts {
            Cuts::ByName(cuts) => cuts.clone(),
            Cuts::ByPosition(selection) => {
                let mut dims = Vec::from_iter(dataset.series.as_ref().map(|_| TIME.to_owned()));
                if coarsest_grid(&first_step).is_some() {
                    dims.extend(AXES.map(String::from));
                } else {
                    let model = model_variable(&first_step, filter)?;
                    dims.extend_from_slice(model.dims());
                    // Made-up names say nothing about the axes of arrays of other shapes.
                    if model.dims().iter().any(|dim| is_made_up_dim(dim)) {
                        arrays.only_shape = Some(model.shape().to_vec());
                    }
                }
                name_slices(selection, &dims)?
            }
        };

        let mut steps = StepCuts::Several((0..dataset.step_count()).collect());
        let mut summary = Vec::new();
        let mut in_space = [None; 3];
        let grid = coarsest_grid(&first_step);
        for NamedCut { dim, keep } in cuts {
            if let Some(axis) = AXES.iter().position(|axis| *axis == dim)
                && grid.is_some()
            {
                in_space[axis] = Some(keep);
                continue;
            }
            let is_steps = dim == TIME && dataset.series.is_some();
            let length = if is_steps {
                Some(dataset.step_count())
            } else {
                arrays.length_of(&dim, &first_step)
            };
            let Some(length) = length else {
                let known = dimensions_of(dataset);
                let known = known.iter().map(String::as_str);
                return Err(nearest_name("dimension", &dim, known));
            };
            let Keep::Indices(slice) = keep else {
                bail!(Usage, "{dim} is cut by its indices, as in {dim}=10:20");
            };
            let pick = resolve(&dim, slice, length)?;
            summary.extend(describe(&dim, pick, length));
            if is_steps {
                steps = StepCuts::of(pick)?;
            } else {
                arrays.cuts.push(DimensionCut { dim, slice });
            }
        }

        let mut space = None;
        if let Some(grid) = grid {
            space = SpaceCut::new(grid, in_space)?;
        }
        summary.extend(space.iter().flat_map(SpaceCut::describe));
        Ok(Self {
            steps,
            arrays,
            space,
            summary: summary.join(", "),
        })
    }
}

impl StepCuts {
    fn of(pick: Pick) -> Result<Self> {
        ensure!(pick.step > 0, Usage, "a series cannot be put in reverse");
        if !pick.keeps_axis {
            return Ok(Self::One(pick.first));
        }
        let steps = (pick.first..).step_by(pick.step as usize).take(pick.count);
        Ok(Self::Several(steps.collect()))
    }
}

/// The names by which `dataset` can be cut.
pub(crate) fn dimensions_of(dataset: &Dataset) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    if dataset.series.is_some() {
        names.insert(TIME.into());
    }
    if coarsest_grid(dataset).is_some() {
        names.extend(AXES.map(String::from));
    }
    for field in dataset.fields.iter().filter(|field| is_array(field)) {
        names.extend(field.dims().iter().cloned());
    }
    names
}

/// The variable whose axes are meant by slices without names: the wanted one with the most axes,
/// coordinates aside. Refuses a step in which that could be several different ones.
fn model_variable<'a>(step: &'a Dataset, filter: &NameFilter) -> Result<&'a Field> {
    let coordinates = locators(step);
    let rank = |field: &Field| (!coordinates.contains_key(&*field.name), field.dims().len());
    let wanted = || step.fields.iter().filter(|field| filter.wants(&field.name));
    // Of equals this gives the last, which is the first of the dataset.
    let Some(model) = wanted().rev().max_by_key(|field| rank(field)) else {
        bail!(Usage, "it has no variable to crop");
    };
    for other in wanted().filter(|field| rank(field) == rank(model)) {
        ensure!(
            other.dims() == model.dims() && other.shape() == model.shape(),
            Usage,
            "{} and {} have different axes: choose with --var, or name the dimensions, as in \
             --region {}=0:10",
            model.name,
            other.name,
            model.dims()[0]
        );
    }
    Ok(model)
}

/// Gives each slice the name of its axis, as NumPy would pair them.
fn name_slices(Selection(slices): &Selection, dims: &[String]) -> Result<Vec<NamedCut>> {
    let mut around_ellipsis = slices.splitn(2, |&slice| slice == Slice::Ellipsis);
    let leading = around_ellipsis.next().unwrap_or_default();
    let trailing = around_ellipsis.next().unwrap_or_default();
    ensure!(
        leading.len() + trailing.len() <= dims.len(),
        OutOfRange,
        "the region has more indices than the axes ({})",
        dims.join(", ")
    );
    let first_pairs = dims.iter().zip(leading);
    let last_pairs = dims[dims.len() - trailing.len()..].iter().zip(trailing);
    let mut cuts = Vec::new();
    for (dim, &slice) in first_pairs.chain(last_pairs) {
        if slice == Slice::Range(None, None, None) {
            continue;
        }
        let is_unique = dims.iter().filter(|other| *other == dim).count() == 1;
        ensure!(
            is_unique,
            Usage,
            "two axes are called {dim}, and are cut alike: write --region {dim}=0:10"
        );
        cuts.push(NamedCut {
            dim: dim.clone(),
            keep: Keep::Indices(slice),
        });
    }
    Ok(cuts)
}

/// Such as `lat=10:20 of 180`, or `None` if the dimension stays as it is.
fn describe(dim: &str, pick: Pick, length: usize) -> Option<String> {
    let first = pick.first;
    let span = pick.span(0..pick.count);
    let slice = match pick.step {
        _ if !pick.keeps_axis => first.to_string(),
        1 if pick.count == length => return None,
        1 => format!("{first}:{}", span.end),
        step @ 2.. => format!("{first}:{}:{step}", span.end),
        step if span.start == 0 => format!("{first}::{step}"),
        step => format!("{first}:{}:{step}", span.start - 1),
    };
    Some(format!("{dim}={slice} of {length}"))
}
