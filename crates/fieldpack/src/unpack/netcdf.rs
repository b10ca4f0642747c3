//! Makes any dataset one of plain arrays in groups, which NetCDF can hold.
//!
//! A series gets its coordinate `time`. Each mesh becomes a group with its coordinates, and a refined
//! variable is written on the grid of one level.

use std::{collections::HashSet, sync::Arc};

use fieldpack_array::Array;
use fieldpack_dataset::{Dataset, Dimension, Field, Mesh, Timeline, locators};
use fieldpack_formats::netcdf4;
use fieldpack_runtime::{Context, NewFile, Progress, Result, counting, start_writeback};
use fieldpack_zarr::attributes_with_notes;

use super::{Unpacked, request::Request};
use crate::form::distributions_name;

const TIME: &str = "time";
/// As in a store.
const REFINED_GROUP: &str = "vg";
const AXES: [&str; 3] = ["x", "y", "z"];

pub(super) fn write(request: &Request, progress: Progress) -> Result<Unpacked> {
    let source = request.cropped()?;
    let plain = as_plain_arrays(request, &source)?;
    let size = plain
        .fields
        .iter()
        .map(Field::byte_size)
        .fold(0, u64::saturating_add);
    let new_file = request.begin(request.output, size, NewFile::begin_with_name)?;
    let path = new_file.hidden_path().unwrap_or(request.output);
    let mut add_progress = counting(size, progress);
    // The disk works while the rest is decoded, and not only at the end.
    let mut on_written = |bytes: u64| {
        start_writeback(new_file.file(), 0, None);
        add_progress(bytes)
    };
    let written = netcdf4::write(&plain, path, &mut on_written);
    let mut warnings = written.about(request.output.display())?;
    new_file.finish()?;

    let filter = request.filter()?;
    for population in &source.populations {
        let name = distributions_name(&population.name);
        if filter.as_ref().is_some_and(|filter| filter.wants(&name)) {
            warnings.push(format!(
                "{name} is left out, since NetCDF has no place for distributions"
            ));
        }
    }
    Ok(Unpacked { warnings })
}

fn as_plain_arrays(request: &Request, source: &Dataset) -> Result<Dataset> {
    let mut plain = Dataset {
        attrs: source.attrs.clone(),
        groups: source.groups.clone(),
        declarations: source.declarations.clone(),
        ..Dataset::default()
    };
    if let Some(series) = &source.series {
        add_time_axis(&mut plain, series.timeline());
    }
    for mut field in with_coordinates(request, source)? {
        if let Some(name) = field.mesh.clone() {
            let mesh = source.meshes.get(&name);
            let is_refined = matches!(mesh, Some(Mesh::Refined(_)));
            if is_refined && let Some(level) = request.options.level {
                field = field.exported_at_level(level).about(&source.name)?;
            }
            let group = if is_refined { REFINED_GROUP } else { &name };
            add_mesh(&mut plain, group, mesh, &field)?;
            field.name = format!("{group}/{}", field.name.replace('/', "__"));
        }
        // The steps of a series may each have had their time as a variable.
        if field.name == TIME {
            plain.fields.retain(|known| known.name != TIME);
        }
        let attrs = attributes_with_notes(&field);
        plain.fields.push(field.with_attrs(attrs));
    }
    Ok(plain)
}

/// The wanted fields, and those that say where their values are, unless those are to be skipped.
fn with_coordinates(request: &Request, source: &Dataset) -> Result<Vec<Field>> {
    let mut fields = request.wanted_fields(source)?;
    let Some(filter) = request.filter()? else {
        return Ok(fields);
    };
    let locators = locators(source);
    let mut others: Vec<&Field> = source.fields.iter().collect();
    others.retain(|field| !filter.wants(&field.name) && !filter.skips(&field.name));
    // The edges of a coordinate's cells locate that coordinate in turn, so this takes several rounds.
    loop {
        let taken: HashSet<&str> = fields.iter().map(|field| field.name.as_str()).collect();
        let locates_a_taken_field = |other: &mut &Field| {
            let mut located = locators.get(&*other.name).into_iter().flatten();
            located.any(|name| taken.contains(name))
        };
        let found: Vec<Field> = others
            .extract_if(.., locates_a_taken_field)
            .cloned()
            .collect();
        if found.is_empty() {
            return Ok(fields);
        }
        fields.extend(found);
    }
}

fn add_time_axis(plain: &mut Dataset, timeline: &Timeline) {
    let dimension = Dimension {
        path: TIME.into(),
        length: timeline.times.len(),
        is_unlimited: true,
    };
    Arc::make_mut(&mut plain.declarations)
        .dimensions
        .insert(0, dimension);
    if timeline.is_counted {
        return;
    }
    let mut times = Field::from_array(TIME, Array::vector(&timeline.times)).with_dims([TIME]);
    for (name, value) in [("units", &timeline.units), ("calendar", &timeline.calendar)] {
        if let Some(value) = value {
            times = times.with_attr(name, value.as_str());
        }
    }
    plain.fields.push(times);
}

/// Adds the `group` of the `mesh` that `field` is on, unless it is there.
fn add_mesh(plain: &mut Dataset, group: &str, mesh: Option<&Mesh>, field: &Field) -> Result<()> {
    if plain.groups.contains_key(group) {
        return Ok(());
    }
    plain.groups.entry(group.into()).or_default();
    if let Some(Mesh::Triangles { nodes, corners }) = mesh {
        for (name, array) in [("nodes", nodes), ("corners", corners)] {
            let mut array = Field::clone(array);
            array.name = format!("{group}/{name}");
            plain.fields.push(array);
        }
        return Ok(());
    }
    let grid = field.grid()?;
    for (axis, name) in AXES.into_iter().enumerate() {
        let centres = Field::from_array(
            format!("{group}/{name}"),
            Array::vector(&grid.centres(axis)),
        );
        plain
            .fields
            .push(centres.with_dims([name]).with_attr("units", "m"));
    }
    Ok(())
}
