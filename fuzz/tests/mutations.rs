//! The fuzzers' seeds, each changed at random in a repeatable way, and the inputs that once failed.

use std::{fs, path::Path};

use fastrand::Rng;
use fieldpack_fuzz::mutate;

const MUTATIONS: u64 = 1000;

fn files(folder: &str) -> Vec<Vec<u8>> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder));
    let mut paths: Vec<_> = entries
        .into_iter()
        .flatten()
        .map(|own| own.unwrap().path())
        .collect();
    paths.sort();
    paths.iter().map(|path| fs::read(path).unwrap()).collect()
}

fn check(name: &str, target: fn(&[u8]) -> fieldpack::Result<()>) {
    let mut seeds = files(&format!("seeds/{name}"));
    if name == "store" {
        seeds.extend(fieldpack_fuzz::current_store_seeds());
    }
    seeds.iter().for_each(|seed| target(seed).unwrap());
    files(&format!("regressions/{name}"))
        .iter()
        .for_each(|input| _ = target(input));
    let is_refused = |&seed: &u64| {
        let mut rng = Rng::with_seed(seed);
        let mut bytes = rng.choice(&seeds).unwrap().clone();
        (0..rng.u8(1..4)).for_each(|_| mutate(&mut bytes, &mut rng));
        target(&bytes).is_err()
    };
    let refused = (0..MUTATIONS).filter(is_refused).count() as u64;
    assert!(
        (MUTATIONS / 20..MUTATIONS).contains(&refused),
        "{refused} were refused"
    );
}

macro_rules! targets {
    ($($name:ident),+) => {$(
        #[test]
        fn $name() {
            check(stringify!($name), fieldpack_fuzz::$name);
        }
    )+};
}

targets!(zfp, chunks, store, vlsv, vdf);
