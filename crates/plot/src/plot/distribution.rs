//! A velocity distribution, cut or integrated along one axis.

use std::ops::Range;

use fieldpack::{Array, DataType, Field, Result, Vdf, ensure, nearest_name};

use super::{Figure, Scene, Spot, place};
use crate::{ColourOptions, Cut, Scale, axis::Axis, plane::Plane};

const AXES: [&str; 3] = ["vx", "vy", "vz"];
/// The decades that are shown below the peak, unless a minimum is given.
const DECADES: i32 = 8;

impl Scene<'_> {
    pub(super) fn distribution(
        &self,
        spot: Spot,
        population: Option<&str>,
        along: Option<&str>,
    ) -> Result<Figure> {
        let population = self.step.population(population)?;
        let cell = match spot {
            Spot::Cell(cell) => cell,
            Spot::Near(point) => population.nearest_cell(point)?,
        };
        let vdf = population.vdf(cell)?;
        ensure!(
            !vdf.blocks.ids.is_empty(),
            OutOfRange,
            "the distribution of cell {cell} is empty"
        );
        let (mut axes, occupied) = (
            Axis::of_grid(
                &vdf.mesh.grid,
                &AXES.map(String::from),
                &("km/s".into(), 1e3),
            ),
            occupied(&vdf),
        );
        let is_cut = self.cuts.iter().any(|cut| cut.to.is_none());
        let (field, name) = match along.or((!is_cut).then_some("vz")) {
            None => (vdf.field()?, format!("{} f", population.name)),
            Some(name) => {
                let axis = AXES.iter().position(|&own| own == name);
                let axis = axis.ok_or_else(|| nearest_name("axis", name, AXES))?;
                axes[axis].cells = 1;
                (
                    integrated(&vdf, axis)?,
                    format!("{} ∫f d{name}", population.name),
                )
            }
        };
        let around = |(axis, cells): (&Axis, Range<usize>)| {
            let [from, to] = [cells.start, cells.end].map(|own| axis.position(own as f64));
            (axis.cells > 1).then(|| Cut {
                axis: axis.name.clone(),
                from,
                to: Some(to),
            })
        };
        let cuts: Vec<Cut> = axes
            .iter()
            .zip(occupied)
            .filter_map(around)
            .chain(self.cuts.clone())
            .collect();
        let (plane, mut field) = (Plane::new(axes, true, &cuts)?, field);
        field.name = name;
        let details = [format!(
            "cell {cell} at {}",
            place(population.space.levels.centre(cell)?)
        )];
        if plane.shown.len() == 1 {
            return self.row(&field, &plane, &details);
        }
        let ColourOptions {
            scale,
            limits: [mut min, max],
            map,
        } = self.plot.colours;
        let scale = scale.unwrap_or(Scale::Log);
        if scale == Scale::Log && min.is_none() {
            let values = plane.read(&field, [1000; 2])?.values;
            let floor =
                max.unwrap_or(values.iter().copied().fold(0.0, f64::max)) / 10f64.powi(DECADES);
            min = values
                .iter()
                .any(|&own| own > 0.0 && own < floor)
                .then_some(floor);
        }
        self.map(
            &field,
            &plane,
            ColourOptions {
                scale: Some(scale),
                limits: [min, max],
                map,
            },
            &details,
        )
    }
}

/// The box of cells that its blocks take.
fn occupied(vdf: &Vdf) -> [Range<usize>; 3] {
    [0, 1, 2].map(|axis| {
        let firsts = || {
            vdf.blocks
                .ids
                .iter()
                .filter_map(|&id| Some(vdf.mesh.cells_of(id).next()?[axis]))
        };
        firsts().min().unwrap_or(0)..firsts().max().unwrap_or(0) + vdf.mesh.block_width
    })
}

/// It has one cell along `axis`.
fn integrated(vdf: &Vdf, axis: usize) -> Result<Field> {
    let (mut shape, width) = (vdf.mesh.grid.shape, vdf.mesh.grid.spacing()[axis]);
    shape[axis] = 1;
    let mut sums = Array::zeros(DataType::F64, &shape)?;
    let cells = vdf.blocks.ids.iter().flat_map(|&id| vdf.mesh.cells_of(id));
    let all = sums.values_mut::<f64>();
    for (mut cell, f) in cells.zip(vdf.blocks.values.to_f64()) {
        cell[axis] = 0;
        all[(cell[0] * shape[1] + cell[1]) * shape[2] + cell[2]] += f * width;
    }
    Ok(Field::from_array("", sums).with_attr("units", "s^2/m^5"))
}
