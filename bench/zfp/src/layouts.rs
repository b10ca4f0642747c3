//! Chunks of `f32` in each order of axes, copied into one array in C order.

use std::time::{Duration, Instant};

use fieldpack_array::{Array, DataType, Region};

use crate::Outcome;

const SHAPE: [usize; 3] = [256; 3];
const ORDERS: [[usize; 3]; 6] = [
    [0, 1, 2],
    [0, 2, 1],
    [1, 0, 2],
    [1, 2, 0],
    [2, 0, 1],
    [2, 1, 0],
];

pub fn run(rounds: usize) -> Outcome {
    let mut output = Array::zeros(DataType::F32, &SHAPE)?;
    println!(
        "| Chunk | Plain copy, MB/s | Time over that, for {:?} |\n|---|---|---|",
        &ORDERS[1..]
    );
    for side in [32, 64] {
        let (mut chunk, mut best) = (Array::default(), [Duration::MAX; 6]);
        for _ in 0..rounds {
            for (axes, best) in ORDERS.iter().zip(&mut best) {
                chunk.reuse(DataType::F32, &[side; 3], axes)?;
                chunk.values_mut::<f32>().fill(1.0);
                let start = Instant::now();
                for place in Region::whole(&SHAPE).tiles(&[side; 3]) {
                    output.view_mut().region(&place).copy_from(&chunk.view());
                }
                *best = start.elapsed().min(*best);
            }
        }
        let ratios = best[1..]
            .iter()
            .map(|time| format!("{:.2}", time.div_duration_f64(best[0])));
        let speed = output.bytes().len() as f64 / 1e6 / best[0].as_secs_f64();
        println!(
            "| {side}³ | {speed:.0} | {} |",
            ratios.collect::<Vec<_>>().join(", ")
        );
    }
    Ok(())
}
