//! Estimates what a pack would make of a field, from some chunks of some of its steps.
//!
//! The plan, the chunks and the codec are chosen by the code that a real pack runs. So for a field
//! that fits in the sample, the estimate is what the pack gives.

use std::{
    collections::HashMap,
    ops::Range,
    sync::{Arc, Mutex},
};

use fieldpack_array::{Array, Region};
use fieldpack_bound::{Bound, ErrorStats, ErrorTally, Fidelity, Magnitudes, survey_components};
use fieldpack_dataset::{Dataset, Field, markers::Survey};
use fieldpack_runtime::{Result, error, lock, parallel};
use fieldpack_zarr::{ArrayWriter, Codec};

use super::{bounds, job::Job, kept_reads::keeping_reads, layout::JobArray, options::PackOptions};
use crate::{
    form::{ArrayPart, FieldKind, PlannedField},
    neighbours::{BeforeAndAfter, Lattice, LeafLattice},
    waves::Reading,
};

/// The values in the sample of an array, over all its sampled steps.
const SAMPLE_VALUES: usize = 1 << 20;
/// The fewest tiles in the sample of one step, however large or costly they are.
const MIN_TILES: usize = 4;
/// A source in large chunks gives fewer tiles, so that about this much of it is decoded at most.
const MAX_DECODED_BYTES: usize = 512 << 20;
/// A larger field is never loaded whole.
const MAX_LOADED_BYTES: u64 = 64 << 20;

/// A dataset whose pack has been planned for each of some codecs.
pub(crate) struct Estimator {
    /// One for each codec. They have the same plan.
    jobs: Vec<Job>,
    /// The first, the middle and the last.
    steps: Vec<Arc<Dataset>>,
}

/// What a field would come to in all steps.
pub(crate) struct Estimate {
    pub stored_bytes: u64,
    pub stats: ErrorStats,
}

/// Some steps of one planned field. What is read of them stays in memory.
pub(crate) struct FieldSample<'a> {
    estimator: &'a Estimator,
    /// The field's index in the plan.
    index: usize,
    steps: Vec<StepSample<'a>>,
}

struct StepSample<'a> {
    step: &'a Dataset,
    field: Field,
    /// The values of each of the field's arrays.
    arrays: Vec<Field>,
    /// The survey of each component, and the magnitudes, of the sampled floats.
    surveys: Vec<Survey>,
    magnitudes: Magnitudes,
    /// It has the markers that those surveys found, and is lossless until then.
    surveyed: Fidelity,
    /// By the ranges of their tiles.
    leaf_lattices: Mutex<HashMap<Vec<Range<usize>>, Arc<LeafLattice>>>,
}

impl Estimator {
    /// Refuses the `options` that a pack would. Their codec is always among those estimated.
    pub(crate) fn new(
        dataset: &Dataset,
        options: &PackOptions,
        other_codecs: &[Codec],
    ) -> Result<Self> {
        let job = Job::without_output(dataset, options)?;
        let last = dataset.step_count().saturating_sub(1);
        let mut indices = vec![0, last / 2, last];
        indices.dedup();
        let steps = parallel::map(indices.into_iter(), |index| job.step(index))?;

        let mut jobs = vec![job];
        for &codec in other_codecs {
            let mut options = options.clone();
            options.write.codec = codec;
            jobs.push(Job::without_output(dataset, &options)?);
        }
        Ok(Self { jobs, steps })
    }

    /// All that the store would have.
    pub(crate) fn fields(&self) -> &[PlannedField] {
        &self.jobs[0].plan.fields
    }

    /// The steps from which samples are taken.
    pub(crate) fn steps(&self) -> &[Arc<Dataset>] {
        &self.steps
    }

    /// Begins a sample of the field that has `index` among [`Self::fields`].
    pub(crate) fn sample(&self, index: usize) -> Result<FieldSample<'_>> {
        let job = &self.jobs[0];
        let planned = &self.fields()[index];
        let step_count = if job.is_per_step(planned) {
            self.steps.len()
        } else {
            1
        };
        let mut steps = Vec::new();
        for step in &self.steps[..step_count] {
            let field = ready_for_sampling(job.field_in(planned, step)?)?;
            let mut arrays = Vec::new();
            for array in JobArray::all_of(job, planned) {
                arrays.push(keeping_reads(&array.values(&field)?));
            }
            steps.push(StepSample {
                step,
                surveys: vec![Survey::default(); field.components()],
                magnitudes: Magnitudes::default(),
                surveyed: Fidelity::default(),
                leaf_lattices: Mutex::default(),
                field,
                arrays,
            });
        }
        let mut sample = FieldSample {
            estimator: self,
            index,
            steps,
        };
        if sample.can_take_a_bound() {
            sample.survey()?;
        }
        Ok(sample)
    }

    fn job(&self, codec: Codec) -> Result<&Job> {
        let job = self
            .jobs
            .iter()
            .find(|job| job.options.write.codec == codec);
        job.ok_or_else(|| error!(Usage, "no pack was planned for the codec {}", codec.name()))
    }
}

/// Loads a small field if a pack would, since that bears on the chunks that it gets.
fn ready_for_sampling(field: Field) -> Result<Field> {
    let is_small = field.stored_size() <= MAX_LOADED_BYTES;
    if is_small && Reading::for_two_passes(&field) == Reading::Loaded {
        field.loaded()
    } else {
        Ok(field.keeping_huge_granules())
    }
}

impl FieldSample<'_> {
    fn planned(&self) -> &PlannedField {
        &self.estimator.fields()[self.index]
    }

    /// Whether a bound for all variables would change its values.
    pub(crate) fn can_take_a_bound(&self) -> bool {
        self.planned().takes_shared_bound && !self.steps[0].field.is_categorical()
    }

    /// About the size of its values in all steps.
    pub(crate) fn raw_bytes(&self) -> u64 {
        let sampled: u64 = self.steps.iter().map(|step| step.field.stored_size()).sum();
        (sampled as f64 * self.step_weight()) as u64
    }

    /// The magnitude below which this `fraction` of the values lie, in the step where that is
    /// least. Zeros do not count.
    pub(crate) fn magnitude(&self, fraction: f64) -> Option<f64> {
        let of_steps = self
            .steps
            .iter()
            .filter_map(|step| step.magnitudes.quantile(fraction));
        of_steps.reduce(f64::min)
    }

    pub(crate) fn has_negatives(&self) -> bool {
        self.steps.iter().any(|step| step.surveyed.has_negatives())
    }

    /// The threshold below which the simulation drops values, if these are distributions that
    /// have one.
    pub(crate) fn sparsity_threshold(&self) -> Result<Option<f64>> {
        let Some(population) = self.planned().population() else {
            return Ok(None);
        };
        let mut thresholds = Vec::new();
        for step in &self.steps {
            thresholds.extend(bounds::lowest_sparsity_threshold(step.step, population)?);
        }
        Ok(thresholds.into_iter().reduce(f64::min))
    }

    /// How many steps each sampled step stands for.
    fn step_weight(&self) -> f64 {
        if !self.estimator.jobs[0].is_per_step(self.planned()) {
            return 1.0;
        }
        self.estimator.jobs[0].dataset.step_count() as f64 / self.steps.len() as f64
    }

    /// Finds the range, the markers and the magnitudes of each step's sample.
    fn survey(&mut self) -> Result<()> {
        let job = &self.estimator.jobs[0];
        let writers = self.writers(job, &Fidelity::default())?;
        let step_count = self.steps.len();
        for step in &mut self.steps {
            // Any lossy bound has the same ordinary values.
            step.surveyed = Fidelity::new(&step.field, Bound::Abs(0.0), &job.options.fill_values);
            let mut tiles = Vec::new();
            for (writer, values) in writers.iter().zip(&step.arrays) {
                tiles.extend(
                    sample_tiles(writer, values, step_count)
                        .into_iter()
                        .map(|tile| (values, tile)),
                );
            }
            let declared = &step.surveyed.ordinary;
            let surveys = parallel::map(tiles.iter(), |(values, tile)| {
                survey_components(values, tile, declared, &mut Array::default())
            })?;
            for of_tile in surveys {
                for (survey, found) in step.surveys.iter_mut().zip(of_tile) {
                    survey.merge(&found);
                }
            }
            step.surveyed.apply_surveys(&step.surveys);
            for (values, tile) in tiles {
                step.magnitudes
                    .count(&values.read(&tile)?, &step.surveyed.ordinary);
            }
        }
        Ok(())
    }

    /// The writer of each array, as the first step decides it under `fidelity`.
    fn writers(&self, job: &Job, fidelity: &Fidelity) -> Result<Vec<ArrayWriter>> {
        let mut writers = Vec::new();
        for (array, values) in JobArray::all_of(job, self.planned()).zip(&self.steps[0].arrays) {
            writers.push(array.writer(array.choose_layout(values, fidelity)?, values)?);
        }
        Ok(writers)
    }

    /// `bound` as a pack would apply it to `step`, going by the survey of the sample.
    fn fidelity(&self, job: &Job, step: &StepSample, bound: Bound) -> Result<Fidelity> {
        let mut fidelity = Fidelity::new(&step.field, bound, &job.options.fill_values);
        if job.needs_first_pass(&fidelity) || self.planned().kind == FieldKind::RefinedVariable {
            fidelity.apply_surveys(&step.surveys);
            bounds::keep_tails(&mut fidelity, self.planned(), step.step)?;
        }
        Ok(fidelity)
    }

    /// What it would come to with this `bound` of its own. Refuses what `codec` would.
    pub(crate) fn estimate(&self, bound: Bound, codec: Codec) -> Result<Estimate> {
        let job = self.estimator.job(codec)?;
        job.options.write.check(bound)?;
        let writers = self.writers(job, &self.fidelity(job, &self.steps[0], bound)?)?;
        let mut stored_bytes = 0.0;
        let mut tally = ErrorTally::default();
        for step in &self.steps {
            let fidelity = self.fidelity(job, step, bound)?;
            for (array, (writer, values)) in writers.iter().zip(&step.arrays).enumerate() {
                let tiles = sample_tiles(writer, values, self.steps.len());
                let sampled_values: usize = tiles.iter().map(Region::len).sum();
                let weight = Region::whole(values.shape()).len() as f64 / sampled_values as f64;
                let outcomes = parallel::map(tiles.iter(), |tile| {
                    let trip = writer.round_trip(tile, values, &fidelity)?;
                    let errors = if fidelity.is_lossless() {
                        ErrorTally::default()
                    } else {
                        self.tally(step, array, tile, &trip.decoded)?
                    };
                    Ok((trip.stored_bytes, errors))
                })?;
                for (bytes, errors) in outcomes {
                    stored_bytes += weight * bytes as f64;
                    tally.merge_sample(&errors, weight);
                }
            }
        }
        Ok(Estimate {
            stored_bytes: (stored_bytes * self.step_weight()) as u64,
            stats: tally.stats(),
        })
    }

    /// Tallies the errors of a `tile` of the field's array that has the index `array`.
    fn tally(
        &self,
        step: &StepSample,
        array: usize,
        tile: &Region,
        decoded: &Array,
    ) -> Result<ErrorTally> {
        let planned = self.planned();
        let originals = step.arrays[array].read(tile)?;
        let both = BeforeAndAfter {
            originals: originals.view(),
            decoded: decoded.view(),
            ordinary: &step.surveyed.ordinary,
        };
        let part = planned.arrays[array].part;
        if part == ArrayPart::Whole {
            return Lattice::of(&step.field, planned.kind).tally(&both, &tile.shape);
        }

        step.leaf_lattice(part, tile)?.tally(&both)
    }
}

impl StepSample<'_> {
    /// The leaves in a `tile` of one `part` of a refined variable. They are found once, since that
    /// takes longer than a trial.
    fn leaf_lattice(&self, part: ArrayPart, tile: &Region) -> Result<Arc<LeafLattice>> {
        // The tiles of the two parts differ in their rank.
        let key = tile.ranges().collect();
        if let Some(lattice) = lock(&self.leaf_lattices).get(&key) {
            return Ok(lattice.clone());
        }
        let mesh = self.field.refined_mesh()?;
        let mut ids = Vec::new();
        if part == ArrayPart::FinerLeaves {
            ids.resize(tile.shape[0], 0);
            mesh.index()?.ids_at(tile.start[0], &mut ids);
        } else {
            let cells: Region = tile.ranges().take(3).collect();
            for cell in cells.indices() {
                ids.push(mesh.levels.id(0, [cell[0], cell[1], cell[2]]));
            }
            // The means in an overview are no values of the variable.
            ids = mesh.index()?.bricks().find(&ids, 1);
        }
        let lattice = Arc::new(LeafLattice::of(&mesh.levels, &ids, ids.len())?);
        lock(&self.leaf_lattices).insert(key, lattice.clone());
        Ok(lattice)
    }
}

/// Tiles from all over `values`, which are one of so many sampled steps of the array of `writer`.
/// A *tile* has one chunk of each component.
fn sample_tiles(writer: &ArrayWriter, values: &Field, step_count: usize) -> Vec<Region> {
    let whole = Region::whole(values.shape());
    let mut tile_shape = writer.chunk_shape_in_step().to_vec();
    if let Some(axis) = values.component_axis() {
        tile_shape[axis] = tile_shape[axis].max(values.components());
    }
    let wanted_values = SAMPLE_VALUES / step_count;
    if whole.len() <= wanted_values {
        return whole.tiles(&tile_shape).collect();
    }

    let granule = values.tiling().granule;
    let touched = granule
        .iter()
        .zip(&tile_shape)
        .map(|(granule, &side)| granule.next_multiple_of(side));
    let decoded_bytes = touched.fold(values.data_type().size(), usize::saturating_mul);
    let affordable = MAX_DECODED_BYTES / step_count / decoded_bytes;
    let wanted = wanted_values / tile_shape.iter().product::<usize>();
    let mut tiles = whole.spread_tiles(&tile_shape, wanted.min(affordable).max(MIN_TILES));
    tiles.sort_by(|left, right| left.start.cmp(&right.start));
    tiles.dedup();
    tiles
}
