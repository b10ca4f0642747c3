//! `fieldpack plot`: its options, from which a [`Plot`] is made and saved.

use std::{
    io::Write,
    path::{Path, PathBuf},
};

use clap::{ArgGroup, Args};
use fieldpack::{
    Point, Result,
    support::{NewFile, OutputRequest, ensure},
};
use fieldpack_plot::{
    ColourMap, ColourOptions, Component, Cut, Distribution, FieldLines, Hemisphere, Limits, Plot,
    Quantity, Reference, Scale, Size, Spot, Subject,
};

use crate::input::{LineEnds, Reading, numbers};

const EXAMPLES: &str = "Examples:
  fieldpack plot bulk.vlsv rho.png --var proton/vg_rho --slice y=0 --field-lines --outlines
  fieldpack plot bulk.vlsv bz.png --var fg_b --component z --slice x=-20RE:15RE --scale symlog
  fieldpack plot bulk.vlsv f.png --vdf 1e8,0,0 --integrate vy
  fieldpack plot bulk.*.vlsv b.png --var vg_b_vol --at 1e8,0,0
  fieldpack plot bulk.zarr error.png --var fg_b --against bulk.vlsv --relative";

/// Draws a slice, a line, a time series, a distribution, the ionosphere or an error, as a PNG
#[derive(Args)]
#[command(
    after_help = EXAMPLES,
    group = ArgGroup::new("subject").args(["at", "from", "vdf", "cell"]),
    group = ArgGroup::new("distribution")
        .args(["vdf", "cell"])
        .conflicts_with_all(["variable", "component", "against"])
)]
pub(crate) struct Draw {
    /// Files or stores, and then the .png file to make. Several make a series
    #[arg(required = true, num_args = 2.., value_names = ["INPUT", "OUTPUT"])]
    files: Vec<PathBuf>,
    /// The variable, unless there is only one
    #[arg(long = "var", value_name = "NAME")]
    variable: Option<String>,
    /// x, y, z, a number or magnitude [default: the magnitude in a map, and each in a graph]
    #[arg(long)]
    component: Option<Component>,
    /// A position, or the part of an axis to show, in the axis's units or in RE. It can be repeated
    #[arg(long = "slice", value_name = "AXIS=AT|FROM:TO", conflicts_with = "at")]
    cuts: Vec<Cut>,
    /// The step of a series, which --slice time=T chooses too [default: 0]
    #[arg(long, value_name = "N", conflicts_with = "at")]
    step: Option<usize>,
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
    /// A time series at this point, in metres
    #[arg(long, value_name = "X,Y,Z", value_parser = numbers::<3>, allow_hyphen_values = true)]
    at: Option<Point>,
    #[command(flatten)]
    line: LineEnds,
    /// The distribution that is nearest to this point
    #[arg(long, value_name = "X,Y,Z", value_parser = numbers::<3>, allow_hyphen_values = true)]
    vdf: Option<Point>,
    /// The distribution of this cell
    #[arg(long, value_name = "ID")]
    cell: Option<u64>,
    /// Its population, unless there is only one
    #[arg(long, value_name = "NAME", requires = "distribution")]
    population: Option<String>,
    /// The axis to integrate it along [default: vz, unless --slice fixes an axis]
    #[arg(long, value_name = "AXIS", requires = "distribution")]
    integrate: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Look")]
struct Look {
    /// linear, log, diverging or symlog [default: by the values]
    #[arg(long)]
    scale: Option<Scale>,
    /// The scale's low end or, if it is positive, the end of symlog's linear part
    #[arg(long, allow_hyphen_values = true)]
    min: Option<f64>,
    /// The scale's high end
    #[arg(long, allow_hyphen_values = true)]
    max: Option<f64>,
    /// viridis, inferno, plasma, cividis, turbo, grey, blue-red or purple-orange
    #[arg(long, alias = "colors", value_name = "MAP")]
    colours: Option<ColourMap>,
    /// Marks where the level of refinement changes
    #[arg(long, conflicts_with = "subject")]
    outlines: bool,
    /// Draws lines along B's components in the plane, or those of another vector
    #[arg(
        long,
        value_name = "NAME",
        num_args = 0..=1,
        require_equals = true,
        default_missing_value = "",
        conflicts_with = "subject"
    )]
    field_lines: Option<String>,
    /// The ionosphere's cap: north or south
    #[arg(long, default_value = "north")]
    hemisphere: Hemisphere,
    /// In place of the file's name, the time and the position
    #[arg(long)]
    title: Option<String>,
    /// In pixels [default: to suit what is shown]
    #[arg(long, value_name = "WIDTH,HEIGHT", value_parser = numbers::<2>)]
    size: Option<[f64; 2]>,
}

impl Draw {
    pub(crate) fn run(self) -> Result<()> {
        let mut inputs = self.files;
        let output = inputs.pop().unwrap_or_default();
        check_is_png(&output)?;

        let dataset = self.reading.open(&inputs)?;
        let against = if self.against.is_empty() {
            None
        } else {
            Some(Reference {
                dataset: self.reading.open(&self.against)?,
                relative: self.relative,
            })
        };
        // An output that cannot be made is refused before the work of drawing.
        let all_inputs = [inputs, self.against].concat();
        let file = NewFile::begin(OutputRequest {
            path: &output,
            inputs: &all_inputs,
            overwrite: self.overwrite,
        })?;

        let plot = Plot {
            subject: self.other_subjects.into_subject(),
            quantity: Quantity {
                variable: self.variable,
                component: self.component,
                against,
            },
            cuts: self.cuts,
            step: self.step,
            colours: self.look.colour_options(),
            outlines: self.look.outlines,
            field_lines: self.look.field_lines(),
            hemisphere: self.look.hemisphere,
            size: self.look.size(),
            title: self.look.title,
        };
        let png = plot.png(&dataset)?;
        file.write(|writer| Ok(writer.write_all(&png)?))?;
        file.finish()
    }
}

/// Without this check, a glob that lacks its output would make the last input the output.
fn check_is_png(output: &Path) -> Result<()> {
    let extension = output.extension().unwrap_or_default();
    ensure!(
        extension.eq_ignore_ascii_case("png"),
        Usage,
        "{}: the output's name must end in .png",
        output.display()
    );
    Ok(())
}

impl OtherSubjects {
    /// The group `subject` has made sure that no more than one is asked for.
    fn into_subject(self) -> Subject {
        if let Some(spot) = self.vdf.map(Spot::Near).or(self.cell.map(Spot::Cell)) {
            Subject::Distribution(Distribution {
                spot,
                population: self.population,
                integrate_along: self.integrate,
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

impl Look {
    fn colour_options(&self) -> ColourOptions {
        ColourOptions {
            scale: self.scale,
            limits: Limits {
                min: self.min,
                max: self.max,
            },
            map: self.colours,
        }
    }

    fn field_lines(&self) -> Option<FieldLines> {
        // A bare `--field-lines` has an empty value.
        match self.field_lines.as_deref()? {
            "" => Some(FieldLines::Magnetic),
            name => Some(FieldLines::Variable(name.into())),
        }
    }

    fn size(&self) -> Option<Size> {
        let [width, height] = self.size?;
        Some(Size::new(width as usize, height as usize))
    }
}
