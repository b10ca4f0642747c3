//! Gives each axis of each variable a dimension, and writes those as HDF5's *dimension scales*.
//!
//! A dimension belongs to a group, and serves the variables there and below. Its scale is the
//! variable of the same name, or else a dataset without values.

use std::collections::HashMap;

use fieldpack_dataset::{Dataset, Dimension, Field};
use fieldpack_runtime::{Context, Result};
use rust_hdf5::{H5Dataset, H5Group};

use super::{Groups, attributes::Owner, failure, split_path, variable::Variable};
use crate::netcdf_conventions::{NETCDF_COORDINATES, NETCDF_DIMENSION_ID, ONLY_A_DIMENSION};

/// The dimensions of a file. A dimension's index is its number in NetCDF.
pub(super) struct Dimensions {
    all: Vec<Dimension>,
    /// Whether any variable has each, and so has settled its length.
    is_used: Vec<bool>,
    by_path: HashMap<String, usize>,
    /// For each field, the number of each of its axes' dimensions.
    of_fields: Vec<Vec<usize>>,
}

/// The dimensions of one variable.
pub(super) struct Axes<'a> {
    pub dimensions: Vec<&'a Dimension>,
    /// Whether a dimension has the variable's name, and is not its first.
    pub has_name_of_another: bool,
}

impl Dimensions {
    /// Those that the source declared keep their groups and their order.
    pub(super) fn of(dataset: &Dataset) -> Self {
        let mut dimensions = Self {
            all: Vec::new(),
            is_used: Vec::new(),
            by_path: HashMap::new(),
            of_fields: Vec::new(),
        };
        for declared in &dataset.declarations.dimensions {
            dimensions.add(declared.clone());
        }
        for field in &dataset.fields {
            let (group, _) = split_path(&field.name);
            let axes = field
                .dims()
                .iter()
                .zip(field.shape())
                .take(field.outer_rank());
            let numbers = axes.map(|(name, &length)| dimensions.number_for(group, name, length));
            let numbers = numbers.collect();
            dimensions.of_fields.push(numbers);
        }
        dimensions
    }

    fn add(&mut self, dimension: Dimension) -> usize {
        let number = *self
            .by_path
            .entry(dimension.path.clone())
            .or_insert(self.all.len());
        if number == self.all.len() {
            self.all.push(dimension);
            self.is_used.push(false);
        }
        number
    }

    /// The dimension for an axis of a variable in `group`. One whose name is taken there by another
    /// length gets its length in its name.
    fn number_for(&mut self, group: &str, name: &str, length: usize) -> usize {
        let name = name.replace('/', "_");
        let mut scope = group;
        loop {
            if let Some(&number) = self.by_path.get(&joined(scope, &name))
                && (!self.is_used[number] || self.all[number].length == length)
            {
                return self.use_with(number, length);
            }
            if scope.is_empty() {
                break;
            }
            scope = split_path(scope).0;
        }
        let path = joined(group, &name);
        if self.by_path.contains_key(&path) {
            return self.number_for(group, &format!("{name}_{length}"), length);
        }
        let number = self.add(Dimension {
            path,
            length,
            is_unlimited: false,
        });
        self.use_with(number, length)
    }

    fn use_with(&mut self, number: usize, length: usize) -> usize {
        self.is_used[number] = true;
        self.all[number].length = length;
        // To NetCDF, only an unlimited dimension can be empty.
        self.all[number].is_unlimited |= length == 0;
        number
    }

    /// `field` has this `index` in the dataset.
    pub(super) fn axes_of(&self, index: usize, field: &Field) -> Axes<'_> {
        let numbers = &self.of_fields[index];
        let namesake = self.by_path.get(&field.name);
        Axes {
            dimensions: numbers.iter().map(|&number| &self.all[number]).collect(),
            has_name_of_another: namesake.is_some() && namesake != numbers.first(),
        }
    }

    /// Makes the scales, and attaches them to the `variables` of all fields.
    pub(super) fn write(&self, variables: &[Variable], groups: &mut Groups) -> Result<()> {
        let mut coordinates = HashMap::new();
        for (index, (variable, numbers)) in variables.iter().zip(&self.of_fields).enumerate() {
            if let Some(&first) = numbers
                .first()
                .filter(|&&first| self.all[first].path == variable.field.name)
            {
                coordinates.insert(first, index);
            }
        }
        let mut bare_scales = HashMap::new();
        for (number, dimension) in self.all.iter().enumerate() {
            let (group, name) = split_path(&dimension.path);
            if let Some(&index) = coordinates.get(&number) {
                mark_as_scale(&variables[index].dataset, name, number).map_err(failure)?;
            } else {
                let scale = bare_scale(groups.at(group)?, dimension, number);
                bare_scales.insert(number, scale.map_err(failure).about(&dimension.path)?);
            }
        }

        let scale_of = |number: usize| match coordinates.get(&number) {
            Some(&index) => &variables[index].dataset,
            None => &bare_scales[&number],
        };
        for (index, (variable, numbers)) in variables.iter().zip(&self.of_fields).enumerate() {
            let is_scale = numbers.first().and_then(|first| coordinates.get(first)) == Some(&index);
            // Scales cannot be attached to a scale, so its other dimensions are listed by number.
            if is_scale {
                let numbers: Vec<i32> = numbers.iter().map(|&number| number as i32).collect();
                let listed =
                    Owner::Variable(&variable.dataset).write_numbers(NETCDF_COORDINATES, &numbers);
                listed.map_err(failure)?;
                continue;
            }
            for (axis, &number) in numbers.iter().enumerate() {
                variable
                    .dataset
                    .attach_scale(axis, scale_of(number))
                    .map_err(failure)?;
            }
        }
        Ok(())
    }
}

fn joined(group: &str, name: &str) -> String {
    if group.is_empty() {
        name.into()
    } else {
        format!("{group}/{name}")
    }
}

fn mark_as_scale(dataset: &H5Dataset, name: &str, number: usize) -> rust_hdf5::Result<()> {
    dataset.set_scale(Some(name))?;
    let attribute = dataset
        .new_attr::<i32>()
        .shape(())
        .create(NETCDF_DIMENSION_ID)?;
    attribute.write_numeric(&(number as i32))
}

/// The scale of a dimension that has no variable of its name.
fn bare_scale(
    group: &H5Group,
    dimension: &Dimension,
    number: usize,
) -> rust_hdf5::Result<H5Dataset> {
    let length = dimension.length as u64;
    // In chunks, values that are never written take no room.
    let max_length = (!dimension.is_unlimited && length > 0).then_some(length);
    let builder = group
        .new_dataset::<f32>()
        .shape([length])
        .chunk(&[1])
        .max_shape(&[max_length]);
    let scale = builder.create(split_path(&dimension.path).1)?;
    mark_as_scale(&scale, &format!("{ONLY_A_DIMENSION}.{length:10}"), number)?;
    Ok(scale)
}
