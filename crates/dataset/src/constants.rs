//! Physical constants. They have Vlasiator's values, so that results agree with what it writes.

/// The mass of a proton, in kg.
pub const PROTON_MASS: f64 = 1.672_621_58e-27;
/// The mass of an electron, in kg.
pub const ELECTRON_MASS: f64 = 9.109_381_88e-31;
/// The charge of a proton, in C.
pub const ELEMENTARY_CHARGE: f64 = 1.602_176_53e-19;
/// Boltzmann's constant, in J/K.
pub const BOLTZMANN: f64 = 1.380_650_3e-23;
/// The permeability of the vacuum, in H/m.
pub const MU_0: f64 = 1.256_637_06e-6;
/// The speed of light, in m/s.
pub const SPEED_OF_LIGHT: f64 = 299_792_458.0;
/// The radius of the Earth, in m.
pub const EARTH_RADIUS: f64 = 6.3712e6;
