//! Error bounds: their kinds, what they come to for given values, and how they are kept and checked.
//!
//! A [`Bound`] is what the user asks for. For one variable of one input it becomes a [`Fidelity`],
//! and for one chunk a [`Limit`]. [`round`] keeps a limit for any lossless codec, and [`compare`]
//! checks what came back. This crate knows no file format.
//!
//! *Ordinary* values are the finite ones that are not fill markers. All others stay exact.

#![allow(clippy::inline_always, reason = "only inlined code gets its caller's instruction set")]

mod compare;
mod fidelity;
mod float;
mod kind;
mod magnitudes;
mod round;
mod survey;

pub use compare::{Errors, Outside, Tolerance, compare};
pub use fidelity::{Fidelity, Limit};
pub use kind::Bound;
pub use magnitudes::Magnitudes;
pub use round::{round, round_to_multiples, widest_step};
pub use survey::Survey;
