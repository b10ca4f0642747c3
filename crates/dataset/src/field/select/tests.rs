//! Selections, against the indices that they stand for.

use fieldpack_array::DataType;

use super::*;
use crate::testing::{Counting, random_axes, random_region, values_of};

fn select(field: &Field, selection: &str) -> Field {
    field.select(&selection.parse().unwrap()).unwrap()
}

/// A random slice of an axis, and the indices that it takes.
fn random_slice(random: &mut fastrand::Rng, length: usize) -> (Slice, Vec<usize>) {
    let first = random.usize(..length);
    let start = Some(first as isize);
    let step = random.usize(1..5);
    match random.u8(..4) {
        0 => (Slice::Index(first as isize), vec![first]),
        1 => (Slice::Range(start, None, None), (first..length).collect()),
        2 => {
            let forwards = Slice::Range(start, None, Some(step as isize));
            (forwards, (first..length).step_by(step).collect())
        }
        _ => {
            let backwards = Slice::Range(start, None, Some(-(step as isize)));
            (backwards, (0..=first).rev().step_by(step).collect())
        }
    }
}

#[test]
fn any_region_of_any_selection_has_the_picked_elements() {
    let mut random = fastrand::Rng::with_seed(17);
    for _ in 0..500 {
        let shape: [usize; 3] = std::array::from_fn(|_| random.usize(1..14));
        let granule: [usize; 3] = std::array::from_fn(|_| random.usize(1..6));
        let source = Counting::new(&shape, &granule, &random_axes(&mut random, 3));
        let (slices, taken): (Vec<Slice>, Vec<Vec<usize>>) = shape
            .iter()
            .map(|&length| random_slice(&mut random, length))
            .unzip();
        let selected = source.field().select(&Selection(slices)).unwrap();

        let mut expected = Vec::new();
        for x in &taken[0] {
            for y in &taken[1] {
                for z in &taken[2] {
                    expected.push(((x * shape[1] + y) * shape[2] + z) as u32);
                }
            }
        }
        let expected = Array::of(&expected, selected.shape()).unwrap();
        let region = random_region(&mut random, selected.shape());
        let expected = Array::copy_of(&expected.view().region(&region)).unwrap();
        assert_eq!(selected.read(&region).unwrap().bytes(), expected.bytes());
    }
}

#[test]
fn a_selection_keeps_the_description_and_the_tiling_of_its_axes() {
    let field = Counting::new(&[4, 20, 30], &[2, 8, 9], &[2, 0, 1]).field();
    let field = field.with_dims(["a", "b", "c"]).with_attr("units", "m");
    let selected = select(&field, "1,:,::2");
    assert_eq!(selected.dims(), ["b", "c"]);
    assert_eq!(selected.units(), Some("m"));
    assert_eq!(selected.tiling().granule, [8, 5]);
    assert_eq!(selected.tiling().axes, [1, 0]);
    assert!(values_of(&select(&field, "2:2")).is_empty());
}

#[test]
fn long_steps_skip_granules_and_short_ones_share_a_read() {
    let source = Counting::new(&[30, 8], &[4, 1], &[0, 1]);
    select(&source.field(), "::10,::3").read_all().unwrap();
    let rows = [0, 10, 20].map(|row| Region::from_iter([row..row + 1, 0..7]));
    assert_eq!(source.reads(), rows);
}

#[test]
fn a_slab_of_a_sparse_field_is_sparse() {
    /// Only the elements `[0, 1]`, `[2, 0]` and `[2, 7]` are not the fill value.
    struct ThreeElements;

    impl Source for ThreeElements {
        fn read(&self, _region: &Region, _output: &mut ViewMut) -> Result<()> {
            panic!("nothing needs to be read");
        }

        fn as_sparse(&self) -> Option<&dyn Sparse> {
            Some(self)
        }
    }

    impl Sparse for ThreeElements {
        fn occupied(&self, _within: &Region, tile: &[usize]) -> Result<Vec<Vec<usize>>> {
            let tile_of = |[row, column]: [usize; 2]| vec![row / tile[0], column / tile[1]];
            Ok([[0, 1], [2, 0], [2, 7]].map(tile_of).into())
        }
    }

    let field = Field::new("", DataType::U8, &[3, 9], ThreeElements);
    let occupied = |selection| select(&field, selection).occupied(&[3]).unwrap();
    assert_eq!(occupied("2"), Some(vec![vec![0], vec![2]]));
    assert_eq!(occupied("1"), Some(vec![]));
    assert_eq!(occupied("2,1:"), None);
}
