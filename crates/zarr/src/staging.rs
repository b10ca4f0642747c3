//! Builds a store beside its final place in the file system, and moves it there only when it is
//! whole. A failure at any point leaves the old store or the new one.
//!
//! A *run* is one attempt to write an output. The folder `OUTPUT.partial` holds:
//!
//! | Name | What it is |
//! |---|---|
//! | `store` | The new store. Each of its files enters it whole |
//! | `fieldpack-journal` | The work that is finished, for `--resume` |
//! | `run-...` | The folder of the run that has the [claim]. It also holds unfinished files |
//! | `fieldpack-replaced` | The old store, for a moment, where two names cannot be exchanged |
//!
//! To make a store grow, a run builds only its new and changed files, which then [arrive](arrival).
//!
//! The order of the steps guards the user's data. Stores in S3 have [their own](crate::remote), and
//! share [`run`] and [`members`] with this.

mod arrival;
mod claim;
mod journal;
mod local;
pub(crate) mod members;
mod names;
mod output;
mod pending;
pub(crate) mod run;

pub use self::{journal::Journal, local::Staging, pending::StagingFolder};
