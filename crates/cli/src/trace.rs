//! `fieldpack trace`.

mod sample;

use std::path::PathBuf;

use clap::{Args, Subcommand};
use fieldpack::{
    Dataset, Point, Result, bail,
    constants::{ELEMENTARY_CHARGE, PROTON_MASS},
    ensure,
    trace::{self, End, FieldOptions, Fields, Kind, Seed, Shell, TraceOptions},
};
use sample::{Drawing, Sample};

use crate::{
    input::{Reading, numbers},
    progress::with_progress,
    show,
};

/// Traces particles, guiding centres or field lines, or draws particles from distributions
#[derive(Subcommand)]
pub(crate) enum Trace {
    /// Full orbits, by the Boris scheme
    #[command(after_help = "Examples:
  fieldpack trace particles bulk.*.vlsv orbits.zarr --seeds seeds.csv --every 0.5
  fieldpack trace particles bulk.vlsv orbits.csv --sample 100 --end 60
  fieldpack trace particles orbits.zarr --dipole --l-shell 6 --energy 100 --end 600")]
    Particles(Paths),
    /// Drifts in the plane z = 0, where a seed's vz is its parallel speed
    #[command(
        alias = "guiding-centers",
        after_help = "Example:
  fieldpack trace guiding-centres drifts.zarr --dipole --l-shell 6 --energy 100 --end 7200"
    )]
    GuidingCentres(Paths),
    /// Lines of B. For them --end, --every and --step are lengths in metres
    #[command(after_help = "Examples:
  fieldpack trace field-lines bulk.vlsv lines.zarr --at 6e7,0,0 --at 8e7,0,0
  fieldpack trace field-lines lines.csv --dipole --l-shell 5 --backward")]
    FieldLines(Paths),
    Sample(Sample),
}

#[derive(Args)]
pub(crate) struct Paths {
    /// The field's files or store, unless it is analytic, and then the output: .zarr, .csv or .ptr
    #[arg(required = true, value_name = "[INPUT]... OUTPUT")]
    files: Vec<PathBuf>,
    /// Replaces the output, once the new one is whole
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    field: Field,
    #[command(flatten)]
    seeds: Seeds,
    #[command(flatten)]
    drawing: Drawing,
    #[command(flatten)]
    course: Course,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Args)]
#[command(next_help_heading = "Field")]
struct Field {
    /// The Earth's dipole, in place of an input
    #[arg(long)]
    dipole: bool,
    /// A uniform B in tesla, in place of an input or added to the dipole
    #[arg(long, value_name = "X,Y,Z", value_parser = numbers::<3>, allow_hyphen_values = true)]
    uniform_b: Option<Point>,
    /// A uniform E in V/m, likewise
    #[arg(long, value_name = "X,Y,Z", value_parser = numbers::<3>, allow_hyphen_values = true)]
    uniform_e: Option<Point>,
    /// The input's B [default: vg_b_vol, or else that of fsgrid]
    #[arg(long, value_name = "NAME")]
    b: Option<String>,
    /// The input's E, or none [default: vg_e_vol, or else that of fsgrid]
    #[arg(long, value_name = "NAME")]
    e: Option<String>,
    /// The axes that wrap around, such as xz, or none [default: the run's]
    #[arg(long, value_name = "AXES", value_parser = FieldOptions::periodic_axes)]
    periodic: Option<[bool; 3]>,
    /// Paths end this near to the origin [default: the Earth's radius in a dipole, and else 0]
    #[arg(long, value_name = "METRES")]
    inner_radius: Option<f64>,
}

#[derive(Args)]
#[command(next_help_heading = "Seeds")]
struct Seeds {
    /// A text file of t,x,y,z,vx,vy,vz, or for field lines of x,y,z
    #[arg(long = "seeds", value_name = "FILE")]
    file: Option<PathBuf>,
    /// The start of a field line. It can be repeated
    #[arg(long, value_name = "X,Y,Z", value_parser = numbers::<3>, allow_hyphen_values = true)]
    at: Vec<Point>,
    /// A ring of this many Earth radii, in the plane z = 0
    #[arg(long, value_name = "L")]
    l_shell: Option<f64>,
    /// The energy of the particles on that ring
    #[arg(long, value_name = "KEV", requires = "l_shell")]
    energy: Option<f64>,
    /// Their angle from z
    #[arg(
        long,
        value_name = "DEGREES",
        default_value_t = 45.0,
        requires = "l_shell"
    )]
    pitch: f64,
    /// The seeds on that ring
    #[arg(long, value_name = "N", default_value_t = 16, requires = "l_shell")]
    count: usize,
    /// Draws this many particles from each distribution of the input
    #[arg(long, value_name = "N")]
    sample: Option<usize>,
}

#[derive(Args)]
#[command(next_help_heading = "Course")]
struct Course {
    /// The time to start at, or that of a field line's field [default: the seeds', or the input's]
    #[arg(long, value_name = "T", allow_hyphen_values = true)]
    start: Option<f64>,
    /// The time to stop at. An earlier one traces backward [default: a series' last]
    #[arg(long, value_name = "T", allow_hyphen_values = true)]
    end: Option<f64>,
    /// Goes from a series' last time to its first, or against B
    #[arg(long)]
    backward: bool,
    /// The interval of the output [default: a hundredth of the time, or four steps of a line]
    #[arg(long, value_name = "T")]
    every: Option<f64>,
    /// A fixed step [default: adaptive, or a quarter of a cell or 100 km for a line]
    #[arg(long, value_name = "T")]
    step: Option<f64>,
    /// A particle's error in one step, as a fraction of its Larmor radius
    #[arg(long, value_name = "E", default_value_t = TraceOptions::default().tolerance)]
    tolerance: f64,
    /// The most steps of one path
    #[arg(long, value_name = "N", default_value_t = TraceOptions::default().max_steps)]
    max_steps: u64,
    /// In proton masses [default: 1, or that of the population that is sampled]
    #[arg(long)]
    mass: Option<f64>,
    /// In elementary charges [default: likewise]
    #[arg(long, allow_hyphen_values = true)]
    charge: Option<f64>,
}

impl Trace {
    pub(crate) fn run(self) -> Result<()> {
        match self {
            Self::Particles(paths) => paths.run(Kind::Particles),
            Self::GuidingCentres(paths) => paths.run(Kind::GuidingCentres),
            Self::FieldLines(paths) => paths.run(Kind::FieldLines),
            Self::Sample(sample) => sample.run(),
        }
    }
}

impl Field {
    fn of(self, dataset: Option<&Dataset>, kind: Kind) -> Result<Fields> {
        let (e, b) = (
            self.uniform_e.unwrap_or_default(),
            self.uniform_b.unwrap_or_default(),
        );
        let electric = if kind == Kind::FieldLines {
            Some("none".into())
        } else {
            self.e
        };
        let mut fields = match (dataset, self.dipole, self.uniform_b.or(self.uniform_e)) {
            (Some(dataset), false, None) => Fields::of(
                dataset,
                &FieldOptions {
                    magnetic: self.b,
                    electric,
                    periodic: self.periodic,
                },
            )?,
            (None, true, _) => Fields::dipole(e, b),
            (None, false, Some(_)) => Fields::uniform(e, b),
            _ => bail!(
                Usage,
                "give either an input before the output, or --dipole or --uniform-b"
            ),
        };
        fields.inner_radius = self.inner_radius.unwrap_or(fields.inner_radius);
        Ok(fields)
    }
}

impl Paths {
    fn run(mut self, kind: Kind) -> Result<()> {
        let output = self.files.pop().unwrap_or_default();
        let dataset = (!self.files.is_empty())
            .then(|| self.reading.open(&self.files))
            .transpose()?;
        let Course {
            start,
            end,
            backward,
            every,
            step,
            tolerance,
            max_steps,
            mass,
            charge,
        } = self.course;
        let mut options = TraceOptions {
            start,
            end,
            backward,
            every,
            step,
            tolerance,
            max_steps,
            ..TraceOptions::default()
        };
        let (drawing, given) = (
            self.drawing.options(self.seeds.sample.unwrap_or(0)),
            self.seeds,
        );
        let mut seeds: Vec<Seed> = given
            .at
            .iter()
            .map(|&position| Seed {
                position,
                ..Seed::default()
            })
            .collect();
        ensure!(
            seeds.is_empty() || kind == Kind::FieldLines,
            Usage,
            "--at is for field lines: particles need a velocity too"
        );
        let (mut mass, mut charge) = (
            mass.map(|own| own * PROTON_MASS),
            charge.map(|own| own * ELEMENTARY_CHARGE),
        );
        if given.sample.is_some() {
            let Some(dataset) = &dataset else {
                bail!(Usage, "--sample needs an input")
            };
            let step = dataset.step(options.first_step(dataset))?;
            let population = step.population(drawing.population.as_deref())?;
            (mass, charge) = (
                mass.or(population.property("mass")),
                charge.or(population.property("charge")),
            );
            ensure!(
                mass.and(charge).is_some(),
                Usage,
                "the input does not say what {} is: give --mass and --charge",
                population.name
            );
            seeds.extend(trace::sample(&step, &drawing)?);
        }
        (options.mass, options.charge) = (
            mass.unwrap_or(options.mass),
            charge.unwrap_or(options.charge),
        );
        if let Some(l) = given.l_shell {
            let energy = given.energy.or((kind == Kind::FieldLines).then_some(0.0));
            let Some(energy) = energy else {
                bail!(Usage, "particles on an L-shell need --energy")
            };
            seeds.extend(
                Shell {
                    l,
                    energy,
                    pitch: given.pitch,
                    count: given.count,
                    seed: drawing.seed,
                }
                .seeds(options.mass)?,
            );
        }
        seeds.extend(
            given
                .file
                .iter()
                .map(|path| trace::read_seeds(path, kind))
                .collect::<Result<Vec<_>>>()?
                .concat(),
        );
        ensure!(
            !seeds.is_empty(),
            Usage,
            "give seeds with --seeds, --l-shell, --sample or --at"
        );

        if let Some(dataset) = dataset.as_ref().filter(|_| self.overwrite) {
            fieldpack::refuse_forgotten_output(dataset, &output)?;
        }
        let fields = self.field.of(dataset.as_ref(), kind)?;
        let inputs: Vec<PathBuf> = dataset
            .iter()
            .flat_map(|own| own.inputs.clone())
            .chain(given.file)
            .collect();
        let mut trace = trace::Trace::new(kind, &fields, &seeds, &options)?;
        with_progress(|progress| {
            fieldpack::trace_to_file(&mut trace, &output, &inputs, self.overwrite, progress)
        })?;
        let count = |(reason, name): (usize, &&str)| {
            let count = trace
                .paths
                .iter()
                .filter(|path| path.end.is_some_and(|end| end as usize == reason))
                .count();
            (count > 0).then(|| format!("{count} {name}"))
        };
        let ends: Vec<String> = End::NAMES.iter().enumerate().filter_map(count).collect();
        show::print(&show::plain(&format!(
            "{}: {} frames of {} path{}: {}",
            output.display(),
            trace.frames.len(),
            seeds.len(),
            if seeds.len() == 1 { "" } else { "s" },
            ends.join(", ")
        )))
    }
}
