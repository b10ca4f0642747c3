//! Turns a plan and the options into writers, and feeds them step by step.

use std::ops::Range;

use fieldpack_array::Order;
use fieldpack_model::{Context, Dataset, Error, Field, Result, bail, ensure, error, nearest_name};
use fieldpack_zarr::{
    ArrayWriter, Bound, Destination, Fidelity, Journal, Record, WriteOptions, write_metadata,
};

use super::{PackOptions, Packed, PackedVariable, chunks};
use crate::{
    Progress,
    form::{Item, Plan, Role, distributions_name},
};

/// A bound above this fraction of a variable's typical magnitude gets a warning.
const COARSE: f64 = 0.01;

pub(super) struct Job {
    pub dataset: Dataset,
    options: PackOptions,
    plan: Plan,
    left_out: Vec<String>,
}

/// An item that is being written.
#[derive(Default)]
pub(super) struct Writing {
    writers: Vec<ArrayWriter>,
    raw_bytes: u64,
    warning: Option<String>,
}

impl Job {
    pub(super) fn new(dataset: Dataset, options: PackOptions) -> Result<Self> {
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
        let is_named = |names: &[String], name: &str| names.iter().any(|own| own == name);
        let wanted = |name: &str| {
            (options.variables.is_empty() || is_named(&options.variables, name))
                && !is_named(&options.skip, name)
        };
        let unreadable: Vec<_> =
            dataset.unreadable.iter().filter(|entry| wanted(&entry.0)).collect();
        if let Some((_, cause)) = unreadable.first() {
            let skips: Vec<String> =
                unreadable.iter().map(|entry| format!("--skip {}", entry.0)).collect();
            let remedy = if stored.iter().any(|name| wanted(name)) {
                format!(": to pack the rest, add {}", skips.join(" "))
            } else {
                String::new()
            };
            return Err(Error::new(cause.kind(), format_args!("{cause}{remedy}")));
        }
        let mut named = options
            .variables
            .iter()
            .chain(&options.skip)
            .chain(options.bounds.iter().map(|entry| &entry.0));
        if let Some(name) = named.find(|&name| {
            !stored.contains(name) && dataset.unreadable.iter().all(|entry| entry.0 != *name)
        }) {
            return Err(nearest_name("stored variable", name, stored.iter().map(String::as_str))
                .about(&dataset.name));
        }
        let plan = Plan::of(&dataset, |name| wanted(name) && stored.iter().any(|own| own == name))?;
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

    /// Goes file by file, so that each is opened and indexed once. The first step always comes
    /// first, since it shapes the arrays. What the journal has is not done again.
    pub(super) fn write_steps(
        &self,
        steps: Range<usize>,
        destination: &dyn Destination,
        journal: &Journal,
        progress: Progress,
    ) -> Result<Vec<Writing>> {
        let first = self.dataset.step(0)?;
        let work = |item: &Item| {
            Ok((item.values)(&first)?.byte_size()
                * if self.bound(item) == Bound::Lossless { 1 } else { 2 })
        };
        let mut progress = crate::counting(
            self.plan.items.iter().map(work).sum::<Result<u64>>()? * steps.len() as u64,
            progress,
        );
        let mut states: Vec<Writing> = self.plan.items.iter().map(|_| Writing::default()).collect();
        for index in std::iter::once(0).chain(steps.filter(|&index| index > 0)) {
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
        Ok(states)
    }

    pub(super) fn write_all(
        &self,
        destination: &dyn Destination,
        journal: &Journal,
        progress: Progress,
    ) -> Result<Packed> {
        let states =
            self.write_steps(0..self.dataset.step_count(), destination, journal, progress)?;
        let (left_out, warnings) = (self.left_out.clone(), self.dataset.warnings.clone());
        let (mut packed, mut arrays) =
            (Packed { left_out, warnings, ..Packed::default() }, Vec::new());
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
        write_metadata(destination, self.plan.attrs.clone(), &self.plan.groups, &arrays)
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
