//! A first look at every input of a series, which checks that they belong together.

use std::{collections::HashMap, path::PathBuf};

use fieldpack_dataset::{Dataset, Field, Mesh, Omission, Population, Record, SourceFile};
use fieldpack_runtime::{Error, Result, ensure, error, parallel};
use indexmap::IndexMap;

use super::{agreement::Variants, clock::Clock};
use crate::{OpenOptions, open::single::open_one};

/// What the inputs' headers show.
#[derive(Default)]
pub(super) struct Overview {
    /// The clocks of each input, in the order that the inputs were given.
    pub clocks: Vec<Vec<Clock>>,
    /// The files that each input first came from, in the same order.
    pub sources: Vec<Vec<SourceFile>>,
    pub variants: Variants,
    /// For each variable that has lost something already, a record that holds for all its steps.
    pub losses: HashMap<String, Record>,
    /// The variables that cannot be read in some step, or that differ between steps.
    pub unreadable: IndexMap<String, Error>,
    pub omissions: Vec<Omission>,
}

/// One input, as a thread hands it to the overview.
struct OpenedStep {
    dataset: Dataset,
    clocks: Vec<Clock>,
}

impl Overview {
    /// Opens `paths` on all threads, and compares each with the first.
    pub(super) fn of(paths: &[PathBuf], options: &OpenOptions) -> Result<Self> {
        let first = open_one(&paths[0], options)?;
        let open_step = |path: &PathBuf| {
            let dataset = open_one(path, options)?;
            let clocks = Clock::all_in(&dataset)?;
            Ok(OpenedStep { dataset, clocks })
        };
        let mut overview = Self::default();
        parallel::pipeline(paths.iter(), open_step, |step| overview.add(&first, step))?;
        Ok(overview)
    }

    fn add(&mut self, first: &Dataset, step: OpenedStep) -> Result<()> {
        let OpenedStep { dataset, clocks } = step;
        expect_no_time_axis(&dataset)?;
        expect_same_geometry(first, &dataset)?;

        self.clocks.push(clocks);
        self.variants.add(&dataset);
        for field in &dataset.fields {
            self.add_loss(field);
        }
        for (name, cause) in &dataset.unreadable {
            self.add_unreadable(name, cause);
        }
        self.add_mismatches(first, &dataset);
        self.add_mismatches(&dataset, first);
        for omission in dataset.omissions {
            if !self
                .omissions
                .iter()
                .any(|known| known.name == omission.name)
            {
                self.omissions.push(omission);
            }
        }
        self.sources.push(dataset.sources);
        Ok(())
    }

    /// Widens the record of a variable's losses to cover one more step of it.
    fn add_loss(&mut self, field: &Field) {
        let Some(record) = &field.meaning.record else {
            return;
        };
        if record.is_lossless() {
            return;
        }
        let widened = match self.losses.remove(&field.name) {
            Some(so_far) => so_far.or(record),
            None => record.clone(),
        };
        self.losses.insert(field.name.clone(), widened);
    }

    /// Marks a variable as unreadable. The first cause is the one that is kept.
    pub(super) fn add_unreadable(&mut self, name: &str, cause: &Error) {
        if !self.unreadable.contains_key(name) {
            self.unreadable.insert(name.into(), cause.clone());
        }
    }

    /// Marks the variables of `reference` that `other` lacks, or has in another type or shape.
    fn add_mismatches(&mut self, reference: &Dataset, other: &Dataset) {
        let form = |field: &Field| format!("{} {:?}", field.data_type(), field.shape());
        for expected in &reference.fields {
            let name = &expected.name;
            let cause = match other.fields.iter().find(|field| field.name == *name) {
                Some(found) if has_same_form(found, expected) => continue,
                Some(found) => error!(
                    Damaged,
                    "{}: {name} is {}, but {} in {}",
                    other.name,
                    form(found),
                    form(expected),
                    reference.name
                ),
                None => error!(
                    Damaged,
                    "{}: it lacks {name}, which {} has", other.name, reference.name
                ),
            };
            self.add_unreadable(name, &cause);
        }
    }
}

fn has_same_form(field: &Field, other: &Field) -> bool {
    field.data_type() == other.data_type() && field.shape() == other.shape()
}

fn expect_no_time_axis(step: &Dataset) -> Result<()> {
    let mut dimensions = step.fields.iter().flat_map(Field::dims);
    let has_time_axis = step.series.is_some() || dimensions.any(|name| name == "time");
    ensure!(
        !has_time_axis,
        Unsupported,
        "{}: it has a time axis of its own, so it cannot be one step of a series",
        step.name
    );
    Ok(())
}

fn expect_same_geometry(first: &Dataset, step: &Dataset) -> Result<()> {
    let differing = if !have_same_meshes(first, step) {
        "meshes"
    } else if !have_same_populations(first, step) {
        "populations"
    } else {
        return Ok(());
    };
    Err(error!(
        Damaged,
        "{}: its {differing} differ from those of {}, so the two are not one series",
        step.name,
        first.name
    ))
}

fn have_same_meshes(first: &Dataset, step: &Dataset) -> bool {
    let mut pairs = first.meshes.values().zip(step.meshes.values());
    first.meshes.keys().eq(step.meshes.keys())
        && pairs.all(|(mesh, other)| is_same_mesh(mesh, other))
}

/// Which cells are refined may change from step to step, but the levels may not.
fn is_same_mesh(mesh: &Mesh, other: &Mesh) -> bool {
    match (mesh, other) {
        (Mesh::Uniform(grid), Mesh::Uniform(other)) => grid == other,
        (Mesh::Refined(mesh), Mesh::Refined(other)) => {
            mesh.levels.base == other.levels.base && mesh.levels.deepest == other.levels.deepest
        }
        (Mesh::Uniform(grid), Mesh::Refined(mesh)) | (Mesh::Refined(mesh), Mesh::Uniform(grid)) => {
            mesh.levels.base == *grid && mesh.levels.deepest == 0
        }
        (Mesh::Triangles { nodes, .. }, Mesh::Triangles { nodes: other, .. }) => {
            nodes.shape()[0] == other.shape()[0]
        }
        _ => false,
    }
}

fn have_same_populations(first: &Dataset, step: &Dataset) -> bool {
    let mut pairs = first.populations.iter().zip(&step.populations);
    first.populations.len() == step.populations.len()
        && pairs.all(|(population, other)| is_same_population(population, other))
}

fn is_same_population(population: &Population, other: &Population) -> bool {
    population.name == other.name
        && population.mesh == other.mesh
        && population.data_type == other.data_type
}
