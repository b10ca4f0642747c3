//! Moves paths towards a goal, step by step.
//!
//! Each kind of path has a [`Scheme`] in a file of its own, which knows how to take one step. This
//! file has what they share: it cuts steps short to meet the goal, closes in on boundaries, and
//! counts steps. Particles with a fixed step take a faster way, in `even_push`.

mod even_push;
mod field_line;
mod guiding_centre;
mod particle;
mod scheme;

use self::{
    even_push::EvenPush,
    field_line::FieldLine,
    guiding_centre::GuidingCentre,
    particle::Boris,
    scheme::{Attempt, Scheme},
};
use crate::{
    options::TraceOptions,
    path::{Direction, End, Kind, Path},
    span::Span,
};

/// The most steps that a path takes before the caller has a chance to stop the work.
const STEPS_PER_TURN: u64 = 1 << 16;
/// How often a step that meets a boundary is halved, so that the path ends near the boundary.
const MAX_HALVINGS: u32 = 10;

/// The way to a goal, all within one span of the field.
pub(crate) struct Leg<'a> {
    pub kind: Kind,
    pub span: &'a Span,
    pub options: &'a TraceOptions,
    pub direction: Direction,
    /// The time or length to reach.
    pub goal: f64,
}

impl Leg<'_> {
    /// Whether a path has work left on this leg. One whose seed is at the goal has only to start.
    pub(crate) fn is_pending(&self, path: &Path) -> bool {
        let is_behind = self.direction.is_before(path.at, self.goal);
        let starts_at_goal = path.at == self.goal && !path.has_started();
        path.end.is_none() && (is_behind || starts_at_goal)
    }

    /// Takes each pending path up to [`STEPS_PER_TURN`] steps, and ends it if it must.
    pub(crate) fn advance(&self, paths: &mut [Path]) {
        let Self { span, options, .. } = *self;
        let pending = paths.iter_mut().filter(|path| self.is_pending(path));
        match (self.kind, options.step) {
            (Kind::Particles, Some(step)) => self.push_in_pairs(pending, step),
            (Kind::Particles, None) => self.advance_each(pending, &Boris::new(span, options)),
            (Kind::GuidingCentres, _) => {
                self.advance_each(pending, &GuidingCentre::new(span, options));
            }
            (Kind::FieldLines, _) => self.advance_each(pending, &FieldLine { span }),
        }
    }

    fn advance_each<'p>(&self, paths: impl Iterator<Item = &'p mut Path>, scheme: &impl Scheme) {
        for path in paths {
            self.start(path, scheme);
            if path.end.is_none() {
                path.end = self.take_steps(path, scheme).err();
            }
            self.enforce_step_limit(path);
        }
    }

    /// Each step of a particle waits for the result of the one before, which leaves the processor
    /// half idle. So two particles that step in turn take little longer than one.
    fn push_in_pairs<'p>(&self, mut paths: impl Iterator<Item = &'p mut Path>, max_step: f64) {
        let boris = Boris::new(self.span, self.options);
        let prepare = |path: &'p mut Path| {
            self.start(path, &boris);
            let pause_at = self.last_step_of_turn(path);
            EvenPush::new(path, self.goal, max_step, pause_at)
        };
        while let Some(first) = paths.next() {
            let mut pair = [Some(prepare(first)), paths.next().map(prepare)];
            let mut is_moving = true;
            while is_moving {
                is_moving = false;
                for push in pair.iter_mut().flatten() {
                    is_moving |= push.step(&boris);
                }
            }
            for push in pair.into_iter().flatten() {
                self.enforce_step_limit(push.path);
            }
        }
    }

    /// Starts a path that has not started, and ends it at once if its seed has no field.
    fn start(&self, path: &mut Path, scheme: &impl Scheme) {
        if path.has_started() {
            return;
        }
        let field = self.span.at(path.position, path.at);
        scheme.prepare(path, field.ok());
        path.mark_started();
        path.end = field.err();
    }

    /// Steps until the goal or the end of the turn. An error is why the path can go no further.
    fn take_steps(&self, path: &mut Path, scheme: &impl Scheme) -> Result<(), End> {
        let pause_at = self.last_step_of_turn(path);
        let mut halvings = 0;
        let mut max_near_boundary = f64::INFINITY;
        while path.at != self.goal && path.steps < pause_at {
            path.steps += 1;
            let max_step = match self.options.step {
                Some(fixed) => fixed,
                None => scheme.max_step(path)?,
            };
            let remaining = (self.goal - path.at).abs();
            let size = max_step.min(max_near_boundary).min(remaining);
            let step = size * self.direction.sign();
            match scheme.try_step(path, step) {
                Ok(Attempt::Accepted(next)) => {
                    // The sum could miss the goal by a rounding error.
                    let time = if size == remaining {
                        self.goal
                    } else {
                        path.at + step
                    };
                    *path = Path { at: time, ..next };
                }
                Ok(Attempt::TooLong { next_step }) => path.next_step = next_step,
                Err(end) if halvings == MAX_HALVINGS => return Err(end),
                Err(_) => {
                    halvings += 1;
                    max_near_boundary = size / 2.0;
                }
            }
        }
        Ok(())
    }

    /// The count of steps at which a path must pause or end.
    fn last_step_of_turn(&self, path: &Path) -> u64 {
        self.options.max_steps.min(path.steps + STEPS_PER_TURN)
    }

    fn enforce_step_limit(&self, path: &mut Path) {
        if path.end.is_none() && path.steps == self.options.max_steps && path.at != self.goal {
            path.end = Some(End::StepLimit);
        }
    }
}
