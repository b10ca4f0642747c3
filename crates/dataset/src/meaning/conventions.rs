//! What attributes say by the [CF conventions], which NetCDF, HDF5, Zarr and xarray all use.
//!
//! [CF conventions]: https://cfconventions.org/cf-conventions/cf-conventions.html

use fieldpack_array::{DataType, NumberKind};
use serde_json::Value;

use super::{Meaning, Packing, Role, ValidRange, add_marker, as_stored, is_since_a_date};
use crate::{attributes::Attributes, grid::Staggering};

/// The attributes that list the variables by which another is located. The last four are UGRID's.
const LOCATOR_ATTRIBUTES: [&str; 11] = [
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

/// The standard names of coordinates, and the names that they have where there are no attributes.
pub(crate) const COORDINATE_NAMES: [&str; 10] = [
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

impl Staggering {
    /// What the attribute `staggering` says. A reader passes that to
    /// [`Field::on_grid`](crate::Field::on_grid), and from then on the field's placement has it.
    pub fn declared_in(attrs: &Attributes) -> Self {
        match Declared::new(attrs).text("staggering") {
            Some("face") => Self::Face,
            Some("edge") => Self::Edge,
            _ => Self::Cell,
        }
    }
}

impl Meaning {
    /// What the attributes of a variable of `data_type` say.
    pub(crate) fn declared_in(attrs: &Attributes, data_type: DataType) -> Self {
        let declared = Declared::new(attrs);
        let packing = declared.packing(data_type);
        let cell_bounds = declared.text("bounds").or(declared.text("climatology"));
        let direction = declared.text("positive").unwrap_or_default();
        Self {
            role: declared.role(),
            units: declared.text("units").map(String::from),
            calendar: declared.text("calendar").map(String::from),
            points_down: direction.eq_ignore_ascii_case("down"),
            packing,
            fill_values: declared.fill_values(data_type),
            unwritten: None,
            valid_range: declared.valid_range(data_type, packing),
            located_by: LOCATOR_ATTRIBUTES
                .iter()
                .flat_map(|attribute| declared.variable_names(attribute))
                .collect(),
            cell_bounds: cell_bounds.map(String::from),
            record: None,
            text: None,
        }
    }
}

/// Reads attributes leniently: one of the wrong form counts as absent.
#[derive(Clone, Copy)]
pub(crate) struct Declared<'a> {
    attrs: &'a Attributes,
}

impl<'a> Declared<'a> {
    pub fn new(attrs: &'a Attributes) -> Self {
        Self { attrs }
    }

    /// The values of an attribute. A single value counts as a list of one.
    fn list(self, attribute: &str) -> &'a [Value] {
        match self.attrs.get(attribute) {
            Some(Value::Array(values)) => values,
            Some(value) => std::slice::from_ref(value),
            None => &[],
        }
    }

    fn text(self, attribute: &str) -> Option<&'a str> {
        self.list(attribute).first()?.as_str()
    }

    fn number(self, attribute: &str) -> Option<f64> {
        self.list(attribute).first()?.as_f64()
    }

    /// NetCDF has no booleans, so people also write them as words and numbers.
    fn is_true(self, attribute: &str) -> bool {
        match self.list(attribute).first() {
            Some(Value::Bool(truth)) => *truth,
            Some(Value::String(word)) => matches!(&*word.to_lowercase(), "true" | "yes" | "1"),
            Some(number) => number.as_f64() == Some(1.0),
            None => false,
        }
    }

    /// The variables in a list such as `lat lon`, `area: cell_area` or `crs: x y`.
    pub fn variable_names(self, attribute: &str) -> Vec<String> {
        // A word before a colon is a term, except in `grid_mapping`, where it is a variable too.
        let is_variable = |word: &&str| !word.ends_with(':') || attribute == "grid_mapping";
        let texts = self.list(attribute).iter().filter_map(Value::as_str);
        texts
            .flat_map(str::split_whitespace)
            .filter(is_variable)
            .map(|word| word.trim_end_matches(':').to_owned())
            .collect()
    }

    fn role(self) -> Role {
        let standard_name = self.text("standard_name").unwrap_or_default();
        let units = self.text("units").unwrap_or_default();
        let axis = self.text("axis").unwrap_or_default();
        let has_flags =
            self.attrs.contains_key("flag_values") || self.attrs.contains_key("flag_masks");
        if has_flags || self.is_true("categorical") {
            Role::Category
        } else if standard_name == "time" || axis == "T" {
            Role::Time
        } else if COORDINATE_NAMES.contains(&standard_name)
            || matches!(axis, "X" | "Y" | "Z")
            || is_latitude_or_longitude(units)
            || is_since_a_date(units)
        {
            Role::Coordinate
        } else if standard_name == "cell_area" {
            Role::Geometry
        } else {
            Role::Data
        }
    }

    fn packing(self, data_type: DataType) -> Packing {
        Packing {
            scale: self.number("scale_factor").unwrap_or(1.0),
            offset: self.number("add_offset").unwrap_or(0.0),
            is_unsigned: data_type.kind() == NumberKind::Signed && self.is_true("_Unsigned"),
        }
    }

    /// `valid_range` goes before `valid_min` and `valid_max`. A range with no values is ignored.
    fn valid_range(self, data_type: DataType, packing: Packing) -> ValidRange {
        let [both_ends, min, max] = ValidRange::ATTRIBUTES.map(|attribute| self.list(attribute));
        let min = both_ends.first().or(min.first());
        let max = both_ends.get(1).or(max.first());
        let ends = [min, max].map(|end| stored_limit(end?, data_type, packing));
        let range = ValidRange::from(ends);
        if range.min <= range.max {
            range
        } else {
            ValidRange::ALL
        }
    }

    fn fill_values(self, data_type: DataType) -> Vec<f64> {
        let mut fill_values = Vec::new();
        for attribute in ["_FillValue", "missing_value"] {
            for value in self.list(attribute).iter().filter_map(Value::as_f64) {
                add_marker(&mut fill_values, as_stored(value, data_type));
            }
        }
        fill_values
    }
}

/// A declared end of the valid range as a stored value, if it is one.
fn stored_limit(declared: &Value, data_type: DataType, packing: Packing) -> Option<f64> {
    let limit = declared.as_f64()?;
    if data_type.is_float() {
        Some(data_type.nearest_float(limit))
    } else if declared.is_f64() {
        // Some files give the range of packed integers in physical units, and so as floats.
        None
    } else {
        Some(packing.unsigned(limit, data_type))
    }
}

/// Whether `units` are `degrees_north`, `degree_E`, `degreesN` or another such spelling.
fn is_latitude_or_longitude(units: &str) -> bool {
    let units = units.to_lowercase().replace(['_', ' '], "");
    let direction = units
        .strip_prefix("degrees")
        .or(units.strip_prefix("degree"));
    matches!(direction, Some("north" | "n" | "east" | "e"))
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
        let role = |attrs| meaning(attrs, DataType::F32).role;
        assert_eq!(role(json!({"units": "degree_N"})), Role::Coordinate);
        assert_eq!(role(json!({"units": "degrees east"})), Role::Coordinate);
        assert_eq!(role(json!({"units": "degrees"})), Role::Data);
        assert_eq!(role(json!({"units": "degrees_Celsius"})), Role::Data);
        assert_eq!(role(json!({"standard_name": "cell_area"})), Role::Geometry);
        assert_eq!(role(json!({"flag_values": [1.0, 2.0]})), Role::Category);
        assert_eq!(role(json!({"categorical": true})), Role::Category);
        assert_eq!(role(json!({"categorical": "True"})), Role::Category);
        assert_eq!(role(json!({"categorical": 0})), Role::Data);

        let units = "days since 1850-1-1";
        assert_eq!(role(json!({"units": units})), Role::Coordinate);
        assert_eq!(role(json!({"units": units, "axis": "T"})), Role::Time);
    }

    #[test]
    fn terms_are_not_taken_for_variables() {
        let attrs = json!({"formula_terms": "a: hyam b: hybm", "grid_mapping": "crs: x"});
        let located_by = meaning(attrs, DataType::F32).located_by;
        assert_eq!(located_by, ["crs", "x", "hyam", "hybm"]);
    }

    #[test]
    fn the_range_of_integers_counts_only_if_it_is_in_stored_values() {
        let range = |attrs| meaning(attrs, DataType::I8).valid_range;
        let physical = range(json!({"valid_range": [150.0, 350.0]}));
        assert_eq!(physical, ValidRange::ALL);

        let unsigned = range(json!({"valid_range": [0, -6], "_Unsigned": "true"}));
        assert_eq!(unsigned.min, 0.0);
        assert_eq!(unsigned.max, 250.0);
    }

    #[test]
    fn fill_values_are_those_that_the_type_can_hold() {
        let attrs = json!({"_FillValue": 1e20, "missing_value": [1e20, "NaN", -1]});
        let fill_values = meaning(attrs, DataType::F32).fill_values;
        assert_eq!(fill_values, [f64::from(1e20f32), -1.0]);
    }

    #[test]
    fn attributes_of_the_wrong_form_count_as_absent() {
        let attrs = json!({"units": 3, "scale_factor": "2", "valid_min": 5, "valid_max": 1});
        assert_eq!(meaning(attrs, DataType::I16), Meaning::default());
    }
}
