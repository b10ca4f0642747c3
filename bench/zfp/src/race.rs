//! Times several codecs on one case. They take turns, so that a busy spell slows all alike.

use std::{
    fmt,
    time::{Duration, Instant},
};

use crate::{
    fields::{Field, Setting},
    outcome::Outcome,
    peers::Codec,
};

/// Speeds in MB of raw data a second, or ratios of such speeds.
#[derive(Clone, Copy)]
pub struct Speeds {
    pub encode: f64,
    pub decode: f64,
}

impl Speeds {
    /// Applies `operation` to both speeds of encoding, and to both of decoding.
    pub fn combine(self, other: Self, operation: fn(f64, f64) -> f64) -> Self {
        Self {
            encode: operation(self.encode, other.encode),
            decode: operation(self.decode, other.decode),
        }
    }
}

impl fmt::Display for Speeds {
    /// Shows `encode / decode`, each with the precision asked for.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.encode.fmt(f)?;
        f.write_str(" / ")?;
        self.decode.fmt(f)
    }
}

/// One codec's best speeds.
pub struct Timing {
    pub codec: &'static str,
    pub speeds: Speeds,
}

pub struct Results {
    /// In the order of the codecs.
    pub timings: Vec<Timing>,
    pub stream_bytes: usize,
}

/// Runs each codec `rounds` times, and checks that all make the same stream.
pub fn race(
    field: &Field,
    setting: Setting,
    codecs: &[&dyn Codec],
    rounds: usize,
) -> Outcome<Results> {
    let header = field.header(setting)?;
    let values = field.bytes();
    let mut buffer = vec![0u64; 2 * field.words.len() + 1024];
    let mut decoded_words = field.words.clone();
    let decoded = &mut bytemuck::cast_slice_mut(&mut decoded_words)[..values.len()];
    let speed = |time: Duration| values.len() as f64 / 1e6 / time.as_secs_f64();

    let untimed = |codec: &&dyn Codec| Timing {
        codec: codec.name(),
        speeds: Speeds {
            encode: 0.0,
            decode: 0.0,
        },
    };
    let mut timings: Vec<Timing> = codecs.iter().map(untimed).collect();
    let mut first_stream = None;
    for _ in 0..rounds {
        for (codec, best) in codecs.iter().zip(&mut timings) {
            let start = Instant::now();
            let size = codec.encode(&header, values, &mut buffer)?;
            let stream = &buffer[..size.div_ceil(8)];
            let encoded = Instant::now();
            codec.decode(&header, stream, decoded)?;
            let decode_time = encoded.elapsed();

            let speeds = Speeds {
                encode: speed(encoded - start),
                decode: speed(decode_time),
            };
            best.speeds = best.speeds.combine(speeds, f64::max);
            if first_stream.get_or_insert_with(|| stream.to_vec()) != stream {
                let cause = format!("{} made another stream of {}", codec.name(), field.name);
                return Err(cause.into());
            }
        }
    }
    Ok(Results {
        timings,
        stream_bytes: 8 * first_stream.map_or(0, |words| words.len()),
    })
}
