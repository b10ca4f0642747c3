//! The `ionosphere` mesh, a sphere of triangles, and its variables.

use fieldpack_array::{DataType, Region, View, ViewMut};
use fieldpack_dataset::{Field, Mesh, Source, component_dim};
use fieldpack_runtime::{Result, ensure};

use crate::{footer::Footer, table::Table};

/// The name of the mesh of triangles.
pub(crate) const IONOSPHERE: &str = "ionosphere";

/// An entry of the cell list is a shape code, a number of corners, and three nodes.
pub(crate) const ENTRY_LEN: usize = 5;
pub(crate) const TRIANGLE_CODE: u64 = 3;

const NODE_DIM: &str = "node";
const TRIANGLE_DIM: &str = "triangle";

pub(crate) struct Ionosphere {
    /// The position of each node.
    nodes: Field,
    /// The three nodes of each triangle.
    corners: Field,
}

impl Ionosphere {
    /// The file's ionosphere, if it has one.
    pub(crate) fn open(footer: &Footer) -> Result<Option<Self>> {
        let Some(list) = footer.cell_list(IONOSPHERE) else {
            return Ok(None);
        };
        let positions = footer.require_of_mesh("MESH_NODE_CRDS", IONOSPHERE)?;
        ensure!(
            positions.width == 3 && list.width == 1 && list.rows.is_multiple_of(ENTRY_LEN),
            Damaged,
            "the ionosphere mesh is not one of triangles in space"
        );
        let mut nodes = positions.to_field(NODE_DIM)?.with_attr("units", "m");
        nodes.name = "nodes".into();

        let source = Corners {
            list: list.clone(),
            node_count: positions.rows,
        };
        let corners = Field::new(
            "corners",
            DataType::U32,
            &[list.rows / ENTRY_LEN, 3],
            source,
        )
        .with_dims([TRIANGLE_DIM.into(), component_dim(3)]);
        Ok(Some(Self { nodes, corners }))
    }

    pub(crate) fn mesh(&self) -> Mesh {
        Mesh::Triangles {
            nodes: self.nodes.clone().into(),
            corners: self.corners.clone().into(),
        }
    }

    /// A variable with a row for each node, or else for each triangle.
    pub(crate) fn variable(&self, table: &Table) -> Result<Field> {
        let items = match table.attribute("centering") {
            Some("node") => &self.nodes,
            _ => &self.corners,
        };
        let dim = &items.dims()[0];
        table.expect_row_for_each(items.shape()[0], dim)?;
        table.to_field(dim)
    }
}

/// The nodes of the triangles, which are checked as they are read.
struct Corners {
    list: Table,
    node_count: usize,
}

impl Source for Corners {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let triangles = region.range(0);
        let rows = ENTRY_LEN * triangles.start..ENTRY_LEN * triangles.end;
        let numbers = self.list.read_integers(rows)?;
        let (entries, _) = numbers.as_chunks::<ENTRY_LEN>();

        let mut corners = Vec::with_capacity(3 * entries.len());
        for &[shape_code, corner_count, nodes @ ..] in entries {
            let nodes_exist = nodes.iter().all(|&node| node < self.node_count as u64);
            ensure!(
                shape_code == TRIANGLE_CODE && corner_count == 3 && nodes_exist,
                Damaged,
                "{}: the ionosphere has a cell that is not a triangle of its nodes",
                self.list.file()
            );
            corners.extend(nodes.map(|node| node as u32));
        }
        let wanted = region.clone().with_range(0, 0..triangles.len());
        output.copy_from(&View::of(&corners, &[triangles.len(), 3])?.region(&wanted));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{TestFile, assert_fails};

    /// Four nodes, and two triangles of which the second is given.
    fn file_with(triangle: [u32; ENTRY_LEN]) -> TestFile {
        TestFile::one_cell()
            .table(
                "MESH",
                "name=ionosphere",
                1,
                &[[3, 3, 0, 1, 2], triangle].concat(),
            )
            .table("MESH_NODE_CRDS", "mesh=ionosphere", 3, &[0f64; 12])
    }

    fn corners_of(file: &TestFile) -> Field {
        Ionosphere::open(&file.footer()).unwrap().unwrap().corners
    }

    #[test]
    fn corners_are_the_last_three_numbers_of_each_entry() {
        let corners = corners_of(&file_with([3, 3, 1, 3, 2]));
        assert_eq!(
            corners.read_all().unwrap().values::<u32>(),
            [0, 1, 2, 1, 3, 2]
        );
        let part: Region = [1..2, 1..3].into_iter().collect();
        assert_eq!(corners.read(&part).unwrap().values::<u32>(), [3, 2]);
    }

    #[test]
    fn other_shapes_and_missing_nodes_are_refused() {
        for entry in [[4, 3, 1, 3, 2], [3, 4, 1, 3, 2], [3, 3, 1, 4, 2]] {
            assert_fails(corners_of(&file_with(entry)).read_all(), "not a triangle");
        }
    }

    #[test]
    fn a_variable_is_by_node_only_if_it_says_so() {
        let dataset = file_with([3, 3, 1, 3, 2])
            .table(
                "VARIABLE",
                "mesh=ionosphere name=ig_fac centering=node",
                1,
                &[0f32; 4],
            )
            .table("VARIABLE", "mesh=ionosphere name=ig_e", 3, &[0f32; 6])
            .table("VARIABLE", "mesh=ionosphere name=ig_rhon", 1, &[0f32; 4])
            .dataset();
        assert_eq!(dataset.field("ig_fac").unwrap().dims(), ["node"]);
        assert_eq!(
            dataset.field("ig_e").unwrap().dims(),
            ["triangle", "component_3"]
        );
        assert_fails(dataset.field("ig_rhon"), "it has 4 rows for 2 triangles");
    }
}
