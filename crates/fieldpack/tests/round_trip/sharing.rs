//! A store does not depend on how the work was shared among threads, processes and runs.

use std::{
    num::NonZero,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use fastrand::Rng;
use fieldpack::{
    Array, Bound, DataType, Dataset, ErrorKind, Field, PackOptions, Region, Result, ViewMut,
    cluster::{SharedPack, pack_steps},
    dataset::{Source, Tiling},
    silent,
    support::error,
};

use crate::{
    checks::{TempStore, with_bound},
    sources::{dataset, noisy_wave, random_levels, refined_dataset, series},
};

/// Steps with a changing mesh and a plain variable.
fn mixed_series(seed: u64) -> Dataset {
    let mut random = Rng::with_seed(seed);
    let levels = random_levels(&mut random);
    let mut steps = Vec::new();
    for index in 0..7 {
        let mut step = refined_dataset(&mut random, levels);
        step.fields
            .push(noisy_wave(&mut random, "heat", &[20, 20], 1.0));
        step.attrs.insert("epoch".into(), (index / 3).into());
        steps.push(step);
    }
    series(steps)
}

/// Without shards, each step is a section of its own.
fn in_many_sections() -> PackOptions {
    let mut options = with_bound(Bound::RelRange(1e-3));
    options.write.no_shards = true;
    options
}

#[test]
fn any_number_of_threads_writes_the_same_bytes() {
    let source = mixed_series(1);
    let files = |threads| {
        let mut options = with_bound(Bound::RelRange(1e-3));
        options.threads = NonZero::new(threads);
        TempStore::of(&source, &options).files()
    };
    assert!(files(1) == files(5));
}

#[test]
fn tasks_may_be_done_in_any_order_or_twice_or_not_at_all() {
    let source = mixed_series(2);
    let options = in_many_sections();
    let store = TempStore::new();
    let shared = SharedPack::begin(&source, store.path(), &options).unwrap();
    let share = shared.share(&mut silent).unwrap();
    let tasks = shared.tasks(4);
    assert_eq!(tasks, [1..3, 3..5, 5..7]);

    for task in [2, 0, 2] {
        let done = pack_steps(&source, &options, &share, tasks[task].clone()).unwrap();
        shared.adopt(&done).unwrap();
    }
    assert_eq!(shared.tasks(1), tasks[1..2]);
    shared.finish(&mut silent).unwrap();
    assert!(store.files() == TempStore::of(&source, &options).files());
}

#[test]
fn every_part_of_a_shared_pack_keeps_to_its_threads() {
    let limit = Arc::new(AtomicUsize::new(0));
    let source = RecordsThreads {
        highest_limit: limit.clone(),
    };
    let step = dataset(vec![Field::new("zeros", DataType::U8, &[4], source)]);
    let source = series(vec![step; 3]);
    let mut options = in_many_sections();
    options.threads = NonZero::new(1);

    let store = TempStore::new();
    // Making the series has planned reads already.
    limit.store(0, Ordering::Relaxed);
    fieldpack::with_threads(NonZero::new(64), || {
        let shared = SharedPack::begin(&source, store.path(), &options).unwrap();
        let share = shared.share(&mut silent).unwrap();
        shared
            .adopt(&pack_steps(&source, &options, &share, 1..2).unwrap())
            .unwrap();
        shared.finish(&mut silent).unwrap();
    });
    assert_eq!(limit.load(Ordering::Relaxed), 1);
}

/// Zeros, which note how many threads are allowed whenever a read of them is planned.
struct RecordsThreads {
    highest_limit: Arc<AtomicUsize>,
}

impl Source for RecordsThreads {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        output.copy_from(&Array::zeros(DataType::U8, &region.shape)?.view());
        Ok(())
    }

    fn tiling(&self) -> Option<Tiling> {
        self.highest_limit
            .fetch_max(fieldpack::threads(), Ordering::Relaxed);
        None
    }
}

#[test]
fn a_task_with_other_options_is_refused() {
    let source = mixed_series(3);
    let store = TempStore::new();
    let shared = SharedPack::begin(&source, store.path(), &in_many_sections()).unwrap();
    let share = shared.share(&mut silent).unwrap();
    let fault = pack_steps(&source, &PackOptions::default(), &share, 1..2).unwrap_err();
    assert_eq!(fault.kind(), ErrorKind::Exists);
}

#[test]
fn a_pack_that_is_interrupted_anywhere_resumes_to_the_same_bytes() {
    // Only a pack of files can be resumed.
    let input = TempStore::of(&mixed_series(4), &PackOptions::default());
    let source = input.open();
    for mut options in [in_many_sections(), with_bound(Bound::RelRange(1e-3))] {
        let expected = TempStore::of(&source, &options).files();
        options.resume = true;
        for percent in [5, 35, 65, 90] {
            let store = TempStore::new();
            let mut interrupt = |done: u64, total: u64| {
                if 100 * done >= percent * total {
                    return Err(error!(Interrupted, "stopped"));
                }
                Ok(())
            };
            fieldpack::pack(&source, store.path(), &options, &mut interrupt).unwrap_err();
            assert!(!store.path().exists());

            store.pack(&source, &options);
            assert!(store.files() == expected, "after {percent}%");
        }
    }
}
