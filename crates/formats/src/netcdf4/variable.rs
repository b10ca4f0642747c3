//! Creates the HDF5 dataset of one variable, and streams its values there.

use fieldpack_array::{Array, DataType, Element, Region, tile_shape};
use fieldpack_dataset::{Declarations, Dimension, Enumeration, Field, Text};
use fieldpack_runtime::{Context, Result, parallel};
use rust_hdf5::{
    Complex32, Complex64, DatatypeMessage, FillTime, H5Dataset, H5Group, H5Type,
    format::messages::datatype::EnumMember,
};
use serde_json::Value;

use super::{
    Groups,
    attributes::{AttributeWriter, FILL_VALUE, Owner, exact_bytes},
    dimensions::Axes,
    failure, split_path,
};
use crate::netcdf_conventions::{RENAMED_PREFIX, to_u64};

const TILE_BYTES: usize = 2 << 20;
/// Progress is reported at least this often.
const MAX_LAYER_BYTES: u64 = 256 << 20;
/// A chunk spans steps of an unlimited dimension only while it is smaller than this.
const SMALL_CHUNK_BYTES: usize = 64 << 10;

/// A variable whose dataset exists.
pub(super) struct Variable {
    /// Its type is one that NetCDF has.
    pub field: Field,
    pub dataset: H5Dataset,
    enumeration: Option<Enumeration>,
    /// The library takes characters and enumerations only as whole chunks, which have this shape.
    raw_chunk: Option<Vec<usize>>,
}

impl Variable {
    pub(super) fn create(
        field: &Field,
        axes: &Axes,
        declarations: &Declarations,
        groups: &mut Groups,
    ) -> Result<Self> {
        let field = match field.data_type() {
            DataType::F16 => field.converted(DataType::F32)?,
            _ => field.clone(),
        };
        let (group, name) = split_path(&field.name);
        let group = groups.at(group)?;
        let shape = to_u64(&field.shape()[..field.outer_rank()]);
        let mut builder = group.new_dataset::<u8>().datatype(datatype_of(&field));
        builder = if shape.is_empty() {
            builder.scalar()
        } else {
            builder.shape(&shape)
        };

        if let Some(fill) = fill_element(&field) {
            builder = builder.fill_value_bytes(&fill);
        }
        let mut enumeration = declarations.enums.get(&field.name).cloned();
        match enumeration
            .as_ref()
            .and_then(|enumeration| named_type(group, &field, enumeration))
        {
            Some(path) => builder = builder.committed_type(&path),
            None => enumeration = None,
        }
        let is_raw = enumeration.is_some() || field.text() == Some(Text::Characters);
        let is_unlimited = axes
            .dimensions
            .iter()
            .any(|dimension| dimension.is_unlimited);
        let raw_chunk = (is_raw && !shape.is_empty()).then(|| tile_of(&field));
        if let Some(chunk) = raw_chunk
            .clone()
            .or_else(|| is_unlimited.then(|| chunk_shape(&field, axes)))
        {
            let limit_of = |dimension: &&Dimension| {
                (!dimension.is_unlimited).then_some(dimension.length as u64)
            };
            let limits: Vec<Option<u64>> = axes.dimensions.iter().map(limit_of).collect();
            builder = builder.chunk(&to_u64(&chunk)).max_shape(&limits);
        } else if may_go_unfilled(&field) {
            // Every value is written, so filling the array first would write it twice.
            builder = builder.fill_time(FillTime::Never);
        }
        let prefix = if axes.has_name_of_another {
            RENAMED_PREFIX
        } else {
            ""
        };
        let name = format!("{prefix}{name}");
        let dataset = if is_one_string(&field) {
            let strings = field.strings_in(&field.read_all()?);
            group.write_vlen_strings_nd(&name, &[&strings[0]], &[])
        } else {
            builder.create(&name)
        };
        let dataset = dataset.map_err(failure)?;
        Ok(Self {
            field,
            dataset,
            enumeration,
            raw_chunk,
        })
    }

    pub(super) fn write_attributes(&self, writer: &mut AttributeWriter) -> Result<()> {
        let field = &self.field;
        let mut attrs = field.attrs().clone();
        for (name, value) in self.enumeration.iter().flat_map(Enumeration::as_attributes) {
            if attrs.get(name) == Some(&value) {
                attrs.shift_remove(name);
            }
        }
        if self.enumeration.is_some()
            && attrs.contains_key(FILL_VALUE)
            && let Some(fill) = fill_element(field)
        {
            attrs.shift_remove(FILL_VALUE);
            let datatype = self.dataset.datatype().map_err(failure)?;
            self.dataset
                .set_attr_typed(FILL_VALUE, datatype, fill)
                .map_err(failure)?;
        }
        // NetCDF has no booleans, and xarray knows them again by this.
        if field.data_type() == DataType::Bool {
            attrs.insert("dtype".into(), "bool".into());
        }
        let number_type = field.text().is_none().then_some(field.data_type());
        writer.write(
            Owner::Variable(&self.dataset),
            &field.name,
            &attrs,
            number_type,
        )
    }

    /// All threads read tiles, and this one writes them.
    pub(super) fn write_values(
        &self,
        add_progress: &mut dyn FnMut(u64) -> Result<()>,
    ) -> Result<()> {
        let field = &self.field;
        let whole = Region::whole(field.shape());
        if whole.is_empty() || is_one_string(field) {
            return Ok(());
        }
        // Until a layer of tiles is complete, its pages in the file are written again and again.
        // The caller may send to the disk what it is told of, so it is told of whole layers.
        let mut unreported_bytes = 0;
        parallel::pipeline(
            whole.tiles(&tile_of(field)),
            |tile| Ok((field.read(&tile)?, tile)),
            |(values, tile)| {
                let written = match &self.raw_chunk {
                    Some(chunk_shape) => self.write_chunk(&tile, &values, chunk_shape),
                    None => self.write_tile(&tile, &values).map_err(failure),
                };
                written.about(&field.name)?;
                unreported_bytes += values.bytes().len() as u64;
                let reaches_end = |axis: usize| tile.range(axis).end == whole.shape[axis];
                if (1..whole.shape.len()).all(reaches_end) || unreported_bytes >= MAX_LAYER_BYTES {
                    add_progress(std::mem::take(&mut unreported_bytes))?;
                }
                Ok(())
            },
        )
    }

    /// `values` are those of `tile`, which is the chunk's part within the array.
    fn write_chunk(&self, tile: &Region, values: &Array, chunk_shape: &[usize]) -> Result<()> {
        let mut chunk = Array::zeros(values.data_type(), chunk_shape)?;
        chunk
            .view_mut()
            .region(&Region::whole(&tile.shape))
            .copy_from(&values.view());
        let index = to_u64(&tile.cells(chunk_shape).start);
        self.dataset
            .write_chunk_at(&index, chunk.bytes())
            .map_err(failure)
    }

    fn write_tile(&self, tile: &Region, values: &Array) -> rust_hdf5::Result<()> {
        let dataset = &self.dataset;
        let rank = self.field.outer_rank();
        let starts = to_u64(&tile.start[..rank]);
        let counts = to_u64(&tile.shape[..rank]);
        match (self.field.text(), values.data_type()) {
            (None | Some(Text::Characters), _) if rank == 0 => {
                dataset.write_raw_bytes(values.bytes())
            }
            (Some(_), _) => {
                let strings = self.field.strings_in(values);
                let strings: Vec<&str> = strings.iter().map(String::as_str).collect();
                dataset.write_vlen_strings_slice_nd(&starts, &counts, &strings)
            }
            (None, DataType::Complex64) => dataset.write_slice(
                &starts,
                &counts,
                &complex(values, |re, im| Complex32 { re, im }),
            ),
            (None, DataType::Complex128) => dataset.write_slice(
                &starts,
                &counts,
                &complex(values, |re, im| Complex64 { re, im }),
            ),
            (None, data_type) => with_netcdf_number!(data_type, T => {
                dataset.write_slice::<T>(&starts, &counts, bytemuck::cast_slice(values.bytes()))
            }),
        }
    }
}

/// HDF5 always fills strings, and readers take a byte's default fill value for data unless bytes
/// are filled. A small array gains nothing.
fn may_go_unfilled(field: &Field) -> bool {
    let has_wide_numbers = field.text().is_none() && field.data_type().size() > 1;
    has_wide_numbers && field.byte_size() > TILE_BYTES as u64
}

/// Whether it has strings of bytes that are not UTF-8, which NetCDF's strings cannot hold.
pub(super) fn has_foreign_bytes(field: &Field) -> Result<bool> {
    if field.text() != Some(Text::Bytes) || field.byte_size() == 0 {
        return Ok(false);
    }
    for tile in Region::whole(field.shape()).tiles(&tile_of(field)) {
        let codes = field.read(&tile)?;
        let mut strings = codes.bytes().chunks(field.text_width());
        if strings.any(|bytes| str::from_utf8(bytes).is_err()) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The library writes such a variable only as it creates it.
fn is_one_string(field: &Field) -> bool {
    field.outer_rank() == 0 && field.text().is_some_and(Text::has_axis)
}

fn complex<Part: Element, T>(values: &Array, of_parts: fn(Part, Part) -> T) -> Vec<T> {
    let (pairs, _) = values.values::<Part>().as_chunks();
    pairs
        .iter()
        .map(|&[real, imaginary]| of_parts(real, imaginary))
        .collect()
}

fn datatype_of(field: &Field) -> DatatypeMessage {
    match (field.text(), field.data_type()) {
        (Some(Text::Characters), _) => DatatypeMessage::fixed_string(1),
        (Some(_), _) => DatatypeMessage::vlen_string_utf8(),
        (None, DataType::Complex64) => Complex32::hdf5_type(),
        (None, DataType::Complex128) => Complex64::hdf5_type(),
        (None, data_type) => with_netcdf_number!(data_type, T => T::hdf5_type()),
    }
}

/// A box that is cheap to read, and that has whole strings.
fn tile_of(field: &Field) -> Vec<usize> {
    let c_order: Vec<usize> = (0..field.shape().len()).collect();
    let max_elements = TILE_BYTES / field.data_type().size();
    let mut tile = tile_shape(
        &field.tiling().granule,
        field.shape(),
        &c_order,
        max_elements,
    );
    let outer_rank = field.outer_rank();
    tile[outer_rank..].copy_from_slice(&field.shape()[outer_rank..]);
    for (side, &length) in tile.iter_mut().zip(field.shape()) {
        *side = length.min(*side).max(1);
    }
    tile
}

/// One step of the variable, or a part of one. A chunk takes its whole size even at the array's
/// edge, so its sides cut the array evenly.
fn chunk_shape(field: &Field, axes: &Axes) -> Vec<usize> {
    let mut chunk: Vec<usize> = axes
        .dimensions
        .iter()
        .map(|dimension| dimension.length.max(1))
        .collect();
    let size_of = |chunk: &[usize]| chunk.iter().product::<usize>() * field.data_type().size();
    for (axis, dimension) in axes.dimensions.iter().enumerate() {
        if dimension.is_unlimited {
            let length = std::mem::replace(&mut chunk[axis], 1);
            chunk[axis] = (SMALL_CHUNK_BYTES / size_of(&chunk)).clamp(1, length);
        }
    }
    let tile = tile_of(field);
    for axis in 0..chunk.len() {
        if size_of(&chunk) > TILE_BYTES {
            let length = chunk[axis];
            chunk[axis] = length.div_ceil(length.div_ceil(tile[axis]));
        }
    }
    chunk
}

/// What it has where nothing is written, as when another program makes it longer.
fn fill_element(field: &Field) -> Option<Vec<u8>> {
    let unwritten = field.meaning.unwritten.clone().map(Value::from);
    let fill = field.attrs().get(FILL_VALUE).cloned().or(unwritten)?;
    exact_bytes(&[fill], field.data_type()).filter(|_| field.text().is_none())
}

/// The path of the type of `enumeration` in `group`, which is made if need be. `None` if that cannot
/// be the type of `field`.
fn named_type(group: &H5Group, field: &Field, enumeration: &Enumeration) -> Option<String> {
    let data_type = field.data_type();
    let mut members = Vec::new();
    for (name, value) in &enumeration.members {
        members.push(EnumMember {
            name: name.clone(),
            value: exact_bytes(&[(*value).into()], data_type).filter(|_| !data_type.is_float())?,
        });
    }
    let (group_path, variable_name) = split_path(&field.name);
    let name = enumeration
        .name
        .clone()
        .unwrap_or_else(|| format!("{variable_name}_t"));
    let datatype = DatatypeMessage::enumeration(datatype_of(field), members);
    match group
        .named_datatype(&name)
        .and_then(|known| known.datatype())
    {
        Ok(known) if known == datatype => {}
        _ => group.commit_datatype(&name, datatype).ok()?,
    }
    Some(format!("{group_path}/{name}"))
}
