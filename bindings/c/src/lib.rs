//! fieldpack's C interface. The comment at the top of `include/fieldpack.h` is the safety contract
//! of every function here.

#![allow(unsafe_code, non_camel_case_types, clippy::missing_safety_doc)]

mod boundary;
mod codec;
mod dataset;
mod device;
mod distribution;
mod each;
mod field;
mod pack;
mod texture;
mod types;
mod writer;
