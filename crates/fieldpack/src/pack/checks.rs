//! Refuses options that are wrong in themselves or for the dataset, before anything is written.

use std::collections::BTreeSet;

use fieldpack_array::Order;
use fieldpack_dataset::{Dataset, Field};
use fieldpack_runtime::{Error, Result, ensure, error, nearest_name};

use super::{
    chunk_rule::ChunkRule,
    chunks::{self, TimeAxis},
    options::PackOptions,
};
use crate::form::{KnownNames, NameFilter, StorePlan, stored_names};

/// The checks that need no dataset.
pub(crate) fn check_options(options: &PackOptions) -> Result<()> {
    let named_bounds = options.bounds.iter().chain(&options.file_bounds);
    for bound in named_bounds.map(|(_, bound)| *bound).chain([options.bound]) {
        options.write.check(bound.checked()?)?;
    }
    let has_empty_side = options
        .all_chunk_rules()
        .iter()
        .any(ChunkRule::has_empty_side);
    ensure!(!has_empty_side, Usage, "a chunk cannot have length 0");
    ensure!(
        !(options.append && (options.overwrite || options.resume)),
        Usage,
        "--append goes with neither --overwrite nor --resume: after a failure, append again"
    );
    Ok(())
}

/// The names of the variables and distributions to pack. Refuses wanted variables that cannot be
/// read, and names that the dataset lacks.
pub(super) fn wanted_names(dataset: &Dataset, options: &PackOptions) -> Result<Vec<String>> {
    let filter = options.name_filter(dataset)?;
    let mut wanted = stored_names(dataset);
    wanted.retain(|name| filter.wants(name));
    refuse_unreadable(dataset, &filter, &wanted)?;
    Ok(wanted)
}

/// The error says how to pack the `readable` variables, if there are any.
fn refuse_unreadable(dataset: &Dataset, filter: &NameFilter, readable: &[String]) -> Result<()> {
    let unreadable: Vec<&String> = dataset
        .unreadable
        .keys()
        .filter(|name| filter.wants(name))
        .collect();
    let Some(&first) = unreadable.first() else {
        return Ok(());
    };
    let cause = &dataset.unreadable[first];
    if readable.is_empty() {
        return Err(cause.clone());
    }
    let skips: Vec<String> = unreadable
        .iter()
        .map(|name| format!("--skip {name}"))
        .collect();
    let message = format!("{cause}: to pack the rest, add {}", skips.join(" "));
    Err(Error::new(cause.kind(), message))
}

/// A chunk shape and an order apply to the variables of their rank. Refuses one that suits none.
pub(super) fn check_layout(
    plan: &StorePlan,
    first_step: &Dataset,
    options: &PackOptions,
    time_axis: TimeAxis,
) -> Result<()> {
    let mut fields = Vec::new();
    for planned in &plan.fields {
        if planned.kind.takes_user_layout() {
            fields.push(planned.in_step(first_step)?);
        }
    }
    let Some(example) = fields.first() else {
        return Ok(());
    };
    let misfit = |what: String, example: &Field| {
        error!(
            Usage,
            "{what} suits no variable: {} has shape {:?}",
            example.name,
            example.shape()
        )
    };

    let known = KnownNames::of(&[first_step]);
    for rule in options.all_chunk_rules() {
        let mut meant: Vec<&Field> = fields.iter().collect();
        if let Some(variable) = &rule.variable {
            let names = known.matching(variable)?;
            meant.retain(|field| names.contains(&&*field.name));
        }
        check_dims(&rule, &meant, time_axis)?;
        if !meant
            .iter()
            .any(|field| rule.wish_for(field, time_axis, 1).is_some())
        {
            let shape = rule
                .as_shape()
                .map_or(rule.to_string(), |shape| format!("{shape:?}"));
            return Err(misfit(
                format!("the chunk shape {shape}"),
                meant.first().unwrap_or(&example),
            ));
        }
    }
    let order = &options.write.order;
    if let Order::Axes(axes) = order {
        // This fails unless each axis comes once.
        order.axes(axes.len())?;
        let suits = |field| chunks::fit_order(order, field, time_axis).is_some();
        if !fields.iter().any(suits) {
            return Err(misfit(format!("the order {axes:?}"), example));
        }
    }
    Ok(())
}

/// Refuses a `rule` that names a dimension which none of its `fields` has.
fn check_dims(rule: &ChunkRule, fields: &[&Field], time_axis: TimeAxis) -> Result<()> {
    let dims = fields.iter().flat_map(|field| field.dims());
    let mut known: BTreeSet<&str> = dims.map(String::as_str).collect();
    if time_axis == TimeAxis::Leading {
        known.insert("time");
    }
    match rule.dims.iter().find(|dim| !known.contains(dim.as_str())) {
        Some(dim) => Err(nearest_name("dimension", dim, known)),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use fieldpack_array::Array;
    use fieldpack_runtime::ErrorKind;

    use super::*;

    /// It has the variable `heat`, and `broken`, which cannot be read.
    fn dataset() -> Dataset {
        let heat = Field::from_array("heat", Array::vector(&[0.0f32]));
        let mut dataset = Dataset::of("input", "memory", heat);
        dataset.unreadable.insert(
            "broken".into(),
            error!(Unsupported, "it has a strange type"),
        );
        dataset
    }

    #[test]
    fn an_unreadable_variable_must_be_left_out_on_purpose() {
        let mut options = PackOptions::default();
        let fault = wanted_names(&dataset(), &options).unwrap_err();
        assert_eq!(
            fault.to_string(),
            "it has a strange type: to pack the rest, add --skip broken"
        );

        options.skip.push("broken".into());
        assert_eq!(wanted_names(&dataset(), &options).unwrap(), ["heat"]);
    }

    #[test]
    fn a_misspelt_name_is_refused() {
        let options = PackOptions {
            skip: vec!["broken".into(), "heet".into()],
            ..PackOptions::default()
        };
        let fault = wanted_names(&dataset(), &options).unwrap_err();
        assert_eq!(fault.kind(), ErrorKind::UnknownName);
    }
}
