//! Full orbits: dx/dt = v and dv/dt = (q/m)·(E + v × B), by the Boris scheme. It is not
//! relativistic.
//!
//! The size of a step adapts. Each is taken once whole and once as two halves, and the difference
//! between the results estimates its error.

use glam::DVec3;

use super::scheme::{Attempt, Scheme};
use crate::{
    options::TraceOptions,
    path::{End, Path},
    span::{LocalField, Span},
};

/// The most that an adaptive step turns a particle, in radians. Comparing two steps says nothing
/// once they span much of an orbit.
const MAX_TURN: f64 = 0.5;
/// The next step is this fraction of the longest that should pass, so that few are rejected.
const SAFETY_FACTOR: f64 = 0.9;
/// The limits on the ratio of one step to the one before.
const MIN_STEP_RATIO: f64 = 0.1;
const MAX_STEP_RATIO: f64 = 2.0;

/// A particle at one time.
#[derive(Clone, Copy)]
pub(super) struct Particle {
    /// In m.
    pub position: DVec3,
    /// In m/s.
    pub velocity: DVec3,
}

impl Particle {
    pub(super) fn of(path: &Path) -> Self {
        Self {
            position: path.position,
            velocity: path.velocity,
        }
    }
}

pub(super) struct Boris<'a> {
    span: &'a Span,
    /// q/m, in C/kg.
    charge_per_mass: f64,
    /// The error that a step may have, as a fraction of the Larmor radius.
    tolerance: f64,
}

impl<'a> Boris<'a> {
    pub(super) fn new(span: &'a Span, options: &TraceOptions) -> Self {
        Self {
            span,
            charge_per_mass: options.charge / options.mass,
            tolerance: options.tolerance,
        }
    }

    /// One step of `step` seconds: half a drift, half the electric kick, the magnetic rotation, and
    /// then the other two halves. That keeps the position and the velocity at the same time, and a
    /// step backward undoes one forward.
    #[inline(always)]
    #[allow(clippy::inline_always, reason = "it is all of a step")]
    pub(super) fn push(&self, particle: Particle, time: f64, step: f64) -> Result<Particle, End> {
        let field = self.field_halfway(particle, time, step)?;
        Ok(self.push_through(field, particle, step))
    }

    /// The field after the first half of a step's drift.
    #[inline(always)]
    #[allow(clippy::inline_always, reason = "it is most of a step")]
    fn field_halfway(&self, particle: Particle, time: f64, step: f64) -> Result<LocalField, End> {
        let half_step = step / 2.0;
        let midpoint = particle.position + half_step * particle.velocity;
        self.span.at(midpoint, time + half_step)
    }

    /// The rest of a step, given the field halfway.
    #[inline(always)]
    #[allow(clippy::inline_always, reason = "it is most of a step")]
    fn push_through(&self, field: LocalField, particle: Particle, step: f64) -> Particle {
        let LocalField { e, b } = field;
        let half_step = step / 2.0;
        let midpoint = particle.position + half_step * particle.velocity;

        // In Boris's notation `kicked` is v⁻, `t` is t, and `rotated` is v⁺.
        let scale = self.charge_per_mass * step / 2.0;
        let kicked = particle.velocity + scale * e;
        let t = scale * b;
        let rotated =
            kicked + (kicked + kicked.cross(t)).cross(t) * (2.0 / (1.0 + t.length_squared()));
        let velocity = rotated + scale * e;
        Particle {
            position: midpoint + half_step * velocity,
            velocity,
        }
    }

    /// Ω = |q|·|B|/m, in rad/s.
    fn gyrofrequency(&self, field: LocalField) -> f64 {
        field.b.length() * self.charge_per_mass.abs()
    }

    /// A step may neither turn a particle far nor cross more than half a cell.
    fn step_limit(&self, gyrofrequency: f64, speed: f64) -> f64 {
        let time_to_turn = MAX_TURN / gyrofrequency;
        let time_to_cross = self.span.cell_size / 2.0 / speed;
        time_to_turn.min(time_to_cross)
    }
}

impl Scheme for Boris<'_> {
    /// Each step sets the next from the field that it has met, so only the first must look at the field.
    fn max_step(&self, path: &Path) -> Result<f64, End> {
        if path.next_step.is_finite() {
            return Ok(path.next_step);
        }
        let gyrofrequency = self.gyrofrequency(self.span.at(path.position, path.at)?);
        Ok(self.step_limit(gyrofrequency, path.velocity.length()))
    }

    fn try_step(&self, path: &Path, step: f64) -> Result<Attempt, End> {
        let start = Particle::of(path);
        let time = path.at;
        // The second half step waits for the first. The whole step waits for neither, so it comes
        // between them, where the processor would be idle.
        let halfway = self.push(start, time, step / 2.0)?;
        let field = self.field_halfway(start, time, step)?;
        let coarse = self.push_through(field, start, step);
        let fine = self.push(halfway, time + step / 2.0, step / 2.0)?;
        // No push looked at the end of the step, which must be within the field too.
        self.span.at(fine.position, time + step)?;

        let speed = fine.velocity.length();
        let gyrofrequency = self.gyrofrequency(field);
        let larmor_radius = speed.max(start.velocity.length()) / gyrofrequency;
        // Where B is weak, the Larmor radius says nothing of how finely the field varies.
        let allowed_error = self.tolerance * larmor_radius.min(self.span.cell_size);
        let error = coarse.position.distance(fine.position)
            + coarse.velocity.distance(fine.velocity) * step.abs();
        let error_ratio = error / allowed_error;

        let next_step = next_step(step.abs(), error_ratio, path.next_step);
        // For a particle at rest the ratio is 0/0, and the step is good.
        if error_ratio > 1.0 {
            return Ok(Attempt::TooLong { next_step });
        }
        let Particle { position, velocity } = fine;
        Ok(Attempt::Accepted(Path {
            position,
            velocity,
            next_step: next_step.min(self.step_limit(gyrofrequency, speed)),
            ..*path
        }))
    }
}

/// The size to try after a step of `size`, whose error was `error_ratio` times what is allowed.
/// The error grows as the cube of the step. `planned` is the size that was meant to be tried.
fn next_step(size: f64, error_ratio: f64, planned: f64) -> f64 {
    let step_ratio = if error_ratio > 0.0 {
        // The next step waits for this, and single precision is quicker.
        let cube_root = f64::from((error_ratio as f32).cbrt());
        (SAFETY_FACTOR / cube_root).clamp(MIN_STEP_RATIO, MAX_STEP_RATIO)
    } else {
        MAX_STEP_RATIO
    };
    // A step that was cut short to meet a frame is no reason to shorten the next.
    if step_ratio >= 1.0 && planned.is_finite() {
        planned.max(step_ratio * size)
    } else {
        step_ratio * size
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_step_follows_the_cube_root_of_the_error_within_limits() {
        assert_eq!(next_step(1.0, 8.0, 1.0), 0.45);
        assert_eq!(next_step(1.0, 1e9, 1.0), 0.1);
        assert_eq!(next_step(1.0, 1e-9, f64::INFINITY), 2.0);
        assert_eq!(next_step(1.0, f64::NAN, 1.0), 2.0);
        assert_eq!(next_step(0.01, 1e-9, 1.0), 1.0);
    }
}
