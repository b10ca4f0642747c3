//! Particles, guiding centres and field lines.
//!
//! All paths advance together from one *frame* of output to the next, so a series needs only two of
//! its files at a time. Paths never meet, so threads do not change them.

mod bricks;
mod fields;
mod motion;
mod sample;
mod seed_file;
mod seeds;

use std::time::{Duration, Instant};

use fieldpack_dataset::{
    Dataset,
    constants::{ELEMENTARY_CHARGE, PROTON_MASS, SPEED_OF_LIGHT},
};
use fieldpack_runtime::{Result, ensure, parallel};
pub use fields::{FieldOptions, Fields};
use fields::{Span, Spans};
use glam::DVec3;
use motion::Motion;
pub use sample::{SampleOptions, sample};
pub use seed_file::read_seeds;
pub use seeds::{Seed, Shell};

/// The steps that a path takes before the caller can stop the work.
const STEPS_IN_A_TURN: u64 = 1 << 16;
/// The paths that a thread takes at a time.
const BATCH: usize = 16;
const MOST_FRAMES: f64 = 1e7;
const PATIENCE: Duration = Duration::from_millis(100);

/// What is traced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Full orbits, by the Boris scheme.
    Particles,
    /// Drifts in the plane z = 0. A seed's vz is its parallel speed.
    GuidingCentres,
    /// Lines of B. In place of time they count metres.
    FieldLines,
}

impl Kind {
    /// The name and units of what it counts, and then of each column of a path's row.
    pub fn columns(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Particles => &[
                ("time", "s"),
                ("x", "m"),
                ("y", "m"),
                ("z", "m"),
                ("vx", "m/s"),
                ("vy", "m/s"),
                ("vz", "m/s"),
            ],
            Self::GuidingCentres => &[
                ("time", "s"),
                ("x", "m"),
                ("y", "m"),
                ("z", "m"),
                ("v_parallel", "m/s"),
                ("mu", "J/T"),
                ("v_perpendicular", "m/s"),
            ],
            Self::FieldLines => &[("length", "m"), ("x", "m"), ("y", "m"), ("z", "m")],
        }
    }
}

/// Why a path ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// It reached the end of the time or the length.
    Finished,
    /// It left the box along an axis that is not periodic.
    LeftBox,
    /// It came within the inner radius, or to cells that the run does not compute.
    InnerBoundary,
    /// The field there is not finite, or is zero where a direction is needed.
    NoField,
    /// It took the most steps that are allowed.
    StepLimit,
}

impl End {
    /// In the order of their numbers.
    pub const NAMES: [&str; 5] = [
        "finished",
        "left_box",
        "inner_boundary",
        "no_field",
        "step_limit",
    ];
}

/// How far and how finely to trace.
#[derive(Clone, Debug)]
pub struct TraceOptions {
    /// When seeds without a time start, and the frames. The default is the first seed's time, or
    /// else the field's. For field lines it is the time of the field.
    pub start: Option<f64>,
    /// The time to stop at, which is earlier for tracing backward. The default is a series' last.
    /// For field lines it is their length.
    pub end: Option<f64>,
    /// Reverses the defaults: from a series' last time to its first, or against B.
    pub backward: bool,
    /// From one frame to the next. The default gives 100.
    pub every: Option<f64>,
    /// A fixed step, in place of adaptive ones.
    pub step: Option<f64>,
    /// A particle's error in one step, as a fraction of its Larmor radius.
    pub tolerance: f64,
    /// For each path.
    pub max_steps: u64,
    /// Of a particle, in kg.
    pub mass: f64,
    /// Of a particle, in C.
    pub charge: f64,
}

impl Default for TraceOptions {
    fn default() -> Self {
        let (start, end, backward, every, step) = Default::default();
        Self {
            start,
            end,
            backward,
            every,
            step,
            tolerance: 1e-5,
            max_steps: 100_000_000,
            mass: PROTON_MASS,
            charge: ELEMENTARY_CHARGE,
        }
    }
}

impl TraceOptions {
    /// The step of a dataset that is nearest to the start.
    pub fn first_step(&self, dataset: &Dataset) -> usize {
        let times = dataset
            .series
            .as_ref()
            .map_or(&[0.0][..], |series| series.times());
        let start = self
            .start
            .unwrap_or(times[if self.backward { times.len() - 1 } else { 0 }]);
        (0..times.len())
            .min_by(|&a, &b| {
                (times[a] - start)
                    .abs()
                    .total_cmp(&(times[b] - start).abs())
            })
            .unwrap_or(0)
    }
}

/// One path, as far as it has come.
#[derive(Clone, Copy, Debug)]
pub struct Path {
    /// Its time, or a field line's length.
    pub at: f64,
    /// Why it ended, once it has.
    pub end: Option<End>,
    /// The steps that it has taken.
    pub steps: u64,
    position: DVec3,
    /// A particle's velocity, or a guiding centre's parallel speed, moment and perpendicular speed.
    rest: DVec3,
    /// The size of its next step, or zero before the first.
    step: f64,
}

impl Path {
    /// See [`Kind::columns`]. Positions do not wrap around periodic axes.
    pub fn row(&self) -> [f64; 6] {
        bytemuck::cast([self.position, self.rest])
    }
}

/// A trace that is ready to run.
pub struct Trace<'a> {
    /// What is traced.
    pub kind: Kind,
    /// The time or length of each frame. Field lines may all end before the last.
    pub frames: Vec<f64>,
    /// One for each seed.
    pub paths: Vec<Path>,
    spans: Spans<'a>,
    options: TraceOptions,
}

impl<'a> Trace<'a> {
    /// Checks the call.
    pub fn new(
        kind: Kind,
        fields: &'a Fields,
        seeds: &[Seed],
        options: &TraceOptions,
    ) -> Result<Self> {
        let TraceOptions {
            start,
            end,
            backward,
            every,
            step,
            tolerance,
            mass,
            charge,
            ..
        } = *options;
        ensure!(!seeds.is_empty(), Usage, "there are no seeds");
        let amounts = [
            ("interval", every),
            ("step", step),
            ("tolerance", Some(tolerance)),
            ("mass", Some(mass)),
            ("size of the charge", Some(charge.abs())),
        ];
        for (name, amount) in amounts {
            ensure!(
                amount.is_none_or(|own| own > 0.0 && own.is_finite()),
                Usage,
                "the {name} must be positive and finite"
            );
        }
        let is_line = kind == Kind::FieldLines;
        let (first, last) = if is_line {
            (
                0.0,
                end.unwrap_or(fields.longest_line()) * if backward { -1.0 } else { 1.0 },
            )
        } else {
            fields.period(seeds, options)?
        };
        let every = every.unwrap_or(if is_line {
            4.0 * step.unwrap_or(fields.line_step())
        } else {
            (last - first).abs() / 100.0
        });
        let intervals = ((last - first).abs() / every * (1.0 - 1e-12)).ceil();
        ensure!(
            (1.0..=MOST_FRAMES).contains(&intervals),
            Usage,
            "from {first} to {last} every {every} is not 1 to 10 million frames"
        );
        let frames = (0..intervals as usize)
            .map(|index| first + every.copysign(last - first) * index as f64)
            .chain([last])
            .collect();

        let path = |(seed, number): (&Seed, usize)| {
            let at = seed.time.filter(|_| !is_line).unwrap_or(first);
            let (position, rest) = (DVec3::from(seed.position), DVec3::from(seed.velocity));
            ensure!(
                position.is_finite() && rest.is_finite(),
                Usage,
                "seed {number} is not finite"
            );
            ensure!(
                (first.min(last)..=first.max(last)).contains(&at),
                Usage,
                "seed {number} has the time {at}, outside {first} to {last}"
            );
            ensure!(
                rest.length() < SPEED_OF_LIGHT / 2.0,
                Unsupported,
                "seed {number} is too fast for a tracer that is not relativistic"
            );
            ensure!(
                kind != Kind::GuidingCentres || position.z == 0.0,
                Usage,
                "seed {number} is not in the plane z = 0"
            );
            Ok(Path {
                at,
                end: None,
                steps: 0,
                position,
                rest: if is_line { DVec3::ZERO } else { rest },
                step: 0.0,
            })
        };
        let paths = seeds.iter().zip(1..).map(path).collect::<Result<_>>()?;
        let spans = fields.spans(is_line, start)?;
        Ok(Self {
            kind,
            frames,
            paths,
            spans,
            options: options.clone(),
        })
    }

    /// Gives `take` each frame's number and the paths. One is in a frame if it is at its time.
    /// `proceed` is told the frames so far and in all, and can stop the work with an error.
    pub fn run(
        &mut self,
        mut take: impl FnMut(usize, f64, &[Path]) -> Result<()>,
        proceed: &mut dyn FnMut(u64, u64) -> Result<()>,
    ) -> Result<()> {
        let (frames, mut now) = (self.frames.clone(), self.frames[0]);
        let direction = (frames[1] - now).signum();
        for (index, &frame) in frames.iter().enumerate() {
            loop {
                let (span, edge) = self.spans.from(now, direction)?;
                now = if (edge - frame) * direction < 0.0 {
                    edge
                } else {
                    frame
                };
                self.advance(&span, now, direction, &mut || {
                    proceed(index as u64, frames.len() as u64)
                })?;
                if now == frame {
                    break;
                }
            }
            if index + 1 == frames.len() {
                self.paths
                    .iter_mut()
                    .for_each(|path| path.end = path.end.or(Some(End::Finished)));
            }
            take(index, frame, &self.paths)?;
            if self.kind == Kind::FieldLines && self.paths.iter().all(|path| path.end.is_some()) {
                self.frames.truncate(index + 1);
                break;
            }
        }
        Ok(())
    }

    fn advance(
        &mut self,
        span: &Span,
        goal: f64,
        direction: f64,
        proceed: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        let motion = Motion {
            kind: self.kind,
            span,
            options: &self.options,
            direction,
        };
        let is_due = |path: &Path| {
            path.end.is_none()
                && (goal - path.at) * direction >= 0.0
                && (path.at != goal || path.step == 0.0)
        };
        while self.paths.iter().any(is_due) {
            let (turn, mut asked) = (
                |paths: &mut [Path]| {
                    let mut due = paths.iter_mut().filter(|path| is_due(path));
                    while let Some(first) = due.next() {
                        motion.advance(first, due.next(), goal, STEPS_IN_A_TURN);
                    }
                    span.check()
                },
                Instant::now(),
            );
            proceed()?;
            parallel::pipeline(self.paths.chunks_mut(BATCH), turn, |()| {
                if asked.elapsed() < PATIENCE {
                    return Ok(());
                }
                asked = Instant::now();
                proceed()
            })?;
        }
        Ok(())
    }
}
