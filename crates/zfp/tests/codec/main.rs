//! Seeded property tests of the codec, against zfp-rs as an independent ZFP.

mod cases;
mod conformance;
mod damage;
mod oracle;
mod random_access;

use fieldpack_zfp::SimdPath;

/// Defines a module of tests, one for each SIMD path, that each call `$check` with every type.
macro_rules! on_each_path {
    ($($check:ident),+ $(,)?) => {$(
        mod $check {
            use fieldpack_zfp::SimdPath;

            fn run(path: SimdPath) {
                if $crate::runs_here(path) {
                    super::$check::<f32>(path);
                    super::$check::<f64>(path);
                    super::$check::<i32>(path);
                    super::$check::<i64>(path);
                }
            }

            #[test]
            fn portable() {
                run(SimdPath::Portable);
            }

            #[test]
            fn avx2() {
                run(SimdPath::Avx2);
            }

            #[test]
            fn avx512() {
                run(SimdPath::Avx512);
            }
        }
    )+};
}
use on_each_path;

fn runs_here(path: SimdPath) -> bool {
    use std::io::Write;
    if !path.is_supported() {
        // Written directly, because the test harness swallows `eprintln!`.
        _ = writeln!(std::io::stderr(), "SKIPPED: this processor lacks {path}");
    }
    path.is_supported()
}
