//! The table of view formats, which every interface is made from.

use std::{fmt, str::FromStr};

use fieldpack_array::{DataType, NumberKind};
use fieldpack_runtime::{Error, Result, error, nearest_name};

/// A `cudaResourceViewFormat`. The driver's `CUresourceViewFormat` has the same values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ViewFormat(u8);

/// How a format keeps its texels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// One number of this type for each channel.
    Plain(DataType),
    /// In blocks of 4 × 4.
    Block {
        /// From 1 for BC1 to 7 for BC7.
        family: u8,
        /// Whether it holds negative values.
        signed: bool,
    },
}

/// Each type has three formats: of 1, 2 and 4 channels.
const PLAIN: [(DataType, &str); 8] = [
    (DataType::U8, "UnsignedChar"),
    (DataType::I8, "SignedChar"),
    (DataType::U16, "UnsignedShort"),
    (DataType::I16, "SignedShort"),
    (DataType::U32, "UnsignedInt"),
    (DataType::I32, "SignedInt"),
    (DataType::F16, "Half"),
    (DataType::F32, "Float"),
];
/// They follow, with a negative number for a signed family.
const BLOCKS: [i8; 10] = [1, 2, 3, 4, -4, 5, -5, 6, -6, 7];

impl ViewFormat {
    /// No view: the array's own format, which for a field is float.
    pub const NONE: Self = Self(0);

    /// All 35, in the order of their values.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        (0..=(3 * PLAIN.len() + BLOCKS.len()) as u8).map(Self)
    }

    /// The format that CUDA numbers so.
    pub fn from_value(value: i64) -> Result<Self> {
        let known = Self::all().find(|format| i64::from(format.0) == value);
        known.ok_or_else(|| {
            error!(
                Usage,
                "{value} is not a resource view format: they run from 0 to 34"
            )
        })
    }

    /// CUDA's number for it.
    pub fn value(self) -> u32 {
        self.0.into()
    }

    /// How it keeps its texels. [`ViewFormat::NONE`] does not say.
    pub fn storage(self) -> Option<Storage> {
        let index = usize::from(self.0.checked_sub(1)?);
        Some(
            match index
                .checked_sub(3 * PLAIN.len())
                .map(|block| BLOCKS[block])
            {
                Some(family) => Storage::Block {
                    family: family.unsigned_abs(),
                    signed: family < 0,
                },
                None => Storage::Plain(PLAIN[index / 3].0),
            },
        )
    }

    /// The channels that a fetch returns.
    pub fn channels(self) -> Option<usize> {
        Some(match self.storage()? {
            Storage::Plain(_) => 1 << ((self.0 - 1) % 3),
            Storage::Block { family, .. } => [4, 4, 4, 1, 2, 3, 4][usize::from(family) - 1],
        })
    }

    /// The CUDA array that it is a view of: the type, and the channels, of a texel or a block.
    pub fn array(self) -> Option<(DataType, usize)> {
        Some(match self.storage()? {
            Storage::Plain(data_type) => (data_type, self.channels()?),
            Storage::Block { family: 1 | 4, .. } => (DataType::U32, 2),
            Storage::Block { .. } => (DataType::U32, 4),
        })
    }

    /// Its name in CUDA's runtime, such as `cudaResViewFormatHalf4`.
    pub fn name(self) -> String {
        let own = match (self.storage(), self.channels()) {
            (Some(Storage::Plain(_)), Some(channels)) => {
                format!("{}{channels}", PLAIN[usize::from(self.0 - 1) / 3].1)
            }
            (Some(Storage::Block { family, signed }), _) => {
                let (sign, half) = (
                    if signed { "Signed" } else { "Unsigned" },
                    if family == 6 { "H" } else { "" },
                );
                format!("{sign}BlockCompressed{family}{half}")
            }
            _ => "None".into(),
        };
        format!("cudaResViewFormat{own}")
    }

    /// Its row of the table.
    pub fn to_json(self) -> serde_json::Value {
        let array = self.array();
        serde_json::json!({
            "name": self.name(),
            "value": self.0,
            "short_name": self.to_string(),
            "channels": self.channels(),
            "element": self.storage().map(|storage| storage.element().name()),
            "block_size": self.storage().map(Storage::block_size),
            "block_bytes": array.map(|(data_type, channels)| data_type.size() * channels),
            "array_element": array.map(|array| array.0.name()),
            "array_channels": array.map(|array| array.1),
        })
    }
}

impl Storage {
    /// The texels along the side of a block, or 1.
    pub fn block_size(self) -> usize {
        if matches!(self, Self::Plain(_)) { 1 } else { 4 }
    }

    /// The type of a channel, once any block is decoded.
    pub fn element(self) -> DataType {
        match self {
            Self::Plain(data_type) => data_type,
            Self::Block { family: 6, .. } => DataType::F16,
            Self::Block { signed, .. } => {
                if signed {
                    DataType::I8
                } else {
                    DataType::U8
                }
            }
        }
    }

    /// The integer that a normalised read turns into 1, for the types that have such reads.
    pub fn unit(self) -> Option<f64> {
        let (element, bits) = (self.element(), 8 * self.element().size() as i32);
        (!element.is_float() && bits < 32)
            .then(|| 2f64.powi(bits - i32::from(element.kind() == NumberKind::Signed)) - 1.0)
    }
}

/// Its short name, such as `f16x4` or `bc6h-signed`.
impl fmt::Display for ViewFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.storage(), self.channels()) {
            (Some(Storage::Plain(own)), Some(channels)) => {
                let vector = if channels > 1 {
                    format!("x{channels}")
                } else {
                    String::new()
                };
                write!(f, "{}{}{vector}", own.kind().letter(), 8 * own.size())
            }
            (Some(Storage::Block { family, signed }), _) => {
                write!(
                    f,
                    "bc{family}{}{}",
                    if family == 6 { "h" } else { "" },
                    if signed { "-signed" } else { "" }
                )
            }
            _ => f.write_str("none"),
        }
    }
}

impl FromStr for ViewFormat {
    type Err = Error;

    /// By either name, in any case.
    fn from_str(name: &str) -> Result<Self> {
        let names = |format: &Self| [format.to_string(), format.name()];
        let short = name.strip_suffix("x1").unwrap_or(name);
        Self::all()
            .find(|format| {
                names(format)
                    .iter()
                    .any(|own| own.eq_ignore_ascii_case(short))
            })
            .ok_or_else(|| {
                let all: Vec<String> = Self::all().flat_map(|format| names(&format)).collect();
                error!(
                    Usage,
                    "{}",
                    nearest_name("format", name, all.iter().map(String::as_str))
                )
            })
    }
}
