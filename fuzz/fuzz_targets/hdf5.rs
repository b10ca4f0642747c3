//! See [`fieldpack_fuzz::hdf5`].
#![no_main]

fieldpack_fuzz::target!(hdf5);
