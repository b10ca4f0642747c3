#![doc = include_str!("../README.md")]

mod advise;
mod assign;
mod changed_steps;
mod crop;
mod each;
mod forgotten_output;
mod form;
mod limits;
mod neighbours;
mod open;
mod open_options;
mod pack;
mod probe;
mod track;
mod unpack;
mod verify;
mod waves;
mod writer;

// The verbs, each with its options and its result.
pub use self::{
    advise::{Advice, AdviseOptions, advise},
    assign::{assign, assign_by_step},
    crop::{Crop, crop},
    describe::describe,
    each::{EachOptions, PackedTree, TreeOptions, pack_each},
    open::{open, open_with},
    open_options::OpenOptions,
    pack::{PackOptions, Packed, pack, pack_array},
    probe::{line, probe},
    track::{AlongTrack, probe_track},
    unpack::{UnpackOptions, Unpacked, unpack, unpack_dataset},
    verify::{Verified, VerifyOptions, verify, verify_with},
    writer::{Definition, Variable, Writer},
};

// What every input opens as, and how its values are found in space.
pub use fieldpack_dataset::{Dataset, Field, Grid, Interpolation, Point, Resampling};

// Values in memory, and parts of them.
pub use fieldpack_array::{
    Array, DataType, Element, Endian, Order, Region, Selection, View, ViewMut,
};

// How faithful a store is.
pub use fieldpack_bound::Bound;

// How its chunks are stored.
pub use fieldpack_zarr::{Codec, WriteOptions};

// Errors, progress and threads.
pub use fieldpack_runtime::{
    Error, ErrorKind, Progress, Result,
    parallel::{threads, with_threads},
    silent,
};

/// The rest of what describes arrays in memory.
pub mod array {
    pub use fieldpack_array::{
        Layout, NumberKind, NumpyType, Slice, checked_len, f16, predictive, stream, with_element,
    };
}

/// Packing one series or one tree with several processes, as Python does on a Dask cluster.
pub mod cluster {
    pub use crate::{
        each::{Tree, TreeFile, pack_files},
        pack::{Share, SharedPack, pack_steps},
    };
}

/// The parts of a [`Dataset`]: meshes, distributions, series and meanings. Values of your own
/// become a [`Field`] through [`Source`](dataset::Source).
pub mod dataset {
    pub use fieldpack_dataset::{
        Attributes, Blocks, Declarations, ErrorLimits, LevelCell, Levels, Meaning, Mesh, Moments,
        Omission, Operand, Operation, Packing, Placement, Population, Record, RefinedMesh, Role,
        Series, Source, SourceFile, Staggering, Text, Tiling, Timeline, ValidRange, Vdf,
        VelocityMesh, accelerator, markers, number, parse_length,
    };
}

/// Velocity distributions in other frames, and their spectra.
pub mod distribution {
    pub use fieldpack_plasma::{
        Bins, Frame, LocalVdf, Spectrogram, SpectrogramRow, Spectrum, SpectrumAxis,
        SpectrumOptions, spectrogram,
    };
}

/// What [`advise()`], [`pack()`] and [`verify()`] report of each variable.
pub mod report {
    pub use fieldpack_bound::{ErrorStats, Errors};

    pub use crate::{
        advise::{AdvisedVariable, Candidate},
        each::{FileReport, OnFile, Outcome, Tally},
        pack::{Appended, PackedVariable},
        verify::{Compared, SomeSteps},
    };
}

/// What a command or a binding needs to behave as ours do: its errors, and its care with outputs.
pub mod support {
    pub use fieldpack_dataset::{
        Calendar, Sphere, Spot, TimeConversion, TimeUnits, even_spacing, metres_in_unit,
    };
    pub use fieldpack_runtime::{
        Context, NewFile, OutputRequest, bail, ensure, error, nearest_name,
    };
    pub use fieldpack_vlsv::{BOUNDARY_TYPES, inner_radius, is_inner_boundary};
    pub use fieldpack_zarr::{decode_chunk, separate_notes};

    pub use crate::{assign::add_keeping_mesh, forgotten_output::refuse_forgotten_output};
}

pub mod bounds_file;
pub mod describe;
pub mod options;
#[cfg(feature = "texture")]
pub mod texture;
pub mod trace;

#[cfg(feature = "cuda")]
pub use fieldpack_cuda as cuda;
pub use fieldpack_dataset::constants;
pub use fieldpack_zfp as zfp;
