//! Each codec behind one interface. Streams have no header, and buffers are the caller's.

mod ipp;
mod libzfp;

use bytemuck::{cast_slice, cast_slice_mut};
use fieldpack_zfp::{Decoder, Encoder, Header, Mode, View, ViewMut, with_scalar};
pub use ipp::Ipp;
pub use libzfp::LibZfp;
use zfp_rs::{ZfpBitStreamRef, ZfpBitStreamRefMut, ZfpConfig, ZfpField, ZfpFieldMut};

use crate::Outcome;

pub struct Task {
    pub header: Header,
}

impl Task {
    /// The shape as libzfp has it, with zeros for unused axes.
    fn x_first(&self) -> [usize; 4] {
        std::array::from_fn(|axis| {
            self.header
                .shape()
                .iter()
                .rev()
                .nth(axis)
                .copied()
                .unwrap_or(0)
        })
    }
}

pub trait Codec {
    fn name(&self) -> &'static str;
    /// Returns the stream's size in bytes.
    fn encode(&self, task: &Task, values: &[u8], stream: &mut [u64]) -> Outcome<usize>;
    fn decode(&self, task: &Task, stream: &[u64], values: &mut [u8]) -> Outcome;
}

/// With this many threads.
pub struct Ours(pub usize);

impl Codec for Ours {
    fn name(&self) -> &'static str {
        if self.0 == 1 {
            "fieldpack"
        } else {
            "two threads"
        }
    }

    fn encode(&self, task: &Task, values: &[u8], stream: &mut [u64]) -> Outcome<usize> {
        let encoder = Encoder::new(Mode::Expert(task.header.params()))
            .header(false)
            .threads(self.0);
        let (shape, stream) = (task.header.shape(), cast_slice_mut(stream));
        let end = with_scalar!(task.header.scalar(), T => encoder.encode_into(&View::<T>::new(cast_slice(values), shape)?, stream))?;
        Ok(end.div_ceil(8) as usize)
    }

    fn decode(&self, task: &Task, stream: &[u64], values: &mut [u8]) -> Outcome {
        let decoder =
            Decoder::headerless(cast_slice(stream), 0, task.header.clone()).threads(self.0);
        let shape = task.header.shape();
        Ok(
            with_scalar!(task.header.scalar(), T => decoder.decode_into(&mut ViewMut::<T>::new(cast_slice_mut(values), shape)?))?,
        )
    }
}

pub struct ZfpRs;

impl ZfpRs {
    fn config(task: &Task) -> Outcome<ZfpConfig> {
        let limits = task.header.params();
        Ok(ZfpConfig::expert(
            limits.min_bits,
            limits.max_bits,
            limits.max_precision,
            limits.min_exponent,
        )?)
    }
}

impl Codec for ZfpRs {
    fn name(&self) -> &'static str {
        "zfp-rs"
    }

    fn encode(&self, task: &Task, values: &[u8], stream: &mut [u64]) -> Outcome<usize> {
        let field = with_scalar!(task.header.scalar(), T => ZfpField::new(cast_slice::<_, T>(values), task.x_first()))?;
        Ok(ZfpBitStreamRefMut::from_words(stream).compress(&Self::config(task)?, &field)?)
    }

    fn decode(&self, task: &Task, stream: &[u64], values: &mut [u8]) -> Outcome {
        let mut field = with_scalar!(task.header.scalar(), T => ZfpFieldMut::new(cast_slice_mut::<_, T>(values), task.x_first()))?;
        ZfpBitStreamRef::from_words(stream).decompress(&Self::config(task)?, &mut field)?;
        Ok(())
    }
}
