use fastrand::Rng;
use fieldpack_dataset::component_dim;

use super::{
    TimeAxis::{Absent, Leading},
    *,
};
use crate::waves::test_fields::{chunked_field, unread_field};

/// A field whose last axis has three components.
fn vectors(grid: &[usize]) -> Field {
    let field = unread_field(&[grid, &[3]].concat());
    let mut dims = field.dims().to_vec();
    dims[grid.len()] = component_dim(3);
    field.with_dims(dims)
}

fn default_chunk(field: &Field, content: Content) -> Vec<usize> {
    default_shape(field, field.shape(), content, ChunkSize::Small)
}

fn chunk_of_grid(shape: &[usize]) -> Vec<usize> {
    default_chunk(&unread_field(shape), Content::Grid)
}

#[test]
fn large_grids_get_the_shapes_that_the_format_names() {
    assert_eq!(chunk_of_grid(&[100_000]), [16_384]);
    assert_eq!(chunk_of_grid(&[500, 500]), [128, 128]);
    assert_eq!(chunk_of_grid(&[99, 99, 99]), [32, 32, 32]);
    assert_eq!(chunk_of_grid(&[99, 99, 99, 99]), [1, 32, 32, 32]);
}

#[test]
fn large_chunks_cut_an_array_evenly() {
    let chunk = |shape: &[usize]| {
        default_shape(&unread_field(shape), shape, Content::Grid, ChunkSize::Large)
    };
    assert_eq!(chunk(&[512, 512, 512]), [64, 64, 64]);
    assert_eq!(chunk(&[9, 200, 200, 200]), [1, 68, 68, 52]);
    assert_eq!(chunk(&[70, 70, 70]), [70, 70, 70]);
    assert_eq!(chunk(&[16, 1024, 1024]), [16, 128, 128]);
    assert_eq!(chunk(&[999, 999]), [500, 500]);
    assert_eq!(chunk(&[1_000_000]), [250_000]);
    assert_eq!(chunk(&[0, 5]), [1, 5]);
}

#[test]
fn components_and_short_axes_are_split() {
    assert_eq!(
        default_chunk(&vectors(&[99, 99, 99]), Content::Grid),
        [32, 32, 32, 1]
    );
    assert_eq!(chunk_of_grid(&[500, 3, 500]), [128, 1, 128]);
    assert_eq!(chunk_of_grid(&[2, 3]), [2, 3]);
}

#[test]
fn a_small_chunk_grows_along_the_axes_that_have_room() {
    assert_eq!(chunk_of_grid(&[4096, 8]), [2048, 8]);
    assert_eq!(chunk_of_grid(&[1024, 4, 4, 4]), [256, 4, 4, 4]);
}

#[test]
fn lists_are_cut_between_bricks_and_blocks() {
    assert_eq!(default_chunk(&vectors(&[100]), Content::Cubes), [128, 1]);
    assert_eq!(default_chunk(&unread_field(&[0]), Content::Cubes), [64]);
    assert_eq!(
        default_chunk(&unread_field(&[1 << 20]), Content::Cubes),
        [32_768]
    );
    assert_eq!(
        default_chunk(&unread_field(&[9999, 4, 4, 4]), Content::Blocks),
        [512, 4, 4, 4]
    );
    assert_eq!(
        default_chunk(&unread_field(&[0, 4, 4, 4]), Content::Blocks),
        [1, 4, 4, 4]
    );
}

#[test]
fn a_source_with_a_chunk_for_each_map_gets_thin_chunks() {
    // Eight maps of 8 MiB fill a shard.
    let maps = chunked_field(&[100, 1024, 2048], &[1, 1024, 2048]);
    assert_eq!(default_chunk(&maps, Content::Grid), [8, 64, 64]);
}

#[test]
fn any_grid_gets_a_chunk_that_fits_it_and_zfp() {
    let mut random = Rng::with_seed(1);
    for _ in 0..2000 {
        let rank = random.usize(..6);
        let random_length = |_| {
            let max_length = 1 << random.u32(..11);
            random.usize(..=max_length)
        };
        let shape: Vec<usize> = (0..rank).map(random_length).collect();
        let source_chunk: Vec<usize> = shape
            .iter()
            .map(|&length| random.usize(1..=length.max(1)))
            .collect();

        let chunk = default_chunk(&chunked_field(&shape, &source_chunk), Content::Grid);
        assert_eq!(chunk.len(), rank);
        for (&side, &length) in chunk.iter().zip(&shape) {
            assert!(
                (1..=length.max(1)).contains(&side),
                "{chunk:?} for {shape:?}"
            );
        }
        assert!(value_count(&chunk) <= 32_768, "{chunk:?} for {shape:?}");
        assert!(chunk.iter().filter(|&&side| side > 1).count() <= MAX_ZFP_RANK);
    }
}

#[test]
fn a_list_that_may_grow_gets_room() {
    // A row has 12 bytes.
    assert_eq!(capacity_with_growth(&vectors(&[400]), 1200), [600, 3]);
    assert_eq!(capacity_with_growth(&vectors(&[0]), 0), [64, 3]);
}

#[test]
fn only_a_given_shape_that_is_huge_for_its_array_is_cut() {
    assert_eq!(without_waste(vec![1000, 1000], &[10, 10]), [1000, 1000]);
    assert_eq!(without_waste(vec![2000, 2000], &[1000, 1000]), [2000, 2000]);
    assert_eq!(without_waste(vec![usize::MAX, 2000], &[10, 0]), [10, 1]);
}

#[test]
fn a_given_order_may_leave_out_the_time_and_the_component() {
    let fit = |axes: &[usize], time_axis| match fit_order(
        &Order::Axes(axes.into()),
        &vectors(&[50, 50]),
        time_axis,
    )? {
        Order::Axes(axes) => Some(axes),
        other => panic!("{other:?}"),
    };
    assert_eq!(fit(&[2, 1, 0], Absent), Some(vec![2, 1, 0]));
    assert_eq!(fit(&[1, 0], Absent), Some(vec![1, 0, 2]));
    assert_eq!(fit(&[1, 0], Leading), Some(vec![0, 2, 1, 3]));
    assert_eq!(fit(&[2, 1, 0], Leading), Some(vec![0, 3, 2, 1]));
    assert_eq!(fit(&[3, 2, 1, 0], Leading), Some(vec![3, 2, 1, 0]));
    assert_eq!(fit(&[0], Leading), None);
}

#[test]
fn open_sides_make_up_for_short_given_ones_and_make_room_for_long_ones() {
    let capacity = [10_000, 720, 1440];
    let field = unread_field(&capacity);
    let default_for = |open: &[usize]| default_shape(&field, open, Content::Grid, ChunkSize::Small);
    let chunk = |steps| with_given_sides(&[Some(steps), None, None], &capacity, default_for);
    assert_eq!(chunk(1), [1, 128, 128]);
    assert_eq!(chunk(10_000), [10_000, 4, 4]);
}
