//! From any dataset to a file that other programs read.
//!
//! The output's extension chooses one of the [`FORMATS`]. Each has a module that takes a
//! [`Request`], and streams its values through [`dense`]. [`choice`] says which
//! variables those are. The file gets its name when it is whole.

mod array;
mod choice;
mod dense;
#[cfg(feature = "hdf5")]
mod netcdf;
mod request;
mod vlsv;
mod vtk;

use std::{
    num::NonZero,
    path::{Path, PathBuf},
};

pub(crate) use dense::DenseWriter;
use fieldpack_array::Order;
use fieldpack_dataset::{Dataset, Field};
use fieldpack_runtime::{Progress, Result, bail, ensure, parallel};

use self::request::Request;
use crate::{Crop, open::has_extension};

/// What to unpack, and how. The default is everything.
#[derive(Clone, Debug, Default)]
pub struct UnpackOptions {
    /// The variables to write, as names or patterns, and derived quantities by name. Empty means all
    /// variables. A file of one array takes one.
    pub variables: Vec<String>,
    /// Variables to leave out.
    pub skip: Vec<String>,
    /// The one step of a series to write. A negative index counts from the end.
    pub step: Option<isize>,
    /// The part to write. For a file of one array, slices without names index that array.
    pub region: Option<Crop>,
    /// The level on whose grid a refined variable is written, in a format without such meshes.
    pub level: Option<usize>,
    /// C or F, for a file of one array.
    pub order: Order,
    /// Writes the values as they are stored, and not the [physical](Field::physical) ones. A format
    /// that has attributes for their scale always does.
    pub stored: bool,
    /// Replaces a file at the output, once the new one is whole.
    pub overwrite: bool,
    /// More files that are read from, and so are never written to.
    pub inputs: Vec<PathBuf>,
    /// The most threads to use. `None` means [`crate::threads`].
    pub threads: Option<NonZero<usize>>,
}

/// What [`unpack_dataset`] did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Unpacked {
    /// What the file lacks because its format has no place for it, and the like.
    pub warnings: Vec<String>,
}

struct OutputFormat {
    extension: &'static str,
    write: fn(&Request, Progress) -> Result<Unpacked>,
}

const FORMATS: &[OutputFormat] = &[
    #[cfg(feature = "hdf5")]
    OutputFormat {
        extension: "nc",
        write: netcdf::write,
    },
    OutputFormat {
        extension: "npy",
        write: array::write_npy,
    },
    OutputFormat {
        extension: "raw",
        write: array::write_raw,
    },
    OutputFormat {
        extension: "vlsv",
        write: vlsv::write,
    },
    OutputFormat {
        extension: "vtu",
        write: vtk::write_vtu,
    },
    OutputFormat {
        extension: "vti",
        write: vtk::write_vti,
    },
    OutputFormat {
        extension: "vtr",
        write: vtk::write_vtr,
    },
    OutputFormat {
        extension: "pvd",
        write: vtk::write_pvd,
    },
];

/// Streams `dataset` to `output`, in the format that its extension names.
pub fn unpack_dataset(
    dataset: &Dataset,
    output: impl AsRef<Path>,
    options: &UnpackOptions,
    progress: Progress,
) -> Result<Unpacked> {
    let output = output.as_ref();
    let format = format_of(output)?;
    ensure!(
        !output.to_string_lossy().contains("://"),
        Usage,
        "{}: unpack writes only to a file system, and not to a URL",
        output.display()
    );
    let request = Request::new(dataset, output, options)?;
    let written = parallel::with_threads(options.threads, || (format.write)(&request, progress))?;
    let mut warnings = request.choice.filter.warnings_of(dataset);
    warnings.extend(written.warnings);
    Ok(Unpacked { warnings })
}

/// As [`unpack_dataset`], for one field.
pub fn unpack(
    field: &Field,
    output: impl AsRef<Path>,
    options: &UnpackOptions,
    progress: Progress,
) -> Result<Unpacked> {
    let dataset = Dataset::of(&field.name, "memory", field.clone());
    unpack_dataset(&dataset, output, options, progress)
}

fn format_of(output: &Path) -> Result<&'static OutputFormat> {
    let Some(format) = FORMATS
        .iter()
        .find(|format| has_extension(output, format.extension))
    else {
        let extensions: Vec<&str> = FORMATS.iter().map(|format| format.extension).collect();
        bail!(
            Usage,
            "{}: its name must end in one of .{}, which chooses its format",
            output.display(),
            extensions.join(", .")
        );
    };
    Ok(format)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_extension_counts() {
        assert!(format_of(Path::new("bulk.vlsv.NPY")).is_ok());
        assert!(format_of(Path::new("bulk.npy.gz")).is_err());
        assert!(format_of(Path::new("npy")).is_err());
    }
}
