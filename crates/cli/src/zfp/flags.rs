//! The flags of LLNL's `zfp` program.
//!
//! clap cannot read them, since they take several values and repeat. The last of a kind counts.

use std::{ffi::OsString, num::NonZero, path::PathBuf, str::FromStr, vec};

use fieldpack::{
    Result,
    support::{bail, error},
    zfp::{Header, Mode, Params, ScalarType},
};

/// What codes the values. The stream is the same on both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Device {
    #[default]
    Cpu,
    Cuda,
}

#[derive(Debug, Default)]
pub(super) struct Flags {
    /// `-i`: the raw values to compress.
    pub input: Option<PathBuf>,
    /// `-z`: the stream, which is written if there is an input, and else read.
    pub stream: Option<PathBuf>,
    /// `-o`: where the decompressed values go.
    pub output: Option<PathBuf>,
    /// `-f`, `-d` or `-t`.
    pub scalar: Option<ScalarType>,
    /// `-1` to `-4`, in C order. The flags give x first, and here it is last.
    pub shape: Option<Vec<usize>>,
    /// `-R`, `-r`, `-p`, `-a` or `-c`, as it was given.
    mode: Option<Mode>,
    /// `-h`: whether the stream begins with a header.
    pub has_header: bool,
    /// `-s`: whether the errors are reported.
    pub statistics: bool,
    /// `-q`: whether nothing is reported.
    pub quiet: bool,
    /// `-x`.
    pub device: Device,
    /// `-x` or `--threads`. The stream does not depend on it.
    pub threads: Option<NonZero<usize>>,
}

impl Flags {
    pub(super) fn parse(arguments: Vec<OsString>) -> Result<Self> {
        let mut flags = Self::default();
        let mut rest = arguments.into_iter();
        while let Some(flag) = rest.next() {
            flags.read_flag(Values {
                flag: &flag.to_string_lossy(),
                rest: &mut rest,
            })?;
        }
        Ok(flags)
    }

    fn read_flag(&mut self, mut values: Values) -> Result<()> {
        match values.flag {
            "-i" => self.input = Some(values.take()?.into()),
            "-z" => self.stream = Some(values.take()?.into()),
            "-o" => self.output = Some(values.take()?.into()),
            "-f" => self.scalar = Some(ScalarType::F32),
            "-d" => self.scalar = Some(ScalarType::F64),
            "-t" => self.scalar = Some(values.scalar_type()?),
            "-1" => self.shape = Some(values.shape(1)?),
            "-2" => self.shape = Some(values.shape(2)?),
            "-3" => self.shape = Some(values.shape(3)?),
            "-4" => self.shape = Some(values.shape(4)?),
            "-R" => self.mode = Some(Mode::Reversible),
            "-r" => self.mode = Some(Mode::Rate(values.parse()?)),
            "-p" => self.mode = Some(Mode::Precision(values.parse()?)),
            "-a" => self.mode = Some(Mode::Accuracy(values.parse()?)),
            "-c" => self.mode = Some(Mode::Expert(values.params()?)),
            "-h" => self.has_header = true,
            "-s" => self.statistics = true,
            "-q" => self.quiet = true,
            "-x" => self.set_policy(&values.parse::<String>()?)?,
            "--threads" => self.threads = Some(values.parse()?),
            flag => bail!(Usage, "unknown flag {flag:?}: see fieldpack zfp --help"),
        }
        Ok(())
    }

    /// Takes the device and the threads from one of libzfp's execution policies.
    fn set_policy(&mut self, policy: &str) -> Result<()> {
        self.device = match policy {
            "cuda" => Device::Cuda,
            _ => Device::Cpu,
        };
        self.threads = match policy {
            "serial" => NonZero::new(1),
            "omp" | "cuda" => None,
            _ => match omp_threads(policy) {
                Some(count) => NonZero::new(count),
                None => bail!(
                    Usage,
                    "-x takes serial, omp[=threads[,chunk_size]] or cuda, not {policy:?}"
                ),
            },
        };
        Ok(())
    }

    /// The type, shape and mode, which must all have been given.
    pub(super) fn to_header(&self) -> Result<Header> {
        let Some(scalar) = self.scalar else {
            bail!(Usage, "give the type with -f, -d or -t")
        };
        let Some(shape) = &self.shape else {
            bail!(Usage, "give the size with -1, -2, -3 or -4")
        };
        let mode = match self.mode {
            None => bail!(Usage, "give the mode with -a, -c, -p, -r or -R"),
            Some(Mode::Expert(params)) => Mode::Expert(with_zeros_as_unlimited(params, scalar)),
            Some(mode) => mode.as_libzfp_sets_it(scalar, shape.len()),
        };
        Header::new(scalar, shape, mode).map_err(|cause| error!(Usage, "{cause}"))
    }
}

/// The threads in `omp=THREADS[,CHUNK]`, where 0 is the default. The chunk size is not used.
fn omp_threads(policy: &str) -> Option<usize> {
    let counts = policy.strip_prefix("omp=")?;
    match counts.split_once(',') {
        None => counts.parse().ok(),
        Some((threads, chunk_size)) if chunk_size.parse::<usize>().is_ok() => threads.parse().ok(),
        Some(_) => None,
    }
}

fn with_zeros_as_unlimited(mut params: Params, scalar: ScalarType) -> Params {
    if params.max_bits == 0 {
        params.max_bits = Params::UNLIMITED.max_bits;
    }
    if params.max_precision == 0 {
        params.max_precision = scalar.bits();
    }
    params
}

/// The arguments after a flag, from which it takes its values.
struct Values<'a> {
    flag: &'a str,
    rest: &'a mut vec::IntoIter<OsString>,
}

impl Values<'_> {
    fn take(&mut self) -> Result<OsString> {
        let flag = self.flag;
        let value = self.rest.next();
        value.ok_or_else(|| error!(Usage, "{flag} lacks a value: see fieldpack zfp --help"))
    }

    fn parse<T: FromStr>(&mut self) -> Result<T> {
        let value = self.take()?;
        let text = value.to_string_lossy();
        text.parse()
            .map_err(|_| error!(Usage, "{text:?} is not a value for {}", self.flag))
    }

    fn scalar_type(&mut self) -> Result<ScalarType> {
        let name: String = self.parse()?;
        ScalarType::ALL
            .into_iter()
            .find(|scalar| scalar.to_string() == name)
            .ok_or_else(|| error!(Usage, "-t takes i32, i64, f32 or f64, not {name:?}"))
    }

    fn shape(&mut self, rank: usize) -> Result<Vec<usize>> {
        let mut shape = vec![0; rank];
        for length in shape.iter_mut().rev() {
            *length = self.parse()?;
        }
        Ok(shape)
    }

    fn params(&mut self) -> Result<Params> {
        Ok(Params {
            min_bits: self.parse()?,
            max_bits: self.parse()?,
            max_precision: self.parse()?,
            min_exponent: self.parse()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Flags> {
        Flags::parse(line.split(' ').map(OsString::from).collect())
    }

    #[test]
    fn the_last_flag_of_a_kind_counts_and_x_comes_last_in_the_shape() {
        let flags = parse("-f -1 9 -t i64 -3 4 5 6 -R -i -").unwrap();
        let header = flags.to_header().unwrap();
        assert_eq!(header.scalar(), ScalarType::I64);
        assert_eq!(header.shape(), [6, 5, 4]);
        assert_eq!(flags.input, Some("-".into()));
    }

    #[test]
    fn zeros_in_expert_mode_set_no_limit() {
        let header = parse("-f -1 8 -c 30 0 0 -9").unwrap().to_header().unwrap();
        let expected = Params {
            min_bits: 30,
            max_bits: Params::UNLIMITED.max_bits,
            max_precision: 32,
            min_exponent: -9,
        };
        assert_eq!(header.params(), expected);
    }

    #[test]
    fn a_policy_sets_the_device_and_the_threads() {
        for (policy, threads) in [("serial", 1), ("omp", 0), ("omp=3", 3), ("omp=5,64", 5)] {
            let flags = parse(&format!("-x cuda -x {policy}")).unwrap();
            assert_eq!(flags.device, Device::Cpu);
            assert_eq!(flags.threads, NonZero::new(threads));
        }
        assert_eq!(parse("-x cuda").unwrap().device, Device::Cuda);
        for policy in ["gpu", "omp=", "omp=2,", "omp=2,4,8"] {
            assert!(parse(&format!("-x {policy}")).is_err(), "{policy}");
        }
    }

    #[test]
    fn a_wrong_value_is_named_with_its_flag() {
        let refusal = |line| parse(line).unwrap_err().to_string();
        assert_eq!(refusal("-2 8 -R"), r#""-R" is not a value for -2"#);
        assert!(refusal("-c 1 2 3").starts_with("-c lacks a value"));
    }
}
