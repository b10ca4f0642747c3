//! Writes NetCDF-4, which is HDF5 with conventions for dimensions:
//! <https://docs.unidata.ucar.edu/netcdf-c/current/file_format_specifications.html>.
//!
//! Values are not compressed. A variable is contiguous, unless it has an unlimited dimension.

/// Evaluates `$body` with `$T` as the Rust type of one of NetCDF's real types. Booleans are bytes.
macro_rules! with_netcdf_number {
    ($data_type:expr, $T:ident => $body:expr) => {
        with_netcdf_number!($data_type, $T => $body, I16: i16, I32: i32, I64: i64, U8: u8, U16: u16, U32: u32, U64: u64, F32: f32, F64: f64)
    };
    ($data_type:expr, $T:ident => $body:expr, $($variant:ident: $rust:ty),*) => {
        match $data_type {
            $(fieldpack_array::DataType::$variant => {
                type $T = $rust;
                $body
            })*
            _ => {
                type $T = i8;
                $body
            }
        }
    };
}

mod attributes;
mod dimensions;
mod variable;

use std::{collections::HashMap, path::Path};

use fieldpack_dataset::Dataset;
use fieldpack_runtime::{Context, Error, Result, error};
use rust_hdf5::{H5File, H5Group, Hdf5Error, LibverBound};

use self::{
    attributes::{AttributeWriter, Owner},
    dimensions::Dimensions,
    variable::Variable,
};

/// Writes the groups and fields of `dataset` to the file at `path`, and returns warnings. A slash in
/// a name makes a group. `add_progress` is given the size of each piece that is written.
pub fn write(
    dataset: &Dataset,
    path: &Path,
    add_progress: &mut dyn FnMut(u64) -> Result<()>,
) -> Result<Vec<String>> {
    // NetCDF's own library wants the order of creation, and its older releases read no newer HDF5.
    let options = H5File::options()
        .no_locking()
        .track_order(true)
        .libver(LibverBound::V18);
    let file = options.create(path).map_err(failure)?;
    let mut groups = Groups::of(&file);
    let mut attributes = AttributeWriter::new(&dataset.declarations);
    attributes.write(Owner::Group(groups.at("")?), "", &dataset.attrs, None)?;
    for (path, attrs) in &dataset.groups {
        attributes.write(Owner::Group(groups.at(path)?), path, attrs, None)?;
    }

    let dimensions = Dimensions::of(dataset);
    let mut variables = Vec::new();
    for (index, field) in dataset.fields.iter().enumerate() {
        let axes = dimensions.axes_of(index, field);
        let variable = Variable::create(field, &axes, &dataset.declarations, &mut groups)
            .about(&field.name)?;
        variable.write_attributes(&mut attributes)?;
        variable.write_values(add_progress)?;
        if variable::has_foreign_bytes(field)? {
            attributes.warnings.push(format!(
                "{}: its bytes that are not UTF-8 are replaced: a .npy file would keep them",
                field.name
            ));
        }
        variables.push(variable);
    }
    dimensions.write(&variables, &mut groups)?;
    drop(variables);
    drop(groups);
    file.close_no_sync().map_err(failure)?;
    Ok(attributes.warnings)
}

/// The groups that have been made, by their paths.
struct Groups {
    by_path: HashMap<String, H5Group>,
}

impl Groups {
    fn of(file: &H5File) -> Self {
        Self {
            by_path: HashMap::from([(String::new(), file.root_group())]),
        }
    }

    /// It is made if need be, with those above it.
    fn at(&mut self, path: &str) -> Result<&H5Group> {
        if !self.by_path.contains_key(path) {
            let (parent, name) = split_path(path);
            let group = self.at(parent)?.create_group(name).map_err(failure)?;
            self.by_path.insert(path.into(), group);
        }
        Ok(&self.by_path[path])
    }
}

/// The path of an object's group, and its own name.
fn split_path(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

fn failure(cause: Hdf5Error) -> Error {
    match cause {
        Hdf5Error::Io(_) | Hdf5Error::IoLayer(_) => error!(Io, "{cause}"),
        _ => error!(Unsupported, "{cause}"),
    }
}
