//! zfp-rs, another ZFP in Rust.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use fieldpack_zfp::{Header, with_scalar};
use zfp_rs::{ZfpBitStreamRef, ZfpBitStreamRefMut, ZfpConfig, ZfpField, ZfpFieldMut, ZfpScalar};

use super::codec::{Codec, x_first};
use crate::outcome::Outcome;

pub struct ZfpRs;

impl Codec for ZfpRs {
    fn name(&self) -> &'static str {
        "zfp-rs"
    }

    fn encode(&self, header: &Header, values: &[u8], stream: &mut [u64]) -> Outcome<usize> {
        with_scalar!(header.scalar(), T => encode::<T>(header, values, stream))
    }

    fn decode(&self, header: &Header, stream: &[u64], values: &mut [u8]) -> Outcome {
        with_scalar!(header.scalar(), T => decode::<T>(header, stream, values))
    }
}

fn encode<T: ZfpScalar + Pod>(
    header: &Header,
    values: &[u8],
    stream: &mut [u64],
) -> Outcome<usize> {
    let field = ZfpField::new(cast_slice::<u8, T>(values), x_first(header))?;
    Ok(ZfpBitStreamRefMut::from_words(stream).compress(&config(header)?, &field)?)
}

fn decode<T: ZfpScalar + Pod>(header: &Header, stream: &[u64], values: &mut [u8]) -> Outcome {
    let mut field = ZfpFieldMut::new(cast_slice_mut::<u8, T>(values), x_first(header))?;
    ZfpBitStreamRef::from_words(stream).decompress(&config(header)?, &mut field)?;
    Ok(())
}

fn config(header: &Header) -> Outcome<ZfpConfig> {
    let params = header.params();
    Ok(ZfpConfig::expert(
        params.min_bits,
        params.max_bits,
        params.max_precision,
        params.min_exponent,
    )?)
}
