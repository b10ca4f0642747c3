//! fieldpack's codec.

use bytemuck::{cast_slice, cast_slice_mut};
use fieldpack_zfp::{Decoder, Encoder, Header, Mode, Scalar, View, ViewMut, with_scalar};

use super::codec::Codec;
use crate::outcome::Outcome;

pub enum Ours {
    OneThread,
    TwoThreads,
}

impl Ours {
    fn threads(&self) -> usize {
        match self {
            Self::OneThread => 1,
            Self::TwoThreads => 2,
        }
    }

    fn encode_as<T: Scalar>(
        &self,
        header: &Header,
        values: &[u8],
        stream: &mut [u64],
    ) -> Outcome<usize> {
        let encoder = Encoder::new(Mode::Expert(header.params()))
            .header(false)
            .threads(self.threads());
        let array = View::<T>::new(cast_slice(values), header.shape())?;
        let end = encoder.encode_into(&array, cast_slice_mut(stream))?;
        Ok(end.div_ceil(8) as usize)
    }

    fn decode_as<T: Scalar>(&self, header: &Header, stream: &[u64], values: &mut [u8]) -> Outcome {
        let decoder = Decoder::headerless(cast_slice(stream), 0, header.clone());
        let mut array = ViewMut::<T>::new(cast_slice_mut(values), header.shape())?;
        decoder.threads(self.threads()).decode_into(&mut array)?;
        Ok(())
    }
}

impl Codec for Ours {
    fn name(&self) -> &'static str {
        match self {
            Self::OneThread => "fieldpack",
            Self::TwoThreads => "two threads",
        }
    }

    fn encode(&self, header: &Header, values: &[u8], stream: &mut [u64]) -> Outcome<usize> {
        with_scalar!(header.scalar(), T => self.encode_as::<T>(header, values, stream))
    }

    fn decode(&self, header: &Header, stream: &[u64], values: &mut [u8]) -> Outcome {
        with_scalar!(header.scalar(), T => self.decode_as::<T>(header, stream, values))
    }
}
