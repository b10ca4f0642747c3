//! Times the codec beside its peers on real fields, and prints Markdown tables.
//!
//! A *case* is one field in one setting. The first table has the speeds of each case, and the
//! second our speed over that of each peer, for each kind of field.

mod fields;
mod layouts;
mod outcome;
mod peers;
mod race;
mod summary;

use std::path::PathBuf;

use clap::Parser;
use fieldpack_zfp::SimdPath;

use crate::{
    fields::{Field, Setting},
    outcome::Outcome,
    peers::{Codec, Ipp, LibZfp, Ours, ZfpRs},
    race::{Results, race},
    summary::Summary,
};

#[derive(Parser)]
struct Arguments {
    /// The folder of benchmark fields.
    fields: PathBuf,
    /// Only the cases whose "kind field setting" contains all of these.
    filters: Vec<String>,
    /// Intel IPP's libippdc.so, to time it too.
    #[arg(long)]
    ipp: Option<PathBuf>,
    /// Rounds in which every codec runs once. The best counts.
    #[arg(long, default_value_t = 15)]
    rounds: usize,
    /// Leaves the peers out, for profiling.
    #[arg(long)]
    alone: bool,
    /// Times copies between memory layouts instead.
    #[arg(long)]
    layouts: bool,
}

fn main() -> Outcome {
    let arguments = Arguments::parse();
    if arguments.layouts {
        return layouts::run(arguments.rounds);
    }
    let ipp = arguments.ipp.as_deref().map(Ipp::load).transpose()?;
    let fields = fields::load(&arguments.fields)?;
    let path = SimdPath::selected()?;
    println!("Path: {path}. Speeds are MB/s, encode / decode.\n");
    println!("| Kind | Field | Setting | Ratio | Speeds |\n|---|---|---|---|---|");

    let mut summary = Summary::default();
    for field in &fields {
        let Some(codecs) = entrants(field, &arguments, ipp.as_ref()) else {
            continue;
        };
        for setting in field.settings() {
            let label = label(field, setting);
            if arguments
                .filters
                .iter()
                .all(|filter| label.contains(filter))
            {
                let results = race(field, setting, &codecs, arguments.rounds)?;
                print_case(field, &label, &results);
                summary.add(field.kind, setting, &results.timings);
            }
        }
    }
    summary.print();
    Ok(())
}

/// The codecs that are timed on a field, with the one that is compared with the others first.
/// Returns `None` for a field that is only there for a peer that is missing.
fn entrants<'a>(
    field: &Field,
    arguments: &Arguments,
    ipp: Option<&'a Ipp>,
) -> Option<Vec<&'a dyn Codec>> {
    if arguments.alone {
        return Some(vec![&Ours::OneThread]);
    }
    Some(match field.kind {
        fields::LARGE => vec![&Ours::TwoThreads, &Ours::OneThread],
        fields::WHOLE_BLOCKS => vec![&Ours::OneThread, ipp?],
        _ => vec![&Ours::OneThread, &LibZfp, &ZfpRs],
    })
}

fn label(field: &Field, setting: Setting) -> String {
    format!("{} | {} | {setting}", field.kind, field.name)
}

fn print_case(field: &Field, label: &str, results: &Results) {
    let ratio = field.bytes().len() as f64 / results.stream_bytes as f64;
    let speeds: Vec<String> = results
        .timings
        .iter()
        .map(|timing| format!("{} {:.0}", timing.codec, timing.speeds))
        .collect();
    println!("| {label} | {ratio:.1} | {} |", speeds.join("; "));
}
