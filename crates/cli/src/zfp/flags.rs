//! The flags of LLNL's `zfp` program. They take several values and repeat, so clap cannot read them.

use std::{ffi::OsString, num::NonZero, path::PathBuf, str::FromStr};

use fieldpack::{
    Result, bail, error,
    zfp::{Mode, Params, ScalarType},
};

#[derive(Default)]
#[allow(clippy::struct_excessive_bools, reason = "each is a flag")]
pub(super) struct Flags {
    pub header: bool,
    pub cuda: bool,
    pub quiet: bool,
    pub statistics: bool,
    pub input: Option<PathBuf>,
    pub output: Option<PathBuf>,
    pub stream: Option<PathBuf>,
    pub scalar: Option<ScalarType>,
    /// With x last.
    pub shape: Option<Vec<usize>>,
    pub mode: Option<Mode>,
    pub threads: Option<NonZero<usize>>,
}

struct Values<'a> {
    flag: String,
    rest: &'a mut std::vec::IntoIter<OsString>,
}

impl Values<'_> {
    fn raw(&mut self) -> Result<OsString> {
        self.rest.next().ok_or_else(|| {
            error!(
                Usage,
                "{} lacks a value: see fieldpack zfp --help", self.flag
            )
        })
    }

    fn next<T: FromStr>(&mut self) -> Result<T> {
        let text = self.raw()?.to_string_lossy().into_owned();
        text.parse()
            .map_err(|_| error!(Usage, "{text:?} is not a value for {}", self.flag))
    }
}

impl Flags {
    pub(super) fn parse(arguments: Vec<OsString>) -> Result<Self> {
        let (mut flags, mut rest) = (Self::default(), arguments.into_iter());
        while let Some(flag) = rest.next() {
            let flag = flag.to_string_lossy().into_owned();
            let mut values = Values {
                flag: flag.clone(),
                rest: &mut rest,
            };
            match &*flag {
                "-h" => flags.header = true,
                "-q" => flags.quiet = true,
                "-s" => flags.statistics = true,
                "-i" => flags.input = Some(values.raw()?.into()),
                "-o" => flags.output = Some(values.raw()?.into()),
                "-z" => flags.stream = Some(values.raw()?.into()),
                "-f" => flags.scalar = Some(ScalarType::F32),
                "-d" => flags.scalar = Some(ScalarType::F64),
                "-t" => {
                    let name: String = values.next()?;
                    let known = ScalarType::ALL
                        .into_iter()
                        .find(|scalar| scalar.to_string() == name);
                    flags.scalar = Some(known.ok_or_else(|| {
                        error!(Usage, "-t takes i32, i64, f32 or f64, not {name:?}")
                    })?);
                }
                "-1" | "-2" | "-3" | "-4" => {
                    let lengths = (b'0'..flag.as_bytes()[1])
                        .map(|_| values.next())
                        .collect::<Result<Vec<usize>>>()?;
                    flags.shape = Some(lengths.into_iter().rev().collect());
                }
                "-R" => flags.mode = Some(Mode::Reversible),
                "-r" => flags.mode = Some(Mode::Rate(values.next()?)),
                "-p" => flags.mode = Some(Mode::Precision(values.next()?)),
                "-a" => flags.mode = Some(Mode::Accuracy(values.next()?)),
                "-c" => {
                    let (min_bits, max_bits, max_precision) =
                        (values.next()?, values.next()?, values.next()?);
                    flags.mode = Some(Mode::Expert(Params {
                        min_bits,
                        max_bits,
                        max_precision,
                        min_exponent: values.next()?,
                    }));
                }
                "-x" => {
                    let policy: String = values.next()?;
                    (flags.threads, flags.cuda) = (execution(&policy)?, policy == "cuda");
                }
                "--threads" => flags.threads = Some(values.next()?),
                _ => bail!(Usage, "unknown flag {flag:?}: see fieldpack zfp --help"),
            }
        }
        Ok(flags)
    }
}

/// The threads that a policy asks for. The stream is the same under all.
fn execution(policy: &str) -> Result<Option<NonZero<usize>>> {
    let counts = policy.strip_prefix("omp=").and_then(|counts| {
        counts
            .split(',')
            .map(|count| count.parse().ok())
            .collect::<Option<Vec<usize>>>()
    });
    match (policy, counts.as_deref()) {
        ("serial", _) => Ok(NonZero::new(1)),
        ("omp" | "cuda", _) => Ok(None),
        (_, Some(&[threads] | &[threads, _])) => Ok(NonZero::new(threads)),
        _ => bail!(
            Usage,
            "-x takes serial, omp[=threads[,chunk_size]] or cuda, not {policy:?}"
        ),
    }
}
