//! Compares all of one step but its values with the source's: meshes, groups and attributes.

use std::collections::BTreeSet;

use fieldpack_dataset::{Dataset, Mesh};
use fieldpack_plasma::TensorOrder;
use fieldpack_runtime::{Result, bail, ensure};
use serde_json::Value;

use crate::form::{AttributeKey, AttributeOwner, AttributeSnapshot};

/// The attributes that change what the stored numbers stand for.
const VALUE_CHANGING_ATTRIBUTES: [&str; 3] = ["scale_factor", "add_offset", "_Unsigned"];

/// Refuses a step that is described otherwise than the source's. Of variables and distributions,
/// only those in `names` count.
pub(super) fn compare(stored: &Dataset, source: &Dataset, names: &BTreeSet<String>) -> Result<()> {
    compare_meshes(stored, source)?;
    compare_groups(stored, source)?;
    let mut stored_attrs = AttributeSnapshot::of(stored, &stored.attrs, names);
    let mut source_attrs = AttributeSnapshot::of(source, &source.attrs, names);
    if source.meshes.contains_key(fieldpack_vlsv::SPATIAL_GRID) {
        // An export is the same step in another layout, and older stores noted less of theirs.
        for attrs in [&mut stored_attrs, &mut source_attrs] {
            attrs.values.retain(|key, _| !describes_vlsv_layout(key));
        }
    }
    refuse_lost_attributes(&stored_attrs, &source_attrs, &source.name)?;
    for key in stored_attrs.values.keys() {
        if !source_attrs.values.contains_key(key) {
            check_extra_attribute(key, stored, source)?;
        }
    }
    Ok(())
}

fn describes_vlsv_layout(key: &AttributeKey) -> bool {
    key.owner == AttributeOwner::Root && fieldpack_vlsv::describes_layout(&key.name)
}

/// Only the grids are compared here. Bricks, nodes and corners are compared as arrays.
fn compare_meshes(stored: &Dataset, source: &Dataset) -> Result<()> {
    for (name, mesh) in &stored.meshes {
        let is_same = match (mesh, source.mesh(name)?) {
            (Mesh::Uniform(grid), Mesh::Uniform(original)) => grid == original,
            (Mesh::Refined(mesh), Mesh::Refined(original)) => {
                mesh.levels.base == original.levels.base
            }
            (Mesh::Triangles { .. }, Mesh::Triangles { .. }) => true,
            _ => false,
        };
        ensure!(
            is_same,
            Damaged,
            "the mesh {name} differs from that in {}",
            source.name
        );
    }
    for population in &stored.populations {
        let name = &population.name;
        if let Some(original) = source
            .populations
            .iter()
            .find(|original| original.name == *name)
        {
            ensure!(
                population.mesh == original.mesh,
                Damaged,
                "the velocity mesh of {name} differs from that in {}",
                source.name
            );
        }
    }
    Ok(())
}

/// A group that only a later step has is stored through its attributes alone, so one without any
/// need not be there.
fn compare_groups(stored: &Dataset, source: &Dataset) -> Result<()> {
    for (name, attrs) in &source.groups {
        ensure!(
            attrs.is_empty() || stored.groups.contains_key(name),
            Damaged,
            "it lacks the group {name}, which {} has",
            source.name
        );
    }
    Ok(())
}

/// Refuses a store in which one of the source's attributes is missing or has another value.
fn refuse_lost_attributes(
    stored: &AttributeSnapshot,
    source: &AttributeSnapshot,
    source_name: &str,
) -> Result<()> {
    for (key, expected) in &source.values {
        let Some(found) = stored.values.get(key) else {
            bail!(Damaged, "it lacks {key}, which {source_name} has");
        };
        ensure!(
            is_same_value(found, expected),
            Damaged,
            "{key} is {}, but {} in {source_name}",
            shortened(found),
            shortened(expected)
        );
    }
    Ok(())
}

/// Refuses an attribute that only the store has, unless there is a harmless reason for it.
fn check_extra_attribute(key: &AttributeKey, stored: &Dataset, source: &Dataset) -> Result<()> {
    if VALUE_CHANGING_ATTRIBUTES.contains(&key.name.as_str()) {
        bail!(
            Damaged,
            "it has one {} for {}, which does not hold for all of {}",
            key.name,
            key.owner,
            source.name
        );
    }
    // Bare arrays in memory have no attributes, and may stand for a source that had.
    let is_in_memory = source.inputs.is_empty();
    ensure!(
        is_in_memory || is_added_by_pack(key, stored),
        Damaged,
        "it has {key}, which {} lacks",
        source.name
    );
    Ok(())
}

/// Whether it is the order of the pressure tensor, or a fill value that was given as an option.
fn is_added_by_pack(key: &AttributeKey, stored: &Dataset) -> bool {
    match &key.owner {
        AttributeOwner::Root => key.name == TensorOrder::ATTRIBUTE,
        AttributeOwner::Variable(name) if key.name == "_FillValue" => stored
            .field(name)
            .is_ok_and(|field| field.data_type().is_float() || field.mesh.is_some()),
        _ => false,
    }
}

/// Programs do not keep 1 and 1.0 apart, and may store true as 1.
pub(super) fn is_same_value(found: &Value, expected: &Value) -> bool {
    match (found, expected) {
        (Value::Number(found), Value::Number(expected)) if found.is_f64() != expected.is_f64() => {
            found.as_f64() == expected.as_f64()
        }
        (Value::Number(found), Value::Bool(expected)) => {
            found.as_u64() == Some(u64::from(*expected))
        }
        (Value::Array(found), Value::Array(expected)) => {
            found.len() == expected.len()
                && found
                    .iter()
                    .zip(expected)
                    .all(|(found, expected)| is_same_value(found, expected))
        }
        _ => found == expected,
    }
}

/// A value as JSON, cut to a length that suits a message.
fn shortened(value: &Value) -> String {
    const MAX_CHARS: usize = 60;
    let text = value.to_string();
    match text.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

#[cfg(test)]
mod tests {
    use fieldpack_array::Array;
    use fieldpack_dataset::Field;
    use serde_json::json;

    use super::*;

    /// A file whose one variable has these attributes.
    fn file_with(attrs: Value) -> Dataset {
        let attrs = serde_json::from_value(attrs).unwrap();
        let field = Field::from_array("v", Array::vector(&[0.0f32])).with_attrs(attrs);
        let mut dataset = Dataset::of("input", "memory", field);
        dataset.inputs.push("input".into());
        dataset
    }

    fn fault(stored_attrs: Value, source: &Dataset) -> Option<String> {
        let outcome = compare(
            &file_with(stored_attrs),
            source,
            &BTreeSet::from(["v".into()]),
        );
        outcome.err().map(|fault| fault.to_string())
    }

    #[test]
    fn a_lost_or_changed_attribute_is_a_fault() {
        let source = file_with(json!({"units": "K"}));
        assert_eq!(fault(json!({"units": "K"}), &source), None);
        assert_eq!(
            fault(json!({}), &source).unwrap(),
            "it lacks the attribute units of v, which input has"
        );
        assert_eq!(
            fault(json!({"units": "C"}), &source).unwrap(),
            r#"the attribute units of v is "C", but "K" in input"#
        );
    }

    #[test]
    fn an_extra_attribute_is_a_fault_unless_it_is_harmless() {
        let mut source = file_with(json!({}));
        assert!(fault(json!({"units": "K"}), &source).is_some());
        assert_eq!(fault(json!({"_FillValue": -9.0}), &source), None);

        source.inputs.clear();
        assert_eq!(fault(json!({"units": "K"}), &source), None);
        assert!(fault(json!({"scale_factor": 2.0}), &source).is_some());
    }

    #[test]
    fn numbers_are_compared_by_value_and_large_integers_exactly() {
        assert!(is_same_value(&json!([1, 2.0, 1]), &json!([1.0, 2, true])));
        assert!(!is_same_value(&json!([1, 2]), &json!([1, 2, 3])));
        assert!(!is_same_value(&json!(2), &json!(true)));
        assert!(!is_same_value(&json!(u64::MAX), &json!(u64::MAX - 1)));
    }
}
