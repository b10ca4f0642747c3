//! Boxes of random meshes, against the definition of what each cell shows.

use fieldpack_array::{Array, DataType, Region};

use super::Coarsening;
use crate::{
    refined::{Levels, ancestor_of, children_of},
    testing::{Leaves, random_axes, random_region, unit_grid},
};

/// What a cell shows if each leaf holds its ID. Means of those are exact.
fn shown_id(leaves: &Leaves, level: usize, cell: [usize; 3], coarsening: Coarsening) -> f64 {
    for generations in 0..=level {
        let ancestor = ancestor_of(cell, generations);
        let id = leaves.levels.id(level - generations, ancestor);
        if leaves.contains(id) {
            return id as f64;
        }
    }
    let children = children_of(cell);
    let shown = |child| shown_id(leaves, level + 1, child, coarsening);
    match coarsening {
        Coarsening::Mean => children.into_iter().map(shown).sum::<f64>() / 8.0,
        Coarsening::LowCorner => shown(children[0]),
    }
}

#[test]
fn any_box_of_any_level_shows_its_leaves() {
    let mut random = fastrand::Rng::with_seed(8);
    for _ in 0..200 {
        let leaves = Leaves::random(&mut random);
        let mut field = leaves.field(|id| [id as f64, -(id as f64)]);
        let mut coarsening = Coarsening::Mean;
        if random.bool() {
            field = field.with_attr("categorical", "true");
            coarsening = Coarsening::LowCorner;
        }
        if random.bool() {
            field = field.loaded().unwrap();
        }
        let level = random.usize(..=leaves.levels.deepest);
        let field = field.at_level(level).unwrap();

        let mut region = random_region(&mut random, field.shape());
        for length in &mut region.shape {
            *length = (*length).min(14);
        }
        let axes = random_axes(&mut random, 4);
        let mut output = Array::zeros_in(DataType::F64, &region.shape, &axes).unwrap();
        field.read_into(&region, &mut output.view_mut()).unwrap();

        let in_c_order = Array::copy_of(&output.view()).unwrap();
        for (index, &value) in region.indices().zip(in_c_order.values::<f64>()) {
            let id = shown_id(&leaves, level, [index[0], index[1], index[2]], coarsening);
            assert_eq!(value, [id, -id][index[3]]);
        }
    }
}

#[test]
fn integers_show_the_leaf_in_the_low_corner() {
    let leaves = Leaves::half_refined();
    let field = leaves.field(|id| [id as i16]).at_level(0).unwrap();
    assert_eq!(field.read_all().unwrap().values::<i16>(), [3, 2]);
}

#[test]
fn a_region_may_span_several_tiles() {
    let levels = Levels::new(unit_grid([600, 1, 1]), 1).unwrap();
    let ids = levels.ids(0).collect();
    let field = Leaves { levels, ids }.field(|id| [id as f32]);
    let line = Region::from_iter([7..1200, 1..2, 0..1]);
    let expected: Vec<f32> = (7..1200).map(|x| (1 + x / 2) as f32).collect();
    assert_eq!(field.read(&line).unwrap().values::<f32>(), expected);
}
