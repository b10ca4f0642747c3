//! Plots, and a viewer for the browser. Both read only the cells that they show.

mod axis;
mod colours;
mod plane;
mod plot;
mod quantity;
mod ruler;
mod viewer;

pub use colours::{ColourMap, ColourOptions};
pub use plane::Cut;
pub use plot::{Hemisphere, Plot, Spot, Subject};
pub use quantity::{Component, Quantity};
pub use ruler::Scale;
pub use viewer::Viewer;

/// The option that has this name.
fn choose<T: Copy>(name: &str, options: &[(&str, T)]) -> fieldpack::Result<T> {
    let names = || {
        options
            .iter()
            .map(|own| own.0)
            .collect::<Vec<_>>()
            .join(", ")
    };
    let found = options.iter().find(|own| own.0 == name).map(|own| own.1);
    found.ok_or_else(|| fieldpack::error!(Usage, "{name:?} is none of {}", names()))
}
