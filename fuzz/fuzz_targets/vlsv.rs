//! See [`fieldpack_fuzz::vlsv`].
#![no_main]

fieldpack_fuzz::target!(vlsv);
