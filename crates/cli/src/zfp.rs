//! `fieldpack zfp`: the flags, files and statistics of LLNL's `zfp` program, on our codec.
//!
//! With raw values it compresses them, and decompresses the result if that is to be written or
//! compared. With only a stream it decompresses that.

mod coder;
mod flags;
mod report;

use std::{
    ffi::OsString,
    fs::File,
    io::{self, Read, Write},
    path::Path,
};

use clap::Args;
use coder::Coder;
use fieldpack::{
    Array, Result,
    array::{stream, stream::WriteHeader},
    support::{Context, bail, ensure},
    zfp::{Decoder, Header, Mode},
};
use flags::Flags;
use report::{Report, Statistics};

use crate::show;

/// The path that stands for standard input or output.
const STANDARD_STREAM: &str = "-";

const FLAGS_HELP: &str = "\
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
#[command(disable_help_flag = true, after_help = FLAGS_HELP)]
pub(crate) struct Zfp {
    // These pass through clap unread, to `Flags::parse`.
    #[arg(
        allow_hyphen_values = true,
        trailing_var_arg = true,
        value_name = "FLAG",
        hide = true
    )]
    flags: Vec<OsString>,
    // This replaces clap's own flag, whose `-h` means a header here.
    /// Print help
    #[arg(long, action = clap::ArgAction::Help)]
    help: Option<bool>,
}

impl Zfp {
    pub(crate) fn run(self) -> Result<()> {
        let flags = Flags::parse(self.flags)?;
        let report = fieldpack::with_threads(flags.threads, || convert(&flags))?;
        if flags.quiet {
            return Ok(());
        }
        writeln!(io::stderr(), "{report}").about("standard error")
    }
}

fn convert(flags: &Flags) -> Result<Report> {
    if let Some(path) = &flags.input {
        return compress(flags, path);
    }
    ensure!(
        !flags.statistics,
        Usage,
        "-s needs the raw values: give them with -i"
    );
    let Some(path) = &flags.stream else {
        bail!(
            Usage,
            "give raw values with -i, or a stream with -z: see fieldpack zfp --help"
        )
    };
    decompress(flags, path)
}

fn compress(flags: &Flags, input: &Path) -> Result<Report> {
    let header = flags.to_header()?;
    let mut coder = Coder::new(flags.device, &header)?;
    let original = read_values(input, &header)?;
    let mode = Mode::Expert(header.params());
    let stream = coder
        .encode(&original, mode, WriteHeader::from(flags.has_header))
        .about(input.display())?;
    if let Some(path) = &flags.stream {
        write(path, &stream)?;
    }

    let mut statistics = None;
    if flags.output.is_some() || flags.statistics {
        let decoder = if flags.has_header {
            Decoder::new(&stream).or_damaged(input.display())?
        } else {
            Decoder::headerless(&stream, 0, header.clone())
        };
        let decoded = coder.decode(decoder).about(input.display())?;
        if let Some(path) = &flags.output {
            write(path, decoded.bytes())?;
        }
        if flags.statistics {
            statistics = Some(Statistics::of(&original, &decoded));
        }
    }
    Ok(Report {
        header,
        stream_bytes: stream.len(),
        statistics,
    })
}

fn decompress(flags: &Flags, input: &Path) -> Result<Report> {
    let mut stream = Vec::new();
    open(input)?
        .read_to_end(&mut stream)
        .about(input.display())?;
    let decoder = if flags.has_header {
        ensure!(
            flags.scalar.is_none() && flags.shape.is_none(),
            Usage,
            "with -h the stream gives the type and size, so leave those out"
        );
        Decoder::new(&stream).or_damaged(input.display())?
    } else {
        Decoder::headerless(&stream, 0, flags.to_header()?)
    };

    let header = decoder.header().clone();
    let mut coder = Coder::new(flags.device, &header)?;
    let decoded = coder.decode(decoder).about(input.display())?;
    if let Some(path) = &flags.output {
        write(path, decoded.bytes())?;
    }
    Ok(Report {
        header,
        stream_bytes: stream.len(),
        statistics: None,
    })
}

/// Reads the raw values that `header` describes. The file may go on after them.
fn read_values(path: &Path, header: &Header) -> Result<Array> {
    let mut values = Array::zeros(stream::data_type(header), header.shape())?;
    match open(path)?.read_exact(values.bytes_mut()) {
        Ok(()) => Ok(values),
        Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => bail!(
            Damaged,
            "{}: it is shorter than the {} bytes of {} {} values",
            path.display(),
            values.bytes().len(),
            header.shape().iter().product::<usize>(),
            header.scalar()
        ),
        Err(cause) => Err(cause).about(path.display()),
    }
}

fn open(path: &Path) -> Result<Box<dyn Read>> {
    if path == STANDARD_STREAM {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(File::open(path).about(path.display())?))
}

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    if path != STANDARD_STREAM {
        return std::fs::write(path, bytes).about(path.display());
    }
    let mut stdout = io::stdout();
    stdout.write_all(bytes).map_err(show::output_error)?;
    stdout.flush().map_err(show::output_error)
}
