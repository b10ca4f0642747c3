//! The steps of each kind of path.

use glam::DVec3;

use super::{End, Kind, Path, TraceOptions, fields::Span};

/// The most that an adaptive step turns a particle, in radians. Comparing two steps says nothing
/// once they span much of an orbit.
const MOST_TURN: f64 = 0.5;
/// The part of the distance over which B changes by its own size, that a guiding centre steps.
const DRIFT_STEP: f64 = 0.02;
/// How often a step that meets a boundary is halved, to end near it.
const APPROACHES: u32 = 10;

pub(super) struct Motion<'a> {
    pub kind: Kind,
    pub span: &'a Span,
    pub options: &'a TraceOptions,
    /// 1 or -1.
    pub direction: f64,
}

/// A path after a step, without its time.
type Stepped = Result<(DVec3, DVec3), End>;

fn runge_kutta(
    start: DVec3,
    time: f64,
    step: f64,
    slope: impl Fn(DVec3, f64) -> Result<DVec3, End>,
) -> Result<DVec3, End> {
    let a = slope(start, time)?;
    let b = slope(start + step / 2.0 * a, time + step / 2.0)?;
    let c = slope(start + step / 2.0 * b, time + step / 2.0)?;
    let d = slope(start + step * c, time + step)?;
    Ok(start + step / 6.0 * (a + 2.0 * (b + c) + d))
}

/// A particle on its way to a goal in equal steps.
struct EvenPush<'a> {
    path: &'a mut Path,
    start: f64,
    goal: f64,
    step: f64,
    taken: f64,
    needed: f64,
    /// The path's count of steps at which to pause.
    limit: u64,
}

impl<'a> EvenPush<'a> {
    fn new(path: &'a mut Path, goal: f64, longest: f64, limit: u64) -> Self {
        let (start, needed) = (
            path.at,
            ((goal - path.at).abs() / longest * (1.0 - 1e-9)).ceil(),
        );
        Self {
            path,
            start,
            goal,
            step: (goal - start) / needed,
            taken: 0.0,
            needed,
            limit,
        }
    }

    /// Takes a step, unless there is none to take.
    #[inline]
    fn step(&mut self, motion: &Motion) -> bool {
        let path = &mut *self.path;
        if self.taken == self.needed || path.steps == self.limit || path.end.is_some() {
            return false;
        }
        match motion.boris((path.position, path.rest), path.at, self.step) {
            Ok(state) => {
                ((path.position, path.rest), path.steps) = (state, path.steps + 1);
                self.taken += 1.0;
                let is_there = self.taken == self.needed;
                path.at = if is_there {
                    self.goal
                } else {
                    self.start + self.taken * self.step
                };
            }
            Err(end) => path.end = Some(end),
        }
        true
    }
}

impl Motion<'_> {
    /// Takes one or two paths up to `count` steps towards `goal`, and ends them if it must.
    pub(super) fn advance(
        &self,
        first: &mut Path,
        second: Option<&mut Path>,
        goal: f64,
        count: u64,
    ) {
        let mut paths = [Some(first), second];
        let mut pushes = paths.each_mut().map(|path| {
            let path = path.as_deref_mut()?;
            let limit = self.options.max_steps.min(path.steps + count);
            path.end = self.begin(path).err();
            match (path.end, self.kind, self.options.step) {
                (None, Kind::Particles, Some(step)) => {
                    return Some(EvenPush::new(path, goal, step, limit));
                }
                (None, ..) => path.end = self.step_on(path, goal, limit).err(),
                _ => {}
            }
            None
        });
        // Each step waits for the one before, so two particles in turn take little longer than one.
        while pushes
            .iter_mut()
            .flatten()
            .fold(false, |any, push| any | push.step(self))
        {}
        for path in paths.into_iter().flatten() {
            let is_spent = path.steps == self.options.max_steps && path.at != goal;
            path.end = path.end.or(is_spent.then_some(End::StepLimit));
        }
    }

    fn begin(&self, path: &mut Path) -> Result<(), End> {
        if path.step == 0.0 {
            let (velocity, field) = (
                path.rest,
                self.span
                    .at(path.position, path.at)
                    .map(|own| own.1.length()),
            );
            if self.kind == Kind::GuidingCentres {
                let across = velocity.truncate().length();
                path.rest = DVec3::new(
                    velocity.z,
                    self.options.mass * across * across / (2.0 * field.unwrap_or(f64::NAN)),
                    across,
                );
            }
            path.step = f64::INFINITY;
            field?;
        }
        Ok(())
    }

    /// Boris's kicks and rotation, between two half drifts. That keeps the position and the velocity
    /// at the same time, and a step backward undoes one forward.
    #[inline(always)]
    #[allow(clippy::inline_always, reason = "it is all of a step")]
    fn boris(&self, (position, velocity): (DVec3, DVec3), time: f64, step: f64) -> Stepped {
        let (half, kick) = (
            step / 2.0,
            self.options.charge / self.options.mass * step / 2.0,
        );
        let middle = position + half * velocity;
        let (e, b) = self.span.at(middle, time + half)?;
        let (before, turn) = (velocity + kick * e, kick * b);
        let after = before
            + (before + before.cross(turn)).cross(turn) * (2.0 / (1.0 + turn.length_squared()))
            + kick * e;
        Ok((middle + half * after, after))
    }

    fn step_on(&self, path: &mut Path, goal: f64, limit: u64) -> Result<(), End> {
        let (mut approaches, mut reach) = (0, f64::INFINITY);
        while path.at != goal && path.steps < limit {
            path.steps += 1;
            let wanted = self
                .options
                .step
                .map_or_else(|| self.longest_step(path), Ok)?
                .min(reach);
            let left = (goal - path.at).abs();
            let (size, mut next) = (wanted.min(left), *path);
            match self.try_step(&mut next, size * self.direction) {
                Ok(true) => {
                    *path = Path {
                        at: if size == left {
                            goal
                        } else {
                            path.at + size * self.direction
                        },
                        ..next
                    }
                }
                Ok(false) => path.step = next.step,
                Err(end) if approaches == APPROACHES => return Err(end),
                Err(_) => (approaches, reach) = (approaches + 1, size / 2.0),
            }
        }
        Ok(())
    }

    fn longest_step(&self, path: &Path) -> Result<f64, End> {
        let half_a_cell = self.span.cell_size / 2.0;
        Ok(match self.kind {
            Kind::Particles => {
                let gyrofrequency = self.span.at(path.position, path.at)?.1.length()
                    * (self.options.charge / self.options.mass).abs();
                path.step
                    .min(MOST_TURN / gyrofrequency)
                    .min(half_a_cell / path.rest.length())
            }
            Kind::GuidingCentres => {
                let (velocity, scale) = self.drift(path.position, path.at, path.rest)?;
                (DRIFT_STEP * scale).min(half_a_cell) / velocity.length()
            }
            Kind::FieldLines => self.span.line_step,
        })
    }

    /// Returns whether the step was accurate enough to keep.
    fn try_step(&self, path: &mut Path, step: f64) -> Result<bool, End> {
        let (state, time) = ((path.position, path.rest), path.at);
        path.position = match self.kind {
            Kind::Particles => return self.push_adaptively(path, step),
            Kind::GuidingCentres => runge_kutta(state.0, time, step, |at, time| {
                Ok(self.drift(at, time, state.1)?.0)
            })?,
            Kind::FieldLines => runge_kutta(state.0, time, step, |at, _| {
                self.span
                    .at(at, time)?
                    .1
                    .try_normalize()
                    .ok_or(End::NoField)
            })?,
        };
        let strength = self.span.at(path.position, time + step)?.1.length();
        if self.kind == Kind::GuidingCentres {
            path.rest.z = (2.0 * path.rest.y * strength / self.options.mass).sqrt();
        }
        Ok(true)
    }

    /// Compares one step with two of half its size. Their difference grows as its cube.
    fn push_adaptively(&self, path: &mut Path, step: f64) -> Result<bool, End> {
        let (state, time) = ((path.position, path.rest), path.at);
        let (whole, halfway) = (
            self.boris(state, time, step)?,
            self.boris(state, time, step / 2.0)?,
        );
        (path.position, path.rest) = self.boris(halfway, time + step / 2.0, step / 2.0)?;
        let gyrofrequency = self.span.at(path.position, time + step)?.1.length()
            * (self.options.charge / self.options.mass).abs();
        // Where B is weak, the Larmor radius says nothing of how finely the field varies.
        let radius =
            (path.rest.length().max(state.1.length()) / gyrofrequency).min(self.span.cell_size);
        let error = whole.0.distance(path.position) + whole.1.distance(path.rest) * step.abs();
        let excess = error / (self.options.tolerance * radius);
        let factor = if excess > 0.0 {
            (0.9 / excess.cbrt()).clamp(0.1, 2.0)
        } else {
            2.0
        };
        // A step that was cut short to meet a frame says little about the next.
        path.step = if factor >= 1.0 && path.step.is_finite() {
            path.step.max(factor * step.abs())
        } else {
            factor * step.abs()
        };
        Ok(excess <= 1.0 || excess.is_nan())
    }

    /// The sum of the E × B, gradient and curvature drifts in the plane, and the distance over
    /// which B changes by its own size. `constants` are the parallel speed and the moment.
    fn drift(&self, position: DVec3, time: f64, constants: DVec3) -> Result<(DVec3, f64), End> {
        let ((e, b), TraceOptions { mass, charge, .. }) =
            (self.span.at(position, time)?, self.options);
        let (strength, along) = (b.length(), b.try_normalize().ok_or(End::NoField)?);
        let reach = if self.span.cell_size.is_finite() {
            self.span.cell_size / 2.0
        } else {
            1e-5 * position.length().max(1.0)
        };
        let change = |towards: DVec3| {
            let [ahead, behind] =
                [reach, -reach].map(|distance| self.span.at(position + distance * towards, time));
            let (ahead, behind) = (ahead?.1, behind?.1);
            Ok((
                (ahead - behind) / (2.0 * reach),
                (ahead.length() - behind.length()) / (2.0 * reach),
            ))
        };
        let ((x, y), z) = ((change(DVec3::X)?, change(DVec3::Y)?), change(DVec3::Z)?);
        let (gradient, bending) = (
            DVec3::new(x.1, y.1, z.1),
            along.x * x.0 + along.y * y.0 + along.z * z.0,
        );
        let force = constants.y * gradient + mass * constants.x * constants.x / strength * bending;
        let velocity = (e.cross(along) + along.cross(force) / *charge) / strength;
        Ok((
            velocity.with_z(0.0),
            strength / gradient.length().max(bending.length()),
        ))
    }
}
