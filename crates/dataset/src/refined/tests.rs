//! Random meshes, against a plain list of their leaves.

use std::sync::Arc;

use fieldpack_array::{DataType, Region};

use super::*;
use crate::Grid;

/// A random mesh, and its leaves in a random order.
fn random_mesh(random: &mut fastrand::Rng) -> (Levels, Vec<u64>) {
    let shape = [(); 3].map(|()| random.usize(1..10));
    let base = Grid::new(shape, [0.0, 0.0, 0.0, 1.0, 1.0, 1.0]).unwrap();
    let levels = Levels::new(base, random.usize(..4)).unwrap();
    let chance = [0.1, 0.4, 1.0 / (1.0 + levels.deepest as f64 / 2.0)][random.usize(..3)];
    let mut pending: Vec<u64> = levels.ids(0).collect();
    let mut leaves = Vec::new();
    while let Some(id) = pending.pop() {
        let (level, cell) = levels.locate(id).unwrap();
        if level == levels.deepest || random.f64() > chance {
            leaves.push(id);
            continue;
        }
        let child = |n: usize| [0, 1, 2].map(|axis| 2 * cell[axis] + ((n >> axis) & 1));
        pending.extend((0..8).map(|n| levels.id(level + 1, child(n))));
    }
    random.shuffle(&mut leaves);
    (levels, leaves)
}

fn collect(levels: Levels, ids: &[u64]) -> Result<(LeafIndex, Vec<u32>)> {
    let mut collector = LeafCollector::new(levels, ids.len());
    collector.add(ids)?;
    collector.finish()
}

/// Each leaf holds its ID, and minus that. Sums of those are exact.
struct OwnIds;

impl CellSource for OwnIds {
    fn read(&self, ids: &[u64], output: &mut [u8]) -> Result<()> {
        let values: Vec<f64> = ids
            .iter()
            .flat_map(|&id| [id as f64, -(id as f64)])
            .collect();
        output.copy_from_slice(bytemuck::cast_slice(&values));
        Ok(())
    }
}

#[test]
fn places_ids_and_lookups_agree() {
    let mut random = fastrand::Rng::with_seed(6);
    for _ in 0..60 {
        let (levels, ids) = random_mesh(&mut random);
        let (index, places) = collect(levels, &ids).unwrap();
        let mut ids_by_place = vec![0; ids.len()];
        let (front, back) = ids_by_place.split_at_mut(random.usize(..ids.len()));
        index.ids_at(0, front);
        index.ids_at(front.len(), back);
        for ((&id, &place), found) in ids.iter().zip(&places).zip(index.bricks().places_of(&ids)) {
            assert_eq!(ids_by_place[place as usize], id);
            assert_eq!(found, Some(place as usize));
            assert_eq!(
                levels.level_of(id).unwrap() > 0,
                (place as usize) < index.finer_count()
            );
        }

        let mut ascending = Vec::new();
        index.for_each_by_id(|id, place| {
            assert_eq!(ids_by_place[place], id);
            ascending.push(id);
        });
        assert!(ascending.is_sorted_by(|a, b| a < b) && ascending.len() == ids.len());
        let all_ids: Vec<u64> = (0..=levels.ids(levels.deepest).end).collect();
        assert_eq!(
            index.bricks().places_of(&all_ids).flatten().count(),
            ids.len()
        );
    }
}

#[test]
fn one_wrong_cell_is_no_mesh() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..300 {
        let (levels, mut ids) = random_mesh(&mut random);
        let other = random.u64(..=levels.ids(levels.deepest).end);
        match random.u8(..3) {
            0 => drop(ids.pop()),
            1 if other != ids[0] => ids[0] = other,
            _ => ids.push(other),
        }
        assert!(collect(levels, &ids).is_err());
    }
}

/// What a cell shows, by the definition.
fn shown(levels: &Levels, leaves: &[u64], level: usize, cell: [usize; 3], averages: bool) -> f64 {
    let ancestors = (0..=level).map(|up| levels.id(level - up, cell.map(|index| index >> up)));
    if let Some(id) = ancestors
        .into_iter()
        .find(|id| leaves.binary_search(id).is_ok())
    {
        return id as f64;
    }
    let child = |n: usize| {
        let child = [0, 1, 2].map(|axis| 2 * cell[axis] + ((n >> axis) & 1));
        shown(levels, leaves, level + 1, child, averages)
    };
    if averages {
        (0..8).map(child).sum::<f64>() / 8.0
    } else {
        child(0)
    }
}

#[test]
fn any_box_of_any_level_shows_its_leaves() {
    let mut random = fastrand::Rng::with_seed(8);
    for _ in 0..150 {
        let (levels, mut ids) = random_mesh(&mut random);
        let index = Arc::new(collect(levels, &ids).unwrap().0);
        ids.sort_unstable();
        let mesh = RefinedMesh::new("test".into(), levels, ids.len(), index);
        let mut field = mesh.variable("", DataType::F64, Some(2), OwnIds).unwrap();
        let averages = random.bool();
        if !averages {
            field = field.with_attr("categorical", "true");
        }
        if random.bool() {
            field = field.loaded().unwrap();
        }
        let listed = field.leaves().unwrap().read_all().unwrap();
        assert!(
            listed
                .values::<f64>()
                .iter()
                .step_by(2)
                .map(|&id| id as u64)
                .eq(ids.clone())
        );
        let some = [ids[ids.len() / 2], ids[0]];
        assert_eq!(
            field.cells(&some).unwrap().values::<f64>()[3],
            -(ids[0] as f64)
        );

        let level = random.usize(..=levels.deepest);
        let field = field.at_level(level).unwrap();
        let random_range = |&length: &usize| {
            let start = random.usize(..length);
            start..random.usize(start + 1..=length.min(start + 12))
        };
        let region: Region = field.shape().iter().map(random_range).collect();
        let values = field.read(&region).unwrap();
        for (at, &value) in region.indices().zip(values.values::<f64>()) {
            let expected = shown(&levels, &ids, level, [at[0], at[1], at[2]], averages);
            assert_eq!(value, [expected, -expected][at[3]]);
        }
    }
}
