//! `fieldpack advise`.

use std::path::PathBuf;

use clap::Args;
use fieldpack::{
    Advice, AdviseOptions, Codec, Result,
    report::{AdvisedVariable, Candidate},
};

use crate::{declared::Declared, input::Reading, progress::with_progress, show};

/// With more variables than this, the table has only the choice of each.
const MAX_VARIABLES_IN_FULL: usize = 8;
const CHOSEN: &str = "*";

/// Estimates sizes and errors under several bounds, and chooses one for each variable
#[derive(Args)]
#[command(after_help = "Examples:
  fieldpack advise bulk.*.vlsv --save bounds.toml
  fieldpack advise bulk.vlsv --var fg_b --try rel-value:1e-3 --try abs:1e-13")]
pub(crate) struct Advise {
    /// Files or stores. Several make a series, ordered by time
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    advising: Declared<AdviseOptions>,
    /// Shows every candidate, however many variables there are
    #[arg(long)]
    all: bool,
    /// Prints everything as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    reading: Reading,
}

impl Advise {
    pub(crate) fn run(self) -> Result<()> {
        let options = &self.advising.options;
        let dataset = self.reading.open(&self.inputs)?;
        let advice = with_progress(|progress| fieldpack::advise(&dataset, options, progress))?;
        if self.json {
            return show::print(&format!("{:#}", advice.to_json()));
        }
        if !advice.variables.is_empty() {
            self.print_table(&advice)?;
        }
        if !advice.exact.is_empty() {
            show::print(&show::plain(&format!(
                "kept exact: {}",
                advice.exact.join(", ")
            )))?;
        }
        print_totals(&advice)?;
        if let Some(path) = &options.save {
            let mut line = format!("saved: pack with --bounds {}", path.display());
            if advice.codec != Codec::default() {
                line = format!("{line} --codec {}", advice.codec.name());
            }
            show::print(&show::plain(&line))?;
        }
        Ok(())
    }

    fn print_table(&self, advice: &Advice) -> Result<()> {
        // Bounds that the user names are there to be compared.
        let is_in_full = self.all
            || !self.advising.options.candidates.is_empty()
            || advice.variables.len() <= MAX_VARIABLES_IN_FULL;
        let mut rows = Vec::new();
        for variable in &advice.variables {
            if is_in_full {
                rows.extend(rows_of_candidates(variable));
            } else {
                rows.push(row(&variable.name, "", variable, &variable.choice));
            }
        }
        let [largest, rms, bias, median, p90] = show::STATS_HEADING;
        let heading = [
            "variable", "", "bound", "codec", "size", "ratio", largest, rms, bias, median, p90,
        ];
        show::table(heading, rows)?;

        show::print("")?;
        show::print(show::STATS_LEGEND)?;
        let mut rule = format!(
            "the smallest with a gradient error of at most {}",
            show::percent(advice.gradient_error)
        );
        if advice
            .variables
            .iter()
            .any(|variable| variable.keeps_current)
        {
            rule += " (for B, in the current too)";
        }
        let is_excused = |variable: &AdvisedVariable| {
            variable.choice.stats.gradient_median > advice.gradient_error
        };
        if advice.variables.iter().any(is_excused) {
            rule += ", or within the sparsity threshold";
        }
        if is_in_full {
            show::print(&format!("{CHOSEN} chosen: {rule}"))
        } else {
            show::print(&format!(
                "chosen: {rule}\n--all or --var shows the other candidates"
            ))
        }
    }
}

/// Only the first row has the variable's name, so that the variables stand apart.
fn rows_of_candidates(variable: &AdvisedVariable) -> Vec<[String; 11]> {
    let mut rows = Vec::new();
    for candidate in &variable.candidates {
        let name = if rows.is_empty() { &variable.name } else { "" };
        let mark = if *candidate == variable.choice {
            CHOSEN
        } else {
            ""
        };
        rows.push(row(name, mark, variable, candidate));
    }
    rows
}

fn row(name: &str, mark: &str, variable: &AdvisedVariable, candidate: &Candidate) -> [String; 11] {
    let [largest, rms, bias, median, p90] = show::stats(&candidate.stats);
    [
        name.into(),
        mark.into(),
        candidate.bound.to_string(),
        candidate.codec.name().into(),
        show::bytes(candidate.stored_bytes),
        show::ratio(variable.raw_bytes, candidate.stored_bytes),
        largest,
        rms,
        bias,
        median,
        p90,
    ]
}

/// The size of the store, and what the same bounds would give with each other codec.
fn print_totals(advice: &Advice) -> Result<()> {
    let size_and_ratio = |bytes| {
        format!(
            "about {}, ratio {}",
            show::bytes(bytes),
            show::ratio(advice.raw_bytes, bytes.max(1))
        )
    };
    let raw = show::bytes(advice.raw_bytes);
    show::print(&format!(
        "{raw} of values in {}",
        size_and_ratio(advice.stored_bytes)
    ))?;
    for name in Codec::names().filter(|&name| name != advice.codec.name()) {
        if let Some(bytes) = stored_bytes_with(advice, name) {
            show::print(&format!(
                "with --codec {name}, whose errors differ within the same bounds: {}",
                size_and_ratio(bytes)
            ))?;
        }
    }
    Ok(())
}

/// `None` unless there are variables, and each has been tried with that codec.
fn stored_bytes_with(advice: &Advice, codec_name: &str) -> Option<u64> {
    let mut bytes = advice.stored_bytes;
    for variable in &advice.variables {
        let other = variable
            .candidates
            .iter()
            .find(|candidate| candidate.codec.name() == codec_name)?;
        bytes = bytes - variable.choice.stored_bytes + other.stored_bytes;
    }
    (!advice.variables.is_empty()).then_some(bytes)
}
