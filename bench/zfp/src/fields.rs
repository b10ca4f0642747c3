//! The real fields of each kind, and the settings that they are timed in.

use std::{fmt, fs, path::Path};

use fieldpack_zfp::{Header, Mode, Scalar, ScalarType};

use crate::Outcome;

/// IPP codes whole blocks only, so these are cropped to multiples of four.
pub const WHOLE_BLOCKS: &str = "3D f32, cropped";
/// A field repeated along its first axis, to time threads.
pub const LARGE: &str = "large";

const VOLUMES: [&str; 6] = [
    "turb_wmag_f32",
    "turb_vorticity_f32",
    "climate_trefht_f32",
    "atm_temperature_f32",
    "convection_temp_f32",
    "seaice_f32",
];
const WIDE_VOLUMES: [&str; 3] = ["atm_theta_f64", "atm_uvel_f64", "ocean_temp_f64"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Setting {
    Rate8,
    /// A tolerance of this many decimal digits of the range.
    Digits(i32),
    Reversible,
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rate8 => f.write_str("rate 8"),
            Self::Digits(digits) => write!(f, "1e-{digits}"),
            Self::Reversible => f.write_str("reversible"),
        }
    }
}

pub struct Field {
    pub kind: &'static str,
    pub name: &'static str,
    /// The values, aligned for any type.
    pub words: Vec<u64>,
    scalar: ScalarType,
    shape: Vec<usize>,
    range: f64,
}

impl Field {
    pub fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)
            [..self.shape.iter().product::<usize>() * self.scalar.bits() as usize / 8]
    }

    pub fn settings(&self) -> impl Iterator<Item = Setting> + use<> {
        let reversible =
            (self.shape.len() == 3 && self.kind != WHOLE_BLOCKS).then_some(Setting::Reversible);
        [Setting::Rate8, Setting::Digits(3), Setting::Digits(5)]
            .into_iter()
            .chain(reversible)
    }

    pub fn header(&self, setting: Setting) -> Outcome<Header> {
        let mode = match (setting, self.scalar) {
            (Setting::Rate8, _) => Mode::Rate(8.0),
            (Setting::Reversible, _) => Mode::Reversible,
            // Integers ignore a tolerance, so they get the planes that floats would.
            (Setting::Digits(digits), ScalarType::I32 | ScalarType::I64) => {
                Mode::Precision(10u32.pow(digits as u32).ilog2() + 2 * self.shape.len() as u32 + 3)
            }
            (Setting::Digits(digits), _) => Mode::Accuracy(self.range / 10f64.powi(digits)),
        };
        Ok(Header::new(self.scalar, &self.shape, mode)?)
    }
}

struct Source {
    name: &'static str,
    shape: Vec<usize>,
    values: Vec<f64>,
}

impl Source {
    fn read(folder: &Path, name: &'static str) -> Outcome<Self> {
        let path = folder.join(name).with_extension("npy");
        let bytes = fs::read(&path).map_err(|cause| format!("{}: {cause}", path.display()))?;
        let file = npyz::NpyFile::new(&bytes[..])?;
        let shape = file.shape().iter().map(|&length| length as usize).collect();
        let values = if name.ends_with("f64") {
            file.into_vec()?
        } else {
            file.into_vec::<f32>()?.into_iter().map(f64::from).collect()
        };
        Ok(Self {
            name,
            shape,
            values,
        })
    }

    fn reshaped(self, shape: &[usize]) -> Self {
        Self {
            shape: shape.to_vec(),
            ..self
        }
    }

    /// To whole blocks, and at most `longest` along each axis.
    fn cropped(self, longest: usize) -> Self {
        let (rows, columns) = (self.shape[1], self.shape[2]);
        let shape: Vec<usize> = self
            .shape
            .iter()
            .map(|length| longest.min(length / 4 * 4))
            .collect();
        let layers = self.values.chunks(rows * columns).take(shape[0]);
        let lines = layers.flat_map(|layer| layer.chunks(columns).take(shape[1]));
        Self {
            values: lines.flat_map(|line| &line[..shape[2]]).copied().collect(),
            shape,
            ..self
        }
    }

    fn repeated(mut self, times: usize) -> Self {
        self.shape[0] *= times;
        Self {
            values: self.values.repeat(times),
            ..self
        }
    }

    fn floats(&self, kind: &'static str) -> Field {
        if self.name.ends_with("f64") {
            self.field(kind, |value| value)
        } else {
            self.field(kind, |value| value as f32)
        }
    }

    /// Scaled to the range that ZFP asks of integers.
    fn integers(&self) -> Field {
        let largest = self
            .values
            .iter()
            .fold(0.0, |largest, value| value.abs().max(largest))
            * 1.001;
        if self.name.ends_with("f64") {
            self.field("integers", |value| (value / largest * 2f64.powi(62)) as i64)
        } else {
            self.field("integers", |value| (value / largest * 2f64.powi(30)) as i32)
        }
    }

    fn field<T: Scalar>(&self, kind: &'static str, convert: impl Fn(f64) -> T) -> Field {
        let values: Vec<T> = self.values.iter().copied().map(convert).collect();
        let extreme = |pick: fn(f64, f64) -> f64| self.values.iter().copied().fold(f64::NAN, pick);
        let (words, range) = (
            bytemuck::pod_collect_to_vec(&values),
            extreme(f64::max) - extreme(f64::min),
        );
        Field {
            kind,
            name: self.name,
            words,
            scalar: T::TYPE,
            shape: self.shape.clone(),
            range,
        }
    }
}

pub fn load(folder: &Path) -> Outcome<Vec<Field>> {
    let read = |name| Source::read(folder, name);
    let mut fields = Vec::new();
    for (kind, names) in [
        ("3D f32", &VOLUMES[..]),
        ("3D f64", &WIDE_VOLUMES),
        (
            "2D f32",
            &["slice_999_f32", "slice_vorticity_f32", "regional_tas_f32"],
        ),
        ("2D f64", &["slice_pressure_f64"]),
        ("1D", &["mpas_pressure_f64"]),
    ] {
        for name in names {
            fields.push(read(name)?.floats(kind));
        }
    }
    fields.push(
        read("turb_wmag_f32")?
            .reshaped(&[91 * 91 * 91])
            .floats("1D"),
    );
    fields.push(
        read("seaice_f32")?
            .reshaped(&[10, 12, 49, 100])
            .floats("4D"),
    );
    fields.push(
        read("atm_temperature_f32")?
            .reshaped(&[4, 10, 96, 192])
            .floats("4D"),
    );
    fields.push(
        read("atm_uvel_f64")?
            .reshaped(&[4, 10, 32, 192])
            .floats("4D"),
    );
    for name in [
        "turb_vorticity_f32",
        "climate_trefht_f32",
        "atm_uvel_f64",
        "slice_999_f32",
    ] {
        fields.push(read(name)?.integers());
    }
    for name in VOLUMES {
        fields.push(read(name)?.cropped(usize::MAX).floats(WHOLE_BLOCKS));
    }
    fields.push(read("turb_wmag_f32")?.cropped(64).floats("64³"));
    fields.push(read("atm_temperature_f32")?.repeated(32).floats(LARGE));
    Ok(fields)
}
