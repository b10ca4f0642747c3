//! Grids that are cut up by plain loops must read back whole, from each kind of evidence.

use std::ops::Range;

use fastrand::Rng;
use fieldpack_array::Region;
use serde_json::json;

use crate::testing::{TestFile, assert_fails};

/// Deals the cells of an axis out to its parts in turn, and then puts the parts side by side.
fn cut(cells: usize, parts: usize) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let mut start = 0;
    for part in 0..parts {
        let len = (part..cells).step_by(parts).count();
        ranges.push(start..start + len);
        start += len;
    }
    ranges
}

fn cell_number(shape: [usize; 3], cell: &[usize]) -> u32 {
    (cell[0] + shape[0] * (cell[1] + shape[1] * cell[2])) as u32
}

/// The number of the cell in each row, rank by rank.
fn cells_by_rank(shape: [usize; 3], parts: [usize; 3]) -> Vec<Vec<u32>> {
    let [xs, ys, zs] = [0, 1, 2].map(|axis| cut(shape[axis], parts[axis]));
    let mut ranks = Vec::new();
    for part in Region::whole(&parts).indices() {
        let mut cells = Vec::new();
        for z in zs[part[2]].clone() {
            for y in ys[part[1]].clone() {
                for x in xs[part[0]].clone() {
                    cells.push(cell_number(shape, &[x, y, z]));
                }
            }
        }
        ranks.push(cells);
    }
    ranks
}

/// A file that has only the ranks' sizes as evidence. Its variable `fg_n` holds twice the number
/// of each cell, and that plus one. Its first rank is outside the field solver.
fn file_of(shape: [usize; 3], parts: [usize; 3]) -> TestFile {
    let ranks = cells_by_rank(shape, parts);
    let mut sizes = vec![0, 0];
    sizes.extend(ranks.iter().flat_map(|cells| [cells.len() as u64, 0]));
    let values: Vec<u32> = ranks
        .iter()
        .flatten()
        .flat_map(|n| [2 * n, 2 * n + 1])
        .collect();
    TestFile::one_cell()
        .mesh("fsgrid", shape, 1)
        .table("MESH_DOMAIN_SIZES", "mesh=fsgrid", 2, &sizes)
        .table("VARIABLE", "mesh=fsgrid name=fg_n", 2, &values)
}

fn with_parts(file: TestFile, parts: [usize; 3]) -> TestFile {
    file.table(
        "MESH_DECOMPOSITION",
        "mesh=fsgrid",
        1,
        &parts.map(|count| count as i32),
    )
}

#[test]
fn any_region_of_any_decomposition_reads_back() {
    let mut rng = Rng::with_seed(3);
    for trial in 0..60 {
        let shape = [0; 3].map(|_| rng.usize(1..10));
        let parts = shape.map(|cells| rng.usize(1..=cells.min(4)));
        let file = file_of(shape, parts);
        let file = if trial % 2 == 0 {
            with_parts(file, parts)
        } else {
            file.table(
                "MESH",
                "name=fsgrid",
                1,
                &cells_by_rank(shape, parts).concat(),
            )
        };
        let dataset = file.dataset();
        assert_eq!(dataset.attrs["fsgrid_decomposition"], json!(parts));

        let field = dataset.field("fg_n").unwrap();
        let random_range = |&len: &usize| {
            let start = rng.usize(..len);
            start..rng.usize(start..len) + 1
        };
        let region: Region = field.shape().iter().map(random_range).collect();
        let value_at = |index: Vec<usize>| 2 * cell_number(shape, &index) + index[3] as u32;
        let expected: Vec<u32> = region.clone().indices().map(value_at).collect();
        assert_eq!(field.read(&region).unwrap().values::<u32>(), expected);
    }
}

#[test]
fn sizes_alone_count_only_if_one_decomposition_fits_them() {
    let unique = file_of([5, 4, 1], [2, 1, 1]).dataset();
    assert_eq!(unique.attrs["fsgrid_decomposition"], json!([2, 1, 1]));

    let ambiguous = file_of([4, 4, 1], [2, 1, 1]).dataset();
    assert_fails(ambiguous.field("fg_n"), "both [1, 2, 1] and [2, 1, 1] fit");
    assert!(ambiguous.field("CellID").is_ok());
}

#[test]
fn evidence_that_contradicts_the_sizes_is_refused() {
    let file = || file_of([5, 4, 1], [2, 1, 1]);
    for parts in [[1, 2, 1], [0, 1, 1], [2, 1, 9]] {
        assert_fails(
            with_parts(file(), parts).dataset().field("fg_n"),
            "contradicts the sizes",
        );
    }
    let in_grid_order: Vec<u32> = (0..20).collect();
    let dataset = file()
        .table("MESH", "name=fsgrid", 1, &in_grid_order)
        .dataset();
    assert_fails(dataset.field("fg_n"), "not one box for each rank");
}
