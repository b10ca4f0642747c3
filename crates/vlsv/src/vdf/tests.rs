//! Populations that are written from the format's description, with each codec.
//!
//! Their velocity mesh is 3 × 2 × 2 blocks of 2³ unit cells, from the origin on.

use std::f64::consts::PI;

use bytemuck::{bytes_of, cast_slice};
use fastrand::Rng;
use fieldpack_array::Region;
use fieldpack_dataset::Vdf;
use fieldpack_zfp::{Encoder, Mode, View};

use super::*;
use crate::testing::{TestFile, assert_fails, open_bytes, read_everything};

const MESH_SHAPE: [usize; 3] = [6, 4, 4];
const BLOCK_SIZE: usize = 8;
const THRESHOLD: f64 = 0.001;
const CONFIG: &str = "[proton_sparse]\nminValue = 0.001";

/// A file that lists these cells, with these numbers of blocks.
fn file_listing(cells: &[u64], block_counts: &[u32]) -> TestFile {
    TestFile::default()
        .mesh("SpatialGrid", [3, 1, 1], 1)
        .variable("CellID", 1, &[1u64, 2, 3])
        .mesh("proton", [3, 2, 2], 2)
        .table("CELLSWITHBLOCKS", "name=proton", 1, cells)
        .table("BLOCKSPERCELL", "name=proton", 1, block_counts)
}

/// Adds blocks whose values are their IDs.
fn with_plain_blocks(file: TestFile, ids: &[u32]) -> TestFile {
    let values: Vec<f32> = ids.iter().flat_map(|&id| [id as f32; BLOCK_SIZE]).collect();
    file.table("BLOCKIDS", "name=proton", 1, ids).table(
        "BLOCKVARIABLE",
        "name=proton",
        BLOCK_SIZE,
        &values,
    )
}

/// A file without a configuration, in which cell 1 has two blocks and this record of `f32`.
fn compressed_file(compression: &str, record: &[u8]) -> TestFile {
    file_listing(&[1], &[2])
        .parameter("VDF_BYTE_SIZE", 4u32)
        .table("BYTESPERCELL", "name=proton", 1, &[record.len() as u64])
        .table(
            "BLOCKVARIABLE",
            &format!("name=proton compression={compression}"),
            1,
            record,
        )
}

fn first_vdf(file: &TestFile) -> Result<Vdf> {
    file.open()?.vdf(1, None)
}

fn zfp_stream(values: &[f32], tolerance: f64) -> Vec<u8> {
    let encoder = Encoder::new(Mode::Accuracy(tolerance)).header(false);
    encoder
        .encode(&View::new(values, &[values.len()]).unwrap())
        .unwrap()
}

/// Compares every cell of the velocity mesh with what `expected` gives for its index.
#[track_caller]
fn assert_dense(vdf: &Vdf, tolerance: f64, expected: impl Fn([usize; 3]) -> f64) {
    let values = vdf.dense().unwrap().to_f64();
    for (index, value) in Region::whole(&MESH_SHAPE).indices().zip(values) {
        let expected = expected([index[0], index[1], index[2]]);
        assert!(
            (value - expected).abs() <= tolerance,
            "{value} is not {expected} at {index:?}"
        );
    }
}

#[test]
fn plain_blocks_belong_to_their_cells_in_the_order_of_the_list() {
    let dataset = with_plain_blocks(file_listing(&[3, 2, 1], &[2, 0, 1]), &[7, 4, 11]).dataset();
    let population = dataset.population(None).unwrap();
    assert_eq!(population.cells().unwrap(), [1, 2, 3]);
    assert_eq!(population.vdf(1).unwrap().blocks.ids, [11]);
    assert_eq!(population.vdf(2).unwrap().blocks.ids, [0; 0]);
    let blocks = population.vdf(3).unwrap().blocks;
    assert_eq!(blocks.ids, [4, 7]);
    assert_eq!(
        blocks.values.to_f64(),
        [[4.0; BLOCK_SIZE], [7.0; BLOCK_SIZE]].concat()
    );
}

#[test]
fn lists_that_disagree_are_refused() {
    let read = |cells: &[u64], counts: &[u32], ids: &[u32]| {
        first_vdf(&with_plain_blocks(file_listing(cells, counts), ids))
    };
    assert_fails(read(&[1, 2], &[1], &[0]), "has 1 entries for 2 cells");
    assert_fails(
        read(&[1], &[2], &[0]),
        "adds up to 2, but BLOCKIDS of proton has 1",
    );
    assert_fails(read(&[1, 1], &[1, 1], &[0, 1]), "lists a cell twice");
    assert_fails(read(&[1], &[1], &[12]), "outside the velocity mesh");
    assert_fails(
        first_vdf(&compressed_file("gzip", &[0])),
        r#"unknown compression "GZIP""#,
    );
}

#[test]
fn zfp_needs_the_threshold_that_it_was_written_with() {
    let values: Vec<f32> = (0..2 * BLOCK_SIZE)
        .map(|index| (index as f32).sin().abs())
        .collect();
    let file = || {
        let record = zfp_stream(&values, THRESHOLD);
        compressed_file("zfp", &record).table("BLOCKIDS", "name=proton", 1, &[1u32, 5])
    };
    let decoded = first_vdf(&file().config(CONFIG))
        .unwrap()
        .blocks
        .values
        .to_f64();
    for (decoded, &value) in decoded.iter().zip(&values) {
        assert!((decoded - f64::from(value)).abs() <= THRESHOLD);
    }
    assert_fails(first_vdf(&file()), "give it with --sparsity proton=VALUE");

    let with_default_threshold = file().config("x = 1");
    assert_fails(
        first_vdf(&with_default_threshold),
        "if the run's minValue was not 1e-15",
    );
    let options = Options {
        sparsity: vec![crate::Sparsity {
            population: None,
            threshold: THRESHOLD,
        }],
    };
    let corrected = open_bytes(&with_default_threshold.bytes(), &options).unwrap();
    assert_eq!(
        corrected.vdf(1, None).unwrap().blocks.values.to_f64(),
        decoded
    );
}

/// A series of order 3 over the whole mesh, with w = 4 and u = (3, 2, 1), that has two terms.
fn hermite_record() -> Vec<u8> {
    let mut coefficients = [[[0f32; 3]; 3]; 3];
    coefficients[0][0][0] = 50.0;
    coefficients[2][0][1] = 20.0;
    let fields: [&[u8]; 6] = [
        bytes_of(&3u32),
        bytes_of(&[4f32, 3.0, 2.0, 1.0]),
        bytes_of(&27u64),
        bytes_of(&coefficients),
        bytes_of(&[0.5f64, 0.5, 0.5, 5.5, 3.5, 3.5]),
        bytes_of(&[6u64, 4, 4]),
    ];
    fields.concat()
}

#[test]
fn hermite_matches_the_explicit_polynomials() {
    let vdf = first_vdf(&compressed_file("HERMITE", &hermite_record()).config(CONFIG)).unwrap();
    assert_dense(&vdf, 1e-8, |cell| {
        let drift = [3.0, 2.0, 1.0];
        let [x, y, z] = [0, 1, 2].map(|axis| (cell[axis] as f64 + 0.5 - drift[axis]) / 4.0);
        let gaussian = (-x * x - y * y - z * z).exp() / (PI.sqrt() * 4.0).powf(1.5);
        let second_of_x = (4.0 * x * x - 2.0) / 8f64.sqrt();
        let first_of_z = 2.0 * z / 2f64.sqrt();
        let series = gaussian * (50.0 + 20.0 * second_of_x * first_of_z);
        if series < 1.0 {
            0.0
        } else {
            0.1 * THRESHOLD * 10f64.powf(series)
        }
    });
    assert!(vdf.blocks.ids.len() > 6);
}

/// A box of 5 × 3 × 3 without block 0. One patch is x·(y + 1) + z everywhere, and a second adds 4
/// in the upper half along x. The cores are stored at half their size.
fn octree_record() -> Vec<u8> {
    let numbers: [&[f32]; 8] = [
        &[0.5, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.5],
        &[0.0, 2.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0],
        &[0.0, 1.0, 2.0, 3.0, 4.0, 1.0, 1.0, 1.0, 1.0, 1.0],
        &[1.0, 2.0, 3.0, 1.0, 1.0, 1.0],
        &[1.0, 1.0, 1.0, 0.0, 1.0, 2.0],
        &[0.0, 0.0, 1.0, 1.0],
        &[1.0, 1.0, 1.0, 0.0, 0.0, 0.0],
        &[1.0, 1.0, 1.0, 0.0, 0.0, 0.0],
    ];
    let numbers = numbers.concat();
    let stream = zfp_stream(&numbers, 1e-3);

    let mut record = Vec::new();
    record.extend(bytes_of(&1u64)); // The absent blocks.
    record.extend(bytes_of(&0u32));
    record.extend(bytes_of(&[5u64, 3, 3]));
    record.extend(bytes_of(&[0.5f64, 0.5, 0.5, 5.5, 3.5, 3.5]));
    record.push(3); // The payload's shape.
    record.extend(bytes_of(&[5u32, 3, 3]));
    record.extend(stream.len().to_le_bytes());
    record.extend(stream);
    record.extend(numbers.len().to_le_bytes());
    record.extend(bytes_of(&[2u32, 0, 1])); // Two patches, their paths and their depths.
    record.extend([0, 1]);
    record.extend(bytes_of(&16u64)); // The cores' numbers, a path's size, and the scale.
    record.push(4);
    record.extend(bytes_of(&2f32));
    record
}

#[test]
fn octree_sums_its_patches_and_repeats_the_last_planes() {
    let vdf = first_vdf(&compressed_file("OCTREE", &octree_record())).unwrap();
    assert_eq!(vdf.blocks.ids, (1..12).collect::<Vec<u32>>());
    assert_dense(&vdf, 0.02, |[x, y, z]| {
        if x < 2 && y < 2 && z < 2 {
            return 0.0;
        }
        let second_patch = if x >= 3 { 4 } else { 0 };
        (x.min(4) * (y.min(2) + 1) + z.min(2) + second_patch) as f64
    });
}

/// A group of the cells 2 and 1, with the blocks 9 and 4. Its network has no hidden layer, and its
/// output for cell 1 is the cosine feature: 1 in block 4, and negative in block 9.
fn mlp_record() -> Vec<u8> {
    let weights = [0f32, 0.0, 0.0, 1.0, 0.0, 0.0];
    let velocities = [[[0f32; 3]; BLOCK_SIZE], [[0.5, 0.0, 0.0]; BLOCK_SIZE]];
    let body: [&[u8]; 6] = [
        bytes_of(&[2u64, 1]),
        bytes_of(&[0f64, 5.0, 0.0, 2.0]),
        bytes_of(&[0f32; 12]),
        bytes_of(&velocities),
        bytes_of(&weights),
        bytes_of(&[9u32, 77, 8, 0, 4, 77, 0, 0]),
    ];
    let body = body.concat();
    let header = [42, 48 + body.len() as u64, 16, 2, 6, 4];
    [cast_slice(&header), &body[..]].concat()
}

fn mlp_file(record: &[u8]) -> TestFile {
    compressed_file("MLP", record)
        .config(CONFIG)
        .parameter("FOURIER_ORDER", 1u32)
        .table("MLP_ARCH", "name=proton", 1, &[0i64; 0])
}

#[test]
fn mlp_scales_its_cells_output_and_drops_blocks_below_the_threshold() {
    let blocks = first_vdf(&mlp_file(&mlp_record())).unwrap().blocks;
    assert_eq!(blocks.ids, [4]);
    assert_eq!(
        blocks.values.values::<f32>(),
        [(100.0 * THRESHOLD) as f32; BLOCK_SIZE]
    );
}

/// Cuts a record at every length, and then changes random bytes of it.
fn damage(record: &[u8], file_of: impl Fn(&[u8]) -> TestFile) {
    for length in 1..record.len() {
        assert!(
            first_vdf(&file_of(&record[..length])).is_err(),
            "cut at {length}"
        );
    }
    let mut rng = Rng::with_seed(5);
    let mut refused = 0;
    for _ in 0..400 {
        let mut changed = record.to_vec();
        changed[rng.usize(..record.len())] = rng.u8(..);
        if read_everything(&file_of(&changed).dataset()).is_err() {
            refused += 1;
        }
    }
    assert!(refused > 10, "only {refused} were refused");
}

#[test]
fn damaged_records_give_errors_and_never_panics() {
    damage(&hermite_record(), |record| {
        compressed_file("HERMITE", record).config(CONFIG)
    });
    damage(&octree_record(), |record| compressed_file("OCTREE", record));
    damage(&mlp_record(), mlp_file);
}
