//! The `fieldpack` command: its arguments, and how results are shown.
//!
//! Each verb is a module with a struct of its arguments, and a `run` that calls the library. They
//! share `input` and `declared` for arguments, `show` and `csv_output` for tables and numbers,
//! `progress` for long work, and `interrupt` for signals.

#![allow(
    clippy::doc_markdown,
    reason = "the comments on options are their help, which is plain text"
)]

mod advise;
mod csv_output;
mod declared;
mod gpu_check;
mod info;
mod input;
mod interrupt;
mod pack;
mod pack_each;
mod plot;
mod probe;
mod progress;
mod show;
mod spectrum;
mod texture;
mod trace;
mod unpack;
mod verify;
mod view;
mod zfp;

use std::{ffi::OsString, io::Write, num::NonZero};

use clap::{CommandFactory, Parser, Subcommand, error::ErrorKind as ClapError};
use fieldpack::{ErrorKind, Result};

/// Reads simulation fields, and stores them as compressed Zarr within a checked error bound.
#[derive(Parser)]
#[command(name = "fieldpack", version, max_term_width = 100)]
struct Command {
    #[command(subcommand)]
    verb: Verb,
    /// The most threads to use [default: the cores allowed]
    #[arg(long, global = true, value_name = "N")]
    threads: Option<NonZero<usize>>,
}

#[derive(Subcommand)]
enum Verb {
    Pack(Box<pack::Pack>),
    Advise(Box<advise::Advise>),
    Unpack(unpack::Unpack),
    Info(info::Info),
    Verify(verify::Verify),
    Probe(probe::Probe),
    Spectrum(spectrum::Spectra),
    Plot(Box<plot::Draw>),
    View(view::View),
    #[command(subcommand)]
    Trace(Box<trace::Trace>),
    Texture(texture::Convert),
    Zfp(zfp::Zfp),
    GpuCheck(gpu_check::GpuCheck),
    /// Prints a script with which a shell completes this command
    #[command(after_help = "Example:\n  source <(fieldpack completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
}

impl Verb {
    fn run(self) -> Result<()> {
        fieldpack::zfp::SimdPath::selected()
            .map_err(|cause| fieldpack::support::error!(Usage, "{cause}"))?;
        match self {
            Self::Pack(verb) => verb.run(),
            Self::Advise(verb) => verb.run(),
            Self::Unpack(verb) => verb.run(),
            Self::Info(verb) => verb.run(),
            Self::Verify(verb) => verb.run(),
            Self::Probe(verb) => verb.run(),
            Self::Spectrum(verb) => verb.run(),
            Self::Plot(verb) => verb.run(),
            Self::View(verb) => verb.run(),
            Self::Trace(verb) => verb.run(),
            Self::Texture(verb) => verb.run(),
            Self::Zfp(verb) => verb.run(),
            Self::GpuCheck(verb) => verb.run(),
            Self::Completions { shell } => print_completions(shell),
        }
    }
}

fn print_completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "fieldpack", &mut script);
    show::print(String::from_utf8_lossy(&script).trim_end())
}

const SUCCESS: u8 = 0;
const FAILURE: u8 = 1;
const WRONG_CALL: u8 = 2;

/// Runs a command line, program name first. Returns 0, 1 for a failure, or 2 for a wrong call.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let command = match Command::try_parse_from(arguments) {
        Ok(command) => command,
        Err(outcome) => return explain_arguments(&outcome),
    };
    let status = match fieldpack::with_threads(command.threads, || command.verb.run()) {
        Ok(()) => SUCCESS,
        // Whoever read our output has what they wanted, as `head` does.
        Err(error) if error == show::closed_pipe() => return SUCCESS,
        Err(error) => {
            print_error(&error.to_string());
            match error.kind() {
                ErrorKind::Usage => WRONG_CALL,
                _ => FAILURE,
            }
        }
    };
    interrupt::pass_on();
    status
}

/// Prints the help or the version if that was asked for, and else what is wrong with the arguments.
fn explain_arguments(outcome: &clap::Error) -> u8 {
    let lacks_arguments = outcome.kind() == ClapError::DisplayHelpOnMissingArgumentOrSubcommand;
    if lacks_arguments || !outcome.use_stderr() {
        _ = outcome.print();
        return outcome.exit_code() as u8;
    }
    print_error(&one_line(outcome));
    WRONG_CALL
}

fn print_error(message: &str) {
    // If standard error is closed, there is nowhere left to say so.
    _ = writeln!(std::io::stderr(), "fieldpack: {message}");
}

/// clap's message without its usage text.
fn one_line(error: &clap::Error) -> String {
    let text = error.render().to_string();
    let lines: Vec<&str> = text
        .lines()
        .map(str::trim)
        .take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"))
        .filter(|line| !line.is_empty())
        .collect();
    let message = lines.join(" ");
    show::plain(message.trim_start_matches("error: ")).replace(" tip: ", ": ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(line: &str) -> String {
        let error = Command::try_parse_from(line.split(' ')).err();
        one_line(&error.expect("an error"))
    }

    #[test]
    fn the_arguments_are_consistent() {
        Command::command().debug_assert();
    }

    #[test]
    fn a_wrong_call_gets_one_line() {
        assert_eq!(
            refusal("fieldpack pack a b --abs 1 --rate 8"),
            "--abs cannot be used with --rate: give one bound"
        );
        assert!(refusal("fieldpack pack a b --rel").starts_with("--rel is ambiguous"));
        assert!(refusal("fieldpack verify a --skip b").contains("--against"));
    }
}
