#![doc = include_str!("../README.md")]

mod dds;
mod describe;
mod forgotten_output;
mod form;
mod limits;
mod new_file;
mod open;
mod pack;
mod paths;
mod probe;
mod read;
mod unpack;
mod verify;
mod waves;

pub use dds::DdsFiles;
pub use describe::describe;
pub use fieldpack_array::{
    Array, DataType, Element, Endian, Layout, Order, Region, Selection, Slice, View, ViewMut,
    checked_len, with_element,
};
pub use fieldpack_bound::{Bound, Errors};
pub use fieldpack_cuda as cuda;
pub use fieldpack_model::{
    Attributes, Blocks, Context, Dataset, Error, ErrorKind, Field, Grid, Interpolation, Levels,
    Meaning, Mesh, Moments, Omission, Packing, Placement, Point, Population, Record, RefinedMesh,
    Resampling, Result, Role, Series, Source, SourceFile, Staggering, Tiling, Timeline, ValidRange,
    Vdf, VelocityMesh, bail, ensure, error, markers, nearest_name, number,
    parallel::{threads, with_threads},
    stream,
};
pub use fieldpack_plasma::{TensorOrder, constants, trace};
pub use fieldpack_texture as texture;
pub use fieldpack_zarr::{Codec, SubByte, WriteOptions, decode_chunk, separate_notes};
pub use fieldpack_zfp as zfp;
pub use forgotten_output::refuse_forgotten_output;
pub use new_file::NewFile;
pub use open::{OpenOptions, open, open_with};
pub use pack::{PackOptions, Packed, PackedVariable, Share, SharedPack, pack, pack_steps};
pub use paths::{trace_to_dataset, trace_to_file, write_seeds};
pub use probe::{line, probe};
pub use read::raw::Raw;
pub use unpack::{UnpackOptions, unpack};
pub use verify::{Compared, Verified, VerifyOptions, verify, verify_with};

/// Told how many bytes of long work are done, and about how many there are in all. It is called
/// on the caller's thread, and an error from it stops the work.
pub type Progress<'a> = &'a mut dyn FnMut(u64, u64) -> Result<()>;

/// A [`Progress`] that does nothing.
pub fn silent(_done: u64, _total: u64) -> Result<()> {
    Ok(())
}

/// Turns the sizes of finished pieces into totals.
fn counting(total: u64, progress: Progress<'_>) -> impl FnMut(u64) -> Result<()> {
    let mut done = 0;
    move |bytes| {
        done += bytes;
        progress(done.min(total), total)
    }
}
