//! See [`fieldpack_fuzz::vdf`].
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| _ = fieldpack_fuzz::vdf(bytes));
