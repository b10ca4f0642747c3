//! What a figure's values are called, and the units in which they are shown.

use fieldpack::{Field, Result, support::Context};

use super::scene::Scene;
use crate::{
    axis::Units,
    notation::{Customs, Label, customary_units, named_units, symbol_of},
};

/// The meshes of Vlasiator, whose variables are a space plasma's.
const PLASMA_MESHES: [&str; 3] = ["SpatialGrid", "fsgrid", "ionosphere"];

/// The name and the units of the values that a figure shows.
#[derive(Clone, Debug)]
pub(super) struct Measure {
    /// The symbol, or else the variable's name.
    pub name: Label,
    pub units: Units,
    /// Whether the user chose the units, and so gives limits and levels in them.
    is_chosen: bool,
}

impl Measure {
    pub fn of(scene: &Scene, field: &Field) -> Result<Self> {
        let stored = field.units().unwrap_or_default();
        let units = match &scene.plot.units {
            Some(wanted) => named_units(stored, wanted).about(&field.name)?,
            None => customary_units(stored, customs_of(scene, field)),
        };
        Ok(Self {
            name: symbol_of(&field.name).unwrap_or_else(|| Label::plain(&field.name)),
            units,
            is_chosen: scene.plot.units.is_some(),
        })
    }

    /// For values that are in `units` already, and can have no others.
    pub fn fixed(name: &str, units: &str) -> Self {
        Self {
            name: Label::plain(name),
            units: Units::new(units, 1.0),
            is_chosen: false,
        }
    }

    pub fn label(&self) -> Label {
        self.name.clone().in_units(&self.units.name)
    }

    /// Converts stored values to the units that are shown.
    pub fn show(&self, values: &mut [f64]) {
        for value in values {
            *value /= self.units.size;
            if value.is_infinite() {
                *value = f64::NAN;
            }
        }
    }

    /// Converts a limit or a level, as the user gave it, to the units that are shown.
    pub fn show_given(&self, number: f64) -> f64 {
        if self.is_chosen || self.units.size == 1.0 {
            return number;
        }
        // 1e-7 / 1e-9 is just below 100, and the scale would lose its last tick.
        let rounded = format!("{:.12e}", number / self.units.size);
        rounded.parse().unwrap_or(f64::NAN)
    }
}

fn customs_of(scene: &Scene, field: &Field) -> Customs {
    let meshes = &scene.step.meshes;
    if scene.step.has_sphere_under(field) {
        Customs::Ionosphere
    } else if PLASMA_MESHES.iter().any(|&name| meshes.contains_key(name)) {
        Customs::Magnetosphere
    } else {
        Customs::AsStored
    }
}
