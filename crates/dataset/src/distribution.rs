//! Velocity distributions (VDFs), which kinetic plasma simulations keep in some cells of space.
//!
//! A distribution is the density of one species of particles over a grid of velocities. Nearly all
//! of that grid is empty, so it is cut into cubic *blocks*, and only those with particles are kept.
//!
//! - A [`VelocityMesh`] is the grid and the numbering of its blocks.
//! - A [`Vdf`] is the distribution in one cell of space.
//! - A [`Population`] is a species, which reads the distribution of any cell from its format.

mod population;
mod vdf;
mod velocity_mesh;

pub use population::{Population, VdfSource};
pub use vdf::{Blocks, Moments, Vdf};
pub use velocity_mesh::VelocityMesh;
