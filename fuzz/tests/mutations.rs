//! The fuzzers' seeds, each changed at random in a repeatable way, and the inputs that once failed.

use std::{fs, path::Path};

use fastrand::Rng;
use fieldpack_fuzz::mutate;

/// How many mutants a target gets if it works in memory.
const MANY: u64 = 1000;
/// How many it gets if it writes files, which is several times as slow.
const FEWER: u64 = 500;

type Target = fn(&[u8]) -> fieldpack::Result<()>;

/// The contents of the files in a folder of this crate, if there is one, by their names.
fn files_in(folder: &str) -> Vec<Vec<u8>> {
    let Ok(entries) = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)) else {
        return Vec::new();
    };
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.iter().map(|path| fs::read(path).unwrap()).collect()
}

/// One of `seeds` with one to three changes, which `number` decides.
fn mutant(seeds: &[Vec<u8>], number: u64) -> Vec<u8> {
    let mut rng = Rng::with_seed(number);
    let mut bytes = rng.choice(seeds).unwrap().clone();
    for _ in 0..rng.u8(1..4) {
        mutate(&mut bytes, &mut rng);
    }
    bytes
}

/// Every seed must be accepted, and nothing may panic. `name` is that of the target's folders.
fn check(name: &str, target: Target, mutants: u64, extra_seeds: Vec<Vec<u8>>) {
    let mut seeds = files_in(&format!("seeds/{name}"));
    seeds.extend(extra_seeds);
    for seed in &seeds {
        target(seed).unwrap();
    }
    for input in files_in(&format!("regressions/{name}")) {
        _ = target(&input);
    }

    let mut refused = 0;
    for number in 0..mutants {
        if target(&mutant(&seeds, number)).is_err() {
            refused += 1;
        }
    }
    // If fewer are refused, the changes are too mild to reach the checks.
    let min_refused = mutants / 20;
    assert!(
        (min_refused..mutants).contains(&refused),
        "{refused} were refused"
    );
}

#[test]
fn zfp() {
    check("zfp", fieldpack_fuzz::zfp, MANY, Vec::new());
}

#[test]
fn predictive() {
    check("predictive", fieldpack_fuzz::predictive, MANY, Vec::new());
}

#[test]
fn chunks() {
    check("chunks", fieldpack_fuzz::chunks, MANY, Vec::new());
}

#[test]
fn store() {
    check(
        "store",
        fieldpack_fuzz::store,
        FEWER,
        fieldpack_fuzz::current_store_seeds(),
    );
}

#[test]
fn vlsv() {
    check("vlsv", fieldpack_fuzz::vlsv, FEWER, Vec::new());
}

#[test]
fn vdf() {
    check("vdf", fieldpack_fuzz::vdf, FEWER, Vec::new());
}

#[test]
fn tables() {
    check("tables", fieldpack_fuzz::tables, FEWER, Vec::new());
}

#[test]
fn files() {
    check("files", fieldpack_fuzz::files, FEWER, Vec::new());
}

#[test]
fn hdf5() {
    check("hdf5", fieldpack_fuzz::hdf5, FEWER, Vec::new());
}

#[test]
fn texts() {
    check("texts", fieldpack_fuzz::texts, FEWER, Vec::new());
}
