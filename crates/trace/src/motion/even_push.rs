//! Pushes a particle to a goal in equal steps, with no estimate of their error.

use super::particle::{Boris, Particle};
use crate::path::Path;

/// The fraction by which the way may exceed whole steps, through rounding, without another step.
const ROUNDING_MARGIN: f64 = 1e-9;

/// A particle on its way.
pub(super) struct EvenPush<'a> {
    pub path: &'a mut Path,
    start: f64,
    goal: f64,
    /// It is negative for going backward.
    step: f64,
    // These two counts are floats, since the time is computed from them at each step.
    steps_taken: f64,
    steps_needed: f64,
    /// The path's count of steps at which to pause.
    pause_at: u64,
}

impl<'a> EvenPush<'a> {
    /// Plans the fewest equal steps of at most `max_step` that reach `goal`.
    pub(super) fn new(path: &'a mut Path, goal: f64, max_step: f64, pause_at: u64) -> Self {
        let start = path.at;
        let steps_needed = ((goal - start).abs() / max_step * (1.0 - ROUNDING_MARGIN)).ceil();
        Self {
            path,
            start,
            goal,
            step: (goal - start) / steps_needed,
            steps_taken: 0.0,
            steps_needed,
            pause_at,
        }
    }

    /// Takes a step or ends the path. Returns false, having done neither, if nothing is left to do.
    #[inline]
    pub(super) fn step(&mut self, boris: &Boris) -> bool {
        let path = &mut *self.path;
        if self.steps_taken == self.steps_needed
            || path.steps == self.pause_at
            || path.end.is_some()
        {
            return false;
        }
        match boris.push(Particle::of(path), path.at, self.step) {
            Ok(particle) => {
                path.position = particle.position;
                path.velocity = particle.velocity;
                path.steps += 1;
                self.steps_taken += 1.0;
                path.at = if self.steps_taken == self.steps_needed {
                    self.goal
                } else {
                    self.start + self.steps_taken * self.step
                };
            }
            Err(end) => path.end = Some(end),
        }
        true
    }
}
