//! NumPy's dates and durations, which are read as `int64` with the attributes of the CF conventions.
//!
//! Both are counts of *ticks*, such as of 15 minutes, and a date counts from 1970. CF has no such
//! multiples, no weeks and no months of the calendar, so those counts are converted as they are read.

use std::sync::Arc;

use fieldpack_array::DataType;
use fieldpack_dataset::{Attributes, Calendar};
use fieldpack_runtime::{Result, bail, error};
use serde_json::{Value, json};

use super::{array::ArrayMetadata, fill_attribute::FILL_VALUE};
use crate::{
    codec::interface::Filter,
    json::{Extension, member},
};

/// NumPy's "not a time".
const NAT: i64 = i64::MIN;
/// The unit of a type that has none.
const GENERIC: &str = "generic";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Date,
    Duration,
}

/// How many of which of CF's units make a tick.
#[derive(Clone, Copy, Debug)]
struct Tick {
    count: u32,
    unit: &'static str,
}

/// A `datetime64` or a `timedelta64`.
#[derive(Clone, Copy, Debug)]
pub(super) struct TimeType {
    kind: Kind,
    /// `None` for the generic unit.
    tick: Option<Tick>,
}

impl TimeType {
    /// The type in a `.zarray`, such as `<M8[15m]`, if it is one of time.
    pub(super) fn of_v2(node: &Value) -> Result<Option<Self>> {
        let code = node["dtype"].as_str().unwrap_or_default();
        let (kind, tick) = match code.trim_start_matches(['<', '>']).split_at_checked(2) {
            Some(("M8", tick)) => (Kind::Date, tick),
            Some(("m8", tick)) => (Kind::Duration, tick),
            _ => return Ok(None),
        };
        let tick = tick.trim_matches(['[', ']']);
        let unit = tick.trim_start_matches(|letter: char| letter.is_ascii_digit());
        let count = match &tick[..tick.len() - unit.len()] {
            "" => Ok(1),
            digits => digits.parse(),
        };
        let count =
            count.map_err(|_| error!(Unsupported, "the data type {code:?} is not supported"))?;
        let unit = if unit.is_empty() { GENERIC } else { unit };
        Self::new(kind, count, unit).map(Some)
    }

    /// The type in a `zarr.json`, if it is one of time.
    pub(super) fn of_v3(node: &Value) -> Result<Option<Self>> {
        let data_type = Extension::of(&node["data_type"]);
        let kind = match data_type.name {
            "numpy.datetime64" => Kind::Date,
            "numpy.timedelta64" => Kind::Duration,
            _ => return Ok(None),
        };
        let count = member(data_type.configuration, "scale_factor")?;
        let unit: String = member(data_type.configuration, "unit")?;
        Self::new(kind, count, &unit).map(Some)
    }

    fn new(kind: Kind, count: u32, numpy_unit: &str) -> Result<Self> {
        let (multiple, unit) = match numpy_unit {
            GENERIC => return Ok(Self { kind, tick: None }),
            "Y" if kind == Kind::Date => (12, "months"),
            "Y" => (1, "years"),
            "M" => (1, "months"),
            "W" => (7, "days"),
            "D" => (1, "days"),
            "h" => (1, "hours"),
            "m" => (1, "minutes"),
            "s" => (1, "seconds"),
            "ms" => (1, "milliseconds"),
            "us" | "μs" => (1, "microseconds"),
            "ns" => (1, "nanoseconds"),
            "ps" => (1, "picoseconds"),
            "fs" => (1, "femtoseconds"),
            "as" => (1, "attoseconds"),
            _ => bail!(
                Unsupported,
                "the unit of time {numpy_unit:?} is not supported"
            ),
        };
        let Some(count @ 1..) = count.checked_mul(multiple) else {
            bail!(
                Unsupported,
                "times in steps of {count} {numpy_unit} are not supported"
            );
        };
        let tick = Some(Tick { count, unit });
        Ok(Self { kind, tick })
    }

    /// The metadata of an array of this type, in either version, with its counts as `int64`.
    pub(super) fn with_integers(node: &Value) -> Value {
        let mut node = node.clone();
        if let Some(code) = node["dtype"].as_str() {
            node["dtype"] = if code.starts_with('>') { ">i8" } else { "<i8" }.into();
        }
        if node.get("data_type").is_some() {
            node["data_type"] = "int64".into();
        }
        if node["fill_value"] == "NaT" {
            node["fill_value"] = NAT.into();
        }
        node
    }

    /// Makes the array of counts one of times, in units that CF has.
    pub(super) fn describe(self, mut array: ArrayMetadata) -> Result<ArrayMetadata> {
        array.attrs.insert(FILL_VALUE.into(), NAT.into());
        let Some(tick) = self.tick else {
            return Ok(array);
        };
        let conversion = Conversion {
            multiple: tick.count,
            months_to_days: self.kind == Kind::Date && tick.unit == "months",
        };
        if conversion.multiple != 1 || conversion.months_to_days {
            let fill = conversion.convert(bytemuck::pod_read_unaligned(&array.fill))?;
            array.fill = fill.to_le_bytes().into();
            array.chain.convert_decoded(Arc::new(conversion));
        }
        match self.kind {
            Kind::Date => describe_dates(&mut array.attrs, tick.unit),
            Kind::Duration => describe_durations(&mut array.attrs, tick.unit),
        }
        Ok(array)
    }
}

fn describe_dates(attrs: &mut Attributes, unit: &str) {
    let units = match unit {
        "months" => "days since 1970-01-01".into(),
        // xarray has no such units, and would refuse the whole store if they had the usual word.
        // This one means the same to UDUNITS, which CF follows.
        "picoseconds" | "femtoseconds" | "attoseconds" => format!("{unit} after 1970-01-01"),
        _ => format!("{unit} since 1970-01-01"),
    };
    replace(attrs, "units", &units);
    replace(attrs, "calendar", "proleptic_gregorian");
}

fn describe_durations(attrs: &mut Attributes, unit: &str) {
    replace(attrs, "units", unit);
    // xarray tells a duration from any other number of seconds by this attribute.
    let resolution = match unit {
        "days" | "hours" | "minutes" | "seconds" => "s",
        "milliseconds" => "ms",
        "microseconds" => "us",
        "nanoseconds" => "ns",
        _ => return,
    };
    replace(attrs, "dtype", &format!("timedelta64[{resolution}]"));
}

/// Sets an attribute. If the user had given it another value, that is kept as `original_NAME`.
fn replace(attrs: &mut Attributes, name: &str, value: &str) {
    if let Some(original) = attrs.insert(name.into(), value.into())
        && original != value
    {
        attrs.insert(format!("original_{name}"), original);
    }
}

/// Turns counts of ticks into counts of one of CF's units.
#[derive(Debug)]
struct Conversion {
    multiple: u32,
    /// Whether the multiples are months since 1970, which then become days.
    months_to_days: bool,
}

impl Conversion {
    fn convert(&self, ticks: i64) -> Result<i64> {
        if ticks == NAT {
            return Ok(NAT);
        }
        let mut count = i128::from(ticks) * i128::from(self.multiple);
        if self.months_to_days {
            count = Calendar::Proleptic.days_to_month_since_1970(count);
        }
        match i64::try_from(count) {
            Ok(count) if count != NAT => Ok(count),
            _ => bail!(
                Unsupported,
                "the time {ticks} is too large for int64 in CF's units"
            ),
        }
    }
}

impl Filter for Conversion {
    /// No metadata has this. It is shown among an array's codecs, and tells its chunks from others.
    fn to_json(&self) -> Value {
        json!({"name": "time units", "configuration": {
            "multiple": self.multiple,
            "months_to_days": self.months_to_days,
        }})
    }

    fn encoded_type(&self) -> DataType {
        DataType::I64
    }

    fn decode(&self, encoded: &[u8], decoded: &mut [u8]) -> Result<()> {
        let counts: &mut [i64] = bytemuck::cast_slice_mut(decoded);
        for (count, &ticks) in counts.iter_mut().zip(bytemuck::cast_slice(encoded)) {
            *count = self.convert(ticks)?;
        }
        Ok(())
    }
}
