//! The electric and magnetic fields that paths move in.

use std::sync::Arc;

use fieldpack_dataset::{Dataset, Grid, Point, constants::EARTH_RADIUS};
use fieldpack_runtime::{Result, bail, ensure};
use glam::DVec3;

use super::{End, Seed, TraceOptions, bricks::Bricks};

/// The Earth's, in T m³.
const DIPOLE_MOMENT: f64 = -7.8e15;

/// Which of a dataset's variables to trace in, and where paths end.
#[derive(Clone, Debug, Default)]
pub struct FieldOptions {
    /// The default is the first of `vg_b_vol`, `fg_b_vol` and `fg_b` that is stored.
    pub magnetic: Option<String>,
    /// Likewise. "none" leaves it out.
    pub electric: Option<String>,
    /// The default is the axes that the run had.
    pub periodic: Option<[bool; 3]>,
}

impl FieldOptions {
    /// From letters such as `xz`, or `none`.
    pub fn periodic_axes(letters: &str) -> Result<[bool; 3]> {
        let is_known = letters == "none" || letters.chars().all(|letter| "xyz,".contains(letter));
        ensure!(
            is_known,
            Usage,
            "the periodic axes are letters such as xz, or none"
        );
        Ok(['x', 'y', 'z'].map(|axis| letters.contains(axis)))
    }

    /// The variable that is taken for B if none is named.
    pub fn usual_b(dataset: &Dataset) -> Result<String> {
        vector(dataset, None, 'b', "name a vector")
    }
}

/// The name that is given, or else the usual one for B or E.
fn vector(dataset: &Dataset, given: Option<&String>, letter: char, remedy: &str) -> Result<String> {
    let usual = [
        format!("vg_{letter}_vol"),
        format!("fg_{letter}_vol"),
        format!("fg_{letter}"),
    ];
    let stored = usual
        .iter()
        .find(|name| dataset.variables().any(|own| own == *name));
    let renamed = || usual.iter().rfind(|name| dataset.field(name).is_ok());
    let Some(name) = given.or(stored).or_else(renamed) else {
        bail!(
            UnknownName,
            "{}: it has none of {}: {remedy}",
            dataset.name,
            usual.join(", ")
        )
    };
    let is_vector = dataset.field(name)?.components() == 3;
    ensure!(is_vector, Usage, "{}: {name} is not a vector", dataset.name);
    Ok(name.clone())
}

enum Source {
    Analytic {
        e: DVec3,
        b: DVec3,
        dipole: f64,
    },
    Dataset {
        dataset: Box<Dataset>,
        names: (String, Option<String>),
        grid: Grid,
        times: Vec<f64>,
    },
}

/// A uniform field, a dipole, a file or a series.
pub struct Fields {
    source: Source,
    /// Paths end this near to the origin. It is the Earth's radius for a dipole, and else 0.
    pub inner_radius: f64,
}

impl Fields {
    /// The same everywhere.
    pub fn uniform(e: Point, b: Point) -> Self {
        Self {
            source: Source::Analytic {
                e: e.into(),
                b: b.into(),
                dipole: 0.0,
            },
            inner_radius: 0.0,
        }
    }

    /// The Earth's dipole along z, with uniform fields added.
    pub fn dipole(e: Point, b: Point) -> Self {
        Self {
            source: Source::Analytic {
                e: e.into(),
                b: b.into(),
                dipole: DIPOLE_MOMENT,
            },
            inner_radius: EARTH_RADIUS,
        }
    }

    /// Trilinear between cell centres, and linear between the steps of a series.
    pub fn of(dataset: &Dataset, options: &FieldOptions) -> Result<Self> {
        let magnetic = vector(dataset, options.magnetic.as_ref(), 'b', "name B with --b")?;
        let remedy = "name E with --e, or give --e none";
        let electric = (options.electric.as_deref() != Some("none"))
            .then(|| vector(dataset, options.electric.as_ref(), 'e', remedy))
            .transpose()?;
        let mut grid = dataset.field(&magnetic)?.grid()?;
        grid.periodic = options.periodic.unwrap_or(grid.periodic);
        let own_time = dataset.time().unwrap_or(0.0);
        let times = dataset
            .series
            .as_ref()
            .map_or(vec![own_time], |series| series.times().to_vec());
        let source = Source::Dataset {
            dataset: dataset.clone().into(),
            names: (magnetic, electric),
            grid,
            times,
        };
        Ok(Self {
            source,
            inner_radius: 0.0,
        })
    }

    fn times(&self) -> &[f64] {
        if let Source::Dataset { times, .. } = &self.source {
            times
        } else {
            &[0.0]
        }
    }

    /// The shortest side of a cell, along the axes that are used.
    fn cell_size(&self) -> f64 {
        let Source::Dataset { grid, .. } = &self.source else {
            return f64::INFINITY;
        };
        (0..3)
            .filter(|&axis| grid.shape[axis] > 1)
            .map(|axis| grid.spacing()[axis])
            .fold(f64::INFINITY, f64::min)
    }

    pub(super) fn line_step(&self) -> f64 {
        if self.cell_size().is_finite() {
            self.cell_size() / 4.0
        } else {
            1e5
        }
    }

    pub(super) fn longest_line(&self) -> f64 {
        let Source::Dataset { grid, .. } = &self.source else {
            return 200.0 * EARTH_RADIUS;
        };
        3.0 * DVec3::from(grid.high).distance(grid.low.into())
    }

    fn check_time(&self, time: f64) -> Result<f64> {
        if let &[first, .., last] = self.times() {
            ensure!(
                (first..=last).contains(&time),
                OutOfRange,
                "the time {time} is outside the series, which runs from {first} to {last}"
            );
        }
        Ok(time)
    }

    /// The times of the first and the last frame.
    pub(super) fn period(&self, seeds: &[Seed], options: &TraceOptions) -> Result<(f64, f64)> {
        let (times, last) = (self.times(), self.times().len() - 1);
        let (from, to) = if options.backward {
            (times[last], times[0])
        } else {
            (times[0], times[last])
        };
        let Some(end) = options.end.or((last > 0).then_some(to)) else {
            bail!(Usage, "a static field needs a time to end at: give --end")
        };
        let farthest = seeds
            .iter()
            .filter_map(|seed| seed.time)
            .max_by(|a, b| (a - end).abs().total_cmp(&(b - end).abs()));
        let start = options.start.or(farthest).unwrap_or(from);
        ensure!(
            !options.backward || end < start,
            Usage,
            "to go backward, the end {end} must be before the start {start}"
        );
        Ok((self.check_time(start)?, self.check_time(end)?))
    }

    /// A field that `is_frozen` stays as it is at `time`, by default its first.
    pub(super) fn spans(&self, is_frozen: bool, time: Option<f64>) -> Result<Spans<'_>> {
        let frozen = is_frozen
            .then(|| self.check_time(time.unwrap_or(self.times()[0])))
            .transpose()?;
        Ok(Spans {
            fields: self,
            frozen,
            loaded: Vec::new(),
        })
    }
}

/// Hands out the field between one pair of steps after another.
pub(super) struct Spans<'a> {
    fields: &'a Fields,
    frozen: Option<f64>,
    loaded: Vec<(usize, Arc<Bricks>)>,
}

impl Spans<'_> {
    /// The field from `time` on in a direction, and the time at which it stops being that.
    pub(super) fn from(&mut self, time: f64, direction: f64) -> Result<(Span, f64)> {
        let (fields, never) = (self.fields, direction * f64::INFINITY);
        let span = |values| Span {
            values,
            inner_radius: fields.inner_radius,
            cell_size: fields.cell_size(),
            line_step: fields.line_step(),
        };
        let (dataset, names, grid, times) = match &fields.source {
            &Source::Analytic { e, b, dipole } => {
                return Ok((span(Values::Analytic { e, b, dipole }), never));
            }
            Source::Dataset {
                dataset,
                names,
                grid,
                times,
            } => (dataset, names, grid, times),
        };
        let time = self.frozen.unwrap_or(time);
        let passed = times.partition_point(|&own| own < time || own == time && direction > 0.0);
        let first = passed.saturating_sub(1).min(times.len().saturating_sub(2));
        let wanted = first..times.len().min(first + 2);
        self.loaded.retain(|own| wanted.contains(&own.0));
        for index in wanted {
            if self.loaded.iter().all(|own| own.0 != index) {
                self.loaded.push((
                    index,
                    Bricks::new(&*dataset.step(index)?, names, *grid)?.into(),
                ));
            }
        }
        self.loaded.sort_by_key(|own| own.0);
        let [(_, before), (_, after)] = &self.loaded[..] else {
            return Ok((span(Values::Static(self.loaded[0].1.clone())), never));
        };
        let (start, length) = (times[first], times[first + 1] - times[first]);
        let (origin, rate, edge) = match self.frozen {
            Some(time) => ((time - start) / length, 0.0, never),
            None => (
                -start / length,
                1.0 / length,
                times[first + usize::from(direction > 0.0)],
            ),
        };
        Ok((
            span(Values::Between {
                steps: [before.clone(), after.clone()],
                origin,
                rate,
            }),
            edge,
        ))
    }
}

enum Values {
    Analytic {
        e: DVec3,
        b: DVec3,
        dipole: f64,
    },
    Static(Arc<Bricks>),
    /// The second step's weight is `origin + rate × time`.
    Between {
        steps: [Arc<Bricks>; 2],
        origin: f64,
        rate: f64,
    },
}

/// The field for some time.
pub(super) struct Span {
    values: Values,
    inner_radius: f64,
    pub cell_size: f64,
    pub line_step: f64,
}

impl Span {
    /// E and B, or why a path cannot be here.
    #[inline(always)]
    #[allow(clippy::inline_always, reason = "it is most of a step")]
    pub(super) fn at(&self, position: DVec3, time: f64) -> Result<(DVec3, DVec3), End> {
        let squared = position.length_squared();
        if squared < self.inner_radius * self.inner_radius {
            return Err(End::InnerBoundary);
        }
        let values = match &self.values {
            &Values::Analytic { e, b, dipole: 0.0 } => return Ok((e, b)),
            &Values::Analytic { e, b, dipole } => {
                let own = (3.0 * position.z * position - squared * DVec3::Z)
                    * (dipole / (squared * squared * squared.sqrt()));
                return if own.is_finite() {
                    Ok((e, b + own))
                } else {
                    Err(End::NoField)
                };
            }
            Values::Static(bricks) => bricks.at(position)?,
            Values::Between {
                steps: [before, after],
                origin,
                rate,
            } => {
                let (before, after) = (before.at(position)?, after.at(position)?);
                before + (after - before) * (origin + rate * time) as f32
            }
        };
        let [ex, ey, ez, bx, by, bz, uncomputed, _] = values.to_array().map(f64::from);
        match (ex + ey + ez + bx + by + bz).is_finite() {
            _ if uncomputed > 0.5 => Err(End::InnerBoundary),
            true => Ok((DVec3::new(ex, ey, ez), DVec3::new(bx, by, bz))),
            false => Err(End::NoField),
        }
    }

    /// Reports any part of the field that could not be read.
    pub(super) fn check(&self) -> Result<()> {
        match &self.values {
            Values::Analytic { .. } => Ok(()),
            Values::Static(bricks) => bricks.check(),
            Values::Between { steps, .. } => steps.iter().try_for_each(|bricks| bricks.check()),
        }
    }
}
