//! Where paths start, and seeds on a ring around the Earth.

use std::f64::consts::TAU;

use fieldpack_dataset::{
    Point,
    constants::{EARTH_RADIUS, ELEMENTARY_CHARGE},
};
use fieldpack_runtime::{Result, ensure};

/// The most seeds that are made at once.
pub(crate) const MAX_SEEDS: usize = 1 << 27;

const EV_PER_KEV: f64 = 1e3;

/// The start of one path.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Seed {
    /// Its time in s. Without one, it starts with the trace.
    pub time: Option<f64>,
    /// Its position in m.
    pub position: Point,
    /// Its velocity in m/s, which a field line ignores.
    pub velocity: Point,
}

/// Seeds that are evenly spaced on a ring in the plane z = 0, each with a random phase of gyration.
#[derive(Clone, Copy, Debug)]
pub struct Shell {
    /// The L-shell, which is the ring's radius in Earth radii.
    pub l: f64,
    /// Each particle's kinetic energy, in keV.
    pub energy: f64,
    /// The angle between each velocity and z, in degrees.
    pub pitch: f64,
    /// The number of seeds.
    pub count: usize,
    /// The seed of the random numbers.
    pub seed: u64,
}

impl Shell {
    /// The seeds for particles of `mass` kg, whose speed is √(2·energy/mass).
    pub fn seeds(&self, mass: f64) -> Result<Vec<Seed>> {
        ensure!(
            self.l > 0.0 && self.energy >= 0.0,
            Usage,
            "the L-shell must be positive, and the energy not negative"
        );
        ensure!(
            self.count <= MAX_SEEDS,
            Usage,
            "{} seeds are above the limit of 2^27",
            self.count
        );
        let radius = self.l * EARTH_RADIUS;
        let speed = (2.0 * EV_PER_KEV * self.energy * ELEMENTARY_CHARGE / mass).sqrt();
        let (sin_pitch, cos_pitch) = self.pitch.to_radians().sin_cos();

        let mut rng = fastrand::Rng::with_seed(self.seed);
        let mut seeds = Vec::with_capacity(self.count);
        for index in 0..self.count {
            let (sin_azimuth, cos_azimuth) = (TAU * index as f64 / self.count as f64).sin_cos();
            let (sin_phase, cos_phase) = (TAU * rng.f64()).sin_cos();
            let direction = [sin_pitch * cos_phase, sin_pitch * sin_phase, cos_pitch];
            seeds.push(Seed {
                time: None,
                position: [radius * cos_azimuth, radius * sin_azimuth, 0.0],
                velocity: direction.map(|component| component * speed),
            });
        }
        Ok(seeds)
    }
}

#[cfg(test)]
mod tests {
    use fieldpack_dataset::constants::PROTON_MASS;
    use glam::DVec3;

    use super::*;

    #[test]
    fn a_shell_has_its_radius_its_energy_and_its_pitch() {
        let shell = Shell {
            l: 2.0,
            energy: 1.0,
            pitch: 60.0,
            count: 4,
            seed: 0,
        };
        let seeds = shell.seeds(PROTON_MASS).unwrap();
        assert_eq!(seeds.len(), 4);
        for (seed, direction) in seeds.iter().zip([DVec3::X, DVec3::Y, -DVec3::X, -DVec3::Y]) {
            assert!(DVec3::from(seed.position).abs_diff_eq(direction * 12_742_400.0, 1e-3));
            // A proton of 1 keV moves at 437.7 km/s.
            let velocity = DVec3::from(seed.velocity);
            assert!((velocity.length() - 437.7e3).abs() < 50.0);
            assert!((velocity.z / velocity.length() - 0.5).abs() < 1e-12);
        }
        assert_ne!(seeds[0].velocity, seeds[1].velocity);
        assert!(
            Shell {
                energy: -1.0,
                ..shell
            }
            .seeds(PROTON_MASS)
            .is_err()
        );
    }
}
