//! `fieldpack plot`: its options, from which a [`Plot`] is made and saved.

mod look;
mod movie;

use std::{io::Write, path::PathBuf};

use clap::{ArgGroup, Args};
use fieldpack::{
    Point, Result,
    distribution::{Frame, SpectrumAxis},
    support::{NewFile, OutputRequest},
};
use fieldpack_plot::{
    Component, Cut, Distribution, Format, Plot, Quantity, Reference, Spot, Subject,
};
use look::Look;

use crate::{
    input::{Files, LineEnds, Reading, lengths},
    spectrum::Binning,
};

/// With fewer, the velocity mesh shows as stripes in a spectrum.
const USUAL_SUBDIVISIONS: usize = 3;

const EXAMPLES: &str = "Examples:
  fieldpack plot bulk.vlsv rho.pdf --var proton/vg_rho --slice y=0 --field-lines --width 85mm
  fieldpack plot bulk.vlsv bz.svg --var fg_b --component z --slice x=-20RE:15RE --max 50nT
  fieldpack plot bulk.vlsv t.png --var vg_temperature --units keV --contours=vg_beta --levels 1
  fieldpack plot bulk.vlsv f.png --vdf 15RE,0,0 --frame field-aligned --slice v_perp2=0
  fieldpack plot bulk.*.vlsv e.png --vdf 15RE,0,0 --spectrum energy --keogram
  fieldpack plot bulk.*.vlsv b.png --var vg_b_vol --at 10RE,0,0
  fieldpack plot bulk.*.vlsv keogram.png --var vg_v --from 8RE,0,0 --to 20RE,0,0 --keogram
  fieldpack plot bulk.*.vlsv frame.png --var proton/vg_rho --movie
  fieldpack plot bulk.zarr error.png --var fg_b --against bulk.vlsv --relative";

/// Draws a slice, a line, a time series, a keogram, a distribution, the ionosphere or an error
#[derive(Args)]
#[command(
    after_help = EXAMPLES,
    override_usage = "fieldpack plot [OPTIONS] <INPUT>... <OUTPUT>",
    group = ArgGroup::new("subject").args(["at", "from", "vdf", "cell"]),
    group = ArgGroup::new("distribution")
        .args(["vdf", "cell"])
        .conflicts_with_all(["variable", "component", "against"]),
    group = ArgGroup::new("spectral").args(["bins", "edges", "subdivisions"]).multiple(true).requires("spectrum")
)]
pub(crate) struct Draw {
    /// Files or stores, and then the .png, .svg or .pdf file to make. Several make a series
    #[arg(required = true, value_name = "INPUT... OUTPUT")]
    files: Vec<PathBuf>,
    /// The variable, unless there is only one
    #[arg(long = "var", value_name = "NAME")]
    variable: Option<String>,
    /// x, y, z, a number or magnitude [default: the magnitude in a map, and each in a graph]
    #[arg(long)]
    component: Option<Component>,
    /// A position, or the part of an axis to show: in the axis's units, RE or km, a date, or an index
    /// such as #3. It can be repeated
    #[arg(long = "slice", value_name = "AXIS=AT|FROM:TO")]
    cuts: Vec<Cut>,
    /// The step of a series or a time axis, which --slice time=T chooses too [default: 0 in a series]
    #[arg(long, value_name = "N", conflicts_with = "at")]
    step: Option<usize>,
    /// Makes a frame for each step, all on one scale: a.png stands for a.0000.png and so on
    #[arg(long, conflicts_with_all = ["at", "step"])]
    movie: bool,
    /// Shows the difference from this source of the store. It can be repeated for a series
    #[arg(long, value_name = "SOURCE")]
    against: Vec<PathBuf>,
    /// Divides that difference by the source's value
    #[arg(long, requires = "against")]
    relative: bool,
    /// Replaces a file at OUTPUT, once the new one is whole
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    other_subjects: OtherSubjects,
    #[command(flatten)]
    look: Look,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Args)]
#[command(next_help_heading = "In place of a slice")]
struct OtherSubjects {
    /// A time series at this point
    #[arg(long, value_name = "X,Y,Z", value_parser = lengths::<3>, allow_hyphen_values = true)]
    at: Option<Point>,
    #[command(flatten)]
    line: LineEnds,
    /// Stacks the line, or the one axis that --slice leaves, through a series
    #[arg(long, conflicts_with_all = ["at", "step", "movie"])]
    keogram: bool,
    /// The distribution that is nearest to this point
    #[arg(long, value_name = "X,Y,Z", value_parser = lengths::<3>, allow_hyphen_values = true)]
    vdf: Option<Point>,
    /// The distribution of this cell
    #[arg(long, value_name = "ID")]
    cell: Option<u64>,
    /// Its population, unless there is only one
    #[arg(long, value_name = "NAME", requires = "distribution")]
    population: Option<String>,
    /// Its frame: simulation, plasma, or field-aligned [default: simulation]
    #[arg(long, requires = "distribution")]
    frame: Option<Frame>,
    /// The axis to integrate it along [default: the third, unless --slice fixes an axis]
    #[arg(long, value_name = "AXIS", requires = "distribution")]
    integrate: Option<String>,
    /// Its spectrum by energy or pitch-angle. With --keogram, that is a spectrogram
    #[arg(
        long,
        value_name = "WHAT",
        requires = "distribution",
        conflicts_with = "integrate"
    )]
    spectrum: Option<SpectrumAxis>,
    #[command(flatten)]
    binning: Binning,
}

impl Draw {
    pub(crate) fn run(self) -> Result<()> {
        let Files { inputs, output } = Files::split(&self.files)?;
        // This comes first, or a glob that lacks its output would make the last input the output.
        let format = Format::of_path(output)?;

        let dataset = self.reading.open(inputs)?;
        let against = if self.against.is_empty() {
            None
        } else {
            Some(Reference {
                dataset: self.reading.open(&self.against)?,
                relative: self.relative,
            })
        };
        let plot = Plot {
            keogram: self.other_subjects.keogram,
            frame: self.other_subjects.frame.unwrap_or_default(),
            subject: self.other_subjects.into_subject(),
            quantity: Quantity {
                variable: self.variable,
                component: self.component,
                against,
            },
            cuts: self.cuts,
            step: self.step,
            ..self.look.into_plot()?
        };
        let request = OutputRequest {
            path: output,
            inputs: &[inputs, &self.against].concat(),
            overwrite: self.overwrite,
        };
        if self.movie {
            return movie::save(&plot, &dataset, request, format);
        }
        save(request, || plot.file(&dataset, format))
    }
}

/// An output that cannot be made is refused before the work of drawing.
fn save(request: OutputRequest, draw: impl FnOnce() -> Result<Vec<u8>>) -> Result<()> {
    let file = NewFile::begin(request)?;
    let bytes = draw()?;
    file.write(|writer| Ok(writer.write_all(&bytes)?))?;
    file.finish()
}

impl OtherSubjects {
    /// The group `subject` has made sure that no more than one is asked for.
    fn into_subject(mut self) -> Subject {
        self.binning.subdivisions.get_or_insert(USUAL_SUBDIVISIONS);
        if let Some(spot) = self.vdf.map(Spot::Near).or(self.cell.map(Spot::Cell)) {
            Subject::Distribution(Distribution {
                spot,
                population: self.population,
                integrate_along: self.integrate,
                spectrum: self
                    .spectrum
                    .map(|axis| self.binning.options(axis, self.frame)),
            })
        } else if let Some(point) = self.at {
            Subject::TimeSeries(point)
        } else if let (Some(from), Some(to)) = (self.line.from, self.line.to) {
            Subject::Line { from, to }
        } else {
            Subject::Slice
        }
    }
}
