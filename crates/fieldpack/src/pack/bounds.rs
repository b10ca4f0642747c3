//! Decides which bound each planned field gets.
//!
//! A field gets the bound that was given for its name, or for a pattern that matches it. Without
//! one, data gets the *shared* bound, [`PackOptions::bound`], and all else is lossless.
//!
//! One amount seldom suits several variables, which have different units. So where several share a
//! bound that could erase their values, it is only a *ceiling*, which is lowered for each of them
//! once its values are known. The same goes for a pattern, unless its variables share their units.

use std::collections::{BTreeMap, HashMap};

use fieldpack_bound::{Bound, Fidelity};
use fieldpack_dataset::Dataset;
use fieldpack_runtime::{Context, Result};
use serde::{Deserialize, Serialize};

use super::options::PackOptions;
use crate::form::{FieldKey, KnownNames, PlannedField, StorePlan};

/// The bound of one field, before any of its values have been seen.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct FieldBound {
    pub bound: Bound,
    pub is_ceiling: bool,
}

impl FieldBound {
    fn new(bound: Bound, may_span_units: bool) -> Self {
        Self {
            bound,
            is_ceiling: may_span_units && bound.could_erase_values(),
        }
    }
}

/// A name or a pattern that the user gave a bound.
struct NamedBound<'a> {
    given: &'a str,
    bound: Bound,
}

/// What the user's names and patterns come to in one dataset.
pub(super) struct NamedBounds<'a> {
    /// For each name, all that stands for it, from the weakest claim to the strongest.
    by_name: HashMap<String, Vec<NamedBound<'a>>>,
    /// Whether variables that the dataset lacks get the same options: those of a tree's other
    /// files, or of the store that it is added to.
    pub has_other_sharers: bool,
}

impl<'a> NamedBounds<'a> {
    /// Refuses a name or a pattern that stands for nothing.
    pub(super) fn resolve(dataset: &Dataset, options: &'a PackOptions) -> Result<Self> {
        let known = KnownNames::of(&[dataset]);
        let mut resolved = Self {
            by_name: HashMap::new(),
            has_other_sharers: dataset.tree_note.is_some(),
        };
        resolved
            .add(&options.file_bounds, &known)
            .about("in the file of bounds")?;
        resolved.add(&options.bounds, &known)?;
        Ok(resolved)
    }

    /// Adds bounds that beat all earlier ones. Among them, a whole name beats a pattern.
    fn add(&mut self, bounds: &'a [(String, Bound)], known: &KnownNames) -> Result<()> {
        let mut in_order: Vec<&(String, Bound)> = bounds.iter().collect();
        in_order.sort_by_key(|(given, _)| known.contains(given));
        for (given, bound) in in_order {
            for name in known.matching(given)? {
                let claims = self.by_name.entry(name.into()).or_default();
                claims.push(NamedBound {
                    given,
                    bound: *bound,
                });
            }
        }
        Ok(())
    }

    /// A structure has none, even if a variable's name is the same as its path. A pattern may match
    /// a coordinate by accident, so it applies only where the shared bound would.
    fn of(&self, field: &PlannedField) -> Option<&NamedBound<'a>> {
        if field.is_structure() {
            return None;
        }
        let claims = self.by_name.get(&field.name)?;
        claims
            .iter()
            .rfind(|claim| field.takes_shared_bound || claim.given == field.name)
    }
}

/// The bound of each field of `plan`, which was made from `first_step`.
pub(super) fn assign(
    plan: &StorePlan,
    first_step: &Dataset,
    shared: Bound,
    named: &NamedBounds,
) -> Result<BTreeMap<FieldKey, FieldBound>> {
    let mut sharer_count = 0;
    // For each name or pattern, the units of the fields that get their bound from it.
    let mut units: HashMap<&str, Vec<Option<String>>> = HashMap::new();
    for field in &plan.fields {
        if let Some(claim) = named.of(field) {
            let field_units = field.in_step(first_step)?.meaning.units;
            units.entry(claim.given).or_default().push(field_units);
        } else if field.takes_shared_bound {
            sharer_count += 1;
        }
    }

    let mut bounds = BTreeMap::new();
    for field in &plan.fields {
        let bound = match named.of(field) {
            Some(claim) => FieldBound::new(claim.bound, may_differ(&units[claim.given])),
            None if field.takes_shared_bound => {
                FieldBound::new(shared, sharer_count > 1 || named.has_other_sharers)
            }
            None => FieldBound::new(Bound::Lossless, false),
        };
        bounds.insert(field.key(), bound);
    }
    Ok(bounds)
}

/// Whether there are several variables, and they do not all declare the same units.
fn may_differ(units: &[Option<String>]) -> bool {
    units
        .windows(2)
        .any(|pair| pair[0].is_none() || pair[0] != pair[1])
}

/// Holds a bound from the range of distributions to their sparsity threshold.
///
/// The range of a distribution is set by its peak, so a bound from the range would wipe out its
/// tails. Below the threshold, the simulation drops values itself.
pub(super) fn keep_tails(
    fidelity: &mut Fidelity,
    planned: &PlannedField,
    step: &Dataset,
) -> Result<()> {
    const VLASIATOR_DEFAULT: f64 = 1e-15;
    if let Some(population) = planned.population()
        && matches!(fidelity.bound, Bound::RelRange(_))
    {
        let threshold = lowest_sparsity_threshold(step, population)?.unwrap_or(VLASIATOR_DEFAULT);
        for bound in &mut fidelity.absolute {
            *bound = bound.min(threshold);
        }
    }
    Ok(())
}

/// The lowest sparsity threshold that is in force for a population anywhere in `step`, if it says.
pub(super) fn lowest_sparsity_threshold(step: &Dataset, population: &str) -> Result<Option<f64>> {
    let mut thresholds = Vec::new();
    if let Some(threshold) = step
        .population(Some(population))?
        .property("sparsity_threshold")
    {
        thresholds.push(threshold);
    }
    if let Ok(by_cell) = step.field(&format!("{population}/vg_effectivesparsitythreshold")) {
        thresholds.extend(by_cell.leaves()?.read_all()?.to_f64());
    }
    let in_force = thresholds.into_iter().filter(|&threshold| threshold > 0.0);
    Ok(in_force.reduce(f64::min))
}

#[cfg(test)]
mod tests {
    use fieldpack_array::{Array, DataType};
    use fieldpack_dataset::Field;

    use super::*;
    use crate::form::{FileNameCase, stored_names};

    /// The bounds of the floats `heat` and `wind`, and of the integers `count`.
    fn bounds(shared: Bound, named: &[(&str, Bound)]) -> Vec<FieldBound> {
        let field =
            |name, data_type| Field::from_array(name, Array::zeros(data_type, &[4, 4]).unwrap());
        let dataset = Dataset {
            fields: vec![
                field("heat", DataType::F32),
                field("wind", DataType::F64),
                field("count", DataType::U8),
            ],
            ..Dataset::default()
        };
        let options = PackOptions {
            bound: shared,
            bounds: named
                .iter()
                .map(|&(name, bound)| (name.into(), bound))
                .collect(),
            ..PackOptions::default()
        };
        let plan = StorePlan::new(
            &dataset,
            None,
            &stored_names(&dataset),
            FileNameCase::Sensitive,
        );
        let named = NamedBounds::resolve(&dataset, &options).unwrap();
        let bounds = assign(&plan, &dataset, shared, &named).unwrap();
        plan.fields
            .iter()
            .map(|field| bounds[&field.key()])
            .collect()
    }

    fn fixed(bound: Bound) -> FieldBound {
        FieldBound {
            bound,
            is_ceiling: false,
        }
    }

    #[test]
    fn an_amount_that_several_variables_share_is_a_ceiling() {
        let with_floor = Bound::RelValue(0.1).with_floor(1.0).unwrap();
        for bound in [Bound::Abs(0.1), Bound::RelRange(0.1), with_floor] {
            let ceiling = FieldBound {
                bound,
                is_ceiling: true,
            };
            assert_eq!(
                bounds(bound, &[]),
                [ceiling, ceiling, fixed(Bound::Lossless)]
            );
        }
    }

    #[test]
    fn a_fraction_of_each_value_cannot_erase_it_and_is_no_ceiling() {
        let bound = Bound::RelValue(0.1);
        assert_eq!(bounds(bound, &[])[..2], [fixed(bound); 2]);
    }

    #[test]
    fn a_whole_name_beats_a_pattern_and_a_later_pattern_an_earlier_one() {
        let named = [
            ("heat", Bound::Abs(1.0)),
            ("*", Bound::Abs(2.0)),
            ("????", Bound::Abs(3.0)),
        ];
        let expected = [Bound::Abs(1.0), Bound::Abs(3.0), Bound::Lossless].map(fixed);
        assert_eq!(bounds(Bound::Abs(0.1), &named), expected);
    }

    #[test]
    fn the_last_named_bound_counts_and_leaves_the_shared_one_to_the_rest() {
        let named = [("wind", Bound::Abs(7.0)), ("wind", Bound::Abs(2.0))];
        let expected = [Bound::Abs(0.1), Bound::Abs(2.0), Bound::Lossless].map(fixed);
        assert_eq!(bounds(Bound::Abs(0.1), &named), expected);
    }
}
