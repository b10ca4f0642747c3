//! Makes several inputs agree on what their numbers stand for.
//!
//! An array has one scale, one fill value and one unit, but each input has its own. Where the
//! inputs differ in scale or fill value, all are *decoded* to physical values, with NaN where they
//! are missing. So are integers that some input lacks, if they have no fill value. Where inputs count
//! time from different dates, it is converted to count from one. Any other difference in units, type
//! or shape is a *conflict*, which makes that variable unreadable.

#[cfg(test)]
mod tests;
mod variants;

use std::collections::{BTreeMap, HashMap, HashSet};

use fieldpack_array::{DataType, NumberKind};
use fieldpack_dataset::{
    Calendar, Dataset, Field, Meaning, Packing, Role, TimeConversion, TimeUnits, ValidRange,
};
use fieldpack_runtime::{Error, Result, bail, error};

use self::variants::{Variable, Variant};
pub(super) use self::variants::{Variants, is_same_calendar};

/// The times as `f64`. A valid range would be in the old units, so it is dropped.
fn convert_times(conversion: TimeConversion, times: &Field) -> Result<Field> {
    let decoded = times.decoded(DataType::F64, ValidRange::ALL)?;
    let mut converted = decoded.rescaled(conversion.scale, conversion.offset)?;
    for name in ValidRange::ATTRIBUTES {
        converted = converted.without_attr(name);
    }
    Ok(converted)
}

/// What is done to each input so that they agree.
#[derive(Clone, Default)]
pub(super) struct Agreement {
    /// The variables that are decoded, and to which type.
    decoded_types: HashMap<String, DataType>,
    /// The time variables that are converted, and to which units.
    time_units: HashMap<String, TimeUnits>,
    /// The room that strings get, where their longest differs between the inputs.
    string_widths: HashMap<String, usize>,
    /// The variables whose valid range is not the same in all inputs.
    pub changing_ranges: HashSet<String>,
    /// Those of them whose invalid values become NaN. The steps of a series keep their own ranges
    /// instead, but files that are joined have one set of attributes.
    masked: HashSet<String>,
    is_join: bool,
    /// The variables that cannot be made to agree, and why.
    pub conflicts: BTreeMap<String, Error>,
    pub warnings: Vec<String>,
}

impl Agreement {
    pub(super) fn between(variants: &Variants) -> Self {
        let mut edges = HashSet::new();
        for (name, variable) in &variants.by_name {
            edges.extend(name_of_edges(name, &variable.variants[0].meaning));
        }
        let mut agreement = Self {
            is_join: variants.is_join(),
            ..Self::default()
        };
        for (name, variable) in &variants.by_name {
            if let Err(cause) = agreement.settle(name, variable, edges.contains(name)) {
                agreement.conflicts.insert(name.clone(), cause);
            }
        }
        agreement
    }

    /// Decides what is done to the variable `name`. An error is a conflict.
    fn settle(&mut self, name: &str, variable: &Variable, is_edges: bool) -> Result<()> {
        let variants = &variable.variants[..];
        let first = &variants[0];
        if let Some(width) = common_string_width(variants) {
            self.string_widths.insert(name.into(), width);
            return Ok(());
        }
        if let Some(other) = variants.iter().find(|other| other.shape != first.shape) {
            return Err(other_form(name, other, first));
        }
        expect_one_calendar(name, variants)?;
        if let Some(units) = units_to_convert_to(name, variants)? {
            // Converting also decodes, so no other difference matters.
            self.time_units.insert(name.into(), units);
            return Ok(());
        }
        let has_other_range =
            |other: &Variant| other.meaning.valid_range != first.meaning.valid_range;
        if variants.iter().any(has_other_range) {
            self.changing_ranges.insert(name.into());
            if self.is_join && variants.iter().all(is_measurement) {
                self.masked.insert(name.into());
            }
        }

        let difference = variants.iter().find_map(|other| {
            let attribute = first.differing_attribute(other)?;
            Some((attribute, &other.input))
        });
        if let Some((attribute, other_input)) = difference {
            let cause = format!(
                "{other_input}: {name} has another {attribute} than in {}",
                first.input
            );
            let data_type = self.decode(name, variants, &cause)?;
            self.warnings.push(format!(
                "{name}: its {attribute} differs between the files, so the series has its physical \
                 values, as {data_type} with NaN where they are missing"
            ));
        } else if let Some(other) = variants
            .iter()
            .find(|other| other.data_type != first.data_type)
        {
            // A store that has decoded a variable, or converted its times, has it in another type.
            let was_decoded = |variant: &Variant| variant.meaning.role == Role::Decoded;
            let mismatch = other_form(name, other, first);
            if !is_edges && !variants.iter().any(was_decoded) {
                return Err(mismatch);
            }
            if is_edges {
                self.decoded_types.insert(name.into(), DataType::F64);
            } else {
                self.decode(name, variants, &mismatch.to_string())?;
            }
        } else if self.masked.contains(name) {
            self.decode(name, variants, &format!("{name} has several valid ranges"))?;
        } else if let Some(lacking_input) = &variable.lacking_input
            && !first.can_be_missing
        {
            let cause = format!(
                "{lacking_input}: it lacks {name}, which {} has",
                first.input
            );
            let data_type = self.decode(name, variants, &cause)?;
            self.warnings.push(format!(
                "{name}: {lacking_input} lacks it, so the series has it as {data_type}, with NaN there"
            ));
        }
        Ok(())
    }

    /// Notes that the variable `name` is to be decoded because of `cause`, and returns to what.
    fn decode(&mut self, name: &str, variants: &[Variant], cause: &str) -> Result<DataType> {
        let mut widest = DataType::F16;
        for variant in variants {
            let Some(data_type) = decoded_type(variant) else {
                let stored_type = variant.data_type;
                bail!(
                    Unsupported,
                    "{cause}, and {stored_type} has no exact form as a float"
                );
            };
            if data_type.size() > widest.size() {
                widest = data_type;
            }
        }
        self.decoded_types.insert(name.into(), widest);
        Ok(widest)
    }

    /// Whether each step stays as its input has it.
    pub(super) fn changes_nothing(&self) -> bool {
        self.decoded_types.is_empty() && self.time_units.is_empty() && self.string_widths.is_empty()
    }

    /// How to convert the time variable `name` from an input where it has this `meaning`, if it
    /// must be converted.
    fn time_conversion(&self, name: &str, meaning: &Meaning) -> Option<TimeConversion> {
        Some(time_units(meaning)?.conversion_to(self.time_units.get(name)?))
    }

    /// Decodes and converts the variables of one input.
    pub(super) fn apply(&self, mut input: Dataset) -> Result<Dataset> {
        let edge_conversions = self.edge_conversions(&input);
        for field in &mut input.fields {
            *field = match self.change_of(field, &edge_conversions) {
                None => continue,
                Some(Change::Widen(width)) => field.widened(width)?,
                Some(Change::Decode(data_type, kept)) => field.decoded(data_type, kept)?,
                Some(Change::ConvertEdges(conversion)) => convert_times(conversion, field)?,
                Some(Change::ConvertTimes(conversion, units)) => {
                    convert_times(conversion, field)?.with_attr("units", units)
                }
            };
        }
        Ok(input)
    }

    /// The name of the first variable of `input` that [`Self::apply`] would change.
    pub(super) fn first_changed(&self, input: &Dataset) -> Option<String> {
        let edge_conversions = self.edge_conversions(input);
        let is_changed = |field: &&Field| self.change_of(field, &edge_conversions).is_some();
        Some(input.fields.iter().find(is_changed)?.name.clone())
    }

    fn change_of(
        &self,
        field: &Field,
        edge_conversions: &HashMap<String, TimeConversion>,
    ) -> Option<Change> {
        if let Some(&width) = self.string_widths.get(&field.name) {
            return (field.text_width() < width).then_some(Change::Widen(width));
        }
        let meaning = &field.meaning;
        let has_nothing_to_decode = meaning.packing == Packing::default()
            && meaning.fill_values.is_empty()
            && (meaning.unwritten.is_none() || meaning.record.is_some());
        let is_plain = |data_type| has_nothing_to_decode && field.data_type() == data_type;

        if let Some(units) = self.time_units.get(&field.name) {
            let conversion = self.time_conversion(&field.name, meaning);
            let conversion = conversion.unwrap_or(TimeConversion::IDENTITY);
            let units = units.to_string();
            let is_done = is_plain(DataType::F64) && field.units() == Some(&units);
            return (!is_done).then_some(Change::ConvertTimes(conversion, units));
        }
        if let Some(&conversion) = edge_conversions.get(&field.name)
            && field.units().is_none()
        {
            let is_done = is_plain(DataType::F64) && conversion == TimeConversion::IDENTITY;
            return (!is_done).then_some(Change::ConvertEdges(conversion));
        }
        let data_type = *self.decoded_types.get(&field.name)?;
        let mut kept = ValidRange::ALL;
        if self.masked.contains(&field.name) {
            kept = meaning.valid_range;
        }
        let is_done = is_plain(data_type) && kept == ValidRange::ALL;
        (!is_done).then_some(Change::Decode(data_type, kept))
    }

    /// The conversions of the variables that hold the edges of a time's cells, by their names.
    /// Edges are in their time's units, and need not say so.
    fn edge_conversions(&self, input: &Dataset) -> HashMap<String, TimeConversion> {
        let mut conversions = HashMap::new();
        for field in &input.fields {
            if let Some(edges) = name_of_edges(&field.name, &field.meaning)
                && let Some(conversion) = self.time_conversion(&field.name, &field.meaning)
            {
                conversions.insert(edges, conversion);
            }
        }
        conversions
    }
}

/// What is done to one variable of one input.
enum Change {
    /// Strings get room for so many codes.
    Widen(usize),
    /// To this type, with NaN for the values outside the range.
    Decode(DataType, ValidRange),
    /// With the units that it then has.
    ConvertTimes(TimeConversion, String),
    ConvertEdges(TimeConversion),
}

/// Whether it is data, for which NaN can stand where a value is invalid.
fn is_measurement(variant: &Variant) -> bool {
    matches!(variant.meaning.role, Role::Data | Role::Decoded) && decoded_type(variant).is_some()
}

/// The variable that has the edges of the cells of the coordinate `name`, if that has any.
pub(super) fn name_of_edges(name: &str, meaning: &Meaning) -> Option<String> {
    let edges = meaning.cell_bounds.as_ref()?;
    Some(match name.rsplit_once('/') {
        Some((group, _)) => format!("{group}/{edges}"),
        None => edges.clone(),
    })
}

/// The width of the widest, if `variants` are strings that differ in that alone.
fn common_string_width(variants: &[Variant]) -> Option<usize> {
    let first = &variants[0];
    let text = first.meaning.text.filter(|text| text.has_axis())?;
    let (&first_width, outer_shape) = first.shape.split_last()?;
    let mut widest = first_width;
    for variant in variants {
        let (&width, shape) = variant.shape.split_last()?;
        if variant.meaning.text != Some(text) || shape != outer_shape {
            return None;
        }
        widest = widest.max(width);
    }
    widest.filter(|_| variants.len() > 1)
}

fn other_form(name: &str, other: &Variant, first: &Variant) -> Error {
    error!(
        Damaged,
        "{}: {name} is {}, but {} in {}",
        other.input,
        other.form(),
        first.form(),
        first.input
    )
}

/// `None` unless the units are of the form "days since 2000-01-01", in a known calendar.
pub(super) fn time_units(meaning: &Meaning) -> Option<TimeUnits> {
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

/// `None` if all `variants` that state units state the same, unless they are dates of several types.
/// Otherwise all must be dates.
fn units_to_convert_to(name: &str, variants: &[Variant]) -> Result<Option<TimeUnits>> {
    let mut with_units = variants
        .iter()
        .filter_map(|variant| Some((&variant.input, variant.meaning.units.as_deref()?)));
    let Some((input, units)) = with_units.next() else {
        return Ok(None);
    };
    let all_units: Option<Vec<TimeUnits>> = variants
        .iter()
        .map(|variant| time_units(&variant.meaning))
        .collect();
    let common = all_units.as_deref().and_then(TimeUnits::common_to);
    let Some((other_input, other_units)) = with_units.find(|&(_, other)| other != units) else {
        let has_one_type = variants
            .iter()
            .all(|other| other.data_type == variants[0].data_type);
        return Ok(if has_one_type { None } else { common });
    };
    match common {
        Some(common) => Ok(Some(common)),
        None => bail!(
            Damaged,
            "{other_input}: {name} has the units {other_units:?}, but {units:?} in {input}"
        ),
    }
}

/// The narrowest float that loses nothing of the physical values, if there is one.
fn decoded_type(variant: &Variant) -> Option<DataType> {
    let stored = variant.data_type;
    let is_scaled = variant.meaning.packing.is_scaled();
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
