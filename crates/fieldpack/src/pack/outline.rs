//! What a pack is to do, as its options and its first step settle it.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::Path,
};

use fieldpack_array::Order;
use fieldpack_bound::Bound;
use fieldpack_dataset::Dataset;
use fieldpack_runtime::{Context, Error, Result, ensure, error, folder_of, nearest_name};
use fieldpack_zarr::SHARD_BYTES;
use serde::{Deserialize, Serialize};

use super::{PackOptions, chunks};
use crate::{
    form::{Item, Plan, Role, stored_names},
    limits,
};

/// A section's input is at most this, unless one step has more. That is what an interrupted run
/// loses, and what a store in S3 keeps in memory once it is compressed.
const SECTION_BYTES: u64 = 512 << 20;
const MOST_STEPS_IN_A_SECTION: usize = 1024;

/// All that another process needs to write some of the steps.
///
/// Steps come in *sections*. No shard reaches from one into the next, so each can be written alone.
#[derive(Serialize, Deserialize)]
pub(super) struct Outline {
    pub step_count: usize,
    pub is_series: bool,
    /// A power of two.
    pub section_length: usize,
    /// By how many bytes a step may be larger than the first.
    pub growth: u64,
    /// The variables and distributions to pack.
    pub names: Vec<String>,
    /// The bound of each item, by its key.
    pub bounds: BTreeMap<String, Bound>,
    /// The keys of the items whose bound is only a ceiling.
    pub ceilings: BTreeSet<String>,
}

impl Outline {
    /// Checks the call. `first` is the first step of `dataset`.
    pub(super) fn settle(
        dataset: &Dataset,
        first: &Dataset,
        output: &Path,
        options: &PackOptions,
    ) -> Result<(Self, Plan)> {
        for bound in options
            .bounds
            .iter()
            .map(|(_, bound)| *bound)
            .chain([options.bound])
        {
            options.write.check(bound.checked()?)?;
        }
        let has_empty_chunks = options
            .chunks
            .as_ref()
            .is_some_and(|shape| shape.contains(&0));
        ensure!(!has_empty_chunks, Usage, "a chunk cannot have length 0");
        let names = wanted_names(dataset, options)?;
        let timeline = dataset.series.as_ref().map(|series| series.timeline());
        let is_series = timeline.is_some();
        let ignores_case = has_names_that_differ_in_case(first) && ignores_case(output);
        let plan = Plan::of(first, timeline, &names, ignores_case);
        check_layout(&plan, first, options, is_series)?;

        let growth = dataset.series.as_ref().map_or(0, |series| series.growth());
        let step_count = dataset.step_count();
        let mut step_bytes = 0u64;
        for item in &plan.items {
            step_bytes = step_bytes.saturating_add((item.get)(first)?.stored_size());
        }
        limits::check_size(step_bytes.saturating_mul(step_count as u64)).about(&dataset.name)?;
        let mut section_length = 1;
        if step_count > 1 && !options.write.no_shards {
            section_length =
                longest_section(&plan, first, growth)?.min(step_count.next_power_of_two());
        }
        let bounds = plan
            .items
            .iter()
            .map(|item| (item.key(), bound_of(item, options)))
            .collect();
        let ceilings = ceilings(&plan, options);
        Ok((
            Self {
                step_count,
                is_series,
                section_length,
                growth,
                names,
                bounds,
                ceilings,
            },
            plan,
        ))
    }
}

fn has_names_that_differ_in_case(first: &Dataset) -> bool {
    let names = first
        .variables()
        .chain(first.groups.iter().map(|(name, _)| &**name));
    let mut spellings = HashMap::new();
    let mut parts = names.flat_map(|name| name.split('/'));
    parts.any(|part| *spellings.entry(part.to_lowercase()).or_insert(part) != part)
}

/// Whether the file system that `output` is in takes `t` and `T` for one name, as that of macOS does.
fn ignores_case(output: &Path) -> bool {
    let folder = folder_of(output);
    let Ok(probe) = tempfile::Builder::new()
        .prefix(".fieldpack-")
        .tempfile_in(folder)
    else {
        return false;
    };
    probe
        .path()
        .file_name()
        .is_some_and(|name| folder.join(name.to_ascii_uppercase()).exists())
}

/// As many steps as the smallest array needs to fill a shard, within the limits.
fn longest_section(plan: &Plan, first: &Dataset, growth: u64) -> Result<usize> {
    let mut step_bytes = growth;
    let mut smallest = u64::MAX;
    for item in plan.items.iter().filter(|item| item.is_timed) {
        let bytes = (item.get)(first)?.stored_size();
        step_bytes = step_bytes.saturating_add(bytes);
        smallest = smallest.min(bytes);
    }
    let to_fill_a_shard = SHARD_BYTES as u64 / smallest.max(1);
    let affordable = SECTION_BYTES / step_bytes.max(1);
    let steps = to_fill_a_shard.min(affordable) as usize;
    Ok(1 << steps.clamp(1, MOST_STEPS_IN_A_SECTION).ilog2())
}

/// The bound that was given for an item by its name.
fn own_bound(item: &Item, options: &PackOptions) -> Option<Bound> {
    let requested = options.bounds.iter().rfind(|(name, _)| *name == item.name);
    requested
        .map(|(_, bound)| *bound)
        .filter(|_| item.role != Role::Structure)
}

fn bound_of(item: &Item, options: &PackOptions) -> Bound {
    own_bound(item, options).unwrap_or(if item.is_data {
        options.bound
    } else {
        Bound::Lossless
    })
}

/// One amount seldom suits several variables, which have different units. So where several share
/// one that could erase their values, it is only a ceiling.
fn ceilings(plan: &Plan, options: &PackOptions) -> BTreeSet<String> {
    let shares_it = |item: &&Item| item.is_data && own_bound(item, options).is_none();
    let sharing: BTreeSet<String> = plan.items.iter().filter(shares_it).map(Item::key).collect();
    let could_erase = matches!(options.bound, Bound::Abs(_) | Bound::RelRange(_));
    if could_erase && sharing.len() > 1 {
        sharing
    } else {
        BTreeSet::new()
    }
}

/// Refuses names that the dataset lacks, and wanted variables that cannot be read.
fn wanted_names(dataset: &Dataset, options: &PackOptions) -> Result<Vec<String>> {
    let is_wanted = |name: &String| {
        (options.variables.is_empty() || options.variables.contains(name))
            && !options.skip.contains(name)
    };
    let stored = stored_names(dataset);
    let wanted: Vec<String> = stored
        .iter()
        .filter(|name| is_wanted(name))
        .cloned()
        .collect();

    let unreadable: Vec<_> = dataset
        .unreadable
        .iter()
        .filter(|(name, _)| is_wanted(name))
        .collect();
    if let Some((_, cause)) = unreadable.first() {
        if wanted.is_empty() {
            return Err(Error::clone(cause));
        }
        let skips: Vec<_> = unreadable
            .iter()
            .map(|(name, _)| format!("--skip {name}"))
            .collect();
        let skips = skips.join(" ");
        return Err(Error::new(
            cause.kind(),
            format_args!("{cause}: to pack the rest, add {skips}"),
        ));
    }

    let with_bounds = options.bounds.iter().map(|(name, _)| name);
    for name in options
        .variables
        .iter()
        .chain(&options.skip)
        .chain(with_bounds)
    {
        let is_unreadable = dataset.unreadable.iter().any(|(other, _)| other == name)
            || dataset
                .omissions
                .iter()
                .any(|omission| omission.name == *name);
        if !stored.contains(name) && !is_unreadable {
            let known = stored.iter().map(String::as_str);
            return Err(nearest_name("stored variable", name, known).about(&dataset.name));
        }
    }
    Ok(wanted)
}

/// Chunks and an order apply to the variables of their rank, and there must be one.
fn check_layout(plan: &Plan, first: &Dataset, options: &PackOptions, timed: bool) -> Result<()> {
    let laid_out = plan.items.iter().filter(|item| item.role.follows_layout());
    let fields = laid_out
        .map(|item| first.field(&item.name))
        .collect::<Result<Vec<_>>>()?;
    let Some(example) = fields.first() else {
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
    if let Some(shape) = &options.chunks
        && fields
            .iter()
            .all(|field| chunks::fit_shape(shape, field, timed).is_none())
    {
        return Err(misfit(format!("the chunk shape {shape:?}")));
    }
    let order = &options.write.order;
    if let Order::Axes(axes) = order {
        order.axes(axes.len())?;
        if fields
            .iter()
            .all(|field| chunks::fit_order(order, field, timed).is_none())
        {
            return Err(misfit(format!("the order {axes:?}")));
        }
    }
    Ok(())
}
