//! Times the codec beside its peers on real fields, and prints Markdown tables.

mod fields;
mod layouts;
mod peers;

use std::{
    collections::BTreeMap,
    error::Error,
    path::PathBuf,
    time::{Duration, Instant},
};

use clap::Parser;
use fieldpack_zfp::SimdPath;
use fields::{Field, Setting};
use peers::{Codec, Ipp, LibZfp, Ours, Task, ZfpRs};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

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

/// Encoding and decoding, in MB of raw data a second.
type Speeds = [f64; 2];

fn main() -> Outcome {
    let arguments = Arguments::parse();
    if arguments.layouts {
        return layouts::run(arguments.rounds);
    }
    let ipp = arguments.ipp.as_deref().map(Ipp::load).transpose()?;
    let fields = fields::load(&arguments.fields)?;
    let mut ratios = BTreeMap::<_, Vec<Speeds>>::new();
    println!(
        "Path: {}. Speeds are MB/s, encode / decode.\n",
        SimdPath::selected()?
    );
    println!("| Kind | Field | Setting | Ratio | Speeds |\n|---|---|---|---|---|");
    for (field, setting) in fields
        .iter()
        .flat_map(|field| field.settings().map(move |s| (field, s)))
    {
        let label = format!("{} | {} | {setting}", field.kind, field.name);
        if !arguments
            .filters
            .iter()
            .all(|filter| label.contains(filter))
        {
            continue;
        }
        let codecs: Vec<&dyn Codec> = match (field.kind, &ipp) {
            _ if arguments.alone => vec![&Ours(1)],
            (fields::LARGE, _) => vec![&Ours(2), &Ours(1)],
            (fields::WHOLE_BLOCKS, Some(ipp)) => vec![&Ours(1), ipp],
            (fields::WHOLE_BLOCKS, None) => continue,
            _ => vec![&Ours(1), &LibZfp, &ZfpRs],
        };
        let (speeds, size) = race(field, setting, &codecs, arguments.rounds)?;
        let figures = codecs
            .iter()
            .zip(&speeds)
            .map(|(codec, [e, d])| format!("{} {e:.0} / {d:.0}", codec.name()));
        let ratio = field.bytes().len() as f64 / size as f64;
        println!(
            "| {label} | {ratio:.1} | {} |",
            figures.collect::<Vec<_>>().join("; ")
        );

        let mut peers: Vec<_> = codecs
            .iter()
            .map(|codec| codec.name())
            .zip(speeds.clone())
            .skip(1)
            .collect();
        if let [(_, a), (_, b)] = peers[..] {
            peers.push(("the faster", [a[0].max(b[0]), a[1].max(b[1])]));
        }
        for (peer, [encode, decode]) in peers {
            ratios
                .entry((field.kind, setting, peer))
                .or_default()
                .push([speeds[0][0] / encode, speeds[0][1] / decode]);
        }
    }
    println!(
        "\n| Kind | Setting | Against | Geometric mean | Worst field |\n|---|---|---|---|---|"
    );
    for ((kind, setting, peer), ratios) in ratios {
        let column = |side: usize| ratios.iter().map(move |ratio| ratio[side]);
        let [e, d] = [0, 1].map(|side| {
            column(side)
                .product::<f64>()
                .powf(1.0 / ratios.len() as f64)
        });
        let [worst_e, worst_d] = [0, 1].map(|side| column(side).fold(f64::INFINITY, f64::min));
        println!("| {kind} | {setting} | {peer} | {e:.2} / {d:.2} | {worst_e:.2} / {worst_d:.2} |");
    }
    Ok(())
}

/// Lets the codecs take turns, checking that all make the same stream. Also returns its size.
fn race(
    field: &Field,
    setting: Setting,
    codecs: &[&dyn Codec],
    rounds: usize,
) -> Outcome<(Vec<Speeds>, usize)> {
    let task = Task {
        header: field.header(setting)?,
    };
    let (mut stream, mut decoded) = (
        vec![0u64; 2 * field.words.len() + 1024],
        field.words.clone(),
    );
    let (mut best, mut first) = (vec![[Duration::MAX; 2]; codecs.len()], None);
    let decoded = &mut bytemuck::cast_slice_mut(&mut decoded)[..field.bytes().len()];
    for _ in 0..rounds {
        for (codec, best) in codecs.iter().zip(&mut best) {
            let start = Instant::now();
            let words = codec.encode(&task, field.bytes(), &mut stream)?.div_ceil(8);
            let encoded = Instant::now();
            codec.decode(&task, &stream[..words], decoded)?;
            *best = [best[0].min(encoded - start), best[1].min(encoded.elapsed())];
            if first.get_or_insert_with(|| stream[..words].to_vec()) != &stream[..words] {
                return Err(
                    format!("{} made another stream of {}", codec.name(), field.name).into(),
                );
            }
        }
    }
    let speed = |time: Duration| field.bytes().len() as f64 / 1e6 / time.as_secs_f64();
    Ok((
        best.iter().map(|times| times.map(speed)).collect(),
        8 * first.map_or(0, |words| words.len()),
    ))
}
