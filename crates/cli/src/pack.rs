//! `fieldpack pack`.

use std::path::PathBuf;

use clap::Args;
use fieldpack::{
    Bound, Codec, Endian, Order, PackOptions, Packed, Result, SubByte, WriteOptions, bail, error,
};

use crate::{input::Reading, progress::with_progress, show};

/// Stores inputs as Zarr v3, losslessly or within a bound that is checked for every value
#[derive(Args)]
#[command(after_help = "Examples:
  fieldpack pack field.npy out.zarr --rel-range 1e-4
  fieldpack pack bulk.*.vlsv run.zarr --rel-value 1e-3 --bound vdf/proton=abs:1e-15")]
pub(crate) struct Pack {
    /// Files or stores. Several make a series, ordered by time
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The store to make: a path, or an s3:// URL
    output: PathBuf,
    /// Packs only this variable, or vdf/POPULATION. It can be repeated
    #[arg(long = "var", value_name = "NAME")]
    variables: Vec<String>,
    /// Leaves this variable out. It can be repeated
    #[arg(long, value_name = "NAME")]
    skip: Vec<String>,
    /// Replaces a Zarr store at OUTPUT, once the new one is whole
    #[arg(long)]
    overwrite: bool,
    /// Finishes an interrupted run that had the same inputs and options
    #[arg(long)]
    resume: bool,
    #[command(flatten)]
    bound: Bounds,
    /// One variable's own bound, such as fg_b=abs:1e-11 or vg_rank=lossless. It can be repeated
    #[arg(long = "bound", value_name = "VAR=KIND:AMOUNT", value_parser = own_bound, help_heading = BOUNDS)]
    bounds: Vec<(String, Bound)>,
    /// A value that marks missing data, and so is kept exact. It can be repeated
    #[arg(long = "fill-value", value_name = "VALUE", allow_hyphen_values = true, help_heading = BOUNDS)]
    fill_values: Vec<f64>,
    #[command(flatten)]
    layout: Layout,
    #[command(flatten)]
    reading: Reading,
}

const BOUNDS: &str = "Bound (lossless without one)";

#[derive(Args)]
#[group(multiple = false)]
#[command(next_help_heading = BOUNDS)]
struct Bounds {
    /// |error| ≤ E
    #[arg(long, value_name = "E", allow_hyphen_values = true)]
    abs: Option<f64>,
    /// |error| ≤ E × (max − min), for each component and input file
    #[arg(long, value_name = "E", allow_hyphen_values = true)]
    rel_range: Option<f64>,
    /// |error| ≤ E × |value|, which keeps zeros and signs
    #[arg(long, value_name = "E", allow_hyphen_values = true)]
    rel_value: Option<f64>,
    /// ZFP's fixed rate in bits a value. No bound is promised
    #[arg(long, value_name = "B", allow_hyphen_values = true)]
    rate: Option<f64>,
    /// ZFP's fixed precision in bit planes. No bound is promised
    #[arg(long, value_name = "P")]
    precision: Option<u32>,
    #[arg(long, hide = true, num_args = 0..=1, default_missing_value = "")]
    rel: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Layout")]
struct Layout {
    /// auto, smallest, zfpy, zfp, blosc, zstd, pcodec, packbits or none
    #[arg(long, default_value = "auto")]
    codec: Codec,
    /// The shape of a chunk [default: 32,32,32 in 3D, 128,128 in 2D, 16384 in 1D]
    #[arg(long, value_name = "N,N,...", value_delimiter = ',')]
    chunks: Option<Vec<usize>>,
    /// The order within a chunk: C, F, or the axes from slowest to fastest, such as 2,0,1
    #[arg(long, default_value = "C")]
    order: Order,
    /// The byte order, little or big, with --codec blosc, zstd or none
    #[arg(long)]
    endian: Option<Endian>,
    /// Stores values exactly as a type of 2, 4 or 6 bits, such as int4
    #[arg(long, value_name = "TYPE")]
    store_as: Option<SubByte>,
    /// Stores each chunk in a file of its own
    #[arg(long)]
    no_shards: bool,
}

fn own_bound(text: &str) -> Result<(String, Bound)> {
    let (name, bound) = text
        .rsplit_once('=')
        .ok_or_else(|| error!(Usage, "it needs a variable, as in fg_b=abs:1e-11"))?;
    Ok((name.into(), bound.parse()?))
}

impl Pack {
    pub(crate) fn run(self) -> Result<()> {
        let Bounds {
            abs,
            rel_range,
            rel_value,
            rate,
            precision,
            rel,
        } = self.bound;
        if rel.is_some() {
            bail!(
                Usage,
                "{}",
                Bound::AMBIGUOUS_REL
                    .replace("\"rel\"", "--rel")
                    .replace(" rel-", " --rel-")
            );
        }
        let given = [
            abs.map(Bound::Abs),
            rel_range.map(Bound::RelRange),
            rel_value.map(Bound::RelValue),
            rate.map(Bound::Rate),
            precision.map(Bound::Precision),
        ];
        let Layout {
            codec,
            chunks,
            order,
            endian,
            store_as,
            no_shards,
        } = self.layout;
        let options = PackOptions {
            bound: given
                .into_iter()
                .flatten()
                .next()
                .unwrap_or_default()
                .checked()?,
            bounds: self.bounds,
            variables: self.variables,
            skip: self.skip,
            fill_values: self.fill_values,
            chunks,
            write: WriteOptions {
                codec,
                order,
                endian,
                no_shards,
                sub_byte: store_as,
            },
            overwrite: self.overwrite,
            resume: self.resume,
            threads: None,
        };
        let dataset = self.reading.open(&self.inputs)?;
        if self.overwrite {
            fieldpack::refuse_forgotten_output(&dataset, &self.output)?;
        }
        let packed =
            with_progress(|progress| fieldpack::pack(&dataset, &self.output, &options, progress))?;
        report(&packed, &self.output.display().to_string())
    }
}

fn report(packed: &Packed, output: &str) -> Result<()> {
    let rows = packed.variables.iter().map(|variable| {
        let record = &variable.record;
        let (ratio, error) = (
            show::ratio(variable.raw_bytes, record.stored_bytes),
            show::largest_error(record.max_error, record.max_rel_error),
        );
        [
            variable.name.clone(),
            variable.codecs.join(", "),
            ratio,
            show::bound(record),
            error,
        ]
    });
    show::table(
        ["variable", "codec", "ratio", "bound", "largest error"],
        rows,
    )?;
    if !packed.left_out.is_empty() {
        show::print(&show::plain(&format!(
            "left out: {}",
            packed.left_out.join(", ")
        )))?;
    }
    for warning in &packed.warnings {
        show::warn(warning)?;
    }
    let source_bytes = packed.source_bytes();
    let what = if packed.input_bytes.is_some() {
        ""
    } else {
        " of values"
    };
    let caveat = match packed.left_out.len() {
        count if count > 0 && packed.input_bytes.is_some() => format!(", with {count} left out"),
        _ => String::new(),
    };
    show::print(&show::plain(&format!(
        "{output}: {}{what} in {}, ratio {}{caveat}",
        show::bytes(source_bytes),
        show::bytes(packed.stored_bytes),
        show::ratio(source_bytes, packed.stored_bytes)
    )))
}
