//! Makes the steps of a series agree on what their numbers stand for.
//!
//! An array has one scale, one fill value and one unit. Where the files differ in the first two,
//! every step is decoded. Where they count time from different dates, it is counted from one.

use std::collections::{BTreeMap, HashMap};

use fieldpack_array::{DataType, NumberKind};
use fieldpack_dataset::{Calendar, Dataset, Field, Meaning, TimeUnits, ValidRange};
use fieldpack_runtime::{Error, Result, error};

/// One way in which files have a variable.
struct Variant {
    meaning: Meaning,
    data_type: DataType,
    /// The first file that has it so.
    file: String,
}

impl Variant {
    /// The attribute by which a stored value stands for something else in `other`.
    fn other_encoding(&self, other: &Self) -> Option<&'static str> {
        let own = self.meaning.packing;
        let others = other.meaning.packing;
        let [own_missing, others_missing] = [self, other].map(|each| each.meaning.missing_values());
        let differences = [
            ("scale_factor", own.scale != others.scale),
            ("add_offset", own.offset != others.offset),
            ("_Unsigned", own.is_unsigned != others.is_unsigned),
            ("_FillValue or missing_value", own_missing != others_missing),
        ];
        differences
            .into_iter()
            .find(|(_, differs)| *differs)
            .map(|(name, _)| name)
    }

    fn is_like(&self, other: &Self) -> bool {
        self.other_encoding(other).is_none()
            && self.meaning.units == other.meaning.units
            && self.meaning.calendar == other.meaning.calendar
    }
}

/// The ways in which the files have each variable.
#[derive(Default)]
pub(super) struct Variants(BTreeMap<String, Vec<Variant>>);

/// What is done to each step so that they agree.
#[derive(Clone, Default)]
pub(super) struct Agreement {
    /// The variables that are decoded, and to what.
    decoded: HashMap<String, DataType>,
    /// The times that are converted, and to what.
    recounted: HashMap<String, TimeUnits>,
    /// The variables that cannot be made to agree, and why.
    pub conflicts: Vec<(String, Error)>,
    pub warnings: Vec<String>,
}

impl Variants {
    pub(super) fn add(&mut self, step: &Dataset) {
        for field in &step.fields {
            let variant = Variant {
                meaning: field.meaning.clone(),
                data_type: field.data_type(),
                file: step.name.clone(),
            };
            let known = self.0.entry(field.name.clone()).or_default();
            // Where each file has a scale or a date of its own, a search of all would be quadratic.
            if !known.last().is_some_and(|last| last.is_like(&variant)) {
                known.push(variant);
            }
        }
    }

    pub(super) fn settle(&self) -> Agreement {
        let mut agreement = Agreement::default();
        for (name, variants) in &self.0 {
            if let Err(cause) = agreement.settle(name, variants) {
                agreement.conflicts.push((name.clone(), cause));
            }
        }
        agreement
    }
}

fn time_units(meaning: &Meaning) -> Option<TimeUnits> {
    TimeUnits::parse(
        meaning.units.as_deref()?,
        Calendar::named(meaning.calendar.as_deref())?,
    )
}

/// The first of `variants` that says something, and another that says something else.
fn contradiction<'a, T: PartialEq>(
    variants: &'a [Variant],
    says: impl Fn(&'a Meaning) -> Option<T>,
) -> Option<[&'a Variant; 2]> {
    let mut saying = variants
        .iter()
        .filter(|variant| says(&variant.meaning).is_some());
    let first = saying.next()?;
    let other = saying.find(|other| says(&other.meaning) != says(&first.meaning))?;
    Some([first, other])
}

impl Agreement {
    fn settle<'a>(&mut self, name: &str, variants: &'a [Variant]) -> Result<()> {
        let conflict = |what: &str, both: [&Variant; 2], text: fn(&Meaning) -> &Option<String>| {
            let [own, others] =
                both.map(|each| text(&each.meaning).as_deref().unwrap_or("standard"));
            let [file, other_file] = both.map(|each| &each.file);
            error!(
                Damaged,
                "{other_file}: {name} has the {what} {others:?}, but {own:?} in {file}"
            )
        };
        let calendar = |meaning: &'a Meaning| {
            let name = meaning.calendar.as_deref();
            Some(Calendar::named(name).ok_or(name))
        };
        if let Some(both) = contradiction(variants, calendar) {
            return Err(conflict("calendar", both, |meaning| &meaning.calendar));
        }
        if let Some(both) = contradiction(variants, |meaning| meaning.units.as_deref()) {
            let all: Option<Vec<_>> = variants
                .iter()
                .map(|each| time_units(&each.meaning))
                .collect();
            let common = all.and_then(|all| TimeUnits::common_to(&all));
            let common = common.ok_or_else(|| conflict("units", both, |meaning| &meaning.units))?;
            self.recounted.insert(name.into(), common);
            return Ok(());
        }

        let first = &variants[0];
        let differing = variants
            .iter()
            .find_map(|other| Some((other, first.other_encoding(other)?)));
        let Some((other, attribute)) = differing else {
            return Ok(());
        };
        let is_scaled = variants
            .iter()
            .any(|variant| variant.meaning.packing.is_scaled());
        let data_type = match (first.data_type.kind(), first.data_type.size()) {
            (NumberKind::Float, _) if !is_scaled => first.data_type,
            (NumberKind::Signed | NumberKind::Unsigned, 1 | 2) if !is_scaled => DataType::F32,
            (NumberKind::Float, _) | (NumberKind::Signed | NumberKind::Unsigned, 1 | 2 | 4) => {
                DataType::F64
            }
            _ => {
                return Err(error!(
                    Unsupported,
                    "{}: {name} has another {attribute} than in {}, and {} has no exact form as a float",
                    other.file,
                    first.file,
                    first.data_type
                ));
            }
        };
        self.decoded.insert(name.into(), data_type);
        self.warnings.push(format!(
            "{name}: its {attribute} differs between the files, so the series has its physical values, \
             as {data_type} with NaN where they are missing"
        ));
        Ok(())
    }

    /// Whether each step stays as its file has it.
    pub(super) fn changes_nothing(&self) -> bool {
        self.decoded.is_empty() && self.recounted.is_empty()
    }

    /// A time that one file gives for the variable `name`, in the units of the whole series.
    pub(super) fn recount(&self, name: &str, time: f64, meaning: &Meaning) -> f64 {
        let conversion = self.conversion(name, meaning);
        conversion.map_or(time, |(scale, offset)| time * scale + offset)
    }

    /// The units of a time variable in the whole series, if they are not those of each file.
    pub(super) fn time_units(&self, name: &str) -> Option<String> {
        self.recounted.get(name).map(TimeUnits::to_string)
    }

    fn conversion(&self, name: &str, meaning: &Meaning) -> Option<(f64, f64)> {
        Some(time_units(meaning)?.conversion_to(self.recounted.get(name)?))
    }

    pub(super) fn apply(&self, mut step: Dataset) -> Result<Dataset> {
        // The edges of a time's cells are in its units, and need not say so.
        let mut of_edges = HashMap::new();
        for field in &step.fields {
            let group = field
                .name
                .rfind('/')
                .map_or("", |slash| &field.name[..=slash]);
            let edges = field
                .meaning
                .cell_bounds
                .as_ref()
                .map(|edges| format!("{group}{edges}"));
            of_edges.extend(edges.zip(self.conversion(&field.name, &field.meaning)));
        }
        for field in &mut step.fields {
            if let Some(units) = self.time_units(&field.name) {
                let conversion = self
                    .conversion(&field.name, &field.meaning)
                    .unwrap_or((1.0, 0.0));
                *field = recounted(field, conversion)?.with_attr("units", units);
            } else if let (Some(&conversion), None) = (of_edges.get(&field.name), field.units()) {
                *field = recounted(field, conversion)?;
            } else if let Some(&data_type) = self.decoded.get(&field.name) {
                *field = field.decoded(data_type, ValidRange::ALL)?;
            }
        }
        Ok(step)
    }
}

fn recounted(field: &Field, (scale, offset): (f64, f64)) -> Result<Field> {
    let decoded = field.decoded(DataType::F64, ValidRange::ALL)?;
    let mut recounted = decoded.rescaled(scale, offset)?;
    for name in ValidRange::ATTRIBUTES {
        recounted = recounted.without_attr(name);
    }
    Ok(recounted)
}
