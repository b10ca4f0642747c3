//! See [`fieldpack_fuzz::vlsv`].
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| _ = fieldpack_fuzz::vlsv(bytes));
