//! Compares all of a store with its source but the values: what they have, and how it is described.

use std::collections::BTreeSet;

use fieldpack_dataset::{Dataset, Field, Mesh};
use fieldpack_plasma::TensorOrder;
use fieldpack_runtime::{Result, bail, ensure, nearest_name};
use serde_json::Value;

use super::VerifyOptions;
use crate::form::{Key, Owner, Snapshot, stored_names};

/// The names of the variables and distributions to compare. The store has them all.
pub(super) fn names_to_compare(
    stored: &Dataset,
    source: &Dataset,
    options: &VerifyOptions,
) -> Result<Vec<String>> {
    let in_store = stored_names(stored);
    let mut in_source = stored_names(source);
    in_source.extend(source.unreadable.iter().map(|(name, _)| name.clone()));
    let omitted = source.omissions.iter().map(|omission| &omission.name);
    let known: BTreeSet<&str> = in_source
        .iter()
        .chain(&in_store)
        .chain(omitted)
        .map(String::as_str)
        .collect();
    if let Some(name) = options
        .variables
        .iter()
        .chain(&options.skip)
        .find(|name| !known.contains(name.as_str()))
    {
        return Err(nearest_name("stored variable", name, known));
    }

    let in_store: BTreeSet<String> = in_store
        .into_iter()
        .filter(|name| options.wants(name))
        .collect();
    in_source.retain(|name| options.wants(name));
    let mut lacking: Vec<&str> = in_source
        .iter()
        .filter(|&name| !in_store.contains(name))
        .map(String::as_str)
        .collect();
    for omission in &source.omissions {
        let owner = omission
            .name
            .rsplit_once('@')
            .map_or(&*omission.name, |(owner, _)| owner);
        if options.wants(owner) && !options.skip.contains(&omission.name) {
            lacking.push(&omission.name);
        }
    }
    if let Some(example) = lacking.first() {
        bail!(
            Damaged,
            "it lacks {}, which {} has: if that is meant, say so with --var, or as in --skip {example}",
            lacking.join(", "),
            source.name
        );
    }
    if let Some((_, cause)) = source
        .unreadable
        .iter()
        .find(|(name, _)| options.wants(name))
    {
        return Err(cause.clone());
    }
    if in_store.len() > in_source.len()
        && let Some(name) = in_store.iter().find(|name| !in_source.contains(name))
    {
        bail!(Damaged, "it has {name}, which {} lacks", source.name);
    }
    Ok(in_source)
}

/// Refuses a store whose steps are not those of its source.
pub(super) fn compare_steps(stored: &Dataset, source: &Dataset) -> Result<()> {
    let [own, original] =
        [stored, source].map(|dataset| dataset.series.as_ref().map(|series| series.timeline()));
    let counts = [stored, source].map(Dataset::step_count);
    ensure!(
        own.is_some() == original.is_some() && counts[0] == counts[1],
        Damaged,
        "its {} steps are not the {} of {}",
        counts[0],
        counts[1],
        source.name
    );
    // Format 1 knew the time only from one attribute, and otherwise counted the steps.
    if let Some((own, original)) = own.zip(original).filter(|(own, _)| !own.is_counted) {
        ensure!(
            own.times == original.times,
            Damaged,
            "its times are not those of {}",
            source.name
        );
    }
    Ok(())
}

/// Refuses a step that is described otherwise than the source's. Only the variables in `names` count.
pub(super) fn compare_descriptions(
    stored: &Dataset,
    source: &Dataset,
    names: &BTreeSet<String>,
) -> Result<()> {
    let differs =
        |what: &dyn std::fmt::Display| format!("{what} differs from that in {}", source.name);
    for (name, mesh) in &stored.meshes {
        let is_same = match (mesh, source.mesh(name)?) {
            (Mesh::Uniform(own), Mesh::Uniform(original)) => own == original,
            (Mesh::Refined(own), Mesh::Refined(original)) => {
                own.levels.base == original.levels.base
            }
            (Mesh::Triangles { .. }, Mesh::Triangles { .. }) => true,
            _ => false,
        };
        ensure!(
            is_same,
            Damaged,
            "{}",
            differs(&format_args!("the mesh {name}"))
        );
    }
    for own in &stored.populations {
        let original = source
            .populations
            .iter()
            .find(|original| original.name == own.name);
        let is_same = original.is_none_or(|original| original.mesh == own.mesh);
        ensure!(
            is_same,
            Damaged,
            "{}",
            differs(&format_args!("the velocity mesh of {}", own.name))
        );
    }
    let groups: BTreeSet<&String> = stored.groups.iter().map(|(name, _)| name).collect();
    // A later step's group is stored only through its attributes.
    if let Some((name, _)) = source
        .groups
        .iter()
        .find(|(name, attrs)| !attrs.is_empty() && !groups.contains(name))
    {
        bail!(
            Damaged,
            "it lacks the group {name}, which {} has",
            source.name
        );
    }
    compare_attributes(stored, source, names)
}

fn compare_attributes(stored: &Dataset, source: &Dataset, names: &BTreeSet<String>) -> Result<()> {
    let [own, original] = [stored, source].map(|step| Snapshot::of(step, &step.attrs, names).0);
    for (key @ Key { of, name }, expected) in &original {
        match own.get(key) {
            Some(found) if is_same(found, expected) => {}
            Some(found) => bail!(
                Damaged,
                "the attribute {name} of {of} is {}, but {} in {}",
                brief(found),
                brief(expected),
                source.name
            ),
            None => {
                bail!(
                    Damaged,
                    "it lacks the attribute {name} of {of}, which {} has",
                    source.name
                )
            }
        }
    }
    // Bare arrays in memory have no attributes, and may stand for a source that had.
    let is_in_files = !source.inputs.is_empty();
    for key @ Key { of, name } in own.keys().filter(|key| !original.contains_key(key)) {
        let changes_values = ["scale_factor", "add_offset", "_Unsigned"].contains(&&**name);
        if (is_in_files || changes_values) && !is_added_by_pack(key, stored) {
            ensure!(
                !changes_values,
                Damaged,
                "it has one {name} for {of}, which does not hold for all of {}",
                source.name
            );
            bail!(
                Damaged,
                "it has the attribute {name} of {of}, which {} lacks",
                source.name
            );
        }
    }
    Ok(())
}

/// Whether it is the order of the pressure tensor, or a fill value that was given as an option.
fn is_added_by_pack(key: &Key, stored: &Dataset) -> bool {
    match &key.of {
        Owner::Root => key.name == TensorOrder::ATTRIBUTE,
        Owner::Variable(name) if key.name == "_FillValue" => stored
            .field(name)
            .is_ok_and(|field| field.data_type().is_float() || field.mesh.is_some()),
        _ => false,
    }
}

/// Refuses a variable whose dimensions have other names. Those that were made up do not count.
pub(super) fn compare_dims(stored: &Field, original: &Field) -> Result<(), String> {
    let mut pairs = stored.dims().iter().zip(original.dims());
    if pairs.all(|(own, original)| own == original || original.starts_with("dim_")) {
        return Ok(());
    }
    Err(format!(
        "its dimensions are {:?} instead of {:?}",
        stored.dims(),
        original.dims()
    ))
}

/// Programs do not keep 1, 1.0 and true apart.
fn is_same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() != b.is_f64() => {
            a.as_f64() == b.as_f64()
        }
        (Value::Number(number), Value::Bool(truth)) => number.as_u64() == Some((*truth).into()),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b))
        }
        _ => a == b,
    }
}

fn brief(value: &Value) -> String {
    const LONGEST: usize = 60;
    let text = value.to_string();
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}
