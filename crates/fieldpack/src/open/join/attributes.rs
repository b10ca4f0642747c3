//! Keeps the attributes in which joined files differ.
//!
//! The joined dataset has those of its first file. Each [`SourceFile`] lists only how its own differ
//! from those, by names of the form `OWNER@NAME`. The root's owner is empty.

use fieldpack_dataset::{Attributes, Dataset, SourceFile};
use serde_json::Value;

/// All attributes of `dataset`, its groups and its variables.
pub(crate) fn all_attributes(dataset: &Dataset) -> Attributes {
    let mut all = Attributes::new();
    let mut add = |owner: &str, attrs: &Attributes| {
        for (name, value) in attrs {
            all.insert(format!("{owner}@{name}"), value.clone());
        }
    };
    add("", &dataset.attrs);
    for (path, attrs) in &dataset.groups {
        add(path, attrs);
    }
    for field in &dataset.fields {
        add(&field.name, field.attrs());
    }
    all
}

/// The variable or group that has the attribute with this full name.
pub(crate) fn owner_of_attribute(full_name: &str) -> &str {
    full_name.rsplit_once('@').map_or("", |(owner, _)| owner)
}

/// Makes `sources`, which list their differences from the `old` attributes, list those from `new`.
pub(super) fn rebase(sources: &mut [SourceFile], old: &Attributes, new: &Attributes) {
    let value_in = |attrs: &Attributes, name: &str| attrs.get(name).cloned().unwrap_or(Value::Null);
    let names = old
        .keys()
        .chain(new.keys().filter(|name| !old.contains_key(*name)));
    let changed: Vec<&String> = names
        .filter(|name| old.get(*name) != new.get(*name))
        .collect();
    for source in sources {
        for &name in &changed {
            let differences = &mut source.attributes;
            let value = differences.entry(name).or_insert(value_in(old, name));
            if *value == value_in(new, name) {
                differences.shift_remove(name);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_file_keeps_its_own_attributes_whatever_the_dataset_has() {
        let attributes = |object| serde_json::from_value::<Attributes>(object).unwrap();
        let of_file = attributes(json!({"@title": "a", "@history": "mine", "v@note": 1}));
        let of_another = attributes(json!({"@title": "a", "@history": "first", "v@extra": 2}));

        let mut sources = [SourceFile::default()];
        rebase(&mut sources, &of_file, &of_another);
        assert_eq!(
            sources[0].attributes,
            attributes(json!({"@history": "mine", "v@note": 1, "v@extra": null}))
        );
        rebase(&mut sources, &of_another, &of_file);
        assert!(sources[0].attributes.is_empty());
    }
}
