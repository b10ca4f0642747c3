//! See [`fieldpack_fuzz::store`].
#![no_main]

fieldpack_fuzz::target!(store);
