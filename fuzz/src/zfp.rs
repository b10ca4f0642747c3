//! The target for ZFP streams.

use fieldpack::{
    Result,
    support::error,
    zfp::{Decoder, Error as ZfpError, Scalar, SimdPath, ViewMut, with_scalar},
};

/// A ZFP stream with a header. Every SIMD path must give the same values, or else all must fail.
pub fn zfp(bytes: &[u8]) -> Result<()> {
    let damaged = |cause: ZfpError| error!(Damaged, "{cause}");
    let decoder = Decoder::new(bytes).map_err(damaged)?;
    let paths = SimdPath::ALL.into_iter().filter(|path| path.is_supported());
    let mut outcomes = Vec::new();
    // Each path also gets another number of threads.
    for (path, threads) in paths.zip(1..) {
        let decoder = decoder.clone().simd(path).threads(threads);
        outcomes.push(with_scalar!(decoder.header().scalar(), T => decode::<T>(&decoder)));
    }

    let first = outcomes.remove(0);
    for other in outcomes {
        assert!(other.as_ref().ok() == first.as_ref().ok());
    }
    first.map_err(damaged)?;
    Ok(())
}

/// The bytes of all values. The last value is also decoded alone, and must come out the same.
fn decode<T: Scalar>(decoder: &Decoder) -> Result<Vec<u8>, ZfpError> {
    let values = decoder.decode::<T>()?;
    let shape = decoder.header().shape();

    let block_index = decoder.build_index()?;
    let last_index: Vec<usize> = shape.iter().map(|length| length - 1).collect();
    let shape_of_one = vec![1; shape.len()];
    let mut last_value = [values[0]];
    let mut output = ViewMut::new(&mut last_value, &shape_of_one)?;
    decoder
        .clone()
        .index(&block_index)
        .decode_region(&last_index, &mut output)?;

    let bytes: &[u8] = bytemuck::cast_slice(&values);
    assert!(bytes.ends_with(bytemuck::cast_slice(&last_value)));
    Ok(bytes.to_vec())
}
