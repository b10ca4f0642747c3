//! See [`fieldpack_fuzz::vdf`].
#![no_main]

fieldpack_fuzz::target!(vdf);
