//! The names of dimensions. As in NetCDF-4, each is that of the dimension scale that is attached to it.

use std::collections::HashMap;

use fieldpack_dataset::Field;
use fieldpack_runtime::{Context, Result, ensure, error};
use hdf5_pure::AttrValue;

use super::attributes::StoredAttributes;

/// What one axis of a dataset says of its name.
enum Axis {
    Unnamed,
    Labelled(String),
    /// By the address of the scale.
    Scale(u64),
    /// By NetCDF's number for the dimension.
    Numbered(i64),
}

struct Scale {
    name: String,
    /// For one that is unlimited, that of the longest variable along it.
    length: usize,
    is_unlimited: bool,
}

/// The scales of a file, and the axes of its variables. A scale may be met after its variables.
#[derive(Default)]
pub(super) struct Dimensions {
    scales: HashMap<u64, Scale>,
    addresses_by_number: HashMap<i64, u64>,
    /// By the variables' names.
    axes: HashMap<String, Vec<Axis>>,
}

impl Dimensions {
    pub(super) fn has_scales(&self) -> bool {
        !self.scales.is_empty()
    }

    /// Takes in the dataset that is called `path`.
    pub(super) fn add(
        &mut self,
        path: &str,
        attrs: &StoredAttributes,
        dataset: Option<&hdf5_reader::Dataset>,
    ) -> Result<()> {
        let is_attached = attrs.types.contains_key("DIMENSION_LIST");
        let Some(dataset) = dataset else {
            ensure!(
                !is_attached && !attrs.is_of_a_scale(),
                Unsupported,
                "its dimensions cannot be read"
            );
            return Ok(());
        };
        let mut axes: Vec<Axis> = dataset.shape().iter().map(|_| Axis::Unnamed).collect();
        let labels = attrs
            .values
            .get("DIMENSION_LABELS")
            .and_then(AttrValue::as_strings);
        for (axis, label) in axes.iter_mut().zip(labels.into_iter().flatten()) {
            if !label.is_empty() {
                *axis = Axis::Labelled(label.clone());
            }
        }
        let numbers = |name: &str| {
            attrs
                .values
                .get(name)
                .and_then(AttrValue::to_i64s)
                .unwrap_or_default()
        };

        if is_attached {
            for (axis, scale) in axes.iter_mut().zip(attached_scales(dataset)?) {
                if let Some(address) = scale {
                    *axis = Axis::Scale(address);
                }
            }
        } else if attrs.is_of_a_scale() && !axes.is_empty() {
            // Scales cannot be attached to a scale, so NetCDF lists its other dimensions by number.
            for (axis, number) in axes.iter_mut().zip(numbers("_Netcdf4Coordinates")) {
                *axis = Axis::Numbered(number);
            }
            axes[0] = Axis::Scale(dataset.address());
            let scale = Scale {
                name: path.rsplit('/').next().unwrap_or(path).into(),
                length: dataset.shape()[0] as usize,
                is_unlimited: dataset
                    .max_dims()
                    .is_some_and(|most| most.first() == Some(&u64::MAX)),
            };
            self.scales.insert(dataset.address(), scale);
            self.addresses_by_number.extend(
                numbers("_Netcdf4Dimid")
                    .first()
                    .map(|&number| (number, dataset.address())),
            );
        }
        self.axes.insert(path.into(), axes);
        Ok(())
    }

    fn address(&self, axis: &Axis) -> Option<u64> {
        match axis {
            Axis::Scale(address) => Some(*address),
            Axis::Numbered(number) => self.addresses_by_number.get(number).copied(),
            Axis::Unnamed | Axis::Labelled(_) => None,
        }
    }

    /// Finds the lengths of the unlimited dimensions, whose scales need not have been written.
    pub(super) fn measure(&mut self, fields: &[Field]) {
        for field in fields {
            let axes = self.axes.get(&field.name).map_or(&[][..], Vec::as_slice);
            let addresses: Vec<Option<u64>> = axes.iter().map(|axis| self.address(axis)).collect();
            for (address, &length) in addresses.into_iter().zip(field.shape()) {
                if let Some(scale) = address.and_then(|address| self.scales.get_mut(&address))
                    && scale.is_unlimited
                {
                    scale.length = scale.length.max(length);
                }
            }
        }
    }

    /// Gives a field the names of its dimensions.
    pub(super) fn name(&self, field: Field) -> Result<Field> {
        let mut dims = field.dims().to_vec();
        let axes = self.axes.get(&field.name).into_iter().flatten();
        for ((dim, axis), &length) in dims.iter_mut().zip(axes).zip(field.shape()) {
            match (
                self.address(axis)
                    .and_then(|address| self.scales.get(&address)),
                axis,
            ) {
                (Some(scale), _) if scale.length == length => dim.clone_from(&scale.name),
                (Some(scale), _) if scale.is_unlimited => {
                    let shape = field.shape();
                    return Err(error!(
                        Unsupported,
                        "it has shape {shape:?}, and was not written to the end of its dimensions"
                    ));
                }
                (_, Axis::Labelled(label)) => dim.clone_from(label),
                // A scale of another length, as of the cells' edges, is not that dimension.
                _ => {}
            }
        }
        Ok(field.with_dims(dims))
    }
}

/// For each axis, the address of the first scale that is attached to it.
fn attached_scales(dataset: &hdf5_reader::Dataset) -> Result<Vec<Option<u64>>> {
    const UNREADABLE: &str = "its dimensions cannot be read";
    // Each axis has a list on the heap: a count and an index of four bytes each, and an address.
    let entry_size = dataset.vlen_reference_size();
    let address_size = entry_size - 8;
    let list = dataset.attribute("DIMENSION_LIST").or_damaged(UNREADABLE)?;
    let mut scales = Vec::new();
    for entry in list.raw_data.chunks_exact(entry_size) {
        if entry[..4] == [0; 4] {
            scales.push(None);
            continue;
        }
        let references = dataset
            .resolve_vlen_reference_bytes(entry, address_size)
            .or_damaged(UNREADABLE)?;
        let first =
            hdf5_reader::reference::resolve_object_reference(&references, address_size as u8);
        scales.push(Some(first.or_damaged(UNREADABLE)?));
    }
    Ok(scales)
}
