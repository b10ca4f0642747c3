//! A velocity distribution, cut or integrated along one axis.

use std::ops::Range;

use fieldpack::{
    Array, DataType, Field, Result,
    dataset::Vdf,
    support::{ensure, nearest_name},
};

use super::{
    graph, map,
    options::{Distribution, Spot},
    page::Page,
    scene::{Scene, describe_point},
};
use crate::{
    axis::{Axis, Units, axes_of_grid},
    colours::ColourOptions,
    cut::{Cut, Keep},
    geometry::Size,
    scale::Scale,
    section::{Domain, Plane, Section},
};

const AXIS_NAMES: [&str; 3] = ["vx", "vy", "vz"];
/// The decades that a logarithmic scale shows below its top, unless a minimum is given.
const MAX_DECADES: i32 = 8;
/// The resolution at which a plane is read to find its peak.
const SURVEY_RESOLUTION: Size = Size::new(1000, 1000);

/// Draws a map of a distribution, or a graph if only one axis is left.
pub(super) fn draw(scene: &Scene, choice: &Distribution) -> Result<Page> {
    let population = scene.step.population(choice.population.as_deref())?;
    let cell = match choice.spot {
        Spot::Cell(cell) => cell,
        Spot::Near(point) => population.nearest_cell(point)?,
    };
    let vdf = population.vdf(cell)?;
    ensure!(
        !vdf.blocks.ids.is_empty(),
        OutOfRange,
        "the distribution of cell {cell} is empty"
    );

    let mut axes = axes_of_grid(&vdf.mesh.grid, &AXIS_NAMES, &Units::new("km/s", 1e3));
    let mut field;
    if let Some(axis) = integration_axis(choice, &scene.cuts)? {
        axes[axis].cell_count = 1;
        field = integrated(&vdf, axis)?;
        field.name = format!("{} ∫f d{}", population.name, AXIS_NAMES[axis]);
    } else {
        field = vdf.field()?;
        field.name = format!("{} f", population.name);
    }
    // The user's cuts come last, so that they prevail.
    let mut cuts = cuts_around_blocks(&vdf, &axes);
    cuts.extend_from_slice(&scene.cuts);
    let section = Section::new(axes, Domain::Space, &cuts)?;

    let centre = describe_point(population.space.levels.centre(cell)?);
    let scene = Scene {
        remark: Some(format!("cell {cell} at {centre}")),
        ..scene.clone()
    };
    match section {
        Section::Row(row) => graph::draw_row(&scene, &field, &row),
        Section::Plane(plane) => {
            let colours = with_default_scale(scene.plot.colours, &field, &plane)?;
            map::draw(&scene, &field, &plane, colours)
        }
    }
}

/// The axis to integrate along, if any.
fn integration_axis(choice: &Distribution, cuts: &[Cut]) -> Result<Option<usize>> {
    let is_an_axis_fixed = cuts.iter().any(|cut| matches!(cut.keep, Keep::At(_)));
    let name = match &choice.integrate_along {
        Some(name) => name,
        None if is_an_axis_fixed => return Ok(None),
        None => "vz",
    };
    match AXIS_NAMES.iter().position(|&known| known == name) {
        Some(axis) => Ok(Some(axis)),
        None => Err(nearest_name("axis", name, AXIS_NAMES)),
    }
}

/// The integral of a distribution along an axis. It keeps that axis, with one cell.
fn integrated(vdf: &Vdf, axis: usize) -> Result<Field> {
    let cell_width = vdf.mesh.grid.spacing()[axis];
    let mut shape = vdf.mesh.grid.shape;
    shape[axis] = 1;
    let mut integral = Array::zeros(DataType::F64, &shape)?;
    let sums = integral.values_mut::<f64>();
    let cells = vdf.blocks.ids.iter().flat_map(|&id| vdf.mesh.cells_of(id));
    for (mut cell, density) in cells.zip(vdf.blocks.values.to_f64()) {
        cell[axis] = 0;
        sums[(cell[0] * shape[1] + cell[1]) * shape[2] + cell[2]] += density * cell_width;
    }
    Ok(Field::from_array("", integral).with_attr("units", "s^2/m^5"))
}

/// Cuts that narrow the axes to where the distribution has blocks. Most of its mesh is empty.
fn cuts_around_blocks(vdf: &Vdf, axes: &[Axis]) -> Vec<Cut> {
    let mut cuts = Vec::new();
    for (dimension, axis) in axes.iter().enumerate() {
        if axis.cell_count > 1 {
            cuts.push(Cut {
                axis: axis.name.clone(),
                keep: Keep::Within(axis.edges(&occupied_cells(vdf, dimension))),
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

/// Makes the scale logarithmic by default, and keeps tiny values from stretching such a scale.
fn with_default_scale(
    mut options: ColourOptions,
    field: &Field,
    plane: &Plane,
) -> Result<ColourOptions> {
    let scale = *options.scale.get_or_insert(Scale::Log);
    if scale == Scale::Log && options.limits.min.is_none() {
        let values = plane.read(field, SURVEY_RESOLUTION)?.values;
        let peak = values.iter().copied().fold(0.0, f64::max);
        let floor = options.limits.max.unwrap_or(peak) / 10f64.powi(MAX_DECADES);
        if values.iter().any(|&value| value > 0.0 && value < floor) {
            options.limits.min = Some(floor);
        }
    }
    Ok(options)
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
        let integral = integrated(&vdf, 1).unwrap();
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
            };
            integration_axis(&choice, &[cut.parse().unwrap()])
        };
        assert_eq!(axis(None, "vx=0:1"), Ok(Some(2)));
        assert_eq!(axis(None, "vx=0"), Ok(None));
        assert_eq!(axis(Some("vy"), "vx=0"), Ok(Some(1)));
        assert!(axis(Some("y"), "vx=0").is_err());
    }
}
