//! Figures as PNG files, and a viewer for the browser. Both read only the cells that they show.
//!
//! A picture of a field is made in three steps, which the two share:
//!
//! 1. `quantity` chooses the numbers: a variable or its error, as a component or a magnitude.
//! 2. `section` cuts the field's `axis`es down to a plane or a row, and reads that as an `image`.
//! 3. `ruler` gives each value a place on a `scale`, and `colours` turns places into colours.
//!
//! `figure` puts the result on a page with axes and a title: see [`Plot`]. `viewer` sends it bare
//! to a script, which draws the axes itself so that it can pan and zoom: see [`Viewer`].

mod axis;
mod choice;
mod colours;
mod cut;
mod figure;
mod geometry;
mod image;
mod quantity;
mod ruler;
mod scale;
mod section;
#[cfg(test)]
mod testing;
mod text;
mod ticks;
mod triangles;
mod viewer;

pub use colours::{ColourMap, ColourOptions};
pub use cut::Cut;
pub use figure::{Distribution, FieldLines, Hemisphere, Plot, Spot, Subject};
pub use geometry::Size;
pub use quantity::{Component, Quantity, Reference};
pub use ruler::Limits;
pub use scale::Scale;
pub use viewer::Viewer;
