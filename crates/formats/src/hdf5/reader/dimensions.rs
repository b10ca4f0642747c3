//! The names of dimensions.
//!
//! A *dimension scale* is a dataset that other datasets attach to an axis, usually as its
//! coordinates. As in NetCDF-4, the axis takes the scale's name. A scale is known by its address in
//! the file, and may be met after its variables, so names are given only after the whole walk.

use std::collections::HashMap;

use fieldpack_dataset::{Dimension, Field};
use fieldpack_runtime::{Context, Result};
use rust_hdf5::H5Dataset;

use super::{
    attributes::{DIMENSION_LABELS, StoredAttributes, last_name},
    structure::Structure,
};
use crate::netcdf_conventions::{NETCDF_COORDINATES, NETCDF_DIMENSION_ID};

const UNREADABLE: &str = "its dimensions cannot be read";

/// What one axis of a dataset says of its name.
#[derive(Clone)]
enum Axis {
    Unnamed,
    Labelled(String),
    /// It has the scale at this address.
    Scale(u64),
    /// It has the dimension with this number of NetCDF's.
    Numbered(i64),
}

struct Scale {
    /// An unlimited one is as long as the longest variable along it.
    dimension: Dimension,
    /// NetCDF's number for it.
    number: Option<i64>,
}

/// A dataset, and where it is.
pub(super) struct Located<'a> {
    pub path: &'a str,
    pub address: u64,
    pub dataset: &'a H5Dataset,
    pub attrs: &'a StoredAttributes,
}

/// The scales of a file, and the axes of its variables.
#[derive(Default)]
pub(super) struct Dimensions {
    scales_by_address: HashMap<u64, Scale>,
    addresses_by_number: HashMap<i64, u64>,
    axes_by_path: HashMap<String, Vec<Axis>>,
}

impl Dimensions {
    pub(super) fn has_scales(&self) -> bool {
        !self.scales_by_address.is_empty()
    }

    /// Notes the axes of a dataset, and the dataset itself if it is a scale.
    pub(super) fn add(&mut self, located: &Located, structure: &mut Structure) -> Result<()> {
        let Located {
            path,
            address,
            dataset,
            attrs,
        } = *located;
        let mut axes = vec![Axis::Unnamed; dataset.ndims().or_damaged(UNREADABLE)?];
        for (axis, label) in axes.iter_mut().zip(attrs.elements(DIMENSION_LABELS)) {
            if let Some(label) = label.as_str().filter(|label| !label.is_empty()) {
                *axis = Axis::Labelled(label.into());
            }
        }
        if let Some(lists) = &attrs.attached_scales {
            for (axis, scale) in axes.iter_mut().zip(structure.first_references(lists)?) {
                if let Some(address) = scale {
                    *axis = Axis::Scale(address);
                }
            }
        } else if attrs.are_of_a_scale() && !axes.is_empty() {
            // Scales cannot be attached to a scale, so NetCDF lists its other dimensions by number.
            for (axis, number) in axes.iter_mut().zip(attrs.elements(NETCDF_COORDINATES)) {
                *axis = number.as_i64().map_or(Axis::Unnamed, Axis::Numbered);
            }
            axes[0] = Axis::Scale(address);
            self.add_scale(located)?;
        }
        // A variable may have the name of a dimension that is none of its own.
        if !attrs.only_define_a_dimension() {
            self.axes_by_path.insert(path.into(), axes);
        }
        Ok(())
    }

    /// Notes the dimension that a scale defines, which is the scale's own first axis.
    fn add_scale(&mut self, located: &Located) -> Result<()> {
        let dataset = located.dataset;
        let dimension = Dimension {
            path: located.path.into(),
            length: dataset.shape().or_damaged(UNREADABLE)?[0] as usize,
            is_unlimited: dataset.max_shape().or_damaged(UNREADABLE)?.first() == Some(&None),
        };
        let numbers = located.attrs.elements(NETCDF_DIMENSION_ID);
        let number = numbers.first().and_then(serde_json::Value::as_i64);
        if let Some(number) = number {
            self.addresses_by_number.insert(number, located.address);
        }
        self.scales_by_address
            .insert(located.address, Scale { dimension, number });
        Ok(())
    }

    /// In NetCDF's order.
    pub(super) fn declared(&self) -> Vec<Dimension> {
        let mut scales: Vec<(&u64, &Scale)> = self.scales_by_address.iter().collect();
        scales.sort_by_key(|&(address, scale)| (scale.number, address));
        scales
            .into_iter()
            .map(|(_, scale)| scale.dimension.clone())
            .collect()
    }

    fn axes_of(&self, field: &Field) -> &[Axis] {
        self.axes_by_path
            .get(&field.name)
            .map_or(&[], Vec::as_slice)
    }

    fn scale_address(&self, axis: &Axis) -> Option<u64> {
        match axis {
            Axis::Scale(address) => Some(*address),
            Axis::Numbered(number) => self.addresses_by_number.get(number).copied(),
            Axis::Unnamed | Axis::Labelled(_) => None,
        }
    }

    fn dimension(&self, axis: &Axis) -> Option<&Dimension> {
        Some(
            &self
                .scales_by_address
                .get(&self.scale_address(axis)?)?
                .dimension,
        )
    }

    /// Finds the lengths of the unlimited dimensions, whose scales need not have been written.
    pub(super) fn measure_unlimited(&mut self, fields: &[Field]) {
        for field in fields {
            let axes = self.axes_of(field).to_vec();
            for (axis, &length) in axes.iter().zip(field.shape()) {
                if let Some(address) = self.scale_address(axis)
                    && let Some(Scale { dimension, .. }) = self.scales_by_address.get_mut(&address)
                    && dimension.is_unlimited
                {
                    dimension.length = dimension.length.max(length);
                }
            }
        }
    }

    /// The shape that a field has to NetCDF. It may not have been written to the end of an unlimited
    /// dimension.
    pub(super) fn full_shape(&self, field: &Field) -> Vec<usize> {
        let mut shape = field.shape().to_vec();
        for (length, axis) in shape.iter_mut().zip(self.axes_of(field)) {
            if let Some(dimension) = self
                .dimension(axis)
                .filter(|dimension| dimension.is_unlimited)
            {
                *length = dimension.length;
            }
        }
        shape
    }

    /// The names of a field's dimensions. An axis that the file does not name keeps its default.
    pub(super) fn names_for(&self, field: &Field) -> Vec<String> {
        let mut names = field.dims().to_vec();
        for ((name, axis), &length) in names.iter_mut().zip(self.axes_of(field)).zip(field.shape())
        {
            if let Axis::Labelled(label) = axis {
                name.clone_from(label);
            }
            // A scale of another length, as of the cells' edges, is not that dimension.
            if let Some(dimension) = self
                .dimension(axis)
                .filter(|dimension| dimension.length == length)
            {
                *name = last_name(&dimension.path).into();
            }
        }
        names
    }
}
