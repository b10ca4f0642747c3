//! The table of our speed over each peer's, for all fields of a kind together.

use std::{
    collections::BTreeMap,
    ops::{Div, Mul},
};

use crate::{
    fields::Setting,
    race::{Speeds, Timing},
};

#[derive(Default)]
pub struct Summary {
    /// The ratios of each field.
    rows: BTreeMap<Row, Vec<Speeds>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Row {
    kind: &'static str,
    setting: Setting,
    peer: &'static str,
}

impl Summary {
    /// Compares the first of `timings` with each other, and with the faster of two others.
    pub fn add(&mut self, kind: &'static str, setting: Setting, timings: &[Timing]) {
        let [ours, peers @ ..] = timings else {
            return;
        };
        let mut compare_with = |peer, speeds| {
            let row = Row {
                kind,
                setting,
                peer,
            };
            let ratios = ours.speeds.combine(speeds, f64::div);
            self.rows.entry(row).or_default().push(ratios);
        };
        for peer in peers {
            compare_with(peer.codec, peer.speeds);
        }
        if let [first, second] = peers {
            compare_with("the faster", first.speeds.combine(second.speeds, f64::max));
        }
    }

    pub fn print(&self) {
        println!("\n| Kind | Setting | Against | Geometric mean | Worst field |");
        println!("|---|---|---|---|---|");
        for (row, ratios) in &self.rows {
            let product = reduce(ratios, f64::mul);
            let root = 1.0 / ratios.len() as f64;
            let mean = Speeds {
                encode: product.encode.powf(root),
                decode: product.decode.powf(root),
            };
            let worst = reduce(ratios, f64::min);
            println!(
                "| {} | {} | {} | {mean:.2} | {worst:.2} |",
                row.kind, row.setting, row.peer
            );
        }
    }
}

/// Combines the ratios of a row, which has at least one.
fn reduce(ratios: &[Speeds], operation: fn(f64, f64) -> f64) -> Speeds {
    let combine = |result: Speeds, &next| result.combine(next, operation);
    ratios[1..].iter().fold(ratios[0], combine)
}
