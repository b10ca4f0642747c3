#![doc = include_str!("../README.md")]

mod dds;
pub mod describe;
mod forgotten_output;
mod form;
mod limits;
mod open;
pub mod options;
mod pack;
mod paths;
mod probe;
mod unpack;
mod verify;
mod waves;

pub use dds::DdsFiles;
pub use describe::{Description, describe};
pub use fieldpack_array::{
    Array, DataType, Element, Endian, Layout, NumberKind, Order, Region, Selection, Slice, View,
    ViewMut, checked_len, stream, with_element,
};
pub use fieldpack_bound::{Bound, Errors};
pub use fieldpack_cuda as cuda;
pub use fieldpack_dataset::{
    Attributes, Blocks, Dataset, ErrorLimits, Field, Grid, Interpolation, Levels, Meaning, Mesh,
    Moments, Omission, Packing, Placement, Point, Population, Record, RefinedMesh, Resampling,
    Role, Series, Source, SourceFile, Staggering, Tiling, Timeline, ValidRange, Vdf, VelocityMesh,
    constants, markers, number,
};
pub use fieldpack_formats::raw::Raw;
pub use fieldpack_plasma::TensorOrder;
pub use fieldpack_runtime::{
    Context, Error, ErrorKind, NewFile, Progress, Result, bail, ensure, error, nearest_name,
    parallel::{threads, with_threads},
    silent,
};
pub use fieldpack_texture as texture;
pub use fieldpack_trace as trace;
pub use fieldpack_zarr::{Codec, SubByte, WriteOptions, decode_chunk, separate_notes};
pub use fieldpack_zfp as zfp;
pub use forgotten_output::refuse_forgotten_output;
pub use open::{OpenOptions, open, open_with};
pub use pack::{PackOptions, Packed, PackedVariable, Share, SharedPack, pack, pack_steps};
pub use paths::{trace_to_dataset, trace_to_file, write_seeds};
pub use probe::{line, probe};
pub use unpack::{UnpackOptions, unpack};
pub use verify::{Compared, Verified, VerifyOptions, verify, verify_with};
