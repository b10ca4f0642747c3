//! Traces particles, guiding centres and field lines, in SI units.
//!
//! A *seed* is where a *path* starts. A [`Trace`] takes its paths through [`Fields`], and reports
//! them at evenly spaced times, its *frames*. All paths advance together from one frame to the
//! next, so a series needs only two of its files at a time. Paths do not affect each other, so the
//! number of threads does not change them.
//!
//! ```
//! use fieldpack_trace::{End, Fields, Kind, Seed, Trace, TraceOptions};
//!
//! // A proton at 100 km/s in 10 nT gyrates with a radius of 104 km.
//! let fields = Fields::uniform([0.0; 3], [0.0, 0.0, 1e-8]);
//! let seed = Seed { velocity: [1e5, 0.0, 0.0], ..Seed::default() };
//! let options = TraceOptions { end: Some(10.0), ..TraceOptions::default() };
//! let mut trace = Trace::new(Kind::Particles, &fields, &[seed], &options)?;
//!
//! let mut lowest_y = 0f64;
//! trace.run(
//!     |_index, _time, paths| {
//!         let [_, y, ..] = paths[0].row();
//!         lowest_y = lowest_y.min(y);
//!         Ok(())
//!     },
//!     &mut fieldpack_runtime::silent,
//! )?;
//! assert!((lowest_y + 2.0 * 104e3).abs() < 1e3);
//! assert_eq!(trace.paths[0].end, Some(End::Finished));
//! # Ok::<(), fieldpack_runtime::Error>(())
//! ```

// Where paths start.
mod sample;
mod seed_file;
mod seeds;

// The field: as the user chooses it, for a stretch of time, and as one file has it.
mod bricks;
mod field_options;
mod fields;
mod held;
mod span;

// The paths, the steps that move them, and the loop over the frames.
mod connection;
mod motion;
mod options;
mod path;
mod period;
mod trace;

#[cfg(test)]
mod testing;

pub use connection::{Connection, FieldLineEnds, connections};
pub use field_options::FieldOptions;
pub use fields::Fields;
pub use options::TraceOptions;
pub use path::{Column, End, Kind, Path};
pub use sample::{SampleOptions, sample};
pub use seed_file::{read_seeds, read_track};
pub use seeds::{Seed, Shell};
pub use trace::Trace;
