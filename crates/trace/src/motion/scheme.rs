//! What each kind of path must know how to do, and an integrator that two of them share.

use glam::DVec3;

use crate::{
    path::{End, Path},
    span::LocalField,
};

/// How one kind of path takes a step. Steps are in s, or for field lines in m. An error says why a
/// path cannot be at some point that was needed.
pub(super) trait Scheme {
    /// Turns a seed's velocity into what this kind of path keeps, given any field at the seed.
    fn prepare(&self, _path: &mut Path, _field: Option<LocalField>) {}

    /// The size of the longest step that should be tried from here, unless the user has fixed it.
    fn max_step(&self, path: &Path) -> Result<f64, End>;

    /// Tries a step, which is negative for going backward.
    fn try_step(&self, path: &Path, step: f64) -> Result<Attempt, End>;
}

/// The outcome of a step.
pub(super) enum Attempt {
    /// The path after the step. The caller moves its time on.
    Accepted(Path),
    /// The step was not accurate enough, and one of this size should be tried.
    TooLong { next_step: f64 },
}

/// One step of the classical fourth-order Runge-Kutta method for dx/dt = `slope(x, t)`.
pub(super) fn runge_kutta(
    start: DVec3,
    time: f64,
    step: f64,
    slope: impl Fn(DVec3, f64) -> Result<DVec3, End>,
) -> Result<DVec3, End> {
    let k1 = slope(start, time)?;
    let k2 = slope(start + step / 2.0 * k1, time + step / 2.0)?;
    let k3 = slope(start + step / 2.0 * k2, time + step / 2.0)?;
    let k4 = slope(start + step * k3, time + step)?;
    Ok(start + step / 6.0 * (k1 + 2.0 * (k2 + k3) + k4))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runge_kutta_is_exact_to_the_fourth_order() {
        // From 1, dx/dt = x gives the Taylor series of the exponential. From 0, dy/dt = t³ gives
        // the difference of t⁴/4.
        let slope = |point: DVec3, time: f64| Ok(DVec3::new(point.x, time.powi(3), 0.0));
        let end = runge_kutta(DVec3::X, 1.0, 2.0, slope).unwrap();
        let series = 1.0 + 2.0 + 4.0 / 2.0 + 8.0 / 6.0 + 16.0 / 24.0;
        assert!(end.abs_diff_eq(DVec3::new(series, (81.0 - 1.0) / 4.0, 0.0), 1e-12));
    }
}
