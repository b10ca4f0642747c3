//! Takes all paths from frame to frame.
//!
//! The way to a frame is cut into *legs* where the field changes from one pair of files to the
//! next. A leg is done in *turns*, in which the threads take each path a limited number of steps,
//! so that the caller can stop even a trace that needs very many.

#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use fieldpack_dataset::constants::SPEED_OF_LIGHT;
use fieldpack_runtime::{Progress, Result, ensure, parallel};
use glam::DVec3;

use crate::{
    fields::Fields,
    motion::Leg,
    options::TraceOptions,
    path::{Direction, End, Kind, Path},
    period::Period,
    seeds::Seed,
    span::Spans,
};

/// The number of paths that a thread takes at a time.
const BATCH_LEN: usize = 16;
/// How often progress is reported within a turn.
const REPORT_INTERVAL: Duration = Duration::from_millis(100);

/// A trace that is ready to run.
pub struct Trace<'a> {
    /// What is traced.
    pub kind: Kind,
    /// The time or length of each frame. If all field lines end early, running drops the rest.
    pub frames: Vec<f64>,
    /// One path for each seed.
    pub paths: Vec<Path>,
    spans: Spans<'a>,
    options: TraceOptions,
}

impl<'a> Trace<'a> {
    /// Checks the seeds and the options. No values of the field are read yet.
    pub fn new(
        kind: Kind,
        fields: &'a Fields,
        seeds: &[Seed],
        options: &TraceOptions,
    ) -> Result<Self> {
        ensure!(!seeds.is_empty(), Usage, "there are no seeds");
        options.check()?;
        let period = match kind {
            Kind::FieldLines => Period::along_lines(fields, options),
            Kind::Particles | Kind::GuidingCentres => Period::in_time(fields, seeds, options)?,
        };
        let frames = period.frames()?;
        let mut paths = Vec::with_capacity(seeds.len());
        for (index, seed) in seeds.iter().enumerate() {
            paths.push(path_from(seed, index + 1, kind, &period)?);
        }
        let spans = match kind {
            Kind::FieldLines => Spans::frozen(fields, options.start)?,
            Kind::Particles | Kind::GuidingCentres => Spans::changing(fields),
        };
        Ok(Self {
            kind,
            frames,
            paths,
            spans,
            options: options.clone(),
        })
    }

    /// Runs the trace, and gives `on_frame` the index and the time of each frame, with all paths.
    /// Those whose [`Path::at`] is another time have ended, or have not started yet.
    ///
    /// `progress` is told the number of frames so far and in all. An error from either callback
    /// stops the work.
    pub fn run(
        &mut self,
        mut on_frame: impl FnMut(usize, f64, &[Path]) -> Result<()>,
        progress: Progress,
    ) -> Result<()> {
        let frame_count = self.frames.len();
        let mut now = self.frames[0];
        for index in 0..frame_count {
            let frame = self.frames[index];
            self.advance(now, frame, &mut || {
                progress(index as u64, frame_count as u64)
            })?;
            now = frame;
            if index + 1 == frame_count {
                for path in &mut self.paths {
                    path.end.get_or_insert(End::Finished);
                }
            }
            on_frame(index, frame, &self.paths)?;
            if self.kind == Kind::FieldLines && self.paths.iter().all(|path| path.end.is_some()) {
                self.frames.truncate(index + 1);
                break;
            }
        }
        Ok(())
    }

    fn direction(&self) -> Direction {
        if self.frames.last() < self.frames.first() {
            Direction::Backward
        } else {
            Direction::Forward
        }
    }

    /// Takes the paths from `now` to `frame`, one leg after another.
    fn advance(
        &mut self,
        mut now: f64,
        frame: f64,
        report: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        let direction = self.direction();
        loop {
            let span = self.spans.starting_at(now, direction)?;
            let goal = if direction.is_before(span.valid_until, frame) {
                span.valid_until
            } else {
                frame
            };
            let leg = Leg {
                kind: self.kind,
                span: &span,
                options: &self.options,
                direction,
                goal,
            };
            while self.paths.iter().any(|path| leg.is_pending(path)) {
                take_turn(&leg, &mut self.paths, report)?;
            }
            if goal == frame {
                return Ok(());
            }
            now = goal;
        }
    }
}

/// Checks a seed, which errors call by its `number`.
fn path_from(seed: &Seed, number: usize, kind: Kind, period: &Period) -> Result<Path> {
    let position = DVec3::from(seed.position);
    let velocity = DVec3::from(seed.velocity);
    let time = match kind {
        Kind::FieldLines => period.first,
        Kind::Particles | Kind::GuidingCentres => seed.time.unwrap_or(period.first),
    };
    ensure!(
        position.is_finite() && velocity.is_finite(),
        Usage,
        "seed {number} is not finite"
    );
    ensure!(
        period.contains(time),
        Usage,
        "seed {number} has the time {time}, outside {} to {}",
        period.first,
        period.last
    );
    ensure!(
        velocity.length() < SPEED_OF_LIGHT / 2.0,
        Unsupported,
        "seed {number} is too fast for a tracer that is not relativistic"
    );
    ensure!(
        kind != Kind::GuidingCentres || position.z == 0.0,
        Usage,
        "seed {number} is not in the plane z = 0"
    );
    let velocity = if kind == Kind::FieldLines {
        DVec3::ZERO
    } else {
        velocity
    };
    Ok(Path::new(time, position, velocity))
}

fn take_turn(leg: &Leg, paths: &mut [Path], report: &mut dyn FnMut() -> Result<()>) -> Result<()> {
    let mut last_report = Instant::now();
    report()?;
    let advance_batch = |batch: &mut [Path]| {
        leg.advance(batch);
        // A read that failed gave NaN to the paths, and its error is reported here.
        leg.span.check_reads()
    };
    parallel::pipeline(paths.chunks_mut(BATCH_LEN), advance_batch, |()| {
        if last_report.elapsed() >= REPORT_INTERVAL {
            last_report = Instant::now();
            report()?;
        }
        Ok(())
    })
}
