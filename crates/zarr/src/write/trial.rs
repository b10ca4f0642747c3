//! Tries several encodings on a few chunks of an array, to find the one that stores it best.

use fieldpack_array::{Array, Region};
use fieldpack_dataset::Field;
use fieldpack_runtime::Result;

use super::{
    array::ArrayWriter,
    chunk::{ChunkEncoder, ChunkFormat},
    layout::ArrayRequest,
    written::Findings,
};
use crate::codec::interface::{Effort, Encoding, Stages, Target};

const QUICK_SAMPLES: usize = 3;
const MAX_SAMPLES: usize = 8;
/// Sampling reads about one in so many parts of an array, between the least and the most samples.
const SAMPLING_INTERVAL: usize = 64;

/// One chunk's values.
pub(super) struct Sample {
    /// Its box in the array.
    region: Region,
    pub values: Array,
}

/// Reads chunks from all over one step of `array`, which is `field`.
///
/// A chunk costs the source all of the source's chunks that it cuts through. Where those are many
/// or large, fewer such boxes are read, and several samples are taken from each.
pub(super) fn read_samples(
    array: &ArrayWriter,
    field: &Field,
    effort: Effort,
) -> Result<Vec<Sample>> {
    let chunk_shape = &array.layout.chunk;
    let mut box_shape = chunk_shape.clone();
    // The field has no time axis, so the axes are paired from the last.
    let granule = field.tiling().granule;
    for (length, source_length) in box_shape.iter_mut().rev().zip(granule.iter().rev()) {
        *length = source_length.next_multiple_of(*length);
    }
    let wanted = match effort {
        Effort::Quick => QUICK_SAMPLES,
        Effort::Thorough => MAX_SAMPLES,
    };
    let whole = Region::whole(&array.metadata.shape);
    let min_boxes = if box_shape == *chunk_shape { wanted } else { 1 };
    let affordable_boxes = whole.cells(&box_shape).len() / SAMPLING_INTERVAL;
    let boxes = whole.spread_tiles(&box_shape, affordable_boxes.clamp(min_boxes, MAX_SAMPLES));

    let mut samples = Vec::new();
    let mut buffer = Array::default();
    for outer in &boxes {
        let outer_values = array.read(outer, field, &mut buffer)?;
        for region in outer.spread_tiles(chunk_shape, wanted.div_ceil(boxes.len())) {
            let values = Array::copy_of(&outer_values.region(&region.relative_to(outer)))?;
            samples.push(Sample { region, values });
        }
    }
    Ok(samples)
}

/// An encoding that is being tried.
pub(super) struct Trial {
    encoding: &'static dyn Encoding,
    stages: Stages,
    /// How many times its size it counts for.
    handicap: f64,
    /// The size of the samples that it has encoded.
    size: usize,
}

impl Trial {
    pub(super) fn new(encoding: &'static dyn Encoding, target: &Target, handicap: f64) -> Self {
        Self {
            encoding,
            stages: encoding.stages(target),
            handicap,
            size: 0,
        }
    }

    fn cost(&self) -> f64 {
        self.handicap * self.size as f64
    }
}

/// Returns the encoding that costs least on the samples. Of equals, that is the first.
pub(super) fn run(
    mut trials: Vec<Trial>,
    samples: &[Sample],
    array: &ArrayWriter,
    request: &ArrayRequest,
) -> Result<Option<&'static dyn Encoding>> {
    let mut encoder = ChunkEncoder::default();
    let mut encoded = Vec::new();
    for Sample { region, values } in samples {
        let format = array.chunk_format(region, request.field, request.fidelity);
        for trial in &mut trials {
            let format = ChunkFormat {
                stages: &trial.stages,
                ..format
            };
            encoded.clear();
            encoder.encode(
                format,
                &values.view(),
                &mut encoded,
                &mut Findings::default(),
            )?;
            trial.size += encoded.len();
        }
        drop_the_hopeless(&mut trials, values.bytes().len());
        if trials.len() == 1 {
            break;
        }
    }
    let best = trials
        .iter()
        .min_by(|left, right| left.cost().total_cmp(&right.cost()));
    Ok(best.map(|trial| trial.encoding))
}

/// Stops trying what is far behind, once the samples have held more than a few constants.
fn drop_the_hopeless(trials: &mut Vec<Trial>, sample_size: usize) {
    const FAR_BEHIND: f64 = 1.15;
    /// Samples that shrink more than so many times say little of the rest of the array.
    const TRIVIAL_RATIO: f64 = 16.0;
    let least_cost = trials.iter().map(Trial::cost).fold(f64::INFINITY, f64::min);
    if least_cost > sample_size as f64 / TRIVIAL_RATIO {
        trials.retain(|trial| trial.cost() <= FAR_BEHIND * least_cost);
    }
}
