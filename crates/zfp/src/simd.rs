//! The instruction sets, and the choice between them at run time.
//!
//! Kernels are written once against [`Vector`], whose lanes are different blocks. Each
//! instruction set supplies the operations and nothing else.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod pair;
mod portable;
mod vector;

use std::{fmt, str::FromStr, sync::OnceLock};

pub(crate) use pair::Pair;
pub(crate) use vector::{MAX_LANES, Mask, Simd, Vector, Word, resize};

use crate::Error;

/// An instruction set that the codec can run on. All give the same bytes and values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SimdPath {
    /// Safe Rust for any processor, left to the compiler to vectorise.
    Portable,
    /// AVX2 with BMI2: Haswell, Zen and later.
    Avx2,
    /// AVX-512 with VBMI2 and VPOPCNTDQ: Ice Lake, Zen 4 and later.
    Avx512,
}

impl SimdPath {
    /// Every path, slowest first.
    pub const ALL: [Self; 3] = [Self::Portable, Self::Avx2, Self::Avx512];

    /// Whether this processor can run the path.
    pub fn is_supported(self) -> bool {
        match self {
            Self::Portable => true,
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => avx2::is_supported(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => avx512::is_supported(),
            #[cfg(not(target_arch = "x86_64"))]
            _ => false,
        }
    }

    /// The path named by the `FIELDPACK_SIMD` environment variable, or else the fastest one.
    pub fn selected() -> Result<Self, Error> {
        static SELECTED: OnceLock<Result<SimdPath, Error>> = OnceLock::new();
        let select = || match std::env::var_os("FIELDPACK_SIMD") {
            Some(name) if !name.is_empty() => name.to_string_lossy().parse::<Self>()?.checked(),
            _ => Ok(Self::ALL
                .into_iter()
                .rfind(|p| p.is_supported())
                .unwrap_or(Self::Portable)),
        };
        SELECTED.get_or_init(select).clone()
    }

    /// A caller's own choice once it is known to run here, or else the selected path.
    pub(crate) fn resolve(choice: Option<Self>) -> Result<Self, Error> {
        choice.map_or_else(Self::selected, Self::checked)
    }

    fn checked(self) -> Result<Self, Error> {
        if self.is_supported() {
            Ok(self)
        } else {
            Err(Error::UnsupportedSimd(self))
        }
    }

    /// Runs `job` with this path's vectors. The path must be supported.
    pub(crate) fn run<J: Job>(self, job: J) -> J::Output {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => avx2::run(job),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => avx512::run(job),
            _ => job.run::<portable::Portable>(),
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Portable => "portable",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
        }
    }
}

impl fmt::Display for SimdPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for SimdPath {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let known = Self::ALL.into_iter().find(|path| path.name() == name);
        known.ok_or_else(|| Error::UnknownSimd(name.to_owned()))
    }
}

/// Work that is generic over the instruction set.
pub(crate) trait Job {
    type Output;

    fn run<S: Simd>(self) -> Self::Output;

    /// Runs it with the vectors of `path`, which must be supported.
    ///
    /// Every job writes this out as `path.run(self)`. As a function without type parameters it is
    /// compiled here, once. Otherwise each crate that encodes would compile all the kernels again.
    fn run_on(self, path: SimdPath) -> Self::Output;
}
