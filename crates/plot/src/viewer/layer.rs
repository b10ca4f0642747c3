//! One number for each place, at one step: what a picture shows and the pointer reads.

use std::sync::Arc;

use fieldpack::{Dataset, Field, Result};

use super::{
    cap,
    coordinate::{Coordinate, coordinates_of},
    inputs::{Comparison, Inputs},
    query::Query,
    window::{Curve, Raster, Window},
};
use crate::{polar_cap::PolarCap, quantity::field_label, section::Domain};

/// A component or the magnitude of a variable, or of its error.
pub(super) struct Layer {
    pub step: Arc<Dataset>,
    /// All components, where they are stored.
    pub stored: Field,
    /// The number that is shown, at the centres of the cells.
    pub scalar: Field,
    pub coordinates: Vec<Coordinate>,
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
        let coordinates = if step.has_sphere_under(&stored) {
            cap::coordinates()
        } else {
            coordinates_of(&step, &variable)?
        };
        Ok(Self {
            step,
            stored,
            scalar,
            coordinates,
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
            Some(up) => Values::Raster(window.read_raster(&self.scalar, &self.coordinates, up)?),
            None => Values::Curve(window.read_curve(&self.scalar, &self.coordinates)?),
        })
    }
}
