//! `fieldpack pack`.

use std::path::{Path, PathBuf};

use clap::Args;
use fieldpack::{
    EachOptions, PackOptions, Packed, Result, TreeOptions,
    report::{Appended, PackedVariable},
    support::bail,
};

use crate::{
    declared::Declared,
    input::{Files, Reading},
    pack_each,
    progress::with_progress,
    show,
};

/// Stores inputs as Zarr v3, losslessly or within a bound that is checked for every value
#[derive(Args)]
#[command(after_help = "Examples:
  fieldpack pack field.npy out.zarr --rel-range 1e-4
  fieldpack pack bulk.*.vlsv run.zarr --bounds bounds.toml    (from fieldpack advise --save)
  fieldpack pack bulk.0000042.vlsv run.zarr --append
  fieldpack pack monthly/ points.zarr --chunks time=-1,lat=8,lon=8
  fieldpack pack bulk.*.vlsv tail.zarr.zip --region x=-30RE:-5RE,z=-5RE:5RE
  fieldpack pack --each archive stores --rel-value 1e-3 --zip
  fieldpack pack climate.nc out.zarr --abs 0.01 --bound 'pr*=rel-value:1e-2,floor:1e-9'")]
#[command(override_usage = "fieldpack pack [OPTIONS] <INPUT>... <OUTPUT>")]
#[command(mut_arg("files", |option| option.requires("each")))]
#[command(mut_arg("zip", |option| option.requires("each")))]
pub(crate) struct Pack {
    /// Files, stores or folders of them, which are put in order of time, and then the store to
    /// make: a folder, one file if its name ends in .zip, or an s3:// URL
    #[arg(required = true, value_name = "INPUT... OUTPUT")]
    paths: Vec<PathBuf>,
    /// Makes a store in the folder OUTPUT for each file in the folder INPUT and below it
    #[arg(long)]
    each: bool,
    #[command(flatten)]
    packing: Declared<PackOptions>,
    #[command(flatten)]
    tree: Declared<TreeOptions>,
    #[command(flatten)]
    reading: Reading,
}

impl Pack {
    pub(crate) fn run(self) -> Result<()> {
        if self.each {
            return self.run_each();
        }
        let options = &self.packing.options;
        let Files { inputs, output } = Files::split(&self.paths)?;
        let dataset = self.reading.open(inputs)?;
        if options.overwrite {
            fieldpack::support::refuse_forgotten_output(&dataset, output)?;
        }
        let packed =
            with_progress(|progress| fieldpack::pack(&dataset, output, options, progress))?;
        report(&packed, output)
    }

    fn run_each(self) -> Result<()> {
        let Files { inputs, output } = Files::split(&self.paths)?;
        let [folder] = inputs else {
            bail!(
                Usage,
                "--each takes one folder of inputs: choose among its files with --files"
            );
        };
        let options = EachOptions {
            tree: self.tree.options,
            open: self.reading.options,
            pack: self.packing.options,
        };
        pack_each::run(folder, output, &options)
    }
}

fn report(packed: &Packed, output: &Path) -> Result<()> {
    let heading = ["variable", "codec", "ratio", "bound", "largest error"];
    show::table(heading, packed.variables.iter().map(row))?;
    if !packed.left_out.is_empty() {
        let line = format!("left out: {}", packed.left_out.join(", "));
        show::print(&show::plain(&line))?;
    }
    for warning in &packed.warnings {
        show::warn(warning)?;
    }
    if let Some(bytes) = packed.predictive_bytes {
        show::print(&format!(
            "--codec predictive would take about {}, but other programs then need fieldpack's \
             Python package to read it",
            show::bytes(two_digits(bytes))
        ))?;
    }
    let line = format!("{}: {}", output.display(), summary(packed));
    show::print(&show::plain(&line))
}

fn summary(packed: &Packed) -> String {
    let Some(Appended {
        added,
        present,
        total,
        ..
    }) = packed.appended
    else {
        return sizes(packed);
    };
    let mut line = format!("added {}", show::counted(added as u64, "step"));
    if added > 0 {
        line = format!("{line}, {}", sizes(packed));
    }
    if present > 0 {
        line = format!("{line}; it had {present} already");
    }
    format!("{line}; it now has {total}")
}

/// An estimate, rounded to what it can be trusted for.
fn two_digits(number: u64) -> u64 {
    let unit = 10_u64.pow(number.max(10).ilog10() - 1);
    (number + unit / 2) / unit * unit
}

fn row(variable: &PackedVariable) -> [String; 5] {
    let record = &variable.record;
    [
        variable.name.clone(),
        variable.codecs.join(", "),
        show::ratio(variable.raw_bytes, record.stored_bytes),
        show::bound(record),
        show::largest_error(record.max_error, record.max_rel_error),
    ]
}

/// The size of the source, that of the whole store, and their ratio.
fn sizes(packed: &Packed) -> String {
    let source = show::bytes(packed.source_bytes());
    let stored = show::bytes(packed.stored_bytes);
    let ratio = show::ratio(packed.source_bytes(), packed.stored_bytes);
    if packed.input_bytes.is_none() {
        return format!("{source} of values in {stored}, ratio {ratio}");
    }
    // The inputs' size includes what was left out, which flatters the ratio.
    match packed.left_out.len() {
        0 => format!("{source} in {stored}, ratio {ratio}"),
        count => format!("{source} in {stored}, ratio {ratio}, with {count} left out"),
    }
}
