//! Known cases of markers, and surveys of random parts against that of the whole.

use fieldpack_array::Array;

use super::*;

fn markers(values: &[f64]) -> Vec<f64> {
    Survey::of(values).markers()
}

#[test]
fn a_customary_number_is_a_marker_only_if_it_stands_clear() {
    assert_eq!(markers(&[250.0, -9999.0, 300.0, 999.9]), [-9999.0, 999.9]);
    assert_eq!(markers(&[-8000.0, 0.0, -9999.0]), [-9999.0]);
    assert!(markers(&[0.0, 998.0, 999.0]).is_empty());
    assert!(markers(&[0.0, 1.0, -9998.0]).is_empty());
}

#[test]
fn a_customary_number_may_have_passed_through_f32_but_is_not_just_near_one() {
    let through_f32 = f64::from(-999.9f32);
    assert_eq!(markers(&[1.0, through_f32]), [through_f32]);
    assert!(markers(&[1.0, -999.000_001]).is_empty());
}

#[test]
fn a_suspect_that_is_too_near_can_bring_the_next_too_near() {
    assert_eq!(markers(&[0.0, 885.0, 999.9]), [999.9]);
    assert!(markers(&[0.0, 888.5, 999.0, 999.9]).is_empty());
}

#[test]
fn a_huge_value_is_a_marker_only_if_it_dwarfs_the_others() {
    assert_eq!(markers(&[1.0, 1e20, -9e36]), [-9e36, 1e20]);
    assert_eq!(markers(&[1e15, 1e20, -9e36]), [-9e36]);
    assert!(markers(&[1e30, 2e30, 3e30, 4e30, 5e30]).is_empty());
    assert!(markers(&[1.0, 1e18]).is_empty());
}

#[test]
fn the_range_is_that_of_the_ordinary_values() {
    let survey = Survey::of(&[3.0, f64::NAN, -999.0, 1e20, f64::INFINITY, -1.0]);
    assert_eq!(survey.markers(), [-999.0, 1e20]);
    let extremes = survey.extremes_without(&survey.markers()).unwrap();
    assert_eq!(extremes.ends(), [-1.0, 3.0]);
}

#[test]
fn declared_and_given_markers_and_invalid_values_are_not_ordinary() {
    let field = Field::from_array("depth", Array::vector(&[0.0f32]))
        .with_attr("_FillValue", 7)
        .with_attr("valid_min", 0);
    let ordinary = Ordinary::declared(&field, &[0.1, 7.0]);
    assert_eq!(ordinary.markers, [7.0, f64::from(0.1f32)]);
    assert!(ordinary.contains(0.0));
    for value in [7.0, -1.0, f64::INFINITY, f64::NAN] {
        assert!(!ordinary.contains(value), "{value}");
    }
}

#[test]
fn parts_find_the_markers_of_the_whole_and_merge_into_it() {
    let ordinary = [0.0, -2.5, -950.0, 4e4, 7e12, 3e14];
    let customary = [-999.0, -9999.0, 9999.0];
    let huge = [1e19, -1e20, 2e20, 4e26, -9e36, 9.9e36, 1e300];
    let choices = [&ordinary[..], &customary, &huge].concat();
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..20_000 {
        let count = random.usize(1..12);
        let values: Vec<f64> = (0..count)
            .map(|_| *random.choice(&choices).unwrap())
            .collect();
        let whole = Survey::of(&values);

        let mut merged = Survey::default();
        for part in values.chunks(random.usize(1..5)) {
            let survey = Survey::of(part);
            for marker in whole.markers() {
                let is_found = survey.markers().contains(&marker);
                assert_eq!(is_found, part.contains(&marker), "{part:?} of {values:?}");
            }
            merged.merge(&survey);
        }
        assert_eq!(merged.markers(), whole.markers(), "{values:?}");
        assert_eq!(merged.extremes_without(&[]), Extremes::of(values));
    }
}
