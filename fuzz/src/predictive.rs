//! The target for predictive streams.

use fieldpack::{Result, support::error};
use fieldpack_predictive::{
    Decoder, Encoder, Error, Float, FloatType, Header, Settings, SimdLevel, Tolerance,
};

/// A stream of a few bytes may truly hold gigabytes, and its caller decides whether to take them.
const MAX_VALUES: usize = 1 << 17;

/// A predictive stream. Every instruction set must give the same values, or else all must fail.
/// Whatever values those are, they must then survive the encoder.
pub fn predictive(bytes: &[u8]) -> Result<()> {
    let header = Header::of(bytes).map_err(|cause| error!(Damaged, "{cause}"))?;
    if header.value_count() > MAX_VALUES {
        return Ok(());
    }
    let outcome = match header.float_type {
        FloatType::F32 => exercise::<f32>(bytes, &header),
        FloatType::F64 => exercise::<f64>(bytes, &header),
    };
    outcome.map_err(|cause| error!(Damaged, "{cause}"))
}

fn exercise<T: Float>(bytes: &[u8], header: &Header) -> std::result::Result<(), Error> {
    let mut decoder = Decoder::new();
    let mut values = vec![T::default(); header.value_count()];
    let mut others = values.clone();
    let outcome = decoder.decode(bytes, &mut values);
    for level in plainer_levels() {
        assert_eq!(
            outcome,
            Decoder::with_simd(level).decode(bytes, &mut others)
        );
        let are_same =
            bytemuck::cast_slice::<T, u8>(&values) == bytemuck::cast_slice::<T, u8>(&others);
        assert!(are_same || outcome.is_err());
    }
    outcome?;

    let tolerance = tolerance_from(bytes);
    let mut encoder = Encoder::new();
    let encoded = encoder
        .encode(&values, &header.shape, &Settings::new(tolerance))
        .unwrap();
    decoder.decode(encoded.stream, &mut others).unwrap();
    for (before, after) in values.iter().zip(&others) {
        let error = ((*before).into() - (*after).into()).abs();
        assert!(
            bytemuck::bytes_of(before) == bytemuck::bytes_of(after)
                || error <= tolerance.at((*before).into())
        );
    }
    Ok(())
}

/// The instruction sets of this processor that may not be its best.
fn plainer_levels() -> impl Iterator<Item = SimdLevel> {
    let levels = [
        Some(SimdLevel::baseline()),
        #[cfg(target_arch = "x86_64")]
        SimdLevel::new().as_avx2().map(SimdLevel::Avx2),
    ];
    levels.into_iter().flatten()
}

/// Any kind of tolerance, as the last bytes decide.
fn tolerance_from(bytes: &[u8]) -> Tolerance {
    let [.., first, second] = *bytes else {
        return Tolerance::LOSSLESS;
    };
    let absolute = 2_f64.powi(i32::from(first) - 150) * 1.3;
    let relative = 0.9 / 2_f64.powi(i32::from(second / 4));
    match second % 4 {
        0 => Tolerance::LOSSLESS,
        1 => Tolerance::absolute(absolute),
        2 => Tolerance::relative(relative),
        _ => Tolerance { absolute, relative },
    }
}
