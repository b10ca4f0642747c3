//! What a dataset holds, from its metadata alone.

use fieldpack_dataset::{Dataset, Field, Grid, Mesh, Placement, Population};
use fieldpack_runtime::Result;
use serde_json::{Value, json};

/// Everything that is known of a dataset without reading its values. docs/cli.md lists the keys.
pub fn describe(dataset: &Dataset) -> Result<Value> {
    let first = dataset.step(0)?;
    let timeline = dataset.series.as_ref().map(|series| series.timeline());
    let fields = |fields: &[Field]| {
        fields
            .iter()
            .map(|field| variable(field, &first))
            .collect::<Vec<_>>()
    };
    let unreadable = dataset
        .unreadable
        .iter()
        .map(|(name, cause)| json!({"name": name, "cause": cause.to_string()}));
    Ok(json!({
        "name": dataset.name,
        "format": dataset.format,
        "times": timeline.map(|timeline| &timeline.times),
        "time_units": timeline.and_then(|timeline| timeline.units.as_ref()),
        "calendar": timeline.and_then(|timeline| timeline.calendar.as_ref()),
        "sources": dataset.sources,
        "attributes": dataset.attrs,
        "groups": dataset.groups.iter().map(|(path, attrs)| json!({"name": path, "attributes": attrs})).collect::<Vec<_>>(),
        "meshes": dataset.meshes.iter().map(|(name, own)| mesh(name, own)).collect::<Vec<_>>(),
        "populations": dataset.populations.iter().map(population).collect::<Vec<_>>(),
        "variables": fields(&dataset.fields),
        "derived": fields(&dataset.derived),
        "unreadable": unreadable.collect::<Vec<_>>(),
    }))
}

fn mesh(name: &str, mesh: &Mesh) -> Value {
    let on_grid = |kind: &str, grid: &Grid| json!({"name": name, "kind": kind, "shape": grid.shape, "extent": grid.extent(), "periodic": grid.periodic});
    match mesh {
        Mesh::Uniform(grid) => on_grid("uniform", grid),
        Mesh::Refined(mesh) => {
            let mut description = on_grid("refined", &mesh.levels.base);
            (description["deepest_level"], description["cells"]) =
                (mesh.levels.deepest.into(), mesh.leaf_count.into());
            description
        }
        Mesh::Triangles { nodes, corners } => {
            json!({"name": name, "kind": "triangles", "nodes": nodes.shape().first(), "triangles": corners.shape().first()})
        }
    }
}

fn population(population: &Population) -> Value {
    json!({
        "name": population.name,
        "dtype": population.data_type.name(),
        "blocks": population.mesh.blocks(),
        "block_width": population.mesh.block_width,
        "extent": population.mesh.grid.extent(),
        "cells": population.cell_count,
        "attributes": population.attrs,
        "packed": population.record,
    })
}

fn variable(field: &Field, first_step: &Dataset) -> Value {
    let steps = if matches!(field.placement(), Placement::Series(_)) {
        field.shape()[0]
    } else {
        1
    };
    let raw_bytes = match field.mesh.as_deref().map(|name| first_step.mesh(name)) {
        Some(Ok(Mesh::Refined(mesh))) => {
            (steps * mesh.leaf_count * field.components() * field.data_type().size()) as u64
        }
        _ => field.byte_size(),
    };
    json!({
        "name": field.name,
        "dtype": field.data_type().name(),
        "shape": field.shape(),
        "dims": field.dims(),
        "mesh": field.mesh,
        "units": field.units(),
        "raw_bytes": raw_bytes,
        "attributes": field.attrs(),
        "packed": field.meaning.record,
    })
}
