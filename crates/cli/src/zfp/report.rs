//! The line of sizes and errors that LLNL's `zfp` program prints, with its names and its digits.

use std::fmt;

use fieldpack::{
    Array, DataType, Element,
    array::with_element,
    zfp::{Header, ScalarType},
};

use crate::show::general;

/// What a run did. Its `Display` is the line.
pub(super) struct Report {
    pub header: Header,
    pub stream_bytes: usize,
    pub statistics: Option<Statistics>,
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scalar = self.header.scalar();
        write!(f, "type={}", c_name(scalar))?;

        let shape = self.header.shape();
        let mut lengths_from_x = shape.iter().rev();
        for name in ["nx", "ny", "nz", "nw"] {
            write!(f, " {name}={}", lengths_from_x.next().unwrap_or(&1))?;
        }

        let value_count: usize = shape.iter().product();
        let raw_bytes = value_count * (scalar.bits() as usize / 8);
        let stream_bytes = self.stream_bytes;
        let ratio = general(raw_bytes as f64 / stream_bytes as f64, 3);
        let rate = general(8.0 * stream_bytes as f64 / value_count as f64, 4);
        write!(
            f,
            " raw={raw_bytes} zfp={stream_bytes} ratio={ratio} rate={rate}"
        )?;

        if let Some(statistics) = &self.statistics {
            write!(f, " {statistics}")?;
        }
        Ok(())
    }
}

fn c_name(scalar: ScalarType) -> &'static str {
    match scalar {
        ScalarType::I32 => "int32",
        ScalarType::I64 => "int64",
        ScalarType::F32 => "float",
        ScalarType::F64 => "double",
    }
}

/// The errors of decoded values.
pub(super) struct Statistics {
    /// The root of the mean square.
    rms_error: f64,
    max_error: f64,
    /// The original values' maximum less their minimum.
    range: f64,
}

impl Statistics {
    /// Compares two arrays, which must have the same type and shape.
    pub(super) fn of(original: &Array, decoded: &Array) -> Self {
        with_element!(original.data_type(), T => Self::of_type::<T>(original, decoded))
    }

    fn of_type<T: Element>(original: &Array, decoded: &Array) -> Self {
        let originals = original.values::<T>();
        let mut sum_of_squares = 0.0;
        let mut max_error: f64 = 0.0;
        let mut min = f64::INFINITY;
        let mut max = f64::NEG_INFINITY;
        for (&original, &decoded) in originals.iter().zip(decoded.values()) {
            let error = distance(original, decoded);
            sum_of_squares += error * error;
            max_error = max_error.max(error);
            min = min.min(original.to_f64());
            max = max.max(original.to_f64());
        }
        Self {
            rms_error: (sum_of_squares / originals.len() as f64).sqrt(),
            max_error,
            range: max - min,
        }
    }
}

fn distance<T: Element>(original: T, decoded: T) -> f64 {
    if T::TYPE == DataType::I64 {
        // Wide integers must be subtracted before they are rounded to floats.
        let original: i64 = bytemuck::cast(original);
        original.abs_diff(bytemuck::cast(decoded)) as f64
    } else {
        (original.to_f64() - decoded.to_f64()).abs()
    }
}

impl fmt::Display for Statistics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rmse = general(self.rms_error, 4);
        let nrmse = general(self.rms_error / self.range, 4);
        let maxe = general(self.max_error, 4);
        let decibels = 20.0 * (self.range / (2.0 * self.rms_error)).log10();
        // C prints NaN in lower case.
        let psnr = format!("{decibels:.2}").to_lowercase();
        write!(f, "rmse={rmse} nrmse={nrmse} maxe={maxe} psnr={psnr}")
    }
}

#[cfg(test)]
mod tests {
    use fieldpack::zfp::Mode;

    use super::*;

    fn statistics<T: Element>(original: &[T], decoded: &[T]) -> Statistics {
        Statistics::of(&Array::vector(original), &Array::vector(decoded))
    }

    #[test]
    fn the_line_has_the_sizes_from_x_on_and_then_the_errors() {
        let report = Report {
            header: Header::new(ScalarType::F32, &[1, 4], Mode::Reversible).unwrap(),
            stream_bytes: 6,
            statistics: Some(statistics::<f32>(
                &[0.0, 1.0, 2.0, 20.0],
                &[0.0, 1.0, 2.0, 18.0],
            )),
        };
        assert_eq!(
            report.to_string(),
            "type=float nx=4 ny=1 nz=1 nw=1 raw=16 zfp=6 ratio=2.67 rate=12 \
             rmse=1 nrmse=0.05 maxe=2 psnr=20.00"
        );
    }

    #[test]
    fn an_error_of_one_in_a_wide_integer_is_seen() {
        assert_eq!(statistics(&[i64::MAX], &[i64::MAX - 1]).max_error, 1.0);
    }

    #[test]
    fn an_exact_constant_has_no_ratio_to_its_range() {
        let line = statistics(&[1.0], &[1.0]).to_string();
        assert_eq!(line, "rmse=0 nrmse=nan maxe=0 psnr=nan");
    }
}
