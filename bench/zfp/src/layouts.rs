//! Times chunks of `f32` in each order of axes, copied into one array in C order.

use std::time::{Duration, Instant};

use fieldpack_array::{Array, DataType, Region};

use crate::outcome::Outcome;

const SHAPE: [usize; 3] = [256; 3];
/// The first is C order, whose plain copy the others are compared with.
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
        let [plain, others @ ..] = best_times(&mut output, side, rounds)?;
        let speed = output.bytes().len() as f64 / 1e6 / plain.as_secs_f64();
        let ratios = others.map(|time| format!("{:.2}", time.div_duration_f64(plain)));
        println!("| {side}³ | {speed:.0} | {} |", ratios.join(", "));
    }
    Ok(())
}

/// For each order, the least time in which cubes of `side` fill `output`.
fn best_times(output: &mut Array, side: usize, rounds: usize) -> Outcome<[Duration; ORDERS.len()]> {
    let mut chunk = Array::default();
    let mut best = [Duration::MAX; ORDERS.len()];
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
    Ok(best)
}
