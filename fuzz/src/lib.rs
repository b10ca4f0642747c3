//! What the fuzzers and the mutation tests do with their bytes.
//!
//! Each *target* is a function that reads its bytes as one kind of input, and then asks for some of
//! everything in that. An error is a sound answer. A panic, a hang or a huge allocation is a fault.

#![allow(
    clippy::missing_panics_doc,
    reason = "panics are how faults are reported"
)]

mod chunks;
mod exercise;
mod files;
mod mutate;
mod predictive;
mod scratch;
mod store;
mod tables;
mod texts;
mod vlsv;
mod zfp;

pub use chunks::chunks;
pub use files::{files, hdf5};
pub use mutate::mutate;
pub use predictive::predictive;
pub use store::{current_store_seeds, store};
pub use tables::tables;
pub use texts::texts;
pub use vlsv::{vdf, vlsv};
pub use zfp::zfp;
