//! From any dataset to a store.

mod chunks;

use std::{path::Path, time::SystemTime};

use fieldpack_array::Order;
use fieldpack_model::{
    Context, Dataset, Error, ErrorKind, Field, Result, bail, ensure, error, nearest_name,
};
use fieldpack_zarr::{
    ArrayWriter, Bound, Destination, Fidelity, Journal, Record, Staging, WriteOptions,
    write_metadata,
};

use crate::{
    Progress,
    form::{Item, Plan, Role, distributions_name},
};

/// A bound above this fraction of a variable's typical magnitude gets a warning.
const COARSE: f64 = 0.01;

/// What to pack, and how. The default is everything, without loss.
#[derive(Clone, Debug, Default)]
pub struct PackOptions {
    /// The bound of every variable that has none of its own.
    pub bound: Bound,
    /// Variables' own bounds. A population's distributions are called `vdf/NAME`.
    pub bounds: Vec<(String, Bound)>,
    /// The variables to pack. Empty means all.
    pub variables: Vec<String>,
    /// Values that mark missing data, besides those that the source declares.
    pub fill_values: Vec<f64>,
    /// The shape of a chunk, for the variables of its rank.
    pub chunks: Option<Vec<usize>>,
    /// The codec and the layout within a chunk.
    pub write: WriteOptions,
    /// Replaces a Zarr store at the output, once the new one is whole.
    pub overwrite: bool,
    /// Goes on with an interrupted run that had the same inputs and options.
    pub resume: bool,
}

/// What [`pack`] did.
#[derive(Clone, Debug, Default)]
pub struct Packed {
    /// Each variable, and each population's distributions.
    pub variables: Vec<PackedVariable>,
    /// The size of all chunks, with those of meshes and indexes.
    pub stored_bytes: u64,
    /// What was not asked for.
    pub left_out: Vec<String>,
    /// Bounds that look too coarse, and bounds that add to earlier ones.
    pub warnings: Vec<String>,
}

/// One variable of a store.
#[derive(Clone, Debug)]
pub struct PackedVariable {
    /// Its name.
    pub name: String,
    /// The size of its values without compression.
    pub raw_bytes: u64,
    /// The codecs that its arrays got.
    pub codecs: Vec<&'static str>,
    /// Its bound, largest error and size.
    pub record: Record,
}

/// Stores `dataset` at `output`, which appears only when it is whole.
///
/// Values stream through in pieces of about a megabyte. A lossy variable is read twice: first for
/// its range and markers, and then to be encoded and checked.
pub fn pack(
    dataset: &Dataset,
    output: impl AsRef<Path>,
    options: &PackOptions,
    progress: Progress,
) -> Result<Packed> {
    let output = output.as_ref();
    let mut job = Job::new(dataset, options)?;
    ensure!(
        !options.resume || !dataset.inputs.is_empty(),
        Usage,
        "only a pack of files can be resumed"
    );
    let staging = Staging::begin(output, &dataset.inputs, options.overwrite, options.resume)?;
    check_same_run(dataset, options, &staging.journal).about(output.display())?;
    let mut finish = || {
        let packed = job.run(&staging, &staging.journal, progress)?;
        if staging.journal.is_resumed() {
            // What an interrupted run wrote may never have reached the disk.
            let checked = crate::verify(staging.store_path(), None, &mut crate::silent);
            checked
                .or_damaged("the interrupted run left damage, so pack again without --resume")?;
        }
        staging.commit().map(|()| packed)
    };
    finish().map_err(|cause| {
        let can_go_on = matches!(cause.kind(), ErrorKind::Io | ErrorKind::Interrupted)
            && !dataset.inputs.is_empty();
        if can_go_on && staging.journal.has_shards() {
            return Error::new(cause.kind(), format_args!("{cause}: --resume goes on from here"));
        }
        _ = staging.discard();
        cause
    })
}

fn check_same_run(dataset: &Dataset, options: &PackOptions, journal: &Journal) -> Result<()> {
    let stamp = |path: &Path| {
        let file = ["zarr.json", ".zgroup", ".zarray"]
            .map(|name| path.join(name))
            .into_iter()
            .find(|file| file.exists());
        let status = file.as_deref().unwrap_or(path).metadata().ok();
        let stamp: Option<(u64, Option<SystemTime>)> =
            status.map(|status| (status.len(), status.modified().ok()));
        format!(
            "{:?} {stamp:?}",
            path.canonicalize().as_deref().unwrap_or(path).as_os_str().to_string_lossy()
        )
    };
    let inputs = dataset.inputs.iter().map(|path| stamp(path)).collect::<Vec<_>>().join(", ");
    let options = PackOptions { overwrite: false, resume: false, ..options.clone() };
    let options = format!("{} {options:?} {}", env!("CARGO_PKG_VERSION"), dataset.reading);
    for (what, now) in [("inputs", inputs), ("options", options)] {
        let then: String = journal.once(what, || Ok(now.clone()))?;
        ensure!(
            then == now,
            Exists,
            "the {what} have changed since the interrupted run: pack without --resume to start again"
        );
    }
    Ok(())
}

struct Job<'a> {
    dataset: &'a Dataset,
    options: &'a PackOptions,
    plan: Plan,
    left_out: Vec<String>,
}

/// An item that is being written.
#[derive(Default)]
struct Writing {
    writers: Vec<ArrayWriter>,
    raw_bytes: u64,
    warning: Option<String>,
}

impl<'a> Job<'a> {
    fn new(dataset: &'a Dataset, options: &'a PackOptions) -> Result<Self> {
        for bound in options.bounds.iter().map(|entry| entry.1).chain([options.bound]) {
            options.write.check(bound.checked()?)?;
        }
        ensure!(
            options.chunks.iter().flatten().all(|&length| length > 0),
            Usage,
            "a chunk cannot have length 0"
        );
        let populations =
            dataset.populations.iter().map(|population| distributions_name(&population.name));
        let stored: Vec<String> =
            dataset.variables().map(String::from).chain(populations).collect();
        let wanted = |name: &str| {
            options.variables.is_empty() || options.variables.iter().any(|own| own == name)
        };
        if let Some((name, cause)) = dataset.unreadable.iter().find(|entry| wanted(&entry.0)) {
            let others_exist = options.variables.is_empty() && !stored.is_empty();
            let remedy = if others_exist {
                format!(": name the other variables with --var to leave {name} out")
            } else {
                String::new()
            };
            return Err(Error::new(cause.kind(), format_args!("{cause}{remedy}")));
        }
        if let Some(name) = options
            .variables
            .iter()
            .chain(options.bounds.iter().map(|entry| &entry.0))
            .find(|name| !stored.contains(name))
        {
            return Err(nearest_name("stored variable", name, stored.iter().map(String::as_str))
                .about(&dataset.name));
        }
        let plan = Plan::of(dataset, |name| wanted(name) && stored.iter().any(|own| own == name))?;
        let all = stored.iter().chain(dataset.unreadable.iter().map(|entry| &entry.0));
        let left_out =
            all.filter(|&name| plan.items.iter().all(|item| item.name != *name)).cloned().collect();
        let job = Self { dataset, options, plan, left_out };
        job.check_layout()?;
        Ok(job)
    }

    /// Chunks and an order apply to the variables of their rank, and there must be one.
    fn check_layout(&self) -> Result<()> {
        let (first, timed) = (self.dataset.step(0)?, self.dataset.series.is_some());
        let laid_out = self.plan.items.iter().filter(|item| follows_layout(item.role));
        let fields = laid_out.map(|item| first.field(&item.name)).collect::<Result<Vec<_>>>()?;
        let (Some(example), order) = (fields.first(), &self.options.write.order) else {
            return Ok(());
        };
        let misfit = |what: String| {
            error!(
                Usage,
                "{what} suits no variable: {} has shape {:?}",
                example.name,
                example.shape()
            )
        };
        if let Some(shape) = &self.options.chunks
            && fields.iter().all(|field| chunks::fit_shape(shape, field, timed).is_none())
        {
            return Err(misfit(format!("the chunk shape {shape:?}")));
        }
        if let Order::Axes(axes) = order {
            order.axes(axes.len())?;
            fields
                .iter()
                .find_map(|field| chunks::fit_order(order, field, timed))
                .ok_or_else(|| misfit(format!("the order {axes:?}")))?;
        }
        Ok(())
    }

    fn bound(&self, item: &Item) -> Bound {
        let own =
            self.options.bounds.iter().rfind(|entry| entry.0 == item.name).map(|entry| entry.1);
        own.unwrap_or(if matches!(item.role, Role::Coordinate | Role::Structure) {
            Bound::Lossless
        } else {
            self.options.bound
        })
    }

    fn fidelity(
        &self,
        item: &Item,
        step: &Dataset,
        values: &Field,
        progress: &mut dyn FnMut(u64) -> Result<()>,
    ) -> Result<Fidelity> {
        let mut fidelity =
            Fidelity::of(values, self.bound(item), &self.options.fill_values, progress)?;
        // The range is set by the peak, so a bound from it would wipe out the tails.
        if item.role == Role::Distributions && matches!(fidelity.bound, Bound::RelRange(_)) {
            let threshold = sparsity_threshold(step, item.name.trim_start_matches("vdf/"))?;
            fidelity.absolute.iter_mut().for_each(|bound| *bound = bound.min(threshold));
        }
        Ok(fidelity)
    }

    fn writer(
        &self,
        item: &Item,
        path: &str,
        source: (&Field, &Fidelity),
        journal: &Journal,
    ) -> Result<ArrayWriter> {
        let (field, timed) = (source.0, item.timed && self.dataset.series.is_some());
        let mut shape = field.shape().to_vec();
        item.rows.iter().for_each(|&rows| shape[0] = rows);
        let mut options =
            WriteOptions { order: Order::C, sub_byte: None, ..self.options.write.clone() };
        let mut chunk = chunks::default_shape(field, &shape, item.role);
        if follows_layout(item.role) {
            chunk = self
                .options
                .chunks
                .as_ref()
                .and_then(|given| chunks::fit_shape(given, field, timed))
                .unwrap_or(chunk);
            options.order =
                chunks::fit_order(&self.options.write.order, field, timed).unwrap_or_default();
            options.sub_byte = self.options.write.sub_byte;
        }
        if timed {
            shape.insert(0, self.dataset.step_count());
            chunk.insert(0, 1);
        }
        ArrayWriter::new(path, &shape, &chunk, source, &options, journal)
    }

    /// Declares the first fill value that was given, so that xarray masks it.
    fn with_fill(&self, item: &Item, mut field: Field) -> Field {
        if let (Role::Variable, true, Some(&fill)) =
            (item.role, field.data_type().is_float(), self.options.fill_values.first())
        {
            let fill = fieldpack_model::number(field.data_type().nearest_float(fill));
            field.attrs.entry("_FillValue").or_insert(fill);
        }
        field
    }

    /// Goes file by file, so that each is opened and indexed once.
    fn run(
        &mut self,
        destination: &dyn Destination,
        journal: &Journal,
        progress: Progress,
    ) -> Result<Packed> {
        let (first, steps) = (self.dataset.step(0)?, self.dataset.step_count());
        let work = |item: &Item| {
            Ok((item.values)(&first)?.byte_size()
                * if self.bound(item) == Bound::Lossless { 1 } else { 2 })
        };
        let mut progress = crate::counting(
            self.plan.items.iter().map(work).sum::<Result<u64>>()? * steps as u64,
            progress,
        );
        let mut states: Vec<Writing> = self.plan.items.iter().map(|_| Writing::default()).collect();
        for index in 0..steps {
            let step = self.dataset.step(index)?;
            for (item, state) in
                self.plan.items.iter().zip(&mut states).filter(|(item, _)| item.timed || index == 0)
            {
                let values = (item.values)(&step)?;
                let mut survey = || self.fidelity(item, &step, &values, &mut progress);
                let is_lossless = self.bound(item) == Bound::Lossless;
                let fidelity = if is_lossless {
                    survey()
                } else {
                    journal.once(&format!("survey {index} {}", item.name), survey)
                }?;
                state.raw_bytes += values.byte_size();
                state.warning =
                    state.warning.take().or_else(|| coarseness_warning(&item.name, &fidelity));
                for (place, (path, get)) in item.arrays.iter().enumerate() {
                    let field = self.with_fill(item, get(&step)?);
                    if index == 0 {
                        state.writers.push(
                            self.writer(item, path, (&field, &fidelity), journal)
                                .about(&item.name)?,
                        );
                    }
                    let at = self.dataset.series.as_ref().filter(|_| item.timed).map(|_| index);
                    state.writers[place].write(
                        at,
                        (&field, &fidelity),
                        (destination, journal),
                        &mut progress,
                    )?;
                }
            }
        }

        let (mut packed, mut arrays) =
            (Packed { left_out: self.left_out.clone(), ..Packed::default() }, Vec::new());
        for (item, Writing { writers, raw_bytes, warning }) in self.plan.items.iter().zip(states) {
            let mut codecs: Vec<_> = writers.iter().map(|writer| writer.codec().name()).collect();
            codecs.sort_unstable();
            codecs.dedup();
            let mut records = Vec::new();
            for writer in writers {
                let (path, metadata, record) = writer.finish()?;
                arrays.push((path, metadata));
                records.push(record);
            }
            let Some(record) = records.into_iter().reduce(|all, level| all.with(&level)) else {
                bail!(Damaged, "{} has no arrays", item.name)
            };
            packed.stored_bytes += record.stored_bytes;
            packed
                .warnings
                .extend(warning.into_iter().chain(repacking_warning(&item.name, &record)));
            if item.role != Role::Structure {
                packed.variables.push(PackedVariable {
                    name: item.name.clone(),
                    raw_bytes,
                    codecs,
                    record,
                });
            }
        }
        write_metadata(destination, first.attrs.clone(), &self.plan.groups, &arrays)
            .map(|()| packed)
    }
}

fn follows_layout(role: Role) -> bool {
    matches!(role, Role::Variable | Role::Refined)
}

/// The lowest threshold that is in force anywhere.
fn sparsity_threshold(step: &Dataset, population: &str) -> Result<f64> {
    const VLASIATOR_DEFAULT: f64 = 1e-15;
    let configured = step.population(Some(population))?.property("sparsity_threshold");
    let effective = step.field(&format!("{population}/vg_effectivesparsitythreshold")).ok();
    let effective = effective
        .map(|field| field.leaves()?.read_all())
        .transpose()?
        .map(|values| values.to_f64());
    let known =
        effective.into_iter().flatten().chain(configured).filter(|&threshold| threshold > 0.0);
    Ok(known.reduce(f64::min).unwrap_or(VLASIATOR_DEFAULT))
}

fn coarseness_warning(name: &str, fidelity: &Fidelity) -> Option<String> {
    let typical = fidelity.typical?;
    let (bound, remedy) = match fidelity.bound {
        Bound::RelValue(fraction) => (fraction * typical, ""),
        _ => (fidelity.largest_absolute()?, ": --rel-value keeps small values"),
    };
    let percent = 100.0 * bound / typical;
    (bound > COARSE * typical).then(|| format!("{name}: the bound {bound:.2e} is {percent:.1}% of its typical magnitude {typical:.2e}{remedy}"))
}

fn repacking_warning(name: &str, record: &Record) -> Option<String> {
    let (earlier, (abs, rel)) = (record.source_bound.as_ref()?, record.limits());
    let relative = if rel > 0.0 { format!(" + {rel:.3e} × |value|") } else { String::new() };
    Some(format!(
        "{name}: its source was already lossy ({earlier}), so the bounds add up to {abs:.3e}{relative}"
    ))
}
