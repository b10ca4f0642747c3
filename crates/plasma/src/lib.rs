//! Derived plasma quantities, and tracers for particles and field lines. All is in SI units.

mod derived;
pub mod trace;

pub use derived::{TensorOrder, add_derived};

/// Vlasiator's own constants, so that results agree with what it writes.
pub mod constants {
    pub use fieldpack_vlsv::{ELECTRON_MASS, ELEMENTARY_CHARGE, PROTON_MASS};

    /// In J/K.
    pub const BOLTZMANN: f64 = 1.380_650_3e-23;
    /// In H/m.
    pub const MU_0: f64 = 1.256_637_06e-6;
    /// In m/s.
    pub const SPEED_OF_LIGHT: f64 = 299_792_458.0;
    /// In metres.
    pub const EARTH_RADIUS: f64 = 6.3712e6;
}
