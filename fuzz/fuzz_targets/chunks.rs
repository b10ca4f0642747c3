//! See [`fieldpack_fuzz::chunks`].
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| _ = fieldpack_fuzz::chunks(bytes));
