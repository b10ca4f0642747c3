//! Physical constants. They have Vlasiator's values, so that results agree with what it writes.

/// In kg.
pub const PROTON_MASS: f64 = 1.672_621_58e-27;
/// In kg.
pub const ELECTRON_MASS: f64 = 9.109_381_88e-31;
/// In C.
pub const ELEMENTARY_CHARGE: f64 = 1.602_176_53e-19;
/// In J/K.
pub const BOLTZMANN: f64 = 1.380_650_3e-23;
/// In H/m.
pub const MU_0: f64 = 1.256_637_06e-6;
/// In m/s.
pub const SPEED_OF_LIGHT: f64 = 299_792_458.0;
/// In metres.
pub const EARTH_RADIUS: f64 = 6.3712e6;
