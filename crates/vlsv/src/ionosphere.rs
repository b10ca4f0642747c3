//! The `ionosphere` mesh: a sphere of triangles.

use fieldpack_array::{DataType, Region, View, ViewMut};
use fieldpack_dataset::{Field, Mesh, Source, component_dim};
use fieldpack_runtime::{Result, bail, ensure};

use crate::{
    IONOSPHERE,
    footer::{Footer, Table},
};

/// A triangle is its shape code, its number of corners, and three nodes.
const ENTRY: usize = 5;

pub(crate) fn open(footer: &Footer) -> Result<Option<Mesh>> {
    let Some(list) = footer.find("MESH", Some(IONOSPHERE), None) else {
        return Ok(None);
    };
    let nodes = footer.require("MESH_NODE_CRDS", None, Some(IONOSPHERE))?;
    let fits = nodes.width == 3 && list.width == 1 && list.rows.is_multiple_of(ENTRY);
    ensure!(
        fits,
        Damaged,
        "the ionosphere mesh is not one of triangles in space"
    );
    let corners = Field::new(
        "corners",
        DataType::U32,
        &[list.rows / ENTRY, 3],
        Corners {
            list: list.clone(),
            nodes: nodes.rows,
        },
    );
    let mut nodes = crate::rows(nodes, "node")?.with_attr("units", "m");
    nodes.name = "nodes".into();
    Ok(Some(Mesh::Triangles {
        nodes: nodes.into(),
        corners: corners
            .with_dims(["triangle".into(), component_dim(3)])
            .into(),
    }))
}

pub(crate) fn variable(mesh: &Mesh, table: &Table) -> Result<Field> {
    let Mesh::Triangles { nodes, corners } = mesh else {
        bail!(Damaged, "the file has no ionosphere mesh")
    };
    let places = if table.attribute("centering") == Some("node") {
        nodes
    } else {
        corners
    };
    let (dim, count) = (&places.dims()[0], places.shape()[0]);
    ensure!(
        table.rows == count,
        Damaged,
        "it has {} rows for {count} {dim}s",
        table.rows
    );
    crate::rows(table, dim)
}

struct Corners {
    list: Table,
    nodes: usize,
}

impl Source for Corners {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let entries = self
            .list
            .integers(ENTRY * region.start[0]..ENTRY * region.range(0).end)?;
        let is_triangle = |entry: &[u64]| {
            entry[..2] == [3, 3] && entry[2..].iter().all(|&node| node < self.nodes as u64)
        };
        ensure!(
            entries.chunks(ENTRY).all(is_triangle),
            Damaged,
            "{}: the ionosphere has a cell that is not a triangle of its nodes",
            self.list.file()
        );
        let corners: Vec<u32> = entries
            .chunks(ENTRY)
            .flat_map(|entry| &entry[2..])
            .map(|&node| node as u32)
            .collect();
        output.copy_from(
            &View::of(&corners, &[region.shape[0], 3])?
                .region(&region.clone().with_range(0, 0..region.shape[0])),
        );
        Ok(())
    }
}
