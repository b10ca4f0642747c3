//! The quantities that are computed value by value. Each may use those before it.

use std::f64::consts::{PI, TAU};

use fieldpack_dataset::constants::{BOLTZMANN, MU_0, SPEED_OF_LIGHT};
use glam::{DMat3, DVec3};

pub(super) struct Rule {
    pub name: &'static str,
    pub units: &'static str,
    /// With their numbers of components. One that begins with `/` is the population's own.
    pub inputs: &'static [(&'static str, usize)],
    pub components: usize,
    pub needs_species: bool,
    /// From the inputs' components in turn, and a particle's mass and charge.
    pub formula: fn(&[f64], (f64, f64), &mut [f64]),
}

/// Inputs are bound as an `f64`, a `DVec3` or a `DMat3`, and `with` binds the mass and the charge.
macro_rules! rules {
    ($($name:literal [$units:literal] ($($input:ident: $kind:ident = $source:literal),+) $(with $species:pat)? => $result:ident($value:expr);)+) => {
        &[$(Rule {
            name: $name,
            units: $units,
            inputs: &[$(($source, <$kind as Value>::COMPONENTS)),+],
            components: <$result as Value>::COMPONENTS,
            needs_species: !concat!($(stringify!($species))?).is_empty(),
            formula: |mut given, _species, result| {
                $(let $input = <$kind as Value>::take(&mut given);)+
                $(let $species = _species;)?
                <$result as Value>::put($value, result);
            },
        }),+]
    };
}

trait Value {
    const COMPONENTS: usize;

    fn take(from: &mut &[f64]) -> Self;
    fn put(self, to: &mut [f64]);
}

impl<T: bytemuck::Pod> Value for T {
    const COMPONENTS: usize = size_of::<T>() / 8;

    fn take(from: &mut &[f64]) -> Self {
        let own;
        (own, *from) = from.split_at(Self::COMPONENTS);
        bytemuck::cast_slice(own)[0]
    }

    fn put(self, to: &mut [f64]) {
        to.copy_from_slice(bytemuck::cast_slice(&[self]));
    }
}

/// A restart file's mass density, velocity and charge density.
type Moments = [f64; 5];

fn trace(p: DMat3) -> f64 {
    p.x_axis.x + p.y_axis.y + p.z_axis.z
}

/// Swisdak's Q, from the trace and the sum of the principal minors.
fn agyrotropy(p: DMat3, parallel: f64) -> f64 {
    let (first, second) = (trace(p), (trace(p).powi(2) - trace(p * p)) / 2.0);
    1.0 - 4.0 * second / ((first - parallel) * (first + 3.0 * parallel))
}

fn plasma_frequency(n: f64, (m, q): (f64, f64)) -> f64 {
    SPEED_OF_LIGHT * (MU_0 * n * q * q / m).sqrt()
}

pub(super) const OF_A_POPULATION: &[Rule] = rules! {
    "vg_rhom" ["kg/m^3"] (n: f64 = "/vg_rho") with (m, _) => f64(m * n);
    "vg_rhoq" ["C/m^3"] (n: f64 = "/vg_rho") with (_, q) => f64(q * n);
    "vg_pressure" ["Pa"] (diagonal: DVec3 = "/vg_ptensor_diagonal") => f64(diagonal.element_sum() / 3.0);
    "vg_thermalvelocity" ["m/s"] (p: f64 = "/vg_pressure", rho: f64 = "/vg_rhom") => f64((8.0 * p / (PI * rho)).sqrt());
    "vg_gyrofrequency" ["rad/s"] (b: DVec3 = "vg_b_vol") with (m, q) => f64(q.abs() * b.length() / m);
    "vg_gyroperiod" ["s"] (omega: f64 = "/vg_gyrofrequency") => f64(TAU / omega);
    "vg_larmor" ["m"] (speed: f64 = "/vg_thermalvelocity", omega: f64 = "/vg_gyrofrequency") => f64(speed / omega);
    "vg_plasmafrequency" ["rad/s"] (n: f64 = "/vg_rho") with species => f64(plasma_frequency(n, species));
    "vg_plasmaperiod" ["s"] (omega: f64 = "/vg_plasmafrequency") => f64(TAU / omega);
    "vg_di" ["m"] (omega: f64 = "/vg_plasmafrequency") => f64(SPEED_OF_LIGHT / omega);
};

pub(super) const OF_THE_WHOLE: &[Rule] = rules! {
    "vg_rhom" ["kg/m^3"] (moments: Moments = "moments") => f64(moments[0]);
    "vg_v" ["m/s"] (moments: Moments = "moments") => DVec3(DVec3::from_slice(&moments[1..]));
    "vg_rhoq" ["C/m^3"] (moments: Moments = "moments") => f64(moments[4]);
    "vg_pressure" ["Pa"] (diagonal: DVec3 = "pressure") => f64(diagonal.element_sum() / 3.0);
    "vg_p_magnetic" ["Pa"] (b: DVec3 = "vg_b_vol") => f64(b.length_squared() / (2.0 * MU_0));
    "vg_poynting" ["W/m^2"] (e: DVec3 = "vg_e_vol", b: DVec3 = "vg_b_vol") => DVec3(e.cross(b) / MU_0);
    "vg_va" ["m/s"] (b: DVec3 = "vg_b_vol", rho: f64 = "vg_rhom") => f64(b.length() / (MU_0 * rho).sqrt());
    "vg_vs" ["m/s"] (p: f64 = "vg_pressure", rho: f64 = "vg_rhom") => f64((5.0 * p / (3.0 * rho)).sqrt());
    "vg_vms" ["m/s"] (alfven: f64 = "vg_va", sound: f64 = "vg_vs") => f64(alfven.hypot(sound));
    "vg_ma" [""] (v: DVec3 = "vg_v", speed: f64 = "vg_va") => f64(v.length() / speed);
    "vg_ms" [""] (v: DVec3 = "vg_v", speed: f64 = "vg_vs") => f64(v.length() / speed);
    "vg_mms" [""] (v: DVec3 = "vg_v", speed: f64 = "vg_vms") => f64(v.length() / speed);
};

/// For each population, and for all together.
pub(super) const OF_ANY_PLASMA: &[Rule] = rules! {
    "vg_temperature" ["K"] (p: f64 = "/vg_pressure", n: f64 = "/vg_rho") => f64(p / (n * BOLTZMANN));
    "vg_p_parallel" ["Pa"] (p: DMat3 = "/vg_ptensor", b: DVec3 = "vg_b_vol") => f64(b.dot(p * b) / b.length_squared());
    "vg_p_perpendicular" ["Pa"] (p: DMat3 = "/vg_ptensor", along: f64 = "/vg_p_parallel") => f64((trace(p) - along) / 2.0);
    "vg_p_anisotropy" [""] (across: f64 = "/vg_p_perpendicular", along: f64 = "/vg_p_parallel") => f64(across / along);
    "vg_t_parallel" ["K"] (p: f64 = "/vg_p_parallel", n: f64 = "/vg_rho") => f64(p / (n * BOLTZMANN));
    "vg_t_perpendicular" ["K"] (p: f64 = "/vg_p_perpendicular", n: f64 = "/vg_rho") => f64(p / (n * BOLTZMANN));
    "vg_t_anisotropy" [""] (ratio: f64 = "/vg_p_anisotropy") => f64(ratio);
    "vg_gyrotropy" [""] (p: DMat3 = "/vg_ptensor", along: f64 = "/vg_p_parallel") => f64(agyrotropy(p, along));
    "vg_v_parallel" ["m/s"] (v: DVec3 = "/vg_v", b: DVec3 = "vg_b_vol") => f64(v.dot(b) / b.length());
    "vg_v_perpendicular" ["m/s"] (v: DVec3 = "/vg_v", b: DVec3 = "vg_b_vol") => f64(v.cross(b).length() / b.length());
    "vg_pdyn" ["Pa"] (rho: f64 = "/vg_rhom", v: DVec3 = "/vg_v") => f64(rho * v.length_squared());
    "vg_pdynx" ["Pa"] (rho: f64 = "/vg_rhom", v: DVec3 = "/vg_v") => f64(rho * v.x * v.x);
    "vg_beta" [""] (p: f64 = "/vg_pressure", b: DVec3 = "vg_b_vol") => f64(2.0 * MU_0 * p / b.length_squared());
    "vg_beta_parallel" [""] (p: f64 = "/vg_p_parallel", b: DVec3 = "vg_b_vol") => f64(2.0 * MU_0 * p / b.length_squared());
    "vg_beta_perpendicular" [""] (p: f64 = "/vg_p_perpendicular", b: DVec3 = "vg_b_vol") => f64(2.0 * MU_0 * p / b.length_squared());
    "vg_beta_star" [""] (p: f64 = "/vg_pressure", dynamic: f64 = "/vg_pdyn", b: DVec3 = "vg_b_vol") => f64(2.0 * MU_0 * (p + dynamic) / b.length_squared());
};
