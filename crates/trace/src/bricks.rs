//! One step's fields at the centres of the finest cells, read a brick at a time as paths get there.
//!
//! A *node* has E, B and a flag in one vector, and neighbouring bricks share a face of nodes. So
//! any point takes eight loads from one brick, and seven blends.

use std::sync::OnceLock;

use fieldpack_array::Region;
use fieldpack_dataset::{Dataset, Field, Grid, Interpolation, Point};
use fieldpack_runtime::{Context, Error, Result, ensure};
use glam::DVec3;
use wide::f32x8;

use super::End;

/// The intervals along a brick's side.
const SIDE: usize = 8;
const MOST_BRICKS: usize = 1 << 26;

pub(super) struct Bricks {
    name: String,
    vectors: [Option<Field>; 2],
    /// Its zeros are the cells that the run does not compute.
    boundary_type: Option<Field>,
    grid: Grid,
    /// From metres to cells. It is zero along an axis of one cell, on which any coordinate lies.
    per_metre: DVec3,
    counts: [usize; 3],
    /// The nodes along each side of a brick.
    nodes: [usize; 3],
    loaded: Vec<OnceLock<Box<[f32x8]>>>,
    failure: OnceLock<Error>,
}

impl Bricks {
    pub(super) fn new(
        step: &Dataset,
        (magnetic, electric): &(String, Option<String>),
        grid: Grid,
    ) -> Result<Self> {
        let counts = grid.shape.map(|length| length / SIDE + 1);
        let total = counts.iter().product();
        ensure!(
            total <= MOST_BRICKS,
            Unsupported,
            "a grid of {:?} is above the tracers' limit of 2^35 cells",
            grid.shape
        );
        Ok(Self {
            name: step.name.clone(),
            vectors: [
                electric.as_ref().map(|name| step.field(name)).transpose()?,
                Some(step.field(magnetic)?),
            ],
            boundary_type: ["vg_boundarytype", "fg_boundarytype"]
                .iter()
                .find_map(|name| step.field(name).ok()),
            grid,
            per_metre: [0, 1, 2]
                .map(|axis| {
                    if grid.shape[axis] > 1 {
                        grid.spacing()[axis].recip()
                    } else {
                        0.0
                    }
                })
                .into(),
            counts,
            nodes: grid
                .shape
                .map(|length| if length > 1 { SIDE + 1 } else { 2 }),
            loaded: (0..total).map(|_| OnceLock::new()).collect(),
            failure: OnceLock::new(),
        })
    }

    pub(super) fn check(&self) -> Result<()> {
        self.failure
            .get()
            .cloned()
            .map_or(Ok(()), Err)
            .about(&self.name)
    }

    /// Node 0 is the cell before the first, which is the last one or, at a wall, the first again.
    #[cold]
    fn read(&self, brick: [usize; 3]) -> Result<Box<[f32x8]>> {
        let centre = |node: Vec<usize>| {
            self.grid.centre([0, 1, 2].map(|axis| {
                let (at, length) = (brick[axis] * SIDE + node[axis], self.grid.shape[axis]);
                if self.grid.periodic[axis] {
                    (at + length - 1) % length
                } else {
                    at.clamp(1, length) - 1
                }
            }))
        };
        let points: Vec<Point> = Region::whole(&self.nodes).indices().map(centre).collect();
        let mut nodes = vec![[0f32; 8]; points.len()];
        for (field, first) in self
            .vectors
            .iter()
            .zip([0, 3])
            .filter_map(|(field, first)| Some((field.as_ref()?, first)))
        {
            for (node, vector) in nodes.iter_mut().zip(
                field
                    .at(&points, Interpolation::Linear)?
                    .values::<f64>()
                    .chunks(3),
            ) {
                node[first..]
                    .iter_mut()
                    .zip(vector)
                    .for_each(|(own, &value)| *own = value as f32);
            }
        }
        if let Some(types) = &self.boundary_type {
            let types = types.at(&points, Interpolation::Nearest)?.to_f64();
            nodes
                .iter_mut()
                .zip(types)
                .for_each(|(node, own)| node[6] = f32::from(own == 0.0));
        }
        Ok(nodes.into_iter().map(f32x8::from).collect())
    }

    #[inline(always)]
    #[allow(clippy::inline_always, reason = "it is most of a step")]
    pub(super) fn at(&self, position: DVec3) -> Result<f32x8, End> {
        let cells = (position - DVec3::from(self.grid.low)) * self.per_metre;
        let (mut node, mut weights) = ([0; 3], [0f32; 3]);
        for axis in 0..3 {
            let (mut at, length) = (cells[axis], self.grid.shape[axis] as i32 as f64);
            if !(0.0..=length).contains(&at) {
                if !self.grid.periodic[axis] || !at.is_finite() {
                    return Err(End::LeftBox);
                }
                at = at.rem_euclid(length);
            }
            let below = (at + 0.5) as i32;
            (node[axis], weights[axis]) = (below as usize, (at + 0.5 - f64::from(below)) as f32);
        }
        let [x, y, z] = node.map(|at| at / SIDE);
        let brick = self.loaded[(x * self.counts[1] + y) * self.counts[2] + z].get_or_init(|| {
            self.read([x, y, z]).unwrap_or_else(|cause| {
                self.failure.get_or_init(|| cause);
                vec![f32x8::splat(f32::NAN); self.nodes.iter().product()].into()
            })
        });
        let ([x, y, z], [_, rows, columns]) = (node.map(|at| at % SIDE), self.nodes);
        let blend = |a: f32x8, b: f32x8, axis: usize| a + (b - a) * weights[axis];
        let line = |x: usize, y: usize| {
            let first = (x * rows + y) * columns + z;
            blend(brick[first], brick[first + 1], 2)
        };
        Ok(blend(
            blend(line(x, y), line(x, y + 1), 1),
            blend(line(x + 1, y), line(x + 1, y + 1), 1),
            0,
        ))
    }
}
