//! Evaluates the network of an MLP record.
//!
//! Its inputs are *Fourier features* of a velocity x: the sines and then the cosines of 2π·x·A,
//! for a fixed random matrix A of three rows. Hidden layers end in a leaky ReLU, and the last
//! layer is linear.

use std::{f64::consts::TAU, ops::Range};

use fieldpack_array::DataType;
use fieldpack_dataset::Point;
use fieldpack_runtime::{Result, ensure};

/// The seed with which the writer draws A.
const FOURIER_SEED: u32 = 128;
/// The slope of the leaky ReLU below zero.
const LEAKY_SLOPE: f64 = 0.01;

/// What all the networks of a population have in common.
pub(super) struct Architecture {
    /// The number of columns of A.
    pub fourier_order: usize,
    pub hidden_widths: Vec<usize>,
}

/// An affine map.
struct Layer<'a> {
    /// A row of weights for each input, with one weight for each output.
    matrix: &'a [f64],
    /// One for each output.
    biases: &'a [f64],
}

impl Layer<'_> {
    /// Makes `outputs` the `wanted` outputs of the layer.
    fn apply(&self, inputs: &[f64], wanted: Range<usize>, outputs: &mut Vec<f64>) {
        outputs.clear();
        outputs.extend_from_slice(&self.biases[wanted.clone()]);
        for (input, row) in inputs.iter().zip(self.matrix.chunks(self.biases.len())) {
            for (output, weight) in outputs.iter_mut().zip(&row[wanted.clone()]) {
                *output += input * weight;
            }
        }
    }
}

pub(super) struct Network<'a> {
    /// A, row by row.
    fourier_matrix: Vec<f64>,
    /// The hidden layers, and then the output layer.
    layers: Vec<Layer<'a>>,
    /// The values that enter a layer. Like `outputs`, it is kept so that no evaluation allocates.
    inputs: Vec<f64>,
    outputs: Vec<f64>,
}

impl<'a> Network<'a> {
    /// `weights` has each layer's matrix and then its biases. They were stored as `data_type`.
    pub(super) fn new(
        architecture: &Architecture,
        output_count: usize,
        mut weights: &'a [f64],
        data_type: DataType,
    ) -> Result<Self> {
        let feature_count = 2 * architecture.fourier_order;
        let widths = [
            &[feature_count],
            &architecture.hidden_widths[..],
            &[output_count],
        ]
        .concat();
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
        let mut layers = Vec::new();
        for &[inputs, outputs] in widths.array_windows() {
            let (matrix, rest) = weights.split_at(inputs * outputs);
            let (biases, rest) = rest.split_at(outputs);
            layers.push(Layer { matrix, biases });
            weights = rest;
        }
        Ok(Self {
            fourier_matrix: fourier_matrix(architecture.fourier_order, data_type),
            layers,
            inputs: Vec::new(),
            outputs: Vec::new(),
        })
    }

    /// One output of the network at a scaled velocity.
    pub(super) fn evaluate(&mut self, velocity: &Point, output: usize) -> f64 {
        self.set_features(velocity);
        let hidden_count = self.layers.len() - 1;
        for layer in &self.layers[..hidden_count] {
            layer.apply(&self.inputs, 0..layer.biases.len(), &mut self.outputs);
            for value in &mut self.outputs {
                *value = value.max(LEAKY_SLOPE * *value);
            }
            std::mem::swap(&mut self.inputs, &mut self.outputs);
        }
        self.layers[hidden_count].apply(&self.inputs, output..output + 1, &mut self.outputs);
        self.outputs[0]
    }

    fn set_features(&mut self, velocity: &Point) {
        let order = self.fourier_matrix.len() / 3;
        self.inputs.resize(2 * order, 0.0);
        for column in 0..order {
            let turns: f64 = (0..3)
                .map(|axis| velocity[axis] * self.fourier_matrix[axis * order + column])
                .sum();
            let (sine, cosine) = (TAU * turns).sin_cos();
            self.inputs[column] = sine;
            self.inputs[order + column] = cosine;
        }
    }
}

/// A is not stored, so this repeats how GNU's C++ library draws uniform numbers from the writer's
/// Mersenne Twister: one word for an `f32`, and two for an `f64`.
fn fourier_matrix(order: usize, data_type: DataType) -> Vec<f64> {
    const WORD_RANGE: f64 = (1u64 << 32) as f64;
    let mut generator = rand_mt::Mt::new(FOURIER_SEED);
    let mut matrix = vec![0.0; 3 * order];
    for entry in &mut matrix {
        *entry = if data_type == DataType::F32 {
            f64::from(generator.next_u32() as f32) / WORD_RANGE
        } else {
            let low = f64::from(generator.next_u32());
            let high = f64::from(generator.next_u32());
            (low / WORD_RANGE + high) / WORD_RANGE
        };
    }
    matrix
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fourier_matrix_begins_with_the_numbers_that_the_writer_draws() {
        let single = fourier_matrix(1, DataType::F32);
        assert_eq!(
            single,
            [0.866_637_05f32, 0.892_019_03, 0.263_144_85].map(f64::from)
        );
        let double = fourier_matrix(1, DataType::F64);
        assert!((double[0] - 0.892_019_052_958_730).abs() < 1e-14);
    }

    #[test]
    fn a_network_with_one_hidden_value_matches_its_formula() {
        let architecture = Architecture {
            fourier_order: 1,
            hidden_widths: vec![1],
        };
        // The hidden value is h = ReLU(2·sin + 3·cos − 1). The outputs are 5h + 11 and 7h + 13.
        let weights = [2.0, 3.0, -1.0, 5.0, 7.0, 11.0, 13.0];
        let mut network = Network::new(&architecture, 2, &weights, DataType::F64).unwrap();
        let frequency = fourier_matrix(1, DataType::F64)[1];
        for step in -10..=10 {
            let vy = f64::from(step) / 10.0;
            let phase = TAU * frequency * vy;
            let sum = 2.0 * phase.sin() + 3.0 * phase.cos() - 1.0;
            let hidden = if sum > 0.0 { sum } else { sum / 100.0 };
            let output = network.evaluate(&[0.0, vy, 0.0], 1);
            assert!((output - (7.0 * hidden + 13.0)).abs() < 1e-12);
        }
        assert!(Network::new(&architecture, 3, &weights, DataType::F64).is_err());
    }
}
