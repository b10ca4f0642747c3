//! Fields on a surface of triangles, which are shown as the ionosphere.

use fieldpack::{Dataset, Field, dataset::Mesh};

/// A mesh of triangles.
#[derive(Clone, Copy)]
pub(crate) struct Triangles<'a> {
    /// The position of each node.
    pub nodes: &'a Field,
    /// The three nodes of each triangle.
    pub corners: &'a Field,
}

impl<'a> Triangles<'a> {
    /// The triangles that a field of `dataset` is on, if it is on any.
    pub fn under(field: &Field, dataset: &'a Dataset) -> Option<Self> {
        match dataset.mesh(field.mesh.as_deref()?) {
            Ok(Mesh::Triangles { nodes, corners }) => Some(Self { nodes, corners }),
            _ => None,
        }
    }
}
