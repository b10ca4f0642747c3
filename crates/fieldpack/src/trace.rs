//! Particles, guiding centres and field lines traced through a dataset, and their paths as files.

mod paths;

pub use fieldpack_trace::*;
pub use paths::{trace_to_dataset, trace_to_file, write_seeds};
