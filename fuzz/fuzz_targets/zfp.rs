//! See [`fieldpack_fuzz::zfp`].
#![no_main]

fieldpack_fuzz::target!(zfp);
