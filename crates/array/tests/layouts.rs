//! Copies, splits and tiles, against element-by-element definitions.

use fastrand::Rng;
use fieldpack_array::{Array, DataType, Layout, Region, View, ViewMut, tile_shape};

/// A layout of `shape` with shuffled, padded and reversed axes, and the bytes that it needs.
fn random_layout(rng: &mut Rng, data_type: DataType, shape: &[usize]) -> (Layout, Array) {
    let mut axes: Vec<usize> = (0..shape.len()).collect();
    rng.shuffle(&mut axes);
    let steps: Vec<isize> = shape
        .iter()
        .map(|_| rng.choice([1, 1, 1, 1, 1, 2, -1]).unwrap())
        .collect();
    let spread: Vec<usize> = shape
        .iter()
        .zip(&steps)
        .map(|(n, step)| n * step.unsigned_abs())
        .collect();
    let padded: Vec<usize> = spread.iter().map(|n| n + rng.usize(..4) / 3).collect();
    let mut memory = Array::zeros_in(data_type, &padded, &axes).unwrap();
    rng.fill(memory.bytes_mut());
    let layout = memory.layout().region(&Region::whole(&spread));
    (
        steps
            .iter()
            .enumerate()
            .fold(layout, |layout, (axis, &step)| layout.stepped(axis, step)),
        memory,
    )
}

#[test]
fn a_copy_moves_each_element_and_nothing_else() {
    for seed in 0..3000 {
        let mut rng = Rng::with_seed(seed);
        let types = [
            DataType::U8,
            DataType::F16,
            DataType::F32,
            DataType::F32,
            DataType::I64,
            DataType::Complex128,
        ];
        let (data_type, rank) = (rng.choice(types).unwrap(), rng.usize(..5));
        let mut shape: Vec<usize> = (0..rank)
            .map(|_| rng.usize(1..[1, 200, 60, 36, 7][rank]))
            .collect();
        // Vectors on a grid have a path of their own.
        if rank == 2 && rng.bool() {
            shape.push(rng.usize(2..7));
        }
        let (from, source) = random_layout(&mut rng, data_type, &shape);
        let (to, mut destination) = random_layout(&mut rng, data_type, &shape);

        let (mut expected, size) = (destination.bytes().to_vec(), data_type.size());
        for index in Region::whole(&shape).indices() {
            expected[to.place(&index) * size..][..size]
                .copy_from_slice(&source.bytes()[from.place(&index) * size..][..size]);
        }
        ViewMut::new(destination.bytes_mut(), to).copy_from(&View::new(source.bytes(), from));
        assert!(destination.bytes() == expected, "seed {seed}");
    }
}

#[test]
fn split_parts_cover_the_view() {
    let mut separable = 0;
    for seed in 0..500 {
        let mut rng = Rng::with_seed(seed);
        let shape: Vec<usize> = (0..3).map(|_| rng.usize(1..6)).collect();
        let (layout, mut memory) = random_layout(&mut rng, DataType::U8, &shape);
        let mut rest = ViewMut::new(memory.bytes_mut(), layout.clone());
        let Some(axis) = rest.separable_axis() else {
            continue;
        };
        separable += 1;
        (0..shape[axis]).for_each(|at| rest.split_off(axis, 1).fill(&[at as u8]));
        for index in Region::whole(&shape).indices() {
            assert_eq!(
                usize::from(memory.bytes()[layout.place(&index)]),
                index[axis],
                "seed {seed}"
            );
        }
    }
    assert!(separable > 300);
}

#[test]
fn tiles_partition_a_region_along_the_grid() {
    let region: Region = [3..10, 4..8].into_iter().collect();
    let tiles: Vec<Vec<_>> = region
        .tiles(&[4, 4])
        .map(|tile| tile.ranges().collect())
        .collect();
    assert_eq!(tiles, [[3..4, 4..8], [4..8, 4..8], [8..10, 4..8]]);
    assert_eq!(region.with_range(0, 5..5).tiles(&[4, 4]).count(), 0);
}

#[test]
fn a_tile_grows_along_the_fastest_axis_first() {
    assert_eq!(
        tile_shape(&[32; 3], &[1024; 3], &[0, 1, 2], 1 << 24),
        [32, 512, 1024]
    );
    assert_eq!(
        tile_shape(&[32; 3], &[100, 40, 1000], &[2, 1, 0], 1 << 19),
        [128, 64, 64]
    );
    assert_eq!(tile_shape(&[32; 3], &[1024; 3], &[0, 1, 2], 1), [32; 3]);
}
