//! The attributes of the groups that the form adds to a store, as typed structs.
//!
//! The names and the order of the fields here are those in the stored JSON.

use fieldpack_dataset::{Attributes, Timeline};
use fieldpack_runtime::{Context, Result};
use fieldpack_zarr::{GroupNode, Store};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    changes::Changes,
    grid::{StoredGrid, StoredVelocityMesh},
};

/// The attribute that says which variant of [`FormGroup`] a group is.
const KIND_ATTRIBUTE: &str = "fieldpack_group";
/// The attribute that has the name of one of the source's groups, if its path differs from that.
pub(super) const NAME_ATTRIBUTE: &str = "fieldpack_name";

/// A group that the form adds, as opposed to one that the source has.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "fieldpack_group", rename_all = "lowercase")]
pub(super) enum FormGroup {
    Uniform(UniformGroup),
    Refined(RefinedGroup),
    Triangles(TrianglesGroup),
    Distributions(DistributionsGroup),
    Steps(StepsGroup),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct UniformGroup {
    /// The mesh's name in its dataset.
    pub mesh: String,
    #[serde(flatten)]
    pub grid: StoredGrid,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct RefinedGroup {
    /// The mesh's name in its dataset.
    pub mesh: String,
    /// The grid of level 0.
    #[serde(flatten)]
    pub grid: StoredGrid,
    pub deepest_level: usize,
    /// One for each step.
    pub leaf_counts: Vec<usize>,
    /// One for each step. Format 1 has no bricks.
    pub brick_counts: Option<Vec<usize>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct TrianglesGroup {
    /// The mesh's name in its dataset.
    pub mesh: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct DistributionsGroup {
    pub population: String,
    #[serde(flatten)]
    pub mesh: StoredVelocityMesh,
    /// For each step, how many cells have a distribution.
    pub cell_counts: Vec<usize>,
    /// The population's attributes, which are all that the fields above leave.
    #[serde(flatten)]
    pub attrs: Attributes,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct StepsGroup {
    #[serde(flatten)]
    pub timeline: Timeline,
    /// The paths of the `time` coordinates that were added to the source's groups.
    pub time_axes: Vec<String>,
    pub changes: Changes,
}

impl FormGroup {
    /// By their paths, the form's groups in a store of this `format`. Without a format there are
    /// none, whatever the attributes say.
    pub(super) fn all_in(store: &Store, format: Option<u64>) -> Result<IndexMap<String, Self>> {
        let mut groups = IndexMap::new();
        let Some(format) = format else {
            return Ok(groups);
        };
        for GroupNode { path, attrs } in &store.groups {
            if attrs.contains_key(KIND_ATTRIBUTE) {
                let group = Self::from_attributes(attrs.clone(), format)
                    .or_damaged(format_args!("the attributes of {path} are wrong"))?;
                groups.insert(path.clone(), group);
            }
        }
        Ok(groups)
    }

    fn from_attributes(attrs: Attributes, format: u64) -> serde_json::Result<Self> {
        let is_steps = attrs
            .get(KIND_ATTRIBUTE)
            .is_some_and(|kind| kind == "steps");
        if is_steps && format == 1 {
            return StepsGroup::from_format_1(attrs).map(Self::Steps);
        }
        serde_json::from_value(Value::Object(attrs))
    }

    pub(super) fn to_attributes(&self) -> Attributes {
        match serde_json::to_value(self) {
            Ok(Value::Object(attrs)) => attrs,
            _ => unreachable!("a struct whose keys are all text becomes a JSON object"),
        }
    }
}

impl StepsGroup {
    /// In format 1 the changes of root attributes stand beside the times, which have no units.
    fn from_format_1(mut attrs: Attributes) -> serde_json::Result<Self> {
        let times = attrs.shift_remove("times").unwrap_or_default();
        let times: Vec<f64> = serde_json::from_value(times)?;
        let mut timeline = Timeline::counted(times.len());
        timeline.is_counted = times == timeline.times && !attrs.contains_key("time");
        timeline.times = times;
        Ok(Self {
            timeline,
            time_axes: Vec::new(),
            changes: Changes::from_format_1(&attrs),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(json: &str, format: u64) -> serde_json::Result<FormGroup> {
        FormGroup::from_attributes(serde_json::from_str(json).unwrap(), format)
    }

    #[test]
    fn each_group_is_written_as_it_was_read() {
        let grid = r#""shape":[2,3,4],"extent":[0.0,0.0,0.0,1.0,2.0,3.0],"periodic":[0,1,0]"#;
        let counts = r#""deepest_level":1,"leaf_counts":[24,31],"brick_counts":[1,2]"#;
        let blocks = r#""blocks":[1,2,3],"block_width":4,"extent":[0.0,0.0,0.0,1.0,1.0,1.0]"#;
        let members = [
            format!(r#""uniform","mesh":"fsgrid",{grid}"#),
            format!(r#""refined","mesh":"vg",{grid},{counts}"#),
            r#""triangles","mesh":"ionosphere""#.into(),
            format!(r#""distributions","population":"p",{blocks},"cell_counts":[7],"mass":1.5"#),
            r#""steps","times":[0.5],"time_units":"s","time_axes":["time"],"changes":[]"#.into(),
        ];
        for members in members {
            let json = format!(r#"{{"fieldpack_group":{members}}}"#);
            let attrs = parse(&json, 2).unwrap().to_attributes();
            assert_eq!(Value::Object(attrs).to_string(), json);
        }
    }

    #[test]
    fn a_population_has_none_of_the_bookkeeping_among_its_attributes() {
        let json = r#"{"fieldpack_group": "distributions", "mass": 1.5, "population": "p",
            "blocks": [1, 2, 3], "block_width": 4, "extent": [0, 0, 0, 1, 1, 1],
            "cell_counts": [7]}"#;
        let Ok(FormGroup::Distributions(group)) = parse(json, 2) else {
            panic!("it is a group of distributions");
        };
        assert_eq!(group.attrs.keys().collect::<Vec<_>>(), ["mass"]);
    }

    #[test]
    fn times_of_format_1_only_count_the_steps_if_no_attribute_gave_them() {
        let is_counted = |members: &str| match parse(
            &format!(r#"{{"fieldpack_group": "steps", {members}}}"#),
            1,
        ) {
            Ok(FormGroup::Steps(steps)) => steps.timeline.is_counted,
            other => panic!("{other:?}"),
        };
        assert!(is_counted(r#""times": [0, 1]"#));
        assert!(!is_counted(r#""times": [0, 1], "time": [0, 1]"#));
        assert!(!is_counted(r#""times": [0, 2]"#));
    }

    #[test]
    fn unknown_and_incomplete_groups_are_refused() {
        assert!(parse(r#"{"fieldpack_group": "hexagons"}"#, 2).is_err());
        assert!(parse(r#"{"fieldpack_group": "uniform", "mesh": "m"}"#, 2).is_err());
        assert!(parse(r#"{"fieldpack_group": "steps"}"#, 1).is_err());
    }
}
