//! What attributes say by the [CF conventions](https://cfconventions.org/cf-conventions/cf-conventions.html),
//! which NetCDF, HDF5, Zarr and xarray all use.

use std::collections::{BTreeSet, HashMap};

use fieldpack_array::{DataType, NumberKind};
use serde_json::Value;

use super::{Meaning, Packing, Role, ValidRange};
use crate::{Attributes, Dataset, Field, Staggering};

/// The attributes that list the variables by which another is located. The last are UGRID's.
const LISTS_OF_LOCATORS: [&str; 11] = [
    "coordinates",
    "bounds",
    "climatology",
    "grid_mapping",
    "formula_terms",
    "cell_measures",
    "geometry",
    "mesh",
    "node_coordinates",
    "edge_coordinates",
    "face_coordinates",
];

/// Standard names, and the names that such variables have where there are no attributes.
const COORDINATE_NAMES: [&str; 10] = [
    "lat",
    "lon",
    "latitude",
    "longitude",
    "grid_latitude",
    "grid_longitude",
    "projection_x_coordinate",
    "projection_y_coordinate",
    "forecast_period",
    "forecast_reference_time",
];

/// Attributes, read leniently: one of the wrong form says nothing.
#[derive(Clone, Copy)]
struct Declared<'a>(&'a Attributes);

impl<'a> Declared<'a> {
    /// One value counts as a list of one.
    fn list(self, name: &str) -> &'a [Value] {
        match self.0.get(name) {
            Some(Value::Array(values)) => values,
            Some(value) => std::slice::from_ref(value),
            None => &[],
        }
    }

    fn text(self, name: &str) -> Option<&'a str> {
        self.list(name).first()?.as_str()
    }

    fn number(self, name: &str) -> Option<f64> {
        self.list(name).first()?.as_f64()
    }

    /// NetCDF has no booleans, so people also write them as words and numbers.
    fn is_true(self, name: &str) -> bool {
        match self.list(name).first() {
            Some(Value::Bool(truth)) => *truth,
            Some(Value::String(word)) => ["true", "yes", "1"].contains(&&*word.to_lowercase()),
            Some(number) => number.as_f64() == Some(1.0),
            None => false,
        }
    }

    /// The names in a list such as `lat lon`, `area: cell_area` or `crs: x y`.
    fn names(self, name: &str) -> Vec<String> {
        let texts = self.list(name).iter().filter_map(Value::as_str);
        let words = texts.flat_map(str::split_whitespace);
        // A word before a colon is a term, except in `grid_mapping`, where it is a variable too.
        let is_name = |word: &&str| !word.ends_with(':') || name == "grid_mapping";
        words
            .filter(is_name)
            .map(|word| word.trim_end_matches(':').to_owned())
            .collect()
    }

    fn role(self) -> Role {
        let standard_name = self.text("standard_name").unwrap_or_default();
        let units = self.text("units").unwrap_or_default();
        let has_flags = self.0.contains_key("flag_values") || self.0.contains_key("flag_masks");
        if has_flags || self.is_true("categorical") {
            Role::Category
        } else if standard_name == "time" || self.text("axis") == Some("T") {
            Role::Time
        } else if COORDINATE_NAMES.contains(&standard_name)
            || matches!(self.text("axis"), Some("X" | "Y" | "Z"))
            || is_latitude_or_longitude(units)
            || units.contains(" since ")
        {
            Role::Coordinate
        } else if standard_name == "cell_area" {
            Role::Geometry
        } else {
            Role::Data
        }
    }

    fn valid_range(self, data_type: DataType, packing: Packing) -> ValidRange {
        let limit = |value: Option<&Value>| {
            let value = value?;
            if data_type.is_float() {
                return Some(data_type.nearest_float(value.as_f64()?));
            }
            // Some files give the range of packed integers in physical units, and so as floats.
            let stored = value.as_f64().filter(|_| !value.is_f64())?;
            Some(packing.unsigned(stored, data_type))
        };
        let [range, min, max] = ValidRange::ATTRIBUTES.map(|name| self.list(name));
        let min = limit(range.first().or(min.first()));
        let max = limit(range.get(1).or(max.first()));
        let range = ValidRange::from([min, max]);
        if range.min <= range.max {
            range
        } else {
            ValidRange::ALL
        }
    }

    fn fill_values(self, data_type: DataType) -> Vec<f64> {
        let mut values = Vec::new();
        let declared = self
            .list("_FillValue")
            .iter()
            .chain(self.list("missing_value"));
        for mut value in declared.filter_map(Value::as_f64) {
            if data_type.is_float() {
                value = data_type.nearest_float(value);
            }
            if value.is_finite() && !values.contains(&value) {
                values.push(value);
            }
        }
        values
    }
}

/// Whether these are `degrees_north`, `degree_E`, `degreesN` or another such spelling.
fn is_latitude_or_longitude(units: &str) -> bool {
    let units = units.to_lowercase().replace(['_', ' '], "");
    let direction = units
        .strip_prefix("degrees")
        .or(units.strip_prefix("degree"));
    matches!(direction, Some("north" | "n" | "east" | "e"))
}

impl Meaning {
    /// What the attributes of a variable of `data_type` say.
    pub(crate) fn declared_in(attrs: &Attributes, data_type: DataType) -> Self {
        let declared = Declared(attrs);
        let packing = Packing {
            scale: declared.number("scale_factor").unwrap_or(1.0),
            offset: declared.number("add_offset").unwrap_or(0.0),
            is_unsigned: data_type.kind() == NumberKind::Signed && declared.is_true("_Unsigned"),
        };
        let staggering = match declared.text("staggering") {
            Some("face") => Staggering::Face,
            Some("edge") => Staggering::Edge,
            _ => Staggering::Cell,
        };
        Self {
            role: declared.role(),
            units: declared.text("units").map(String::from),
            calendar: declared.text("calendar").map(String::from),
            packing,
            fill_values: declared.fill_values(data_type),
            unwritten: None,
            valid_range: declared.valid_range(data_type, packing),
            staggering,
            located_by: LISTS_OF_LOCATORS
                .iter()
                .flat_map(|list| declared.names(list))
                .collect(),
            cell_bounds: declared
                .text("bounds")
                .or(declared.text("climatology"))
                .map(String::from),
            record: None,
        }
    }
}

/// Each variable that says where values are, with the variables that it does so for.
pub fn locators(dataset: &Dataset) -> HashMap<&str, BTreeSet<&str>> {
    let plain = dataset.fields.iter().filter(|field| field.mesh.is_none());
    let by_name: HashMap<&str, &Field> = plain.map(|field| (&*field.name, field)).collect();
    let mut locators = HashMap::<&str, BTreeSet<&str>>::new();

    for (&name, &field) in &by_name {
        let mut unvisited = vec![field];
        while let Some(located) = unvisited.pop() {
            for reference in located.dims().iter().chain(&located.meaning.located_by) {
                if let Some(locator) = resolve(&by_name, &located.name, reference)
                    && locators.entry(&locator.name).or_default().insert(name)
                {
                    unvisited.push(locator);
                }
            }
        }
        let last_part = name.rsplit('/').next().unwrap_or(name);
        if COORDINATE_NAMES.contains(&&*last_part.to_lowercase()) {
            locators.entry(name).or_default();
        }
    }

    // xarray lists the coordinates that no variable has in an attribute of their group.
    let groups = dataset
        .groups
        .iter()
        .map(|(path, attrs)| (format!("{path}/"), attrs));
    for (prefix, attrs) in groups.chain([(String::new(), &dataset.attrs)]) {
        for reference in Declared(attrs).names("coordinates") {
            if let Some(locator) = resolve(&by_name, &prefix, &reference) {
                locators.entry(&locator.name).or_default();
            }
        }
    }
    locators
}

/// The variable that the one at `path` means by `reference`: that in its own group, or else in the
/// nearest group above. That also finds the target of a path such as `/grid/lat` or `../lat`.
fn resolve<'a>(
    by_name: &HashMap<&str, &'a Field>,
    path: &str,
    reference: &str,
) -> Option<&'a Field> {
    if let Some(absolute) = reference.strip_prefix('/') {
        return by_name.get(absolute).copied();
    }
    let reference = reference.trim_start_matches("../");
    let mut groups = path
        .rmatch_indices('/')
        .map(|(slash, _)| &path[..=slash])
        .chain([""]);
    groups.find_map(|group| by_name.get(&*format!("{group}{reference}")).copied())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn meaning(attrs: Value, data_type: DataType) -> Meaning {
        Meaning::declared_in(attrs.as_object().unwrap(), data_type)
    }

    #[test]
    fn roles_follow_from_units_names_and_flags() {
        for (attrs, role) in [
            (json!({"units": "degree_N"}), Role::Coordinate),
            (json!({"units": "degrees east"}), Role::Coordinate),
            (json!({"units": "degrees"}), Role::Data),
            (json!({"units": "degrees_Celsius"}), Role::Data),
            (
                json!({"units": "days since 1850-1-1", "axis": "T"}),
                Role::Time,
            ),
            (json!({"flag_values": [1.0, 2.0]}), Role::Category),
            (json!({"categorical": true}), Role::Category),
            (json!({"categorical": "True"}), Role::Category),
            (json!({"categorical": 0}), Role::Data),
        ] {
            assert_eq!(meaning(attrs.clone(), DataType::F32).role, role, "{attrs}");
        }
    }

    #[test]
    fn terms_are_not_taken_for_variables() {
        let attrs = json!({"formula_terms": "a: hyam b: hybm", "grid_mapping": "crs: x"});
        assert_eq!(
            meaning(attrs, DataType::F32).located_by,
            ["crs", "x", "hyam", "hybm"]
        );
    }

    #[test]
    fn the_range_of_integers_counts_only_if_it_is_in_stored_values() {
        let range = |attrs| meaning(attrs, DataType::I8).valid_range;
        assert_eq!(
            range(json!({"valid_range": [150.0, 350.0]})),
            ValidRange::ALL
        );
        let unsigned = json!({"valid_range": [0, -6], "_Unsigned": "true"});
        assert_eq!(
            range(unsigned),
            ValidRange {
                min: 0.0,
                max: 250.0
            }
        );
    }
}
