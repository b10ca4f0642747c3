//! A store in a temporary folder, and plain comparisons.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use fastrand::Rng;
use fieldpack::{Array, Bound, Dataset, PackOptions, Packed, Result, Verified, silent};
use tempfile::TempDir;

use crate::sources::FILL_VALUE;

/// The place of a store, which is removed when this is dropped.
pub struct TempStore {
    folder: TempDir,
}

impl TempStore {
    pub fn new() -> Self {
        Self {
            folder: tempfile::tempdir().unwrap(),
        }
    }

    /// A store of `source`, which has passed `verify` with and without that.
    pub fn of(source: &Dataset, options: &PackOptions) -> Self {
        let store = Self::new();
        store.pack(source, options);
        store.verify(None).unwrap();
        store.verify(Some(source)).unwrap();
        store
    }

    pub fn path(&self) -> PathBuf {
        self.folder.path().join("store.zarr")
    }

    pub fn pack(&self, source: &Dataset, options: &PackOptions) -> Packed {
        fieldpack::pack(source, self.path(), options, &mut silent).unwrap()
    }

    pub fn open(&self) -> Dataset {
        fieldpack::open(self.path()).unwrap()
    }

    pub fn verify(&self, source: Option<&Dataset>) -> Result<Verified> {
        fieldpack::verify(self.path(), source, &mut silent)
    }

    /// The bytes of every file in the temporary folder, by its path within that.
    pub fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let root = self.folder.path();
        let mut files = BTreeMap::new();
        let mut folders = vec![root.to_owned()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).unwrap() {
                let path = entry.unwrap().path();
                if path.is_dir() {
                    folders.push(path);
                } else {
                    files.insert(
                        path.strip_prefix(root).unwrap().into(),
                        fs::read(path).unwrap(),
                    );
                }
            }
        }
        files
    }

    /// Replaces one of its [`files`](Self::files).
    pub fn write(&self, file: &Path, bytes: &[u8]) {
        fs::write(self.folder.path().join(file), bytes).unwrap();
    }
}

pub fn with_bound(bound: Bound) -> PackOptions {
    PackOptions {
        bound,
        ..PackOptions::default()
    }
}

pub fn random_bound(random: &mut Rng) -> Bound {
    let amount = 0.1f64.powi(random.i32(1..6));
    let bounds = [
        Bound::Lossless,
        Bound::Abs(amount),
        Bound::RelRange(amount),
        Bound::RelValue(amount),
    ];
    random.choice(bounds).unwrap()
}

/// Asserts that NaNs and fill values are exact, and that all other values keep `bound`.
#[track_caller]
pub fn assert_within(found: &Array, expected: &Array, bound: Bound) {
    assert_eq!(found.data_type(), expected.data_type());
    assert_eq!(found.shape(), expected.shape());
    if bound == Bound::Lossless || !expected.data_type().is_float() {
        assert!(found.bytes() == expected.bytes(), "the bits differ");
        return;
    }

    let expected = expected.to_f64();
    let is_ordinary = |value: &f64| value.is_finite() && *value != FILL_VALUE;
    let ordinary = expected.iter().copied().filter(is_ordinary);
    let range = ordinary.clone().fold(f64::MIN, f64::max) - ordinary.fold(f64::MAX, f64::min);
    for (found, expected) in found.to_f64().into_iter().zip(expected) {
        if !is_ordinary(&expected) {
            assert_eq!(found.to_bits(), expected.to_bits());
            continue;
        }
        let limit = match bound {
            Bound::Abs(amount) => amount,
            Bound::RelRange(fraction) => fraction * range,
            Bound::RelValue(fraction) => fraction * expected.abs(),
            _ => unreachable!("{bound} promises no limit"),
        };
        assert!(
            (found - expected).abs() <= limit,
            "{found} for {expected} under {bound}"
        );
    }
}

/// Asserts that `stored` has every variable of `source`, with its attributes and within `bound`.
#[track_caller]
pub fn assert_has_variables(stored: &Dataset, source: &Dataset, bound: Bound) {
    assert_eq!(stored.fields.len(), source.fields.len());
    for expected in &source.fields {
        let found = stored.field(&expected.name).unwrap();
        assert_eq!(found.attrs(), expected.attrs());
        assert_within(
            &found.read_all().unwrap(),
            &expected.read_all().unwrap(),
            bound,
        );
    }
}

pub fn largest_error(stored: &Dataset, source: &Dataset, name: &str) -> f64 {
    let values = |dataset: &Dataset| dataset.field(name).unwrap().read_all().unwrap().to_f64();
    let pairs = values(stored).into_iter().zip(values(source));
    // `max` passes over the NaN that two NaNs give.
    pairs
        .map(|(found, expected)| (found - expected).abs())
        .fold(0.0, f64::max)
}
