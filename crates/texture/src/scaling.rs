//! From a field's values to what a format can hold, and back.

use bytemuck::{Pod, Zeroable};
use fieldpack_array::DataType;
use fieldpack_dataset::{
    Field, ValidRange,
    markers::{Extremes, Ordinary, Survey},
};
use fieldpack_runtime::{Result, ensure};

use crate::{Plan, Storage};

const MOST_MARKERS: usize = 12;
/// Below this, halves are evenly spaced. BC6H interpolates their bits, so only here is it linear
/// across zero: over a wider range, a block that changes sign would have nothing near its middle.
const LINEAR_HALVES: f64 = 2047.0 / (1 << 24) as f64;

/// `value = fetched × scale + offset`, or ten to that power. It is also passed to the kernels.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Scaling {
    /// For each component, where integers are fetched normalised if they can be.
    pub scale: [f64; 4],
    /// For each component.
    pub offset: [f64; 4],
    /// NaN where there is none.
    markers: [f64; MOST_MARKERS],
    /// The field's own scale and offset.
    packing: [f64; 2],
    log: u64,
}

/// What a pass over the values found, as the field stores them.
#[derive(Clone, Copy, Debug)]
pub struct Ranges {
    /// The least and the greatest of each component, the wrong way round if it has none.
    pub extremes: [[f64; 2]; 4],
    /// The values that are missing.
    pub missing: u64,
}

impl Default for Ranges {
    fn default() -> Self {
        Self {
            extremes: [[f64::INFINITY, f64::NEG_INFINITY]; 4],
            missing: 0,
        }
    }
}

impl Scaling {
    /// `field`, decoded beforehand if its meaning has more than a scale, an offset and markers.
    pub(crate) fn readable(field: &Field) -> Result<Field> {
        let meaning = &field.meaning;
        if meaning.packing.is_unsigned || meaning.valid_range != ValidRange::ALL {
            field.masked()
        } else {
            Ok(field.clone())
        }
    }

    /// Fits the field's ordinary values. `survey` finds their ranges under a scaling's markers.
    pub fn fit(
        field: &Field,
        plan: &Plan,
        log: bool,
        mut survey: impl FnMut(&Self) -> Result<Ranges>,
    ) -> Result<(Self, Ranges)> {
        let has_floats = field.data_type().is_float();
        let field = Self::readable(field)?;
        let declared = Ordinary::declared(&field, &[]).markers;
        let mut without = |undeclared: &[f64]| {
            let markers = [&declared, undeclared].concat();
            ensure!(
                markers.len() <= MOST_MARKERS,
                Unsupported,
                "{} has more than {MOST_MARKERS} fill values",
                field.name
            );
            let scaling = Self {
                scale: [1.0; 4],
                offset: [0.0; 4],
                markers: std::array::from_fn(|at| markers.get(at).copied().unwrap_or(f64::NAN)),
                packing: [field.meaning.packing.scale, field.meaning.packing.offset],
                log: log.into(),
            };
            Ok((scaling, survey(&scaling)?))
        };

        let (mut scaling, mut ranges) = without(&[])?;
        if has_floats {
            let found = Survey::gather(|excluded| {
                let ranges = if excluded.is_empty() {
                    ranges
                } else {
                    without(excluded)?.1
                };
                let ends = ranges.extremes.into_iter().flatten();
                Ok(Extremes::of(ends.filter(|end| end.is_finite())))
            })?;
            if !found.markers().is_empty() {
                (scaling, ranges) = without(&found.markers())?;
            }
        }
        for (component, extremes) in ranges.extremes.iter().enumerate() {
            if let [Some(a), Some(b)] = extremes.map(|value| scaling.physical(value)) {
                let [low, high] = [a.min(b), a.max(b)].map(|value| scaling.stretched(value));
                (scaling.scale[component], scaling.offset[component]) = onto(plan, low, high, log);
                let fits = scaling.scale[component].is_finite() && scaling.scale[component] > 0.0;
                ensure!(
                    fits,
                    Unsupported,
                    "{} has values from {low:e} to {high:e}, which cannot be scaled",
                    field.name
                );
            }
        }
        Ok((scaling, ranges))
    }

    /// Whether the logarithm is stored.
    pub fn is_log(&self) -> bool {
        self.log != 0
    }

    /// What a stored value stands for, unless it is missing.
    #[inline]
    pub(crate) fn physical(&self, stored: f64) -> Option<f64> {
        let value = stored * self.packing[0] + self.packing[1];
        let is_marker = self
            .markers
            .iter()
            .take_while(|marker| !marker.is_nan())
            .any(|&marker| marker == stored);
        (value.is_finite() && !is_marker && (self.log == 0 || value > 0.0)).then_some(value)
    }

    #[inline]
    fn stretched(&self, value: f64) -> f64 {
        if self.is_log() { value.log10() } else { value }
    }

    /// What a fetch should return for a value.
    #[inline]
    pub(crate) fn fetched(&self, component: usize, value: f64) -> f64 {
        (self.stretched(value) - self.offset[component]) / self.scale[component]
    }

    /// The value that a fetch stands for.
    #[inline]
    pub fn restore(&self, component: usize, fetched: f64) -> f64 {
        let value = fetched * self.scale[component] + self.offset[component];
        if self.is_log() {
            10f64.powf(value)
        } else {
            value
        }
    }
}

/// The scale and the offset that put values from `low` to `high` onto a format's range.
fn onto(plan: &Plan, low: f64, high: f64, log: bool) -> (f64, f64) {
    let (element, largest) = (plan.storage.element(), high.max(-low));
    let (bottom, top) = match (plan.storage, element) {
        (_, DataType::F32) if (1e-30..1e38).contains(&largest) => return (1.0, 0.0),
        (
            Storage::Block {
                family: 6,
                signed: true,
            },
            _,
        ) => (-LINEAR_HALVES, LINEAR_HALVES),
        // Within one power of two, too, halves are evenly spaced.
        (Storage::Block { family: 6, .. }, _) => (1.0, 2.0),
        (_, DataType::U32) => (0.0, u32::MAX.into()),
        (_, DataType::I32) => (-f64::from(i32::MAX), i32::MAX.into()),
        (_, DataType::U8 | DataType::U16) => (0.0, 1.0),
        _ => (-1.0, 1.0),
    };
    let unit = plan.storage.unit().unwrap_or(1.0);
    if plan.categorical && !log && !element.is_float() && high - low <= (top - bottom) * unit {
        // One step for each label, which is the label itself where that fits.
        return (
            unit,
            if low >= bottom * unit && high <= top * unit {
                0.0
            } else {
                low - bottom * unit
            },
        );
    }
    if plan.categorical
        && !log
        && plan.storage == Storage::Plain(DataType::F16)
        && largest <= 2048.0
    {
        return (1.0, 0.0);
    }
    // A field of one value must not show a block's rounding, so its scale is next to nothing.
    if low == high {
        return (f64::MIN_POSITIVE, low);
    }
    // A signed format keeps zero, and with it every sign.
    if bottom < 0.0 && low < 0.0 && high > 0.0 {
        return (largest / top, 0.0);
    }
    let scale = (high - low) / (top - bottom);
    (scale, low - bottom * scale)
}
