//! Cuts a step's grids to one box, with the variables and distributions on them.
//!
//! The box is whole cells of the *coarsest* grid, which is level 0 of a refined mesh. Finer grids
//! then have faces on all its sides too. A mesh of triangles stays whole.

use std::ops::Range;

use fieldpack_array::{Selection, Slice};
use fieldpack_dataset::{Dataset, Field, Grid, Mesh, Placement, number};
use fieldpack_runtime::{Result, bail, ensure};

use super::{arrays::resolve, refined::CroppedMesh, request::Keep};

pub(super) const AXES: [&str; 3] = ["x", "y", "z"];
/// A position that is within this fraction of a cell from a face is on that face. Files round the
/// corners of their grids, some to `f32`.
const FACE_TOLERANCE: f64 = 1e-3;

/// A box of one grid's cells.
#[derive(Clone)]
pub(super) struct SpaceCut {
    grid: Grid,
    pub cells: [Range<usize>; 3],
}

/// The grid in whose cells a box is given, if `step` has any.
pub(super) fn coarsest_grid(step: &Dataset) -> Option<Grid> {
    let mut uniform = None;
    for mesh in step.meshes.values() {
        match mesh {
            Mesh::Refined(mesh) => return Some(mesh.levels.base),
            Mesh::Uniform(grid) => uniform = uniform.or(Some(*grid)),
            Mesh::Triangles { .. } => {}
        }
    }
    uniform
}

impl SpaceCut {
    /// Returns `None` if the box is all of `grid`.
    pub(super) fn new(grid: Grid, by_axis: [Option<Keep>; 3]) -> Result<Option<Self>> {
        let has_lengths = by_axis
            .iter()
            .any(|keep| matches!(keep, Some(Keep::Lengths { .. })));
        let whole = grid.shape.map(|length| 0..length);
        let mut cells = whole.clone();
        for (axis, keep) in by_axis.into_iter().enumerate() {
            cells[axis] = match keep {
                None => continue,
                Some(Keep::Lengths { low, high }) => cells_touching(&grid, axis, low, high)?,
                Some(Keep::Indices(slice)) if has_lengths => cells_at_zero(&grid, axis, slice)?,
                Some(Keep::Indices(slice)) => cells_by_index(&grid, axis, slice)?,
            };
        }
        Ok((cells != whole).then_some(Self { grid, cells }))
    }

    /// Such as `x=4:12 of 32`, for each axis that is cut.
    pub(super) fn describe(&self) -> impl Iterator<Item = String> {
        (0..3).filter(|&axis| self.is_cut(axis)).map(|axis| {
            let Range { start, end } = self.cells[axis];
            format!("{}={start}:{end} of {}", AXES[axis], self.grid.shape[axis])
        })
    }

    fn is_cut(&self, axis: usize) -> bool {
        self.cells[axis].len() < self.grid.shape[axis]
    }

    /// The grid of the cells in the box. Where it is cut, it does not repeat.
    pub(super) fn cropped_grid(&self) -> Grid {
        let spacing = self.grid.spacing();
        let mut cropped = self.grid;
        for axis in (0..3).filter(|&axis| self.is_cut(axis)) {
            let Range { start, end } = self.cells[axis];
            let face = |index: usize| self.grid.low[axis] + index as f64 * spacing[axis];
            cropped.shape[axis] = end - start;
            cropped.low[axis] = face(start);
            if end < self.grid.shape[axis] {
                cropped.high[axis] = face(end);
            }
            cropped.periodic[axis] = false;
        }
        cropped
    }

    /// The same box of space, in the cells of another grid.
    fn on(&self, grid: Grid) -> Result<Self> {
        let Grid { low, high, .. } = self.cropped_grid();
        let mut cells = grid.shape.map(|length| 0..length);
        for axis in (0..3).filter(|&axis| self.is_cut(axis)) {
            cells[axis] = cells_touching(&grid, axis, low[axis], high[axis])?;
        }
        Ok(Self { grid, cells })
    }

    pub(super) fn apply(&self, step: &mut Dataset) -> Result<()> {
        let mut refined = None;
        for mesh in step.meshes.values_mut() {
            match mesh {
                Mesh::Uniform(grid) => *grid = self.on(*grid)?.cropped_grid(),
                Mesh::Refined(whole) => {
                    let cut = self.on(whole.levels.base)?;
                    let cropped = refined.insert(CroppedMesh::new(whole, &cut, &step.name)?);
                    *whole = cropped.mesh.clone();
                }
                Mesh::Triangles { .. } => {}
            }
        }
        for field in step.fields.iter_mut().chain(&mut step.derived) {
            match (field.placement(), &refined) {
                (Placement::Uniform(..), _) => *field = self.crop_uniform(field)?,
                (Placement::Refined(_), Some(refined)) => *field = refined.variable(field)?,
                _ => {}
            }
        }
        if let Some(refined) = &refined {
            for population in &mut step.populations {
                *population = refined.population(population)?;
            }
        }
        self.correct_parameters(step);
        Ok(())
    }

    fn crop_uniform(&self, field: &Field) -> Result<Field> {
        let &Placement::Uniform(grid, staggering) = field.placement() else {
            return Ok(field.clone());
        };
        let cut = self.on(grid)?;
        let slices = cut
            .cells
            .iter()
            .map(|cells| Slice::Range(Some(cells.start as isize), Some(cells.end as isize), None));
        field
            .select(&Selection(slices.collect()))?
            .on_grid(cut.cropped_grid(), staggering)
    }

    /// Vlasiator repeats its box in parameters, from which scripts work out where a cell ID is.
    fn correct_parameters(&self, step: &mut Dataset) {
        let cropped = self.cropped_grid();
        for axis in (0..3).filter(|&axis| self.is_cut(axis)) {
            let corrections = [
                ("min", number(cropped.low[axis])),
                ("max", number(cropped.high[axis])),
                ("cells_ini", cropped.shape[axis].into()),
            ];
            for (suffix, value) in corrections {
                if let Some(parameter) = step.attrs.get_mut(&format!("{}{suffix}", AXES[axis])) {
                    *parameter = value;
                }
            }
        }
    }
}

/// An index keeps its axis, with one cell, since a mesh has three.
fn cells_by_index(grid: &Grid, axis: usize, slice: Slice) -> Result<Range<usize>> {
    let name = AXES[axis];
    let length = grid.shape[axis];
    // NumPy would clip such a slice, but here it is likely a length in metres.
    let ends = match slice {
        Slice::Range(start, stop, _) => [start, stop],
        Slice::Index(index) => [Some(index), None],
        Slice::Ellipsis => [None, None],
    };
    if let Some(end) = ends
        .into_iter()
        .flatten()
        .find(|end| end.unsigned_abs() > length)
    {
        bail!(
            OutOfRange,
            "{name} has {length} cells on level 0, and so none at {end}: for metres, write {end}m"
        );
    }
    let pick = resolve(name, slice, length)?;
    ensure!(
        pick.step == 1,
        Usage,
        "a mesh is cropped to a box, so {name} cannot have a step"
    );
    Ok(pick.first..pick.first + pick.count)
}

/// In a box of lengths, a bare 0 is one too, as in `x=-10RE:20RE,y=0`. Any other whole number might
/// count cells or metres.
fn cells_at_zero(grid: &Grid, axis: usize, slice: Slice) -> Result<Range<usize>> {
    let (low, high) = match slice {
        Slice::Index(0) => (0.0, 0.0),
        Slice::Range(None, None, None) => (f64::NEG_INFINITY, f64::INFINITY),
        Slice::Range(Some(0), None, None) => (0.0, f64::INFINITY),
        Slice::Range(None, Some(0), None) => (f64::NEG_INFINITY, 0.0),
        _ => bail!(
            Usage,
            "the box mixes lengths and cells: give {} a unit too, such as RE, km or m",
            AXES[axis]
        ),
    };
    cells_touching(grid, axis, low, high)
}

/// The cells that have any part between two positions, or the one that holds both.
fn cells_touching(grid: &Grid, axis: usize, low: f64, high: f64) -> Result<Range<usize>> {
    let name = AXES[axis];
    ensure!(
        low <= high,
        Usage,
        "the box ends before it begins in {name}"
    );
    let length = grid.shape[axis];
    let in_cells = |position: f64| (position - grid.low[axis]) / grid.spacing()[axis];
    let inside = -FACE_TOLERANCE..=length as f64 + FACE_TOLERANCE;
    // An axis of one cell is unused, so any position is on it.
    ensure!(
        length == 1 || (in_cells(high) >= *inside.start() && in_cells(low) <= *inside.end()),
        OutOfRange,
        "the box is outside the mesh, whose {name} is from {:e} to {:e} m",
        grid.low[axis],
        grid.high[axis]
    );
    let start = ((in_cells(low) + FACE_TOLERANCE).floor() as usize).min(length - 1);
    let end = ((in_cells(high) - FACE_TOLERANCE).ceil() as usize).clamp(start + 1, length);
    Ok(start..end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_take_the_cells_that_they_touch() {
        let grid = Grid::new([10, 1, 1], [-5.0, 0.0, 0.0, 5.0, 1.0, 1.0]).unwrap();
        let cells = |low, high| cells_touching(&grid, 0, low, high).ok();
        assert_eq!(cells(-1.0, 2.0), Some(4..7));
        assert_eq!(cells(-1.000_001, 2.000_001), Some(4..7));
        assert_eq!(cells(-1.1, 2.1), Some(3..8));
        assert_eq!(cells(0.0, 0.0), Some(5..6));
        assert_eq!(cells(5.0, 5.0), Some(9..10));
        assert_eq!(cells(f64::NEG_INFINITY, 1e300), Some(0..10));
        assert_eq!(cells(6.0, 7.0), None);
        assert_eq!(cells(2.0, 1.0), None);
        assert_eq!(cells_touching(&grid, 1, 7.0, 8.0), Ok(0..1));
    }
}
