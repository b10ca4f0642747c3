//! See [`fieldpack_fuzz::tables`].
#![no_main]

fieldpack_fuzz::target!(tables);
