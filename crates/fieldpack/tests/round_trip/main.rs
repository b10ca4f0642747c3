//! Packs random datasets from memory, opens the stores, and checks them against their sources.
//!
//! The values are compared here, one by one, and not only by `verify`, which is under test too.

mod checks;
mod faults;
mod meshes;
mod plain;
mod series;
mod sharing;
mod sources;
