//! See [`fieldpack_fuzz::files`].
#![no_main]

fieldpack_fuzz::target!(files);
