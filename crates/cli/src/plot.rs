//! `fieldpack plot`.

use std::{io::Write, path::PathBuf};

use clap::{ArgGroup, Args};
use fieldpack::{NewFile, Point, Result, ensure};
use fieldpack_plot::{
    ColourMap, ColourOptions, Component, Cut, Hemisphere, Plot, Quantity, Scale, Spot, Subject,
};

use crate::input::{Reading, numbers};

/// Draws a slice, a line, a time series, a distribution, the ionosphere or an error, as a PNG
#[derive(Args)]
#[command(
    after_help = "Examples:
  fieldpack plot bulk.vlsv rho.png --var proton/vg_rho --slice y=0 --field-lines --outlines
  fieldpack plot bulk.vlsv bz.png --var fg_b --component z --slice x=-20RE:15RE --scale symlog
  fieldpack plot bulk.vlsv f.png --vdf 1e8,0,0 --integrate vy
  fieldpack plot bulk.*.vlsv b.png --var vg_b_vol --at 1e8,0,0
  fieldpack plot bulk.zarr error.png --var fg_b --against bulk.vlsv --relative",
    group = ArgGroup::new("subject").args(["at", "from", "vdf", "cell"]),
    group = ArgGroup::new("distribution").args(["vdf", "cell"]).conflicts_with_all(["variable", "component", "against"])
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
    other: OtherSubjects,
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
    /// The start of a line
    #[arg(long, value_name = "X,Y,Z", value_parser = numbers::<3>, allow_hyphen_values = true, requires = "to")]
    from: Option<Point>,
    /// The end of the line
    #[arg(long, value_name = "X,Y,Z", value_parser = numbers::<3>, allow_hyphen_values = true, requires = "from")]
    to: Option<Point>,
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
    #[arg(long, value_name = "NAME", num_args = 0..=1, require_equals = true, default_missing_value = "", conflicts_with = "subject")]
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

impl OtherSubjects {
    fn subject(self) -> Subject {
        let Self {
            at,
            from,
            to,
            vdf,
            cell,
            population,
            integrate: along,
        } = self;
        let spot = vdf.map(Spot::Near).or(cell.map(Spot::Cell));
        spot.map(|spot| Subject::Distribution {
            spot,
            population,
            along,
        })
        .or(at.map(Subject::TimeSeries))
        .or(from.zip(to).map(|(from, to)| Subject::Line(from, to)))
        .unwrap_or_default()
    }
}

impl Draw {
    pub(crate) fn run(self) -> Result<()> {
        let Self {
            mut files,
            variable,
            component,
            cuts,
            step,
            against,
            relative,
            look,
            ..
        } = self;
        let output = files.pop().unwrap_or_default();
        // Otherwise a glob that lacks its output would name the last input.
        let is_png = output
            .extension()
            .is_some_and(|own| own.eq_ignore_ascii_case("png"));
        ensure!(
            is_png,
            Usage,
            "{}: the output's name must end in .png",
            output.display()
        );
        let dataset = self.reading.open(&files)?;
        let source = (!against.is_empty())
            .then(|| self.reading.open(&against))
            .transpose()?;
        let file = NewFile::begin(&output, &[files, against].concat(), self.overwrite)?;
        let plot = Plot {
            subject: self.other.subject(),
            quantity: Quantity {
                variable,
                component,
                against: source,
                relative,
            },
            cuts,
            step,
            colours: ColourOptions {
                scale: look.scale,
                limits: [look.min, look.max],
                map: look.colours,
            },
            outlines: look.outlines,
            field_lines: look.field_lines,
            hemisphere: look.hemisphere,
            title: look.title,
            size: look.size.map(|size| size.map(|side| side as usize)),
        };
        let png = plot.png(&dataset)?;
        file.write(|output| Ok(output.write_all(&png)?))?;
        file.finish()
    }
}
