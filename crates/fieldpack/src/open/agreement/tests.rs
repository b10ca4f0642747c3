use fieldpack_array::{Array, Element};

use super::*;

fn variable<T: Element>(name: &str, values: &[T]) -> Field {
    Field::from_array(name, Array::vector(values))
}

/// The agreement between two inputs, `a` and `b`, which have these variables.
fn agreement_between(in_a: &Field, in_b: &Field) -> Agreement {
    let mut variants = Variants::new(None);
    variants.add(&Dataset::of("a", "test", in_a.clone()));
    variants.add(&Dataset::of("b", "test", in_b.clone()));
    Agreement::between(&variants)
}

fn applied(agreement: &Agreement, field: &Field) -> Array {
    let step = agreement.apply(Dataset::of("step", "test", field.clone()));
    step.unwrap().fields[0].read_all().unwrap()
}

#[test]
fn different_scales_are_decoded() {
    let halves = variable("v", &[4i16]).with_attr("scale_factor", 0.5);
    let quarters = variable("v", &[4i16]).with_attr("scale_factor", 0.25);
    let agreement = agreement_between(&halves, &quarters);
    assert_eq!(applied(&agreement, &halves).values::<f64>(), [2.0]);
    assert_eq!(applied(&agreement, &quarters).values::<f64>(), [1.0]);
    assert_eq!(agreement.warnings.len(), 1);
    assert!(agreement_between(&halves, &halves).changes_nothing());
}

#[test]
fn each_step_keeps_its_own_fill_value() {
    let first = variable("v", &[-1i16, -2]).with_attr("_FillValue", -1);
    let second = variable("v", &[-1i16, -2]).with_attr("_FillValue", -2);
    let decoded = applied(&agreement_between(&first, &second), &second);
    assert_eq!(decoded.values::<f32>()[0], -1.0);
    assert!(decoded.values::<f32>()[1].is_nan());
}

#[test]
fn dates_and_their_edges_count_from_the_earliest_epoch() {
    let first = variable("g/time", &[0i32]).with_attr("units", "hours since 2000-01-01");
    let second = variable("g/time", &[1i32])
        .with_attr("units", "days since 2000-01-03")
        .with_attr("bounds", "edges");
    let agreement = agreement_between(&first, &second);

    let mut step = Dataset::of("b", "test", second);
    step.fields.push(variable("g/edges", &[0.5, 1.5]));
    let step = agreement.apply(step).unwrap();
    let values = |name| step.field(name).unwrap().read_all().unwrap().to_f64();
    assert_eq!(step.fields[0].units(), Some("hours since 2000-01-01"));
    assert_eq!(values("g/time"), [72.0]);
    assert_eq!(values("g/edges"), [60.0, 84.0]);
}

#[test]
fn what_cannot_be_converted_is_a_conflict() {
    let conflict = |attribute: &str, in_a: serde_json::Value, in_b: serde_json::Value| {
        let in_a = variable("v", &[1i64]).with_attr(attribute, in_a);
        let in_b = variable("v", &[1i64]).with_attr(attribute, in_b);
        let conflicts = agreement_between(&in_a, &in_b).conflicts;
        conflicts.get("v").map(Error::to_string)
    };
    assert_eq!(
        conflict("units", "K".into(), "C".into()).unwrap(),
        r#"b: v has the units "C", but "K" in a"#
    );
    assert_eq!(
        conflict("calendar", "noleap".into(), "360_day".into()).unwrap(),
        r#"b: v has the calendar "360_day", but "noleap" in a"#
    );
    assert_eq!(
        conflict("calendar", "noleap".into(), "365_day".into()),
        None
    );
    assert_eq!(
        conflict("add_offset", 1.into(), 2.into()).unwrap(),
        "b: v has another add_offset than in a, and int64 has no exact form as a float"
    );
}

#[test]
fn types_may_differ_only_where_values_are_decoded_anyway() {
    let singles = variable("v", &[1f32]);
    let doubles = variable("v", &[1f64]);
    let conflicts = agreement_between(&singles, &doubles).conflicts;
    assert_eq!(
        conflicts["v"].to_string(),
        "b: v is float64 [1], but float32 [1] in a"
    );

    // A store has decoded its earlier steps, and need not change for one more.
    let packed = variable("v", &[4i16]).with_attr("scale_factor", 0.5);
    let agreement = agreement_between(&doubles, &packed);
    assert_eq!(applied(&agreement, &packed).values::<f64>(), [2.0]);
    assert_eq!(
        agreement.first_changed(&Dataset::of("a", "test", doubles)),
        None
    );
}

#[test]
fn integers_that_an_input_lacks_become_floats_unless_they_have_a_fill_value() {
    let other = variable("other", &[1f32]);
    let counts = variable("v", &[1i16]);
    let decoded = applied(&agreement_between(&counts, &other), &counts);
    assert_eq!(decoded.data_type(), DataType::F32);
    assert!(agreement_between(&other, &counts.with_attr("_FillValue", -1)).changes_nothing());

    let conflicts = agreement_between(&variable("v", &[1i64]), &other).conflicts;
    assert!(
        conflicts["v"]
            .to_string()
            .starts_with("b: it lacks v, which a has")
    );
}
