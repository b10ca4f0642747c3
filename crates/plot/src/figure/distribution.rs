//! A velocity distribution, cut or integrated along one axis.

use std::ops::Range;

use fieldpack::{
    Array, DataType, Field, Grid, Result,
    dataset::{Staggering, Vdf},
    distribution::{Frame, LocalVdf},
    support::{ensure, nearest_name},
};

use super::{
    options::{Distribution, Spot},
    scene::Scene,
    sketch::Sketch,
};
use crate::{
    axis::Axis,
    cut::{Cut, Keep, Position},
    geometry::Interval,
    notation::{Label, Style, axis_symbol, population_symbol},
    section::{Domain, Section},
};

/// Reads a map of a distribution, or a graph if only one axis is left.
pub(super) fn sketch(scene: &Scene, choice: &Distribution) -> Result<Sketch> {
    let population = scene.step.population(choice.population.as_deref())?;
    let cell = match choice.spot {
        Spot::Cell(cell) => cell,
        Spot::Near(point) => population.nearest_cell(point)?,
    };
    let local = LocalVdf::of(&scene.step, cell, Some(&population.name))?;
    ensure!(
        !local.vdf.blocks.ids.is_empty(),
        OutOfRange,
        "the distribution of cell {cell} is empty"
    );

    let frame = scene.plot.frame;
    let axis_names = frame.axis_names();
    // The other frames have the axes of the mesh, and so can go by its blocks.
    let is_turned = frame == Frame::FieldAligned;
    let mut field = local.field(frame)?;
    let mut symbol = population_symbol("f", &population.name);
    if let Some(axis) = integration_axis(choice, axis_names, &scene.cuts)? {
        let grid = field.grid()?;
        let sums = if is_turned {
            sums_of_field(&field, axis)?
        } else {
            sums_of_blocks(&local.vdf, axis)?
        };
        field = integral(sums, grid, axis)?.with_dims(axis_names);
        let integrand = Label::plain("∫ ").then(&symbol).and(" d", Style::Plain);
        symbol = integrand.then(&axis_symbol(axis_names[axis]));
    }
    field.name = "the distribution".into();

    let axes = scene.axes(&field)?;
    let mut cuts = Vec::new();
    if !is_turned {
        cuts = cuts_around_blocks(&local.vdf, &axes);
    }
    // The user's cuts come last, so that they prevail.
    cuts.extend_from_slice(&scene.cuts);
    let section = Section::new(axes, Domain::Space, &cuts)?;
    let mut sketch = Sketch::of_section(scene, &field, &section)?;
    sketch.measure.name = symbol;

    let centre = scene.describe_point(population.space.levels.centre(cell)?)?;
    let mut place = format!("cell {cell} at {centre}");
    // The field-aligned frame shows in its axes' names.
    if frame == Frame::Plasma {
        place += ", plasma frame";
    }
    sketch.details.insert(0, Label::typeset(&place));
    Ok(sketch)
}

/// The axis to integrate along, if any.
fn integration_axis(
    choice: &Distribution,
    names: [&str; 3],
    cuts: &[Cut],
) -> Result<Option<usize>> {
    let is_an_axis_fixed = cuts.iter().any(|cut| matches!(cut.keep, Keep::At(_)));
    let name = match &choice.integrate_along {
        Some(name) => name,
        None if is_an_axis_fixed => return Ok(None),
        None => names[2],
    };
    match names.iter().position(|&known| known == name) {
        Some(axis) => Ok(Some(axis)),
        None => Err(nearest_name("axis", name, names)),
    }
}

/// The sums of a distribution's stored cells along an axis, which is kept with one cell.
fn sums_of_blocks(vdf: &Vdf, axis: usize) -> Result<Array> {
    let mut shape = vdf.mesh.grid.shape;
    shape[axis] = 1;
    let mut array = Array::zeros(DataType::F64, &shape)?;
    let sums = array.values_mut::<f64>();
    let cells = vdf.blocks.ids.iter().flat_map(|&id| vdf.mesh.cells_of(id));
    for (mut cell, density) in cells.zip(vdf.blocks.values.to_f64()) {
        cell[axis] = 0;
        sums[(cell[0] * shape[1] + cell[1]) * shape[2] + cell[2]] += density;
    }
    Ok(array)
}

/// As [`sums_of_blocks`], for a field that has no blocks. One layer is in memory at a time.
fn sums_of_field(field: &Field, axis: usize) -> Result<Array> {
    let mut shape = field.shape().to_vec();
    shape[axis] = 1;
    let mut array = Array::zeros(DataType::F64, &shape)?;
    for index in 0..field.shape()[axis] {
        let layer = field.along(axis, index..index + 1)?.read_all()?.to_f64();
        for (sum, density) in array.values_mut::<f64>().iter_mut().zip(layer) {
            *sum += density;
        }
    }
    Ok(array)
}

/// The integral that sums over the cells of `grid` along an axis stand for.
fn integral(mut sums: Array, mut grid: Grid, axis: usize) -> Result<Field> {
    let cell_width = grid.spacing()[axis];
    for sum in sums.values_mut::<f64>() {
        *sum *= cell_width;
    }
    grid.shape[axis] = 1;
    let field = Field::from_array("", sums).with_attr("units", "s^2/m^5");
    field.on_grid(grid, Staggering::Cell)
}

/// Cuts that narrow the axes to where the distribution has blocks. Most of its mesh is empty.
fn cuts_around_blocks(vdf: &Vdf, axes: &[Axis]) -> Vec<Cut> {
    let mut cuts = Vec::new();
    for (dimension, axis) in axes.iter().enumerate() {
        if axis.cell_count() > 1 {
            let Interval { low, high } = axis.edges(&occupied_cells(vdf, dimension));
            cuts.push(Cut {
                axis: axis.name.clone(),
                keep: Keep::Between(Position::Number(low), Position::Number(high)),
            });
        }
    }
    cuts
}

/// The cells of an axis from the start of the lowest block to the end of the highest.
fn occupied_cells(vdf: &Vdf, axis: usize) -> Range<usize> {
    let first_cell = |&id: &u32| vdf.mesh.cells_of(id).next();
    let first_cells = vdf.blocks.ids.iter().filter_map(first_cell);
    let starts = first_cells.map(|cell| cell[axis]);
    let lowest = starts.clone().min().unwrap_or(0);
    let highest = starts.max().unwrap_or(0);
    lowest..highest + vdf.mesh.block_width
}

#[cfg(test)]
mod tests {
    use fieldpack::dataset::{Blocks, VelocityMesh};

    use super::*;

    /// Two blocks of 2³ cells in a mesh of 8³, whose cells are 1, 2 and 3 m/s wide.
    fn two_blocks() -> Vdf {
        let mesh = VelocityMesh::new([4; 3], 2, [0.0, 0.0, 0.0, 8.0, 16.0, 24.0]).unwrap();
        let values: Vec<f64> = (1..=16).map(f64::from).collect();
        let blocks = Blocks {
            ids: vec![mesh.block_id([2, 0, 4]), mesh.block_id([2, 4, 6])],
            values: Array::of(&values, &[2, 2, 2, 2]).unwrap(),
        };
        Vdf {
            mesh,
            mass: None,
            blocks: blocks.into(),
        }
    }

    #[test]
    fn the_occupied_cells_are_the_box_around_the_blocks() {
        let occupied = [0, 1, 2].map(|axis| occupied_cells(&two_blocks(), axis));
        assert_eq!(occupied, [2..4, 0..6, 4..8]);
    }

    #[test]
    fn an_integral_is_the_sum_over_the_dense_distribution() {
        let vdf = two_blocks();
        let dense = vdf.field().unwrap().read_all().unwrap().to_f64();
        let sums = sums_of_blocks(&vdf, 1).unwrap();
        let of_field = sums_of_field(&vdf.field().unwrap(), 1).unwrap();
        assert_eq!(of_field.to_f64(), sums.to_f64());
        let integral = integral(sums, vdf.mesh.grid, 1).unwrap();
        assert_eq!(integral.shape(), [8, 1, 8]);
        let integral = integral.read_all().unwrap().to_f64();
        for x in 0..8 {
            for z in 0..8 {
                let sum: f64 = (0..8).map(|y| dense[64 * x + 8 * y + z]).sum();
                assert_eq!(integral[8 * x + z], 2.0 * sum);
            }
        }
    }

    #[test]
    fn a_cut_at_a_position_replaces_the_default_integral() {
        let axis = |along: Option<&str>, cut: &str| {
            let choice = Distribution {
                spot: Spot::Cell(1),
                population: None,
                integrate_along: along.map(String::from),
                spectrum: None,
            };
            integration_axis(&choice, ["vx", "vy", "vz"], &[cut.parse().unwrap()])
        };
        assert_eq!(axis(None, "vx=0:1"), Ok(Some(2)));
        assert_eq!(axis(None, "vx=0"), Ok(None));
        assert_eq!(axis(Some("vy"), "vx=0"), Ok(Some(1)));
        assert!(axis(Some("y"), "vx=0").is_err());
    }
}
