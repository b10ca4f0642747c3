//! The names of dimensions.
//!
//! A *dimension scale* is a dataset that other datasets attach to an axis, usually as its
//! coordinates. As in NetCDF-4, the axis takes the scale's name. A scale is known by its address in
//! the file, and may be met after its variables, so names are given only after the whole walk.

use std::collections::HashMap;

use fieldpack_dataset::Field;
use fieldpack_runtime::{Context, Result, bail, ensure};
use hdf5_reader::{Dataset as DatasetDetails, reference::resolve_object_reference};

use super::attributes::{
    DIMENSION_LABELS, DIMENSION_LIST, NETCDF_COORDINATES, NETCDF_DIMENSION_ID, StoredAttributes,
    last_name,
};

const UNREADABLE: &str = "its dimensions cannot be read";
/// The maximum length of an axis that can grow without limit.
const UNLIMITED: u64 = u64::MAX;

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
    name: String,
    /// For an unlimited dimension, this is the length of the longest variable along it.
    length: usize,
    is_unlimited: bool,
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

    /// Notes the axes of the dataset at `path`, and the dataset itself if it is a scale.
    pub(super) fn add(
        &mut self,
        path: &str,
        attrs: &StoredAttributes,
        details: Option<&DatasetDetails>,
    ) -> Result<()> {
        let Some(details) = details else {
            let involves_scales = attrs.list_attached_scales() || attrs.are_of_a_scale();
            ensure!(!involves_scales, Unsupported, "{UNREADABLE}");
            return Ok(());
        };

        let mut axes = vec![Axis::Unnamed; details.shape().len()];
        for (axis, label) in axes.iter_mut().zip(attrs.texts(DIMENSION_LABELS)) {
            if !label.is_empty() {
                *axis = Axis::Labelled(label.clone());
            }
        }
        if attrs.list_attached_scales() {
            for (axis, scale) in axes.iter_mut().zip(attached_scales(details)?) {
                if let Some(address) = scale {
                    *axis = Axis::Scale(address);
                }
            }
        } else if attrs.are_of_a_scale() && !axes.is_empty() {
            // Scales cannot be attached to a scale, so NetCDF lists its other dimensions by number.
            for (axis, number) in axes.iter_mut().zip(attrs.integers(NETCDF_COORDINATES)) {
                *axis = Axis::Numbered(number);
            }
            axes[0] = Axis::Scale(details.address());
            self.add_scale(path, attrs, details);
        }
        self.axes_by_path.insert(path.into(), axes);
        Ok(())
    }

    /// Notes the dimension that a scale defines, which is the scale's own first axis.
    fn add_scale(&mut self, path: &str, attrs: &StoredAttributes, details: &DatasetDetails) {
        let max_length = details.max_dims().and_then(|lengths| lengths.first());
        let scale = Scale {
            name: last_name(path).into(),
            length: details.shape()[0] as usize,
            is_unlimited: max_length == Some(&UNLIMITED),
        };
        self.scales_by_address.insert(details.address(), scale);
        if let Some(&number) = attrs.integers(NETCDF_DIMENSION_ID).first() {
            self.addresses_by_number.insert(number, details.address());
        }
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

    fn scale(&self, axis: &Axis) -> Option<&Scale> {
        self.scales_by_address.get(&self.scale_address(axis)?)
    }

    /// Finds the lengths of the unlimited dimensions, whose scales need not have been written.
    pub(super) fn measure_unlimited(&mut self, fields: &[Field]) {
        for field in fields {
            let axes = self.axes_of(field).to_vec();
            for (axis, &length) in axes.iter().zip(field.shape()) {
                if let Some(address) = self.scale_address(axis)
                    && let Some(scale) = self.scales_by_address.get_mut(&address)
                    && scale.is_unlimited
                {
                    scale.length = scale.length.max(length);
                }
            }
        }
    }

    /// The names of a field's dimensions. An axis that the file does not name keeps its default.
    pub(super) fn names_for(&self, field: &Field) -> Result<Vec<String>> {
        let shape = field.shape();
        let mut names = field.dims().to_vec();
        for ((name, axis), &length) in names.iter_mut().zip(self.axes_of(field)).zip(shape) {
            if let Axis::Labelled(label) = axis {
                name.clone_from(label);
            }
            match self.scale(axis) {
                Some(scale) if scale.length == length => name.clone_from(&scale.name),
                Some(scale) if scale.is_unlimited => bail!(
                    Unsupported,
                    "it has shape {shape:?}, and was not written to the end of its dimensions"
                ),
                // A scale of another length, as of the cells' edges, is not that dimension.
                _ => {}
            }
        }
        Ok(names)
    }
}

/// For each axis, the address of the first scale that is attached to it.
fn attached_scales(dataset: &DatasetDetails) -> Result<Vec<Option<u64>>> {
    // The attribute has an entry for each axis, which points to a list of scales on a heap. An
    // entry is the number of scales, the heap's address, and the list's index on the heap.
    const COUNT_SIZE: usize = 4;
    const INDEX_SIZE: usize = 4;
    let entry_size = dataset.vlen_reference_size();
    let address_size = entry_size - COUNT_SIZE - INDEX_SIZE;

    let attribute = dataset.attribute(DIMENSION_LIST).or_damaged(UNREADABLE)?;
    let mut scales = Vec::new();
    for entry in attribute.raw_data.chunks_exact(entry_size) {
        if entry[..COUNT_SIZE] == [0; COUNT_SIZE] {
            scales.push(None);
            continue;
        }
        let list = dataset
            .resolve_vlen_reference_bytes(entry, address_size)
            .or_damaged(UNREADABLE)?;
        let first = resolve_object_reference(&list, address_size as u8).or_damaged(UNREADABLE)?;
        scales.push(Some(first));
    }
    Ok(scales)
}

#[cfg(test)]
mod tests {
    use fieldpack_array::{Array, DataType};

    use super::*;

    fn field(name: &str, shape: &[usize]) -> Field {
        Field::from_array(name, Array::zeros(DataType::U8, shape).unwrap())
    }

    /// An unlimited scale `time` of length 0, and a scale `x` of length 3 that NetCDF numbers 7.
    /// The variables `long` and `short` have both.
    fn time_and_x() -> Dimensions {
        let time = Scale {
            name: "time".into(),
            length: 0,
            is_unlimited: true,
        };
        let x = Scale {
            name: "x".into(),
            length: 3,
            is_unlimited: false,
        };
        let axes = vec![Axis::Scale(100), Axis::Numbered(7)];
        Dimensions {
            scales_by_address: [(100, time), (200, x)].into(),
            addresses_by_number: [(7, 200)].into(),
            axes_by_path: [("long".into(), axes.clone()), ("short".into(), axes)].into(),
        }
    }

    #[test]
    fn an_unlimited_dimension_is_as_long_as_its_longest_variable() {
        let long = field("long", &[5, 3]);
        let short = field("short", &[4, 3]);
        let mut dimensions = time_and_x();
        dimensions.measure_unlimited(&[long.clone(), short.clone()]);
        assert_eq!(dimensions.names_for(&long).unwrap(), ["time", "x"]);
        let error = dimensions.names_for(&short).unwrap_err();
        assert!(error.to_string().contains("not written to the end"));
    }

    #[test]
    fn a_scale_of_another_length_gives_no_name() {
        let names = time_and_x().names_for(&field("long", &[0, 2])).unwrap();
        assert_eq!(names, ["time", "dim_1"]);
    }
}
