//! See [`fieldpack_fuzz::zfp`].
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| _ = fieldpack_fuzz::zfp(bytes));
