//! Guiding centres in the plane z = 0, by Runge-Kutta.
//!
//! With b = B/|B|, the velocity is the sum of the E × B, gradient and curvature drifts:
//!
//! ```text
//! dx/dt = (E × b + b × F/q)/|B|        F = μ·∇|B| + (m·v∥²/|B|)·(b·∇)B
//! ```
//!
//! Its z component is dropped. The magnetic moment μ and the parallel speed v∥ stay constant.
//! Derivatives are central differences.

use glam::DVec3;

use super::scheme::{Attempt, Scheme, runge_kutta};
use crate::{
    options::TraceOptions,
    path::{End, Gyration, Path},
    span::{LocalField, Span},
};

/// The length of a step, as a fraction of [`Drift::scale_length`].
const STEP_FRACTION: f64 = 0.02;
/// In an analytic field, differences reach to either side by this fraction of the distance from
/// the origin, or of 1 m if that is more.
const ANALYTIC_REACH: f64 = 1e-5;

pub(super) struct GuidingCentre<'a> {
    span: &'a Span,
    /// In kg.
    mass: f64,
    /// In C.
    charge: f64,
}

struct Drift {
    /// In m/s.
    velocity: DVec3,
    /// The distance in m over which B changes by its own size.
    scale_length: f64,
}

/// The derivatives of B and of |B| along one direction, in T/m.
struct Derivative {
    of_b: DVec3,
    of_strength: f64,
}

impl<'a> GuidingCentre<'a> {
    pub(super) fn new(span: &'a Span, options: &TraceOptions) -> Self {
        Self {
            span,
            mass: options.mass,
            charge: options.charge,
        }
    }

    fn drift(&self, position: DVec3, time: f64, gyration: Gyration) -> Result<Drift, End> {
        let LocalField { e, b } = self.span.at(position, time)?;
        let strength = b.length();
        let unit_b = b.try_normalize().ok_or(End::NoField)?;

        let reach = if self.span.cell_size.is_finite() {
            self.span.cell_size / 2.0
        } else {
            ANALYTIC_REACH * position.length().max(1.0)
        };
        let d_dx = self.derivative(position, time, DVec3::X, reach)?;
        let d_dy = self.derivative(position, time, DVec3::Y, reach)?;
        let d_dz = self.derivative(position, time, DVec3::Z, reach)?;
        // These are ∇|B| and (b·∇)B.
        let gradient = DVec3::new(d_dx.of_strength, d_dy.of_strength, d_dz.of_strength);
        let bending = unit_b.x * d_dx.of_b + unit_b.y * d_dy.of_b + unit_b.z * d_dz.of_b;

        let Gyration {
            parallel_speed,
            magnetic_moment,
            ..
        } = gyration;
        let force = magnetic_moment * gradient
            + self.mass * parallel_speed * parallel_speed / strength * bending;
        let velocity = (e.cross(unit_b) + unit_b.cross(force) / self.charge) / strength;
        Ok(Drift {
            velocity: velocity.with_z(0.0),
            scale_length: strength / gradient.length().max(bending.length()),
        })
    }

    /// From B at `reach` metres to either side along the unit vector `axis`.
    fn derivative(
        &self,
        position: DVec3,
        time: f64,
        axis: DVec3,
        reach: f64,
    ) -> Result<Derivative, End> {
        let ahead = self.span.at(position + reach * axis, time)?.b;
        let behind = self.span.at(position - reach * axis, time)?.b;
        Ok(Derivative {
            of_b: (ahead - behind) / (2.0 * reach),
            of_strength: (ahead.length() - behind.length()) / (2.0 * reach),
        })
    }
}

impl Scheme for GuidingCentre<'_> {
    /// A seed's vz is v∥, and the rest of its velocity gives v⊥. Without a field, μ is NaN.
    fn prepare(&self, path: &mut Path, field: Option<LocalField>) {
        let strength = field.map_or(f64::NAN, |field| field.b.length());
        let perpendicular_speed = path.velocity.truncate().length();
        path.set_gyration(Gyration {
            parallel_speed: path.velocity.z,
            magnetic_moment: self.mass * perpendicular_speed * perpendicular_speed
                / (2.0 * strength),
            perpendicular_speed,
        });
    }

    fn max_step(&self, path: &Path) -> Result<f64, End> {
        let drift = self.drift(path.position, path.at, path.gyration())?;
        let distance = (STEP_FRACTION * drift.scale_length).min(self.span.cell_size / 2.0);
        Ok(distance / drift.velocity.length())
    }

    fn try_step(&self, path: &Path, step: f64) -> Result<Attempt, End> {
        let mut gyration = path.gyration();
        let position = runge_kutta(path.position, path.at, step, |point, time| {
            Ok(self.drift(point, time, gyration)?.velocity)
        })?;
        let strength = self.span.at(position, path.at + step)?.b.length();
        gyration.perpendicular_speed =
            (2.0 * gyration.magnetic_moment * strength / self.mass).sqrt();

        let mut next = Path { position, ..*path };
        next.set_gyration(gyration);
        Ok(Attempt::Accepted(next))
    }
}
