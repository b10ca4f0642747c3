//! Error bounds: their kinds, what they come to for given values, and how they are kept and checked.
//!
//! A [`Bound`] is what the user asks for. For one variable of one input it becomes a [`Fidelity`],
//! and for one chunk a [`Limit`]. [`round`] keeps a limit for any lossless codec, and [`compare`]
//! checks what came back. This crate knows no file format.
//!
//! Only [ordinary](fieldpack_dataset::markers::Ordinary) values may change, and they stay ordinary.
//! Where no value is negative, none becomes so, and zeros stay zero.

#![allow(
    clippy::inline_always,
    reason = "only inlined code gets its caller's instruction set"
)]

mod compare;
mod fidelity;
mod float;
mod kind;
mod magnitudes;
mod round;
mod survey;

pub use compare::{Differences, Errors, Outside, Tolerance, compare};
pub use fidelity::{Fidelity, Limit, fraction_of_range};
pub use kind::Bound;
pub use magnitudes::Magnitudes;
pub use round::{round, round_to_multiples, widest_step};
pub use survey::{survey, survey_components};
