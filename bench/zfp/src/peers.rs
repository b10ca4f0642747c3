//! The codecs that are timed, each behind the same interface.

mod codec;
mod ipp;
mod libzfp;
mod ours;
mod zfp_rs;

pub use self::{codec::Codec, ipp::Ipp, libzfp::LibZfp, ours::Ours, zfp_rs::ZfpRs};
