use std::sync::Arc;

use fastrand::Rng;
use fieldpack_dataset::{Attributes, VelocityMesh};

use super::*;
use crate::form::test_meshes::RandomMesh;

const WIDTH: usize = 2;
const BLOCK_SIZE: usize = WIDTH * WIDTH * WIDTH;

/// Records whose blocks are in no order. Some have none.
struct Unordered {
    cells: Vec<u64>,
    block_ids: Vec<Vec<u32>>,
}

/// Values that tell the record, the block and the position within that.
fn values_of(record: usize, block_ids: &[u32]) -> Vec<f32> {
    let block_values = |&id: &u32| {
        let first = 1000 * record + BLOCK_SIZE * id as usize;
        (first..first + BLOCK_SIZE).map(|value| value as f32)
    };
    block_ids.iter().flat_map(block_values).collect()
}

impl VdfSource for Unordered {
    fn cells(&self) -> Result<&[u64]> {
        Ok(&self.cells)
    }

    fn block_count(&self, record: usize) -> Result<usize> {
        Ok(self.block_ids[record].len())
    }

    fn read(&self, record: usize) -> Result<Blocks> {
        let ids = self.block_ids[record].clone();
        let values = Array::of(&values_of(record, &ids), &[ids.len(), WIDTH, WIDTH, WIDTH])?;
        Ok(Blocks { ids, values })
    }
}

fn random_population(random: &mut Rng) -> Population {
    let space = RandomMesh::new(random);
    let cells: Vec<u64> = space.leaves.iter().copied().take(8).collect();
    let mut block_ids = Vec::new();
    for _ in &cells {
        let mut ids: Vec<u32> = (0..27).collect();
        random.shuffle(&mut ids);
        ids.truncate(random.usize(..5));
        block_ids.push(ids);
    }
    Population {
        name: "proton".into(),
        attrs: Attributes::new(),
        record: None,
        mesh: VelocityMesh::new([3; 3], WIDTH, [-1.0, -1.0, -1.0, 1.0, 1.0, 1.0]).unwrap(),
        space: space.mesh,
        data_type: DataType::F32,
        cell_count: cells.len(),
        source: Arc::new(Unordered { cells, block_ids }),
    }
}

fn flat_arrays(population: &Population) -> FlatArrays {
    FlatArrays::collect(|array| flatten(population, array)).unwrap()
}

#[test]
fn each_record_comes_back_with_its_blocks_in_order() {
    let mut random = Rng::with_seed(1);
    for _ in 0..50 {
        let population = random_population(&mut random);
        let arrays = flat_arrays(&population);
        let stored = StoredDistributions::new(arrays, population.cell_count, WIDTH).unwrap();
        assert_eq!(stored.cells().unwrap(), population.cells().unwrap());
        for record in 0..population.cell_count {
            let mut ids = population.source.block_ids(record).unwrap();
            ids.sort_unstable();
            let blocks = stored.read(record).unwrap();
            assert_eq!(blocks.ids, ids);
            assert_eq!(blocks.values.values::<f32>(), values_of(record, &ids));
        }
    }
}

#[test]
fn a_region_may_begin_and_end_within_records() {
    let mut random = Rng::with_seed(2);
    for _ in 0..100 {
        let population = random_population(&mut random);
        let mut all_ids = Vec::new();
        let mut all_values = Vec::new();
        for record in 0..population.cell_count {
            let mut ids = population.source.block_ids(record).unwrap();
            ids.sort_unstable();
            all_values.extend(values_of(record, &ids));
            all_ids.extend(ids);
        }

        let start = random.usize(..=all_ids.len());
        let end = random.usize(start..=all_ids.len());
        let read = |array: &Field| {
            array
                .read(&Region::whole(array.shape()).with_range(0, start..end))
                .unwrap()
        };
        let arrays = flat_arrays(&population);
        assert_eq!(
            read(&arrays.block_ids).values::<u32>(),
            &all_ids[start..end]
        );
        let expected = &all_values[start * BLOCK_SIZE..end * BLOCK_SIZE];
        assert_eq!(read(&arrays.values).values::<f32>(), expected);
    }
}

/// Arrays with room for three blocks.
fn arrays_with(cells: &[u64], counts: &[u32]) -> FlatArrays {
    let values = Array::zeros(DataType::F32, &[3, WIDTH, WIDTH, WIDTH]).unwrap();
    FlatArrays {
        cell_ids: Field::from_array("", Array::vector(cells)),
        block_counts: Field::from_array("", Array::vector(counts)),
        block_ids: Field::from_array("", Array::vector(&[0u32, 1, 2])),
        values: Field::from_array("", values),
    }
}

#[test]
fn the_padding_of_a_short_step_is_left_out() {
    let stored = StoredDistributions::new(arrays_with(&[5, 0], &[2, 0]), 1, WIDTH).unwrap();
    assert_eq!(stored.cells().unwrap(), [5]);
    assert_eq!(
        stored.flat_values().unwrap().unwrap().shape(),
        [2, WIDTH, WIDTH, WIDTH]
    );
}

#[test]
fn arrays_that_disagree_are_refused() {
    let is_refused = |arrays| match StoredDistributions::new(arrays, 2, WIDTH) {
        Ok(stored) => stored.cells().is_err(),
        Err(_) => true,
    };
    assert!(!is_refused(arrays_with(&[5, 6], &[2, 1])));
    assert!(is_refused(arrays_with(&[6, 5], &[2, 1])));
    assert!(is_refused(arrays_with(&[5, 6], &[2, 2])));
    assert!(is_refused(arrays_with(&[5], &[2])));

    let mut narrow_cells = arrays_with(&[5, 6], &[2, 1]);
    narrow_cells.cell_ids = Field::from_array("", Array::vector(&[5u32, 6]));
    assert!(is_refused(narrow_cells));
}

#[test]
fn a_huge_claim_of_cells_that_are_all_fill_is_damage() {
    const CLAIM: usize = 1 << 50;
    let mut arrays = arrays_with(&[5], &[2]);
    arrays.cell_ids = arrays.cell_ids.padded(&[CLAIM], vec![0; 8]).unwrap();
    arrays.block_counts = arrays.block_counts.padded(&[CLAIM], vec![0; 4]).unwrap();
    let stored = StoredDistributions::new(arrays, CLAIM, WIDTH).unwrap();
    let cause = stored.cells().unwrap_err();
    assert!(cause.to_string().ends_with("do not agree"), "{cause}");
}
