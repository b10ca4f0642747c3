//! See [`fieldpack_fuzz::texts`].
#![no_main]

fieldpack_fuzz::target!(texts);
