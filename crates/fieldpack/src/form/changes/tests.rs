use fastrand::Rng;
use fieldpack_array::Array;
use fieldpack_dataset::Field;
use serde_json::json;

use super::*;

fn random_attrs(random: &mut Rng) -> Attributes {
    let mut attrs = Attributes::new();
    for name in ["a", "b", "c"] {
        if random.bool() {
            attrs.insert(name.into(), random.u8(..2).into());
        }
    }
    attrs
}

/// A step whose root, variable and group, if it has that, have random attributes.
fn random_step(random: &mut Rng) -> Dataset {
    let field = Field::from_array("v", Array::vector(&[0.0f32])).with_attrs(random_attrs(random));
    let mut step = Dataset::of("step", "memory", field);
    step.attrs = random_attrs(random);
    if random.bool() {
        step.groups.insert("g".into(), random_attrs(random));
    }
    step
}

fn snapshot(step: &Dataset) -> AttributeSnapshot {
    AttributeSnapshot::of(step, &step.attrs, &BTreeSet::from(["v".into()]))
}

fn changes_through(steps: &[Dataset]) -> Changes {
    let mut changes = Changes::default();
    for step in 1..steps.len() {
        changes.add_differences(step, &snapshot(&steps[step - 1]), &snapshot(&steps[step]));
    }
    changes
}

fn stored(changes: Changes) -> Vec<String> {
    changes.into()
}

#[test]
fn the_first_step_and_the_changes_give_every_step() {
    let mut random = Rng::with_seed(1);
    for _ in 0..100 {
        let steps: Vec<Dataset> = (0..6).map(|_| random_step(&mut random)).collect();
        let changes = Changes::try_from(stored(changes_through(&steps))).unwrap();
        for (index, expected) in steps.iter().enumerate() {
            let mut restored = steps[0].clone();
            changes.apply(index, &mut restored);
            assert_eq!(snapshot(&restored), snapshot(expected));
        }
    }
}

#[test]
fn changes_can_be_gathered_in_parts() {
    let mut random = Rng::with_seed(2);
    for _ in 0..100 {
        let steps: Vec<Dataset> = (0..6).map(|_| random_step(&mut random)).collect();
        let middle = random.usize(..steps.len());
        let mut joined = changes_through(&steps[..=middle]);
        joined.append(changes_through(&steps[middle..]), middle);
        assert_eq!(stored(joined), stored(changes_through(&steps)));
    }
}

#[test]
fn a_change_is_stored_as_the_format_says() {
    let bare = Field::from_array("v", Array::vector(&[0.0f32]));
    let with_units = bare.clone().with_attr("units", "K");
    let fields = [bare.clone(), with_units.clone(), with_units, bare];
    let steps = fields.map(|field| Dataset::of("step", "memory", field));
    assert_eq!(
        stored(changes_through(&steps)),
        [r#"{"of":{"variable":"v"},"name":"units","steps":[1,3],"values":["K",null]}"#]
    );
}

#[test]
fn a_change_needs_a_value_for_each_of_its_steps() {
    let text = r#"{"of":"root","name":"a","steps":[1,2],"values":[7]}"#;
    assert!(Changes::try_from(vec![text.to_owned()]).is_err());
}

#[test]
fn null_in_format_1_keeps_the_value_before() {
    let lists = Attributes::from_iter([("dt".into(), json!([1, null, 3]))]);
    let changes = Changes::from_format_1(&lists);
    for (step, expected) in [1, 1, 3].into_iter().enumerate() {
        let mut dataset = Dataset::default();
        changes.apply(step, &mut dataset);
        assert_eq!(dataset.attrs["dt"], expected);
    }
}

#[test]
fn a_snapshot_leaves_out_nulls_and_unwanted_variables() {
    let field = Field::from_array("other", Array::vector(&[0.0f32])).with_attr("units", "K");
    let mut step = Dataset::of("step", "memory", field);
    step.attrs.insert("nothing".into(), Value::Null);
    assert_eq!(snapshot(&step), AttributeSnapshot::default());
}
