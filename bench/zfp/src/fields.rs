//! The real fields of each kind, and the settings that they are timed in.

use std::{fmt, fs, path::Path};

use fieldpack_zfp::{Header, Mode, Scalar, ScalarType};

use crate::outcome::Outcome;

/// The kind of fields that are cropped to multiples of four, since IPP codes only whole blocks.
pub const WHOLE_BLOCKS: &str = "3D f32, cropped";
/// The kind of a field that is repeated along its first axis, to time threads.
pub const LARGE: &str = "large";

const VOLUMES_F32: [&str; 6] = [
    "turb_wmag_f32",
    "turb_vorticity_f32",
    "climate_trefht_f32",
    "atm_temperature_f32",
    "convection_temp_f32",
    "seaice_f32",
];
const VOLUMES_F64: [&str; 3] = ["atm_theta_f64", "atm_uvel_f64", "ocean_temp_f64"];
const SLICES_F32: [&str; 3] = ["slice_999_f32", "slice_vorticity_f32", "regional_tas_f32"];
/// These are also timed as integers.
const QUANTISED: [&str; 4] = [
    "turb_vorticity_f32",
    "climate_trefht_f32",
    "atm_uvel_f64",
    "slice_999_f32",
];

/// Reads all fields from the `.npy` files in `folder`.
pub fn load(folder: &Path) -> Outcome<Vec<Field>> {
    let read = |name| Source::read(folder, name);
    let mut fields = Vec::new();
    for (kind, names) in [
        ("3D f32", &VOLUMES_F32[..]),
        ("3D f64", &VOLUMES_F64),
        ("2D f32", &SLICES_F32),
        ("2D f64", &["slice_pressure_f64"]),
        ("1D", &["mpas_pressure_f64"]),
    ] {
        for name in names {
            fields.push(read(name)?.floats(kind));
        }
    }
    for (kind, name, shape) in [
        ("1D", "turb_wmag_f32", &[91 * 91 * 91][..]),
        ("4D", "seaice_f32", &[10, 12, 49, 100]),
        ("4D", "atm_temperature_f32", &[4, 10, 96, 192]),
        ("4D", "atm_uvel_f64", &[4, 10, 32, 192]),
    ] {
        fields.push(read(name)?.reshaped(shape).floats(kind));
    }
    for name in QUANTISED {
        fields.push(read(name)?.integers());
    }
    for name in VOLUMES_F32 {
        fields.push(read(name)?.cropped(usize::MAX).floats(WHOLE_BLOCKS));
    }
    fields.push(read("turb_wmag_f32")?.cropped(64).floats("64³"));
    fields.push(read("atm_temperature_f32")?.repeated(32).floats(LARGE));
    Ok(fields)
}

/// A mode, in terms that suit any field.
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

/// An array to time the codecs on.
pub struct Field {
    /// The summary has one row for all fields of a kind.
    pub kind: &'static str,
    pub name: &'static str,
    /// The values, aligned for any type.
    pub words: Vec<u64>,
    scalar: ScalarType,
    shape: Vec<usize>,
    /// The largest value less the smallest.
    range: f64,
}

impl Field {
    pub fn bytes(&self) -> &[u8] {
        let count: usize = self.shape.iter().product();
        &bytemuck::cast_slice(&self.words)[..count * self.scalar.bits() as usize / 8]
    }

    /// Reversible mode is timed only in 3D, and IPP does not have it.
    pub fn settings(&self) -> Vec<Setting> {
        let mut settings = vec![Setting::Rate8, Setting::Digits(3), Setting::Digits(5)];
        if self.shape.len() == 3 && self.kind != WHOLE_BLOCKS {
            settings.push(Setting::Reversible);
        }
        settings
    }

    pub fn header(&self, setting: Setting) -> Outcome<Header> {
        let is_integer = matches!(self.scalar, ScalarType::I32 | ScalarType::I64);
        let mode = match setting {
            Setting::Rate8 => Mode::Rate(8.0),
            Setting::Reversible => Mode::Reversible,
            // Integers ignore a tolerance, so they get the planes that floats would.
            Setting::Digits(digits) if is_integer => {
                let guard_planes = 2 * self.shape.len() as u32 + 3;
                Mode::Precision(10u32.pow(digits as u32).ilog2() + guard_planes)
            }
            Setting::Digits(digits) => Mode::Accuracy(self.range / 10f64.powi(digits)),
        };
        Ok(Header::new(self.scalar, &self.shape, mode)?)
    }
}

/// The contents of a file, from which fields are made.
struct Source {
    /// The file's stem, which ends with its type.
    name: &'static str,
    shape: Vec<usize>,
    values: Vec<f64>,
}

fn is_f64(name: &str) -> bool {
    name.ends_with("f64")
}

impl Source {
    fn read(folder: &Path, name: &'static str) -> Outcome<Self> {
        let path = folder.join(name).with_extension("npy");
        let bytes = fs::read(&path).map_err(|cause| format!("{}: {cause}", path.display()))?;
        let file = npyz::NpyFile::new(&bytes[..])?;
        let shape = file.shape().iter().map(|&length| length as usize).collect();
        let values = if is_f64(name) {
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

    /// Crops a volume to whole blocks, and to at most `max_length` along each axis.
    fn cropped(self, max_length: usize) -> Self {
        let crop = |length: &usize| max_length.min(length / 4 * 4);
        let shape: Vec<usize> = self.shape.iter().map(crop).collect();
        let row_length = self.shape[2];
        let layer_length = self.shape[1] * row_length;
        let mut values = Vec::new();
        for layer in self.values.chunks(layer_length).take(shape[0]) {
            for row in layer.chunks(row_length).take(shape[1]) {
                values.extend_from_slice(&row[..shape[2]]);
            }
        }
        Self {
            name: self.name,
            shape,
            values,
        }
    }

    fn repeated(mut self, times: usize) -> Self {
        self.shape[0] *= times;
        self.values = self.values.repeat(times);
        self
    }

    /// The values in the file's own type.
    fn floats(&self, kind: &'static str) -> Field {
        if is_f64(self.name) {
            self.field(kind, |value| value)
        } else {
            self.field(kind, |value| value as f32)
        }
    }

    /// Integers of the same width, scaled to just within the range that ZFP asks of them.
    fn integers(&self) -> Field {
        let magnitudes = self.values.iter().map(|value| value.abs());
        let limit = magnitudes.fold(0.0, f64::max) * 1.001;
        if is_f64(self.name) {
            self.field("integers", |value| (value / limit * 2f64.powi(62)) as i64)
        } else {
            self.field("integers", |value| (value / limit * 2f64.powi(30)) as i32)
        }
    }

    fn field<T: Scalar>(&self, kind: &'static str, convert: impl Fn(f64) -> T) -> Field {
        let values: Vec<T> = self.values.iter().copied().map(convert).collect();
        let largest = self.values.iter().copied().fold(f64::NAN, f64::max);
        let smallest = self.values.iter().copied().fold(f64::NAN, f64::min);
        Field {
            kind,
            name: self.name,
            words: bytemuck::pod_collect_to_vec(&values),
            scalar: T::TYPE,
            shape: self.shape.clone(),
            range: largest - smallest,
        }
    }
}
