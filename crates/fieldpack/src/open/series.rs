//! Several inputs as one dataset with a time axis.

use std::path::PathBuf;

use fieldpack_model::{
    Dataset, Error, Field, Mesh, Result, Series, Stamp, bail, ensure, error, parallel, size_on_disk,
};

use super::{OpenOptions, open_one};

/// Opens each input once for its time and its list of variables, and again only when it is read.
pub(super) fn open(paths: Vec<PathBuf>, options: &OpenOptions) -> Result<Dataset> {
    let stamps: Vec<Stamp> = paths.iter().map(|path| Stamp::of(path)).collect();
    let first = open_one(&paths[0], options)?;
    let (mut times, mut unreadable) = (Vec::new(), Vec::<(String, Error)>::new());
    parallel::pipeline(
        paths.iter(),
        |path, (): &mut ()| open_one(path, options),
        |step| {
            check_alike(&first, &step)?;
            times.push(step.time());
            for entry in step
                .unreadable
                .iter()
                .cloned()
                .chain(mismatches(&first, &step))
                .chain(mismatches(&step, &first))
            {
                if unreadable.iter().all(|known| known.0 != entry.0) {
                    unreadable.push(entry);
                }
            }
            Ok(())
        },
    )?;
    // Inputs that have no times stay in the order that they were given in.
    let untimed = times.iter().all(Option::is_none);
    let mut steps = Vec::new();
    for (place, (time, path)) in times.into_iter().zip(paths).enumerate() {
        let time = time.or(untimed.then_some(place as f64)).ok_or_else(|| {
            error!(Damaged, "{}: it has no time, unlike the others", path.display())
        })?;
        steps.push((time, path, stamps[place]));
    }
    steps.sort_by(|a, b| a.0.total_cmp(&b.0));
    if let Some([a, b]) = steps.array_windows().find(|[a, b]| a.0 == b.0) {
        bail!(
            Damaged,
            "{} and {} both have the time {}: leave one out",
            a.1.display(),
            b.1.display(),
            a.0
        );
    }

    let (times, inputs): (Vec<f64>, Vec<PathBuf>) =
        steps.iter().map(|own| (own.0, own.1.clone())).unzip();
    let (name, options) =
        (format!("{} and {} more", inputs[0].display(), inputs.len() - 1), options.clone());
    let sizes: Vec<u64> = inputs.iter().map(|input| size_on_disk(input).unwrap_or(0)).collect();
    let growth = sizes.iter().max().map_or(0, |largest| largest - sizes[0]);
    let reopen = move |step: usize| {
        let (_, path, stamp) = &steps[step];
        open_one(path, &options).and_then(|opened| stamp.expect(path).map(|()| opened))
    };
    let mut dataset = Dataset::of_series(name, Series::new(times, growth, reopen))?;
    dataset.fields.retain(|field| unreadable.iter().all(|entry| entry.0 != field.name));
    Ok(Dataset { unreadable, inputs, ..dataset })
}

fn check_alike(first: &Dataset, step: &Dataset) -> Result<()> {
    let has_time_axis = step.series.is_some()
        || step.fields.iter().any(|field| field.dims().iter().any(|dim| dim == "time"));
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
        dataset.meshes.iter().map(|(name, mesh)| (name.clone(), outline(mesh))).collect()
    };
    let populations = |dataset: &Dataset| -> Vec<_> {
        dataset.populations.iter().map(|own| (own.name.clone(), own.mesh, own.data_type)).collect()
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
        let (name, twin) = (&field.name, other.fields.iter().find(|twin| twin.name == field.name));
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
            None => error!(Damaged, "{}: it lacks {name}, which {} has", other.name, own.name),
        };
        Some((name.clone(), cause))
    })
}
