//! Where paths start.

use std::f64::consts::TAU;

use fieldpack_dataset::{
    Point,
    constants::{EARTH_RADIUS, ELEMENTARY_CHARGE},
};
use fieldpack_runtime::{Result, ensure};

/// The most seeds that are made at once.
pub(super) const MOST_SEEDS: usize = 1 << 27;

/// The start of one path.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Seed {
    /// Without one, it starts with the trace.
    pub time: Option<f64>,
    /// In metres.
    pub position: Point,
    /// In m/s.
    pub velocity: Point,
}

/// Seeds that are evenly spaced on a ring in the plane z = 0, each with a random phase of gyration.
#[derive(Clone, Copy, Debug)]
pub struct Shell {
    /// The ring's radius, in Earth radii.
    pub l: f64,
    /// In keV.
    pub energy: f64,
    /// The angle from z, in degrees.
    pub pitch: f64,
    /// How many.
    pub count: usize,
    /// Of the random numbers.
    pub seed: u64,
}

impl Shell {
    /// For particles of this mass.
    pub fn seeds(&self, mass: f64) -> Result<Vec<Seed>> {
        ensure!(
            self.l > 0.0 && self.energy >= 0.0,
            Usage,
            "the L-shell must be positive, and the energy not negative"
        );
        ensure!(
            self.count <= MOST_SEEDS,
            Usage,
            "{} seeds are above the limit of 2^27",
            self.count
        );
        let (speed, mut rng) = (
            (2e3 * self.energy * ELEMENTARY_CHARGE / mass).sqrt(),
            fastrand::Rng::with_seed(self.seed),
        );
        let ((across, along), radius) = (self.pitch.to_radians().sin_cos(), self.l * EARTH_RADIUS);
        let seed = |index: usize| {
            let ((y, x), (vy, vx)) = (
                (TAU * index as f64 / self.count as f64).sin_cos(),
                (TAU * rng.f64()).sin_cos(),
            );
            Seed {
                time: None,
                position: [radius * x, radius * y, 0.0],
                velocity: [across * vx, across * vy, along].map(|own| own * speed),
            }
        };
        Ok((0..self.count).map(seed).collect())
    }
}
