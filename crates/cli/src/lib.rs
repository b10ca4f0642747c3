//! The `fieldpack` command: its arguments, and how results are shown.

#![allow(
    clippy::doc_markdown,
    reason = "the comments on options are their help, which is plain text"
)]

mod gpu_check;
mod info;
mod input;
mod interrupt;
mod pack;
mod plot;
mod probe;
mod progress;
mod show;
mod texture;
mod trace;
mod unpack;
mod verify;
mod view;
mod zfp;

use std::{ffi::OsString, io::Write, num::NonZero};

use clap::{CommandFactory, Parser, Subcommand, error::ErrorKind as ClapError};
use fieldpack::{ErrorKind, Result};

/// Reads simulation fields, and stores them as ZFP-compressed Zarr within a checked error bound.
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
    Unpack(unpack::Unpack),
    Info(info::Info),
    Verify(verify::Verify),
    Probe(probe::Probe),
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
            .map_err(|cause| fieldpack::error!(Usage, "{cause}"))?;
        match self {
            Self::Pack(verb) => verb.run(),
            Self::Unpack(verb) => verb.run(),
            Self::Info(verb) => verb.run(),
            Self::Verify(verb) => verb.run(),
            Self::Probe(verb) => verb.run(),
            Self::Plot(verb) => verb.run(),
            Self::View(verb) => verb.run(),
            Self::Trace(verb) => verb.run(),
            Self::Texture(verb) => verb.run(),
            Self::Zfp(verb) => verb.run(),
            Self::GpuCheck(verb) => verb.run(),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Command::command(), "fieldpack", &mut script);
                show::print(String::from_utf8_lossy(&script).trim_end())
            }
        }
    }
}

/// Runs a command line, program name first. Returns 0, 1 for a failure, or 2 for a wrong call.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let (status, message) = match Command::try_parse_from(arguments) {
        Ok(Command { verb, threads }) => match fieldpack::with_threads(threads, || verb.run()) {
            // Whoever read our output has what they wanted, as `head` does.
            Err(error) if error == show::closed_pipe() => return 0,
            Err(error) => (
                if error.kind() == ErrorKind::Usage {
                    2
                } else {
                    1
                },
                error.to_string(),
            ),
            Ok(()) => {
                interrupt::pass_on();
                return 0;
            }
        },
        Err(help)
            if !help.use_stderr()
                || help.kind() == ClapError::DisplayHelpOnMissingArgumentOrSubcommand =>
        {
            _ = help.print();
            return help.exit_code() as u8;
        }
        Err(wrong) => (2, one_line(&wrong)),
    };
    _ = writeln!(std::io::stderr(), "fieldpack: {message}");
    interrupt::pass_on();
    status
}

/// clap's message without its usage text.
fn one_line(wrong: &clap::Error) -> String {
    let text = wrong.render().to_string();
    let lines = text
        .lines()
        .map(str::trim)
        .take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"));
    let line = lines
        .filter(|line| !line.is_empty())
        .collect::<Vec<_>>()
        .join(" ");
    show::plain(line.trim_start_matches("error: ")).replace(" tip: ", ": ")
}
