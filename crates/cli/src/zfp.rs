//! `fieldpack zfp`: LLNL's `zfp` program, on our codec.

mod coder;
mod flags;

use std::{
    ffi::OsString,
    fs::File,
    io::{self, Read, Write},
    path::Path,
};

use clap::Args;
use coder::Coder;
use fieldpack::{
    Array, Context, Element, Result, bail, ensure, error,
    zfp::{self, Decoder, Header, Mode, Params, Scalar},
};
use flags::Flags;

use crate::show;

const FLAGS: &str = "\
Files (- is the standard stream):
  -i PATH    raw values to compress
  -z PATH    the stream: written with -i, and else read
  -o PATH    raw values to decompress to
The array, with x fastest (needed with -i, and without -h):
  -f, -d     f32, f64
  -t TYPE    i32, i64, f32 or f64
  -1 NX, -2 NX NY, -3 NX NY NZ, -4 NX NY NZ NW
The mode (likewise):
  -R         reversible
  -r RATE    fixed rate, in bits a value
  -p PLANES  fixed precision
  -a ERROR   fixed accuracy
  -c MINBITS MAXBITS MAXPREC MINEXP    expert, with 0 for no limit on bits or precision
Other flags:
  -h         the stream has a header
  -s         prints the errors
  -q         prints nothing
  -x POLICY  serial, omp[=THREADS[,CHUNK]] or cuda [default: the cores allowed]

Examples:
  fieldpack zfp -f -3 128 128 64 -a 1e-3 -h -i field.raw -z field.zfp -s
  fieldpack zfp -h -z field.zfp -o field.raw";

/// Compresses and decompresses raw arrays, with the flags of LLNL's zfp program
#[derive(Args)]
#[command(disable_help_flag = true, after_help = FLAGS)]
pub(crate) struct Zfp {
    #[arg(
        allow_hyphen_values = true,
        trailing_var_arg = true,
        value_name = "FLAG",
        hide = true
    )]
    flags: Vec<OsString>,
    /// Print help
    #[arg(long, action = clap::ArgAction::Help)]
    help: Option<bool>,
}

impl Zfp {
    pub(crate) fn run(self) -> Result<()> {
        let flags = Flags::parse(self.flags)?;
        ensure!(
            flags.input.is_some() || !flags.statistics,
            Usage,
            "-s needs the raw values: give them with -i"
        );
        let stream = match (&flags.input, &flags.stream) {
            (Some(_), _) => Vec::new(),
            (None, Some(path)) => {
                let mut stream = Vec::new();
                reader(path)?
                    .read_to_end(&mut stream)
                    .about(path.display())?;
                stream
            }
            (None, None) => bail!(
                Usage,
                "give raw values with -i, or a stream with -z: see fieldpack zfp --help"
            ),
        };
        let header = header(&flags, &stream)?;
        fieldpack::with_threads(
            flags.threads,
            || zfp::with_scalar!(header.scalar(), T => convert::<T>(&flags, &header, stream)),
        )
    }
}

fn header(flags: &Flags, stream: &[u8]) -> Result<Header> {
    if let (None, Some(path), true) = (&flags.input, &flags.stream, flags.header) {
        ensure!(
            flags.scalar.is_none() && flags.shape.is_none(),
            Usage,
            "with -h the stream gives the type and size, so leave those out"
        );
        return Ok(Decoder::new(stream)
            .or_damaged(path.display())?
            .header()
            .clone());
    }
    let Some(scalar) = flags.scalar else {
        bail!(Usage, "give the type with -f, -d or -t")
    };
    let Some(shape) = &flags.shape else {
        bail!(Usage, "give the size with -1, -2, -3 or -4")
    };
    let mode = match flags.mode {
        None => bail!(Usage, "give the mode with -a, -c, -p, -r or -R"),
        Some(Mode::Expert(given)) => {
            let or = |value: u32, unlimited: u32| if value == 0 { unlimited } else { value };
            Mode::Expert(Params {
                max_bits: or(given.max_bits, Params::UNLIMITED.max_bits),
                max_precision: or(given.max_precision, scalar.bits()),
                ..given
            })
        }
        Some(mode) => mode.as_libzfp_sets_it(scalar, shape.len()),
    };
    Header::new(scalar, shape, mode).map_err(|cause| error!(Usage, "{cause}"))
}

fn reader(path: &Path) -> Result<Box<dyn Read>> {
    Ok(if path == "-" {
        Box::new(io::stdin())
    } else {
        Box::new(File::open(path).about(path.display())?)
    })
}

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    if path == "-" {
        io::stdout()
            .write_all(bytes)
            .and_then(|()| io::stdout().flush())
            .map_err(show::output_error)
    } else {
        std::fs::write(path, bytes).about(path.display())
    }
}

fn convert<T: Scalar + Element>(flags: &Flags, header: &Header, mut stream: Vec<u8>) -> Result<()> {
    let (shape, mut coder, mut original) = (header.shape(), Coder::new(flags, header)?, None);
    let count: usize = shape.iter().product();
    let source = flags
        .input
        .as_ref()
        .or(flags.stream.as_ref())
        .map(|path| path.display().to_string())
        .unwrap_or_default();
    if let Some(path) = &flags.input {
        let mut values = Array::zeros(<T as Element>::TYPE, shape)?;
        match reader(path)?.read_exact(values.bytes_mut()) {
            Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => {
                bail!(
                    Damaged,
                    "{source}: it is shorter than the {} bytes of {count} {} values",
                    values.bytes().len(),
                    header.scalar()
                );
            }
            read => read.about(&source)?,
        }
        stream = coder
            .encode(&values, Mode::Expert(header.params()), flags.header)
            .about(&source)?;
        flags
            .stream
            .iter()
            .try_for_each(|path| write(path, &stream))?;
        original = Some(values);
    }
    let mut errors = String::new();
    if flags.input.is_none() || flags.output.is_some() || flags.statistics {
        let decoder = if flags.header {
            Decoder::new(&stream).or_damaged(&source)?
        } else {
            Decoder::headerless(&stream, 0, header.clone())
        };
        let decoded = coder.decode(decoder).about(&source)?;
        flags
            .output
            .iter()
            .try_for_each(|path| write(path, decoded.bytes()))?;
        errors.extend(
            original
                .filter(|_| flags.statistics)
                .map(|original| statistics::<T>(original.values(), decoded.values())),
        );
    }
    if flags.quiet {
        return Ok(());
    }
    let name = ["int32", "int64", "float", "double"][header.scalar() as usize];
    let [nx, ny, nz, nw] =
        std::array::from_fn(|axis| shape.iter().rev().nth(axis).copied().unwrap_or(1));
    let (raw, size) = (count * size_of::<T>(), stream.len());
    let (ratio, rate) = (
        show::general(raw as f64 / size as f64, 3),
        show::general(8.0 * size as f64 / count as f64, 4),
    );
    writeln!(io::stderr(), "type={name} nx={nx} ny={ny} nz={nz} nw={nw} raw={raw} zfp={size} ratio={ratio} rate={rate}{errors}").about("standard error")
}

fn statistics<T: Element>(original: &[T], decoded: &[T]) -> String {
    let (mut squares, mut largest, mut min, mut max) =
        (0.0, 0.0f64, f64::INFINITY, f64::NEG_INFINITY);
    for (&original, &decoded) in original.iter().zip(decoded) {
        // Wide integers must be subtracted before they are rounded to floats.
        let error = match T::TYPE {
            fieldpack::DataType::I64 => {
                bytemuck::cast::<T, i64>(original).abs_diff(bytemuck::cast(decoded)) as f64
            }
            _ => (original.to_f64() - decoded.to_f64()).abs(),
        };
        (squares, largest) = (squares + error * error, largest.max(error));
        (min, max) = (min.min(original.to_f64()), max.max(original.to_f64()));
    }
    let (rmse, range) = ((squares / original.len() as f64).sqrt(), max - min);
    let [rmse_text, nrmse, largest] =
        [rmse, rmse / range, largest].map(|value| show::general(value, 4));
    format!(
        " rmse={rmse_text} nrmse={nrmse} maxe={largest} psnr={:.2}",
        20.0 * (range / (2.0 * rmse)).log10()
    )
    .to_lowercase()
}
