//! The quantities that are computed in each cell from that cell's values alone.
//!
//! To add one:
//!
//! 1. Write a plain function of `f64`, `DVec3` or `DMat3`, in SI units, below the tables.
//! 2. Give it an entry in one of the tables, as a call on the [`Input`] constants. It may use
//!    the quantities above it. A variable that has no constant yet needs a line among those.
//!
//! The quantity then exists in every interface, for each file that has its inputs. Give it a value
//! in `quantities/tests.rs`, which checks that none is left out, a formula in
//! `tests/test_derived.py`, and a row in docs/reference/analysis.md. Use analysator's name if it
//! has one.

#[cfg(test)]
mod tests;

use std::f64::consts::{PI, TAU};

use fieldpack_dataset::constants::{
    BOLTZMANN, ELECTRON_MASS, ELEMENTARY_CHARGE, MU_0, SPEED_OF_LIGHT,
};
use glam::{DMat3, DVec3};

use crate::{
    formula::{Input, Quantity, quantity},
    variables::NO_UNITS,
};

// The inputs that are the same for all populations.
const B: Input<DVec3> = Input::shared("vg_b_vol");
const E: Input<DVec3> = Input::shared("vg_e_vol");
const J: Input<DVec3> = Input::shared("vg_j");
const ALFVEN_SPEED: Input<f64> = Input::shared("vg_va");
const SOUND_SPEED: Input<f64> = Input::shared("vg_vs");
const MAGNETOSONIC_SPEED: Input<f64> = Input::shared("vg_vms");
const RESTART_MOMENTS: Input<RestartMoments> = Input::shared("moments");
const RESTART_P_DIAGONAL: Input<DVec3> = Input::shared("pressure");

// The inputs of the population, or of the whole plasma, that a quantity is computed for.
const DENSITY: Input<f64> = Input::of_subject("vg_rho");
const MASS_DENSITY: Input<f64> = Input::of_subject("vg_rhom");
const CHARGE_DENSITY: Input<f64> = Input::of_subject("vg_rhoq");
const VELOCITY: Input<DVec3> = Input::of_subject("vg_v");
const PRESSURE: Input<f64> = Input::of_subject("vg_pressure");
const P_TENSOR: Input<DMat3> = Input::of_subject("vg_ptensor");
const P_DIAGONAL: Input<DVec3> = Input::of_subject("vg_ptensor_diagonal");
const P_PARALLEL: Input<f64> = Input::of_subject("vg_p_parallel");
const P_PERPENDICULAR: Input<f64> = Input::of_subject("vg_p_perpendicular");
const P_ANISOTROPY: Input<f64> = Input::of_subject("vg_p_anisotropy");
const P_DYNAMIC: Input<f64> = Input::of_subject("vg_pdyn");
const THERMAL_SPEED: Input<f64> = Input::of_subject("vg_thermalvelocity");
const GYROFREQUENCY: Input<f64> = Input::of_subject("vg_gyrofrequency");
const PLASMA_FREQUENCY: Input<f64> = Input::of_subject("vg_plasmafrequency");

// The inputs that only a population has.
const MASS: Input<f64> = Input::particle_mass();
const CHARGE: Input<f64> = Input::particle_charge();

/// What each population has, and so do its thermal and non-thermal parts. They are named as in
/// `proton/vg_pressure` and `proton/vg_pressure_thermal`.
#[rustfmt::skip]
pub(crate) const OF_EACH_PART_OF_A_POPULATION: &[Quantity] = &[
    quantity!("vg_rhom", "kg/m^3", mass_density(DENSITY, MASS)),
    quantity!("vg_pressure", "Pa", scalar_pressure(P_DIAGONAL)),
];

/// What each population has, and the whole plasma, and the parts of either.
#[rustfmt::skip]
pub(crate) const OF_ANY_PART: &[Quantity] = &[
    quantity!("vg_temperature", "K", temperature(PRESSURE, DENSITY)),
    quantity!("vg_p_parallel", "Pa", parallel_pressure(P_TENSOR, B)),
    quantity!("vg_p_perpendicular", "Pa", perpendicular_pressure(P_TENSOR, P_PARALLEL)),
    quantity!("vg_p_anisotropy", NO_UNITS, pressure_anisotropy(P_PERPENDICULAR, P_PARALLEL)),
    quantity!("vg_t_parallel", "K", temperature(P_PARALLEL, DENSITY)),
    quantity!("vg_t_perpendicular", "K", temperature(P_PERPENDICULAR, DENSITY)),
    quantity!("vg_t_anisotropy", NO_UNITS, temperature_anisotropy(P_ANISOTROPY)),
    quantity!("vg_v_parallel", "m/s", parallel_part(VELOCITY, B)),
    quantity!("vg_v_perpendicular", "m/s", perpendicular_part(VELOCITY, B)),
];

/// What only a population has. Populations come first, and so cannot use the whole plasma's.
#[rustfmt::skip]
pub(crate) const OF_EACH_POPULATION: &[Quantity] = &[
    quantity!("vg_rhoq", "C/m^3", charge_density(DENSITY, CHARGE)),
    quantity!("vg_thermalvelocity", "m/s", thermal_speed(PRESSURE, MASS_DENSITY)),
    quantity!("vg_gyrofrequency", "rad/s", gyrofrequency(B, MASS, CHARGE)),
    quantity!("vg_gyroperiod", "s", period(GYROFREQUENCY)),
    quantity!("vg_larmor", "m", larmor_radius(THERMAL_SPEED, GYROFREQUENCY)),
    quantity!("vg_plasmafrequency", "rad/s", plasma_frequency(DENSITY, MASS, CHARGE)),
    quantity!("vg_plasmaperiod", "s", period(PLASMA_FREQUENCY)),
    quantity!("vg_di", "m", inertial_length(PLASMA_FREQUENCY)),
];

/// What only all populations together have. It may use the sums in `totals`, and comes before the
/// whole plasma's other tables.
#[rustfmt::skip]
pub(crate) const OF_THE_WHOLE_PLASMA: &[Quantity] = &[
    quantity!("vg_rhom", "kg/m^3", restart_mass_density(RESTART_MOMENTS)),
    quantity!("vg_v", "m/s", restart_velocity(RESTART_MOMENTS)),
    quantity!("vg_rhoq", "C/m^3", restart_charge_density(RESTART_MOMENTS)),
    quantity!("vg_pressure", "Pa", scalar_pressure(RESTART_P_DIAGONAL)),
    quantity!("vg_p_magnetic", "Pa", magnetic_pressure(B)),
    quantity!("vg_poynting", "W/m^2", poynting_flux(E, B)),
    quantity!("vg_e_parallel", "V/m", parallel_part(E, B)),
    quantity!("vg_e_perpendicular", "V/m", perpendicular_part(E, B)),
    quantity!("vg_e_convective", "V/m", convective_field(VELOCITY, B)),
    quantity!("vg_j_parallel", "A/m^2", parallel_part(J, B)),
    quantity!("vg_j_perpendicular", "A/m^2", perpendicular_part(J, B)),
    quantity!("vg_va", "m/s", alfven_speed(B, MASS_DENSITY)),
    quantity!("vg_vs", "m/s", sound_speed(PRESSURE, MASS_DENSITY)),
    quantity!("vg_vms", "m/s", magnetosonic_speed(ALFVEN_SPEED, SOUND_SPEED)),
    quantity!("vg_ma", NO_UNITS, mach_number(VELOCITY, ALFVEN_SPEED)),
    quantity!("vg_ms", NO_UNITS, mach_number(VELOCITY, SOUND_SPEED)),
    quantity!("vg_mms", NO_UNITS, mach_number(VELOCITY, MAGNETOSONIC_SPEED)),
];

/// What each population has, and the whole plasma too.
#[rustfmt::skip]
pub(crate) const OF_ANY_PLASMA: &[Quantity] = &[
    quantity!("vg_gyrotropy", NO_UNITS, agyrotropy(P_TENSOR, P_PARALLEL)),
    quantity!("vg_pdyn", "Pa", dynamic_pressure(MASS_DENSITY, VELOCITY)),
    quantity!("vg_pdynx", "Pa", dynamic_pressure_along_x(MASS_DENSITY, VELOCITY)),
    quantity!("vg_beta", NO_UNITS, beta(PRESSURE, B)),
    quantity!("vg_beta_parallel", NO_UNITS, beta(P_PARALLEL, B)),
    quantity!("vg_beta_perpendicular", NO_UNITS, beta(P_PERPENDICULAR, B)),
    quantity!("vg_beta_star", NO_UNITS, beta_star(PRESSURE, P_DYNAMIC, B)),
];

/// What the whole plasma has if no population is negative. The electrons then cancel the charge
/// density of the populations.
#[rustfmt::skip]
pub(crate) const OF_IONS_IN_AN_ELECTRON_FLUID: &[Quantity] = &[
    quantity!("vg_e_hall", "V/m", hall_field(J, B, CHARGE_DENSITY)),
    quantity!("vg_di", "m", ion_inertial_length(MASS_DENSITY, CHARGE_DENSITY)),
    quantity!("vg_de", "m", electron_inertial_length(CHARGE_DENSITY)),
];

/// ρ = m·n, in kg/m³.
fn mass_density(density: f64, mass: f64) -> f64 {
    mass * density
}

/// q·n, in C/m³.
fn charge_density(density: f64, charge: f64) -> f64 {
    charge * density
}

/// P = (Pxx + Pyy + Pzz)/3, in Pa.
fn scalar_pressure(diagonal: DVec3) -> f64 {
    diagonal.element_sum() / 3.0
}

/// The mean speed of a Maxwellian, √(8kT/(πm)) = √(8P/(πρ)), in m/s. Conventions differ, and this
/// is analysator's.
fn thermal_speed(pressure: f64, mass_density: f64) -> f64 {
    (8.0 * pressure / (PI * mass_density)).sqrt()
}

/// Ω = |q|·|B|/m, in rad/s.
fn gyrofrequency(b: DVec3, mass: f64, charge: f64) -> f64 {
    charge.abs() * b.length() / mass
}

/// 2π/ω, in s.
fn period(angular_frequency: f64) -> f64 {
    TAU / angular_frequency
}

/// The thermal speed over Ω, in m.
fn larmor_radius(thermal_speed: f64, gyrofrequency: f64) -> f64 {
    thermal_speed / gyrofrequency
}

/// ωp = √(n·q²/(ε₀·m)), in rad/s, where 1/ε₀ = μ₀·c².
fn plasma_frequency(density: f64, mass: f64, charge: f64) -> f64 {
    SPEED_OF_LIGHT * (MU_0 * density * charge * charge / mass).sqrt()
}

/// c/ωp, in m.
fn inertial_length(plasma_frequency: f64) -> f64 {
    SPEED_OF_LIGHT / plasma_frequency
}

/// The five components of a restart file's variable `moments`.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct RestartMoments {
    mass_density: f64,
    velocity: DVec3,
    charge_density: f64,
}

/// ρ, in kg/m³.
fn restart_mass_density(moments: RestartMoments) -> f64 {
    moments.mass_density
}

/// V, in m/s.
fn restart_velocity(moments: RestartMoments) -> DVec3 {
    moments.velocity
}

/// Σ q·n, in C/m³.
fn restart_charge_density(moments: RestartMoments) -> f64 {
    moments.charge_density
}

/// B²/(2μ₀), in Pa.
fn magnetic_pressure(b: DVec3) -> f64 {
    b.length_squared() / (2.0 * MU_0)
}

/// S = E × B/μ₀, in W/m².
fn poynting_flux(e: DVec3, b: DVec3) -> DVec3 {
    e.cross(b) / MU_0
}

/// vA = |B|/√(μ₀ρ), in m/s.
fn alfven_speed(b: DVec3, mass_density: f64) -> f64 {
    b.length() / (MU_0 * mass_density).sqrt()
}

/// vs = √(γP/ρ) with γ = 5/3, in m/s.
fn sound_speed(pressure: f64, mass_density: f64) -> f64 {
    (5.0 * pressure / (3.0 * mass_density)).sqrt()
}

/// √(vA² + vs²), in m/s.
fn magnetosonic_speed(alfven_speed: f64, sound_speed: f64) -> f64 {
    alfven_speed.hypot(sound_speed)
}

/// |V| over the speed of a wave.
fn mach_number(velocity: DVec3, wave_speed: f64) -> f64 {
    velocity.length() / wave_speed
}

/// T = P/(n·k), in K.
fn temperature(pressure: f64, density: f64) -> f64 {
    pressure / (density * BOLTZMANN)
}

/// P∥ = B·P·B/B², in Pa.
fn parallel_pressure(tensor: DMat3, b: DVec3) -> f64 {
    b.dot(tensor * b) / b.length_squared()
}

/// P⊥ = (trace P − P∥)/2, in Pa.
fn perpendicular_pressure(tensor: DMat3, parallel_pressure: f64) -> f64 {
    (trace(tensor) - parallel_pressure) / 2.0
}

fn trace(tensor: DMat3) -> f64 {
    tensor.x_axis.x + tensor.y_axis.y + tensor.z_axis.z
}

/// P⊥/P∥.
fn pressure_anisotropy(perpendicular_pressure: f64, parallel_pressure: f64) -> f64 {
    perpendicular_pressure / parallel_pressure
}

/// T⊥/T∥, which equals P⊥/P∥ and so needs no density.
fn temperature_anisotropy(pressure_anisotropy: f64) -> f64 {
    pressure_anisotropy
}

/// Swisdak's Q = 1 − 4·I₂/((I₁ − P∥)·(I₁ + 3P∥)), where I₁ is the tensor's trace and I₂ the sum of
/// its principal minors. It is 0 for a tensor that is symmetric about B, and at most 1.
fn agyrotropy(tensor: DMat3, parallel_pressure: f64) -> f64 {
    let i1 = trace(tensor);
    let i2 = (i1.powi(2) - trace(tensor * tensor)) / 2.0;
    1.0 - 4.0 * i2 / ((i1 - parallel_pressure) * (i1 + 3.0 * parallel_pressure))
}

/// The component of a vector along B, such as V∥ = V·B/|B|.
fn parallel_part(vector: DVec3, b: DVec3) -> f64 {
    vector.dot(b) / b.length()
}

/// The length of a vector's part across B, such as V⊥ = |V × B|/|B|.
fn perpendicular_part(vector: DVec3, b: DVec3) -> f64 {
    vector.cross(b).length() / b.length()
}

/// The convective term of Ohm's law, −V × B, in V/m.
fn convective_field(velocity: DVec3, b: DVec3) -> DVec3 {
    b.cross(velocity)
}

/// The Hall term of Ohm's law, J × B/(e·nₑ), in V/m.
fn hall_field(current: DVec3, b: DVec3, charge_density: f64) -> DVec3 {
    current.cross(b) / charge_density
}

/// √(ρ/μ₀)/(e·nₑ), in m. At this scale the Hall term matches the convective term of a flow at the
/// Alfvén speed. For one kind of ion it is c/ωp.
fn ion_inertial_length(mass_density: f64, charge_density: f64) -> f64 {
    (mass_density / MU_0).sqrt() / charge_density
}

/// c/ωp of the electrons, in m.
fn electron_inertial_length(charge_density: f64) -> f64 {
    let density = charge_density / ELEMENTARY_CHARGE;
    inertial_length(plasma_frequency(density, ELECTRON_MASS, ELEMENTARY_CHARGE))
}

/// ρV², in Pa.
fn dynamic_pressure(mass_density: f64, velocity: DVec3) -> f64 {
    mass_density * velocity.length_squared()
}

/// ρVx², in Pa.
fn dynamic_pressure_along_x(mass_density: f64, velocity: DVec3) -> f64 {
    mass_density * velocity.x * velocity.x
}

/// β = 2μ₀P/B², a pressure over the magnetic one.
fn beta(pressure: f64, b: DVec3) -> f64 {
    2.0 * MU_0 * pressure / b.length_squared()
}

/// β* = 2μ₀(P + ρV²)/B².
fn beta_star(pressure: f64, dynamic_pressure: f64, b: DVec3) -> f64 {
    beta(pressure + dynamic_pressure, b)
}
