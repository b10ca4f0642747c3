//! One number for each place, at one step: what a picture shows and the pointer reads.

use std::sync::Arc;

use fieldpack::{Dataset, Field, Result};

use super::{
    cap,
    inputs::{Comparison, Inputs},
    query::Query,
    window::{Curve, Raster, Window},
};
use crate::{
    axis::{Axis, axes_of_field},
    polar_cap::PolarCap,
    quantity::field_label,
    section::Domain,
};

/// A component or the magnitude of a variable, or of its error.
pub(super) struct Layer {
    pub step: Arc<Dataset>,
    /// All components, where they are stored.
    pub stored: Field,
    /// The number that is shown, at the centres of the cells.
    pub scalar: Field,
    /// Their positions are in the units that are shown, as all the page's are.
    pub axes: Vec<Axis>,
    /// One of those units in the data's, which in space are metres.
    pub unit_size: f64,
    comparison: Comparison,
}

/// The values in a window.
pub(super) enum Values {
    Raster(Raster),
    Curve(Curve),
}

impl Values {
    pub fn numbers_mut(&mut self) -> &mut [f64] {
        match self {
            Self::Raster(raster) => &mut raster.image.values,
            Self::Curve(curve) => &mut curve.values,
        }
    }
}

impl Layer {
    /// The layer that a query chooses. Only coordinates are read yet.
    pub fn new(inputs: &Inputs, query: &Query) -> Result<Self> {
        let dataset = inputs.shown(query.show)?;
        let mut quantity = query.quantity()?;
        // Coordinates are found by the variable's name, which its error does not have.
        let variable = quantity.field(dataset, query.step)?;
        quantity.against = inputs.reference(query.show)?;
        let stored = quantity.field(dataset, query.step)?;
        let scalar = quantity.scalar_of(&stored.cell_centred()?)?;

        let step = dataset.step(query.step)?;
        let mut axes = if step.has_sphere_under(&stored) {
            cap::axes()
        } else {
            axes_of_field(&step, &variable)?
        };
        make_names_distinct(&mut axes);
        let unit_size = axes.first().map_or(1.0, |axis| axis.units.size);
        Ok(Self {
            step,
            stored,
            scalar,
            axes: axes.into_iter().map(Axis::in_shown_units).collect(),
            unit_size,
            comparison: query.show,
        })
    }

    /// The name and the units of the numbers.
    pub fn label(&self) -> String {
        let label = field_label(&self.scalar);
        match self.comparison {
            Comparison::Source => format!("source's {label}"),
            _ => label,
        }
    }

    pub fn domain(&self) -> Domain {
        Domain::of(&self.stored)
    }

    pub fn is_ionosphere(&self) -> bool {
        self.step.has_sphere_under(&self.stored)
    }

    /// The cap that a position on each axis chooses, if the layer is on the ionosphere.
    pub fn cap_at(&self, positions: &[f64]) -> Result<Option<PolarCap>> {
        PolarCap::under(&self.stored, &self.step, cap::hemisphere_at(positions))
    }

    /// Reads a window. Markers that are not declared may stay as they are.
    pub fn read(&self, window: &Window) -> Result<Values> {
        if let Some(polar_cap) = self.cap_at(&window.positions)? {
            return cap::read(&polar_cap, &self.scalar, window).map(Values::Raster);
        }
        Ok(match window.up {
            Some(up) => Values::Raster(window.read_raster(&self.scalar, &self.axes, up)?),
            None => Values::Curve(window.read_curve(&self.scalar, &self.axes)?),
        })
    }
}

/// Where a plane lies on an axis at first: at the first time, at the origin of space, or in the middle.
pub(super) fn home_on(axis: &Axis, domain: Domain) -> f64 {
    let cell = match axis.cell_at(0.0) {
        _ if axis.is_time => 0,
        Ok(cell) if domain == Domain::Space && axis.extent().low < 0.0 => cell,
        _ => axis.cell_count() / 2,
    };
    axis.centre(cell)
}

/// The page's address knows axes by name, and a matrix may have one dimension twice.
fn make_names_distinct(axes: &mut [Axis]) {
    for index in 1..axes.len() {
        while axes[..index]
            .iter()
            .any(|earlier| earlier.name == axes[index].name)
        {
            axes[index].name.push('′');
        }
    }
}
