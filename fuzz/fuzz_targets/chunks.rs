//! See [`fieldpack_fuzz::chunks`].
#![no_main]

fieldpack_fuzz::target!(chunks);
