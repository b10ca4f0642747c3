//! Random datasets in memory.

use std::sync::Arc;

use fastrand::Rng;
use fieldpack_array::{Array, DataType};
use fieldpack_dataset::{
    CellSource, Dataset, Field, Grid, LeafCollector, LevelCell, Levels, Mesh, RefinedMesh, Series,
    Timeline,
};
use fieldpack_runtime::Result;

/// The fill value that [`noisy_wave`] declares.
pub const FILL_VALUE: f64 = -999.0;

/// A wave of about this `magnitude` with noise, and a few zeros, NaNs and fill values.
pub fn noisy_wave(random: &mut Rng, name: &str, shape: &[usize], magnitude: f64) -> Field {
    let value = |index: usize| match random.u8(..100) {
        0 => 0.0,
        1 => f32::NAN,
        2 => FILL_VALUE as f32,
        _ => (magnitude * ((index as f64 / 20.0).sin() + random.f64() / 10.0)) as f32,
    };
    let values: Vec<f32> = (0..shape.iter().product()).map(value).collect();
    Field::from_array(name, Array::of(&values, shape).unwrap()).with_attr("_FillValue", FILL_VALUE)
}

pub fn counts(random: &mut Rng, name: &str, shape: &[usize]) -> Field {
    let values: Vec<i64> = (0..shape.iter().product())
        .map(|_: usize| random.i64(..))
        .collect();
    Field::from_array(name, Array::of(&values, shape).unwrap())
}

pub fn dataset(fields: Vec<Field>) -> Dataset {
    Dataset {
        name: "source".into(),
        fields,
        ..Dataset::default()
    }
}

/// The steps are half a second apart.
pub fn series(steps: Vec<Dataset>) -> Dataset {
    let mut timeline = Timeline::counted(steps.len());
    timeline.is_counted = false;
    timeline.units = Some("s".into());
    for time in &mut timeline.times {
        *time /= 2.0;
    }
    let series = Series::new(timeline, 0, move |index| Ok(steps[index].clone()));
    Dataset::of_series("source".into(), series).unwrap()
}

pub fn random_levels(random: &mut Rng) -> Levels {
    let shape = [(); 3].map(|()| random.usize(1..7));
    let base = Grid::new(shape, [-1.0, 0.0, 2.0, 1.0, 3.0, 4.0]).unwrap();
    Levels::new(base, random.usize(..3)).unwrap()
}

/// A random mesh on these levels, with the vector `flow`.
pub fn refined_dataset(random: &mut Rng, levels: Levels) -> Dataset {
    let mesh = random_mesh(random, levels);
    let source = Flow {
        phase: random.f64(),
    };
    let mut flow = mesh
        .variable("flow", DataType::F32, Some(3), source)
        .unwrap();
    flow.mesh = Some("vg".into());
    let mut dataset = dataset(vec![flow]);
    dataset.meshes.insert("vg".into(), Mesh::Refined(mesh));
    dataset
}

fn random_mesh(random: &mut Rng, levels: Levels) -> Arc<RefinedMesh> {
    let chance_to_refine = *random.choice(&[0.0, 0.1, 0.6]).unwrap();
    let mut pending: Vec<u64> = levels.ids(0).collect();
    let mut leaves = Vec::new();
    while let Some(id) = pending.pop() {
        let LevelCell { level, cell } = levels.locate(id).unwrap();
        if level == levels.deepest || random.f64() >= chance_to_refine {
            leaves.push(id);
            continue;
        }
        for octant in 0..8 {
            let child = [0, 1, 2].map(|axis| 2 * cell[axis] + ((octant >> axis) & 1));
            pending.push(levels.id(level + 1, child));
        }
    }
    let mut collector = LeafCollector::new(levels, leaves.len());
    collector.add(&leaves).unwrap();
    let index = collector.finish().unwrap().index;
    RefinedMesh::new("source".into(), levels, leaves.len(), Arc::new(index))
}

/// Three components that differ for every cell.
struct Flow {
    phase: f64,
}

impl CellSource for Flow {
    fn read(&self, ids: &[u64], output: &mut [u8]) -> Result<()> {
        let components = |&id: &u64| {
            [1.0, 2.0, 3.0].map(|scale| (scale * (scale * id as f64 + self.phase).sin()) as f32)
        };
        let values: Vec<f32> = ids.iter().flat_map(components).collect();
        output.copy_from_slice(bytemuck::cast_slice(&values));
        Ok(())
    }
}
