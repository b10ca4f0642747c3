use std::{
    num::NonZero,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use fastrand::Rng;
use fieldpack_array::Layout;
use fieldpack_runtime::ErrorKind;

use super::*;
use crate::{
    Source, Steps,
    testing::{Counting, random_axes},
};

const SHAPE: [usize; 3] = [6, 9, 7];

/// Gives each patch in tiles, as a store does, and counts the batches.
struct Tiled {
    values: Counting,
    batch_count: Arc<AtomicUsize>,
}

impl Source for Tiled {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        self.values.read(region, output)
    }

    fn read_patches(&self, patches: &Patches, batch: &dyn Batch) -> Result<bool> {
        self.batch_count.fetch_add(1, Relaxed);
        for patch in patches.numbers() {
            let region = patches.region(patch);
            parallel::for_each(region.tiles(&[2, 4, 3]), |tile| {
                let part = tile.relative_to(&region);
                batch.put(patch, &part, &mut |output| self.read(&tile, output))
            })?;
        }
        Ok(true)
    }
}

fn tiled(batch_count: &Arc<AtomicUsize>) -> Field {
    let source = Tiled {
        values: Counting::new(&SHAPE, &[1; 3], &[0, 1, 2]),
        batch_count: batch_count.clone(),
    };
    Field::new("tiled", DataType::U32, &SHAPE, source)
}

/// A series whose step `n` is the slab `slab_of(n)`.
fn series_of(whole: &Field, slab_of: fn(usize) -> usize) -> Field {
    let whole = whole.clone();
    let steps = Steps::new(SHAPE[0], move |step| whole.slab(slab_of(step)));
    steps.into_field().unwrap()
}

fn selected(field: &Field, selection: &str) -> Field {
    field.select(&selection.parse().unwrap()).unwrap()
}

#[test]
fn a_batch_has_what_single_reads_give_through_any_field_and_in_any_layout() {
    let mut random = Rng::with_seed(6);
    let whole = tiled(&Arc::default());
    let scaled = series_of(&whole.clone().with_attr("scale_factor", 0.5), |step| step);
    let fields = [
        Counting::new(&SHAPE, &[1; 3], &[2, 0, 1]).field(),
        whole.converted(DataType::F16).unwrap(),
        selected(&whole, "1:,3,2:6"),
        selected(&whole, "::-2,:,1:"),
        series_of(&whole, |step| step),
        series_of(&whole, |step| step.min(3)),
        series_of(&selected(&whole, ":,2,2"), |step| step / 2),
        selected(&scaled.physical().unwrap(), "2:,:,5"),
        whole,
    ];
    for field in fields.iter().cycle().take(40 * fields.len()) {
        let rank = random.usize(1..=field.shape().len());
        let lengths = &field.shape()[..rank];
        let shape: Vec<usize> = lengths.iter().map(|&n| random.usize(1..=n)).collect();
        let mut starts = Vec::new();
        for _ in 0..random.usize(..6) {
            starts.extend((0..rank).map(|axis| random.usize(..=lengths[axis] - shape[axis])));
        }

        let batch_shape = field.batch_shape(&starts, &shape).unwrap();
        let axes = random_axes(&mut random, batch_shape.len());
        let mut batch = Array::zeros_in(field.data_type(), &batch_shape, &axes).unwrap();
        let step = random.choice([1, -1]).unwrap();
        let in_order = |layout: Layout| match batch_shape[0] {
            0 => layout,
            _ => layout.stepped(0, step),
        };
        parallel::with_threads(NonZero::new(random.usize(1..4)), || {
            let mut memory = batch.view_mut();
            field.read_many_into(&starts, &shape, &mut memory.map(in_order), || Ok(()))
        })
        .unwrap();

        for (patch, start) in starts.chunks(rank).enumerate() {
            let mut region = Region::whole(&batch_shape[1..]);
            region.start[..rank].copy_from_slice(start);
            let found = batch.view().map(|layout| in_order(layout).slab(patch));
            let expected = field.read(&region).unwrap();
            assert_eq!(Array::copy_of(&found).unwrap().bytes(), expected.bytes());
        }
    }
}

#[test]
fn the_array_under_a_series_gets_the_whole_batch_at_once() {
    let batch_count = Arc::default();
    let series = series_of(&tiled(&batch_count), |step| step);
    let field = selected(&series, ":,:,1").converted(DataType::F32).unwrap();
    field.read_many(&[0, 0, 4, 1, 2, 2], &[2, 3]).unwrap();
    assert_eq!(batch_count.load(Relaxed), 1);
}

#[test]
fn a_long_batch_comes_in_pieces_that_can_be_stopped() {
    let field = Field::from_array("digits", Array::vector(&[0u8, 1, 2, 3, 4, 5, 6]));
    let starts: Vec<usize> = (0..MAX_PATCHES_AT_ONCE + 3).map(|n| n % 7).collect();
    let mut batch = field.read_many(&starts, &[1]).unwrap();
    let values = batch.values::<u8>().iter().map(|&value| value as usize);
    assert!(values.eq(starts.iter().copied()));

    let stop = || Err(fieldpack_runtime::error!(Interrupted, "stop"));
    batch.bytes_mut().fill(9);
    let outcome = field.read_many_into(&starts, &[1], &mut batch.view_mut(), stop);
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Interrupted);
    assert_eq!(batch.bytes().last(), Some(&9));
}

#[test]
fn a_wrong_request_names_its_fault_and_reads_nothing() {
    let source = Counting::new(&[3, 4], &[1, 1], &[0, 1]);
    let field = source.field();
    let refusal = |starts: &[usize], shape: &[usize]| field.read_many(starts, shape).unwrap_err();
    let outside = refusal(&[0, 0, 2, 3], &[1, 2]);
    assert_eq!(outside.kind(), ErrorKind::OutOfRange);
    assert!(outside.to_string().starts_with("patch 1: "));
    assert_eq!(refusal(&[usize::MAX], &[1]).kind(), ErrorKind::OutOfRange);
    assert_eq!(refusal(&[0, 0, 0], &[1, 1]).kind(), ErrorKind::Usage);
    assert_eq!(refusal(&[0, 0, 0], &[1, 1, 1]).kind(), ErrorKind::Usage);
    assert_eq!(refusal(&[], &[]).kind(), ErrorKind::Usage);
    assert_eq!(
        field.read_many(&[1, 4], &[2, 0]).unwrap().shape(),
        [1, 2, 0]
    );
    assert!(source.reads().is_empty());
}

#[test]
fn a_step_that_is_unlike_the_first_is_an_error() {
    let steps = Steps::new(3, |step| {
        let values = match step {
            0 => Array::vector(&[0u8, 0]),
            1 => Array::vector(&[0u8]),
            _ => Array::vector(&[0u16, 0]),
        };
        Ok(Field::from_array("changing", values))
    });
    let series = steps.into_field().unwrap();
    for step in [1, 2] {
        let message = series.read_many(&[step], &[1]).unwrap_err().to_string();
        assert!(message.starts_with(&format!("step {step}: ")), "{message}");
    }
}
