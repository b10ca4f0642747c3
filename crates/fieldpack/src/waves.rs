//! How `pack` and `verify` share the work on many steps and variables among threads.
//!
//! Steps are opened a *batch* at a time. The fields of a batch are then cut into *waves*, each with
//! as many as fit in memory. Each stage of the work, such as loading, surveying or encoding, is one
//! flat pipeline over all the tiles of a wave. So a thousand small variables keep the threads as
//! busy as one large one, and memory holds only one wave.
//!
//! [`scan`] has the stages that look through values without keeping them, [`spill`] one that
//! makes a field cheap to read in another order, and [`costly`] one that computes a field once.

pub(crate) mod costly;
pub(crate) mod scan;
pub(crate) mod spill;
#[cfg(test)]
pub(crate) mod test_fields;

use std::{fs::File, io, ops::Range, path::Path};

use fieldpack_dataset::{Field, Placement};
use fieldpack_runtime::{Result, folder_of, parallel};

/// The steps in a batch, for each thread and for all. Each may keep a file open.
const BATCH_STEPS_PER_THREAD: usize = 4;
const MAX_BATCH_STEPS: usize = 32;

/// What a wave keeps in memory, for each thread and for all, unless one field alone has more.
const HELD_BYTES_PER_THREAD: u64 = 16 << 20;
const MAX_HELD_BYTES: u64 = 512 << 20;
/// A wave that is read twice is read from the system's cache the second time, if it is this small.
const MAX_STREAMED_BYTES: u64 = 1 << 30;

/// A field in a source's own chunks is loaded up to this size, since those are costly to decode.
const MAX_LOADED_CHUNKED_BYTES: u64 = 64 << 20;
/// A source that fetches at least so many values together counts as chunked.
const MIN_CHUNK_VALUES: usize = 4096;

/// A callback that is told the size in bytes of each piece of work that has been done. An error
/// from it stops the work, so a stage that is not counted still calls it, with 0.
pub(crate) type AddProgress<'a> = &'a mut dyn FnMut(u64) -> Result<()>;

/// `steps` in batches, whose files are open together.
pub(crate) fn batches(steps: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let length = MAX_BATCH_STEPS.min(BATCH_STEPS_PER_THREAD * parallel::threads());
    let end = steps.end;
    steps
        .step_by(length)
        .map(move |start| start..end.min(start + length))
}

/// A nameless file. It is beside `store` if it can be, since that file system has room for such sizes.
fn temporary_file_beside(store: &Path) -> io::Result<File> {
    tempfile::tempfile_in(folder_of(store)).or_else(|_| tempfile::tempfile())
}

/// How the stages of a wave get at a field's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reading {
    /// The field is loaded into memory first, so that its source is read once.
    Loaded,
    /// Each stage reads it from its source, tile by tile.
    Streamed,
}

impl Reading {
    /// For a field whose values only one stage reads. A refined variable is loaded even so: it is
    /// in no useful order in its file, so each tile of it would need all its bytes.
    pub(crate) fn for_one_pass(field: &Field) -> Self {
        if is_refined(field) && field.stored_size() <= MAX_HELD_BYTES {
            Self::Loaded
        } else {
            Self::Streamed
        }
    }

    /// For a field whose values several stages read.
    pub(crate) fn for_two_passes(field: &Field) -> Self {
        if !is_refined(field)
            && (is_chunked(field) || field.is_costly())
            && field.stored_size() <= MAX_LOADED_CHUNKED_BYTES
        {
            Self::Loaded
        } else {
            Self::for_one_pass(field)
        }
    }
}

fn is_refined(field: &Field) -> bool {
    matches!(field.placement(), Placement::Refined(_))
}

fn is_chunked(field: &Field) -> bool {
    field.tiling().granule.iter().product::<usize>() >= MIN_CHUNK_VALUES
}

/// What one field of one step adds to a wave.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Weight {
    /// What stays in memory until the wave is done.
    pub held_bytes: u64,
    /// What each stage reads from the source.
    pub streamed_bytes: u64,
}

impl Weight {
    pub(crate) fn of(field: &Field, reading: Reading) -> Self {
        match reading {
            Reading::Loaded => Self {
                held_bytes: field.stored_size(),
                streamed_bytes: 0,
            },
            Reading::Streamed => Self {
                held_bytes: field.size_of_kept_granules(),
                streamed_bytes: field.stored_size(),
            },
        }
    }
}

/// Cuts `fields` into waves, in order. A field that is too heavy for any wave gets one to itself.
pub(crate) fn cut<T>(fields: Vec<T>, weigh: impl Fn(&T) -> Weight) -> Vec<Vec<T>> {
    let max_held_bytes = MAX_HELD_BYTES.min(HELD_BYTES_PER_THREAD * parallel::threads() as u64);
    let mut waves: Vec<Vec<T>> = Vec::new();
    let mut total = Weight::default();
    for field in fields {
        let weight = weigh(&field);
        total.held_bytes += weight.held_bytes;
        total.streamed_bytes += weight.streamed_bytes;
        let fits = total.held_bytes <= max_held_bytes && total.streamed_bytes <= MAX_STREAMED_BYTES;
        if fits && let Some(wave) = waves.last_mut() {
            wave.push(field);
        } else {
            waves.push(vec![field]);
            total = weight;
        }
    }
    waves
}

#[cfg(test)]
mod tests {
    use std::num::NonZero;

    use fastrand::Rng;

    use super::{
        test_fields::{chunked_field, unread_field},
        *,
    };

    const MIB: u64 = 1 << 20;

    fn with_threads<R>(count: usize, work: impl FnOnce() -> R) -> R {
        parallel::with_threads(NonZero::new(count), work)
    }

    #[test]
    fn batches_grow_with_the_threads_up_to_a_limit() {
        let batches = |threads, steps| with_threads(threads, || batches(steps).collect::<Vec<_>>());
        assert_eq!(batches(1, 3..13), [3..7, 7..11, 11..13]);
        assert_eq!(batches(100, 0..40), [0..32, 32..40]);
    }

    #[test]
    fn waves_keep_the_order_and_are_as_full_as_the_limits_allow() {
        // The limits with two threads.
        let fits = |weights: &[Weight]| {
            weights.iter().map(|weight| weight.held_bytes).sum::<u64>() <= 32 * MIB
                && weights
                    .iter()
                    .map(|weight| weight.streamed_bytes)
                    .sum::<u64>()
                    <= 1024 * MIB
        };
        let mut random = Rng::with_seed(1);
        for _ in 0..200 {
            let random_weight = |_| Weight {
                held_bytes: random.u64(..40 * MIB) >> random.u32(..6),
                streamed_bytes: random.u64(..1200 * MIB) >> random.u32(..6),
            };
            let weights: Vec<Weight> = (0..30).map(random_weight).collect();
            let indices: Vec<usize> = (0..weights.len()).collect();

            let waves = with_threads(2, || cut(indices.clone(), |&index| weights[index]));
            assert_eq!(waves.concat(), indices);
            for wave in waves {
                let start = wave[0];
                let end = start + wave.len();
                assert!(wave.len() == 1 || fits(&weights[start..end]));
                assert!(end == weights.len() || !fits(&weights[start..=end]));
            }
        }
    }

    #[test]
    fn only_chunks_that_would_be_decoded_twice_are_worth_loading() {
        let small = chunked_field(&[1000, 1000], &[100, 100]);
        let large = chunked_field(&[10_000, 10_000], &[100, 100]);
        assert_eq!(Reading::for_two_passes(&small), Reading::Loaded);
        assert_eq!(Reading::for_one_pass(&small), Reading::Streamed);
        assert_eq!(Reading::for_two_passes(&large), Reading::Streamed);
        assert_eq!(
            Reading::for_two_passes(&unread_field(&[1000, 1000])),
            Reading::Streamed
        );
    }
}
