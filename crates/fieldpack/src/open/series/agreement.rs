//! Makes the steps of a series agree on what their numbers stand for.
//!
//! An array has one scale, one fill value and one unit, but each input has its own. Where the
//! inputs differ in scale or fill value, every step is *decoded* to physical values, with NaN where
//! they are missing. Where they count time from different dates, it is converted to count from one.
//! Any other difference in units is a *conflict*, which makes that variable unreadable.

use std::collections::{BTreeMap, HashMap};

use fieldpack_array::{DataType, NumberKind};
use fieldpack_dataset::{Calendar, Dataset, Field, Meaning, TimeConversion, TimeUnits, ValidRange};
use fieldpack_runtime::{Error, Result, bail, error};

/// One way in which inputs store a variable.
struct Variant {
    meaning: Meaning,
    data_type: DataType,
    /// The first input that stores it so.
    input: String,
}

impl Variant {
    /// The attribute by which a stored value stands for something else in `other`, if there is one.
    fn differing_attribute(&self, other: &Self) -> Option<&'static str> {
        let packing = self.meaning.packing;
        let other_packing = other.meaning.packing;
        if packing.scale != other_packing.scale {
            Some("scale_factor")
        } else if packing.offset != other_packing.offset {
            Some("add_offset")
        } else if packing.is_unsigned != other_packing.is_unsigned {
            Some("_Unsigned")
        } else if self.meaning.missing_values() != other.meaning.missing_values() {
            Some("_FillValue or missing_value")
        } else {
            None
        }
    }

    fn is_like(&self, other: &Self) -> bool {
        self.differing_attribute(other).is_none()
            && self.meaning.units == other.meaning.units
            && self.meaning.calendar == other.meaning.calendar
    }

    /// Whether both count in one calendar, which may go by several names.
    fn has_calendar_of(&self, other: &Self) -> bool {
        let name = self.meaning.calendar.as_deref();
        let other_name = other.meaning.calendar.as_deref();
        match Calendar::named(name) {
            Some(calendar) => Calendar::named(other_name) == Some(calendar),
            None => name == other_name,
        }
    }
}

/// The ways in which the inputs store each variable.
#[derive(Default)]
pub(super) struct Variants {
    by_variable: BTreeMap<String, Vec<Variant>>,
}

impl Variants {
    pub(super) fn add(&mut self, step: &Dataset) {
        for field in &step.fields {
            let variant = Variant {
                meaning: field.meaning.clone(),
                data_type: field.data_type(),
                input: step.name.clone(),
            };
            let known = self.by_variable.entry(field.name.clone()).or_default();
            // Where each input has a scale or a date of its own, searching all would be quadratic.
            if !known.last().is_some_and(|last| last.is_like(&variant)) {
                known.push(variant);
            }
        }
    }
}

/// The times as `f64`. A valid range would be in the old units, so it is dropped.
fn convert_times(conversion: TimeConversion, times: &Field) -> Result<Field> {
    let decoded = times.decoded(DataType::F64, ValidRange::ALL)?;
    let mut converted = decoded.rescaled(conversion.scale, conversion.offset)?;
    for name in ValidRange::ATTRIBUTES {
        converted = converted.without_attr(name);
    }
    Ok(converted)
}

/// What is done to each step so that they agree.
#[derive(Clone, Default)]
pub(super) struct Agreement {
    /// The variables that are decoded, and to which type.
    decoded_types: HashMap<String, DataType>,
    /// The time variables that are converted, and to which units.
    time_units: HashMap<String, TimeUnits>,
    /// The variables that cannot be made to agree, and why.
    pub conflicts: BTreeMap<String, Error>,
    pub warnings: Vec<String>,
}

impl Agreement {
    pub(super) fn between(variants: &Variants) -> Self {
        let mut agreement = Self::default();
        for (name, variants) in &variants.by_variable {
            if let Err(cause) = agreement.settle(name, variants) {
                agreement.conflicts.insert(name.clone(), cause);
            }
        }
        agreement
    }

    /// Decides what is done to the variable `name`. An error is a conflict.
    fn settle(&mut self, name: &str, variants: &[Variant]) -> Result<()> {
        expect_one_calendar(name, variants)?;
        if let Some(units) = units_to_convert_to(name, variants)? {
            // Converting also decodes, so no other difference matters.
            self.time_units.insert(name.into(), units);
            return Ok(());
        }

        let first = &variants[0];
        for other in variants {
            let Some(attribute) = first.differing_attribute(other) else {
                continue;
            };
            let Some(data_type) = decoded_type(variants) else {
                bail!(
                    Unsupported,
                    "{}: {name} has another {attribute} than in {}, and {} has no exact form as a \
                     float",
                    other.input,
                    first.input,
                    first.data_type
                );
            };
            self.decoded_types.insert(name.into(), data_type);
            self.warnings.push(format!(
                "{name}: its {attribute} differs between the files, so the series has its physical \
                 values, as {data_type} with NaN where they are missing"
            ));
            break;
        }
        Ok(())
    }

    /// Whether each step stays as its input has it.
    pub(super) fn changes_nothing(&self) -> bool {
        self.decoded_types.is_empty() && self.time_units.is_empty()
    }

    /// The units of the time variable `name` in the whole series, if the inputs differ in them.
    pub(super) fn common_time_units(&self, name: &str) -> Option<String> {
        self.time_units.get(name).map(TimeUnits::to_string)
    }

    /// How to convert the time variable `name` from an input where it has this `meaning`, if it
    /// must be converted.
    pub(super) fn time_conversion(&self, name: &str, meaning: &Meaning) -> Option<TimeConversion> {
        Some(time_units(meaning)?.conversion_to(self.time_units.get(name)?))
    }

    /// Decodes and converts the variables of one step.
    pub(super) fn apply(&self, mut step: Dataset) -> Result<Dataset> {
        let edge_conversions = self.edge_conversions(&step);
        for field in &mut step.fields {
            if let Some(units) = self.common_time_units(&field.name) {
                let conversion = self
                    .time_conversion(&field.name, &field.meaning)
                    .unwrap_or(TimeConversion::IDENTITY);
                *field = convert_times(conversion, field)?.with_attr("units", units);
            } else if let Some(&conversion) = edge_conversions.get(&field.name)
                && field.units().is_none()
            {
                *field = convert_times(conversion, field)?;
            } else if let Some(&data_type) = self.decoded_types.get(&field.name) {
                *field = field.decoded(data_type, ValidRange::ALL)?;
            }
        }
        Ok(step)
    }

    /// The conversions of the variables that hold the edges of a time's cells, by their names.
    /// Edges are in their time's units, and need not say so.
    fn edge_conversions(&self, step: &Dataset) -> HashMap<String, TimeConversion> {
        let mut conversions = HashMap::new();
        for field in &step.fields {
            if let Some(edges) = &field.meaning.cell_bounds
                && let Some(conversion) = self.time_conversion(&field.name, &field.meaning)
            {
                let path_of_edges = match field.name.rsplit_once('/') {
                    Some((group, _)) => format!("{group}/{edges}"),
                    None => edges.clone(),
                };
                conversions.insert(path_of_edges, conversion);
            }
        }
        conversions
    }
}

/// `None` unless the units are of the form "days since 2000-01-01", in a known calendar.
fn time_units(meaning: &Meaning) -> Option<TimeUnits> {
    let calendar = Calendar::named(meaning.calendar.as_deref())?;
    TimeUnits::parse(meaning.units.as_deref()?, calendar)
}

fn expect_one_calendar(name: &str, variants: &[Variant]) -> Result<()> {
    let first = &variants[0];
    let Some(other) = variants.iter().find(|other| !other.has_calendar_of(first)) else {
        return Ok(());
    };
    let calendar = first.meaning.calendar.as_deref().unwrap_or("standard");
    let other_calendar = other.meaning.calendar.as_deref().unwrap_or("standard");
    Err(error!(
        Damaged,
        "{}: {name} has the calendar {other_calendar:?}, but {calendar:?} in {}",
        other.input,
        first.input
    ))
}

/// `None` if all `variants` that state units state the same. Otherwise all must be dates.
fn units_to_convert_to(name: &str, variants: &[Variant]) -> Result<Option<TimeUnits>> {
    let mut with_units = variants
        .iter()
        .filter_map(|variant| Some((&variant.input, variant.meaning.units.as_deref()?)));
    let Some((input, units)) = with_units.next() else {
        return Ok(None);
    };
    let Some((other_input, other_units)) = with_units.find(|&(_, other)| other != units) else {
        return Ok(None);
    };

    let all_units: Option<Vec<TimeUnits>> = variants
        .iter()
        .map(|variant| time_units(&variant.meaning))
        .collect();
    match all_units.as_deref().and_then(TimeUnits::common_to) {
        Some(common) => Ok(Some(common)),
        None => bail!(
            Damaged,
            "{other_input}: {name} has the units {other_units:?}, but {units:?} in {input}"
        ),
    }
}

/// The narrowest float that loses nothing of the physical values, if there is one.
fn decoded_type(variants: &[Variant]) -> Option<DataType> {
    let stored = variants[0].data_type;
    let is_scaled = variants
        .iter()
        .any(|variant| variant.meaning.packing.is_scaled());
    match stored.kind() {
        NumberKind::Float if is_scaled => Some(DataType::F64),
        NumberKind::Float => Some(stored),
        NumberKind::Signed | NumberKind::Unsigned => match stored.size() {
            1 | 2 if !is_scaled => Some(DataType::F32),
            1 | 2 | 4 => Some(DataType::F64),
            _ => None,
        },
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use fieldpack_array::{Array, Element};

    use super::*;

    fn variable<T: Element>(name: &str, values: &[T]) -> Field {
        Field::from_array(name, Array::vector(values))
    }

    /// The agreement between two inputs, `a` and `b`, which have these variables.
    fn agreement_between(in_a: &Field, in_b: &Field) -> Agreement {
        let mut variants = Variants::default();
        variants.add(&Dataset::of("a", "test", in_a.clone()));
        variants.add(&Dataset::of("b", "test", in_b.clone()));
        Agreement::between(&variants)
    }

    fn applied(agreement: &Agreement, field: &Field) -> Array {
        let step = agreement.apply(Dataset::of("step", "test", field.clone()));
        step.unwrap().fields[0].read_all().unwrap()
    }

    #[test]
    fn different_scales_are_decoded() {
        let halves = variable("v", &[4i16]).with_attr("scale_factor", 0.5);
        let quarters = variable("v", &[4i16]).with_attr("scale_factor", 0.25);
        let agreement = agreement_between(&halves, &quarters);
        assert_eq!(applied(&agreement, &halves).values::<f64>(), [2.0]);
        assert_eq!(applied(&agreement, &quarters).values::<f64>(), [1.0]);
        assert_eq!(agreement.warnings.len(), 1);
        assert!(agreement_between(&halves, &halves).changes_nothing());
    }

    #[test]
    fn each_step_keeps_its_own_fill_value() {
        let first = variable("v", &[-1i16, -2]).with_attr("_FillValue", -1);
        let second = variable("v", &[-1i16, -2]).with_attr("_FillValue", -2);
        let decoded = applied(&agreement_between(&first, &second), &second);
        assert_eq!(decoded.values::<f32>()[0], -1.0);
        assert!(decoded.values::<f32>()[1].is_nan());
    }

    #[test]
    fn dates_and_their_edges_count_from_the_earliest_epoch() {
        let first = variable("g/time", &[0i32]).with_attr("units", "hours since 2000-01-01");
        let second = variable("g/time", &[1i32])
            .with_attr("units", "days since 2000-01-03")
            .with_attr("bounds", "edges");
        let agreement = agreement_between(&first, &second);

        let mut step = Dataset::of("b", "test", second);
        step.fields.push(variable("g/edges", &[0.5, 1.5]));
        let step = agreement.apply(step).unwrap();
        let values = |name| step.field(name).unwrap().read_all().unwrap().to_f64();
        assert_eq!(step.fields[0].units(), Some("hours since 2000-01-01"));
        assert_eq!(values("g/time"), [72.0]);
        assert_eq!(values("g/edges"), [60.0, 84.0]);
    }

    #[test]
    fn what_cannot_be_converted_is_a_conflict() {
        let conflict = |attribute: &str, in_a: serde_json::Value, in_b: serde_json::Value| {
            let in_a = variable("v", &[1i64]).with_attr(attribute, in_a);
            let in_b = variable("v", &[1i64]).with_attr(attribute, in_b);
            let conflicts = agreement_between(&in_a, &in_b).conflicts;
            conflicts.get("v").map(Error::to_string)
        };
        assert_eq!(
            conflict("units", "K".into(), "C".into()).unwrap(),
            r#"b: v has the units "C", but "K" in a"#
        );
        assert_eq!(
            conflict("calendar", "noleap".into(), "360_day".into()).unwrap(),
            r#"b: v has the calendar "360_day", but "noleap" in a"#
        );
        assert_eq!(
            conflict("calendar", "noleap".into(), "365_day".into()),
            None
        );
        assert_eq!(
            conflict("add_offset", 1.into(), 2.into()).unwrap(),
            "b: v has another add_offset than in a, and int64 has no exact form as a float"
        );
    }
}
