//! Figures for papers, and a viewer for the browser. Both read only the cells that they show.
//!
//! A picture of a field is made in three steps, which the two share:
//!
//! 1. `quantity` chooses the numbers: a variable or its error, as a component or a magnitude.
//! 2. `axis` says where its cells are, and `section` reads a plane or a row of them as an `image`.
//!    For the ionosphere, `polar_cap` does both.
//! 3. `ruler` gives each value a place on a `scale`, and `colours` turns places into colours.
//!
//! `viewer` sends the result bare to a script, which draws the axes itself so that it can pan and
//! zoom: see [`Viewer`]. A [`Plot`] goes on for three more:
//!
//! 4. [`figure`] adds labels in the `notation` of papers, and lines over a map. Python hands such a
//!    [`Figure`](figure::Figure) to matplotlib.
//! 5. `page` lays it out with ticks and a colour bar, as a `drawing` of plain shapes.
//! 6. `drawing` saves those as PNG, SVG or PDF.

mod axis;
mod bins;
mod choice;
mod colours;
mod cut;
mod dates;
mod drawing;
pub mod figure;
mod geometry;
mod image;
mod missing;
mod notation;
mod page;
mod polar_cap;
mod quantity;
mod ruler;
mod scale;
mod section;
#[cfg(test)]
mod testing;
mod text;
mod ticks;
mod viewer;

pub use colours::{ColourMap, ColourOptions};
pub use cut::Cut;
pub use drawing::Format;
pub use figure::{
    Contours, Distribution, Levels, Mask, Movie, Plot, Spot, Storyboard, Subject, Variable,
};
pub use geometry::Size;
pub use notation::Amount;
pub use page::{Paper, PrintLength};
pub use polar_cap::Hemisphere;
pub use quantity::{Component, Quantity, Reference};
pub use ruler::Limits;
pub use scale::Scale;
pub use viewer::Viewer;
