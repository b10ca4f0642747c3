//! `fieldpack verify`.

use std::path::PathBuf;

use clap::Args;
use fieldpack::{
    Result, Verified, VerifyOptions,
    report::{Compared, SomeSteps},
};

use crate::{declared::Declared, input::Reading, progress::with_progress, show};

/// Checks that every byte of a store is as it was written, and that it decodes
#[derive(Args)]
#[command(after_help = "Example:\n  fieldpack verify run.zarr --against bulk.*.vlsv")]
#[command(mut_arg("var", |option| option.requires("against")))]
#[command(mut_arg("stats", |option| option.requires("against")))]
#[command(mut_arg("skip", |option| option.requires("against")))]
pub(crate) struct Verify {
    /// The store
    store: PathBuf,
    /// Also checks that nothing of these inputs is missing, and every value is within its bound
    #[arg(long, value_name = "SOURCE", num_args = 1..)]
    against: Vec<PathBuf>,
    #[command(flatten)]
    comparing: Declared<VerifyOptions>,
    #[command(flatten)]
    reading: Reading,
}

impl Verify {
    pub(crate) fn run(self) -> Result<()> {
        let source = if self.against.is_empty() {
            None
        } else {
            Some(self.reading.open(&self.against)?)
        };
        let options = &self.comparing.options;
        let verified = with_progress(|progress| {
            fieldpack::verify_with(&self.store, source.as_ref(), options, progress)
        })?;
        self.report(&verified)
    }

    fn report(&self, verified: &Verified) -> Result<()> {
        if self.comparing.options.stats {
            print_stats(&verified.compared)?;
        } else {
            let heading = ["variable", "bound", "largest error"];
            show::table(heading, verified.compared.iter().map(row))?;
        }
        if !verified.left_out.is_empty() {
            let line = format!("not compared: {}", verified.left_out.join(", "));
            show::print(&show::plain(&line))?;
        }
        let mut line = format!("{}: ok: {}", self.store.display(), what_was_read(verified));
        if let Some(steps) = &verified.some_steps {
            line = format!("{}: ok: {}", self.store.display(), which_steps(steps));
        }
        if !self.against.is_empty() {
            line += &what_holds(&verified.compared);
        }
        show::print(&show::plain(&line))?;
        for warning in &verified.warnings {
            show::warn(warning)?;
        }
        Ok(())
    }
}

/// ZFP's own modes promise no bound, so there is none to check.
fn what_holds(compared: &[Compared]) -> String {
    let is_unbounded = |variable: &&Compared| {
        let record = &variable.record;
        variable.errors.absolute > 0.0 && record.abs_bound.is_none() && record.rel_bound.is_none()
    };
    let unbounded = compared.iter().filter(is_unbounded);
    let names: Vec<&str> = unbounded.map(|variable| variable.name.as_str()).collect();
    if names.is_empty() {
        return ", and every value is within its bound".into();
    }
    format!(", but no bound was promised for {}", names.join(", "))
}

fn row(variable: &Compared) -> [String; 3] {
    let errors = &variable.errors;
    // Under a floor, the error of a value near zero may be any fraction of it.
    let is_relative = variable.record.rel_bound.is_some() && variable.record.floor.is_none();
    let relative_error = is_relative.then_some(errors.relative);
    [
        variable.name.clone(),
        show::bound(&variable.record),
        show::largest_error(errors.absolute, relative_error),
    ]
}

fn print_stats(compared: &[Compared]) -> Result<()> {
    let with_stats = |name, bound, [largest, rms, bias, median, p90]: [String; 5]| {
        [name, bound, largest, rms, bias, median, p90]
    };
    let heading = with_stats(
        "variable".into(),
        "bound".into(),
        show::STATS_HEADING.map(String::from),
    );
    let rows = compared.iter().map(|variable| {
        let stats = show::stats(&variable.stats.unwrap_or_default());
        with_stats(variable.name.clone(), show::bound(&variable.record), stats)
    });
    show::table(heading.each_ref().map(String::as_str), rows)?;
    show::print(show::STATS_LEGEND)
}

fn what_was_read(verified: &Verified) -> String {
    let bytes = show::bytes(verified.bytes);
    let arrays = show::counted(verified.arrays as u64, "array");
    if verified.missing_chunks == 0 {
        return format!("read {bytes} in {arrays}");
    }
    let missing = show::counted(verified.missing_chunks, "missing chunk");
    format!("read {bytes} in {arrays}, with {missing} as fill")
}

fn which_steps(steps: &SomeSteps) -> String {
    let SomeSteps { indices, total, .. } = steps;
    let runs = indices.chunk_by(|step, next| step + 1 == *next);
    let text_of = |run: &[usize]| match run {
        [first, .., last] => format!("{first} to {last}"),
        _ => run[0].to_string(),
    };
    let list = runs.map(text_of).collect::<Vec<_>>().join(", ");
    let noun = if indices.len() == 1 { "step" } else { "steps" };
    format!("read only {noun} {list} of its {total}")
}
