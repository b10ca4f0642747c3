//! The value at the centre of any cell of a refined variable that is all in memory.
//!
//! The rules are those of [`refined`](super::refined). With every leaf at hand they are applied to
//! values at once, which is quicker than planning the sums first.

use fieldpack_array::{Element, with_element};
use fieldpack_runtime::Result;
use foldhash::HashMap;
use glam::DVec3;

use super::refined::Blend;
use crate::{Field, refined::LeafFinder};

/// The values of cells that are not leaves, by ID. Each is needed several times.
pub(crate) type KnownCells = HashMap<u64, DVec3>;

/// A variable of up to three components. Any that it lacks are zero.
pub(crate) struct LoadedLeaves<'a> {
    leaves: &'a LeafFinder,
    /// In the order of places.
    values: Vec<DVec3>,
}

impl<'a> LoadedLeaves<'a> {
    pub(crate) fn of(field: &'a Field) -> Result<Self> {
        let variable = field.refined_variable()?;
        let planes = variable.planes()?;
        let mut values = vec![DVec3::ZERO; variable.mesh.leaf_count];
        with_element!(planes.data_type(), T => {
            for (component, plane) in planes.values::<T>().chunks(values.len()).enumerate() {
                for (vector, &value) in values.iter_mut().zip(plane) {
                    vector[component] = Element::to_f64(value);
                }
            }
        });
        Ok(Self {
            leaves: variable.mesh.finder()?,
            values,
        })
    }

    #[inline(always)]
    #[allow(clippy::inline_always, reason = "the cell must stay in registers")]
    pub(crate) fn at_centre(
        &self,
        level: usize,
        cell: [usize; 3],
        known: &mut KnownCells,
    ) -> DVec3 {
        match self.leaves.place_of(level, cell) {
            Some(place) => self.values[place],
            None => self.blended(level, cell, known),
        }
    }

    /// The value of a cell that is no leaf.
    #[inline(never)]
    fn blended(&self, level: usize, cell: [usize; 3], known: &mut KnownCells) -> DVec3 {
        let id = self.leaves.id(level, cell);
        if let Some(&value) = known.get(&id) {
            return value;
        }
        let blend = Blend::in_place_of(self.leaves, level, cell);
        let mut sum = DVec3::ZERO;
        for term in blend.terms() {
            sum += term.weight * self.at_centre(blend.level, term.cell, known);
        }
        known.insert(id, sum);
        sum
    }
}
