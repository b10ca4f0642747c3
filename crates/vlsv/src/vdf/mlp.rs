//! MLP: a small neural network for each group of cells, from Fourier features of the velocity to
//! the logarithm of each cell's distribution.

use std::{collections::HashMap, f64::consts::TAU, ops::Range};

use fieldpack_array::DataType;
use fieldpack_dataset::{Attributes, Blocks};
use fieldpack_runtime::{Lazy, Result, bail, ensure};

use super::{
    Target,
    record::{Collector, Fields},
};
use crate::footer::Table;

const MAGIC: u64 = 42;
const HEADER_BYTES: u64 = 48;
const FOURIER_SEED: u32 = 128;
const LEAKY_SLOPE: f64 = 0.01;
const WIDEST_LAYER: u64 = 1 << 16;

pub(super) struct Networks {
    fourier_order: usize,
    hidden_widths: Vec<usize>,
    /// For each cell, the bytes of its group's record and its place in the group.
    places: Lazy<HashMap<u64, (Range<u64>, usize)>>,
}

struct Header {
    length: u64,
    rows: usize,
    cells: usize,
    weights: usize,
}

impl Header {
    fn parse(fields: &mut Fields, data_type: DataType) -> Result<Self> {
        let [magic, length, rows, cells, weights, size] = fields.one::<[u64; 6]>()?;
        let fits = length.saturating_sub(HEADER_BYTES) / 8 >= cells.max(1);
        ensure!(
            magic == MAGIC && fits && size == data_type.size() as u64,
            Damaged,
            "an MLP record has a wrong header"
        );
        Ok(Self {
            length,
            rows: rows as usize,
            cells: cells as usize,
            weights: weights as usize,
        })
    }
}

impl Networks {
    pub(super) fn open(architecture: &Table, parameters: &Attributes) -> Result<Self> {
        let Some(order) = parameters
            .get("FOURIER_ORDER")
            .and_then(serde_json::value::Value::as_u64)
        else {
            bail!(
                Damaged,
                "the distributions are MLP, but there is no FOURIER_ORDER"
            );
        };
        let widths = architecture.all_integers()?;
        let sound = widths
            .iter()
            .chain([&order])
            .all(|width| (1..=WIDEST_LAYER).contains(width));
        ensure!(
            sound,
            Unsupported,
            "an MLP layer is outside the limits of 1 to {WIDEST_LAYER}"
        );
        let hidden_widths = widths.into_iter().map(|width| width as usize).collect();
        Ok(Self {
            fourier_order: order as usize,
            hidden_widths,
            places: Lazy::default(),
        })
    }

    fn find(&self, records: &Table, cell: u64, data_type: DataType) -> Result<(Range<u64>, usize)> {
        let places = self.places.get_or_make(|| {
            let (mut places, mut start) = (HashMap::new(), 0);
            while start < records.byte_size() {
                let header = Header::parse(
                    &mut Fields(&records.read_bytes(start..start + HEADER_BYTES)?),
                    data_type,
                )?;
                let (ids, end) = (start + HEADER_BYTES, start.saturating_add(header.length));
                ensure!(
                    end <= records.byte_size(),
                    Damaged,
                    "an MLP record is longer than {records}"
                );
                let ids: Vec<u64> =
                    Fields(&records.read_bytes(ids..ids + 8 * header.cells as u64)?)
                        .many(header.cells)?;
                places.extend(
                    ids.into_iter()
                        .zip(0..)
                        .map(|(id, place)| (id, (start..end, place))),
                );
                start = end;
            }
            Ok(places)
        })?;
        places
            .get(&cell)
            .cloned()
            .ok_or_else(|| fieldpack_runtime::error!(Damaged, "no MLP record has it"))
    }

    /// The 3 × order matrix from velocities to phases. It is not stored, so this repeats what GNU's
    /// C++ library draws from the writer's generator.
    fn fourier_matrix(&self, data_type: DataType) -> Vec<f64> {
        let (mut generator, range) = (rand_mt::Mt::new(FOURIER_SEED), 2f64.powi(32));
        let draw = |_| match data_type {
            DataType::F32 => f64::from(generator.next_u32() as f32) / range,
            _ => {
                (f64::from(generator.next_u32()) / range + f64::from(generator.next_u32())) / range
            }
        };
        (0..3 * self.fourier_order).map(draw).collect()
    }

    pub(super) fn decode(&self, records: &Table, cell: u64, target: Target) -> Result<Blocks> {
        let (bytes, place) = self.find(records, cell, target.data_type)?;
        let record = records.read_bytes(bytes)?;
        let mut fields = Fields(&record);
        let Header {
            rows,
            cells,
            weights,
            ..
        } = Header::parse(&mut fields, target.data_type)?;
        fields.many::<u64>(cells)?;
        let scale = fields.many::<[f64; 2]>(cells)?[place][1];
        let mut reals = |count: usize| match target.data_type {
            DataType::F32 => Ok(fields
                .many::<f32>(count)?
                .into_iter()
                .map(f64::from)
                .collect()),
            _ => fields.many::<f64>(count),
        };
        // The bulk velocities and the limits are not needed: the block map places the values.
        reals(3 * cells + 6)?;
        let (coordinates, weights) = (reals(rows.saturating_mul(3))?, reals(weights)?);
        let widths = [&[2 * self.fourier_order], &self.hidden_widths[..], &[cells]].concat();
        let needed: usize = widths
            .array_windows()
            .map(|[inputs, outputs]| (inputs + 1) * outputs)
            .sum();
        ensure!(
            needed == weights.len(),
            Damaged,
            "its network has {} weights, and its layers need {needed}",
            weights.len()
        );
        let (map, []) = fields.0.as_chunks::<16>() else {
            bail!(Damaged, "its block map is cut short")
        };

        let mut network = Network {
            fourier: self.fourier_matrix(target.data_type),
            widths,
            weights,
            layers: Default::default(),
        };
        let (size, mut blocks) = (target.mesh.block_size(), Collector::new(target));
        ensure!(
            map.len() * size <= rows,
            Damaged,
            "its block map has more values than it has rows"
        );
        for entry in map {
            let [id, first] = bytemuck::pod_read_unaligned::<[u64; 2]>(entry);
            let Some(velocities) = coordinates
                .as_chunks::<3>()
                .0
                .get(first as usize..)
                .and_then(|rest| rest.get(..size))
            else {
                bail!(Damaged, "its block map points past its rows");
            };
            let exponents = velocities
                .iter()
                .map(|velocity| network.output(velocity, place) * scale);
            blocks.offer(
                id as u32,
                exponents.map(|exponent| {
                    if exponent >= 0.0 {
                        target.threshold * 10f64.powf(exponent)
                    } else {
                        0.0
                    }
                }),
            );
        }
        blocks.finish()
    }
}

struct Network {
    fourier: Vec<f64>,
    widths: Vec<usize>,
    /// For each layer, a matrix with the output fastest, and then the biases.
    weights: Vec<f64>,
    layers: [Vec<f64>; 2],
}

impl Network {
    fn output(&mut self, velocity: &[f64; 3], wanted: usize) -> f64 {
        let ([inputs, outputs], order) = (&mut self.layers, self.fourier.len() / 3);
        inputs.resize(2 * order, 0.0);
        for feature in 0..order {
            let phase: f64 = (0..3)
                .map(|axis| velocity[axis] * self.fourier[axis * order + feature])
                .sum();
            (inputs[feature], inputs[order + feature]) = (TAU * phase).sin_cos();
        }
        let mut weights = &self.weights[..];
        for (layer, &width) in self.widths[1..].iter().enumerate() {
            let is_last = layer + 2 == self.widths.len();
            let needed = if is_last {
                wanted..wanted + 1
            } else {
                0..width
            };
            let (matrix, rest) = weights.split_at(inputs.len() * width);
            outputs.clear();
            outputs.extend_from_slice(&rest[needed.clone()]);
            for (input, row) in inputs.iter().zip(matrix.chunks(width)) {
                outputs
                    .iter_mut()
                    .zip(&row[needed.clone()])
                    .for_each(|(output, weight)| *output += input * weight);
            }
            if !is_last {
                outputs
                    .iter_mut()
                    .for_each(|output| *output = output.max(LEAKY_SLOPE * *output));
            }
            std::mem::swap(inputs, outputs);
            weights = &rest[width..];
        }
        inputs[0]
    }
}
