//! See [`fieldpack_fuzz::store`].
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| _ = fieldpack_fuzz::store(bytes));
