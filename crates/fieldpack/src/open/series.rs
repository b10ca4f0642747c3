//! Several inputs as one dataset with a time axis.

mod agreement;
mod order;

use std::{collections::HashMap, path::PathBuf};

use fieldpack_dataset::{Dataset, Field, Mesh, Omission, Record, Series, SourceFile};
use fieldpack_runtime::{Error, Result, Stamp, ensure, error, parallel, size_on_disk};

pub(crate) use self::order::NumberedName;
use self::{agreement::Variants, order::Clock};
use super::{OpenOptions, open_one};

/// What a first look at the files shows. The lists for each file are in the order that was given.
#[derive(Default)]
struct Overview {
    clocks: Vec<Vec<Clock>>,
    sources: Vec<Vec<SourceFile>>,
    variants: Variants,
    /// For each variable that has lost something already, what holds for all its steps.
    losses: HashMap<String, Record>,
    unreadable: indexmap::IndexMap<String, Error>,
    omissions: Vec<Omission>,
}

impl Overview {
    fn add(&mut self, first: &Dataset, step: Dataset, clocks: Vec<Clock>) -> Result<()> {
        check_alike(first, &step)?;
        self.clocks.push(clocks);
        self.variants.add(&step);
        for field in &step.fields {
            if let Some(record) = field
                .meaning
                .record
                .as_ref()
                .filter(|record| !record.is_lossless())
            {
                let widen = |all: &mut Record| *all = all.clone().or(record);
                self.losses
                    .entry(field.name.clone())
                    .and_modify(widen)
                    .or_insert(record.clone());
            }
        }
        let differences = mismatches(first, &step).chain(mismatches(&step, first));
        self.add_unreadable(step.unreadable.clone().into_iter().chain(differences));
        for omission in step.omissions {
            if self
                .omissions
                .iter()
                .all(|known| known.name != omission.name)
            {
                self.omissions.push(omission);
            }
        }
        self.sources.push(step.sources);
        Ok(())
    }

    fn add_unreadable(&mut self, entries: impl Iterator<Item = (String, Error)>) {
        for (name, cause) in entries {
            self.unreadable.entry(name).or_insert(cause);
        }
    }
}

/// Opens each input once for its time and its list of variables, and again only when it is read.
pub(super) fn open(paths: Vec<PathBuf>, options: &OpenOptions) -> Result<Dataset> {
    let stamps: Vec<Stamp> = paths.iter().map(|path| Stamp::of(path)).collect();
    let first = open_one(&paths[0], options)?;
    let mut overview = Overview::default();
    let look = |path: &PathBuf| {
        let step = open_one(path, options)?;
        Ok((order::clocks(&step)?, step))
    };
    parallel::pipeline(paths.iter(), look, |(clocks, step)| {
        overview.add(&first, step, clocks)
    })?;
    let agreement = overview.variants.settle();
    overview.add_unreadable(agreement.conflicts.iter().cloned());
    let order = order::order(&paths, &overview.clocks, &agreement)?;

    let inputs: Vec<PathBuf> = order
        .places
        .iter()
        .map(|&place| paths[place].clone())
        .collect();
    let stamps: Vec<Stamp> = order.places.iter().map(|&place| stamps[place]).collect();
    let sizes: Vec<u64> = inputs
        .iter()
        .map(|input| size_on_disk(input).unwrap_or(0))
        .collect();
    let growth = sizes.iter().max().map_or(0, |largest| largest - sizes[0]);
    let reopen = {
        let inputs = inputs.clone();
        let options = options.clone();
        let agreement = agreement.clone();
        move |step: usize| {
            let opened = open_one(&inputs[step], &options)?;
            stamps[step].expect(&inputs[step])?;
            agreement.apply(opened)
        }
    };

    let name = format!("{} and {} more", inputs[0].display(), inputs.len() - 1);
    let mut dataset = Dataset::of_series(name, Series::new(order.timeline, growth, reopen))?;
    dataset.fields.retain(|field| {
        overview
            .unreadable
            .iter()
            .all(|(name, _)| *name != field.name)
    });
    for field in &mut dataset.fields {
        field.meaning.record = overview.losses.remove(&field.name);
    }
    dataset.mark_fields_as_from(&inputs);
    dataset.inputs = inputs;
    dataset.inputs_stand_alone = agreement.changes_nothing() && order.warning.is_none();
    dataset.sources = order
        .places
        .iter()
        .flat_map(|&place| overview.sources[place].clone())
        .collect();
    dataset.unreadable = overview.unreadable;
    dataset.omissions = overview.omissions;
    dataset
        .warnings
        .extend(agreement.warnings.into_iter().chain(order.warning));
    Ok(dataset)
}

fn check_alike(first: &Dataset, step: &Dataset) -> Result<()> {
    let has_time_axis = step.series.is_some()
        || step
            .fields
            .iter()
            .any(|field| field.dims().iter().any(|dim| dim == "time"));
    ensure!(
        !has_time_axis,
        Unsupported,
        "{}: it has a time axis of its own, so it cannot be one step of a series",
        step.name
    );
    let meshes = |dataset: &Dataset| -> Vec<_> {
        let outline = |mesh: &Mesh| match mesh {
            Mesh::Uniform(grid) => (Some(*grid), 0),
            Mesh::Refined(mesh) => (Some(mesh.levels.base), mesh.levels.deepest),
            Mesh::Triangles { nodes, .. } => (None, nodes.shape()[0]),
        };
        dataset
            .meshes
            .iter()
            .map(|(name, mesh)| (name.clone(), outline(mesh)))
            .collect()
    };
    let populations = |dataset: &Dataset| -> Vec<_> {
        dataset
            .populations
            .iter()
            .map(|own| (own.name.clone(), own.mesh, own.data_type))
            .collect()
    };
    for (what, same) in [
        ("meshes", meshes(first) == meshes(step)),
        ("populations", populations(first) == populations(step)),
    ] {
        ensure!(
            same,
            Damaged,
            "{}: its {what} differ from those of {}, so the two are not one series",
            step.name,
            first.name
        );
    }
    Ok(())
}

/// The variables of `own` that `other` lacks, or has in another form.
fn mismatches<'a>(
    own: &'a Dataset,
    other: &'a Dataset,
) -> impl Iterator<Item = (String, Error)> + 'a {
    let form = |field: &Field| format!("{} {:?}", field.data_type(), field.shape());
    own.fields.iter().filter_map(move |field| {
        let (name, twin) = (
            &field.name,
            other.fields.iter().find(|twin| twin.name == field.name),
        );
        let cause = match twin {
            Some(twin)
                if (twin.data_type(), twin.shape()) == (field.data_type(), field.shape()) =>
            {
                return None;
            }
            Some(twin) => error!(
                Damaged,
                "{}: {name} is {}, but {} in {}",
                other.name,
                form(twin),
                form(field),
                own.name
            ),
            None => error!(
                Damaged,
                "{}: it lacks {name}, which {} has", other.name, own.name
            ),
        };
        Some((name.clone(), cause))
    })
}
